/* eddy_fold_<op>_<suffix>(lanes, count) combines the float accumulators of a vector loop. `count`
   is a constant power of two, from 16 bytes up to EDDY_MOST_LANES. Written with scalars, this
   becomes branches. */
#ifndef EDDY_RUNTIME_LANES_H
#define EDDY_RUNTIME_LANES_H

#include "runtime/inline.h"

enum { EDDY_MOST_LANES = 64 };

#define EDDY_BLEND(mask, a, b)                                                                     \
  (quad)(((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b)))

#define EDDY_DEFINE_FOLD(name, S, T, merged, ...)                                                  \
  EDDY_INLINE T eddy_fold_##name##_##S(const T *lanes, int count) {                                \
    typedef T quad __attribute__((vector_size(16), aligned(sizeof(T)), may_alias));                \
    int left = count * (int)sizeof(T) / 16;                                                        \
    quad parts[EDDY_MOST_LANES * sizeof(T) / 16], a, b;                                            \
    EDDY_UNROLLED for (int i = 0; i < left; i++) parts[i] = ((const quad *)lanes)[i];              \
    EDDY_UNROLLED for (int i = left - 1; i > 0; i--) {                                             \
      int into = 2 * i >= left ? i - left / 2 : 4 * i >= left ? i - left / 4 : 0;                  \
      a = parts[into];                                                                             \
      b = parts[i];                                                                                \
      parts[into] = merged;                                                                        \
    }                                                                                              \
    a = parts[0];                                                                                  \
    __VA_ARGS__ return a[0];                                                                       \
  }

/* For accumulators. These wait less than those of scalar.h, and vectorise as well where `a` is
   no selection itself. */
#define EDDY_DEFINE_RUNNING(S, T)                                                                  \
  EDDY_INLINE T eddy_running_maximum_##S(T a, T b) { return a != a || a > b ? a : b; }             \
  EDDY_INLINE T eddy_running_minimum_##S(T a, T b) { return a != a || a < b ? a : b; }
EDDY_DEFINE_RUNNING(f32, float)
EDDY_DEFINE_RUNNING(f64, double)

/* `a` where the mask is all ones, and `b` where it is 0. Of a chain of selections that test one
   another's results, compilers make branches. */
#define EDDY_DEFINE_MASKED(S, T, U)                                                                \
  EDDY_INLINE T eddy_masked_##S(U mask, T a, T b) {                                                \
    union {                                                                                        \
      T real;                                                                                      \
      U bits;                                                                                      \
    } x = {a}, y = {b};                                                                            \
    y.bits = (x.bits & mask) | (y.bits & ~mask);                                                   \
    return y.real;                                                                                 \
  }
EDDY_DEFINE_MASKED(f32, float, uint32_t)
EDDY_DEFINE_MASKED(f64, double, uint64_t)

/* A long sum is taken in short runs, whose sums go to a wide sum: a float64 for float32, and for
   float64 a compensated sum, whose low part gathers what each addition has lost (TwoSum). */
EDDY_INLINE double eddy_sum_error(double a, double b) {
  double sum = a + b, of_b = sum - a;
  return (a - (sum - of_b)) + (b - of_b);
}

EDDY_INLINE double eddy_compensated(double high, double low) {
  return low == low ? high + low : high; /* an infinity makes the low part NaN */
}

#define EDDY_DEFINE_FOLDS(name, merged)                                                            \
  EDDY_DEFINE_FOLD(name, f32, float, merged, b = (quad){a[2], a[3], a[0], a[1]}; a = merged;       \
                   b = (quad){a[1], a[0], a[3], a[2]}; a = merged;)                                \
  EDDY_DEFINE_FOLD(name, f64, double, merged, b = (quad){a[1], a[0]}; a = merged;)

EDDY_DEFINE_FOLDS(add, (a + b))
EDDY_DEFINE_FOLDS(multiply, (a * b))
EDDY_DEFINE_FOLDS(maximum, EDDY_BLEND((a > b) | (a != a), a, b))
EDDY_DEFINE_FOLDS(minimum, EDDY_BLEND((a < b) | (a != a), a, b))

#endif
