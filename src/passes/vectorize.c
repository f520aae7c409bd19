/* Chooses the loops to vectorise, and strip-mines them. A *group* of trips runs in lanes if it is
   whole. If it is not, or fails there, it runs in order. */
#include "ir/inspection.h"
#include "passes/lanes.h"

typedef struct {
  eddy_aliases aliases;
  const eddy_machine *machine;
  bool changed;
} pass;

typedef struct {
  const eddy_aliases *aliases;
  eddy_independence found;
  eddy_divergence divergence;
  int lanes;
} plan;

static void yield_outcome(eddy_builder *b, eddy_value *const *totals, int count, bool is_done) {
  eddy_block_add_yields(b->block, totals, count);
  eddy_block_add_yield(b->block, eddy_build_bool(b, is_done));
}

/* Ends the block with the totals, and whether the lanes have done the group. */
static void build_attempt(eddy_builder *b, const plan *p, eddy_value *first_trip,
                          eddy_value *const *totals) {
  eddy_arena *arena = &b->module->scratch;
  int count = p->found.loop->result_count;
  eddy_values saved =
      eddy_build_saving(b, p->aliases, &p->found, first_trip, eddy_build_int(b, p->lanes));
  eddy_move_into_new_block(b);
  eddy_value **sums = EDDY_NEW(arena, eddy_value *, count);
  eddy_build_lanes(b, &p->divergence, first_trip, eddy_build_int(b, p->lanes), sums);
  for (int i = 0; i < count; i++)
    sums[i] = eddy_build_merged(b, p->found.loop, i, totals[i], sums[i]);
  yield_outcome(b, sums, count, true);
  eddy_block *body = eddy_exit_block(b, NULL);

  eddy_move_into_new_block(b);
  eddy_build_catch(b, "IndexError ValueError");
  eddy_build_restoring(b, saved);
  yield_outcome(b, totals, count, false);
  eddy_block *arms[] = {body, eddy_exit_block(b, NULL)};
  const eddy_node *try = eddy_build_control(b, &(eddy_spec){.op = EDDY_OP_TRY}, arms);
  if (try) eddy_block_add_yields(b->block, try->results, try->result_count);
}

/* Ends the block with the totals. */
static void build_group(eddy_builder *b, const plan *p, eddy_value *first_trip, eddy_value *left,
                        eddy_value *is_independent) {
  int count = p->found.loop->result_count;
  eddy_value *const *totals = b->block->arguments + EDDY_BODY_CONTROLS;
  eddy_value *lanes = eddy_build_int(b, p->lanes);
  eddy_value *is_whole = eddy_build_pair(b, EDDY_OP_GREATER_EQUAL, left, lanes);
  eddy_value *may_widen = eddy_build_pair(b, EDDY_OP_BITWISE_AND, is_whole, is_independent);
  eddy_move_into_new_block(b);
  build_attempt(b, p, first_trip, totals);
  eddy_block *in_lanes = eddy_exit_block(b, NULL);
  eddy_move_into_new_block(b);
  yield_outcome(b, totals, count, false);
  const eddy_node *tried = eddy_build_switch(b, may_widen, in_lanes, eddy_exit_block(b, NULL));
  if (!tried) return;

  eddy_value *trips = EDDY_EMIT(b, SELECT,
                                EDDY_OPERANDS(tried->results[count], eddy_build_int(b, 0),
                                              eddy_build_pair(b, EDDY_OP_MINIMUM, left, lanes)));
  const eddy_node *in_order =
      eddy_build_some_trips(b, p->found.loop, first_trip, trips, tried->results);
  if (in_order) eddy_block_add_yields(b->block, in_order->results, count);
}

static void strip_mine(const plan *p) {
  eddy_node *loop = p->found.loop;
  eddy_builder builder = eddy_builder_before(loop), *b = &builder;
  eddy_value *count = eddy_build_trip_count(b, loop), *lanes = eddy_build_int(b, p->lanes);
  eddy_value *is_independent = eddy_build_independence_test(b, &p->found, count);
  eddy_value **operands = EDDY_NEW(&b->module->scratch, eddy_value *, loop->operand_count);
  operands[0] = eddy_build_divided_up(b, count, lanes);
  operands[1] = eddy_build_bool(b, true);
  eddy_move_into_new_block(b);
  eddy_value *group = eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
  for (int i = 0; i < loop->result_count; i++) {
    operands[EDDY_LOOP_CONTROLS + i] = eddy_resolve(eddy_loop_firsts(loop)[i]);
    eddy_block_add_argument(b->block, loop->results[i]->type);
  }
  eddy_block_add_yield(b->block, operands[1]);
  eddy_value *first_trip = eddy_build_pair(b, EDDY_OP_MULTIPLY, group, lanes);
  build_group(b, p, first_trip, eddy_build_pair(b, EDDY_OP_SUBTRACT, count, first_trip),
              is_independent);
  const eddy_node *groups =
      eddy_build_while(b, operands, loop->operand_count, eddy_exit_block(b, loop));
  eddy_status_destroy(b->status); /* the loop is then still there */
  if (!groups) return;
  for (int i = 0; i < loop->result_count; i++) eddy_replace(loop->results[i], groups->results[i]);
  eddy_node_unlink(loop);
}

/* Returns whether the loop is left to vectors: these, or the C compiler's. */
static bool vectorize(pass *s, eddy_node *loop) {
  plan p = {.aliases = &s->aliases, .lanes = eddy_lanes_of(s->machine)};
  int64_t limit;
  bool pays;
  if (eddy_constant_int(eddy_loop_limit(loop), &limit) && limit < p.lanes)
    return EDDY_MISSED(loop, NOT_VECTORISED, "it has fewer than %d trips", p.lanes);
  if (eddy_deepest_in(eddy_loop_body(loop)) > EDDY_MAX_NESTING - 8 ||
      !eddy_find_independence(&s->aliases, loop, &p.found) ||
      !eddy_find_divergence(loop, &p.divergence, &pays))
    return false;
  pays |= s->machine->is_eager;
  if (pays)
    EDDY_REMARK(loop, VECTORISED, "%d trips run at once, in lanes", p.lanes);
  else
    EDDY_REMARK(loop, NOT_VECTORISED, "lanes would not pay, so that is left to the C compiler");
  if (pays) strip_mine(&p);
  s->changed |= pays;
  return pays || !eddy_block_has_op(eddy_loop_body(loop), EDDY_OP_WHILE);
}

/* The innermost loop that suits, among those with totals or among those without. */
static bool vectorize_in(pass *s, eddy_node *node, bool with_totals) {
  bool is_taken = false;
  for (int k = 0; k < node->block_count; k++)
    EDDY_EACH_NODE (inner, node->blocks[k]) is_taken |= vectorize_in(s, inner, with_totals);
  return is_taken || (node->op == EDDY_OP_WHILE && (node->result_count > 0) == with_totals &&
                      vectorize(s, node));
}

/* Lanes leave a total's bits as they are only if its loop lies within theirs, so that comes first.
 */
static void vectorize_nests(pass *s, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (node->op != EDDY_OP_WHILE)
      for (int k = 0; k < node->block_count; k++) vectorize_nests(s, node->blocks[k]);
    else if (!vectorize_in(s, node, false))
      vectorize_in(s, node, true);
  }
}

bool eddy_vectorize_trips(eddy_module *module, const eddy_machine *machine) {
  pass s = {eddy_find_aliases(module), machine, false};
  vectorize_nests(&s, module->body);
  eddy_resolve_block(module->body);
  return s.changed;
}
