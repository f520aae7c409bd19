/* Gradient rules of reductions and scans. */
#include "autodiff/rules.h"

static eddy_value *reduce_axis(eddy_builder *b, eddy_value *x, eddy_op op, int axis) {
  return EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(x), EDDY_ATTRS(op, 1 << axis));
}

static eddy_value *flipped(eddy_builder *b, eddy_value *x, int axis) {
  eddy_value *start = eddy_build_int(b, INT64_MAX), *stop = eddy_build_int(b, INT64_MIN);
  return EDDY_EMIT(b, SLICE, EDDY_OPERANDS(x, start, stop, eddy_build_int(b, -1)),
                   EDDY_ATTRS(axis));
}

/* Turns `g`, a new array, from the cotangent of a scan of x into that of x. It never divides, so a
   product may have zeros among its factors. */
static eddy_value *unscan(eddy_terms *terms, eddy_op op, eddy_value *x, eddy_value *g, int axis) {
  eddy_builder *b = terms->r->b;
  eddy_value *scanned = EDDY_EMIT(b, SCAN, EDDY_OPERANDS(x), EDDY_ATTRS(op, axis));
  eddy_value *one = eddy_build_int(b, 1), *last = eddy_minus(b, eddy_length_of(b, x, axis), one);
  eddy_counted_loop loop = eddy_open_loop(b, last);
  eddy_value *here = eddy_minus(b, last, loop.trip), *before = eddy_minus(b, here, one);
  eddy_value *so_far = eddy_pick_at(b, scanned, axis, before),
             *part = eddy_pick_at(b, g, axis, here);
  eddy_reverse_combining(terms, op, so_far, eddy_pick_at(b, x, axis, here), part);
  eddy_add_into(b, eddy_pick_at(b, g, axis, before), EDDY_TERM(*terms, 'x'));
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(part, EDDY_TERM(*terms, 'y')));
  eddy_close_loop(b, &loop);
  return g;
}

void eddy_reverse_scan(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_terms terms = eddy_terms_of(r, primal);
  eddy_value *g = EDDY_TERM(terms, 'g');
  if (!g) return;
  eddy_op op = (eddy_op)eddy_combiner_of(primal->node);
  int axis = (int)eddy_axis_of(primal->node);
  if (op == EDDY_OP_ADD)
    g = flipped(b, EDDY_EMIT(b, SCAN, EDDY_OPERANDS(flipped(b, g, axis)), EDDY_ATTRS(op, axis)),
                axis);
  else
    g = unscan(&terms, op, eddy_formula(&terms, "x"), eddy_deep_copy(b, g), axis);
  eddy_contribute(r, eddy_operand_info(r, primal, 0), g);
}

/* The next two take the axes one at a time, from the last. `x` is what is left of the operand once
   the later ones are reduced, and they give its cotangent. */

static int last_axis(int64_t axes) { return 63 - __builtin_clzll((uint64_t)axes); }

/* The forward code records where the extreme lies. Comparing with it in the reverse code would not
   do: an operand that is computed again may round differently. */
static eddy_value *to_extremes(eddy_sweep *r, eddy_primal_op *primal, eddy_value *x, int64_t axes,
                               eddy_value *g) {
  eddy_builder *b = r->b;
  if (!axes || b->status) return g;
  eddy_op op = (eddy_op)eddy_combiner_of(primal->node);
  int axis = last_axis(axes);
  axes ^= (int64_t)1 << axis;
  eddy_cursor back = eddy_move(b, eddy_before_primal(r, primal));
  eddy_value *where = EDDY_EMIT(b, ARGREDUCE, EDDY_OPERANDS(x), EDDY_ATTRS(op, axis));
  eddy_value *rest = axes ? reduce_axis(b, x, op, axis) : NULL;
  eddy_move(b, back);
  g = to_extremes(r, primal, rest, axes, g);
  where = eddy_recall(r, eddy_added_info(r, where, primal->region));
  if (x->type.rank > 1) {
    g = eddy_with_axis(b, g, axis);
    where = eddy_with_axis(b, where, axis);
  }
  eddy_value *size = eddy_recall_size(r, eddy_operand_info(r, primal, 0), axis);
  eddy_value *is_extreme =
      EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(eddy_positions(b, size, axis, x->type.rank), where));
  return EDDY_EMIT(b, SELECT, EDDY_OPERANDS(is_extreme, g, eddy_real(b, x->type.dtype, 0)));
}

/* A reduction is the last element of a scan. */
static eddy_value *by_scans(eddy_terms *terms, eddy_value *x, int64_t axes, eddy_value *g) {
  eddy_builder *b = terms->r->b;
  if (!axes) return g;
  eddy_op op = (eddy_op)eddy_combiner_of(terms->primal->node);
  int axis = last_axis(axes);
  axes ^= (int64_t)1 << axis;
  if (axes) g = by_scans(terms, reduce_axis(b, x, op, axis), axes, g);
  eddy_value *all = eddy_zeros_like(b, x),
             *end = eddy_cut(b, all, axis, eddy_build_int(b, -1), NULL);
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(end, eddy_with_axis(b, g, axis)));
  return unscan(terms, op, x, all, axis);
}

eddy_value *eddy_spread_sum(eddy_sweep *r, const eddy_value_info *operand, int64_t axes,
                            eddy_value *g) {
  if (eddy_is_scalar(g->type)) return eddy_shaped_as(r, EDDY_OP_FULL, g, operand);
  for (int axis = 0; axes >> axis; axis++)
    if (axes >> axis & 1) g = eddy_with_axis(r->b, g, axis);
  return eddy_shaped_as(r, EDDY_OP_BROADCAST, g, operand);
}

void eddy_reverse_reduce(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_terms terms = eddy_terms_of(r, primal);
  eddy_value *g = EDDY_TERM(terms, 'g');
  if (!g) return;
  eddy_value_info *operand = eddy_operand_info(r, primal, 0);
  int64_t op = eddy_combiner_of(primal->node), axes = eddy_reduced_axes(primal->node);
  if (op == EDDY_OP_ADD)
    g = eddy_spread_sum(r, operand, axes, g);
  else if (op == EDDY_OP_MAXIMUM || op == EDDY_OP_MINIMUM)
    g = to_extremes(r, primal, operand->value, axes, g);
  else
    g = by_scans(&terms, eddy_formula(&terms, "x"), axes, g);
  eddy_contribute(r, operand, g);
}
