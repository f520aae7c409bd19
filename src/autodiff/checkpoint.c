/* Gradient checkpointing. The forward code of a checkpoint records nothing but what it reads from
   outside. The reverse builds it again from that, and differentiates the copy on the spot. */
#include "autodiff/rules.h"

void eddy_mark_checkpoint(eddy_node *node) {
  node->attrs = eddy_arena_copy(&node->block->module->arena, (int64_t[]){1}, sizeof(int64_t));
  node->attr_count = 1;
}

static bool may_lie_outside(const eddy_reads *in, const eddy_value_info *info) {
  if (!info->root->is_merged) return !eddy_region_contains(in->region, info->root->region);
  for (int i = 0; i < in->count; i++)
    if (in->infos[i]->group == info->group) return true;
  return false;
}

static bool has_effects(const eddy_reads *in, const eddy_region *region) {
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    if (eddy_has_flag(node, EDDY_OUTPUT) ||
        (eddy_has_flag(node, EDDY_WRITES) &&
         may_lie_outside(in, eddy_info_of(in->analysis, node->operands[0]))))
      return true;
    for (int k = 0; k < node->block_count; k++)
      if (has_effects(in, primal->inner[k])) return true;
  }
  return false;
}

/* A result with a forward shadow counts as a new array, so it has to be one. */
static bool gives_new_arrays(const eddy_reads *in, const eddy_node *node) {
  eddy_value *const *yields = eddy_switch_case(node)->yields;
  for (int i = 0; i < node->result_count; i++) {
    if (!eddy_has_forward_shadow(eddy_info_of(in->analysis, node->results[i]))) continue;
    const eddy_value_info *made = eddy_info_of(in->analysis, yields[i]);
    if (!eddy_is_array(made->value->type) || made->base || made->is_merged ||
        may_lie_outside(in, made))
      return false;
    for (int k = 0; k < node->result_count; k++)
      if (k != i && eddy_info_of(in->analysis, yields[k])->root == made) return false;
  }
  return true;
}

static bool can_replay(const eddy_analysis *analysis, const eddy_primal_op *primal) {
  if (!eddy_is_int(eddy_switch_condition(primal->node), 1)) return false;
  eddy_reads in = eddy_outer_reads(analysis, primal->inner[0]);
  for (int i = 0; i < in.count; i++) {
    const eddy_alias_group *group = in.infos[i]->group;
    if (eddy_is_list(in.infos[i]->value->type) &&
        (eddy_is_active(in.infos[i]) || group->items_written || group->stored ||
         analysis->deferred))
      return false;
  }
  return !has_effects(&in, in.region) && gives_new_arrays(&in, primal->node);
}

void eddy_find_replays(const eddy_analysis *analysis, const eddy_region *region) {
  for (int i = 0; i < region->primal_count; i++) {
    eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    if (!primal->active) continue;
    primal->replayed =
        eddy_is_custom_rule(node) || (eddy_is_checkpoint(node) && can_replay(analysis, primal));
    for (int k = 0; k < node->block_count && !primal->replayed; k++)
      eddy_find_replays(analysis, primal->inner[k]);
  }
}

void eddy_reverse_replay(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_arena *arena = r->analysis.arena;
  const eddy_block *block = eddy_switch_case(primal->node);
  eddy_reads in = eddy_outer_reads(&r->analysis, primal->inner[0]);
  eddy_value **map = EDDY_NEW(arena, eddy_value *, r->analysis.id_count);
  eddy_value **inputs = EDDY_NEW(arena, eddy_value *, in.count);
  eddy_value **shadows = EDDY_NEW(arena, eddy_value *, in.count);
  eddy_value **outputs = EDDY_NEW(arena, eddy_value *, block->yield_count);
  eddy_value **cotangents = EDDY_NEW(arena, eddy_value *, block->yield_count);
  eddy_derivative inner = {.inputs = inputs, .outputs = outputs, .cotangents = cotangents};
  for (int i = 0; i < in.count; i++) {
    eddy_value_info *info = in.infos[i];
    map[info->value->id] = eddy_recall_at(r, info, primal);
    if (!eddy_is_active(info)) continue;
    if (eddy_is_array(info->value->type)) shadows[inner.input_count] = eddy_shadow(r, info);
    inputs[inner.input_count] = map[info->value->id];
    in.infos[inner.input_count++] = info;
  }
  for (int i = 0; i < block->yield_count; i++) {
    outputs[inner.output_count] = block->yields[i];
    cotangents[inner.output_count] = eddy_total(r, eddy_result_info(r, primal, i));
    if (cotangents[inner.output_count]) inner.output_count++;
  }
  if (b->status) return;

  inner.forward = (eddy_node_span){b->block, b->block->last, NULL};
  EDDY_EACH_NODE (node, block) eddy_node_clone(node, map, b->block, NULL);
  for (int i = 0; i < inner.output_count; i++) outputs[i] = map[outputs[i]->id];
  eddy_value **gradients = EDDY_NEW(arena, eddy_value *, inner.input_count);
  eddy_differentiate_into(b, &inner, shadows, r->ties, gradients);
  for (int i = 0; i < inner.input_count; i++) eddy_contribute(r, in.infos[i], gradients[i]);
}

static void silence(eddy_node *node) {
  for (int k = 0; k < node->block_count; k++) eddy_block_silence(node->blocks[k]);
  if (eddy_has_flag(node, EDDY_OUTPUT)) eddy_node_unlink(node);
}

static eddy_value **mapped(const eddy_analysis *a, eddy_value **map, eddy_value *const *values,
                           int count) {
  eddy_value **copies = EDDY_NEW(a->arena, eddy_value *, count);
  for (int i = 0; i < count; i++) copies[i] = map[eddy_resolve(values[i])->id];
  return copies;
}

eddy_derivative eddy_copy_span(const eddy_sweep *r, const eddy_derivative *derivative) {
  eddy_builder *b = r->b;
  const eddy_analysis *a = &r->analysis;
  eddy_value **map = EDDY_NEW(a->arena, eddy_value *, a->id_count);
  for (int i = 0; i < a->info_count; i++) {
    eddy_value *value = a->infos[i]->value;
    if (a->infos[i]->primal && eddy_is_op(value, EDDY_OP_CALLBACK)) {
      eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, value->node->loc,
                                     "this gradient would have to make a callback twice; call it "
                                     "outside the differentiated function"));
      break;
    }
    if (a->infos[i]->region != a->top || a->infos[i]->primal) continue;
    eddy_cursor back = eddy_move(b, (eddy_cursor){a->top->block, r->entry});
    eddy_value *kept = eddy_deep_copy(b, value);
    eddy_move(b, back);
    map[value->id] = eddy_deep_copy(b, kept);
  }
  eddy_derivative again = *derivative;
  if (b->status) return again;
  again.forward = (eddy_node_span){b->block, b->block->last, NULL};
  for (int i = 0; i < a->top->primal_count; i++)
    silence(eddy_node_clone(a->top->primals[i]->node, map, b->block, NULL));
  again.inputs = mapped(a, map, derivative->inputs, derivative->input_count);
  again.outputs = mapped(a, map, derivative->outputs, derivative->output_count);
  return again;
}
