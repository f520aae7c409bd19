/* The kernels eig, and those for complex matrices. Where the order of values or the phase of
   vectors is arbitrary they use LAPACK at every size, if it is there, so that both are NumPy's. */
#include <math.h>

#include "runtime/complex_factor.h"
#include "runtime/kernels.h"
#include "runtime/linalg.h"

typedef eddy_cdouble entry;

enum { LAPACK_FROM = 12 };
enum { MATRIX, VALUES, LEFT, RIGHT, WORKSPACE, REALS, INTEGERS }; /* scratch areas */

/* The walk over the stack sees only the real parts, as `parts`. */
static eddy_status begin(eddy_linalg *work, eddy_run *run, const eddy_site *site,
                         eddy_slot *const *in, eddy_slot *const *out, bool square,
                         eddy_slot *parts) {
  eddy_array_borrow(&in[0]->array, &parts->array);
  int64_t members = parts->array.dims[--parts->array.rank].size;
  EDDY_TRY(eddy_linalg_init(work, run, site, &parts, out, square));
  return members == 2 ? EDDY_OK : eddy_run_fail(site, EDDY_NO_FIT, members, 2);
}

static eddy_status create(const eddy_linalg *work, int which, int rank, const int64_t *sizes) {
  return eddy_stack_create(work->run, work->site, work->a, work->a, rank, sizes,
                           &work->out[which]->array);
}

static eddy_status area(eddy_linalg *work, int which, int64_t rows, int64_t columns,
                        entry **out_area) {
  double *doubles = NULL;
  eddy_status status = eddy_linalg_area(work, which, 2 * rows, columns, &doubles);
  *out_area = (entry *)doubles;
  return status;
}

/* With room for at least `columns` columns. With `adjoint`, gives that of the matrix. */
static eddy_status load(eddy_linalg *work, int64_t columns, bool adjoint, entry **out_a) {
  eddy_dim down = adjoint ? eddy_columns(work->a) : eddy_rows(work->a);
  eddy_dim across = adjoint ? eddy_rows(work->a) : eddy_columns(work->a);
  EDDY_TRY(area(work, MATRIX, down.size, columns > across.size ? columns : across.size, out_a));
  const double *from = (double *)eddy_stack_matrix(work->a, &work->out[0]->array, work->index);
  int64_t pair = work->a->dims[work->a->rank].stride;
  double *to = (double *)*out_a;
  for (int64_t j = 0; j < across.size; j++)
    for (int64_t i = 0; i < down.size; i++) {
      const double *at = from + i * down.stride + j * across.stride;
      *to++ = at[0];
      *to++ = adjoint ? -at[pair] : at[pair];
    }
  return EDDY_OK;
}

/* The share of a result that belongs to the matrix at hand. */
static void *share(const eddy_linalg *work, int which) {
  const eddy_array *result = &work->out[which]->array;
  return (double *)result->data +
         eddy_array_count(result) / eddy_stack_count(work->a, result) * work->index;
}

/* Sets a complex matrix of the results to `from`, or to its adjoint. */
static void store(const eddy_linalg *work, int which, const entry *from, bool adjoint) {
  const eddy_dim *dims = &work->out[which]->array.dims[work->a->rank - 2];
  int64_t rows = dims[0].size, columns = dims[1].size;
  entry *to = share(work, which);
  for (int64_t i = 0; i < rows; i++)
    for (int64_t j = 0; j < columns; j++)
      *to++ = adjoint ? conj(from[i * columns + j]) : from[j * rows + i];
}

/* The workspace that LAPACK has asked for. */
static eddy_status workspace(eddy_linalg *work, double wanted, int *out_room, entry **out_space) {
  *out_room = (int)fmin(wanted, INT32_MAX);
  return area(work, WORKSPACE, 1, *out_room, out_space);
}

static eddy_status unless_failed(const eddy_linalg *work, bool failed, const char *what) {
  return failed ? eddy_fail(EDDY_LINALG_ERROR, work->site->loc, "%s did not converge", what)
                : EDDY_OK;
}

/* ---- slogdet and qr ---- */

static eddy_status slogdet_one(eddy_linalg *work) {
  entry *a, sign = 1;
  EDDY_TRY(load(work, 0, false, &a));
  if (work->lapack) {
    double *integers;
    EDDY_TRY(eddy_linalg_area(work, INTEGERS, work->n, 1, &integers));
    int n = (int)work->n, singular, *pivots = (int *)integers;
    work->lapack->zgetrf(&n, &n, a, &n, pivots, &singular);
    for (int i = 0; i < n; i++) sign = pivots[i] == i + 1 ? sign : -creal(sign);
    if (singular) sign = 0;
  } else {
    sign = eddy_complex_eliminate(work->n, a);
  }
  double logarithm = sign == 0 ? -INFINITY : 0;
  for (int64_t i = 0; i < work->n && sign != 0; i++) {
    sign *= a[i * work->n + i] / cabs(a[i * work->n + i]);
    logarithm += log(cabs(a[i * work->n + i]));
  }
  *(entry *)share(work, 0) = sign;
  *(double *)share(work, 1) = logarithm;
  return EDDY_OK;
}

eddy_status eddy_kernel_complex_slogdet(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                        eddy_slot *const *out) {
  eddy_linalg work;
  eddy_slot parts;
  EDDY_TRY(begin(&work, run, site, in, out, true, &parts));
  EDDY_TRY(create(&work, 0, 1, (int64_t[]){2}));
  EDDY_TRY(create(&work, 1, 0, NULL));
  return eddy_linalg_each(&work, LAPACK_FROM, slogdet_one);
}

/* `work->columns` is the number of columns of q, and of rows of r. */
static eddy_status qr_one(eddy_linalg *work) {
  enum { BLOCK = 64 }; /* LAPACK wants this much workspace for each column */
  int64_t count = eddy_least(work->m, work->n), height = work->columns;
  entry *a, *scales, *space = NULL, *r = share(work, 1);
  EDDY_TRY(load(work, height, false, &a));
  EDDY_TRY(area(work, VALUES, 1, count, &scales));
  int m = (int)work->m, n = (int)work->n, columns = (int)height, reflections = (int)count;
  int room = 0, failed;
  if (work->lapack) {
    EDDY_TRY(workspace(work, BLOCK * (double)(work->n + height), &room, &space));
    work->lapack->zgeqrf(&m, &n, a, &m, scales, space, &room, &failed);
  } else {
    eddy_complex_qr(work->m, work->n, a, scales);
  }
  for (int64_t i = 0; i < height; i++)
    for (int64_t j = 0; j < work->n; j++) *r++ = i <= j ? a[j * work->m + i] : 0;
  if (work->lapack)
    work->lapack->zungqr(&m, &columns, &reflections, a, &m, scales, space, &room, &failed);
  else
    eddy_complex_expand_q(work->m, height, count, a, scales);
  store(work, 0, a, false);
  return EDDY_OK;
}

eddy_status eddy_kernel_complex_qr(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                   eddy_slot *const *out) {
  eddy_linalg work;
  eddy_slot parts;
  EDDY_TRY(begin(&work, run, site, in, out, false, &parts));
  work.columns = site->attrs[EDDY_ATTR_FULL_MATRICES] ? work.m : eddy_least(work.m, work.n);
  EDDY_TRY(create(&work, 0, 3, (int64_t[]){work.m, work.columns, 2}));
  EDDY_TRY(create(&work, 1, 3, (int64_t[]){work.columns, work.n, 2}));
  return eddy_linalg_each(&work, LAPACK_FROM, qr_one);
}

/* ---- eigh and svd ---- */

static eddy_status eigh_by_lapack(eddy_linalg *work, entry *a) {
  int n = (int)work->n, room, integer_room, failed, asks = -1;
  entry wanted, *space;
  double wanted_reals, *reals, *integers;
  work->lapack->zheevd("V", "L", &n, a, &n, share(work, 0), &wanted, &asks, &wanted_reals, &asks,
                       &integer_room, &asks, &failed, 1, 1);
  int real_room = (int)wanted_reals;
  EDDY_TRY(workspace(work, creal(wanted), &room, &space));
  EDDY_TRY(eddy_linalg_area(work, REALS, real_room, 1, &reals));
  EDDY_TRY(eddy_linalg_area(work, INTEGERS, integer_room, 1, &integers));
  work->lapack->zheevd("V", "L", &n, a, &n, share(work, 0), space, &room, reals, &real_room,
                       (int *)integers, &integer_room, &failed, 1, 1);
  store(work, 1, a, false);
  return unless_failed(work, failed, "Eigenvalues");
}

static eddy_status eigh_one(eddy_linalg *work) {
  int64_t n = work->n;
  entry *a, *vectors;
  double *scratch;
  EDDY_TRY(load(work, 0, false, &a));
  if (work->lapack) return eigh_by_lapack(work, a);
  for (int64_t j = 0; j < n; j++) memset(&a[j * n], 0, (size_t)j * sizeof *a);
  if (eddy_linalg_worst(2 * n * n, (double *)a) != 0) return eddy_linalg_store_nan(work);
  EDDY_TRY(area(work, LEFT, n, n, &vectors));
  EDDY_TRY(eddy_linalg_area(work, REALS, 2 * n, n, &scratch));
  bool converged = eddy_complex_eigh(n, a, share(work, 0), vectors, scratch);
  store(work, 1, vectors, false);
  return unless_failed(work, !converged, "Eigenvalues");
}

eddy_status eddy_kernel_complex_eigh(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                     eddy_slot *const *out) {
  eddy_linalg work;
  eddy_slot parts;
  EDDY_TRY(begin(&work, run, site, in, out, true, &parts));
  EDDY_TRY(create(&work, 0, 1, &work.n));
  EDDY_TRY(create(&work, 1, 3, (int64_t[]){work.n, work.n, 2}));
  return eddy_linalg_each(&work, 0, eigh_one);
}

static eddy_status svd_by_lapack(eddy_linalg *work, entry *a) {
  bool full = work->site->attrs[EDDY_ATTR_FULL_MATRICES];
  int m = (int)work->m, n = (int)work->n, count = m < n ? m : n, height = full ? n : count;
  int room, failed;
  const char *job = full ? "A" : "S";
  entry wanted, *u, *vh, *space;
  double *reals, *integers;
  EDDY_TRY(area(work, LEFT, m, full ? m : count, &u));
  EDDY_TRY(area(work, RIGHT, height, n, &vh));
  EDDY_TRY(eddy_linalg_area(work, REALS, count, 2 * (work->m + work->n) + count + 7, &reals));
  EDDY_TRY(eddy_linalg_area(work, INTEGERS, count, 8, &integers));
  work->lapack->zgesdd(job, &m, &n, a, &m, share(work, 1), u, &m, vh, &height, &wanted, &(int){-1},
                       reals, (int *)integers, &failed, 1);
  EDDY_TRY(workspace(work, creal(wanted), &room, &space));
  work->lapack->zgesdd(job, &m, &n, a, &m, share(work, 1), u, &m, vh, &height, space, &room, reals,
                       (int *)integers, &failed, 1);
  store(work, 0, u, false);
  store(work, 2, vh, false);
  return unless_failed(work, failed, "SVD");
}

/* Without LAPACK a wide matrix is factored as its adjoint, which swaps the two sets of vectors. */
static eddy_status svd_one(eddy_linalg *work) {
  bool wide = !work->lapack && work->m < work->n;
  int64_t m = wide ? work->n : work->m, n = wide ? work->m : work->n;
  int64_t columns = !work->lapack && work->site->attrs[EDDY_ATTR_FULL_MATRICES] ? m : n;
  entry *u, *v;
  double *scratch;
  EDDY_TRY(load(work, columns, wide, &u));
  /* LAPACK may never return from an infinity. */
  double worst = eddy_linalg_worst(2 * m * n, (double *)u);
  if (worst != 0)
    return isnan(worst) ? unless_failed(work, true, "SVD") : eddy_linalg_store_nan(work);
  if (work->lapack) return svd_by_lapack(work, u);
  EDDY_TRY(area(work, RIGHT, n, n, &v));
  EDDY_TRY(eddy_linalg_area(work, REALS, 2 * n, n + 2, &scratch));
  bool converged = eddy_complex_svd(m, n, columns, u, share(work, 1), v, scratch);
  store(work, 0, wide ? v : u, false);
  store(work, 2, wide ? u : v, true);
  return unless_failed(work, !converged, "SVD");
}

eddy_status eddy_kernel_complex_svd(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  eddy_linalg work;
  eddy_slot parts;
  EDDY_TRY(begin(&work, run, site, in, out, false, &parts));
  int64_t count = eddy_least(work.m, work.n);
  bool full = site->attrs[EDDY_ATTR_FULL_MATRICES];
  EDDY_TRY(create(&work, 0, 3, (int64_t[]){work.m, full ? work.m : count, 2}));
  EDDY_TRY(create(&work, 1, 1, &count));
  EDDY_TRY(create(&work, 2, 3, (int64_t[]){full ? work.n : count, work.n, 2}));
  return eddy_linalg_each(&work, 0, svd_one);
}

/* ---- eig. `work->columns` is the number of vectors. ---- */

static eddy_status check_finite(const eddy_linalg *work, int64_t count, const double *x) {
  if (eddy_linalg_worst(count, x) == 0) return EDDY_OK;
  return eddy_fail(EDDY_LINALG_ERROR, work->site->loc, "Array must not contain infs or NaNs");
}

static eddy_status eig_by_schur(eddy_linalg *work, entry *a, bool is_real) {
  entry *vectors;
  double *scratch;
  EDDY_TRY(area(work, RIGHT, work->n, work->columns, &vectors));
  EDDY_TRY(eddy_linalg_area(work, REALS, work->n, 2, &scratch));
  bool converged = eddy_complex_eig(work->n, is_real, a, share(work, 0),
                                    work->columns ? vectors : NULL, scratch);
  store(work, 1, vectors, false);
  return unless_failed(work, !converged, "Eigenvalues");
}

static eddy_status complex_eig_one(eddy_linalg *work) {
  entry *a, *vectors, wanted, *space;
  double *reals;
  EDDY_TRY(load(work, 0, false, &a));
  EDDY_TRY(check_finite(work, 2 * work->n * work->n, (double *)a));
  if (!work->lapack) return eig_by_schur(work, a, false);
  int n = (int)work->n, room, failed;
  const char *job = work->columns ? "V" : "N";
  EDDY_TRY(area(work, RIGHT, n, work->columns, &vectors));
  EDDY_TRY(eddy_linalg_area(work, REALS, n, 2, &reals));
  work->lapack->zgeev("N", job, &n, a, &n, share(work, 0), NULL, &n, vectors, &n, &wanted,
                      &(int){-1}, reals, &failed, 1, 1);
  EDDY_TRY(workspace(work, creal(wanted), &room, &space));
  work->lapack->zgeev("N", job, &n, a, &n, share(work, 0), NULL, &n, vectors, &n, space, &room,
                      reals, &failed, 1, 1);
  store(work, 1, vectors, false);
  return unless_failed(work, failed, "Eigenvalues");
}

static eddy_status real_eig_by_lapack(eddy_linalg *work, double *a) {
  int n = (int)work->n, room, failed;
  const char *job = work->columns ? "V" : "N";
  double wanted, *re, *parts, *values = share(work, 0), *vectors = share(work, 1);
  entry *space;
  EDDY_TRY(eddy_linalg_area(work, VALUES, n, 2, &re));
  EDDY_TRY(eddy_linalg_area(work, RIGHT, n, work->columns, &parts));
  double *im = re + n;
  work->lapack->dgeev("N", job, &n, a, &n, re, im, NULL, &n, parts, &n, &wanted, &(int){-1},
                      &failed, 1, 1);
  EDDY_TRY(workspace(work, wanted, &room, &space));
  work->lapack->dgeev("N", job, &n, a, &n, re, im, NULL, &n, parts, &n, (double *)space, &room,
                      &failed, 1, 1);
  EDDY_TRY(unless_failed(work, failed, "Eigenvalues"));
  for (int64_t i = 0; i < n; i++) {
    *values++ = re[i];
    *values++ = im[i];
    /* The two columns of a conjugate pair hold the parts of its first vector. */
    for (int64_t j = 0; j < work->columns; j++) {
      const double *at = &parts[j * n + i];
      *vectors++ = im[j] < 0 ? at[-n] : at[0];
      *vectors++ = im[j] < 0 ? -at[0] : im[j] > 0 ? at[n] : 0;
    }
  }
  return EDDY_OK;
}

static eddy_status real_eig_one(eddy_linalg *work) {
  double *a;
  entry *widened;
  EDDY_TRY(eddy_linalg_area(work, MATRIX, work->n, work->n, &a));
  eddy_linalg_load(work, work->a, EDDY_BY_COLUMNS, a);
  EDDY_TRY(check_finite(work, work->n * work->n, a));
  if (work->lapack) return real_eig_by_lapack(work, a);
  EDDY_TRY(area(work, LEFT, work->n, work->n, &widened));
  for (int64_t i = 0; i < work->n * work->n; i++) widened[i] = a[i];
  return eig_by_schur(work, widened, true);
}

static eddy_status eig_each(eddy_linalg *work, eddy_status (*step)(eddy_linalg *)) {
  work->columns = work->site->attrs[EDDY_ATTR_WITH_VECTORS] ? work->n : 0;
  EDDY_TRY(create(work, 0, 2, (int64_t[]){work->n, 2}));
  EDDY_TRY(create(work, 1, 3, (int64_t[]){work->n, work->columns, 2}));
  return eddy_linalg_each(work, 0, step);
}

eddy_status eddy_kernel_eig(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                            eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, true));
  return eig_each(&work, real_eig_one);
}

eddy_status eddy_kernel_complex_eig(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  eddy_linalg work;
  eddy_slot parts;
  EDDY_TRY(begin(&work, run, site, in, out, true, &parts));
  return eig_each(&work, complex_eig_one);
}
