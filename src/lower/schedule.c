/* Loop scheduling: which loops of a nest are collapsed, which are unrolled, and how a reduction
 * runs. */
#include "lower/lowering.h"

enum {
  TINY = 4,            /* so many elements are written out one by one */
  MOST_UNROLLED = 240, /* in cost */
};

static bool is_reduced(const eddy_nest *nest, int axis) {
  return nest->reduced >= 0 && nest->reduced >> axis & 1;
}

static bool is_likely_repeated(eddy_expr size, eddy_expr whole) {
  return (eddy_is_exactly(size, 1) || size->is_likely_one) && !eddy_same_size(size, whole);
}

/* Dense, or as evenly spaced as the real parts of a dense complex array are. */
static bool is_evenly_spaced(const eddy_lowering *l, const eddy_descriptor *array) {
  eddy_expr next = NULL;
  for (int axis = array->type.rank; !array->is_dense && axis-- > 0;) {
    if (eddy_is_exactly(array->sizes[axis], 1)) continue;
    if (next && !eddy_equal(next, array->strides[axis])) return false;
    next = eddy_multiply(l->lir, array->strides[axis], array->sizes[axis]);
  }
  return true;
}

/* Whether one index can run through all of an array, as through a vector. */
static bool is_flat(const eddy_lowering *l, const eddy_nest *nest, const eddy_value *value,
                    bool computes) {
  const eddy_descriptor *array = eddy_descriptor_of(l, value);
  if (eddy_is_scalar(value->type)) return true;
  bool has_memory = !computes && !eddy_plan_for(&l->plan, value)->is_lazy;
  for (int axis = 0; axis < nest->rank; axis++)
    if (is_likely_repeated(array->sizes[axis], nest->sizes[axis]) &&
        (has_memory || array->sizes[axis]->is_likely_one))
      return false;
  if (has_memory) return is_evenly_spaced(l, array);
  const eddy_node *node = value->node;
  if (!eddy_has_flag(node, EDDY_EACH) && node->op != EDDY_OP_COPY) return node->op == EDDY_OP_FULL;
  for (int i = 0; i < node->operand_count; i++)
    if ((!i || node->operands[i] != node->operands[i - 1]) &&
        !is_flat(l, nest, node->operands[i], false))
      return false;
  return true;
}

static bool can_flatten(const eddy_lowering *l, const eddy_nest *nest) {
  if (nest->ring.source || (nest->reduced >= 0 && nest->reduced != ((int64_t)1 << nest->rank) - 1))
    return false;
  for (int i = 0; i < nest->stmt_count; i++) {
    const eddy_nest_stmt *stmt = &nest->stmts[i];
    if (stmt->kind == EDDY_NEST_SCATTER ||
        (!eddy_accumulates(stmt) && !is_evenly_spaced(l, &stmt->target)) ||
        (stmt->mask && !is_flat(l, nest, stmt->mask, false)) ||
        !is_flat(l, nest, stmt->source, stmt->kind == EDDY_NEST_COMPUTE))
      return false;
  }
  return true;
}

/* How many trips the loops from `first` on make, if that is a constant of some use; else a lot. */
static int64_t trips_from(const eddy_schedule *s, int first) {
  int64_t trips = 1;
  for (int k = first; k < s->count; k++) {
    eddy_expr size = s->sizes[s->axes[k]];
    if (!eddy_is_known(size) || size->value > INT16_MAX || (trips *= size->value) > INT16_MAX)
      return INT16_MAX;
  }
  return trips;
}

eddy_schedule eddy_schedule_for(eddy_lowering *l, const eddy_nest *nest, bool is_plain) {
  eddy_schedule s = {.is_plain = is_plain, .part = eddy_int(l->lir, 0)};
  int last = -1, long_axes = 0;
  for (int axis = 0; axis < nest->rank; axis++) {
    s.sizes[axis] = nest->sizes[axis];
    if (!eddy_is_exactly(s.sizes[axis], 1)) last = axis, long_axes++;
  }
  s.is_flat = !is_plain && long_axes > 1 && can_flatten(l, nest);
  if (s.is_flat) {
    for (int axis = 0; axis < last; axis++) {
      s.sizes[last] = eddy_multiply(l->lir, s.sizes[last], s.sizes[axis]);
      s.sizes[axis] = eddy_int(l->lir, 1);
    }
  }
  for (int reduced = 0; reduced < 2; reduced++) {
    s.kept_count = s.count;
    for (int axis = 0; axis < nest->rank; axis++)
      if (!eddy_is_exactly(s.sizes[axis], 1) && is_reduced(nest, axis) == reduced)
        s.axes[s.count++] = axis;
  }
  bool sums_rows = last >= 0 && is_reduced(nest, last);
  int64_t reduced_trips = trips_from(&s, s.kept_count);
  s.unrolled_from = s.count;
  if (reduced_trips > (sums_rows ? 2 * TINY : TINY) || reduced_trips * nest->cost > MOST_UNROLLED) {
    if (s.kept_count < s.count) s.reduces = sums_rows ? EDDY_BY_LANES : EDDY_BY_COLUMNS;
    return s;
  }
  s.unrolled_from = s.kept_count;
  for (int k = s.kept_count - 1;
       k >= 0 && reduced_trips && trips_from(&s, k) * nest->cost <= MOST_UNROLLED; k--)
    if (trips_from(&s, k) && trips_from(&s, k) / reduced_trips < TINY + (k == 0))
      s.unrolled_from = k;
  return s;
}

int eddy_widest_item(const eddy_nest *nest) {
  int bytes = 1;
  for (int i = 0; i < nest->stmt_count; i++) {
    const eddy_nest_stmt *stmt = &nest->stmts[i];
    if (eddy_dtypes[stmt->source->type.dtype].size > bytes)
      bytes = eddy_dtypes[stmt->source->type.dtype].size;
  }
  return bytes;
}

static int narrower(int bytes, const eddy_value *array) {
  int size = eddy_dtypes[array->type.dtype].size;
  return size < bytes ? size : bytes;
}

int eddy_narrowest_item(const eddy_lowering *l, const eddy_nest *nest) {
  int bytes = eddy_widest_item(nest);
  for (int i = 0; i < nest->stmt_count; i++) bytes = narrower(bytes, nest->stmts[i].source);
  for (int i = 0; i < nest->access_count; i++)
    if (!eddy_plan_for(&l->plan, nest->accesses[i].array)->is_lazy)
      bytes = narrower(bytes, nest->accesses[i].array);
  return bytes;
}
