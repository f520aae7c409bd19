/* target[...] = value, as if the value were read in full before anything is written. */
#include "runtime/array.h"
#include "runtime/kernels.h"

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
  } else if (!eddy_arrays_coincide(target, value)) {
    eddy_array copy;
    EDDY_TRY(eddy_array_clone(run, site, value, &copy));
    eddy_array_copy(target, &copy);
    eddy_buffer_release(run, copy.buffer);
  }
  return EDDY_OK;
}
