/* Gradient rules of views and stores. Each costs the size of the part that it touches. */
#include "analysis/layout.h"
#include "autodiff/rules.h"

void eddy_reverse_cast(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value_info *operand = eddy_operand_info(r, primal, 0);
  eddy_value *g = eddy_result_total(r, primal);
  if (g) eddy_contribute(r, operand, eddy_as_dtype(r->b, g, operand->value->type.dtype));
}

static eddy_value *transposed_back(eddy_builder *b, const eddy_node *node, eddy_value *g) {
  int64_t sources[EDDY_MAX_RANK];
  for (int axis = 0; axis < node->attr_count; axis++) sources[eddy_source_axis(node, axis)] = axis;
  return EDDY_APPLY(b, TRANSPOSE, EDDY_OPERANDS(g), .attrs = sources,
                    .attr_count = node->attr_count);
}

void eddy_reverse_view(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_node *node = primal->node;
  eddy_value_info *view = eddy_result_info(r, primal, 0);
  eddy_value *g = eddy_total(r, view);
  if (!g) return;
  /* An axis of size 1 can be put back without a shadow. */
  bool only_squeezes =
      node->op == EDDY_OP_PICK && view->base->value->sizes[eddy_axis_of(node)] == 1;
  if (only_squeezes)
    eddy_contribute(r, view->base, eddy_with_axis(b, g, (int)eddy_axis_of(node)));
  else if (node->op == EDDY_OP_EXPAND)
    eddy_contribute(r, view->base,
                    eddy_pick_at(b, g, (int)eddy_axis_of(node), eddy_build_int(b, 0)));
  else if (node->op == EDDY_OP_TRANSPOSE)
    eddy_contribute(r, view->base, transposed_back(b, node, g));
  else
    eddy_add_into(b, eddy_part_of_shadow(r, view), g);
}

void eddy_reverse_broadcast(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value_info *view = eddy_result_info(r, primal, 0);
  eddy_value *g = eddy_total(r, view);
  eddy_contribute(r, view->base, eddy_unbroadcast(r, g, view->base, view, view->value->type.rank));
}

/* Whether a window's base is a window along another axis, whose cotangent can be passed over. */
static bool is_second_window(const eddy_value_info *view) {
  const eddy_value_info *base = view->base;
  if (!base->base || base->primal->node->op != EDDY_OP_WINDOW) return false;
  int64_t axis = eddy_axis_of(view->primal->node);
  return axis != eddy_axis_of(base->primal->node) && axis < base->base->value->type.rank &&
         base->region == view->region && !base->is_input && !base->group->stored &&
         !eddy_by_reference(base) && !base->steep && !base->kink && eddy_is_active(base->base);
}

/* Adds the cotangent of `depth` windows, one of another, for one position in them at a time. */
static void add_windows(eddy_builder *b, const eddy_value_info *view, int depth, eddy_value *shadow,
                        eddy_value *g) {
  if (!depth || b->status) {
    eddy_add_into(b, shadow, g);
    return;
  }
  int axis = (int)eddy_axis_of(view->primal->node), last = view->value->type.rank - 1;
  eddy_value *count = eddy_length_of(b, g, axis);
  eddy_counted_loop loop = eddy_open_loop(b, eddy_length_of(b, g, last));
  eddy_value *shifted = eddy_cut(b, shadow, axis, loop.trip, eddy_plus(b, loop.trip, count));
  add_windows(b, view->base, depth - 1, shifted, eddy_pick_at(b, g, last, loop.trip));
  eddy_close_loop(b, &loop);
}

void eddy_reverse_window(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value_info *view = eddy_result_info(r, primal, 0);
  eddy_value *g = eddy_total(r, view);
  if (!g) return;
  bool is_second = is_second_window(view);
  add_windows(r->b, view, 1 + is_second, eddy_shadow(r, is_second ? view->base->base : view->base),
              g);
}

void eddy_reverse_reshape(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value_info *view = eddy_result_info(r, primal, 0);
  if (view->link != EDDY_UNCERTAIN) {
    eddy_value *g = eddy_total(r, view);
    if (g) eddy_contribute(r, view->base, eddy_shaped_as(r, EDDY_OP_RESHAPE, g, view->base));
    return;
  }
  eddy_value *own = eddy_shadow(r, view), *whole = eddy_shadow(r, view->base);
  eddy_value *is_view = eddy_reshape_is_view(b, own, whole);
  eddy_block *in_place = eddy_block_create(b->block);
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_add_into(b, whole, eddy_shaped_like(b, EDDY_OP_RESHAPE, own, whole));
  eddy_build_switch(b, is_view, in_place, eddy_leave_block(b, outside, NULL));
}

void eddy_reverse_concat(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value *g = eddy_result_total(r, primal);
  if (!g) return;
  int axis = (int)eddy_axis_of(primal->node);
  eddy_value *start = eddy_build_int(r->b, 0);
  for (int i = 0; i < primal->node->operand_count; i++) {
    eddy_value_info *part = eddy_operand_info(r, primal, i);
    eddy_value *stop = eddy_plus(r->b, start, eddy_recall_size(r, part, axis));
    if (eddy_is_active(part)) eddy_contribute(r, part, eddy_cut(r->b, g, axis, start, stop));
    start = stop;
  }
}

/* For `x += e` gives e, with whether it is subtracted: the cotangent of x passes unchanged. */
static eddy_value_info *increment_of(const eddy_sweep *r, const eddy_primal_op *primal,
                                     bool *out_negated) {
  const eddy_value_info *value = eddy_operand_info(r, primal, 1);
  const eddy_primal_op *sum = value->primal;
  if (!sum || value->uses != 1 || value->is_input || sum->region != primal->region ||
      sum->position != primal->position - 1 ||
      sum->node->operands[0] != primal->node->operands[0] ||
      (sum->node->op != EDDY_OP_ADD && sum->node->op != EDDY_OP_SUBTRACT))
    return NULL;
  *out_negated = sum->node->op == EDDY_OP_SUBTRACT;
  return eddy_operand_info(r, sum, 1);
}

static bool shadows_may_overlap(eddy_value_info *a, eddy_value_info *b) {
  return eddy_shadow_root(a) == eddy_shadow_root(b) ||
         (a->group == b->group && a->group->stored_indirectly);
}

/* To see which element of the value each of the target ended up with, the store is made again on
   the shadows, with numbers for elements. */
static void reverse_rereading_store(eddy_builder *b, eddy_value *target, eddy_value *value) {
  if (b->status) return;
  eddy_dtype dtype = target->type.dtype;
  eddy_value *g = eddy_deep_copy(b, target), *zero = eddy_real(b, dtype, 0);
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(target, zero));
  eddy_value *kept = eddy_deep_copy(b, value), *sources = eddy_build_int(b, 0);
  eddy_value *numbers = eddy_positions(b, eddy_length_of(b, value, 0), 0, 1);
  for (int shift = 0; shift < EDDY_NUMBER_BITS; shift += eddy_mark_bits(dtype)) {
    EDDY_EMIT(b, STORE, EDDY_OPERANDS(value, eddy_marks(b, numbers, shift, dtype)));
    EDDY_EMIT(b, STORE, EDDY_OPERANDS(target, value));
    eddy_value *digits = eddy_as_dtype(b, target, EDDY_I64);
    sources = eddy_plus(b, sources,
                        EDDY_EMIT(b, LEFT_SHIFT, EDDY_OPERANDS(digits, eddy_build_int(b, shift))));
  }
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(target, zero));
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(value, kept));
  EDDY_EMIT(b, SCATTER, EDDY_OPERANDS(value, g, sources), EDDY_ATTRS(EDDY_OP_ADD));
}

void eddy_reverse_store(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value_info *target = eddy_operand_info(r, primal, 0),
                  *value = eddy_operand_info(r, primal, 1);
  if (eddy_may_reread(primal->node) && eddy_is_active(value) &&
      shadows_may_overlap(target, value)) {
    eddy_value *of_target = eddy_shadow(r, target);
    reverse_rereading_store(b, of_target, eddy_shadow(r, value));
    return;
  }
  eddy_type type = target->value->type;
  bool negated = false;
  eddy_value_info *increment = eddy_is_array(value->value->type) && eddy_is_active(value)
                                   ? increment_of(r, primal, &negated)
                                   : NULL;
  if (increment) value = increment;
  eddy_value *shadow = eddy_shadow(r, target), *g = NULL;
  if (eddy_is_active(value) && type.rank)
    g = eddy_build_one(b, negated ? EDDY_OP_NEGATIVE : EDDY_OP_COPY, shadow);
  else if (eddy_is_active(value))
    g = eddy_build_one(b, EDDY_OP_ITEM, shadow);
  if (!increment) EDDY_EMIT(b, STORE, EDDY_OPERANDS(shadow, eddy_real(b, type.dtype, 0)));
  eddy_contribute(r, value, eddy_unbroadcast(r, g, value, target, type.rank));
}
