/* Walks a stack of matrices for the kernels of linear algebra. */
#include "runtime/linalg.h"

#include <limits.h>
#include <math.h>

#include "runtime/inline.h"

/* The side of the least square whose factorisation pays for LAPACK's threads. */
enum { THREADED_FROM = 384 };

eddy_status eddy_linalg_init(eddy_linalg *work, eddy_run *run, const eddy_site *site,
                             eddy_slot *const *in, eddy_slot *const *out, bool square) {
  const eddy_array *a = &in[0]->array;
  *work = (eddy_linalg){run,
                        site,
                        a,
                        &in[site->in_count - 1]->array,
                        out,
                        .m = eddy_rows(a).size,
                        .n = eddy_columns(a).size};
  if (!square || work->m == work->n) return EDDY_OK;
  return eddy_fail(EDDY_LINALG_ERROR, site->loc,
                   "Last 2 dimensions of the array must be square, and they are %lld by %lld",
                   (long long)work->m, (long long)work->n);
}

eddy_status eddy_linalg_result(const eddy_linalg *work, int which, int rank, int64_t rows,
                               int64_t columns) {
  return eddy_stack_create(work->run, work->site, work->a, work->b, rank,
                           (int64_t[]){rows, columns}, &work->out[which]->array);
}

static double cube(int64_t side) { return (double)side * (double)side * (double)side; }

eddy_status eddy_linalg_each(eddy_linalg *work, int64_t lapack_from,
                             eddy_status (*step)(eddy_linalg *work)) {
  int64_t count = eddy_stack_count(work->a, &work->out[0]->array), elements = 0;
  for (int i = 0; i < work->site->out_count; i++)
    elements |= eddy_array_count(&work->out[i]->array);
  if (elements == 0) return EDDY_OK;

  int64_t least = eddy_least(work->m, work->n);
  double cost = (double)work->m * (double)work->n * (double)(least + work->columns), spent = 0;
  /* LAPACK counts its workspace, of up to about 4 least^2, in 32 bits. */
  bool offered = least > 0 && cost >= cube(lapack_from) && least < 23000 &&
                 (work->m | work->n | work->columns) <= INT_MAX;
  bool threaded = cost >= cube(THREADED_FROM);
  eddy_status status = EDDY_OK;
  for (work->index = 0; work->index < count && !status; work->index++) {
    work->lapack = offered ? eddy_blas_begin(threaded) : NULL;
    status = step(work);
    eddy_blas_end(work->lapack, threaded);
    spent += cost + 1;
    if (status || spent < 16 * EDDY_FUEL) continue;
    spent = 0;
    status = eddy_run_poll(work->run);
  }
  for (int i = 0; i < EDDY_LINALG_AREAS; i++) eddy_buffer_release(work->run, work->areas[i]);
  return status;
}

eddy_status eddy_linalg_area(eddy_linalg *work, int which, int64_t rows, int64_t columns,
                             double **out_area) {
  int64_t count;
  if (__builtin_mul_overflow(rows, columns, &count)) count = -1;
  eddy_buffer **area = &work->areas[which];
  if (!*area) *area = eddy_buffer_create(work->run, count, sizeof(double));
  if (!*area) return eddy_run_fail(work->site, EDDY_TOO_LARGE, 0, 0);
  *out_area = (*area)->data;
  return EDDY_OK;
}

/* Copies go in strips of this many columns, so that a transposition stays within the cache. */
enum { STRIP = 16 };

void eddy_linalg_load(const eddy_linalg *work, const eddy_array *stack, eddy_layout layout,
                      double *to) {
  const void *from = eddy_stack_matrix(stack, &work->out[0]->array, work->index);
  eddy_dim outer = layout == EDDY_BY_ROWS ? eddy_rows(stack) : eddy_columns(stack);
  eddy_dim inner = layout == EDDY_BY_ROWS ? eddy_columns(stack) : eddy_rows(stack);
  int64_t strip = inner.stride == 1 ? inner.size : STRIP;
  for (int64_t first = 0; first < inner.size; first += strip)
    for (int64_t i = 0; i < outer.size; i++)
      for (int64_t j = first; j < eddy_least(first + strip, inner.size); j++) {
        int64_t at = i * outer.stride + j * inner.stride;
        to[i * inner.size + j] =
            stack->dtype == EDDY_F32 ? ((const float *)from)[at] : ((const double *)from)[at];
      }
}

void eddy_linalg_store(const eddy_linalg *work, int which, const double *from, eddy_layout layout,
                       int64_t leading) {
  const eddy_array *result = &work->out[which]->array;
  int axis = work->a->rank - 2;
  int64_t rows = result->rank > axis + 1 ? result->dims[axis].size : 1;
  int64_t columns = result->rank > axis ? eddy_columns(result).size : 1;
  int64_t strip = layout == EDDY_BY_ROWS ? columns : STRIP;
  for (int64_t first = 0; first < columns; first += strip)
    for (int64_t i = 0; i < rows; i++)
      for (int64_t j = first; j < eddy_least(first + strip, columns); j++) {
        double value = from[layout == EDDY_BY_ROWS ? i * leading + j : j * leading + i];
        int64_t at = (work->index * rows + i) * columns + j;
        if (result->dtype == EDDY_F32)
          ((float *)result->data)[at] = (float)value;
        else
          ((double *)result->data)[at] = value;
      }
}

double eddy_linalg_worst(int64_t count, const double *x) {
  double worst = 0;
  for (int64_t i = 0; i < count; i++)
    if (!isfinite(x[i])) worst += fabs(x[i]);
  return worst;
}

eddy_status eddy_linalg_store_nan(const eddy_linalg *work) {
  for (int which = 0; which < work->site->out_count; which++) {
    const eddy_array *result = &work->out[which]->array;
    int64_t count = eddy_array_count(result) / eddy_stack_count(work->a, result);
    for (int64_t i = work->index * count; i < (work->index + 1) * count; i++)
      if (result->dtype == EDDY_F32)
        ((float *)result->data)[i] = NAN;
      else
        ((double *)result->data)[i] = NAN;
  }
  return EDDY_OK;
}
