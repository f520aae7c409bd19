/* Type rules of views. */
#include "analysis/affine.h"
#include "analysis/bounds.h"
#include "runtime/indexing.h"
#include "typing/rules.h"

static eddy_value *give_view(eddy_node *node, int rank) {
  return eddy_give(node, 0, eddy_array_type(node->operands[0]->type.dtype, rank));
}

/* Whether every axis before this one has size 1, so that cutting it leaves no gaps. */
static bool is_outermost(const eddy_value *array, int64_t axis) {
  for (int before = 0; before < axis; before++)
    if (array->sizes[before] != 1) return false;
  return true;
}

static bool is_known(const eddy_value *value, int64_t *out_int) {
  *out_int = value->sizes[0];
  return *out_int >= 0 || eddy_constant_int(value, out_int);
}

eddy_status eddy_infer_stop_gradient(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  eddy_value *result = eddy_give(node, 0, x->type);
  for (int axis = 0; axis < x->type.rank; axis++) result->sizes[axis] = x->sizes[axis];
  result->dense = x->dense;
  return EDDY_OK;
}

eddy_status eddy_infer_pick(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int64_t picked = eddy_axis_of(node), index;
  EDDY_REQUIRE(node, eddy_has_axis(x, picked), "an axis of its array");
  eddy_value *result = give_view(node, x->type.rank - 1);
  for (int axis = 0; axis < result->type.rank; axis++)
    result->sizes[axis] = x->sizes[axis + (axis >= picked)];
  result->dense |= x->dense && is_outermost(x, picked);
  eddy_size size = x->sizes[picked];
  node->may_fail =
      size < 0 || !eddy_constant_int(node->operands[1], &index) || index < -size || index >= size;
  return EDDY_OK;
}

/* Whether a slice of step 1 is as long wherever it starts, since it stays within the axis. */
static bool has_fixed_length(const eddy_node *node, eddy_size size, int64_t *out_length) {
  if (size < 0 || !eddy_constant_difference(node->operands[2], node->operands[1], out_length) ||
      *out_length < 0)
    return false;
  eddy_bounds start = eddy_certain_bounds_of(node->operands[1]);
  return start.least >= 0 && start.most <= size - *out_length;
}

eddy_status eddy_infer_slice(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int64_t axis = eddy_axis_of(node), start, stop, step, length;
  EDDY_REQUIRE(node, eddy_has_axis(x, axis), "an axis of its array");
  EDDY_TRY(eddy_infer_stop_gradient(node));
  eddy_value *result = node->results[0];
  if (!eddy_constant_int(eddy_slice_step(node), &step)) step = 0;
  node->may_fail = step == 0;
  bool constant = step && is_known(node->operands[1], &start) && is_known(node->operands[2], &stop);
  bool whole = constant && (step == 1 ? start == 0 && stop == INT64_MAX
                                      : step == -1 && start == INT64_MAX && stop == INT64_MIN);
  if (constant && x->sizes[axis] >= 0)
    result->sizes[axis] = eddy_slice_range(x->sizes[axis], start, stop, step).count;
  else if (step == 1 && has_fixed_length(node, x->sizes[axis], &length))
    result->sizes[axis] = length;
  else if (!whole)
    result->sizes[axis] = eddy_own_size(result, (int)axis);
  result->dense &= step == 1 && (is_outermost(x, axis) || result->sizes[axis] == x->sizes[axis]);
  return EDDY_OK;
}

eddy_status eddy_infer_expand(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int64_t added = eddy_axis_of(node);
  EDDY_REQUIRE(node, added >= 0 && added <= x->type.rank && x->type.rank < EDDY_MAX_RANK,
               "room for the axis");
  eddy_value *result = give_view(node, x->type.rank + 1);
  for (int axis = 0; axis < x->type.rank; axis++)
    result->sizes[axis + (axis >= added)] = x->sizes[axis];
  result->sizes[added] = 1;
  result->dense = x->dense;
  return EDDY_OK;
}

eddy_status eddy_infer_transpose(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  EDDY_REQUIRE(node, node->attr_count == x->type.rank, "a source for each axis");
  eddy_value *result = give_view(node, x->type.rank);
  result->dense = x->dense;
  int64_t seen = 0, latest = -1;
  for (int axis = 0; axis < x->type.rank; axis++) {
    int64_t source = eddy_source_axis(node, axis);
    EDDY_REQUIRE(node, eddy_has_axis(x, source) && !(seen >> source & 1), "each axis once");
    seen |= (int64_t)1 << source;
    result->sizes[axis] = x->sizes[source];
    if (x->sizes[source] == 1) continue;
    result->dense &= source > latest;
    latest = source;
  }
  return EDDY_OK;
}

eddy_status eddy_infer_broadcast(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  EDDY_REQUIRE(node, node->operand_count == x->type.rank + 1, "a size for each axis");
  eddy_value *result = give_view(node, x->type.rank);
  for (int axis = 0; axis < x->type.rank; axis++) {
    const eddy_value *size = node->operands[axis + 1];
    result->sizes[axis] = size->sizes[0];
    node->may_fail |= x->sizes[axis] != size->sizes[0] &&
                      (x->sizes[axis] != 1 || eddy_natural_size(size, INT64_MIN) == INT64_MIN);
  }
  return EDDY_OK;
}

eddy_status eddy_infer_diagonal(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int last = x->type.rank - 2;
  EDDY_REQUIRE(node, last >= 0, "two axes");
  eddy_value *result = give_view(node, last + 1);
  for (int axis = 0; axis < last; axis++) result->sizes[axis] = x->sizes[axis];
  eddy_size rows = x->sizes[last], columns = x->sizes[last + 1];
  if (rows == columns || (rows >= 0 && columns >= 0))
    result->sizes[last] = rows < columns ? rows : columns;
  return EDDY_OK;
}

eddy_status eddy_infer_window(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int64_t along = eddy_axis_of(node);
  EDDY_REQUIRE(node, eddy_has_axis(x, along) && x->type.rank < EDDY_MAX_RANK,
               "an axis of its array, and room for another");
  eddy_value *result = give_view(node, x->type.rank + 1);
  eddy_size width = node->operands[1]->sizes[0], size = x->sizes[along];
  for (int axis = 0; axis < x->type.rank; axis++)
    if (axis != along) result->sizes[axis] = x->sizes[axis];
  result->sizes[x->type.rank] = width;
  node->may_fail = width < 0 || width > size || size == INT64_MAX;
  if (!node->may_fail) result->sizes[along] = size - width + 1;
  return EDDY_OK;
}

eddy_status eddy_infer_reshape(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int rank = node->operand_count - 1, open_axis = -1;
  EDDY_REQUIRE(node, rank <= EDDY_MAX_RANK, "fewer axes");
  eddy_value *result = give_view(node, rank);
  for (int axis = 0; axis < rank; axis++) {
    int64_t size;
    if (open_axis < 0 && eddy_constant_int(node->operands[axis + 1], &size) && size == -1)
      result->sizes[open_axis = axis] = 1;
    else
      result->sizes[axis] = eddy_natural_size(node->operands[axis + 1], result->sizes[axis]);
  }
  int64_t count = eddy_constant_count(x), given = eddy_constant_count(result);
  if (open_axis < 0) {
    node->may_fail = count < 0 || count != given;
  } else {
    bool divides = count >= 0 && given > 0 && count % given == 0;
    node->may_fail = !divides && given != 1;
    result->sizes[open_axis] = divides                           ? count / given
                               : given == 1 && x->type.rank == 1 ? x->sizes[0]
                                                                 : eddy_own_size(result, open_axis);
  }
  result->dense |= x->dense || eddy_views_dense_only(node);
  return EDDY_OK;
}
