/* What reductions need to know of a scalar operation, for kernels and the code generator alike. */
#ifndef EDDY_RUNTIME_IDENTITY_H
#define EDDY_RUNTIME_IDENTITY_H

#include <math.h>

#include "runtime/scalar_ops.h"
#include "runtime/value.h"

/* The value that NumPy's reduction starts from; false if it starts from the first element. */
static inline bool eddy_reduce_identity(eddy_scalar_op op, eddy_dtype dtype, eddy_slot *out_value) {
  int value = 0;
  switch (op) {
  case EDDY_SCALAR_ADD:
  case EDDY_SCALAR_BITWISE_OR:
  case EDDY_SCALAR_BITWISE_XOR:
  case EDDY_SCALAR_GCD:
  case EDDY_SCALAR_HYPOT: break;
  case EDDY_SCALAR_MULTIPLY: value = 1; break;
  case EDDY_SCALAR_BITWISE_AND: value = dtype == EDDY_BOOL ? 1 : -1; break;
  case EDDY_SCALAR_LOGADDEXP:
    if (dtype == EDDY_F32) out_value->f32 = -INFINITY;
    if (dtype == EDDY_F64) out_value->f64 = -INFINITY;
    return true;
  default: return false;
  }
#define EDDY_SET(id, suffix, type, ...)                                                            \
  if (dtype == EDDY_##id) out_value->suffix = (type)value;
  EDDY_DTYPES(EDDY_SET)
#undef EDDY_SET
  return true;
}

/* Whether it picks one of its operands, so that meeting an element twice does no harm. */
static inline bool eddy_is_extremum(eddy_scalar_op op) {
  return op == EDDY_SCALAR_MAXIMUM || op == EDDY_SCALAR_MINIMUM || op == EDDY_SCALAR_FMAX ||
         op == EDDY_SCALAR_FMIN;
}

/* The identity; for a maximum or a minimum, what no element can lose against. */
static inline eddy_slot eddy_reduce_start(eddy_scalar_op op, eddy_dtype dtype) {
  eddy_slot start = {0};
  if (eddy_reduce_identity(op, dtype, &start)) return start;
  bool is_least = op == EDDY_SCALAR_MAXIMUM;
  const eddy_dtype_info *info = &eddy_dtypes[dtype];
  int64_t whole = info->kind == 'i'    ? INT64_MAX >> (64 - 8 * info->size) ^ -(int64_t)is_least
                  : dtype == EDDY_BOOL ? !is_least
                                       : -(int64_t)!is_least;
#define EDDY_SET(id, suffix, type, ...)                                                            \
  if (dtype == EDDY_##id) start.suffix = (type)whole;
  EDDY_DTYPES(EDDY_SET)
#undef EDDY_SET
  if (dtype == EDDY_F32) start.f32 = is_least ? -INFINITY : INFINITY;
  if (dtype == EDDY_F64) start.f64 = is_least ? -INFINITY : INFINITY;
  return start;
}

#endif
