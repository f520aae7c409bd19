/* Cotangent accumulation: gathers that of each active value, as a sum of values or in its
   shadow. */
#include "autodiff/reverse.h"

static eddy_value *zeros_as(eddy_sweep *r, const eddy_value_info *array) {
  return eddy_shaped_as(r, EDDY_OP_FULL, eddy_real(r->b, array->value->type.dtype, 0), array);
}

eddy_value *eddy_part_of_shadow(eddy_sweep *r, const eddy_value_info *view) {
  const eddy_node *node = view->primal->node;
  eddy_value *operands[EDDY_MAX_RANK + 1] = {eddy_shadow(r, view->base)};
  for (int i = 1; i < node->operand_count; i++)
    operands[i] = eddy_recall(r, eddy_operand_info(r, view->primal, i));
  return eddy_build_with(r->b, node, operands);
}

eddy_value *eddy_shadow(eddy_sweep *r, eddy_value_info *info) {
  if (info->shadow) return info->shadow;
  eddy_cursor back = eddy_move(r->b, (eddy_cursor){info->region->reverse, NULL});
  if (info->link == EDDY_SHARED)
    info->shadow = eddy_part_of_shadow(r, info);
  else
    info->shadow = info->forward_shadow ? eddy_recall(r, info->forward_shadow) : zeros_as(r, info);
  eddy_move(r->b, back);
  return info->shadow;
}

eddy_value **eddy_pending_adjoint_of(const eddy_sweep *r, eddy_region *region,
                                     eddy_value_info *info) {
  for (int i = 0; i < region->pending_count; i++)
    if (region->pending[i].info == info) return &region->pending[i].cotangent;
  EDDY_PUSH(r->analysis.arena, region->pending, region->pending_count,
            (eddy_pending_adjoint){info, NULL});
  return &region->pending[region->pending_count - 1].cotangent;
}

/* The reverse of a store looks at the shadow, so nothing may be held back from that. */
static bool adds_in_place(const eddy_sweep *r, eddy_value_info *array) {
  return array->region != r->region || eddy_by_reference(array) || eddy_shadow_root(array)->written;
}

void eddy_contribute(eddy_sweep *r, eddy_value_info *info, eddy_value *cotangent) {
  if (!cotangent || !eddy_is_active(info)) return;
  eddy_type type = info->value->type;
  if (!type.rank) cotangent = eddy_as_type(r->b, cotangent, eddy_scalar_type(type.dtype));
  if (eddy_is_array(type) && adds_in_place(r, info)) {
    eddy_add_into(r->b, eddy_shadow(r, info), cotangent);
    return;
  }
  eddy_value **sum =
      info->region == r->region ? &info->cotangent : eddy_pending_adjoint_of(r, r->region, info);
  *sum = *sum ? eddy_plus(r->b, *sum, cotangent) : cotangent;
}

eddy_value *eddy_total(eddy_sweep *r, eddy_value_info *info) {
  if (!eddy_is_active(info)) return NULL;
  if (info->link == EDDY_SHARED || (!info->shadow && !info->forward_shadow)) return info->cotangent;
  eddy_type type = info->value->type;
  eddy_value *shadow = eddy_shadow(r, info);
  if (!type.rank) shadow = eddy_as_type(r->b, shadow, eddy_scalar_type(type.dtype));
  return info->cotangent ? eddy_plus(r->b, shadow, info->cotangent) : shadow;
}

eddy_value *eddy_total_or_zeros(eddy_sweep *r, eddy_value_info *info) {
  eddy_value *total = eddy_total(r, info);
  if (total) return total;
  eddy_type type = info->value->type;
  return type.rank ? zeros_as(r, info) : eddy_real(r->b, type.dtype, 0);
}

static eddy_value *sum_over(eddy_builder *b, eddy_value *array, int64_t axes) {
  return EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(array), EDDY_ATTRS(EDDY_OP_ADD, axes));
}

static eddy_value *sum_keeping_axes(eddy_builder *b, eddy_value *array, int64_t axes) {
  eddy_value *sum = axes ? sum_over(b, array, axes) : array;
  for (int axis = 0; axes >> axis; axis++)
    if (axes >> axis & 1) sum = eddy_with_axis(b, sum, axis);
  return sum;
}

/* The test is on forward sizes where there are any: those of a cotangent that a loop carries become
   known only after this switch has folded. */
static eddy_value *sum_if_stretched(eddy_sweep *r, eddy_value *cotangent,
                                    const eddy_value_info *operand, const eddy_value_info *whole,
                                    int axis) {
  eddy_builder *b = r->b;
  eddy_value *own = eddy_recall_size(r, operand, axis);
  eddy_value *full = whole ? eddy_recall_size(r, whole, axis) : eddy_length_of(b, cotangent, axis);
  eddy_value *fits = EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(own, full));
  eddy_block *as_it_is = eddy_leave_block(b, eddy_move_into_new_block(b), cotangent);
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_block *summed =
      eddy_leave_block(b, outside, sum_keeping_axes(b, cotangent, (int64_t)1 << axis));
  return eddy_result(eddy_build_switch(b, fits, as_it_is, summed));
}

eddy_value *eddy_unbroadcast(eddy_sweep *r, eddy_value *cotangent, const eddy_value_info *operand,
                             const eddy_value_info *whole, int axes) {
  if (!cotangent || !cotangent->type.rank) return cotangent;
  if (!operand->value->type.rank)
    return sum_over(r->b, cotangent, ((int64_t)1 << cotangent->type.rank) - 1);
  const eddy_size *own = operand->value->sizes, *full = (whole ? whole->value : cotangent)->sizes;
  int64_t stretched = 0;
  for (int axis = 0; axis < axes; axis++)
    stretched |= (int64_t)(own[axis] == 1 && full[axis] != 1) << axis;
  cotangent = sum_keeping_axes(r->b, cotangent, stretched);
  for (int axis = 0; axis < axes; axis++)
    if (own[axis] < 0 && (!whole || own[axis] != full[axis]))
      cotangent = sum_if_stretched(r, cotangent, operand, whole, axis);
  return cotangent;
}

void eddy_contribute_each(eddy_sweep *r, eddy_value_info *operand, eddy_value *cotangent,
                          const eddy_value_info *result) {
  eddy_contribute(r, operand,
                  eddy_unbroadcast(r, cotangent, operand, result, result->value->type.rank));
}
