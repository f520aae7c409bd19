/* The domains of scalar_ops.h as lists: EDDY_FOR_<domain>(X, ...) is X(id, suffix, type, ...) for
   each of its dtypes. */
#ifndef EDDY_RUNTIME_DOMAINS_H
#define EDDY_RUNTIME_DOMAINS_H

#include "runtime/value.h"

#define EDDY_FOR_BOOL(X, ...) X(BOOL, b8, uint8_t, __VA_ARGS__)
#define EDDY_FOR_INT64(X, ...) X(I64, i64, int64_t, __VA_ARGS__)
#define EDDY_FOR_FLOAT(X, ...) X(F32, f32, float, __VA_ARGS__) X(F64, f64, double, __VA_ARGS__)
#define EDDY_FOR_INTEGER(X, ...)                                                                   \
  X(I8, i8, int8_t, __VA_ARGS__)                                                                   \
  X(U8, u8, uint8_t, __VA_ARGS__)                                                                  \
  X(I16, i16, int16_t, __VA_ARGS__)                                                                \
  X(U16, u16, uint16_t, __VA_ARGS__)                                                               \
  X(I32, i32, int32_t, __VA_ARGS__)                                                                \
  X(U32, u32, uint32_t, __VA_ARGS__)                                                               \
  X(I64, i64, int64_t, __VA_ARGS__)                                                                \
  X(U64, u64, uint64_t, __VA_ARGS__)
#define EDDY_FOR_BITS(X, ...) EDDY_FOR_BOOL(X, __VA_ARGS__) EDDY_FOR_INTEGER(X, __VA_ARGS__)
#define EDDY_FOR_NUMERIC(X, ...) EDDY_FOR_INTEGER(X, __VA_ARGS__) EDDY_FOR_FLOAT(X, __VA_ARGS__)
#define EDDY_FOR_ALL(X, ...) EDDY_FOR_BOOL(X, __VA_ARGS__) EDDY_FOR_NUMERIC(X, __VA_ARGS__)

#endif
