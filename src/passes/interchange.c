/* Loop interchange for walks over the columns of a matrix, such as `y[j] = x @ a[:, j]`.

   Where the trips are independent, they become a last axis of every value, so that memory is read
   along its rows. The first trip still runs by itself. It meets every failure that the others
   could, but for an index out of range, which is tested before. */
#include "analysis/affine.h"
#include "ir/inspection.h"
#include "passes/trips.h"
#include "typing/pieces.h"

enum {
  FEWEST_TRIPS = 8,
  MOST_NODES = 200,
  MOST_ELEMENTS = 1 << 22, /* of a temporary that is larger than the matrix */
};

typedef struct {
  eddy_node *loop;
  bool *varies;        /* by value: it differs between the trips */
  eddy_values picks;   /* by the trip */
  eddy_values others;  /* outer arrays of which every trip reads the same */
  eddy_value *columns; /* a matrix that is walked */
} walk;

static bool is_outer(const walk *w, const eddy_value *value) {
  return value->block != eddy_loop_body(w->loop);
}

static bool varies(const walk *w, const eddy_value *value) {
  return !is_outer(w, value) && w->varies[value->id];
}

static bool any_operand_varies(const walk *w, const eddy_node *node, int first) {
  for (int i = first; i < node->operand_count; i++)
    if (varies(w, node->operands[i])) return true;
  return false;
}

static eddy_value *outer_array_of(const walk *w, eddy_value *view) {
  while (!is_outer(w, view) && eddy_has_flag(view->node, EDDY_VIEW)) view = view->node->operands[0];
  return is_outer(w, view) ? view : NULL;
}

/* The outer array, if the last axis of the view is all of its last axis. */
static eddy_value *with_same_last_axis(const walk *w, eddy_value *view) {
  for (; !is_outer(w, view); view = view->node->operands[0]) {
    const eddy_node *node = view->node;
    if ((node->op != EDDY_OP_PICK && node->op != EDDY_OP_SLICE) ||
        eddy_axis_of(node) == node->operands[0]->type.rank - 1)
      return NULL;
  }
  return view;
}

static bool note_pick(walk *w, const eddy_node *pick) {
  eddy_value *array = with_same_last_axis(w, pick->operands[0]);
  int rank = pick->results[0]->type.rank;
  if (!array || varies(w, pick->operands[0]) || eddy_axis_of(pick) != rank || rank > 1 ||
      !eddy_counts_trips(w->loop, pick->operands[1]) || (rank && !array->dense))
    return false;
  if (rank) w->columns = array;
  EDDY_PUSH(&pick->block->module->scratch, w->picks.items, w->picks.count, pick->results[0]);
  return true;
}

static bool can_take_all_trips(walk *w, const eddy_node *node) {
  bool differs = any_operand_varies(w, node, 0);
  for (int i = 0; i < node->operand_count; i++)
    if (eddy_is_list(node->operands[i]->type)) return false;
  if (differs && node->result_count && node->results[0]->type.rank > 1) return false;
  switch (node->op) {
  case EDDY_OP_CONST:
  case EDDY_OP_SIZE:
  case EDDY_OP_COPY:
  case EDDY_OP_ITEM: return true;
  case EDDY_OP_CHECK: return !differs;
  case EDDY_OP_SLICE: /* NumPy stores overlapping vectors of unequal steps in an order of its own */
    return !any_operand_varies(w, node, 1) && eddy_is_int(eddy_slice_step(node), 1);
  case EDDY_OP_PICK: return !varies(w, node->operands[1]) || note_pick(w, node);
  case EDDY_OP_STORE: return varies(w, node->operands[0]) && outer_array_of(w, node->operands[0]);
  case EDDY_OP_REDUCE: return eddy_op_has_flag(eddy_combiner_of(node), EDDY_REORDERS);
  default: return eddy_has_flag(node, EDDY_EACH);
  }
}

static bool survey(walk *w) {
  w->varies[eddy_loop_trip(w->loop)->id] = true;
  EDDY_EACH_NODE (node, eddy_loop_body(w->loop)) {
    if (!can_take_all_trips(w, node)) return false;
    if (node->result_count)
      w->varies[node->results[0]->id] = node->op != EDDY_OP_SIZE && any_operand_varies(w, node, 0);
    for (int i = 0; i < node->operand_count && !eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE); i++) {
      eddy_value *read = node->operands[i];
      if (read->type.rank && !varies(w, read) && outer_array_of(w, read))
        EDDY_PUSH(&node->block->module->scratch, w->others.items, w->others.count,
                  outer_array_of(w, read));
    }
  }
  return w->columns;
}

/* ---- All trips but the first, at once ---- */

typedef struct {
  eddy_builder *b;
  const walk *w;
  eddy_value **copies; /* by value */
  eddy_value *count;   /* of those trips */
} batch;

static eddy_value *copy_of(const batch *all, eddy_value *value) {
  return is_outer(all->w, value) ? eddy_resolve(value) : all->copies[value->id];
}

/* An operand of an elementwise operation or a store, where a trip has arrays of this rank. */
static eddy_value *aligned(const batch *all, eddy_value *value, int rank) {
  eddy_value *copy = copy_of(all, value);
  if (!varies(all->w, value))
    return eddy_is_array(value->type) ? eddy_with_axis(all->b, copy, rank) : copy;
  for (int axis = value->type.rank; axis < rank; axis++) copy = eddy_with_axis(all->b, copy, 0);
  return copy;
}

static eddy_value *build_for_all(const batch *all, const eddy_node *node) {
  eddy_builder *b = all->b;
  eddy_value *in[4];
  if (node->op == EDDY_OP_PICK && varies(all->w, node->operands[1])) {
    eddy_value *start =
        eddy_build_at_trip(b, all->w->loop, node->operands[1], eddy_build_int(b, 1));
    return eddy_cut(b, copy_of(all, node->operands[0]), (int)eddy_axis_of(node), start,
                    eddy_plus(b, start, all->count));
  }
  const eddy_value *model = node->result_count ? node->results[0] : node->operands[0];
  for (int i = 0; i < node->operand_count; i++)
    in[i] = eddy_has_flag(node, EDDY_EACH | EDDY_STORES)
                ? aligned(all, node->operands[i], model->type.rank)
                : copy_of(all, node->operands[i]);
  return eddy_result(eddy_build(
      b, &(eddy_spec){node->op == EDDY_OP_ITEM ? EDDY_OP_COPY : node->op, in, node->operand_count,
                      node->attrs, node->attr_count,
                      .type = eddy_array_type(model->type.dtype, model->type.rank + 1)}));
}

static void build_rest(eddy_builder *b, const walk *w, eddy_value *count) {
  batch all = {b, w, EDDY_NEW(&b->module->scratch, eddy_value *, b->module->value_count), count};
  all.copies[eddy_loop_trip(w->loop)->id] = eddy_build_pair(
      b, EDDY_OP_ADD, EDDY_EMIT(b, IOTA, EDDY_OPERANDS(count)), eddy_build_int(b, 1));
  for (const eddy_node *node = eddy_loop_body(w->loop)->first; node && !b->status;
       node = node->next) {
    b->loc = node->loc;
    if (!any_operand_varies(w, node, 0)) {
      eddy_node_clone(node, all.copies, b->block, NULL);
      continue;
    }
    eddy_value *made = build_for_all(&all, node);
    if (node->result_count) all.copies[node->results[0]->id] = made;
  }
}

static eddy_value *and_at_most(eddy_builder *b, eddy_value *holds, eddy_value *x, eddy_value *y) {
  return eddy_build_pair(b, EDDY_OP_BITWISE_AND, holds,
                         eddy_build_pair(b, EDDY_OP_LESS_EQUAL, x, y));
}

/* Whether every index is in range, and no temporary is out of proportion. */
static eddy_value *build_test(eddy_builder *b, const walk *w, eddy_value *holds,
                              eddy_value *count) {
  eddy_value *zero = eddy_build_int(b, 0);
  for (int i = 0; i < w->picks.count; i++) {
    eddy_value *const *picked = w->picks.items[i]->node->operands;
    eddy_value *array = eddy_resolve(with_same_last_axis(w, picked[0]));
    eddy_value *first = eddy_build_at_trip(b, w->loop, picked[1], zero);
    eddy_value *room =
        eddy_build_pair(b, EDDY_OP_SUBTRACT, eddy_length_of(b, array, array->type.rank - 1), count);
    holds = and_at_most(b, and_at_most(b, holds, zero, first), first, room);
  }
  eddy_value *longest = eddy_build_pair(
      b, EDDY_OP_MAXIMUM, eddy_length_of(b, eddy_resolve(w->columns), w->columns->type.rank - 2),
      eddy_build_pair(b, EDDY_OP_FLOOR_DIVIDE, eddy_build_int(b, MOST_ELEMENTS), count));
  for (int i = 0; i < w->others.count; i++)
    for (int axis = 0; axis < w->others.items[i]->type.rank; axis++)
      holds =
          and_at_most(b, holds, eddy_length_of(b, eddy_resolve(w->others.items[i]), axis), longest);
  return holds;
}

typedef struct {
  eddy_aliases aliases;
  bool *varies;
  int fewest_trips;
} pass;

static bool interchange(const pass *s, eddy_node *loop) {
  walk w = {.loop = loop, .varies = s->varies};
  eddy_independence found;
  int64_t limit;
  if (loop->result_count || eddy_block_has_op(eddy_loop_body(loop), EDDY_OP_WHILE) ||
      eddy_count_nodes(eddy_loop_body(loop)) > MOST_NODES ||
      (eddy_constant_int(eddy_loop_limit(loop), &limit) && limit < s->fewest_trips) ||
      !survey(&w) || !eddy_find_independence(&s->aliases, loop, &found))
    return false;
  EDDY_REMARK(loop, VECTORISED, "its trips but the first run at once, along the rows");
  eddy_builder builder = eddy_builder_before(loop), *b = &builder;
  eddy_value *count = eddy_build_trip_count(b, loop), *one = eddy_build_int(b, 1);
  eddy_value *holds = build_test(b, &w, eddy_build_independence_test(b, &found, count), count);
  holds = and_at_most(b, holds, eddy_build_int(b, s->fewest_trips), count);
  eddy_value *in_order = EDDY_EMIT(b, SELECT, EDDY_OPERANDS(holds, one, count));
  eddy_move_into_new_block(b);
  build_rest(b, &w, eddy_build_pair(b, EDDY_OP_SUBTRACT, count, one));
  eddy_block *rest = eddy_exit_block(b, loop->next);
  if (eddy_build_switch(b, holds, rest, eddy_block_create(b->block)))
    eddy_set_loop_limit(loop, in_order);
  eddy_status_destroy(b->status); /* the loop then makes all its trips */
  return true;
}

static bool interchange_in(const pass *s, eddy_block *block) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int k = 0; k < node->block_count; k++) changed |= interchange_in(s, node->blocks[k]);
    changed |= node->op == EDDY_OP_WHILE && interchange(s, node);
  }
  return changed;
}

bool eddy_interchange_loops(eddy_module *module, const eddy_machine *machine) {
  if (!eddy_block_has_op(module->body, EDDY_OP_WHILE)) return false;
  pass s = {eddy_find_aliases(module), EDDY_NEW(&module->scratch, bool, module->value_count),
            machine->is_eager ? 2 : FEWEST_TRIPS};
  return interchange_in(&s, module->body);
}
