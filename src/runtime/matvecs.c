/* The matvecs kernel: a @ x and y @ a in one pass over a. Threads share the rows, and each adds up
   its own part of y @ a. */
#include <string.h>

#include "runtime/array.h"
#include "runtime/gemm.h"
#include "runtime/inline.h"
#include "runtime/kernels.h"
#include "runtime/threads.h"

enum {
  BAND = 1024,              /* the rows that are added one after another */
  PANEL_ELEMENTS = 1 << 23, /* what a thread reads between two polls */
  LEAST_ROWS = 32,          /* of a panel, which pay for its sums */
};

typedef struct {
  eddy_sweep whole;
  int64_t first; /* the panel's row */
  char *sums;    /* two rows for each thread: of its part, and of a band */
} panel;

static void sweep_rows(void *context, int part, int64_t begin, int64_t end) {
  const panel *work = context;
  eddy_sweep band = work->whole;
  int64_t item_bytes = eddy_dtypes[band.dtype].size, row_bytes = band.n * item_bytes;
  char *sums = work->sums + 2 * row_bytes * part;
  band.sums = sums + row_bytes;
  memset(sums, 0, (size_t)row_bytes);
  for (; begin < end; begin += BAND) {
    int64_t row = work->first + begin;
    band.m = eddy_least(BAND, end - begin);
    band.a = (const char *)work->whole.a + row * row_bytes;
    band.dots = (char *)work->whole.dots + row * item_bytes;
    if (band.y) band.y = (const char *)work->whole.y + row * item_bytes;
    memset(band.sums, 0, (size_t)row_bytes);
    eddy_gemm_sweep(&band);
    eddy_gemm_add(band.dtype, band.n, sums, band.sums);
  }
}

static eddy_status sweep(eddy_run *run, const eddy_site *site, eddy_sweep whole) {
  int64_t threads = eddy_thread_count(), item_bytes = eddy_dtypes[whole.dtype].size;
  int64_t height = threads * (LEAST_ROWS + PANEL_ELEMENTS / (whole.n + 1));
  eddy_buffer *sums = eddy_buffer_create(run, whole.n, (size_t)(2 * threads * item_bytes));
  if (!sums) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  memset(whole.sums, 0, (size_t)(whole.n * item_bytes));
  for (panel work = {whole, 0, (char *)sums->data}; work.first < whole.m; work.first += height) {
    int64_t rows = eddy_least(height, whole.m - work.first);
    EDDY_TRY(eddy_run_spend(run, rows * whole.n));
    int parts = eddy_parallel_for(NULL, rows, sweep_rows, &work);
    for (int part = 0; part < parts; part++)
      eddy_gemm_add(whole.dtype, whole.n, whole.sums, work.sums + 2 * whole.n * item_bytes * part);
  }
  eddy_buffer_release(run, sums);
  return EDDY_OK;
}

eddy_status eddy_kernel_matvecs(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  const eddy_array *a = &in[0]->array;
  eddy_buffer *copies[3] = {0};
  const void *data[3] = {0};
  for (int i = 0; i < site->in_count; i++) {
    const eddy_array *given = &in[i]->array;
    if (i && given->dims[0].size != a->dims[2 - i].size)
      return eddy_run_fail(site, EDDY_INNER_SIZES, a->dims[2 - i].size, given->dims[0].size);
    eddy_array dense;
    EDDY_TRY(eddy_array_dense(run, site, given, &dense));
    data[i] = dense.data;
    copies[i] = dense.buffer;
  }
  for (int i = 0; i < 2; i++) {
    eddy_array *result = &out[i]->array;
    eddy_array_borrow(&in[1]->array, result);
    result->dims[0].size = a->dims[i].size;
    EDDY_TRY(eddy_array_allocate(run, site, result));
  }
  EDDY_TRY(sweep(run, site,
                 (eddy_sweep){a->dtype, a->dims[0].size, a->dims[1].size, data[0], data[1], data[2],
                              out[0]->array.data, out[1]->array.data}));
  for (int i = 0; i < 3; i++) eddy_buffer_release(run, copies[i]);
  return EDDY_OK;
}
