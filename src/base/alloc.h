/* The one allocator under everything, so that tests can make it fail. */
#ifndef EDDY_BASE_ALLOC_H
#define EDDY_BASE_ALLOC_H

#include <stddef.h>

/* As malloc, realloc and free. */
void *eddy_malloc(size_t size);
void *eddy_realloc(void *memory, size_t size);
void eddy_free(void *memory);

/* For tests: on this thread, let `count` allocations succeed and fail the next. A negative count
   fails none. Returns what was left of the previous count, negative once its failure happened. */
long eddy_fail_allocation_after(long count);

#endif
