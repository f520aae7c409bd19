/* The scalar operations: eddy_<name>_<suffix> for every row of scalar_ops.h, and
   eddy_cast_<to>_<from>, with NumPy's results and no undefined behaviour.

   Generated code includes this file at every compile, so it reads no header of the C library. An
   includer that defines EDDY_SOME_DTYPES gets only the dtypes that it names with EDDY_WITH_<ID>,
   and the special functions only with EDDY_WITH_SPECIAL. Conditions are written as selections,
   which compilers vectorise. */
#ifndef EDDY_RUNTIME_SCALAR_H
#define EDDY_RUNTIME_SCALAR_H

#include "runtime/elementary.h"
#include "runtime/half.h"

#define EDDY_UNARY(name, S, T, value)                                                              \
  EDDY_INLINE T eddy_##name##_##S(T a) { return (T)(value); }
#define EDDY_BINARY(name, S, T, value)                                                             \
  EDDY_INLINE T eddy_##name##_##S(T a, T b) { return (T)(value); }
#define EDDY_TERNARY(name, S, T, value)                                                            \
  EDDY_INLINE T eddy_##name##_##S(T a, T b, T c) { return (T)(value); }
#define EDDY_PROPERTY(name, S, T, value)                                                           \
  EDDY_INLINE uint8_t eddy_##name##_##S(T a __attribute__((unused))) { return value; }
#define EDDY_RELATION(name, S, T, value)                                                           \
  EDDY_INLINE uint8_t eddy_##name##_##S(T a, T b) { return value; }

#define EDDY_DEFINE_COMPARISONS(S, T)                                                              \
  EDDY_RELATION(equal, S, T, a == b)                                                               \
  EDDY_RELATION(not_equal, S, T, a != b)                                                           \
  EDDY_RELATION(less, S, T, a < b)                                                                 \
  EDDY_RELATION(less_equal, S, T, a <= b)                                                          \
  EDDY_RELATION(greater, S, T, a > b)                                                              \
  EDDY_RELATION(greater_equal, S, T, a >= b)

/* What bool and the integers share. */
#define EDDY_DEFINE_BITS(S, T)                                                                     \
  EDDY_DEFINE_COMPARISONS(S, T)                                                                    \
  EDDY_BINARY(maximum, S, T, a > b ? a : b)                                                        \
  EDDY_BINARY(minimum, S, T, a < b ? a : b)                                                        \
  EDDY_BINARY(fmax, S, T, a > b ? a : b)                                                           \
  EDDY_BINARY(fmin, S, T, a < b ? a : b)                                                           \
  EDDY_BINARY(bitwise_and, S, T, (a & b))                                                          \
  EDDY_BINARY(bitwise_or, S, T, a | b)                                                             \
  EDDY_BINARY(bitwise_xor, S, T, a ^ b)                                                            \
  EDDY_PROPERTY(isnan, S, T, 0)                                                                    \
  EDDY_PROPERTY(isinf, S, T, 0)                                                                    \
  EDDY_PROPERTY(isfinite, S, T, 1)                                                                 \
  EDDY_UNARY(floor, S, T, a)                                                                       \
  EDDY_UNARY(ceil, S, T, a)                                                                        \
  EDDY_UNARY(trunc, S, T, a)

/* U is the unsigned type as wide as T. W is unsigned and no narrower than int, so it wraps. */
#define EDDY_DEFINE_INTEGER(S, T, U, W)                                                            \
  EDDY_DEFINE_BITS(S, T)                                                                           \
  EDDY_BINARY(add, S, T, (W)a + (W)b)                                                              \
  EDDY_BINARY(subtract, S, T, (W)a - (W)b)                                                         \
  EDDY_BINARY(multiply, S, T, ((W)a) * (W)b)                                                       \
  EDDY_UNARY(negative, S, T, -(W)a)                                                                \
  EDDY_UNARY(invert, S, T, ~a)                                                                     \
  EDDY_BINARY(left_shift, S, T, (U)b < 8 * sizeof(T) ? (W)a << (b & (8 * sizeof(T) - 1)) : 0)      \
  EDDY_UNARY(popcount, S, T, __builtin_popcountll((U)eddy_absolute_##S(a)))                        \
  EDDY_BINARY(gcd, S, T, eddy_euclid((U)eddy_absolute_##S(a), (U)eddy_absolute_##S(b)))            \
  EDDY_INLINE T eddy_lcm_##S(T a, T b) {                                                           \
    W x = (U)eddy_absolute_##S(a), y = (U)eddy_absolute_##S(b);                                    \
    return (T)(x ? x / eddy_euclid(x, y) * y : 0);                                                 \
  }                                                                                                \
  EDDY_INLINE T eddy_power_##S(T a, T b) {                                                         \
    W base = (W)a, result = 1;                                                                     \
    if (__builtin_constant_p(b) && (b == 2 || b == 3))                                             \
      return (T)(base * base * (b == 3 ? base : 1));                                               \
    for (U rest = (U)b; rest; rest >>= 1, base *= base) result *= rest & 1 ? base : 1;             \
    return (T)result;                                                                              \
  }

#define EDDY_DEFINE_UNSIGNED(S, T, W)                                                              \
  EDDY_UNARY(absolute, S, T, a)                                                                    \
  EDDY_DEFINE_INTEGER(S, T, T, W)                                                                  \
  EDDY_UNARY(sign, S, T, a != 0)                                                                   \
  EDDY_BINARY(floor_divide, S, T, b ? a / b : 0)                                                   \
  EDDY_BINARY(remainder, S, T, b ? a % b : 0)                                                      \
  EDDY_BINARY(fmod, S, T, b ? a % b : 0)                                                           \
  EDDY_BINARY(right_shift, S, T, b < 8 * sizeof(T) ? a >> (b & (8 * sizeof(T) - 1)) : 0)

/* A divisor of -1 is kept from the hardware, which traps on MIN / -1. */
#define EDDY_DEFINE_SIGNED(S, T, U, W)                                                             \
  EDDY_UNARY(absolute, S, T, a < 0 ? -(W)a : (W)a)                                                 \
  EDDY_DEFINE_INTEGER(S, T, U, W)                                                                  \
  EDDY_UNARY(sign, S, T, (a > 0) - (a < 0))                                                        \
  EDDY_BINARY(fmod, S, T, b == 0 || b == -1 ? 0 : a % b)                                           \
  EDDY_BINARY(right_shift, S, T, a >> ((U)b < 8 * sizeof(T) ? b : (T)(8 * sizeof(T) - 1)))         \
  EDDY_INLINE T eddy_floor_divide_##S(T a, T b) {                                                  \
    if (EDDY_KNOWN_POWER_OF_TWO(b)) return (T)(a >> __builtin_ctzll((U)b));                        \
    if (b == 0 || b == -1) return eddy_multiply_##S(a, b);                                         \
    T rest = (T)(a % b);                                                                           \
    return (T)(a / b - (b > 0 ? rest < 0 : rest > 0));                                             \
  }                                                                                                \
  EDDY_INLINE T eddy_remainder_##S(T a, T b) {                                                     \
    if (EDDY_KNOWN_POWER_OF_TWO(b)) return (T)(a & (b - 1));                                       \
    T rest = eddy_fmod_##S(a, b);                                                                  \
    return (T)(rest + ((b > 0 ? rest < 0 : rest > 0) ? b : 0));                                    \
  }
#define EDDY_KNOWN_POWER_OF_TWO(b) (__builtin_constant_p(b) && (b) > 0 && !((b) & ((b)-1)))

/* F ends the names of libm's functions for T. */
#define EDDY_LIBM_UNARY(name, S, T, F, libm) EDDY_UNARY(name, S, T, __builtin_##libm##F(a))
#define EDDY_LIBM_BINARY(name, S, T, F, libm) EDDY_BINARY(name, S, T, __builtin_##libm##F(a, b))

/* The rows that are marked EDDY_SPECIAL. Few programs use them, and they are slow to read. */
#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_SPECIAL)
#include "runtime/bessel.h"
#include "runtime/complex_functions.h"
#include "runtime/incomplete.h"
#include "runtime/special.h"

#define EDDY_DEFINE_SPECIAL(S, T, F)                                                               \
  EDDY_UNARY(gamma, S, T, eddy_exact_gamma(a))                                                     \
  EDDY_UNARY(lgamma, S, T, eddy_log_gamma(a))                                                      \
  EDDY_BINARY(polygamma, S, T, eddy_psi(a, b))                                                     \
  EDDY_UNARY(erfcx, S, T, eddy_scaled_erfc(a))                                                     \
  EDDY_UNARY(erfinv, S, T, eddy_inverse_erf(a))                                                    \
  EDDY_UNARY(erfcinv, S, T, eddy_inverse_erfc(a))                                                  \
  EDDY_UNARY(riemann_zeta, S, T, eddy_riemann_zeta(a))                                             \
  EDDY_BINARY(zeta, S, T, eddy_zeta(a, b))                                                         \
  EDDY_BINARY(beta, S, T, eddy_beta(a, b))                                                         \
  EDDY_BINARY(betaln, S, T, eddy_log_beta(a, b))                                                   \
  EDDY_BINARY(poch, S, T, eddy_rising(a, b))                                                       \
  EDDY_BINARY(binom, S, T, eddy_choose(a, b))                                                      \
  EDDY_BINARY(gammainc, S, T, eddy_gamma_tails(a, b, 0).lower)                                     \
  EDDY_BINARY(gammaincc, S, T, eddy_gamma_tails(a, b, 0).upper)                                    \
  EDDY_BINARY(gammaincinv, S, T, eddy_gamma_quantile(a, b, 1.0 - b))                               \
  EDDY_BINARY(gammainccinv, S, T, eddy_gamma_quantile(a, 1.0 - b, b))                              \
  EDDY_TERNARY(betainc, S, T, eddy_beta_tails(a, b, c, 1.0 - c, 0, 0).lower)                       \
  EDDY_TERNARY(betaincc, S, T, eddy_beta_tails(a, b, c, 1.0 - c, 0, 0).upper)                      \
  EDDY_TERNARY(betaincinv, S, T, eddy_beta_quantile(a, b, c, 1.0 - c))                             \
  EDDY_TERNARY(betainccinv, S, T, eddy_beta_quantile(a, b, 1.0 - c, c))                            \
  EDDY_BINARY(stdtr, S, T, eddy_student(a, b))                                                     \
  EDDY_BINARY(stdtrit, S, T, eddy_student_quantile(a, b))                                          \
  EDDY_BINARY(expn, S, T, eddy_exponential_integral(a, b))                                         \
  EDDY_UNARY(expi, S, T, eddy_rising_integral(a))                                                  \
  EDDY_BINARY(iv, S, T, eddy_modified_i(a, b, 0))                                                  \
  EDDY_BINARY(ive, S, T, eddy_modified_i(a, b, 1))                                                 \
  EDDY_BINARY(kv, S, T, eddy_modified_k(a, b, 0))                                                  \
  EDDY_BINARY(kve, S, T, eddy_modified_k(a, b, 1))                                                 \
  EDDY_BINARY(jn, S, T, eddy_cylinder(jn, a, b))                                                   \
  EDDY_BINARY(yn, S, T, eddy_cylinder(yn, a, b))                                                   \
  EDDY_BINARY(gammainc_by_a, S, T, eddy_gamma_tails(a, b, 1).slope)                                \
  EDDY_TERNARY(betainc_by_a, S, T, eddy_beta_tails(a, b, c, 1.0 - c, 1, 0).slope)                  \
  EDDY_TERNARY(betainc_by_b, S, T, eddy_beta_tails(a, b, c, 1.0 - c, 0, 1).slope)                  \
  EDDY_TERNARY(betainc_by_x, S, T, eddy_beta_density(a, b, c))                                     \
  EDDY_DEFINE_COMPLEX_FUNCTIONS(S, T, F)
#else
#define EDDY_DEFINE_SPECIAL(S, T, F)
#endif

#define EDDY_DEFINE_FLOAT(S, T, F)                                                                 \
  EDDY_DEFINE_COMPARISONS(S, T)                                                                    \
  EDDY_BINARY(add, S, T, a + b)                                                                    \
  EDDY_BINARY(subtract, S, T, a - b)                                                               \
  EDDY_BINARY(multiply, S, T, (a * b))                                                             \
  EDDY_BINARY(divide, S, T, a / b)                                                                 \
  EDDY_BINARY(scale, S, T, ((b == 0 ? 0 : a) * (a == 0 ? 0 : b)))                                  \
  EDDY_TERNARY(fma, S, T, _Generic(a, float : __builtin_fmaf, double : __builtin_fma)(a, b, c))    \
  EDDY_BINARY(with_gradient, S, T, ((void)b, a))                                                   \
  /* With `a` in two arms, GCC joins their tests, and then may fail to vectorise. */               \
  EDDY_BINARY(maximum, S, T, a != a ? a + b : a > b ? a : b)                                       \
  EDDY_BINARY(minimum, S, T, a != a ? a + b : a < b ? a : b)                                       \
  EDDY_BINARY(fmax, S, T, b != b ? a : a > b ? a : b)                                              \
  EDDY_BINARY(fmin, S, T, b != b ? a : a < b ? a : b)                                              \
  EDDY_UNARY(negative, S, T, -a)                                                                   \
  EDDY_UNARY(sign, S, T, a > 0 ? 1 : a < 0 ? -1 : __builtin_fabs##F(a))                            \
  EDDY_PROPERTY(isnan, S, T, a != a)                                                               \
  EDDY_PROPERTY(isinf, S, T, __builtin_fabs##F(a) == __builtin_inf##F())                           \
  EDDY_PROPERTY(isfinite, S, T, __builtin_fabs##F(a) < __builtin_inf##F())                         \
  EDDY_PROPERTY(signbit, S, T, __builtin_copysign##F(1, a) < 0)                                    \
  EDDY_LIBM_UNARY(absolute, S, T, F, fabs)                                                         \
  EDDY_LIBM_UNARY(floor, S, T, F, floor)                                                           \
  EDDY_LIBM_UNARY(ceil, S, T, F, ceil)                                                             \
  EDDY_LIBM_UNARY(trunc, S, T, F, trunc)                                                           \
  EDDY_LIBM_UNARY(rint, S, T, F, rint)                                                             \
  EDDY_LIBM_UNARY(sqrt, S, T, F, sqrt)                                                             \
  EDDY_LIBM_UNARY(cbrt, S, T, F, cbrt)                                                             \
  EDDY_LIBM_UNARY(exp2, S, T, F, exp2)                                                             \
  EDDY_LIBM_UNARY(libm_exp, S, T, F, exp)                                                          \
  EDDY_LIBM_UNARY(libm_expm1, S, T, F, expm1)                                                      \
  EDDY_LIBM_UNARY(libm_log1p, S, T, F, log1p)                                                      \
  EDDY_LIBM_UNARY(libm_log, S, T, F, log)                                                          \
  EDDY_LIBM_UNARY(log2, S, T, F, log2)                                                             \
  EDDY_LIBM_UNARY(log10, S, T, F, log10)                                                           \
  EDDY_LIBM_UNARY(logb, S, T, F, logb)                                                             \
  EDDY_LIBM_UNARY(tan, S, T, F, tan)                                                               \
  EDDY_LIBM_UNARY(arcsin, S, T, F, asin)                                                           \
  EDDY_LIBM_UNARY(arccos, S, T, F, acos)                                                           \
  EDDY_LIBM_UNARY(arcsinh, S, T, F, asinh)                                                         \
  EDDY_LIBM_UNARY(arccosh, S, T, F, acosh)                                                         \
  EDDY_LIBM_UNARY(arctanh, S, T, F, atanh)                                                         \
  EDDY_BINARY(fmod, S, T, eddy_exact_rest(a, b))                                                   \
  EDDY_DEFINE_SPECIAL(S, T, F)                                                                     \
  EDDY_UNARY(half_bits, S, T, eddy_half_from_double(a))                                            \
  EDDY_UNARY(half_value, S, T, eddy_half_to_double((uint16_t)(a >= 0 && a < 65536 ? a : 0)))       \
  EDDY_LIBM_BINARY(power, S, T, F, pow)                                                            \
  EDDY_LIBM_BINARY(hypot, S, T, F, hypot)                                                          \
  EDDY_LIBM_BINARY(copysign, S, T, F, copysign)                                                    \
  EDDY_LIBM_BINARY(nextafter, S, T, F, nextafter)                                                  \
  EDDY_INLINE T eddy_ldexp_##S(T a, T b) {                                                         \
    return b != b ? b : __builtin_ldexp##F(a, b > 9999 ? 9999 : b < -9999 ? -9999 : (int)b);       \
  }                                                                                                \
  EDDY_INLINE T eddy_logaddexp_##S(T a, T b) {                                                     \
    T gap = a == b ? 0 : -__builtin_fabs##F(a - b); /* equal infinities have no difference */      \
    return (a > b ? a : b) + eddy_log1p_##S(eddy_exp_##S(gap));                                    \
  }                                                                                                \
  EDDY_INLINE T eddy_remainder_##S(T a, T b) {                                                     \
    T rest = eddy_fmod_##S(a, b);                                                                  \
    return rest == 0 ? __builtin_copysign##F(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;      \
  }                                                                                                \
  /* Not floor(a / b): the division may round up to an integer, as in 1 // 0.1. */                 \
  EDDY_INLINE T eddy_floor_divide_##S(T a, T b) {                                                  \
    if (b == 0) return a / b;                                                                      \
    T rest = eddy_fmod_##S(a, b);                                                                  \
    T near = (a - rest) / b - (T)(rest != 0 && (rest < 0) != (b < 0));                             \
    T whole = __builtin_floor##F(near);                                                            \
    return near == 0 ? __builtin_copysign##F(0, a / b) : whole + (T)(near - whole > (T)0.5);       \
  }

/* As fmod, which is slow in glibc. While the quotient is a small integer, one fused multiply-add
   is exact, and the rounded division is at most one too large. */
EDDY_INLINE double eddy_exact_rest(double a, double b) {
#ifdef EDDY_HAS_FMA
  double x = __builtin_fabs(a), y = __builtin_fabs(b), quotient = __builtin_trunc(x / y);
  if (__builtin_expect(quotient < 0x1p52 && y < __builtin_inf(), 1)) {
    double rest = __builtin_fma(-quotient, y, x);
    return __builtin_copysign(rest < 0 ? rest + y : rest, a);
  }
#endif
  return __builtin_fmod(a, b);
}

/* A float that does not fit gives the least integer, as on x86-64. */
#define EDDY_TRUNCATE_32(T, F, a) ((int32_t)(__builtin_fabs##F(a) < (T)0x1p31 ? (a) : (T)-0x1p31))

#if defined(__AVX2__) && !defined(__AVX512DQ__)
/* AVX2 cannot convert between vectors of int64 and double, and one such conversion would keep a
   whole loop scalar, so these work on the bits. */
EDDY_INLINE int64_t eddy_truncate_64(double a) {
  uint64_t bits = eddy_bits_f64(a), sign = -(bits >> 63);
  int64_t shift = 1086 - (int64_t)(bits << 1 >> 53);
  uint64_t size = shift > 63 ? 0 : (bits << 11 | 1ULL << 63) >> (shift & 63);
  return (int64_t)(shift > 0 ? (size ^ sign) - sign : 1ULL << 63);
}

EDDY_INLINE double eddy_widen_64(int64_t a) {
  double high = eddy_from_bits_f64((uint64_t)a >> 32 ^ 0x4530000080000000);
  double low = eddy_from_bits_f64(((uint64_t)a & 0xffffffff) | 0x4330000000000000);
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
}
#else
EDDY_INLINE int64_t eddy_truncate_64(double a) {
  return (int64_t)(__builtin_fabs(a) < 0x1p63 ? a : -0x1p63);
}

EDDY_INLINE double eddy_widen_64(int64_t a) { return (double)a; }
#endif

EDDY_INLINE uint64_t eddy_truncate_unsigned_64(double a) {
  uint64_t low = (uint64_t)eddy_truncate_64(a >= 0x1p63 ? a - 0x1p63 : a);
  return a >= 0x1p63 ? low ^ 1ULL << 63 : low;
}

/* The casts from S, given the value as each kind of target wants it. */
#define EDDY_DEFINE_CAST(to, R, S, T, value)                                                       \
  EDDY_INLINE R eddy_cast_##to##_##S(T a) { return (R)(value); }
#define EDDY_DEFINE_CASTS(S, T, narrow, wide, wide_unsigned, single, real)                         \
  EDDY_DEFINE_CAST(b8, uint8_t, S, T, a != 0)                                                      \
  EDDY_DEFINE_CAST(i8, int8_t, S, T, narrow)                                                       \
  EDDY_DEFINE_CAST(u8, uint8_t, S, T, narrow)                                                      \
  EDDY_DEFINE_CAST(i16, int16_t, S, T, narrow)                                                     \
  EDDY_DEFINE_CAST(u16, uint16_t, S, T, narrow)                                                    \
  EDDY_DEFINE_CAST(i32, int32_t, S, T, narrow)                                                     \
  EDDY_DEFINE_CAST(u32, uint32_t, S, T, wide)                                                      \
  EDDY_DEFINE_CAST(i64, int64_t, S, T, wide)                                                       \
  EDDY_DEFINE_CAST(u64, uint64_t, S, T, wide_unsigned)                                             \
  EDDY_DEFINE_CAST(f32, float, S, T, single)                                                       \
  EDDY_DEFINE_CAST(f64, double, S, T, real)
#define EDDY_DEFINE_INTEGER_CASTS(S, T) EDDY_DEFINE_CASTS(S, T, a, a, a, a, a)
#define EDDY_DEFINE_FLOAT_CASTS(S, T, F)                                                           \
  EDDY_DEFINE_CASTS(S, T, EDDY_TRUNCATE_32(T, F, a), eddy_truncate_64(a),                          \
                    eddy_truncate_unsigned_64(a), a, a)

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_BOOL)
EDDY_DEFINE_BITS(b8, uint8_t)
EDDY_BINARY(add, b8, uint8_t, a | b)
EDDY_BINARY(multiply, b8, uint8_t, (a & b))
EDDY_UNARY(absolute, b8, uint8_t, a)
EDDY_UNARY(invert, b8, uint8_t, a ^ 1)
/* GCC vectorises a choice of 1 or 0, but not the conversion of a comparison. */
EDDY_DEFINE_CASTS(b8, uint8_t, a, a, a, a ? 1.0F : 0.0F, a ? 1.0 : 0.0)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_I8)
EDDY_DEFINE_SIGNED(i8, int8_t, uint8_t, uint32_t)
EDDY_DEFINE_INTEGER_CASTS(i8, int8_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_U8)
EDDY_DEFINE_UNSIGNED(u8, uint8_t, uint32_t)
EDDY_DEFINE_INTEGER_CASTS(u8, uint8_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_I16)
EDDY_DEFINE_SIGNED(i16, int16_t, uint16_t, uint32_t)
EDDY_DEFINE_INTEGER_CASTS(i16, int16_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_U16)
EDDY_DEFINE_UNSIGNED(u16, uint16_t, uint32_t)
EDDY_DEFINE_INTEGER_CASTS(u16, uint16_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_I32)
EDDY_DEFINE_SIGNED(i32, int32_t, uint32_t, uint32_t)
EDDY_DEFINE_INTEGER_CASTS(i32, int32_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_U32)
EDDY_DEFINE_UNSIGNED(u32, uint32_t, uint32_t)
EDDY_DEFINE_INTEGER_CASTS(u32, uint32_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_I64)
EDDY_DEFINE_SIGNED(i64, int64_t, uint64_t, uint64_t)
EDDY_DEFINE_CASTS(i64, int64_t, a, a, a, a, eddy_widen_64(a))
EDDY_RELATION(add_overflows, i64, int64_t, __builtin_add_overflow(a, b, &a))
EDDY_RELATION(subtract_overflows, i64, int64_t, __builtin_sub_overflow(a, b, &a))
EDDY_RELATION(multiply_overflows, i64, int64_t, __builtin_mul_overflow(a, b, &a))

/* The correctly rounded a / b is (double)a / (double)b times 1 + this * 2^-100. */
EDDY_INLINE int64_t eddy_quotient_error_i64(int64_t a, int64_t b) {
  uint64_t top = a < 0 ? -(uint64_t)a : (uint64_t)a, bottom = b < 0 ? -(uint64_t)b : (uint64_t)b;
  if (!((top | bottom) >> 53) || !top || !bottom) return 0;
  /* Long division to 56 bits, the last of which tells whether anything was left. */
  uint64_t digits = top / bottom, rest = top % bottom;
  double unit = 1, rough = (double)top / (double)bottom;
  while (!(digits >> 55)) {
    uint64_t bit = 2 * rest >= bottom;
    digits = 2 * digits + bit;
    rest = 2 * rest - bit * bottom;
    unit /= 2;
  }
  return (int64_t)(((double)(digits | (rest != 0)) * unit - rough) / rough * 0x1p100);
}

EDDY_INLINE uint8_t eddy_power_overflows_i64(int64_t a, int64_t b) {
  for (int64_t result = 1; b > 0; b >>= 1) {
    if (b & 1 && __builtin_mul_overflow(result, a, &result)) return 1;
    if (b > 1 && __builtin_mul_overflow(a, a, &a)) return 1;
  }
  return 0;
}
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_U64)
EDDY_DEFINE_UNSIGNED(u64, uint64_t, uint64_t)
EDDY_DEFINE_INTEGER_CASTS(u64, uint64_t)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F32)
EDDY_DEFINE_FLOAT(f32, float, f)
EDDY_DEFINE_FLOAT_CASTS(f32, float, f)
#endif

#if !defined(EDDY_SOME_DTYPES) || defined(EDDY_WITH_F64)
EDDY_DEFINE_FLOAT(f64, double, )
EDDY_DEFINE_FLOAT_CASTS(f64, double, )
#endif

#undef EDDY_UNARY
#undef EDDY_BINARY
#undef EDDY_TERNARY
#undef EDDY_PROPERTY
#undef EDDY_RELATION

#endif
