/* eddy_small_matmul for one dtype: a template of runtime/small_matrices.h. */

#define EDDY_VECTOR_BYTES 16
#include "runtime/tiles.inc"
#undef EDDY_VECTOR_BYTES

#ifdef __AVX__
#define EDDY_VECTOR_BYTES 32
#include "runtime/tiles.inc"
#undef EDDY_VECTOR_BYTES
#endif

#ifdef __AVX512F__
#define EDDY_VECTOR_BYTES 64
#include "runtime/tiles.inc"
#undef EDDY_VECTOR_BYTES
#endif

/* Takes the widest vector that the vectorised axis fills. */
EDDY_INLINE void EDDY_TYPED_NAME(small_product)(int64_t m, int64_t k, int64_t n, const EDDY_REAL *a,
                                                int64_t a_row, int64_t a_col, const EDDY_REAL *b,
                                                int64_t b_row, int64_t b_col,
                                                EDDY_REAL *restrict out) {
  /* A dot tile ends by adding up lanes, which only a long k pays for. */
  bool dots = a_col == 1 && b_row == 1 && k >= (m == 1 ? 8 : 16);
  int64_t bytes = (dots ? k : n) * (int64_t)sizeof(EDDY_REAL);
#define EDDY_TRY_VECTORS(size)                                                                     \
  if (bytes >= (size)) {                                                                           \
    EDDY_SIZED(tiled, EDDY_SUFFIX, size)(dots, m, k, n, a, a_row, a_col, b, b_row, b_col, out);    \
    return;                                                                                        \
  }
#ifdef __AVX512F__
  EDDY_TRY_VECTORS(64)
#endif
#ifdef __AVX__
  EDDY_TRY_VECTORS(32)
#endif
  EDDY_TRY_VECTORS(16)
#undef EDDY_TRY_VECTORS
  EDDY_OFTEN_SHORT
  for (int64_t i = 0; i < m; i++) {
    EDDY_REAL sums[16 / sizeof(EDDY_REAL)] = {0};
    EDDY_OFTEN_SHORT
    for (int64_t p = 0; p < k; p++) EDDY_OFTEN_SHORT
    for (int64_t j = 0; j < n; j++) sums[j] += a[i * a_row + p * a_col] * b[p * b_row + j * b_col];
    EDDY_OFTEN_SHORT
    for (int64_t j = 0; j < n; j++) out[i * n + j] = sums[j];
  }
}

EDDY_INLINE void EDDY_TYPED_NAME(small_matmul)(int64_t m, int64_t k, int64_t n, const EDDY_REAL *a,
                                               int64_t a_row, int64_t a_col, const EDDY_REAL *b,
                                               int64_t b_row, int64_t b_col,
                                               EDDY_REAL *restrict out) {
  /* A column of results lies in memory as a row does, so its transpose is computed instead. */
  bool flip = __builtin_constant_p(n) && n == 1;
  EDDY_TYPED_NAME(small_product)
  (flip ? 1 : m, k, flip ? m : n, flip ? b : a, flip ? 0 : a_row, flip ? b_row : a_col,
   flip ? a : b, flip ? a_col : b_row, flip ? a_row : b_col, out);
}
