/* The kernels that store into an array: target[...] = value, as if the value were read in full
   before anything is written; but see run_alike. */
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/kernels.h"

/* NumPy makes no copy for overlapping vectors that run the same way. It only picks a direction, so
   with unequal steps, as in m[:, 2] = m[1], it may read what it has just written. */
static bool run_alike(const eddy_array *target, const eddy_array *value) {
  if (target->rank != 1 || value->rank != 1) return false;
  int64_t to_step = eddy_array_step(target, 0), from_step = eddy_array_step(value, 0);
  return to_step && from_step && (to_step < 0) == (from_step < 0);
}

static eddy_status store_in_order(eddy_run *polled, const eddy_array *target,
                                  const eddy_array *value) {
  int64_t to_step = eddy_array_step(target, 0), from_step = eddy_array_step(value, 0);
  int64_t last = target->dims[0].size - 1;
  char *to = target->data;
  const char *from = value->data;
  bool descends = to_step < 0;
  const char *lowest_to = to + descends * last * to_step,
             *lowest_from = from + descends * last * from_step;
  bool from_top = lowest_from < lowest_to && (lowest_to - lowest_from) / llabs(from_step) <= last;
  EDDY_EACH_SPAN (polled, span, last + 1) {
    for (int64_t i = span.begin; i < span.end; i++) {
      int64_t at = from_top == descends ? i : last - i, item;
      eddy_copy_item(&item, from + at * from_step, eddy_item_bytes(target));
      eddy_copy_item(to + at * to_step, &item, eddy_item_bytes(target));
    }
  }
  return EDDY_OK;
}

/* A memmove of dense arrays, which may overlap. */
static eddy_status move(eddy_run *polled, const eddy_array *target, const eddy_array *value,
                        int64_t count) {
  int64_t bytes = eddy_item_bytes(target);
  bool from_top = (uintptr_t)value->data < (uintptr_t)target->data;
  EDDY_EACH_SPAN (polled, span, count) {
    int64_t at = (from_top ? count - span.end : span.begin) * bytes;
    memmove((char *)target->data + at, (char *)value->data + at, (size_t)(span.size * bytes));
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_store(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)out;
  eddy_array spare;
  const eddy_array *target = &in[0]->array;
  const eddy_array *value = eddy_as_array(site->in_types[1], in[1], &spare);
  if (target->read_only) return eddy_run_fail(site, EDDY_READ_ONLY, 0, 0);
  EDDY_TRY(eddy_array_check_fit(site, value, target));

  int64_t count = eddy_array_count(target);
  if (count == 0) return EDDY_OK;
  if (!eddy_arrays_overlap(target, value)) return eddy_array_assign(run, target, value);
  if (eddy_arrays_coincide(target, value)) return EDDY_OK;
  eddy_run *polled = count > EDDY_WHOLE_STORE ? run : NULL;
  if (eddy_array_count(value) == count && eddy_array_is_dense(target) && eddy_array_is_dense(value))
    return move(polled, target, value, count);
  if (run_alike(target, value)) return store_in_order(polled, target, value);
  eddy_array copy;
  EDDY_TRY(eddy_array_clone(run, site, value, &copy));
  EDDY_TRY(eddy_array_assign(run, target, &copy));
  eddy_buffer_release(run, copy.buffer);
  return EDDY_OK;
}

EDDY_INLINE void copy_where(const eddy_walk *walk, eddy_span span, int64_t bytes) {
  for (int64_t i = span.begin; i < span.end; i++) {
    int64_t unused; /* a choice of address, since a mask is often hard to predict */
    char *to =
        walk->data[2][i * walk->step[2]] ? walk->data[0] + i * walk->step[0] : (char *)&unused;
    memcpy(to, walk->data[1] + i * walk->step[1], (size_t)bytes);
  }
}

eddy_status eddy_kernel_store_where(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  (void)out;
  eddy_array spare;
  const eddy_array *target = &in[0]->array;
  const eddy_array *arrays[] = {target, eddy_as_array(site->in_types[1], in[1], &spare),
                                &in[2]->array};
  if (target->read_only) return eddy_run_fail(site, EDDY_READ_ONLY, 0, 0);
  for (int i = 1; i < 3; i++) EDDY_TRY(eddy_array_check_fit(site, arrays[i], target));
  eddy_run *polled = eddy_array_count(target) > EDDY_WHOLE_STORE ? run : NULL;
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, arrays, 3, EDDY_ANY_ORDER) {
    EDDY_EACH_SPAN (polled, span, walk.length) {
      switch (eddy_item_bytes(target)) {
      case 8: copy_where(&walk, span, 8); break;
      case 4: copy_where(&walk, span, 4); break;
      case 2: copy_where(&walk, span, 2); break;
      default: copy_where(&walk, span, 1);
      }
    }
  }
  return EDDY_OK;
}
