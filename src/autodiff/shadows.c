/* Shadow memory in the forward code. A forward shadow starts as zeros, and goes through every loop,
   switch and list beside its value, so the two share memory with others in the same way.

   That of a list holds those of its items. Where the items have none, it holds their cotangents,
   which are zeros until the reverse code replaces them. */
#include <assert.h>

#include "autodiff/reverse.h"

static void set_forward_shadow(const eddy_sweep *r, eddy_value_info *info, eddy_value *shadow) {
  assert(info);
  info->forward_shadow = eddy_added_info(r, shadow, info->region);
}

static eddy_value *forward_shadow_of(eddy_sweep *r, eddy_value_info *info);

/* Reshapes `other` as the node does, and checks that this is a view only if `own` is. */
static eddy_value *reshape_alike(eddy_builder *b, const eddy_node *node, eddy_value *own,
                                 eddy_value *other) {
  eddy_value *result = eddy_build_again(b, node, other, NULL);
  eddy_value *is_view = eddy_reshape_is_view(b, own, node->operands[0]);
  eddy_build_check(
      b, EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(is_view, eddy_reshape_is_view(b, result, other))),
      "TranslationError:eddy cannot differentiate stores through a reshape of an array from "
      "outside that has gaps; pass a contiguous array",
      NULL);
  return result;
}

eddy_value *eddy_mirror_view(eddy_builder *b, const eddy_value_info *view, eddy_value *base) {
  return view->link == EDDY_SHARED ? eddy_build_again(b, view->primal->node, base, NULL)
                                   : reshape_alike(b, view->primal->node, view->value, base);
}

eddy_value *eddy_in_order_of(eddy_builder *b, eddy_value *mirror, const eddy_value_info *info) {
  eddy_value *value = info->value;
  bool may_show =
      eddy_is_array(value->type) && !info->in_c_order && (!value->dense || info->group->stored);
  return may_show ? EDDY_EMIT(b, ORDER_LIKE, EDDY_OPERANDS(mirror, value)) : mirror;
}

/* The same view of the array that an input is a copy of. */
static eddy_value *on_original(eddy_builder *b, const eddy_value_info *view) {
  if (!view->base) return view->value->node->operands[0];
  return eddy_build_again(b, view->primal->node, on_original(b, view->base), NULL);
}

eddy_status eddy_check_reshapes(const eddy_analysis *analysis) {
  for (int i = 0; i < analysis->info_count; i++) {
    const eddy_value_info *view = analysis->infos[i];
    if (!view->base || !view->root->is_input || view->primal->node->op != EDDY_OP_RESHAPE ||
        !eddy_meets_a_store(analysis, view))
      continue;
    eddy_node *node = view->primal->node;
    eddy_builder b = eddy_builder_before(node);
    eddy_value *own = eddy_build_again(&b, node, node->operands[0], NULL);
    reshape_alike(&b, node, own, on_original(&b, view->base));
    if (b.status) return b.status;
  }
  return EDDY_OK;
}

/* Values that neither a block nor a list gives get their forward shadows when they are first asked
   for. */
static eddy_value *forward_shadow_of(eddy_sweep *r, eddy_value_info *info) {
  if (info->forward_shadow) return info->forward_shadow->value;
  eddy_builder *b = r->b;
  eddy_value *value = info->value, *shadow = info->shadow;
  eddy_cursor back = eddy_move(b, info->primal ? eddy_after_primal(r, info->primal)
                                               : (eddy_cursor){info->region->block, r->entry});
  if (info->link != EDDY_OWN) {
    shadow = eddy_mirror_view(b, info, forward_shadow_of(r, info->base));
  } else if (eddy_is_op(value, EDDY_OP_LIST_NEW) && info->primal) {
    shadow = EDDY_EMIT(b, LIST_NEW, .type = value->type);
  } else if (!shadow) {
    shadow = eddy_in_order_of(b, eddy_zeros_like(b, value), info);
  }
  eddy_move(b, back);
  set_forward_shadow(r, info, shadow);
  return shadow;
}

/* Zeros that take no memory. */
static eddy_value *blank_like(eddy_sweep *r, eddy_value *item) {
  eddy_builder *b = r->b;
  if (eddy_is_scalar(item->type)) return eddy_zeros_like(b, item);
  eddy_cursor back = eddy_move(b, (eddy_cursor){r->analysis.top->block, r->entry});
  eddy_value *zero = EDDY_EMIT(b, FULL, EDDY_OPERANDS(eddy_real(b, item->type.dtype, 0)));
  for (int axis = 0; axis < item->type.rank; axis++) zero = eddy_with_axis(b, zero, 0);
  eddy_move(b, back);
  return eddy_shaped_like(b, EDDY_OP_BROADCAST, zero, item);
}

static void shadow_list_op(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_node *node = primal->node;
  eddy_value_info *result = node->result_count ? eddy_result_info(r, primal, 0) : NULL;
  bool gives_shadow = eddy_has_flag(node, EDDY_TAKES) && eddy_has_forward_shadow(result);
  eddy_value *list = forward_shadow_of(r, eddy_operand_info(r, primal, 0)), *item = NULL,
             *displaced = NULL;
  if (!gives_shadow && !eddy_has_flag(node, EDDY_WRITES)) return;
  eddy_value_info *last = eddy_operand_info(r, primal, node->operand_count - 1);
  if (eddy_has_flag(node, EDDY_HOLDS) && eddy_has_forward_shadow(last))
    item = forward_shadow_of(r, last);

  eddy_cursor back = eddy_move(b, eddy_after_primal(r, primal));
  if (!item && !result) item = blank_like(r, last->value);
  if (node->op == EDDY_OP_LIST_SET)
    displaced = EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, node->operands[1]));
  eddy_value *taken = eddy_build_again(r->b, node, list, item);
  if (gives_shadow) set_forward_shadow(r, result, taken);
  primal->displaced = eddy_added_info(r, displaced ? displaced : taken, primal->region);
  eddy_move(b, back);
}

void eddy_mirror_control(eddy_sweep *r, const eddy_primal_op *primal, const eddy_mirrors *mirrors) {
  eddy_builder *b = r->b;
  const eddy_analysis *a = &r->analysis;
  eddy_node *node = primal->node;
  int count = node->result_count;
  eddy_cursor back = eddy_move(b, eddy_before_primal(r, primal));
  for (int i = 0; i < count && node->op == EDDY_OP_WHILE; i++) {
    eddy_value_info *carried = eddy_info_of(a, eddy_loop_carried(node)[i]);
    if (!mirrors->has(carried)) continue;
    eddy_node_add_operand(b->module, node,
                          mirrors->get(r, eddy_info_of(a, eddy_loop_firsts(node)[i])));
    mirrors->set(r, carried, eddy_block_add_argument(eddy_loop_body(node), carried->value->type));
  }
  for (int k = 0; k < node->block_count; k++) mirrors->add_to_region(r, primal->inner[k]);
  for (int i = 0; i < count; i++) {
    eddy_value_info *result = eddy_result_info(r, primal, i);
    /* A loop's result is useful only if what it carries is, but not the other way round. */
    if (!mirrors->has(node->op == EDDY_OP_WHILE ? eddy_info_of(a, eddy_loop_carried(node)[i])
                                                : result))
      continue;
    for (int k = 0; k < node->block_count; k++) {
      eddy_move(b, (eddy_cursor){node->blocks[k], NULL});
      eddy_yield(b, mirrors->get(r, eddy_info_of(a, eddy_yielded_values(node, k)[i])));
    }
    mirrors->set(r, result, eddy_node_add_result(b->module, node, result->value->type));
  }
  eddy_move(b, back);
}

static void shadow_region(eddy_sweep *r, const eddy_region *region) {
  static const eddy_mirrors shadows = {eddy_has_forward_shadow, forward_shadow_of,
                                       set_forward_shadow, shadow_region};
  for (int i = 0; i < region->primal_count; i++) {
    eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    if (!primal->active) continue;
    r->b->loc = node->loc;
    if (node->block_count && !primal->replayed)
      eddy_mirror_control(r, primal, &shadows);
    else if (node->operand_count && eddy_is_list(node->operands[0]->type))
      shadow_list_op(r, primal);
    for (int k = 0; k < node->result_count; k++) {
      eddy_value_info *result = eddy_result_info(r, primal, k);
      if (eddy_has_forward_shadow(result) && result->link != EDDY_SHARED)
        forward_shadow_of(r, result);
    }
  }
}

void eddy_add_forward_shadows(eddy_sweep *r) {
  const eddy_analysis *a = &r->analysis;
  for (int i = 0; i < a->info_count; i++) {
    eddy_value_info *info = a->infos[i];
    if (info->region == a->top && !info->primal && eddy_has_forward_shadow(info))
      forward_shadow_of(r, info);
  }
  shadow_region(r, a->top);
}
