/* What the headers that generated code inlines have in common. */
#ifndef EDDY_RUNTIME_INLINE_H
#define EDDY_RUNTIME_INLINE_H

#include <stdbool.h>
#include <stdint.h>

#define EDDY_INLINE static inline __attribute__((always_inline, unused))

/* Before a loop of at most 32 trips, whose count is a constant once its function is inlined. */
#ifdef __clang__
#define EDDY_UNROLLED _Pragma("clang loop unroll(full)")
#else
#define EDDY_UNROLLED _Pragma("GCC unroll 32")
#endif

/* Before a loop that is often of at most four trips, but may be of any. */
#ifdef __clang__
#define EDDY_OFTEN_SHORT
#else
#define EDDY_OFTEN_SHORT _Pragma("GCC unroll 4")
#endif

/* a * b + c, fused where the target can. Nothing is fused implicitly, since a user's product has to
   round as NumPy's does: these are for sums of products and elementary functions. */
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define EDDY_HAS_FMA
EDDY_INLINE double eddy_madd_f64(double a, double b, double c) { return __builtin_fma(a, b, c); }
EDDY_INLINE float eddy_madd_f32(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
#else
EDDY_INLINE double eddy_madd_f64(double a, double b, double c) { return a * b + c; }
EDDY_INLINE float eddy_madd_f32(float a, float b, float c) { return a * b + c; }
#endif

EDDY_INLINE int64_t eddy_least(int64_t a, int64_t b) { return a < b ? a : b; }

/* The greatest common divisor. */
static inline uint64_t eddy_euclid(uint64_t a, uint64_t b) {
  while (b) {
    uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/* The size of the fewest equal tiles, none above `most`, that cover `count`. Always a constant. */
EDDY_INLINE int eddy_tile_size(int64_t count, int most) {
  if (!__builtin_constant_p(count) || count < 1) return most;
  int64_t tiles = (count + most - 1) / most;
  return (int)((count + tiles - 1) / tiles);
}

/* How many sums each row of a tile may have before the registers run out. */
EDDY_INLINE int eddy_tile_room(int rows) {
#if defined(__AVX512F__) || defined(__aarch64__)
  enum { SUMS = 16 };
#else
  enum { SUMS = 12 };
#endif
  return (int)eddy_least(SUMS / rows, 4);
}

#endif
