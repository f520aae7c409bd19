/* The gradient of a sparse product: the transposed product, and a product sampled at the entries.
 */
#include "autodiff/rules.h"

/* The line of each entry: how many lines have ended by then. */
static eddy_value *lines_of(eddy_builder *b, eddy_value *pointers, eddy_value *indices) {
  eddy_value *zero = eddy_build_int(b, 0), *one = eddy_build_int(b, 1);
  eddy_value *count = eddy_plus(b, eddy_length_of(b, indices, 0), one);
  eddy_value *marks = eddy_shaped(b, EDDY_OP_FULL, zero, &count, 1);
  EDDY_APPLY(b, SCATTER, EDDY_OPERANDS(marks, one, eddy_cut(b, pointers, 0, one, NULL)),
             EDDY_ATTRS(EDDY_OP_ADD));
  return EDDY_EMIT(b, SCAN, EDDY_OPERANDS(marks), EDDY_ATTRS(EDDY_OP_ADD, 0));
}

/* An entry's cotangent is the product of a row of g and a row of the dense operand. The pointers
   tell one of the two, and its index the other. Entries that they leave out have none. */
void eddy_reverse_sparse_matmul(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_terms terms = eddy_terms_of(r, primal);
  eddy_value *g = EDDY_TERM(terms, 'g');
  if (!g) return;
  bool by_columns = primal->node->attrs[EDDY_ATTR_BY_COLUMNS];
  eddy_value_info *values = eddy_operand_info(r, primal, 0), *x = eddy_operand_info(r, primal, 3);
  eddy_value *indices = eddy_formula(&terms, "y"), *pointers = eddy_formula(&terms, "z");
  if (eddy_is_active(x))
    eddy_contribute(r, x,
                    EDDY_EMIT(b, SPARSE_MATMUL,
                              EDDY_OPERANDS(eddy_formula(&terms, "x"), indices, pointers, g,
                                            eddy_recall_size(r, x, 0)),
                              EDDY_ATTRS(!by_columns)));
  if (!eddy_is_active(values)) return;
  eddy_value *dense = eddy_recall_at(r, x, primal), *ends[2];
  for (int i = 0; i < 2; i++)
    ends[i] = eddy_as_dtype(b, eddy_pick_at(b, pointers, 0, eddy_build_int(b, -i)), EDDY_I64);
  for (int i = 0; i < 2; i++) ends[i] = eddy_as_number(b, ends[i], EDDY_I64);
  eddy_value *zeros = eddy_shaped_as(r, EDDY_OP_FULL, eddy_real(b, terms.dtype, 0), values);
  eddy_value *lines = eddy_cut(b, lines_of(b, pointers, indices), 0, ends[0], ends[1]);
  eddy_value *others = eddy_cut(b, indices, 0, ends[0], ends[1]);
  EDDY_TERM(terms, 'u') = EDDY_APPLY(b, GATHER, EDDY_OPERANDS(g, by_columns ? others : lines));
  EDDY_TERM(terms, 'v') = EDDY_APPLY(b, GATHER, EDDY_OPERANDS(dense, by_columns ? lines : others));
  eddy_contribute(r, values,
                  EDDY_EMIT(b, CONCAT,
                            EDDY_OPERANDS(eddy_cut(b, zeros, 0, eddy_build_int(b, 0), ends[0]),
                                          eddy_formula(&terms, "row_sums(scale(u, v))"),
                                          eddy_cut(b, zeros, 0, ends[1], NULL)),
                            EDDY_ATTRS(0)));
}
