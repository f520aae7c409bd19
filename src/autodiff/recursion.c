/* Recursion as a loop over a state machine. The function's body is cut at each call into
   *segments*. A trip runs those that the label leads it through, up to a call or a return.

   A value that another segment needs is a *variable*: a list with an item for each depth. */
#include "autodiff/normalize.h"

enum { ENTRY };

typedef struct {
  eddy_builder *b;
  const eddy_node *function;
  eddy_cursor outside;       /* in front of the loop */
  eddy_block *trip, *growth; /* the loop's body; and where each variable gains an item */
  eddy_value *depth, *deeper;
  eddy_value *label, *next_depth; /* as the segments so far leave them */
  eddy_value *is_due;             /* the condition of the open segment */
  int label_count;
  eddy_value **copies, **made, **variables; /* by id: the latest, and the first, in any segment */
  eddy_value **results, *return_label;      /* variables */
} machine;

static eddy_value *new_variable(const machine *m, eddy_type type) {
  eddy_builder *b = m->b;
  eddy_cursor back = eddy_move(b, m->outside);
  eddy_value *list = EDDY_EMIT(b, LIST_NEW, .type = eddy_list_type(type));
  eddy_value *blank = eddy_build_placeholder(b, type);
  EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(list, blank));
  eddy_move(b, (eddy_cursor){m->growth, NULL});
  EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(list, blank));
  eddy_move(b, back);
  return list;
}

static void store(const machine *m, eddy_value *variable, eddy_value *depth, eddy_value *value) {
  EDDY_EMIT(m->b, LIST_SET, EDDY_OPERANDS(variable, depth, value), EDDY_ATTRS(1));
}

static eddy_value *load(const machine *m, eddy_value *variable, eddy_value *depth) {
  return EDDY_EMIT(m->b, LIST_GET, EDDY_OPERANDS(variable, depth), EDDY_ATTRS(1));
}

static eddy_value *variable_of(const machine *m, const eddy_value *value) {
  eddy_value **variable = &m->variables[value->id], *made = m->made[value->id];
  if (*variable) return *variable;
  *variable = new_variable(m, value->type);
  if (made) {
    eddy_cursor back = eddy_move(m->b, (eddy_cursor){made->block, NULL});
    store(m, *variable, m->depth, made);
    eddy_move(m->b, back);
  }
  return *variable;
}

/* The value as the open segment sees it. */
static eddy_value *fetch(const machine *m, eddy_value *value) {
  if (!eddy_block_contains(eddy_function_body(m->function), value->block)) return value;
  eddy_value **copy = &m->copies[value->id];
  if (*copy && (*copy)->block == m->b->block) return *copy;
  if (eddy_is_op(value, EDDY_OP_CONST))
    eddy_node_clone(value->node, m->copies, m->b->block, NULL);
  else
    *copy = load(m, variable_of(m, value), m->depth);
  return *copy;
}

static void fetch_uses(const machine *m, const eddy_node *node, const eddy_block *home) {
  for (int i = node->op == EDDY_OP_CALL; i < node->operand_count; i++)
    if (node->operands[i]->block->depth <= home->depth) fetch(m, node->operands[i]);
  for (int k = 0; k < node->block_count; k++) {
    const eddy_block *block = node->blocks[k];
    EDDY_EACH_NODE (inner, block) fetch_uses(m, inner, home);
    for (int i = 0; i < block->yield_count; i++)
      if (block->yields[i]->block->depth <= home->depth) fetch(m, block->yields[i]);
  }
}

/* All are read before any is written, since a loop's may trade places. */
static void assign(const machine *m, eddy_value *const *targets, eddy_value *const *values,
                   int count, eddy_value *depth) {
  for (int i = 0; i < count; i++) fetch(m, values[i]);
  for (int i = 0; i < count; i++) store(m, variable_of(m, targets[i]), depth, fetch(m, values[i]));
}

/* ---- Segments ---- */

static void begin(machine *m, int label) {
  m->is_due = EDDY_EMIT(m->b, EQUAL, EDDY_OPERANDS(m->label, eddy_build_int(m->b, label)));
  eddy_move_into_new_block(m->b);
}

static void end(machine *m, eddy_value *label, eddy_value *depth) {
  eddy_builder *b = m->b;
  eddy_yield(b, label);
  eddy_block *segment = eddy_leave_block(b, (eddy_cursor){m->trip, NULL}, depth);
  eddy_block *skipped = eddy_block_create(m->trip);
  eddy_block_add_yield(skipped, m->label);
  eddy_block_add_yield(skipped, m->next_depth);
  const eddy_node *node = eddy_build_switch(b, m->is_due, segment, skipped);
  if (!node) return;
  m->label = node->results[0];
  m->next_depth = node->results[1];
}

static void branch(machine *m, eddy_value *condition, int if_true, int if_false) {
  eddy_value *labels[] = {eddy_build_int(m->b, if_true), eddy_build_int(m->b, if_false)};
  end(m, EDDY_EMIT(m->b, SELECT, EDDY_OPERANDS(condition, labels[0], labels[1])), m->depth);
}

static void cut_block(machine *m, const eddy_block *block);

static void cut_call(machine *m, const eddy_node *call) {
  int back = m->label_count++;
  assign(m, eddy_function_body(m->function)->arguments + 1, call->operands + 1,
         call->operand_count - 1, m->deeper);
  store(m, m->return_label, m->deeper, eddy_build_int(m->b, back));
  end(m, eddy_build_int(m->b, ENTRY), m->deeper);
  begin(m, back);
  for (int i = 0; i < call->result_count; i++)
    m->copies[call->results[i]->id] = m->made[call->results[i]->id] =
        load(m, m->results[i], m->deeper);
}

static void cut_switch(machine *m, const eddy_node *node) {
  int first = m->label_count, join = first + 2;
  m->label_count += 3;
  branch(m, fetch(m, eddy_switch_condition(node)), first, first + 1);
  for (int k = 0; k < 2; k++) {
    begin(m, first + k);
    cut_block(m, node->blocks[k]);
    assign(m, node->results, node->blocks[k]->yields, node->result_count, m->depth);
    end(m, eddy_build_int(m->b, join), m->depth);
  }
  begin(m, join);
}

static void enter_trip(machine *m, const eddy_node *loop, eddy_value *trip, eddy_value *goes_on,
                       eddy_value *const *carried, int body) {
  eddy_builder *b = m->b;
  eddy_value *has_room = EDDY_EMIT(b, LESS, EDDY_OPERANDS(trip, fetch(m, eddy_loop_limit(loop))));
  goes_on = EDDY_EMIT(b, BITWISE_AND, EDDY_OPERANDS(fetch(m, goes_on), has_room));
  assign(m, eddy_loop_carried(loop), carried, loop->result_count, m->depth);
  store(m, variable_of(m, eddy_loop_trip(loop)), m->depth, trip);
  branch(m, goes_on, body, body + 1);
}

static void cut_loop(machine *m, const eddy_node *loop) {
  int body = m->label_count;
  m->label_count += 2;
  enter_trip(m, loop, eddy_build_int(m->b, 0), eddy_loop_starts(loop), eddy_loop_firsts(loop),
             body);
  begin(m, body);
  cut_block(m, eddy_loop_body(loop));
  eddy_value *trip = eddy_plus(m->b, fetch(m, eddy_loop_trip(loop)), eddy_build_int(m->b, 1));
  enter_trip(m, loop, trip, eddy_loop_goes_on(loop), eddy_loop_nexts(loop), body);
  begin(m, body + 1);
  for (int i = 0; i < loop->result_count; i++)
    m->variables[loop->results[i]->id] = variable_of(m, eddy_loop_carried(loop)[i]);
}

static void copy_node(const machine *m, const eddy_node *node) {
  fetch_uses(m, node, node->block);
  if (m->b->status) return;
  const eddy_node *copy = eddy_node_clone(node, m->copies, m->b->block, NULL);
  for (int i = 0; i < node->result_count; i++) m->made[node->results[i]->id] = copy->results[i];
}

static void cut_block(machine *m, const eddy_block *block) {
  for (const eddy_node *node = block->first; node && !m->b->status; node = node->next) {
    m->b->loc = node->loc;
    if (!eddy_calls(node, m->function))
      copy_node(m, node);
    else if (node->op == EDDY_OP_CALL)
      cut_call(m, node);
    else if (node->op == EDDY_OP_SWITCH)
      cut_switch(m, node);
    else
      cut_loop(m, node);
  }
}

/* ---- The loop ---- */

static void begin_trip(machine *m) {
  eddy_builder *b = m->b;
  eddy_move(b, (eddy_cursor){m->trip, NULL});
  eddy_type number = eddy_number_type(EDDY_I64);
  eddy_block_add_argument(m->trip, number);
  m->label = eddy_block_add_argument(m->trip, number);
  m->depth = m->next_depth = eddy_block_add_argument(m->trip, number);
  m->deeper = eddy_plus(b, m->depth, eddy_build_int(b, 1));
  m->return_label = new_variable(m, number);
  eddy_value *room = eddy_build_one(b, EDDY_OP_LIST_LENGTH, m->return_label);
  eddy_build_switch(b, EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(room, m->deeper)), m->growth,
                    eddy_block_create(m->trip));
  eddy_value *fits = EDDY_EMIT(b, LESS, EDDY_OPERANDS(room, eddy_build_int(b, EDDY_MOST_DEPTH)));
  eddy_build_check(b, fits, "RecursionError RuntimeError:maximum recursion depth exceeded", NULL);
}

static void end_trip(const machine *m) {
  eddy_builder *b = m->b;
  eddy_yield(b, EDDY_EMIT(b, GREATER_EQUAL, EDDY_OPERANDS(m->next_depth, eddy_build_int(b, 0))));
  eddy_yield(b, m->label);
  eddy_leave_block(b, m->outside, m->next_depth);
}

void eddy_call_by_loop(eddy_builder *b, eddy_node *call, const eddy_node *function) {
  eddy_arena *arena = &b->module->scratch;
  eddy_block *body = eddy_function_body(function);
  eddy_resolve_block(body);
  int ids = b->module->value_count;
  machine m = {.b = b,
               .function = function,
               .outside = {call->block, call},
               .trip = eddy_block_create(call->block),
               .label_count = ENTRY + 1,
               .copies = EDDY_NEW(arena, eddy_value *, ids),
               .made = EDDY_NEW(arena, eddy_value *, ids),
               .variables = EDDY_NEW(arena, eddy_value *, ids),
               .results = EDDY_NEW(arena, eddy_value *, call->result_count)};
  m.growth = eddy_block_create(m.trip);
  b->loc = call->loc;
  begin_trip(&m);
  for (int i = 0; i < call->result_count; i++)
    m.results[i] = new_variable(&m, call->results[i]->type);
  begin(&m, ENTRY);
  cut_block(&m, body);
  b->loc = call->loc;
  for (int i = 0; i < call->result_count; i++)
    store(&m, m.results[i], m.depth, fetch(&m, body->yields[i]));
  end(&m, load(&m, m.return_label, m.depth), eddy_minus(b, m.depth, eddy_build_int(b, 1)));
  end_trip(&m);

  eddy_value *zero = eddy_build_int(b, 0);
  for (int i = 1; i < call->operand_count; i++)
    store(&m, variable_of(&m, body->arguments[i]), zero, eddy_resolve(call->operands[i]));
  eddy_value *firsts[] = {eddy_build_int(b, INT64_MAX), eddy_build_bool(b, true),
                          eddy_build_int(b, ENTRY), zero};
  eddy_build_while(b, firsts, 4, m.trip);
  for (int i = 0; i < call->result_count && !b->status; i++)
    eddy_replace(call->results[i], load(&m, m.results[i], zero));
  if (!b->status) eddy_node_unlink(call);
}
