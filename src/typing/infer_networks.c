/* Type rules of convolutions and of the 8-bit product. */
#include "typing/rules.h"

/* The operands after the two arrays are a padding for each spatial axis, and then the result's
   sizes. Gives all of the result's sizes but the first two. */
static eddy_status infer_windows(eddy_node *node, bool has_epilogue) {
  eddy_type type = node->operands[0]->type;
  int spatial = type.rank - 2, operands = 2 + 2 * spatial, attrs = EDDY_ATTR_STRIDES + 2 * spatial;
  EDDY_REQUIRE(node,
               spatial > 0 && type.rank < EDDY_MAX_RANK && eddy_is_float(type) &&
                   !eddy_is_emulated(type) && eddy_same_type(type, node->operands[1]->type),
               "float32 or float64 arrays of one type, with 3 to 15 axes");
  EDDY_REQUIRE(node,
               has_epilogue ? node->operand_count >= operands && node->attr_count >= attrs
                            : node->operand_count == operands && node->attr_count == attrs,
               "a padding, a size, a stride and a dilation for each spatial axis");
  for (int i = 0; i < attrs; i++)
    EDDY_REQUIRE(node, node->attrs[i] > 0 && node->attrs[i] <= EDDY_MOST_STRIDE,
                 "groups, strides and dilations from 1 to 1048576");
  eddy_value *result = eddy_give(node, 0, type);
  for (int i = 2; i < operands; i++) {
    const eddy_value *operand = node->operands[i];
    EDDY_REQUIRE(node, eddy_is_scalar(operand->type) && operand->type.dtype == EDDY_I64,
                 "paddings and sizes of int64");
    if (i < 2 + spatial) continue;
    result->sizes[i - spatial] = operand->sizes[0];
    node->may_fail |= eddy_natural_size(operand, INT64_MIN) == INT64_MIN;
  }
  return EDDY_OK;
}

/* The channels of the image that filters are for; negative if that is not known. */
static eddy_size channels_for(const eddy_node *node, const eddy_value *filters) {
  int64_t groups = node->attrs[EDDY_ATTR_GROUPS], channels;
  if (filters->sizes[1] < 0 || __builtin_mul_overflow(filters->sizes[1], groups, &channels))
    return -1;
  return channels;
}

static void require_groups(eddy_node *node, eddy_size size) {
  int64_t groups = node->attrs[EDDY_ATTR_GROUPS];
  node->may_fail |= groups > 1 && (size < 0 || size % groups);
}

static eddy_status infer_forward(eddy_node *node, bool has_epilogue) {
  EDDY_TRY(infer_windows(node, has_epilogue));
  const eddy_value *image = node->operands[0], *filters = node->operands[1];
  eddy_size channels = channels_for(node, filters);
  node->may_fail |= channels < 0 || channels != image->sizes[1];
  require_groups(node, filters->sizes[0]);
  node->results[0]->sizes[0] = image->sizes[0];
  node->results[0]->sizes[1] = filters->sizes[0];
  return EDDY_OK;
}

eddy_status eddy_infer_convolution(eddy_node *node) { return infer_forward(node, false); }

eddy_status eddy_infer_convolution_transposed(eddy_node *node) {
  EDDY_TRY(infer_windows(node, false));
  const eddy_value *filters = node->operands[0], *features = node->operands[1];
  eddy_size channels = channels_for(node, filters);
  require_groups(node, eddy_equate_sizes(node, filters->sizes[0], features->sizes[1]));
  node->results[0]->sizes[0] = features->sizes[0];
  if (channels >= 0) node->results[0]->sizes[1] = channels;
  return EDDY_OK;
}

eddy_status eddy_infer_convolution_filters(eddy_node *node) {
  EDDY_TRY(infer_windows(node, false));
  const eddy_value *image = node->operands[0], *features = node->operands[1];
  eddy_equate_sizes(node, image->sizes[0], features->sizes[0]);
  require_groups(node, image->sizes[1]);
  require_groups(node, features->sizes[1]);
  node->results[0]->sizes[0] = features->sizes[1];
  if (image->sizes[1] >= 0)
    node->results[0]->sizes[1] = image->sizes[1] / node->attrs[EDDY_ATTR_GROUPS];
  return EDDY_OK;
}

/* A scalar, or an array that has to broadcast to the other. */
static eddy_status check_beside(eddy_node *node, const eddy_value *operand, eddy_dtype dtype,
                                const eddy_value *other) {
  eddy_type type = operand->type;
  EDDY_REQUIRE(node,
               type.dtype == dtype && !eddy_is_list(type) &&
                   (eddy_is_scalar(type) || type.rank == other->type.rank),
               "further operands of a matching dtype and rank");
  for (int axis = 0; axis < type.rank; axis++)
    node->may_fail |= operand->sizes[axis] != 1 && operand->sizes[axis] != other->sizes[axis];
  return EDDY_OK;
}

eddy_status eddy_infer_fused_convolution(eddy_node *node) {
  EDDY_TRY(infer_forward(node, true));
  const eddy_value *result = node->results[0];
  int spatial = result->type.rank - 2, next = 2 + 2 * spatial;
  int first = EDDY_ATTR_STRIDES + 2 * spatial;
  EDDY_REQUIRE(node, node->attr_count - first <= EDDY_MOST_EPILOGUE_STEPS, "fewer steps");
  bool has_kept = false;
  for (int i = first; i < node->attr_count; i++) {
    int64_t step = node->attrs[i];
    has_kept |= step == EDDY_THEN_KEEP;
    EDDY_REQUIRE(node, step >= 0 && step < EDDY_THEN_TIMES_KEPT + has_kept, "known steps");
    if (!eddy_step_has_operand((eddy_epilogue_op)step)) continue;
    EDDY_REQUIRE(node, next < node->operand_count, "an operand for each step");
    const eddy_value *operand = node->operands[next++];
    EDDY_REQUIRE(node, step <= EDDY_THEN_DIVIDE || eddy_is_scalar(operand->type), "scalar bounds");
    EDDY_TRY(check_beside(node, operand, result->type.dtype, result));
  }
  EDDY_REQUIRE(node, next == node->operand_count, "a step for each operand");
  return EDDY_OK;
}

eddy_status eddy_infer_byte_matmul(eddy_node *node) {
  eddy_value *matrices[] = {node->operands[0], node->operands[2]};
  int rank = matrices[0]->type.rank;
  for (int i = 0; i < 2; i++) {
    eddy_type type = matrices[i]->type;
    const eddy_value *zeros = node->operands[2 * i + 1];
    EDDY_REQUIRE(node,
                 rank >= 2 && type.rank == rank && (type.dtype == EDDY_I8 || type.dtype == EDDY_U8),
                 "matrices of int8 or uint8, of one rank");
    EDDY_TRY(check_beside(node, zeros, EDDY_I32, matrices[i]));
  }
  eddy_equate_sizes(node, matrices[0]->sizes[rank - 1], matrices[1]->sizes[rank - 2]);
  eddy_value *result = eddy_give(node, 0, eddy_array_type(EDDY_I32, rank));
  eddy_broadcast_sizes(node, matrices, 2, rank - 2, result);
  result->sizes[rank - 2] = matrices[0]->sizes[rank - 2];
  result->sizes[rank - 1] = matrices[1]->sizes[rank - 1];
  return EDDY_OK;
}
