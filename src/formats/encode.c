/* The encoder of .eddy files, from IR to a file's body. It walks the module twice, to measure and
   then to write, so that large weights are copied once. Equal modules give equal bytes. */
#include <string.h>

#include "base/alloc.h"
#include "formats/assemble.h"
#include "formats/encoding.h"
#include "ir/names.h"

typedef struct {
  const eddy_module *module;
  const char *root;
  eddy_arena arena;
  char *bytes; /* NULL while measuring */
  size_t size;
  int *numbers, value_count; /* by id: the order of definition */
  eddy_names words;
  const eddy_node *callback; /* the first, which no file can hold */
} encoder;

static void put_bytes(encoder *e, const void *bytes, size_t size) {
  if (e->bytes && size) memcpy(e->bytes + e->size, bytes, size);
  e->size += size;
}

static void put_count(encoder *e, uint64_t count) {
  for (; count >= 0x80; count >>= 7) put_bytes(e, &(uint8_t){(uint8_t)(count | 0x80)}, 1);
  put_bytes(e, &(uint8_t){(uint8_t)count}, 1);
}

static void put_integer(encoder *e, int64_t integer) {
  put_count(e, integer < 0 ? ~((uint64_t)integer << 1) : (uint64_t)integer << 1);
}

static void put_text(encoder *e, const char *text, size_t size) {
  put_count(e, text ? size + 1 : 0);
  if (text) put_bytes(e, text, size);
}

static void put_string(encoder *e, const char *string) {
  put_text(e, string, string ? strlen(string) : 0);
}

/* A string that recurs: its number from 1, followed by the string itself the first time. */
static void put_word(encoder *e, const char *word) {
  if (!word) {
    put_count(e, 0);
    return;
  }
  void **number = eddy_names_at(&e->words, word, strlen(word));
  bool is_new = !*number;
  if (is_new) *number = eddy_arena_copy(&e->arena, &e->words.count, sizeof(size_t));
  put_count(e, *(size_t *)*number);
  if (is_new) put_string(e, word);
}

static void put_payload(encoder *e, const void *bytes, size_t size) {
  static const char zeros[EDDY_PAYLOAD_ALIGNMENT];
  put_bytes(e, zeros, -e->size % EDDY_PAYLOAD_ALIGNMENT);
  put_bytes(e, bytes, size);
}

static void put_type(encoder *e, eddy_type type) {
  put_word(e, eddy_dtypes[type.dtype].name);
  put_bytes(e, (uint8_t[]){type.kind, type.rank, type.depth}, 3);
}

static void put_uses(encoder *e, eddy_value *const *values, int count) {
  put_count(e, (uint64_t)count);
  for (int i = 0; i < count; i++)
    put_count(e, (uint64_t)(e->value_count - 1 - e->numbers[eddy_resolve(values[i])->id]));
}

static const char *shortened(const char *path, const char *root) {
  if (!path || !root || *path != '/') return path;
  const char *package = strstr(path, "-packages/");
  size_t size = strlen(root);
  if (package) return package + strlen("-packages/");
  if (size > 1 && !strncmp(path, root, size) && path[size] == '/') return path + size + 1;
  return strrchr(path, '/') + 1;
}

static void put_block(encoder *e, const eddy_block *block);

static void put_node(encoder *e, const eddy_node *node) {
  put_word(e, eddy_ops[node->op].name);
  put_word(e, shortened(node->loc.file, e->root));
  if (node->loc.file) put_integer(e, node->loc.line);
  if (node->op == EDDY_OP_CALLBACK && !e->callback) e->callback = node;
  if (eddy_has_flag(node, EDDY_TYPED)) put_type(e, node->results[0]->type);
  if (node->op == EDDY_OP_CALL) put_count(e, (uint64_t)node->result_count);
  for (int i = 0; node->op == EDDY_OP_CALL && i < node->result_count; i++)
    put_type(e, node->results[i]->type);
  put_count(e, (uint64_t)node->attr_count);
  for (int i = 0; i < node->attr_count; i++) {
    if (eddy_attr_is_op(node->op, i))
      put_word(e, eddy_is_scalar_op(node->attrs[i]) ? eddy_ops[node->attrs[i]].name : NULL);
    else
      put_integer(e, node->attrs[i]);
  }
  put_uses(e, node->operands, node->operand_count);
  if (node->op == EDDY_OP_DATA)
    put_payload(e, node->text, node->text_size);
  else
    put_text(e, node->text, node->text_size);
  for (int i = 0; i < node->block_count; i++) put_block(e, node->blocks[i]);
  for (int i = 0; i < node->result_count; i++) e->numbers[node->results[i]->id] = e->value_count++;
}

static void put_block(encoder *e, const eddy_block *block) {
  put_count(e, (uint64_t)block->argument_count);
  for (int i = 0; i < block->argument_count; i++) {
    put_type(e, block->arguments[i]->type);
    if (block == e->module->body) put_string(e, block->arguments[i]->name);
    e->numbers[block->arguments[i]->id] = e->value_count++;
  }
  for (const eddy_node *node = block->first; node; node = node->next) put_node(e, node);
  put_word(e, NULL);
  put_uses(e, block->yields, block->yield_count);
}

static void put_capture(encoder *e, eddy_type type, const eddy_capture *capture) {
  put_integer(e, capture->update);
  if (!eddy_is_array(type)) {
    put_bytes(e, &capture->value, eddy_dtypes[type.dtype].size);
    return;
  }
  const eddy_array *array = &capture->value.array;
  for (int axis = 0; axis < type.rank; axis++) put_integer(e, array->dims[axis].size);
  put_payload(e, array->data, eddy_dense_bytes(array));
}

static void put_module(encoder *e) {
  const eddy_module *module = e->module;
  e->size = 0;
  e->value_count = 0;
  e->words = (eddy_names){.arena = &e->arena};
  put_bytes(e, (char[EDDY_HEADER_BYTES]){0}, EDDY_HEADER_BYTES);
  put_string(e, module->interface);
  put_block(e, module->body);
  put_count(e, (uint64_t)module->capture_count);
  int first = module->body->argument_count - module->capture_count;
  for (int i = 0; i < module->capture_count; i++)
    put_capture(e, module->body->arguments[first + i]->type, &module->captures[i]);
}

static eddy_status encode(encoder *e) {
  e->numbers = EDDY_NEW(&e->arena, int, e->module->value_count);
  put_module(e);
  if (e->callback)
    return eddy_fail(EDDY_UNSUPPORTED, e->callback->loc,
                     "a program with a callback to Python cannot be saved; use eddy.overload");
  e->bytes = eddy_malloc(e->size);
  if (!e->bytes) return eddy_no_memory();
  put_module(e);
  return EDDY_OK;
}

static eddy_status encode_protected(encoder *e) {
  eddy_status status;
  EDDY_PROTECT(status, encode(e));
  return status;
}

eddy_status eddy_encode(const eddy_module *module, const char *root, void **out_file,
                        size_t *out_size) {
  encoder e = {.module = module, .root = root};
  eddy_status status = encode_protected(&e);
  eddy_arena_deinit(&e.arena);
  if (status) eddy_free(e.bytes);
  *out_file = status ? NULL : e.bytes;
  *out_size = status ? 0 : e.size;
  return status;
}
