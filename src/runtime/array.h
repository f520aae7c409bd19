/* What kernels share: making, walking, copying and comparing strided arrays.

   The bytes of an array's non-zero sizes multiply within int64, even for a broadcast view. Whatever
   makes a new shape checks that, so that nothing else has to. */
#ifndef EDDY_RUNTIME_ARRAY_H
#define EDDY_RUNTIME_ARRAY_H

#include <string.h>

#include "runtime/inline.h"
#include "runtime/run.h"

static inline int64_t eddy_item_bytes(const eddy_array *array) {
  return eddy_dtypes[array->dtype].size;
}

static inline int64_t eddy_array_count(const eddy_array *array) {
  int64_t count = 1;
  for (int axis = 0; axis < array->rank; axis++) count *= array->dims[axis].size;
  return count;
}

/* Whether it is in C order without gaps. An empty array may be called either. */
static inline bool eddy_array_is_dense(const eddy_array *array) {
  int64_t stride = 1;
  for (int axis = array->rank - 1; axis >= 0; axis--) {
    if (array->dims[axis].size > 1 && array->dims[axis].stride != stride) return false;
    stride *= array->dims[axis].size;
  }
  return true;
}

/* In bytes; 0 for an axis that has no second element, so that it broadcasts. */
static inline int64_t eddy_array_step(const eddy_array *array, int axis) {
  return array->dims[axis].size > 1 ? array->dims[axis].stride * eddy_item_bytes(array) : 0;
}

/* Counts a negative index from the end; false if it is out of bounds. */
static inline bool eddy_wrap_index(int64_t *index, int64_t size) {
  int64_t wrapped = *index < 0 ? *index + size : *index;
  if ((uint64_t)wrapped >= (uint64_t)size) return false;
  *index = wrapped;
  return true;
}

/* Widens `*size` to hold `other` too; false if the two do not broadcast. */
static inline bool eddy_broadcast_size(int64_t *size, int64_t other) {
  if (*size == 1) *size = other;
  return other == 1 || other == *size;
}

/* A memcpy of 1, 2, 4 or 8 bytes that needs no call. */
static inline void eddy_copy_item(void *to, const void *from, int64_t item_bytes) {
  switch (item_bytes) {
  case 8: memcpy(to, from, 8); break;
  case 4: memcpy(to, from, 4); break;
  case 2: memcpy(to, from, 2); break;
  default: memcpy(to, from, 1);
  }
}

/* The element of a 0-d array. An argument that is read only so may have any byte for true. */
static inline void eddy_load_item(eddy_slot *out_slot, const eddy_array *array) {
  eddy_copy_item(out_slot, array->data, eddy_item_bytes(array));
  if (array->dtype == EDDY_BOOL) out_slot->b8 = out_slot->b8 != 0;
}

/* Copies the view, without a new reference. */
static inline void eddy_array_borrow(const eddy_array *array, eddy_array *out_view) {
  int rank = array->rank;
  memcpy(out_view, array, offsetof(eddy_array, dims));
  if (rank > 0) out_view->dims[0] = array->dims[0];
  if (rank > 1) out_view->dims[1] = array->dims[1];
  for (int axis = 2; axis < rank; axis++) out_view->dims[axis] = array->dims[axis];
}

static inline void eddy_array_share(const eddy_array *array, eddy_array *out_view) {
  eddy_array_borrow(array, out_view);
  eddy_buffer_retain(array->buffer);
}

static inline void eddy_array_insert_axis(eddy_array *array, int position) {
  for (int axis = array->rank++; axis > position; axis--) array->dims[axis] = array->dims[axis - 1];
  array->dims[position] = (eddy_dim){1, 0};
}

/* `axes` has a bit for each axis to drop. */
static inline void eddy_array_drop_axes(eddy_array *array, unsigned axes) {
  int rank = 0;
  for (int axis = 0; axis < array->rank; axis++)
    if (!(axes >> axis & 1)) array->dims[rank++] = array->dims[axis];
  array->rank = (uint8_t)rank;
}

/* A new reference to the part at an index that is in bounds. */
static inline void eddy_array_pick(const eddy_array *array, int axis, int64_t index,
                                   eddy_array *out_view) {
  eddy_buffer_retain(array->buffer);
  out_view->buffer = array->buffer;
  out_view->data = (char *)array->data + index * eddy_array_step(array, axis);
  out_view->dtype = array->dtype;
  out_view->rank = (uint8_t)(array->rank - 1);
  out_view->read_only = array->read_only;
  for (int i = 0; i < array->rank - 1; i++) out_view->dims[i] = array->dims[i + (i >= axis)];
}

/* Hands a new array to a result, which takes its one element if the result is a scalar. */
static inline void eddy_array_deliver(eddy_run *run, const eddy_array *array, eddy_type type,
                                      eddy_slot *out_result) {
  if (type.kind == EDDY_ARRAY) {
    eddy_array_borrow(array, &out_result->array);
  } else {
    eddy_copy_item(out_result, array->data, eddy_item_bytes(array));
    eddy_buffer_release(run, array->buffer);
  }
}

/* An operand as an array: itself, or a scalar seen through `spare` as a 0-d array. */
static inline const eddy_array *eddy_as_array(eddy_type type, eddy_slot *slot, eddy_array *spare) {
  if (type.kind == EDDY_ARRAY) return &slot->array;
  spare->buffer = NULL;
  spare->data = slot;
  spare->dtype = type.dtype;
  spare->rank = 0;
  spare->read_only = false;
  return spare;
}

static inline void eddy_slot_retain(eddy_type type, const eddy_slot *slot) {
  if (eddy_is_list(type)) eddy_list_retain(slot->list);
  if (eddy_is_array(type)) eddy_buffer_retain(slot->array.buffer);
}

static inline void eddy_slot_release(eddy_run *run, eddy_type type, const eddy_slot *slot) {
  if (eddy_is_list(type)) eddy_list_release(run, slot->list);
  if (eddy_is_array(type)) eddy_buffer_release(run, slot->array.buffer);
}

/* How much of a slot a value takes, which is also its size as the item of a list. */
static inline size_t eddy_slot_bytes(eddy_type type) {
  if (eddy_is_list(type)) return sizeof(eddy_list *);
  return type.kind == EDDY_ARRAY ? eddy_array_bytes(type.rank) : eddy_dtypes[type.dtype].size;
}

/* `site` locates a failure, and may be NULL. */

/* Fails if a size is negative, or if they multiply to too much. */
eddy_status eddy_array_check_sizes(const eddy_site *site, const eddy_array *array);
/* Fails unless the value is 0-d or broadcasts to the target's sizes. */
eddy_status eddy_array_check_fit(const eddy_site *site, const eddy_array *value,
                                 const eddy_array *target);
/* A new writable array in C order, whose elements are not set. */
eddy_status eddy_array_create(eddy_run *run, const eddy_site *site, eddy_dtype dtype, int rank,
                              const int64_t *sizes, eddy_array *out_array);
/* The same, for an array whose dtype, rank and sizes are filled in. */
eddy_status eddy_array_allocate(eddy_run *run, const eddy_site *site, eddy_array *array);
/* A new copy in C order. */
eddy_status eddy_array_clone(eddy_run *run, const eddy_site *site, const eddy_array *array,
                             eddy_array *out_array);
/* A new reference to the array if it is dense, and else a copy. */
eddy_status eddy_array_dense(eddy_run *run, const eddy_site *site, const eddy_array *array,
                             eddy_array *out_array);
/* Sets the strides of C order. */
void eddy_array_pack(eddy_array *array);

/* `from` has the dtype of `to`, does not overlap it, and is 0-d or broadcasts to it in its rank. */
void eddy_array_copy(const eddy_array *to, const eddy_array *from);
/* The same, but it polls. Only more than EDDY_WHOLE_STORE elements can be left half written. */
eddy_status eddy_array_assign(eddy_run *run, const eddy_array *to, const eddy_array *from);
/* Steps are in bytes. */
void eddy_copy_row(char *to, int64_t to_step, const char *from, int64_t from_step, int64_t count,
                   int64_t item_bytes);
/* Whether the address ranges meet; interleaved arrays count as overlapping. */
bool eddy_arrays_overlap(const eddy_array *a, const eddy_array *b);
/* Whether two indices may lead to one element. No slice or transpose of a dense array does. */
bool eddy_array_overlaps_itself(const eddy_array *array);
/* Whether both show the same elements in the same places. */
bool eddy_arrays_coincide(const eddy_array *a, const eddy_array *b);

/* ---- Polling in long loops ----

     EDDY_EACH_SPAN (run, span, count) { work on [span.begin, span.end) }

   covers [0, count) in order. Before a span it may poll, and return the failure from the function.
 */

enum {
  EDDY_SPAN = 1 << 16,
  EDDY_SPAN_COST = 8, /* besides its elements */
  /* A store of this many elements is not interrupted, as none of NumPy's is. */
  EDDY_WHOLE_STORE = 1 << 23,
};

typedef struct {
  int64_t begin, end, size;
  eddy_status status;
} eddy_span;

static inline bool eddy_span_next(eddy_run *run, eddy_span *span, int64_t count) {
  span->begin = span->end;
  if (span->begin >= count) return false;
  span->size = eddy_least(count - span->begin, EDDY_SPAN);
  span->end += span->size;
  span->status = eddy_run_spend(run, span->size + EDDY_SPAN_COST);
  return true;
}

#define EDDY_EACH_SPAN(run, span, count)                                                           \
  for (eddy_span span = {0}; eddy_span_next(run, &(span), count);)                                 \
    if ((span).status)                                                                             \
      return (span).status;                                                                        \
    else

/* ---- Walking several arrays in step, a row at a time ----

     eddy_walk walk;
     for (bool more = eddy_walk_begin(&walk, arrays, 2, EDDY_C_ORDER); more;
          more = eddy_walk_next(&walk))
       use walk.length elements from walk.data[i], walk.step[i] bytes apart;

   The shape is that of the first array; the others are 0-d, or broadcast to it in its rank. Axes
   are merged where they can be, so rows are as long as possible. */

enum { EDDY_MAX_WALKED = 4 };

typedef enum {
  EDDY_C_ORDER,
  EDDY_ANY_ORDER, /* follows the first array's memory, but avoids very short rows */
} eddy_order;

typedef struct {
  int64_t size, index, step[EDDY_MAX_WALKED];
} eddy_walk_axis;

typedef struct {
  char *data[EDDY_MAX_WALKED];
  int64_t step[EDDY_MAX_WALKED], length;
  int outer_count;
  eddy_walk_axis outer[EDDY_MAX_RANK];
} eddy_walk;

/* False if there are no elements. */
bool eddy_walk_begin(eddy_walk *walk, const eddy_array *const *arrays, int count, eddy_order order);

static inline bool eddy_walk_next(eddy_walk *walk) {
  for (int i = walk->outer_count - 1; i >= 0; i--) {
    eddy_walk_axis *axis = &walk->outer[i];
    if (++axis->index < axis->size) {
      for (int k = 0; k < EDDY_MAX_WALKED; k++) walk->data[k] += axis->step[k];
      return true;
    }
    axis->index = 0;
    for (int k = 0; k < EDDY_MAX_WALKED; k++) walk->data[k] -= axis->step[k] * (axis->size - 1);
  }
  return false;
}

#define EDDY_EACH_ROW(walk, arrays, count, order)                                                  \
  for (bool more_ = eddy_walk_begin(walk, arrays, count, order); more_;                            \
       more_ = eddy_walk_next(walk))

#endif
