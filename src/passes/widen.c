/* If-conversion and widening: a loop's body as operations on arrays, with an element for each lane.

   A uniform value stays a scalar, and a consecutive one is the scalar of the first lane. Code runs
   only while some lane is in it, so what is uniform fails only where a trip would. The checks of
   the lanes are gathered in a mask, which is looked at before a store and at the end. */
#include "passes/lanes.h"

/* A lane might never leave a loop where an earlier one is about to fail. */
enum { MOST_TRIPS = 1 << 22 };

static const char failure[] = "ValueError:a lane has failed";

/* A view whose indices differ: the picks wait for its element to be read or stored. */
typedef struct {
  eddy_value *array;
  const eddy_value *indices[EDDY_MAX_RANK]; /* by its axis; NULL where nothing waits */
} view;

typedef struct {
  eddy_builder *b;
  const eddy_divergence *d;
  eddy_value **copies; /* by value */
  view **views;
  eddy_value *lanes;         /* their number */
  eddy_value *active;        /* a mask; NULL for all */
  eddy_value *failed, *none; /* masks */
} widener;

static eddy_value *copy_of(const widener *w, const eddy_value *value) {
  bool is_copied = value->id < w->d->count && w->copies[value->id];
  return is_copied ? w->copies[value->id] : eddy_resolve((eddy_value *)value);
}

/* A scalar if it is uniform, and else an array. */
static eddy_value *operand_of(const widener *w, const eddy_value *value) {
  if (eddy_spread_of(w->d, value) != EDDY_CONSECUTIVE) return copy_of(w, value);
  eddy_value *steps = EDDY_EMIT(w->b, IOTA, EDDY_OPERANDS(w->lanes));
  return eddy_build_pair(w->b, EDDY_OP_ADD, steps, copy_of(w, value));
}

static eddy_value *splat(const widener *w, eddy_value *value) {
  if (!value || eddy_is_array(value->type)) return value;
  return EDDY_EMIT(w->b, FULL, EDDY_OPERANDS(value, w->lanes));
}

/* The value for a slot that is like `like`. */
static eddy_value *passed_as(const widener *w, const eddy_value *value, const eddy_value *like) {
  return eddy_spread_of(w->d, like) ? splat(w, operand_of(w, value)) : copy_of(w, value);
}

static eddy_value *both(const widener *w, eddy_value *mask, eddy_value *condition) {
  return mask ? eddy_build_pair(w->b, EDDY_OP_BITWISE_AND, mask, condition) : condition;
}

static eddy_value *inverse(const widener *w, eddy_value *mask) {
  return EDDY_EMIT(w->b, INVERT, EDDY_OPERANDS(mask));
}

static eddy_value *any(const widener *w, eddy_value *mask) {
  return EDDY_EMIT(w->b, REDUCE, EDDY_OPERANDS(mask), EDDY_ATTRS(EDDY_OP_BITWISE_OR, 1));
}

static eddy_value *choose(const widener *w, eddy_value *mask, eddy_value *x, eddy_value *y) {
  return EDDY_EMIT(w->b, SELECT, EDDY_OPERANDS(mask, x, y));
}

static void fail_where(widener *w, eddy_value *mask) {
  mask = both(w, w->active, mask);
  w->failed =
      w->failed == w->none ? mask : eddy_build_pair(w->b, EDDY_OP_BITWISE_OR, w->failed, mask);
}

static void check_lanes(widener *w) {
  if (w->failed == w->none) return;
  eddy_build_check(w->b, inverse(w, any(w, w->failed)), failure, NULL);
  w->failed = w->none;
}

static eddy_value *is_outside(const widener *w, eddy_value *x, eddy_value *least,
                              eddy_value *most) {
  return eddy_build_pair(w->b, EDDY_OP_BITWISE_OR, eddy_build_pair(w->b, EDDY_OP_LESS, x, least),
                         eddy_build_pair(w->b, EDDY_OP_GREATER, x, most));
}

static eddy_value *is_beyond(const widener *w, eddy_value *x, int bits) {
  int64_t most = (int64_t)1 << bits;
  return is_outside(w, x, eddy_build_int(w->b, -most), eddy_build_int(w->b, most - 1));
}

/* ---- Memory ---- */

static view view_of(const widener *w, const eddy_value *array) {
  if (!eddy_spread_of(w->d, array)) return (view){.array = copy_of(w, array)};
  return *w->views[array->id];
}

/* The axis of the array that is this axis of the view. */
static int axis_in(const view *v, int64_t wanted) {
  int axis = 0;
  while (v->indices[axis] || wanted--) axis++;
  return axis;
}

static eddy_value *size_along(const widener *w, const view *v, int axis) {
  return EDDY_EMIT(w->b, SIZE, EDDY_OPERANDS(v->array), EDDY_ATTRS(axis));
}

/* Reading the element checks the index, unless that happens only on some paths. */
static bool is_read_at_once(const eddy_node *pick) {
  const eddy_value *reached = pick->results[0];
  for (const eddy_node *node = pick->next; node; node = node->next) {
    if (!node->operand_count || node->operands[0] != reached) continue;
    if (node->op == EDDY_OP_ITEM || node->op == EDDY_OP_STORE) return true;
    if (node->op == EDDY_OP_PICK) reached = node->results[0];
  }
  return false;
}

static void widen_pick(widener *w, const eddy_node *pick) {
  eddy_builder *b = w->b;
  view *v = w->views[pick->results[0]->id] = EDDY_NEW(&b->module->scratch, view, 1);
  *v = view_of(w, pick->operands[0]);
  const eddy_value *index = pick->operands[1];
  int axis = axis_in(v, eddy_axis_of(pick));
  if (!eddy_spread_of(w->d, index)) {
    v->array = EDDY_EMIT(b, PICK, EDDY_OPERANDS(v->array, copy_of(w, index)), EDDY_ATTRS(axis));
    for (; axis < EDDY_MAX_RANK - 1; axis++) v->indices[axis] = v->indices[axis + 1];
    return;
  }
  v->indices[axis] = index;
  if (!pick->may_fail || is_read_at_once(pick)) return;
  eddy_value *size = size_along(w, v, axis);
  fail_where(w, is_outside(w, operand_of(w, index), EDDY_EMIT(b, NEGATIVE, EDDY_OPERANDS(size)),
                           eddy_build_pair(b, EDDY_OP_SUBTRACT, size, eddy_build_int(b, 1))));
}

/* Of consecutive elements of a vector. */
static eddy_value *checked_start(const widener *w, const view *v) {
  eddy_builder *b = w->b;
  eddy_value *start = copy_of(w, v->indices[0]);
  eddy_value *last = eddy_build_pair(b, EDDY_OP_SUBTRACT, size_along(w, v, 0), w->lanes);
  eddy_build_check(b, inverse(w, is_outside(w, start, eddy_build_int(b, 0), last)), failure, NULL);
  return start;
}

static eddy_value *load(const widener *w, const eddy_value *element) {
  eddy_builder *b = w->b;
  view v = view_of(w, element);
  if (b->status) return NULL;
  if (eddy_spread_of(w->d, element) == EDDY_CONSECUTIVE) { /* a window's size is a constant */
    eddy_value *start = checked_start(w, &v);
    eddy_value *windows = EDDY_EMIT(b, WINDOW, EDDY_OPERANDS(v.array, w->lanes), EDDY_ATTRS(0));
    eddy_value *window = EDDY_EMIT(b, PICK, EDDY_OPERANDS(windows, start), EDDY_ATTRS(0));
    return EDDY_EMIT(b, COPY, EDDY_OPERANDS(window));
  }
  eddy_value *operands[EDDY_MAX_RANK + 1] = {v.array};
  int rank = v.array->type.rank;
  for (int axis = 0; axis < rank; axis++) {
    eddy_value *index = operand_of(w, v.indices[axis]);
    operands[axis + 1] = w->active ? choose(w, w->active, index, eddy_build_int(b, 0)) : index;
  }
  return EDDY_EMIT(b, GATHER, .operands = operands, .operand_count = rank + 1);
}

static void widen_store(widener *w, const eddy_node *store) {
  eddy_builder *b = w->b;
  check_lanes(w); /* a lane that has failed might store where its trip would not */
  view v = view_of(w, store->operands[0]);
  eddy_value *start = checked_start(w, &v), *value = operand_of(w, store->operands[1]);
  eddy_value *stop = eddy_build_pair(b, EDDY_OP_ADD, start, w->lanes);
  eddy_value *target =
      EDDY_EMIT(b, SLICE, EDDY_OPERANDS(v.array, start, stop, eddy_build_int(b, 1)), EDDY_ATTRS(0));
  if (w->active)
    EDDY_EMIT(b, STORE_WHERE, EDDY_OPERANDS(target, value, w->active));
  else
    EDDY_EMIT(b, STORE, EDDY_OPERANDS(target, value));
}

/* ---- Control ---- */

static void widen_block(widener *w, const eddy_block *block);

/* The last result of each is the mask of failures. */
static void take_results(widener *w, const eddy_node *node, const eddy_node *made) {
  for (int i = 0; made && i < node->result_count; i++)
    w->copies[node->results[i]->id] = made->results[i];
  if (made) w->failed = made->results[node->result_count];
}

static eddy_block *widen_arm(widener *w, const eddy_node *node, int k, eddy_value *active) {
  widener outer = *w;
  eddy_move_into_new_block(w->b);
  w->active = active;
  widen_block(w, node->blocks[k]);
  for (int i = 0; i < node->result_count; i++)
    eddy_block_add_yield(w->b->block, passed_as(w, node->blocks[k]->yields[i], node->results[i]));
  eddy_block_add_yield(w->b->block, w->failed);
  *w = outer;
  return eddy_exit_block(w->b, NULL);
}

static eddy_block *skipped_arm(const widener *w, const eddy_node *node) {
  eddy_move_into_new_block(w->b);
  for (int i = 0; i < node->result_count; i++)
    eddy_block_add_yield(w->b->block,
                         splat(w, eddy_build_placeholder(w->b, node->results[i]->type)));
  eddy_block_add_yield(w->b->block, w->failed);
  return eddy_exit_block(w->b, NULL);
}

static void widen_switch(widener *w, const eddy_node *node) {
  eddy_builder *b = w->b;
  eddy_value *condition = operand_of(w, eddy_switch_condition(node));
  if (!eddy_diverges(w->d, node)) {
    eddy_block *first = widen_arm(w, node, 0, w->active);
    take_results(w, node, eddy_build_switch(b, condition, first, widen_arm(w, node, 1, w->active)));
    return;
  }
  eddy_value **taken = EDDY_NEW(&b->module->scratch, eddy_value *, node->result_count);
  for (int k = 0; k < 2 && !b->status; k++) {
    bool is_idle = true;
    EDDY_EACH_NODE (inner, node->blocks[k]) is_idle &= inner->op == EDDY_OP_CONST;
    if (is_idle) {
      widen_block(w, node->blocks[k]);
    } else {
      eddy_value *active = both(w, w->active, k ? inverse(w, condition) : condition);
      eddy_value *is_wanted = any(w, active);
      eddy_block *arm = widen_arm(w, node, k, active);
      take_results(w, node, eddy_build_switch(b, is_wanted, arm, skipped_arm(w, node)));
    }
    for (int i = 0; i < node->result_count; i++) {
      eddy_value *given = operand_of(w, is_idle ? node->blocks[k]->yields[i] : node->results[i]);
      taken[i] = k ? choose(w, condition, taken[i], given) : given;
    }
  }
  for (int i = 0; i < node->result_count; i++) w->copies[node->results[i]->id] = taken[i];
}

static eddy_value *has_trip(const widener *w, const eddy_node *loop, eddy_value *trip,
                            const eddy_value *goes_on) {
  eddy_value *mask = both(w, w->active, operand_of(w, goes_on));
  if (eddy_is_int(eddy_loop_limit(loop), INT64_MAX)) return splat(w, mask);
  eddy_value *limit = operand_of(w, eddy_loop_limit(loop));
  return splat(w, both(w, mask, eddy_build_pair(w->b, EDDY_OP_LESS, trip, limit)));
}

static eddy_value *carry(const widener *w, const eddy_value *first) {
  return first ? eddy_block_add_argument(w->b->block, first->type) : NULL;
}

/* Where the lanes part, it also carries the mask of those that go on. */
static void widen_loop(widener *w, const eddy_node *loop) {
  eddy_builder *b = w->b;
  bool diverges = eddy_diverges(w->d, loop);
  int count = loop->result_count, all = EDDY_LOOP_CONTROLS + count + 1 + diverges;
  eddy_value **operands = EDDY_NEW(&b->module->scratch, eddy_value *, all), *outer = w->active;
  eddy_value **firsts = operands + EDDY_LOOP_CONTROLS, *const *carried = eddy_loop_carried(loop);
  for (int i = 0; i < count; i++) firsts[i] = passed_as(w, eddy_loop_firsts(loop)[i], carried[i]);
  firsts[count] = w->failed;
  if (diverges) firsts[count + 1] = has_trip(w, loop, eddy_build_int(b, 0), eddy_loop_starts(loop));
  operands[0] = diverges ? eddy_build_int(b, MOST_TRIPS) : copy_of(w, eddy_loop_limit(loop));
  operands[1] = diverges ? any(w, firsts[count + 1]) : copy_of(w, eddy_loop_starts(loop));

  eddy_move_into_new_block(b);
  eddy_value *trip = w->copies[eddy_loop_trip(loop)->id] = carry(w, eddy_loop_trip(loop));
  for (int i = 0; i < count; i++) w->copies[carried[i]->id] = carry(w, firsts[i]);
  w->failed = carry(w, firsts[count]);
  if (diverges) w->active = carry(w, firsts[count + 1]);
  widen_block(w, eddy_loop_body(loop));
  eddy_block_add_yield(b->block, NULL);
  for (int i = 0; i < count; i++) {
    eddy_value *next = passed_as(w, eddy_loop_nexts(loop)[i], carried[i]);
    eddy_block_add_yield(b->block,
                         diverges ? choose(w, w->active, next, copy_of(w, carried[i])) : next);
  }
  eddy_block_add_yield(b->block, w->failed);
  eddy_value *goes_on = copy_of(w, eddy_loop_goes_on(loop));
  if (diverges) {
    eddy_value *next = eddy_build_pair(b, EDDY_OP_ADD, trip, eddy_build_int(b, 1));
    eddy_value *active = has_trip(w, loop, next, eddy_loop_goes_on(loop));
    eddy_block_add_yield(b->block, active = both(w, active, inverse(w, w->failed)));
    goes_on = any(w, active);
  }
  b->block->yields[0] = goes_on;
  const eddy_node *made = eddy_build_while(b, operands, all, eddy_exit_block(b, NULL));
  w->active = outer;
  take_results(w, loop, made);
  if (diverges && made) fail_where(w, made->results[count + 1]);
}

/* ---- Single operations ---- */

/* Vectors have no flag for an overflow. A lane with an operand so large leaves it to the scalars.
 */
static eddy_value *may_overflow(widener *w, const eddy_node *node) {
  for (int i = 0; i < 2; i++) {
    const eddy_value *operand = node->operands[i];
    int64_t other;
    bool is_small =
        eddy_constant_int(node->operands[!i], &other) && other >= -1024 && other <= 1024;
    int bits = node->op != EDDY_OP_MULTIPLY_OVERFLOWS ? 61 : is_small ? 51 : 31;
    eddy_value *is_large = is_beyond(w, operand_of(w, operand), bits);
    if (eddy_spread_of(w->d, operand))
      fail_where(w, is_large);
    else
      eddy_build_check(w->b, inverse(w, is_large), failure, NULL);
  }
  return w->none;
}

static eddy_value *widen_formula(widener *w, const eddy_node *node) {
  if (eddy_has_flag(node, EDDY_TESTS_OVERFLOW)) return may_overflow(w, node);
  eddy_value *operands[3];
  for (int i = 0; i < node->operand_count; i++) operands[i] = operand_of(w, node->operands[i]);
  eddy_spec spec = {node->op, operands, node->operand_count,
                    .type = eddy_array_type(node->results[0]->type.dtype, 1)};
  return eddy_result(eddy_build(w->b, &spec));
}

static void widen_node(widener *w, const eddy_node *node) {
  eddy_builder *b = w->b;
  const eddy_value *first = node->operand_count ? node->operands[0] : NULL;
  if (node->op == EDDY_OP_WHILE) {
    widen_loop(w, node);
  } else if (node->op == EDDY_OP_SWITCH) {
    widen_switch(w, node);
  } else if (node->op == EDDY_OP_STORE) {
    widen_store(w, node);
  } else if (node->op == EDDY_OP_CHECK && eddy_spread_of(w->d, first)) {
    fail_where(w, inverse(w, operand_of(w, first)));
  } else if (node->op == EDDY_OP_CHECK) {
    eddy_build_check(b, copy_of(w, first), failure, NULL);
  } else if (node->op == EDDY_OP_SIZE) {
    view v = view_of(w, first);
    w->copies[node->results[0]->id] = size_along(w, &v, axis_in(&v, eddy_axis_of(node)));
  } else if (node->op == EDDY_OP_PICK && eddy_spread_of(w->d, node->results[0])) {
    widen_pick(w, node);
  } else if (eddy_spread_of(w->d, node->results[0]) != EDDY_VARYING) {
    eddy_node_clone(node, w->copies, b->block, NULL);
  } else {
    w->copies[node->results[0]->id] =
        node->op == EDDY_OP_ITEM ? load(w, first) : widen_formula(w, node);
  }
}

static void widen_block(widener *w, const eddy_block *block) {
  for (const eddy_node *node = block->first; node && !w->b->status; node = node->next) {
    w->b->loc = node->loc;
    widen_node(w, node);
  }
}

void eddy_build_lanes(eddy_builder *b, const eddy_divergence *d, eddy_value *first_trip,
                      eddy_value *lanes, eddy_value **out_parts) {
  eddy_arena *arena = &b->module->scratch;
  const eddy_node *loop = d->loop;
  widener state = {.b = b,
                   .d = d,
                   .copies = EDDY_NEW(arena, eddy_value *, b->module->value_count),
                   .views = EDDY_NEW(arena, view *, d->count),
                   .lanes = lanes},
          *w = &state;
  w->failed = w->none = splat(w, eddy_build_bool(b, false));
  w->copies[eddy_loop_trip(loop)->id] = first_trip;
  for (int i = 0; i < loop->result_count; i++)
    w->copies[eddy_loop_carried(loop)[i]->id] = splat(w, eddy_build_empty_total(b, loop, i));
  widen_block(w, eddy_loop_body(loop));
  b->loc = loop->loc;
  for (int i = 0; i < loop->result_count && !b->status; i++) {
    eddy_value *parts = copy_of(w, eddy_loop_nexts(loop)[i]);
    if (eddy_same_type(loop->results[i]->type, eddy_number_type(EDDY_I64)))
      fail_where(w, is_beyond(w, parts, 56));
    out_parts[i] = EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(parts), EDDY_ATTRS(EDDY_OP_ADD, 1));
  }
  check_lanes(w);
}
