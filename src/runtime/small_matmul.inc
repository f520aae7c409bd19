/* What eddy_small_matmul calls, for one dtype: a template of runtime/small_matrices.h.
   The narrowest vector comes from runtime/small_solve.inc. */

#define EDDY_VECTOR_BYTES 16
#include "runtime/tiles.inc"
#undef EDDY_VECTOR_BYTES

#ifdef __AVX__
#define EDDY_VECTOR_BYTES 32
#include "runtime/vectors.inc"

#include "runtime/tiles.inc"
#undef EDDY_VECTOR_BYTES
#endif

#ifdef __AVX512F__
#define EDDY_VECTOR_BYTES 64
#include "runtime/vectors.inc"

#include "runtime/tiles.inc"
#undef EDDY_VECTOR_BYTES
#endif

#define EDDY_VECTOR_BYTES 16
/* For rows of results that do not fill the narrowest vector. */
EDDY_INLINE void EDDY_TYPED_NAME(narrow_product)(int64_t m, int64_t k, int64_t n,
                                                 const EDDY_REAL *a, int64_t a_row, int64_t a_col,
                                                 const EDDY_REAL *b, int64_t b_row, int64_t b_col,
                                                 EDDY_REAL *restrict out) {
  EDDY_OFTEN_SHORT
  for (int64_t i = 0; i < m; i++) {
    int64_t first = 0;
    do {
      EDDY_NAMED(vector) sums = {0}, across = {0};
      int64_t end = eddy_least(first + EDDY_SUM_DEPTH, k);
      EDDY_OFTEN_SHORT
      for (int64_t p = first; p < end; p++) {
        EDDY_OFTEN_SHORT
        for (int64_t j = 0; j < n; j++) across[j] = b[p * b_row + j * b_col];
        sums = EDDY_NAMED(madd)(EDDY_NAMED(splat)(a[i * a_row + p * a_col]), across, sums);
      }
      EDDY_OFTEN_SHORT
      for (int64_t j = 0; j < n; j++) out[i * n + j] = first ? out[i * n + j] + sums[j] : sums[j];
    } while ((first += EDDY_SUM_DEPTH) < k);
  }
}
#undef EDDY_VECTOR_BYTES
