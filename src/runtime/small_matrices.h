/* Products and linear systems for generated code. They are right for any sizes and strides, and
   become straight-line or register-blocked vector code where those are constants. The rules for
   including this file are those of runtime/scalar.h. For T of float (f32) or double (f64):

     void eddy_small_matmul_f64(int64_t m, int64_t k, int64_t n,
                                const T *a, int64_t a_row, int64_t a_col,
                                const T *b, int64_t b_row, int64_t b_col, T *restrict out);

   Strides are in elements, and `out` is dense, m by n.

     bool eddy_small_solve_f64(int64_t n, int64_t columns, T *a, T *b);

   Both are dense. It destroys a and turns b into x, or gives false if a is singular. */
#ifndef EDDY_RUNTIME_SMALL_MATRICES_H
#define EDDY_RUNTIME_SMALL_MATRICES_H

#include "runtime/inline.h"

#define EDDY_TARGET
#define EDDY_PASTE(name, suffix, bytes) eddy_##name##_##suffix##_##bytes
#define EDDY_SIZED(name, suffix, bytes) EDDY_PASTE(name, suffix, bytes)
#define EDDY_NAMED(name) EDDY_SIZED(name, EDDY_SUFFIX, EDDY_VECTOR_BYTES)

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F32)
#define EDDY_REAL float
#define EDDY_SUFFIX f32
#define EDDY_TYPED_NAME(name) eddy_##name##_f32
#include "runtime/small_matmul.inc"
#include "runtime/small_solve.inc"
#undef EDDY_REAL
#undef EDDY_SUFFIX
#undef EDDY_TYPED_NAME
#endif

/* Systems of either dtype need the float64 solver. */
#define EDDY_REAL double
#define EDDY_SUFFIX f64
#define EDDY_TYPED_NAME(name) eddy_##name##_f64
#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F64)
#include "runtime/small_matmul.inc"
#endif
#include "runtime/small_solve.inc"
#undef EDDY_REAL
#undef EDDY_SUFFIX
#undef EDDY_TYPED_NAME

#undef EDDY_TARGET
#undef EDDY_PASTE
#undef EDDY_SIZED
#undef EDDY_NAMED

EDDY_INLINE bool eddy_small_solve_f64(int64_t n, int64_t columns, double *a, double *b) {
  return eddy_gauss_f64(n, columns, a, b);
}

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F32)
/* NumPy solves float32 systems in float64, and so does this, for all that fit on the stack. */
EDDY_INLINE bool eddy_small_solve_f32(int64_t n, int64_t columns, float *a, float *b) {
  enum { ROOM = 1024 };
  if (n * n > ROOM || n * columns > ROOM) return eddy_gauss_f32(n, columns, a, b);
  double wide_a[ROOM], wide_b[ROOM];
  for (int64_t i = 0; i < n * n; i++) wide_a[i] = a[i];
  for (int64_t i = 0; i < n * columns; i++) wide_b[i] = b[i];
  if (!eddy_gauss_f64(n, columns, wide_a, wide_b)) return false;
  for (int64_t i = 0; i < n * columns; i++) b[i] = (float)wide_b[i];
  return true;
}
#endif

#endif
