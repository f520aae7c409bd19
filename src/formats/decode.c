/* The decoder of .eddy files, from a file's body to verified IR. The checksum only rules out
   accidents, so every count is held against the bytes that are left, and memory stays in proportion
   to the file. A failure is sticky: it lives in the builder, and after one every read gives
   zero. */
#include <limits.h>
#include <string.h>

#include "formats/assemble.h"
#include "formats/encoding.h"
#include "ir/literal.h"

typedef struct {
  const char *file;
  size_t at, size;
  bool borrows; /* captured arrays stay in the file */
  eddy_arena arena;
  eddy_builder builder;
  eddy_value **values;
  const char **words;
  size_t value_count, word_count;
  bool newer; /* the failure is a name that this version does not know */
} decoder;

static bool failed(const decoder *d) { return d->builder.status; }

static void fail(decoder *d, const char *cause) {
  if (failed(d)) return;
  eddy_builder_fail(&d->builder,
                    eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE, "%s, near byte %zu", cause, d->at));
}

static void fail_unknown(decoder *d, const char *what, const char *name) {
  if (failed(d)) return;
  eddy_text cause = {.arena = &d->arena};
  eddy_text_printf(&cause, "it uses the %s ", what);
  eddy_print_string(name, strlen(name), &cause);
  fail(d, cause.data);
  d->newer = true;
}

/* NULL after a failure. */
static const char *take_bytes(decoder *d, uint64_t size) {
  if (size > d->size - d->at) fail(d, "a part runs past the end");
  if (failed(d)) return NULL;
  d->at += size;
  return d->file + d->at - size;
}

static uint8_t take_byte(decoder *d) {
  const char *byte = take_bytes(d, 1);
  return byte ? (uint8_t)*byte : 0;
}

static uint64_t take_count(decoder *d) {
  uint64_t count = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    uint64_t byte = take_byte(d);
    if (shift == 63 && byte > 1) break;
    count |= (byte & 0x7f) << shift;
    if (byte < 0x80) return failed(d) ? 0 : count;
  }
  fail(d, "a number is too long");
  return 0;
}

/* Of things that take at least a byte each. */
static int take_length(decoder *d) {
  uint64_t length = take_count(d);
  if (length <= d->size - d->at && length <= INT_MAX) return (int)length;
  fail(d, "a count is larger than the file");
  return 0;
}

static int64_t take_integer(decoder *d) {
  uint64_t count = take_count(d);
  return (int64_t)(count & 1 ? ~(count >> 1) : count >> 1);
}

static int take_int(decoder *d) {
  int64_t integer = take_integer(d);
  if (integer < INT_MIN || integer > INT_MAX) fail(d, "a number is too large");
  return (int)integer;
}

static const char *take_text(decoder *d, size_t *out_size) {
  uint64_t count = take_count(d);
  const char *text = count ? take_bytes(d, count - 1) : NULL;
  *out_size = text ? count - 1 : 0;
  return text;
}

static const char *take_string(decoder *d, eddy_arena *arena) {
  size_t size;
  const char *text = take_text(d, &size);
  if (text && memchr(text, 0, size)) fail(d, "a name holds a zero byte");
  return text ? eddy_arena_copy(arena, text, size) : NULL;
}

static const char *take_word(decoder *d) {
  uint64_t number = take_count(d);
  if (number == d->word_count + 1)
    EDDY_PUSH(&d->arena, d->words, d->word_count, take_string(d, &d->arena));
  if (number > d->word_count) fail(d, "a name is used before it is given");
  return number && !failed(d) ? d->words[number - 1] : NULL;
}

/* EDDY_OP_COUNT for no word, and after a failure. */
static eddy_op take_op(decoder *d) {
  const char *name = take_word(d);
  eddy_op op = name ? eddy_op_named(name, strlen(name)) : EDDY_OP_COUNT;
  if (name && op == EDDY_OP_COUNT) fail_unknown(d, "operation", name);
  return op;
}

static eddy_type take_type(decoder *d) {
  const char *name = take_word(d);
  eddy_type type = {0};
  while (name && type.dtype < EDDY_DTYPE_COUNT && strcmp(name, eddy_dtypes[type.dtype].name) != 0)
    type.dtype++;
  if (type.dtype == EDDY_DTYPE_COUNT) fail_unknown(d, "dtype", name);
  type.kind = take_byte(d);
  type.rank = take_byte(d);
  type.depth = take_byte(d);
  if (!name || !eddy_type_is_valid(type)) fail(d, "a type is impossible");
  return failed(d) ? eddy_number_type(EDDY_BOOL) : type;
}

static const char *take_elements(decoder *d, eddy_dtype dtype, size_t size) {
  const char *elements = take_bytes(d, size);
  if (elements && !eddy_elements_are_valid(dtype, elements, size)) fail(d, "a bool is not 0 or 1");
  return elements;
}

static const char *take_payload(decoder *d, eddy_type type, const int64_t *shape, int rank,
                                size_t *out_size) {
  int64_t size = eddy_shape_bytes(type, shape, rank);
  if (size < 0) fail(d, "an array's shape is impossible");
  take_bytes(d, -d->at % EDDY_PAYLOAD_ALIGNMENT);
  *out_size = (size_t)size;
  return take_elements(d, type.dtype, *out_size);
}

static eddy_value **take_uses(decoder *d, int *out_count) {
  *out_count = take_length(d);
  eddy_value **values = EDDY_NEW(&d->arena, eddy_value *, *out_count);
  for (int i = 0; i < *out_count && !failed(d); i++) {
    uint64_t distance = take_count(d);
    if (distance < d->value_count) values[i] = d->values[d->value_count - 1 - distance];
    if (!values[i] || !eddy_block_contains(values[i]->block, d->builder.block))
      fail(d, "a value is used where it is not defined");
  }
  return values;
}

static void take_attrs(decoder *d, eddy_spec *spec) {
  spec->attr_count = take_length(d);
  int64_t *attrs = EDDY_NEW(&d->arena, int64_t, spec->attr_count);
  for (int i = 0; i < spec->attr_count; i++) {
    if (eddy_attr_is_op(spec->op, i)) {
      eddy_op op = take_op(d);
      attrs[i] = op == EDDY_OP_COUNT ? -1 : (int64_t)op;
    } else {
      attrs[i] = take_integer(d);
    }
  }
  spec->attrs = attrs;
}

static void take_block(decoder *d, eddy_block *block);

static void take_node(decoder *d, eddy_op op) {
  eddy_builder *b = &d->builder;
  const char *file = take_word(d);
  eddy_loc loc = file ? eddy_module_loc(b->module, file, take_int(d)) : EDDY_NOWHERE;
  eddy_spec spec = {.op = op};
  if (eddy_ops[op].flags & EDDY_TYPED) spec.type = take_type(d);
  int result_count = op == EDDY_OP_CALL ? take_length(d) : 0;
  eddy_type *results = EDDY_NEW(&d->arena, eddy_type, result_count);
  for (int i = 0; i < result_count && !failed(d); i++) results[i] = take_type(d);
  take_attrs(d, &spec);
  spec.operands = take_uses(d, &spec.operand_count);
  if (op == EDDY_OP_DATA)
    spec.text = take_payload(d, spec.type, spec.attrs, spec.attr_count, &spec.text_size);
  else
    spec.text = take_text(d, &spec.text_size);

  eddy_block *outer = b->block, *blocks[2] = {NULL, NULL};
  for (int i = 0; i < eddy_block_count_of(op); i++) {
    if (outer->depth >= EDDY_MAX_NESTING) fail(d, "blocks nest too deep");
    if (!failed(d)) take_block(d, blocks[i] = eddy_block_create(outer));
  }
  if (failed(d)) return;
  b->block = outer;
  b->loc = loc;
  eddy_node *node = eddy_assemble(b, &spec, blocks, results, result_count);
  for (int i = 0; node && i < node->result_count; i++)
    EDDY_PUSH(&d->arena, d->values, d->value_count, node->results[i]);
}

static void take_block(decoder *d, eddy_block *block) {
  d->builder.block = block;
  for (int count = take_length(d); count && !failed(d); count--) {
    eddy_value *argument = eddy_block_add_argument(block, take_type(d));
    if (!block->parent) argument->name = take_string(d, &block->module->arena);
    EDDY_PUSH(&d->arena, d->values, d->value_count, argument);
  }
  for (eddy_op op; (op = take_op(d)) != EDDY_OP_COUNT;) take_node(d, op);
  int count;
  eddy_value **yields = take_uses(d, &count);
  for (int i = 0; i < count && !failed(d); i++) eddy_block_add_yield(block, yields[i]);
}

static void take_capture(decoder *d, eddy_type type) {
  eddy_module *module = d->builder.module;
  eddy_capture capture = {.update = take_int(d)};
  if (eddy_is_list(type)) {
    fail(d, "a list is captured");
  } else if (eddy_is_array(type)) {
    int64_t shape[EDDY_MAX_RANK] = {0};
    for (int axis = 0; axis < type.rank; axis++) shape[axis] = take_integer(d);
    const char *elements = take_payload(d, type, shape, type.rank, &(size_t){0});
    if (elements)
      capture.value.array = d->borrows ? eddy_dense_view(type, shape, elements)
                                       : eddy_module_array(module, type, shape, elements);
  } else {
    const char *element = take_elements(d, type.dtype, eddy_dtypes[type.dtype].size);
    if (element) memcpy(&capture.value, element, eddy_dtypes[type.dtype].size);
  }
  EDDY_PUSH(&module->arena, module->captures, module->capture_count, capture);
}

static eddy_status decode(decoder *d) {
  eddy_module *module = d->builder.module;
  eddy_block *body = module->body;
  module->interface = take_string(d, &module->arena);
  take_block(d, body);
  int count = take_length(d);
  if (count > body->argument_count) fail(d, "there are more captures than parameters");
  for (int i = body->argument_count - count; i < body->argument_count && !failed(d); i++)
    take_capture(d, body->arguments[i]->type);
  if (d->at != d->size) fail(d, "bytes are left over");
  return failed(d) ? eddy_builder_take_status(&d->builder) : eddy_verify(module);
}

static eddy_status decode_protected(decoder *d) {
  eddy_status status;
  EDDY_PROTECT(status, decode(d));
  return status;
}

eddy_status eddy_decode(const void *file, size_t size, bool borrows, eddy_module **out_module) {
  *out_module = NULL;
  eddy_module *module = eddy_module_create();
  if (!module) return eddy_no_memory();
  decoder d = {file, EDDY_HEADER_BYTES, size, borrows, .builder = eddy_builder_for(module)};
  eddy_status status = decode_protected(&d);
  eddy_status_destroy(d.builder.status);
  eddy_arena_deinit(&d.arena);
  if (status)
    eddy_module_destroy(module);
  else
    *out_module = module;
  return eddy_as_bad_format(status, d.newer ? "the file needs a newer eddy"
                                            : "the file holds no valid program");
}
