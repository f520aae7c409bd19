/* Checks runtime/scalar.h, for test_scalar.c and, with other instructions, test_scalar_avx2.c. */
#ifndef EDDY_TESTS_SCALAR_CHECKS_H
#define EDDY_TESTS_SCALAR_CHECKS_H

#include <float.h>

#include "numerics.h"
#include "runtime/angles.h"
#include "runtime/scalar.h"

#define EXPECT_IS(value, expected) EXPECT(identical(value, expected), "%.17g", (double)(value))
#define EXPECT_NEAR(value, expected)                                                               \
  EXPECT(fabs((value) / (expected)-1) < 1e-14, "%.17g", (double)(value))

/* clang-format off */
#define UNARY(X) \
  X(exp, exp) X(expm1, expm1) X(log, log) X(log1p, log1p) X(tanh, tanh) X(sinh, sinh) \
  X(cosh, cosh) X(sin, sin) X(cos, cos) X(arctan, atan) X(lane_exp2, exp2) X(lane_log2, log2) \
  X(lane_log10, log10) X(lane_sin, sin) X(lane_cos, cos) X(lane_tan, tan) X(lane_cbrt, cbrt) \
  X(lane_arcsin, asin) X(lane_arccos, acos) X(lane_arcsinh, asinh) X(lane_arccosh, acosh) \
  X(lane_arctanh, atanh) X(erf, erf) X(erfc, erfc)
/* clang-format on */
#define BINARY(X) X(arctan2, atan2) X(lane_power, pow) X(lane_hypot, hypot)

#define WRAPPERS(name, libm, ...)                                                                  \
  static double name##_32(double x, double y __attribute__((unused))) {                            \
    return eddy_##name##_f32(__VA_ARGS__);                                                         \
  }                                                                                                \
  static double name##_64(double x, double y __attribute__((unused))) {                            \
    return eddy_##name##_f64(__VA_ARGS__);                                                         \
  }                                                                                                \
  static long double name##_exact(double x, double y __attribute__((unused))) {                    \
    return libm##l(__VA_ARGS__);                                                                   \
  }
#define AS_UNARY(name, libm) WRAPPERS(name, libm, x)
#define AS_BINARY(name, libm) WRAPPERS(name, libm, x, y)
UNARY(AS_UNARY)
BINARY(AS_BINARY)

typedef struct {
  const char *name;
  double (*ours)(double, double);
  long double (*exact)(double, double);
  bool single;
} function;

static double error_in_ulp(const function *f, double x, double y) {
  if (f->single) x = (float)x, y = (float)y;
  long double exact = f->exact(x, y);
  double ours = f->ours(x, y), rounded = f->single ? (float)exact : (double)exact;
  if (!isfinite(rounded) || exact == 0) return identical(ours, rounded) ? 0 : INFINITY;
  int last_bit = ilogbl(exact) - (f->single ? 23 : 52), least = f->single ? -149 : -1074;
  return (double)ldexpl(fabsl(ours - exact), last_bit < least ? -least : -last_bit);
}

static const double edges[] = {0, INFINITY, NAN, 1, 2, 3, 0.5, 0x1p-1074, DBL_MIN, DBL_MAX,
                               0x1p-149, FLT_MIN, FLT_MAX, 709.782712893384, 709.7827128933841, 710,
                               710.475, 710.6, 745.13, 746, 88.72283, 88.72284, 89, 89.415, 89.42,
                               103.97, 104, 20, 40, 1024, 0x1p53 - 1,
                               /* The floats that are nearest to multiples of pi / 2. */
                               0x1.f9cbe2p7, 0x1.47d0fep34, 0x1.f37c8ap95, 0x1.f37c8ap96,
                               /* And such doubles. */
                               0x1.921fb54442d18p0, 0x1.921fb54442d18p1, 0x1.6c6cbc45dc8dep5};
enum { EDGES = 2 * COUNT(edges), EDGE_PAIRS = EDGES * EDGES };

static double sample_argument(int i, bool single) {
  if (i < EDGES) return i % 2 ? -edges[i / 2] : edges[i / 2];
  switch (i % 6) {
  case 0:
    return single ? eddy_from_bits_f32((uint32_t)random_bits()) : eddy_from_bits_f64(random_bits());
  case 1: return random_real() * (single ? 110 : 750);
  case 2: return random_real() * 2;
  case 3: return ldexp(random_real(), 6 - (int)(random_bits() % 64));
  case 4: return (double)(random_bits() >> (i / 6 % 60)) * 0x1.921fb54442d18p0;
  default: return 1 + ldexp(random_real(), -(int)(random_bits() % 40));
  }
}

/* Every edge meets every other. Then come exponents that keep a power in range, and integers. */
static double second_argument(int i, double x, bool single) {
  if (i < EDGE_PAIRS) return sample_argument(i / EDGES, single);
  switch (random_bits() % 3) {
  case 0: return sample_argument(EDGES + (int)(random_bits() % 6), single);
  case 1: return random_real() * (single ? 100 : 740) / log(fabs(x));
  default: return rint(random_real() * 30);
  }
}

static void check_elementary(int samples) {
#define AS_ROWS(name, libm)                                                                        \
  {#name, name##_32, name##_exact, true}, {#name, name##_64, name##_exact, false},
  static const function functions[] = {UNARY(AS_ROWS) BINARY(AS_ROWS)};
  for (const function *f = functions; f < functions + COUNT(functions); f++) {
    double worst = 0;
    for (int i = 0; i < samples; i++) {
      double x = sample_argument(i < EDGE_PAIRS ? i % EDGES : i, f->single);
      double y = second_argument(i, x, f->single), error = error_in_ulp(f, x, y);
      EXPECT(error <= 4, "%s(%a, %a) in float%d is %g ULP off", f->name, x, y, f->single ? 32 : 64,
             error);
      worst = fmax(worst, error);
    }
    printf("%s, float%d: %.2f ULP\n", f->name, f->single ? 32 : 64, worst);
  }
}

/* People round these down, or compare them for equality. */
static void check_exact_powers(void) {
  for (int base = -3000; base <= 3000; base++) {
    double power = base;
    for (int n = 1; n < 54 && fabs(power) < 0x1p53; n++) {
      EXPECT_IS(eddy_lane_power_f64(base, n), power);
      if (fabs(power) < 0x1p24) EXPECT_IS(eddy_lane_power_f32((float)base, (float)n), power);
      power *= base;
    }
    EXPECT_IS(eddy_lane_power_f64(base * base, 0.5), abs(base));
#ifdef EDDY_HAS_FMA /* glibc's is not exact */
    EXPECT_IS(eddy_lane_cbrt_f64((double)base * base * base), base);
    if (abs(base) <= 256) EXPECT_IS(eddy_lane_cbrt_f32((float)(base * base * base)), base);
#endif
    EXPECT_IS(eddy_lane_hypot_f64(3 * base, 4 * base), 5 * abs(base));
  }
  for (int n = -1074; n < 1024; n++) {
    EXPECT_IS(eddy_lane_power_f64(2, n), ldexp(1, n));
    EXPECT_IS(eddy_lane_exp2_f64(n), ldexp(1, n));
    EXPECT_IS(eddy_lane_log2_f64(ldexp(1, n)), n);
    if (abs(n) < 127) EXPECT_IS(eddy_lane_log2_f32(ldexpf(1, n)), n);
    if (abs(n) < 300) EXPECT_IS(eddy_lane_log10_f64(pow(10, n)), n);
    if (n >= 0 && n < 23) EXPECT_IS(eddy_lane_power_f64(10, n), pow(10, n));
    if (abs(n) < 38) EXPECT_IS(eddy_lane_log10_f32(powf(10, (float)n)), n);
  }
}

/* No double is nearer to a multiple of pi / 2. glibc's own cosine is 8 ULP off there. */
static void check_worst_angle(void) {
#ifdef EDDY_HAS_FMA
  EXPECT(fabs(eddy_lane_cos_f64(0x1.6ac5b262ca1ffp849) / -4.6871659242546276e-19 - 1) < 5e-16,
         "cos");
  EXPECT(fabs(eddy_lane_sin_f64(0x1.6ac5b262ca1ffp850) / -9.3743318485092552e-19 - 1) < 5e-16,
         "sin");
#endif
}

/* These are exact, so the lane forms must equal libm. */
static void check_exponents(void) {
  for (int i = 0; i < 100000; i++) {
    double x = sample_argument(i < EDGE_PAIRS ? i % EDGES : i, i / 6 % 2);
    double y =
        i < EDGE_PAIRS ? sample_argument(i / EDGES, false) : random_real() * (i % 7 ? 300 : 2200);
#define EXPECT_SAME(name, ...)                                                                     \
  EXPECT(identical(eddy_lane_##name(__VA_ARGS__), eddy_##name(__VA_ARGS__)), #name " %a, %a", x, y)
    EXPECT_SAME(logb_f64, x);
    EXPECT_SAME(logb_f32, (float)x);
    EXPECT_SAME(ldexp_f64, x, y);
    EXPECT_SAME(ldexp_f32, (float)x, (float)y);
    EXPECT_SAME(nextafter_f64, x, y);
    EXPECT_SAME(nextafter_f32, (float)x, (float)y);
  }
}

/* Every pair of int8, against arithmetic that is wide enough not to wrap. */
static void check_small_integers(void) {
  for (int a = -128; a < 128; a++)
    for (int b = -128; b < 128; b++) {
      int quotient = b ? (int)floor((double)a / b) : 0;
      bool shifts = b >= 0 && b < 8;
#define EXPECT_INT8(name, value)                                                                   \
  EXPECT(eddy_##name##_i8((int8_t)a, (int8_t)b) == (int8_t)(value), "%d, %d", a, b)
      EXPECT_INT8(add, a + b);
      EXPECT_INT8(multiply, a * b);
      EXPECT_INT8(floor_divide, quotient);
      EXPECT_INT8(remainder, b ? a - quotient * b : 0);
      EXPECT_INT8(fmod, b ? a % b : 0);
      EXPECT_INT8(left_shift, shifts ? a * (1 << b) : 0);
      EXPECT_INT8(right_shift, shifts ? a >> b : -(a < 0));
    }
}

static void check_integers(void) {
  EXPECT(eddy_floor_divide_i64(INT64_MIN, -1) == INT64_MIN, "it wraps");
  EXPECT(eddy_absolute_i64(INT64_MIN) == INT64_MIN, "it wraps");
  EXPECT(eddy_power_i64(3, 40) == -6289078614652622815, "it wraps");
  EXPECT_IS(eddy_remainder_i64(INT64_MIN, -1), 0);
  EXPECT_IS(eddy_floor_divide_i64(-7, 4), -2);
  EXPECT_IS(eddy_remainder_i64(-7, 4), 1);
  EXPECT_IS(eddy_multiply_u16(65535, 65535), 1);
  EXPECT_IS(eddy_power_i32(-3, 3), -27);
  EXPECT_IS(eddy_power_i32(0, 0), 1);
  EXPECT_IS(eddy_gcd_i32(-12, 18), 6);
  EXPECT_IS(eddy_lcm_i32(-4, 6), 12);
  EXPECT_IS(eddy_popcount_i16(-3), 2);
  EXPECT_IS(eddy_right_shift_u64(UINT64_MAX, 64), 0);
  EXPECT_IS(eddy_add_b8(1, 1), 1);
  EXPECT_IS(eddy_invert_b8(1), 0);
  EXPECT_IS(eddy_power_overflows_i64(-2, 63), 0);
  EXPECT_IS(eddy_power_overflows_i64(2, 63), 1);
  EXPECT_IS(eddy_power_overflows_i64(-1, INT64_MAX), 0);
  EXPECT_IS(eddy_subtract_overflows_i64(0, INT64_MIN), 1);
}

static void check_floats(void) {
  EXPECT_IS(eddy_floor_divide_f64(1, 0.1), 9);
  EXPECT_IS(eddy_floor_divide_f64(-1, INFINITY), -1);
  EXPECT_IS(eddy_floor_divide_f64(-0.0, 2), -0.0);
  EXPECT_IS(eddy_floor_divide_f32(1, 0), INFINITY);
  EXPECT_IS(eddy_remainder_f64(4, -2), -0.0);
  EXPECT_IS(eddy_remainder_f64(-1, INFINITY), INFINITY);
  EXPECT_IS(eddy_remainder_f32(1, 0), NAN);
  EXPECT_IS(eddy_maximum_f64(NAN, 1), NAN);
  EXPECT_IS(eddy_minimum_f32(1, NAN), NAN);
  EXPECT_IS(eddy_fmax_f64(1, NAN), 1);
  EXPECT_IS(eddy_fmin_f64(NAN, 1), 1);
  EXPECT_IS(eddy_sign_f64(-0.0), 0.0);
  EXPECT_IS(eddy_signbit_f32(-0.0F), 1);
  EXPECT_IS(eddy_scale_f64(0, NAN), 0);
  EXPECT_IS(eddy_ldexp_f64(1, 1e18), INFINITY);
  EXPECT_IS(eddy_logaddexp_f64(-INFINITY, -INFINITY), -INFINITY);
  EXPECT_IS(eddy_logaddexp_f64(NAN, 0), NAN);
  EXPECT_NEAR(eddy_logaddexp_f64(1000, 1000), 1000.6931471805599);
  EXPECT_NEAR(eddy_lgamma_f64(0.5), 0.5723649429247001);
  EXPECT_NEAR(eddy_polygamma_f64(0, 1), -0.5772156649015329);
  EXPECT_NEAR(eddy_polygamma_f64(0, -0.25), 2.9141391202135278);
  EXPECT_NEAR(eddy_polygamma_f64(1, -0.5), 8.934802200544679);
  EXPECT_NEAR(eddy_polygamma_f64(2, 1), -2.4041138063191885);
  EXPECT_IS(eddy_polygamma_f64(0, -3), NAN);
  for (int i = 0; i < 100000; i++) {
    double b = sample_argument(i / 3, false), whole = (double)(random_bits() >> (i % 64));
    double a = i % 2 ? sample_argument(i, false) : b * whole;
    EXPECT(identical(eddy_fmod_f64(a, b), fmod(a, b)), "%a, %a", a, b);
  }
}

static void check_casts(void) {
  EXPECT_IS(eddy_cast_i32_f64(-2.9), -2);
  EXPECT_IS(eddy_cast_u8_f64(-1), 255);
  EXPECT_IS(eddy_cast_u32_f32(-1), UINT32_MAX);
  EXPECT_IS(eddy_cast_i32_f32(NAN), INT32_MIN);
  EXPECT_IS(eddy_cast_b8_f64(NAN), 1);
  EXPECT_IS(eddy_cast_b8_i64(256), 1);
  EXPECT(eddy_cast_u64_f64(1e19) == 10000000000000000000U, "the upper half of uint64");
  for (int i = 0; i < 100000; i++) {
    int64_t whole = (int64_t)random_bits() >> (i % 64);
    EXPECT(identical(eddy_cast_f64_i64(whole), (double)whole), "%lld", (long long)whole);
    double x = i % 3 ? sample_argument(i / 2, false) : (double)whole * 1.5;
    EXPECT(eddy_cast_i64_f64(x) == (fabs(x) < 0x1p63 ? (int64_t)x : INT64_MIN), "%a", x);
  }
}

/* The one argument of the program, if any, is the number of samples of each function. */
static void check_scalars(int argc, char **argv) {
  check_small_integers();
  check_integers();
  check_floats();
  check_casts();
  check_exact_powers();
  check_exponents();
  check_worst_angle();
  check_elementary(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 100000);
}

#endif
