/* Gradient rules of the ops that take or give complex arrays as pairs. A pair of cotangents is read
   as one complex number, so the rule of a linear map is its adjoint. Formulas hold the two parts of
   a complex value in two letters. */
#include "autodiff/rules.h"

static void split(eddy_terms *terms, eddy_value *pairs, const char *letters) {
  eddy_builder *b = terms->r->b;
  for (int i = 0; i < 2; i++)
    EDDY_TERM(*terms, letters[i]) =
        pairs ? eddy_pick_at(b, pairs, pairs->type.rank - 1, eddy_build_int(b, i)) : NULL;
}

/* Concatenates two formulas along an axis that counts back from the end. */
static eddy_value *joined(eddy_terms *terms, const char *first, const char *second, int axis) {
  eddy_value *x = eddy_formula(terms, first), *y = eddy_formula(terms, second);
  return y ? EDDY_EMIT(terms->r->b, CONCAT, EDDY_OPERANDS(x, y), EDDY_ATTRS(y->type.rank + axis))
           : NULL;
}

/* ---- The Fourier transform ---- */

/* A term of a real sequence's transform stands for its conjugate too, unless it is its own. */
static eddy_value *weighted(eddy_builder *b, eddy_value *x, int axis, eddy_value *n,
                            double weight) {
  if (!x) return NULL;
  eddy_value *k = eddy_positions(b, eddy_length_of(b, x, axis), axis, x->type.rank);
  eddy_value *is_own =
      EDDY_APPLY(b, BITWISE_OR,
                 EDDY_OPERANDS(EDDY_APPLY(b, EQUAL, EDDY_OPERANDS(k, eddy_build_int(b, 0))),
                               EDDY_APPLY(b, EQUAL, EDDY_OPERANDS(eddy_plus(b, k, k), n))));
  eddy_value *one = eddy_real(b, x->type.dtype, 1), *other = eddy_real(b, x->type.dtype, weight);
  return EDDY_APPLY(b, MULTIPLY,
                    EDDY_OPERANDS(x, EDDY_APPLY(b, SELECT, EDDY_OPERANDS(is_own, one, other))));
}

/* Cuts an axis to a size, or pads it with zeros. */
static eddy_value *resized(eddy_builder *b, eddy_value *x, int axis, eddy_value *size) {
  if (!(x = eddy_cut(b, x, axis, eddy_build_int(b, 0), size))) return NULL;
  eddy_value *sizes[EDDY_MAX_RANK];
  for (int each = 0; each < x->type.rank; each++) sizes[each] = eddy_length_of(b, x, each);
  sizes[axis] = eddy_minus(b, size, eddy_length_of(b, x, axis));
  eddy_value *zero = eddy_real(b, x->type.dtype, 0);
  return EDDY_EMIT(b, CONCAT,
                   EDDY_OPERANDS(x, eddy_shaped(b, EDDY_OP_FULL, zero, sizes, x->type.rank)),
                   EDDY_ATTRS(axis));
}

void eddy_reverse_fft(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_node *node = primal->node;
  eddy_value *g = eddy_result_total(r, primal);
  if (!g) return;
  int axis = (int)eddy_axis_of(node);
  int64_t kind = node->attrs[EDDY_ATTR_FFT_KIND];
  eddy_value_info *x = eddy_operand_info(r, primal, 0);
  eddy_value *n = eddy_recall(r, eddy_operand_info(r, primal, 1));
  if (kind == EDDY_FFT_FROM_REAL) g = weighted(b, g, axis, n, 0.5);
  g = EDDY_EMIT(b, FFT, EDDY_OPERANDS(g, n),
                EDDY_ATTRS(axis, kind ^ 1, node->attrs[EDDY_ATTR_FFT_NORM]));
  if (kind == EDDY_FFT_TO_REAL) g = weighted(b, g, axis, n, 2);
  bool fits = kind != EDDY_FFT_TO_REAL && node->operands[1]->sizes[0] == x->value->sizes[axis];
  eddy_contribute(r, x, fits ? g : resized(b, g, axis, eddy_recall_size(r, x, axis)));
}

/* ---- Matrices ---- */

/* Also sets `e` to the rounding. */
static bool begin(eddy_terms *terms, eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  int leading = node->operands[0]->type.rank - (node->op == EDDY_OP_EIG ? 2 : 3);
  if (!eddy_begin_matrix_rule(terms, r, primal, leading)) return false;
  EDDY_TERM(*terms, 'e') = eddy_real(r->b, terms->dtype, eddy_rounding(terms->dtype));
  return true;
}

/* Contributes a + ib, or `a` alone to a real operand. Zero cotangents must not give NaN. */
static void finish(eddy_terms *terms) {
  eddy_formula(terms, "a = select(o * isnan(a), 0, a); b = select(o * isnan(b), 0, b)");
  bool is_real = terms->primal->node->op == EDDY_OP_EIG;
  eddy_contribute(terms->r, eddy_operand_info(terms->r, terms->primal, 0),
                  is_real ? EDDY_TERM(*terms, 'a') : joined(terms, "down(a)", "down(b)", -1));
}

/* Sets c + id to the inverse of the adjoint of u + iv, or to NaN if there is none. It is a block of
   the inverse of a real matrix of twice the size. */
static void invert_adjoint(eddy_terms *terms) {
  eddy_builder *b = terms->r->b;
  eddy_terms own = *terms;
  EDDY_TERM(own, 'a') = joined(&own, "u'", "v'", -1);
  EDDY_TERM(own, 'b') = joined(&own, "-v'", "u'", -1);
  EDDY_TERM(own, 'm') = joined(&own, "a", "b", -2);
  eddy_value *inverse = eddy_formula(
      &own,
      "z = down(down(slogdet(stop_gradient(m)) == 0)); i = select(rows(m) == columns(m), 1, 0);"
      "solve(select(z, i, m), select(rows(m) == columns(u), 1, 0)) * select(z, 0 / 0, 1)");
  if (!inverse) return;
  int axis = inverse->type.rank - 2;
  eddy_value *side = eddy_length_of(b, inverse, axis + 1);
  EDDY_TERM(*terms, 'c') = eddy_cut(b, inverse, axis, eddy_build_int(b, 0), side);
  EDDY_TERM(*terms, 'd') = eddy_cut(b, inverse, axis, side, NULL);
}

/* The logarithm of the determinant has the real part that is given, and the sign's angle. */
void eddy_reverse_complex_slogdet(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  eddy_formula(&terms, EDDY_TERM(terms, 'h') ? "p = down(down(h)); q = 0" : "p = 0; q = 0");
  if (EDDY_TERM(terms, 'g')) {
    split(&terms, EDDY_TERM(terms, 'g'), "gk");
    split(&terms, eddy_formula(&terms, "r"), "uv");
    eddy_formula(&terms, "q = down(down(u * k - v * g))");
  }
  split(&terms, eddy_formula(&terms, "x"), "uv");
  invert_adjoint(&terms);
  /* The cotangents of a zero determinant may be zero, and its gradient is not. */
  eddy_formula(&terms, "a = p * c - q * d; b = p * d + q * c; o = o * (isnan(c) == 0)");
  finish(&terms);
}

/* Sets p + iq to the part of the cotangent, in the basis of the vectors u + iv, that comes from
   theirs, h + ik. The values are f + iw. A vector keeps its length, and the phase that makes its
   entry at `z` real. Vectors of equal values have no derivative. */
static const char turn_vectors[] =
    "t = across(row_sums((u * k - v * h)')); l = across(row_sums((absolute(h) + absolute(k))'));"
    "k = k - scale(select(z * ((absolute(t) < e * l) * (u * u < e) == 0), t, 0), 1 / select(z, u, "
    "1));"
    "t = across(row_sums((u * h + v * k)'));"
    "p = u' @ h + v' @ k - (u' @ u + v' @ v) * t; q = u' @ k - v' @ h - (u' @ v - v' @ u) * t;"
    "l = e * down(down(row_sums(f * f + w * w))); f = across(f) - down(f); w = across(w) - down(w);"
    "t = f * f + w * w; t = select(i, 0, select(t > e * l, 1 / select(i, 1, t), 0 / 0));"
    "l = scale(p * f - q * w, t); q = scale(p * w + q * f, t); p = l";

/* For the vectors V and the cotangent M in their basis, the gradient is V*^-1 M V*. */
void eddy_reverse_eig(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  const eddy_node *node = primal->node;
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  bool is_hermitian = node->op == EDDY_OP_COMPLEX_EIGH;
  eddy_value *of_values = EDDY_TERM(terms, 'g'), *of_vectors = EDDY_TERM(terms, 'h');
  eddy_formula(&terms, "m = 1");
  if (!is_hermitian && !node->attrs[EDDY_ATTR_WITH_VECTORS]) {
    const eddy_node *again = eddy_build(
        b, &(eddy_spec){node->op, EDDY_OPERANDS(eddy_formula(&terms, "x")), EDDY_ATTRS(1)});
    if (!again) return;
    EDDY_TERM(terms, 'w') = again->results[0];
    EDDY_TERM(terms, 's') = again->results[1];
    of_vectors = NULL;
    /* With its vectors, a large matrix might give the values in another order. */
    eddy_formula(&terms, "m = row_sums(row_sums((w - r) * (w - r) - e * r * r)) > 0;"
                         "m = down(down(select(m, 0 / 0, 1)))");
  }
  split(&terms, eddy_formula(&terms, "s"), "uv");
  eddy_formula(&terms, "i = rows(u) == columns(u); p = 0; q = 0");
  if (of_vectors) {
    split(&terms, of_vectors, "hk");
    if (is_hermitian) {
      eddy_formula(&terms, "f = r; w = 0 * stop_gradient(r); z = rows(u) == 0");
    } else {
      split(&terms, eddy_formula(&terms, "r"), "fw");
      /* The real entry that is largest; the first of equals. */
      eddy_value *sizes = eddy_formula(&terms, "select(v == 0, absolute(stop_gradient(u)), 0)'");
      if (!sizes) return;
      EDDY_TERM(terms, 'z') = EDDY_EMIT(b, ARGREDUCE, EDDY_OPERANDS(sizes),
                                        EDDY_ATTRS(EDDY_OP_MAXIMUM, sizes->type.rank - 1));
      eddy_formula(&terms, "z = rows(u) == across(z)");
    }
    eddy_formula(&terms, turn_vectors);
  }
  if (of_values && is_hermitian) {
    eddy_formula(&terms, "p = select(i, across(g), p); q = select(i, 0, q)");
  } else if (of_values) {
    split(&terms, of_values, "gk");
    eddy_formula(&terms, "p = select(i, across(g), p); q = select(i, across(k), q)");
  }
  if (is_hermitian) {
    eddy_formula(&terms, "c = u; d = v");
  } else {
    /* Vectors that are dependent but for rounding belong to a defective matrix. */
    invert_adjoint(&terms);
    eddy_formula(&terms,
                 "m = select(down(down(e * row_sums(row_sums(c * c + d * d)))) < 1, m, 0 / 0)");
  }
  eddy_formula(&terms, "f = p @ u' + q @ v'; w = q @ u' - p @ v';"
                       "a = (c @ f - d @ w) * m; b = (c @ w + d @ f) * m");
  if (is_hermitian)
    eddy_formula(&terms, "j = rows(u) > columns(u); a = select(j, a + a', select(i, a, 0));"
                         "b = select(j, b - b', 0)");
  finish(&terms);
}

void eddy_reverse_complex_svd(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_terms terms;
  if (!begin(&terms, r, primal)) return;
  if (EDDY_TERM(terms, 'g') || EDDY_TERM(terms, 'k')) {
    eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, primal->node->loc,
                                   "of a complex matrix's svd eddy has only the first derivatives "
                                   "of the singular values; use eigh of a.conj().T @ a"));
    return;
  }
  int last = primal->node->operands[0]->type.rank - 2;
  eddy_value *zero = eddy_build_int(b, 0);
  eddy_value *side = eddy_length_of(b, EDDY_TERM(terms, 'h'), last - 1);
  split(&terms, eddy_cut(b, eddy_formula(&terms, "r"), last, zero, side), "uv");
  split(&terms, eddy_cut(b, eddy_formula(&terms, "t"), last - 1, zero, side), "pq");
  eddy_formula(&terms,
               "u = u * across(h); v = v * across(h); a = u @ p - v @ q; b = u @ q + v @ p");
  finish(&terms);
}
