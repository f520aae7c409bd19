/* The inner loops of convolution, for each float dtype and the vectors that the CPU turns out to
   have. */
#include "runtime/convolution.h"
#include "runtime/gemm.h"

enum { EPILOGUE_VECTORS = 8 };

#define EDDY_TARGET
#define EDDY_VECTOR_BYTES 16
#define EDDY_REAL float
#define EDDY_NAMED(name) name##_f32
#include "runtime/convolution.inc"
#define EDDY_REAL double
#define EDDY_NAMED(name) name##_f64
#include "runtime/convolution.inc"
#undef EDDY_TARGET
#undef EDDY_VECTOR_BYTES

#ifdef __x86_64__
#define EDDY_TARGET __attribute__((target("avx2,fma")))
#define EDDY_TARGET_HAS_FMA
#define EDDY_VECTOR_BYTES 32
#define EDDY_REAL float
#define EDDY_NAMED(name) name##_f32_avx2
#include "runtime/convolution.inc"
#define EDDY_REAL double
#define EDDY_NAMED(name) name##_f64_avx2
#include "runtime/convolution.inc"
#endif

const eddy_convolution_loops *eddy_convolution_loops_for(eddy_dtype dtype) {
#ifdef __x86_64__
  if (eddy_has_avx2()) return dtype == EDDY_F32 ? &loops_f32_avx2 : &loops_f64_avx2;
#endif
  return dtype == EDDY_F32 ? &loops_f32 : &loops_f64;
}
