/* The elementwise operations, under NumPy's names and with its results. None can fail: Python's
   errors are separate checks. runtime/scalar.h defines eddy_<name>_<suffix> for each dtype of the
   domain, and both engines call those. */
#ifndef EDDY_RUNTIME_SCALAR_OPS_H
#define EDDY_RUNTIME_SCALAR_OPS_H

/* id, name, operands, domain, result. Operands share one dtype of the domain: ALL, NUMERIC (all but
   bool), BITS (all but floats), INTEGER, FLOAT or INT64. The result has the SAME dtype, or is BOOL.
 */
#define EDDY_SCALAR_OPS(X)                                                                         \
  X(ADD, add, 2, ALL, SAME)                                                                        \
  X(SUBTRACT, subtract, 2, NUMERIC, SAME)                                                          \
  X(MULTIPLY, multiply, 2, ALL, SAME)                                                              \
  X(DIVIDE, divide, 2, FLOAT, SAME)                                                                \
  X(FLOOR_DIVIDE, floor_divide, 2, NUMERIC, SAME)                                                  \
  X(REMAINDER, remainder, 2, NUMERIC, SAME)                                                        \
  X(FMOD, fmod, 2, NUMERIC, SAME)                                                                  \
  X(POWER, power, 2, NUMERIC, SAME)                                                                \
  X(MAXIMUM, maximum, 2, ALL, SAME)                                                                \
  X(MINIMUM, minimum, 2, ALL, SAME)                                                                \
  X(FMAX, fmax, 2, ALL, SAME)                                                                      \
  X(FMIN, fmin, 2, ALL, SAME)                                                                      \
  X(NEGATIVE, negative, 1, NUMERIC, SAME)                                                          \
  X(ABSOLUTE, absolute, 1, ALL, SAME)                                                              \
  X(SIGN, sign, 1, NUMERIC, SAME)                                                                  \
  X(BITWISE_AND, bitwise_and, 2, BITS, SAME)                                                       \
  X(BITWISE_OR, bitwise_or, 2, BITS, SAME)                                                         \
  X(BITWISE_XOR, bitwise_xor, 2, BITS, SAME)                                                       \
  X(INVERT, invert, 1, BITS, SAME)                                                                 \
  X(LEFT_SHIFT, left_shift, 2, INTEGER, SAME)                                                      \
  X(RIGHT_SHIFT, right_shift, 2, INTEGER, SAME)                                                    \
  X(GCD, gcd, 2, INTEGER, SAME)                                                                    \
  X(LCM, lcm, 2, INTEGER, SAME)                                                                    \
  X(POPCOUNT, popcount, 1, INTEGER, SAME)                                                          \
  X(EQUAL, equal, 2, ALL, BOOL)                                                                    \
  X(NOT_EQUAL, not_equal, 2, ALL, BOOL)                                                            \
  X(LESS, less, 2, ALL, BOOL)                                                                      \
  X(LESS_EQUAL, less_equal, 2, ALL, BOOL)                                                          \
  X(GREATER, greater, 2, ALL, BOOL)                                                                \
  X(GREATER_EQUAL, greater_equal, 2, ALL, BOOL)                                                    \
  X(ISNAN, isnan, 1, ALL, BOOL)                                                                    \
  X(ISINF, isinf, 1, ALL, BOOL)                                                                    \
  X(ISFINITE, isfinite, 1, ALL, BOOL)                                                              \
  X(SIGNBIT, signbit, 1, FLOAT, BOOL)                                                              \
  X(FLOOR, floor, 1, ALL, SAME)                                                                    \
  X(CEIL, ceil, 1, ALL, SAME)                                                                      \
  X(TRUNC, trunc, 1, ALL, SAME)                                                                    \
  X(RINT, rint, 1, FLOAT, SAME)                                                                    \
  X(SQRT, sqrt, 1, FLOAT, SAME)                                                                    \
  X(CBRT, cbrt, 1, FLOAT, SAME)                                                                    \
  X(EXP, exp, 1, FLOAT, SAME)                                                                      \
  X(EXP2, exp2, 1, FLOAT, SAME)                                                                    \
  X(EXPM1, expm1, 1, FLOAT, SAME)                                                                  \
  X(LOG, log, 1, FLOAT, SAME)                                                                      \
  X(LOG2, log2, 1, FLOAT, SAME)                                                                    \
  X(LOG10, log10, 1, FLOAT, SAME)                                                                  \
  X(LOG1P, log1p, 1, FLOAT, SAME)                                                                  \
  X(SIN, sin, 1, FLOAT, SAME)                                                                      \
  X(COS, cos, 1, FLOAT, SAME)                                                                      \
  X(TAN, tan, 1, FLOAT, SAME)                                                                      \
  X(ARCSIN, arcsin, 1, FLOAT, SAME)                                                                \
  X(ARCCOS, arccos, 1, FLOAT, SAME)                                                                \
  X(ARCTAN, arctan, 1, FLOAT, SAME)                                                                \
  X(SINH, sinh, 1, FLOAT, SAME)                                                                    \
  X(COSH, cosh, 1, FLOAT, SAME)                                                                    \
  X(TANH, tanh, 1, FLOAT, SAME)                                                                    \
  X(ARCSINH, arcsinh, 1, FLOAT, SAME)                                                              \
  X(ARCCOSH, arccosh, 1, FLOAT, SAME)                                                              \
  X(ARCTANH, arctanh, 1, FLOAT, SAME)                                                              \
  X(ERF, erf, 1, FLOAT, SAME)                                                                      \
  X(ERFC, erfc, 1, FLOAT, SAME)                                                                    \
  X(GAMMA, gamma, 1, FLOAT, SAME)                                                                  \
  X(LGAMMA, lgamma, 1, FLOAT, SAME)                                                                \
  X(POLYGAMMA, polygamma, 2, FLOAT, SAME) /* (order, x) */                                         \
  X(ARCTAN2, arctan2, 2, FLOAT, SAME)                                                              \
  X(HYPOT, hypot, 2, FLOAT, SAME)                                                                  \
  X(COPYSIGN, copysign, 2, FLOAT, SAME)                                                            \
  X(NEXTAFTER, nextafter, 2, FLOAT, SAME)                                                          \
  X(LOGADDEXP, logaddexp, 2, FLOAT, SAME)                                                          \
  X(LDEXP, ldexp, 2, FLOAT, SAME) /* the exponent is a float too */                                \
  X(LOGB, logb, 1, FLOAT, SAME)                                                                    \
  X(LIBM_LOG, libm_log, 1, FLOAT, SAME) /* the C library's, as Python's math.log is */             \
  X(SCALE, scale, 2, FLOAT, SAME)       /* a * b, but 0 where either is 0: for cotangents */       \
  X(WITH_GRADIENT, with_gradient, 2, FLOAT, SAME)   /* a, which a gradient takes for b */          \
  X(QUOTIENT_ERROR, quotient_error, 2, INT64, SAME) /* for Python's int / int */                   \
  X(ADD_OVERFLOWS, add_overflows, 2, INT64, BOOL)                                                  \
  X(SUBTRACT_OVERFLOWS, subtract_overflows, 2, INT64, BOOL)                                        \
  X(MULTIPLY_OVERFLOWS, multiply_overflows, 2, INT64, BOOL)                                        \
  X(POWER_OVERFLOWS, power_overflows, 2, INT64, BOOL)

#define EDDY_AS_ENUM(id, ...) EDDY_SCALAR_##id,
typedef enum { EDDY_SCALAR_OPS(EDDY_AS_ENUM) EDDY_SCALAR_OP_COUNT } eddy_scalar_op;
#undef EDDY_AS_ENUM

#endif
