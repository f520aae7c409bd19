/* Type rules of matrix products and linear algebra. */
#include "typing/rules.h"

static eddy_size rows_of(const eddy_value *x) { return x->sizes[x->type.rank - 2]; }
static eddy_size columns_of(const eddy_value *x) { return x->sizes[x->type.rank - 1]; }

/* Marks a size as unknown for give_batched. */
static const eddy_size UNKNOWN = INT64_MIN;

static eddy_size shorter_side(const eddy_value *x) {
  eddy_size rows = rows_of(x), columns = columns_of(x);
  if (rows != columns && (rows < 0 || columns < 0)) return UNKNOWN;
  return rows < columns ? rows : columns;
}

static eddy_status check_matrices(eddy_node *node) {
  eddy_type type = node->operands[0]->type;
  EDDY_REQUIRE(
      node, type.rank >= 2 && eddy_same_type(type, node->operands[node->operand_count - 1]->type),
      "matrices of one type");
  if (node->op == EDDY_OP_MATMUL) return EDDY_OK;
  EDDY_REQUIRE(node, eddy_is_float(type) && !eddy_is_emulated(type), "float32 or float64");
  node->may_fail = true;
  return EDDY_OK;
}

/* The result has the operands' leading axes, and then `count` of `first` and `second`. */
static void give_batched(eddy_node *node, int index, int count, eddy_size first, eddy_size second) {
  eddy_type type = node->operands[0]->type;
  int leading = type.rank - 2;
  eddy_value *result = eddy_give(node, index, eddy_array_type(type.dtype, leading + count));
  eddy_broadcast_sizes(node, node->operands, node->operand_count, leading, result);
  if (count > 0 && first != UNKNOWN) result->sizes[leading] = first;
  if (count > 1 && second != UNKNOWN) result->sizes[leading + 1] = second;
}

eddy_status eddy_infer_matmul(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  const eddy_value *a = node->operands[0], *b = node->operands[1];
  eddy_equate_sizes(node, columns_of(a), rows_of(b));
  give_batched(node, 0, 2, rows_of(a), columns_of(b));
  return EDDY_OK;
}

eddy_status eddy_infer_matvecs(eddy_node *node) {
  const eddy_value *a = node->operands[0];
  eddy_type vector = eddy_array_type(a->type.dtype, 1);
  EDDY_REQUIRE(node,
               a->type.rank == 2 && eddy_is_float(a->type) && !eddy_is_emulated(a->type) &&
                   node->operand_count <= 3,
               "a matrix of float32 or float64, and one or two vectors");
  for (int i = 1; i < node->operand_count; i++) {
    EDDY_REQUIRE(node, eddy_same_type(node->operands[i]->type, vector),
                 "vectors of the matrix's dtype");
    eddy_equate_sizes(node, a->sizes[2 - i], node->operands[i]->sizes[0]);
  }
  for (int i = 0; i < 2; i++) eddy_give(node, i, vector)->sizes[0] = a->sizes[i];
  return EDDY_OK;
}

eddy_status eddy_infer_sparse_matmul(eddy_node *node) {
  eddy_value *const *in = node->operands;
  eddy_type type = in[3]->type, index = in[1]->type;
  EDDY_REQUIRE(node,
               type.rank == 2 &&
                   (type.dtype == EDDY_F32 || type.dtype == EDDY_F64 || type.dtype == EDDY_I64),
               "a matrix of floats or int64");
  EDDY_REQUIRE(node, eddy_same_type(in[0]->type, eddy_array_type(type.dtype, 1)),
               "a vector of values of the matrix's dtype");
  EDDY_REQUIRE(node,
               index.rank == 1 && (index.dtype == EDDY_I32 || index.dtype == EDDY_I64) &&
                   eddy_same_type(index, in[2]->type),
               "indices and pointers of int32, or of int64");
  eddy_value *result = eddy_give(node, 0, type);
  result->sizes[0] = eddy_natural_size(in[4], result->sizes[0]);
  result->sizes[1] = columns_of(in[3]);
  node->may_fail = true;
  return EDDY_OK;
}

/* The result is shaped like the matrices of the last operand. */
eddy_status eddy_infer_solve(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  const eddy_value *last = node->operands[node->operand_count - 1];
  give_batched(node, 0, 2, rows_of(last), columns_of(last));
  return EDDY_OK;
}

eddy_status eddy_infer_solve_triangular(eddy_node *node) { return eddy_infer_solve(node); }
eddy_status eddy_infer_cholesky(eddy_node *node) { return eddy_infer_solve(node); }

eddy_status eddy_infer_lu(eddy_node *node) {
  EDDY_TRY(eddy_infer_solve(node));
  const eddy_value *x = node->operands[0];
  int leading = x->type.rank - 2;
  for (int i = 1; i < 3; i++) {
    eddy_value *result = eddy_give(node, i, eddy_array_type(EDDY_I32, leading + 1));
    eddy_broadcast_sizes(node, node->operands, 1, leading, result);
    eddy_size size = i == 1 ? shorter_side(x) : rows_of(x);
    if (size != UNKNOWN) result->sizes[leading] = size;
  }
  return EDDY_OK;
}

eddy_status eddy_infer_det(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  for (int i = 0; i < node->result_count; i++) give_batched(node, i, 0, UNKNOWN, UNKNOWN);
  return EDDY_OK;
}

eddy_status eddy_infer_slogdet(eddy_node *node) { return eddy_infer_det(node); }

eddy_status eddy_infer_pinv(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  const eddy_value *inverse = node->operands[1];
  eddy_value *result = eddy_give(node, 0, inverse->type);
  for (int axis = 0; axis < inverse->type.rank; axis++) result->sizes[axis] = inverse->sizes[axis];
  return EDDY_OK;
}

eddy_status eddy_infer_qr(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  const eddy_value *x = node->operands[0];
  eddy_size inner = eddy_gives_full_matrices(node) ? rows_of(x) : shorter_side(x);
  give_batched(node, 0, 2, rows_of(x), inner);
  give_batched(node, 1, 2, inner, columns_of(x));
  return EDDY_OK;
}

eddy_status eddy_infer_eigh(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  eddy_size side = rows_of(node->operands[0]);
  give_batched(node, 0, 1, side, UNKNOWN);
  give_batched(node, 1, 2, side, side);
  return EDDY_OK;
}

eddy_status eddy_infer_eigvalsh(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  give_batched(node, 0, 1, rows_of(node->operands[0]), UNKNOWN);
  return EDDY_OK;
}

eddy_status eddy_infer_svdvals(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  give_batched(node, 0, 1, shorter_side(node->operands[0]), UNKNOWN);
  return EDDY_OK;
}

eddy_status eddy_infer_svd(eddy_node *node) {
  EDDY_TRY(check_matrices(node));
  const eddy_value *x = node->operands[0];
  eddy_size inner = shorter_side(x);
  give_batched(node, 0, 2, rows_of(x), eddy_gives_full_matrices(node) ? rows_of(x) : inner);
  give_batched(node, 1, 1, inner, UNKNOWN);
  give_batched(node, 2, 2, eddy_gives_full_matrices(node) ? columns_of(x) : inner, columns_of(x));
  return EDDY_OK;
}
