/* Making, walking, copying and comparing strided arrays. */
#include "runtime/array.h"

#include <stdlib.h>

#include "runtime/vectorize.h"

enum { SHORT_ROW = 8 };

eddy_status eddy_array_check_sizes(const eddy_site *site, const eddy_array *array) {
  int64_t bytes = eddy_item_bytes(array);
  bool overflows = false;
  for (int axis = 0; axis < array->rank; axis++) {
    int64_t size = array->dims[axis].size;
    if (size < 0) return eddy_run_fail(site, EDDY_NEGATIVE_SIZE, size, 0);
    if (size) overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  }
  return overflows ? eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0) : EDDY_OK;
}

eddy_status eddy_array_check_fit(const eddy_site *site, const eddy_array *value,
                                 const eddy_array *target) {
  for (int axis = 0; axis < value->rank; axis++) {
    int64_t size = value->dims[axis].size, room = target->dims[axis].size;
    if (size != room && size != 1) return eddy_run_fail(site, EDDY_NO_FIT, size, room);
  }
  return EDDY_OK;
}

void eddy_array_pack(eddy_array *array) {
  int64_t stride = 1;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    array->dims[axis].stride = stride;
    stride *= array->dims[axis].size;
  }
}

eddy_status eddy_array_allocate(eddy_run *run, const eddy_site *site, eddy_array *array) {
  EDDY_TRY(eddy_array_check_sizes(site, array));
  array->buffer = eddy_buffer_create(run, eddy_array_count(array), (size_t)eddy_item_bytes(array));
  if (!array->buffer) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  array->data = array->buffer->data;
  array->read_only = false;
  eddy_array_pack(array);
  return EDDY_OK;
}

eddy_status eddy_array_create(eddy_run *run, const eddy_site *site, eddy_dtype dtype, int rank,
                              const int64_t *sizes, eddy_array *out_array) {
  out_array->dtype = (uint8_t)dtype;
  out_array->rank = (uint8_t)rank;
  for (int axis = 0; axis < rank; axis++) out_array->dims[axis].size = sizes[axis];
  return eddy_array_allocate(run, site, out_array);
}

eddy_status eddy_array_clone(eddy_run *run, const eddy_site *site, const eddy_array *array,
                             eddy_array *out_array) {
  eddy_array_borrow(array, out_array);
  EDDY_TRY(eddy_array_allocate(run, site, out_array));
  return eddy_array_assign(run, out_array, array);
}

eddy_status eddy_array_dense(eddy_run *run, const eddy_site *site, const eddy_array *array,
                             eddy_array *out_array) {
  if (!eddy_array_is_dense(array)) return eddy_array_clone(run, site, array, out_array);
  eddy_array_share(array, out_array);
  eddy_array_pack(out_array);
  return EDDY_OK;
}

/* Inlined for each item size, so that every memcpy is a move. */
static inline __attribute__((always_inline)) void copy_items(char *restrict to, int64_t to_step,
                                                             const char *restrict from,
                                                             int64_t from_step, int64_t count,
                                                             int64_t bytes) {
  if (to_step == bytes && from_step == 0) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * bytes, from, (size_t)bytes);
  } else {
    for (int64_t i = 0; i < count; i++)
      memcpy(to + i * to_step, from + i * from_step, (size_t)bytes);
  }
}

EDDY_VECTORIZED void eddy_copy_row(char *to, int64_t to_step, const char *from, int64_t from_step,
                                   int64_t count, int64_t item_bytes) {
  if (count == 0) return;
  if (to_step == item_bytes && from_step == item_bytes) {
    memcpy(to, from, (size_t)(count * item_bytes));
    return;
  }
  switch (item_bytes) {
  case 16: copy_items(to, to_step, from, from_step, count, 16); break;
  case 8: copy_items(to, to_step, from, from_step, count, 8); break;
  case 4: copy_items(to, to_step, from, from_step, count, 4); break;
  case 2: copy_items(to, to_step, from, from_step, count, 2); break;
  default: copy_items(to, to_step, from, from_step, count, 1);
  }
}

void eddy_array_copy(const eddy_array *to, const eddy_array *from) {
  eddy_walk walk;
  const eddy_array *arrays[] = {to, from};
  EDDY_EACH_ROW (&walk, arrays, 2, EDDY_ANY_ORDER) {
    eddy_copy_row(walk.data[0], walk.step[0], walk.data[1], walk.step[1], walk.length,
                  eddy_item_bytes(to));
  }
}

/* Narrows an axis to [begin, end), unless the array is broadcast along it. */
static void narrow(const eddy_array *array, int axis, int64_t begin, int64_t end,
                   eddy_array *out_view) {
  eddy_array_borrow(array, out_view);
  if (!array->rank || array->dims[axis].size == 1) return;
  out_view->data = (char *)array->data + begin * eddy_array_step(array, axis);
  out_view->dims[axis].size = end - begin;
}

static int outermost_axis(const eddy_array *array) {
  int best = -1;
  for (int axis = 0; axis < array->rank; axis++)
    if (array->dims[axis].size > 1 &&
        (best < 0 || llabs(array->dims[axis].stride) > llabs(array->dims[best].stride)))
      best = axis;
  return best;
}

eddy_status eddy_array_assign(eddy_run *run, const eddy_array *to, const eddy_array *from) {
  int64_t count = eddy_array_count(to);
  if (count <= EDDY_WHOLE_STORE) {
    EDDY_TRY(eddy_run_spend(run, count + EDDY_SPAN_COST));
    if (count && eddy_array_count(from) == count && eddy_array_is_dense(to) &&
        eddy_array_is_dense(from))
      memcpy(to->data, from->data, (size_t)(count * eddy_item_bytes(to)));
    else
      eddy_array_copy(to, from);
    return EDDY_OK;
  }
  int axis = outermost_axis(to);
  int64_t cuts[] = {0, to->dims[axis].size / 2, to->dims[axis].size};
  for (int half = 0; half < 2; half++) {
    eddy_array target, source;
    narrow(to, axis, cuts[half], cuts[half + 1], &target);
    narrow(from, axis, cuts[half], cuts[half + 1], &source);
    EDDY_TRY(eddy_array_assign(run, &target, &source));
  }
  return EDDY_OK;
}

typedef struct {
  uintptr_t begin, end;
} extent;

static extent extent_of(const eddy_array *array) {
  extent range = {(uintptr_t)array->data, (uintptr_t)array->data + (size_t)eddy_item_bytes(array)};
  for (int axis = 0; axis < array->rank; axis++) {
    if (array->dims[axis].size == 0) return (extent){0, 0};
    int64_t reach = eddy_array_step(array, axis) * (array->dims[axis].size - 1);
    *(reach < 0 ? &range.begin : &range.end) += (uintptr_t)reach;
  }
  return range;
}

bool eddy_arrays_overlap(const eddy_array *a, const eddy_array *b) {
  extent first = extent_of(a), second = extent_of(b);
  return first.begin < second.end && second.begin < first.end;
}

/* Each axis has to step over all that the axes with shorter steps reach. */
bool eddy_array_overlaps_itself(const eddy_array *array) {
  bool overlaps = false;
  for (int axis = 0; axis < array->rank; axis++) {
    if (array->dims[axis].size == 0) return false;
    int64_t step = llabs(array->dims[axis].stride), reach = 0;
    for (int other = 0; other < array->rank; other++) {
      eddy_dim dim = array->dims[other];
      if (other != axis && llabs(dim.stride) <= step) reach += llabs(dim.stride) * (dim.size - 1);
    }
    overlaps |= array->dims[axis].size > 1 && step <= reach;
  }
  return overlaps;
}

bool eddy_arrays_coincide(const eddy_array *a, const eddy_array *b) {
  if (a->data != b->data || a->dtype != b->dtype || a->rank != b->rank) return false;
  for (int axis = 0; axis < a->rank; axis++) {
    if (a->dims[axis].size != b->dims[axis].size) return false;
    if (eddy_array_step(a, axis) != eddy_array_step(b, axis)) return false;
  }
  return true;
}

static void swap_axes(eddy_walk_axis *a, eddy_walk_axis *b) {
  eddy_walk_axis kept = *a;
  *a = *b;
  *b = kept;
}

/* A broadcast axis says nothing about the order of memory, so nothing moves past one. */
static void sort_by_memory(eddy_walk_axis *axes, int count) {
  for (int i = 1; i < count; i++)
    for (int j = i; j > 0 && axes[j - 1].step[0]; j--) {
      if (llabs(axes[j - 1].step[0]) >= llabs(axes[j].step[0])) break;
      swap_axes(&axes[j - 1], &axes[j]);
    }
}

static bool continues(const eddy_walk_axis *outer, const eddy_walk_axis *inner) {
  for (int k = 0; k < EDDY_MAX_WALKED; k++)
    if (outer->step[k] != inner->step[k] * inner->size) return false;
  return true;
}

static int merge_axes(eddy_walk_axis *axes, int count) {
  int kept = count > 0;
  for (int i = 1; i < count; i++) {
    if (continues(&axes[kept - 1], &axes[i])) axes[i].size *= axes[--kept].size;
    axes[kept++] = axes[i];
  }
  return kept;
}

/* A long strided row beats the overhead of many short ones. */
static void lengthen_rows(eddy_walk_axis *axes, int count) {
  if (count < 2 || axes[count - 1].size >= SHORT_ROW) return;
  for (int i = count - 2; i >= 0; i--) {
    if (axes[i].size / 4 < axes[count - 1].size) continue;
    for (; i < count - 1; i++) swap_axes(&axes[i], &axes[i + 1]);
    return;
  }
}

bool eddy_walk_begin(eddy_walk *walk, const eddy_array *const *arrays, int count,
                     eddy_order order) {
  eddy_walk_axis *axes = walk->outer;
  int rank = 0;
  for (int axis = 0; axis < arrays[0]->rank; axis++) {
    int64_t size = arrays[0]->dims[axis].size;
    if (size == 0) return false;
    if (size == 1) continue;
    axes[rank] = (eddy_walk_axis){.size = size};
    for (int k = 0; k < count; k++)
      if (arrays[k]->rank) axes[rank].step[k] = eddy_array_step(arrays[k], axis);
    rank++;
  }
  if (order == EDDY_ANY_ORDER) sort_by_memory(axes, rank);
  rank = merge_axes(axes, rank);
  if (order == EDDY_ANY_ORDER) lengthen_rows(axes, rank);

  walk->outer_count = rank ? rank - 1 : 0;
  walk->length = rank ? axes[rank - 1].size : 1;
  for (int k = 0; k < EDDY_MAX_WALKED; k++) {
    const eddy_array *array = arrays[k < count ? k : 0]; /* unused places stand still */
    walk->data[k] = array->data;
    walk->step[k] = rank ? axes[rank - 1].step[k] : eddy_item_bytes(array);
  }
  return true;
}
