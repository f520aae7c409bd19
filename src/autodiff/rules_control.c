/* Gradient rules of loops and switches. The reverse of a loop makes as many trips, and carries the
   cotangents of what it carried; the reverse of a switch takes the same arm. */
#include "autodiff/rules.h"

/* Whether its cotangent passes through blocks as a value. */
static bool is_carried(eddy_value_info *info) {
  return eddy_is_active(info) && !eddy_has_forward_shadow(info);
}

/* A shadow or a view is copied, so that what a loop carries stays immutable and dense. */
static eddy_value *total_to_carry(eddy_sweep *r, eddy_value_info *info) {
  eddy_value *total = eddy_total_or_zeros(r, info);
  bool is_made = total && total->node && !eddy_has_flag(total->node, EDDY_VIEW | EDDY_TAKES);
  return total && total->node && (!is_made || total == info->shadow) ? eddy_deep_copy(r->b, total)
                                                                     : total;
}

static void enter(eddy_sweep *r, eddy_region *region) {
  region->reverse = r->b->block;
  r->region = region;
}

static eddy_value *recall_trip_count(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_node *node = primal->node;
  eddy_block *body = eddy_loop_body(node);
  eddy_cursor back = eddy_move(b, eddy_before_primal(r, primal));
  eddy_node_add_operand(b->module, node, eddy_build_int(b, 0));
  eddy_move(b, (eddy_cursor){body, NULL});
  eddy_type type = eddy_block_add_argument(body, eddy_loop_trip(node)->type)->type;
  eddy_yield(b, eddy_plus(b, eddy_loop_trip(node), eddy_build_int(b, 1)));
  eddy_move(b, back);
  return eddy_recall(
      r, eddy_added_info(r, eddy_node_add_result(b->module, node, type), primal->region));
}

void eddy_reverse_while(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_analysis *a = &r->analysis;
  eddy_region *region = primal->inner[0];
  const eddy_node *node = primal->node;
  int *carried = NULL, count = 0;
  eddy_value **lasts = EDDY_NEW(a->arena, eddy_value *, primal->node->result_count);
  for (int i = 0; i < primal->node->result_count; i++) {
    if (!is_carried(eddy_info_of(a, eddy_loop_carried(node)[i]))) continue;
    lasts[count] = total_to_carry(r, eddy_result_info(r, primal, i));
    EDDY_PUSH(a->arena, carried, count, i);
  }
  eddy_value *trips = recall_trip_count(r, primal);
  eddy_value *last_trip = eddy_minus(b, trips, eddy_build_int(b, 1));

  eddy_counted_loop loop = eddy_open_loop(b, trips);
  enter(r, region);
  eddy_value *trip = eddy_minus(b, last_trip, loop.trip);
  eddy_info_of(a, eddy_loop_trip(node))->recalled = trip;
  if (!primal->region->loop) region->run_index = trip;
  for (int i = 0; i < count; i++)
    eddy_contribute(r, eddy_info_of(a, eddy_loop_nexts(node)[carried[i]]),
                    eddy_carry(b, &loop, lasts[i]));
  eddy_reverse_region(r, region);
  b->loc = primal->node->loc;
  for (int i = 0; i < count; i++)
    eddy_yield(b, total_to_carry(r, eddy_info_of(a, eddy_loop_carried(node)[carried[i]])));
  for (const eddy_pending_adjoint *each = region->pending;
       each < region->pending + region->pending_count; each++) {
    eddy_cursor inside = eddy_move(b, loop.outside);
    eddy_value *zero = eddy_real(b, each->info->value->type.dtype, 0);
    eddy_move(b, inside);
    eddy_yield(b, eddy_plus(b, eddy_carry(b, &loop, zero), each->cotangent));
  }
  r->region = primal->region;
  const eddy_node *reverse = eddy_close_loop(b, &loop);

  for (int i = 0; reverse && i < reverse->result_count; i++)
    eddy_contribute(r,
                    i < count ? eddy_info_of(a, eddy_loop_firsts(node)[carried[i]])
                              : region->pending[i - count].info,
                    reverse->results[i]);
}

/* A try that is left after normalize.c has done either its body or its handler, as a switch has. */
static eddy_value *recall_condition(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_node *node = primal->node;
  if (node->op == EDDY_OP_SWITCH) return eddy_recall(r, eddy_operand_info(r, primal, 0));
  for (int k = 0; k < 2; k++) {
    eddy_cursor back = eddy_move(b, (eddy_cursor){node->blocks[k], NULL});
    eddy_leave_block(b, back, eddy_build_bool(b, k == 0));
  }
  eddy_value *completed = eddy_node_add_result(b->module, node, eddy_number_type(EDDY_BOOL));
  return eddy_recall(r, eddy_added_info(r, completed, primal->region));
}

void eddy_reverse_switch(eddy_sweep *r, eddy_primal_op *primal) {
  if (primal->replayed) {
    (eddy_is_checkpoint(primal->node) ? eddy_reverse_replay : eddy_reverse_custom)(r, primal);
    return;
  }
  eddy_builder *b = r->b;
  int count = primal->node->result_count;
  eddy_value **totals = EDDY_NEW(r->analysis.arena, eddy_value *, count);
  for (int i = 0; i < count; i++)
    if (is_carried(eddy_result_info(r, primal, i)))
      totals[i] = eddy_total(r, eddy_result_info(r, primal, i));
  for (int k = 0; k < 2; k++) {
    eddy_region *arm = primal->inner[k];
    eddy_cursor outside = eddy_move_into_new_block(b);
    enter(r, arm);
    for (int i = 0; i < count; i++)
      if (totals[i])
        eddy_contribute(r, eddy_info_of(&r->analysis, arm->block->yields[i]), totals[i]);
    eddy_reverse_region(r, arm);
    eddy_move(b, outside);
  }
  b->loc = primal->node->loc;

  /* Both arms yield what either has pending. */
  eddy_region *first = primal->inner[0], *second = primal->inner[1];
  for (int i = 0; i < second->pending_count; i++)
    eddy_pending_adjoint_of(r, first, second->pending[i].info);
  for (int k = 0; k < 2; k++) {
    eddy_cursor outside = eddy_move(b, (eddy_cursor){primal->inner[k]->reverse, NULL});
    for (int i = 0; i < first->pending_count; i++) {
      eddy_value_info *info = first->pending[i].info;
      eddy_value *gathered = *eddy_pending_adjoint_of(r, primal->inner[k], info);
      eddy_yield(b, gathered ? gathered : eddy_real(b, info->value->type.dtype, 0));
    }
    eddy_move(b, outside);
  }
  r->region = primal->region;
  eddy_value *condition = recall_condition(r, primal);
  const eddy_node *reverse = eddy_build_switch(b, condition, first->reverse, second->reverse);
  for (int i = 0; reverse && i < first->pending_count; i++)
    eddy_contribute(r, first->pending[i].info, reverse->results[i]);
}
