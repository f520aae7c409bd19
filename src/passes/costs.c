#include "passes/costs.h"

enum { DIVISION = 4 };

static bool is_power_of_two(const eddy_value *value) {
  int64_t known;
  return eddy_constant_int(value, &known) && known > 0 && !(known & (known - 1));
}

int eddy_cost_of(const eddy_node *node) {
  if (eddy_has_flag(node, EDDY_VIEW)) return 0;
  switch (node->op) {
  case EDDY_OP_FULL:
  case EDDY_OP_IOTA: return 0;
  case EDDY_OP_GATHER: return 2 + node->operand_count;
  case EDDY_OP_MATMUL: return 2 * (int)node->operands[0]->sizes[node->results[0]->type.rank - 1];
  case EDDY_OP_DIVIDE:
  case EDDY_OP_SQRT: return DIVISION;
  case EDDY_OP_FLOOR_DIVIDE:
  case EDDY_OP_REMAINDER: return is_power_of_two(node->operands[1]) ? 1 : EDDY_FUNCTION_COST;
  case EDDY_OP_GCD:
  case EDDY_OP_LCM: return EDDY_FUNCTION_COST;
  default:
    return (node->op >= EDDY_OP_FLOOR_DIVIDE && node->op <= EDDY_OP_POWER) ||
                   (node->op >= EDDY_OP_CBRT && node->op < EDDY_OP_SCALE)
               ? EDDY_FUNCTION_COST
               : 1;
  }
}
