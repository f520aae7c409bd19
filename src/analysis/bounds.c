/* Interval arithmetic over the operands of an integer, to a bounded depth. */
#include "analysis/bounds.h"

enum { MOST_DEPTH = 5 };

static const eddy_bounds ANY = {INT64_MIN, INT64_MAX};

static int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t greater(int64_t a, int64_t b) { return a > b ? a : b; }

eddy_value *eddy_plain(eddy_value *value) {
  while (eddy_is_op(value, EDDY_OP_CAST) && eddy_is_scalar(value->type) &&
         value->node->operands[0]->type.dtype == value->type.dtype)
    value = value->node->operands[0];
  return value;
}

bool eddy_combine_bounds(eddy_op op, eddy_bounds a, eddy_bounds b, eddy_bounds *out_bounds) {
  eddy_bounds found = {INT64_MAX, INT64_MIN};
  for (int corner = 0; corner < 4; corner++) {
    int64_t x = corner & 1 ? a.least : a.most, y = corner & 2 ? b.least : b.most, z;
    if (op == EDDY_OP_ADD        ? __builtin_add_overflow(x, y, &z)
        : op == EDDY_OP_SUBTRACT ? __builtin_sub_overflow(x, y, &z)
                                 : __builtin_mul_overflow(x, y, &z))
      return false;
    found = (eddy_bounds){lesser(found.least, z), greater(found.most, z)};
  }
  *out_bounds = found;
  return true;
}

static eddy_bounds bounds_of(const eddy_value *value, int64_t most_size, int depth) {
  int64_t known;
  if (eddy_constant_int(value, &known)) return (eddy_bounds){known, known};
  if (value->type.dtype == EDDY_BOOL) return (eddy_bounds){0, 1};
  if (value->type.dtype != EDDY_I64 || !eddy_is_scalar(value->type) || !depth--) return ANY;
  const eddy_node *node = value->node, *loop = value->block->owner;
  if (!node) {
    if (!loop || loop->op != EDDY_OP_WHILE || !loop->operand_count || value != eddy_loop_trip(loop))
      return ANY;
    return (eddy_bounds){0,
                         greater(bounds_of(eddy_loop_limit(loop), most_size, depth).most, 1) - 1};
  }
  if (node->op == EDDY_OP_SIZE || node->op == EDDY_OP_LIST_LENGTH)
    return (eddy_bounds){0, most_size};
  if (!eddy_has_flag(node, EDDY_EACH)) return ANY;
  if (node->op == EDDY_OP_CAST) return bounds_of(node->operands[0], most_size, depth + 1);
  if (node->operand_count < 2) return ANY;
  eddy_bounds a = bounds_of(node->operands[node->operand_count - 2], most_size, depth);
  eddy_bounds b = bounds_of(node->operands[node->operand_count - 1], most_size, depth), found = ANY;
  switch (node->op) {
  case EDDY_OP_ADD:
  case EDDY_OP_SUBTRACT:
  case EDDY_OP_MULTIPLY: eddy_combine_bounds(node->op, a, b, &found); return found;
  case EDDY_OP_MAXIMUM: return (eddy_bounds){greater(a.least, b.least), greater(a.most, b.most)};
  case EDDY_OP_MINIMUM: return (eddy_bounds){lesser(a.least, b.least), lesser(a.most, b.most)};
  case EDDY_OP_SELECT: return (eddy_bounds){lesser(a.least, b.least), greater(a.most, b.most)};
  case EDDY_OP_REMAINDER: return b.least >= 0 ? (eddy_bounds){0, greater(b.most, 1) - 1} : ANY;
  case EDDY_OP_FLOOR_DIVIDE:
    return b.least >= 0 ? (eddy_bounds){lesser(a.least, 0), greater(a.most, 0)} : ANY;
  default: return ANY;
  }
}

eddy_bounds eddy_bounds_of(const eddy_value *value) {
  return bounds_of(value, (int64_t)1 << 60, MOST_DEPTH);
}

eddy_bounds eddy_certain_bounds_of(const eddy_value *value) {
  return bounds_of(value, INT64_MAX, MOST_DEPTH);
}
