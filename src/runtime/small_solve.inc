/* Gaussian elimination for one dtype: a template of runtime/small_matrices.h. No index depends on
   the data, so a small system lives in registers. */

#define EDDY_VECTOR_BYTES 16
#include "runtime/vectors.inc"

EDDY_INLINE void EDDY_TYPED_NAME(swap_rows)(int64_t count, EDDY_REAL *x, EDDY_REAL *y) {
  EDDY_OFTEN_SHORT
  for (int64_t j = 0; j < count; j++) {
    EDDY_REAL held = x[j];
    x[j] = y[j];
    y[j] = held;
  }
}

/* y -= factor * x, from `first` to `count`. */
EDDY_INLINE void EDDY_TYPED_NAME(subtract_row)(int64_t first, int64_t count, EDDY_REAL factor,
                                               const EDDY_REAL *x, EDDY_REAL *y) {
  typedef EDDY_NAMED(vector) vector;
  enum { LANES = 16 / sizeof(EDDY_REAL) };
  int64_t j = first;
  if (count > 4)
    for (; j + LANES <= count; j += LANES)
      *(vector *)&y[j] =
          EDDY_NAMED(madd)(EDDY_NAMED(splat)(-factor), *(const vector *)&x[j], *(vector *)&y[j]);
  EDDY_OFTEN_SHORT
  for (; j < count; j++) y[j] = EDDY_TYPED_NAME(madd)(-factor, x[j], y[j]);
}

#undef EDDY_VECTOR_BYTES

/* Makes a's upper triangle that of its LU factors, with partial pivoting, and does the same to the
   rows of b. Gives the sign of the permutation, or 0 if a pivot is zero. */
EDDY_INLINE int EDDY_TYPED_NAME(eliminate)(int64_t n, int64_t columns, EDDY_REAL *a, EDDY_REAL *b) {
  int sign = 1;
  EDDY_OFTEN_SHORT
  for (int64_t c = 0; c < n; c++) {
    int64_t pivot = c;
    double largest = __builtin_fabs(a[c * n + c]);
    EDDY_OFTEN_SHORT
    for (int64_t r = c + 1; r < n; r++) {
      double size = __builtin_fabs(a[r * n + c]);
      if (size > largest) {
        largest = size;
        pivot = r;
      }
    }
    if (largest == 0) return 0;
    EDDY_OFTEN_SHORT
    for (int64_t r = c + 1; r < n; r++) {
      if (r != pivot) continue;
      EDDY_TYPED_NAME(swap_rows)(n - c, &a[c * n + c], &a[r * n + c]);
      EDDY_TYPED_NAME(swap_rows)(columns, &b[c * columns], &b[r * columns]);
      sign = -sign;
    }
    EDDY_OFTEN_SHORT
    for (int64_t r = c + 1; r < n; r++) {
      EDDY_REAL factor = a[r * n + c] / a[c * n + c];
      EDDY_TYPED_NAME(subtract_row)(c + 1, n, factor, &a[c * n], &a[r * n]);
      EDDY_TYPED_NAME(subtract_row)(0, columns, factor, &b[c * columns], &b[r * columns]);
    }
  }
  return sign;
}

/* Solves with the upper triangle of a. */
EDDY_INLINE void EDDY_TYPED_NAME(substitute)(int64_t n, int64_t columns, const EDDY_REAL *a,
                                             EDDY_REAL *b) {
  EDDY_OFTEN_SHORT
  for (int64_t c = n - 1; c >= 0; c--) {
    EDDY_REAL diagonal = a[c * n + c];
    EDDY_OFTEN_SHORT
    for (int64_t j = 0; j < columns; j++) b[c * columns + j] /= diagonal;
    EDDY_OFTEN_SHORT
    for (int64_t r = 0; r < c; r++)
      EDDY_TYPED_NAME(subtract_row)(0, columns, a[r * n + c], &b[c * columns], &b[r * columns]);
  }
}

EDDY_INLINE bool EDDY_TYPED_NAME(gauss)(int64_t n, int64_t columns, EDDY_REAL *a, EDDY_REAL *b) {
  if (!EDDY_TYPED_NAME(eliminate)(n, columns, a, b)) return false;
  EDDY_TYPED_NAME(substitute)(n, columns, a, b);
  return true;
}
