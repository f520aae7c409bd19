/* Pieces of IR for loops whose trips are independent: run-time tests, footprints and copies. */
#include "passes/trips.h"

#include <string.h>

#include "runtime/floats.h"
#include "runtime/identity.h"

eddy_value *eddy_build_pair(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  return eddy_result(eddy_build(b, &(eddy_spec){.op = op, EDDY_OPERANDS(x, y)}));
}

eddy_value *eddy_build_divided_up(eddy_builder *b, eddy_value *x, eddy_value *y) {
  eddy_value *one = eddy_build_int(b, 1), *less = eddy_build_pair(b, EDDY_OP_SUBTRACT, x, one);
  return eddy_build_pair(b, EDDY_OP_ADD, eddy_build_pair(b, EDDY_OP_FLOOR_DIVIDE, less, y), one);
}

static eddy_value *as_int(eddy_builder *b, eddy_value *value) {
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(value), .type = eddy_number_type(EDDY_I64));
}

eddy_value *eddy_build_trip_count(eddy_builder *b, const eddy_node *loop) {
  eddy_value *zero = eddy_build_int(b, 0);
  eddy_value *most = eddy_build_pair(b, EDDY_OP_MAXIMUM, eddy_resolve(eddy_loop_limit(loop)), zero);
  return as_int(
      b, EDDY_EMIT(b, SELECT, EDDY_OPERANDS(eddy_resolve(eddy_loop_starts(loop)), most, zero)));
}

eddy_value *eddy_build_at_trip(eddy_builder *b, const eddy_node *loop, eddy_value *value,
                               eddy_value *trip) {
  int64_t known;
  if (value == eddy_loop_trip(loop)) return trip;
  if (eddy_constant_int(value, &known)) return eddy_build_int(b, known);
  if (!eddy_block_contains(eddy_loop_body(loop), value->block)) return eddy_resolve(value);
  const eddy_node *node = value->node;
  eddy_value *first = eddy_build_at_trip(b, loop, node->operands[0], trip);
  if (node->op == EDDY_OP_CAST) return first;
  return eddy_build_pair(b, node->op, first, eddy_build_at_trip(b, loop, node->operands[1], trip));
}

typedef struct {
  eddy_value *least, *most; /* where a trip starts */
  eddy_value *step, *end;
} interval;

static interval owned_interval(eddy_builder *b, const eddy_node *loop,
                               const eddy_owned_array *owned, eddy_value *first_trip,
                               eddy_value *count) {
  eddy_value *end = eddy_build_pair(b, EDDY_OP_ADD, first_trip, count);
  eddy_value *last_trip = eddy_build_pair(b, EDDY_OP_SUBTRACT, end, eddy_build_int(b, 1));
  eddy_value *trips[] = {first_trip,
                         eddy_build_pair(b, EDDY_OP_ADD, first_trip, eddy_build_int(b, 1)),
                         last_trip},
             *at[3];
  for (int k = 0; k < 3; k++) at[k] = eddy_build_at_trip(b, loop, owned->own[0].start, trips[k]);
  interval all = {
      eddy_build_pair(b, EDDY_OP_MINIMUM, at[0], at[2]),
      eddy_build_pair(b, EDDY_OP_MAXIMUM, at[0], at[2]),
      EDDY_EMIT(b, ABSOLUTE, EDDY_OPERANDS(eddy_build_pair(b, EDDY_OP_SUBTRACT, at[1], at[0]))),
      NULL};
  all.end = eddy_build_pair(b, EDDY_OP_ADD, all.most, all.step);
  return all;
}

typedef struct {
  eddy_builder *b;
  eddy_value *holds;
} test;

static void require(test *t, eddy_op op, eddy_value *x, eddy_value *y) {
  t->holds = eddy_build_pair(t->b, EDDY_OP_BITWISE_AND, t->holds, eddy_build_pair(t->b, op, x, y));
}

/* An index that wraps round could meet another, so none may. */
static void require_position(test *t, eddy_value *index, eddy_value *array, int axis) {
  require(t, EDDY_OP_GREATER_EQUAL, index, eddy_build_int(t->b, 0));
  require(t, EDDY_OP_LESS, index, EDDY_EMIT(t->b, SIZE, EDDY_OPERANDS(array), EDDY_ATTRS(axis)));
}

static void require_reach(test *t, const eddy_node *loop, eddy_reach reach,
                          eddy_value *const *starts, eddy_value *step) {
  eddy_builder *b = t->b;
  eddy_value *widths[2];
  for (int k = 0; k < 2; k++) {
    eddy_value *trip = eddy_build_int(b, k);
    require(t, EDDY_OP_EQUAL, starts[k], eddy_build_at_trip(b, loop, reach.start, trip));
    if (reach.stop)
      widths[k] = eddy_build_pair(b, EDDY_OP_SUBTRACT,
                                  eddy_build_at_trip(b, loop, reach.stop, trip), starts[k]);
    else
      widths[k] =
          reach.width ? eddy_build_at_trip(b, loop, reach.width, trip) : eddy_build_int(b, 1);
  }
  require(t, EDDY_OP_EQUAL, widths[0], widths[1]);
  require(t, EDDY_OP_GREATER, widths[0], eddy_build_int(b, 0));
  require(t, EDDY_OP_LESS_EQUAL, widths[0], step);
}

static void require_owners(test *t, const eddy_node *loop, const eddy_owned_array *owned,
                           eddy_value *count) {
  eddy_builder *b = t->b;
  eddy_value *array = eddy_resolve(owned->array), *at[2];
  eddy_value *trips[] = {eddy_build_int(b, 0), eddy_build_int(b, 1)};
  interval all = owned_interval(b, loop, owned, trips[0], count);
  for (int k = 0; k < 2; k++) {
    at[k] = eddy_build_at_trip(b, loop, owned->own[0].start, trips[k]);
    require_position(t, k ? all.most : all.least, array, owned->axis);
  }
  require_position(t, at[1], array, owned->axis); /* so the step is small, and nothing overflows */
  for (int i = 0; i < owned->own_count; i++) require_reach(t, loop, owned->own[i], at, all.step);
  for (int i = 0; i < owned->other_count; i++) {
    const eddy_reach *other = &owned->others[i];
    eddy_value *start = eddy_build_at_trip(b, loop, other->start, trips[0]), *is_before;
    if (other->stop) {
      eddy_value *stop = eddy_build_at_trip(b, loop, other->stop, trips[0]);
      require(t, EDDY_OP_GREATER_EQUAL, stop, trips[0]);
      is_before = eddy_build_pair(b, EDDY_OP_LESS_EQUAL, stop, all.least);
    } else {
      require_position(t, start, array, owned->axis);
      is_before = eddy_build_pair(b, EDDY_OP_LESS, start, all.least);
    }
    require(t, EDDY_OP_BITWISE_OR, is_before,
            eddy_build_pair(b, EDDY_OP_GREATER_EQUAL, start, all.end));
  }
  for (int axis = 0; axis < array->type.rank; axis++)
    if (owned->fixed[axis])
      require_position(t, eddy_build_at_trip(b, loop, owned->fixed[axis], trips[0]), array, axis);
  for (int i = 0; i < owned->rivals.count; i++) {
    eddy_value *rival = eddy_resolve(owned->rivals.items[i]);
    require(t, EDDY_OP_EQUAL, EDDY_EMIT(b, SAME, EDDY_OPERANDS(array, rival), EDDY_ATTRS(1)),
            eddy_build_bool(b, false));
  }
}

eddy_value *eddy_build_independence_test(eddy_builder *b, const eddy_independence *found,
                                         eddy_value *count) {
  test t = {b, eddy_build_bool(b, true)};
  for (int i = 0; i < found->array_count; i++)
    require_owners(&t, found->loop, &found->arrays[i], count);
  return t.holds;
}

/* Whether a try has the block within its body; or, if that is NULL, has any call there. */
static bool has_try_around(const eddy_block *outer, const eddy_block *block) {
  EDDY_EACH_NODE (node, outer) {
    if (node->op == EDDY_OP_TRY && (block ? eddy_block_contains(eddy_try_body(node), block)
                                          : eddy_block_has_op(eddy_try_body(node), EDDY_OP_CALL)))
      return true;
    for (int k = 0; k < node->block_count; k++)
      if (has_try_around(node->blocks[k], block)) return true;
  }
  return false;
}

static bool outlives_failure(const eddy_aliases *aliases, const eddy_node *loop,
                             const eddy_value *array) {
  const eddy_block *body = loop->block->module->body;
  for (int i = 0; i < body->argument_count; i++)
    if (eddy_may_overlap(aliases, body->arguments[i], array)) return true;
  return eddy_block_has_op(body, EDDY_OP_CALLBACK) || has_try_around(body, loop->block) ||
         has_try_around(body, NULL);
}

/* Trips that do not read the array store the same again when they run in order. */
bool eddy_needs_saving(const eddy_aliases *aliases, const eddy_independence *found, int index) {
  const eddy_owned_array *owned = &found->arrays[index];
  bool may_fail = found->array_count > 1; /* one of them may be read-only */
  EDDY_EACH_NODE (node, eddy_loop_body(found->loop)) may_fail |= node->may_fail;
  return owned->is_read || (may_fail && outlives_failure(aliases, found->loop, owned->array));
}

static eddy_value *footprint(eddy_builder *b, const eddy_node *loop, const eddy_owned_array *owned,
                             eddy_value *first_trip, eddy_value *count) {
  interval some = owned_interval(b, loop, owned, first_trip, count);
  eddy_value *one = eddy_build_int(b, 1);
  eddy_value *view =
      EDDY_EMIT(b, SLICE, EDDY_OPERANDS(eddy_resolve(owned->array), some.least, some.end, one),
                EDDY_ATTRS(owned->axis));
  for (int axis = owned->array->type.rank; axis-- > 0;) {
    if (!owned->fixed[axis]) continue;
    eddy_value *index = eddy_build_at_trip(b, loop, owned->fixed[axis], first_trip);
    view = EDDY_EMIT(b, PICK, EDDY_OPERANDS(view, index), EDDY_ATTRS(axis));
  }
  return view;
}

eddy_values eddy_build_saving(eddy_builder *b, const eddy_aliases *aliases,
                              const eddy_independence *found, eddy_value *first_trip,
                              eddy_value *count) {
  eddy_values saved = {0};
  for (int i = 0; i < found->array_count; i++) {
    if (!eddy_needs_saving(aliases, found, i)) continue;
    eddy_value *view = footprint(b, found->loop, &found->arrays[i], first_trip, count);
    EDDY_PUSH(&b->module->scratch, saved.items, saved.count, view);
    EDDY_PUSH(&b->module->scratch, saved.items, saved.count,
              EDDY_EMIT(b, COPY, EDDY_OPERANDS(view)));
  }
  return saved;
}

void eddy_build_catch(eddy_builder *b, const char *classes) {
  EDDY_EMIT(b, CATCH, EDDY_ATTRS(EDDY_CATCH_DROPS), .text = classes, .text_size = strlen(classes));
}

void eddy_build_restoring(eddy_builder *b, eddy_values saved) {
  for (int i = 0; i < saved.count; i += 2) {
    eddy_move_into_new_block(b);
    EDDY_EMIT(b, STORE, .operands = saved.items + i, .operand_count = 2);
    eddy_block *body = eddy_exit_block(b, NULL);
    eddy_move_into_new_block(b);
    eddy_build_catch(b, "ValueError");
    eddy_block *arms[] = {body, eddy_exit_block(b, NULL)};
    eddy_build_control(b, &(eddy_spec){.op = EDDY_OP_TRY}, arms);
  }
}

eddy_node *eddy_build_some_trips(eddy_builder *b, const eddy_node *loop, eddy_value *first_trip,
                                 eddy_value *count, eddy_value *const *firsts) {
  eddy_arena *arena = &b->module->scratch;
  const eddy_block *body = eddy_loop_body(loop);
  eddy_value **operands = EDDY_NEW(arena, eddy_value *, loop->operand_count);
  operands[0] = count;
  operands[1] = eddy_build_bool(b, true);
  for (int i = 0; i < loop->result_count; i++) operands[EDDY_LOOP_CONTROLS + i] = firsts[i];
  eddy_node *before = b->before;
  eddy_value **map = EDDY_NEW(arena, eddy_value *, b->module->value_count);
  eddy_move_into_new_block(b);
  for (int i = 0; i < body->argument_count; i++)
    map[body->arguments[i]->id] = eddy_block_add_argument(b->block, body->arguments[i]->type);
  eddy_value **trip = &map[eddy_loop_trip(loop)->id];
  *trip = as_int(b, eddy_build_pair(b, EDDY_OP_ADD, *trip, first_trip));
  EDDY_EACH_NODE (node, body) eddy_node_clone(node, map, b->block, NULL);
  for (int i = 0; i < body->yield_count; i++) {
    eddy_value *yielded = eddy_resolve(body->yields[i]);
    eddy_block_add_yield(b->block, map[yielded->id] ? map[yielded->id] : yielded);
  }
  return eddy_build_while(b, operands, loop->operand_count, eddy_exit_block(b, before));
}

eddy_value *eddy_build_empty_total(eddy_builder *b, const eddy_node *loop, int position) {
  eddy_type type = loop->results[position]->type;
  eddy_op op = eddy_total_of(loop, position);
  if (op == EDDY_OP_GREATER || op == EDDY_OP_GREATER_EQUAL) op = EDDY_OP_MAXIMUM;
  if (op == EDDY_OP_LESS || op == EDDY_OP_LESS_EQUAL) op = EDDY_OP_MINIMUM;
  eddy_slot start = op == EDDY_OP_ADD && eddy_is_float(type)
                        ? eddy_float_slot(-0.0, type.dtype)
                        : eddy_reduce_start((eddy_scalar_op)op, type.dtype);
  return eddy_build_constant(b, type, &start);
}

eddy_value *eddy_build_merged(eddy_builder *b, const eddy_node *loop, int position,
                              eddy_value *total, eddy_value *part) {
  if (!total) return NULL;
  eddy_op op = eddy_total_of(loop, position);
  part = EDDY_EMIT(b, CAST, EDDY_OPERANDS(part), .type = total->type);
  if (b->status) return NULL;
  if (op == EDDY_OP_ADD) return eddy_apply_operator(b, op, (eddy_value *[]){total, part}, 2);
  eddy_value *best =
      eddy_op_has_flag(op, EDDY_COMPARES)
          ? EDDY_EMIT(b, SELECT, EDDY_OPERANDS(eddy_build_pair(b, op, part, total), part, total))
          : eddy_build_pair(b, op, total, part);
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(best), .type = total->type);
}
