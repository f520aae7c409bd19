/* The logarithm of the gamma function and its derivatives, for runtime/scalar.h. */
#ifndef EDDY_RUNTIME_SPECIAL_H
#define EDDY_RUNTIME_SPECIAL_H

/* lgamma itself stores the sign in a global, which threads would race for. */
double lgamma_r(double, int *); // NOLINT(readability-redundant-declaration)

static inline double eddy_log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

/* The sum of (x + k)^-s over k = 0, 1, ... for x > 0, by Euler and Maclaurin's formula. For s = 1,
   where it diverges, its finite part, which is minus the digamma function. */
static inline double eddy_hurwitz_zeta(double s, double x) {
  /* B(2j) / (2j)! */
  static const double weights[] = {1.0 / 12,          -1.0 / 720,
                                   1.0 / 30240,       -1.0 / 1209600,
                                   1.0 / 47900160,    -691.0 / 1307674368000,
                                   1.0 / 74724249600, -3617.0 / 10670622842880000};
  double sum = 0;
  while (x < 10 + s) {
    sum += s == 1 ? 1 / x : __builtin_pow(x, -s);
    x += 1;
  }
  double power = __builtin_pow(x, -s), term = s * power / x, tail = power / 2;
  for (int j = 0; j < 8; j++) {
    tail += weights[j] * term;
    term *= (s + 2 * j + 1) * (s + 2 * j + 2) / (x * x);
  }
  return sum + tail + (s == 1 ? -__builtin_log(x) : __builtin_pow(x, 1 - s) / (s - 1));
}

/* The derivative of the digamma function of an order from 0 to 170, whose factorial is finite. */
static inline double eddy_psi(double order, double x) {
  if (!(order >= 0 && order <= 170) || order != (int)order) return __builtin_nan("");
  double s = order + 1, sign = (int)order % 2 ? 1 : -1, factor = sign;
  for (int i = 2; i <= (int)order; i++) factor *= i;
  if (!(x <= 0)) return factor * eddy_hurwitz_zeta(s, x);

  double whole = __builtin_floor(x);
  if (x == whole && order > 0) return factor * __builtin_inf();
  if (x == whole) return x == 0 ? -1 / x : __builtin_nan("");
  /* The terms below zero are those of a sum from the other side, less its far end. */
  double below = eddy_hurwitz_zeta(s, (whole + 1) - x) - eddy_hurwitz_zeta(s, 1 - x);
  return factor * (eddy_hurwitz_zeta(s, x - whole) + sign * below);
}

#endif
