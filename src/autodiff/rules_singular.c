/* Rules for singular points: the kink of abs, and the infinite slope of a root at 0. A first
   derivative has a convention there, which makes it zero. Differentiating the convention would give
   a wrong number where the whole is smooth, as cos(norm(x)) is, so a second derivative is NaN. */
#include "autodiff/rules.h"

static const eddy_primal_op *source_of(const eddy_sweep *r, const eddy_primal_op *primal,
                                       int operand) {
  return eddy_operand_info(r, primal, operand)->primal;
}

/* The rule of a kink puts its sign first, where no other has anything but a cotangent. */
static bool is_varied_kink(const eddy_sweep *r, const eddy_primal_op *primal) {
  const eddy_primal_op *sign = source_of(r, primal, 0);
  return sign && sign->node->op == EDDY_OP_SIGN && eddy_is_varied(eddy_operand_info(r, sign, 0));
}

/* The NaN goes to the zero that met an infinity. If that zero comes from a mask, and so stays zero
   nearby, it goes no further. */
void eddy_reverse_scale(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms = eddy_terms_of(r, primal);
  if (!EDDY_TERM(terms, 'g')) return;
  eddy_value_info *x = eddy_operand_info(r, primal, 0), *y = eddy_operand_info(r, primal, 1);
  const eddy_value_info *result = eddy_result_info(r, primal, 0);
  if (eddy_is_active(x)) {
    const char *formula =
        eddy_is_active(y) ? "select((x == 0) * isinf(y), 0 / 0, scale(g, y))" : "scale(g, y)";
    eddy_contribute_each(r, x, eddy_formula(&terms, formula), result);
  }
  if (eddy_is_active(y)) {
    eddy_formula(&terms, is_varied_kink(r, primal) ? "a = x == 0" : "a = isinf(x) * (y == 0)");
    eddy_contribute_each(r, y, eddy_formula(&terms, "scale(g, select(a, 0 / 0, x))"), result);
  }
}

bool eddy_keeps_nan(const eddy_sweep *r, const eddy_primal_op *primal, eddy_op op) {
  if (!r->analysis.holds_gradient) return false;
  switch (op) {
  case EDDY_OP_MULTIPLY:
  case EDDY_OP_MATMUL:
    return op != primal->node->op || (eddy_is_active(eddy_operand_info(r, primal, 0)) &&
                                      eddy_is_active(eddy_operand_info(r, primal, 1)));
  case EDDY_OP_POWER: return eddy_is_active(eddy_operand_info(r, primal, 0));
  case EDDY_OP_ABSOLUTE:
  case EDDY_OP_COPYSIGN:
  case EDDY_OP_HYPOT:
  case EDDY_OP_COS:
  case EDDY_OP_COSH: return true;
  default: return false;
  }
}

/* The primal op that made the base of a power, if it is a length and no store comes between. */
static const eddy_primal_op *length_under(const eddy_sweep *r, const eddy_primal_op *primal) {
  const eddy_primal_op *length = source_of(r, primal, 0);
  if (!length || length->region != primal->region) return NULL;
  eddy_op op = length->node->op;
  if (op != EDDY_OP_ABSOLUTE && op != EDDY_OP_HYPOT && op != EDDY_OP_SQRT) return NULL;
  bool is_stored = eddy_operand_info(r, primal, 0)->group->stored;
  for (int i = 0; i < length->node->operand_count; i++) {
    const eddy_value_info *operand = eddy_operand_info(r, length, i);
    is_stored |= eddy_stored_between(&r->analysis, operand, length->position, primal->position);
  }
  return is_stored ? NULL : length;
}

/* An exponent is often written as an integer, and cast. */
bool eddy_is_constant_real(const eddy_value *value, double *out_known) {
  while (value->node && value->node->op == EDDY_OP_CAST && eddy_is_float(value->type))
    value = value->node->operands[0];
  int64_t whole;
  if (!eddy_constant_int(value, &whole)) return eddy_constant_double(value, out_known);
  *out_known = (double)whole;
  return true;
}

bool eddy_reverse_power_of_length(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value *const *operands = primal->node->operands;
  double exponent = 2;
  bool is_smooth = primal->node->op == EDDY_OP_POWER
                       ? eddy_is_constant_real(operands[1], &exponent) && exponent >= 2
                       : primal->node->op == EDDY_OP_MULTIPLY && operands[0] == operands[1];
  const eddy_primal_op *length = is_smooth ? length_under(r, primal) : NULL;
  if (!length) return false;
  eddy_terms terms = eddy_terms_of(r, primal);
  if (!EDDY_TERM(terms, 'g')) return true;
  static const char *const formulas[2][2] = {
      {"scale(g, p * a * power(x, p - 2))", "scale(g, 2 * a)"},
      {"scale(g, 0.5 * p * power(x, p - 2))", "scale(g, select(isnan(x), x, 1))"}};
  bool is_root = length->node->op == EDDY_OP_SQRT;
  EDDY_TERM(terms, 'p') = eddy_real(r->b, terms.dtype, exponent);
  for (int i = 0; i < length->node->operand_count; i++) {
    eddy_value_info *operand = eddy_operand_info(r, length, i);
    if (!eddy_is_active(operand)) continue;
    if (!is_root) EDDY_TERM(terms, 'a') = eddy_recall_at(r, operand, primal);
    eddy_contribute_each(r, operand, eddy_formula(&terms, formulas[is_root][exponent == 2]),
                         eddy_result_info(r, primal, 0));
  }
  return true;
}
