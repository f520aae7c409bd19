/* The operations that fill a new array, or a copy. */
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/kernels.h"
#include "runtime/vectorize.h"

eddy_status eddy_kernel_full(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_array *result = &out[0]->array;
  result->dtype = site->out_types[0].dtype;
  result->rank = (uint8_t)(site->in_count - 1);
  for (int axis = 0; axis < result->rank; axis++) result->dims[axis].size = in[axis + 1]->i64;
  EDDY_TRY(eddy_array_allocate(run, site, result));
  int64_t bytes = eddy_item_bytes(result), count = eddy_array_count(result), zero = 0;
  bool is_zero = memcmp(in[0], &zero, (size_t)bytes) == 0;
  EDDY_EACH_SPAN (run, span, count) {
    char *to = (char *)result->data + span.begin * bytes;
    if (is_zero)
      memset(to, 0, (size_t)(span.size * bytes));
    else
      eddy_copy_row(to, bytes, (const char *)in[0], 0, span.size, bytes);
  }
  return EDDY_OK;
}

EDDY_VECTORIZED eddy_status eddy_kernel_iota(eddy_run *run, const eddy_site *site,
                                             eddy_slot *const *in, eddy_slot *const *out) {
  int64_t count = in[0]->i64 > 0 ? in[0]->i64 : 0;
  EDDY_TRY(eddy_array_create(run, site, EDDY_I64, 1, &count, &out[0]->array));
  int64_t *values = out[0]->array.data;
  EDDY_EACH_SPAN (run, span, count) {
    for (int64_t i = span.begin, end = span.end; i < end; i++) values[i] = i;
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_copy(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  return eddy_array_clone(run, site, &in[0]->array, &out[0]->array);
}

typedef enum { UNDECIDED, STAYS, MOVES_INWARD } verdict;

/* An axis moves inside another only if every model that strides along both agrees. */
static verdict compare_axes(eddy_slot *const *models, int count, int axis, int inner) {
  verdict result = UNDECIDED;
  for (int k = 0; k < count; k++) {
    int64_t step = llabs(eddy_array_step(&models[k]->array, axis));
    int64_t inner_step = llabs(eddy_array_step(&models[k]->array, inner));
    if (!step || !inner_step) continue;
    if (step >= inner_step) return STAYS;
    result = MOVES_INWARD;
  }
  return result;
}

eddy_status eddy_kernel_order_like(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                   eddy_slot *const *out) {
  const eddy_array *x = &in[0]->array;
  int order[EDDY_MAX_RANK]; /* innermost first */
  for (int i = 0; i < x->rank; i++) {
    int axis = x->rank - 1 - i, position = i;
    for (int j = i - 1; j >= 0; j--) {
      verdict found = compare_axes(in + 1, site->in_count - 1, axis, order[j]);
      if (found == STAYS) break;
      if (found == MOVES_INWARD) position = j;
    }
    for (int j = i; j > position; j--) order[j] = order[j - 1];
    order[position] = axis;
  }

  eddy_array *result = &out[0]->array;
  eddy_array_borrow(x, result);
  EDDY_TRY(eddy_array_allocate(run, site, result));
  int64_t stride = 1;
  for (int i = 0; i < x->rank; i++) {
    result->dims[order[i]].stride = stride;
    stride *= result->dims[order[i]].size;
  }
  return eddy_array_assign(run, result, x);
}
