/* The elementwise operations, under NumPy's names and with its results. None can fail: Python's
   errors are separate checks. runtime/scalar.h defines eddy_<name>_<suffix> for each dtype of the
   domain, and both engines call those. */
#ifndef EDDY_RUNTIME_SCALAR_OPS_H
#define EDDY_RUNTIME_SCALAR_OPS_H

/* id, name, operands, domain, result, cost, traits. Operands share one dtype of the domain: ALL,
   NUMERIC (all but bool), BITS (all but floats), INTEGER, FLOAT or INT64. The result has the SAME
   dtype, or is BOOL. Costs and traits are for the compiler, and ir/ops.h defines them. The order of
   the rows means nothing. */
#define EDDY_SCALAR_OPS(X)                                                                         \
  X(ADD, add, 2, ALL, SAME, UNIT, EDDY_POLYNOMIAL | EDDY_REORDERS | EDDY_SPECULATED)               \
  X(SUBTRACT, subtract, 2, NUMERIC, SAME, UNIT,                                                    \
    EDDY_POLYNOMIAL | EDDY_REFUSES_BOOLS | EDDY_SPECULATED)                                        \
  X(MULTIPLY, multiply, 2, ALL, SAME, UNIT, EDDY_POLYNOMIAL | EDDY_REORDERS)                       \
  X(DIVIDE, divide, 2, FLOAT, SAME, DIVISION, 0)                                                   \
  X(FLOOR_DIVIDE, floor_divide, 2, NUMERIC, SAME, FUNCTION, 0)                                     \
  X(REMAINDER, remainder, 2, NUMERIC, SAME, FUNCTION, 0)                                           \
  X(FMOD, fmod, 2, NUMERIC, SAME, FUNCTION, 0)                                                     \
  X(POWER, power, 2, NUMERIC, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                     \
  X(MAXIMUM, maximum, 2, ALL, SAME, UNIT, EDDY_REORDERS)                                           \
  X(MINIMUM, minimum, 2, ALL, SAME, UNIT, EDDY_REORDERS)                                           \
  X(FMAX, fmax, 2, ALL, SAME, UNIT, 0)                                                             \
  X(FMIN, fmin, 2, ALL, SAME, UNIT, 0)                                                             \
  X(NEGATIVE, negative, 1, NUMERIC, SAME, UNIT, EDDY_REFUSES_BOOLS | EDDY_SPECULATED)              \
  X(ABSOLUTE, absolute, 1, ALL, SAME, UNIT, 0)                                                     \
  X(SIGN, sign, 1, NUMERIC, SAME, UNIT, EDDY_REFUSES_BOOLS)                                        \
  X(BITWISE_AND, bitwise_and, 2, BITS, SAME, UNIT, EDDY_BITWISE | EDDY_REORDERS | EDDY_SPECULATED) \
  X(BITWISE_OR, bitwise_or, 2, BITS, SAME, UNIT, EDDY_BITWISE | EDDY_REORDERS | EDDY_SPECULATED)   \
  X(BITWISE_XOR, bitwise_xor, 2, BITS, SAME, UNIT, EDDY_BITWISE | EDDY_REORDERS)                   \
  X(INVERT, invert, 1, BITS, SAME, UNIT, EDDY_SPECULATED)                                          \
  X(LEFT_SHIFT, left_shift, 2, INTEGER, SAME, UNIT, 0)                                             \
  X(RIGHT_SHIFT, right_shift, 2, INTEGER, SAME, UNIT, 0)                                           \
  X(GCD, gcd, 2, INTEGER, SAME, FUNCTION, EDDY_REFUSES_BOOLS)                                      \
  X(LCM, lcm, 2, INTEGER, SAME, FUNCTION, EDDY_REFUSES_BOOLS)                                      \
  X(POPCOUNT, popcount, 1, INTEGER, SAME, UNIT, 0)                                                 \
  X(EQUAL, equal, 2, ALL, BOOL, UNIT, EDDY_COMPARES | EDDY_SPECULATED)                             \
  X(NOT_EQUAL, not_equal, 2, ALL, BOOL, UNIT, EDDY_COMPARES | EDDY_SPECULATED)                     \
  X(LESS, less, 2, ALL, BOOL, UNIT, EDDY_COMPARES | EDDY_SPECULATED)                               \
  X(LESS_EQUAL, less_equal, 2, ALL, BOOL, UNIT, EDDY_COMPARES | EDDY_SPECULATED)                   \
  X(GREATER, greater, 2, ALL, BOOL, UNIT, EDDY_COMPARES | EDDY_SPECULATED)                         \
  X(GREATER_EQUAL, greater_equal, 2, ALL, BOOL, UNIT, EDDY_COMPARES | EDDY_SPECULATED)             \
  X(ISNAN, isnan, 1, ALL, BOOL, UNIT, 0)                                                           \
  X(ISINF, isinf, 1, ALL, BOOL, UNIT, 0)                                                           \
  X(ISFINITE, isfinite, 1, ALL, BOOL, UNIT, 0)                                                     \
  X(SIGNBIT, signbit, 1, FLOAT, BOOL, UNIT, 0)                                                     \
  X(FLOOR, floor, 1, ALL, SAME, UNIT, 0)                                                           \
  X(CEIL, ceil, 1, ALL, SAME, UNIT, 0)                                                             \
  X(TRUNC, trunc, 1, ALL, SAME, UNIT, 0)                                                           \
  X(RINT, rint, 1, FLOAT, SAME, UNIT, 0)                                                           \
  X(SQRT, sqrt, 1, FLOAT, SAME, DIVISION, EDDY_TAPED)                                              \
  X(CBRT, cbrt, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                         \
  X(EXP, exp, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                                \
  X(EXP2, exp2, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                         \
  X(EXPM1, expm1, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                            \
  X(LOG, log, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                                \
  X(LOG2, log2, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                         \
  X(LOG10, log10, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                       \
  X(LOG1P, log1p, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                            \
  X(SIN, sin, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                           \
  X(COS, cos, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                           \
  X(TAN, tan, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                           \
  X(ARCSIN, arcsin, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                     \
  X(ARCCOS, arccos, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                     \
  X(ARCTAN, arctan, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                          \
  X(SINH, sinh, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                              \
  X(COSH, cosh, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                              \
  X(TANH, tanh, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                              \
  X(ARCSINH, arcsinh, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                   \
  X(ARCCOSH, arccosh, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                   \
  X(ARCTANH, arctanh, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                   \
  X(ERF, erf, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                                \
  X(ERFC, erfc, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                              \
  X(GAMMA, gamma, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                             \
  X(LGAMMA, lgamma, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                           \
  /* (order, x) */                                                                                 \
  X(POLYGAMMA, polygamma, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                     \
  X(ARCTAN2, arctan2, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                        \
  X(HYPOT, hypot, 2, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                       \
  X(COPYSIGN, copysign, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                      \
  X(NEXTAFTER, nextafter, 2, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)               \
  X(LOGADDEXP, logaddexp, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                    \
  /* the exponent is a float too */                                                                \
  X(LDEXP, ldexp, 2, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                       \
  X(LOGB, logb, 1, FLOAT, SAME, FUNCTION, EDDY_HAS_LANE_FORM | EDDY_TAPED)                         \
  /* the C library's, as Python's math.log is, and as those within NumPy's distributions are */    \
  X(LIBM_EXP, libm_exp, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                      \
  X(LIBM_EXPM1, libm_expm1, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                  \
  X(LIBM_LOG1P, libm_log1p, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                  \
  X(LIBM_LOG, libm_log, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED)                                      \
  /* (real part, imaginary part): a part of the C library's complex function */                    \
  X(CLOG_RE, clog_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                         \
  X(CLOG_IM, clog_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                         \
  X(CSQRT_RE, csqrt_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CSQRT_IM, csqrt_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CSINH_RE, csinh_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CSINH_IM, csinh_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CCOSH_RE, ccosh_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CCOSH_IM, ccosh_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CTANH_RE, ctanh_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CTANH_IM, ctanh_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CASINH_RE, casinh_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                     \
  X(CASINH_IM, casinh_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                     \
  X(CACOS_RE, cacos_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CACOS_IM, cacos_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(CATANH_RE, catanh_re, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                     \
  X(CATANH_IM, catanh_im, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                     \
  /* the bits of the nearest float16, as a whole number; and the reverse */                        \
  X(HALF_BITS, half_bits, 1, FLOAT, SAME, DIVISION, 0)                                             \
  X(HALF_VALUE, half_value, 1, FLOAT, SAME, DIVISION, 0)                                           \
  /* a * b, but 0 where either is 0: for cotangents */                                             \
  X(SCALE, scale, 2, FLOAT, SAME, UNIT, EDDY_TAPED)                                                \
  /* a * b + c, rounded once */                                                                    \
  X(FMA, fma, 3, FLOAT, SAME, UNIT, 0)                                                             \
  /* a, which a gradient takes for b */                                                            \
  X(WITH_GRADIENT, with_gradient, 2, FLOAT, SAME, UNIT, EDDY_TAPED)                                \
  /* as in scipy.special */                                                                        \
  X(ERFCX, erfcx, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                             \
  X(ERFINV, erfinv, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                           \
  X(ERFCINV, erfcinv, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                         \
  X(RIEMANN_ZETA, riemann_zeta, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)               \
  X(ZETA, zeta, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                               \
  X(BETA, beta, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                               \
  X(BETALN, betaln, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                           \
  X(POCH, poch, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                               \
  X(BINOM, binom, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                             \
  X(GAMMAINC, gammainc, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(GAMMAINCC, gammaincc, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                     \
  X(GAMMAINCINV, gammaincinv, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                 \
  X(GAMMAINCCINV, gammainccinv, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)               \
  X(BETAINC, betainc, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                         \
  X(BETAINCC, betaincc, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                       \
  X(BETAINCINV, betaincinv, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                   \
  X(BETAINCCINV, betainccinv, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                 \
  X(STDTR, stdtr, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                             \
  X(STDTRIT, stdtrit, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                         \
  X(EXPN, expn, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                               \
  X(EXPI, expi, 1, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                               \
  X(IV, iv, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                                   \
  X(IVE, ive, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                                 \
  X(KV, kv, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                                   \
  X(KVE, kve, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                                 \
  X(JN, jn, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                                   \
  X(YN, yn, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)                                   \
  /* partial derivatives */                                                                        \
  X(GAMMAINC_BY_A, gammainc_by_a, 2, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)             \
  X(BETAINC_BY_A, betainc_by_a, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)               \
  X(BETAINC_BY_B, betainc_by_b, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)               \
  X(BETAINC_BY_X, betainc_by_x, 3, FLOAT, SAME, FUNCTION, EDDY_TAPED | EDDY_SPECIAL)               \
  /* for Python's int / int */                                                                     \
  X(QUOTIENT_ERROR, quotient_error, 2, INT64, SAME, UNIT, EDDY_TAPED)                              \
  X(ADD_OVERFLOWS, add_overflows, 2, INT64, BOOL, UNIT, EDDY_TESTS_OVERFLOW)                       \
  X(SUBTRACT_OVERFLOWS, subtract_overflows, 2, INT64, BOOL, UNIT, EDDY_TESTS_OVERFLOW)             \
  X(MULTIPLY_OVERFLOWS, multiply_overflows, 2, INT64, BOOL, UNIT, EDDY_TESTS_OVERFLOW)             \
  X(POWER_OVERFLOWS, power_overflows, 2, INT64, BOOL, UNIT, 0)

#define EDDY_AS_ENUM(id, ...) EDDY_SCALAR_##id,
typedef enum { EDDY_SCALAR_OPS(EDDY_AS_ENUM) EDDY_SCALAR_OP_COUNT } eddy_scalar_op;
#undef EDDY_AS_ENUM

#endif
