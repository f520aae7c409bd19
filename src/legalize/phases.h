/* The phases of legalisation, and what they share. */
#ifndef EDDY_LEGALIZE_PHASES_H
#define EDDY_LEGALIZE_PHASES_H

#include "legalize/legalize.h"
#include "typing/pieces.h"

/* Two reals of one dtype and shape. */
typedef struct {
  eddy_value *re, *im;
} eddy_parts;

/* The nodes of a block from `first` up to, but not including, `end`, which may be NULL. */
#define EDDY_EACH_NODE_UNTIL(node, first, end)                                                     \
  for (eddy_node *node = (first), *after_##node;                                                   \
       node != (end) && (after_##node = node->next, true); node = after_##node)

static inline void eddy_stand_before(eddy_builder *b, eddy_node *node) {
  b->block = node->block;
  b->before = node;
  b->loc = node->loc;
}

static inline eddy_value *eddy_ordered_like(eddy_builder *b, eddy_value *x, eddy_value *model) {
  return x && x->type.rank > 1 ? EDDY_EMIT(b, ORDER_LIKE, EDDY_OPERANDS(x, model)) : x;
}

/* An array of the model's shape that repeats a scalar; the scalar, if the model is one. */
eddy_value *eddy_filled_like(eddy_builder *b, eddy_value *scalar, eddy_value *model);

/* If the node hands values to the host, notes the types of its complex operands and results, or
   else of those of float16, which are about to get their stored types. */
bool eddy_declare_types(eddy_node *node, bool of_complex);

/* folds.c: a reduction or a scan as a loop over elementwise operations. */
eddy_value *eddy_fold_in_loop(eddy_builder *b, const eddy_node *node);

/* formulas.c: a scalar op of complex operands. A real result has no `im`. */
eddy_parts eddy_complex_formula(eddy_builder *b, const eddy_node *node, eddy_parts z, eddy_parts w);

/* arithmetic.c: leaves complex values only to `complex`, `real`, `imag` and ops that move them. */
void eddy_expand_arithmetic(eddy_builder *b, eddy_node *first, const eddy_node *end);

/* parts.c: then removes them, from the module or from a span that ends before `end`. Behind that,
   it makes those values again that are visible to later code. */
void eddy_store_span_as_parts(eddy_builder *b, eddy_node *first, eddy_node *end,
                              eddy_value **visible, int visible_count);
void eddy_store_as_parts(eddy_builder *b);

/* moves.c: an op that moves complex values, on their stored operands, of which a complex scalar
   has two. Gives the stored result in `re`, or both parts of a scalar. */
eddy_parts eddy_move_parts(eddy_builder *b, const eddy_node *node, eddy_value **in, int count);

/* half.c */
void eddy_store_halves_as_bits(eddy_builder *b);

#endif
