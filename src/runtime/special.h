/* The relatives of the gamma function, by Stirling's series and Euler and Maclaurin's formula, and
   those of the error function. For runtime/scalar.h. */
#ifndef EDDY_RUNTIME_SPECIAL_H
#define EDDY_RUNTIME_SPECIAL_H

/* Inlined into the loops of every dtype and processor, these would quadruple their size. */
#define EDDY_OUTLINED static __attribute__((noinline, unused))

#define EDDY_NAN __builtin_nan("")
#define EDDY_INFINITY __builtin_inf()
#define EDDY_PI 3.141592653589793
#define EDDY_ROOT_PI 1.772453850905516
#define EDDY_ROOT_2_PI 2.5066282746310007
#define EDDY_LOG_ROOT_2_PI 0.9189385332046728

/* lgamma itself stores the sign in a global, which threads would race for. */
double lgamma_r(double, int *); // NOLINT(readability-redundant-declaration)

static inline double eddy_log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

/* The C library's is not exact for the factorials that a double holds. */
static inline double eddy_exact_gamma(double x) {
  if (!(x >= 1 && x <= 23 && x == (int)x)) return __builtin_tgamma(x);
  double product = 1;
  for (int k = 2; k < (int)x; k++) product *= k;
  return product;
}

/* The sum of (x + k)^-s over k = 0, 1, ... for x > 0, by Euler and Maclaurin's formula. For s = 1,
   where it diverges, its finite part, which is minus the digamma function. */
EDDY_OUTLINED double eddy_hurwitz_zeta(double s, double x) {
  /* B(2j) / (2j)! */
  static const double weights[] = {1.0 / 12,          -1.0 / 720,
                                   1.0 / 30240,       -1.0 / 1209600,
                                   1.0 / 47900160,    -691.0 / 1307674368000,
                                   1.0 / 74724249600, -3617.0 / 10670622842880000};
  double sum = 0;
  while (x < 10 + s) {
    double term = s == 1 ? 1 / x : __builtin_pow(x, -s);
    sum += term;
    if (s > 20 && term <= 1e-18 * sum) return sum;
    x += 1;
  }
  double power = __builtin_pow(x, -s), term = s * power / x, tail = power / 2;
  for (int j = 0; j < 8 && term != 0; j++) {
    tail += weights[j] * term;
    term *= (s + 2 * j + 1) * (s + 2 * j + 2) / (x * x);
  }
  return sum + tail + (s == 1 ? -__builtin_log(x) : __builtin_pow(x, 1 - s) / (s - 1));
}

static inline int eddy_is_pole(double x) { return x <= 0 && x == __builtin_floor(x); }

static inline double eddy_sin_pi(double x) {
  double whole = __builtin_rint(x), value = __builtin_sin(EDDY_PI * (x - whole));
  return __builtin_fmod(whole, 2) != 0 ? -value : value;
}

/* That sum for an integer s and x < 0. The terms below zero are those of a sum from the other side,
   less its far end. */
EDDY_OUTLINED double eddy_zeta_from_below(double s, double x) {
  double whole = __builtin_floor(x);
  double below = eddy_hurwitz_zeta(s, (whole + 1) - x) - eddy_hurwitz_zeta(s, 1 - x);
  return eddy_hurwitz_zeta(s, x - whole) + (__builtin_fmod(s, 2) != 0 ? -below : below);
}

/* The derivative of the digamma function of an order from 0 to 170, whose factorial is finite. */
EDDY_OUTLINED double eddy_psi(double order, double x) {
  if (!(order >= 0 && order <= 170) || order != (int)order) return EDDY_NAN;
  double s = order + 1, sign = (int)order % 2 ? 1 : -1, factor = sign;
  for (int i = 2; i <= (int)order; i++) factor *= i;
  if (!(x <= 0)) return factor * eddy_hurwitz_zeta(s, x);
  if (eddy_is_pole(x)) return order > 0 ? factor * EDDY_INFINITY : x == 0 ? -1 / x : EDDY_NAN;
  return factor * eddy_zeta_from_below(s, x);
}

EDDY_OUTLINED double eddy_zeta(double s, double x) {
  if (!(s > 1) || x != x) return s == 1 ? EDDY_INFINITY : EDDY_NAN;
  if (x > 0) return eddy_hurwitz_zeta(s, x);
  if (eddy_is_pole(x)) return EDDY_INFINITY;
  return s == __builtin_floor(s) ? eddy_zeta_from_below(s, x) : EDDY_NAN;
}

/* Below zero by the functional equation. */
EDDY_OUTLINED double eddy_riemann_zeta(double s) {
  if (!(s > -EDDY_INFINITY)) return EDDY_NAN;
  if (s > -0.25) return s == 1 ? EDDY_INFINITY : s == 0 ? -0.5 : eddy_hurwitz_zeta(s, 1);
  if (eddy_is_pole(s / 2)) return 0;
  double size = s > -170 ? __builtin_tgamma(1 - s) * __builtin_pow(2 * EDDY_PI, s)
                         : __builtin_exp(eddy_log_gamma(1 - s) + 2 * s * EDDY_LOG_ROOT_2_PI);
  return size / EDDY_PI * eddy_sin_pi(s / 2) * eddy_hurwitz_zeta(1 - s, 1);
}

/* What lgamma(x) has beyond (x - 1/2) log(x) - x + log(2 pi) / 2, for x >= 10. With d, how much
   that grows from x to x + d, which is summed term by term so that nothing cancels. */
EDDY_OUTLINED double eddy_stirling_change(double x, double d) {
  static const double weights[] = {1.0 / 12,   -1.0 / 360,      1.0 / 1260, -1.0 / 1680,
                                   1.0 / 1188, -691.0 / 360360, 1.0 / 156,  -3617.0 / 122400};
  double ratio = x / (x + d), change = ratio ? -d / (x + d) : -1, step = change * (1 + ratio);
  double sum = 0, power = 1 / x;
  for (int j = 0; j < 8; j++) {
    sum += weights[j] * power * change;
    change = change * ratio * ratio + step;
    power /= x * x;
  }
  return sum;
}

static inline double eddy_stirling(double x) { return -eddy_stirling_change(x, EDDY_INFINITY); }

/* log1p(t) - t, for |t| < 1/2. */
EDDY_OUTLINED double eddy_log1p_less(double t) {
  double r = t / (2 + t), sum = 0, power = 1;
  for (int k = 3; power > 1e-17; k += 2) {
    sum += power / k;
    power *= r * r;
  }
  return r * (2 * r * r * sum - t);
}

/* k log(k / mean) + gap, where gap is mean - k. */
static inline double eddy_deviance(double k, double mean, double gap) {
  if (__builtin_fabs(gap) < k / 2) return -k * eddy_log1p_less(gap / k);
  return gap - k * __builtin_log(mean / k);
}

/* The logarithm of mean^k e^-mean / k!, for a real k >= 0. */
EDDY_OUTLINED double eddy_log_poisson(double k, double mean) {
  if (k < 10) return k * __builtin_log(mean) - mean - eddy_log_gamma(k + 1);
  return -eddy_deviance(k, mean, mean - k) - eddy_stirling(k) - __builtin_log(k) / 2 -
         EDDY_LOG_ROOT_2_PI;
}

/* lgamma(x + d) - lgamma(x), where both arguments are positive. It is accurate for a small d. */
EDDY_OUTLINED double eddy_log_rising(double x, double d) {
  if ((x < 10 || x + d < 10) && __builtin_fabs(d) > x / 8)
    return eddy_log_gamma(x + d) - eddy_log_gamma(x);
  double sum = 0;
  while (x < 10 || x + d < 10) sum -= __builtin_log1p(d / x++);
  return sum + (x - 0.5) * __builtin_log1p(d / x) + d * (__builtin_log(x + d) - 1) +
         eddy_stirling_change(x, d);
}

static inline double eddy_gamma_sign(double x) {
  return x < 0 && __builtin_fmod(__builtin_floor(x), 2) != 0 ? -1 : 1;
}

/* The logarithm of |B(a, b)|. At a pole, the limit if the other argument is an integer. */
EDDY_OUTLINED double eddy_log_beta(double a, double b) {
  double high = a > b ? a : b, low = a > b ? b : a, sum = a + b;
  if (sum != sum) return sum;
  if (eddy_is_pole(a) || eddy_is_pole(b))
    return high > 0 && high == __builtin_floor(high) && sum <= 0 && low > -EDDY_INFINITY
               ? eddy_log_beta(1 - sum, high)
               : EDDY_INFINITY;
  if (high == EDDY_INFINITY) return low > 0 ? -high : high;
  if (high < 10 || sum <= 0) return eddy_log_gamma(a) + eddy_log_gamma(b) - eddy_log_gamma(sum);
  if (low < 10) return eddy_log_gamma(low) - eddy_log_rising(high, low);
  return EDDY_LOG_ROOT_2_PI - __builtin_log(high) / 2 + (low - 0.5) * __builtin_log(low / sum) +
         high * __builtin_log1p(-low / sum) + eddy_stirling(low) - eddy_stirling_change(high, low);
}

EDDY_OUTLINED double eddy_beta(double a, double b) {
  double high = a > b ? a : b, sum = a + b;
  if (eddy_is_pole(a) && eddy_is_pole(b))
    return (__builtin_fmod(b, 2) == -1 ? -1 : 1) * EDDY_INFINITY;
  if (eddy_is_pole(a) || eddy_is_pole(b)) {
    double size = __builtin_exp(eddy_log_beta(a, b));
    return size < EDDY_INFINITY && __builtin_fmod(high, 2) == 1 ? -size : size;
  }
  if (eddy_is_pole(sum)) return 0;
  if (__builtin_fabs(a) + __builtin_fabs(b) < 160 && __builtin_fabs(a * b) > 1e-100)
    return __builtin_tgamma(high) / __builtin_tgamma(sum) * __builtin_tgamma(a > b ? b : a);
  return eddy_gamma_sign(a) * eddy_gamma_sign(b) * eddy_gamma_sign(sum) *
         __builtin_exp(eddy_log_beta(a, b));
}

/* gamma(x + d) / gamma(x), or its limit. */
EDDY_OUTLINED double eddy_rising(double x, double d) {
  if (d == __builtin_floor(d) && __builtin_fabs(d) <= 64) {
    double product = 1;
    for (int k = 0; k < __builtin_fabs(d); k++) product *= d > 0 ? x + k : x - (k + 1);
    return d < 0 ? 1 / (product + 0) : product;
  }
  double end = x + d;
  if (!(__builtin_fabs(end) < EDDY_INFINITY))
    return x == EDDY_INFINITY ? __builtin_pow(x, d) : end > 0 ? end : EDDY_NAN;
  if (eddy_is_pole(x) && eddy_is_pole(end) && d == __builtin_floor(d))
    return (__builtin_fmod(d, 2) != 0 ? -1 : 1) * __builtin_exp(eddy_log_rising(1 - end, d));
  if (eddy_is_pole(x) || eddy_is_pole(end)) return eddy_is_pole(x) ? 0 : EDDY_INFINITY;
  double size = x > 0 && end > 0 ? eddy_log_rising(x, d) : eddy_log_gamma(end) - eddy_log_gamma(x);
  return eddy_gamma_sign(x) * eddy_gamma_sign(end) * __builtin_exp(size);
}

/* The binomial coefficient of real arguments. It is exact while the products fit 53 bits. */
EDDY_OUTLINED double eddy_choose(double n, double k) {
  if (n != n || k != k || (n < 0 && eddy_is_pole(n))) return EDDY_NAN;
  if (k == __builtin_floor(k)) {
    if (n == __builtin_floor(n) && k > n / 2) k = n - k;
    if (k < 0) return 0;
    double product = 1;
    for (int j = 0; j < k && k <= 64; j++) product = product * (n - j) / (j + 1);
    if (k <= 64 && (product < EDDY_INFINITY || n == EDDY_INFINITY)) return product + 0;
  }
  if (k > 2 * __builtin_fabs(n) + 2) { /* by reflection, as n - k would lose the last bits of n */
    double whole = __builtin_rint(k), wave = eddy_sin_pi((k - whole) - n) / EDDY_PI;
    return (__builtin_fmod(whole, 2) != 0 ? -wave : wave) * eddy_beta(k - n, n + 1);
  }
  return 1 / (n + 1) / eddy_beta(n - k + 1, k + 1);
}

/* e^(x^2) erfc(x). The rounding of the square is made up for. */
EDDY_OUTLINED double eddy_scaled_erfc(double x) {
  if (x < -27) return EDDY_INFINITY;
  if (x < 26) return __builtin_exp(x * x) * (1 + __builtin_fma(x, x, -(x * x))) * __builtin_erfc(x);
  double sum = 1;
  for (int k = 8; k > 0; k--) sum = 1 - (k - 0.5) / x / x * sum;
  return sum / EDDY_ROOT_PI / x;
}

/* For |y| <= 1/2: the start of its series, then two of Halley's steps. */
EDDY_OUTLINED double eddy_central_inverse_erf(double y) {
  double z = y * EDDY_ROOT_PI / 2, square = z * z;
  double x = z * (1 + square * (1.0 / 3 + square * (7.0 / 30 + square * 127 / 630)));
  for (int trip = 0; trip < 2 && square > 1e-5; trip++) {
    double miss = (__builtin_erf(x) - y) * EDDY_ROOT_PI / 2 * __builtin_exp(x * x);
    x -= miss / (1 + x * miss);
  }
  return x;
}

/* In the tails, Halley's method on the logarithm. */
EDDY_OUTLINED double eddy_inverse_erfc(double y) {
  double tail = y > 1 ? 2 - y : y;
  if (!(tail > 0)) return tail == 0 ? (1 - y) * EDDY_INFINITY : EDDY_NAN;
  if (tail >= 0.5) return eddy_central_inverse_erf(1 - y);
  double depth = -__builtin_log(tail), step;
  double x = __builtin_sqrt(depth - __builtin_log(EDDY_PI * depth + 0.36) / 2);
  do {
    double scaled = eddy_scaled_erfc(x), rate = 2 / EDDY_ROOT_PI / scaled;
    step = (__builtin_log(scaled) + (depth - x * x)) / rate;
    x += step / (1 + step * (rate / 2 - x));
  } while (__builtin_fabs(step) > 2e-6);
  return y > 1 ? -x : x;
}

EDDY_OUTLINED double eddy_inverse_erf(double y) {
  if (__builtin_fabs(y) <= 0.5) return eddy_central_inverse_erf(y);
  return __builtin_copysign(eddy_inverse_erfc(1 - __builtin_fabs(y)), y);
}

#endif
