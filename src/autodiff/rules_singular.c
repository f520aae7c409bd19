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

static const char *partial_by_factor(eddy_terms *terms) {
  eddy_formula(terms,
               is_varied_kink(terms->r, terms->primal) ? "a = x == 0" : "a = isinf(x) * (y == 0)");
  return "scale(g, select(a, 0 / 0, x))";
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
  if (eddy_is_active(y))
    eddy_contribute_each(r, y, eddy_formula(&terms, partial_by_factor(&terms)), result);
}

/* A zero from a mask has a tangent of zero, which stops the NaN. */
const char *eddy_forward_scale(eddy_terms *terms, int operand) {
  if (operand) return partial_by_factor(terms);
  return eddy_is_active(eddy_operand_info(terms->r, terms->primal, 1))
             ? "select(isinf(x) * (y == 0), 0 / 0, scale(g, select((x == 0) * isinf(y), 0 / 0, y)))"
             : "scale(g, y)";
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

/* 0 unless it is a constant. */
static double exponent_of(const eddy_node *node) {
  double exponent;
  if (node->op == EDDY_OP_POWER && eddy_is_constant_real(node->operands[1], &exponent))
    return exponent;
  return node->op == EDDY_OP_MULTIPLY && node->operands[0] == node->operands[1] ? 2 : 0;
}

const eddy_primal_op *eddy_length_under_power(const eddy_sweep *r, const eddy_primal_op *primal) {
  return exponent_of(primal->node) >= 2 ? length_under(r, primal) : NULL;
}

eddy_value *eddy_power_of_length(eddy_terms *terms, eddy_value *operand) {
  static const char *const formulas[2][2] = {
      {"scale(g, p * a * power(x, p - 2))", "scale(g, 2 * a)"},
      {"scale(g, 0.5 * p * power(x, p - 2))", "scale(g, select(isnan(x), x, 1))"}};
  double exponent = exponent_of(terms->primal->node);
  EDDY_TERM(*terms, 'p') = eddy_real(terms->r->b, terms->dtype, exponent);
  EDDY_TERM(*terms, 'a') = operand;
  bool is_root = source_of(terms->r, terms->primal, 0)->node->op == EDDY_OP_SQRT;
  return eddy_formula(terms, formulas[is_root][exponent == 2]);
}

bool eddy_reverse_power_of_length(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_primal_op *length = eddy_length_under_power(r, primal);
  if (!length) return false;
  eddy_terms terms = eddy_terms_of(r, primal);
  for (int i = 0; EDDY_TERM(terms, 'g') && i < length->node->operand_count; i++) {
    eddy_value_info *operand = eddy_operand_info(r, length, i);
    if (!eddy_is_active(operand)) continue;
    eddy_value *value =
        length->node->op == EDDY_OP_SQRT ? NULL : eddy_recall_at(r, operand, primal);
    eddy_contribute_each(r, operand, eddy_power_of_length(&terms, value),
                         eddy_result_info(r, primal, 0));
  }
  return true;
}
