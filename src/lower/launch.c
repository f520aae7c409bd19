/* Where a nest runs: in place, as a function, or on threads. */
#include <limits.h>

#include "lower/lowering.h"

enum {
  ALWAYS_INLINE = 16,      /* elements */
  MOST_INLINE = 2048,      /* in elements times cost; a larger nest is a function of its own */
  THREAD_WORK = 800000,    /* in bytes times cost */
  UNINTERRUPTED = 1 << 23, /* elements; so that Ctrl-C leaves no modest argument half written */
};

static bool is_at_most(eddy_expr count, int64_t most) {
  return eddy_is_known(count) && count->value >= 0 && count->value <= most;
}

/* Threads that share a reduced axis each leave a partial result, for which only a scalar has room.
 */
static bool can_merge_parts(const eddy_nest *nest) {
  for (int i = 0; i < nest->stmt_count; i++) {
    const eddy_nest_stmt *stmt = &nest->stmts[i];
    if (stmt->kind == EDDY_NEST_ARGREDUCE ||
        (stmt->kind == EDDY_NEST_REDUCE && eddy_is_array(stmt->target.type)))
      return false;
  }
  return true;
}

/* How many pieces the threads can share; NULL if they cannot. */
static eddy_expr share_out(eddy_lir *lir, const eddy_nest *nest, eddy_schedule *s) {
  if (!s->unrolled_from || nest->stmts[0].kind == EDDY_NEST_SCATTER ||
      (!s->kept_count && !can_merge_parts(nest)))
    return NULL;
  eddy_expr size = s->sizes[s->axes[0]];
  bool in_bands =
      s->count == 1 || nest->ring.source || (s->reduces == EDDY_BY_COLUMNS && s->kept_count == 1);
  if (in_bands && is_at_most(size, 2 * EDDY_BAND - 1)) return NULL;
  eddy_expr band = eddy_int(lir, in_bands ? EDDY_BAND : 1);
  s->part = EDDY_CALL_OF(lir, PART, NULL);
  s->begin = eddy_multiply(lir, EDDY_CALL_OF(lir, BEGIN, NULL), band);
  s->end = eddy_multiply(lir, EDDY_CALL_OF(lir, END, NULL), band);
  if (in_bands) s->end = EDDY_CALL_OF(lir, LEAST, s->end, size);
  return eddy_operate(lir, EDDY_OVER, eddy_plus(lir, size, eddy_int(lir, band->value - 1)), band);
}

static void build(eddy_lowering *l, const eddy_nest *nest, eddy_schedule s, eddy_stmt task) {
  eddy_open_stmt(l->lir, task);
  if (s.end) s.end = eddy_let(l->lir, s.end);
  if (s.run)
    s.fuel = eddy_mutable(l->lir, eddy_value_of(EDDY_I64), eddy_int(l->lir, UNINTERRUPTED));
  l->building = (eddy_nest_state){.nest = nest, .innermost = INT_MAX};
  eddy_build_loops(l, nest, &s);
  l->building.nest = NULL;
  eddy_close(l->lir);
}

/* Versioning makes the general copy of a nest. Only flat loops and lanes are not worth copying, so
   they get a plain schedule to fall back on. */
static void build_versioned(eddy_lowering *l, const eddy_nest *nest, eddy_schedule s,
                            eddy_stmt task) {
  eddy_lir *lir = l->lir;
  eddy_expr yes = eddy_int(lir, 1);
  eddy_open_stmt(lir, (eddy_stmt){.kind = EDDY_STMT_VERSIONED});
  bool falls_back = s.is_flat || s.reduces == EDDY_BY_LANES;
  eddy_stmt *branch =
      falls_back ? eddy_open_if(lir, eddy_versioned(lir, yes, eddy_int(lir, 0))) : NULL;
  build(l, nest, s, task);
  if (branch && l->building.guard_count) {
    eddy_schedule plain = eddy_schedule_for(l, nest, true);
    plain.run = s.run;
    eddy_open_else(lir, branch);
    build(l, nest, plain, (eddy_stmt){EDDY_STMT_NEST, .task.is_outlined = yes});
  }
  eddy_close_all(lir, 1 + falls_back);
}

void eddy_lower_nest(eddy_lowering *l, const eddy_nest *nest) {
  eddy_lir *lir = l->lir;
  eddy_expr count = eddy_count_of(l, nest->sizes, nest->rank), one = eddy_int(lir, 1);
  if (eddy_is_exactly(count, 0) && nest->reduced < 0) return;
  eddy_expr cost = eddy_multiply(lir, count, eddy_int(lir, nest->cost));
  eddy_expr work = eddy_multiply(lir, cost, eddy_int(lir, eddy_widest_item(nest)));
  bool is_inline =
      is_at_most(count, ALWAYS_INLINE) ||
      (!lir->is_long && is_at_most(count, MOST_INLINE) && is_at_most(cost, MOST_INLINE));
  eddy_schedule s = eddy_schedule_for(l, nest, false);
  if (!is_at_most(count, UNINTERRUPTED)) s.run = eddy_let(lir, EDDY_CALL_OF(lir, RUN, NULL));

  eddy_stmt task = {EDDY_STMT_NEST,
                    .task.is_outlined = eddy_versioned(lir, eddy_int(lir, !is_inline), one)};
  eddy_expr is_large = eddy_operate(lir, EDDY_IS_AT_MOST, eddy_int(lir, THREAD_WORK), work);
  if (l->target->threads > 1 && !is_inline && !eddy_is_exactly(is_large, 0) &&
      !is_at_most(count, EDDY_TOO_FEW_FOR_THREADS))
    task.task.pieces = share_out(lir, nest, &s);
  if (task.task.pieces) {
    task.task.is_large = is_large;
    task.task.parts = eddy_mutable(lir, one->type, one);
  }
  build_versioned(l, nest, s, task);

  if (is_at_most(count, EDDY_FUEL / 4 - 1)) {
    eddy_charge(l, count);
  } else {
    EDDY_DO(lir, CHARGE, count);
    EDDY_DO(lir, POLL, NULL);
  }
  eddy_merge_parts(l, nest, task.task.parts);
}
