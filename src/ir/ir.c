/* Making, linking and asking about modules, blocks and nodes. Nothing here checks types. */
#include "ir/ir.h"

#include <string.h>

#include "base/alloc.h"
#include "ir/access.h"

bool eddy_type_is_valid(eddy_type type) {
  if (type.dtype >= EDDY_DTYPE_COUNT || type.depth > EDDY_MAX_LIST_DEPTH) return false;
  switch (type.kind) {
  case EDDY_NUMBER:
    return !type.rank && (type.dtype == EDDY_BOOL || type.dtype == EDDY_I64 ||
                          type.dtype == EDDY_F64 || type.dtype == EDDY_C128);
  case EDDY_SCALAR: return !type.rank;
  case EDDY_ARRAY: return type.rank <= EDDY_MAX_RANK;
  default: return false;
  }
}

static eddy_status add_body(eddy_module *module) {
  module->body = EDDY_NEW(&module->arena, eddy_block, 1);
  module->body->module = module;
  return EDDY_OK;
}

static eddy_status try_add_body(eddy_module *module) {
  eddy_status status;
  EDDY_PROTECT(status, add_body(module));
  return status;
}

eddy_module *eddy_module_create(void) {
  eddy_module *module = eddy_malloc(sizeof *module);
  if (!module) return NULL;
  *module = (eddy_module){.arguments_overlap = true};
  if (try_add_body(module) == EDDY_OK) return module;
  eddy_module_destroy(module);
  return NULL;
}

void eddy_module_destroy(eddy_module *module) {
  if (!module) return;
  eddy_arena_deinit(&module->arena);
  eddy_arena_deinit(&module->scratch);
  eddy_free(module->contents);
  eddy_free(module);
}

eddy_loc eddy_module_loc(eddy_module *module, const char *file, int line) {
  if (!file) return EDDY_NOWHERE;
  for (int i = module->file_count; i-- > 0;)
    if (module->files[i] == file || strcmp(module->files[i], file) == 0)
      return (eddy_loc){module->files[i], line};
  const char *copy = eddy_arena_copy(&module->arena, file, strlen(file));
  EDDY_PUSH(&module->arena, module->files, module->file_count, copy);
  return (eddy_loc){copy, line};
}

void eddy_set_type(eddy_module *module, eddy_value *value, eddy_type type) {
  int count = eddy_size_count(type);
  if (!value->sizes || count > eddy_size_count(value->type))
    value->sizes = EDDY_NEW(&module->arena, eddy_size, count + 1);
  value->type = type;
  value->dense = eddy_is_array(type) && type.rank == 0;
  for (int axis = 0; axis < count; axis++) value->sizes[axis] = eddy_own_size(value, axis);
}

void eddy_copy_constant_sizes(eddy_value *value, const eddy_size *sizes) {
  for (int axis = 0; axis < eddy_size_count(value->type); axis++)
    value->sizes[axis] = sizes[axis] >= 0 ? sizes[axis] : eddy_own_size(value, axis);
}

static eddy_value *create_value(eddy_module *module, eddy_type type) {
  eddy_value *value = EDDY_NEW(&module->arena, eddy_value, 1);
  value->id = module->value_count++;
  eddy_set_type(module, value, type);
  return value;
}

eddy_block *eddy_block_create(eddy_block *parent) {
  eddy_block *block = EDDY_NEW(&parent->module->arena, eddy_block, 1);
  *block = (eddy_block){.module = parent->module, .parent = parent, .depth = parent->depth + 1};
  return block;
}

eddy_value *eddy_block_add_argument(eddy_block *block, eddy_type type) {
  eddy_value *argument = create_value(block->module, type);
  argument->block = block;
  EDDY_PUSH(&block->module->arena, block->arguments, block->argument_count, argument);
  return argument;
}

void eddy_block_add_yield(eddy_block *block, eddy_value *value) {
  EDDY_PUSH(&block->module->arena, block->yields, block->yield_count, value);
}

eddy_node *eddy_node_create(eddy_module *module, const eddy_spec *spec, eddy_loc loc) {
  eddy_arena *arena = &module->arena;
  eddy_node *node = EDDY_NEW(arena, eddy_node, 1);
  *node = (eddy_node){.op = spec->op, .attr_count = spec->attr_count, .loc = loc, .may_fail = true};
  for (int i = 0; i < spec->operand_count; i++)
    eddy_node_add_operand(module, node, spec->operands[i]);
  if (spec->attr_count)
    node->attrs = eddy_arena_copy(arena, spec->attrs, (size_t)spec->attr_count * sizeof(int64_t));
  if (spec->text) {
    node->text = eddy_arena_copy(arena, spec->text, spec->text_size);
    node->text_size = spec->text_size;
  }
  for (int i = 0; i < eddy_ops[spec->op].result_count; i++)
    eddy_node_add_result(module, node, spec->type);
  return node;
}

void eddy_node_add_operand(eddy_module *module, eddy_node *node, eddy_value *operand) {
  EDDY_PUSH(&module->arena, node->operands, node->operand_count, operand);
}

eddy_value *eddy_node_add_result(eddy_module *module, eddy_node *node, eddy_type type) {
  eddy_value *result = create_value(module, type);
  result->node = node;
  result->block = node->block;
  EDDY_PUSH(&module->arena, node->results, node->result_count, result);
  return result;
}

void eddy_node_add_block(eddy_node *node, eddy_block *block) {
  node->blocks[node->block_count++] = block;
  block->owner = node;
}

static void set_parent(eddy_block *block, eddy_block *parent) {
  block->parent = parent;
  if (block->depth == parent->depth + 1) return;
  block->depth = parent->depth + 1;
  EDDY_EACH_NODE (node, block)
    for (int i = 0; i < node->block_count; i++) set_parent(node->blocks[i], block);
}

void eddy_node_insert(eddy_node *node, eddy_block *block, eddy_node *before) {
  node->block = block;
  node->next = before;
  node->previous = before ? before->previous : block->last;
  *(node->previous ? &node->previous->next : &block->first) = node;
  *(before ? &before->previous : &block->last) = node;
  for (int i = 0; i < node->result_count; i++) node->results[i]->block = block;
  for (int i = 0; i < node->block_count; i++) set_parent(node->blocks[i], block);
}

void eddy_node_unlink(eddy_node *node) {
  *(node->previous ? &node->previous->next : &node->block->first) = node->next;
  *(node->next ? &node->next->previous : &node->block->last) = node->previous;
  node->previous = node->next = NULL;
}

void eddy_resolve_block(eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->operand_count; i++)
      node->operands[i] = eddy_resolve(node->operands[i]);
    for (int i = 0; i < node->block_count; i++) eddy_resolve_block(node->blocks[i]);
  }
  for (int i = 0; i < block->yield_count; i++) block->yields[i] = eddy_resolve(block->yields[i]);
}

int eddy_deepest_in(const eddy_block *block) {
  int deepest = block->depth;
  EDDY_EACH_NODE (node, block)
    for (int i = 0; i < node->block_count; i++) {
      int depth = eddy_deepest_in(node->blocks[i]);
      if (depth > deepest) deepest = depth;
    }
  return deepest;
}

bool eddy_block_contains(const eddy_block *outer, const eddy_block *inner) {
  while (inner && inner->depth > outer->depth) inner = inner->parent;
  return inner == outer;
}

static bool constant_slot(const eddy_value *value, eddy_slot *out_slot) {
  if (!eddy_is_op(value, EDDY_OP_CONST)) return false;
  memcpy(out_slot, eddy_constant_bytes(value->node), sizeof(int64_t));
  return true;
}

#define READ_AS(target, id, suffix)                                                                \
  case EDDY_##id:                                                                                  \
    *out = (target)slot.suffix;                                                                    \
    break;
#define READ_INT(id, suffix, ...) READ_AS(int64_t, id, suffix)
#define READ_DOUBLE(id, suffix, ...) READ_AS(double, id, suffix)

bool eddy_constant_int(const eddy_value *value, int64_t *out_int) {
  eddy_slot slot;
  int64_t *out = out_int;
  if (eddy_is_float(value->type) || !constant_slot(value, &slot)) return false;
  switch (value->type.dtype) {
    EDDY_DTYPES(READ_INT)
  default: return false;
  }
  return value->type.dtype != EDDY_U64 || *out >= 0;
}

bool eddy_constant_double(const eddy_value *value, double *out_double) {
  eddy_slot slot;
  double *out = out_double;
  if (!constant_slot(value, &slot)) return false;
  switch (value->type.dtype) {
    EDDY_DTYPES(READ_DOUBLE)
  default: return false;
  }
  return true;
}

bool eddy_same_sizes(const eddy_value *a, const eddy_value *b) {
  return a->type.rank == b->type.rank &&
         !memcmp(a->sizes, b->sizes, a->type.rank * sizeof(eddy_size));
}

int64_t eddy_constant_count(const eddy_value *array) {
  int64_t count = 1;
  for (int axis = 0; axis < array->type.rank; axis++)
    if (array->sizes[axis] < 0 || __builtin_mul_overflow(count, array->sizes[axis], &count))
      return -1;
  return count;
}

size_t eddy_dense_bytes(const eddy_array *array) {
  size_t size = eddy_dtypes[array->dtype].size;
  for (int axis = 0; axis < array->rank; axis++) size *= (size_t)array->dims[axis].size;
  return size;
}

static const eddy_type *types_of(eddy_value *const *values, int count, eddy_arena *arena) {
  eddy_type *types = EDDY_NEW(arena, eddy_type, count);
  for (int i = 0; i < count; i++) types[i] = values[i]->type;
  return types;
}

eddy_site eddy_node_site(const eddy_node *node, eddy_arena *arena) {
  return (eddy_site){.kernel = eddy_ops[node->op].kernel,
                     .op = node->op,
                     .in_count = node->operand_count,
                     .out_count = node->result_count,
                     .attr_count = node->attr_count,
                     .in_types = types_of(node->operands, node->operand_count, arena),
                     .out_types = types_of(node->results, node->result_count, arena),
                     .attrs = node->attrs,
                     .text = node->text,
                     .text_size = node->text_size,
                     .loc = node->loc};
}
