/* The allocator: malloc and free, behind a hook that tests can make fail. */
#include "base/alloc.h"

#include <stdbool.h>
#include <stdlib.h>

static _Thread_local long countdown = -1;

static bool must_fail(void) { return countdown >= 0 && countdown-- == 0; }

void *eddy_malloc(size_t size) { return must_fail() ? NULL : malloc(size ? size : 1); }

void *eddy_realloc(void *memory, size_t size) {
  return must_fail() ? NULL : realloc(memory, size ? size : 1);
}

void eddy_free(void *memory) { free(memory); }

long eddy_fail_allocation_after(long count) {
  long left = countdown;
  countdown = count;
  return left;
}
