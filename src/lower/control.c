/* Out of SSA form, for switches, tries and loops. What passes through one lives in variables that
   each block assigns at its end: a counted reference, or for a small array the elements themselves.
 */
#include "analysis/effects.h"
#include "lower/lowering.h"

static bool is_by_value(const eddy_lowering *l, const eddy_value *value) {
  return eddy_plan_for(&l->plan, value)->by_value;
}

static eddy_descriptor *declare_variables(eddy_lowering *l, eddy_value *const *values, int count) {
  eddy_descriptor *variables = EDDY_NEW(l->lir->arena, eddy_descriptor, count);
  for (int i = 0; i < count; i++) {
    const eddy_value_plan *plan = eddy_plan_for(&l->plan, values[i]);
    variables[i] =
        plan->by_value ? eddy_on_stack(l, values[i]) : eddy_declare_descriptor(l, values[i]);
    if (plan->by_value && plan->has_origin)
      variables[i].origin = eddy_mutable(l->lir, eddy_handle_of(EDDY_LIR_ARRAY), NULL);
  }
  return variables;
}

/* A parallel copy: its assignments take effect at once, since one may read what another writes. */
typedef struct {
  eddy_expr *pairs;
  int count;
} parallel_copy;

static void assign(eddy_lowering *l, parallel_copy *all, eddy_expr to, eddy_expr from) {
  if (eddy_is_known(to) || eddy_equal(to, from)) return;
  if (!eddy_is_known(from)) from = eddy_let_as(l->lir, to->type, from);
  EDDY_PUSH(l->lir->arena, all->pairs, all->count, to);
  EDDY_PUSH(l->lir->arena, all->pairs, all->count, from);
}

static void assign_reference(eddy_lowering *l, parallel_copy *all, const eddy_descriptor *to,
                             const eddy_descriptor *from) {
  assign(l, all, to->value, from->value);
  if (!eddy_is_array(to->type)) return;
  assign(l, all, to->buffer, from->buffer);
  assign(l, all, to->read_only, from->read_only);
  for (int axis = 0; axis < to->type.rank; axis++) {
    assign(l, all, to->sizes[axis], from->sizes[axis]);
    if (!to->is_dense) assign(l, all, to->strides[axis], from->strides[axis]);
  }
}

static void commit(eddy_lowering *l, parallel_copy *all) {
  for (int i = 0; i < all->count; i += 2) eddy_assign(l->lir, all->pairs[i], all->pairs[i + 1]);
  *all = (parallel_copy){0};
}

/* `targets` are the values that the variables stand for. A source that lies in one of those is
   copied aside first. */
static void copy_elements(eddy_lowering *l, eddy_value *const *targets,
                          const eddy_descriptor *variables, eddy_value *const *sources, int count) {
  eddy_descriptor *aside = EDDY_NEW(l->lir->arena, eddy_descriptor, count);
  for (int i = 0; i < count; i++) {
    const eddy_value *root = eddy_root_of(sources[i]);
    if (!is_by_value(l, targets[i]) || sources[i] == targets[i] || root->node || targets[i]->node ||
        root->block != targets[i]->block)
      continue;
    aside[i] = eddy_on_stack(l, targets[i]);
    eddy_copy_into(l, sources[i], aside[i], (eddy_access){0});
  }
  for (int i = 0; i < count; i++)
    if (is_by_value(l, targets[i]) && sources[i] != targets[i] && !aside[i].value)
      eddy_copy_into(l, sources[i], variables[i], (eddy_access){targets[i], true, true});
  eddy_flush(l);
  for (int i = 0; i < count; i++)
    if (aside[i].value) eddy_copy_from_aside(l, sources[i], aside[i], variables[i]);
}

/* Puts values into variables, and releases what is dead before `when`. */
static void hand_over(eddy_lowering *l, const eddy_block *block, eddy_value *const *targets,
                      const eddy_descriptor *variables, eddy_value *const *sources, int count,
                      int when) {
  parallel_copy all = {0};
  copy_elements(l, targets, variables, sources, count);
  for (int i = 0; i < count; i++) {
    eddy_descriptor *source = eddy_descriptor_of(l, sources[i]);
    if (is_by_value(l, targets[i])) {
      assign(l, &all, variables[i].origin, source->origin);
      continue;
    }
    bool moves = source->is_owner && sources[i]->block == block &&
                 eddy_plan_for(&l->plan, sources[i])->last_use < when;
    if (moves)
      source->is_owner = false;
    else
      eddy_retain(l, source);
    assign_reference(l, &all, &variables[i], source);
  }
  eddy_release_dead(l, when);
  commit(l, &all);
}

/* A result that was copied by value and now needs counted memory, or is an argument after all. */
static void define_escaping(eddy_lowering *l, const eddy_node *node, const eddy_value *result,
                            const eddy_descriptor *copy) {
  eddy_lir *lir = l->lir;
  eddy_descriptor counted = eddy_declare_descriptor(l, result),
                  fresh = eddy_new_descriptor(l, result);
  parallel_copy all = {0};
  eddy_stmt *branch = eddy_open_if(lir, copy->origin);
  eddy_descriptor argument = eddy_read_slot(l, result, copy->origin);
  eddy_retain(l, &argument);
  assign_reference(l, &all, &counted, &argument);
  commit(l, &all);
  eddy_open_else(lir, branch);
  eddy_allocate(l, node, &fresh, true);
  eddy_do(lir, EDDY_TYPED_CALL(lir, COPY, result->type.dtype, fresh.value, copy->value,
                               eddy_int(lir, eddy_constant_count(result))));
  assign_reference(l, &all, &counted, &fresh);
  commit(l, &all);
  eddy_close(lir);
  counted.origin = copy->origin;
  eddy_define(l, result, counted);
}

static void define_results(eddy_lowering *l, const eddy_node *node, eddy_value *const *targets,
                           const eddy_descriptor *variables) {
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *result = node->results[i];
    if (is_by_value(l, targets[i]) && eddy_plan_for(&l->plan, result)->escapes)
      define_escaping(l, node, result, &variables[i]);
    else
      eddy_define(l, result, variables[i]);
  }
}

static int line_of(const eddy_lowering *l, const eddy_node *node) {
  return node->loc.file && l->target->names_lines ? node->loc.line : 0;
}

static eddy_block_state state_within(const eddy_block_state *outer) {
  return (eddy_block_state){.unwinds = outer->unwinds, .unwinds_into = outer};
}

/* Static branch prediction: a total is seldom NaN. The gradient of each product has such a test. */
static bool tests_total_for_nan(const eddy_value *condition) {
  while (eddy_is_op(condition, EDDY_OP_CAST)) condition = condition->node->operands[0];
  return eddy_is_op(condition, EDDY_OP_ISNAN) &&
         eddy_is_op(condition->node->operands[0], EDDY_OP_REDUCE);
}

void eddy_lower_arms(eddy_lowering *l, const eddy_node *node) {
  eddy_block_state *outer = l->block;
  const eddy_descriptor *variables = declare_variables(l, node->results, node->result_count);
  bool is_try = node->op == EDDY_OP_TRY;
  eddy_stmt *branch = is_try ? eddy_open_stmt(l->lir, (eddy_stmt){.kind = EDDY_STMT_TRY})
                             : eddy_open_if(l->lir, eddy_expr_of(l, eddy_switch_condition(node)));
  branch->line = is_try ? 0 : line_of(l, node);
  branch->is_rare = !is_try && l->lir->is_long && tests_total_for_nan(eddy_switch_condition(node));
  for (int i = 0; i < 2; i++) {
    const eddy_block *arm = node->blocks[i];
    eddy_block_state state =
        is_try && !i ? (eddy_block_state){.unwinds = true} : state_within(outer);
    l->block = &state;
    if (i) eddy_open_else(l->lir, branch);
    eddy_lower_nodes(l, arm);
    if (!eddy_block_always_fails(arm))
      hand_over(l, arm, node->results, variables, arm->yields, arm->yield_count, INT32_MAX);
    eddy_flush(l);
  }
  eddy_close(l->lir);
  l->block = outer;
  define_results(l, node, node->results, variables);
}

static void lower_trips(eddy_lowering *l, const eddy_node *loop, const eddy_descriptor *variables,
                        eddy_expr is_brief) {
  eddy_lir *lir = l->lir;
  const eddy_block *body = eddy_loop_body(loop);
  eddy_block_state state = state_within(l->block), *outer = l->block;
  int64_t outer_work = l->work;
  const eddy_var *trip = eddy_new_var(lir, eddy_value_of(EDDY_I64), EDDY_VAR_COUNTER);
  eddy_stmt *trips = eddy_open_stmt(
      lir, (eddy_stmt){EDDY_STMT_TRIPS, .var = trip, .line = line_of(l, loop),
                       .trips = {eddy_expr_of(l, eddy_loop_limit(loop)), NULL, is_brief}});
  l->block = &state;
  l->work = 1;
  eddy_define_scalar(l, eddy_loop_trip(loop), eddy_use(lir, trip));
  for (int i = 0; i < loop->result_count; i++)
    eddy_define(l, eddy_loop_carried(loop)[i], variables[i]);
  eddy_lower_nodes(l, body);
  eddy_expr goes_on = eddy_expr_of(l, eddy_loop_goes_on(loop));
  if (!eddy_is_known(goes_on)) goes_on = eddy_let(lir, goes_on);
  hand_over(l, body, eddy_loop_carried(loop), variables, eddy_loop_nexts(loop), loop->result_count,
            INT32_MAX);
  eddy_leave_if(lir, eddy_not(lir, goes_on), EDDY_STMT_BREAK);
  eddy_close(lir);
  trips->trips.work = eddy_int(lir, l->work);
  l->block = outer;
  l->work = outer_work;
}

/* A list that gains an item in each of a known number of trips gets its room at once, unless it
   may be a queue, which needs room only for what it holds. */
static void reserve_items(eddy_lowering *l, const eddy_node *loop) {
  const eddy_block *body = eddy_loop_body(loop);
  const eddy_value *limit = eddy_loop_limit(loop);
  int64_t goes_on;
  if (!eddy_constant_int(eddy_loop_goes_on(loop), &goes_on) || limit->sizes[0] == INT64_MAX ||
      eddy_block_has_op(body, EDDY_OP_LIST_POP))
    return;
  EDDY_EACH_NODE (node, body)
    if (node->op == EDDY_OP_LIST_APPEND && node->operands[0]->block != body)
      EDDY_DO(l->lir, RESERVE, eddy_input(l, node, 0)->value, eddy_expr_of(l, limit));
}

void eddy_lower_loop(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  eddy_value *const *carried = eddy_loop_carried(node);
  const eddy_descriptor *variables = declare_variables(l, carried, node->result_count);
  hand_over(l, node->block, carried, variables, eddy_loop_firsts(node), node->result_count,
            2 * l->block->position + 1);
  eddy_expr no = eddy_int(lir, 0), limit = eddy_expr_of(l, eddy_loop_limit(node));
  eddy_open_if(lir, eddy_operate(lir, EDDY_AND, eddy_expr_of(l, eddy_loop_starts(node)),
                                 eddy_operate(lir, EDDY_IS_BELOW, eddy_int(lir, 0), limit)));
  reserve_items(l, node);
  bool is_predicated = eddy_predicate_loop(l, node);
  lower_trips(l, node, variables, is_predicated ? eddy_versioned(lir, eddy_int(lir, 1), no) : no);
  eddy_close_all(lir, 1 + is_predicated);
  define_results(l, node, carried, variables);
}
