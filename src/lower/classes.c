/* Op classes: which nodes are maps, views and sinks, and which are opaque to fusion. */
#include "lower/plan.h"

enum { SHORT_PRODUCT = 6, SMALL_SYSTEM = 8 };

static bool is_short_product(const eddy_node *node) {
  const eddy_value *a = node->operands[0], *result = node->results[0];
  eddy_size inner = a->sizes[a->type.rank - 1];
  return !node->may_fail && inner > 0 && inner <= SHORT_PRODUCT && result->type.rank <= 4;
}

static bool is_small_system(const eddy_node *node) {
  const eddy_value *a = node->operands[0], *b = node->operands[1];
  eddy_size n = a->sizes[0];
  return a->type.rank == 2 && n > 0 && n <= SMALL_SYSTEM && a->sizes[1] == n && b->sizes[0] == n &&
         b->sizes[1] > 0 && b->sizes[1] <= 2 * SMALL_SYSTEM;
}

static bool overlaps_target(const eddy_plan *plan, const eddy_node *node) {
  for (int i = 1; i < node->operand_count; i++)
    if (eddy_may_overlap(&plan->aliases, node->operands[i], node->operands[0])) return true;
  return false;
}

static eddy_op_class either(bool condition, eddy_op_class op_class) {
  return condition ? op_class : EDDY_CLASS_OPAQUE;
}

eddy_op_class eddy_class_of(const eddy_plan *plan, const eddy_node *node) {
  if (eddy_has_flag(node, EDDY_EACH))
    return either(eddy_is_array(node->results[0]->type), EDDY_CLASS_MAP);
  switch (node->op) {
  case EDDY_OP_COPY:
  case EDDY_OP_FULL:
  case EDDY_OP_IOTA:
  case EDDY_OP_GATHER: return EDDY_CLASS_MAP;
  case EDDY_OP_MATMUL: return either(is_short_product(node), EDDY_CLASS_MAP);
  case EDDY_OP_PICK:
  case EDDY_OP_SLICE:
  case EDDY_OP_EXPAND:
  case EDDY_OP_TRANSPOSE:
  case EDDY_OP_BROADCAST:
  case EDDY_OP_DIAGONAL: return EDDY_CLASS_VIEW;
  case EDDY_OP_WINDOW: return either(node->operands[1]->sizes[0] > 0, EDDY_CLASS_VIEW);
  case EDDY_OP_ITEM:
  case EDDY_OP_STORE:
  case EDDY_OP_STORE_WHERE:
  case EDDY_OP_ARGREDUCE:
  case EDDY_OP_CONCAT: return EDDY_CLASS_SINK;
  case EDDY_OP_SCATTER: return either(!overlaps_target(plan, node), EDDY_CLASS_SINK);
  case EDDY_OP_REDUCE:
    return either(eddy_op_has_flag(eddy_combiner_of(node), EDDY_REORDERS), EDDY_CLASS_SINK);
  case EDDY_OP_SOLVE: return either(is_small_system(node), EDDY_CLASS_SINK);
  case EDDY_OP_LIST_APPEND:
  case EDDY_OP_LIST_SET:
    return either(eddy_plan_for(plan, node->operands[0])->is_packed, EDDY_CLASS_SINK);
  default: return EDDY_CLASS_OPAQUE;
  }
}

bool eddy_reads_in_step(const eddy_node *node, int index) {
  if (!eddy_has_flag(node, EDDY_EACH) && node->op != EDDY_OP_COPY) return false;
  const eddy_value *operand = node->operands[index];
  for (int axis = 0; axis < operand->type.rank; axis++)
    if (operand->sizes[axis] == 1 && node->results[0]->sizes[axis] != 1) return false;
  return true;
}

bool eddy_gathers_elements(const eddy_node *node) {
  const eddy_value *result = node->results[0];
  if (node->op == EDDY_OP_MATMUL) /* one column: each lane would need a row of its own */
    return result->sizes[result->type.rank - 1] == 1 &&
           (uint64_t)eddy_constant_count(result) > SMALL_SYSTEM;
  return node->op == EDDY_OP_GATHER && node->operands[0]->type.rank == node->operand_count - 1;
}

bool eddy_runs_alone(const eddy_node *node) {
  if (!eddy_has_flag(node, EDDY_EACH) || eddy_cost_of(node) < EDDY_FUNCTION_COST) return false;
  const eddy_value *result = node->results[0];
  if (result->type.rank < 2) return false;
  eddy_size row = result->sizes[result->type.rank - 1];
  int64_t count = eddy_constant_count(result);
  return row > 1 && row < 24 && row * eddy_dtypes[result->type.dtype].size % 32 &&
         (count < 0 || count >= 4 * row);
}
