/* The kernel eig and those for complex matrices, by the identities that define their results. */
#include <complex.h>

#include "numerics.h"

static eddy_run run;

typedef double _Complex entry;

static int64_t rows(const eddy_array *a) { return a->dims[0].size; }
static int64_t columns(const eddy_array *a) { return a->dims[1].size; }

static entry *at(const eddy_array *a, int64_t i, int64_t j) { return element(a, i, j, 0); }

#define EACH_ENTRY(a, i, j)                                                                        \
  for (int64_t i = 0; (i) < rows(a); (i)++)                                                        \
    for (int64_t j = 0; (j) < columns(a); (j)++)

static eddy_array zeros(int64_t m, int64_t n) {
  eddy_array a = new_stack(&run, EDDY_F64, m, n, 2, BY_ROWS);
  EACH_ENTRY (&a, i, j) *at(&a, i, j) = 0;
  return a;
}

static eddy_array random_matrix(int64_t m, int64_t n, double scale) {
  eddy_array a = zeros(m, n);
  EACH_ENTRY (&a, i, j) *at(&a, i, j) = (random_real() + random_real() * I) * scale;
  return a;
}

static eddy_array adjoint(eddy_array a) {
  eddy_array out = zeros(columns(&a), rows(&a));
  EACH_ENTRY (&a, i, j) *at(&out, j, i) = conj(*at(&a, i, j));
  return out;
}

/* Over the inner size that both have. */
static eddy_array product(eddy_array a, eddy_array b) {
  eddy_array out = zeros(rows(&a), columns(&b));
  EACH_ENTRY (&out, i, j)
    for (int64_t p = 0; p < columns(&a) && p < rows(&b); p++)
      *at(&out, i, j) += *at(&a, i, p) * *at(&b, p, j);
  return out;
}

/* Of a vector of pairs or of reals. */
static eddy_array diagonal(eddy_array values) {
  eddy_array out = zeros(rows(&values), rows(&values));
  for (int64_t i = 0; i < rows(&values); i++)
    *at(&out, i, i) = values.rank == 1 ? get(&values, i, 0, 0) : *at(&values, i, 0);
  return out;
}

static void expect_close(const char *what, eddy_array a, eddy_array b, double scale) {
  EXPECT(rows(&a) == rows(&b) && columns(&a) == columns(&b), "%s", what);
  EACH_ENTRY (&a, i, j)
    EXPECT(cabs(*at(&a, i, j) - *at(&b, i, j)) <= scale * 1e-12, "%s of %d by %d", what,
           (int)rows(&a), (int)columns(&a));
}

static void expect_orthonormal(const char *what, eddy_array q) {
  eddy_array gram = product(adjoint(q), q);
  EACH_ENTRY (&gram, i, j) EXPECT(cabs(*at(&gram, i, j) - (i == j)) < 1e-12, "%s", what);
}

#define CALL(name, attribute, a, count, out)                                                       \
  EXPECT(!call_kernel(&run, eddy_kernel_##name, attribute, a, NULL, count, out), "success")

static void check_rectangle(eddy_array a, double scale) {
  eddy_array out[3];
  for (int full = 0; full < 2; full++) {
    CALL(complex_qr, full, &a, 2, out);
    expect_orthonormal("q", out[0]);
    expect_close("qr", product(out[0], out[1]), a, scale);
    EACH_ENTRY (&out[1], i, j)
      EXPECT(i < j || (i == j ? cimag(*at(&out[1], i, j)) : *at(&out[1], i, j)) == 0, "a triangle");
    CALL(complex_svd, full, &a, 3, out);
    expect_orthonormal("u", out[0]);
    expect_orthonormal("v", adjoint(out[2]));
    expect_close("svd", product(product(out[0], diagonal(out[1])), out[2]), a, scale);
  }
}

/* Gives the values. With `is_real`, it drops the imaginary parts first. */
static eddy_array check_eig(eddy_array a, bool is_real, double scale) {
  eddy_array out[2], alone[2], given = a;
  eddy_kernel *kernel = is_real ? eddy_kernel_eig : eddy_kernel_complex_eig;
  given.rank -= is_real;
  EACH_ENTRY (&a, i, j) *at(&a, i, j) = is_real ? creal(*at(&a, i, j)) : *at(&a, i, j);
  EXPECT(!call_kernel(&run, kernel, 1, &given, NULL, 2, out), "success");
  EXPECT(!call_kernel(&run, kernel, 0, &given, NULL, 2, alone), "success");
  expect_close("eigvals", diagonal(alone[0]), diagonal(out[0]), scale);
  expect_close("eig", product(a, out[1]), product(out[1], diagonal(out[0])), scale);
  eddy_array gram = product(adjoint(out[1]), out[1]);
  entry trace = 0;
  for (int64_t k = 0; k < rows(&a); k++) {
    entry value = *at(&out[0], k, 0);
    trace += value - *at(&a, k, k);
    EXPECT(cabs(*at(&gram, k, k) - 1) < 1e-12, "unit vectors");
    if (!is_real || cimag(value) < 0) continue;
    int64_t partner = k + (cimag(value) > 0);
    EXPECT(*at(&out[0], partner, 0) == conj(value), "conjugate values");
    for (int64_t i = 0; i < rows(&a); i++)
      EXPECT(*at(&out[1], i, partner) == conj(*at(&out[1], i, k)), "conjugate vectors");
  }
  EXPECT(cabs(trace) <= scale * 1e-12, "the trace");
  return out[0];
}

static void check_square(int64_t n) {
  eddy_array a = random_matrix(n, n, 1), positive = product(a, adjoint(a)), out[2];
  eddy_array half = adjoint(positive);
  EACH_ENTRY (&half, i, j) *at(&half, i, j) += i < j ? NAN : i == j ? 5 * I : 0;
  CALL(complex_eigh, 0, &half, 2, out);
  expect_orthonormal("eigenvectors", out[1]);
  expect_close("eigh", product(product(out[1], diagonal(out[0])), adjoint(out[1])), positive, 10);
  for (int64_t j = 0; j < n; j++) EXPECT(cimag(*at(&out[1], 0, j)) == 0, "a real first row");

  eddy_array values = check_eig(a, false, 1);
  entry determinant = 1;
  for (int64_t k = 0; k < n; k++) determinant *= *at(&values, k, 0);
  CALL(complex_slogdet, 0, &a, 2, out);
  EXPECT(cabs(*(entry *)out[0].data * exp(get(&out[1], 0, 0, 0)) / determinant - 1) < 1e-10, "det");

  for (int is_real = 0; is_real < 2; is_real++) {
    check_eig(random_matrix(n, n, 1e200), is_real, 1e200);
    check_eig(random_matrix(n, n, 1e-200), is_real, 1e-200);
    check_eig(product(random_matrix(n, 1, 1), random_matrix(1, n, 1)), is_real, 1);
    eddy_array cycle = zeros(n, n), jordan = zeros(n, n), sparse = zeros(n, n);
    EACH_ENTRY (&cycle, i, j) {
      *at(&cycle, i, j) = i == (j + 1) % n;
      *at(&jordan, i, j) = i + 1 == j;
      *at(&sparse, i, j) = random_bits() % 4 ? 0 : 1;
    }
    check_eig(cycle, is_real, 1);
    check_eig(jordan, is_real, 1);
    check_eig(sparse, is_real, 1e3); /* balancing may cost the vectors some digits */
    check_eig(zeros(n, n), is_real, 1);
  }
}

static void check_known_values(void) {
  /* The companion matrix of roots from 1e-6 to 1e6, of which the least needs balancing. */
  eddy_array a = zeros(3, 3), out[3];
  *at(&a, 0, 0) = 1e6 + 1 + 1e-6;
  *at(&a, 0, 1) = -*at(&a, 0, 0);
  *at(&a, 0, 2) = *at(&a, 1, 0) = *at(&a, 2, 1) = 1;
  eddy_array values = check_eig(a, true, 1e6);
  for (int k = 0; k < 3; k++)
    EXPECT(cabs(*at(&values, k, 0) / pow(1e6, 1 - k) - 1) < 1e-12, "root %d", k);

  a = zeros(2, 2);
  CALL(complex_slogdet, 0, &a, 2, out);
  EXPECT(*(entry *)out[0].data == 0 && get(&out[1], 0, 0, 0) == -INFINITY, "a singular slogdet");
  *at(&a, 1, 0) = NAN;
  eddy_array wide = zeros(2, 3), triples = new_stack(&run, EDDY_F64, 2, 2, 3, BY_ROWS);
#define EXPECT_FAILS(name, a, count, code, words)                                                  \
  expect_failure(call_kernel(&run, eddy_kernel_##name, 0, a, NULL, count, out), code, words)
  EXPECT_FAILS(complex_eig, &a, 2, EDDY_LINALG_ERROR, "infs or NaNs");
  EXPECT_FAILS(eig, &a, 2, EDDY_LINALG_ERROR, "infs or NaNs");
  EXPECT_FAILS(complex_svd, &a, 3, EDDY_LINALG_ERROR, "did not converge");
  EXPECT_FAILS(complex_eigh, &wide, 2, EDDY_LINALG_ERROR, "must be square");
  EXPECT_FAILS(complex_qr, &triples, 2, EDDY_VALUE_ERROR, "size 3");
}

static void check_all(void) {
  static const int64_t sizes[] = {0, 1, 2, 3, 4, 7, 20};
  eddy_run_init(&run, NULL);
  check_known_values();
  for (int i = 0; i < COUNT(sizes); i++) {
    for (int again = 0; again < 5; again++) check_square(sizes[i]);
    for (int j = 1; i && j < COUNT(sizes); j++) {
      int64_t m = sizes[i], n = sizes[j];
      double scale = (i + j) % 2 ? 1e200 : 1e-200;
      check_rectangle(random_matrix(m, n, scale), scale);
      check_rectangle(product(random_matrix(m, j % 3, 1), random_matrix(j % 3, n, 1)), 1);
    }
  }
  eddy_run_deinit(&run);
}

int main(void) {
  check_all();
  if (locate_bundled_blas()) check_all();
  return 0;
}
