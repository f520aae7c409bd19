/* Matrix products against the definition. Elements are small integers, so every order of summation
   is exact. */
#include "numerics.h"
#include "runtime/small_matrices.h"

static eddy_array random_stack(eddy_run *run, eddy_dtype dtype, int64_t count, int64_t rows,
                               int64_t columns, layout order) {
  eddy_array stack = new_stack(run, dtype, count, rows, columns, order);
  EACH_ELEMENT (&stack, s, i, j) {
    set(&stack, s, i, j, dtype == EDDY_BOOL ? random_real() > 0.6 : trunc(random_real() * 9));
  }
  return stack;
}

static void expect_product(const eddy_array *a, const eddy_array *b, const eddy_array *product) {
  eddy_slot room;
  eddy_array expected = {.data = &room, .dtype = a->dtype};
  int64_t m = a->dims[1].size, k = a->dims[2].size, n = b->dims[2].size;
  EXPECT(product->dims[1].size == m && product->dims[2].size == n, "the shape");
  EACH_ELEMENT (product, s, i, j) {
    double sum = 0;
    int64_t whole = 0;
    for (int64_t p = 0; p < k; p++)
      if (eddy_dtypes[a->dtype].kind == 'f')
        sum += get(a, s, i, p) * get(b, s, p, j);
      else
        whole += (int64_t) * (int8_t *)element(a, s, i, p) * *(int8_t *)element(b, s, p, j);
    set(&expected, 0, 0, 0, a->dtype == EDDY_BOOL ? whole != 0 : sum + (double)whole);
    EXPECT(identical(get(product, s, i, j), get(&expected, 0, 0, 0)),
           "%s, %d by %d by %d, at %d, %d", eddy_dtypes[a->dtype].name, (int)m, (int)k, (int)n,
           (int)i, (int)j);
  }
}

/* Inlined, so that constant sizes reach eddy_small_matmul. */
EDDY_INLINE void check_small(eddy_dtype dtype, int64_t m, int64_t k, int64_t n, layout left,
                             layout right) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_array a = random_stack(&run, dtype, 1, m, k, left),
             b = random_stack(&run, dtype, 1, k, n, right);
  eddy_array out = new_stack(&run, dtype, 1, m, n, BY_ROWS);
  if (m * k * n > 0) set(&a, 0, 0, (k - 1) * 7 / 8, INFINITY); /* where last vectors overlap */
  int64_t a_row = left == BY_ROWS ? k : 1, a_col = left == BY_ROWS ? 1 : m;
  int64_t b_row = right == BY_ROWS ? n : 1, b_col = right == BY_ROWS ? 1 : k;
  if (dtype == EDDY_F32)
    eddy_small_matmul_f32(m, k, n, a.data, a_row, a_col, b.data, b_row, b_col, out.data);
  else
    eddy_small_matmul_f64(m, k, n, a.data, a_row, a_col, b.data, b_row, b_col, out.data);
  expect_product(&a, &b, &out);
  eddy_run_deinit(&run);
}

static void check_kernel(eddy_dtype dtype, int64_t count, int64_t m, int64_t k, int64_t n,
                         int layouts) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_array a = random_stack(&run, dtype, count, m, k, layouts % LAYOUT_COUNT), out;
  eddy_array b =
      random_stack(&run, dtype, random_bits() % 2 ? count : 1, k, n, layouts / LAYOUT_COUNT);
  EXPECT(!call_kernel(&run, eddy_kernel_matmul, 0, &a, &b, 1, &out), "success");
  expect_product(&a, &b, &out);
  if (count == 1 && m * k * n > 0) {
    memset(out.data, 1, (size_t)(m * n * eddy_item_bytes(&out)));
    eddy_gemm_portable(&(eddy_product){dtype, m, k, n, a.data, b.data, out.data, a.dims[1].stride,
                                       a.dims[2].stride, b.dims[1].stride, b.dims[2].stride, n});
    expect_product(&a, &b, &out);
  }
  eddy_run_deinit(&run);
}

static int64_t random_size(void) {
  return (int64_t)(random_bits() % (random_bits() % 3 ? 10 : 70));
}

static void check_large(void) {
  static const int64_t shapes[][4] = {{1, 1, 301, 515},  {1, 515, 301, 1}, {1, 5, 270, 333},
                                      {1, 130, 260, 35}, {1, 700, 130, 3}, {3, 17, 150, 110},
                                      {300, 6, 25, 7},   {1, 1, 70001, 1}};
  for (int i = 0; i < COUNT(shapes); i++)
    for (int layouts = 0; layouts < 7; layouts++)
      check_kernel((i + layouts) % 3 ? EDDY_F32 : EDDY_F64, shapes[i][0], shapes[i][1],
                   shapes[i][2], shapes[i][3], layouts);
}

static void check_failures(void) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_array a = new_stack(&run, EDDY_F64, 2, 3, 4, BY_ROWS),
             b = new_stack(&run, EDDY_F64, 3, 4, 3, BY_ROWS), out;
  expect_failure(call_kernel(&run, eddy_kernel_matmul, 0, &a, &a, 1, &out), EDDY_VALUE_ERROR,
                 "inner sizes 4 and 3");
  expect_failure(call_kernel(&run, eddy_kernel_matmul, 0, &a, &b, 1, &out), EDDY_VALUE_ERROR,
                 "sizes 2 and 3");
  eddy_run_deinit(&run);
}

int main(void) {
  setenv("EDDY_NUM_THREADS", "4", 1);
  check_small(EDDY_F64, 4, 4, 4, BY_ROWS, BY_COLUMNS);
  check_small(EDDY_F64, 13, 51, 1, BY_ROWS, BY_ROWS);
  check_small(EDDY_F64, 51, 13, 1, BY_COLUMNS, BY_ROWS);
  check_small(EDDY_F64, 1, 37, 1, BY_ROWS, BY_ROWS);
  check_small(EDDY_F32, 5, 9, 70, BY_ROWS, BY_ROWS);
  check_small(EDDY_F32, 3, 3, 3, BY_ROWS, BY_ROWS);
  for (int i = 0; i < 1000; i++)
    check_small(i % 2 ? EDDY_F32 : EDDY_F64, random_size(), random_size(), random_size(), i / 2 % 2,
                i / 4 % 2);
  for (int i = 0; i < 4000; i++) {
    int dtype = i % 4 ? EDDY_F32 + i % 2 : i / 4 % EDDY_MACHINE_DTYPE_COUNT;
    check_kernel(dtype, i % 5 ? 1 : 3, random_size(), random_size(), random_size(),
                 (int)(random_bits() % 16));
  }
  check_failures();
  check_large();
  if (locate_bundled_blas()) check_large();
  return 0;
}
