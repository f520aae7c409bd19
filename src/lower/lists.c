/* Inline code for the list operations that loops are full of. A packed list holds its arrays'
   elements themselves, so an append computes straight into it, and a join takes its memory. */
#include "lower/lowering.h"

static eddy_expr item_at(eddy_lowering *l, const eddy_value *list, eddy_expr index) {
  eddy_lir *lir = l->lir;
  const eddy_value_plan *plan = eddy_plan_for(&l->plan, list);
  eddy_type type = eddy_item_type(list->type);
  int64_t count = plan->is_packed ? eddy_constant_count(plan->item) : 1;
  /* The size of a pointer is the target's business. */
  eddy_expr bytes = plan->is_packed || eddy_is_scalar(type)
                        ? eddy_int(lir, count * eddy_dtypes[type.dtype].size)
                        : EDDY_CALL_OF(lir, ITEM_BYTES, eddy_expr_of(l, list));
  return eddy_plus(lir, EDDY_CALL_OF(lir, ITEMS, eddy_expr_of(l, list)),
                   eddy_multiply(lir, index, bytes));
}

static eddy_expr length_of(eddy_lowering *l, const eddy_value *list) {
  return eddy_let(l->lir, EDDY_CALL_OF(l->lir, LENGTH, eddy_expr_of(l, list)));
}

static void point_at(eddy_lowering *l, eddy_descriptor *array, eddy_expr address) {
  array->value = eddy_let(l->lir, EDDY_TYPED_CALL(l->lir, ELEMENTS_AT, array->type.dtype, address));
  eddy_make_dense(l, array);
}

static void copy_out(eddy_lowering *l, const eddy_descriptor *array, eddy_expr address) {
  eddy_do(l->lir, EDDY_TYPED_CALL(l->lir, COPY, array->type.dtype, array->value, address,
                                  eddy_count_of(l, array->sizes, array->type.rank)));
}

static void lower_put(eddy_lowering *l, const eddy_node *node, bool is_packed) {
  eddy_lir *lir = l->lir;
  const eddy_value *list = node->operands[0], *item = eddy_held_item(node);
  /* Making room may move the items, which the pending nest must not be about to write. */
  if (eddy_nest_writes(l, &l->pending, list)) eddy_flush(l);
  eddy_expr index = length_of(l, list);
  if (node->op == EDDY_OP_LIST_SET) {
    index = eddy_checked_index(l, node, index, EDDY_OUT_OF_LIST);
  } else {
    eddy_ensure_now(l, node, EDDY_CALL_OF(lir, HAS_ROOM, eddy_expr_of(l, list)), EDDY_TOO_LARGE,
                    NULL, NULL);
    EDDY_DO(lir, SET_LENGTH, eddy_expr_of(l, list), eddy_plus(lir, index, eddy_int(lir, 1)));
  }
  if (is_packed) {
    eddy_descriptor target = eddy_new_descriptor(l, item);
    point_at(l, &target, item_at(l, list, index));
    eddy_copy_into(l, item, target, (eddy_access){list, false, true});
    return;
  }
  eddy_retain(l, eddy_descriptor_of(l, item));
  eddy_write_slot(l, eddy_descriptor_of(l, item), item_at(l, list, index));
}

static void lower_take(eddy_lowering *l, const eddy_node *node, bool is_packed) {
  const eddy_value *list = node->operands[0], *result = node->results[0];
  eddy_expr index = eddy_checked_index(l, node, length_of(l, list), EDDY_OUT_OF_LIST);
  eddy_expr address = item_at(l, list, index);
  eddy_descriptor item =
      is_packed ? eddy_new_descriptor(l, result) : eddy_read_slot(l, result, address);
  if (is_packed) {
    eddy_allocate(l, node, &item, eddy_plan_for(&l->plan, result)->escapes);
    copy_out(l, &item, address);
  } else if (node->op == EDDY_OP_LIST_GET) {
    eddy_retain(l, &item);
  }
  if (node->op == EDDY_OP_LIST_POP) EDDY_DO(l->lir, SET_LENGTH, eddy_expr_of(l, list), index);
  eddy_define(l, result, item);
}

static void lower_packed_join(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  const eddy_value *list = node->operands[0], *result = node->results[0];
  const eddy_value_plan *plan = eddy_plan_for(&l->plan, list);
  bool stacks = eddy_stacks(node);
  eddy_expr length = length_of(l, list), items = EDDY_CALL_OF(lir, ITEMS, eddy_expr_of(l, list));
  eddy_fail_if(l, node, eddy_not(lir, length));
  eddy_descriptor joined = eddy_new_descriptor(l, result);
  for (int axis = 0; axis < plan->item->type.rank; axis++)
    joined.sizes[axis + stacks] = eddy_int(lir, plan->item->sizes[axis]);
  joined.sizes[0] = stacks ? length : eddy_multiply(lir, length, joined.sizes[0]);
  if (list->block == node->block && plan->last_use == 2 * l->block->position) {
    joined.buffer = eddy_let(lir, EDDY_CALL_OF(lir, STORAGE, eddy_expr_of(l, list)));
    joined.is_owner = true;
    point_at(l, &joined, items);
    eddy_retain(l, &joined);
  } else {
    eddy_allocate(l, node, &joined, true);
    copy_out(l, &joined, items);
  }
  eddy_define(l, result, joined);
}

static void lower_packed_new(eddy_lowering *l, const eddy_node *node) {
  const eddy_value *list = node->results[0], *item = eddy_plan_for(&l->plan, list)->item;
  eddy_lower_kernel(l, node);
  eddy_do(l->lir, EDDY_TYPED_CALL(l->lir, PACK, item->type.dtype, eddy_expr_of(l, list),
                                  eddy_int(l->lir, eddy_constant_count(item))));
}

bool eddy_lower_list(eddy_lowering *l, const eddy_node *node) {
  const eddy_value *list = node->op == EDDY_OP_LIST_NEW ? node->results[0] : node->operands[0];
  bool is_packed = eddy_plan_for(&l->plan, list)->is_packed;
  bool is_scalar = eddy_is_scalar(eddy_item_type(list->type));
  if (node->op == EDDY_OP_LIST_LENGTH) {
    eddy_define_scalar(l, node->results[0], length_of(l, list));
  } else if (node->op == EDDY_OP_LIST_APPEND ||
             (node->op == EDDY_OP_LIST_SET && (is_packed || is_scalar))) {
    lower_put(l, node, is_packed);
  } else if (node->op == EDDY_OP_LIST_GET ||
             (node->op == EDDY_OP_LIST_POP && eddy_is_exactly(eddy_input(l, node, 1)->value, -1))) {
    lower_take(l, node, is_packed);
  } else if (is_packed) {
    (node->op == EDDY_OP_LIST_NEW ? lower_packed_new : lower_packed_join)(l, node);
  } else {
    return false;
  }
  return true;
}
