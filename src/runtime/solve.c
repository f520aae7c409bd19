/* The kernels that rest on elimination: solve, solve_triangular, det and slogdet. */
#include <math.h>

#include "runtime/kernels.h"
#include "runtime/linalg.h"
#define EDDY_SOME_DTYPES
#include "runtime/small_matrices.h"

enum { LAPACK_FROM = 32 };
enum { MATRIX, RIGHT_SIDE, PIVOTS }; /* scratch areas */

static eddy_status load_system(eddy_linalg *work, eddy_layout layout, double **out_a,
                               double **out_b) {
  EDDY_TRY(eddy_linalg_area(work, MATRIX, work->n, work->n, out_a));
  EDDY_TRY(eddy_linalg_area(work, RIGHT_SIDE, work->n, work->columns, out_b));
  eddy_linalg_load(work, work->a, layout, *out_a);
  eddy_linalg_load(work, work->b, layout, *out_b);
  return EDDY_OK;
}

static eddy_status pivot_area(eddy_linalg *work, int **out_pivots) {
  double *area;
  EDDY_TRY(eddy_linalg_area(work, PIVOTS, work->n, 1, &area));
  *out_pivots = (int *)area;
  return EDDY_OK;
}

static eddy_status solve_one(eddy_linalg *work) {
  eddy_layout layout = work->lapack ? EDDY_BY_COLUMNS : EDDY_BY_ROWS;
  double *a, *b;
  EDDY_TRY(load_system(work, layout, &a, &b));
  int singular;
  if (work->lapack) {
    int n = (int)work->n, columns = (int)work->columns, *pivots;
    EDDY_TRY(pivot_area(work, &pivots));
    work->lapack->dgesv(&n, &columns, a, &n, pivots, b, &n, &singular);
  } else {
    singular = !eddy_small_solve_f64(work->n, work->columns, a, b);
  }
  if (singular) return eddy_run_fail(work->site, EDDY_SINGULAR, 0, 0);
  eddy_linalg_store(work, 0, b, layout, work->lapack ? work->n : work->columns);
  return EDDY_OK;
}

static void substitute_forwards(int64_t n, int64_t columns, const double *a, double *b) {
  for (int64_t r = 0; r < n; r++) {
    for (int64_t c = 0; c < r; c++)
      eddy_subtract_row_f64(0, columns, a[r * n + c], &b[c * columns], &b[r * columns]);
    for (int64_t j = 0; j < columns; j++) b[r * columns + j] /= a[r * n + r];
  }
}

static eddy_status solve_triangle(eddy_linalg *work) {
  double *a, *b;
  EDDY_TRY(load_system(work, EDDY_BY_ROWS, &a, &b));
  for (int64_t i = 0; i < work->n; i++)
    if (a[i * work->n + i] == 0) return eddy_run_fail(work->site, EDDY_SINGULAR, 0, 0);
  bool lower = work->site->attrs[EDDY_ATTR_LOWER];
  if (work->lapack) {
    /* Read by columns, the system is its own transpose: x' a' = b'. */
    int n = (int)work->n, columns = (int)work->columns;
    work->lapack->dtrsm("R", lower ? "U" : "L", "N", "N", &columns, &n, &(double){1}, a, &n, b,
                        &columns, 1, 1, 1, 1);
  } else if (lower) {
    substitute_forwards(work->n, work->columns, a, b);
  } else {
    eddy_substitute_f64(work->n, work->columns, a, b);
  }
  eddy_linalg_store(work, 0, b, EDDY_BY_ROWS, work->columns);
  return EDDY_OK;
}

static eddy_status solve_each(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out, eddy_status (*step)(eddy_linalg *)) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, true));
  if (eddy_rows(work.b).size != work.n)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                     "solve: the matrix has %lld rows, but the right-hand side has %lld",
                     (long long)work.n, (long long)eddy_rows(work.b).size);
  work.columns = eddy_columns(work.b).size;
  EDDY_TRY(eddy_linalg_result(&work, 0, 2, work.n, work.columns));
  return eddy_linalg_each(&work, LAPACK_FROM, step);
}

eddy_status eddy_kernel_solve(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  return solve_each(run, site, in, out, solve_one);
}

eddy_status eddy_kernel_solve_triangular(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                         eddy_slot *const *out) {
  return solve_each(run, site, in, out, solve_triangle);
}

/* Sets one result, the determinant, or two: its sign and logarithm. Even the first goes by the
   logarithm, as NumPy's does, since a running product could overflow on the way. */
static eddy_status determinant(eddy_linalg *work) {
  double *a, sign, logarithm = 0;
  EDDY_TRY(eddy_linalg_area(work, MATRIX, work->n, work->n, &a));
  eddy_linalg_load(work, work->a, work->lapack ? EDDY_BY_COLUMNS : EDDY_BY_ROWS, a);
  if (work->lapack) {
    int n = (int)work->n, singular, *pivots;
    EDDY_TRY(pivot_area(work, &pivots));
    work->lapack->dgetrf(&n, &n, a, &n, pivots, &singular);
    sign = 1;
    for (int i = 0; i < n; i++) sign = pivots[i] == i + 1 ? sign : -sign;
    if (singular) sign = 0;
  } else {
    sign = eddy_eliminate_f64(work->n, 0, a, a);
  }
  if (sign == 0) logarithm = -INFINITY;
  for (int64_t i = 0; i < work->n && sign != 0; i++) {
    if (a[i * work->n + i] < 0) sign = -sign;
    logarithm += log(fabs(a[i * work->n + i]));
  }
  bool apart = work->site->out_count == 2;
  eddy_linalg_store(work, 0, &(double){apart ? sign : sign * exp(logarithm)}, EDDY_BY_ROWS, 1);
  if (apart) eddy_linalg_store(work, 1, &logarithm, EDDY_BY_ROWS, 1);
  return EDDY_OK;
}

eddy_status eddy_kernel_det(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                            eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, true));
  for (int i = 0; i < site->out_count; i++) EDDY_TRY(eddy_linalg_result(&work, i, 0, 0, 0));
  return eddy_linalg_each(&work, LAPACK_FROM, determinant);
}

eddy_status eddy_kernel_slogdet(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  return eddy_kernel_det(run, site, in, out);
}
