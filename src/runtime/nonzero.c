/* The positions where a mask is true: counted first, then read off a bit set. */
#include "runtime/array.h"
#include "runtime/kernels.h"
#include "runtime/vectorize.h"

EDDY_HOT static int64_t count_true(const uint8_t *mask, int64_t size) {
  int64_t count = 0;
  for (int64_t i = 0; i < size; i++) count += mask[i] != 0;
  return count;
}

/* A bit for each of 64 bytes. The product gathers one bit of each byte of a word in its top byte.
 */
static uint64_t bits_of(const uint8_t *mask) {
  const uint64_t low = 0x7f7f7f7f7f7f7f7f;
  uint64_t bits = 0, eight;
  for (int i = 0; i < 64; i += 8) {
    memcpy(&eight, mask + i, sizeof eight);
    uint64_t is_set = (((eight & low) + low) | eight) & ~low;
    bits |= is_set * 0x0002040810204081 >> 56 << i;
  }
  return bits;
}

/* Writes the positions in [begin, end), at most `room` of them, and returns how many. */
EDDY_HOT static int64_t write_positions(const uint8_t *mask, int64_t begin, int64_t end,
                                        int64_t *positions, int64_t room) {
  int64_t i = begin, found = 0;
  for (; i + 64 <= end; i += 64)
    for (uint64_t bits = bits_of(mask + i); bits && found < room; bits &= bits - 1)
      positions[found++] = i + __builtin_ctzll(bits);
  for (; i < end && found < room; i++) {
    positions[found] = i;
    found += mask[i] != 0;
  }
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
