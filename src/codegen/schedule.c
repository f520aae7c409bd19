/* The order of a nest's loops: which become one, which are unrolled, and how a reduction runs. */
#include "codegen/emit.h"

enum {
  TINY = 4,            /* so many elements are written out one by one */
  MOST_UNROLLED = 240, /* in cost */
};

static bool is_reduced(const eddy_nest *nest, int axis) {
  return nest->reduced >= 0 && nest->reduced >> axis & 1;
}

static bool is_likely_repeated(eddy_term size, eddy_term whole) {
  return (eddy_c_is(size, 1) || size.is_likely_one) && !eddy_c_same(size, whole);
}

/* Whether one index can run through all of an array, as through a vector. */
static bool is_flat(const eddy_generator *g, const eddy_nest *nest, const eddy_value *value,
                    bool computes) {
  const eddy_place *place = eddy_place_of(g, value);
  if (eddy_is_scalar(value->type)) return true;
  bool has_memory = !computes && !eddy_choice_for(&g->plan, value)->is_lazy;
  for (int axis = 0; axis < nest->rank; axis++)
    if (is_likely_repeated(place->sizes[axis], nest->sizes[axis]) &&
        (has_memory || place->sizes[axis].is_likely_one))
      return false;
  if (has_memory) return place->is_dense;
  const eddy_node *node = value->node;
  if (!eddy_has_flag(node, EDDY_EACH) && node->op != EDDY_OP_COPY) return node->op == EDDY_OP_FULL;
  for (int i = 0; i < node->operand_count; i++)
    if ((!i || node->operands[i] != node->operands[i - 1]) &&
        !is_flat(g, nest, node->operands[i], false))
      return false;
  return true;
}

static bool can_flatten(const eddy_generator *g, const eddy_nest *nest) {
  if (!g->hopes || nest->trail.source ||
      (nest->reduced >= 0 && nest->reduced != ((int64_t)1 << nest->rank) - 1))
    return false;
  for (int i = 0; i < nest->member_count; i++) {
    const eddy_member *member = &nest->members[i];
    if (member->duty == EDDY_SCATTER || (member->duty < EDDY_REDUCE && !member->target.is_dense) ||
        (member->mask && !is_flat(g, nest, member->mask, false)) ||
        !is_flat(g, nest, member->source, member->duty == EDDY_COMPUTE))
      return false;
  }
  return true;
}

/* How many trips the loops from `first` on make, if that is a constant of some use; else a lot. */
static int64_t trips_from(const eddy_schedule *s, int first) {
  int64_t trips = 1;
  for (int k = first; k < s->count; k++) {
    eddy_term size = s->sizes[s->axes[k]];
    if (!size.is_known || size.value > INT16_MAX || (trips *= size.value) > INT16_MAX)
      return INT16_MAX;
  }
  return trips;
}

eddy_schedule eddy_schedule_for(eddy_generator *g, const eddy_nest *nest) {
  eddy_schedule s = {.is_vector = g->hopes != NULL, .part = eddy_c_int(&g->w, 0)};
  int last = -1, long_axes = 0;
  for (int axis = 0; axis < nest->rank; axis++) {
    s.sizes[axis] = nest->sizes[axis];
    if (!eddy_c_is(s.sizes[axis], 1)) last = axis, long_axes++;
  }
  if (long_axes > 1 && can_flatten(g, nest)) {
    for (int axis = 0; axis < last; axis++) {
      s.sizes[last] = eddy_c_product(&g->w, s.sizes[last], s.sizes[axis]);
      s.sizes[axis] = eddy_c_int(&g->w, 1);
    }
  }
  for (int reduced = 0; reduced < 2; reduced++) {
    s.kept_count = s.count;
    for (int axis = 0; axis < nest->rank; axis++)
      if (!eddy_c_is(s.sizes[axis], 1) && is_reduced(nest, axis) == reduced)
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
  for (int i = 0; i < nest->member_count; i++) {
    const eddy_member *member = &nest->members[i];
    if (eddy_dtypes[member->source->type.dtype].size > bytes)
      bytes = eddy_dtypes[member->source->type.dtype].size;
  }
  return bytes;
}

static int narrower(int bytes, const eddy_value *array) {
  int size = eddy_dtypes[array->type.dtype].size;
  return size < bytes ? size : bytes;
}

int eddy_narrowest_item(const eddy_generator *g, const eddy_nest *nest) {
  int bytes = eddy_widest_item(nest);
  for (int i = 0; i < nest->member_count; i++) bytes = narrower(bytes, nest->members[i].source);
  for (int i = 0; i < nest->access_count; i++)
    if (!eddy_choice_for(&g->plan, nest->accesses[i].array)->is_lazy)
      bytes = narrower(bytes, nest->accesses[i].array);
  return bytes;
}
