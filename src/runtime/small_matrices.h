/* Products and linear systems for generated code. They are right for any sizes and strides, and
   become straight-line or register-blocked vector code where those are constants. The rules for
   including this file are those of runtime/scalar.h. For T of float (f32) or double (f64):

     void eddy_small_matmul_f64(int64_t m, int64_t k, int64_t n,
                                const T *a, int64_t a_row, int64_t a_col,
                                const T *b, int64_t b_row, int64_t b_col, T *restrict out);

   Strides are in elements, and `out` is dense, m by n. Arguments may be evaluated many times. A
   size or stride of type uint64_t must be at least 16, and the method is chosen without its value.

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
#include "runtime/small_solve.inc"

#include "runtime/small_matmul.inc"
#undef EDDY_REAL
#undef EDDY_SUFFIX
#undef EDDY_TYPED_NAME
#endif

/* Systems of either dtype need the float64 solver. */
#define EDDY_REAL double
#define EDDY_SUFFIX f64
#define EDDY_TYPED_NAME(name) eddy_##name##_f64
#include "runtime/small_solve.inc"
#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F64)
#include "runtime/small_matmul.inc"
#endif
#undef EDDY_REAL
#undef EDDY_SUFFIX
#undef EDDY_TYPED_NAME

#undef EDDY_TARGET
#undef EDDY_PASTE
#undef EDDY_SIZED
#undef EDDY_NAMED

/* The choice of method is a macro so that, with constant sizes, the parser drops the other methods.
   As a function it has them all optimised first, which takes several times as long. */
#define eddy_small_matmul_f32(...) EDDY_SMALL_MATMUL(f32, float, __VA_ARGS__)
#define eddy_small_matmul_f64(...) EDDY_SMALL_MATMUL(f64, double, __VA_ARGS__)

/* One column of results lies in memory as a row does, so its transpose is computed instead. */
#define EDDY_SMALL_MATMUL(S, T, m, k, n, a, a_row, a_col, b, b_row, b_col, out)                    \
  do {                                                                                             \
    if (__builtin_constant_p(EDDY_LIKE(n)) && EDDY_LIKE(n) == 1)                                   \
      EDDY_SMALL_PRODUCT(S, T, 1, k, m, b, 0, b_row, a, a_col, a_row, out);                        \
    else                                                                                           \
      EDDY_SMALL_PRODUCT(S, T, m, k, n, a, a_row, a_col, b, b_row, b_col, out);                    \
  } while (0)

#define EDDY_LIKE(size) _Generic(size, uint64_t : 16, default : size)

/* A dot tile ends by adding up lanes, which only a long k pays for. */
#define EDDY_SMALL_PRODUCT(S, T, m, k, n, a, a_row, a_col, b, b_row, b_col, out)                   \
  (EDDY_LIKE(a_col) == 1 && EDDY_LIKE(b_row) == 1 && EDDY_LIKE(k) >= (EDDY_LIKE(m) == 1 ? 8 : 16)  \
       ? EDDY_WIDEST(eddy_dot_tiles_##S, T, k, (m, k, n, a, a_row, b, b_col, out))                 \
   : EDDY_FILLS(T, n, 16)                                                                          \
       ? EDDY_WIDEST(eddy_row_tiles_##S, T, n, (m, k, n, a, a_row, a_col, b, b_row, b_col, out))   \
       : eddy_narrow_product_##S(m, k, n, a, a_row, a_col, b, b_row, b_col, out))

/* Calls the function for the widest vector that `count` elements fill. */
#define EDDY_FILLS(T, count, bytes) (EDDY_LIKE(count) >= (bytes) / (int)sizeof(T))
#if defined(__AVX512F__)
#define EDDY_WIDEST(f, T, count, arguments)                                                        \
  (EDDY_FILLS(T, count, 64)   ? f##_64 arguments                                                   \
   : EDDY_FILLS(T, count, 32) ? f##_32 arguments                                                   \
                              : f##_16 arguments)
#elif defined(__AVX__)
#define EDDY_WIDEST(f, T, count, arguments)                                                        \
  (EDDY_FILLS(T, count, 32) ? f##_32 arguments : f##_16 arguments)
#else
#define EDDY_WIDEST(f, T, count, arguments) f##_16 arguments
#endif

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
