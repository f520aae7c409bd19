/* The matmul kernel: decides who multiplies, BLAS or runtime/gemm.c, and on how many threads. */
#include "runtime/blas.h"
#include "runtime/inline.h"
#include "runtime/kernels.h"
#include "runtime/stacks.h"
#include "runtime/threads.h"

/* The least work, in multiply-adds, that pays for loading BLAS and for waking threads. An element
   that is read counts as READ_COST more. Blocks are cut at multiples of GRAIN rows or columns. */
enum { BLAS_WORK = 1 << 18, THREAD_WORK = 1 << 20, READ_COST = 8, GRAIN = 16 };

typedef struct {
  const eddy_array *a, *b, *out;
  eddy_product product; /* of each pair of matrices, but for the addresses */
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
    p.a = eddy_stack_matrix(work->a, work->out, matrix) + i * p.a_row * item_bytes;
    p.b = eddy_stack_matrix(work->b, work->out, matrix) + j * p.b_col * item_bytes;
    p.out = (char *)work->out->data + ((matrix * p.m + i) * p.n + j) * item_bytes;
    p.m = cut(p.m, down + 1, work->down) - i;
    p.n = cut(p.n, across + 1, work->across) - j;
    if (p.m && p.n && !(work->blas && eddy_blas_multiply(work->blas, &p))) eddy_gemm(&p);
  }
}

/* Cuts each product into blocks as square as can be, which read the least memory. */
static void choose_blocks(plan *work, int64_t count) {
  int64_t threads = eddy_thread_count(), least = INT64_MAX;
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

static eddy_status multiply_large(eddy_run *run, const eddy_site *site, plan work, int64_t count,
                                  bool parallel) {
  eddy_product *p = &work.product;
  /* Dot products need the few rows of a to be dense. */
  eddy_array dense = {0};
  if (p->m <= EDDY_THIN_ROWS && p->b_row == 1 && p->a_col != 1 && p->n > GRAIN) {
    EDDY_TRY(eddy_array_clone(run, site, work.a, &dense));
    work.a = &dense;
    p->a_row = p->k;
    p->a_col = 1;
  }
  /* BLAS copies b before it multiplies matrices, which a few rows do not pay for. */
  bool suits_blas = p->m > EDDY_THIN_ROWS || (p->m == 1 && p->n > GRAIN);
  if (eddy_dtypes[p->dtype].kind == 'f' && suits_blas &&
      (double)p->m * (double)p->k * (double)p->n >= BLAS_WORK)
    work.blas = eddy_blas_begin(false);
  if (parallel && !(work.blas && work.blas->has_own_threads)) {
    choose_blocks(&work, count);
    eddy_parallel_for(run, count * work.down * work.across, multiply_blocks, &work);
  } else {
    multiply_blocks(&work, 0, 0, count);
  }
  eddy_blas_end(work.blas, false);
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
    memset(result->data, 0, (size_t)(count * m * n * eddy_item_bytes(result)));
    return EDDY_OK;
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

  double cost = (double)count * (double)k * (double)(p->m * p->n + READ_COST * (p->m + p->n));
  if (cost >= BLAS_WORK) return multiply_large(run, site, work, count, cost >= THREAD_WORK);
  p->out = result->data;
  for (int64_t matrix = 0; matrix < count; matrix++) {
    p->a = eddy_stack_matrix(work.a, result, matrix);
    p->b = eddy_stack_matrix(work.b, result, matrix);
    eddy_gemm(p);
    p->out = (char *)p->out + p->m * p->n * eddy_item_bytes(result);
  }
  return EDDY_OK;
}
