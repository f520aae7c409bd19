/* Elementary functions, for runtime/scalar.h. */
#ifndef EDDY_RUNTIME_ELEMENTARY_H
#define EDDY_RUNTIME_ELEMENTARY_H

#include <stdint.h>

#define EDDY_INLINE static inline __attribute__((always_inline, unused))

EDDY_INLINE uint64_t eddy_bits_f64(double a) {
  return (union {
           double real;
           uint64_t bits;
         }){.real = a}
      .bits;
}
EDDY_INLINE double eddy_from_bits_f64(uint64_t a) {
  return (union {
           double real;
           uint64_t bits;
         }){.bits = a}
      .real;
}
EDDY_INLINE double eddy_exp_f64(double a) { return __builtin_exp(a); }
EDDY_INLINE float eddy_exp_f32(float a) { return __builtin_expf(a); }
EDDY_INLINE double eddy_log_f64(double a) { return __builtin_log(a); }
EDDY_INLINE float eddy_log_f32(float a) { return __builtin_logf(a); }
EDDY_INLINE double eddy_tanh_f64(double a) { return __builtin_tanh(a); }
EDDY_INLINE float eddy_tanh_f32(float a) { return __builtin_tanhf(a); }
EDDY_INLINE double eddy_log1p_f64(double a) { return __builtin_log1p(a); }
EDDY_INLINE float eddy_log1p_f32(float a) { return __builtin_log1pf(a); }
EDDY_INLINE double eddy_expm1_f64(double a) { return __builtin_expm1(a); }
EDDY_INLINE float eddy_expm1_f32(float a) { return __builtin_expm1f(a); }
EDDY_INLINE double eddy_sin_f64(double a) { return __builtin_sin(a); }
EDDY_INLINE float eddy_sin_f32(float a) { return __builtin_sinf(a); }
EDDY_INLINE double eddy_cos_f64(double a) { return __builtin_cos(a); }
EDDY_INLINE float eddy_cos_f32(float a) { return __builtin_cosf(a); }
#endif
