/* The gradient rules. A rule adds the reverse of one active primal op: it takes the cotangents of
   the results and contributes to those of the operands. Forward mode derives its rules from these
   (tangents.c). */
#ifndef EDDY_AUTODIFF_RULES_H
#define EDDY_AUTODIFF_RULES_H

#include <float.h>

#include "autodiff/reverse.h"

typedef void eddy_rule(eddy_sweep *r, eddy_primal_op *primal);

/* ---- The table (rules.c) ---- */

/* The formula for an operand's cotangent, and whether formulas are all of an op's rule. */
const char *eddy_partial(eddy_op op, int operand);
bool eddy_has_formulas(eddy_op op);
/* False where the derivative is zero almost everywhere. */
bool eddy_passes_gradient(const eddy_node *node, int operand);
static inline bool eddy_passes_active(const eddy_sweep *r, const eddy_primal_op *primal, int i) {
  return eddy_is_active(eddy_operand_info(r, primal, i)) && eddy_passes_gradient(primal->node, i);
}
/* An array that goes by reference is active even if what it is made from is not. */
bool eddy_has_active_operand(const eddy_sweep *r, const eddy_primal_op *primal);
/* In its float operands: in all together, or in each alone. */
typedef enum { EDDY_NONLINEAR, EDDY_LINEAR, EDDY_MULTILINEAR } eddy_linearity;
eddy_linearity eddy_linearity_of(const eddy_node *node);
/* Fails if there is no rule for an active operand. */
eddy_status eddy_check_rule(const eddy_node *node, int operand);
eddy_rule eddy_reverse_primal;

/* ---- Formulas (formula.c) ----

   `a = expression; ...; expression`, with + - * / @ < > ==, a postfix ' that transposes matrices,
   numbers, and calls of ops and of the helpers in formula.c. Variables are letters. Unless they are
   set, x, y and z are the primal op's operands and r, s and t its results, which are recalled only
   if a formula names them. By custom g, h and k are the cotangents of the results. */
typedef struct {
  eddy_sweep *r;
  eddy_primal_op *primal;
  eddy_dtype dtype; /* of numbers */
  eddy_value *letters['z' - 'a' + 1];
} eddy_terms;

/* For forward mode: with the operands and the results set, as they are at hand. */
eddy_terms eddy_terms_at(eddy_sweep *r, eddy_primal_op *primal);
/* With the cotangents set; those of results that have none are NULL. */
eddy_terms eddy_terms_of(eddy_sweep *r, eddy_primal_op *primal);
eddy_value *eddy_formula(eddy_terms *terms, const char *text);

#define EDDY_TERM(terms, letter) ((terms).letters[(letter) - 'a'])

/* The formula of an op for one operand, applied to the term g. */
eddy_value *eddy_apply_partial(eddy_terms *terms, eddy_op op, int operand);
/* Given the cotangent of op(x, y), sets the terms x and y to the cotangents of those two. */
void eddy_reverse_combining(eddy_terms *terms, eddy_op op, eddy_value *x, eddy_value *y,
                            eddy_value *cotangent);

static inline eddy_value *eddy_result_total(eddy_sweep *r, const eddy_primal_op *primal) {
  return eddy_total(r, eddy_result_info(r, primal, 0));
}

/* A generous bound on the relative rounding of a decomposition. */
static inline double eddy_rounding(eddy_dtype dtype) {
  return 16 * (dtype == EDDY_F32 ? FLT_EPSILON : DBL_EPSILON);
}

/* ties.c. `tied` is a formula for where values repeat, and `probe` one that adds to the gradient
   whatever those leave open. */
void eddy_probe_ties(eddy_terms *terms, const char *tied, const char *probe);

/* limits.c. The first marks the values that second cotangents go through, and the second takes
   those back over a primal op. The third adds what they show to the cotangent of its first
   operand. */
void eddy_find_limits(const eddy_sweep *r);
void eddy_pass_limits(eddy_terms *terms);
eddy_value *eddy_with_limit(eddy_terms *terms, eddy_value *cotangent);
/* For forward mode: what an operand's tangent, the term g, adds to that of the result. */
eddy_value *eddy_push_with_limits(eddy_terms *terms, int operand);

/* tangents.c. Adds the tangents of an active primal op that has no blocks and an active operand, or
   that changes memory. The builder stands behind it. */
eddy_rule eddy_forward_primal;
/* forward.c. Zeros, where the builder stands, if the value is not active. */
eddy_value *eddy_tangent_of(eddy_sweep *r, eddy_value_info *info);
/* Takes a tangent that shares memory with no other. */
void eddy_set_new_tangent(const eddy_sweep *r, eddy_value_info *info, eddy_value *tangent);

/* custom.c */
eddy_rule eddy_reverse_custom;
eddy_value *eddy_forward_custom(eddy_sweep *r, eddy_primal_op *primal, int output);

/* rules_singular.c */
bool eddy_is_constant_real(const eddy_value *value, double *out_known);
eddy_rule eddy_reverse_scale;
const char *eddy_forward_scale(eddy_terms *terms, int operand);
/* Whether a NaN cotangent must pass the op, or the one that it combines with, even
   where its slope is zero. Within a higher derivative it stands for a limit, which a slope that is
   zero at this point alone does not settle. */
bool eddy_keeps_nan(const eddy_sweep *r, const eddy_primal_op *primal, eddy_op op);
/* A square or a higher power of abs, hypot or sqrt is smooth at 0, and is differentiated together
   with it. The first gives that length's primal op, or NULL for any other. The second applies the
   formula for one of its operands, whose value is `operand`. The third returns false for others. */
const eddy_primal_op *eddy_length_under_power(const eddy_sweep *r, const eddy_primal_op *primal);
eddy_value *eddy_power_of_length(eddy_terms *terms, eddy_value *operand);
bool eddy_reverse_power_of_length(eddy_sweep *r, eddy_primal_op *primal);
/* rules_arrays.c */
eddy_rule eddy_reverse_cast, eddy_reverse_view, eddy_reverse_broadcast, eddy_reverse_window,
    eddy_reverse_reshape, eddy_reverse_concat, eddy_reverse_store;
/* rules_indexing.c */
eddy_rule eddy_reverse_gather, eddy_reverse_scatter, eddy_reverse_sort;
/* rules_reductions.c */
eddy_rule eddy_reverse_reduce, eddy_reverse_scan;
eddy_value *eddy_spread_sum(eddy_sweep *r, const eddy_value_info *operand, int64_t axes,
                            eddy_value *g);
/* rules_matrices.c */
eddy_rule eddy_reverse_matmul, eddy_reverse_solve, eddy_reverse_cholesky, eddy_reverse_det,
    eddy_reverse_slogdet, eddy_reverse_pinv, eddy_reverse_qr, eddy_reverse_eigh, eddy_reverse_svd,
    eddy_reverse_lu;
/* rules_convolution.c */
eddy_rule eddy_reverse_convolution;
/* rules_sparse.c */
eddy_rule eddy_reverse_sparse_matmul;
/* Sets the cotangents, and `o` to whether all of a matrix's are zero. Returns false if there are
   none. `leading` axes come before those of a matrix. */
bool eddy_begin_matrix_rule(eddy_terms *terms, eddy_sweep *r, eddy_primal_op *primal, int leading);
/* rules_spectra.c */
eddy_rule eddy_reverse_fft, eddy_reverse_eig, eddy_reverse_complex_slogdet,
    eddy_reverse_complex_svd;
/* rules_lists.c */
eddy_rule eddy_reverse_list_get, eddy_reverse_list_put, eddy_reverse_list_pop,
    eddy_reverse_list_extend, eddy_reverse_list_drain, eddy_reverse_list_join;
/* rules_control.c */
eddy_rule eddy_reverse_while, eddy_reverse_switch;

#endif
