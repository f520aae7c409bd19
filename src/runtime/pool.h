/* The process's idle buffers, kept between runs so that a call does not fault its pages in again.
   Any thread may call these at any time. */
#ifndef EDDY_RUNTIME_POOL_H
#define EDDY_RUNTIME_POOL_H

#include "runtime/value.h"

/* Four classes for each doubling. Rounds a size up to that of its class. */
static inline int eddy_size_class(size_t *bytes) {
  size_t last = *bytes ? *bytes - 1 : 0;
  int shift = last < 256 ? 6 : 61 - __builtin_clzll(last);
  *bytes = ((last >> shift) + 1) << shift;
  return 4 * (shift - 6) + (int)(last >> shift);
}

/* The link to the least buffer with a capacity in [least, most], among the first few of a list of
   idle ones; or NULL. */
eddy_buffer **eddy_best_fit(eddy_buffer **list, size_t least, size_t most);

/* An unlinked buffer whose capacity is `bytes`; NULL if memory has run out. It may really hold up
   to `most`, which is hidden so that no run's accounts depend on the runs before it. */
eddy_buffer *eddy_pool_take(size_t bytes, size_t most);
/* Keeps or frees each buffer of a chain that is linked by `next`. */
void eddy_pool_give(eddy_buffer *chain);

#endif
