/* Gradients at removable singularities: slopes that are limits, where the chain rule meets 0 * inf
   or 0 * 0 and the whole is smooth.

   `scale` takes a zero cotangent for an element that was not selected. A cotangent can also be zero
   at this point alone, as that of the root in cos(sqrt(x)) is. A second cotangent, the *doubt*,
   tells the two apart: it is NaN where a cotangent that was not zero has since met a vanishing
   slope or a sum. It goes back by the ordinary formulas, so selections and masks stop it, and only
   as far as the root.

   In sign(x) * f(abs(x)), the *inner* cotangent leaves out the sign, and gives the slope at 0.

   Forward mode sees the infinite tangent itself, and needs no doubt. Its inner tangent starts at
   the abs.

   All follow elementwise primal ops within one block, on values that nothing stores to. */
#include "autodiff/rules.h"

static bool is_sum(const eddy_node *node) {
  return node->op == EDDY_OP_REDUCE && eddy_combiner_of(node) == EDDY_OP_ADD;
}

static bool is_elementwise(const eddy_node *node) {
  return eddy_has_formulas(node->op) || node->op == EDDY_OP_CAST;
}

/* The operand, if a second cotangent can go to it. */
static eddy_value_info *followed(const eddy_sweep *r, const eddy_primal_op *primal, int i) {
  eddy_value_info *operand = eddy_operand_info(r, primal, i);
  bool follows = eddy_is_active(operand) && eddy_passes_gradient(primal->node, i) &&
                 operand->region == primal->region && !operand->group->stored;
  return follows ? operand : NULL;
}

static bool is_clamped(const eddy_value *value) {
  const eddy_node *node = value->node;
  if (node && node->op == EDDY_OP_MINIMUM)
    return is_clamped(node->operands[0]) || is_clamped(node->operands[1]);
  return node && (node->op == EDDY_OP_MAXIMUM || node->op == EDDY_OP_FMAX);
}

/* Whether the slope can be infinite where the value is finite. A clamped operand has a flat side,
   whose slope of zero is as good as any. */
static bool is_root(const eddy_sweep *r, const eddy_primal_op *primal) {
  eddy_op op = primal->node->op;
  double exponent;
  bool has_steep_point = op == EDDY_OP_POWER
                             ? !eddy_is_constant_real(primal->node->operands[1], &exponent) ||
                                   (exponent > 0 && exponent < 1)
                             : op == EDDY_OP_SQRT || op == EDDY_OP_CBRT || op == EDDY_OP_ARCSIN ||
                                   op == EDDY_OP_ARCCOS || op == EDDY_OP_ARCCOSH;
  return has_steep_point && eddy_is_active(eddy_operand_info(r, primal, 0)) &&
         !is_clamped(primal->node->operands[0]);
}

static bool is_steep(const eddy_sweep *r, const eddy_primal_op *primal, int i) {
  const eddy_value_info *operand = followed(r, primal, i);
  if (!operand || !operand->steep) return false;
  /* A quotient has no value where its divisor's root is 0. This spares normalisations. */
  bool divides = primal->node->op == EDDY_OP_DIVIDE && i == 1;
  return !divides || operand->primal->node->op != EDDY_OP_SQRT;
}

void eddy_find_limits(const eddy_sweep *r) {
  for (int n = 0; n < r->analysis.info_count; n++) {
    eddy_value_info *info = r->analysis.infos[n];
    const eddy_primal_op *primal = info->primal;
    if (!primal || !primal->active || !primal->position) continue;
    const eddy_node *node = primal->node;
    if (!is_elementwise(node) && !is_sum(node) && node->op != EDDY_OP_EXPAND) continue;
    info->steep = is_root(r, primal);
    if (node->op == EDDY_OP_ABSOLUTE) info->kink = eddy_operand_info(r, primal, 0);
    for (int i = 0; i < node->operand_count; i++) {
      info->steep |= is_steep(r, primal, i);
      const eddy_value_info *operand = followed(r, primal, i);
      if (operand && !info->kink && is_elementwise(node)) info->kink = operand->kink;
    }
  }
  for (int n = r->analysis.info_count; n--;) {
    const eddy_value_info *info = r->analysis.infos[n];
    const eddy_primal_op *primal = info->primal;
    if (!primal || !primal->active || !(info->cubed || primal->node->op == EDDY_OP_CBRT)) continue;
    for (int i = 0; i < primal->node->operand_count; i++)
      if (followed(r, primal, i)) followed(r, primal, i)->cubed = true;
  }
}

/* Whether the slope by an operand can be zero at one point alone, and as steep as the operand. */
static bool can_vanish(const eddy_sweep *r, const eddy_primal_op *primal, int i) {
  switch (primal->node->op) {
  case EDDY_OP_COS:
  case EDDY_OP_COSH:
  case EDDY_OP_ABSOLUTE:
  case EDDY_OP_HYPOT: return true;
  case EDDY_OP_POWER: return i == 0;
  case EDDY_OP_MULTIPLY: return is_steep(r, primal, 1 - i);
  default: return false;
  }
}

/* Adds to a second cotangent of an operand. An elementwise primal op gives it in its result's
   shape. */
static void add_to(const eddy_terms *terms, int i, eddy_value **sum, eddy_value *value) {
  eddy_sweep *r = terms->r;
  const eddy_value_info *operand = eddy_operand_info(r, terms->primal, i);
  const eddy_value_info *result = eddy_result_info(r, terms->primal, 0);
  eddy_type type = operand->value->type;
  if (eddy_has_formulas(terms->primal->node->op))
    value = eddy_unbroadcast(r, value, operand, result, result->value->type.rank);
  if (!type.rank) value = eddy_as_type(r->b, value, eddy_scalar_type(type.dtype));
  *sum = *sum ? eddy_plus(r->b, *sum, value) : value;
}

static eddy_value *pulled_back(eddy_terms *terms, int i, eddy_value *value) {
  eddy_sweep *r = terms->r;
  const eddy_node *node = terms->primal->node;
  const eddy_value_info *operand = eddy_operand_info(r, terms->primal, i);
  if (!value) return NULL;
  if (is_sum(node)) return eddy_spread_sum(r, operand, eddy_reduced_axes(node), value);
  if (node->op == EDDY_OP_CAST) return eddy_as_dtype(r->b, value, operand->value->type.dtype);
  if (node->op == EDDY_OP_EXPAND)
    return eddy_pick_at(r->b, value, (int)eddy_axis_of(node), eddy_build_int(r->b, 0));
  eddy_terms own = *terms;
  EDDY_TERM(own, 'g') = value;
  return eddy_formula(&own, eddy_partial(node->op, i));
}

static void pass_doubt(eddy_terms *terms, int i, eddy_value *doubt) {
  eddy_value_info *operand = eddy_operand_info(terms->r, terms->primal, i);
  bool vanishes = can_vanish(terms->r, terms->primal, i);
  /* The cotangents from several uses may cancel. */
  if (EDDY_TERM(*terms, 'g') && (vanishes || operand->uses > 1)) {
    eddy_value *selected = eddy_formula(terms, "select(g == 0, g, 0 / 0)");
    doubt = doubt ? eddy_plus(terms->r->b, doubt, selected) : selected;
  }
  if (doubt) add_to(terms, i, &operand->doubt, vanishes ? doubt : pulled_back(terms, i, doubt));
}

/* The inner cotangent that starts at this operand, or NULL. */
static const char *inner_start(const eddy_sweep *r, const eddy_primal_op *primal, int i) {
  const eddy_value_info *kink = eddy_operand_info(r, primal, i)->kink;
  if (kink->group->stored) return NULL;
  if (primal->node->op == EDDY_OP_COPYSIGN && eddy_operand_info(r, primal, 1) == kink)
    return "select((g == 0) + (x < 0) + (x > 0), 0, g * (0 / 0))";
  if (primal->node->op != EDDY_OP_MULTIPLY) return NULL;
  const eddy_primal_op *sign = eddy_operand_info(r, primal, 1 - i)->primal;
  bool signs = sign && sign->node->op == EDDY_OP_SIGN && eddy_operand_info(r, sign, 0) == kink;
  return signs ? "g" : NULL;
}

static void pass_inner(eddy_terms *terms, int i, const eddy_value_info *result) {
  eddy_value_info *operand = eddy_operand_info(terms->r, terms->primal, i);
  const char *start = EDDY_TERM(*terms, 'g') ? inner_start(terms->r, terms->primal, i) : NULL;
  if (start)
    add_to(terms, i, &operand->inner, eddy_formula(terms, start));
  else if (result->inner && operand->kink == result->kink)
    add_to(terms, i, &operand->inner, pulled_back(terms, i, result->inner));
}

void eddy_pass_limits(eddy_terms *terms) {
  eddy_sweep *r = terms->r;
  const eddy_primal_op *primal = terms->primal;
  const eddy_value_info *result = eddy_result_info(r, primal, 0);
  for (int i = 0; i < primal->node->operand_count && !r->b->status; i++) {
    const eddy_value_info *operand = followed(r, primal, i);
    if (result->steep && is_steep(r, primal, i)) pass_doubt(terms, i, result->doubt);
    if (result->kink && operand && operand->kink) pass_inner(terms, i, result);
  }
}

/* Unlike a square root, a cube root is smooth where it undoes a power, so 0 is no subgradient. */
static bool is_undone_power(const eddy_terms *terms) {
  eddy_op op = terms->primal->node->op;
  return eddy_result_info(terms->r, terms->primal, 0)->cubed &&
         (op == EDDY_OP_POWER || (op == EDDY_OP_MULTIPLY &&
                                  eddy_is_active(eddy_operand_info(terms->r, terms->primal, 1))));
}

eddy_value *eddy_with_limit(eddy_terms *terms, eddy_value *cotangent) {
  const eddy_value_info *result = eddy_result_info(terms->r, terms->primal, 0);
  eddy_terms own = *terms;
  EDDY_TERM(own, 'a') = cotangent;
  if (result->inner && terms->primal->node->op == EDDY_OP_ABSOLUTE) {
    EDDY_TERM(own, 'i') = result->inner;
    return eddy_formula(&own, "a + select(x == 0, i, 0)");
  }
  if (is_undone_power(terms))
    return eddy_formula(&own, "a * select((isinf(g) + isnan(g)) * (x == 0) * (a == 0), 0 / 0, 1)");
  if (!result->doubt || !is_root(terms->r, terms->primal)) return cotangent;
  EDDY_TERM(own, 'd') = result->doubt;
  EDDY_TERM(own, 'e') = pulled_back(terms, 0, eddy_real(terms->r->b, terms->dtype, 1));
  /* A product, so that the next derivative is NaN too. */
  return eddy_formula(&own, "a * select(isnan(d) * isinf(e) * (g == 0), 0 / 0, 1)");
}

/* ---- Forward mode ---- */

static eddy_value *pushed(eddy_terms *terms, int i, eddy_value *value) {
  eddy_terms own = *terms;
  EDDY_TERM(own, 'g') = value;
  eddy_op op = terms->primal->node->op;
  return op == EDDY_OP_SCALE ? eddy_formula(&own, eddy_forward_scale(&own, i))
                             : eddy_apply_partial(&own, op, i);
}

/* Passes the inner tangent on, and adds what it shows to the term a. */
static void push_inner(eddy_terms *terms, int i) {
  eddy_sweep *r = terms->r;
  const eddy_primal_op *primal = terms->primal;
  eddy_value_info *result = eddy_result_info(r, primal, 0);
  const eddy_value_info *operand = followed(r, primal, i);
  if (primal->node->op == EDDY_OP_ABSOLUTE) {
    result->inner = eddy_formula(terms, "select(x == 0, g, 0)");
    return;
  }
  if (!operand || !operand->inner) return;
  const char *start = inner_start(r, primal, i);
  if (start) {
    eddy_terms own = *terms;
    EDDY_TERM(own, 'g') = operand->inner;
    EDDY_TERM(*terms, 'i') = eddy_formula(&own, start);
    eddy_formula(terms, "a = a + i");
  } else if (operand->kink == result->kink) {
    eddy_value *inner = pushed(terms, i, operand->inner);
    result->inner =
        result->inner ? EDDY_APPLY(r->b, ADD, EDDY_OPERANDS(result->inner, inner)) : inner;
  }
}

/* At a kink or a root the tangent is a convention. So it is NaN within a higher derivative, and its
   own derivative is NaN where it meets a slope that vanishes there. */
eddy_value *eddy_push_with_limits(eddy_terms *terms, int operand) {
  const eddy_sweep *r = terms->r;
  const eddy_primal_op *primal = terms->primal;
  eddy_op op = primal->node->op;
  const eddy_value_info *from = followed(r, primal, operand);
  bool is_kink = op == EDDY_OP_ABSOLUTE || op == EDDY_OP_HYPOT || op == EDDY_OP_COPYSIGN;
  bool vanishes = can_vanish(r, primal, operand);
  EDDY_TERM(*terms, 'a') = pushed(terms, operand, EDDY_TERM(*terms, 'g'));
  if (vanishes && is_steep(r, primal, operand))
    eddy_formula(terms, "a = select(isfinite(g), a, select(a == 0, 0 / 0, a))");
  if (!operand && is_undone_power(terms))
    eddy_formula(terms, "a = select((x == 0) * (a == 0), scale(g, 0 / 0), a)");
  push_inner(terms, operand);
  if (r->analysis.holds_gradient && is_kink) {
    eddy_formula(terms, "a = select(r == 0, scale(g, 0 / 0), a)");
  } else if (r->analysis.holds_gradient && !operand && is_root(r, primal)) {
    EDDY_TERM(*terms, 'e') = pushed(terms, 0, eddy_real(r->b, terms->dtype, 1));
    eddy_formula(terms, "a = select(isinf(e), 0 / 0, a)");
  }
  if (is_kink || (vanishes && from && (from->steep || from->kink))) {
    EDDY_TERM(*terms, 'v') = primal->node->operands[operand];
    EDDY_TERM(*terms, 'w') = is_kink ? EDDY_TERM(*terms, 'r') : EDDY_TERM(*terms, 'v');
    eddy_formula(terms, "a = with_gradient(a, a + scale(v, select(w == 0, 0 / 0, 0)))");
  }
  return EDDY_TERM(*terms, 'a');
}
