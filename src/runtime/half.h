/* IEEE binary16, held as its 16 bits. Generated code includes this file. */
#ifndef EDDY_RUNTIME_HALF_H
#define EDDY_RUNTIME_HALF_H

#include "runtime/inline.h"

typedef union {
  double real;
  uint64_t bits;
} eddy_double_bits;

/* What separates the two formats: bits of the fraction, and the biases of the exponent. */
enum { EDDY_HALF_SHIFT = 52 - 10, EDDY_HALF_REBIAS = (1023 - 15) << 10 };

/* To the nearest, and to the even one at a tie. */
EDDY_INLINE uint16_t eddy_half_from_double(double x) {
  double size = __builtin_fabs(x);
  uint64_t bits = (eddy_double_bits){size}.bits, odd = bits >> EDDY_HALF_SHIFT & 1;
  uint64_t normal = ((bits + (1ULL << (EDDY_HALF_SHIFT - 1)) - 1 + odd) >> EDDY_HALF_SHIFT);
  /* The last bit of 2^28 is worth 2^-24, so this sum rounds a subnormal. */
  uint64_t tiny = (eddy_double_bits){size + 0x1p28}.bits & 0x7ff;
  uint64_t half = size < 0x1p-14 ? tiny
                  : size < 65520 ? normal - EDDY_HALF_REBIAS
                  : size == size ? 0x7c00
                                 : 0x7e00;
  return (uint16_t)(half | ((eddy_double_bits){x}.bits >> 48 & 0x8000));
}

EDDY_INLINE double eddy_half_to_double(uint16_t half) {
  int32_t rest = half & 0x7fff;
  uint64_t bits = (uint64_t)(rest + EDDY_HALF_REBIAS) << EDDY_HALF_SHIFT;
  double size = rest < 0x400     ? rest * 0x1p-24
                : rest < 0x7c00  ? (eddy_double_bits){.bits = bits}.real
                : rest == 0x7c00 ? __builtin_inf()
                                 : __builtin_nan("");
  return half & 0x8000 ? -size : size;
}

#endif
