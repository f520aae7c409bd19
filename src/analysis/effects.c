/* Finds uses and side effects by walking blocks. */
#include "analysis/effects.h"

#include "analysis/alias.h"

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

bool eddy_is_pure_between(const eddy_node *first, const eddy_node *end) {
  for (const eddy_node *node = first; node != end; node = node->next)
    if (!eddy_is_pure(node)) return false;
  return true;
}

bool eddy_reads_memory(const eddy_node *node, int index) {
  const eddy_value *operand = node->operands[index];
  if (eddy_is_scalar(operand->type) || eddy_has_flag(node, EDDY_SHAPE)) return false;
  if (node->op == EDDY_OP_RESHAPE) return !operand->dense;
  return !eddy_has_flag(node, EDDY_VIEW);
}

static void mark_scanned(const eddy_aliases *aliases, const eddy_block *block, bool *is_scanned) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->operand_count; i++) {
      const eddy_value *operand = node->operands[i];
      bool is_target = i == 0 && node->op == EDDY_OP_STORE;
      if (eddy_is_array(operand->type) || node->op == EDDY_OP_LIST_JOIN)
        is_scanned[eddy_group(aliases, operand)] |= eddy_reads_memory(node, i) && !is_target &&
                                                    node->op != EDDY_OP_ITEM &&
                                                    node->op != EDDY_OP_CALL && !node->block_count;
    }
    for (int i = 0; i < node->block_count; i++) mark_scanned(aliases, node->blocks[i], is_scanned);
  }
}

void eddy_find_parameter_uses(eddy_module *module, bool *out_written, bool *out_scanned) {
  bool overlap = module->arguments_overlap;
  module->arguments_overlap = false;
  eddy_aliases aliases = eddy_find_aliases(module);
  module->arguments_overlap = overlap;
  bool *is_scanned = EDDY_NEW(&module->scratch, bool, module->value_count);
  mark_scanned(&aliases, module->body, is_scanned);
  for (int i = 0; i < module->body->argument_count; i++) {
    const eddy_value *parameter = module->body->arguments[i];
    out_written[i] = !eddy_is_immutable(&aliases, parameter);
    if (out_scanned) out_scanned[i] = is_scanned[eddy_group(&aliases, parameter)];
  }
}

bool eddy_block_always_fails(const eddy_block *block) {
  int64_t holds;
  EDDY_EACH_NODE (node, block)
    if (node->op == EDDY_OP_RAISE ||
        (node->op == EDDY_OP_CHECK && eddy_constant_int(node->operands[0], &holds) && !holds))
      return true;
  return false;
}

int eddy_count_nodes(const eddy_block *block) {
  int count = 0;
  EDDY_EACH_NODE (node, block) {
    count++;
    for (int i = 0; i < node->block_count; i++) count += eddy_count_nodes(node->blocks[i]);
  }
  return count;
}

bool eddy_block_has_op(const eddy_block *block, eddy_op op) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == op) return true;
    for (int i = 0; i < node->block_count; i++)
      if (eddy_block_has_op(node->blocks[i], op)) return true;
  }
  return false;
}

static bool calls(const eddy_block *block, const eddy_node *function) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_CALL && eddy_callee_of(node) == function) return true;
    for (int i = 0; i < node->block_count; i++)
      if (calls(node->blocks[i], function)) return true;
  }
  return false;
}

bool eddy_is_recursive(const eddy_node *function) {
  return calls(eddy_function_body(function), function);
}
