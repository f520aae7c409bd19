/* Type rules of lists. A list's facts come from eddy_infer, which sees all that is put into it. */
#include "typing/rules.h"

static eddy_type item_of(const eddy_node *node) { return eddy_item_type(node->operands[0]->type); }

eddy_status eddy_infer_list_new(eddy_node *node) {
  EDDY_REQUIRE(node, eddy_is_list(node->results[0]->type), "a list type");
  eddy_give(node, 0, node->results[0]->type);
  return EDDY_OK;
}

eddy_status eddy_infer_list_length(eddy_node *node) {
  eddy_give(node, 0, eddy_number_type(EDDY_I64));
  return EDDY_OK;
}

eddy_status eddy_infer_list_get(eddy_node *node) {
  const eddy_value *list = node->operands[0];
  eddy_value *item = eddy_give(node, 0, item_of(node));
  /* Not the list's symbols: they would claim that all its items are of one size. */
  if (item->type.kind == EDDY_ARRAY) eddy_copy_constant_sizes(item, list->sizes);
  item->dense |= list->dense;
  node->may_fail = true;
  return EDDY_OK;
}

eddy_status eddy_infer_list_pop(eddy_node *node) { return eddy_infer_list_get(node); }

eddy_status eddy_infer_list_append(eddy_node *node) {
  EDDY_REQUIRE(node, eddy_same_type(eddy_held_item(node)->type, item_of(node)),
               "an item of the list's type");
  return EDDY_OK;
}

eddy_status eddy_infer_list_insert(eddy_node *node) { return eddy_infer_list_append(node); }

eddy_status eddy_infer_list_set(eddy_node *node) {
  node->may_fail = true;
  return eddy_infer_list_append(node);
}

eddy_status eddy_infer_list_extend(eddy_node *node) {
  eddy_type item = item_of(node);
  EDDY_REQUIRE(node, eddy_is_scalar(item) && item.dtype == node->operands[1]->type.dtype,
               "a list of scalars of the array's dtype");
  return EDDY_OK;
}

eddy_status eddy_infer_list_copy(eddy_node *node) {
  EDDY_REQUIRE(node, eddy_is_scalar(item_of(node)), "a list of scalars");
  eddy_give(node, 0, eddy_array_type(item_of(node).dtype, 1));
  return EDDY_OK;
}

eddy_status eddy_infer_list_drain(eddy_node *node) { return eddy_infer_list_copy(node); }

eddy_status eddy_infer_list_join(eddy_node *node) {
  eddy_type item = item_of(node);
  int64_t along = eddy_axis_of(node);
  int added = eddy_stacks(node), rank = item.rank + added;
  EDDY_REQUIRE(node, eddy_is_array(item) && rank <= EDDY_MAX_RANK && along >= 0 && along < rank,
               "a list of arrays, and an axis of the result");
  eddy_value *result = eddy_give(node, 0, eddy_array_type(item.dtype, rank));
  for (int axis = 0; axis < rank; axis++) {
    if (axis == along) continue;
    eddy_size size = node->operands[0]->sizes[axis - (axis > along ? added : 0)];
    if (size >= 0) result->sizes[axis] = size;
  }
  node->may_fail = true;
  return EDDY_OK;
}
