/* Bessel functions: I by its series and Hankel's expansion, K by the trapezoidal rule on its
   integral, and J and Y of integer orders from the C library. */
#ifndef EDDY_RUNTIME_BESSEL_H
#define EDDY_RUNTIME_BESSEL_H

#include "runtime/special.h"

double jn(int, double); // NOLINT(readability-redundant-declaration)
double yn(int, double); // NOLINT(readability-redundant-declaration)

static inline double eddy_cylinder(double (*function)(int, double), double order, double x) {
  if (!(__builtin_fabs(order) < 1e9) || order != (int)order) return EDDY_NAN;
  return function((int)order, x);
}

/* K of a real order, times e^x if it is scaled. That is half the integral of e^(v t - x cosh t),
   which is summed from its peak outwards. */
EDDY_OUTLINED double eddy_modified_k(double order, double x, int is_scaled) {
  double v = __builtin_fabs(order);
  if (!(x >= 0 && v < EDDY_INFINITY)) return EDDY_NAN;
  if (x == 0 || x == EDDY_INFINITY) return 1 / __builtin_fabs(x);
  if (x < 1e-100 && v < 0.1) { /* the integrand is too flat, and the leading terms are enough */
    double size = __builtin_log(2) - __builtin_log(x);
    if (v == 0) return size + eddy_psi(0, 1);
    return (__builtin_expm1(eddy_log_rising(1, v) + v * size) -
            __builtin_expm1(eddy_log_rising(1, -v) - v * size)) /
           (2 * v);
  }
  double radius = __builtin_hypot(v, x), width = 1 / __builtin_sqrt(11 + radius) / 1.45;
  double weights[2] = {radius / 2 + v / 2, x / 4 * (x / (radius / 2 + v / 2))};
  double growth = __builtin_expm1(width), sum = 1;
  for (int side = 0; side < 2; side++) {
    double term = 1, rise = 0; /* rise is e^u - 1 */
    for (int k = 1; term > 1e-17 * sum; k++) {
      double u = k * width;
      rise += growth * (1 + rise);
      double ahead = u < 1e-3 ? -eddy_log1p_less(rise) : rise - u;
      double behind = u < 1e-3 ? rise * rise / (1 + rise) - ahead : u - rise / (1 + rise);
      term = __builtin_exp(-weights[side] * ahead - weights[!side] * behind);
      sum += term;
    }
  }
  double place = v < x ? __builtin_asinh(v / x) : __builtin_log(v + radius) - __builtin_log(x);
  double half = __builtin_exp((v * place - v * (v / (radius + x)) - (is_scaled ? 0 : x)) / 2);
  return half * (sum * width / 2) * half;
}

/* As eddy_modified_i, for v >= 0 and a finite x > 0. */
EDDY_OUTLINED double eddy_positive_i(double v, double x, int is_scaled) {
  double sum = 1, term = 1, h = x / 2;
  if (x > 25 + v * v / 2) {
    for (int k = 1; __builtin_fabs(term) > 1e-17; k++) {
      term *= ((2 * k - 1) * (2 * k - 1) - 4 * v * v) / (8 * k) / x;
      sum += term;
    }
    double half = is_scaled ? 1 : __builtin_exp(h);
    return half * (sum / EDDY_ROOT_2_PI / __builtin_sqrt(x)) * half;
  }
  if (x > 1e10) return EDDY_NAN;
  /* The terms are products of two Poisson probabilities. The sum starts from the largest. */
  int is_plain = x < 30 && v < 100;
  double peak = is_plain ? 0 : __builtin_floor(x * h / (__builtin_hypot(v, x) + v));
  for (int k = 1; term > 1e-17 * sum; k++) {
    term *= h * h / ((peak + k) * (peak + k + v));
    sum += term;
  }
  if (is_plain)
    return sum * __builtin_pow(h, v) / __builtin_tgamma(v + 1) *
           (is_scaled ? __builtin_exp(-x) : 1);
  term = 1;
  for (int k = 0; term > 1e-17 * sum; k++) {
    term *= (peak - k) / h * (peak - k + v) / h;
    sum += term;
  }
  return sum * __builtin_exp(eddy_log_poisson(peak, h) + eddy_log_poisson(peak + v, h) +
                             (is_scaled ? 0 : x));
}

/* I of a real order, times e^-|x| if it is scaled. */
EDDY_OUTLINED double eddy_modified_i(double order, double x, int is_scaled) {
  double v = __builtin_fabs(order), size = __builtin_fabs(x);
  int is_whole = v == __builtin_floor(v);
  if (!(v < EDDY_INFINITY) || x != x || (x < 0 && !is_whole)) return EDDY_NAN;
  double value = size == EDDY_INFINITY ? (is_scaled ? 0 : size)
                 : size == 0           ? v == 0
                                       : eddy_positive_i(v, size, is_scaled);
  if (order < 0 && !is_whole)
    value += 2 / EDDY_PI * eddy_sin_pi(v) * eddy_modified_k(v, size, 0) *
             (is_scaled ? __builtin_exp(-size) : 1);
  return __builtin_fmod(v, 2) == 1 ? __builtin_copysign(value, x) : value;
}

#endif
