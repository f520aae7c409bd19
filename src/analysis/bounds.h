/* Value range analysis: the least and the most that an integer may be, as far as the few nodes
   before it tell. These are constants, for every run. A relation between two values is for
   analysis/affine.h, and a size that is one constant is inferred with the types. */
#ifndef EDDY_ANALYSIS_BOUNDS_H
#define EDDY_ANALYSIS_BOUNDS_H

#include "ir/access.h"

typedef struct {
  int64_t least, most;
} eddy_bounds;

/* For an int64 scalar. Good for removing Python's checks, but never a check that guards memory: it
   takes sizes to be far below 2^63. */
eddy_bounds eddy_bounds_of(const eddy_value *value);

/* The same, with nothing taken for granted. */
eddy_bounds eddy_certain_bounds_of(const eddy_value *value);

/* The bounds of a sum, a difference or a product; false if that may overflow. */
bool eddy_combine_bounds(eddy_op op, eddy_bounds a, eddy_bounds b, eddy_bounds *out_bounds);

/* The same scalar, but for conversions between Python's kind and NumPy's. */
eddy_value *eddy_plain(eddy_value *value);

#endif
