/* eddy's own factorisations of complex matrices, and its solver of general eigenproblems. As in
   LAPACK, matrices are dense and stored column after column. */
#ifndef EDDY_RUNTIME_COMPLEX_FACTOR_H
#define EDDY_RUNTIME_COMPLEX_FACTOR_H

#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

typedef double _Complex eddy_cdouble;

/* Within a factor of sqrt(2) of the absolute value, and cheaper. */
static inline double eddy_entry_size(eddy_cdouble z) { return fabs(creal(z)) + fabs(cimag(z)); }

static inline void eddy_exchange_entries(eddy_cdouble *x, eddy_cdouble *y) {
  eddy_cdouble held = *x;
  *x = *y;
  *y = held;
}

/* ---- complex_factor.c ---- */

/* Makes the reflection H = 1 - scale v v* whose adjoint turns x
   into a real multiple of the first unit vector. That multiple replaces the first entry, and the
   rest of v, which starts with 1, the others. Gives the scale. */
eddy_cdouble eddy_reflection(int64_t count, eddy_cdouble *x);
/* Multiplies `columns` columns by such a reflection, or `rows` rows, within a matrix whose columns
   are `leading` apart. */
void eddy_reflect_columns(int64_t count, const eddy_cdouble *v, eddy_cdouble scale, eddy_cdouble *a,
                          int64_t columns, int64_t leading);
void eddy_reflect_rows(int64_t count, const eddy_cdouble *v, eddy_cdouble scale, eddy_cdouble *a,
                       int64_t rows, int64_t leading);

/* Replaces `a` by the Hessenberg matrix q* a q, which is real below its diagonal. q may be NULL. */
void eddy_complex_hessenberg(int64_t n, eddy_cdouble *a, eddy_cdouble *q);

/* As zgetrf, but for the pivots: gives the sign of their permutation, or 0 if `a` is singular. */
int eddy_complex_eliminate(int64_t n, eddy_cdouble *a);

/* These four are as their namesakes in runtime/factor.h. */
void eddy_complex_qr(int64_t m, int64_t n, eddy_cdouble *a, eddy_cdouble *scales);
void eddy_complex_expand_q(int64_t m, int64_t columns, int64_t count, eddy_cdouble *a,
                           const eddy_cdouble *scales);
/* `scratch` has room for 2 n n. */
bool eddy_complex_eigh(int64_t n, eddy_cdouble *a, double *values, eddy_cdouble *vectors,
                       double *scratch);
/* `scratch` has room for 2 n (n + 2). */
bool eddy_complex_svd(int64_t m, int64_t n, int64_t columns, eddy_cdouble *u, double *values,
                      eddy_cdouble *v, double *scratch);

/* ---- schur.c ---- */

/* The values and, unless that is NULL, the vectors of a finite `a`, which is destroyed. Vectors
   have length 1, and their largest entry is real. With `is_real`, for a matrix that is, values are
   real or come in conjugate pairs, the upper one first, and so do vectors. `scratch` has room for 2
   n. False if the iteration does not converge. */
bool eddy_complex_eig(int64_t n, bool is_real, eddy_cdouble *a, eddy_cdouble *values,
                      eddy_cdouble *vectors, double *scratch);

#endif
