/* Small pieces of IR that transforms and passes share. As in the builder, NULL passes through after
   a failure. */
#ifndef EDDY_TYPING_PIECES_H
#define EDDY_TYPING_PIECES_H

#include "typing/builder.h"

typedef struct {
  eddy_block *block;
  eddy_node *before;
} eddy_cursor;

/* Each returns where the builder stood, to move back to. */
eddy_cursor eddy_move(eddy_builder *b, eddy_cursor to);
eddy_cursor eddy_move_into_new_block(eddy_builder *b);

/* Moves into the parent, in front of a node or at the end, and returns the block that it was in. */
eddy_block *eddy_exit_block(eddy_builder *b, eddy_node *before);
/* Ends the current block with one value, and moves back. */
eddy_block *eddy_leave_block(eddy_builder *b, eddy_cursor outside, eddy_value *yielded);

/* Moves all nodes of another block to where the builder stands. */
void eddy_splice(eddy_builder *b, eddy_block *from);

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
eddy_value *eddy_length_of(eddy_builder *b, eddy_value *array, int64_t axis);
eddy_value *eddy_pick_at(eddy_builder *b, eddy_value *array, int axis, eddy_value *index);
/* `stop` may be NULL. */
eddy_value *eddy_cut(eddy_builder *b, eddy_value *array, int axis, eddy_value *start,
                     eddy_value *stop);
eddy_value *eddy_with_axis(eddy_builder *b, eddy_value *value, int axis);
/* Moves one axis, and leaves the others in their order. */
eddy_value *eddy_move_axis(eddy_builder *b, eddy_value *array, int from, int to);
/* Whether a reshape gave a view. */
eddy_value *eddy_reshape_is_view(eddy_builder *b, eddy_value *result, eddy_value *operand);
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

#endif
