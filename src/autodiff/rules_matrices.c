/* Gradient rules of matrix products and linear algebra. An op that reads one triangle of its
   operand has a gradient in that triangle alone, as finite differences do. */
#include "autodiff/rules.h"

static void contribute_batched(eddy_terms *terms, int index, eddy_value *cotangent) {
  eddy_sweep *r = terms->r;
  eddy_value_info *operand = eddy_operand_info(r, terms->primal, index);
  const eddy_value_info *result = eddy_result_info(r, terms->primal, 0);
  eddy_contribute(r, operand,
                  eddy_unbroadcast(r, cotangent, operand, result, operand->value->type.rank - 2));
}

/* Computes only one of two formulas: the first if the condition holds anywhere. */
static eddy_value *choose(eddy_terms *terms, eddy_value *condition, const char *first,
                          const char *second) {
  eddy_builder *b = terms->r->b;
  condition = eddy_reduce_all(b, condition, EDDY_OP_ADD);
  eddy_block *blocks[2];
  for (int i = 0; i < 2; i++) {
    eddy_terms inner = *terms;
    eddy_cursor outside = eddy_move_into_new_block(b);
    blocks[i] = eddy_leave_block(b, outside, eddy_formula(&inner, i ? second : first));
  }
  return eddy_result(eddy_build_switch(b, condition, blocks[0], blocks[1]));
}

/* A product has no `scale`. If it shows a NaN, the elements in which what is not finite met only
   zeros are computed again without it. */
void eddy_reverse_matmul(eddy_sweep *r, eddy_primal_op *primal) {
  static const struct {
    const char *outer, *product, *with_nan;
  } sides[] = {
      {"scale(g, y')", "u = g; v = y'; p = u @ v", "select(down(row_sums(isnan(g))), 0 / 0, p)"},
      {"scale(g, x')", "u = x'; v = g; p = u @ v",
       "select(across(row_sums(isnan(g'))), 0 / 0, p)"}};
  /* The zero that an infinite cotangent met may have a slope, so the next derivative is NaN. */
#define MENDED(open)                                                                               \
  "a = isfinite(u); b = isfinite(v);"                                                              \
  "c = select(u == 0, 0, 1) @ select(b, 0, 1) + select(a, 0, 1) @ select(v == 0, 0, 1);"           \
  "c = select(c > 0, p, select(a, u, 0) @ select(b, v, 0));"                                       \
  "shaped(with_gradient(c, c + " open "), p)"
  static const char *const mended[] = {MENDED("select(a, 0, 0 / 0) @ v"),
                                       MENDED("u @ select(b, 0, 0 / 0)")};
#undef MENDED
  eddy_terms terms = eddy_terms_of(r, primal);
  if (!EDDY_TERM(terms, 'g')) return;
  const eddy_value *result = primal->node->results[0];
  for (int i = 0; i < 2; i++) {
    if (!eddy_is_active(eddy_operand_info(r, primal, i))) continue;
    if (result->sizes[result->type.rank - 1 - i] == 1) {
      EDDY_TERM(terms, 'p') = eddy_formula(&terms, sides[i].outer);
    } else {
      eddy_value *sum = eddy_reduce_all(r->b, eddy_formula(&terms, sides[i].product), EDDY_OP_ADD);
      EDDY_TERM(terms, 'p') =
          choose(&terms, eddy_build_one(r->b, EDDY_OP_ISNAN, sum), mended[i], "p");
    }
    contribute_batched(
        &terms, i,
        eddy_formula(&terms, eddy_keeps_nan(r, primal, EDDY_OP_MATMUL) ? sides[i].with_nan : "p"));
  }
}

bool eddy_begin_matrix_rule(eddy_terms *terms, eddy_sweep *r, eddy_primal_op *primal, int leading) {
  *terms = eddy_terms_of(r, primal);
  for (int i = 0; i < primal->node->result_count; i++) {
    if (!(EDDY_TERM(*terms, 'a') = EDDY_TERM(*terms, "ghk"[i]))) continue;
    eddy_formula(terms, "a = a == 0");
    for (int axis = primal->node->results[i]->type.rank; axis > leading; axis--)
      eddy_formula(terms, "a = row_products(a)");
    eddy_formula(terms, EDDY_TERM(*terms, 'o') ? "o = o * down(down(a))" : "o = down(down(a))");
  }
  return EDDY_TERM(*terms, 'o');
}

static bool begin(eddy_terms *terms, eddy_sweep *r, eddy_primal_op *primal) {
  return eddy_begin_matrix_rule(terms, r, primal, primal->node->operands[0]->type.rank - 2);
}

/* Zero cotangents give zero or NaN. Only the NaN is replaced: a second derivative needs the rest.
 */
static void finish(eddy_terms *terms, int operand, const char *formula) {
  if (!eddy_is_active(eddy_operand_info(terms->r, terms->primal, operand))) return;
  EDDY_TERM(*terms, 'a') = eddy_formula(terms, formula);
  contribute_batched(terms, operand, eddy_formula(terms, "select(o * isnan(a), 0, a)"));
}

void eddy_reverse_solve(eddy_sweep *r, eddy_primal_op *primal) {
  static const struct {
    const char *of_right_side, *of_matrix;
  } kinds[] = {
      {"b = solve_lower(x', g)", "select(rows(x) > columns(x), 0, -b @ r')"},
      {"b = solve_upper(x', g)", "select(rows(x) < columns(x), 0, -b @ r')"},
      {"b = solve(x', g)", "-b @ r'"},
  };
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  int kind = primal->node->op == EDDY_OP_SOLVE ? 2 : eddy_is_lower(primal->node);
  eddy_formula(&terms, kinds[kind].of_right_side);
  finish(&terms, 0, kinds[kind].of_matrix);
  finish(&terms, 1, "b");
}

/* From `a`, for a matrix whose upper triangle mirrors the lower. */
static const char fold_into_lower[] = "select(i > j, a + a', select(i == j, a, 0))";

void eddy_reverse_cholesky(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  eddy_formula(&terms, "i = rows(r); j = columns(r); p = r' @ select(i < j, 0, g);"
                       "p = select(i > j, p, select(i == j, p * 0.5, 0));"
                       "a = solve_upper(r', solve_upper(r', p)')");
  finish(&terms, 0, fold_into_lower);
}

/* The factors are padded with the identity to squares, so one formula serves every shape. */
void eddy_reverse_lu(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  eddy_formula(&terms,
               "e = select(rows(r') == columns(r'), 1, 0); l = r @ e; i = rows(l); j = columns(l);"
               "l = select(i > j, l, select(i == j, 1, 0)); u = e @ r; d = rows(u) == columns(u);"
               "u = select(d * (u == 0), select(down(row_sums(e)) == 0, 1, 0 / 0), u);"
               "u = select(rows(u) > columns(u), 0, u); w = rows(r) > columns(r);"
               "f = select(w, l' @ select(w, g, 0), select(w, 0, g) @ u')");
  finish(&terms, 0, "select(i == across(t), 1, 0) @ solve_upper(l', solve_upper(u, f')')");
}

/* Sets `v` to the transposed inverse, but to the identity where `z` says that there is none. It has
   the determinant's own factors, so a pivot that is mere rounding cancels in their product. */
static const char invert[] = "z = down(down(r == 0)); d = rows(x) == columns(x);"
                             "e = select(d, 1, 0); v = solve(select(z, e, x), e)'";

static void set_rounding(eddy_terms *terms) {
  EDDY_TERM(*terms, 'e') = eddy_real(terms->r->b, terms->dtype, eddy_rounding(terms->dtype));
}

/* The cofactors of the matrices that `w` marks, to first order about their decomposition u s v,
   which is held constant. `f` is zero, and carries the perturbation. */
static const char expand_cofactors[] =
    "k = down(down(det(u @ v))); f = f - stop_gradient(f); m = u' @ f @ v';"
    "a = (u * across(row_products(select(d, 1, across(s))))) @ v * k;"
    /* The products of all singular values but two. */
    "n = select(s == 0, 1, 0); t = s + n; p = down(row_products(select(d, 1, across(t))));"
    "p = select(d + (down(down(row_sums(n))) > down(n) + across(n)), 0, p / across(t));"
    "m = select(d, down(row_sums(scale(across(row_sums(select(d, m, 0))), p))), -scale(m', p));"
    /* The next order is not known: a zero whose first derivative is zero, and whose second is NaN.
     */
    "n = down(down(row_sums(row_sums(scale(f, 0 / 0))))); n = scale(scale(n, n) + 0 * a, 0 / 0);"
    "select(w, select(z, a, stop_gradient(c)) + u @ m @ v * k + n, c)";

/* The gradient is the matrix of cofactors, which a singular matrix has too. Close to one, the slope
   of the determinant times the inverse is lost to cancellation. */
void eddy_reverse_det(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  set_rounding(&terms);
  eddy_formula(&terms, "w = e * row_sums(row_sums(x * x))");
  eddy_formula(&terms, invert);
  eddy_value *usual = eddy_formula(&terms, "w = z + down(down(w * row_sums(row_sums(v * v)) > 1));"
                                           "c = down(down(r)) * v");
  eddy_value *any_singular = eddy_reduce_all(b, EDDY_TERM(terms, 'w'), EDDY_OP_ADD);
  eddy_terms inner = terms;
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_value *held = eddy_formula(&inner, "f = select(w, x, e); stop_gradient(f)");
  const eddy_node *svd =
      eddy_build(b, &(eddy_spec){EDDY_OP_SVD, EDDY_OPERANDS(held), EDDY_ATTRS(0)});
  for (int i = 0; svd && i < 3; i++) EDDY_TERM(inner, "usv"[i]) = svd->results[i];
  eddy_block *rare = eddy_leave_block(b, outside, eddy_formula(&inner, expand_cofactors));
  eddy_block *common = eddy_leave_block(b, eddy_move_into_new_block(b), usual);
  EDDY_TERM(terms, 'c') = eddy_result(eddy_build_switch(b, any_singular, rare, common));
  finish(&terms, 0, "down(down(g)) * c");
}

void eddy_reverse_slogdet(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms;
  if (!begin(&terms, r, primal) || !EDDY_TERM(terms, 'h')) return;
  eddy_formula(&terms, invert);
  finish(&terms, 0, "scale(down(down(h)), select(z, 0 / 0, v))");
}

/* Golub and Pereyra's derivative at constant rank. It is in terms of the result, so it holds to any
   order. The two forms differ in their brackets, which keep each square to the shorter side. */
void eddy_reverse_pinv(eddy_sweep *r, eddy_primal_op *primal) {
  static const char wide[] =
      "p = g' @ r; select(j, 0, r' @ r @ (g' - p @ x)) + (select(i, 0, p - x @ r @ p) - p') @ r'";
  static const char tall[] = "p = r @ g'; select(i, 0, (g' - x @ p) @ (r @ r')) + r' @ (select(j, "
                             "0, p - p @ (r @ x)) - p')";
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  const eddy_value_info *x = eddy_operand_info(r, primal, 0);
  for (int i = 0; i < 2; i++)
    EDDY_TERM(terms, "mn"[i]) = eddy_recall_size(r, x, x->value->type.rank - 2 + i);
  /* A side that has full rank contributes nothing but rounding, and much of it if the condition is
     poor. The rank is the trace of r @ x. */
  eddy_value *is_wide = eddy_formula(
      &terms, "k = down(down(row_sums(row_sums(r' * x)))) + 0.5; i = k > m; j = k > n; m < n");
  EDDY_TERM(terms, 'a') = choose(&terms, is_wide, wide, tall);
  finish(&terms, 0, "a");
}

/* Sets `m` to what turning two vectors into each other gives, from the values `w`, the vectors'
   cotangent `p` in their own basis, and the squares `l` of its terms. Where the values are close
   and the turn changes nothing but for rounding, that would be noise over noise, and is zero. */
static const char turn[] = "f = across(w) - down(w); m = p - p';"
                           "l = sqrt(row_sums(l')); l = across(l) + down(l);"
                           "u = absolute(f) < sqrt(e * down(down(row_sums(w * w))));"
                           "u = u * (absolute(m) < select(f == 0, sqrt(e), e) * l);"
                           "m = scale(select(u + (rows(f) == columns(f)), 0, m), 0.5 / f)";

/* After `turn`, sets `u` to the pairs of values that differ by no more than the rounding `l`, and
   leaves those to the probe. */
static const char find_ties[] = "l = 4 * e * down(sqrt(row_sums(w * w)));"
                                "u = (absolute(f) > down(l)) + (rows(f) == columns(f)) == 0;"
                                "m = select(u, 0, m)";

void eddy_reverse_eigh(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  eddy_formula(&terms, "i = rows(s); j = columns(s); m = 0; d = 0");
  if (EDDY_TERM(terms, 'g')) eddy_formula(&terms, "d = across(g)");
  if (EDDY_TERM(terms, 'h')) {
    set_rounding(&terms);
    eddy_formula(&terms, "w = r; p = s' @ h; l = p * p");
    eddy_formula(&terms, turn);
  }
  if (EDDY_TERM(terms, 'g') && EDDY_TERM(terms, 'h')) {
    eddy_formula(&terms, find_ties);
    eddy_probe_ties(&terms, "u", "m = m + select(u, generic(u), 0)");
  }
  eddy_formula(&terms, "a = s @ select(i == j, d, m) @ s'");
  finish(&terms, 0, fold_into_lower);
}

/* Cuts a term to its first `count` rows or columns. `axis` counts back from the end. */
static void keep_first(eddy_terms *terms, char letter, int axis, eddy_value *count) {
  eddy_builder *b = terms->r->b;
  eddy_value **term = &EDDY_TERM(*terms, letter);
  if (*term) *term = eddy_cut(b, *term, (*term)->type.rank + axis, eddy_build_int(b, 0), count);
}

/* The columns that complete a basis turn with the first `count`, which take over their cotangent.
   Several may also turn among themselves in any way, so that must change nothing. */
static void fold_completion(eddy_terms *terms, char vectors, char cotangent, eddy_value *count) {
  eddy_builder *b = terms->r->b;
  eddy_terms own = *terms;
  keep_first(terms, vectors, -1, count);
  keep_first(terms, cotangent, -1, count);
  eddy_value *g = EDDY_TERM(own, cotangent);
  if (!g) return;
  EDDY_TERM(own, 'a') = eddy_cut(b, g, g->type.rank - 1, count, NULL);
  EDDY_TERM(own, 'c') = eddy_cut(b, EDDY_TERM(own, vectors), g->type.rank - 1, count, NULL);
  EDDY_TERM(own, 'v') = EDDY_TERM(*terms, vectors);
  EDDY_TERM(own, 'g') = EDDY_TERM(*terms, cotangent);
  set_rounding(&own);
  eddy_value *is_used = eddy_formula(&own, "0 < absolute(a)");
  EDDY_TERM(*terms, cotangent) = eddy_formula(&own, "g - c @ (a' @ v)");
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_value *matters = eddy_formula(
      &own, "p = c' @ a; absolute(p - p') > sqrt(e) * down(down(row_sums(row_sums(absolute(a)))))");
  eddy_build_check(b, eddy_build_one(b, EDDY_OP_INVERT, eddy_reduce_all(b, matters, EDDY_OP_ADD)),
                   "TranslationError:the vectors that complete a basis are any of many, and the "
                   "result depends on which; use only the space that they span",
                   NULL);
  eddy_block *checked = eddy_leave_block(b, outside, NULL);
  eddy_build_switch(b, eddy_reduce_all(b, is_used, EDDY_OP_ADD), checked,
                    eddy_block_create(b->block));
}

static eddy_value *shorter_side(eddy_sweep *r, const eddy_primal_op *primal) {
  const eddy_value_info *x = eddy_operand_info(r, primal, 0);
  int rank = x->value->type.rank;
  eddy_value *rows = eddy_recall_size(r, x, rank - 2);
  return EDDY_EMIT(r->b, MINIMUM, EDDY_OPERANDS(rows, eddy_recall_size(r, x, rank - 1)));
}

/* A wide matrix is a square one, and further columns `w` that are only rotated. */
void eddy_reverse_qr(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  for (int i = 0; i < 2; i++)
    if (!EDDY_TERM(terms, "gh"[i]))
      EDDY_TERM(terms, "gh"[i]) = eddy_total_or_zeros(r, eddy_result_info(r, primal, i));
  eddy_value *side = shorter_side(r, primal);
  int last = primal->node->operands[0]->type.rank - 1;
  eddy_formula(&terms, "r; s");
  if (eddy_gives_full_matrices(primal->node)) {
    fold_completion(&terms, 'r', 'g', side);
    keep_first(&terms, 's', -2, side);
    keep_first(&terms, 'h', -2, side);
  }
  EDDY_TERM(terms, 'w') = eddy_cut(b, EDDY_TERM(terms, 's'), last, side, NULL);
  EDDY_TERM(terms, 'k') = eddy_cut(b, EDDY_TERM(terms, 'h'), last, side, NULL);
  keep_first(&terms, 's', -1, side);
  keep_first(&terms, 'h', -1, side);
  eddy_value *square = eddy_formula(&terms, "g = g + r @ w @ k'; m = s @ h' - g' @ r;"
                                            "m = select(rows(m) < columns(m), m', m);"
                                            "solve_upper(s, (g + r @ m)')'");
  EDDY_TERM(terms, 'a') =
      EDDY_EMIT(b, CONCAT, EDDY_OPERANDS(square, eddy_formula(&terms, "r @ k")), EDDY_ATTRS(last));
  finish(&terms, 0, "a");
}

void eddy_reverse_svd(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  eddy_value *side = shorter_side(r, primal);
  eddy_formula(&terms, EDDY_TERM(terms, 'k') ? "r; v = t'; k = k'" : "r; v = t'");
  if (eddy_gives_full_matrices(primal->node)) {
    fold_completion(&terms, 'r', 'g', side);
    fold_completion(&terms, 'v', 'k', side);
  }
  const eddy_value_info *x = eddy_operand_info(r, primal, 0);
  for (int i = 0; i < 2; i++) { /* whether x is tall, and whether it is wide */
    eddy_value *size = eddy_recall_size(r, x, x->value->type.rank - 2 + i);
    EDDY_TERM(terms, "mn"[i]) = EDDY_EMIT(b, GREATER, EDDY_OPERANDS(size, side));
  }
  eddy_formula(&terms, "b = m + n");
  eddy_formula(&terms, EDDY_TERM(terms, 'h') ? "a = (r * across(h)) @ v'" : "a = 0");
  eddy_formula(&terms, "i = 0; j = 0");
  if (EDDY_TERM(terms, 'g'))
    eddy_formula(&terms, "i = r' @ g; a = a + scale(select(m, g - r @ i, 0), 1 / across(s)) @ v'");
  if (EDDY_TERM(terms, 'k'))
    eddy_formula(&terms, "j = v' @ k; a = a + r @ scale(select(n, k - v @ j, 0), 1 / across(s))'");
  if (EDDY_TERM(terms, 'g') || EDDY_TERM(terms, 'k')) {
    /* Only turning both sides alike divides by a difference, and u @ vh does not change by it. */
    set_rounding(&terms);
    eddy_formula(&terms, "w = s; p = i + j; q = i - j; l = i * i + j * j");
    eddy_formula(&terms, turn);
    eddy_formula(&terms, "q = select(rows(q) == columns(q), 0, q - q')");
    if (EDDY_TERM(terms, 'h')) {
      /* A value of zero also ties with those that the longer side lacks. */
      eddy_formula(&terms, find_ties);
      eddy_formula(&terms, "z = across(s > l) == 0");
      eddy_probe_ties(&terms, "u + z * b",
                      "c = generic(a); i = select(z, c @ v, 0); j = select(z, c' @ r, 0);"
                      "a = a + (i - r @ (r' @ i)) @ v' + r @ (j - v @ (v' @ j))';"
                      "m = m + select(u, generic(u), 0)");
    }
    eddy_formula(&terms, "a = a + r @ (m + scale(q, 0.5 / (across(s) + down(s)))) @ v'");
  }
  finish(&terms, 0, "a");
}
