/* The table of gradient rules. An op that is not in it is refused if a gradient reaches it. */
#include "autodiff/rules.h"

enum { FORMULAS = 3 };

/* A function, or a formula for each operand's cotangent; the last also stands for any further
   operands. A formula gives the shape of the result, and broadcasting is undone afterwards. Since
   it works element by element, it also turns the operand's tangent into a term of the result's. */
typedef struct {
  const char *formulas[FORMULAS];
  eddy_rule *function;
  eddy_linearity linearity;
} rule;

static const char none[] = "0";

#define FORMULA(id, ...) [EDDY_OP_##id] = {.formulas = {__VA_ARGS__}}
/* The parts of a function of x + iy whose derivative is a + ib. */
#define HOLOMORPHIC(id, derivative)                                                                \
  FORMULA(id##_RE, derivative "; scale(g, a)", derivative "; scale(g, -b)"),                       \
      FORMULA(id##_IM, derivative "; scale(g, b)", derivative "; scale(g, a)")
/* a + ib = 1 / (c + id) */
#define INVERSE "; e = hypot(c, d); a = c / e / e; b = -d / e / e"
#define FUNCTION(id, name) [EDDY_OP_##id] = {.function = (name)}
#define LINEAR(id, name) [EDDY_OP_##id] = {.function = (name), .linearity = EDDY_LINEAR}
#define PRODUCT(id, name) [EDDY_OP_##id] = {.function = (name), .linearity = EDDY_MULTILINEAR}

/* Densities, at the point that a formula names. */
#define OF_GAMMA(at) "exp(scale(x - 1, log(" at ")) - " at " - lgamma(x))"
#define OF_STUDENT(at)                                                                             \
  "(exp(-(x + 1) / 2 * log1p(" at " * " at " / x) - betaln(x / 2, 0.5)) / sqrt(x))"
/* Minus the slope of Student's distribution function in its degrees of freedom. */
#define BY_FREEDOM(at)                                                                             \
  "(sign(" at ") * betainc_by_a(x / 2, 0.5, x / (x + " at " * " at                                 \
  ")) / 4 + " OF_STUDENT(at) " * " at " / (2 * x))"
/* An inverse keeps the tail as it is. */
#define GAMMA_SHIFT "scale(g, -gammainc_by_a(x, r) / " OF_GAMMA("r") ")"
#define BETA_SHIFT(by) "scale(g, -betainc_by_" by "(x, y, r) / betainc_by_x(x, y, r))"

/* Factors go through `scale`, so that a zero on either side stays zero against infinity and NaN.
   No formula may select a constant where the function is smooth: its own slope would be lost. */
static const rule rules[EDDY_OP_COUNT] = {
    FORMULA(ADD, "g", "g"),
    FORMULA(SUBTRACT, "g", "-g"),
    FORMULA(MULTIPLY, "scale(g, y)", "scale(g, x)"),
    FORMULA(FMA, "scale(g, y)", "scale(g, x)", "g"),
    FORMULA(DIVIDE, "scale(g, 1 / y)", "scale(scale(g, r), -(1 / y))"),
    FORMULA(FLOOR_DIVIDE, none, none),
    FORMULA(REMAINDER, "g", "scale(g, -floor_divide(x, y))"),
    FORMULA(FMOD, "g", "scale(g, rint((r - x) / y))"),
    FORMULA(POWER, "scale(g, scale(y, power(x, y - 1)))",
            "scale(g, r * log(select(r == 0, 1, x)))"),
    FORMULA(MAXIMUM, "select(x < y, 0, select(x == y, g * 0.5, g))",
            "select(y < x, 0, select(x == y, g * 0.5, g))"),
    FORMULA(MINIMUM, "select(x > y, 0, select(x == y, g * 0.5, g))",
            "select(y > x, 0, select(x == y, g * 0.5, g))"),
    FORMULA(FMAX, "select((x > y) + isnan(y), g, select(x == y, g * 0.5, 0))",
            "select((y > x) + isnan(x), g, select(x == y, g * 0.5, 0))"),
    FORMULA(FMIN, "select((x < y) + isnan(y), g, select(x == y, g * 0.5, 0))",
            "select((y < x) + isnan(x), g, select(x == y, g * 0.5, 0))"),
    FORMULA(NEGATIVE, "-g"),
    FORMULA(ABSOLUTE, "scale(sign(x), g)"),
    FORMULA(SIGN, none),
    FORMULA(FLOOR, none),
    FORMULA(CEIL, none),
    FORMULA(TRUNC, none),
    FORMULA(RINT, none),
    FORMULA(SQRT, "scale(g, 0.5 * (1 / r))"),
    FORMULA(CBRT, "scale(g, 1 / (3 * r * r))"),
    FORMULA(EXP, "scale(g, r)"),
    FORMULA(EXP2, "scale(g, r * 0.6931471805599453)"),
    FORMULA(EXPM1, "scale(g, exp(x))"),
    FORMULA(LOG, "scale(g, 1 / x)"),
    FORMULA(LIBM_EXP, "scale(g, r)"),
    FORMULA(LIBM_EXPM1, "scale(g, exp(x))"),
    FORMULA(LIBM_LOG1P, "scale(g, 1 / (1 + x))"),
    FORMULA(LIBM_LOG, "scale(g, 1 / x)"),
    FORMULA(LOG2, "scale(g, 1.4426950408889634 / x)"),
    FORMULA(LOG10, "scale(g, 0.4342944819032518 / x)"),
    FORMULA(LOG1P, "scale(g, 1 / (1 + x))"),
    FORMULA(SIN, "scale(g, cos(x))"),
    FORMULA(COS, "scale(g, -sin(x))"),
    FORMULA(TAN, "scale(g, 1 + r * r)"),
    FORMULA(ARCSIN, "scale(g, 1 / sqrt((1 - x) * (1 + x)))"),
    FORMULA(ARCCOS, "scale(g, -1 / sqrt((1 - x) * (1 + x)))"),
    FORMULA(ARCTAN, "scale(g, 1 / (1 + x * x))"),
    FORMULA(SINH, "scale(g, cosh(x))"),
    FORMULA(COSH, "scale(g, sinh(x))"),
    FORMULA(TANH, "scale(g, (1 - r) * (1 + r))"),
    FORMULA(ARCSINH, "scale(g, 1 / hypot(x, 1))"),
    FORMULA(ARCCOSH, "scale(g, 1 / (sqrt(x - 1) * sqrt(x + 1)))"),
    FORMULA(ARCTANH, "scale(g, 1 / ((1 - x) * (1 + x)))"),
    FORMULA(ERF, "scale(g, 1.1283791670955126 * exp(-x * x))"),
    FORMULA(ERFC, "scale(g, -1.1283791670955126 * exp(-x * x))"),
    FORMULA(GAMMA, "scale(g, r * polygamma(0, x))"),
    FORMULA(LGAMMA, "scale(g, polygamma(0, x))"),
    FORMULA(POLYGAMMA, NULL, "scale(g, polygamma(x + 1, y))"),
    /* Far out, the difference would cancel. */
    FORMULA(ERFCX, "a = 1 / (x * x); scale(g, select(x > 60, -0.5641895835477563 * a * (1 - a * "
                   "(1.5 - a * (3.75 - a * 13.125))), 2 * x * r - 1.1283791670955126))"),
    FORMULA(ERFINV, "scale(g, 0.886226925452758 * exp(r * r))"),
    FORMULA(ERFCINV, "scale(g, -0.886226925452758 * exp(r * r))"),
    FORMULA(ZETA, NULL, "scale(g, -x * zeta(x + 1, y))"),
    FORMULA(BETA, "scale(g, r * (polygamma(0, x) - polygamma(0, x + y)))",
            "scale(g, r * (polygamma(0, y) - polygamma(0, x + y)))"),
    FORMULA(BETALN, "scale(g, polygamma(0, x) - polygamma(0, x + y))",
            "scale(g, polygamma(0, y) - polygamma(0, x + y))"),
    FORMULA(POCH, "scale(g, r * (polygamma(0, x + y) - polygamma(0, x)))",
            "scale(g, r * polygamma(0, x + y))"),
    FORMULA(BINOM, "scale(g, r * (polygamma(0, x + 1) - polygamma(0, x - y + 1)))",
            "scale(g, r * (polygamma(0, x - y + 1) - polygamma(0, y + 1)))"),
    FORMULA(GAMMAINC, "scale(g, gammainc_by_a(x, y))", "scale(g, " OF_GAMMA("y") ")"),
    FORMULA(GAMMAINCC, "scale(g, -gammainc_by_a(x, y))", "scale(g, -" OF_GAMMA("y") ")"),
    FORMULA(GAMMAINCINV, GAMMA_SHIFT, "scale(g, 1 / " OF_GAMMA("r") ")"),
    FORMULA(GAMMAINCCINV, GAMMA_SHIFT, "scale(g, -1 / " OF_GAMMA("r") ")"),
    FORMULA(BETAINC, "scale(g, betainc_by_a(x, y, z))", "scale(g, betainc_by_b(x, y, z))",
            "scale(g, betainc_by_x(x, y, z))"),
    FORMULA(BETAINCC, "scale(g, -betainc_by_a(x, y, z))", "scale(g, -betainc_by_b(x, y, z))",
            "scale(g, -betainc_by_x(x, y, z))"),
    FORMULA(BETAINCINV, BETA_SHIFT("a"), BETA_SHIFT("b"), "scale(g, 1 / betainc_by_x(x, y, r))"),
    FORMULA(BETAINCCINV, BETA_SHIFT("a"), BETA_SHIFT("b"), "scale(g, -1 / betainc_by_x(x, y, r))"),
    FORMULA(BETAINC_BY_X, "scale(g, r * (log(z) - polygamma(0, x) + polygamma(0, x + y)))",
            "scale(g, r * (log1p(-z) - polygamma(0, y) + polygamma(0, x + y)))",
            "scale(g, r * (scale(x - 1, 1 / z) - scale(y - 1, 1 / (1 - z))))"),
    FORMULA(STDTR, "scale(g, -" BY_FREEDOM("y") ")", "scale(g, " OF_STUDENT("y") ")"),
    FORMULA(STDTRIT, "scale(g, " BY_FREEDOM("r") " / " OF_STUDENT("r") ")",
            "scale(g, 1 / " OF_STUDENT("r") ")"),
    FORMULA(EXPN, NULL, "scale(g, -expn(x - 1, y))"),
    FORMULA(EXPI, "scale(g, exp(x) / x)"),
    FORMULA(IV, NULL, "scale(g, (iv(x - 1, y) + iv(x + 1, y)) / 2)"),
    FORMULA(IVE, NULL,
            "scale(g, (ive(x - 1, y) + ive(x + 1, y)) / 2) - scale(sign(y), scale(g, r))"),
    FORMULA(KV, NULL, "scale(g, -(kv(x - 1, y) + kv(x + 1, y)) / 2)"),
    FORMULA(KVE, NULL, "scale(g, r - (kve(x - 1, y) + kve(x + 1, y)) / 2)"),
    FORMULA(JN, NULL, "scale(g, (jn(x - 1, y) - jn(x + 1, y)) / 2)"),
    FORMULA(YN, NULL, "scale(g, (yn(x - 1, y) - yn(x + 1, y)) / 2)"),
    FORMULA(ARCTAN2, "a = hypot(x, y); scale(g, y / a / a)",
            "a = hypot(x, y); scale(g, -x / a / a)"),
    FORMULA(HYPOT, "scale(scale(sign(r), g), select(r == 0, 1, x / r))",
            "scale(scale(sign(r), g), select(r == 0, 1, y / r))"),
    FORMULA(COPYSIGN, "scale(sign(x), g * copysign(1, y))", none),
    FORMULA(NEXTAFTER, "g", none),
    FORMULA(LOGADDEXP, "scale(g, 1 / (1 + exp(select(isinf(x) * (x == y), 0, y - x))))",
            "scale(g, 1 / (1 + exp(select(isinf(x) * (x == y), 0, x - y))))"),
    FORMULA(LDEXP, "ldexp(g, y)", none),
    FORMULA(LOGB, none),
    HOLOMORPHIC(CLOG, "c = x; d = y" INVERSE),
    HOLOMORPHIC(CSQRT, "c = 2 * csqrt_re(x, y); d = 2 * csqrt_im(x, y)" INVERSE),
    HOLOMORPHIC(CSINH, "a = ccosh_re(x, y); b = ccosh_im(x, y)"),
    HOLOMORPHIC(CCOSH, "a = csinh_re(x, y); b = csinh_im(x, y)"),
    HOLOMORPHIC(
        CTANH,
        "c = ctanh_re(x, y); d = ctanh_im(x, y); a = (1 - c) * (1 + c) + d * d; b = -2 * c * d"),
    HOLOMORPHIC(
        CASINH,
        "a = casinh_re(x, y); b = casinh_im(x, y); c = ccosh_re(a, b); d = ccosh_im(a, b)" INVERSE),
    HOLOMORPHIC(CACOS, "a = cacos_re(x, y); b = cacos_im(x, y); c = -sin(a) * cosh(b); d = -cos(a) "
                       "* sinh(b)" INVERSE),
    HOLOMORPHIC(CATANH, "c = (1 - x) * (1 + x) + y * y; d = -2 * x * y" INVERSE),
    FORMULA(SELECT, none, "select(x, g, 0)", "select(x, 0, g)"),
    FORMULA(STOP_GRADIENT, none),
    FORMULA(WITH_GRADIENT, none, "g"),
    FORMULA(ITEM, "g"),
    FORMULA(FULL, "g"),
    FORMULA(COPY, "g"),
    FORMULA(ORDER_LIKE, "g", none, none),
    FUNCTION(SCALE, eddy_reverse_scale),
    LINEAR(CAST, eddy_reverse_cast),
    LINEAR(PICK, eddy_reverse_view),
    LINEAR(SLICE, eddy_reverse_view),
    LINEAR(EXPAND, eddy_reverse_view),
    LINEAR(TRANSPOSE, eddy_reverse_view),
    LINEAR(DIAGONAL, eddy_reverse_view),
    LINEAR(BROADCAST, eddy_reverse_broadcast),
    LINEAR(WINDOW, eddy_reverse_window),
    LINEAR(RESHAPE, eddy_reverse_reshape),
    LINEAR(STORE, eddy_reverse_store),
    LINEAR(GATHER, eddy_reverse_gather),
    LINEAR(SCATTER, eddy_reverse_scatter),
    LINEAR(REDUCE, eddy_reverse_reduce),
    LINEAR(SCAN, eddy_reverse_scan),
    LINEAR(CONCAT, eddy_reverse_concat),
    FUNCTION(SORT, eddy_reverse_sort),
    PRODUCT(CONVOLUTION, eddy_reverse_convolution),
    PRODUCT(CONVOLUTION_TRANSPOSED, eddy_reverse_convolution),
    PRODUCT(CONVOLUTION_FILTERS, eddy_reverse_convolution),
    PRODUCT(MATMUL, eddy_reverse_matmul),
    PRODUCT(SPARSE_MATMUL, eddy_reverse_sparse_matmul),
    FUNCTION(SOLVE, eddy_reverse_solve),
    FUNCTION(SOLVE_TRIANGULAR, eddy_reverse_solve),
    FUNCTION(CHOLESKY, eddy_reverse_cholesky),
    FUNCTION(LU, eddy_reverse_lu),
    FUNCTION(DET, eddy_reverse_det),
    FUNCTION(SLOGDET, eddy_reverse_slogdet),
    [EDDY_OP_PINV] = {.formulas = {NULL, none}, .function = eddy_reverse_pinv},
    FUNCTION(QR, eddy_reverse_qr),
    FUNCTION(EIGH, eddy_reverse_eigh),
    FUNCTION(SVD, eddy_reverse_svd),
    FUNCTION(EIG, eddy_reverse_eig),
    FUNCTION(COMPLEX_EIG, eddy_reverse_eig),
    FUNCTION(COMPLEX_EIGH, eddy_reverse_eig),
    FUNCTION(COMPLEX_SLOGDET, eddy_reverse_complex_slogdet),
    FUNCTION(COMPLEX_SVD, eddy_reverse_complex_svd),
    LINEAR(FFT, eddy_reverse_fft),
    LINEAR(LIST_GET, eddy_reverse_list_get),
    LINEAR(LIST_SET, eddy_reverse_list_put),
    LINEAR(LIST_APPEND, eddy_reverse_list_put),
    LINEAR(LIST_INSERT, eddy_reverse_list_put),
    LINEAR(LIST_POP, eddy_reverse_list_pop),
    LINEAR(LIST_EXTEND, eddy_reverse_list_extend),
    LINEAR(LIST_COPY, eddy_reverse_list_join),
    LINEAR(LIST_DRAIN, eddy_reverse_list_drain),
    LINEAR(LIST_JOIN, eddy_reverse_list_join),
    FUNCTION(WHILE, eddy_reverse_while),
    FUNCTION(SWITCH, eddy_reverse_switch),
    FUNCTION(TRY, eddy_reverse_switch),
};

const char *eddy_partial(eddy_op op, int operand) {
  return rules[op].formulas[operand < FORMULAS ? operand : FORMULAS - 1];
}

bool eddy_has_formulas(eddy_op op) { return !rules[op].function && rules[op].formulas[0]; }

eddy_linearity eddy_linearity_of(const eddy_node *node) {
  int64_t op = eddy_has_flag(node, EDDY_COMBINES) ? eddy_combiner_of(node) : -1;
  return op < 0 || op == EDDY_OP_ADD || op == EDDY_OP_SUBTRACT ? rules[node->op].linearity
                                                               : EDDY_NONLINEAR;
}

bool eddy_passes_gradient(const eddy_node *node, int operand) {
  return eddy_partial(node->op, operand) != none;
}

eddy_status eddy_check_rule(const eddy_node *node, int operand) {
  eddy_op op = node->op;
  if (eddy_has_flag(node, EDDY_COMBINES) && eddy_combiner_of(node) >= 0) {
    op = (eddy_op)eddy_combiner_of(node);
    if (eddy_partial(op, 0) && eddy_partial(op, 1)) return EDDY_OK;
  } else if (rules[op].function || eddy_partial(op, operand)) {
    return EDDY_OK;
  }
  return eddy_fail(EDDY_UNSUPPORTED, node->loc,
                   "eddy has no gradient of %s with respect to this argument; compute it from "
                   "other operations, or pass the argument through eddy.stop_gradient",
                   eddy_ops[op].name);
}

eddy_value *eddy_apply_partial(eddy_terms *terms, eddy_op op, int operand) {
  EDDY_TERM(*terms, 'a') = eddy_formula(terms, eddy_partial(op, operand));
  return eddy_formula(terms,
                      eddy_keeps_nan(terms->r, terms->primal, op) ? "select(isnan(g), g, a)" : "a");
}

void eddy_reverse_combining(eddy_terms *terms, eddy_op op, eddy_value *x, eddy_value *y,
                            eddy_value *cotangent) {
  eddy_builder *b = terms->r->b;
  EDDY_TERM(*terms, 'x') = x;
  EDDY_TERM(*terms, 'y') = y;
  EDDY_TERM(*terms, 'r') = eddy_apply_one(b, &(eddy_spec){.op = op, EDDY_OPERANDS(x, y)});
  /* A copy, since the caller stores these where the cotangent is. */
  EDDY_TERM(*terms, 'g') = eddy_deep_copy(b, cotangent);
  eddy_value *of_x = eddy_apply_partial(terms, op, 0);
  EDDY_TERM(*terms, 'y') = eddy_apply_partial(terms, op, 1);
  EDDY_TERM(*terms, 'x') = of_x;
}

static void reverse_by_formulas(eddy_sweep *r, eddy_primal_op *primal) {
  if (eddy_reverse_power_of_length(r, primal)) return;
  const eddy_node *node = primal->node;
  const eddy_value_info *result = eddy_result_info(r, primal, 0);
  eddy_terms terms = {0};
  for (int i = 0; i < node->operand_count; i++) {
    eddy_value_info *operand = eddy_operand_info(r, primal, i);
    if (!eddy_passes_active(r, primal, i)) continue;
    if (!terms.primal) terms = eddy_terms_of(r, primal);
    if (!EDDY_TERM(terms, 'g')) return;
    eddy_value *cotangent = eddy_apply_partial(&terms, node->op, i);
    eddy_contribute_each(r, operand, i ? cotangent : eddy_with_limit(&terms, cotangent), result);
  }
  if (terms.primal) eddy_pass_limits(&terms);
}

bool eddy_has_active_operand(const eddy_sweep *r, const eddy_primal_op *primal) {
  for (int i = 0; i < primal->node->operand_count; i++)
    if (eddy_passes_active(r, primal, i)) return true;
  return false;
}

void eddy_reverse_primal(eddy_sweep *r, eddy_primal_op *primal) {
  if (!eddy_has_flag(primal->node, EDDY_BLOCKS | EDDY_WRITES) &&
      !eddy_has_active_operand(r, primal))
    return;
  eddy_rule *function = rules[primal->node->op].function;
  const eddy_value_info *result =
      primal->node->result_count ? eddy_result_info(r, primal, 0) : NULL;
  if (function && result && (result->steep || result->kink)) {
    eddy_terms terms = eddy_terms_of(r, primal);
    eddy_pass_limits(&terms);
  }
  (function ? function : reverse_by_formulas)(r, primal);
}
