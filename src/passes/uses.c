/* Questions about how values are used. */
#include "passes/stages.h"

static void count_in(const eddy_block *block, int *uses) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->operand_count; i++) uses[node->operands[i]->id]++;
    for (int i = 0; i < node->block_count; i++) count_in(node->blocks[i], uses);
  }
  for (int i = 0; i < block->yield_count; i++) uses[block->yields[i]->id]++;
}

int *eddy_count_uses(eddy_module *module) {
  int *uses = EDDY_NEW(&module->scratch, int, module->value_count);
  count_in(module->body, uses);
  return uses;
}

bool eddy_reads_memory(const eddy_node *node, int index) {
  const eddy_value *operand = node->operands[index];
  if (eddy_is_scalar(operand->type) || eddy_has_flag(node, EDDY_SHAPE)) return false;
  if (node->op == EDDY_OP_RESHAPE) return !operand->dense;
  return !eddy_has_flag(node, EDDY_VIEW);
}
