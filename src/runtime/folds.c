/* Sums, maxima and minima of contiguous elements. Each keeps many partial results side by side,
   which vectorises without asking the compiler to rearrange floats. */
#include "runtime/domains.h"
#include "runtime/loops.h"
#include "runtime/scalar.h"
#include "runtime/vectorize.h"

enum { VECTOR_BYTES = 32 };

/* One vector instruction. Written so, the partial results stay in registers. */
#define FOLD_LANES(function, lanes, x)                                                             \
  EDDY_ROLLED for (int j = 0; j < LANES; j++)(lanes)[j] = function((lanes)[j], (x)[j])

#define DEFINE_FOLD(dtype, suffix, type, name)                                                     \
  EDDY_HOT static void name##_##suffix(int64_t count, void *accumulator, const void *elements) {   \
    enum { LANES = VECTOR_BYTES / sizeof(type) };                                                  \
    enum { SECOND = LANES, THIRD = 2 * LANES, FOURTH = 3 * LANES, GROUP = 4 * LANES };             \
    const type *x = elements;                                                                      \
    type result, a[LANES], b[LANES], c[LANES], d[LANES];                                           \
    if (count >= GROUP) {                                                                          \
      for (int j = 0; j < LANES; j++)                                                              \
        a[j] = x[j], b[j] = x[SECOND + j], c[j] = x[THIRD + j], d[j] = x[FOURTH + j];              \
      for (x += GROUP, count -= GROUP; count >= GROUP; x += GROUP, count -= GROUP) {               \
        FOLD_LANES(eddy_##name##_##suffix, a, x);                                                  \
        FOLD_LANES(eddy_##name##_##suffix, b, x + SECOND);                                         \
        FOLD_LANES(eddy_##name##_##suffix, c, x + THIRD);                                          \
        FOLD_LANES(eddy_##name##_##suffix, d, x + FOURTH);                                         \
      }                                                                                            \
      FOLD_LANES(eddy_##name##_##suffix, a, b);                                                    \
      FOLD_LANES(eddy_##name##_##suffix, c, d);                                                    \
      FOLD_LANES(eddy_##name##_##suffix, a, c);                                                    \
      for (; count >= LANES; x += LANES, count -= LANES) {                                         \
        FOLD_LANES(eddy_##name##_##suffix, a, x);                                                  \
      }                                                                                            \
      result = a[0];                                                                               \
      for (int j = 1; j < LANES; j++) result = eddy_##name##_##suffix(result, a[j]);               \
    } else {                                                                                       \
      result = *x++, count--;                                                                      \
    }                                                                                              \
    for (int64_t i = 0; i < count; i++) result = eddy_##name##_##suffix(result, x[i]);             \
    *(type *)accumulator = eddy_##name##_##suffix(*(type *)accumulator, result);                   \
  }
EDDY_FOR_NUMERIC(DEFINE_FOLD, add)
EDDY_FOR_NUMERIC(DEFINE_FOLD, maximum)
EDDY_FOR_NUMERIC(DEFINE_FOLD, minimum)

#define AS_ENTRY(dtype, suffix, type, name) [EDDY_##dtype] = name##_##suffix,

eddy_fold *eddy_fold_for(eddy_scalar_op op, eddy_dtype dtype) {
  static eddy_fold *const sums[] = {maximum_u8, EDDY_FOR_NUMERIC(AS_ENTRY, add)};
  static eddy_fold *const maxima[] = {maximum_u8, EDDY_FOR_NUMERIC(AS_ENTRY, maximum)};
  static eddy_fold *const minima[] = {minimum_u8, EDDY_FOR_NUMERIC(AS_ENTRY, minimum)};
  switch (op) {
  case EDDY_SCALAR_ADD: return sums[dtype];
  case EDDY_SCALAR_MAXIMUM: return maxima[dtype];
  case EDDY_SCALAR_MINIMUM: return minima[dtype];
  case EDDY_SCALAR_BITWISE_OR: return dtype == EDDY_BOOL ? maxima[dtype] : NULL;
  case EDDY_SCALAR_MULTIPLY:
  case EDDY_SCALAR_BITWISE_AND: return dtype == EDDY_BOOL ? minima[dtype] : NULL;
  default: return NULL;
  }
}
