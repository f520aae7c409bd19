/* Loop predication: the checks that an innermost loop over single elements need not make. An index
   that is affine in the trip is in range on every trip if it is on the first and the last, which
   becomes a guard. Where that fails, the copy of the loop with all its checks runs. */
#include "analysis/affine.h"
#include "lower/lowering.h"

enum { MOST_NODES = 300, MOST_TRIPS = 1 << 24 /* without a poll */ };

/* An affine value on the first trip and on the last. */
typedef struct {
  const eddy_value *value;
  eddy_expr ends[2];
} interval;

typedef struct {
  eddy_lowering *l;
  const eddy_block *body;
  interval *intervals;
  eddy_expr *guards;
  int interval_count, guard_count;
} proof;

/* Far too many if any does more than scalar work. */
static int count_scalar_nodes(const eddy_block *block) {
  int count = 0;
  EDDY_EACH_NODE (node, block) {
    bool is_scalar = node->op != EDDY_OP_WHILE &&
                     (node->op != EDDY_OP_STORE || node->operands[0]->type.rank == 0);
    for (int i = 0; i < node->result_count && node->op != EDDY_OP_PICK; i++)
      is_scalar &= eddy_is_scalar(node->results[i]->type);
    for (int i = 0; i < node->operand_count && node->op != EDDY_OP_PICK; i++)
      is_scalar &= !eddy_is_array(node->operands[i]->type) || !node->operands[i]->type.rank;
    count += is_scalar && !eddy_has_flag(node, EDDY_OUTPUT | EDDY_TRANSFERS) ? 1 : MOST_NODES + 1;
    for (int i = 0; i < node->block_count; i++) count += count_scalar_nodes(node->blocks[i]);
    if (count > MOST_NODES) break;
  }
  return count;
}

static void require(proof *p, eddy_expr holds) {
  EDDY_PUSH(p->l->lir->arena, p->guards, p->guard_count, holds);
}

static eddy_evolution evolution_of(const proof *p, const eddy_value *value) {
  return eddy_evolution_in(p->l->evolutions, p->body, value);
}

/* Each step has to be modest, so that the next cannot overflow. */
static interval add_interval(proof *p, interval added) {
  for (int end = 0; end < 2; end++) require(p, EDDY_CALL_OF(p->l->lir, IS_MODEST, added.ends[end]));
  EDDY_PUSH(p->l->lir->arena, p->intervals, p->interval_count, added);
  return added;
}

static interval interval_of(proof *p, const eddy_value *value) {
  for (int i = 0; i < p->interval_count; i++)
    if (p->intervals[i].value == value) return p->intervals[i];
  if (value->block != p->body) {
    eddy_expr invariant = eddy_expr_of(p->l, value);
    return add_interval(p, (interval){value, {invariant, invariant}});
  }
  const eddy_node *node = value->node;
  if (node->op == EDDY_OP_CAST) return interval_of(p, node->operands[0]);
  interval a = interval_of(p, node->operands[0]), b = interval_of(p, node->operands[1]);
  interval made = {.value = value};
  for (int end = 0; end < 2; end++)
    made.ends[end] = eddy_let(p->l->lir, eddy_scalar(p->l->lir, node->op, EDDY_PLAIN_FORM, EDDY_I64,
                                                     a.ends[end], b.ends[end]));
  return add_interval(p, made);
}

/* The size of the picked axis, if a chain of picks leads back to an array from before the loop. */
static eddy_expr size_before_loop(const proof *p, const eddy_node *pick) {
  const eddy_value *array = pick->operands[0];
  int64_t axis = eddy_axis_of(pick);
  for (; array->block == p->body; array = array->node->operands[0]) {
    if (!eddy_is_op(array, EDDY_OP_PICK)) return NULL;
    axis += axis >= eddy_axis_of(array->node);
  }
  return eddy_descriptor_of(p->l, array)->sizes[axis];
}

static bool can_prove_index(proof *p, const eddy_node *node) {
  if (node->op != EDDY_OP_PICK || !node->may_fail || !size_before_loop(p, node) ||
      evolution_of(p, node->operands[1]) == EDDY_IRREGULAR)
    return false;
  int64_t known;
  return !eddy_constant_int(node->operands[1], &known) || known >= 0;
}

static void prove(proof *p, const eddy_node *node) {
  if (can_prove_index(p, node)) {
    interval index = interval_of(p, node->operands[1]);
    for (int end = 0; end < 2; end++)
      require(p, EDDY_CALL_OF(p->l->lir, WITHIN, index.ends[end], size_before_loop(p, node)));
  } else if (eddy_has_flag(node, EDDY_TESTS_OVERFLOW) &&
             evolution_of(p, node->operands[0]) != EDDY_IRREGULAR &&
             evolution_of(p, node->operands[1]) != EDDY_IRREGULAR) {
    for (int i = 0; i < 2; i++) interval_of(p, node->operands[i]);
  } else {
    return;
  }
  p->l->is_proved[node->results[0]->id] = true;
}

bool eddy_predicate_loop(eddy_lowering *l, const eddy_node *loop) {
  eddy_lir *lir = l->lir;
  proof p = {l, .body = eddy_loop_body(loop)};
  const eddy_value *limit = eddy_loop_limit(loop);
  if (count_scalar_nodes(p.body) > MOST_NODES || limit->sizes[0] == INT64_MAX) return false;
  bool pays = false; /* only an index that varies also bounds the number of trips */
  EDDY_EACH_NODE (node, p.body)
    pays |= can_prove_index(&p, node) && evolution_of(&p, node->operands[1]) == EDDY_AFFINE;
  if (!pays) return false;

  eddy_expr last = eddy_minus(lir, eddy_expr_of(l, limit), eddy_int(lir, 1));
  require(&p, eddy_operate(lir, EDDY_IS_BELOW, last, eddy_int(lir, MOST_TRIPS)));
  add_interval(&p, (interval){eddy_loop_trip(loop), {eddy_int(lir, 0), last}});
  EDDY_EACH_NODE (node, p.body) prove(&p, node);
  eddy_open_stmt(lir, (eddy_stmt){.kind = EDDY_STMT_VERSIONED});
  for (int i = 0; i < p.guard_count; i++) eddy_guard(lir, p.guards[i]);
  lir->has_element_loops = true;
  return true;
}
