/* The kernels cholesky, qr, pinv, eigh and svd. The last two use LAPACK at every size, if it is
   there, because the signs of their vectors are arbitrary and should be NumPy's. */
#include <math.h>

#include "runtime/factor.h"
#include "runtime/inline.h"
#include "runtime/kernels.h"
#include "runtime/linalg.h"

enum { LAPACK_FROM = 32 };
enum { MATRIX, VALUES, LEFT, RIGHT, WORKSPACE, INTEGERS }; /* scratch areas */

static eddy_status fail(const eddy_linalg *work, const char *message) {
  return eddy_fail(EDDY_LINALG_ERROR, work->site->loc, "%s", message);
}

/* With room for at least `columns` columns. */
static eddy_status load_matrix(eddy_linalg *work, int64_t columns, double **out_a) {
  EDDY_TRY(eddy_linalg_area(work, MATRIX, work->m, columns > work->n ? columns : work->n, out_a));
  eddy_linalg_load(work, work->a, EDDY_BY_COLUMNS, *out_a);
  return EDDY_OK;
}

static void clear_above_diagonal(int64_t n, double *a) {
  for (int64_t j = 0; j < n; j++) memset(&a[j * n], 0, (size_t)j * sizeof *a);
}

static eddy_status cholesky_one(eddy_linalg *work) {
  double *a;
  EDDY_TRY(load_matrix(work, 0, &a));
  int n = (int)work->n, failed;
  if (work->lapack)
    work->lapack->dpotrf("L", &n, a, &n, &failed, 1);
  else
    failed = !eddy_factor_cholesky(work->n, a);
  if (failed) return fail(work, "Matrix is not positive definite");
  clear_above_diagonal(work->n, a);
  eddy_linalg_store(work, 0, a, EDDY_BY_COLUMNS, work->n);
  return EDDY_OK;
}

eddy_status eddy_kernel_cholesky(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, true));
  EDDY_TRY(eddy_linalg_result(&work, 0, 2, work.n, work.n));
  return eddy_linalg_each(&work, LAPACK_FROM, cholesky_one);
}

/* `work->columns` is the number of columns of q, and of rows of r. */
static eddy_status qr_one(eddy_linalg *work) {
  enum { BLOCK = 64 }; /* LAPACK wants this much workspace for each column */
  int64_t count = eddy_least(work->m, work->n), height = work->columns;
  double *a, *r, *scales, *space = NULL;
  EDDY_TRY(load_matrix(work, height, &a));
  EDDY_TRY(eddy_linalg_area(work, VALUES, count, 1, &scales));
  EDDY_TRY(eddy_linalg_area(work, RIGHT, height, work->n, &r));
  int m = (int)work->m, n = (int)work->n, columns = (int)height, reflections = (int)count, failed;
  int room = (int)eddy_least(BLOCK * (work->n + height), INT32_MAX);
  if (work->lapack) {
    EDDY_TRY(eddy_linalg_area(work, WORKSPACE, room, 1, &space));
    work->lapack->dgeqrf(&m, &n, a, &m, scales, space, &room, &failed);
  } else {
    eddy_factor_qr(work->m, work->n, a, scales);
  }
  for (int64_t j = 0; j < work->n; j++)
    for (int64_t i = 0; i < height; i++) r[j * height + i] = i <= j ? a[j * work->m + i] : 0;
  if (work->lapack)
    work->lapack->dorgqr(&m, &columns, &reflections, a, &m, scales, space, &room, &failed);
  else
    eddy_factor_expand_q(work->m, height, count, a, scales);
  eddy_linalg_store(work, 0, a, EDDY_BY_COLUMNS, work->m);
  eddy_linalg_store(work, 1, r, EDDY_BY_COLUMNS, height);
  return EDDY_OK;
}

eddy_status eddy_kernel_qr(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                           eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, false));
  work.columns = site->attrs[EDDY_ATTR_FULL_MATRICES] ? work.m : eddy_least(work.m, work.n);
  EDDY_TRY(eddy_linalg_result(&work, 0, 2, work.m, work.columns));
  EDDY_TRY(eddy_linalg_result(&work, 1, 2, work.columns, work.n));
  return eddy_linalg_each(&work, LAPACK_FROM, qr_one);
}

/* LAPACK's other driver, for a finite matrix. The first round asks for the size of its scratch. */
static eddy_status eigh_by_dsyevr(eddy_linalg *work, double *a, double *values,
                                  double **out_vectors, int *out_failed) {
  int n = (int)work->n, room = -1, integer_room = -1, found, wanted_integers,
      *integers = &wanted_integers;
  double unused = 0, wanted, *space = &wanted, *supports;
  EDDY_TRY(eddy_linalg_area(work, LEFT, n, n, out_vectors));
  EDDY_TRY(eddy_linalg_area(work, RIGHT, n, 1, &supports));
  for (;;) {
    work->lapack->dsyevr("V", "A", "L", &n, a, &n, &unused, &unused, &n, &n, &unused, &found,
                         values, *out_vectors, &n, (int *)supports, space, &room, integers,
                         &integer_room, out_failed, 1, 1, 1);
    if (room >= 0) return EDDY_OK;
    room = (int)wanted;
    integer_room = wanted_integers;
    double *area;
    EDDY_TRY(eddy_linalg_area(work, WORKSPACE, room, 1, &space));
    EDDY_TRY(eddy_linalg_area(work, INTEGERS, integer_room, 1, &area));
    integers = (int *)area;
  }
}

static bool wants_vectors(const eddy_linalg *work) { return work->site->out_count > 1; }

static eddy_status eigh_one(eddy_linalg *work) {
  double *a, *values, *vectors;
  EDDY_TRY(load_matrix(work, 0, &a));
  EDDY_TRY(eddy_linalg_area(work, VALUES, work->n, 1, &values));
  int failed;
  /* The two methods fail differently on what is not finite, so that always takes the same. */
  bool skips_vectors = !wants_vectors(work) && eddy_linalg_worst(work->n * work->n, a) == 0;
  if (work->lapack && work->site->attr_count && !skips_vectors) {
    clear_above_diagonal(work->n, a);
    if (eddy_linalg_worst(work->n * work->n, a) != 0) return eddy_linalg_store_nan(work);
    EDDY_TRY(eigh_by_dsyevr(work, a, values, &vectors, &failed));
  } else if (work->lapack) {
    int n = (int)work->n, integer_room;
    const char *job = skips_vectors ? "N" : "V";
    double wanted, *space, *integers;
    work->lapack->dsyevd(job, "L", &n, a, &n, values, &wanted, &(int){-1}, &integer_room,
                         &(int){-1}, &failed, 1, 1);
    int room = (int)wanted;
    EDDY_TRY(eddy_linalg_area(work, WORKSPACE, room, 1, &space));
    EDDY_TRY(eddy_linalg_area(work, INTEGERS, integer_room, 1, &integers));
    work->lapack->dsyevd(job, "L", &n, a, &n, values, space, &room, (int *)integers, &integer_room,
                         &failed, 1, 1);
    vectors = a;
  } else {
    clear_above_diagonal(work->n, a);
    if (eddy_linalg_worst(work->n * work->n, a) != 0) return eddy_linalg_store_nan(work);
    EDDY_TRY(eddy_linalg_area(work, LEFT, work->n, work->n, &vectors));
    failed = !eddy_factor_eigh(work->n, a, values, vectors);
  }
  if (failed) return fail(work, "Eigenvalues did not converge");
  eddy_linalg_store(work, 0, values, EDDY_BY_ROWS, 1);
  if (wants_vectors(work)) eddy_linalg_store(work, 1, vectors, EDDY_BY_COLUMNS, work->n);
  return EDDY_OK;
}

eddy_status eddy_kernel_eigh(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, true));
  EDDY_TRY(eddy_linalg_result(&work, 0, 1, work.n, 0));
  if (wants_vectors(&work)) EDDY_TRY(eddy_linalg_result(&work, 1, 2, work.n, work.n));
  return eddy_linalg_each(&work, 0, eigh_one);
}

eddy_status eddy_kernel_eigvalsh(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  return eddy_kernel_eigh(run, site, in, out);
}

static bool wants_full_matrices(const eddy_linalg *work) {
  return wants_vectors(work) && work->site->attrs[EDDY_ATTR_FULL_MATRICES];
}

static eddy_status svd_failed(const eddy_linalg *work) {
  return fail(work, "SVD did not converge");
}

static eddy_status svd_by_lapack(eddy_linalg *work, double *a, double *values) {
  bool full = wants_full_matrices(work);
  int m = (int)work->m, n = (int)work->n, count = m < n ? m : n, height = full ? n : count, failed;
  const char *job = full ? "A" : wants_vectors(work) ? "S" : "N";
  double wanted, *u = &wanted, *vh = &wanted, *space, *integers;
  if (wants_vectors(work)) {
    EDDY_TRY(eddy_linalg_area(work, LEFT, m, full ? m : count, &u));
    EDDY_TRY(eddy_linalg_area(work, RIGHT, height, n, &vh));
  }
  EDDY_TRY(eddy_linalg_area(work, INTEGERS, count, 8, &integers));
  work->lapack->dgesdd(job, &m, &n, a, &m, values, u, &m, vh, &height, &wanted, &(int){-1},
                       (int *)integers, &failed, 1);
  int room = (int)fmin(wanted, INT32_MAX);
  EDDY_TRY(eddy_linalg_area(work, WORKSPACE, room, 1, &space));
  work->lapack->dgesdd(job, &m, &n, a, &m, values, u, &m, vh, &height, space, &room,
                       (int *)integers, &failed, 1);
  if (failed) return svd_failed(work);
  if (!wants_vectors(work)) return EDDY_OK;
  eddy_linalg_store(work, 0, u, EDDY_BY_COLUMNS, m);
  eddy_linalg_store(work, 2, vh, EDDY_BY_COLUMNS, height);
  return EDDY_OK;
}

/* A wide matrix is factored as its transpose, which swaps the two sets of vectors. */
static eddy_status svd_by_jacobi(eddy_linalg *work, double *values) {
  bool wide = work->m < work->n;
  int64_t m = wide ? work->n : work->m, n = wide ? work->m : work->n;
  int64_t columns = wants_full_matrices(work) ? m : n;
  double *u, *v, *scratch;
  EDDY_TRY(eddy_linalg_area(work, LEFT, m, columns, &u));
  EDDY_TRY(eddy_linalg_area(work, RIGHT, n, n, &v));
  EDDY_TRY(eddy_linalg_area(work, WORKSPACE, n, 2, &scratch));
  eddy_linalg_load(work, work->a, wide ? EDDY_BY_ROWS : EDDY_BY_COLUMNS, u);
  if (!eddy_factor_svd(m, n, columns, u, values, v, scratch)) return svd_failed(work);
  if (!wants_vectors(work)) return EDDY_OK;
  eddy_linalg_store(work, 0, wide ? v : u, EDDY_BY_COLUMNS, work->m);
  eddy_linalg_store(work, 2, wide ? u : v, EDDY_BY_ROWS, work->n);
  return EDDY_OK;
}

static eddy_status svd_one(eddy_linalg *work) {
  double *a, *values;
  EDDY_TRY(load_matrix(work, 0, &a));
  EDDY_TRY(eddy_linalg_area(work, VALUES, eddy_least(work->m, work->n), 1, &values));
  /* LAPACK may never return from an infinity. */
  double worst = eddy_linalg_worst(work->m * work->n, a);
  if (worst != 0) return isnan(worst) ? svd_failed(work) : eddy_linalg_store_nan(work);
  EDDY_TRY(work->lapack ? svd_by_lapack(work, a, values) : svd_by_jacobi(work, values));
  eddy_linalg_store(work, wants_vectors(work) ? 1 : 0, values, EDDY_BY_ROWS, 1);
  return EDDY_OK;
}

eddy_status eddy_kernel_svd(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                            eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, false));
  int64_t count = eddy_least(work.m, work.n);
  EDDY_TRY(eddy_linalg_result(&work, 0, 2, work.m,
                              site->attrs[EDDY_ATTR_FULL_MATRICES] ? work.m : count));
  EDDY_TRY(eddy_linalg_result(&work, 1, 1, count, 0));
  EDDY_TRY(eddy_linalg_result(&work, 2, 2, site->attrs[EDDY_ATTR_FULL_MATRICES] ? work.n : count,
                              work.n));
  return eddy_linalg_each(&work, 0, svd_one);
}

eddy_status eddy_kernel_svdvals(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, false));
  EDDY_TRY(eddy_linalg_result(&work, 0, 1, eddy_least(work.m, work.n), 0));
  return eddy_linalg_each(&work, 0, svd_one);
}

eddy_status eddy_kernel_pinv(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  return eddy_array_clone(run, site, &in[1]->array, &out[0]->array);
}
