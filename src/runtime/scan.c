/* The scan kernel: prefix sums and their like, computed in place in a copy of the operand. */
#include "runtime/kernels.h"
#include "runtime/loops.h"

/* The common case, with the total in a register. Integers are unsigned here, so that they wrap. */
#define RUNNING_SUM(type, row, count)                                                              \
  do {                                                                                             \
    type *x = (type *)(row), total = x[0];                                                         \
    for (int64_t i = 1; i <= (count); i++) x[i] = total += x[i];                                   \
  } while (0)

/* Combines `count` elements, from the second row of `matrix` on, with those a row before. */
static void scan(eddy_scalar_op op, eddy_dtype dtype, char *matrix, int64_t count, int64_t width) {
  bool sums_row = op == EDDY_SCALAR_ADD && width == 1;
  int64_t bytes = eddy_dtypes[dtype].size;
  char *second = matrix + width * bytes;
  if (sums_row && dtype == EDDY_F64)
    RUNNING_SUM(double, matrix, count);
  else if (sums_row && dtype == EDDY_F32)
    RUNNING_SUM(float, matrix, count);
  else if (sums_row && dtype == EDDY_I64)
    RUNNING_SUM(uint64_t, matrix, count);
  else
    eddy_combine(op, dtype, count, second, matrix, bytes, second, bytes);
}

eddy_status eddy_kernel_scan(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_array *result = &out[0]->array;
  EDDY_TRY(eddy_array_clone(run, site, &in[0]->array, result));
  eddy_dim along = result->dims[site->attrs[EDDY_ATTR_COMBINED_AXIS]];
  int64_t count = eddy_array_count(result);
  for (int64_t done = 0; done < count; done += along.size * along.stride) {
    EDDY_EACH_SPAN (run, span, (along.size - 1) * along.stride) {
      scan((eddy_scalar_op)site->attrs[EDDY_ATTR_COMBINER], result->dtype,
           (char *)result->data + (done + span.begin) * eddy_item_bytes(result), span.size,
           along.stride);
    }
  }
  return EDDY_OK;
}
