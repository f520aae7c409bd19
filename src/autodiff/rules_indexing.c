/* Gradient rules of gathers, scatters and sorts. */
#include "autodiff/rules.h"

/* An array, then room for a value, then the indices into it. */
typedef struct {
  eddy_value *operands[EDDY_MAX_RANK + 2];
  int index_count;
} indexing;

static indexing indexing_of(eddy_sweep *r, eddy_primal_op *primal) {
  indexing at = {{eddy_shadow(r, eddy_operand_info(r, primal, 0))}, 0};
  for (int i = eddy_first_index(primal->node); i < primal->node->operand_count; i++)
    at.operands[2 + at.index_count++] = eddy_recall_at(r, eddy_operand_info(r, primal, i), primal);
  return at;
}

static eddy_value *gather(eddy_builder *b, indexing at) {
  at.operands[1] = at.operands[0];
  return EDDY_EMIT(b, GATHER, .operands = at.operands + 1, .operand_count = at.index_count + 1);
}

static void scatter(eddy_builder *b, indexing at, eddy_value *value, int64_t combine) {
  at.operands[1] = value;
  EDDY_EMIT(b, SCATTER, .operands = at.operands, .operand_count = at.index_count + 2,
            EDDY_ATTRS(combine));
}

void eddy_reverse_gather(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_value *g = eddy_result_total(r, primal);
  if (g) scatter(r->b, indexing_of(r, primal), g, EDDY_OP_ADD);
}

eddy_value *eddy_marks(eddy_builder *b, eddy_value *numbers, int shift, eddy_dtype dtype) {
  eddy_value *high = EDDY_EMIT(b, RIGHT_SHIFT, EDDY_OPERANDS(numbers, eddy_build_int(b, shift)));
  eddy_value *mask = eddy_build_int(b, ((int64_t)1 << eddy_mark_bits(dtype)) - 1);
  return eddy_as_dtype(b, EDDY_EMIT(b, BITWISE_AND, EDDY_OPERANDS(high, mask)), dtype);
}

static bool has_distinct_indices(const eddy_sweep *r, const eddy_primal_op *primal) {
  const eddy_value_info *index = eddy_operand_info(r, primal, 2);
  return primal->node->operand_count == 3 && !index->group->stored && index->primal &&
         (eddy_is_op(index->value, EDDY_OP_NONZERO) || eddy_is_op(index->value, EDDY_OP_IOTA));
}

/* Zeroes `g` where a later index is the same. Each store is numbered, and the numbers are stored
   into the shadow in the same way: those that are still there came last. */
static eddy_value *keep_last_stores(eddy_builder *b, indexing at, eddy_value *g) {
  if (b->status) return NULL;
  int index_rank = at.operands[2]->type.rank;
  if (!index_rank) return g;
  eddy_value *numbers = eddy_build_int(b, 0), *zero = eddy_real(b, g->type.dtype, 0);
  eddy_type type = g->type;
  for (int axis = 0; axis < index_rank; axis++) {
    eddy_value *size = eddy_length_of(b, g, axis);
    numbers = eddy_plus(b, EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(numbers, size)),
                        eddy_positions(b, size, axis, type.rank));
  }
  for (int shift = 0; shift < EDDY_NUMBER_BITS; shift += eddy_mark_bits(type.dtype)) {
    eddy_value *marks = eddy_marks(b, numbers, shift, type.dtype);
    scatter(b, at, marks, -1);
    eddy_value *stayed = EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(gather(b, at), marks));
    g = EDDY_EMIT(b, SELECT, EDDY_OPERANDS(stayed, g, zero));
  }
  return g;
}

static eddy_value *stretched(eddy_builder *b, eddy_value *value, eddy_value *model, int rank) {
  if (b->status) return NULL;
  eddy_value *sizes[EDDY_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) sizes[axis] = eddy_length_of(b, model, axis);
  return eddy_shaped(b, eddy_is_array(value->type) ? EDDY_OP_BROADCAST : EDDY_OP_FULL, value, sizes,
                     rank);
}

/* One loop for each axis of the indices. Within them, `visit` gets the part of the array that one
   store goes to, and the parts of the `beside` arrays that belong to that store. */
typedef struct {
  eddy_terms terms;
  indexing at;
  eddy_value *beside[3];
  bool backwards;
} one_by_one;

typedef void store_visitor(one_by_one *each, eddy_value *part);

static void each_store(eddy_builder *b, one_by_one each, int axes, store_visitor *visit) {
  eddy_value **indices = each.at.operands + 2;
  if (!axes) {
    eddy_value *part = each.at.operands[0];
    for (int i = 0; i < each.at.index_count; i++)
      part = eddy_pick_at(b, part, 0, eddy_build_one(b, EDDY_OP_ITEM, indices[i]));
    visit(&each, part);
    return;
  }
  eddy_counted_loop loop = eddy_open_loop(b, eddy_length_of(b, indices[0], 0));
  eddy_value *position = each.backwards ? eddy_build_one(b, EDDY_OP_INVERT, loop.trip) : loop.trip;
  for (int i = 0; i < each.at.index_count; i++)
    indices[i] = eddy_pick_at(b, indices[i], 0, position);
  for (int i = 0; i < 3; i++)
    if (each.beside[i]) each.beside[i] = eddy_pick_at(b, each.beside[i], 0, position);
  each_store(b, each, axes - 1, visit);
  eddy_close_loop(b, &loop);
}

enum { NEW_VALUES, OLD_VALUES, COTANGENTS };

static void redo_store(one_by_one *each, eddy_value *part) {
  eddy_builder *b = each->terms.r->b;
  eddy_op op = (eddy_op)eddy_combiner_of(each->terms.primal->node);
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(each->beside[OLD_VALUES], part));
  eddy_spec combine = {.op = op, EDDY_OPERANDS(part, each->beside[NEW_VALUES])};
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(part, eddy_apply_one(b, &combine)));
}

static void undo_store(one_by_one *each, eddy_value *part) {
  eddy_builder *b = each->terms.r->b;
  eddy_op op = (eddy_op)eddy_combiner_of(each->terms.primal->node);
  eddy_reverse_combining(&each->terms, op, each->beside[OLD_VALUES], each->beside[NEW_VALUES],
                         part);
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(each->beside[COTANGENTS], EDDY_TERM(each->terms, 'y')));
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(part, EDDY_TERM(each->terms, 'x')));
}

static eddy_value *recall_old_part(eddy_sweep *r, const eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  indexing at = {.index_count = node->operand_count - 2};
  for (int i = 0; i < node->operand_count; i++) at.operands[i] = node->operands[i];
  eddy_cursor back = eddy_move(r->b, eddy_before_primal(r, primal));
  eddy_value *part = gather(r->b, at);
  eddy_move(r->b, back);
  return eddy_recall(r, eddy_added_info(r, part, primal->region));
}

/* For any op: finds what each store met, by making them again in the shadow, and undoes them in
   turn. `selected` is the shadow's part at the indices. */
static eddy_value *reverse_combining_scatter(eddy_sweep *r, eddy_primal_op *primal, indexing at,
                                             eddy_value *selected) {
  eddy_builder *b = r->b;
  if (b->status) return NULL;
  int index_rank = at.operands[2]->type.rank;
  one_by_one each = {{r, primal, .dtype = selected->type.dtype}, at, .backwards = false};
  for (int i = 0; i < at.index_count; i++)
    each.at.operands[2 + i] = stretched(b, at.operands[2 + i], selected, index_rank);
  each.beside[NEW_VALUES] =
      stretched(b, eddy_formula(&each.terms, "y"), selected, selected->type.rank);
  each.beside[OLD_VALUES] = eddy_zeros_like(b, selected);
  scatter(b, at, recall_old_part(r, primal), -1);
  each_store(b, each, index_rank, redo_store);
  scatter(b, at, selected, -1);
  each.beside[COTANGENTS] = eddy_zeros_like(b, selected);
  each.backwards = true;
  each_store(b, each, index_rank, undo_store);
  return each.beside[COTANGENTS];
}

void eddy_reverse_scatter(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value_info *value = eddy_operand_info(r, primal, 1);
  int64_t op = eddy_combiner_of(primal->node);
  bool is_sum = op == EDDY_OP_ADD || op == EDDY_OP_SUBTRACT, wanted = eddy_is_active(value);
  if (is_sum && !wanted) return;
  indexing at = indexing_of(r, primal);
  eddy_value *g = wanted || op >= 0 ? gather(b, at) : NULL;
  if (op < 0) {
    if (wanted && !has_distinct_indices(r, primal)) g = keep_last_stores(b, at, g);
    scatter(b, at, eddy_real(b, value->value->type.dtype, 0), -1);
  } else if (op == EDDY_OP_SUBTRACT) {
    g = EDDY_APPLY(b, NEGATIVE, EDDY_OPERANDS(g));
  } else if (!is_sum) {
    g = reverse_combining_scatter(r, primal, at, g);
  }
  if (wanted && g) eddy_contribute(r, value, eddy_unbroadcast(r, g, value, NULL, g->type.rank));
}

void eddy_reverse_sort(eddy_sweep *r, eddy_primal_op *primal) {
  eddy_builder *b = r->b;
  eddy_value *g = eddy_result_total(r, primal);
  if (!g) return;
  eddy_value_info *operand = eddy_operand_info(r, primal, 0);
  eddy_cursor back = eddy_move(b, eddy_before_primal(r, primal));
  eddy_value *order =
      EDDY_EMIT(b, ARGSORT, EDDY_OPERANDS(operand->value, eddy_build_int(b, INT64_MAX)));
  eddy_move(b, back);
  int rank = operand->value->type.rank;
  indexing at = {{eddy_shadow(r, operand)}, rank};
  for (int axis = 0; axis < rank - 1; axis++)
    at.operands[2 + axis] = eddy_positions(b, eddy_recall_size(r, operand, axis), axis, rank);
  at.operands[rank + 1] = eddy_recall(r, eddy_added_info(r, order, primal->region));
  scatter(b, at, g, EDDY_OP_ADD);
}
