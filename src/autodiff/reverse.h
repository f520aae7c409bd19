/* Writing the reverse code. Each forward block has one reverse block, which runs once for each of
   its runs, in the opposite order.

   A cotangent has its value's shape, and is a NumPy scalar for a value without axes. It is an
   ordinary immutable value wherever it can be. A *shadow* is an array that cotangents are added to
   in place: for parts of an array, for arrays from outside a block, and for all that is stored to.
   A *forward shadow* is a shadow that the forward code makes, to follow a list or an array by
   reference. */
#ifndef EDDY_AUTODIFF_REVERSE_H
#define EDDY_AUTODIFF_REVERSE_H

#include "autodiff/analysis.h"

/* See ties.c. */
typedef struct {
  eddy_value *met;  /* a 0-d array: whether the run has met a tie */
  double tolerance; /* of the probe; 0 if no rule can meet one */
  eddy_loc loc;
  bool probing;
} eddy_ties;

/* One pass over the span, forward or in reverse. Only the second has `region` and `ties`. */
typedef struct {
  eddy_builder *b;
  eddy_analysis analysis;
  eddy_region *region; /* the one being reversed */
  eddy_node *entry;    /* the span's first node */
  eddy_ties *ties;
} eddy_sweep;

static inline eddy_value_info *eddy_operand_info(const eddy_sweep *r, const eddy_primal_op *primal,
                                                 int i) {
  return eddy_info_of(&r->analysis, primal->node->operands[i]);
}

static inline eddy_value_info *eddy_result_info(const eddy_sweep *r, const eddy_primal_op *primal,
                                                int i) {
  return eddy_info_of(&r->analysis, primal->node->results[i]);
}

/* Some rules store the numbers of elements into a shadow, to see where they go. A float32 holds too
   few bits of a number, so that takes rounds: the marks of one are the bits from `shift` on. */
enum { EDDY_NUMBER_BITS = 48 };
static inline int eddy_mark_bits(eddy_dtype dtype) {
  return dtype == EDDY_F16 ? 10 : dtype == EDDY_F32 ? 24 : 48;
}
eddy_value *eddy_marks(eddy_builder *b, eddy_value *numbers, int shift, eddy_dtype dtype);

/* ---- Forward values in the reverse code (tape.c) ---- */

void eddy_plan_recomputation(const eddy_analysis *analysis);

eddy_cursor eddy_before_primal(const eddy_sweep *r, const eddy_primal_op *primal);
eddy_cursor eddy_after_primal(const eddy_sweep *r, const eddy_primal_op *primal);
/* For a value that the transform adds to the forward code. */
eddy_value_info *eddy_added_info(const eddy_sweep *r, eddy_value *value, eddy_region *region);

/* The same scalar, or the same array whatever it holds by now. */
eddy_value *eddy_recall(eddy_sweep *r, eddy_value_info *info);
/* An operand or result with the elements that it had at the primal op. */
eddy_value *eddy_recall_at(eddy_sweep *r, eddy_value_info *info, eddy_primal_op *primal);
eddy_value *eddy_recall_size(eddy_sweep *r, const eddy_value_info *array, int axis);
/* eddy_shaped with the sizes of a forward array. */
eddy_value *eddy_shaped_as(eddy_sweep *r, eddy_op op, eddy_value *value,
                           const eddy_value_info *array);

/* ---- Cotangents (cotangents.c) ---- */

/* Adds to a value's cotangent; does nothing if it is not active. */
void eddy_contribute(eddy_sweep *r, eddy_value_info *info, eddy_value *cotangent);
/* Where a region's reverse block keeps its cotangent for an outer scalar; NULL there for none. */
eddy_value **eddy_pending_adjoint_of(const eddy_sweep *r, eddy_region *region,
                                     eddy_value_info *info);
/* What has been added, once all its uses are reversed; NULL for nothing. Of a view that shares its
   array's shadow, only what is not in that shadow yet. */
eddy_value *eddy_total(eddy_sweep *r, eddy_value_info *info);
eddy_value *eddy_total_or_zeros(eddy_sweep *r, eddy_value_info *info);
eddy_value *eddy_shadow(eddy_sweep *r, eddy_value_info *info);
/* The same view of the shadow of what it is a view of. */
eddy_value *eddy_part_of_shadow(eddy_sweep *r, const eddy_value_info *view);
/* Sums a cotangent over those of the first `axes` axes along which the operand was broadcast. The
   cotangent has the shape of `whole` there, which may be NULL. */
eddy_value *eddy_unbroadcast(eddy_sweep *r, eddy_value *cotangent, const eddy_value_info *operand,
                             const eddy_value_info *whole, int axes);

/* Contributes to an operand of an elementwise op a cotangent in the shape of its result. */
void eddy_contribute_each(eddy_sweep *r, eddy_value_info *operand, eddy_value *cotangent,
                          const eddy_value_info *result);

/* ---- shadows.c ---- */

static inline bool eddy_has_forward_shadow(eddy_value_info *info) {
  return eddy_is_active(info) && (eddy_is_list(info->value->type) || eddy_by_reference(info));
}

/* Adds the forward shadows to the forward code. */
void eddy_add_forward_shadows(eddy_sweep *r);

/* A *mirror* goes beside a value, and shares memory as that does: a forward shadow, or a tangent.
 */
typedef struct {
  bool (*has)(eddy_value_info *info);
  eddy_value *(*get)(eddy_sweep *r, eddy_value_info *info);
  void (*set)(const eddy_sweep *r, eddy_value_info *info, eddy_value *mirror);
  void (*add_to_region)(eddy_sweep *r, const eddy_region *region);
} eddy_mirrors;

/* Has a loop, a switch or a try pass the mirrors on with their values. */
void eddy_mirror_control(eddy_sweep *r, const eddy_primal_op *primal, const eddy_mirrors *mirrors);
/* The same view of the mirror of what it is a view of. */
eddy_value *eddy_mirror_view(eddy_builder *b, const eddy_value_info *view, eddy_value *base);
/* Gives a new mirror the memory order of its value, where that could show. */
eddy_value *eddy_in_order_of(eddy_builder *b, eddy_value *mirror, const eddy_value_info *info);

/* Adds a check to each reshape of an input whose being a view shows: the input is a copy without
   gaps, and a reshape of its original might have copied. */
eddy_status eddy_check_reshapes(const eddy_analysis *analysis);

/* ---- differentiate.c ---- */

/* Fails the builder if the values do not belong to the span, or the builder stands elsewhere. */
bool eddy_can_differentiate(eddy_builder *b, const eddy_derivative *derivative);

/* As eddy_differentiate. Where `shadows` has an array for an input, the gradient is added to that
   and not given. */
void eddy_differentiate_into(eddy_builder *b, const eddy_derivative *derivative,
                             eddy_value *const *shadows, eddy_ties *ties,
                             eddy_value **out_gradients);

/* Arrays from before the span have a shadow, or a tangent, each. This checks that one which is
   given active values overlaps no other. */
void eddy_check_apart(eddy_sweep *r);

/* Reverses a region's primal ops into the builder's block. */
void eddy_reverse_region(eddy_sweep *r, const eddy_region *region);

/* ---- ties.c ---- */

/* Differentiates, and makes the run fail if repeated eigenvalues leave the gradient open. */
void eddy_differentiate_checked(eddy_builder *b, const eddy_derivative *derivative,
                                eddy_value **out_gradients);

/* ---- checkpoint.c ---- */

/* Sets `replayed` on custom rules, and on the checkpoints that can be run again. */
void eddy_find_replays(const eddy_analysis *analysis, const eddy_region *region);
void eddy_reverse_replay(eddy_sweep *r, eddy_primal_op *primal);
/* Builds the whole span again, on copies of all that it started from. */
eddy_derivative eddy_copy_span(const eddy_sweep *r, const eddy_derivative *derivative);

#endif
