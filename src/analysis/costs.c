/* The cost model: the op table's costs, refined for a node's operands. */
#include "analysis/costs.h"

static bool is_power_of_two(const eddy_value *value) {
  int64_t known;
  return eddy_constant_int(value, &known) && known > 0 && !(known & (known - 1));
}

int eddy_cost_of(const eddy_node *node) {
  int cost = eddy_ops[node->op].cost;
  switch (node->op) {
  case EDDY_OP_GATHER: return cost + node->operand_count;
  case EDDY_OP_MATMUL: return cost * (int)node->operands[0]->sizes[node->results[0]->type.rank - 1];
  case EDDY_OP_FLOOR_DIVIDE:
  case EDDY_OP_REMAINDER: return is_power_of_two(node->operands[1]) ? EDDY_UNIT_COST : cost;
  default: return cost;
  }
}
