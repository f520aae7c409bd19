/* Sums, maxima and minima of contiguous elements. Each keeps many partial results side by side,
   which vectorises without asking the compiler to rearrange floats. */
#include "runtime/domains.h"
#include "runtime/loops.h"
#include "runtime/scalar.h"
#include "runtime/vectorize.h"

/* Folds whole groups of `width` elements into `result`, and moves past them. */
#define FOLD_GROUPS(type, function, width)                                                         \
  if (count >= (int64_t)(width)) {                                                                 \
    type lanes[width];                                                                             \
    memcpy(lanes, x, sizeof lanes);                                                                \
    for (x += (width), count -= (width); count >= (int64_t)(width);                                \
         x += (width), count -= (width)) {                                                         \
      EDDY_ROLLED                                                                                  \
      for (size_t j = 0; j < (width); j++) lanes[j] = function(lanes[j], x[j]);                    \
    }                                                                                              \
    _Pragma("GCC unroll 8") for (size_t half = (width) / 2; half > 0; half /= 2) {                 \
      EDDY_ROLLED                                                                                  \
      for (size_t j = 0; j < half; j++) lanes[j] = function(lanes[j], lanes[j + half]);            \
    }                                                                                              \
    result = function(result, lanes[0]);                                                           \
  }

#define DEFINE_FOLD(dtype, suffix, type, name)                                                     \
  EDDY_HOT static void name##_##suffix(int64_t count, void *total, const void *elements) {         \
    const type *x = elements;                                                                      \
    type result = *(type *)total;                                                                  \
    FOLD_GROUPS(type, eddy_##name##_##suffix, 128 / sizeof(type))                                  \
    for (int64_t i = 0; i < count; i++) result = eddy_##name##_##suffix(result, x[i]);             \
    *(type *)total = result;                                                                       \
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
  case EDDY_SCALAR_BITWISE_AND: return dtype == EDDY_BOOL ? minima[dtype] : NULL;
  default: return NULL;
  }
}
