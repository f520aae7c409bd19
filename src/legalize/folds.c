/* Reductions and scans as loops, for operations that no kernel can combine with: those that mix the
   parts of complex numbers, and those that round to float16 at each step. */
#include "legalize/phases.h"

typedef struct {
  eddy_builder outside;
  eddy_value *operands[EDDY_LOOP_CONTROLS + 1], *index, *carried;
} loop;

/* Over the indices from `start` on, carrying `first` unless that is NULL. */
static loop open_loop(eddy_builder *b, int64_t start, eddy_value *size, eddy_value *first) {
  eddy_value *trips = EDDY_EMIT(b, SUBTRACT, EDDY_OPERANDS(size, eddy_build_int(b, start)));
  eddy_value *starts = EDDY_EMIT(b, GREATER, EDDY_OPERANDS(trips, eddy_build_int(b, 0)));
  loop l = {*b, {trips, starts, first}, NULL, NULL};
  b->block = eddy_block_create(b->block);
  b->before = NULL;
  eddy_value *trip = eddy_block_add_argument(b->block, eddy_number_type(EDDY_I64));
  if (first) l.carried = eddy_block_add_argument(b->block, first->type);
  l.index = EDDY_EMIT(b, ADD, EDDY_OPERANDS(trip, eddy_build_int(b, start)));
  return l;
}

static eddy_value *close_loop(eddy_builder *b, const loop *l, eddy_value *next) {
  eddy_block *body = b->block;
  eddy_block_add_yield(body, eddy_build_bool(b, true));
  if (next) eddy_block_add_yield(body, next);
  b->block = l->outside.block;
  b->before = l->outside.before;
  return eddy_result(eddy_build_while(b, l->operands, EDDY_LOOP_CONTROLS + (next != NULL), body));
}

static eddy_value *pick(eddy_builder *b, eddy_value *x, eddy_value *index, int64_t axis) {
  return EDDY_EMIT(b, PICK, EDDY_OPERANDS(x, index), EDDY_ATTRS(axis));
}

static eddy_value *combine(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  return eddy_apply_one(b, &(eddy_spec){.op = op, EDDY_OPERANDS(x, y)});
}

static eddy_value *first_total(eddy_builder *b, eddy_op op, eddy_value *x, int axis) {
  int rank = x->type.rank - 1;
  if (op == EDDY_OP_MULTIPLY) {
    eddy_value *operands[EDDY_MAX_RANK] = {eddy_as_dtype(b, eddy_build_int(b, 1), x->type.dtype)};
    for (int i = 0; i < rank; i++) operands[i + 1] = eddy_length_of(b, x, i + (i >= axis));
    return rank ? EDDY_EMIT(b, FULL, .operands = operands, .operand_count = rank + 1) : operands[0];
  }
  eddy_build_check(b, eddy_as_number(b, eddy_length_of(b, x, axis), EDDY_BOOL),
                   "ValueError:zero-size array to a reduction which has no identity", NULL);
  eddy_value *first = pick(b, x, eddy_build_int(b, 0), axis);
  return rank ? EDDY_EMIT(b, COPY, EDDY_OPERANDS(first)) : EDDY_EMIT(b, ITEM, EDDY_OPERANDS(first));
}

eddy_value *eddy_fold_in_loop(eddy_builder *b, const eddy_node *node) {
  eddy_op op = (eddy_op)eddy_combiner_of(node);
  eddy_value *x = node->operands[0];
  if (node->op == EDDY_OP_SCAN) {
    int64_t axis = eddy_axis_of(node);
    eddy_value *totals =
        x->type.rank > 1 ? eddy_ordered_like(b, x, x) : EDDY_EMIT(b, COPY, EDDY_OPERANDS(x));
    loop l = open_loop(b, 1, eddy_length_of(b, x, axis), NULL);
    eddy_value *before = EDDY_EMIT(b, SUBTRACT, EDDY_OPERANDS(l.index, eddy_build_int(b, 1)));
    eddy_value *total = combine(b, op, pick(b, totals, before, axis), pick(b, x, l.index, axis));
    EDDY_EMIT(b, STORE, EDDY_OPERANDS(pick(b, totals, l.index, axis), total));
    close_loop(b, &l, NULL);
    return totals;
  }
  if (!eddy_reduced_axes(node))
    return x->type.rank ? EDDY_EMIT(b, COPY, EDDY_OPERANDS(x))
                        : EDDY_EMIT(b, ITEM, EDDY_OPERANDS(x));
  for (int axis = x->type.rank - 1; x && axis >= 0; axis--) {
    if (!(eddy_reduced_axes(node) >> axis & 1)) continue;
    eddy_value *first = first_total(b, op, x, axis);
    loop l = open_loop(b, op != EDDY_OP_MULTIPLY, eddy_length_of(b, x, axis), first);
    x = close_loop(b, &l, combine(b, op, l.carried, pick(b, x, l.index, axis)));
  }
  if (!x || x->type.rank < 2) return x;
  /* The sum is there for its memory order, and goes if nothing can tell. */
  return eddy_ordered_like(b, x,
                           EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(node->operands[0]),
                                     EDDY_ATTRS(EDDY_OP_ADD, eddy_reduced_axes(node))));
}
