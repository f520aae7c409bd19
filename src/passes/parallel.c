/* Automatic parallelisation. The outermost loop with independent trips and enough work becomes a
   function of a range of *pieces*, and a shared call of it. The pieces depend only on the number of
   trips, and each has its own part of every total, so the bits do not depend on who runs which. */
#include "analysis/affine.h"
#include "analysis/costs.h"
#include "ir/inspection.h"
#include "passes/trips.h"

enum {
  PIECES = 64,
  FEWEST_TRIPS = 8,
  LEAST_WORK = 150000, /* simple operations; less takes about as long as waking a thread */
  SAVING_COST = 8,     /* for each element that is saved, the loop must do so much */
  UNKNOWN = 10,        /* trips or elements, where nothing in front of the loop tells */
  CALL_COST = 200,
  MOST_NODES = 1500,
};

typedef struct {
  eddy_aliases aliases;
  const eddy_machine *machine;
} pass;

typedef struct {
  eddy_builder *b;
  const eddy_independence *found;
  eddy_value *count, *middle;
} plan;

/* ---- How much work the loop is. It is a float, which cannot overflow. ---- */

/* `known` is the least that it comes to. `value` is NULL if it is just that. */
typedef struct {
  double known;
  eddy_value *value;
} amount;

static eddy_value *value_of(const plan *p, amount a) {
  return a.value ? a.value : eddy_build_float(p->b, a.known);
}

static amount combine(const plan *p, eddy_op op, amount x, amount y) {
  amount made = {op == EDDY_OP_ADD ? x.known + y.known : x.known * y.known, NULL};
  if (x.value || y.value) made.value = eddy_build_pair(p->b, op, value_of(p, x), value_of(p, y));
  return made;
}

static amount amount_of(const plan *p, eddy_value *integer) {
  int64_t known;
  if (integer && eddy_constant_int(integer, &known)) return (amount){(double)known, NULL};
  return (amount){
      0, EDDY_EMIT(p->b, CAST, EDDY_OPERANDS(integer), .type = eddy_number_type(EDDY_F64))};
}

static eddy_value *find_size(const plan *p, eddy_size size);

/* That of the same slice of a range, on the middle trip. */
static eddy_value *size_of_slice(const plan *p, const eddy_node *slice) {
  eddy_value *operands[4] = {find_size(p, slice->operands[0]->sizes[eddy_axis_of(slice)])};
  int64_t step;
  for (int i = 1; i < 4; i++)
    if (!operands[0] || !eddy_constant_int(eddy_slice_step(slice), &step) || !step ||
        eddy_evolution_within(p->found->loop, slice->operands[i]) == EDDY_IRREGULAR)
      return NULL;
  operands[0] = EDDY_EMIT(p->b, IOTA, .operands = operands, .operand_count = 1);
  for (int i = 1; i < 4; i++)
    operands[i] = eddy_build_at_trip(p->b, p->found->loop, slice->operands[i], p->middle);
  eddy_value *part =
      EDDY_EMIT(p->b, SLICE, .operands = operands, .operand_count = 4, EDDY_ATTRS(0));
  return EDDY_EMIT(p->b, SIZE, EDDY_OPERANDS(part), EDDY_ATTRS(0));
}

/* NULL if nothing in front of the loop tells. */
static eddy_value *find_size(const plan *p, eddy_size size) {
  if (size >= 0) return eddy_build_int(p->b, size);
  for (int i = 0; i < p->found->outer.count; i++) {
    eddy_value *array = eddy_resolve(p->found->outer.items[i]);
    for (int axis = 0; eddy_is_array(array->type) && axis < array->type.rank; axis++)
      if (array->sizes[axis] == size)
        return EDDY_EMIT(p->b, SIZE, EDDY_OPERANDS(array), EDDY_ATTRS(axis));
  }
  EDDY_EACH_NODE (node, eddy_loop_body(p->found->loop))
    if (node->op == EDDY_OP_SLICE && node->results[0]->sizes[eddy_axis_of(node)] == size)
      return node->operands[0]->sizes[eddy_axis_of(node)] == size ? NULL : size_of_slice(p, node);
  return NULL;
}

static amount size_of(const plan *p, eddy_size size) {
  eddy_value *found = size < 0 ? find_size(p, size) : NULL;
  return found ? amount_of(p, found) : (amount){size < 0 ? UNKNOWN : (double)size, NULL};
}

static amount trips_of(const plan *p, const eddy_node *inner) {
  eddy_value *limit = eddy_loop_limit(inner);
  if (!eddy_is_counted(inner)) return (amount){UNKNOWN, NULL};
  if (eddy_is_op(limit, EDDY_OP_MAXIMUM)) limit = limit->node->operands[0]; /* of a range */
  if (eddy_evolution_within(p->found->loop, limit) == EDDY_IRREGULAR)
    return size_of(p, limit->sizes[0]);
  return amount_of(p, eddy_build_at_trip(p->b, p->found->loop, limit, p->middle));
}

static amount work_of_node(const plan *p, const eddy_node *node) {
  if (eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE) || node->op == EDDY_OP_CONST) return (amount){0};
  amount work = {node->op == EDDY_OP_CALL ? CALL_COST : eddy_ops[node->op].cost, NULL};
  const eddy_value *largest = NULL;
  for (int i = 0; i < node->operand_count + node->result_count; i++) {
    const eddy_value *value = eddy_operand_or_result(node, i);
    bool is_indexed = !i && (node->op == EDDY_OP_GATHER || node->op == EDDY_OP_SCATTER ||
                             node->op == EDDY_OP_SEARCHSORTED || node->op == EDDY_OP_CALL);
    if (eddy_is_array(value->type) && !is_indexed &&
        (!largest || value->type.rank > largest->type.rank))
      largest = value;
  }
  for (int axis = 0; largest && axis < largest->type.rank; axis++)
    work = combine(p, EDDY_OP_MULTIPLY, work, size_of(p, largest->sizes[axis]));
  return work;
}

static amount work_of(const plan *p, const eddy_block *block) {
  amount known = {1, NULL}, rest = {0};
  EDDY_EACH_NODE (node, block) {
    amount work = node->block_count ? (amount){0} : work_of_node(p, node);
    for (int k = 0; k < eddy_arm_count(node); k++)
      work = combine(p, EDDY_OP_ADD, work, work_of(p, node->blocks[k]));
    if (node->op == EDDY_OP_WHILE)
      work = combine(p, EDDY_OP_MULTIPLY, work, trips_of(p, node));
    else if (node->block_count && !work.value)
      work.known /= 2;
    amount *sum = work.value ? &rest : &known;
    *sum = combine(p, EDDY_OP_ADD, *sum, work);
  }
  return combine(p, EDDY_OP_ADD, known, rest);
}

static amount footprint_size(const plan *p, const eddy_owned_array *owned) {
  bool is_single = !owned->own[0].stop && !owned->own[0].width;
  amount size = is_single ? amount_of(p, p->count) : (amount){1, NULL};
  for (int axis = 0; axis < owned->array->type.rank; axis++)
    if ((axis != owned->axis || !is_single) && !owned->fixed[axis])
      size = combine(p, EDDY_OP_MULTIPLY, size, size_of(p, owned->array->sizes[axis]));
  return size;
}

/* Work beyond what sharing costs. */
static amount gain_of(const pass *s, const plan *p) {
  amount each = work_of(p, eddy_loop_body(p->found->loop));
  amount gain = combine(p, EDDY_OP_MULTIPLY, each, amount_of(p, p->count));
  for (int i = 0; i < p->found->array_count; i++) {
    if (!eddy_needs_saving(&s->aliases, p->found, i)) continue;
    amount saved = footprint_size(p, &p->found->arrays[i]);
    gain = combine(p, EDDY_OP_ADD, gain,
                   combine(p, EDDY_OP_MULTIPLY, saved, (amount){-SAVING_COST, NULL}));
  }
  return combine(p, EDDY_OP_ADD, gain, (amount){-LEAST_WORK, NULL});
}

/* ---- The function and its calls ---- */

/* Where there are many trips, a piece is whole vectors of them. */
static eddy_value *piece_length(const pass *s, eddy_builder *b, eddy_value *count) {
  eddy_value *lanes = eddy_build_int(b, eddy_lanes_of(s->machine));
  eddy_value *least = eddy_build_divided_up(b, count, eddy_build_int(b, PIECES));
  eddy_value *whole =
      eddy_build_pair(b, EDDY_OP_MULTIPLY, eddy_build_divided_up(b, least, lanes), lanes);
  eddy_value *is_long =
      eddy_build_pair(b, EDDY_OP_GREATER, least, eddy_build_int(b, s->machine->is_eager ? 0 : 7));
  return EDDY_EMIT(b, SELECT, EDDY_OPERANDS(is_long, whole, least));
}

static eddy_value *element(eddy_builder *b, eddy_value *vector, eddy_value *index) {
  return EDDY_EMIT(b, PICK, EDDY_OPERANDS(vector, index), EDDY_ATTRS(0));
}

static eddy_value *read_part(eddy_builder *b, eddy_value *parts, eddy_value *piece,
                             eddy_type type) {
  eddy_value *item = EDDY_EMIT(b, ITEM, EDDY_OPERANDS(element(b, parts, piece)));
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(item), .type = type);
}

/* Its totals start from, and end in, the parts of its first piece. */
static eddy_value *build_function(const plan *p, eddy_value *length, eddy_value *const *parts) {
  eddy_builder *b = p->b;
  const eddy_node *loop = p->found->loop;
  eddy_node *before = b->before;
  eddy_value *pieces[2], *trips[2];
  eddy_move_into_new_block(b);
  eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
  for (int k = 0; k < 2; k++) {
    pieces[k] = eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
    trips[k] = eddy_build_pair(b, EDDY_OP_MULTIPLY, pieces[k], length);
  }
  eddy_value *end = eddy_build_pair(b, EDDY_OP_MINIMUM, trips[1], p->count);
  eddy_value *count = eddy_build_pair(b, EDDY_OP_SUBTRACT, end, trips[0]);
  /* These change nothing, but show range analysis that no trip is negative. */
  count = eddy_build_pair(b, EDDY_OP_MINIMUM, count, p->count);
  trips[0] =
      eddy_build_pair(b, EDDY_OP_MAXIMUM, eddy_build_pair(b, EDDY_OP_MINIMUM, trips[0], p->count),
                      eddy_build_int(b, 0));
  eddy_value **firsts = EDDY_NEW(&b->module->scratch, eddy_value *, loop->result_count);
  for (int i = 0; i < loop->result_count; i++)
    firsts[i] = read_part(b, parts[i], pieces[0], loop->results[i]->type);
  const eddy_node *copy = eddy_build_some_trips(b, loop, trips[0], count, firsts);
  for (int i = 0; copy && i < loop->result_count; i++)
    EDDY_EMIT(b, STORE, EDDY_OPERANDS(element(b, parts[i], pieces[0]), copy->results[i]));
  eddy_block_add_yield(b->block, eddy_build_bool(b, true));
  eddy_block *body = eddy_exit_block(b, before);
  eddy_spec spec = {.op = EDDY_OP_FUNCTION, .text = "trips", .text_size = 5};
  return eddy_result(eddy_build_control(b, &spec, &body));
}

typedef struct {
  eddy_value *function, *pieces, **parts;
} callee;

static void start_totals(eddy_builder *b, const eddy_node *loop, const callee *f) {
  for (int i = 0; i < loop->result_count; i++) {
    eddy_value *nothing = eddy_build_empty_total(b, loop, i);
    EDDY_EMIT(b, STORE, EDDY_OPERANDS(f->parts[i], nothing));
    EDDY_EMIT(b, STORE,
              EDDY_OPERANDS(element(b, f->parts[i], eddy_build_int(b, 0)),
                            eddy_resolve(eddy_loop_firsts(loop)[i])));
  }
}

static eddy_value *build_call(eddy_builder *b, const eddy_node *loop, const callee *f,
                              bool is_shared) {
  start_totals(b, loop, f);
  eddy_type flag = eddy_number_type(EDDY_BOOL);
  eddy_value *operands[] = {f->function, eddy_build_int(b, 0), f->pieces};
  eddy_node *call = eddy_build_invocation(b, operands, 3, &flag, 1);
  if (call && is_shared) eddy_mark_shared(call);
  return eddy_result(call);
}

/* Ends the block with the totals of all parts. */
static void yield_totals(eddy_builder *b, const eddy_node *loop, const callee *f) {
  for (int i = 0; i < loop->result_count; i++) {
    eddy_type type = loop->results[i]->type;
    eddy_value *one = eddy_build_int(b, 1); /* the first part may be a NaN that nothing replaces */
    eddy_value *operands[] = {eddy_build_pair(b, EDDY_OP_SUBTRACT, f->pieces, one),
                              eddy_build_bool(b, true),
                              read_part(b, f->parts[i], eddy_build_int(b, 0), type)};
    eddy_move_into_new_block(b);
    eddy_value *piece = eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
    eddy_value *total = eddy_block_add_argument(b->block, type);
    eddy_block_add_yield(b->block, operands[1]);
    piece = eddy_build_pair(b, EDDY_OP_ADD, piece, one);
    eddy_block_add_yield(
        b->block, eddy_build_merged(b, loop, i, total, read_part(b, f->parts[i], piece, type)));
    eddy_block *body = eddy_exit_block(b, NULL);
    eddy_block_add_yield(b->block, eddy_result(eddy_build_while(b, operands, 3, body)));
  }
}

/* Gives whether every piece has been done. */
static eddy_value *build_attempt(const pass *s, const plan *p, const callee *f) {
  eddy_builder *b = p->b;
  const eddy_independence *found = p->found;
  eddy_values saved = eddy_build_saving(b, &s->aliases, found, eddy_build_int(b, 0), p->count);
  eddy_value *is_done = build_call(b, found->loop, f, true);
  eddy_move_into_new_block(b);
  eddy_build_restoring(b, saved);
  eddy_block *failed = eddy_exit_block(b, NULL);
  eddy_build_switch(b, is_done, eddy_block_create(b->block), failed);
  return is_done;
}

/* `if (condition) then() else false`, once the block for `then` is finished with a value. */
static eddy_value *end_and(eddy_builder *b, eddy_node *before, eddy_value *condition,
                           eddy_value *value) {
  eddy_block_add_yield(b->block, value);
  eddy_block *then = eddy_exit_block(b, before), *otherwise = eddy_block_create(b->block);
  eddy_block_add_yield(otherwise, eddy_build_bool(b, false));
  return eddy_result(eddy_build_switch(b, condition, then, otherwise));
}

/* A loop that may be short and run often stays in place for those runs, since a call would tell. */
static void build_sharing(const pass *s, const plan *p, eddy_value *pays, bool stays) {
  eddy_builder *b = p->b;
  eddy_node *loop = p->found->loop;
  eddy_value *length =
      piece_length(s, b, eddy_build_pair(b, EDDY_OP_MAXIMUM, p->count, eddy_build_int(b, 1)));
  callee f = {.pieces =
                  EDDY_EMIT(b, CAST, EDDY_OPERANDS(eddy_build_divided_up(b, p->count, length)),
                            .type = eddy_number_type(EDDY_I64)),
              .parts = EDDY_NEW(&b->module->scratch, eddy_value *, loop->result_count)};
  for (int i = 0; i < loop->result_count; i++)
    f.parts[i] = EDDY_EMIT(
        b, FULL, EDDY_OPERANDS(eddy_build_empty_total(b, loop, i), eddy_build_int(b, PIECES)));
  f.function = build_function(p, length, f.parts);

  eddy_move_into_new_block(b);
  eddy_value *is_independent = eddy_build_independence_test(b, p->found, p->count);
  eddy_move_into_new_block(b);
  eddy_value *is_done = end_and(b, NULL, is_independent, build_attempt(s, p, &f));
  is_done = end_and(b, loop, pays, is_done);

  eddy_move_into_new_block(b);
  yield_totals(b, loop, &f);
  eddy_block *shared = eddy_exit_block(b, loop);
  eddy_move_into_new_block(b);
  const eddy_node *serial = NULL;
  if (stays) {
    serial = eddy_node_clone(
        loop, EDDY_NEW(&b->module->scratch, eddy_value *, b->module->value_count), b->block, NULL);
  } else {
    build_call(b, loop, &f, false);
  }
  for (int i = 0; i < loop->result_count; i++)
    eddy_block_add_yield(
        b->block, serial ? serial->results[i]
                         : read_part(b, f.parts[i], eddy_build_int(b, 0), loop->results[i]->type));
  const eddy_node *joined = eddy_build_switch(b, is_done, shared, eddy_exit_block(b, loop));
  if (!joined) return;
  for (int i = 0; i < loop->result_count; i++) eddy_replace(loop->results[i], joined->results[i]);
  eddy_node_unlink(loop);
}

static bool is_repeated(const eddy_block *block) {
  for (; block->parent; block = block->parent)
    if (block->argument_count) return true;
  return false;
}

/* What it builds in vain is dead code. */
static bool share(const pass *s, eddy_node *loop) {
  eddy_independence found;
  int64_t limit;
  bool is_fixed = eddy_constant_int(eddy_loop_limit(loop), &limit);
  int fewest = s->machine->is_eager ? 2 : FEWEST_TRIPS;
  if (is_fixed && limit < fewest) return EDDY_MISSED(loop, NOT_THREADED, "it has too few trips");
  if (eddy_count_nodes(eddy_loop_body(loop)) > MOST_NODES ||
      eddy_deepest_in(eddy_loop_body(loop)) > EDDY_MAX_NESTING - 8)
    return EDDY_MISSED(loop, NOT_THREADED, "its body is too large");
  if (!eddy_find_independence(&s->aliases, loop, &found)) return false;
  eddy_builder builder = eddy_builder_before(loop), *b = &builder;
  is_fixed &= eddy_is_int(eddy_loop_starts(loop), 1);
  plan p = {b, &found, is_fixed ? eddy_build_int(b, limit) : eddy_build_trip_count(b, loop), NULL};
  p.middle = is_fixed ? eddy_build_int(b, limit / 2)
                      : eddy_build_pair(b, EDDY_OP_FLOOR_DIVIDE, p.count, eddy_build_int(b, 2));
  amount gain = s->machine->is_eager ? (amount){1, NULL} : gain_of(s, &p);
  bool may_pay = gain.value || gain.known > 0;
  if (!may_pay) EDDY_REMARK(loop, NOT_THREADED, "it is too little work to wake a thread for");
  if (may_pay) {
    EDDY_REMARK(loop, THREADED, "threads share its trips%s",
                gain.value ? ", where they are enough work" : "");
    eddy_value *pays = eddy_build_pair(
        b, EDDY_OP_BITWISE_AND,
        eddy_build_pair(b, EDDY_OP_GREATER, value_of(&p, gain), eddy_build_float(b, 0)),
        eddy_build_pair(b, EDDY_OP_GREATER_EQUAL, p.count, eddy_build_int(b, fewest)));
    build_sharing(s, &p, pays, gain.value && is_repeated(loop->block));
  }
  eddy_status_destroy(b->status); /* the loop is then still there */
  return may_pay && !b->status;
}

static void share_in(const pass *s, eddy_block *block, bool *changed) {
  EDDY_EACH_NODE (node, block) {
    const eddy_node *previous = node->previous;
    bool is_shared = node->op == EDDY_OP_WHILE && share(s, node);
    *changed |= is_shared || node->previous != previous;
    for (int k = 0; !is_shared && k < node->block_count; k++) share_in(s, node->blocks[k], changed);
  }
}

bool eddy_share_trips(eddy_module *module, const eddy_machine *machine) {
  pass s = {eddy_find_aliases(module), machine};
  bool changed = false;
  if (machine->has_threads) share_in(&s, module->body, &changed);
  eddy_resolve_block(module->body);
  return changed;
}
