/* Rewrites a span in place. A node that has no rule, or whose path differs between the lanes, gets
   a loop over the lanes of its own, so each lane makes only its own trips. */
#include "batch/variation.h"

/* A list that is made at `outside`, and that the builder's block appends a copy to. */
static eddy_value *collected(eddy_builder *b, eddy_cursor outside, eddy_value *value) {
  if (!value) return NULL;
  if (!value->type.rank) value = eddy_as_type(b, value, eddy_scalar_type(value->type.dtype));
  eddy_cursor inside = eddy_move(b, outside);
  eddy_value *list = value ? EDDY_EMIT(b, LIST_NEW, .type = eddy_list_type(value->type)) : NULL;
  eddy_move(b, inside);
  EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(list, eddy_deep_copy(b, value)));
  return list;
}

static eddy_value *stacked(eddy_builder *b, eddy_value *list) {
  if (list && !list->type.rank) return EDDY_EMIT(b, LIST_COPY, EDDY_OPERANDS(list));
  return EDDY_EMIT(b, LIST_JOIN, EDDY_OPERANDS(list), EDDY_ATTRS(0, 1));
}

/* ---- Lane by lane ---- */

static void take_lane(const eddy_batcher *s, eddy_value *value, eddy_value *lane) {
  eddy_builder *b = s->b;
  eddy_variation variation = eddy_variation_of(s, value);
  if (variation == EDDY_BATCHED) {
    s->in_lane[value->id] =
        eddy_as_type(b, eddy_pick_at(b, s->batches[value->id], 0, lane), value->type);
  } else if (variation == EDDY_PICKED) {
    for (int i = 0; i < 2; i++) take_lane(s, value->node->operands[i], lane);
    if (!b->status) eddy_node_clone(value->node, s->in_lane, b->block, NULL);
  }
}

static void by_lane(const eddy_batcher *s, const eddy_primal_op *primal, eddy_value **out_batches) {
  eddy_builder *b = s->b;
  const eddy_node *node = primal->node;
  eddy_counted_loop loop = eddy_open_loop(b, s->lanes);
  for (int i = 0; i < node->operand_count; i++) take_lane(s, node->operands[i], loop.trip);
  for (int k = 0; k < node->block_count; k++) {
    eddy_reads in = eddy_outer_reads(&s->analysis, primal->inner[k]);
    for (int i = 0; i < in.count; i++) take_lane(s, in.infos[i]->value, loop.trip);
  }
  const eddy_node *copy = b->status ? NULL : eddy_node_clone(node, s->in_lane, b->block, NULL);
  bool is_picked = node->result_count && eddy_variation_of(s, node->results[0]) == EDDY_PICKED;
  int count = copy && !is_picked ? node->result_count : 0;
  for (int i = 0; i < count; i++) out_batches[i] = collected(b, loop.outside, copy->results[i]);
  eddy_close_loop(b, &loop);
  for (int i = 0; i < count; i++) out_batches[i] = stacked(b, out_batches[i]);
}

/* A rare path beside one that does nothing costs a loop only if some lane takes it. */
static void by_lane_if_taken(const eddy_batcher *s, const eddy_primal_op *primal,
                             eddy_value **out_batches) {
  eddy_builder *b = s->b;
  const eddy_node *node = primal->node;
  eddy_value *is_taken =
      eddy_reduce_all(b, eddy_batch_of(s, eddy_switch_condition(node)), EDDY_OP_BITWISE_OR);
  eddy_block *arms[2];
  for (int k = 0; k < 2; k++) {
    eddy_cursor outside = eddy_move_into_new_block(b);
    if (!k) by_lane(s, primal, out_batches);
    for (int i = 0; i < node->result_count; i++)
      eddy_yield(b, k ? eddy_batch_of(s, eddy_switch_default(node)->yields[i]) : out_batches[i]);
    arms[k] = eddy_move(b, outside).block;
  }
  const eddy_node *made = eddy_build_switch(b, is_taken, arms[0], arms[1]);
  for (int i = 0; made && i < node->result_count; i++) out_batches[i] = made->results[i];
}

/* ---- All lanes together ---- */

static void batch_region(const eddy_batcher *s, const eddy_region *region);

/* `values` has just gained a last one, which takes the place of a value that varies. */
static void put_in_place(const eddy_batcher *s, eddy_value **values, int *count, int index) {
  s->batches[values[index]->id] = values[--*count];
  values[index] = values[*count];
}

static void batch_control(const eddy_batcher *s, const eddy_primal_op *primal) {
  eddy_builder *b = s->b;
  eddy_node *node = primal->node;
  for (int i = 0; i < node->result_count && node->op == EDDY_OP_WHILE; i++) {
    eddy_block *body = eddy_loop_body(node);
    if (!eddy_variation_of(s, node->results[i])) continue;
    eddy_loop_firsts(node)[i] = eddy_batch_of(s, eddy_loop_firsts(node)[i]);
    eddy_block_add_argument(body, eddy_batched_type(node->results[i]->type));
    put_in_place(s, body->arguments, &body->argument_count, EDDY_BODY_CONTROLS + i);
  }
  for (int k = 0; k < node->block_count; k++) batch_region(s, primal->inner[k]);
  for (int i = 0; i < node->result_count && !b->status; i++) {
    if (!eddy_variation_of(s, node->results[i])) continue;
    for (int k = 0; k < node->block_count; k++) {
      eddy_move(b, (eddy_cursor){node->blocks[k], NULL});
      eddy_yielded_values(node, k)[i] = eddy_batch_of(s, eddy_yielded_values(node, k)[i]);
    }
    eddy_node_add_result(b->module, node, eddy_batched_type(node->results[i]->type));
    put_in_place(s, node->results, &node->result_count, i);
  }
}

/* What makes the same in all lanes, in memory where they will differ. */
static void separate(const eddy_batcher *s, eddy_value *value) {
  eddy_builder *b = s->b;
  if (eddy_is_list(value->type)) {
    s->batches[value->id] = EDDY_EMIT(b, LIST_NEW, .type = eddy_batched_type(value->type));
    return;
  }
  s->variations[value->id] = EDDY_SAME_IN_ALL;
  eddy_value *batch = eddy_deep_copy(b, eddy_batch_of(s, value));
  s->variations[value->id] = EDDY_BATCHED;
  s->batches[value->id] =
      value->type.rank > 1
          ? EDDY_EMIT(b, ORDER_LIKE, EDDY_OPERANDS(batch, eddy_with_axis(b, value, 0)))
          : batch;
}

static void batch_primal(const eddy_batcher *s, const eddy_primal_op *primal) {
  eddy_builder *b = s->b;
  eddy_node *node = primal->node;
  eddy_value **batches = EDDY_NEW(s->analysis.arena, eddy_value *, node->result_count + 1);
  if (!eddy_goes_by_lane(s, node))
    batches[0] = eddy_batch_node(s, node);
  else if (node->op == EDDY_OP_SWITCH && !eddy_switch_default(node)->first)
    by_lane_if_taken(s, primal, batches);
  else
    by_lane(s, primal, batches);
  for (int i = 0; i < node->result_count && !b->status; i++) {
    eddy_value *result = node->results[i];
    /* A rule may give any layout, and a reshape could tell. */
    bool must_be_dense = eddy_has_flag(node, EDDY_FRESH) && node->op != EDDY_OP_ORDER_LIKE &&
                         eddy_is_stored(s, result);
    if (eddy_variation_of(s, result))
      s->batches[result->id] = must_be_dense ? eddy_deep_copy(b, batches[i]) : batches[i];
    else
      eddy_replace(result, batches[i]);
  }
  eddy_node_unlink(node);
}

static void batch_region(const eddy_batcher *s, const eddy_region *region) {
  eddy_builder *b = s->b;
  for (int i = 0; i < region->primal_count && !b->status; i++) {
    const eddy_primal_op *primal = region->primals[i];
    eddy_node *node = primal->node;
    if (!primal->position) continue;
    b->loc = node->loc;
    eddy_move(b, (eddy_cursor){node->block, node});
    if (node->block_count && !eddy_goes_by_lane(s, node)) {
      batch_control(s, primal);
    } else if (node->block_count || eddy_has_varying_operand(s, node)) {
      batch_primal(s, primal);
    } else {
      b->before = node->next;
      for (int k = 0; k < node->result_count; k++)
        if (eddy_variation_of(s, node->results[k])) separate(s, node->results[k]);
    }
  }
}

static eddy_batcher batcher_for(eddy_builder *b, eddy_node_span span, eddy_directions seeds,
                                eddy_value **values, int count) {
  eddy_batcher s = {.b = b, .lanes = seeds.lanes};
  s.analysis = eddy_analyze_span(
      &(eddy_derivative){span, seeds.seeds, seeds.count, values, .output_count = count});
  eddy_arena *arena = s.analysis.arena;
  s.variations = EDDY_NEW(arena, uint8_t, s.analysis.id_count);
  s.batches = EDDY_NEW(arena, eddy_value *, s.analysis.id_count);
  s.in_lane = EDDY_NEW(arena, eddy_value *, s.analysis.id_count);
  for (int i = 0; i < seeds.count; i++) {
    s.variations[seeds.seeds[i]->id] = EDDY_BATCHED;
    s.batches[seeds.seeds[i]->id] = seeds.batches[i];
  }
  for (int i = 0; i < count; i++) values[i] = eddy_resolve(values[i]);
  return s;
}

static void rewrite(const eddy_batcher *s, eddy_value **values, int count) {
  eddy_builder *b = s->b, end = *b;
  batch_region(s, s->analysis.top);
  end.status = b->status;
  *b = end;
  for (int i = 0; i < count && !b->status; i++) {
    eddy_value *batch = eddy_batch_of(s, values[i]);
    values[i] = eddy_is_list(values[i]->type) ? batch : eddy_deep_copy(b, batch);
  }
  eddy_resolve_block(b->block);
}

void eddy_batch_directions(eddy_builder *b, eddy_node_span span, eddy_directions directions,
                           eddy_value **values, int count) {
  if (b->status) return;
  eddy_batcher s = batcher_for(b, span, directions, values, count);
  bool shares_matrix;
  if (eddy_find_variation(&s, &shares_matrix))
    rewrite(&s, values, count);
  else
    eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, b->loc,
                                   "eddy cannot carry several directions through this function at "
                                   "once; use jacrev, or jvp in a loop"));
  eddy_arena_deinit(&b->module->scratch);
}

static bool batch_loop(eddy_builder *b, eddy_node *loop, bool always, eddy_value **values,
                       int count) {
  eddy_builder in_front = eddy_builder_before(loop);
  eddy_value *trip = eddy_loop_trip(loop), *lanes = eddy_loop_limit(loop);
  eddy_value *numbers = EDDY_EMIT(&in_front, IOTA, EDDY_OPERANDS(lanes));
  eddy_batcher s = batcher_for(b, (eddy_node_span){eddy_loop_body(loop), NULL, NULL},
                               (eddy_directions){lanes, &trip, &numbers, 1}, values, count);
  s.trip = trip;
  bool shares_matrix;
  if (!eddy_find_variation(&s, &shares_matrix) || !(shares_matrix || always)) return false;
  eddy_splice(&in_front, eddy_loop_body(loop));
  eddy_node_unlink(loop);
  rewrite(&s, values, count);
  return true;
}

void eddy_collect_trips(eddy_builder *b, eddy_node *loop, bool always, eddy_value **values,
                        int count) {
  eddy_cursor behind = eddy_move(b, (eddy_cursor){eddy_loop_body(loop), NULL});
  for (int i = 0; i < count; i++) /* a copy is never a part that each lane picks anew */
    values[i] = eddy_deep_copy(b, eddy_resolve(values[i]));
  eddy_move(b, behind);
  if (!b->status && (loop->result_count || !batch_loop(b, loop, always, values, count))) {
    eddy_move(b, (eddy_cursor){eddy_loop_body(loop), NULL});
    for (int i = 0; i < count; i++)
      values[i] = collected(b, (eddy_cursor){loop->block, loop}, values[i]);
    eddy_move(b, behind);
  }
  eddy_arena_deinit(&b->module->scratch);
}
