/* Vectorisable powers and logarithms. Generated code applies eddy_lane_<name>_<suffix> to arrays,
   for power, exp2, log2 and log10.

   libm is faster for one number, but keeps a loop scalar. These carry extra bits, so that a result
   which a float can hold, such as 10 ** 3 or log10(1000), is exact. */
#ifndef EDDY_RUNTIME_POWERS_H
#define EDDY_RUNTIME_POWERS_H

#include "runtime/elementary.h"

#ifdef EDDY_HAS_FMA

/* The sum of two doubles, of which `low` is far the smaller. */
typedef struct {
  double high, low;
} eddy_wide;

/* Exact, where `a` is zero or the larger. */
EDDY_INLINE eddy_wide eddy_wide_sum(double a, double b) {
  double high = a + b;
  return (eddy_wide){high, (a - high) + b};
}

EDDY_INLINE eddy_wide eddy_wide_product(eddy_wide a, double b, double b_low) {
  double high = a.high * b;
  return (eddy_wide){high,
                     __builtin_fma(a.high, b, -high) + __builtin_fma(a.low, b, a.high * b_low)};
}

/* To about 63 bits, for a positive, finite x: the series of eddy_normal_log_f64, with its first two
   terms wide. */
EDDY_INLINE eddy_wide eddy_wide_log(double x) {
  double down, k, normal = eddy_normalized_f64(x, &down), f = eddy_split_f64(normal, down, &k);
  eddy_wide divisor = eddy_wide_sum(2, f);
  double inverse = 1 / divisor.high, s = f * inverse, z = s * s, z2 = z * z;
  eddy_wide first = {s,
                     __builtin_fma(-s, divisor.low, __builtin_fma(-s, divisor.high, f)) * inverse};
  eddy_wide cube = eddy_wide_product(eddy_wide_product(first, s, first.low), s, first.low);
  eddy_wide second = eddy_wide_product(cube, 0x1.5555555555555p-1, 0x1.5555555555555p-55);
  double even =
      EDDY_HORNER4(f64, z2, 0.4, 0.22222222221655909, 0.15384594963074134, 0.11706237148816372);
  double odd = EDDY_HORNER4(f64, z2, 0.28571428571429366, 0.18181818335387601, 0.13334804663624337,
                            0.11723170160799074);
  eddy_wide rough = eddy_wide_sum(k * EDDY_LN2_HIGH, 2 * s);
  eddy_wide closer = eddy_wide_sum(rough.high, second.high);
  double rest = __builtin_fma(cube.high * z, __builtin_fma(z, odd, even), k * EDDY_LN2_LOW);
  return eddy_wide_sum(closer.high,
                       (rough.low + closer.low) + __builtin_fma(2, first.low, second.low) + rest);
}

EDDY_INLINE double eddy_wide_exp(eddy_wide x) {
  uint64_t bits;
  double k = eddy_doublings_f64(x.high, 2 * 1023, &bits);
  eddy_wide r = eddy_wide_sum(__builtin_fma(-k, EDDY_LN2_HIGH, x.high),
                              __builtin_fma(-k, EDDY_LN2_LOW, x.low));
  eddy_wide line = eddy_wide_sum(1, r.high);
  double low = __builtin_fma(r.low, line.high, line.low);
  double y = line.high + __builtin_fma(r.high * r.high, eddy_exp_series_f64(r.high), low);
  return eddy_exp_or_special_f64(x.high, y * eddy_lower_half_f64(bits) * eddy_upper_half_f64(bits));
}

/* x ** y, given exp(y * log(|x|)). */
EDDY_INLINE double eddy_power_or_special(double x, double y, double ordinary) {
  double size = __builtin_fabs(x) == 1 ? 1 : ordinary;
  double parity = __builtin_fabs(y - 2 * __builtin_rint(y / 2));
  double result = parity == 1 ? __builtin_copysign(size, x) : size;
  double of_negative = y == __builtin_rint(y) ? result : __builtin_nan("");
  result = 0 * x + x < 0 ? of_negative : result; /* finite and negative, in one test */
  return y == 0 ? 1 : result;
}

EDDY_INLINE double eddy_lane_power_f64(double x, double y) {
  eddy_wide logarithm = eddy_wide_log(__builtin_fabs(x));
  logarithm.high = eddy_log_or_special_f64(__builtin_fabs(x), logarithm.high);
  return eddy_power_or_special(x, y, eddy_wide_exp(eddy_wide_product(logarithm, y, 0)));
}

EDDY_INLINE double eddy_lane_exp2_f64(double x) {
  return eddy_wide_exp(
      eddy_wide_product((eddy_wide){0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56}, x, 0));
}

EDDY_INLINE double eddy_scaled_log(double x, double factor, double factor_low) {
  eddy_wide y = eddy_wide_product(eddy_wide_log(x), factor, factor_low);
  return eddy_log_or_special_f64(x, y.high + y.low);
}

EDDY_INLINE double eddy_lane_log2_f64(double x) {
  return eddy_scaled_log(x, 0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56);
}

EDDY_INLINE double eddy_lane_log10_f64(double x) {
  return eddy_scaled_log(x, 0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57);
}

/* For float32, a double has the extra bits. */
EDDY_INLINE float eddy_lane_power_f32(float x, float y) {
  return (float)eddy_power_or_special(x, y, eddy_exp_f64(y * eddy_log_f64(__builtin_fabsf(x))));
}

EDDY_INLINE float eddy_lane_exp2_f32(float x) {
  return (float)eddy_exp_f64(x * 0x1.62e42fefa39efp-1);
}
EDDY_INLINE float eddy_lane_log2_f32(float x) {
  return (float)(eddy_log_f64(x) * 0x1.71547652b82fep0);
}
EDDY_INLINE float eddy_lane_log10_f32(float x) {
  return (float)(eddy_log_f64(x) * 0x1.bcb7b1526e50ep-2);
}

#else

#define eddy_lane_power_f64 __builtin_pow
#define eddy_lane_exp2_f64 __builtin_exp2
#define eddy_lane_log2_f64 __builtin_log2
#define eddy_lane_log10_f64 __builtin_log10
#define eddy_lane_power_f32 __builtin_powf
#define eddy_lane_exp2_f32 __builtin_exp2f
#define eddy_lane_log2_f32 __builtin_log2f
#define eddy_lane_log10_f32 __builtin_log10f

#endif

#endif
