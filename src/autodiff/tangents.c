/* The rules of forward mode, which come from those of the reverse. An elementwise op has the same
   formulas, a linear one is applied to the tangents, and any other rule is transposed. */
#include "autodiff/rules.h"

/* `sum` may be NULL. */
static eddy_value *added(eddy_builder *b, eddy_value *sum, eddy_value *term) {
  return sum ? EDDY_APPLY(b, ADD, EDDY_OPERANDS(sum, term)) : term;
}

/* A new value in the type and shape of another. */
static eddy_value *fitted(eddy_builder *b, eddy_value *tangent, eddy_value *model) {
  if (!tangent) return NULL;
  if (!model->type.rank) return eddy_as_type(b, eddy_deep_copy(b, tangent), model->type);
  if (!tangent->type.rank) return eddy_shaped_like(b, EDDY_OP_FULL, tangent, model);
  if (!eddy_same_sizes(tangent, model))
    tangent = eddy_shaped_like(b, EDDY_OP_BROADCAST, tangent, model);
  return eddy_deep_copy(b, tangent);
}

static eddy_value *by_formulas(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_primal_op *length = eddy_length_under_power(r, primal);
  const eddy_primal_op *source = length ? length : primal;
  eddy_terms terms = eddy_terms_at(r, primal);
  eddy_value *sum = NULL;
  for (int i = 0; i < source->node->operand_count; i++) {
    if (!eddy_passes_active(r, source, i)) continue;
    EDDY_TERM(terms, 'g') = eddy_operand_info(r, source, i)->tangent;
    sum = added(r->b, sum,
                length ? eddy_power_of_length(&terms, length->node->operands[i])
                       : eddy_push_with_limits(&terms, i));
  }
  eddy_value *result = primal->node->results[0];
  return sum ? fitted(r->b, sum, result) : eddy_zeros_like(r->b, result);
}

static eddy_value *by_linearity(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  eddy_value **operands = eddy_copy_operands(r->b, node);
  for (int i = 0; i < node->operand_count; i++) {
    eddy_value_info *operand = eddy_operand_info(r, primal, i);
    bool is_broadcast = i == 1 && (node->op == EDDY_OP_STORE || node->op == EDDY_OP_SCATTER);
    if (is_broadcast && !eddy_is_active(operand))
      operands[i] = eddy_real(r->b, operands[i]->type.dtype, 0);
    else if (eddy_is_float(operands[i]->type))
      operands[i] = eddy_tangent_of(r, operand);
  }
  return eddy_build_with(r->b, node, operands);
}

static eddy_value *by_product_rule(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value *sum = NULL;
  for (int i = 0; i < primal->node->operand_count; i++) {
    if (!eddy_passes_active(r, primal, i)) continue;
    eddy_value **operands = eddy_copy_operands(r->b, primal->node);
    operands[i] = eddy_operand_info(r, primal, i)->tangent;
    sum = added(r->b, sum, eddy_build_with(r->b, primal->node, operands));
  }
  return sum;
}

/* The transposed rule would solve twice. */
static eddy_value *of_solve(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms = eddy_terms_at(r, primal);
  EDDY_TERM(terms, 'g') = eddy_operand_info(r, primal, 0)->tangent;
  EDDY_TERM(terms, 'h') = eddy_operand_info(r, primal, 1)->tangent;
  if (!eddy_passes_active(r, primal, 0)) return eddy_formula(&terms, "solve(x, h)");
  return eddy_formula(&terms, eddy_passes_active(r, primal, 1) ? "solve(x, h - g @ r)"
                                                               : "solve(x, -g @ r)");
}

/* ---- Transposition. A rule is linear in its cotangents, so its own gradient with respect to them,
   for the operands' tangents as cotangents, is the results' tangents. ---- */

/* Several vectors that complete a basis may turn among themselves in any way. NULL for a result
   that has none. */
static eddy_value *undetermined(eddy_sweep *r, eddy_primal_op *primal, int index) {
  const eddy_node *node = primal->node;
  bool has_basis = node->op == EDDY_OP_QR ? index == 0 : node->op == EDDY_OP_SVD && index != 1;
  if (!has_basis || !eddy_gives_full_matrices(node)) return NULL;
  eddy_terms terms = eddy_terms_at(r, primal);
  int last = node->operands[0]->type.rank - 1;
  EDDY_TERM(terms, 'v') = node->results[index];
  EDDY_TERM(terms, 'm') = eddy_length_of(r->b, node->operands[0], last - !!index);
  EDDY_TERM(terms, 'n') = eddy_length_of(r->b, node->results[index], last);
  return eddy_formula(&terms, index ? "(rows(v) + 1 > m) * (n > m + 1)"
                                    : "(columns(v) + 1 > m) * (n > m + 1)");
}

/* A cotangent of zero would take a rule's short cuts. */
static eddy_value *any_cotangent(eddy_builder *b, eddy_value *result, eddy_value *left_out) {
  eddy_value *ones = fitted(b, eddy_real(b, result->type.dtype, 1), result);
  if (!left_out) return eddy_build_independent(b, ones);
  return EDDY_APPLY(b, SELECT, EDDY_OPERANDS(left_out, eddy_real(b, result->type.dtype, 0), ones));
}

/* Vectors go with their values, for the rule to notice where those repeat. */
static bool needs_tangent(const eddy_sweep *r, const eddy_primal_op *primal, int index) {
  eddy_op op = primal->node->op;
  return eddy_is_active(eddy_result_info(r, primal, index)) || (op == EDDY_OP_EIGH && index == 0) ||
         (op == EDDY_OP_SVD && index == 1);
}

/* Builds the tangents of `outputs` at the end of the builder's block, which gives them. */
static void transpose(eddy_sweep *r, eddy_primal_op *primal, eddy_value **outputs,
                      eddy_value **cotangents, int count, eddy_value **out_tangents) {
  eddy_builder *b = r->b;
  eddy_arena *arena = r->analysis.arena;
  int most = primal->node->operand_count, active = 0;
  eddy_value **inputs = EDDY_NEW(arena, eddy_value *, most);
  eddy_value **tangents = EDDY_NEW(arena, eddy_value *, most);
  for (int i = 0; i < most; i++) {
    bool is_new = eddy_passes_active(r, primal, i);
    for (int k = 0; k < active; k++) is_new &= inputs[k] != primal->node->operands[i];
    if (!is_new) continue;
    inputs[active] = primal->node->operands[i];
    tangents[active++] = eddy_operand_info(r, primal, i)->tangent;
  }
  eddy_node *last = b->block->last;
  eddy_value **gradients = EDDY_NEW(arena, eddy_value *, active);
  eddy_derivative rule = {{b->block, NULL, last}, inputs, active, outputs, cotangents, count};
  if (!b->status) eddy_differentiate_checked(b, &rule, gradients);
  eddy_derivative transposed = {
      {b->block, last, NULL}, cotangents, count, gradients, tangents, active};
  if (!b->status) eddy_differentiate_checked(b, &transposed, out_tangents);
}

static void by_transposition(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_node *node = primal->node;
  eddy_value *outputs[EDDY_MAX_RESULTS], *cotangents[EDDY_MAX_RESULTS], *open[EDDY_MAX_RESULTS],
      *tangents[EDDY_MAX_RESULTS];
  int indices[EDDY_MAX_RESULTS], count = 0;
  for (int k = 0; k < node->result_count; k++) {
    if (!needs_tangent(r, primal, k)) continue;
    open[count] = undetermined(r, primal, k);
    cotangents[count] = any_cotangent(b, node->results[k], open[count]);
    indices[count++] = k;
  }
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_node *copy = eddy_node_clone(
      node, EDDY_NEW(r->analysis.arena, eddy_value *, r->analysis.id_count), b->block, NULL);
  for (int i = 0; i < count; i++) outputs[i] = copy->results[indices[i]];
  transpose(r, primal, outputs, cotangents, count, tangents);
  eddy_block *made = eddy_move(b, outside).block;
  if (b->status) return;
  for (int k = 0; k < node->result_count; k++) eddy_replace(copy->results[k], node->results[k]);
  eddy_node_unlink(copy);
  eddy_resolve_block(made);
  eddy_splice(b, made);
  for (int i = 0; i < count; i++) {
    eddy_terms terms = eddy_terms_at(r, primal);
    EDDY_TERM(terms, 'g') = eddy_resolve(tangents[i]);
    EDDY_TERM(terms, 'u') = open[i];
    if (r->analysis.holds_gradient && eddy_has_flag(node, EDDY_COMBINES) &&
        eddy_combiner_of(node) == EDDY_OP_HYPOT) /* a kink, as in limits.c */
      eddy_formula(&terms, "g = select(r == 0, 0 / 0, g)");
    eddy_set_new_tangent(r, eddy_result_info(r, primal, indices[i]),
                         eddy_formula(&terms, open[i] ? "select(u, 0 / 0, g)" : "g"));
  }
}

/* A scatter that combines is transposed on a copy of its target, as that was. */
static void of_combining_scatter(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value *target = primal->node->operands[0], *tangent = NULL;
  eddy_cursor behind = eddy_move(b, eddy_before_primal(r, primal));
  eddy_value *cotangent = any_cotangent(b, target, NULL);
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_value *copy = eddy_deep_copy(b, target);
  eddy_build_again(b, primal->node, copy, NULL);
  transpose(r, primal, &copy, &cotangent, 1, &tangent);
  eddy_splice(b, eddy_move(b, outside).block);
  eddy_move(b, behind);
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(eddy_operand_info(r, primal, 0)->tangent, tangent));
}

void eddy_forward_primal(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  eddy_value_info *result = node->result_count ? eddy_result_info(r, primal, 0) : NULL;
  eddy_linearity linearity = eddy_linearity_of(node);
  if (!result && linearity == EDDY_LINEAR)
    by_linearity(r, primal);
  else if (!result)
    of_combining_scatter(r, primal);
  else if (result->link != EDDY_OWN)
    result->tangent = eddy_mirror_view(r->b, result, result->base->tangent);
  else if (eddy_has_flag(node, EDDY_TAKES))
    result->tangent = by_linearity(r, primal);
  else if (linearity != EDDY_NONLINEAR)
    eddy_set_new_tangent(r, result,
                         (linearity == EDDY_LINEAR ? by_linearity : by_product_rule)(r, primal));
  else if (eddy_has_formulas(node->op) || node->op == EDDY_OP_SCALE)
    eddy_set_new_tangent(r, result, by_formulas(r, primal));
  else if (node->op == EDDY_OP_SOLVE)
    eddy_set_new_tangent(r, result, of_solve(r, primal));
  else
    by_transposition(r, primal);
}
