/* Type rules of the ops that take or give complex arrays as pairs: the Fourier transform, eig, and
   the decompositions of complex matrices. Their kernels check that a pair has two members. */
#include "typing/rules.h"

/* A size that the rule leaves open. */
static const eddy_size UNKNOWN = INT64_MIN;

eddy_status eddy_infer_fft(eddy_node *node) {
  const eddy_value *x = node->operands[0];
  int64_t axis = eddy_axis_of(node), kind = node->attrs[EDDY_ATTR_FFT_KIND];
  EDDY_REQUIRE(node, (uint64_t)kind <= EDDY_FFT_TO_REAL, "a known kind");
  EDDY_REQUIRE(node, (uint64_t)node->attrs[EDDY_ATTR_FFT_NORM] <= 2, "a known norm");
  EDDY_REQUIRE(node, x->type.dtype == EDDY_F32 || x->type.dtype == EDDY_F64, "floats");
  int rank = x->type.rank - (kind != EDDY_FFT_FROM_REAL);
  EDDY_REQUIRE(node, axis >= 0 && axis < rank && rank < EDDY_MAX_RANK, "an axis that exists");
  eddy_value *result =
      eddy_give(node, 0, eddy_array_type(x->type.dtype, rank + (kind != EDDY_FFT_TO_REAL)));
  for (int other = 0; other < rank; other++)
    if (other != axis) result->sizes[other] = x->sizes[other];
  if (kind != EDDY_FFT_TO_REAL) result->sizes[rank] = 2;
  eddy_size n = eddy_natural_size(node->operands[1], UNKNOWN);
  node->may_fail = n < 1 || (kind != EDDY_FFT_FROM_REAL && x->sizes[rank] != 2);
  if (kind == EDDY_FFT_FROM_REAL) n = n >= 0 ? n / 2 + 1 : UNKNOWN;
  if (n != UNKNOWN) result->sizes[axis] = n;
  return EDDY_OK;
}

typedef struct {
  eddy_node *node;
  int leading;
  eddy_size rows, columns, least;
} matrices;

static eddy_status check_matrices(eddy_node *node, matrices *out_matrices) {
  const eddy_value *x = node->operands[0];
  int leading = x->type.rank - (node->op == EDDY_OP_EIG ? 2 : 3);
  *out_matrices = (matrices){node, leading, UNKNOWN, UNKNOWN, UNKNOWN};
  EDDY_REQUIRE(node, x->type.dtype == EDDY_F64 && leading >= 0 && leading + 3 <= EDDY_MAX_RANK,
               "matrices of float64");
  eddy_size rows = x->sizes[leading], columns = x->sizes[leading + 1];
  out_matrices->rows = rows;
  out_matrices->columns = columns;
  if (rows == columns || (rows >= 0 && columns >= 0))
    out_matrices->least = rows < columns ? rows : columns;
  node->may_fail = true;
  return EDDY_OK;
}

/* The result has the operand's leading axes, and then `count` more. */
static void give(const matrices *x, int index, int count, const eddy_size *sizes) {
  eddy_value *result = eddy_give(x->node, index, eddy_array_type(EDDY_F64, x->leading + count));
  for (int axis = 0; axis < x->leading; axis++)
    result->sizes[axis] = x->node->operands[0]->sizes[axis];
  for (int axis = 0; axis < count; axis++)
    if (sizes[axis] != UNKNOWN) result->sizes[x->leading + axis] = sizes[axis];
}

eddy_status eddy_infer_eig(eddy_node *node) {
  matrices x;
  EDDY_TRY(check_matrices(node, &x));
  give(&x, 0, 2, (eddy_size[]){x.rows, 2});
  give(&x, 1, 3, (eddy_size[]){x.rows, node->attrs[EDDY_ATTR_WITH_VECTORS] ? x.rows : 0, 2});
  return EDDY_OK;
}

eddy_status eddy_infer_complex_eig(eddy_node *node) { return eddy_infer_eig(node); }

eddy_status eddy_infer_complex_eigh(eddy_node *node) {
  matrices x;
  EDDY_TRY(check_matrices(node, &x));
  give(&x, 0, 1, &x.rows);
  give(&x, 1, 3, (eddy_size[]){x.rows, x.rows, 2});
  return EDDY_OK;
}

eddy_status eddy_infer_complex_slogdet(eddy_node *node) {
  matrices x;
  EDDY_TRY(check_matrices(node, &x));
  give(&x, 0, 1, (eddy_size[]){2});
  give(&x, 1, 0, NULL);
  return EDDY_OK;
}

eddy_status eddy_infer_complex_qr(eddy_node *node) {
  matrices x;
  EDDY_TRY(check_matrices(node, &x));
  eddy_size inner = eddy_gives_full_matrices(node) ? x.rows : x.least;
  give(&x, 0, 3, (eddy_size[]){x.rows, inner, 2});
  give(&x, 1, 3, (eddy_size[]){inner, x.columns, 2});
  return EDDY_OK;
}

eddy_status eddy_infer_complex_svd(eddy_node *node) {
  matrices x;
  EDDY_TRY(check_matrices(node, &x));
  bool full = eddy_gives_full_matrices(node);
  give(&x, 0, 3, (eddy_size[]){x.rows, full ? x.rows : x.least, 2});
  give(&x, 1, 1, &x.least);
  give(&x, 2, 3, (eddy_size[]){full ? x.columns : x.least, x.columns, 2});
  return EDDY_OK;
}
