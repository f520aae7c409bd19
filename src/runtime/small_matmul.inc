/* What eddy_small_matmul calls, for one dtype: a template of runtime/small_matrices.h. */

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

/* For rows of results that do not fill the narrowest vector. */
EDDY_INLINE void EDDY_TYPED_NAME(narrow_product)(int64_t m, int64_t k, int64_t n,
                                                 const EDDY_REAL *a, int64_t a_row, int64_t a_col,
                                                 const EDDY_REAL *b, int64_t b_row, int64_t b_col,
                                                 EDDY_REAL *restrict out) {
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
