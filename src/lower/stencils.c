/* A ring buffer for a stencil that overwrites its input, as in `u[1:-1] = u[:-2] + u[2:]`.

   The source would be written whole and then copied. Instead a row is copied as soon as no later
   row reads what it replaces, so the few rows in between stay in the cache. Rows go in bands, which
   threads may take in any order; those at the edge of a band wait for a second pass. */
#include "lower/lowering.h"

enum { LEAST_BYTES = 1 << 18, LEAST_ROW = 16, MOST_EDGE_ROWS = EDDY_BAND / 4 };

/* The array that a view is a block of, and at which of its rows the view starts. */
static const eddy_value *find_base(const eddy_lowering *l, const eddy_value *view,
                                   int64_t *out_row) {
  for (*out_row = 0; eddy_is_op(view, EDDY_OP_SLICE); view = view->node->operands[0]) {
    const eddy_axis_map *rows = eddy_descriptor_of(l, view)->map;
    if (!eddy_is_known(rows->offset) || !eddy_is_exactly(rows->steps[0], 1)) break;
    *out_row += rows->offset->value;
  }
  return view;
}

static bool find_reach(const eddy_lowering *l, const eddy_value *target, eddy_ring_buffer *ring) {
  int64_t target_row, row;
  const eddy_value *base = find_base(l, target, &target_row);
  for (int i = 0; i < l->pending.access_count; i++) {
    eddy_access access = l->pending.accesses[i];
    if (!eddy_may_overlap(&l->plan.aliases, access.array, target)) continue;
    if (access.writes || !access.in_step || find_base(l, access.array, &row) != base) return false;
    if (row - target_row > ring->ahead) ring->ahead = row - target_row;
    if (target_row - row > ring->behind) ring->behind = target_row - row;
  }
  return ring->ahead + ring->behind <= MOST_EDGE_ROWS;
}

bool eddy_store_through_ring(eddy_lowering *l, const eddy_node *store) {
  eddy_nest *nest = &l->pending;
  const eddy_value *target = store->operands[0], *source = store->operands[1];
  int rank = target->type.rank;
  eddy_ring_buffer ring = {.target = eddy_descriptor_of(l, target)};
  for (int i = 0; i < nest->stmt_count; i++)
    if (nest->stmts[i].kind == EDDY_NEST_COMPUTE && nest->stmts[i].source == source)
      ring.source = eddy_descriptor_of(l, source);
  if (!ring.source || rank < 2 || nest->has_store || nest->reuses ||
      (nest->reduced >= 0 && nest->reduced != ((int64_t)1 << rank) - 1) ||
      eddy_plan_for(&l->plan, source)->last_use != 2 * l->block->position ||
      eddy_constant_count(source) < LEAST_BYTES / eddy_dtypes[source->type.dtype].size ||
      source->sizes[0] < EDDY_BAND || source->sizes[rank - 1] < LEAST_ROW)
    return false;
  for (int axis = 0; axis < rank; axis++)
    if (source->sizes[axis] != target->sizes[axis]) return false;
  if (!find_reach(l, target, &ring)) return false;
  nest->ring = ring;
  eddy_flush(l);
  eddy_copy_into(l, source, *ring.target, (eddy_access){0});
  nest->ring = ring;
  nest->ring.is_second_pass = true;
  eddy_flush(l);
  return true;
}

static eddy_expr about_row(eddy_lir *lir, eddy_intrinsic which, const eddy_ring_buffer *ring,
                           eddy_expr row) {
  eddy_expr operands[] = {row, ring->source->sizes[0], eddy_int(lir, EDDY_BAND),
                          eddy_int(lir, ring->ahead), eddy_int(lir, ring->behind)};
  return eddy_intrinsic_of(lir, which, EDDY_I64, operands);
}

eddy_expr eddy_row_in_ring(eddy_lowering *l, const eddy_ring_buffer *ring, eddy_expr row) {
  return eddy_let(l->lir, about_row(l->lir, EDDY_IN_RING_ROW, ring, row));
}

void eddy_skip_inner_row(eddy_lowering *l, const eddy_ring_buffer *ring, eddy_expr row) {
  eddy_leave_if(l->lir, about_row(l->lir, EDDY_IN_IS_INNER_ROW, ring, row), EDDY_STMT_CONTINUE);
}

void eddy_drain_row(eddy_lowering *l, const eddy_ring_buffer *ring, eddy_expr row) {
  int rank = ring->source->type.rank;
  eddy_expr index[EDDY_MAX_RANK];
  row = eddy_plus(l->lir, row, eddy_int(l->lir, -ring->behind));
  eddy_open_if(l->lir, about_row(l->lir, EDDY_IN_IS_INNER_ROW, ring, row));
  index[0] = eddy_row_in_ring(l, ring, row);
  for (int axis = 1; axis < rank; axis++)
    index[axis] =
        eddy_open_nest_loop(l, eddy_int(l->lir, 0), ring->source->sizes[axis], 1, axis == rank - 1);
  eddy_expr from = eddy_in_memory(l, ring->source, index);
  index[0] = row;
  eddy_assign(l->lir, eddy_in_memory(l, ring->target, index), from);
  eddy_close_all(l->lir, rank);
}
