/* The matmul kernel: decides who multiplies, BLAS or runtime/gemm.c, and on how many threads.
   A long inner axis is summed pairwise, and a large product is done in panels with polls between.
 */
#include <math.h>

#include "runtime/blas.h"
#include "runtime/inline.h"
#include "runtime/kernels.h"
#include "runtime/stacks.h"
#include "runtime/threads.h"

/* The least work, in multiply-adds, that pays for loading BLAS and for waking threads. An element
   that is read counts as READ_COST more. Blocks are cut at multiples of GRAIN rows or columns. */
enum { BLAS_WORK = 1 << 18, THREAD_WORK = 1 << 20, READ_COST = 8, GRAIN = 16 };

enum {
  LONG_SUM = 4096,
  LEAST_HALVED = 160, /* rows of a symmetric result */
  /* What a thread does between two polls, in multiply-adds and in elements read or written. */
  FLOAT_PANEL = 1 << 30,
  INTEGER_PANEL = 1 << 25,
  PANEL_ELEMENTS = 1 << 23,
};

/* A panel of the stack's products. */
typedef struct {
  const eddy_array *a, *b, *out;
  eddy_product product;     /* of each pair of matrices; `out` is the first's, a and b are unset */
  int64_t first, count;     /* of the matrices */
  int64_t a_start, b_start; /* in elements, from the start of each matrix */
  int64_t out_step;         /* from one result to the next */
  const eddy_blas *blas;
  int64_t down, across; /* the blocks that each product is cut into */
} plan;

static int64_t cut(int64_t size, int64_t block, int64_t blocks) {
  return blocks == 1 ? block * size
                     : eddy_least(size, (size + GRAIN - 1) / GRAIN * block / blocks * GRAIN);
}

static void multiply_blocks(void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const plan *work = context;
  int64_t blocks = work->down * work->across, item_bytes = eddy_item_bytes(work->out);
  for (int64_t block = begin; block < end; block++) {
    eddy_product p = work->product;
    int64_t matrix = block / blocks, down = block % blocks / work->across,
            across = block % work->across;
    int64_t i = cut(p.m, down, work->down), j = cut(p.n, across, work->across);
    p.a = eddy_stack_matrix(work->a, work->out, work->first + matrix) +
          (work->a_start + i * p.a_row) * item_bytes;
    p.b = eddy_stack_matrix(work->b, work->out, work->first + matrix) +
          (work->b_start + j * p.b_col) * item_bytes;
    p.out = (char *)p.out + (matrix * work->out_step + i * p.out_row + j) * item_bytes;
    p.m = cut(p.m, down + 1, work->down) - i;
    p.n = cut(p.n, across + 1, work->across) - j;
    if (p.m && p.n && !(work->blas && eddy_blas_multiply(work->blas, &p))) eddy_gemm(&p);
  }
}

/* Cuts each product into blocks as square as can be, which read the least memory. */
static void choose_blocks(plan *work) {
  int64_t count = work->count, threads = eddy_thread_count(), least = INT64_MAX;
  if (count % threads == 0 || count >= 4 * threads) return;
  int64_t m = work->product.m, n = work->product.n;
  for (int64_t down = 1; down <= threads; down++) {
    if (threads % down || (down > 1 && m < down * GRAIN)) continue;
    int64_t read = m / down + n / (threads / down);
    if (read > least) continue;
    least = read;
    work->down = down;
    work->across = threads / down;
  }
}

static int64_t stride_of(eddy_dim dim) { return dim.size > 1 ? dim.stride : 1; }

/* Readies a product whose result is one column: as its transpose, it has a single row. */
static void flip(plan *work) {
  eddy_product p = work->product;
  const eddy_array *a = work->a;
  work->a = work->b;
  work->b = a;
  work->product = (eddy_product){
      p.dtype,       1, p.k, p.m, .a_row = 1, .a_col = p.b_row, .b_row = p.a_col, .b_col = p.a_row,
      .out_row = p.m};
}

static double cost_of(const eddy_product *p, int64_t count) {
  return (double)count * (double)p->k * ((double)(p->m * p->n) + READ_COST * (double)(p->m + p->n));
}

/* Nothing polls in here: the host may run any code, which must not find BLAS locked. */
static void multiply_panel(plan work) {
  const eddy_product *p = &work.product;
  /* BLAS copies b before it multiplies matrices, which a few rows do not pay for. */
  bool suits_blas = p->m > EDDY_THIN_ROWS || (p->m == 1 && p->n > GRAIN);
  if (eddy_dtypes[p->dtype].kind == 'f' && suits_blas &&
      (double)p->m * (double)p->k * (double)p->n >= BLAS_WORK)
    work.blas = eddy_blas_begin(false);
  if (cost_of(p, work.count) >= THREAD_WORK && !(work.blas && work.blas->has_own_threads)) {
    choose_blocks(&work);
    eddy_parallel_for(NULL, work.count * work.down * work.across, multiply_blocks, &work);
  } else {
    multiply_blocks(&work, 0, 0, work.count);
  }
  eddy_blas_end(work.blas, false);
}

static bool is_one_panel(const plan *work) {
  const eddy_product *p = &work->product;
  double m = (double)p->m, k = (double)p->k, n = (double)p->n;
  double share = (double)work->count / eddy_thread_count();
  if (work->count == 1 && p->m <= GRAIN && p->n <= GRAIN) return true;
  return share * m * k * n <= (eddy_dtypes[p->dtype].kind == 'f' ? FLOAT_PANEL : INTEGER_PANEL) &&
         share * (m * k + k * n + m * n) <= PANEL_ELEMENTS;
}

/* Halves the stack, or else the longer side of the result, until the parts are panels. */
static eddy_status multiply_panels(eddy_run *run, plan work) {
  eddy_product *p = &work.product;
  if (is_one_panel(&work)) {
    EDDY_TRY(eddy_run_spend(run, (int64_t)cost_of(p, work.count) / READ_COST));
    multiply_panel(work);
    return EDDY_OK;
  }
  plan rest = work;
  int64_t skipped;
  if (work.count > 1) {
    work.count /= 2;
    rest.first += work.count;
    rest.count -= work.count;
    skipped = work.count * work.out_step;
  } else if (p->m >= p->n) {
    p->m = cut(p->m, 1, 2);
    rest.product.m -= p->m;
    rest.a_start += p->m * p->a_row;
    skipped = p->m * p->out_row;
  } else {
    p->n = cut(p->n, 1, 2);
    rest.product.n -= p->n;
    rest.b_start += p->n * p->b_col;
    skipped = p->n;
  }
  rest.product.out = (char *)p->out + skipped * eddy_item_bytes(work.out);
  EDDY_TRY(multiply_panels(run, work));
  return multiply_panels(run, rest);
}

/* Whether b is the transpose of a, as in x.T @ x. */
static bool is_symmetric(const plan *work) {
  const eddy_product *p = &work->product;
  return work->count == 1 && work->a->data == work->b->data && p->m == p->n &&
         p->a_row == p->b_col && p->a_col == p->b_row && eddy_dtypes[p->dtype].kind == 'f';
}

/* Copies the upper triangle of a square to the lower, in tiles that stay in the cache. */
static void mirror(const eddy_product *p) {
  for (int64_t first = 0; first < p->m; first += GRAIN)
    for (int64_t j = 0; j < eddy_least(first + GRAIN, p->m); j++)
      for (int64_t i = j < first ? first : j + 1; i < eddy_least(first + GRAIN, p->m); i++)
        if (p->dtype == EDDY_F32)
          ((float *)p->out)[i * p->out_row + j] = ((float *)p->out)[j * p->out_row + i];
        else
          ((double *)p->out)[i * p->out_row + j] = ((double *)p->out)[j * p->out_row + i];
}

/* Where a strip of columns starts, if all are to have equal shares of the upper triangle. */
static int64_t strip_start(const plan *work, int64_t strip) {
  double share = sqrt((double)strip / (double)work->across);
  return eddy_least(work->product.n,
                    (int64_t)ceil((double)work->product.n * share / GRAIN) * GRAIN);
}

/* A strip is a block above the diagonal, and a triangle. */
static void multiply_strips(void *context, int part, int64_t begin, int64_t end) {
  (void)part;
  const plan *work = context;
  eddy_product p = work->product;
  int64_t item_bytes = eddy_item_bytes(work->out), j = strip_start(work, begin);
  p.m = j;
  p.n = strip_start(work, end) - j;
  if (!p.n) return;
  p.a = (const char *)work->a->data + work->a_start * item_bytes;
  p.b = (const char *)work->b->data + (work->b_start + j * p.b_col) * item_bytes;
  p.out = (char *)p.out + j * item_bytes;
  if (p.m && !eddy_blas_multiply(work->blas, &p)) eddy_gemm(&p);
  p.m = p.n;
  p.a = p.b;
  p.out = (char *)p.out + j * p.out_row * item_bytes;
  if (!eddy_blas_multiply_upper(work->blas, &p)) eddy_gemm(&p);
}

/* False if there is no BLAS. */
static bool multiply_upper_panel(plan work) {
  if (!(work.blas = eddy_blas_begin(false))) return false;
  if (cost_of(&work.product, 1) >= THREAD_WORK && !work.blas->has_own_threads)
    work.across = eddy_thread_count();
  eddy_parallel_for(NULL, work.across, multiply_strips, &work);
  eddy_blas_end(work.blas, false);
  return true;
}

/* Leaves out the lower left quarter of a symmetric result, and so on within the diagonal's two. */
static eddy_status multiply_upper(eddy_run *run, plan work) {
  const eddy_product *p = &work.product;
  if (p->m < LEAST_HALVED) return multiply_panels(run, work);
  if (is_one_panel(&work) && multiply_upper_panel(work))
    return eddy_run_spend(run, (int64_t)cost_of(p, 1) / READ_COST);
  int64_t half = cut(p->m, 1, 2), item_bytes = eddy_item_bytes(work.out);
  plan part = work;
  part.product.m = part.product.n = half;
  EDDY_TRY(multiply_upper(run, part));
  part.product.n = p->n - half;
  part.b_start += half * p->b_col;
  part.product.out = (char *)p->out + half * item_bytes;
  EDDY_TRY(multiply_panels(run, part));
  part.product.m = p->m - half;
  part.a_start += half * p->a_row;
  part.product.out = (char *)p->out + half * (p->out_row + 1) * item_bytes;
  return multiply_upper(run, part);
}

/* Halves the inner axis, for as long as a second result is small beside the operands. */
static eddy_status sum_pairwise(eddy_run *run, const eddy_site *site, plan work) {
  eddy_product *p = &work.product;
  if (p->k <= LONG_SUM || p->k / GRAIN < eddy_least(p->m, p->n)) {
    if (!is_symmetric(&work)) return multiply_panels(run, work);
    EDDY_TRY(multiply_upper(run, work));
    mirror(p);
    return EDDY_OK;
  }
  plan rest = work;
  p->k = cut(p->k, 1, 2);
  EDDY_TRY(sum_pairwise(run, site, work));

  int64_t count = work.count * work.out_step;
  eddy_buffer *second = eddy_buffer_create(run, count, (size_t)eddy_item_bytes(work.out));
  if (!second) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  rest.product.k -= p->k;
  rest.product.out = second->data;
  rest.a_start += p->k * p->a_col;
  rest.b_start += p->k * p->b_row;
  EDDY_TRY(sum_pairwise(run, site, rest));
  eddy_gemm_add(p->dtype, count, p->out, second->data);
  eddy_buffer_release(run, second);
  return EDDY_OK;
}

static eddy_status multiply_large(eddy_run *run, const eddy_site *site, plan work) {
  eddy_product *p = &work.product;
  /* Dot products need the few rows of a to be dense. */
  eddy_array dense = {0};
  if (p->m <= EDDY_THIN_ROWS && p->b_row == 1 && p->a_col != 1 && p->n > GRAIN) {
    EDDY_TRY(eddy_array_clone(run, site, work.a, &dense));
    work.a = &dense;
    p->a_row = p->k;
    p->a_col = 1;
  }
  EDDY_TRY(sum_pairwise(run, site, work));
  eddy_buffer_release(run, dense.buffer);
  return EDDY_OK;
}

eddy_status eddy_kernel_matmul(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  const eddy_array *a = &in[0]->array, *b = &in[1]->array;
  eddy_array *result = &out[0]->array;
  int64_t m = eddy_rows(a).size, k = eddy_columns(a).size, n = eddy_columns(b).size;
  if (eddy_rows(b).size != k) return eddy_run_fail(site, EDDY_INNER_SIZES, k, eddy_rows(b).size);
  EDDY_TRY(eddy_stack_create(run, site, a, b, 2, (int64_t[]){m, n}, result));
  int64_t count = eddy_stack_count(a, result);
  if (count * m * n == 0) return EDDY_OK;
  if (k == 0) {
    int64_t zero = 0;
    return eddy_array_assign(run, result, &(eddy_array){.data = &zero, .dtype = a->dtype});
  }

  plan work = {a, b, result, .down = 1, .across = 1};
  eddy_product *p = &work.product;
  *p = (eddy_product){a->dtype,
                      m,
                      k,
                      n,
                      .a_row = stride_of(eddy_rows(a)),
                      .a_col = stride_of(eddy_columns(a)),
                      .b_row = stride_of(eddy_rows(b)),
                      .b_col = stride_of(eddy_columns(b)),
                      .out_row = n};
  /* A dense stack times one matrix is one tall product. */
  if (count > 1 && eddy_stack_count(b, b) == 1 && eddy_array_is_dense(a)) {
    p->m *= count;
    p->a_row = k;
    count = 1;
  }
  if (n == 1) flip(&work);

  p->out = result->data;
  if (k > LONG_SUM || cost_of(p, count) >= BLAS_WORK) {
    work.count = count;
    work.out_step = p->m * p->n;
    return multiply_large(run, site, work);
  }
  for (int64_t matrix = 0; matrix < count; matrix++) {
    p->a = eddy_stack_matrix(work.a, result, matrix);
    p->b = eddy_stack_matrix(work.b, result, matrix);
    eddy_gemm(p);
    p->out = (char *)p->out + p->m * p->n * eddy_item_bytes(result);
  }
  return EDDY_OK;
}
