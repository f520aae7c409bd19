/* Gradient rules of loops and switches. The reverse of a loop makes as many trips, and carries the
   cotangents of what it carried; the reverse of a switch takes the same arm. */
#include "autodiff/rules.h"

/* Whether its cotangent passes through blocks as a value. */
static bool is_carried(eddy_note *note) { return eddy_is_active(note) && !eddy_has_twin(note); }

/* A shadow or a view is copied, so that what a loop carries stays immutable and dense. */
static eddy_value *total_to_carry(eddy_reverse *r, eddy_note *note) {
  eddy_value *total = eddy_total_or_zeros(r, note);
  bool is_made = total && total->node && !eddy_has_flag(total->node, EDDY_VIEW | EDDY_TAKES);
  return total && total->node && (!is_made || total == note->shadow) ? eddy_deep_copy(r->b, total)
                                                                     : total;
}

static void enter(eddy_reverse *r, eddy_region *region) {
  region->reverse = r->b->block;
  r->region = region;
}

static eddy_value *recall_trip_count(eddy_reverse *r, eddy_step *step) {
  eddy_builder *b = r->b;
  eddy_node *node = step->node;
  eddy_block *body = eddy_loop_body(node);
  eddy_cursor back = eddy_move(b, eddy_before_step(r, step));
  eddy_node_add_operand(b->module, node, eddy_build_int(b, 0));
  eddy_move(b, (eddy_cursor){body, NULL});
  eddy_type type = eddy_block_add_argument(body, eddy_loop_trip(node)->type)->type;
  eddy_yield(b, eddy_plus(b, eddy_loop_trip(node), eddy_build_int(b, 1)));
  eddy_move(b, back);
  return eddy_recall(r,
                     eddy_added_note(r, eddy_node_add_result(b->module, node, type), step->region));
}

void eddy_reverse_while(eddy_reverse *r, eddy_step *step) {
  eddy_builder *b = r->b;
  const eddy_survey *s = &r->survey;
  eddy_region *region = step->inner[0];
  const eddy_node *node = step->node;
  int *carried = NULL, count = 0;
  eddy_value **lasts = EDDY_NEW(s->arena, eddy_value *, step->node->result_count);
  for (int i = 0; i < step->node->result_count; i++) {
    if (!is_carried(eddy_note_of(s, eddy_loop_carried(node)[i]))) continue;
    lasts[count] = total_to_carry(r, eddy_result_note(r, step, i));
    EDDY_PUSH(s->arena, carried, count, i);
  }
  eddy_value *trips = recall_trip_count(r, step);
  eddy_value *last_trip = eddy_minus(b, trips, eddy_build_int(b, 1));

  eddy_counted_loop loop = eddy_open_loop(b, trips);
  enter(r, region);
  eddy_value *trip = eddy_minus(b, last_trip, loop.trip);
  eddy_note_of(s, eddy_loop_trip(node))->recalled = trip;
  if (!step->region->loop) region->turn = trip;
  for (int i = 0; i < count; i++)
    eddy_contribute(r, eddy_note_of(s, eddy_loop_nexts(node)[carried[i]]),
                    eddy_carry(b, &loop, lasts[i]));
  eddy_reverse_steps(r, region);
  b->loc = step->node->loc;
  for (int i = 0; i < count; i++)
    eddy_yield(b, total_to_carry(r, eddy_note_of(s, eddy_loop_carried(node)[carried[i]])));
  for (const eddy_debt *debt = region->debts; debt < region->debts + region->debt_count; debt++) {
    eddy_cursor inside = eddy_move(b, loop.outside);
    eddy_value *zero = eddy_real(b, debt->note->value->type.dtype, 0);
    eddy_move(b, inside);
    eddy_yield(b, eddy_plus(b, eddy_carry(b, &loop, zero), debt->cotangent));
  }
  r->region = step->region;
  const eddy_node *reverse = eddy_close_loop(b, &loop);

  for (int i = 0; reverse && i < reverse->result_count; i++)
    eddy_contribute(r,
                    i < count ? eddy_note_of(s, eddy_loop_firsts(node)[carried[i]])
                              : region->debts[i - count].note,
                    reverse->results[i]);
}

void eddy_reverse_switch(eddy_reverse *r, eddy_step *step) {
  if (step->replayed) {
    eddy_reverse_replay(r, step);
    return;
  }
  eddy_builder *b = r->b;
  int count = step->node->result_count;
  eddy_value **totals = EDDY_NEW(r->survey.arena, eddy_value *, count);
  for (int i = 0; i < count; i++)
    if (is_carried(eddy_result_note(r, step, i)))
      totals[i] = eddy_total(r, eddy_result_note(r, step, i));
  for (int k = 0; k < 2; k++) {
    eddy_region *arm = step->inner[k];
    eddy_cursor outside = eddy_move_into_new_block(b);
    enter(r, arm);
    for (int i = 0; i < count; i++)
      if (totals[i]) eddy_contribute(r, eddy_note_of(&r->survey, arm->block->yields[i]), totals[i]);
    eddy_reverse_steps(r, arm);
    eddy_move(b, outside);
  }
  b->loc = step->node->loc;

  /* Both arms yield what either owes. */
  eddy_region *first = step->inner[0], *second = step->inner[1];
  for (int i = 0; i < second->debt_count; i++) eddy_debt_to(r, first, second->debts[i].note);
  for (int k = 0; k < 2; k++) {
    eddy_cursor outside = eddy_move(b, (eddy_cursor){step->inner[k]->reverse, NULL});
    for (int i = 0; i < first->debt_count; i++) {
      eddy_note *note = first->debts[i].note;
      eddy_value *owed = *eddy_debt_to(r, step->inner[k], note);
      eddy_yield(b, owed ? owed : eddy_real(b, note->value->type.dtype, 0));
    }
    eddy_move(b, outside);
  }
  r->region = step->region;
  eddy_value *condition = eddy_recall(r, eddy_operand_note(r, step, 0));
  const eddy_node *reverse = eddy_build_switch(b, condition, first->reverse, second->reverse);
  for (int i = 0; reverse && i < first->debt_count; i++)
    eddy_contribute(r, first->debts[i].note, reverse->results[i]);
}
