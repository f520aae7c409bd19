/* Exponentials, logarithms and angles for runtime/scalar.h, within 4 ULP with or without FMA.

   There are no tables, calls or branches, so loops over them vectorise: each computes its ordinary
   case for any argument, and then selects the result of a special one. The exceptions are float64's
   erf and erfc, which call libm, and its sin and cos, which do too but have lane forms.
   tools/fit_polynomials.py prints the coefficients. */
#ifndef EDDY_RUNTIME_ELEMENTARY_H
#define EDDY_RUNTIME_ELEMENTARY_H

#include "runtime/inline.h"

typedef union {
  double real;
  uint64_t bits;
} eddy_pun_f64;

EDDY_INLINE uint64_t eddy_bits_f64(double a) { return (eddy_pun_f64){.real = a}.bits; }
EDDY_INLINE double eddy_from_bits_f64(uint64_t a) { return (eddy_pun_f64){.bits = a}.real; }

/* Polynomials in x by Horner's rule, from the constant term up. */
#define EDDY_HORNER2(S, x, c, d) eddy_madd_##S(x, d, c)
#define EDDY_HORNER3(S, x, c, ...) eddy_madd_##S(x, EDDY_HORNER2(S, x, __VA_ARGS__), c)
#define EDDY_HORNER4(S, x, c, ...) eddy_madd_##S(x, EDDY_HORNER3(S, x, __VA_ARGS__), c)
#define EDDY_HORNER5(S, x, c, ...) eddy_madd_##S(x, EDDY_HORNER4(S, x, __VA_ARGS__), c)
#define EDDY_HORNER6(S, x, c, ...) eddy_madd_##S(x, EDDY_HORNER5(S, x, __VA_ARGS__), c)

/* ln 2. The first part is short enough for its product with an exponent to be exact. */
#define EDDY_LN2_HIGH 0x1.62e42fee00000p-1
#define EDDY_LN2_LOW 0x1.a39ef35793c76p-33

/* The integer k nearest to x / ln 2. Adding 1.5 * 2^52 rounds a number to an integer and leaves
   that in the low bits: those of *out_bits hold k + bias. */
EDDY_INLINE double eddy_doublings_f64(double x, double bias, uint64_t *out_bits) {
  double shifted = eddy_madd_f64(x, 0x1.71547652b82fep0, 0x1.8p52 + bias);
  *out_bits = eddy_bits_f64(shifted);
  return shifted - (0x1.8p52 + bias);
}

/* (exp(r) - 1 - r) / r^2, for |r| <= ln 2 / 2. */
EDDY_INLINE double eddy_exp_series_f64(double r) {
  double r2 = r * r;
  /* Even and odd powers apart, so that two chains of multiplications overlap. */
  double even = EDDY_HORNER5(f64, r2, 0.5000000000000001, 0.041666666666624136,
                             0.0013888888917209671, 0.000024801521302241083, 2.7620085455018416e-7);
  double odd =
      EDDY_HORNER5(f64, r2, 0.16666666666666667, 0.0083333333333300625, 0.00019841269863050506,
                   0.0000027557268464831626, 2.5100383195867022e-8);
  return eddy_madd_f64(r, odd, even);
}

/* Splits x into k ln 2 + r, and gives exp(r) - 1. */
EDDY_INLINE double eddy_reduced_expm1_f64(double x, double bias, uint64_t *out_k) {
  double k = eddy_doublings_f64(x, bias, out_k),
         r = eddy_madd_f64(-k, EDDY_LN2_LOW, eddy_madd_f64(-k, EDDY_LN2_HIGH, x));
  return eddy_madd_f64(r * r, eddy_exp_series_f64(r), r);
}

/* 2^k as two factors, since it may itself be subnormal or overflow. The bias is 2 * 1023. */
EDDY_INLINE double eddy_lower_half_f64(uint64_t k) { return eddy_from_bits_f64(k >> 1 << 52); }
EDDY_INLINE double eddy_upper_half_f64(uint64_t k) {
  return eddy_from_bits_f64((k - (k >> 1)) << 52);
}

/* exp(x), given what it is if x is in range. */
EDDY_INLINE double eddy_exp_or_special_f64(double x, double ordinary) {
  double y = x < -746 ? 0 : ordinary;
  return x > 710 ? __builtin_inf() : y;
}

EDDY_INLINE double eddy_exp_f64(double x) {
  uint64_t k;
  double p = eddy_reduced_expm1_f64(x, 2 * 1023, &k), first = eddy_lower_half_f64(k);
  return eddy_exp_or_special_f64(x, eddy_madd_f64(p, first, first) * eddy_upper_half_f64(k));
}

/* (exp(x) - 1) / 4, for x from -700 to beyond where cosh overflows. */
EDDY_INLINE double eddy_quarter_expm1_f64(double x) {
  uint64_t k;
  double p = eddy_reduced_expm1_f64(x, 1021, &k), scale = eddy_from_bits_f64(k << 52);
  return eddy_madd_f64(p, scale, scale - 0.25);
}

EDDY_INLINE double eddy_expm1_f64(double x) {
  double y = 4 * eddy_quarter_expm1_f64(x);
  y = x < -40 ? -1 : y;
  y = x > 710 ? __builtin_inf() : y;
  return __builtin_fabs(x) < 0x1p-54 ? x : y;
}

EDDY_INLINE double eddy_tanh_f64(double x) {
  double size = __builtin_fabs(x), quarter = eddy_quarter_expm1_f64(2 * size);
  double y = quarter / (quarter + 0.5);
  y = size < 0x1p-54 ? size : y;
  return __builtin_copysign(size > 20 ? 1 : y, x);
}

EDDY_INLINE double eddy_erf_f64(double x) { return __builtin_erf(x); }
EDDY_INLINE double eddy_erfc_f64(double x) { return __builtin_erfc(x); }

EDDY_INLINE double eddy_sinh_f64(double x) {
  double size = __builtin_fabs(x), quarter = eddy_quarter_expm1_f64(size);
  double y = eddy_madd_f64(2, quarter, quarter / eddy_madd_f64(2, quarter, 0.5));
  y = size < 0x1p-54 ? size : y;
  return __builtin_copysign(size > 710.5 ? __builtin_inf() : y, x);
}

EDDY_INLINE double eddy_cosh_f64(double x) {
  uint64_t k;
  double size = __builtin_fabs(x), p = eddy_reduced_expm1_f64(size, 1021, &k);
  double scale = eddy_from_bits_f64(k << 52), quarter = eddy_madd_f64(p, scale, scale);
  double lost = eddy_madd_f64(p, scale, scale - quarter); /* by the rounding of that */
  double y = 2 * (quarter + (lost + 0.0625 / quarter));
  return size > 710.5 ? __builtin_inf() : y;
}

/* x * 2^(*out_down), which is normal. The bits of a subnormal number, read as an integer, are that
   number times 2^1074. */
EDDY_INLINE double eddy_normalized_f64(double x, double *out_down) {
  double raised = eddy_from_bits_f64(eddy_bits_f64(x) | 0x4330000000000000) - 0x1p52;
  *out_down = x < 0x1p-1022 ? 1074 : 0;
  return x < 0x1p-1022 ? raised : x;
}

/* The f between sqrt(1/2) - 1 and sqrt(2) - 1 for which x is 2^(*out_k + down) (1 + f). */
EDDY_INLINE double eddy_split_f64(double x, double down, double *out_k) {
  const uint64_t root_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
  uint64_t bits = eddy_bits_f64(x) + (one - root_half);
  *out_k = eddy_from_bits_f64(bits >> 52 | 0x4330000000000000) - (0x1p52 + 1023 + down);
  return eddy_from_bits_f64((bits & 0xfffffffffffff) + root_half) - 1;
}

/* log(1 + f) - f + addend, for such an f. log(1 + f) is 2 atanh(s) for s = f / (2 + f). */
EDDY_INLINE double eddy_log_curve_f64(double f, double addend) {
  double s = f / (2 + f), z = s * s, z2 = z * z;
  double even = EDDY_HORNER4(f64, z2, 0.66666666666666697, 0.28571428626001426, 0.18182889433757516,
                             0.14616576421644386);
  double odd = EDDY_HORNER3(f64, z2, 0.39999999999899447, 0.22222211130560726, 0.15331711346672996);
  double rest = eddy_madd_f64(-z, eddy_madd_f64(z, odd, even), f);
  return eddy_madd_f64(-s, rest, addend);
}

/* log(x) - down * log(2) + extra, for a positive, finite, normal x. */
EDDY_INLINE double eddy_normal_log_f64(double x, double down, double extra) {
  double k, f = eddy_split_f64(x, down, &k);
  return eddy_madd_f64(k, 0x1.62e42fefa39efp-1, eddy_log_curve_f64(f, f + extra));
}

/* The logarithm of x, given what it is if x is positive and finite. */
EDDY_INLINE double eddy_log_or_special_f64(double x, double ordinary) {
  double y = x < __builtin_inf() ? ordinary : x;
  y = x < 0 ? __builtin_nan("") : y;
  return x == 0 ? -__builtin_inf() : y;
}

EDDY_INLINE double eddy_log_f64(double x) {
  double down, normal = eddy_normalized_f64(x, &down);
  return eddy_log_or_special_f64(x, eddy_normal_log_f64(normal, down, -0.0));
}

EDDY_INLINE double eddy_log1p_f64(double x) {
  double sum = 1 + x, lost = x - (sum - 1);
  double y = eddy_log_or_special_f64(sum, eddy_normal_log_f64(sum, 0, lost / sum));
  return x == 0 ? x : y;
}

EDDY_INLINE double eddy_sin_f64(double x) { return __builtin_sin(x); }
EDDY_INLINE double eddy_cos_f64(double x) { return __builtin_cos(x); }

/* Mirrors the point into the first octant, and turns the upper half of that back by pi / 4. */
EDDY_INLINE double eddy_arctan2_f64(double y, double x) {
  const double eighth_turn = 0x1.921fb54442d18p-1;
  double across = __builtin_fabs(x), up = __builtin_fabs(y);
  double less = up > across ? across : up, more = up > across ? up : across;
  double shrink = more > 1 ? 0.5 : 1, lean = eddy_madd_f64(-0.41421356237309503, more, less);
  double t = (lean > 0 ? shrink * less - shrink * more : less) /
             (lean > 0 ? shrink * less + shrink * more : more);
  double z = t * t, z2 = z * z;
  double even = EDDY_HORNER6(f64, z2, -0.3333333333333333, -0.1428571428466518, -0.0909090457366906,
                             -0.066645099898180445, -0.050853834888428313, -0.019174543572021331);
  double odd = EDDY_HORNER5(f64, z2, 0.19999999999995514, 0.11111111015146715, 0.076921830873420259,
                            0.058581362519061463, 0.039229744536612229);
  double angle = eddy_madd_f64(t * z, eddy_madd_f64(z, odd, even), t);
  angle = lean > 0 ? eighth_turn + angle : angle;
  angle = less == more ? (more == 0 ? more : eighth_turn) : angle; /* 0 / 0 and inf / inf */
  angle = up > across ? 2 * eighth_turn - angle : angle;
  return __builtin_copysign(__builtin_copysign(1, x) < 0 ? 4 * eighth_turn - angle : angle, y);
}

EDDY_INLINE double eddy_arctan_f64(double x) { return eddy_arctan2_f64(x, 1); }

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F32)

/* These follow the float64 functions of the same names, but where a comment says otherwise. */

typedef union {
  float real;
  uint32_t bits;
} eddy_pun_f32;

EDDY_INLINE uint32_t eddy_bits_f32(float a) { return (eddy_pun_f32){.real = a}.bits; }
EDDY_INLINE float eddy_from_bits_f32(uint32_t a) { return (eddy_pun_f32){.bits = a}.real; }

/* exp(r) - 1, for |r| <= ln 2 / 2. */
EDDY_INLINE float eddy_small_expm1_f32(float r) {
  float low = EDDY_HORNER2(f32, r, 0.5F, 0.16666577F),
        high = EDDY_HORNER2(f32, r, 0.0416665546F, 0.00836317763F);
  return EDDY_HORNER4(f32, r * r, r, low, high, 0.00139261818F);
}

EDDY_INLINE float eddy_reduced_expm1_f32(float x, float bias, uint32_t *out_k) {
  float shifted = eddy_madd_f32(x, 0x1.715476p0F, 0x1.8p23F + bias),
        k = shifted - (0x1.8p23F + bias);
  *out_k = eddy_bits_f32(shifted);
  return eddy_small_expm1_f32(
      eddy_madd_f32(-k, 0x1.7f7d1cp-20F, eddy_madd_f32(-k, 0x1.62e4p-1F, x)));
}

EDDY_INLINE float eddy_lower_half_f32(uint32_t k) { return eddy_from_bits_f32(k >> 1 << 23); }
EDDY_INLINE float eddy_upper_half_f32(uint32_t k) {
  return eddy_from_bits_f32((k - (k >> 1)) << 23);
}

EDDY_INLINE float eddy_exp_f32(float x) {
  uint32_t k;
  float p = eddy_reduced_expm1_f32(x, 2 * 127, &k), first = eddy_lower_half_f32(k);
  float y = eddy_madd_f32(p, first, first) * eddy_upper_half_f32(k);
  y = x < -104 ? 0 : y;
  return x > 89 ? __builtin_inff() : y;
}

/* A half does here, since only expm1 and tanh use it. */
EDDY_INLINE float eddy_half_expm1_f32(float x) {
  uint32_t k;
  float p = eddy_reduced_expm1_f32(x, 126, &k), half_scale = eddy_from_bits_f32(k << 23);
  return eddy_madd_f32(p, half_scale, half_scale - 0.5F);
}

EDDY_INLINE float eddy_expm1_f32(float x) {
  float y = 2 * eddy_half_expm1_f32(x);
  y = x < -20 ? -1 : y;
  y = x > 89 ? __builtin_inff() : y;
  return __builtin_fabsf(x) < 0x1p-25F ? x : y;
}

EDDY_INLINE float eddy_tanh_f32(float x) {
  float size = __builtin_fabsf(x), half = eddy_half_expm1_f32(2 * size), y = half / (half + 1);
  return __builtin_copysignf(size > 10 ? 1 : y, x);
}

/* For |x| up to 1. */
EDDY_INLINE float eddy_small_erf_f32(float x) {
  float z = x * x;
  float p = EDDY_HORNER4(
      f32, z, 0.128379166F, -0.376126267F, 0.112835947F,
      EDDY_HORNER4(f32, z, -0.026854212F, 0.00518908742F, -0.000801686429F, 0.0000787587506F));
  return eddy_madd_f32(p, x, x);
}

/* From 1 on, the polynomial is the logarithm of what is still missing. */
EDDY_INLINE float eddy_erf_f32(float x) {
  float size = __builtin_fabsf(x), t = (size > 4 ? 4 : size) - 1;
  float t2 = t * t; /* Estrin's scheme, since a loop of this waits for its longest chain */
  float low = eddy_madd_f32(t2, EDDY_HORNER2(f32, t, -0.843104742F, -0.0415757404F),
                            EDDY_HORNER2(f32, t, -1.84960551F, -2.6389677F));
  float high =
      EDDY_HORNER3(f32, t2, EDDY_HORNER2(f32, t, 0.010077808F, -0.00205430096F),
                   EDDY_HORNER2(f32, t, 0.000320239566F, -0.0000329608314F), 0.00000163715141F);
  float log = eddy_madd_f32(t2 * t2, high, low);
  uint32_t k;
  float p = eddy_reduced_expm1_f32(log, 127, &k), scale = eddy_from_bits_f32(k << 23);
  float far = 1 - eddy_madd_f32(p, scale, scale);
  return __builtin_copysignf(size < 1 ? eddy_small_erf_f32(size) : far, x);
}

/* exp(-x^2) (1 + p) / (1 + 2x). The exponential would magnify the rounding of the square, so what
   that loses is kept, and so is what the sum in the divisor does. */
EDDY_INLINE float eddy_erfc_f32(float x) {
  float size = __builtin_fabsf(x) > 10.1F ? 10.1F : __builtin_fabsf(x), q = (size - 2) / (size + 2);
  float p = EDDY_HORNER6(f32, q, 0.276978391F, -0.0927639167F, -0.166031303F, 0.164053636F,
                         -0.0542056563F,
                         EDDY_HORNER6(f32, q, -0.00804784078F, 0.00863927969F, 0.00128195857F,
                                      -0.00125128153F, -0.000372464757F, 0.0000219511487F));
  float high = eddy_from_bits_f32(eddy_bits_f32(size) & 0xfffff000U), low = size - high;
  float square = size * size,
        lost = eddy_madd_f32(low, low, eddy_madd_f32(2 * high, low, high * high - square));
  float divisor = 1 + 2 * size, inverse = 1 / divisor;
  lost = eddy_madd_f32(2 * size - (divisor - 1), inverse, lost);
  float y = eddy_exp_f32(-square) * ((1 + eddy_madd_f32(-lost, 1 + p, p)) / divisor);
  y = size < 0.625F ? 1 - eddy_small_erf_f32(size) : y;
  return x < 0 ? 2 - y : y;
}

EDDY_INLINE float eddy_sinh_f32(float x) {
  uint32_t k;
  float size = __builtin_fabsf(x), p = eddy_reduced_expm1_f32(size, 125, &k);
  float scale = eddy_from_bits_f32(k << 23), quarter = eddy_madd_f32(p, scale, scale - 0.25F);
  float y = eddy_madd_f32(2, quarter, quarter / eddy_madd_f32(2, quarter, 0.5F));
  y = size < 0x1p-25F ? size : y;
  return __builtin_copysignf(size > 89.5F ? __builtin_inff() : y, x);
}

EDDY_INLINE float eddy_cosh_f32(float x) {
  uint32_t k;
  float size = __builtin_fabsf(x), p = eddy_reduced_expm1_f32(size, 125, &k);
  float scale = eddy_from_bits_f32(k << 23), quarter = eddy_madd_f32(p, scale, scale);
  float lost = eddy_madd_f32(p, scale, scale - quarter);
  float y = 2 * (quarter + (lost + 0.0625F / quarter));
  return size > 89.5F ? __builtin_inff() : y;
}

EDDY_INLINE float eddy_arctan2_f32(float y, float x) {
  const float eighth_turn = 0x1.921fb6p-1F;
  float across = __builtin_fabsf(x), up = __builtin_fabsf(y);
  float less = up > across ? across : up, more = up > across ? up : across;
  float shrink = more > 1 ? 0.5F : 1, lean = eddy_madd_f32(-0.414213562F, more, less);
  float t = (lean > 0 ? shrink * less - shrink * more : less) /
            (lean > 0 ? shrink * less + shrink * more : more);
  float z = t * t, angle = eddy_madd_f32(t * z,
                                         EDDY_HORNER5(f32, z, -0.333333318F, 0.199995402F,
                                                      -0.142639464F, 0.107436316F, -0.0645159726F),
                                         t);
  angle = lean > 0 ? eighth_turn + angle : angle;
  angle = less == more ? (more == 0 ? more : eighth_turn) : angle;
  angle = up > across ? 2 * eighth_turn - angle : angle;
  return __builtin_copysignf(__builtin_copysignf(1, x) < 0 ? 4 * eighth_turn - angle : angle, y);
}

EDDY_INLINE float eddy_arctan_f32(float x) { return eddy_arctan2_f32(x, 1); }

EDDY_INLINE float eddy_normalized_f32(float x, float *out_down) {
  float raised = (float)(int32_t)eddy_bits_f32(x);
  *out_down = x < 0x1p-126F ? 149 : 0;
  return x < 0x1p-126F ? raised : x;
}

EDDY_INLINE float eddy_split_f32(float x, float down, float *out_k) {
  const uint32_t root_half = 0x3f3504f3;
  uint32_t bits = eddy_bits_f32(x) - root_half;
  *out_k = (float)((int32_t)bits >> 23) - down;
  return eddy_from_bits_f32((bits & 0x7fffff) + root_half) - 1;
}

/* A polynomial in f itself is short enough here, and saves the division. */
EDDY_INLINE float eddy_log_curve_f32(float f, float addend) {
  float f2 = f * f;
  float even = EDDY_HORNER5(f32, f2, -0.499999976F, -0.250007818F, -0.166266184F, -0.131279666F,
                            -0.0767161149F);
  float odd = EDDY_HORNER4(f32, f2, 0.333333301F, 0.2000123F, 0.142049536F, 0.127220765F);
  return eddy_madd_f32(f2, eddy_madd_f32(f, odd, even), addend);
}

EDDY_INLINE float eddy_normal_log_f32(float x, float down, float extra) {
  float k, f = eddy_split_f32(x, down, &k);
  return eddy_madd_f32(k, 0x1.62e43p-1F, eddy_log_curve_f32(f, f + extra));
}

EDDY_INLINE float eddy_log_or_special_f32(float x, float ordinary) {
  float y = x < __builtin_inff() ? ordinary : x;
  y = x < 0 ? __builtin_nanf("") : y;
  return x == 0 ? -__builtin_inff() : y;
}

EDDY_INLINE float eddy_log_f32(float x) {
  float down, normal = eddy_normalized_f32(x, &down);
  return eddy_log_or_special_f32(x, eddy_normal_log_f32(normal, down, -0.0F));
}

EDDY_INLINE float eddy_log1p_f32(float x) {
  float sum = 1 + x, lost = x - (sum - 1);
  float y = eddy_log_or_special_f32(sum, eddy_normal_log_f32(sum, 0, lost / sum));
  return x == 0 ? x : y;
}

EDDY_INLINE double eddy_fraction(double x) { return x - __builtin_rint(x); }

/* x / (2 pi) + phase, less the nearest integer. The first five pieces of 1 / (2 pi) have 29 bits,
 * so that their products with a float are exact, and whole turns drop out of even the largest
 * without error. */
EDDY_INLINE double eddy_turns(double x, double phase) {
  double turns = eddy_fraction(x * 0x1.45f306dp-3) + eddy_fraction(x * 0x1.9391054p-32);
  turns += eddy_fraction(x * 0x1.4fe13abp-61) + eddy_fraction(x * 0x1.d1f534dp-90);
  turns += eddy_fraction(x * 0x1.b81b6c5p-119) + phase;
  return eddy_madd_f64(x, 0x1.5993c439041fep-150, eddy_fraction(turns));
}

/* sin(r) to a float's precision, for |r| <= pi / 2. */
EDDY_INLINE double eddy_rough_sine(double r) {
  double z = r * r;
  double series = EDDY_HORNER5(f64, z, -0.166666666639, 0.00833333276639, -0.000198410859871,
                               0.00000275364201582, -2.40791861788e-8);
  return eddy_madd_f64(r * z, series, r);
}

/* sin(x + 2 pi phase) */
EDDY_INLINE float eddy_shifted_sine(double x, double phase) {
  double turns = eddy_turns(x, phase), mirrored = __builtin_copysign(0.5, turns) - turns;
  return (float)eddy_rough_sine((__builtin_fabs(turns) > 0.25 ? mirrored : turns) *
                                0x1.921fb54442d18p2);
}

EDDY_INLINE float eddy_sin_f32(float x) {
  uint32_t sign = eddy_bits_f32(x) & 0x80000000;
  return eddy_from_bits_f32(eddy_bits_f32(eddy_shifted_sine(__builtin_fabsf(x), -0.0)) ^ sign);
}
EDDY_INLINE float eddy_cos_f32(float x) { return eddy_shifted_sine(x, 0.25); }

#endif

#endif
