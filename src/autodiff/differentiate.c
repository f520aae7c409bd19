/* Reverse-mode differentiation from end to end: analysis, activity, forward shadows, and then the
   primal ops in reverse. */
#include "autodiff/rules.h"

void eddy_reverse_region(eddy_sweep *r, const eddy_region *region) {
  for (int i = region->primal_count; i-- > 0 && !r->b->status;) {
    eddy_primal_op *primal = region->primals[i];
    r->b->loc = primal->node->loc;
    if (primal->active) eddy_reverse_primal(r, primal);
  }
}

static void seed(eddy_sweep *r, eddy_value_info *output, eddy_value *cotangent) {
  eddy_builder *b = r->b;
  if (!eddy_is_active(output)) return;
  int rank = output->value->type.rank;
  if (rank && !cotangent->type.rank) {
    cotangent = eddy_shaped_as(r, EDDY_OP_FULL, cotangent, output);
  } else if (rank) {
    for (int axis = cotangent->type.rank; axis < rank; axis++)
      cotangent = eddy_with_axis(b, cotangent, 0);
    cotangent = eddy_shaped_as(r, EDDY_OP_BROADCAST, cotangent, output);
  }
  eddy_contribute(r, output, cotangent);
}

static eddy_value *gradient_of(eddy_sweep *r, eddy_value_info *input) {
  eddy_builder *b = r->b;
  if (!eddy_is_active(input)) return eddy_zeros_like(b, input->value);
  if (eddy_is_list(input->value->type)) return eddy_deep_copy(b, eddy_shadow(r, input));
  eddy_value *total = eddy_total_or_zeros(r, input);
  if (total != input->shadow) total = eddy_deep_copy(b, total);
  return eddy_as_type(b, total, input->value->type);
}

/* One run of the reverse code uses up the forward shadows, and a loop around it would repeat it. */
static bool would_reuse_forward_shadows(const eddy_sweep *r) {
  const eddy_analysis *a = &r->analysis;
  bool repeats = false;
  for (const eddy_block *block = r->b->block; block != a->top->block; block = block->parent)
    repeats |= block->argument_count > 0;
  for (int i = 0; repeats && i < a->info_count; i++)
    if (eddy_has_forward_shadow(a->infos[i])) return true;
  return false;
}

static bool is_outer_array(const eddy_analysis *a, const eddy_value_info *info) {
  return info->region == a->top && !info->primal && !info->is_input && info->uses &&
         eddy_is_array(info->value->type);
}

void eddy_check_apart(eddy_sweep *r) {
  eddy_builder *b = r->b;
  const eddy_analysis *a = &r->analysis;
  for (int i = 0; i < a->info_count; i++) {
    eddy_value_info *target = a->infos[i];
    bool is_stored_to = target->written || target->group->stored_indirectly;
    if (!is_stored_to || !is_outer_array(a, target) || !eddy_is_varied(target)) continue;
    for (int k = 0; k < a->info_count; k++) {
      eddy_value *other = a->infos[k]->value;
      if (k == i || !is_outer_array(a, a->infos[k]) ||
          other->type.dtype != target->value->type.dtype)
        continue;
      eddy_value *meet = EDDY_EMIT(b, SAME, EDDY_OPERANDS(target->value, other), EDDY_ATTRS(1));
      eddy_build_check(b, eddy_build_one(b, EDDY_OP_INVERT, meet),
                       "TranslationError:differentiated values are stored into an array that "
                       "overlaps another; pass one array, and take views of it inside the function",
                       NULL);
    }
  }
}

static eddy_analysis settled_analysis(const eddy_derivative *derivative,
                                      eddy_value *const *shadows) {
  eddy_analysis analysis = eddy_analyze_span(derivative);
  for (int i = 0; shadows && i < derivative->input_count; i++)
    eddy_info_of(&analysis, eddy_resolve(derivative->inputs[i]))->shadow = shadows[i];
  eddy_settle_sharing(&analysis);
  return analysis;
}

void eddy_differentiate_into(eddy_builder *b, const eddy_derivative *derivative,
                             eddy_value *const *shadows, eddy_ties *ties,
                             eddy_value **out_gradients) {
  eddy_node_span span = derivative->forward;
  eddy_analysis analysis = settled_analysis(derivative, shadows);
  if (eddy_retake_views(&analysis)) analysis = settled_analysis(derivative, shadows);
  eddy_sweep reverse = {b, analysis, NULL, span.after ? span.after->next : span.block->first, ties};
  eddy_sweep *r = &reverse;
  eddy_analysis *a = &r->analysis;
  a->deferred = b->block != span.block;
  r->region = a->top;
  a->top->reverse = b->block;
  eddy_value_info **inputs = EDDY_NEW(a->arena, eddy_value_info *, derivative->input_count);
  for (int i = 0; i < derivative->input_count; i++)
    inputs[i] = eddy_info_of(a, eddy_resolve(derivative->inputs[i]));
  if ((b->status = eddy_find_activity(a, derivative))) return;
  eddy_check_apart(r);
  if (would_reuse_forward_shadows(r)) {
    eddy_derivative copy = eddy_copy_span(r, derivative);
    if (!b->status) eddy_differentiate_into(b, &copy, NULL, ties, out_gradients);
    return;
  }
  eddy_plan_recomputation(a);
  eddy_find_replays(a, a->top);
  eddy_find_limits(r);

  eddy_loc loc = b->loc;
  eddy_add_forward_shadows(r);
  b->loc = loc;
  for (int i = 0; i < derivative->output_count && !b->status; i++)
    seed(r, eddy_info_of(a, eddy_resolve(derivative->outputs[i])), derivative->cotangents[i]);
  eddy_reverse_region(r, a->top);
  b->loc = loc;
  for (int i = 0; i < derivative->input_count && !b->status; i++) {
    if (!shadows || !shadows[i])
      out_gradients[i] = gradient_of(r, inputs[i]);
    else if (inputs[i]->cotangent)
      eddy_add_into(b, shadows[i], inputs[i]->cotangent);
  }
}

static const char *fault_in(const eddy_builder *b, const eddy_derivative *derivative) {
  const eddy_block *block = derivative->forward.block;
  if (b->before || !eddy_block_contains(block, b->block))
    return "the reverse code must follow the forward code, in its block or within it";
  for (int i = 0; i < derivative->input_count; i++) {
    const eddy_value *input = derivative->inputs[i];
    if (!eddy_is_float(input->type) || !eddy_block_contains(input->block, block))
      return "a gradient is taken with respect to floats that the forward code can see";
  }
  for (int i = 0; i < derivative->output_count; i++) {
    const eddy_value *output = derivative->outputs[i];
    if (!eddy_block_contains(output->block, block)) return "an output is not of the forward code";
    if (!derivative->cotangents || !eddy_is_float(output->type)) continue;
    eddy_type type = output->type, given = derivative->cotangents[i]->type;
    if (type.depth || given.depth || given.dtype != type.dtype || given.rank > type.rank)
      return "an output must be a float or an array, and its cotangent have its dtype and shape";
  }
  return NULL;
}

bool eddy_can_differentiate(eddy_builder *b, const eddy_derivative *derivative) {
  if (!eddy_builder_can_use(b, derivative->inputs, derivative->input_count) ||
      !eddy_builder_can_use(b, derivative->outputs, derivative->output_count))
    return false;
  const char *fault = fault_in(b, derivative);
  if (fault) eddy_builder_fail(b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "%s", fault));
  return !fault;
}

eddy_value **eddy_differentiate(eddy_builder *b, const eddy_derivative *derivative) {
  if (!eddy_builder_can_use(b, derivative->cotangents, derivative->output_count) ||
      !eddy_can_differentiate(b, derivative))
    return NULL;
  eddy_value **gradients = EDDY_NEW(&b->module->arena, eddy_value *, derivative->input_count);
  eddy_differentiate_checked(b, derivative, gradients);
  eddy_arena_deinit(&b->module->scratch);
  return b->status ? NULL : gradients;
}

eddy_value *eddy_build_independent(eddy_builder *b, eddy_value *value) {
  if (!value) return NULL;
  if (eddy_is_list(value->type)) return eddy_map_items(b, value, eddy_build_independent);
  if (value->type.rank > 1) return EDDY_EMIT(b, ORDER_LIKE, EDDY_OPERANDS(value, value));
  if (eddy_is_array(value->type)) return EDDY_EMIT(b, COPY, EDDY_OPERANDS(value));
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(value), .type = value->type);
}

eddy_value *eddy_build_stopped(eddy_builder *b, eddy_value *value) {
  if (value && eddy_is_list(value->type)) return eddy_map_items(b, value, eddy_build_stopped);
  return eddy_deep_copy(b, eddy_build_one(b, EDDY_OP_STOP_GRADIENT, value));
}

int eddy_keep_stored(eddy_builder *b, eddy_node_span span, eddy_value **inputs, int count) {
  eddy_analysis analysis =
      settled_analysis(&(eddy_derivative){span, inputs, .input_count = count}, NULL);
  int kept = 0;
  for (int i = 0; i < count; i++) {
    const eddy_value_info *info = eddy_info_of(&analysis, eddy_resolve(inputs[i]));
    if (info->written || info->group->stored_indirectly) inputs[kept++] = inputs[i];
  }
  if (!b->status) b->status = eddy_check_reshapes(&analysis);
  eddy_arena_deinit(&span.block->module->scratch);
  return kept;
}

int eddy_keep_active(const eddy_derivative *derivative, eddy_value **kept) {
  eddy_analysis analysis = settled_analysis(derivative, NULL);
  /* An operation without a rule matters only once the gradient is asked for. */
  eddy_status_destroy(eddy_find_activity(&analysis, derivative));
  int count = 0;
  for (int i = 0; i < derivative->output_count; i++) {
    eddy_value *output = derivative->outputs[i];
    if (eddy_is_active(eddy_info_of(&analysis, eddy_resolve(output)))) kept[count++] = output;
  }
  eddy_arena_deinit(&derivative->forward.block->module->scratch);
  return count;
}
