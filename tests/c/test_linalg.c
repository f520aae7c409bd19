/* The kernels of linear algebra, by the identities that define their results. */
#include "numerics.h"
#include "runtime/small_matrices.h"

static eddy_run run;

static int64_t rows(const eddy_array *a) { return a->dims[1].size; }
static int64_t columns(const eddy_array *a) { return a->dims[2].size; }

static eddy_array transposed(eddy_array a) {
  eddy_dim first = a.dims[1];
  a.dims[1] = a.dims[2];
  a.dims[2] = first;
  return a;
}

/* a @ diag(weights) @ b, over the inner size that both have. `weights` may be NULL. */
static eddy_array product(eddy_array a, const eddy_array *weights, eddy_array b) {
  eddy_array out = new_stack(&run, a.dtype, a.dims[0].size, rows(&a), columns(&b), BY_ROWS);
  EACH_ELEMENT (&out, s, i, j) {
    double sum = 0;
    for (int64_t p = 0; p < columns(&a) && p < rows(&b); p++)
      sum += get(&a, s, i, p) * (weights ? get(weights, s, p, 0) : 1) * get(&b, s, p, j);
    set(&out, s, i, j, sum);
  }
  return out;
}

static double tolerance(const eddy_array *a) { return a->dtype == EDDY_F32 ? 1e-4 : 1e-12; }

static void expect_close(const char *what, eddy_array a, eddy_array b, double scale) {
  EXPECT(rows(&a) == rows(&b) && columns(&a) == columns(&b), "%s", what);
  EACH_ELEMENT (&a, s, i, j) {
    EXPECT(fabs(get(&a, s, i, j) - get(&b, s, i, j)) <= scale * tolerance(&a), "%s of %d by %d",
           what, (int)rows(&a), (int)columns(&a));
  }
}

static void expect_orthonormal(const char *what, eddy_array q) {
  eddy_array gram = product(transposed(q), NULL, q);
  EACH_ELEMENT (&gram, s, i, j) {
    EXPECT(fabs(get(&gram, s, i, j) - (i == j)) < tolerance(&q), "%s", what);
  }
}

static eddy_array random_stack(eddy_dtype dtype, int64_t m, int64_t n, double scale) {
  eddy_array a = new_stack(&run, dtype, 2, m, n, random_bits() % LAYOUT_COUNT);
  EACH_ELEMENT (&a, s, i, j) {
    set(&a, s, i, j, random_real() * scale);
  }
  return a;
}

/* A copy with `filler` above the diagonal. */
static eddy_array lower_part(eddy_array a, double filler) {
  eddy_array out = new_stack(&run, a.dtype, 2, rows(&a), columns(&a), BY_ROWS);
  EACH_ELEMENT (&a, s, i, j) {
    set(&out, s, i, j, j > i ? filler : get(&a, s, i, j));
  }
  return out;
}

#define CALL(name, attribute, a, b, count, out)                                                    \
  EXPECT(!call_kernel(&run, eddy_kernel_##name, attribute, a, b, count, out), "success")

static void check_rectangle(eddy_array a, double scale) {
  eddy_array out[3];
  for (int full = 0; full < 2; full++) {
    int64_t least = eddy_least(rows(&a), columns(&a)), width = full ? rows(&a) : least;
    CALL(qr, full, &a, NULL, 2, out);
    EXPECT(columns(&out[0]) == width, "the shape of q");
    expect_orthonormal("q", out[0]);
    expect_close("qr", product(out[0], NULL, transposed(lower_part(transposed(out[1]), 0))), a,
                 scale);
    if (least == 0) continue;
    CALL(svd, full, &a, NULL, 3, out);
    EXPECT(columns(&out[0]) == width && rows(&out[2]) == (full ? columns(&a) : least), "shapes");
    expect_orthonormal("u", out[0]);
    expect_orthonormal("v", transposed(out[2]));
    expect_close("svd", product(out[0], &out[1], out[2]), a, scale);
    for (int64_t i = 0; i < least; i++)
      EXPECT(get(&out[1], 1, i, 0) >= (i + 1 < least ? get(&out[1], 1, i + 1, 0) : 0),
             "descending values");
  }
}

static void check_square(eddy_dtype dtype, int64_t n) {
  eddy_array a = random_stack(dtype, n, n, 1), b = random_stack(dtype, n, 1 + n % 7, 1), out[2],
             factor;
  CALL(solve, 0, &a, &b, 1, out);
  expect_close("solve", product(a, NULL, out[0]), b, 100);

  eddy_array positive = product(a, NULL, transposed(a));
  EACH_ELEMENT (&a, s, i, j) {
    set(&positive, s, i, j, get(&positive, s, i, j) + (i == j));
  }
  eddy_array half = lower_part(positive, NAN);
  CALL(cholesky, 0, &half, NULL, 1, &factor);
  expect_close("cholesky", product(factor, NULL, transposed(factor)), positive, 10);
  for (int lower = 0; lower < 2; lower++) {
    eddy_array triangle = lower ? lower_part(factor, NAN) : transposed(lower_part(factor, NAN));
    CALL(solve_triangular, lower, &triangle, &b, 1, out);
    expect_close("solve_triangular", product(lower ? factor : transposed(factor), NULL, out[0]), b,
                 10);
  }

  CALL(eigh, 0, &half, NULL, 2, out);
  expect_orthonormal("eigenvectors", out[1]);
  expect_close("eigh", product(out[1], &out[0], transposed(out[1])), positive, 10);
  double logarithm = 0;
  for (int64_t i = 0; i < n; i++) {
    EXPECT(i == 0 || get(&out[0], 1, i - 1, 0) <= get(&out[0], 1, i, 0), "ascending values");
    logarithm += log(get(&out[0], 1, i, 0));
  }
  /* Reversing the rows is n / 2 exchanges. */
  eddy_array reversed = new_stack(&run, dtype, 2, n, n, BY_ROWS);
  EACH_ELEMENT (&a, s, i, j) {
    set(&reversed, s, n - 1 - i, j, get(&positive, s, i, j));
  }
  CALL(slogdet, 0, &reversed, NULL, 2, out);
  EXPECT(get(&out[0], 1, 0, 0) == (n / 2 % 2 ? -1 : 1), "the sign for %d", (int)n);
  EXPECT(fabs(get(&out[1], 1, 0, 0) - logarithm) < 10 * tolerance(&a), "slogdet of %d", (int)n);
}

static eddy_array two_by_two(double a, double b, double c, double d) {
  eddy_array matrix = new_stack(&run, EDDY_F64, 1, 2, 2, BY_ROWS);
  memcpy(matrix.data, (double[]){a, b, c, d}, 4 * sizeof a);
  return matrix;
}

static void check_known_values(void) {
  eddy_array a = two_by_two(3, 1, 4, 2), out[3];
  CALL(det, 0, &a, NULL, 1, out);
  EXPECT(fabs(get(out, 0, 0, 0) - 2) < 1e-15, "det");
  CALL(qr, 0, &a, NULL, 2, out);
  expect_close("LAPACK's signs", out[1], two_by_two(-5, -2.2, 0, 0.4), 1);

  eddy_array singular = two_by_two(1, 2, 2, 4), nan = two_by_two(1, NAN, 0, 0);
  CALL(slogdet, 0, &singular, NULL, 2, out);
  EXPECT(get(&out[0], 0, 0, 0) == 0 && get(&out[1], 0, 0, 0) == -INFINITY, "a singular slogdet");
  eddy_array wide = new_stack(&run, EDDY_F64, 1, 2, 3, BY_ROWS), tall = transposed(wide);
#define EXPECT_FAILS(name, a, b, count, code, words)                                               \
  expect_failure(call_kernel(&run, eddy_kernel_##name, 0, a, b, count, out), code, words)
  EXPECT_FAILS(solve, &singular, &a, 1, EDDY_LINALG_ERROR, "Singular matrix");
  EXPECT_FAILS(solve_triangular, &nan, &a, 1, EDDY_LINALG_ERROR, "Singular matrix");
  EXPECT_FAILS(solve, &a, &tall, 1, EDDY_VALUE_ERROR, "has 2 rows");
  EXPECT_FAILS(cholesky, &singular, NULL, 1, EDDY_LINALG_ERROR, "not positive definite");
  EXPECT_FAILS(det, &wide, NULL, 1, EDDY_LINALG_ERROR, "must be square");
  EXPECT_FAILS(svd, &nan, NULL, 3, EDDY_LINALG_ERROR, "did not converge");

  /* Rounding the factor 1/3 to float32 would make this one singular. */
  float matrix[] = {3, 1, 1, 1.0F / 3}, x[] = {3, 1};
  EXPECT(eddy_small_solve_f32(2, 1, matrix, x) && x[0] == 1 && x[1] == 0, "%g, %g", x[0], x[1]);
}

static void check_all(void) {
  static const int64_t sizes[] = {0, 1, 2, 5, 12, 40};
  eddy_run_init(&run, NULL);
  check_known_values();
  for (int i = 0; i < COUNT(sizes); i++) {
    check_square(EDDY_F32, sizes[i]);
    check_square(EDDY_F64, sizes[i]);
    for (int j = 0; j < COUNT(sizes); j++) {
      int64_t m = sizes[i], n = sizes[j];
      double scale = (i + j) % 2 ? 1e200 : 1e-200;
      check_rectangle(random_stack(EDDY_F32, m, n, 1), 1);
      check_rectangle(random_stack(EDDY_F64, m, n, scale), scale);
      int64_t rank = j % 3;
      check_rectangle(
          product(random_stack(EDDY_F64, m, rank, 1), NULL, random_stack(EDDY_F64, rank, n, 1)), 1);
    }
  }
  /* Large enough for LAPACK's own threads. */
  eddy_array a = random_stack(EDDY_F64, 400, 400, 1), b = random_stack(EDDY_F64, 400, 1, 1), x;
  CALL(solve, 0, &a, &b, 1, &x);
  expect_close("a large solve", product(a, NULL, x), b, 1000);
  eddy_run_deinit(&run);
}

int main(void) {
  check_all();
  if (locate_bundled_blas()) check_all();
  return 0;
}
