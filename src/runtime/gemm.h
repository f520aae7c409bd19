/* eddy's own matrix product, on one thread. */
#ifndef EDDY_RUNTIME_GEMM_H
#define EDDY_RUNTIME_GEMM_H

#include "runtime/value.h"

/* out[m][n] = a[m][k] @ b[k][n], with no size of 0. Strides are in elements; out's rows are dense.
 */
typedef struct {
  eddy_dtype dtype;
  int64_t m, k, n;
  const void *a, *b;
  void *out;
  int64_t a_row, a_col, b_row, b_col, out_row;
} eddy_product;

/* A product of at most this many rows is limited by memory, so b is read once, where it lies. */
enum { EDDY_THIN_ROWS = 8 };

#ifdef __x86_64__
static inline bool eddy_has_avx2(void) {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}
#endif

void eddy_gemm(const eddy_product *product);
/* What eddy_gemm does on a CPU without AVX2. */
void eddy_gemm_portable(const eddy_product *product);
/* out += part, for `count` results of two products. */
void eddy_gemm_add(eddy_dtype dtype, int64_t count, void *out, const void *part);

/* dots = a @ x, and sums += y @ a, for dense floats and an m by n matrix. A NULL y means `dots`. */
typedef struct {
  eddy_dtype dtype;
  int64_t m, n;
  const void *a, *x, *y;
  void *dots, *sums;
} eddy_sweep;

void eddy_gemm_sweep(const eddy_sweep *sweep);

#endif
