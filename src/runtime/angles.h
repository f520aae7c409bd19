/* Lane forms, as in runtime/powers.h, of the circular functions and of the inverse circular and
   hyperbolic ones. tools/fit_polynomials.py prints the coefficients and the table. */
#ifndef EDDY_RUNTIME_ANGLES_H
#define EDDY_RUNTIME_ANGLES_H

#include "runtime/powers.h"

#ifdef EDDY_HAS_FMA

/* Row j is 2 / pi as a sum of four doubles, less the leading bits whose product with a multiple of
   2^(32 j) is whole turns. The factor 2^200 keeps the last rows normal. */
/* clang-format off */
static const double eddy_quadrant_rows[31 * 4] __attribute__((unused, aligned(32))) = {
    0x1.45f306dc9c883p+199, -0x1.6b01ec5417056p+145, -0x1.6447e493ad4cep+91, 0x1.e21c820ff28b2p+37,
    0x1.27220a94fe13bp+169, -0x1.05c1596447e49p+115, -0x1.d6a66c3bc6fbep+60, -0x1.ae9c5421443aap+0,
    0x1.fc2757d1f534ep+136, -0x1.1f924eb53361ep+81, 0x1.c820ff28b1d5fp+25, -0x1.443a9e48db91cp-32,
    0x1.f534ddc0db629p+104, 0x1.664f10e4107f9p+50, 0x1.163abdebbc562p-4, -0x1.236e4716f6c8bp-58,
    0x1.b6c52b3278872p+71, 0x1.07f9458eaf7afp+14, -0x1.d4f246dc8e2dfp-43, 0x1.374b801924bbbp-98,
    0x1.3c439041fe516p+40, 0x1.d5ef5de2b0db9p-15, 0x1.1b8e909374b80p-70, 0x1.924bba8274648p-126,
    0x1.fe5163abdebbcp+8, 0x1.586dc91b8e909p-46, 0x1.ba5c00c925dd4p-101, 0x1.3a32439fc3bd6p-157,
    0x1.ef5de2b0db923p-23, 0x1.c74849ba5c00dp-77, -0x1.b688afb1736f2p-131, 0x1.fc3bd63962535p-185,
    0x1.b7246e3a424ddp-56, 0x1.700324977504fp-111, -0x1.cdbc603c429c7p-165, 0x1.894d39f74411bp-219,
    0x1.2126e97003249p-87, 0x1.dd413a32439fcp-141, 0x1.deb1cb129a73fp-196, -0x1.77dca0ad144bbp-252,
    0x1.924bba8274648p-126, 0x1.cfe1deb1cb12ap-180, -0x1.63045df7282b4p-234, -0x1.44bb7b16638fep-288,
    0x1.04e8c90e7f0efp-151, 0x1.63962534e7dd1p-205, 0x1.1afa975da2427p-263, 0x1.338e04d68befdp-317,
    0x1.fc3bd63962535p-185, -0x1.822efb9415a29p-241, 0x1.a24274ce38136p-295, -0x1.741037d8cdc54p-349,
    0x1.62534e7dd1047p-217, -0x1.0568a25dbd8b3p-271, -0x1.c7eca5d040df6p-327, -0x1.9b8a719f2b318p-382,
    0x1.74411afa975dap-247, 0x1.213a671c09ad1p-302, 0x1.f7e413991d63ap-356, -0x1.f2b3182d8dee8p-410,
    0x1.2ebb4484e99c7p-280, 0x1.35a2fbf209cc9p-339, -0x1.4e33e566305b2p-395, 0x1.08bf177bf2507p-449,
    0x1.d338e04d68bf0p-313, -0x1.bec66e29c67cbp-368, 0x1.9cfa4e422fc5ep-423, -0x1.036be27003b40p-479,
    0x1.5a2fbf209cc8fp-343, -0x1.38cf9598c16c7p-397, 0x1.17e2ef7e4a0ecp-454, 0x1.ff897ffde0598p-508,
    0x1.3991d63983534p-376, -0x1.82d8dee81d108p-430, -0x1.b5f13801da001p-486, 0x1.e05980fef2f12p-540,
    0x1.835339f49c846p-408, -0x1.d1081b5f13802p-466, 0x1.2fffbc0b301fep-521, -0x1.a1dce94beb25cp-577,
    0x1.3908bf177bf25p-441, 0x1.d8ffc4bffef03p-499, -0x1.9fc04343b9d29p-554, -0x1.f592e092c9813p-608,
    0x1.defc941d8ffc5p-471, -0x1.00043f4cfe022p-525, 0x1.788c5ad053690p-579, -0x1.25930261b069fp-633,
    0x1.8ffc4bffef02dp-503, -0x1.fc04343b9d298p-558, 0x1.4da3eda6cfd9ep-613, 0x1.3e584dba7a320p-667,
    0x1.ef02cc07f7979p-535, -0x1.ce94beb25c126p-589, 0x1.b3f6793e584dcp-643, -0x1.61738132c3403p-697,
    0x1.f79788c5ad053p-567, 0x1.a3eda6cfd9e50p-621, -0x1.a7b24585ce04dp-675, 0x1.3cbfd45aea4f7p-729,
    0x1.ad05368fb69b4p-599, -0x1.30d834f648b0cp-656, 0x1.8fd9a797fa8b6p-710, -0x1.5b08a7028341dp-765,
    0x1.b69b3f6793e58p-631, 0x1.36e9e8c7ecd3dp-685, -0x1.00ae9456c229cp-739, -0x1.41a0e84c2f8c6p-796,
    0x1.93e584dba7a32p-663, -0x1.32c3402ba515bp-721, -0x1.14e050683a131p-778, 0x1.0739f78a5292fp-832,
    0x1.a7a31fb34f2ffp-695, 0x1.45aea4f758fd8p-749, -0x1.a0e84c2f8c608p-804, -0x1.d6b5b45650128p-858,
    0x1.4f2ff516ba93ep-727, -0x1.4e050683a130cp-782, 0x1.ce7de294a4baap-838, -0x1.404a04ee072a3p-892,
    0x1.7527bac7ebe5fp-760, 0x1.7b3d0739f78a5p-816, 0x1.497535fdafd89p-871, -0x1.ca8bdea7f33eep-930,
};
/* clang-format on */

/* Exact where `high` is a multiple of the term's last bit. */
EDDY_INLINE eddy_wide eddy_wide_plus(eddy_wide sum, double term) {
  eddy_wide more = eddy_wide_sum(sum.high, term);
  return (eddy_wide){more.high, sum.low + more.low};
}

/* Payne and Hanek's reduction, with no branch: x is k pi / 2 plus the result, and the low bits of
 *out_k hold k. The terms are added from the largest down, so those that cancel do so exactly. */
EDDY_INLINE eddy_wide eddy_quadrant_rest(double x, uint64_t *out_k) {
  uint64_t exponent = eddy_bits_f64(__builtin_fabs(x) + 0x1p52) >> 52 & 0x7ff;
  int64_t at = (int64_t)((exponent - 1075) >> 5 << 2);
  double c0 = eddy_quadrant_rows[at], c1 = eddy_quadrant_rows[at + 1];
  double c2 = eddy_quadrant_rows[at + 2], c3 = eddy_quadrant_rows[at + 3];
  double small = x * 0x1p-200, p0 = small * c0, p1 = small * c1, p2 = small * c2;
  double e0 = __builtin_fma(small, c0, -p0), first = __builtin_fma(-4, __builtin_rint(p0 / 4), p0);
  double shifted = first + (e0 + p1) + 0x1.8p52;
  *out_k = eddy_bits_f64(shifted);
  eddy_wide sum = eddy_wide_plus(eddy_wide_sum(first - (shifted - 0x1.8p52), e0), p1);
  sum = eddy_wide_plus(eddy_wide_plus(sum, __builtin_fma(small, c1, -p1)), p2);
  sum.low += __builtin_fma(small, c3, __builtin_fma(small, c2, -p2));
  return eddy_wide_product(sum, 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54);
}

/* sin(r + k pi / 2), for |r| <= pi / 4. */
EDDY_INLINE double eddy_quadrant_sine(eddy_wide r, uint64_t k) {
  double z = r.high * r.high, z2 = z * z, line = __builtin_fma(-0.5, z, 1);
  double odd = __builtin_fma(z,
                             EDDY_HORNER3(f64, z2, 0.0083333333333333315, 0.0000027557319219334660,
                                          1.6058531370931903e-10),
                             EDDY_HORNER4(f64, z2, -0.16666666666666667, -0.00019841269841265059,
                                          -2.5052106230882412e-8, -7.5866824971577858e-13));
  double sine = r.high + __builtin_fma(r.high * z, odd, r.low * line);
  double even =
      EDDY_HORNER6(f64, z, 0.041666666666666665, -0.0013888888888887395, 0.000024801587298762951,
                   -2.7557317270310507e-7, 2.0876145972635081e-9, -1.1382611119025630e-11);
  double lost = __builtin_fma(-r.high, r.low, __builtin_fma(-0.5, z, 1 - line));
  double cosine = line + __builtin_fma(z2, even, lost);
  uint64_t is_odd = -(k & 1);
  uint64_t bits = (eddy_bits_f64(cosine) & is_odd) | (eddy_bits_f64(sine) & ~is_odd);
  return eddy_from_bits_f64(bits ^ k >> 1 << 63);
}

EDDY_INLINE double eddy_lane_sin_f64(double x) {
  uint64_t k;
  eddy_wide r = eddy_quadrant_rest(x, &k);
  double y = eddy_quadrant_sine(r, k);
  return __builtin_fabs(x) < 0x1p-27 ? x : y;
}

EDDY_INLINE double eddy_lane_cos_f64(double x) {
  uint64_t k;
  eddy_wide r = eddy_quadrant_rest(x, &k);
  return eddy_quadrant_sine(r, k + 1);
}

EDDY_INLINE double eddy_lane_tan_f64(double x) {
  return eddy_lane_sin_f64(x) / eddy_lane_cos_f64(x);
}

/* The near forms hold for an angle that is not far. They use Cody and Waite's reduction, whose
   first step is exact, and take less than half as long. */
EDDY_INLINE bool eddy_is_far_f64(double x) { return __builtin_fabs(x) > 0x1p30; }

/* sin(x + quadrants pi / 2) */
EDDY_INLINE double eddy_near_sine_f64(double x, uint64_t quadrants) {
  double shifted = __builtin_fma(x, 0x1.45f306dc9c883p-1, 0x1.8p52), k = 0x1.8p52 - shifted;
  double rough = __builtin_fma(k, 0x1.921fb54442d18p0, x), second = 0x1.1a62633145c07p-54;
  double high = __builtin_fma(k, second, rough);
  double low = __builtin_fma(k, -0x1.f1976b7ed8fbcp-110, __builtin_fma(k, second, rough - high));
  return eddy_quadrant_sine((eddy_wide){high, low}, eddy_bits_f64(shifted) + quadrants);
}

EDDY_INLINE double eddy_near_sin_f64(double x) {
  double y = eddy_near_sine_f64(x, 0);
  return x == 0 ? x : y;
}

EDDY_INLINE double eddy_near_cos_f64(double x) { return eddy_near_sine_f64(x, 1); }

/* (arcsin(s) - s) / s^3, in z = s^2 <= 1 / 4. */
EDDY_INLINE double eddy_arcsin_series_f64(double z) {
  double z2 = z * z;
  double even =
      EDDY_HORNER6(f64, z2, 0.044642857146355430, 0.022372172942149888, 0.013971212973552933,
                   0.010322814350185780, 0.017400879442694025, 0.028757851367421567);
  double odd =
      EDDY_HORNER6(f64, z2, 0.074999999999984329, 0.030381944138531247, 0.017352392720869973,
                   0.011479177415184906, 0.0054575067186403572, -0.014851887071247207);
  return EDDY_HORNER3(f64, z, 0.16666666666666668, odd, even);
}

#define EDDY_DEFINE_LANE_INVERSES(S, T, F)                                                         \
  /* arcsin(size) up to 1 / 2, and beyond that arccos(size) / 2. */                                \
  EDDY_INLINE T eddy_folded_arcsin_##S(T size) {                                                   \
    T rest = eddy_madd_##S((T)-0.5, size, (T)0.5), root = __builtin_sqrt##F(rest);                 \
    T z = size > (T)0.5 ? rest : size * size, s = size > (T)0.5 ? root : size;                     \
    return eddy_madd_##S(s * z, eddy_arcsin_series_##S(z), s);                                     \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_arcsin_##S(T x) {                                                        \
    T size = __builtin_fabs##F(x), y = eddy_folded_arcsin_##S(size);                               \
    return __builtin_copysign##F(size > (T)0.5 ? eddy_madd_##S(-2, y, (T)0x1.921fb54442d18p0) : y, \
                                 x);                                                               \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_arccos_##S(T x) {                                                        \
    T size = __builtin_fabs##F(x), y = __builtin_copysign##F(eddy_folded_arcsin_##S(size), x);     \
    T outer = eddy_madd_##S(2, y, x < 0 ? (T)0x1.921fb54442d18p1 : 0);                             \
    return size > (T)0.5 ? outer : (T)0x1.921fb54442d18p0 - y;                                     \
  }                                                                                                \
  /* log1p(rise); but log(2 x) where a square in `rise` might overflow. */                         \
  EDDY_INLINE T eddy_area_##S(T x, T rise) {                                                       \
    return eddy_log1p_##S(x > (T)0x1p60 ? x : rise) +                                              \
           (x > (T)0x1p60 ? (T)0x1.62e42fefa39efp-1 : 0);                                          \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_arcsinh_##S(T x) {                                                       \
    T size = __builtin_fabs##F(x), slope = size / (1 + __builtin_sqrt##F(eddy_madd_##S(x, x, 1))); \
    return __builtin_copysign##F(eddy_area_##S(size, eddy_madd_##S(size, slope, size)), x);        \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_arccosh_##S(T x) {                                                       \
    T t = x - 1, y = eddy_area_##S(x, t + __builtin_sqrt##F(eddy_madd_##S(t, t, 2 * t)));          \
    return x < 1 ? __builtin_nan##F("") : y;                                                       \
  }                                                                                                \
  EDDY_INLINE T eddy_lane_arctanh_##S(T x) {                                                       \
    T size = __builtin_fabs##F(x);                                                                 \
    return __builtin_copysign##F(eddy_log1p_##S(2 * (size / (1 - size))) / 2, x);                  \
  }

EDDY_DEFINE_LANE_INVERSES(f64, double, )

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F32)

EDDY_INLINE bool eddy_is_far_f32(float x) { return __builtin_fabsf(x) > 0x1p16F; }

EDDY_INLINE float eddy_near_sine_f32(float x, uint32_t quadrants) {
  float shifted = __builtin_fmaf(x, 0x1.45f306p-1F, 0x1.8p23F), k = 0x1.8p23F - shifted;
  float r = __builtin_fmaf(k, -0x1.777a5cp-25F, __builtin_fmaf(k, 0x1.921fb6p0F, x));
  r = __builtin_fmaf(k, -0x1.ee59dap-50F, r);
  float z = r * r;
  float odd = EDDY_HORNER3(f32, z, -0.166666645F, 0.00833272317F, -0.000195825242F);
  float cosine = EDDY_HORNER5(f32, z, 1, -0.5F, 0.0416666645F, -0.00138882779F, 0.0000245425640F);
  uint32_t quadrant = eddy_bits_f32(shifted) + quadrants, is_odd = -(quadrant & 1);
  uint32_t bits =
      (eddy_bits_f32(cosine) & is_odd) | (eddy_bits_f32(__builtin_fmaf(r * z, odd, r)) & ~is_odd);
  return eddy_from_bits_f32(bits ^ quadrant >> 1 << 31);
}

EDDY_INLINE float eddy_near_sin_f32(float x) {
  float y = eddy_near_sine_f32(x, 0);
  return x == 0 ? x : y;
}

EDDY_INLINE float eddy_near_cos_f32(float x) { return eddy_near_sine_f32(x, 1); }

EDDY_INLINE float eddy_lane_tan_f32(float x) {
  double half_turns = eddy_turns(2.0 * x, -0.0), pi = 0x1.921fb54442d18p1;
  double sine = eddy_rough_sine(half_turns * pi);
  float y = (float)(sine / eddy_rough_sine((0.5 - __builtin_fabs(half_turns)) * pi));
  return x == 0 ? x : y;
}

EDDY_INLINE float eddy_arcsin_series_f32(float z) {
  return EDDY_HORNER5(f32, z, 0.166666724F, 0.0749885507F, 0.0450013801F, 0.0265545422F,
                      0.0380850236F);
}

EDDY_DEFINE_LANE_INVERSES(f32, float, f)

#endif

#else

#define eddy_is_far_f64(x) ((void)(x), false)
#define eddy_is_far_f32(x) ((void)(x), false)
#define eddy_near_sin_f64 eddy_sin_f64
#define eddy_near_cos_f64 eddy_cos_f64
#define eddy_near_sin_f32 eddy_sin_f32
#define eddy_near_cos_f32 eddy_cos_f32
#define eddy_lane_sin_f64 eddy_sin_f64
#define eddy_lane_cos_f64 eddy_cos_f64
#define eddy_lane_tan_f64 eddy_tan_f64
#define eddy_lane_arcsin_f64 eddy_arcsin_f64
#define eddy_lane_arccos_f64 eddy_arccos_f64
#define eddy_lane_arcsinh_f64 eddy_arcsinh_f64
#define eddy_lane_arccosh_f64 eddy_arccosh_f64
#define eddy_lane_arctanh_f64 eddy_arctanh_f64
#define eddy_lane_tan_f32 eddy_tan_f32
#define eddy_lane_arcsin_f32 eddy_arcsin_f32
#define eddy_lane_arccos_f32 eddy_arccos_f32
#define eddy_lane_arcsinh_f32 eddy_arcsinh_f32
#define eddy_lane_arccosh_f32 eddy_arccosh_f32
#define eddy_lane_arctanh_f32 eddy_arctanh_f32

#endif

#define eddy_lane_sin_f32 eddy_sin_f32
#define eddy_lane_cos_f32 eddy_cos_f32

#endif
