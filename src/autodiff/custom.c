/* The user's own rules. A rule is a block that never runs where it stands (ir/access.h): each mode
   copies it, with real cotangents in place of its stand-ins. */
#include "autodiff/rules.h"

void eddy_mark_custom_rule(eddy_node *node, int output_count, bool is_staged) {
  int64_t attrs[] = {output_count, is_staged};
  node->attrs = eddy_arena_copy(&node->block->module->arena, attrs, sizeof attrs);
  node->attr_count = 2;
}

/* `map` has the cotangents, and what the rule reads. It gains those of the arguments. */
static void copy_rule(eddy_builder *b, const eddy_node *rule, eddy_value **map) {
  EDDY_EACH_NODE (node, eddy_switch_default(rule))
    if (!b->status && !(node->result_count && map[node->results[0]->id]))
      eddy_node_clone(node, map, b->block, b->before);
}

/* The rule may change its residuals, and may run again. */
static eddy_value *for_one_run(eddy_builder *b, const eddy_primal_op *rule,
                               const eddy_value_info *info, eddy_value *value) {
  bool may_change = info->group->stored || info->group->items_written;
  bool is_residual = eddy_region_contains(rule->region, info->root->region);
  return may_change && is_residual ? eddy_deep_copy(b, value) : value;
}

static eddy_value_info *argument_of(const eddy_sweep *r, const eddy_node *rule, int i) {
  return eddy_info_of(&r->analysis, eddy_switch_case(rule)->yields[i]);
}

void eddy_reverse_custom(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_node *rule = primal->node;
  eddy_value *const *yields = eddy_switch_default(rule)->yields;
  eddy_value **map = EDDY_NEW(r->analysis.arena, eddy_value *, r->analysis.id_count);
  eddy_reads in = eddy_outer_reads(&r->analysis, primal->inner[1]);
  for (int i = 0; i < in.count; i++)
    map[in.infos[i]->value->id] =
        for_one_run(b, primal, in.infos[i], eddy_recall_at(r, in.infos[i], primal));
  for (int k = 0; k < eddy_rule_output_count(rule); k++) {
    eddy_value *total = eddy_total_or_zeros(r, eddy_result_info(r, primal, k));
    map[yields[k]->id] = eddy_as_type(b, eddy_deep_copy(b, total), yields[k]->type);
  }
  copy_rule(b, rule, map);
  for (int i = eddy_rule_output_count(rule); i < rule->result_count; i++)
    eddy_contribute(r, argument_of(r, rule, i), eddy_deep_copy(b, map[yields[i]->id]));
}

/* A rule may iterate until its cotangents settle, so it cannot be transposed as linear code can.
   Each element of a tangent is a row of the Jacobian, which the rule gives, times the tangents. */
eddy_value *eddy_forward_custom(eddy_sweep *r, eddy_primal_op *primal, int output) {
  eddy_builder *b = r->b;
  const eddy_node *rule = primal->node;
  eddy_value *const *yields = eddy_switch_default(rule)->yields, *result = rule->results[output];
  eddy_dtype dtype = result->type.dtype;
  eddy_value *tangent = eddy_shaped_like(b, EDDY_OP_FULL, eddy_real(b, dtype, 0), result);
  eddy_value *all = eddy_build_int(b, -1);
  eddy_value *flat = eddy_shaped(b, EDDY_OP_RESHAPE, tangent, &all, 1);
  eddy_counted_loop loop = eddy_open_loop(b, eddy_length_of(b, flat, 0));

  eddy_value **map = EDDY_NEW(r->analysis.arena, eddy_value *, r->analysis.id_count);
  eddy_reads in = eddy_outer_reads(&r->analysis, primal->inner[1]);
  for (int i = 0; i < in.count; i++)
    map[in.infos[i]->value->id] = for_one_run(b, primal, in.infos[i], in.infos[i]->value);
  for (int k = 0; k < eddy_rule_output_count(rule); k++)
    map[yields[k]->id] = eddy_zeros_like(b, rule->results[k]);
  eddy_value *unit = eddy_zeros_like(b, flat);
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(eddy_pick_at(b, unit, 0, loop.trip), eddy_real(b, dtype, 1)));
  map[yields[output]->id] =
      eddy_as_type(b, eddy_shaped_like(b, EDDY_OP_RESHAPE, unit, result), result->type);
  copy_rule(b, rule, map);

  for (int i = eddy_rule_output_count(rule); i < rule->result_count; i++) {
    const eddy_value_info *argument = argument_of(r, rule, i);
    if (!eddy_is_active(argument)) continue;
    eddy_value *terms = EDDY_APPLY(b, SCALE, EDDY_OPERANDS(argument->tangent, map[yields[i]->id]));
    eddy_add_into(b, eddy_pick_at(b, flat, 0, loop.trip), eddy_reduce_all(b, terms, EDDY_OP_ADD));
  }
  eddy_close_loop(b, &loop);
  return eddy_as_type(b, tangent, result->type);
}
