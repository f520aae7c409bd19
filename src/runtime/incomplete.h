/* The incomplete gamma and beta functions, by series and continued fractions that carry a
   derivative along; their inverses, by Newton's method; and the exponential integrals. */
#ifndef EDDY_RUNTIME_INCOMPLETE_H
#define EDDY_RUNTIME_INCOMPLETE_H

#include "runtime/special.h"

/* A fraction that has not settled by then gives NaN. */
#define EDDY_MOST_TERMS 1e6

typedef struct {
  double value, slope;
} eddy_dual;

/* b0 + a1 / (b1 + a2 / (b2 + ...)) by Lentz's method, with the slope of its logarithm. */
typedef struct {
  eddy_dual above, below;
  double value, log_slope;
} eddy_lentz;

static inline eddy_lentz eddy_lentz_start(double value, double slope) {
  return (eddy_lentz){{value, slope}, {EDDY_INFINITY, 0}, value, slope / value};
}

static inline eddy_dual eddy_lentz_level(eddy_dual a, eddy_dual b, eddy_dual rest) {
  double quotient = a.value / rest.value;
  return (eddy_dual){b.value + quotient, b.slope + (a.slope - quotient * rest.slope) / rest.value};
}

/* Returns whether to go on. The value can settle before the slope: it does where `a` is zero. */
static inline int eddy_lentz_extend(eddy_lentz *f, double count, eddy_dual a, eddy_dual b) {
  f->above = eddy_lentz_level(a, b, f->above);
  f->below = eddy_lentz_level(a, b, f->below);
  double factor = f->above.value / f->below.value, rate = f->above.slope / f->above.value;
  double change = rate - f->below.slope / f->below.value;
  f->value *= count < EDDY_MOST_TERMS ? factor : EDDY_NAN;
  f->log_slope += change;
  return f->value == f->value &&
         (__builtin_fabs(factor - 1) > 3e-16 ||
          __builtin_fabs(change) > 1e-15 * (__builtin_fabs(rate) + __builtin_fabs(f->log_slope)));
}

/* Both tails of a distribution, each to its own precision. `density` is the slope of the lower one
   in log(x), or for the beta function in log(x / (1 - x)), and `slope` that in a parameter. */
typedef struct {
  double lower, upper, density, slope;
} eddy_tails;

static inline eddy_tails eddy_flat_tails(double lower) {
  return (eddy_tails){lower, 1 - lower, 0 * lower, 0 * lower};
}

/* Legendre's fraction: x^a e^-x over it is the upper incomplete gamma function. */
EDDY_OUTLINED eddy_lentz eddy_gamma_fraction(double a, double x) {
  eddy_lentz f = eddy_lentz_start(x - a + 1, -1);
  double n = 0;
  do n++;
  while (
      eddy_lentz_extend(&f, n, (eddy_dual){n * (a - n), n}, (eddy_dual){x - a + (2 * n + 1), -1}));
  return f;
}

/* Temme's uniform expansion. Past a = 1e6 a tail underflows before eta reaches 0.04. */
EDDY_OUTLINED eddy_tails eddy_gamma_tails_of_large(double a, double x) {
  double deviance = eddy_deviance(a, x, x - a), excess = (x - a) / a;
  if (deviance > 750) return eddy_flat_tails(x > a);
  double root = __builtin_copysign(__builtin_sqrt(deviance), excess);
  double eta = root * __builtin_sqrt(2 / a);
  double first = 1.0 / 864 + eta * (1.0 / 2835 + eta * (-139.0 / 777600 + eta / 25515));
  first = -1.0 / 3 + eta * (1.0 / 12 + eta * (-2.0 / 135 + eta * first));
  double second = -1.0 / 540 + eta * (-1.0 / 288 + eta / 378);
  double peak = __builtin_exp(-deviance) / (EDDY_ROOT_2_PI * __builtin_sqrt(a));
  double rest = peak * (first + second / a), density = a * peak * (1 - 1 / (12 * a));
  /* How fast log(x) has to grow with a, for the tails to stay as they are. */
  double drift = (excess ? __builtin_log1p(excess) / excess : 1) / a + (2 + excess) / (12 * a * x);
  return (eddy_tails){__builtin_erfc(-root) / 2 - rest, __builtin_erfc(root) / 2 + rest, density,
                      -density * drift};
}

/* One less e^exponent (1 + a sum), where the sum is over (1 - b)...(n - b) x^n / (n! (a + n)), or
   with b infinite over (-x)^n / (n! (a + n)). For a small `a` that is a small upper tail. */
EDDY_OUTLINED double eddy_small_upper_tail(double a, double b, double x, double exponent) {
  double sum = 0, term = 1;
  for (int n = 1; __builtin_fabs(term) > 1e-18; n++) {
    term *= (b == EDDY_INFINITY ? -x : (n - b) * x) / n;
    sum += term / (a + n);
  }
  return -__builtin_expm1(exponent) - __builtin_exp(exponent) * a * sum;
}

EDDY_OUTLINED eddy_tails eddy_gamma_tails(double a, double x, int with_slope) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || a == EDDY_INFINITY)))
    return eddy_flat_tails(EDDY_NAN);
  if (x == 0 || a == EDDY_INFINITY) return eddy_flat_tails(0);
  if (x == EDDY_INFINITY) return eddy_flat_tails(1);
  if (a > 1e6) return eddy_gamma_tails_of_large(a, x);
  double front = a < 10 && x < 700
                     ? __builtin_pow(x, a) * __builtin_exp(-x) / __builtin_tgamma(a + 1)
                     : __builtin_exp(eddy_log_poisson(a, x));
  double rate = with_slope ? __builtin_log(x) - eddy_psi(0, a + 1) : 0;
  if (x >= a && x >= 1.1) {
    eddy_lentz f = eddy_gamma_fraction(a, x);
    double part = front / f.value;
    return (eddy_tails){1 - a * part, a * part, a * front, -part * (1 + a * (rate - f.log_slope))};
  }
  eddy_dual term = {1, 0}, sum = term;
  for (int n = 1; term.value > 1e-19 * sum.value; n++) {
    double inverse = 1 / (a + n);
    term.slope = (term.slope - term.value * inverse) * (x * inverse);
    term.value *= x * inverse;
    sum = (eddy_dual){sum.value + term.value, sum.slope + term.slope};
  }
  double lower = a == 0 ? 1 : front * sum.value, upper = 1 - lower;
  if (lower > 0.9)
    upper =
        eddy_small_upper_tail(a, EDDY_INFINITY, x, a * __builtin_log(x) - eddy_log_rising(1, a));
  return (eddy_tails){lower, upper + 0, a * front, front * (sum.slope + rate * sum.value)};
}

/* Here and below x + y = 1, and only the smaller of the two has to be exact. */
static inline double eddy_log_share(double x, double y) {
  return x < 0.5 ? __builtin_log(x) : __builtin_log1p(-y);
}

static inline double eddy_beta_gap(double a, double b, double x, double y) {
  return x < 0.5 ? a - (a + b) * x : (a + b) * y - b;
}

/* The logarithm of x^a y^b / B(a, b), without the cancellation of large terms. */
EDDY_OUTLINED double eddy_log_beta_power(double a, double b, double x, double y) {
  if (a < 10 || b < 10)
    return a * eddy_log_share(x, y) + b * eddy_log_share(y, x) - eddy_log_beta(a, b);
  double sum = a + b, gap = eddy_beta_gap(a, b, x, y);
  return __builtin_log(a / sum * b) / 2 - EDDY_LOG_ROOT_2_PI - eddy_deviance(a, sum * x, -gap) -
         eddy_deviance(b, sum * y, gap) + eddy_stirling(sum) - eddy_stirling(a) - eddy_stirling(b);
}

EDDY_OUTLINED double eddy_beta_density(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return EDDY_NAN;
  if (x == 0) return a < 1 ? EDDY_INFINITY : a == 1 ? b : 0;
  if (x == 1) return b < 1 ? EDDY_INFINITY : b == 1 ? a : 0;
  return __builtin_exp(eddy_log_beta_power(a, b, x, 1 - x) - __builtin_log(x * (1 - x)));
}

/* For x below about the mean. The even part of the usual fraction, in terms of the gap to the mean
   as DiDonato and Morris have it, and divided by a. The slope is in the direction (da, db). */
EDDY_OUTLINED eddy_tails eddy_lower_beta_tail(double a, double b, double x, double y, double da,
                                              double db) {
  double gap = eddy_beta_gap(a, b, x, y) + 1, turn = da * y - db * x, m = 0;
  eddy_lentz f = eddy_lentz_start(gap / (a + 1), (turn - da * gap / (a + 1)) / (a + 1));
  eddy_dual top, bottom;
  do {
    double own = m > 0 ? a + m : 1, own_rate = m > 0 ? da / own : 0, both = a + b + m;
    m++;
    double p = a + (2 * m - 1), w = gap + m * (1 + y), share = (a + m) / (p + 2);
    double k = own / p * (both * x / p) * m * x;
    top = (eddy_dual){k * (b - m), k * ((b - m) * (own_rate + (da + db) / both - 2 * da / p) + db)};
    bottom = (eddy_dual){m + m * (b - m) * x / p + share * w,
                         m * x * (db - (b - m) * da / p) / p + share * turn +
                             w * da * (m + 1) / (p + 2) / (p + 2)};
  } while (eddy_lentz_extend(&f, m, top, bottom));
  double power = __builtin_exp(eddy_log_beta_power(a, b, x, y)), lower = power / a / f.value;
  double upper = 1 - lower, rate = -f.log_slope;
  if (lower > 0.9 && a < 1)
    upper = eddy_small_upper_tail(
        a, b, x, a * eddy_log_share(x, y) + eddy_log_rising(b, a) - eddy_log_rising(1, a));
  if (da) rate += eddy_log_share(x, y) + (eddy_psi(0, a + b) - eddy_psi(0, a + 1));
  if (db) rate += eddy_log_share(y, x) + (eddy_psi(0, a + b) - eddy_psi(0, b));
  return (eddy_tails){lower > 0.9 ? 1 - upper : lower, upper, power, lower * rate};
}

/* One of da and db may be 1, and asks for that slope. */
EDDY_OUTLINED eddy_tails eddy_beta_tails(double a, double b, double x, double y, double da,
                                         double db) {
  if (!(a >= 0 && b >= 0 && x >= 0 && y >= 0) || (a == b && (a == 0 || a == EDDY_INFINITY)))
    return eddy_flat_tails(EDDY_NAN);
  if (x == 0 || y == 0) return eddy_flat_tails(y == 0);
  if (a == 0 || b == 0 || a + b == EDDY_INFINITY) return (eddy_tails){a<b, a> b, 0, EDDY_NAN};
  if (eddy_beta_gap(a, b, x, y) > x - y) return eddy_lower_beta_tail(a, b, x, y, da, db);
  eddy_tails mirror = eddy_lower_beta_tail(b, a, y, x, db, da);
  return (eddy_tails){mirror.upper, mirror.lower, mirror.density, -mirror.slope};
}

/* The x of the gamma distribution (b is 0), or the x / (1 - x) of the beta distribution, that has
   these tails. The logarithm of a tail is concave in that of this number, so Newton's method
   converges from anywhere. A step that overshoots by far is halved. */
EDDY_OUTLINED double eddy_invert_tails(double a, double b, double lower, double upper) {
  if (lower == 0 || upper == 0) return lower == 0 ? 0 : EDDY_INFINITY;
  double scale = b ? eddy_log_rising(1, a) - eddy_log_rising(b, a) : eddy_log_rising(1, a);
  double near = __builtin_exp((eddy_log_share(lower, upper) + scale) / a);
  if (near * (a + b + 1) < 1e-17) return near;
  if (b) {
    scale = eddy_log_rising(1, b) - eddy_log_rising(a, b);
    near = __builtin_exp((eddy_log_share(upper, lower) + scale) / b);
    if (near * (a + b + 1) < 1e-17) return 1 / near;
  }
  double from = b ? a / b : a, step = 0, before = 0;
  for (int trip = 0; trip < 1000; trip++) {
    double z = from * __builtin_exp(step);
    eddy_tails at =
        b ? eddy_beta_tails(a, b, z / (1 + z), 1 / (1 + z), 0, 0) : eddy_gamma_tails(a, z, 0);
    double tail = lower < upper ? at.lower : at.upper;
    double miss = __builtin_log((lower < upper ? lower : upper) / tail);
    if (!(tail > 0 && at.density > 0) || (before < 0 && miss > 20)) {
      step /= 2;
      continue;
    }
    from = z;
    before = miss;
    step = (lower < upper ? miss : -miss) * (tail / at.density);
    if (__builtin_fabs(miss) < 1e-10 || __builtin_fabs(step) < 1e-15)
      return from * __builtin_exp(step);
    step = __builtin_fmax(__builtin_fmin(step, 700), -700);
  }
  return EDDY_NAN;
}

EDDY_OUTLINED double eddy_gamma_quantile(double a, double lower, double upper) {
  if (!(a >= 0 && a < EDDY_INFINITY && lower >= 0 && upper >= 0)) return EDDY_NAN;
  return a == 0 && lower > 0 && upper > 0 ? EDDY_NAN : eddy_invert_tails(a, 0, lower, upper);
}

EDDY_OUTLINED double eddy_beta_quantile(double a, double b, double lower, double upper) {
  if (!(a > 0 && b > 0 && a + b < EDDY_INFINITY && lower >= 0 && upper >= 0)) return EDDY_NAN;
  double odds = eddy_invert_tails(a, b, lower, upper);
  return odds < 1 ? odds / (1 + odds) : 1 / (1 + 1 / odds);
}

/* Student's distribution function, and its inverse. */
EDDY_OUTLINED double eddy_student(double df, double t) {
  if (!(df > 0) || t != t) return EDDY_NAN;
  if (df > 1e30) return __builtin_erfc(-t / __builtin_sqrt(2)) / 2;
  double odds = t * t / df, tails;
  if (odds > 1e100) /* the first term of the series, in a form that does not overflow */
    tails = __builtin_pow(__builtin_sqrt(df) / __builtin_fabs(t), df) /
            (df / 2 * eddy_beta(df / 2, 0.5));
  else
    tails = eddy_beta_tails(0.5, df / 2, odds / (1 + odds), 1 / (1 + odds), 0, 0).upper;
  return t < 0 ? tails / 2 : 1 - tails / 2;
}

EDDY_OUTLINED double eddy_student_quantile(double df, double p) {
  if (!(df > 0 && p >= 0 && p <= 1)) return EDDY_NAN;
  double tails = 2 * (p < 0.5 ? p : 1 - p), size;
  if (df > 1e30) return __builtin_copysign(__builtin_sqrt(2) * eddy_inverse_erfc(tails), p - 0.5);
  size = __builtin_pow(tails * df / 2 * eddy_beta(df / 2, 0.5), -1 / df);
  if (size < 1e50) size = __builtin_sqrt(eddy_invert_tails(0.5, df / 2, 1 - tails, tails));
  return __builtin_copysign(size * __builtin_sqrt(df), p - 0.5);
}

/* The integral of e^(-x t) / t^n from 1 on, for an integer n. Derivatives need the negative ones.
 */
EDDY_OUTLINED double eddy_exponential_integral(double n, double x) {
  if (!(x >= 0 && n > -100) || n != __builtin_floor(n)) return EDDY_NAN;
  if (x == 0) return n > 1 ? 1 / (n - 1) : EDDY_INFINITY;
  if (x > 750) return 0;
  double sum = 0, term = 1;
  if (n <= 0) {
    for (int k = 0; k <= -n; k++) sum = (__builtin_exp(-x) + k * sum) / x;
    return sum;
  }
  if (x > 1 || n > 20) return __builtin_exp(-x) / eddy_gamma_fraction(1 - n, x).value;
  for (int k = 0; k < 24; k++) {
    sum += k == n - 1 ? term * (eddy_psi(0, n) - __builtin_log(x)) : term / (n - 1 - k);
    term *= -x / (k + 1);
  }
  return sum;
}

/* The principal value of the integral of e^t / t up to x. */
EDDY_OUTLINED double eddy_rising_integral(double x) {
  if (!(x > 0)) return -eddy_exponential_integral(1, -x);
  if (x > 750) return EDDY_INFINITY;
  double sum = 0, term = 1;
  if (x > 40) {
    for (int k = 1; k <= 40; k++) {
      sum += term;
      term *= k / x;
    }
    return __builtin_exp(x / 2) * (sum / x) * __builtin_exp(x / 2);
  }
  for (int k = 1; term > 1e-17 * sum; k++) {
    term *= x / k;
    sum += term / k;
  }
  return 0.5772156649015329 + __builtin_log(x) + sum;
}

#endif
