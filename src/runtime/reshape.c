/* reshape: a view whenever strides can describe the new shape, and else a copy. */
#include <stdio.h>

#include "runtime/array.h"
#include "runtime/kernels.h"

static eddy_status cannot_reshape(const eddy_site *site, eddy_slot *const *sizes, int64_t count) {
  char shape[EDDY_MAX_RANK * 22] = "";
  size_t used = 0;
  for (int axis = 0; axis < site->in_count - 1; axis++)
    used += (size_t)snprintf(shape + used, sizeof shape - used, "%s%lld", axis ? "," : "",
                             (long long)sizes[axis]->i64);
  return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                   "cannot reshape array of size %lld into shape (%s%s)", (long long)count, shape,
                   site->in_count == 2 ? "," : "");
}

/* As in NumPy, any negative size is the unknown one. */
static eddy_status settle_sizes(const eddy_site *site, eddy_slot *const *sizes, int64_t count,
                                eddy_array *view) {
  int64_t known = 1, *unknown = NULL;
  for (int axis = 0; axis < view->rank; axis++) {
    int64_t size = view->dims[axis].size = sizes[axis]->i64;
    if (size < 0 && unknown)
      return eddy_fail(EDDY_VALUE_ERROR, site->loc, "can only specify one unknown dimension");
    if (size < 0)
      unknown = &view->dims[axis].size;
    else if (__builtin_mul_overflow(known, size, &known))
      return cannot_reshape(site, sizes, count);
  }
  if (unknown ? known == 0 || count % known : known != count)
    return cannot_reshape(site, sizes, count);
  if (unknown) *unknown = count / known;
  return eddy_array_check_sizes(site, view);
}

/* From the last axis on, each new axis is cut from a run of evenly spaced elements. A run that is
   used up starts again at the next old axis; one that is too short must continue into it. */
static bool find_strides(const eddy_array *x, eddy_array *view) {
  int64_t left = 1, stride = 1;
  int source = x->rank;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    int64_t size = view->dims[axis].size;
    while (left % size) {
      eddy_dim old = x->dims[--source];
      if (old.size == 1) continue;
      if (left == 1) stride = old.stride;
      if (old.stride != stride * left) return false;
      left *= old.size;
    }
    view->dims[axis].stride = stride;
    stride *= size;
    left /= size;
  }
  return true;
}

eddy_status eddy_kernel_reshape(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  const eddy_array *x = &in[0]->array;
  eddy_array *result = &out[0]->array;
  int64_t count = eddy_array_count(x);
  memcpy(result, x, eddy_array_bytes(0));
  result->rank = (uint8_t)(site->in_count - 1);
  EDDY_TRY(settle_sizes(site, in + 1, count, result));

  if (count == 0 || eddy_array_is_dense(x)) {
    eddy_array_pack(result);
  } else if (site->attrs[EDDY_ATTR_DENSE_ONLY] || !find_strides(x, result)) {
    eddy_array copy;
    EDDY_TRY(eddy_array_clone(run, site, x, &copy));
    result->buffer = copy.buffer;
    result->data = copy.data;
    result->read_only = false;
    eddy_array_pack(result);
    return EDDY_OK;
  }
  eddy_buffer_retain(result->buffer);
  return EDDY_OK;
}
