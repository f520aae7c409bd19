/* Affine expressions: integers that are a multiple of another value plus a constant. */
#ifndef EDDY_ANALYSIS_AFFINE_H
#define EDDY_ANALYSIS_AFFINE_H

#include "ir/access.h"

/* Whether a - b is a constant, as in x[i : i + 3], if both wrap around. */
bool eddy_constant_difference(const eddy_value *a, const eddy_value *b, int64_t *out_difference);

/* How an int64 changes from one trip of a loop to the next. */
typedef enum { EDDY_IRREGULAR, EDDY_INVARIANT, EDDY_AFFINE } eddy_evolution;

/* Scalar evolution: by value, in the scratch arena, for the loop whose body holds it directly. What
   is not irregular there is the trip, or a cast, a sum, a difference or a product. */
const eddy_evolution *eddy_find_evolutions(eddy_module *module);

static inline eddy_evolution eddy_evolution_in(const eddy_evolution *evolutions,
                                               const eddy_block *body, const eddy_value *value) {
  if (value->type.dtype != EDDY_I64 || !eddy_is_scalar(value->type)) return EDDY_IRREGULAR;
  return value->block == body ? evolutions[value->id] : EDDY_INVARIANT;
}

/* The same for a value anywhere in a loop's body, by a bounded walk. */
eddy_evolution eddy_evolution_within(const eddy_node *loop, const eddy_value *value);
/* Whether the value is the loop's trip plus something invariant. */
bool eddy_counts_trips(const eddy_node *loop, const eddy_value *value);

#endif
