/* The product of 8-bit matrices less their zero points, exactly. Both are widened to 16 bits as
   they are packed, with neighbours along the inner axis side by side, so that one instruction
   multiplies two pairs and adds them. The instruction for bytes would saturate. */
#include "runtime/gemm.h"
#include "runtime/kernels.h"
#include "runtime/stacks.h"
#include "runtime/vectorize.h"
#include "runtime/workload.h"

/* A tile is ROWS by WIDTH. A block of columns is packed at once, since it shares cache lines. */
enum { ROWS = 6, FEW_ROWS = 2, WIDTH = 16, BLOCK = 64, SHARED_ROWS = 8 * ROWS };

/* A matrix of bytes, with a zero point for each line: each row of a, and each column of b. */
typedef struct {
  const uint8_t *bytes;
  int64_t line_step, inner_step;
  const int32_t *zeros;
  int64_t zero_step;
  int flip; /* makes a signed byte unsigned, and 128 larger */
} operand;

typedef struct {
  eddy_run *run;
  operand b;
  const int16_t *a; /* rows of 2 * pairs, and then more up to a whole tile */
  int16_t *panels;  /* a block for each part */
  int32_t *out;
  int64_t m, k, n, pairs, shares;
} plan;

EDDY_HOT static void pack_row(const operand *a, int64_t row, int64_t k, int16_t *restrict to) {
  const uint8_t *from = a->bytes + row * a->line_step;
  int64_t step = a->inner_step;
  uint32_t flip = (uint32_t)a->flip, zero = (uint32_t)a->zeros[row * a->zero_step] + flip;
  if (step == 1)
    for (int64_t q = 0; q < k; q++) to[q] = (int16_t)((from[q] ^ flip) - zero);
  else
    for (int64_t q = 0; q < k; q++) to[q] = (int16_t)((from[q * step] ^ flip) - zero);
  if (k % 2) to[k] = 0;
}

/* By panel, pair, column and member of the pair. What fills a short block, or an odd k, meets only
   results that are dropped, or the zero that ends a's rows. */
EDDY_HOT static void pack_block(const plan *p, int64_t first, int16_t *restrict to) {
  const operand b = p->b;
  int64_t width = eddy_least(BLOCK, p->n - first), pairs = p->pairs;
  uint8_t rows[2][BLOCK] = {0}, flip = (uint8_t)b.flip;
  uint16_t zeros[BLOCK] = {0};
  for (int64_t j = 0; j < width; j++)
    zeros[j] = (uint16_t)((uint32_t)b.zeros[(first + j) * b.zero_step] + flip);
  for (int64_t pair = 0; pair < pairs; pair++) {
    const uint8_t *from[2];
    for (int i = 0; i < 2; i++) {
      from[i] = b.bytes + first * b.line_step + eddy_least(2 * pair + i, p->k - 1) * b.inner_step;
      __builtin_prefetch(from[i] + 16 * b.inner_step);
      if (width == BLOCK && b.line_step == 1) continue;
      for (int64_t j = 0; j < width; j++) rows[i][j] = from[i][j * b.line_step];
      from[i] = rows[i];
    }
    for (int start = 0; start < BLOCK; start += WIDTH) {
      int16_t *packed = to + 2 * (start * pairs + pair * WIDTH);
      EDDY_INDEPENDENT
      for (int j = 0; j < WIDTH; j++) {
        packed[2 * j] = (int16_t)((from[0][start + j] ^ flip) - zeros[start + j]);
        packed[2 * j + 1] = (int16_t)((from[1][start + j] ^ flip) - zeros[start + j]);
      }
    }
  }
}

/* `rows` is ROWS or FEW_ROWS. */
typedef void tile(int rows, int64_t pairs, const int16_t *a, const int16_t *panel, int32_t *out,
                  int64_t out_row);

EDDY_VECTORIZED static void portable_tile(int rows, int64_t pairs, const int16_t *a,
                                          const int16_t *panel, int32_t *out, int64_t out_row) {
  for (int r = 0; r < rows; r++, a += 2 * pairs) {
    uint32_t sums[WIDTH] = {0};
    for (int64_t q = 0; q < 2 * pairs; q += 2)
      for (int j = 0; j < WIDTH; j++)
        sums[j] += (uint32_t)(a[q] * panel[q * WIDTH + 2 * j]) +
                   (uint32_t)(a[q + 1] * panel[q * WIDTH + 2 * j + 1]);
    memcpy(out + r * out_row, sums, sizeof sums);
  }
}

#ifdef __x86_64__
#define AVX2 __attribute__((target("avx2")))

EDDY_INLINE AVX2 void unrolled_tile(int rows, int64_t pairs, const int16_t *a, const int16_t *panel,
                                    int32_t *out, int64_t out_row) {
  typedef int32_t vector __attribute__((vector_size(32), aligned(4), may_alias));
  typedef int32_t pair __attribute__((may_alias));
  vector sums[2 * ROWS];
  EDDY_UNROLLED
  for (int t = 0; t < 2 * rows; t++) sums[t] = (vector){0};
  EDDY_OFTEN_SHORT
  for (int64_t q = 0; q < pairs; q++) {
    vector left = ((const vector *)panel)[2 * q], right = ((const vector *)panel)[2 * q + 1];
    EDDY_UNROLLED
    for (int r = 0; r < rows; r++) {
      vector first, second; /* compilers reorder these steps, and then run out of registers */
      __asm__("vbroadcastss %6, %3\n\t"
              "vpmaddwd %4, %3, %2\n\tvpmaddwd %5, %3, %3\n\t"
              "vpaddd %2, %0, %0\n\tvpaddd %3, %1, %1"
              : "+x"(sums[2 * r]), "+x"(sums[2 * r + 1]), "=&x"(first), "=&x"(second)
              : "x"(left), "x"(right), "m"(((const pair *)a)[r * pairs + q]));
    }
  }
  EDDY_UNROLLED
  for (int t = 0; t < 2 * rows; t++) ((vector *)&out[t / 2 * out_row])[t % 2] = sums[t];
}

static AVX2 void avx2_tile(int rows, int64_t pairs, const int16_t *a, const int16_t *panel,
                           int32_t *out, int64_t out_row) {
  if (rows == ROWS)
    unrolled_tile(ROWS, pairs, a, panel, out, out_row);
  else
    unrolled_tile(FEW_ROWS, pairs, a, panel, out, out_row);
}
#endif

static void multiply_rows(const plan *p, const int16_t *block, int64_t row, int64_t first) {
  tile *multiply = portable_tile;
#ifdef __x86_64__
  if (eddy_has_avx2()) multiply = avx2_tile;
#endif
  const int16_t *a = p->a + 2 * row * p->pairs;
  int rows = p->m - row > FEW_ROWS ? ROWS : FEW_ROWS;
  for (int64_t j = first; j < eddy_least(first + BLOCK, p->n); j += WIDTH) {
    const int16_t *panel = block + 2 * (j - first) * p->pairs;
    int32_t *out = p->out + row * p->n + j, edge[ROWS][WIDTH];
    if (row + rows <= p->m && j + WIDTH <= p->n) {
      multiply(rows, p->pairs, a, panel, out, p->n);
      continue;
    }
    multiply(rows, p->pairs, a, panel, &edge[0][0], WIDTH);
    for (int64_t r = 0; r < eddy_least(ROWS, p->m - row); r++)
      memcpy(out + r * p->n, edge[r], (size_t)eddy_least(WIDTH, p->n - j) * sizeof *out);
  }
}

/* Weights mostly come from memory, so each tile of rows fetches a share of the next block. */
static void fetch_next_block(const plan *p, int64_t row, int64_t first) {
  if (p->b.line_step != 1 || first + 2 * BLOCK > p->n) return;
  int64_t share = p->k * ROWS / p->m + 1, begin = row / ROWS * share;
  for (int64_t q = begin; q < eddy_least(begin + share, p->k); q++)
    __builtin_prefetch(p->b.bytes + q * p->b.inner_step + first + 2 * BLOCK - 1);
}

static void multiply_shares(void *context, int part, int64_t begin, int64_t end) {
  const plan *p = context;
  int16_t *block = p->panels + 2 * p->pairs * BLOCK * part;
  for (int64_t index = begin, done = 0; index < end; index++) {
    int64_t first = index / p->shares * BLOCK, top = index % p->shares * SHARED_ROWS;
    if (index == begin || !top) pack_block(p, first, block);
    for (int64_t row = top; row < eddy_least(top + SHARED_ROWS, p->m); row += ROWS) {
      fetch_next_block(p, row, first);
      multiply_rows(p, block, row, first);
    }
    if (eddy_workload_stops(p->run, &done, p->k * SHARED_ROWS * BLOCK)) return;
  }
}

static int64_t step_of(eddy_dim dim) { return dim.size > 1 ? dim.stride : 0; }

/* `lines` is 2 for rows, and 1 for columns: the axis, counted from the end. */
static operand operand_of(const eddy_array *stack, const eddy_array *zeros,
                          const eddy_array *result, int64_t index, int lines) {
  return (operand){(const uint8_t *)eddy_stack_matrix(stack, result, index),
                   step_of(stack->dims[stack->rank - lines]),
                   step_of(stack->dims[stack->rank - 3 + lines]),
                   (const int32_t *)eddy_stack_matrix(zeros, result, index),
                   zeros->rank ? step_of(zeros->dims[zeros->rank - lines]) : 0,
                   stack->dtype == EDDY_I8 ? 128 : 0};
}

/* Where all of a's matrices meet the same one of b, they are one tall matrix. */
static eddy_status multiply_stacks(eddy_run *run, const eddy_site *site,
                                   const eddy_array *const in[4], const eddy_array *result) {
  int64_t m = eddy_rows(result).size, count = eddy_stack_count(result, result);
  int64_t together = eddy_stack_count(in[2], in[2]) == 1 ? count : 1;
  plan p = {run, .m = m * together, .k = eddy_columns(in[0]).size, .n = eddy_columns(result).size};
  p.pairs = (p.k + 1) / 2;
  p.shares = (p.m + SHARED_ROWS - 1) / SHARED_ROWS;
  double work = (double)(p.m * p.n) * (double)p.k;
  size_t row_bytes = (size_t)p.pairs * 2 * sizeof(int16_t);
  eddy_buffer *rows = eddy_buffer_create(run, p.m + ROWS, row_bytes);
  eddy_buffer *panels =
      eddy_buffer_create(run, (int64_t)eddy_workload_parts(work) * BLOCK, row_bytes);
  if (!rows || !panels) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  int16_t *packed = rows->data;
  memset(packed + 2 * p.m * p.pairs, 0, ROWS * row_bytes);
  p.a = packed;
  p.panels = panels->data;
  for (int64_t first = 0; first < count; first += together) {
    for (int64_t i = 0; i < together; i++) {
      operand a = operand_of(in[0], in[1], result, first + i, 2);
      for (int64_t row = 0; row < m; row++)
        pack_row(&a, row, p.k, packed + 2 * (i * m + row) * p.pairs);
    }
    p.b = operand_of(in[2], in[3], result, first, 1);
    p.out = (int32_t *)result->data + first * m * p.n;
    EDDY_TRY(
        eddy_workload_share(run, work, (p.n + BLOCK - 1) / BLOCK * p.shares, multiply_shares, &p));
  }
  eddy_buffer_release(run, rows);
  eddy_buffer_release(run, panels);
  return EDDY_OK;
}

eddy_status eddy_kernel_byte_matmul(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  eddy_array spare[4], model;
  const eddy_array *given[4];
  for (int i = 0; i < 4; i++) given[i] = eddy_as_array(site->in_types[i], in[i], &spare[i]);
  for (int i = 0; i < 4; i += 2) EDDY_TRY(eddy_array_check_fit(site, given[i + 1], given[i]));
  int64_t k = eddy_columns(given[0]).size, other = eddy_rows(given[2]).size;
  if (other != k) return eddy_run_fail(site, EDDY_INNER_SIZES, k, other);
  eddy_array_borrow(given[0], &model);
  model.dtype = EDDY_I32;
  eddy_array *result = &out[0]->array;
  int64_t sizes[] = {eddy_rows(given[0]).size, eddy_columns(given[2]).size};
  EDDY_TRY(eddy_stack_create(run, site, &model, given[2], 2, sizes, result));
  if (k && eddy_array_count(result)) return multiply_stacks(run, site, given, result);
  memset(result->data, 0, (size_t)eddy_array_count(result) * sizeof(int32_t));
  return EDDY_OK;
}
