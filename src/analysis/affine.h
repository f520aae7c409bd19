/* Affine expressions: integers that are a multiple of another value plus a constant. */
#ifndef EDDY_ANALYSIS_AFFINE_H
#define EDDY_ANALYSIS_AFFINE_H

#include "ir/access.h"

/* Whether a - b is a constant, as in x[i : i + 3], if both wrap around. */
bool eddy_constant_difference(const eddy_value *a, const eddy_value *b, int64_t *out_difference);

#endif
