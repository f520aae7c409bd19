/* Small pieces of IR: cursors, counted loops, views, and values in the shape of others. */
#include "typing/pieces.h"

#include "runtime/floats.h"

eddy_cursor eddy_move(eddy_builder *b, eddy_cursor to) {
  eddy_cursor from = {b->block, b->before};
  b->block = to.block;
  b->before = to.before;
  return from;
}

eddy_cursor eddy_move_into_new_block(eddy_builder *b) {
  return eddy_move(b, (eddy_cursor){eddy_block_create(b->block), NULL});
}

eddy_block *eddy_exit_block(eddy_builder *b, eddy_node *before) {
  return eddy_move(b, (eddy_cursor){b->block->parent, before}).block;
}

void eddy_yield(eddy_builder *b, eddy_value *value) { eddy_block_add_yield(b->block, value); }

eddy_block *eddy_leave_block(eddy_builder *b, eddy_cursor outside, eddy_value *yielded) {
  if (yielded) eddy_yield(b, yielded);
  return eddy_move(b, outside).block;
}

void eddy_splice(eddy_builder *b, eddy_block *from) {
  EDDY_EACH_NODE (node, from) {
    eddy_node_unlink(node);
    eddy_node_insert(node, b->block, b->before);
  }
}

eddy_counted_loop eddy_open_loop(eddy_builder *b, eddy_value *count) {
  eddy_counted_loop loop = {0};
  eddy_value *always = eddy_build_bool(b, true);
  EDDY_PUSH(&b->module->scratch, loop.operands, loop.operand_count, count);
  EDDY_PUSH(&b->module->scratch, loop.operands, loop.operand_count, always);
  loop.outside = eddy_move_into_new_block(b);
  loop.trip = eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
  eddy_yield(b, always);
  return loop;
}

eddy_value *eddy_carry(eddy_builder *b, eddy_counted_loop *loop, eddy_value *first) {
  EDDY_PUSH(&b->module->scratch, loop->operands, loop->operand_count, first);
  return first ? eddy_block_add_argument(b->block, first->type) : NULL;
}

eddy_node *eddy_close_loop(eddy_builder *b, const eddy_counted_loop *loop) {
  eddy_block *body = eddy_move(b, loop->outside).block;
  return eddy_build_while(b, loop->operands, loop->operand_count, body);
}

eddy_value *eddy_real(eddy_builder *b, eddy_dtype dtype, double value) {
  eddy_slot slot = eddy_float_slot(value, dtype);
  return eddy_build_constant(b, eddy_scalar_type(dtype), &slot);
}

eddy_value *eddy_build_one(eddy_builder *b, eddy_op op, eddy_value *operand) {
  return eddy_result(eddy_build(b, &(eddy_spec){.op = op, EDDY_OPERANDS(operand)}));
}

eddy_value *eddy_plus(eddy_builder *b, eddy_value *x, eddy_value *y) {
  int64_t first, second;
  if (x && y && eddy_constant_int(x, &first) && eddy_constant_int(y, &second) &&
      !__builtin_add_overflow(first, second, &first))
    return eddy_build_int(b, first);
  return EDDY_EMIT(b, ADD, EDDY_OPERANDS(x, y));
}

eddy_value *eddy_minus(eddy_builder *b, eddy_value *x, eddy_value *y) {
  return EDDY_EMIT(b, SUBTRACT, EDDY_OPERANDS(x, y));
}

eddy_value *eddy_reduce_all(eddy_builder *b, eddy_value *x, eddy_op op) {
  if (!x || eddy_is_scalar(x->type)) return x;
  return EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(x), EDDY_ATTRS(op, (1 << x->type.rank) - 1));
}

eddy_value *eddy_length_of(eddy_builder *b, eddy_value *array, int64_t axis) {
  if (array && array->sizes[axis] >= 0) return eddy_build_int(b, array->sizes[axis]);
  return EDDY_EMIT(b, SIZE, EDDY_OPERANDS(array), EDDY_ATTRS(axis));
}

eddy_value *eddy_pick_at(eddy_builder *b, eddy_value *array, int axis, eddy_value *index) {
  return EDDY_EMIT(b, PICK, EDDY_OPERANDS(array, index), EDDY_ATTRS(axis));
}

eddy_value *eddy_cut(eddy_builder *b, eddy_value *array, int axis, eddy_value *start,
                     eddy_value *stop) {
  if (!stop) stop = eddy_build_int(b, INT64_MAX);
  return EDDY_EMIT(b, SLICE, EDDY_OPERANDS(array, start, stop, eddy_build_int(b, 1)),
                   EDDY_ATTRS(axis));
}

eddy_value *eddy_with_axis(eddy_builder *b, eddy_value *value, int axis) {
  return EDDY_APPLY(b, EXPAND, EDDY_OPERANDS(value), EDDY_ATTRS(axis));
}

eddy_value *eddy_move_axis(eddy_builder *b, eddy_value *array, int from, int to) {
  if (!array || from == to) return array;
  int64_t sources[EDDY_MAX_RANK];
  for (int axis = 0, other = 0; axis < array->type.rank; axis++) {
    other += other == from;
    sources[axis] = axis == to ? from : other++;
  }
  return EDDY_EMIT(b, TRANSPOSE, EDDY_OPERANDS(array), .attrs = sources,
                   .attr_count = array->type.rank);
}

eddy_value *eddy_reshape_is_view(eddy_builder *b, eddy_value *result, eddy_value *operand) {
  eddy_value *back = eddy_shaped_like(b, EDDY_OP_RESHAPE, result, operand);
  return EDDY_EMIT(b, SAME, EDDY_OPERANDS(back, operand));
}

eddy_value *eddy_positions(eddy_builder *b, eddy_value *count, int axis, int rank) {
  eddy_value *positions = EDDY_EMIT(b, IOTA, EDDY_OPERANDS(count));
  for (int other = 0; other < rank; other++)
    if (other != axis) positions = eddy_with_axis(b, positions, other);
  return positions;
}

eddy_value *eddy_shaped(eddy_builder *b, eddy_op op, eddy_value *value, eddy_value *const *sizes,
                        int rank) {
  eddy_value *operands[EDDY_MAX_RANK + 1] = {value};
  for (int axis = 0; axis < rank; axis++) operands[axis + 1] = sizes[axis];
  return eddy_apply_one(b, &(eddy_spec){.op = op,
                                        .operands = operands,
                                        .operand_count = rank + 1,
                                        .attrs = (int64_t[]){0},
                                        .attr_count = eddy_ops[op].attr_count});
}

eddy_value *eddy_shaped_like(eddy_builder *b, eddy_op op, eddy_value *value, eddy_value *model) {
  if (!model) return NULL;
  eddy_value *sizes[EDDY_MAX_RANK];
  for (int axis = 0; axis < model->type.rank; axis++) sizes[axis] = eddy_length_of(b, model, axis);
  return eddy_shaped(b, op, value, sizes, model->type.rank);
}

eddy_value *eddy_map_items(eddy_builder *b, eddy_value *list,
                           eddy_value *(*map)(eddy_builder *b, eddy_value *item)) {
  eddy_value *mapped = EDDY_EMIT(b, LIST_NEW, .type = list->type);
  eddy_counted_loop loop = eddy_open_loop(b, EDDY_EMIT(b, LIST_LENGTH, EDDY_OPERANDS(list)));
  eddy_value *item = map(b, EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, loop.trip)));
  EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(mapped, item));
  eddy_close_loop(b, &loop);
  return mapped;
}

eddy_value *eddy_zeros_like(eddy_builder *b, eddy_value *model) {
  if (!model) return NULL;
  if (eddy_is_list(model->type)) return eddy_map_items(b, model, eddy_zeros_like);
  if (eddy_is_scalar(model->type)) return eddy_build_placeholder(b, model->type);
  return eddy_shaped_like(b, EDDY_OP_FULL, eddy_real(b, model->type.dtype, 0), model);
}

eddy_value *eddy_deep_copy(eddy_builder *b, eddy_value *value) {
  if (!value || eddy_is_scalar(value->type)) return value;
  if (eddy_is_list(value->type)) return eddy_map_items(b, value, eddy_deep_copy);
  return EDDY_EMIT(b, COPY, EDDY_OPERANDS(value));
}

eddy_value *eddy_as_type(eddy_builder *b, eddy_value *value, eddy_type type) {
  if (!value || eddy_same_type(value->type, type)) return value;
  if (eddy_is_array(type)) return EDDY_EMIT(b, FULL, EDDY_OPERANDS(value));
  if (eddy_is_array(value->type))
    return eddy_as_type(b, EDDY_EMIT(b, ITEM, EDDY_OPERANDS(value)), type);
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(value), .type = type);
}

void eddy_add_into(eddy_builder *b, eddy_value *array, eddy_value *value) {
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(array, EDDY_APPLY(b, ADD, EDDY_OPERANDS(array, value))));
}
