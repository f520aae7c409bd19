/* The accumulators of a nest's reductions: how they start, grow, merge and end. */
#include "lower/lowering.h"
#include "runtime/identity.h"

/* The statements that have accumulators of their own. */
#define EACH_ACCUMULATOR(i, stmt, nest)                                                            \
  for (int i = 0; i < (nest)->stmt_count; i++)                                                     \
    for (const eddy_nest_stmt *stmt = &(nest)->stmts[i];                                           \
         stmt && eddy_accumulates(stmt) && !stmt->borrows; stmt = NULL)

static eddy_dtype dtype_of(const eddy_nest_stmt *stmt) { return stmt->source->type.dtype; }

static eddy_expr start_of(eddy_lir *lir, const eddy_nest_stmt *stmt) {
  eddy_slot start = eddy_reduce_start((eddy_scalar_op)eddy_combiner_of(stmt->node), dtype_of(stmt));
  return eddy_literal(lir, dtype_of(stmt), &start);
}

static eddy_expr combined(eddy_lir *lir, const eddy_nest_stmt *stmt, eddy_expr a, eddy_expr b) {
  eddy_op op = eddy_combiner_of(stmt->node);
  bool runs = eddy_is_float(stmt->source->type) && eddy_is_extremum((eddy_scalar_op)op);
  return eddy_scalar(lir, op, runs ? EDDY_RUNNING_FORM : EDDY_PLAIN_FORM, dtype_of(stmt), a, b);
}

static eddy_expr beats(eddy_lir *lir, const eddy_nest_stmt *stmt, eddy_expr a, eddy_expr best) {
  return eddy_combiner_of(stmt->node) == EDDY_OP_MAXIMUM ? EDDY_CALL_OF(lir, ABOVE, a, best)
                                                         : EDDY_CALL_OF(lir, BELOW, a, best);
}

static bool is_float_sum(const eddy_nest_stmt *stmt) {
  return eddy_combiner_of(stmt->node) == EDDY_OP_ADD && eddy_is_float(stmt->source->type);
}

bool eddy_has_float_sums(const eddy_nest *nest) {
  EACH_ACCUMULATOR(i, stmt, nest) if (is_float_sum(stmt)) return true;
  return false;
}

static eddy_expr declare(eddy_lir *lir, eddy_dtype dtype, int lanes) {
  return lanes ? eddy_stack_array(lir, dtype, lanes)
               : eddy_mutable(lir, eddy_value_of(dtype), NULL);
}

eddy_accumulators eddy_declare_accumulators(eddy_lowering *l, int lanes, bool is_long) {
  eddy_accumulators all = {0};
  EACH_ACCUMULATOR(i, stmt, l->building.nest) {
    eddy_accumulator *made = &all.of[i];
    made->value = declare(l->lir, dtype_of(stmt), lanes);
    if (stmt->kind == EDDY_NEST_ARGREDUCE) made->position = declare(l->lir, EDDY_I64, lanes);
    if (is_long && is_float_sum(stmt)) made->high = declare(l->lir, EDDY_F64, lanes);
    if (made->high && dtype_of(stmt) == EDDY_F64) made->low = declare(l->lir, EDDY_F64, lanes);
  }
  return all;
}

static eddy_expr lane_of(eddy_lir *lir, eddy_expr array, eddy_expr lane) {
  return array ? eddy_load(lir, array, lane, EDDY_LOAD_VOLATILE) : NULL;
}

eddy_accumulators eddy_accumulators_at(eddy_lowering *l, const eddy_accumulators *arrays,
                                       eddy_expr lane) {
  eddy_accumulators all = {0};
  EACH_ACCUMULATOR(i, stmt, l->building.nest) {
    const eddy_accumulator *a = &arrays->of[i];
    all.of[i] =
        (eddy_accumulator){lane_of(l->lir, a->value, lane), lane_of(l->lir, a->position, lane),
                           lane_of(l->lir, a->high, lane), lane_of(l->lir, a->low, lane)};
  }
  return all;
}

void eddy_start_accumulators(eddy_lowering *l, const eddy_accumulators *all) {
  EACH_ACCUMULATOR(i, stmt, l->building.nest) {
    const eddy_accumulator *a = &all->of[i];
    eddy_expr others[] = {a->position, a->high, a->low};
    eddy_assign(l->lir, a->value, start_of(l->lir, stmt));
    for (int k = 0; k < 3; k++)
      if (others[k]) eddy_assign(l->lir, others[k], eddy_int(l->lir, 0));
  }
}

void eddy_accumulate(eddy_lowering *l, const eddy_nest_stmt *stmt, const eddy_accumulator *into,
                     eddy_expr element, const eddy_expr *index) {
  eddy_lir *lir = l->lir;
  /* Read and written whatever the outcome, or the compiler would make a branch of it. */
  eddy_expr old = eddy_let(lir, into->value);
  if (!into->position) {
    eddy_assign(lir, into->value, combined(lir, stmt, old, element));
    return;
  }
  eddy_expr where = eddy_let(lir, into->position);
  eddy_expr wins = eddy_let(lir, beats(lir, stmt, element, old));
  eddy_expr mask =
      eddy_let(lir, eddy_minus(lir, eddy_int(lir, 0), EDDY_CALL_OF(lir, CONVERT, wins)));
  eddy_expr taken = eddy_operate(lir, EDDY_BIT_AND, index[eddy_axis_of(stmt->node)], mask);
  eddy_expr kept =
      eddy_operate(lir, EDDY_BIT_AND, where, eddy_operate(lir, EDDY_BIT_NOT, mask, NULL));
  eddy_assign(lir, into->position, eddy_operate(lir, EDDY_BIT_OR, taken, kept));
  bool is_chain =
      eddy_is_known(index[eddy_axis_of(stmt->node)]) && eddy_is_float(stmt->source->type);
  eddy_assign(lir, into->value,
              is_chain ? EDDY_TYPED_CALL(lir, MASKED, dtype_of(stmt), mask, element, old)
                       : eddy_select(lir, old->type, wins, element, old));
}

void eddy_carry_sums(eddy_lowering *l, const eddy_accumulators *all) {
  eddy_lir *lir = l->lir;
  EACH_ACCUMULATOR(i, stmt, l->building.nest) {
    const eddy_accumulator *a = &all->of[i];
    if (!a->high) continue;
    if (a->low)
      eddy_assign(
          lir, a->low,
          eddy_plus(lir, a->low, EDDY_TYPED_CALL(lir, SUM_ERROR, EDDY_F64, a->high, a->value)));
    eddy_assign(lir, a->high, eddy_plus(lir, a->high, a->value));
    eddy_assign(lir, a->value, eddy_int(lir, 0));
  }
}

/* The best lane wins, and of equal ones that with the first position. */
static void fold_argreduce(eddy_lowering *l, const eddy_nest_stmt *stmt,
                           const eddy_accumulator *lanes, eddy_expr lane,
                           const eddy_accumulator *best) {
  eddy_lir *lir = l->lir;
  eddy_expr value = lane_of(lir, lanes->value, lane),
            position = lane_of(lir, lanes->position, lane);
  eddy_expr wins_tie =
      eddy_operate(lir, EDDY_BIT_AND, eddy_not(lir, beats(lir, stmt, best->value, value)),
                   eddy_operate(lir, EDDY_IS_BELOW, position, best->position));
  eddy_expr wins =
      eddy_let(lir, eddy_operate(lir, EDDY_BIT_OR, beats(lir, stmt, value, best->value), wins_tie));
  eddy_assign(lir, best->value, eddy_select(lir, value->type, wins, value, best->value));
  eddy_assign(lir, best->position,
              eddy_select(lir, position->type, wins, position, best->position));
}

void eddy_fold_lanes(eddy_lowering *l, const eddy_accumulators *lanes, int count,
                     const eddy_accumulators *into) {
  eddy_lir *lir = l->lir;
  EACH_ACCUMULATOR(i, stmt, l->building.nest) {
    eddy_expr array = lanes->of[i].value, value = into->of[i].value, end = eddy_int(lir, count);
    eddy_dtype dtype = dtype_of(stmt);
    if (stmt->kind == EDDY_NEST_REDUCE && eddy_is_float(stmt->source->type) &&
        count * eddy_dtypes[dtype].size >= 16) {
      eddy_expr folded =
          eddy_scalar(lir, eddy_combiner_of(stmt->node), EDDY_FOLD_FORM, dtype, array, end);
      eddy_assign(lir, value, combined(lir, stmt, value, folded));
      continue;
    }
    eddy_expr lane = eddy_open_nest_loop(l, eddy_int(lir, 0), end, 1, false);
    if (stmt->kind == EDDY_NEST_ARGREDUCE)
      fold_argreduce(l, stmt, &lanes->of[i], lane, &into->of[i]);
    else
      eddy_assign(lir, value, combined(lir, stmt, value, lane_of(lir, array, lane)));
    eddy_close(lir);
  }
}

static eddy_expr result_of(eddy_lir *lir, const eddy_nest_stmt *stmt, const eddy_accumulator *a) {
  if (a->low) return EDDY_TYPED_CALL(lir, COMPENSATED, EDDY_F64, a->high, a->low);
  if (a->high) return EDDY_TYPED_CALL(lir, CONVERT, dtype_of(stmt), a->high);
  return stmt->kind == EDDY_NEST_ARGREDUCE ? a->position : a->value;
}

void eddy_store_accumulators(eddy_lowering *l, const eddy_accumulators *all, const eddy_expr *index,
                             eddy_expr part) {
  const eddy_nest *nest = l->building.nest;
  eddy_expr kept[EDDY_MAX_RANK];
  for (int axis = 0, count = 0; axis < nest->rank; axis++)
    if (!(nest->reduced >> axis & 1)) kept[count++] = index[axis];
  eddy_carry_sums(l, all);
  for (int i = 0; i < nest->stmt_count; i++) {
    const eddy_nest_stmt *stmt = &nest->stmts[i];
    if (!eddy_accumulates(stmt)) continue;
    eddy_expr to = eddy_is_array(stmt->target.type) ? eddy_in_memory(l, &stmt->target, kept)
                                                    : lane_of(l->lir, stmt->target.value, part);
    eddy_assign(l->lir, to, result_of(l->lir, stmt, &all->of[i - stmt->borrows]));
  }
}

void eddy_merge_parts(eddy_lowering *l, const eddy_nest *nest, eddy_expr parts) {
  eddy_lir *lir = l->lir;
  for (int i = 0; i < nest->stmt_count; i++) {
    const eddy_nest_stmt *stmt = &nest->stmts[i];
    if (!eddy_accumulates(stmt) || eddy_is_array(stmt->target.type)) continue;
    eddy_expr first = lane_of(lir, stmt->target.value, eddy_int(lir, 0));
    eddy_expr value = parts ? eddy_mutable(lir, first->type, first) : eddy_let(lir, first);
    if (parts) {
      eddy_expr part = eddy_use(lir, eddy_open_for(lir, eddy_int(lir, 1), parts, 1, NULL)->var);
      eddy_assign(lir, value, combined(lir, stmt, value, lane_of(lir, stmt->target.value, part)));
      eddy_close(lir);
    }
    eddy_define_scalar(l, stmt->node->results[0], value);
  }
}
