/* Reduction recognition. A *stage* of a total is the carried value, or another stage combined with
   something that is none, always in one way. Stages may pass through selections, switches and inner
   loops. Nothing else may read one but a test for overflow, or the comparison that picks an
   extreme, which is followed like a stage so that it has no other use. */
#include "analysis/bounds.h"
#include "analysis/dependence.h"

typedef struct {
  eddy_arena *arena;
  eddy_values stages;
  eddy_op op; /* EDDY_OP_COUNT until one is met */
} chain;

static bool combines_by(chain *c, eddy_op op) {
  if (c->op == EDDY_OP_COUNT) c->op = op;
  return c->op == op;
}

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
  if (is_stage(c, eddy_loop_limit(loop)) || is_stage(c, eddy_loop_starts(loop))) return false;
  for (int i = 0; i < loop->result_count; i++) {
    if (!is_stage(c, eddy_loop_firsts(loop)[i])) continue;
    add_stage(c, eddy_loop_carried(loop)[i]);
    add_stage(c, loop->results[i]);
  }
  return follow_loop(c, loop);
}

static bool follow_arms(chain *c, const eddy_node *node) {
  if (node->op == EDDY_OP_SWITCH && is_stage(c, eddy_switch_condition(node))) return false;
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

/* `term if term > total else total`, in any spelling. One that takes the term where the comparison
   is false would take a NaN, and drop it again at the next term. */
static bool picks_extreme(chain *c, const eddy_node *select) {
  const eddy_node *test = eddy_plain(select->operands[0])->node;
  if (!test || !eddy_has_flag(test, EDDY_COMPARES)) return false;
  const eddy_value *taken = eddy_plain(select->operands[1]),
                   *left = eddy_plain(select->operands[2]);
  int side = eddy_plain(test->operands[1]) == taken;
  if (eddy_plain(test->operands[side]) != taken || eddy_plain(test->operands[!side]) != left)
    return false;
  bool is_greater = (test->op == EDDY_OP_GREATER || test->op == EDDY_OP_GREATER_EQUAL) != side;
  if (!eddy_is_float(taken->type))
    return combines_by(c, is_greater ? EDDY_OP_MAXIMUM : EDDY_OP_MINIMUM);
  if (is_stage(c, taken)) return false;
  if (test->op == EDDY_OP_GREATER || test->op == EDDY_OP_LESS)
    return combines_by(c, is_greater ? EDDY_OP_GREATER : EDDY_OP_LESS);
  return combines_by(c, is_greater ? EDDY_OP_GREATER_EQUAL : EDDY_OP_LESS_EQUAL);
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
  eddy_type type = node->operands[node->operand_count - 1]->type;
  if (node->op == EDDY_OP_CAST) return result->type.dtype == type.dtype && add_stage(c, result);
  if (type.dtype == EDDY_BOOL) return false;
  switch (node->op) {
  case EDDY_OP_ADD: return staged != 3 && combines_by(c, EDDY_OP_ADD) && add_stage(c, result);
  case EDDY_OP_SUBTRACT: return staged == 1 && combines_by(c, EDDY_OP_ADD) && add_stage(c, result);
  case EDDY_OP_MAXIMUM:
  case EDDY_OP_MINIMUM: /* the order of floats decides which zero wins */
    return (staged == 1 || (staged == 2 && !eddy_is_float(type))) && combines_by(c, node->op) &&
           add_stage(c, result);
  case EDDY_OP_LESS:
  case EDDY_OP_LESS_EQUAL:
  case EDDY_OP_GREATER:
  case EDDY_OP_GREATER_EQUAL: return staged != 3 && add_stage(c, result);
  case EDDY_OP_SELECT:
    return (staged == 6 || ((staged == 3 || staged == 5) && picks_extreme(c, node))) &&
           add_stage(c, result);
  case EDDY_OP_ADD_OVERFLOWS:
  case EDDY_OP_SUBTRACT_OVERFLOWS: return combines_by(c, EDDY_OP_ADD);
  default: return false;
  }
}

static bool follow_block(chain *c, const eddy_block *block) {
  EDDY_EACH_NODE (node, block)
    if (!follow_node(c, node)) return false;
  return true;
}

eddy_op eddy_total_of(const eddy_node *loop, int position) {
  eddy_value *carried = eddy_loop_carried(loop)[position];
  chain c = {.arena = &loop->block->module->scratch, .op = EDDY_OP_COUNT};
  if (!eddy_is_scalar(carried->type) || carried->type.dtype == EDDY_BOOL) return EDDY_OP_COUNT;
  add_stage(&c, carried);
  if (!follow_loop(&c, loop)) return EDDY_OP_COUNT;
  return c.op == EDDY_OP_COUNT ? EDDY_OP_ADD : c.op;
}
