/* Gradient rules of lists. Each undoes on the list's forward shadow what the forward code did to
   it, so the forward shadow always has the length that the list had. */
#include "autodiff/rules.h"

static eddy_value *shadow_list(eddy_sweep *r, const eddy_primal_op *primal) {
  return eddy_shadow(r, eddy_operand_info(r, primal, 0));
}

static eddy_type item_type(const eddy_primal_op *primal) {
  return eddy_item_type(primal->node->operands[0]->type);
}

static eddy_value *recall_index(eddy_sweep *r, const eddy_primal_op *primal) {
  return eddy_recall(r, eddy_operand_info(r, primal, 1));
}

static eddy_value *length_of(eddy_builder *b, eddy_value *list) {
  return eddy_build_one(b, EDDY_OP_LIST_LENGTH, list);
}

static void add_to_item(eddy_sweep *r, const eddy_primal_op *primal, eddy_value *list,
                        eddy_value *index, eddy_value *g) {
  eddy_builder *b = r->b;
  eddy_value *item = EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, index));
  if (eddy_by_reference(eddy_operand_info(r, primal, 0))) {
    eddy_add_into(b, item, g);
    return;
  }
  item = eddy_as_type(b, EDDY_APPLY(b, ADD, EDDY_OPERANDS(item, g)), item_type(primal));
  EDDY_EMIT(b, LIST_SET, EDDY_OPERANDS(list, index, item));
}

/* NULL also if the item has a forward shadow, which is in the list's forward shadow already. */
static eddy_value *total_of_item(eddy_sweep *r, const eddy_primal_op *primal) {
  return eddy_has_forward_shadow(eddy_result_info(r, primal, 0)) ? NULL
                                                                 : eddy_result_total(r, primal);
}

void eddy_reverse_list_get(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value *g = total_of_item(r, primal);
  if (!g) return;
  eddy_value *list = shadow_list(r, primal);
  add_to_item(r, primal, list, recall_index(r, primal), g);
}

static eddy_value *displaced_item(eddy_sweep *r, const eddy_primal_op *primal) {
  eddy_type type = item_type(primal);
  return eddy_is_scalar(type) ? eddy_build_placeholder(r->b, type)
                              : eddy_recall(r, primal->displaced);
}

/* An index into a list of this length, counted from the start. */
static eddy_value *from_start(eddy_builder *b, eddy_value *index, eddy_value *length) {
  eddy_value *is_negative = EDDY_EMIT(b, LESS, EDDY_OPERANDS(index, eddy_build_int(b, 0)));
  return EDDY_EMIT(b, SELECT, EDDY_OPERANDS(is_negative, eddy_plus(b, index, length), index));
}

static eddy_value *where_inserted(eddy_builder *b, eddy_value *list, eddy_value *index) {
  eddy_value *length = eddy_minus(b, length_of(b, list), eddy_build_int(b, 1));
  index = EDDY_EMIT(b, MINIMUM, EDDY_OPERANDS(from_start(b, index, length), length));
  return EDDY_EMIT(b, MAXIMUM, EDDY_OPERANDS(index, eddy_build_int(b, 0)));
}

void eddy_reverse_list_put(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_op op = primal->node->op;
  eddy_value *list = shadow_list(r, primal), *g;
  eddy_value *index = op == EDDY_OP_LIST_APPEND ? eddy_build_int(b, -1) : recall_index(r, primal);
  if (op == EDDY_OP_LIST_INSERT) index = where_inserted(b, list, index);
  if (op == EDDY_OP_LIST_SET) {
    g = EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, index));
    EDDY_EMIT(b, LIST_SET, EDDY_OPERANDS(list, index, displaced_item(r, primal)));
  } else {
    g = EDDY_EMIT(b, LIST_POP, EDDY_OPERANDS(list, index));
  }
  eddy_value_info *item = eddy_operand_info(r, primal, primal->node->operand_count - 1);
  if (!eddy_has_forward_shadow(item)) eddy_contribute(r, item, g);
}

void eddy_reverse_list_pop(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value *list = shadow_list(r, primal), *g = total_of_item(r, primal);
  eddy_value *item = g ? eddy_as_type(b, g, item_type(primal)) : displaced_item(r, primal);
  if (eddy_is_int(primal->node->operands[1], -1)) {
    EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(list, item));
    return;
  }
  eddy_value *length = eddy_plus(b, length_of(b, list), eddy_build_int(b, 1));
  EDDY_EMIT(b, LIST_INSERT,
            EDDY_OPERANDS(list, from_start(b, recall_index(r, primal), length), item));
}

void eddy_reverse_list_extend(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value_info *array = eddy_operand_info(r, primal, 1);
  eddy_type type = array->value->type;
  eddy_value *list = shadow_list(r, primal), *count = eddy_build_int(b, 1);
  for (int axis = 0; axis < type.rank; axis++)
    count = EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(count, eddy_recall_size(r, array, axis)));
  eddy_value *g = EDDY_EMIT(b, FULL, EDDY_OPERANDS(eddy_real(b, type.dtype, 0), count));
  eddy_counted_loop loop = eddy_open_loop(b, count);
  eddy_value *slot = eddy_pick_at(b, g, 0, eddy_build_one(b, EDDY_OP_INVERT, loop.trip));
  eddy_value *item = EDDY_EMIT(b, LIST_POP, EDDY_OPERANDS(list, eddy_build_int(b, -1)));
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(slot, item));
  eddy_close_loop(b, &loop);
  eddy_contribute(r, array, eddy_shaped_as(r, EDDY_OP_RESHAPE, g, array));
}

void eddy_reverse_list_drain(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value *list = shadow_list(r, primal),
             *g = eddy_total_or_zeros(r, eddy_result_info(r, primal, 0));
  EDDY_EMIT(r->b, LIST_EXTEND, EDDY_OPERANDS(list, g));
}

/* Also list_copy, which stacks scalars. */
void eddy_reverse_list_join(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_node *node = primal->node;
  eddy_value *g = eddy_result_total(r, primal);
  if (!g) return;
  bool joins_arrays = node->op == EDDY_OP_LIST_JOIN; /* and else scalars, as list_copy does */
  int axis = joins_arrays ? (int)eddy_axis_of(node) : 0;
  eddy_value *list = shadow_list(r, primal), *zero = eddy_build_int(b, 0), *part;
  eddy_counted_loop loop = eddy_open_loop(b, length_of(b, list));
  if (!joins_arrays || eddy_stacks(node)) {
    part = eddy_pick_at(b, g, axis, loop.trip);
  } else {
    eddy_value *start = eddy_carry(b, &loop, zero);
    eddy_value *item = EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, loop.trip));
    eddy_value *stop = eddy_plus(b, start, eddy_length_of(b, item, axis));
    eddy_yield(b, stop);
    part = eddy_cut(b, g, axis, start, stop);
  }
  add_to_item(r, primal, list, loop.trip, part);
  eddy_close_loop(b, &loop);
}
