/* What the tests of arithmetic, linear algebra and random numbers share. */
#ifndef EDDY_TESTS_NUMERICS_H
#define EDDY_TESTS_NUMERICS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/blas.h"
#include "runtime/kernels.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define EXPECT(condition, ...)                                                                     \
  do {                                                                                             \
    if (condition) break;                                                                          \
    fprintf(stderr, "%s:%d: expected %s: ", __FILE__, __LINE__, #condition);                       \
    fprintf(stderr, __VA_ARGS__);                                                                  \
    fputc('\n', stderr);                                                                           \
    exit(1);                                                                                       \
  } while (0)

static inline uint64_t random_bits(void) {
  static uint64_t state = 88172645463325252;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

/* From -1 to 1. */
static inline double random_real(void) { return (double)(int64_t)random_bits() * 0x1p-63; }

/* Equal, with the same sign of zero, or both NaN. */
static inline bool identical(double a, double b) {
  return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* Points eddy at the copy of OpenBLAS beside the extension module; false if none was built. */
static inline bool locate_bundled_blas(void) {
  eddy_blas_locate("python/eddy/libs/libscipy_openblas.so");
  const eddy_blas *blas = eddy_blas_begin(false);
  eddy_blas_end(blas, false);
  return blas != NULL;
}

/* Runs a kernel on one or two arrays; `b` may be NULL. */
static inline eddy_status call_kernel(eddy_run *run, eddy_kernel *kernel, int64_t attribute,
                                      const eddy_array *a, const eddy_array *b, int result_count,
                                      eddy_array *out_results) {
  eddy_slot in[2] = {{.array = *a}, {.array = b ? *b : *a}}, out[3] = {0};
  eddy_site site = {kernel, .in_count = b ? 2 : 1, .out_count = result_count, .attr_count = 1,
                    .attrs = &attribute};
  eddy_status status =
      kernel(run, &site, (eddy_slot *[]){in, in + 1}, (eddy_slot *[]){out, out + 1, out + 2});
  for (int i = 0; i < result_count; i++) out_results[i] = out[i].array;
  return status;
}

static inline void expect_failure(eddy_status status, eddy_error code, const char *words) {
  EXPECT(status && status->code == code && strstr(status->message, words), "%s", words);
  eddy_status_destroy(status);
}

typedef enum { BY_ROWS, BY_COLUMNS, SPREAD, REVERSED, LAYOUT_COUNT } layout;

/* A stack of `count` matrices whose elements are not set. */
static inline eddy_array new_stack(eddy_run *run, eddy_dtype dtype, int64_t count, int64_t rows,
                                   int64_t columns, layout order) {
  eddy_array stack;
  int64_t sizes[] = {count, rows, order == SPREAD ? 2 * columns : columns};
  EXPECT(!eddy_array_create(run, NULL, dtype, 3, sizes, &stack), "memory");
  if (order == SPREAD) stack.dims[2] = (eddy_dim){columns, 2};
  if (order == BY_COLUMNS) {
    stack.dims[1].stride = 1;
    stack.dims[2].stride = rows;
  }
  if (order == REVERSED && rows > 0) {
    stack.data = (char *)stack.data + (rows - 1) * eddy_array_step(&stack, 1);
    stack.dims[1].stride *= -1;
  }
  return stack;
}

/* The indices of axes that the array lacks are ignored. */
static inline void *element(const eddy_array *array, int64_t matrix, int64_t i, int64_t j) {
  int64_t indices[] = {matrix, i, j}, offset = 0;
  for (int axis = 0; axis < array->rank && axis < 3; axis++)
    offset += indices[axis] * eddy_array_step(array, axis);
  return (char *)array->data + offset;
}

static inline double get(const eddy_array *array, int64_t matrix, int64_t i, int64_t j) {
  void *at = element(array, matrix, i, j);
#define AS_CASE(id, suffix, type, ...)                                                             \
  case EDDY_##id: return (double)*(type *)at;
  switch (array->dtype) { EDDY_DTYPES(AS_CASE) }
#undef AS_CASE
  return NAN;
}

static inline void set(const eddy_array *array, int64_t matrix, int64_t i, int64_t j,
                       double value) {
  void *at = element(array, matrix, i, j);
#define AS_CASE(id, suffix, type, name, kind)                                                      \
  case EDDY_##id: *(type *)at = (kind) == 'f' ? (type)value : (type)(int64_t)value; break;
  switch (array->dtype) { EDDY_DTYPES(AS_CASE) }
#undef AS_CASE
}

#define EACH_ELEMENT(stack, s, i, j)                                                               \
  for (int64_t s = 0; (s) < (stack)->dims[0].size; (s)++)                                          \
    for (int64_t i = 0; (i) < (stack)->dims[1].size; (i)++)                                        \
      for (int64_t j = 0; (j) < (stack)->dims[2].size; (j)++)

#endif
