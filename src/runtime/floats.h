/* Elements of any float dtype as doubles, for what prints and parses them. */
#ifndef EDDY_RUNTIME_FLOATS_H
#define EDDY_RUNTIME_FLOATS_H

#include <stdlib.h>

#include "runtime/half.h"
#include "runtime/value.h"

/* Index 1 is the imaginary part of a complex number with parts of this dtype. */
static inline double eddy_float_at(const eddy_slot *slot, int index, eddy_dtype dtype) {
  if (dtype == EDDY_F16) return eddy_half_to_double(slot->f16);
  return dtype == EDDY_F32 ? slot->c64[index] : slot->c128[index];
}

static inline eddy_slot eddy_float_slot(double value, eddy_dtype dtype) {
  eddy_slot slot = {.u64 = 0};
  if (dtype == EDDY_F16)
    slot.f16 = eddy_half_from_double(value);
  else if (dtype == EDDY_F32)
    slot.f32 = (float)value;
  else
    slot.f64 = value;
  return slot;
}

/* The value of this dtype that is nearest to a decimal. */
static inline double eddy_read_float(const char *decimal, eddy_dtype dtype) {
  if (dtype == EDDY_F16) return eddy_half_to_double(eddy_half_from_double(strtod(decimal, NULL)));
  return dtype == EDDY_F32 ? strtof(decimal, NULL) : strtod(decimal, NULL);
}

#endif
