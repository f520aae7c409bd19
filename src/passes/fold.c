/* Constant folding and algebraic simplification of scalars. Constants are folded by the kernels'
   own loops, and comparisons by value ranges. */
#include <string.h>

#include "analysis/bounds.h"
#include "passes/stages.h"
#include "runtime/loops.h"

static eddy_value *evaluate(eddy_builder *b, const eddy_node *node) {
  eddy_slot in[3] = {0}, out = {0};
  for (int i = 0; i < node->operand_count; i++) {
    if (!eddy_is_op(node->operands[i], EDDY_OP_CONST)) return NULL;
    memcpy(&in[i], eddy_constant_bytes(node->operands[i]->node), sizeof(int64_t));
  }
  eddy_type type = node->results[0]->type;
  eddy_dtype from = node->operands[0]->type.dtype;
  eddy_loop *loop = node->op == EDDY_OP_CAST ? eddy_cast_loop(type.dtype, from)
                                             : eddy_scalar_loop((eddy_scalar_op)node->op, from);
  loop(1, &out, &in[0], &in[1], &in[2]);
  return eddy_build_constant(b, type, &out);
}

static eddy_value *fold_select(eddy_builder *b, eddy_value *condition, eddy_value *x,
                               eddy_value *y) {
  if (eddy_is_int(condition, 1) || x == y) return x;
  if (eddy_is_int(condition, 0)) return y;
  if (x->type.dtype == EDDY_I64 && x->sizes[0] == y->sizes[0]) return x;
  if (x->type.dtype != EDDY_BOOL) return NULL;
  if (eddy_is_int(x, 1) && eddy_is_int(y, 0)) return condition;
  return eddy_is_int(x, 0) && eddy_is_int(y, 1) ? EDDY_EMIT(b, INVERT, EDDY_OPERANDS(condition))
                                                : NULL;
}

/* Whether the value is a few selections among constants, as the tag of a choice is. */
static bool is_tag(eddy_value *value, int depth) {
  value = eddy_plain(value);
  if (eddy_is_op(value, EDDY_OP_CONST)) return true;
  return depth && eddy_is_op(value, EDDY_OP_SELECT) &&
         is_tag(value->node->operands[1], depth - 1) && is_tag(value->node->operands[2], depth - 1);
}

static eddy_value *tag_equals(eddy_builder *b, eddy_value *tag, int64_t wanted) {
  tag = eddy_plain(tag);
  if (eddy_is_op(tag, EDDY_OP_CONST)) return eddy_build_bool(b, eddy_is_int(tag, wanted));
  eddy_value *const *in = tag->node->operands;
  eddy_value *x = tag_equals(b, in[1], wanted), *y = tag_equals(b, in[2], wanted);
  eddy_value *folded = fold_select(b, in[0], x, y);
  return folded ? folded : EDDY_EMIT(b, SELECT, EDDY_OPERANDS(in[0], x, y));
}

static eddy_value *fold_bools(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  int64_t known;
  if (op == EDDY_OP_INVERT) return eddy_is_op(x, EDDY_OP_INVERT) ? x->node->operands[0] : NULL;
  if (eddy_is_op(x, EDDY_OP_CONST))
    return eddy_is_op(y, EDDY_OP_CONST) ? NULL : fold_bools(b, op, y, x);
  if (!eddy_constant_int(y, &known)) return NULL;
  if (op == EDDY_OP_BITWISE_AND) return known ? x : y;
  if (op == EDDY_OP_BITWISE_OR) return known ? y : x;
  if (op != EDDY_OP_EQUAL && op != EDDY_OP_NOT_EQUAL) return NULL;
  return known == (op == EDDY_OP_EQUAL) ? x : EDDY_EMIT(b, INVERT, EDDY_OPERANDS(x));
}

static eddy_value *decided(eddy_builder *b, bool holds, bool fails) {
  return holds || fails ? eddy_build_bool(b, holds) : NULL;
}

static eddy_value *never_overflows(eddy_builder *b, eddy_op op, eddy_bounds x, eddy_bounds y) {
  return decided(b, false, eddy_combine_bounds(op, x, y, &x));
}

static eddy_value *fold_ints(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  eddy_bounds p = eddy_bounds_of(x), q = eddy_bounds_of(y);
  bool same = x->sizes[0] == y->sizes[0], below = p.most<q.least, above = p.least> q.most;
  bool at_most = same || p.most <= q.least, at_least = same || p.least >= q.most;
  if (op == EDDY_OP_EQUAL && eddy_is_op(y, EDDY_OP_CONST) && is_tag(x, 4))
    return tag_equals(b, x, q.least);
  switch (op) {
  case EDDY_OP_ADD: return eddy_is_int(y, 0) ? x : eddy_is_int(x, 0) ? y : NULL;
  case EDDY_OP_SUBTRACT: return eddy_is_int(y, 0) ? x : same ? eddy_build_int(b, 0) : NULL;
  case EDDY_OP_MULTIPLY: return eddy_is_int(y, 1) ? x : eddy_is_int(x, 1) ? y : NULL;
  case EDDY_OP_FLOOR_DIVIDE: return eddy_is_int(y, 1) ? x : NULL;
  case EDDY_OP_MAXIMUM: return at_least ? x : at_most ? y : NULL;
  case EDDY_OP_MINIMUM: return at_most ? x : at_least ? y : NULL;
  case EDDY_OP_EQUAL: return decided(b, same, below || above);
  case EDDY_OP_NOT_EQUAL: return decided(b, below || above, same);
  case EDDY_OP_LESS: return decided(b, below, at_least);
  case EDDY_OP_LESS_EQUAL: return decided(b, at_most, above);
  case EDDY_OP_GREATER: return decided(b, above, at_most);
  case EDDY_OP_GREATER_EQUAL: return decided(b, at_least, below);
  case EDDY_OP_ADD_OVERFLOWS: return never_overflows(b, EDDY_OP_ADD, p, q);
  case EDDY_OP_SUBTRACT_OVERFLOWS: return never_overflows(b, EDDY_OP_SUBTRACT, p, q);
  case EDDY_OP_MULTIPLY_OVERFLOWS: return never_overflows(b, EDDY_OP_MULTIPLY, p, q);
  default: return NULL;
  }
}

/* The scalar that a view of a `full` shows. Its memory may have been stored to only if the view is
   not the very next thing built, so only that case is taken. */
static eddy_value *fold_item(const eddy_node *node) {
  const eddy_node *maker = node->operands[0]->node;
  return maker && maker == node->previous && maker->op == EDDY_OP_FULL ? maker->operands[0] : NULL;
}

eddy_value *eddy_fold_scalar(eddy_builder *b, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  if (node->op == EDDY_OP_CONST) return NULL;
  if (result->type.dtype == EDDY_I64 && result->sizes[0] >= 0)
    return eddy_build_int(b, result->sizes[0]);
  if (node->op == EDDY_OP_ITEM) return fold_item(node);
  if (!eddy_has_flag(node, EDDY_EACH)) return NULL;
  eddy_value *const *in = node->operands;
  if (node->op == EDDY_OP_SELECT) return fold_select(b, in[0], in[1], in[2]);
  eddy_value *constant = evaluate(b, node);
  if (constant) return constant;
  eddy_value *x = eddy_plain(in[0]), *y = eddy_plain(in[node->operand_count - 1]);
  if (node->op == EDDY_OP_CAST) {
    if (eddy_same_type(x->type, result->type)) return x;
    bool tests_int = x->type.dtype == EDDY_I64 && result->type.dtype == EDDY_BOOL;
    return decided(b, tests_int && eddy_bounds_of(x).least > 0, false);
  }
  if (x->type.dtype == EDDY_BOOL) return fold_bools(b, node->op, x, y);
  return x->type.dtype == EDDY_I64 && node->operand_count == 2 ? fold_ints(b, node->op, x, y)
                                                               : NULL;
}

void eddy_replace_scalar(eddy_builder *b, eddy_value *value, eddy_value *with) {
  if (with && !eddy_same_type(value->type, with->type))
    with =
        eddy_is_op(with, EDDY_OP_CONST)
            ? EDDY_EMIT(b, CONST, EDDY_ATTRS(eddy_constant_word(with->node)), .type = value->type)
            : EDDY_EMIT(b, CAST, EDDY_OPERANDS(with), .type = value->type);
  if (with) eddy_replace(value, with);
}
