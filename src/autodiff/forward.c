/* Forward-mode differentiation. Each active value gets a tangent of its own type, right behind it.
   Tangents go through the same views, stores, lists and blocks as their values, so there is no
   tape.
 */
#include "autodiff/rules.h"

eddy_value *eddy_tangent_of(eddy_sweep *r, eddy_value_info *info) {
  return eddy_is_active(info) ? info->tangent : eddy_zeros_like(r->b, info->value);
}

void eddy_set_new_tangent(const eddy_sweep *r, eddy_value_info *info, eddy_value *tangent) {
  info->tangent = info->group->stored ? eddy_in_order_of(r->b, tangent, info) : tangent;
}

static bool has_tangent(eddy_value_info *info) { return eddy_is_active(info); }

static void set_tangent(const eddy_sweep *r, eddy_value_info *info, eddy_value *tangent) {
  (void)r;
  info->tangent = tangent;
}

static eddy_value *first_tangent(eddy_sweep *r, eddy_primal_op *primal, int index) {
  const eddy_node *node = primal->node;
  if (eddy_is_custom_rule(node)) return eddy_forward_custom(r, primal, index);
  if (node->op == EDDY_OP_LIST_NEW) return eddy_build_with(r->b, node, NULL);
  return eddy_zeros_like(r->b, node->results[index]);
}

static void sweep_region(eddy_sweep *r, const eddy_region *region) {
  static const eddy_mirrors tangents = {has_tangent, eddy_tangent_of, set_tangent, sweep_region};
  eddy_builder *b = r->b;
  for (int i = 0; i < region->primal_count && !b->status; i++) {
    eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    if (!primal->active) continue;
    b->loc = node->loc;
    eddy_move(b, eddy_after_primal(r, primal));
    if (node->block_count && !eddy_is_custom_rule(node))
      eddy_mirror_control(r, primal, &tangents);
    else if (eddy_has_active_operand(r, primal))
      eddy_forward_primal(r, primal);
    for (int k = 0; k < node->result_count; k++) {
      eddy_value_info *result = eddy_result_info(r, primal, k);
      if (eddy_is_active(result) && !result->tangent)
        eddy_set_new_tangent(r, result, first_tangent(r, primal, k));
    }
  }
}

static eddy_sweep begin(eddy_builder *b, const eddy_derivative *derivative) {
  eddy_node_span span = derivative->forward;
  eddy_sweep r = {b, eddy_analyze_span(derivative),
                  .entry = span.after ? span.after->next : span.block->first};
  eddy_settle_sharing(&r.analysis);
  eddy_share_like_values(&r.analysis);
  b->status = eddy_find_activity(&r.analysis, derivative);
  eddy_check_apart(&r);
  return r;
}

/* The span may store to what it starts from, and so to those tangents. */
static void seed(eddy_sweep *r, const eddy_derivative *derivative, eddy_value *const *tangents) {
  const eddy_analysis *a = &r->analysis;
  for (int i = 0; i < derivative->input_count; i++)
    eddy_set_new_tangent(r, eddy_info_of(a, eddy_resolve(derivative->inputs[i])),
                         eddy_deep_copy(r->b, tangents[i]));
  for (int i = 0; i < a->info_count; i++) {
    eddy_value_info *info = a->infos[i];
    if (info->region == a->top && !info->primal && !info->is_input && eddy_is_active(info))
      eddy_set_new_tangent(r, info, eddy_zeros_like(r->b, info->value));
  }
}

eddy_value **eddy_push_forward(eddy_builder *b, const eddy_derivative *derivative,
                               eddy_value *const *tangents, eddy_node_span *out_changed) {
  if (!eddy_can_differentiate(b, derivative) ||
      !eddy_builder_can_use(b, tangents, derivative->input_count))
    return NULL;
  eddy_derivative here = *derivative;
  eddy_sweep r = begin(b, &here);
  if (!b->status && b->block != here.forward.block) {
    here = eddy_copy_span(&r, derivative);
    eddy_build_int(b, 0); /* so that the span has an entry */
    if (!b->status) r = begin(b, &here);
  }
  eddy_value **results = EDDY_NEW(&b->module->arena, eddy_value *, here.output_count);
  if (!b->status) {
    eddy_loc loc = b->loc;
    eddy_find_limits(&r);
    eddy_cursor end = eddy_move(b, (eddy_cursor){here.forward.block, r.entry});
    seed(&r, &here, tangents);
    sweep_region(&r, r.analysis.top);
    eddy_move(b, end);
    b->loc = loc;
  }
  for (int i = 0; i < here.output_count && !b->status; i++)
    results[i] = eddy_deep_copy(
        b, eddy_tangent_of(&r, eddy_info_of(&r.analysis, eddy_resolve(here.outputs[i]))));
  *out_changed = (eddy_node_span){here.forward.block, here.forward.after, NULL};
  eddy_arena_deinit(&b->module->scratch);
  return b->status ? NULL : results;
}
