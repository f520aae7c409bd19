/* Elimination and Householder reflections for complex matrices. Reflections leave a real
   tridiagonal or bidiagonal matrix, whose values and vectors runtime/factor.h finds. */
#include "runtime/complex_factor.h"

#include <math.h>
#include <string.h>

#include "runtime/factor.h"

typedef eddy_cdouble entry;

entry eddy_reflection(int64_t count, entry *x) {
  double below = eddy_factor_norm(2 * (count - 1), (const double *)(x + 1));
  if (below == 0 && cimag(x[0]) == 0) return 0;
  double length = -copysign(hypot(cabs(x[0]), below), creal(x[0]));
  entry scale = (length - x[0]) / length;
  for (int64_t i = 1; i < count; i++) x[i] /= x[0] - length;
  x[0] = length;
  return scale;
}

void eddy_reflect_columns(int64_t count, const entry *v, entry scale, entry *a, int64_t columns,
                          int64_t leading) {
  for (int64_t j = 0; j < columns && scale != 0; j++) {
    entry *y = &a[j * leading], factor = y[0];
    for (int64_t i = 1; i < count; i++) factor += conj(v[i]) * y[i];
    factor *= scale;
    y[0] -= factor;
    for (int64_t i = 1; i < count; i++) y[i] -= factor * v[i];
  }
}

void eddy_reflect_rows(int64_t count, const entry *v, entry scale, entry *a, int64_t rows,
                       int64_t leading) {
  for (int64_t i = 0; i < rows && scale != 0; i++) {
    entry factor = a[i];
    for (int64_t j = 1; j < count; j++) factor += a[j * leading + i] * v[j];
    factor *= scale;
    a[i] -= factor;
    for (int64_t j = 1; j < count; j++) a[j * leading + i] -= factor * conj(v[j]);
  }
}

static void set_identity(int64_t n, entry *a) {
  memset(a, 0, (size_t)(n * n) * sizeof *a);
  for (int64_t i = 0; i < n; i++) a[i * n + i] = 1;
}

void eddy_complex_hessenberg(int64_t n, entry *a, entry *q) {
  if (q) set_identity(n, q);
  for (int64_t j = 1; j < n; j++) {
    entry *v = &a[(j - 1) * n + j], scale = eddy_reflection(n - j, v);
    eddy_reflect_rows(n - j, v, scale, &a[j * n], n, n);
    eddy_reflect_columns(n - j, v, conj(scale), &a[j * n + j], n - j, n);
    if (q) eddy_reflect_rows(n - j, v, scale, &q[j * n], n, n);
    memset(v + 1, 0, (size_t)(n - j - 1) * sizeof *v);
  }
}

int eddy_complex_eliminate(int64_t n, entry *a) {
  int sign = 1;
  for (int64_t j = 0; j < n; j++) {
    entry *column = &a[j * n];
    int64_t pivot = j;
    for (int64_t i = j + 1; i < n; i++)
      if (eddy_entry_size(column[i]) > eddy_entry_size(column[pivot])) pivot = i;
    if (column[pivot] == 0) return 0;
    if (pivot != j) sign = -sign;
    for (int64_t c = j; c < n; c++) eddy_exchange_entries(&a[c * n + j], &a[c * n + pivot]);
    for (int64_t i = j + 1; i < n; i++) column[i] /= column[j];
    for (int64_t c = j + 1; c < n; c++)
      for (int64_t i = j + 1; i < n; i++) a[c * n + i] -= column[i] * a[c * n + j];
  }
  return sign;
}

/* Clears column j below the diagonal. */
static entry reduce_column(int64_t m, int64_t n, entry *a, int64_t j) {
  entry *v = &a[j * m + j], scale = eddy_reflection(m - j, v);
  if (j + 1 < n) eddy_reflect_columns(m - j, v, conj(scale), v + m, n - j - 1, m);
  return scale;
}

void eddy_complex_qr(int64_t m, int64_t n, entry *a, entry *scales) {
  for (int64_t j = 0; j < m && j < n; j++) scales[j] = reduce_column(m, n, a, j);
}

void eddy_complex_expand_q(int64_t m, int64_t columns, int64_t count, entry *a,
                           const entry *scales) {
  for (int64_t j = columns - 1; j >= 0; j--) {
    entry *v = &a[j * m + j], scale = j < count ? scales[j] : 0;
    if (j + 1 < columns) eddy_reflect_columns(m - j, v, scale, v + m, columns - j - 1, m);
    memset(&a[j * m], 0, (size_t)j * sizeof *a);
    v[0] = 1 - scale;
    for (int64_t i = 1; i < m - j; i++) v[i] = j < count ? -scale * v[i] : 0;
  }
}

/* Multiplies the first n columns of `a` by a real square. `row` has room for n. */
static void multiply_by_real(int64_t m, int64_t n, entry *a, const double *by, entry *row) {
  for (int64_t i = 0; i < m; i++) {
    for (int64_t j = 0; j < n; j++) row[j] = a[j * m + i];
    for (int64_t j = 0; j < n; j++) {
      entry sum = 0;
      for (int64_t p = 0; p < n; p++) sum += row[p] * by[j * n + p];
      a[j * m + i] = sum;
    }
  }
}

bool eddy_complex_eigh(int64_t n, entry *a, double *values, entry *vectors, double *scratch) {
  for (int64_t j = 0; j < n; j++) {
    a[j * n + j] = creal(a[j * n + j]);
    for (int64_t i = 0; i < j; i++) a[j * n + i] = conj(a[i * n + j]);
  }
  eddy_complex_hessenberg(n, a, vectors);
  double *tridiagonal = scratch, *turns = scratch + n * n;
  for (int64_t i = 0; i < n * n; i++) tridiagonal[i] = creal(a[i]);
  if (!eddy_factor_eigh(n, tridiagonal, values, turns)) return false;
  multiply_by_real(n, n, vectors, turns, a);
  return true;
}

bool eddy_complex_svd(int64_t m, int64_t n, int64_t columns, entry *u, double *values, entry *v,
                      double *scratch) {
  entry *scales = (entry *)scratch, *row = scales + n;
  double *left = scratch + 4 * n, *right = left + n * n;
  memset(left, 0, (size_t)(n * n) * sizeof *left);
  set_identity(n, v);
  for (int64_t j = 0; j < n; j++) {
    scales[j] = reduce_column(m, n, u, j);
    left[j * n + j] = creal(u[j * m + j]);
    int64_t rest = n - j - 1;
    if (rest == 0) break;
    for (int64_t c = 0; c < rest; c++) row[c] = conj(u[(j + 1 + c) * m + j]);
    entry scale = eddy_reflection(rest, row);
    left[(j + 1) * n + j] = creal(row[0]);
    eddy_reflect_rows(rest, row, scale, &u[(j + 1) * m + j + 1], m - j - 1, m);
    eddy_reflect_rows(rest, row, scale, &v[(j + 1) * n], n, n);
  }
  eddy_complex_expand_q(m, columns, n, u, scales);
  if (!eddy_factor_svd(n, n, n, left, values, right, scratch)) return false;
  multiply_by_real(m, n, u, left, row);
  multiply_by_real(n, n, v, right, row);
  return true;
}
