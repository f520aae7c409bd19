/* searchsorted's step, for its kernel and for generated code. */
#ifndef EDDY_RUNTIME_SEARCH_H
#define EDDY_RUNTIME_SEARCH_H

/* The order of sort, where NaN is last. */
#define EDDY_PRECEDES(a, b) (((a) < (b)) | (((b) != (b)) & ((a) == (a))))

/* A binary search without branches. `size` elements are left after `passed`; the caller halves it.
 */
#define EDDY_BISECT(sorted, stride, size, wanted, right, passed)                                   \
  do {                                                                                             \
    __typeof__(*(sorted)) middle = (sorted)[((passed) + (size) / 2) * (stride)];                   \
    int64_t passes = (right) ? !EDDY_PRECEDES(wanted, middle) : EDDY_PRECEDES(middle, wanted);     \
    (passed) += -passes & ((size) - (size) / 2);                                                   \
  } while (0)

#endif
