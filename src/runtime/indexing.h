/* Python's rules for slices and indices, for kernels, type inference and generated code alike. */
#ifndef EDDY_RUNTIME_INDEXING_H
#define EDDY_RUNTIME_INDEXING_H

#include <stdint.h>

#include "runtime/inline.h"

typedef struct {
  int64_t first, count; /* `first` is 0 if there is none */
} eddy_range;

static inline int64_t eddy_slice_bound(int64_t size, int64_t bound, int64_t step) {
  int64_t lowest = step < 0 ? -1 : 0, highest = size + lowest;
  if (bound < 0) bound += size;
  return bound < lowest ? lowest : bound > highest ? highest : bound;
}

/* `step` is not 0. */
static inline eddy_range eddy_slice_range(int64_t size, int64_t start, int64_t stop, int64_t step) {
  start = eddy_slice_bound(size, start, step);
  stop = eddy_slice_bound(size, stop, step);
  int64_t span = step < 0 ? start - stop : stop - start;
  uint64_t stride = step < 0 ? 0 - (uint64_t)step : (uint64_t)step;
  if (span <= 0) return (eddy_range){0, 0};
  return (eddy_range){start, (int64_t)((uint64_t)(span - 1) / stride) + 1};
}

/* A product of sizes, or -1 from the moment that it overflows. */
EDDY_INLINE int64_t eddy_times(int64_t a, int64_t b) {
  int64_t product;
  return __builtin_mul_overflow(a, b, &product) || (a | b) < 0 ? -1 : product;
}

EDDY_INLINE int64_t eddy_wrapped(int64_t index, int64_t size) {
  return index + (index >> 63 & size);
}

/* Negative if the index is out of range even once it is wrapped. */
EDDY_INLINE int64_t eddy_margins(int64_t index, int64_t size) {
  return (int64_t)(((uint64_t)index + (uint64_t)size) | ((uint64_t)size - 1 - (uint64_t)index));
}

EDDY_INLINE int eddy_within(int64_t index, int64_t size) {
  return (uint64_t)index < (uint64_t)size;
}

/* Sums and products of two such numbers cannot overflow. */
EDDY_INLINE int eddy_is_modest(int64_t a) { return (uint64_t)a + (1U << 31) < (uint64_t)1 << 32; }

#endif
