/* The batching rules. Most ops only shift their axes by one. */
#include "analysis/layout.h"
#include "batch/variation.h"

static eddy_value *batch_or_null(const eddy_batcher *s, const eddy_value *value) {
  return eddy_variation_of(s, value) ? s->batches[value->id] : NULL;
}

/* An op that takes a value and sizes, with the number of lanes in front of those. */
static eddy_value *with_lanes(const eddy_batcher *s, eddy_op op, eddy_value *value,
                              eddy_value *const *sizes, int rank) {
  eddy_value *all[EDDY_MAX_RANK] = {s->lanes};
  for (int axis = 0; axis < rank; axis++) all[axis + 1] = sizes[axis];
  return eddy_shaped(s->b, op, value, all, rank + 1);
}

/* As an operand that broadcasts against batches of values of this rank. */
static eddy_value *aligned(const eddy_batcher *s, eddy_value *value, int rank) {
  eddy_value *batch = batch_or_null(s, value);
  if (!batch) return eddy_is_scalar(value->type) ? value : eddy_with_axis(s->b, value, 0);
  for (int axis = value->type.rank; axis < rank; axis++) batch = eddy_with_axis(s->b, batch, 1);
  return batch;
}

eddy_value *eddy_batch_of(const eddy_batcher *s, eddy_value *value) {
  if (eddy_variation_of(s, value)) return s->batches[value->id];
  int rank = value->type.rank;
  eddy_value *sizes[EDDY_MAX_RANK];
  for (int axis = 0; axis < rank; axis++) sizes[axis] = eddy_length_of(s->b, value, axis);
  return with_lanes(s, eddy_is_scalar(value->type) ? EDDY_OP_FULL : EDDY_OP_BROADCAST,
                    aligned(s, value, rank), sizes, rank);
}

typedef eddy_value *rule(const eddy_batcher *s, const eddy_node *node);

static eddy_value *rebuilt(const eddy_batcher *s, const eddy_node *node, eddy_value **operands,
                           const int64_t *attrs, int attr_count) {
  eddy_spec spec = {node->op, operands, node->operand_count, attrs, .attr_count = attr_count};
  if (node->result_count) spec.type = eddy_batched_type(node->results[0]->type);
  return eddy_result(eddy_build(s->b, &spec));
}

static eddy_value *elementwise(const eddy_batcher *s, const eddy_node *node) {
  int rank = (node->result_count ? node->results[0] : node->operands[0])->type.rank;
  eddy_value **operands = eddy_copy_operands(s->b, node);
  for (int i = 0; i < node->operand_count; i++) operands[i] = aligned(s, operands[i], rank);
  if (node->op == EDDY_OP_ORDER_LIKE) operands[0] = eddy_batch_of(s, node->operands[0]);
  return rebuilt(s, node, operands, NULL, 0);
}

/* All operands but integers are batched, and the axes in the attributes are shifted. */
static eddy_value *shifted(const eddy_batcher *s, const eddy_node *node) {
  eddy_value **operands = eddy_copy_operands(s->b, node);
  for (int i = 0; i < node->operand_count; i++)
    if (eddy_operand_letter(node->op, i) != 'i') operands[i] = eddy_batch_of(s, operands[i]);
  int64_t attrs[EDDY_MAX_RANK + 1] = {0};
  bool transposes = node->op == EDDY_OP_TRANSPOSE;
  for (int i = 0; i < node->attr_count; i++) attrs[i + transposes] = node->attrs[i] + transposes;
  if (node->op == EDDY_OP_REDUCE)
    attrs[EDDY_ATTR_REDUCED_AXES] <<= 1;
  else if (!transposes && node->attr_count && node->op != EDDY_OP_LIST_GET &&
           node->op != EDDY_OP_LIST_SET)
    attrs[eddy_has_flag(node, EDDY_COMBINES) ? EDDY_ATTR_COMBINED_AXIS : EDDY_ATTR_AXIS]++;
  return rebuilt(s, node, operands, attrs, node->attr_count + transposes);
}

static eddy_value *item(const eddy_batcher *s, const eddy_node *node) {
  return eddy_deep_copy(s->b, eddy_batch_of(s, node->operands[0]));
}

static eddy_value *pick(const eddy_batcher *s, const eddy_node *node) {
  if (node->operands[1] != s->trip) return shifted(s, node);
  int axis = (int)eddy_axis_of(node);
  return eddy_move_axis(s->b, node->operands[0], axis, 0);
}

static eddy_value *stretch(const eddy_batcher *s, const eddy_node *node) {
  int rank = node->results[0]->type.rank;
  eddy_value *view = with_lanes(s, EDDY_OP_BROADCAST, aligned(s, node->operands[0], rank),
                                node->operands + 1, rank);
  return node->op == EDDY_OP_FULL ? eddy_deep_copy(s->b, view) : view;
}

/* A batch of dense arrays need not be dense, so the first lane tells whether a ravel copies. */
static eddy_value *reshape(const eddy_batcher *s, const eddy_node *node) {
  eddy_builder *b = s->b;
  eddy_value *x = eddy_batch_of(s, node->operands[0]);
  eddy_value *made =
      with_lanes(s, EDDY_OP_RESHAPE, x, node->operands + 1, node->results[0]->type.rank);
  if (!eddy_views_dense_only(node) || !eddy_is_stored(s, node->results[0])) return made;
  eddy_value *lane = eddy_pick_at(b, x, 0, eddy_build_int(b, 0));
  eddy_value *is_view = eddy_reshape_is_view(b, eddy_build_again(b, node, lane, NULL), lane);
  eddy_block *kept = eddy_leave_block(b, eddy_move_into_new_block(b), made);
  eddy_cursor outside = eddy_move_into_new_block(b);
  eddy_block *copied = eddy_leave_block(b, outside, eddy_deep_copy(b, made));
  return eddy_result(eddy_build_switch(b, is_view, kept, copied));
}

static eddy_value *lanes_last(eddy_builder *b, eddy_value *batch) {
  return batch && batch->type.rank ? eddy_move_axis(b, batch, 0, batch->type.rank - 1) : batch;
}

static eddy_value *lanes_first(eddy_builder *b, eddy_value *array) {
  return array ? eddy_move_axis(b, array, array->type.rank - 1, 0) : NULL;
}

/* Indices take the leading axes, so the lanes go last meanwhile. */
static eddy_value *indexed(const eddy_batcher *s, const eddy_node *node) {
  eddy_value **operands = eddy_copy_operands(s->b, node);
  int first = eddy_first_index(node);
  int rank = operands[first]->type.rank + operands[0]->type.rank - (node->operand_count - first);
  for (int i = 0; i < first; i++) operands[i] = lanes_last(s->b, aligned(s, operands[i], rank));
  return lanes_first(s->b, rebuilt(s, node, operands, node->attrs, node->attr_count));
}

/* The same matrices one above another: [lanes, m, n] as [lanes * m, n]. */
static eddy_value *piled(const eddy_batcher *s, eddy_value *batch) {
  eddy_builder *b = s->b;
  eddy_value *sizes[] = {
      EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(s->lanes, eddy_length_of(b, batch, 1))),
      eddy_length_of(b, batch, 2)};
  return eddy_shaped(b, EDDY_OP_RESHAPE, batch, sizes, 2);
}

/* Where one matrix meets those of all lanes, they become the rows or the columns of another. */
static eddy_value *with_matrices(const eddy_batcher *s, const eddy_node *node) {
  eddy_builder *b = s->b;
  eddy_value *x = node->operands[0], *y = node->operands[1];
  eddy_value *left = batch_or_null(s, x), *right = batch_or_null(s, y);
  if (x->type.rank > 2 || (left && right))
    return rebuilt(s, node, (eddy_value *[]){aligned(s, x, 0), aligned(s, y, 0)}, node->attrs,
                   node->attr_count);
  eddy_value *batch = left ? left : eddy_move_axis(b, right, 2, 1), *rows = piled(s, batch);
  if (node->op == EDDY_OP_MATMUL) {
    rows = EDDY_EMIT(b, MATMUL, EDDY_OPERANDS(rows, left ? y : eddy_move_axis(b, x, 1, 0)));
  } else {
    eddy_value *columns = eddy_build_again(b, node, x, eddy_move_axis(b, rows, 1, 0));
    rows = eddy_move_axis(b, columns, 1, 0);
  }
  eddy_value *sizes[] = {eddy_length_of(b, batch, 1), eddy_length_of(b, rows, 1)};
  eddy_value *made = with_lanes(s, EDDY_OP_RESHAPE, rows, sizes, 2);
  return left ? made : eddy_move_axis(b, made, 2, 1);
}

/* A list of scalars has become a list of vectors. */
static eddy_value *list_copy(const eddy_batcher *s, const eddy_node *node) {
  eddy_builder *b = s->b;
  eddy_value *list = eddy_batch_of(s, node->operands[0]);
  eddy_value *count = eddy_build_one(b, EDDY_OP_LIST_LENGTH, list);
  eddy_value *zero = eddy_build_placeholder(b, eddy_scalar_type(node->results[0]->type.dtype));
  eddy_value *made = with_lanes(s, EDDY_OP_FULL, zero, &count, 1);
  eddy_counted_loop loop = eddy_open_loop(b, count);
  EDDY_EMIT(b, STORE,
            EDDY_OPERANDS(eddy_pick_at(b, made, 1, loop.trip),
                          EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, loop.trip))));
  eddy_close_loop(b, &loop);
  return made;
}

static eddy_value *list_extend(const eddy_batcher *s, const eddy_node *node) {
  eddy_builder *b = s->b;
  eddy_value *all = eddy_build_int(b, -1);
  eddy_value *flat = with_lanes(s, EDDY_OP_RESHAPE, eddy_batch_of(s, node->operands[1]), &all, 1);
  eddy_counted_loop loop = eddy_open_loop(b, eddy_length_of(b, flat, 1));
  EDDY_EMIT(b, LIST_APPEND,
            EDDY_OPERANDS(eddy_batch_of(s, node->operands[0]),
                          eddy_deep_copy(b, eddy_pick_at(b, flat, 1, loop.trip))));
  eddy_close_loop(b, &loop);
  return NULL;
}

static rule *const rules[EDDY_OP_COUNT] = {
    [EDDY_OP_ORDER_LIKE] = elementwise,
    [EDDY_OP_STORE] = elementwise,
    [EDDY_OP_ITEM] = item,
    [EDDY_OP_PICK] = pick,
    [EDDY_OP_FULL] = stretch,
    [EDDY_OP_BROADCAST] = stretch,
    [EDDY_OP_RESHAPE] = reshape,
    [EDDY_OP_GATHER] = indexed,
    [EDDY_OP_SCATTER] = indexed,
    [EDDY_OP_MATMUL] = with_matrices,
    [EDDY_OP_SOLVE] = with_matrices,
    [EDDY_OP_SOLVE_TRIANGULAR] = with_matrices,
    [EDDY_OP_LIST_COPY] = list_copy,
    [EDDY_OP_LIST_EXTEND] = list_extend,
#define SHIFTED(id) [EDDY_OP_##id] = shifted
    SHIFTED(SIZE),
    SHIFTED(STOP_GRADIENT),
    SHIFTED(COPY),
    SHIFTED(SLICE),
    SHIFTED(EXPAND),
    SHIFTED(TRANSPOSE),
    SHIFTED(DIAGONAL),
    SHIFTED(WINDOW),
    SHIFTED(REDUCE),
    SHIFTED(ARGREDUCE),
    SHIFTED(SCAN),
    SHIFTED(CONCAT),
    SHIFTED(SORT),
    SHIFTED(ARGSORT),
    SHIFTED(FFT),
    SHIFTED(REAL),
    SHIFTED(IMAG),
    SHIFTED(COMPLEX),
    SHIFTED(AS_PARTS),
    SHIFTED(AS_COMPLEX),
    SHIFTED(LIST_LENGTH),
    SHIFTED(LIST_GET),
    SHIFTED(LIST_SET),
    SHIFTED(LIST_APPEND),
    SHIFTED(LIST_INSERT),
    SHIFTED(LIST_POP),
    SHIFTED(LIST_JOIN),
};

static rule *rule_of(const eddy_node *node) {
  return eddy_has_flag(node, EDDY_EACH) ? elementwise : rules[node->op];
}

bool eddy_has_batch_rule(const eddy_batcher *s, const eddy_node *node) {
  const eddy_analysis *a = &s->analysis;
  if (node->op == EDDY_OP_PICK && node->operands[1] == s->trip)
    return !eddy_variation_of(s, node->operands[0]);
  for (int i = 0; i < node->operand_count; i++) {
    bool is_index = eddy_operand_letter(node->op, i) == 'i' ||
                    (rules[node->op] == indexed && i >= eddy_first_index(node));
    if (is_index && eddy_variation_of(s, node->operands[i])) return false;
  }
  if (eddy_may_reread(node) &&
      eddy_info_of(a, node->operands[0])->group == eddy_info_of(a, node->operands[1])->group)
    return false;
  return rule_of(node) &&
         !(eddy_has_flag(node, EDDY_LINALG) && eddy_variation_of(s, node->operands[0]));
}

eddy_value *eddy_batch_node(const eddy_batcher *s, const eddy_node *node) {
  return rule_of(node)(s, node);
}
