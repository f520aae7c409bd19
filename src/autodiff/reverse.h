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

typedef struct {
  eddy_builder *b;
  eddy_analysis analysis;
  eddy_region *region; /* the one being reversed */
  eddy_node *entry;    /* the span's first node */
  eddy_ties *ties;
} eddy_reverse;

static inline eddy_value_info *eddy_operand_info(const eddy_reverse *r,
                                                 const eddy_primal_op *primal, int i) {
  return eddy_info_of(&r->analysis, primal->node->operands[i]);
}

static inline eddy_value_info *eddy_result_info(const eddy_reverse *r, const eddy_primal_op *primal,
                                                int i) {
  return eddy_info_of(&r->analysis, primal->node->results[i]);
}

/* ---- Small pieces of IR (emit.c) ---- */

typedef struct {
  eddy_block *block;
  eddy_node *before;
} eddy_cursor;

/* Each returns where the builder stood, to move back to. */
eddy_cursor eddy_move(eddy_builder *b, eddy_cursor to);
eddy_cursor eddy_move_into_new_block(eddy_builder *b);

/* Ends the current block with one value, and moves back. */
eddy_block *eddy_leave_block(eddy_builder *b, eddy_cursor outside, eddy_value *yielded);

/* A loop of `count` trips that carries nothing yet. */
typedef struct {
  eddy_cursor outside;
  eddy_value *trip, **operands;
  int operand_count;
} eddy_counted_loop;

eddy_counted_loop eddy_open_loop(eddy_builder *b, eddy_value *count);
/* Gives the body's argument. The caller yields each next value, in the same order. */
eddy_value *eddy_carry(eddy_builder *b, eddy_counted_loop *loop, eddy_value *first);
void eddy_yield(eddy_builder *b, eddy_value *value);
eddy_node *eddy_close_loop(eddy_builder *b, const eddy_counted_loop *loop);

/* A NumPy scalar of a float dtype. */
eddy_value *eddy_real(eddy_builder *b, eddy_dtype dtype, double value);
eddy_value *eddy_build_one(eddy_builder *b, eddy_op op, eddy_value *operand);
eddy_value *eddy_plus(eddy_builder *b, eddy_value *x, eddy_value *y);
eddy_value *eddy_minus(eddy_builder *b, eddy_value *x, eddy_value *y);
/* A scalar is left as it is. */
eddy_value *eddy_reduce_all(eddy_builder *b, eddy_value *x, eddy_op op);
eddy_value *eddy_length_of(eddy_builder *b, eddy_value *array, int axis);
eddy_value *eddy_pick_at(eddy_builder *b, eddy_value *array, int axis, eddy_value *index);
/* `stop` may be NULL. */
eddy_value *eddy_cut(eddy_builder *b, eddy_value *array, int axis, eddy_value *start,
                     eddy_value *stop);
eddy_value *eddy_with_axis(eddy_builder *b, eddy_value *value, int axis);
/* 0 to count - 1 along one axis of `rank`. */
eddy_value *eddy_positions(eddy_builder *b, eddy_value *count, int axis, int rank);
/* An op that takes a value and then a size for each of `rank` axes. */
eddy_value *eddy_shaped(eddy_builder *b, eddy_op op, eddy_value *value, eddy_value *const *sizes,
                        int rank);
/* The same with the sizes of an array at hand. */
eddy_value *eddy_shaped_like(eddy_builder *b, eddy_op op, eddy_value *value, eddy_value *model);
/* A new list of the same type. */
eddy_value *eddy_map_items(eddy_builder *b, eddy_value *list,
                           eddy_value *(*map)(eddy_builder *b, eddy_value *item));
/* New zeros in the shape of a float, an array, or each item of a list. */
eddy_value *eddy_zeros_like(eddy_builder *b, eddy_value *model);
eddy_value *eddy_deep_copy(eddy_builder *b, eddy_value *value);
/* Wraps, unwraps or casts a value of the same dtype and rank. */
eddy_value *eddy_as_type(eddy_builder *b, eddy_value *value, eddy_type type);
void eddy_add_into(eddy_builder *b, eddy_value *array, eddy_value *value);

/* Some rules store the numbers of elements into a shadow, to see where they go. A float32 holds too
   few bits of a number, so that takes rounds: the marks of one are the bits from `shift` on. */
enum { EDDY_NUMBER_BITS = 48 };
static inline int eddy_mark_bits(eddy_dtype dtype) {
  return dtype == EDDY_F16 ? 10 : dtype == EDDY_F32 ? 24 : 48;
}
eddy_value *eddy_marks(eddy_builder *b, eddy_value *numbers, int shift, eddy_dtype dtype);

/* ---- Forward values in the reverse code (tape.c) ---- */

void eddy_plan_recomputation(const eddy_analysis *analysis);

eddy_cursor eddy_before_primal(const eddy_reverse *r, const eddy_primal_op *primal);
eddy_cursor eddy_after_primal(const eddy_reverse *r, const eddy_primal_op *primal);
/* For a value that the transform adds to the forward code. */
eddy_value_info *eddy_added_info(const eddy_reverse *r, eddy_value *value, eddy_region *region);

/* The same scalar, or the same array whatever it holds by now. */
eddy_value *eddy_recall(eddy_reverse *r, eddy_value_info *info);
/* An operand or result with the elements that it had at the primal op. */
eddy_value *eddy_recall_at(eddy_reverse *r, eddy_value_info *info, eddy_primal_op *primal);
eddy_value *eddy_recall_size(eddy_reverse *r, const eddy_value_info *array, int axis);
/* eddy_shaped with the sizes of a forward array. */
eddy_value *eddy_shaped_as(eddy_reverse *r, eddy_op op, eddy_value *value,
                           const eddy_value_info *array);

/* ---- Cotangents (cotangents.c) ---- */

/* Adds to a value's cotangent; does nothing if it is not active. */
void eddy_contribute(eddy_reverse *r, eddy_value_info *info, eddy_value *cotangent);
/* Where a region's reverse block keeps its cotangent for an outer scalar; NULL there for none. */
eddy_value **eddy_pending_adjoint_of(const eddy_reverse *r, eddy_region *region,
                                     eddy_value_info *info);
/* What has been added, once all its uses are reversed; NULL for nothing. Of a view that shares its
   array's shadow, only what is not in that shadow yet. */
eddy_value *eddy_total(eddy_reverse *r, eddy_value_info *info);
eddy_value *eddy_total_or_zeros(eddy_reverse *r, eddy_value_info *info);
eddy_value *eddy_shadow(eddy_reverse *r, eddy_value_info *info);
/* The same view of the shadow of what it is a view of. */
eddy_value *eddy_part_of_shadow(eddy_reverse *r, const eddy_value_info *view);
/* Sums a cotangent over those of the first `axes` axes along which the operand was broadcast. The
   cotangent has the shape of `whole` there, which may be NULL. */
eddy_value *eddy_unbroadcast(eddy_reverse *r, eddy_value *cotangent, const eddy_value_info *operand,
                             const eddy_value_info *whole, int axes);

/* Contributes to an operand of an elementwise op a cotangent in the shape of its result. */
void eddy_contribute_each(eddy_reverse *r, eddy_value_info *operand, eddy_value *cotangent,
                          const eddy_value_info *result);

/* ---- shadows.c ---- */

static inline bool eddy_has_forward_shadow(eddy_value_info *info) {
  return eddy_is_active(info) && (eddy_is_list(info->value->type) || eddy_by_reference(info));
}

/* Adds the forward shadows to the forward code. */
void eddy_add_forward_shadows(eddy_reverse *r);

/* Whether a reshape gave a view. */
eddy_value *eddy_reshape_is_view(eddy_builder *b, eddy_value *result, eddy_value *operand);
/* Adds a check to each reshape of an input whose being a view shows: the input is a copy without
   gaps, and a reshape of its original might have copied. */
eddy_status eddy_check_reshapes(const eddy_analysis *analysis);

/* ---- differentiate.c ---- */

/* As eddy_differentiate. Where `shadows` has an array for an input, the gradient is added to that
   and not given. */
void eddy_differentiate_into(eddy_builder *b, const eddy_derivative *derivative,
                             eddy_value *const *shadows, eddy_ties *ties,
                             eddy_value **out_gradients);

/* Reverses a region's primal ops into the builder's block. */
void eddy_reverse_region(eddy_reverse *r, const eddy_region *region);

/* ---- ties.c ---- */

/* Differentiates, and makes the run fail if repeated eigenvalues leave the gradient open. */
void eddy_differentiate_checked(eddy_builder *b, const eddy_derivative *derivative,
                                eddy_value **out_gradients);

/* ---- checkpoint.c ---- */

/* Sets `replayed` on the checkpoints that can be run again. */
void eddy_find_replays(const eddy_analysis *analysis, const eddy_region *region);
void eddy_reverse_replay(eddy_reverse *r, eddy_primal_op *primal);
/* Builds the whole span again, on copies of all that it started from, and differentiates that. */
void eddy_differentiate_a_copy(eddy_reverse *r, const eddy_derivative *derivative,
                               eddy_value **out_gradients);

#endif
