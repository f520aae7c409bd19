/* The lu kernel: Gaussian elimination with partial pivoting, of a matrix of any shape. As in
   LAPACK, a column without a pivot is passed over, so a singular matrix has factors too. */
#include "runtime/vectorize.h"

#include <math.h>

#include "runtime/kernels.h"
#include "runtime/linalg.h"

enum { LAPACK_FROM = 32 };
enum { FACTORS, SWAPS, ORDER }; /* results */

/* By columns. Like LAPACK's, the swaps count from 1. */
EDDY_VECTORIZED static void eliminate(int64_t m, int64_t n, double *a, int32_t *swaps) {
  for (int64_t c = 0; c < eddy_least(m, n); c++) {
    double *column = &a[c * m];
    int64_t pivot = c;
    for (int64_t i = c + 1; i < m; i++)
      if (fabs(column[i]) > fabs(column[pivot])) pivot = i;
    swaps[c] = (int32_t)pivot + 1;
    if (column[pivot] == 0) continue;
    for (int64_t j = 0; j < n && pivot != c; j++) {
      double held = a[j * m + c];
      a[j * m + c] = a[j * m + pivot];
      a[j * m + pivot] = held;
    }
    for (int64_t i = c + 1; i < m; i++) column[i] /= column[c];
    for (int64_t j = c + 1; j < n; j++) {
      double factor = a[j * m + c];
      EDDY_INDEPENDENT
      for (int64_t i = c + 1; i < m; i++) a[j * m + i] -= column[i] * factor;
    }
  }
}

static eddy_status lu_one(eddy_linalg *work) {
  int64_t count = eddy_least(work->m, work->n);
  int32_t *swaps = (int32_t *)work->out[SWAPS]->array.data + work->index * count;
  int32_t *order = (int32_t *)work->out[ORDER]->array.data + work->index * work->m;
  double *a;
  EDDY_TRY(eddy_linalg_area(work, 0, work->m, work->n, &a));
  eddy_linalg_load(work, work->a, EDDY_BY_COLUMNS, a);
  int m = (int)work->m, n = (int)work->n, singular;
  if (work->lapack)
    work->lapack->dgetrf(&m, &n, a, &m, swaps, &singular);
  else
    eliminate(work->m, work->n, a, swaps);
  for (int i = 0; i < m; i++) order[i] = i;
  for (int64_t i = 0; i < count; i++) {
    int32_t other = --swaps[i], held = order[i];
    order[i] = order[other];
    order[other] = held;
  }
  eddy_linalg_store(work, FACTORS, a, EDDY_BY_COLUMNS, work->m);
  return EDDY_OK;
}

eddy_status eddy_kernel_lu(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                           eddy_slot *const *out) {
  eddy_linalg work;
  EDDY_TRY(eddy_linalg_init(&work, run, site, in, out, false));
  if (work.m > INT32_MAX) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  EDDY_TRY(eddy_linalg_result(&work, FACTORS, 2, work.m, work.n));
  eddy_array like;
  eddy_array_borrow(work.a, &like);
  like.dtype = EDDY_I32;
  int64_t count = eddy_least(work.m, work.n);
  EDDY_TRY(eddy_stack_create(run, site, &like, &like, 1, &count, &out[SWAPS]->array));
  EDDY_TRY(eddy_stack_create(run, site, &like, &like, 1, &work.m, &out[ORDER]->array));
  return eddy_linalg_each(&work, LAPACK_FROM, lu_one);
}
