/* Matrix products of every dtype and any strides. Floats use the tiles of runtime/tiles.inc, with
   the vectors that the CPU turns out to have. */
#include "runtime/gemm.h"

#include <string.h>

#include "runtime/inline.h"
#include "runtime/scalar.h"

enum { STREAMED_ROWS = 8, PANEL_DEPTH = 256, PANEL_HEIGHT = 120 };

/* A wide b that overflows the cache is read a few rows at a time, which prefetchers can follow. */
static bool is_streamed(const eddy_product *p) {
  int64_t row_bytes = p->n * eddy_dtypes[p->dtype].size;
  return row_bytes > 256 && p->k * row_bytes > 128 << 10;
}

#define EDDY_TARGET
#define EDDY_VECTOR_BYTES 16
#define EDDY_REAL float
#define EDDY_NAMED(name) name##_f32
#include "runtime/gemm.inc"
#define EDDY_REAL double
#define EDDY_NAMED(name) name##_f64
#include "runtime/gemm.inc"
#undef EDDY_TARGET
#undef EDDY_VECTOR_BYTES

#ifdef __x86_64__
#define EDDY_TARGET __attribute__((target("avx2,fma")))
#define EDDY_TARGET_HAS_FMA
#define EDDY_VECTOR_BYTES 32
#define EDDY_REAL float
#define EDDY_NAMED(name) name##_f32_avx2
#include "runtime/gemm.inc"
#define EDDY_REAL double
#define EDDY_NAMED(name) name##_f64_avx2
#include "runtime/gemm.inc"
#undef EDDY_TARGET
#undef EDDY_TARGET_HAS_FMA
#undef EDDY_VECTOR_BYTES
#endif

/* Signed integers wrap as unsigned ones do, so one loop serves both. */
#define DEFINE_PLAIN_PRODUCT(name, T, W, PLUS)                                                     \
  static void name(const eddy_product *product) {                                                  \
    eddy_product p = *product;                                                                     \
    for (int64_t i = 0; i < p.m; i++) {                                                            \
      const T *a = (const T *)p.a + i * p.a_row, *b = p.b;                                         \
      T(*restrict out) = (T *)p.out + i * p.out_row;                                               \
      if (p.b_col == 1 && p.n >= 8) {                                                              \
        memset(out, 0, (size_t)p.n * sizeof(T));                                                   \
        for (int64_t q = 0; q < p.k; q++)                                                          \
          for (int64_t j = 0; j < p.n; j++)                                                        \
            out[j] PLUS(T)((W)a[q * p.a_col] * b[q * p.b_row + j]);                                \
        continue;                                                                                  \
      }                                                                                            \
      for (int64_t j = 0; j < p.n; j++) {                                                          \
        W sum = 0;                                                                                 \
        for (int64_t q = 0; q < p.k; q++)                                                          \
          sum PLUS(W) a[q * p.a_col] * b[q * p.b_row + j * p.b_col];                               \
        out[j] = (T)sum;                                                                           \
      }                                                                                            \
    }                                                                                              \
  }

DEFINE_PLAIN_PRODUCT(multiply_bool, uint8_t, uint32_t, |=)
DEFINE_PLAIN_PRODUCT(multiply_8, uint8_t, uint32_t, +=)
DEFINE_PLAIN_PRODUCT(multiply_16, uint16_t, uint32_t, +=)
DEFINE_PLAIN_PRODUCT(multiply_32, uint32_t, uint32_t, +=)
DEFINE_PLAIN_PRODUCT(multiply_64, uint64_t, uint64_t, +=)

void eddy_gemm_portable(const eddy_product *product) {
  static void (*const routines[EDDY_DTYPE_COUNT])(const eddy_product *) = {
      [EDDY_BOOL] = multiply_bool, [EDDY_I8] = multiply_8,   [EDDY_U8] = multiply_8,
      [EDDY_I16] = multiply_16,    [EDDY_U16] = multiply_16, [EDDY_I32] = multiply_32,
      [EDDY_U32] = multiply_32,    [EDDY_I64] = multiply_64, [EDDY_U64] = multiply_64,
      [EDDY_F32] = multiply_f32,   [EDDY_F64] = multiply_f64};
  routines[product->dtype](product);
}

void eddy_gemm(const eddy_product *product) {
#ifdef __x86_64__
  bool real = product->dtype == EDDY_F32 || product->dtype == EDDY_F64;
  if (real && eddy_has_avx2()) {
    (product->dtype == EDDY_F32 ? multiply_f32_avx2 : multiply_f64_avx2)(product);
    return;
  }
#endif
  eddy_gemm_portable(product);
}

void eddy_gemm_sweep(const eddy_sweep *sweep) {
#ifdef __x86_64__
  if (eddy_has_avx2()) {
    (sweep->dtype == EDDY_F32 ? sweep_f32_avx2 : sweep_f64_avx2)(sweep);
    return;
  }
#endif
  (sweep->dtype == EDDY_F32 ? sweep_f32 : sweep_f64)(sweep);
}

void eddy_gemm_add(eddy_dtype dtype, int64_t count, void *out, const void *part) {
#define AS_CASE(id, suffix, type, ...)                                                             \
  case EDDY_##id:                                                                                  \
    for (int64_t i = 0; i < count; i++)                                                            \
      ((type *)out)[i] = eddy_add_##suffix(((type *)out)[i], ((const type *)part)[i]);             \
    break;
  switch (dtype) {
    EDDY_DTYPES(AS_CASE)
  default: break;
  }
}
