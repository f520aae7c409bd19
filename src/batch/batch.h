/* Batching: code for one item becomes code for many, whose values have a leading axis with a *lane*
   for each. What is the same in all lanes is computed once. It works on a module that is being
   built, so gradients see the result. Both functions free the module's scratch. */
#ifndef EDDY_BATCH_BATCH_H
#define EDDY_BATCH_BATCH_H

#include "autodiff/autodiff.h"

/* Carries many directions through a span that forward mode has just changed, and that ends where
   the builder stands. Each of `seeds` is the tangent that it was given, and `batches` has an array
   with one in each of the `lanes`, which are at least one. `values` are replaced by their batches.
 */
typedef struct {
  eddy_value *lanes;
  eddy_value *const *seeds, *const *batches;
  int count;
} eddy_directions;

void eddy_batch_directions(eddy_builder *b, eddy_node_span span, eddy_directions directions,
                           eddy_value **values, int count);

/* Replaces some scalars and arrays of the body of a counted loop, which the builder stands behind,
   with what they are on all its trips, of which there is at least one. That is a list for each.
   But where a matrix would be read on every trip, or with `always`, the loop is batched if it can
   be, and each is then an array. */
void eddy_collect_trips(eddy_builder *b, eddy_node *loop, bool always, eddy_value **values,
                        int count);

#endif
