/* Lane forms of powers, roots and logarithms. Generated code applies eddy_lane_<name>_<suffix> to
   arrays: libm is faster for one number, but keeps a loop scalar.

   These carry extra bits, so that a result which a float can hold, such as 10 ** 3, cbrt(27) or
   log10(1000), is exact. */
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

/* 2^n, for a whole n that makes it normal. */
EDDY_INLINE double eddy_two_to_f64(double n) {
  return eddy_from_bits_f64(eddy_bits_f64(n + (0x1.8p52 + 1023)) << 52);
}

/* For a type T with suffix S, whose libm functions end in F. It has P bits after the point, and
   normal exponents from 1 - E to E. */
#define EDDY_DEFINE_LANE_POWERS(S, T, F, P, E)                                                     \
  /* x ** y, given exp(y * log(|x|)). */                                                           \
  EDDY_INLINE T eddy_power_or_special_##S(T x, T y, T ordinary) {                                  \
    T size = __builtin_fabs##F(x) == 1 ? 1 : ordinary;                                             \
    T parity = __builtin_fabs##F(y - 2 * __builtin_rint##F(y / 2));                                \
    T result = parity == 1 ? __builtin_copysign##F(size, x) : size;                                \
    T of_negative = y == __builtin_rint##F(y) ? result : __builtin_nan##F("");                     \
    result = 0 * x + x < 0 ? of_negative : result; /* finite and negative, in one test */          \
    return y == 0 ? 1 : result;                                                                    \
  }                                                                                                \
  /* log(x) * (high + low), where log(2) * (high + low) is the short `step` plus `step_low`. */    \
  EDDY_INLINE T eddy_scaled_log_##S(T x, T high, T low, T step, T step_low) {                      \
    T down, k, normal = eddy_normalized_##S(x, &down), f = eddy_split_##S(normal, down, &k);       \
    T rest =                                                                                       \
        eddy_madd_##S(eddy_log_curve_##S(f, (T)-0.0), high, eddy_madd_##S(f, low, k * step_low));  \
    return eddy_log_or_special_##S(x, eddy_madd_##S(k, step, eddy_madd_##S(f, high, rest)));       \
  }                                                                                                \
  /* Newton's method for the inverse root, and one step with an exact residual for the root. */    \
  EDDY_INLINE T eddy_lane_cbrt_##S(T x) {                                                          \
    T size = __builtin_fabs##F(x), down, k, normal = eddy_normalized_##S(size, &down);             \
    T f = eddy_split_##S(normal, down, &k), third = (T)(1.0 / 3);                                  \
    T thirds = __builtin_rint##F(k * third), left = eddy_madd_##S(-3, thirds, k);                  \
    T m = (1 + f) * eddy_two_to_##S(left);                                                         \
    T r = EDDY_HORNER6(S, f, (T)1.00000290, (T)-0.333251759, (T)0.221697031, (T)-0.176185475,      \
                       (T)0.159362277, (T)-0.104824509) *                                          \
          EDDY_HORNER3(S, left, 1, (T)-0.233110262, (T)0.026810788);                               \
    if ((P) > 23) r = eddy_madd_##S(eddy_madd_##S(-m * r, r * r, 1), r * third, r);                \
    T y = m * (r * r), square = y * y;                                                             \
    T residual = eddy_madd_##S(eddy_madd_##S(-y, y, square), y, eddy_madd_##S(-square, y, m));     \
    y = eddy_madd_##S(residual, r * r * third, y) * eddy_two_to_##S(thirds);                       \
    return size + size > size ? __builtin_copysign##F(y, x) : x; /* not 0, infinite or NaN */      \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_hypot_##S(T x, T y) {                                                    \
    T a = __builtin_fabs##F(x), b = __builtin_fabs##F(y);                                          \
    /* The middle of the eighth of all exponents that holds theirs, and its reciprocal. */         \
    __typeof__(eddy_bits_##S(a)) half = (__typeof__(half))1 << (8 * sizeof(T) - 5);                \
    T up = eddy_from_bits_##S((eddy_bits_##S(a + b) & 14 * half) | half);                          \
    T down = eddy_from_bits_##S(2 * eddy_bits_##S(1) - eddy_bits_##S(up));                         \
    T root = __builtin_sqrt##F(eddy_madd_##S(a * down, a * down, (b * down) * (b * down))) * up;   \
    root = a == __builtin_inf##F() ? a : root;                                                     \
    return b == __builtin_inf##F() ? b : root;                                                     \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_logb_##S(T x) {                                                          \
    T size = __builtin_fabs##F(x), down, k, normal = eddy_normalized_##S(size, &down);             \
    T f = eddy_split_##S(normal, down, &k);                                                        \
    return eddy_log_or_special_##S(size, f < 0 ? k - 1 : k);                                       \
  }                                                                                                \
  /* In three factors. A step down leaves room for all bits, so that only one product rounds. */   \
  EDDY_INLINE T eddy_lane_ldexp_##S(T x, T exponent) {                                             \
    T n = __builtin_trunc##F(exponent);                                                            \
    T first = n > (E) ? (E) : n < 1 - (E) ? 2 + (P) - (E) : 0;                                     \
    n -= first;                                                                                    \
    T second = n > (E) ? (E) : n < 1 - (E) ? 2 + (P) - (E) : 0;                                    \
    n -= second;                                                                                   \
    n = n > (E) ? (E) : n;                                                                         \
    n = n < 1 - (E) ? 1 - (E) : n;                                                                 \
    T y = x * eddy_two_to_##S(first) * eddy_two_to_##S(second) * eddy_two_to_##S(n);               \
    return exponent != exponent ? exponent : y;                                                    \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_nextafter_##S(T x, T to) {                                               \
    T outer = eddy_from_bits_##S(eddy_bits_##S(x) + 1),                                            \
      inner = eddy_from_bits_##S(eddy_bits_##S(x) - 1);                                            \
    T y = __builtin_copysign##F(1, x) * to > __builtin_fabs##F(x) ? outer : inner;                 \
    y = x == 0 ? __builtin_copysign##F(eddy_from_bits_##S(1), to) : y;                             \
    y = x == to ? to : y;                                                                          \
    return __builtin_isunordered(x, to) ? x + to : y;                                              \
  }

EDDY_DEFINE_LANE_POWERS(f64, double, , 52, 1023)

EDDY_INLINE double eddy_lane_power_f64(double x, double y) {
  eddy_wide logarithm = eddy_wide_log(__builtin_fabs(x));
  logarithm.high = eddy_log_or_special_f64(__builtin_fabs(x), logarithm.high);
  return eddy_power_or_special_f64(x, y, eddy_wide_exp(eddy_wide_product(logarithm, y, 0)));
}

EDDY_INLINE double eddy_lane_exp2_f64(double x) {
  double shifted = x + (0x1.8p52 + 2 * 1023);
  double r = (x - (shifted - (0x1.8p52 + 2 * 1023))) * 0x1.62e42fefa39efp-1;
  uint64_t k = eddy_bits_f64(shifted);
  double p = __builtin_fma(r * r, eddy_exp_series_f64(r), r), first = eddy_lower_half_f64(k);
  double y = __builtin_fma(p, first, first) * eddy_upper_half_f64(k);
  y = x < -1076 ? 0 : y;
  return x > 1025 ? __builtin_inf() : y;
}

EDDY_INLINE double eddy_lane_log2_f64(double x) {
  return eddy_scaled_log_f64(x, 0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56, 1, 0);
}

EDDY_INLINE double eddy_lane_log10_f64(double x) {
  return eddy_scaled_log_f64(x, 0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57, 0x1.34413509f7p-2,
                             0x1.3fde623e2566bp-43);
}

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F32)

EDDY_INLINE float eddy_two_to_f32(float n) {
  return eddy_from_bits_f32(eddy_bits_f32(n + (0x1.8p23F + 127)) << 23);
}

EDDY_DEFINE_LANE_POWERS(f32, float, f, 23, 127)

/* A double has the extra bits, and needs no subnormal numbers. */
EDDY_INLINE float eddy_lane_power_f32(float x, float y) {
  float size = __builtin_fabsf(x), down, k, normal = eddy_normalized_f32(size, &down);
  double f = eddy_split_f32(normal, down, &k), s = f / (2 + f), z = s * s;
  double curve =
      EDDY_HORNER5(f64, z, 2, 0.6666666655445, 0.4000012187451, 0.2855081687938, 0.2333057432907);
  double t = y * __builtin_fma(s * 0x1.71547652b82fep0, curve, eddy_log_or_special_f32(size, k));
  double whole = __builtin_rint(t), r = (t - whole) * 0x1.62e42fefa39efp-1;
  double series = EDDY_HORNER6(f64, r, 0.5000000013464, 0.1666666668162, 0.04166646494451,
                               0.008333310927615, 0.001393364786293, 0.0001989098845554);
  float rough = (float)t,
        result = (float)(EDDY_HORNER3(f64, r, 1, 1, series) * eddy_two_to_f64(whole));
  result = rough < -151 ? 0 : result;
  return eddy_power_or_special_f32(x, y, rough > 129 ? __builtin_inff() : result);
}

EDDY_INLINE float eddy_lane_exp2_f32(float x) {
  float shifted = x + (0x1.8p23F + 2 * 127);
  uint32_t k = eddy_bits_f32(shifted);
  float p = eddy_small_expm1_f32((x - (shifted - (0x1.8p23F + 2 * 127))) * 0x1.62e43p-1F);
  float first = eddy_lower_half_f32(k),
        y = __builtin_fmaf(p, first, first) * eddy_upper_half_f32(k);
  y = x < -151 ? 0 : y;
  return x > 129 ? __builtin_inff() : y;
}

EDDY_INLINE float eddy_lane_log2_f32(float x) {
  return eddy_scaled_log_f32(x, 0x1.715476p0F, 0x1.4ae0cp-26F, 1, 0);
}

EDDY_INLINE float eddy_lane_log10_f32(float x) {
  return eddy_scaled_log_f32(x, 0x1.bcb7b2p-2F, -0x1.5b235ep-27F, 0x1.344p-2F, 0x1.3509f8p-18F);
}

#endif

#else

#define eddy_lane_power_f64 eddy_power_f64
#define eddy_lane_exp2_f64 eddy_exp2_f64
#define eddy_lane_log2_f64 eddy_log2_f64
#define eddy_lane_log10_f64 eddy_log10_f64
#define eddy_lane_cbrt_f64 eddy_cbrt_f64
#define eddy_lane_hypot_f64 eddy_hypot_f64
#define eddy_lane_logb_f64 eddy_logb_f64
#define eddy_lane_ldexp_f64 eddy_ldexp_f64
#define eddy_lane_nextafter_f64 eddy_nextafter_f64
#define eddy_lane_power_f32 eddy_power_f32
#define eddy_lane_exp2_f32 eddy_exp2_f32
#define eddy_lane_log2_f32 eddy_log2_f32
#define eddy_lane_log10_f32 eddy_log10_f32
#define eddy_lane_cbrt_f32 eddy_cbrt_f32
#define eddy_lane_hypot_f32 eddy_hypot_f32
#define eddy_lane_logb_f32 eddy_logb_f32
#define eddy_lane_ldexp_f32 eddy_ldexp_f32
#define eddy_lane_nextafter_f32 eddy_nextafter_f32

#endif

#endif
