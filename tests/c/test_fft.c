/* The kernel fft, against the sum that defines the transform. */
#include <float.h>
#include <pthread.h>

#include "base/alloc.h"
#include "numerics.h"

static eddy_status transform(eddy_run *run, const eddy_array *x, int64_t n, int axis,
                             eddy_fft_kind kind, int norm, eddy_array *out_result) {
  eddy_slot in[2] = {{.array = *x}, {.i64 = n}}, out = {0};
  eddy_site site = {eddy_kernel_fft, .in_count = 2, .out_count = 1, .attr_count = 3,
                    .attrs = (int64_t[]){axis, kind, norm}};
  eddy_status status =
      eddy_kernel_fft(run, &site, (eddy_slot *[]){in, in + 1}, &(eddy_slot *){&out});
  *out_result = out.array;
  return status;
}

/* A part of a term of a line, or zero where the array has none. */
static double part_of(const eddy_array *x, int axis, int64_t line, int64_t k, int part) {
  if (k >= x->dims[axis].size || (part && x->rank == 2)) return 0;
  return axis ? get(x, line, k, part) : get(x, k, line, part);
}

/* The error of one line, relative to its length. A long line is sampled. */
static double error_of(const eddy_array *x, const eddy_array *y, int64_t n, int axis,
                       eddy_fft_kind kind, int norm, int64_t line, const long double *roots) {
  long double error = 0, size = LDBL_MIN;
  for (int64_t k = 0; k < y->dims[axis].size; k += 1 + n / 24) {
    long double sum[2] = {0};
    for (int64_t j = 0; j < n; j++) {
      bool is_mirrored = kind == EDDY_FFT_TO_REAL && 2 * j > n;
      long double re = part_of(x, axis, line, is_mirrored ? n - j : j, 0);
      long double im = part_of(x, axis, line, is_mirrored ? n - j : j, 1) * (is_mirrored ? -1 : 1);
      long double c = roots[j * k % n * 2], s = roots[j * k % n * 2 + 1] * (kind & 1 ? 1 : -1);
      sum[0] += re * c - im * s;
      sum[1] += re * s + im * c;
    }
    for (int part = 0; part < y->rank - 1; part++) {
      long double wanted = sum[part] / powl(sqrtl(n), norm);
      long double gap = wanted - part_of(y, axis, line, k, part);
      error += gap * gap;
      size += powl(n, 1 - norm) / 3;
    }
  }
  return (double)sqrtl(error / size);
}

static void check_length(int64_t n, int64_t lines) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  long double *roots = malloc((size_t)n * 2 * sizeof *roots);
  for (int64_t k = 0; k < n; k++) {
    roots[2 * k] = cosl(2 * acosl(-1) * k / n);
    roots[2 * k + 1] = sinl(2 * acosl(-1) * k / n);
  }
  for (eddy_fft_kind kind = 0; kind <= EDDY_FFT_TO_REAL; kind++) {
    int axis = (int)(random_bits() % 2), norm = (int)(random_bits() % 3);
    int64_t given = random_bits() % 2 ? n : (int64_t)(random_bits() % (uint64_t)(n + 3));
    eddy_dtype dtype = random_bits() % 4 ? EDDY_F64 : EDDY_F32;
    eddy_array y, x = new_stack(&run, dtype, axis ? lines : given, axis ? given : lines, 2,
                                random_bits() % LAYOUT_COUNT);
    EACH_ELEMENT (&x, s, i, j) {
      set(&x, s, i, j, random_real());
    }
    x.rank -= kind == EDDY_FFT_FROM_REAL;
    EXPECT(!transform(&run, &x, n, axis, kind, norm, &y), "success");
    EXPECT(y.dims[axis].size == (kind == EDDY_FFT_FROM_REAL ? n / 2 + 1 : n), "the size");
    for (int64_t line = lines - 1; line >= 0; line -= 1 + lines / 8) {
      double error = error_of(&x, &y, n, axis, kind, norm, line, roots);
      EXPECT(error < (dtype == EDDY_F32 ? FLT_EPSILON : 5 * DBL_EPSILON), "kind %d of %lld: %g",
             kind, (long long)n, error);
    }
  }
  free(roots);
  eddy_run_deinit(&run);
}

static eddy_array ones(eddy_run *run, int64_t n) {
  eddy_array x = new_stack(run, EDDY_F64, 1, n, 2, BY_ROWS);
  EACH_ELEMENT (&x, s, i, j) {
    set(&x, s, i, j, j == 0);
  }
  return x;
}

/* More lengths than the cache has slots, so threads evict what the others want. */
static void *use_many_plans(void *unused) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_array y, x = ones(&run, 160);
  for (int trip = 0; trip < 2000; trip++) {
    int n = 125 + trip * trip % 37 % 24;
    EXPECT(!transform(&run, &x, n, 1, EDDY_FFT_FORWARD, 2, &y), "success");
    EXPECT(fabs(get(&y, 0, 0, 0) - 1) + fabs(get(&y, 0, 7, 0)) < 1e-14, "ones of %d", n);
    eddy_buffer_release(&run, y.buffer);
  }
  eddy_run_deinit(&run);
  return unused;
}

static eddy_status cancel_at_zero(void *countdown) {
  return --*(int *)countdown ? EDDY_OK : eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "cancelled");
}

static void check_failures(void) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_array y, x = ones(&run, 4), triples = new_stack(&run, EDDY_F64, 1, 4, 3, BY_ROWS);
  expect_failure(transform(&run, &x, 0, 1, 0, 0, &y), EDDY_VALUE_ERROR, "data points (0)");
  expect_failure(transform(&run, &x, INT64_MAX, 1, 0, 0, &y), EDDY_NO_MEMORY, "");
  expect_failure(transform(&run, &triples, 4, 1, 0, 0, &y), EDDY_VALUE_ERROR, "size 3");
  for (long allowed = 0;; allowed++) {
    eddy_run fresh;
    eddy_run_init(&fresh, NULL);
    eddy_fail_allocation_after(allowed);
    eddy_status status = transform(&fresh, &x, 2 * 1009, 1, EDDY_FFT_TO_REAL, 0, &y);
    eddy_fail_allocation_after(-1);
    eddy_run_deinit(&fresh);
    if (!status) break;
    expect_failure(status, EDDY_NO_MEMORY, "");
  }
  /* Each poll in turn cancels: while the plan is made, and then within one transform. */
  int countdown, polls = 0;
  for (eddy_status status; (countdown = ++polls);) {
    eddy_run cancelled;
    eddy_run_init(&cancelled, &(eddy_host){&countdown, .poll = cancel_at_zero});
    status = transform(&cancelled, &x, 150001, 1, 0, 0, &y);
    EXPECT(status || fabs(get(&y, 0, 0, 0) - 4) < 1e-13, "a sound plan");
    eddy_run_deinit(&cancelled);
    if (!status) break;
    expect_failure(status, EDDY_VALUE_ERROR, "cancelled");
  }
  EXPECT(polls > 3, "%d polls", polls);
  eddy_run_deinit(&run);
}

int main(void) {
  static const int64_t lengths[] = {127, 131, 143, 254, 262, 343, 1000, 1024, 2187, 3125, 4099};
  for (int64_t n = 1; n <= 70; n++)
    for (int64_t lines = 0; lines < 7; lines += 1 + lines)
      check_length(n, lines + (lines == 3) * 3);
  for (int i = 0; i < COUNT(lengths); i++) {
    check_length(lengths[i], 1);
    check_length(lengths[i], 5);
  }
  check_length(40000, 3);
  check_length(20011, 1);
  check_length(96, 1001);
  check_failures();
  pthread_t threads[4];
  for (int i = 0; i < COUNT(threads); i++) pthread_create(&threads[i], NULL, use_many_plans, NULL);
  for (int i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
  return 0;
}
