/* Shape computation for maps, and the checks that nodes make before any element is touched. */
#include "analysis/bounds.h"
#include "lower/lowering.h"

/* A lazy array of more elements than this could not have been allocated either. */
static const int64_t MOST_ELEMENTS = (int64_t)1 << 37;

static eddy_expr is_one(eddy_lir *lir, eddy_expr size) {
  return eddy_operate(lir, EDDY_EQUALS, size, eddy_int(lir, 1));
}

static eddy_expr broadcasts_to(eddy_lir *lir, eddy_expr from, eddy_expr to) {
  return eddy_operate(lir, EDDY_OR, eddy_operate(lir, EDDY_EQUALS, from, to), is_one(lir, from));
}

void eddy_check_fit(eddy_lowering *l, const eddy_node *node, eddy_expr from, eddy_expr to) {
  if (!eddy_same_size(from, to))
    eddy_ensure(l, node, broadcasts_to(l->lir, from, to), EDDY_NO_FIT, from, to);
}

void eddy_check_count(eddy_lowering *l, const eddy_node *node, const eddy_descriptor *array) {
  eddy_lir *lir = l->lir;
  for (int axis = 0; axis < array->type.rank; axis++) {
    eddy_expr size = array->sizes[axis];
    eddy_ensure(l, node, eddy_operate(lir, EDDY_IS_AT_MOST, eddy_int(lir, 0), size),
                EDDY_NEGATIVE_SIZE, size, NULL);
  }
  eddy_expr count = eddy_count_of(l, array->sizes, array->type.rank);
  eddy_expr most = eddy_int(lir, node->op == EDDY_OP_BROADCAST ? INT64_MAX / 8 : MOST_ELEMENTS);
  eddy_ensure(l, node, EDDY_CALL_OF(lir, WITHIN, count, most), EDDY_TOO_LARGE, NULL, NULL);
}

eddy_expr eddy_checked_index(eddy_lowering *l, const eddy_node *node, eddy_expr size,
                             eddy_problem problem) {
  eddy_lir *lir = l->lir;
  eddy_expr given = eddy_input(l, node, 1)->value, index = given;
  bool is_proved = node->result_count && l->is_proved[node->results[0]->id];
  if (eddy_is_known(given)) {
    if (given->value < 0) index = eddy_plus(lir, size, given);
  } else if (eddy_bounds_of(node->operands[1]).least < 0) {
    eddy_expr wrapped = EDDY_CALL_OF(lir, WRAPPED, given, size);
    index = eddy_let(lir, is_proved ? eddy_versioned(lir, given, wrapped) : wrapped);
  }
  eddy_expr holds = EDDY_CALL_OF(lir, WITHIN, index, size);
  eddy_ensure(l, node, is_proved ? eddy_versioned(lir, eddy_int(lir, 1), holds) : holds, problem,
              given, size);
  return index;
}

static eddy_expr broadcast_size(eddy_lowering *l, const eddy_node *node, eddy_expr a, eddy_expr b,
                                eddy_problem problem) {
  eddy_lir *lir = l->lir;
  if (eddy_is_exactly(a, 1)) return b;
  if (eddy_is_exactly(b, 1) || eddy_same_size(a, b)) return a;
  eddy_ensure(l, node, eddy_operate(lir, EDDY_OR, broadcasts_to(lir, a, b), is_one(lir, b)),
              problem, a, b);
  if (eddy_is_known(a) || eddy_is_known(b)) return eddy_is_known(a) ? a : b;
  return eddy_let(lir, eddy_select(lir, a->type, is_one(lir, a), b, a));
}

/* Broadcasts the first `count` axes of the arrays among the operands from `first` on. */
static void broadcast_operands(eddy_lowering *l, const eddy_node *node, int first, int count,
                               eddy_problem problem, eddy_expr *out_sizes) {
  for (int axis = 0; axis < count; axis++) {
    eddy_expr size = eddy_int(l->lir, 1);
    for (int i = first; i < node->operand_count; i++)
      if (eddy_is_array(node->operands[i]->type))
        size = broadcast_size(l, node, size, eddy_input(l, node, i)->sizes[axis], problem);
    out_sizes[axis] = size;
  }
}

/* Whether the indices cannot be out of range: they are positions along an axis of this size, or an
   earlier node of the block has checked them against it. */
static bool is_in_range(const eddy_lowering *l, const eddy_node *node, const eddy_value *indices,
                        eddy_expr size) {
  enum { LOOK_BACK = 64 };
  if (!eddy_is_immutable(&l->plan.aliases, indices)) return false;
  const eddy_node *maker = eddy_positions_behind(&l->plan.aliases, indices);
  if (maker) {
    const eddy_descriptor *searched = eddy_input(l, maker, 0);
    int64_t axis = maker->op == EDDY_OP_ARGREDUCE ? eddy_axis_of(maker) : searched->type.rank - 1;
    if (eddy_same_size(searched->sizes[axis], size)) return true;
  }
  const eddy_node *earlier = node->previous;
  for (int i = 0; earlier && i < LOOK_BACK; i++, earlier = earlier->previous)
    if (earlier->op == EDDY_OP_GATHER && earlier->operand_count == 2 &&
        earlier->operands[1] == indices &&
        eddy_same_size(eddy_input(l, earlier, 0)->sizes[0], size))
      return true;
  return false;
}

/* Opens a loop for each axis, and returns the element. The last is a vector loop if it has a
   variable to gather into. */
static eddy_expr open_each(eddy_lowering *l, const eddy_value *indices, eddy_expr gathered) {
  eddy_lir *lir = l->lir;
  const eddy_descriptor *array = eddy_descriptor_of(l, indices);
  eddy_expr index[EDDY_MAX_RANK];
  for (int axis = 0; axis < array->type.rank; axis++) {
    bool gathers = gathered && axis == array->type.rank - 1;
    eddy_stmt *loop =
        eddy_open_for(lir, eddy_int(lir, 0), array->sizes[axis], 1, eddy_int(lir, gathers));
    loop->loop.gathered = gathers ? gathered : NULL;
    index[axis] = eddy_use(lir, loop->var);
  }
  if (!eddy_plan_for(&l->plan, indices)->is_lazy) return eddy_in_memory(l, array, index);
  eddy_forget_elements(l);
  return eddy_element(l, indices, array->sizes, index);
}

/* One vector pass finds whether any index is out of range; a second then says which. */
static void check_each_index(eddy_lowering *l, const eddy_node *node, const eddy_value *indices,
                             eddy_expr size, eddy_expr used) {
  eddy_lir *lir = l->lir;
  eddy_expr zero = eddy_int(lir, 0), margins = eddy_mutable(lir, zero->type, NULL);
  eddy_expr index = open_each(l, indices, margins);
  eddy_assign(lir, margins,
              eddy_operate(lir, EDDY_BIT_OR, margins, EDDY_CALL_OF(lir, MARGINS, index, size)));
  eddy_close_all(lir, indices->type.rank);
  eddy_charge(l, used);
  eddy_open_if(lir, eddy_operate(lir, EDDY_AND, eddy_operate(lir, EDDY_IS_BELOW, margins, zero),
                                 eddy_operate(lir, EDDY_DIFFERS, used, zero)))
      ->is_rare = true;
  index = open_each(l, indices, NULL);
  eddy_ensure_now(l, node, EDDY_CALL_OF(lir, WITHIN, EDDY_CALL_OF(lir, WRAPPED, index, size), size),
                  EDDY_OUT_OF_BOUNDS, index, size);
  eddy_close_all(lir, indices->type.rank + 1);
}

eddy_expr *eddy_check_indices(eddy_lowering *l, const eddy_node *node, int *out_rank) {
  const eddy_descriptor *source = eddy_input(l, node, 0);
  int first = eddy_first_index(node);
  int count = node->operand_count - first, index_rank = node->operands[first]->type.rank;
  *out_rank = index_rank + source->type.rank - count;
  eddy_expr *sizes = EDDY_NEW(l->lir->arena, eddy_expr, *out_rank);
  broadcast_operands(l, node, first, index_rank, EDDY_INDEX_SHAPES, sizes);
  for (int axis = count; axis < source->type.rank; axis++)
    sizes[index_rank + axis - count] = source->sizes[axis];
  eddy_expr used = eddy_count_of(l, sizes, index_rank); /* unused indices are not checked */
  for (int i = 0; i < count; i++) {
    const eddy_value *indices = node->operands[first + i];
    if (is_in_range(l, node, indices, source->sizes[i])) continue;
    if (l->pending.has_store) eddy_flush(l);
    eddy_flush_for(l, indices);
    check_each_index(l, node, indices, source->sizes[i], used);
  }
  return sizes;
}

eddy_descriptor eddy_shape_of_map(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  eddy_descriptor shape = eddy_new_descriptor(l, node->results[0]);
  int rank = shape.type.rank;
  const eddy_descriptor *first = eddy_input(l, node, 0);
  switch (node->op) {
  case EDDY_OP_FULL:
    for (int axis = 0; axis < rank; axis++)
      shape.sizes[axis] = eddy_input(l, node, axis + 1)->value;
    eddy_check_count(l, node, &shape);
    break;
  case EDDY_OP_IOTA:
    if (!shape.sizes[0])
      shape.sizes[0] = eddy_let(lir, eddy_scalar(lir, EDDY_OP_MAXIMUM, EDDY_PLAIN_FORM, EDDY_I64,
                                                 first->value, eddy_int(lir, 0)));
    eddy_check_count(l, node, &shape);
    break;
  case EDDY_OP_GATHER: shape.sizes = eddy_check_indices(l, node, &rank); break;
  case EDDY_OP_MATMUL:
    broadcast_operands(l, node, 0, rank - 2, EDDY_NO_BROADCAST, shape.sizes);
    shape.sizes[rank - 2] = first->sizes[rank - 2];
    shape.sizes[rank - 1] = eddy_input(l, node, 1)->sizes[rank - 1];
    break;
  default: broadcast_operands(l, node, 0, rank, EDDY_NO_BROADCAST, shape.sizes);
  }
  return shape;
}
