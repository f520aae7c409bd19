/* Divergence analysis, and the cost model of outer-loop vectorisation. */
#include "analysis/costs.h"
#include "ir/inspection.h"
#include "passes/lanes.h"

enum {
  MOST_NODES = 400,
  WORTH_LANES = 20, /* the cost of a trip without inner loops */
  GATHER_COST = 8,  /* against the arithmetic of a loop whose trip counts differ */
};

typedef struct {
  eddy_divergence *d;
  bool changed;
} solver;

static void widen(solver *s, const eddy_value *value, eddy_spread spread) {
  if (spread <= eddy_spread_of(s->d, value)) return;
  s->d->spreads[value->id] = (uint8_t)spread;
  s->changed = true;
}

static bool differs(const eddy_divergence *d, const eddy_value *value) {
  return eddy_spread_of(d, value) != EDDY_UNIFORM;
}

bool eddy_diverges(const eddy_divergence *d, const eddy_node *node) {
  if (node->op == EDDY_OP_SWITCH) return differs(d, eddy_switch_condition(node));
  return differs(d, eddy_loop_limit(node)) || differs(d, eddy_loop_starts(node)) ||
         differs(d, eddy_loop_goes_on(node));
}

static eddy_spread spread_of_result(const eddy_divergence *d, const eddy_node *node) {
  int sum = 0;
  for (int i = 0; i < node->operand_count; i++) sum += (int)eddy_spread_of(d, node->operands[i]);
  if (!sum || node->op == EDDY_OP_SIZE) return EDDY_UNIFORM;
  bool keeps_steps = node->op == EDDY_OP_PICK || node->op == EDDY_OP_ADD ||
                     (node->op == EDDY_OP_SUBTRACT && differs(d, node->operands[0])) ||
                     (node->op == EDDY_OP_CAST && node->results[0]->type.dtype == EDDY_I64);
  return keeps_steps && sum == EDDY_CONSECUTIVE ? EDDY_CONSECUTIVE : EDDY_VARYING;
}

static void solve(solver *s, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (!eddy_arm_count(node)) {
      if (node->result_count) widen(s, node->results[0], spread_of_result(s->d, node));
      continue;
    }
    for (int k = 0; k < node->block_count; k++) solve(s, node->blocks[k]);
    for (int i = 0; i < node->result_count; i++) {
      bool is_loop = node->op == EDDY_OP_WHILE;
      const eddy_value *other =
          is_loop ? eddy_loop_firsts(node)[i] : eddy_yielded_values(node, 1)[i];
      if (!eddy_diverges(s->d, node) && !differs(s->d, other) &&
          !differs(s->d, eddy_yielded_values(node, 0)[i]))
        continue;
      widen(s, node->results[i], EDDY_VARYING);
      if (is_loop) widen(s, eddy_loop_carried(node)[i], EDDY_VARYING);
    }
  }
}

typedef struct {
  int cost, gathers;
  bool has_loop, has_exits; /* the second keep the C compiler from using vectors by itself */
} tally;

static bool has_vector_form(const eddy_node *node) {
  bool divides = node->op == EDDY_OP_FLOOR_DIVIDE || node->op == EDDY_OP_REMAINDER ||
                 node->op == EDDY_OP_FMOD || node->op == EDDY_OP_GCD || node->op == EDDY_OP_LCM;
  return !divides || eddy_cost_of(node) == EDDY_UNIT_COST;
}

static bool fits_lanes(const eddy_divergence *d, const eddy_node *node) {
  for (int i = 0; i < node->result_count; i++)
    if (node->op != EDDY_OP_PICK && !eddy_is_scalar(node->results[i]->type)) return false;
  switch (node->op) {
  case EDDY_OP_CONST:
  case EDDY_OP_SIZE:
  case EDDY_OP_PICK:
  case EDDY_OP_ITEM:
  case EDDY_OP_CHECK:
  case EDDY_OP_SWITCH:
  case EDDY_OP_WHILE: return true;
  case EDDY_OP_STORE:
    return !node->operands[0]->type.rank && eddy_is_scalar(node->operands[1]->type) &&
           eddy_spread_of(d, node->operands[0]) == EDDY_CONSECUTIVE;
  default:
    return eddy_has_flag(node, EDDY_EACH) &&
           (!differs(d, node->results[0]) || has_vector_form(node));
  }
}

static bool count_block(const eddy_divergence *d, const eddy_block *block, tally *all, bool *pays) {
  EDDY_EACH_NODE (node, block) {
    if (!fits_lanes(d, node))
      return EDDY_MISSED(d->loop, NOT_VECTORISED, "lanes cannot do the %s of %s",
                         eddy_name_of(node), eddy_line_of(d->loop, node));
    tally inner = {0};
    for (int k = 0; k < node->block_count; k++)
      if (!count_block(d, node->blocks[k], &inner, pays)) return false;
    if (node->op == EDDY_OP_WHILE && differs(d, eddy_loop_limit(node)))
      *pays &= inner.cost >= WORTH_LANES + GATHER_COST * inner.gathers;
    if (node->op == EDDY_OP_ITEM)
      inner.gathers += eddy_spread_of(d, node->operands[0]) == EDDY_VARYING;
    else if (eddy_has_flag(node, EDDY_EACH) && differs(d, node->results[0]) &&
             node->op != EDDY_OP_CAST)
      inner.cost += eddy_cost_of(node);
    all->cost += inner.cost;
    all->gathers += inner.gathers;
    all->has_loop |= inner.has_loop || (node->op == EDDY_OP_WHILE && inner.cost);
    all->has_exits |= node->block_count || (node->op == EDDY_OP_CHECK &&
                                            eddy_spread_of(d, node->operands[0]) == EDDY_VARYING);
  }
  return true;
}

bool eddy_find_divergence(const eddy_node *loop, eddy_divergence *out, bool *out_pays) {
  eddy_module *module = loop->block->module;
  const eddy_block *body = eddy_loop_body(loop);
  if (eddy_count_nodes(body) > MOST_NODES || eddy_block_has_op(body, EDDY_OP_TRY))
    return EDDY_MISSED(loop, NOT_VECTORISED, "its body is too large, or has a try");
  for (int i = 0; i < loop->result_count; i++)
    if (eddy_total_of(loop, i) != EDDY_OP_ADD)
      return EDDY_MISSED(loop, NOT_VECTORISED, "lanes could change which of equal extremes wins");
  *out = (eddy_divergence){loop, EDDY_NEW(&module->scratch, uint8_t, module->value_count),
                           module->value_count};
  solver s = {out, false};
  widen(&s, eddy_loop_trip(loop), EDDY_CONSECUTIVE);
  for (int i = 0; i < loop->result_count; i++) widen(&s, eddy_loop_carried(loop)[i], EDDY_VARYING);
  while (s.changed) {
    s.changed = false;
    solve(&s, body);
  }
  tally all = {0};
  *out_pays = true;
  if (!count_block(out, body, &all, out_pays)) return false;
  *out_pays &= all.has_loop || ((all.has_exits || loop->result_count) &&
                                all.cost >= WORTH_LANES + GATHER_COST * all.gathers);
  return true;
}
