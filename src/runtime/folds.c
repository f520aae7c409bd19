/* Sums, maxima and minima of contiguous elements. Each keeps many partial results side by side,
   which vectorises without asking the compiler to rearrange floats. */
#include "runtime/domains.h"
#include "runtime/loops.h"
#include "runtime/scalar.h"
#include "runtime/vectorize.h"

enum { VECTOR_BYTES = 32, VECTORS = 4 };

#define EACH_LANE EDDY_ROLLED for (int j = 0; j < LANES; j++)

/* Each loop over lanes is one vector instruction, and so the partial results stay in registers. */
#define DEFINE_FOLD(dtype, suffix, type, name)                                                     \
  EDDY_HOT static void name##_##suffix(int64_t count, void *total, const void *elements) {         \
    enum { LANES = VECTOR_BYTES / sizeof(type), GROUP = VECTORS * LANES };                         \
    const type *x = elements, *end = x + count;                                                    \
    type result = *(type *)total, lanes[VECTORS][LANES];                                           \
    if (count >= GROUP) {                                                                          \
      EDDY_UNROLLED for (int k = 0; k < VECTORS; k++, x += LANES) {                                \
        EACH_LANE lanes[k][j] = x[j];                                                              \
      }                                                                                            \
      while (end - x >= GROUP) {                                                                   \
        EDDY_UNROLLED for (int k = 0; k < VECTORS; k++, x += LANES) {                              \
          EACH_LANE lanes[k][j] = eddy_##name##_##suffix(lanes[k][j], x[j]);                       \
        }                                                                                          \
      }                                                                                            \
      EDDY_UNROLLED for (int k = 1; k < VECTORS; k++) {                                            \
        EACH_LANE lanes[0][j] = eddy_##name##_##suffix(lanes[0][j], lanes[k][j]);                  \
      }                                                                                            \
      EACH_LANE result = eddy_##name##_##suffix(result, lanes[0][j]);                              \
    }                                                                                              \
    EDDY_ROLLED for (; x < end; x++) result = eddy_##name##_##suffix(result, *x);                  \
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
