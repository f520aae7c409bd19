/* The positions where a mask is true: counted first, then written without a branch for each. */
#include "runtime/array.h"
#include "runtime/kernels.h"
#include "runtime/vectorize.h"

EDDY_HOT static int64_t count_true(const uint8_t *mask, int64_t size) {
  int64_t count = 0;
  for (int64_t i = 0; i < size; i++) count += mask[i] != 0;
  return count;
}

/* Writes the positions in [begin, end), at most `room` of them, and returns how many. */
static int64_t write_positions(const uint8_t *mask, int64_t begin, int64_t end, int64_t *positions,
                               int64_t room) {
  int64_t i = begin, found = 0;
  for (uint64_t eight; i + 8 <= end && found + 8 <= room; i += 8) {
    memcpy(&eight, mask + i, sizeof eight);
    if (!eight) continue;
    for (int j = 0; j < 8; j++) {
      positions[found] = i + j;
      found += mask[i + j] != 0;
    }
  }
  for (; i < end && found < room; i++)
    if (mask[i]) positions[found++] = i;
  return found;
}

eddy_status eddy_kernel_nonzero(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  eddy_array mask, *result = &out[0]->array;
  EDDY_TRY(eddy_array_dense(run, site, &in[0]->array, &mask));
  int64_t size = mask.dims[0].size, count = 0, found = 0;
  EDDY_EACH_SPAN (run, span, size) {
    count += count_true((uint8_t *)mask.data + span.begin, span.size);
  }
  EDDY_TRY(eddy_array_create(run, site, EDDY_I64, 1, &count, result));
  EDDY_EACH_SPAN (run, span, size) {
    found += write_positions(mask.data, span.begin, span.end, (int64_t *)result->data + found,
                             count - found);
  }
  result->dims[0].size = found; /* fewer if another thread has changed the mask meanwhile */
  eddy_buffer_release(run, mask.buffer);
  return EDDY_OK;
}
