/* What the parts of batching share. */
#ifndef EDDY_BATCH_VARIATION_H
#define EDDY_BATCH_VARIATION_H

#include "autodiff/analysis.h"
#include "batch/batch.h"

typedef enum {
  EDDY_SAME_IN_ALL,
  EDDY_BATCHED,
  /* A part of a stored array, whose position differs. It has no batch: each lane picks it anew. */
  EDDY_PICKED,
} eddy_variation;

typedef struct {
  eddy_builder *b;
  eddy_analysis analysis;
  eddy_value *lanes;
  const eddy_value *trip; /* the number of the lane; NULL for directions */
  uint8_t *variations;    /* by value, as the next two are */
  eddy_value **batches, **in_lane;
} eddy_batcher;

static inline eddy_variation eddy_variation_of(const eddy_batcher *s, const eddy_value *value) {
  return value->id < s->analysis.id_count ? s->variations[value->id] : EDDY_SAME_IN_ALL;
}

static inline bool eddy_is_stored(const eddy_batcher *s, const eddy_value *value) {
  return eddy_info_of(&s->analysis, value)->group->stored;
}

/* ---- variation.c ---- */

/* Spreads the variation of the seeds, and returns whether the span can be batched. */
bool eddy_find_variation(eddy_batcher *s, bool *out_shares_matrix);
/* Whether a node has an operand that varies, or changes memory that does. */
bool eddy_has_varying_operand(const eddy_batcher *s, const eddy_node *node);
/* Whether the lanes must do a node one after another. */
bool eddy_goes_by_lane(const eddy_batcher *s, const eddy_node *node);

/* ---- rules.c ---- */

/* Whether eddy_batch_node takes a node without blocks that has a varying operand. */
bool eddy_has_batch_rule(const eddy_batcher *s, const eddy_node *node);
/* Builds it for all lanes, and gives the batch of its result, if it has one. */
eddy_value *eddy_batch_node(const eddy_batcher *s, const eddy_node *node);
/* The batch of any value; it may be read-only if the value does not vary. */
eddy_value *eddy_batch_of(const eddy_batcher *s, eddy_value *value);

static inline eddy_type eddy_batched_type(eddy_type type) {
  return (eddy_type){EDDY_ARRAY, type.dtype, (uint8_t)(type.rank + 1), type.depth};
}

#endif
