/* target[...] = value, as if the value were read in full before anything is written; but see
   store_in_order. */
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/kernels.h"

/* NumPy makes no copy for overlapping vectors that run the same way. It only picks a direction, so
   with unequal steps, as in m[:, 2] = m[1], it may read what it has just written. */
static bool store_in_order(const eddy_array *target, const eddy_array *value) {
  if (target->rank != 1 || value->rank != 1) return false;
  int64_t to_step = eddy_array_step(target, 0), from_step = eddy_array_step(value, 0);
  if (!to_step || !from_step || (to_step < 0) != (from_step < 0)) return false;
  int64_t last = target->dims[0].size - 1;
  char *to = target->data;
  const char *from = value->data;
  bool descends = to_step < 0;
  const char *lowest_to = to + descends * last * to_step,
             *lowest_from = from + descends * last * from_step;
  bool from_top = lowest_from < lowest_to && (lowest_to - lowest_from) / llabs(from_step) <= last;
  for (int64_t i = 0; i <= last; i++) {
    int64_t at = from_top == descends ? i : last - i, item;
    eddy_copy_item(&item, from + at * from_step, eddy_item_bytes(target));
    eddy_copy_item(to + at * to_step, &item, eddy_item_bytes(target));
  }
  return true;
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
  if (eddy_array_count(value) == count && eddy_array_is_dense(target) &&
      eddy_array_is_dense(value)) {
    memmove(target->data, value->data, (size_t)(count * eddy_item_bytes(target)));
  } else if (!eddy_arrays_overlap(target, value)) {
    eddy_array_copy(target, value);
  } else if (!eddy_arrays_coincide(target, value) && !store_in_order(target, value)) {
    eddy_array copy;
    EDDY_TRY(eddy_array_clone(run, site, value, &copy));
    eddy_array_copy(target, &copy);
    eddy_buffer_release(run, copy.buffer);
  }
  return EDDY_OK;
}
