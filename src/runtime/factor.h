/* eddy's own factorisations, for small matrices and for programs without LAPACK. As in LAPACK,
   matrices are float64, dense, and stored column after column. */
#ifndef EDDY_RUNTIME_FACTOR_H
#define EDDY_RUNTIME_FACTOR_H

#include <stdbool.h>
#include <stdint.h>

/* The power of two that brings the largest element near 1, so that squares stay in range. */
int eddy_factor_exponent(int64_t count, const double *x);
/* Multiplies by a power of two. */
void eddy_factor_shift(int64_t count, double *x, int exponent);
/* Euclid's, without overflow or underflow. */
double eddy_factor_norm(int64_t count, const double *x);

/* Replaces the lower triangle by its factor; false if it is not positive definite. */
bool eddy_factor_cholesky(int64_t n, double *a);

/* As dgeqrf: leaves R in the upper triangle, and reflections below it and in min(m, n) `scales`. */
void eddy_factor_qr(int64_t m, int64_t n, double *a, double *scales);
/* As dorgqr: replaces `count` reflections by the first `columns` columns of their product. */
void eddy_factor_expand_q(int64_t m, int64_t columns, int64_t count, double *a,
                          const double *scales);

/* Ascending values and their vectors, from the lower triangle of a finite `a`, which is destroyed.
   False if the iteration does not converge. */
bool eddy_factor_eigh(int64_t n, double *a, double *values, double *vectors);

/* For m >= n. The finite matrix is in the first n of u's `columns` columns. Gives u, descending
   values, and v, which is n by n and not transposed. `scratch` has room for 2n. */
bool eddy_factor_svd(int64_t m, int64_t n, int64_t columns, double *u, double *values, double *v,
                     double *scratch);

#endif
