/* Cholesky and Householder factorisations, and Jacobi's methods for eigenvalues and singular
   values, which are short and accurate but several times slower than LAPACK's. */
#include "runtime/factor.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 100 };

static double dot(int64_t count, const double *x, const double *y) {
  double sums[4] = {0};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4)
    for (int way = 0; way < 4; way++) sums[way] += x[i + way] * y[i + way];
  for (; i < count; i++) sums[0] += x[i] * y[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void subtract(int64_t count, double factor, const double *restrict x, double *restrict y) {
  for (int64_t i = 0; i < count; i++) y[i] -= factor * x[i];
}

int eddy_factor_exponent(int64_t count, const double *x) {
  double largest = 0;
  for (int64_t i = 0; i < count; i++) largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
  return largest > 0 && isfinite(largest) ? ilogb(largest) : 0;
}

void eddy_factor_shift(int64_t count, double *x, int exponent) {
  for (int64_t i = 0; i < count; i++) x[i] = ldexp(x[i], exponent);
}

double eddy_factor_norm(int64_t count, const double *x) {
  double sum = dot(count, x, x);
  if (sum > 0x1p-900 && sum < 0x1p900) return sqrt(sum);
  int exponent = eddy_factor_exponent(count, x);
  sum = 0;
  for (int64_t i = 0; i < count; i++) sum += ldexp(x[i], -exponent) * ldexp(x[i], -exponent);
  return ldexp(sqrt(sum), exponent);
}

bool eddy_factor_cholesky(int64_t n, double *a) {
  for (int64_t j = 0; j < n; j++) {
    double *column = &a[j * n + j];
    for (int64_t p = 0; p < j; p++) subtract(n - j, a[p * n + j], &a[p * n + j], column);
    if (column[0] <= 0) return false;
    column[0] = sqrt(column[0]);
    for (int64_t i = 1; i < n - j; i++) column[i] /= column[0];
  }
  return true;
}

/* Reflects y in the vector that is 1 followed by v[1], v[2]... */
static void reflect(int64_t count, const double *v, double scale, double *y) {
  if (scale == 0) return;
  double factor = scale * (y[0] + dot(count - 1, v + 1, y + 1));
  y[0] -= factor;
  subtract(count - 1, factor, v + 1, y + 1);
}

void eddy_factor_qr(int64_t m, int64_t n, double *a, double *scales) {
  for (int64_t j = 0; j < m && j < n; j++) {
    double *v = &a[j * m + j], below = eddy_factor_norm(m - j - 1, v + 1);
    scales[j] = 0;
    if (below == 0) continue;
    double diagonal = -copysign(hypot(v[0], below), v[0]);
    scales[j] = (diagonal - v[0]) / diagonal;
    for (int64_t i = 1; i < m - j; i++) v[i] /= v[0] - diagonal;
    v[0] = diagonal;
    for (int64_t c = j + 1; c < n; c++) reflect(m - j, v, scales[j], &a[c * m + j]);
  }
}

void eddy_factor_expand_q(int64_t m, int64_t columns, int64_t count, double *a,
                          const double *scales) {
  for (int64_t j = columns - 1; j >= 0; j--) {
    double *v = &a[j * m + j], scale = j < count ? scales[j] : 0;
    for (int64_t c = j + 1; c < columns; c++) reflect(m - j, v, scale, &a[c * m + j]);
    memset(&a[j * m], 0, (size_t)j * sizeof *a);
    v[0] = 1 - scale;
    for (int64_t i = 1; i < m - j; i++) v[i] = j < count ? -scale * v[i] : 0;
  }
}

typedef struct {
  double cosine, sine, tangent;
} rotation;

/* The smaller rotation that makes the symmetric matrix [[p, off], [off, q]] diagonal. */
static rotation diagonalising(double p, double q, double off) {
  double ratio = (q - p) / (2 * off);
  double tangent = copysign(1, ratio) / (fabs(ratio) + hypot(1, ratio));
  double cosine = 1 / sqrt(1 + tangent * tangent);
  return (rotation){cosine, cosine * tangent, tangent};
}

static void rotate(int64_t count, rotation by, double *restrict x, double *restrict y) {
  for (int64_t i = 0; i < count; i++) {
    double first = x[i], second = y[i];
    x[i] = by.cosine * first - by.sine * second;
    y[i] = by.sine * first + by.cosine * second;
  }
}

static void set_identity(int64_t n, double *a) {
  memset(a, 0, (size_t)(n * n) * sizeof *a);
  for (int64_t i = 0; i < n; i++) a[i * n + i] = 1;
}

static void swap(int64_t count, double *x, double *y) {
  for (int64_t i = 0; i < count; i++) {
    double held = x[i];
    x[i] = y[i];
    y[i] = held;
  }
}

/* Sorts sign * values upwards, and with them the columns of v (n by n) and of u (m by n). */
static void sort_columns(int64_t n, double sign, double *values, double *v, int64_t m, double *u) {
  for (int64_t j = 0; j < n; j++) {
    int64_t first = j;
    for (int64_t c = j + 1; c < n; c++)
      if (sign * values[c] < sign * values[first]) first = c;
    swap(1, &values[j], &values[first]);
    swap(n, &v[j * n], &v[first * n]);
    swap(m, &u[j * m], &u[first * m]);
  }
}

/* Zeroes each element off the diagonal in turn; false if all were negligible already. */
static bool sweep_symmetric(int64_t n, double *a, double *vectors) {
  bool rotated = false;
  for (int64_t p = 0; p < n; p++)
    for (int64_t q = p + 1; q < n; q++) {
      double *x = &a[p * n], *y = &a[q * n], first = x[p], second = y[q], off = x[q];
      if (fabs(off) <= DBL_EPSILON / 2 * (sqrt(fabs(first * second)) + DBL_EPSILON)) continue;
      rotation by = diagonalising(first, second, off);
      rotate(n, by, x, y);
      rotate(n, by, &vectors[p * n], &vectors[q * n]);
      x[p] = first - by.tangent * off;
      y[q] = second + by.tangent * off;
      x[q] = y[p] = 0;
      for (int64_t i = 0; i < n; i++) {
        a[i * n + p] = x[i];
        a[i * n + q] = y[i];
      }
      rotated = true;
    }
  return rotated;
}

bool eddy_factor_eigh(int64_t n, double *a, double *values, double *vectors) {
  for (int64_t j = 0; j < n; j++)
    for (int64_t i = 0; i < j; i++) a[j * n + i] = a[i * n + j];
  int exponent = eddy_factor_exponent(n * n, a);
  eddy_factor_shift(n * n, a, -exponent);
  set_identity(n, vectors);
  for (int sweeps = 0; sweep_symmetric(n, a, vectors); sweeps++)
    if (sweeps == MOST_SWEEPS) return false;
  for (int64_t i = 0; i < n; i++) values[i] = ldexp(a[i * n + i], exponent);
  sort_columns(n, 1, values, vectors, 0, a);
  return true;
}

/* Makes each pair of u's columns orthogonal in turn; false if all were already. */
static bool sweep_columns(int64_t m, int64_t n, double *u, double *v) {
  const double tolerance = DBL_EPSILON * (2 + sqrt((double)m)), negligible = 0x1p-200;
  bool rotated = false;
  for (int64_t p = 0; p < n; p++)
    for (int64_t q = p + 1; q < n; q++) {
      double *x = &u[p * m], *y = &u[q * m];
      double first = dot(m, x, x), second = dot(m, y, y), off = dot(m, x, y);
      if (fmin(first, second) < negligible || fabs(off) <= tolerance * sqrt(first * second))
        continue;
      rotation by = diagonalising(first, second, off);
      rotate(m, by, x, y);
      rotate(n, by, &v[p * n], &v[q * n]);
      rotated = true;
    }
  return rotated;
}

bool eddy_factor_svd(int64_t m, int64_t n, int64_t columns, double *u, double *values, double *v,
                     double *scratch) {
  int exponent = eddy_factor_exponent(m * n, u);
  eddy_factor_shift(m * n, u, -exponent);
  set_identity(n, v);
  for (int sweeps = 0; sweep_columns(m, n, u, v); sweeps++)
    if (sweeps == MOST_SWEEPS) return false;
  for (int64_t j = 0; j < n; j++) values[j] = ldexp(eddy_factor_norm(m, &u[j * m]), exponent);
  sort_columns(n, -1, values, v, m, u);

  /* The columns are orthogonal, so their Q is the same columns made of length 1, up to sign. Unlike
     a division, this also finds columns for the values that are zero, and for a complete basis. */
  double *scales = scratch, *diagonal = scratch + n;
  eddy_factor_qr(m, n, u, scales);
  for (int64_t j = 0; j < n; j++) diagonal[j] = u[j * m + j];
  eddy_factor_expand_q(m, columns, n, u, scales);
  for (int64_t j = 0; j < n; j++)
    if (diagonal[j] < 0)
      for (int64_t i = 0; i < n; i++) v[j * n + i] = -v[j * n + i];
  return true;
}
