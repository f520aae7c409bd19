/* General eigenproblems by the Schur form: balancing, reduction to Hessenberg form, Francis's QR
   steps with two shifts, and back substitution. All is in complex arithmetic, but a real matrix
   gets real or conjugate shifts, and so stays real until its 2 by 2 blocks are split. */
#include <float.h>
#include <math.h>
#include <stddef.h>

#include "runtime/complex_factor.h"
#include "runtime/factor.h"
#include "runtime/inline.h"

typedef eddy_cdouble entry;

typedef struct {
  int64_t n;
  bool is_real;
  entry *a, *vectors;
  double *scales, *origins; /* of each row: by what it was divided, and where it was */
} problem;

#define AT(i, j) (p->a[(j)*p->n + (i)])

/* ---- Balancing ---- */

static void exchange(const problem *p, int64_t i, int64_t j) {
  for (int64_t k = 0; k < p->n; k++) eddy_exchange_entries(&AT(k, i), &AT(k, j));
  for (int64_t k = 0; k < p->n; k++) eddy_exchange_entries(&AT(i, k), &AT(j, k));
  double origin = p->origins[i];
  p->origins[i] = p->origins[j];
  p->origins[j] = origin;
}

/* Whether row or column i has nothing off the diagonal within [first, end). */
static bool is_alone(const problem *p, int64_t i, bool is_row, int64_t first, int64_t end) {
  for (int64_t k = first; k < end; k++)
    if (k != i && (is_row ? AT(i, k) : AT(k, i)) != 0) return false;
  return true;
}

/* Evens the lengths of row and column i by a power of two; false if that gains little. */
static bool even_out(const problem *p, int64_t i, int64_t first, int64_t end) {
  double row = 0, column = 0;
  for (int64_t k = first; k < end; k++) {
    row = hypot(row, cabs(AT(i, k)));
    column = hypot(column, cabs(AT(k, i)));
  }
  if (row == 0 || column == 0) return false;
  double factor = 1;
  while (2 * column * factor < row / factor && p->scales[i] * factor < 0x1p400) factor *= 2;
  while (column * factor >= 2 * row / factor && p->scales[i] * factor > 0x1p-400) factor /= 2;
  if (column * factor + row / factor >= 0.95 * (column + row)) return false;
  p->scales[i] *= factor;
  for (int64_t k = 0; k < p->n; k++) {
    if (k == i) continue;
    AT(i, k) /= factor;
    AT(k, i) *= factor;
  }
  return true;
}

/* Moves the eigenvalues that need no work to the ends, and scales the rest. */
static void balance(const problem *p) {
  int64_t first = 0, end = p->n;
  for (bool moved = true; moved;) {
    moved = false;
    for (int64_t i = end - 1; i >= 0; i--)
      if (is_alone(p, i, true, 0, end)) {
        exchange(p, i, --end);
        moved = true;
      }
  }
  for (bool moved = true; moved;) {
    moved = false;
    for (int64_t i = first; i < end; i++)
      if (is_alone(p, i, false, first, end)) {
        exchange(p, i, first++);
        moved = true;
      }
  }
  for (bool scaled = true; scaled;) {
    scaled = false;
    for (int64_t i = first; i < end; i++) scaled |= even_out(p, i, first, end);
  }
}

/* ---- The QR iteration ---- */

/* The eigenvalues of the 2 by 2 block at k. The second is the closer to its last entry. Gives the
   first less that entry. */
static entry block_values(const problem *p, int64_t k, entry *out_values) {
  entry last = AT(k + 1, k + 1), half = (AT(k, k) - last) / 2;
  double size = eddy_entry_size(half) +
                sqrt(eddy_entry_size(AT(k, k + 1))) * sqrt(eddy_entry_size(AT(k + 1, k)));
  size = size == 0 ? 1 : ldexp(1, ilogb(size));
  entry product = AT(k, k + 1) / size * (AT(k + 1, k) / size);
  entry square = half / size * (half / size) + product;
  bool is_pair = p->is_real && creal(square) < 0;
  entry root = size * (is_pair ? sqrt(-creal(square)) * I : csqrt(square));
  entry gap = creal(conj(half / size) * root) < 0 ? half - root : half + root;
  out_values[0] = last + gap;
  out_values[1] = is_pair    ? conj(out_values[0])
                  : gap == 0 ? last
                             : last - size / gap * product * size;
  return gap;
}

/* Applies to both sides the reflection that takes `x` to the first unit vector, in `count` rows and
   columns from k on. Below row `last` those columns are zero. */
static void reflect(const problem *p, int64_t k, int64_t count, entry *x, int64_t last) {
  entry scale = eddy_reflection(count, x);
  eddy_reflect_columns(count, x, conj(scale), &AT(k, k), p->n - k, p->n);
  eddy_reflect_rows(count, x, scale, &AT(0, k), last + 1, p->n);
  if (p->vectors) eddy_reflect_rows(count, x, scale, &p->vectors[k * p->n], p->n, p->n);
}

/* Ahues and Tisseur's test of the entry to the left of the diagonal in row k. */
static bool is_negligible(const problem *p, int64_t k) {
  double below = eddy_entry_size(AT(k, k - 1)), above = eddy_entry_size(AT(k - 1, k));
  double own = eddy_entry_size(AT(k, k)), near = own + eddy_entry_size(AT(k - 1, k - 1));
  if (below <= DBL_MIN / DBL_EPSILON) return true;
  if (near == 0)
    near = (k > 1 ? eddy_entry_size(AT(k - 1, k - 2)) : 0) +
           (k + 1 < p->n ? eddy_entry_size(AT(k + 1, k)) : 0);
  if (below > DBL_EPSILON * near) return false;
  double gap = eddy_entry_size(AT(k - 1, k - 1) - AT(k, k)), size = below + above + own + gap;
  return below * (above / size) <= fmax(DBL_MIN / DBL_EPSILON, DBL_EPSILON * own * (gap / size));
}

static void choose_shifts(const problem *p, int64_t first, int64_t last, int steps, entry *shifts) {
  if (steps % 10 == 0) { /* any others, to break a cycle */
    int64_t k = steps % 20 ? first : last - 2;
    double size = eddy_entry_size(AT(k + 1, k)) + eddy_entry_size(AT(k + 2, k + 1));
    entry middle = AT(steps % 20 ? first : last, steps % 20 ? first : last) + 0.75 * size;
    shifts[0] = middle + sqrt(0.4375) * size * I;
    shifts[1] = middle - sqrt(0.4375) * size * I;
    return;
  }
  block_values(p, last - 1, shifts);
  if (!p->is_real || cimag(shifts[0]) == 0) shifts[0] = shifts[1];
}

/* Starts a bulge with the first column of (a - shifts[0]) (a - shifts[1]), and chases it down. */
static void step(const problem *p, int64_t first, int64_t last, const entry *shifts) {
  entry top = AT(first, first), below = AT(first + 1, first);
  double size = eddy_entry_size(top - shifts[1]) + eddy_entry_size(below);
  below /= size;
  entry x[3] = {(top - shifts[0]) * ((top - shifts[1]) / size) + below * AT(first, first + 1),
                below * (top + AT(first + 1, first + 1) - shifts[0] - shifts[1]),
                below * AT(first + 2, first + 1)};
  for (int i = 0; i < 3 && p->is_real; i++) x[i] = creal(x[i]);
  reflect(p, first, 3, x, eddy_least(first + 3, last));
  for (int64_t k = first + 1; k < last; k++) {
    int64_t count = eddy_least(3, last - k + 1);
    reflect(p, k, count, &AT(k, k - 1), eddy_least(k + 3, last));
    for (int64_t i = 1; i < count; i++) AT(k + i, k - 1) = 0;
  }
}

/* Leaves blocks of 1 by 1 and 2 by 2 on the diagonal. */
static bool iterate(const problem *p) {
  int steps = 0;
  for (int64_t last = p->n - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !is_negligible(p, first)) first--;
    if (first > 0) AT(first, first - 1) = 0;
    if (last - first < 2) {
      last = first - 1;
      steps = 0;
      continue;
    }
    if (++steps > 300 + 30 * p->n) return false;
    entry shifts[2];
    choose_shifts(p, first, last, steps, shifts);
    step(p, first, last, shifts);
  }
  return true;
}

static void split_blocks(const problem *p, entry *values) {
  for (int64_t k = 0; k < p->n; k++) {
    values[k] = AT(k, k);
    if (k + 1 == p->n || AT(k + 1, k) == 0) continue;
    entry vector[2] = {block_values(p, k, &values[k]), AT(k + 1, k)};
    reflect(p, k, 2, vector, k + 1);
    k++;
  }
}

/* ---- Vectors ---- */

/* Replaces Schur vector k by the eigenvector, which combines the first k + 1 of them. The
   triangle's own eigenvector takes the place of its column, which no smaller k needs. */
static void substitute(const problem *p, const entry *values, int64_t k) {
  entry *x = &AT(0, k), *vector = &p->vectors[k * p->n];
  double least = fmax(DBL_EPSILON * eddy_entry_size(values[k]), 0x1p-700);
  x[k] = 1;
  for (int64_t j = k - 1; j >= 0; j--) {
    entry gap = values[k] - values[j];
    x[j] /= eddy_entry_size(gap) < least ? -least : gap;
    double size = eddy_entry_size(x[j]);
    for (int64_t i = 0; i <= k && size > 1; i++) x[i] /= size;
    for (int64_t i = 0; i < j; i++) x[i] += AT(i, j) * x[j];
  }
  for (int64_t i = 0; i < p->n; i++) vector[i] *= x[k];
  for (int64_t j = 0; j < k; j++)
    for (int64_t i = 0; i < p->n; i++) vector[i] += p->vectors[j * p->n + i] * x[j];
}

/* Undoes the balancing, and normalises. The matrix serves as scratch. */
static void restore(const problem *p, entry *vector, bool is_real) {
  int64_t largest = 0;
  double length = 0;
  for (int64_t i = 0; i < p->n; i++)
    p->a[(int64_t)p->origins[i]] = (is_real ? creal(vector[i]) : vector[i]) * p->scales[i];
  for (int64_t i = 0; i < p->n; i++) {
    length = hypot(length, cabs(p->a[i]));
    if (cabs(p->a[i]) > cabs(p->a[largest])) largest = i;
  }
  entry phase = is_real ? 1 : conj(p->a[largest]) / cabs(p->a[largest]);
  for (int64_t i = 0; i < p->n; i++) vector[i] = p->a[i] / length * phase;
  vector[largest] = creal(vector[largest]);
}

static void find_vectors(const problem *p, const entry *values) {
  for (int64_t k = p->n - 1; k >= 0; k--)
    if (!p->is_real || cimag(values[k]) >= 0) substitute(p, values, k);
  for (int64_t k = 0; k < p->n; k++) {
    entry *vector = &p->vectors[k * p->n];
    if (p->is_real && cimag(values[k]) < 0)
      for (int64_t i = 0; i < p->n; i++) vector[i] = conj(vector[i - p->n]);
    else
      restore(p, vector, p->is_real && cimag(values[k]) == 0);
  }
}

bool eddy_complex_eig(int64_t n, bool is_real, entry *a, entry *values, entry *vectors,
                      double *scratch) {
  problem p = {n, is_real, a, vectors, scratch, scratch + n};
  for (int64_t i = 0; i < n; i++) {
    p.scales[i] = 1;
    p.origins[i] = (double)i;
  }
  int exponent = eddy_factor_exponent(2 * n * n, (double *)a);
  eddy_factor_shift(2 * n * n, (double *)a, -exponent);
  balance(&p);
  eddy_complex_hessenberg(n, a, vectors);
  if (!iterate(&p)) return false;
  split_blocks(&p, values);
  if (vectors) find_vectors(&p, values);
  eddy_factor_shift(2 * n, (double *)values, exponent);
  return true;
}
