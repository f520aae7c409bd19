/* Inference for one node: the checks that the op table implies, and what the rules share. */
#include "typing/rules.h"

#include <string.h>

eddy_status eddy_ill_typed(const eddy_node *node, const char *what) {
  return eddy_fail(EDDY_TYPE_ERROR, node->loc, "%s needs %s", eddy_ops[node->op].name, what);
}

eddy_value *eddy_give(eddy_node *node, int index, eddy_type type) {
  eddy_value *result = node->results[index];
  eddy_set_type(node->block->module, result, type);
  result->dense |= eddy_is_array(type) && eddy_has_flag(node, EDDY_FRESH);
  return result;
}

bool eddy_can_combine(int64_t op, eddy_dtype dtype) {
  if (!eddy_is_scalar_op(op)) return false;
  const eddy_op_info *info = &eddy_ops[op];
  return strlen(info->operands) == 2 && eddy_is_in_domain((eddy_op)op, dtype) &&
         (!info->gives_bool || dtype == EDDY_BOOL);
}

void eddy_broadcast_sizes(eddy_node *node, eddy_value *const *values, int value_count, int count,
                          eddy_value *result) {
  for (int axis = 0; axis < count; axis++) {
    eddy_size size = 1;
    for (int i = 0; i < value_count; i++) {
      if (!eddy_is_array(values[i]->type)) continue;
      eddy_size other = values[i]->sizes[axis];
      if (other == 1 || other == size) continue;
      if (size != 1) node->may_fail = true;
      /* Either of two symbols may be 1 at run time, so neither is the result's. */
      if (size == 1 || (size < 0 && other >= 0))
        size = other;
      else if (size < 0)
        size = eddy_own_size(result, axis);
    }
    result->sizes[axis] = size;
  }
}

eddy_size eddy_equate_sizes(eddy_node *node, eddy_size a, eddy_size b) {
  if (a != b) node->may_fail = true;
  return a < 0 && b >= 0 ? b : a;
}

eddy_size eddy_natural_size(const eddy_value *operand, eddy_size otherwise) {
  return operand->sizes[0] >= 0 || eddy_is_op(operand, EDDY_OP_SIZE) ? operand->sizes[0]
                                                                     : otherwise;
}

static bool matches_letter(eddy_type type, char letter) {
  switch (letter) {
  case 'a': return eddy_is_array(type);
  case 's': return eddy_is_scalar(type);
  case 'e': return !eddy_is_list(type);
  case 'i': return eddy_is_scalar(type) && type.dtype == EDDY_I64;
  case 'b': return eddy_is_scalar(type) && type.dtype == EDDY_BOOL;
  case 'l': return eddy_is_list(type);
  default: return letter == 'v';
  }
}

static eddy_status check_against_table(const eddy_node *node) {
  const eddy_op_info *info = &eddy_ops[node->op];
  int fewest = (int)strlen(info->operands) - (strchr(info->operands, '*') ? 2 : 0);
  EDDY_REQUIRE(node, node->operand_count >= fewest, "more operands");
  for (int i = 0; i < node->operand_count; i++)
    if (!matches_letter(node->operands[i]->type, eddy_operand_letter(node->op, i)))
      return eddy_fail(EDDY_TYPE_ERROR, node->loc, "%s cannot take this as operand %d", info->name,
                       i);
  EDDY_REQUIRE(node, info->attr_count < 0 || node->attr_count == info->attr_count,
               "another number of attributes");
  if (!(info->flags & EDDY_BLOCKS) && node->op != EDDY_OP_CALL)
    EDDY_REQUIRE(node, node->result_count == info->result_count && !node->block_count,
                 "another number of results or blocks");
  if (info->flags & EDDY_TYPED)
    EDDY_REQUIRE(node, eddy_type_is_valid(node->results[0]->type), "a valid type");
  return eddy_check_declared_types(node);
}

#define SCALAR_RULE(id, ...) [EDDY_OP_##id] = eddy_infer_elementwise,
#define RULE(id, name, ...) [EDDY_OP_##id] = eddy_infer_##name,
static eddy_status (*const rules[EDDY_OP_COUNT])(eddy_node *node) = {
    EDDY_SCALAR_OPS(SCALAR_RULE) EDDY_OPS(RULE) EDDY_COMPLEX_OPS(RULE) EDDY_CONTROL_OPS(RULE)};

eddy_status eddy_infer_node(eddy_node *node) {
  EDDY_TRY(check_against_table(node));
  node->may_fail = false;
  return rules[node->op](node);
}
