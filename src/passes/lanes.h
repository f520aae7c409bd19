/* Outer-loop vectorisation: neighbouring trips run in the lanes of small arrays. Inner loops and
   branches that differ between the lanes run under a mask. */
#ifndef EDDY_PASSES_LANES_H
#define EDDY_PASSES_LANES_H

#include "passes/trips.h"

/* How a value differs from lane to lane. Of a view, that says how its indices do. */
typedef enum { EDDY_UNIFORM, EDDY_CONSECUTIVE, EDDY_VARYING } eddy_spread;

typedef struct {
  const eddy_node *loop;
  uint8_t *spreads; /* by value */
  int count;
} eddy_divergence;

static inline eddy_spread eddy_spread_of(const eddy_divergence *d, const eddy_value *value) {
  return value->id < d->count ? d->spreads[value->id] : EDDY_UNIFORM;
}

/* Whether the lanes may make different numbers of trips, or take different arms. */
bool eddy_diverges(const eddy_divergence *d, const eddy_node *node);

/* divergence.c: false if the body does more than lanes can. Else it tells whether they would pay.
 */
bool eddy_find_divergence(const eddy_node *loop, eddy_divergence *out, bool *out_pays);

/* widen.c: builds the trips from `first_trip` on, one for each lane, and gives what they add to
   each total. They fail with an IndexError or a ValueError if one of them fails, and perhaps if
   not. */
void eddy_build_lanes(eddy_builder *b, const eddy_divergence *d, eddy_value *first_trip,
                      eddy_value *lanes, eddy_value **out_parts);

#endif
