/* Running totals, computed in place in a copy of the operand. */
#include "runtime/kernels.h"
#include "runtime/loops.h"

/* The common case, with the total in a register. Integers are unsigned here, so that they wrap. */
#define RUNNING_SUM(type, row, size)                                                               \
  do {                                                                                             \
    type *x = (type *)(row), total = x[0];                                                         \
    for (int64_t i = 1; i < (size); i++) x[i] = total += x[i];                                     \
  } while (0)

/* Scans the first axis of a dense matrix of `size` by `width`. */
static void scan(eddy_scalar_op op, eddy_dtype dtype, char *matrix, int64_t size, int64_t width) {
  bool sums_row = op == EDDY_SCALAR_ADD && width == 1;
  int64_t bytes = eddy_dtypes[dtype].size;
  char *second = matrix + width * bytes;
  if (sums_row && dtype == EDDY_F64)
    RUNNING_SUM(double, matrix, size);
  else if (sums_row && dtype == EDDY_F32)
    RUNNING_SUM(float, matrix, size);
  else if (sums_row && dtype == EDDY_I64)
    RUNNING_SUM(uint64_t, matrix, size);
  else
    eddy_combine(op, dtype, (size - 1) * width, second, matrix, bytes, second, bytes);
}

eddy_status eddy_kernel_scan(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_array *result = &out[0]->array;
  EDDY_TRY(eddy_array_clone(run, site, &in[0]->array, result));
  eddy_dim along = result->dims[site->attrs[1]];
  int64_t count = eddy_array_count(result);
  for (int64_t done = 0; done < count; done += along.size * along.stride)
    scan((eddy_scalar_op)site->attrs[0], result->dtype,
         (char *)result->data + done * eddy_item_bytes(result), along.size, along.stride);
  return EDDY_OK;
}
