/* The positions where a mask is true: counted first, then written without a branch for each. */
#include "runtime/array.h"
#include "runtime/kernels.h"
#include "runtime/vectorize.h"

EDDY_HOT static int64_t count_true(const uint8_t *mask, int64_t size) {
  int64_t count = 0;
  for (int64_t i = 0; i < size; i++) count += mask[i] != 0;
  return count;
}

static void write_positions(const uint8_t *mask, int64_t size, int64_t *positions, int64_t count) {
  int64_t i = 0, found = 0;
  for (uint64_t eight; i + 8 <= size && found + 8 <= count; i += 8) {
    memcpy(&eight, mask + i, sizeof eight);
    if (!eight) continue;
    for (int j = 0; j < 8; j++) {
      positions[found] = i + j;
      found += mask[i + j] != 0;
    }
  }
  for (; i < size && found < count; i++)
    if (mask[i]) positions[found++] = i;
}

eddy_status eddy_kernel_nonzero(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  eddy_array mask;
  EDDY_TRY(eddy_array_dense(run, site, &in[0]->array, &mask));
  int64_t size = mask.dims[0].size, count = count_true(mask.data, size);
  EDDY_TRY(eddy_array_create(run, site, EDDY_I64, 1, &count, &out[0]->array));
  write_positions(mask.data, size, out[0]->array.data, count);
  eddy_buffer_release(run, mask.buffer);
  return EDDY_OK;
}
