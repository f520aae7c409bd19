/* Type rules of the ops that make, change and measure arrays. */
#include "runtime/identity.h"
#include "runtime/random.h"
#include "typing/rules.h"

eddy_status eddy_infer_const(eddy_node *node) {
  eddy_value *result = eddy_give(node, 0, node->results[0]->type);
  EDDY_REQUIRE(node, eddy_is_scalar(result->type) && !eddy_is_complex(result->type),
               "a real scalar type");
  int64_t value;
  if (!eddy_constant_int(result, &value)) return EDDY_OK;
  EDDY_REQUIRE(node, result->type.dtype != EDDY_BOOL || value <= 1, "a bool of 0 or 1");
  if (result->type.dtype == EDDY_I64 && value >= 0) result->sizes[0] = value;
  return EDDY_OK;
}

eddy_status eddy_infer_data(eddy_node *node) {
  eddy_value *result = eddy_give(node, 0, node->results[0]->type);
  EDDY_REQUIRE(node, eddy_is_array(result->type) && result->type.rank == node->attr_count,
               "a size for each axis");
  int64_t room = 1, item_bytes = eddy_dtypes[result->type.dtype].size;
  for (int axis = 0; axis < node->attr_count; axis++) {
    int64_t size = result->sizes[axis] = eddy_data_size(node, axis);
    EDDY_REQUIRE(node, size >= 0 && !__builtin_mul_overflow(room, size ? size : 1, &room),
                 "sizes that can be");
  }
  EDDY_REQUIRE(node,
               node->text && room <= INT64_MAX / item_bytes &&
                   eddy_constant_count(result) * item_bytes == (int64_t)node->text_size,
               "as many bytes as its shape holds");
  if (result->type.dtype == EDDY_BOOL)
    for (size_t i = 0; i < node->text_size; i++)
      EDDY_REQUIRE(node, (unsigned char)node->text[i] <= 1, "bools of 0 or 1");
  result->dense = true;
  return EDDY_OK;
}

/* Python's numbers stay so among themselves, while the dtype is one that they have. */
static eddy_status give_elementwise(eddy_node *node, eddy_dtype dtype) {
  eddy_type type = eddy_number_type(dtype);
  for (int i = 0; i < node->operand_count; i++) {
    eddy_type operand = node->operands[i]->type;
    if (eddy_is_array(operand))
      EDDY_REQUIRE(node, operand.rank && (!type.rank || type.rank == operand.rank),
                   "arrays of one rank, at least 1");
    if (operand.kind > type.kind) type.kind = operand.kind;
    if (operand.rank) type.rank = operand.rank;
  }
  if (!eddy_type_is_valid(type)) type.kind = EDDY_SCALAR;
  eddy_broadcast_sizes(node, node->operands, node->operand_count, type.rank,
                       eddy_give(node, 0, type));
  return EDDY_OK;
}

/* Negative if the result is, or is unknown. */
static int64_t natural_result(eddy_op op, int64_t a, int64_t b) {
  int64_t result;
  switch (op) {
  case EDDY_OP_ADD: return __builtin_add_overflow(a, b, &result) ? -1 : result;
  case EDDY_OP_MULTIPLY: return __builtin_mul_overflow(a, b, &result) ? -1 : result;
  case EDDY_OP_SUBTRACT: return a - b;
  case EDDY_OP_FLOOR_DIVIDE: return b ? a / b : -1;
  case EDDY_OP_MAXIMUM: return a > b ? a : b;
  case EDDY_OP_MINIMUM: return a < b ? a : b;
  default: return -1;
  }
}

eddy_status eddy_infer_elementwise(eddy_node *node) {
  const eddy_op_info *info = &eddy_ops[node->op];
  eddy_dtype dtype = node->operands[0]->type.dtype;
  EDDY_REQUIRE(node, eddy_is_in_domain(node->op, dtype), "operands of another dtype");
  EDDY_REQUIRE(node, node->operands[node->operand_count - 1]->type.dtype == dtype,
               "operands of one dtype");
  if (node->op == EDDY_OP_ABSOLUTE) dtype = eddy_part_dtype(dtype);
  EDDY_TRY(give_elementwise(node, info->gives_bool ? EDDY_BOOL : dtype));
  eddy_value *result = node->results[0];
  if (result->type.dtype != EDDY_I64 || !eddy_is_scalar(result->type)) return EDDY_OK;
  /* Arithmetic on sizes is a fact too, so that a loop which slices by them can keep its shapes. */
  int64_t a = node->operands[0]->sizes[0], b = node->operands[node->operand_count - 1]->sizes[0];
  int64_t size = a >= 0 && b >= 0 ? natural_result(node->op, a, b) : -1;
  if (size >= 0) result->sizes[0] = size;
  return EDDY_OK;
}

eddy_status eddy_infer_cast(eddy_node *node) {
  eddy_type type = node->results[0]->type, from = node->operands[0]->type;
  if (eddy_is_array(from)) return give_elementwise(node, type.dtype);
  EDDY_REQUIRE(node, eddy_is_scalar(type), "a scalar type for a scalar");
  eddy_value *result = eddy_give(node, 0, type);
  if (from.dtype == EDDY_I64 && type.dtype == EDDY_I64)
    result->sizes[0] = node->operands[0]->sizes[0];
  return EDDY_OK;
}

eddy_status eddy_infer_select(eddy_node *node) {
  eddy_value *const *in = node->operands;
  EDDY_REQUIRE(node, in[0]->type.dtype == EDDY_BOOL && in[1]->type.dtype == in[2]->type.dtype,
               "a bool condition, and two values of one dtype");
  return give_elementwise(node, in[1]->type.dtype);
}

eddy_status eddy_infer_size(eddy_node *node) {
  EDDY_REQUIRE(node, eddy_has_axis(node->operands[0], eddy_axis_of(node)), "an axis of its array");
  eddy_give(node, 0, eddy_number_type(EDDY_I64))->sizes[0] =
      node->operands[0]->sizes[eddy_axis_of(node)];
  return EDDY_OK;
}

eddy_status eddy_infer_same(eddy_node *node) {
  eddy_type type = node->operands[0]->type, other = node->operands[1]->type;
  EDDY_REQUIRE(node,
               eddy_tests_overlap(node) ? eddy_is_array(type) && eddy_is_array(other)
                                        : !eddy_is_scalar(type) && eddy_same_type(type, other),
               "two arrays or lists of one type");
  eddy_give(node, 0, eddy_number_type(EDDY_BOOL));
  return EDDY_OK;
}

eddy_status eddy_infer_item(eddy_node *node) {
  EDDY_REQUIRE(node, node->operands[0]->type.rank == 0, "a 0-d array");
  eddy_give(node, 0, eddy_scalar_type(node->operands[0]->type.dtype));
  return EDDY_OK;
}

eddy_status eddy_infer_full(eddy_node *node) {
  int rank = node->operand_count - 1;
  EDDY_REQUIRE(node, rank <= EDDY_MAX_RANK, "fewer axes");
  eddy_value *result = eddy_give(node, 0, eddy_array_type(node->operands[0]->type.dtype, rank));
  for (int axis = 0; axis < rank; axis++) {
    const eddy_value *size = node->operands[axis + 1];
    result->sizes[axis] = size->sizes[0];
    node->may_fail |= eddy_natural_size(size, INT64_MIN) == INT64_MIN;
  }
  return EDDY_OK;
}

eddy_status eddy_infer_iota(eddy_node *node) {
  eddy_value *result = eddy_give(node, 0, eddy_array_type(EDDY_I64, 1));
  result->sizes[0] = eddy_natural_size(node->operands[0], result->sizes[0]);
  return EDDY_OK;
}

/* The result has the shape of operand `index`. */
static eddy_value *give_shape_of(eddy_node *node, int index, eddy_dtype dtype) {
  const eddy_value *model = node->operands[index];
  eddy_value *result = eddy_give(node, 0, eddy_array_type(dtype, model->type.rank));
  for (int axis = 0; axis < model->type.rank; axis++) result->sizes[axis] = model->sizes[axis];
  return result;
}

eddy_status eddy_infer_copy(eddy_node *node) {
  give_shape_of(node, 0, node->operands[0]->type.dtype);
  return EDDY_OK;
}

eddy_status eddy_infer_order_like(eddy_node *node) {
  for (int i = 1; i < node->operand_count; i++)
    EDDY_REQUIRE(node, node->operands[i]->type.rank == node->operands[0]->type.rank, "one rank");
  give_shape_of(node, 0, node->operands[0]->type.dtype)->dense = false;
  return EDDY_OK;
}

static bool can_store(const eddy_value *value, eddy_dtype dtype, int rank) {
  return value->type.dtype == dtype && (eddy_is_scalar(value->type) || value->type.rank == rank);
}

eddy_status eddy_infer_store(eddy_node *node) {
  eddy_type target = node->operands[0]->type;
  EDDY_REQUIRE(node, can_store(node->operands[1], target.dtype, target.rank),
               "a value of its target's dtype and rank");
  node->may_fail = true;
  return EDDY_OK;
}

eddy_status eddy_infer_store_where(eddy_node *node) {
  eddy_type mask = eddy_array_type(EDDY_BOOL, node->operands[0]->type.rank);
  EDDY_REQUIRE(node, eddy_same_type(node->operands[2]->type, mask), "a mask of its target's rank");
  return eddy_infer_store(node);
}

/* Checks the indices, from operand `first` on, and gives the rank of what they select. */
static eddy_status indexed_rank(eddy_node *node, int first, int *out_rank) {
  int count = node->operand_count - first, index_rank = node->operands[first]->type.rank;
  for (int i = first; i < node->operand_count; i++)
    EDDY_REQUIRE(node,
                 eddy_same_type(node->operands[i]->type, eddy_array_type(EDDY_I64, index_rank)),
                 "int64 indices of one rank");
  *out_rank = index_rank + node->operands[0]->type.rank - count;
  EDDY_REQUIRE(node, count <= node->operands[0]->type.rank && *out_rank <= EDDY_MAX_RANK,
               "fewer indices");
  node->may_fail = true;
  return EDDY_OK;
}

eddy_status eddy_infer_gather(eddy_node *node) {
  int rank = 0, count = node->operand_count - 1, index_rank = node->operands[1]->type.rank;
  EDDY_TRY(indexed_rank(node, 1, &rank));
  const eddy_value *source = node->operands[0];
  eddy_value *result = eddy_give(node, 0, eddy_array_type(source->type.dtype, rank));
  eddy_broadcast_sizes(node, node->operands + eddy_first_index(node), count, index_rank, result);
  for (int axis = index_rank; axis < rank; axis++)
    result->sizes[axis] = source->sizes[axis - index_rank + count];
  return EDDY_OK;
}

eddy_status eddy_infer_scatter(eddy_node *node) {
  int rank = 0;
  eddy_dtype dtype = node->operands[0]->type.dtype;
  EDDY_TRY(indexed_rank(node, 2, &rank));
  EDDY_REQUIRE(node, can_store(node->operands[1], dtype, rank),
               "a value of its target's dtype, in the rank of what it selects");
  EDDY_REQUIRE(node,
               eddy_combiner_of(node) == -1 || eddy_can_combine(eddy_combiner_of(node), dtype),
               "an op that combines its dtype");
  bool is_by_parts = eddy_combiner_of(node) == -1 || eddy_combiner_of(node) == EDDY_OP_ADD ||
                     eddy_combiner_of(node) == EDDY_OP_SUBTRACT;
  return is_by_parts ? EDDY_OK : eddy_require_real(node);
}

eddy_status eddy_infer_nonzero(eddy_node *node) {
  EDDY_REQUIRE(node, eddy_same_type(node->operands[0]->type, eddy_array_type(EDDY_BOOL, 1)),
               "a bool vector");
  eddy_give(node, 0, eddy_array_type(EDDY_I64, 1));
  return EDDY_OK;
}

static void give_reduced(eddy_node *node, int64_t axes, eddy_dtype dtype, bool has_identity) {
  const eddy_value *x = node->operands[0];
  int rank = x->type.rank - __builtin_popcountll((uint64_t)axes);
  eddy_value *result =
      eddy_give(node, 0, rank ? eddy_array_type(dtype, rank) : eddy_scalar_type(dtype));
  for (int axis = 0, kept = 0; axis < x->type.rank; axis++) {
    if (!(axes >> axis & 1))
      result->sizes[kept++] = x->sizes[axis];
    else if (!has_identity && x->sizes[axis] <= 0)
      node->may_fail = true;
  }
}

eddy_status eddy_infer_reduce(eddy_node *node) {
  eddy_type type = node->operands[0]->type;
  int64_t op = eddy_combiner_of(node), axes = eddy_reduced_axes(node);
  EDDY_REQUIRE(node, eddy_can_combine(op, type.dtype), "an op that combines its dtype");
  EDDY_REQUIRE(node, axes >= 0 && !(axes >> type.rank), "axes of its array");
  bool has_identity = eddy_reduce_identity((eddy_scalar_op)op, type.dtype, &(eddy_slot){0});
  give_reduced(node, axes, type.dtype, has_identity);
  /* As in NumPy, an op that is not reorderable fails on several axes. */
  node->may_fail |= !has_identity && !eddy_is_extremum((eddy_scalar_op)op) && axes & (axes - 1);
  return EDDY_OK;
}

eddy_status eddy_infer_argreduce(eddy_node *node) {
  EDDY_REQUIRE(
      node, eddy_combiner_of(node) == EDDY_OP_MAXIMUM || eddy_combiner_of(node) == EDDY_OP_MINIMUM,
      "maximum or minimum");
  EDDY_REQUIRE(node, eddy_has_axis(node->operands[0], eddy_axis_of(node)), "an axis of its array");
  give_reduced(node, eddy_reduced_axes(node), EDDY_I64, false);
  return EDDY_OK;
}

eddy_status eddy_infer_scan(eddy_node *node) {
  eddy_dtype dtype = node->operands[0]->type.dtype;
  EDDY_REQUIRE(node, eddy_can_combine(eddy_combiner_of(node), dtype),
               "an op that combines its dtype");
  EDDY_REQUIRE(node, eddy_has_axis(node->operands[0], eddy_axis_of(node)), "an axis of its array");
  return eddy_infer_copy(node);
}

eddy_status eddy_infer_concat(eddy_node *node) {
  const eddy_value *first = node->operands[0];
  int64_t along = eddy_axis_of(node);
  EDDY_REQUIRE(node, eddy_has_axis(first, along), "an axis of its arrays");
  eddy_value *result = give_shape_of(node, 0, first->type.dtype);
  for (int i = 1; i < node->operand_count; i++) {
    const eddy_value *part = node->operands[i];
    EDDY_REQUIRE(node, eddy_same_type(part->type, first->type), "arrays of one type");
    for (int axis = 0; axis < first->type.rank; axis++) {
      eddy_size *size = &result->sizes[axis];
      if (axis != along)
        *size = eddy_equate_sizes(node, *size, part->sizes[axis]);
      else if (*size < 0 || part->sizes[axis] < 0 ||
               __builtin_add_overflow(*size, part->sizes[axis], size))
        *size = eddy_own_size(result, axis);
    }
  }
  return EDDY_OK;
}

eddy_status eddy_infer_sort(eddy_node *node) {
  EDDY_TRY(eddy_require_real(node));
  EDDY_REQUIRE(node, node->operands[0]->type.rank > 0, "an axis");
  return eddy_infer_copy(node);
}

eddy_status eddy_infer_argsort(eddy_node *node) {
  EDDY_TRY(eddy_require_real(node));
  int last = node->operands[0]->type.rank - 1;
  EDDY_REQUIRE(node, last >= 0, "an axis");
  eddy_value *result = give_shape_of(node, 0, EDDY_I64);
  eddy_size *size = &result->sizes[last], limit = node->operands[1]->sizes[0];
  if (limit == INT64_MAX) return EDDY_OK;
  if (limit < 0 || *size < 0)
    *size = eddy_own_size(result, last);
  else if (limit < *size)
    *size = limit;
  return EDDY_OK;
}

eddy_status eddy_infer_searchsorted(eddy_node *node) {
  EDDY_TRY(eddy_require_real(node));
  EDDY_REQUIRE(
      node,
      eddy_same_type(node->operands[0]->type, eddy_array_type(node->operands[1]->type.dtype, 1)),
      "a vector of the values' dtype");
  give_shape_of(node, 1, EDDY_I64);
  return EDDY_OK;
}

eddy_status eddy_infer_random(eddy_node *node) {
  enum { MOST_PARAMETERS = 4 };
  eddy_type parameters[MOST_PARAMETERS];
  eddy_dtype dtype = node->results[0]->type.dtype;
  int count = node->operand_count - EDDY_FIRST_PARAMETER;
  EDDY_REQUIRE(node, count <= MOST_PARAMETERS, "fewer parameters");
  for (int i = 0; i < count; i++) parameters[i] = node->operands[EDDY_FIRST_PARAMETER + i]->type;
  eddy_dtype layout = node->operands[0]->type.dtype;
  int64_t distribution = eddy_distribution_of(node);
  bool needs_twister =
      distribution == EDDY_RANDOM_SEED_BY_WORD || distribution == EDDY_RANDOM_SEED_BY_WORDS;
  EDDY_REQUIRE(
      node,
      (layout == EDDY_U32 || layout == EDDY_I32 || (layout == EDDY_U64 && !needs_twister)) &&
          eddy_same_type(node->operands[0]->type, eddy_array_type(layout, 1)) &&
          eddy_random_accepts(distribution, dtype, parameters, count),
      "a generator's state, and the parameters of a distribution");
  eddy_give(node, 0, eddy_array_type(dtype, 1))->sizes[0] = node->operands[1]->sizes[0];
  node->may_fail = true;
  return EDDY_OK;
}

eddy_status eddy_infer_check(eddy_node *node) {
  EDDY_REQUIRE(node, node->text, "a text");
  int64_t holds;
  node->may_fail = !eddy_constant_int(node->operands[0], &holds) || !holds;
  return EDDY_OK;
}

eddy_status eddy_infer_print(eddy_node *node) {
  EDDY_REQUIRE(node, node->text, "a text");
  return EDDY_OK;
}

eddy_status eddy_infer_report(eddy_node *node) {
  node->may_fail = true; /* the host may turn a warning into an error */
  return eddy_infer_print(node);
}

eddy_status eddy_infer_callback(eddy_node *node) {
  EDDY_REQUIRE(node, node->text, "a text");
  EDDY_REQUIRE(node, !eddy_is_list(node->results[0]->type), "a result that is no list");
  eddy_give(node, 0, node->results[0]->type);
  node->may_fail = true;
  return EDDY_OK;
}
