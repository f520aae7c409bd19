/* Reduction recognition. A *stage* of a total is the carried value, or another stage plus something
   that is none. Stages may pass through selections, switches and inner loops, and nothing else may
   read one but a test for overflow. */
#include "analysis/dependence.h"

typedef struct {
  eddy_arena *arena;
  eddy_values stages;
} chain;

static bool is_stage(const chain *c, const eddy_value *value) {
  for (int i = c->stages.count; i-- > 0;)
    if (c->stages.items[i] == value) return true;
  return false;
}

static bool add_stage(chain *c, eddy_value *value) {
  EDDY_PUSH(c->arena, c->stages.items, c->stages.count, value);
  return true;
}

static bool follow_block(chain *c, const eddy_block *block);

static bool follow_loop(chain *c, const eddy_node *loop) {
  if (!follow_block(c, eddy_loop_body(loop)) || is_stage(c, eddy_loop_goes_on(loop))) return false;
  for (int i = 0; i < loop->result_count; i++)
    if (is_stage(c, eddy_loop_carried(loop)[i]) != is_stage(c, eddy_loop_nexts(loop)[i]))
      return false;
  return true;
}

static bool follow_inner_loop(chain *c, const eddy_node *loop) {
  if (is_stage(c, eddy_loop_limit(loop))) return false;
  for (int i = 0; i < loop->result_count; i++) {
    if (!is_stage(c, eddy_loop_firsts(loop)[i])) continue;
    add_stage(c, eddy_loop_carried(loop)[i]);
    add_stage(c, loop->results[i]);
  }
  return follow_loop(c, loop);
}

static bool follow_arms(chain *c, const eddy_node *node) {
  for (int k = 0; k < node->block_count; k++)
    if (!follow_block(c, node->blocks[k])) return false;
  for (int i = 0; i < node->blocks[0]->yield_count; i++) {
    int count = 0;
    for (int k = 0; k < node->block_count; k++) count += is_stage(c, node->blocks[k]->yields[i]);
    if (count == 1) return false;
    if (count) add_stage(c, node->results[i]);
  }
  return true;
}

static bool follow_node(chain *c, const eddy_node *node) {
  if (node->op == EDDY_OP_WHILE) return follow_inner_loop(c, node);
  if (node->block_count) return follow_arms(c, node);
  unsigned staged = 0; /* a bit for each operand */
  for (int i = 0; i < node->operand_count; i++)
    if (is_stage(c, node->operands[i])) staged |= 1U << (i < 3 ? i : 3);
  if (!staged) return true;
  if (node->result_count != 1 || !eddy_is_scalar(node->results[0]->type)) return false;
  eddy_value *result = node->results[0];
  switch (node->op) {
  case EDDY_OP_ADD: return staged != 3 && add_stage(c, result);
  case EDDY_OP_SUBTRACT: return staged == 1 && add_stage(c, result);
  case EDDY_OP_SELECT: return staged == 6 && add_stage(c, result);
  case EDDY_OP_CAST:
    return result->type.dtype == node->operands[0]->type.dtype && add_stage(c, result);
  case EDDY_OP_ADD_OVERFLOWS:
  case EDDY_OP_SUBTRACT_OVERFLOWS: return true;
  default: return false;
  }
}

static bool follow_block(chain *c, const eddy_block *block) {
  EDDY_EACH_NODE (node, block)
    if (!follow_node(c, node)) return false;
  return true;
}

bool eddy_is_total(const eddy_node *loop, int position) {
  eddy_value *carried = eddy_loop_carried(loop)[position];
  chain c = {.arena = &loop->block->module->scratch};
  return eddy_is_scalar(carried->type) && carried->type.dtype != EDDY_BOOL &&
         add_stage(&c, carried) && follow_loop(&c, loop);
}
