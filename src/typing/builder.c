/* Builds nodes exactly as the op table describes them, inferring each as it goes. */
#include "typing/builder.h"

#include <string.h>

eddy_builder eddy_builder_for(eddy_module *module) {
  return (eddy_builder){.module = module, .block = module->body};
}

eddy_builder eddy_builder_before(eddy_node *node) {
  return (eddy_builder){
      .module = node->block->module, .block = node->block, .before = node, .loc = node->loc};
}

eddy_status eddy_builder_take_status(eddy_builder *b) {
  eddy_status status = b->status;
  b->status = EDDY_OK;
  return status;
}

void *eddy_builder_fail(eddy_builder *b, eddy_status status) {
  if (b->status)
    eddy_status_destroy(status);
  else
    b->status = status;
  return NULL;
}

bool eddy_builder_can_use(eddy_builder *b, eddy_value *const *values, int count) {
  for (int i = 0; i < count && !b->status; i++)
    if (!values[i] || !eddy_block_contains(values[i]->block, b->block))
      eddy_builder_fail(
          b, eddy_fail(EDDY_VALUE_ERROR, b->loc, "a value is used outside the block that made it"));
  return !b->status;
}

static eddy_node *infer_and_insert(eddy_builder *b, eddy_node *node) {
  if (b->block->depth + (node->block_count > 0) > EDDY_MAX_NESTING)
    return eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, b->loc,
                                          "blocks are nested more than %d deep; flatten them",
                                          EDDY_MAX_NESTING));
  eddy_node_insert(node, b->block, b->before);
  b->status = eddy_infer_node(node);
  if (!b->status) return node;
  eddy_node_unlink(node);
  return NULL;
}

eddy_node *eddy_build(eddy_builder *b, const eddy_spec *spec) {
  if (!eddy_builder_can_use(b, spec->operands, spec->operand_count)) return NULL;
  return infer_and_insert(b, eddy_node_create(b->module, spec, b->loc));
}

eddy_value *eddy_build_constant(eddy_builder *b, eddy_type type, const eddy_slot *value) {
  if (eddy_is_complex(type)) {
    type.dtype = (uint8_t)eddy_part_dtype(type.dtype);
    eddy_slot im = type.dtype == EDDY_F32 ? (eddy_slot){.f32 = value->c64[1]}
                                          : (eddy_slot){.f64 = value->c128[1]};
    eddy_value *re = eddy_build_constant(b, type, value);
    return EDDY_EMIT(b, COMPLEX, EDDY_OPERANDS(re, eddy_build_constant(b, type, &im)));
  }
  int64_t bits = 0;
  memcpy(&bits, value, eddy_dtypes[type.dtype].size);
  return EDDY_EMIT(b, CONST, EDDY_ATTRS(bits), .type = type);
}

eddy_value *eddy_build_bool(eddy_builder *b, bool value) {
  return eddy_build_constant(b, eddy_number_type(EDDY_BOOL), &(eddy_slot){.b8 = value});
}

eddy_value *eddy_build_int(eddy_builder *b, int64_t value) {
  return EDDY_EMIT(b, CONST, EDDY_ATTRS(value), .type = eddy_number_type(EDDY_I64));
}

eddy_value *eddy_build_float(eddy_builder *b, double value) {
  return eddy_build_constant(b, eddy_number_type(EDDY_F64), &(eddy_slot){.f64 = value});
}

eddy_value *eddy_build_placeholder(eddy_builder *b, eddy_type type) {
  if (eddy_is_list(type)) return EDDY_EMIT(b, LIST_NEW, .type = type);
  if (eddy_is_scalar(type) && eddy_is_complex(type) && eddy_type_is_valid(type))
    return eddy_build_constant(b, type, &(eddy_slot){.words = {0, 0}});
  if (eddy_is_scalar(type) || !eddy_type_is_valid(type))
    return EDDY_EMIT(b, CONST, EDDY_ATTRS(0), .type = type);
  eddy_value *operands[EDDY_MAX_RANK + 1];
  operands[0] = eddy_build_placeholder(b, eddy_scalar_type(type.dtype));
  for (int axis = 1; axis <= type.rank; axis++) operands[axis] = eddy_build_int(b, 0);
  return EDDY_EMIT(b, FULL, .operands = operands, .operand_count = type.rank + 1);
}

void eddy_build_check(eddy_builder *b, eddy_value *condition, const char *text, eddy_value *shown) {
  eddy_value *operands[] = {condition, shown};
  EDDY_EMIT(b, CHECK, .operands = operands, .operand_count = shown ? 2 : 1, .text = text,
            .text_size = strlen(text));
}

eddy_node *eddy_build_control(eddy_builder *b, const eddy_spec *spec, eddy_block *const *blocks) {
  if (!eddy_builder_can_use(b, spec->operands, spec->operand_count)) return NULL;
  eddy_node *node = eddy_node_create(b->module, spec, b->loc);
  eddy_block *outer = b->block;
  for (int i = 0; i < eddy_block_count_of(spec->op); i++) {
    if (blocks[i]->parent != outer || blocks[i]->owner)
      return eddy_builder_fail(b, eddy_fail(EDDY_VALUE_ERROR, b->loc,
                                            "a block belongs to the block that it was made in"));
    b->block = blocks[i];
    bool usable = eddy_builder_can_use(b, blocks[i]->yields, blocks[i]->yield_count);
    b->block = outer;
    if (!usable) return NULL;
    eddy_node_add_block(node, blocks[i]);
  }
  if (spec->op == EDDY_OP_FUNCTION) {
    eddy_node_add_result(b->module, node, eddy_number_type(EDDY_I64));
  } else {
    for (int i = spec->op == EDDY_OP_WHILE ? EDDY_BODY_CONTROLS : 0; i < blocks[0]->yield_count;
         i++)
      eddy_node_add_result(b->module, node, blocks[0]->yields[i]->type);
  }
  return infer_and_insert(b, node);
}

eddy_node *eddy_build_switch(eddy_builder *b, eddy_value *condition, eddy_block *if_true,
                             eddy_block *if_false) {
  return eddy_build_control(b, &(eddy_spec){.op = EDDY_OP_SWITCH, EDDY_OPERANDS(condition)},
                            (eddy_block *[]){if_true, if_false});
}

eddy_node *eddy_build_while(eddy_builder *b, eddy_value *const *operands, int operand_count,
                            eddy_block *body) {
  eddy_spec spec = {.op = EDDY_OP_WHILE, .operands = operands, .operand_count = operand_count};
  return eddy_build_control(b, &spec, (eddy_block *[]){body, NULL});
}

eddy_node *eddy_build_invocation(eddy_builder *b, eddy_value *const *operands, int operand_count,
                                 const eddy_type *result_types, int result_count) {
  if (!eddy_builder_can_use(b, operands, operand_count)) return NULL;
  eddy_spec spec = {.op = EDDY_OP_CALL, .operands = operands, .operand_count = operand_count};
  eddy_node *node = eddy_node_create(b->module, &spec, b->loc);
  for (int i = 0; i < result_count; i++) eddy_node_add_result(b->module, node, result_types[i]);
  return infer_and_insert(b, node);
}

eddy_value **eddy_copy_operands(eddy_builder *b, const eddy_node *node) {
  return eddy_arena_copy(&b->module->scratch, node->operands,
                         (size_t)node->operand_count * sizeof(eddy_value *));
}

eddy_value *eddy_build_with(eddy_builder *b, const eddy_node *node, eddy_value *const *operands) {
  eddy_spec spec = {node->op,         operands,   node->operand_count, node->attrs,
                    node->attr_count, node->text, node->text_size,     {0}};
  if (node->result_count) spec.type = node->results[0]->type;
  return eddy_result(eddy_build(b, &spec));
}

eddy_value *eddy_build_again(eddy_builder *b, const eddy_node *node, eddy_value *first,
                             eddy_value *last) {
  int count = node->operand_count;
  eddy_value **operands = eddy_copy_operands(b, node);
  operands[0] = first;
  if (last) operands[count - 1] = last;
  return eddy_build_with(b, node, operands);
}
