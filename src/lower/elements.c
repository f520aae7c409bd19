/* Scalarisation: the expression for one element of an array, memoised within a trip.

   A size that may be 1 at run time, or a last stride that may not be, would keep a loop from being
   vectorised. So within a nest the likely case is stated as a guard, for loop versioning. */
#include <string.h>

#include "lower/lowering.h"

struct eddy_memo {
  const eddy_expr *index;
  eddy_expr element;
  const eddy_stmts *list; /* that defines it */
  int depth, epoch;
  struct eddy_memo *next;
};

/* `guarded` where a == b, and `general` elsewhere. */
static eddy_expr speculate(eddy_lowering *l, eddy_expr a, eddy_expr b, eddy_expr guarded,
                           eddy_expr general) {
  if (!l->building.nest) return general;
  eddy_guard(l->lir, eddy_operate(l->lir, EDDY_EQUALS, a, b));
  l->building.guard_count++;
  return eddy_versioned(l->lir, guarded, general);
}

/* Whether it uses a variable of the innermost loop. */
static bool is_innermost(const eddy_lowering *l, eddy_expr index) {
  bool is = index->var && index->var->id >= l->building.innermost;
  for (int i = 0; !is && i < index->count; i++) is = is_innermost(l, index->operands[i]);
  return is;
}

static eddy_expr load(eddy_lowering *l, const eddy_descriptor *array, const eddy_expr *index,
                      eddy_load_kind kind) {
  eddy_lir *lir = l->lir;
  eddy_expr offset = eddy_int(lir, 0), one = eddy_int(lir, 1);
  for (int axis = 0; axis < array->type.rank; axis++) {
    eddy_expr stride = array->strides[axis];
    if (stride->is_likely_one && is_innermost(l, index[axis]))
      stride = speculate(l, stride, one, one, stride);
    offset = eddy_plus(lir, offset, eddy_multiply(lir, index[axis], stride));
  }
  return eddy_load(lir, array->value, offset, kind);
}

eddy_expr eddy_in_memory(eddy_lowering *l, const eddy_descriptor *array, const eddy_expr *index) {
  return load(l, array, index, EDDY_LOAD_VOLATILE);
}

/* For fewer than four elements, libm is faster. */
static bool fills_lanes(const eddy_value *value) {
  if (!eddy_is_array(value->type) || !eddy_is_float(value->type)) return false;
  int64_t count = eddy_constant_count(value);
  return count < 0 || count >= 4;
}

bool eddy_has_near_form(const eddy_node *node) {
  enum { FEWEST = 32 };
  return (node->op == EDDY_OP_SIN || node->op == EDDY_OP_COS) && fills_lanes(node->results[0]) &&
         (uint64_t)eddy_constant_count(node->results[0]) >= FEWEST;
}

static int form_of(const eddy_lowering *l, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  if (l->building.angles != EDDY_ANY_ANGLES && eddy_has_near_form(node))
    return l->building.angles == EDDY_NEAR_ANGLES ? EDDY_NEAR_FORM : EDDY_PLAIN_FORM;
  if (eddy_has_flag(node, EDDY_HAS_LANE_FORM) && fills_lanes(result)) return EDDY_LANE_FORM;
  bool is_unrolled = !result->type.rank || (uint64_t)eddy_constant_count(result) <= 4;
  return node->op == EDDY_OP_SCALE && is_unrolled ? EDDY_SINGLE_FORM : EDDY_PLAIN_FORM;
}

eddy_expr eddy_formula_of(eddy_lowering *l, const eddy_node *node, const eddy_expr *operands) {
  eddy_lir *lir = l->lir;
  eddy_type type = node->results[0]->type;
  eddy_dtype from = node->operands[0]->type.dtype;
  eddy_expr formula;
  if (node->op == EDDY_OP_SELECT) {
    formula = eddy_select(lir, eddy_value_of(type.dtype), operands[0], operands[1], operands[2]);
  } else if (node->op == EDDY_OP_CAST) {
    if (type.dtype == from) return operands[0];
    formula = eddy_cast(lir, type.dtype, from, operands[0]);
  } else {
    formula = eddy_scalar_of(lir, node->op, form_of(l, node), from, operands, node->operand_count);
  }
  if (l->building.far && eddy_has_near_form(node)) {
    eddy_expr is_far = EDDY_TYPED_CALL(lir, IS_FAR, from, operands[0]);
    eddy_assign(lir, l->building.far, eddy_operate(lir, EDDY_BIT_OR, l->building.far, is_far));
  }
  if (l->is_proved[node->results[0]->id]) formula = eddy_versioned(lir, eddy_int(lir, 0), formula);
  return eddy_let_as(lir, eddy_value_of(type.dtype), formula);
}

static eddy_expr recall(const eddy_lowering *l, const eddy_value *value, const eddy_expr *index) {
  const eddy_lir *lir = l->lir;
  for (const struct eddy_memo *memo = l->elements[value->id]; memo && memo->epoch == l->memo_epoch;
       memo = memo->next) {
    bool is_same = memo->depth <= lir->depth && lir->open[memo->depth - 1] == memo->list;
    for (int axis = 0; is_same && axis < value->type.rank; axis++)
      is_same = eddy_equal(memo->index[axis], index[axis]);
    if (is_same) return memo->element;
  }
  return NULL;
}

static eddy_expr remember(eddy_lowering *l, const eddy_value *value, const eddy_expr *index,
                          eddy_expr element) {
  const eddy_lir *lir = l->lir;
  struct eddy_memo *memo = EDDY_NEW(lir->arena, struct eddy_memo, 1);
  *memo =
      (struct eddy_memo){eddy_arena_copy(lir->arena, index, value->type.rank * sizeof(eddy_expr)),
                         element,
                         lir->open[lir->depth - 1],
                         lir->depth,
                         l->memo_epoch,
                         l->elements[value->id]};
  l->elements[value->id] = memo;
  return element;
}

static eddy_expr element_at(eddy_lowering *l, const eddy_value *value, const eddy_expr *index) {
  eddy_expr known = eddy_descriptor_of(l, value)->element;
  if (!known) known = recall(l, value, index);
  if (known) return known;
  if (eddy_plan_for(&l->plan, value)->is_lazy) return eddy_compute(l, value, index);
  const eddy_nest *nest = l->building.nest;
  eddy_load_kind kind = !nest ? EDDY_LOAD_VOLATILE
                        : nest->ring.source || eddy_nest_writes(l, nest, value)
                            ? EDDY_LOAD_IN_STEP
                            : EDDY_LOAD_CONSTANT;
  return remember(l, value, index,
                  eddy_let(l->lir, load(l, eddy_descriptor_of(l, value), index, kind)));
}

eddy_expr eddy_element(eddy_lowering *l, const eddy_value *value, const eddy_expr *sizes,
                       const eddy_expr *index) {
  eddy_lir *lir = l->lir;
  const eddy_descriptor *array = eddy_descriptor_of(l, value);
  if (eddy_is_scalar(value->type)) return array->value;
  eddy_expr own[EDDY_MAX_RANK], zero = eddy_int(lir, 0);
  for (int axis = 0; axis < value->type.rank; axis++) {
    eddy_expr size = array->sizes[axis];
    own[axis] = eddy_is_exactly(size, 1) ? zero : index[axis];
    if (eddy_is_known(size) || eddy_same_size(size, sizes[axis])) continue;
    eddy_expr general = eddy_multiply(lir, index[axis], eddy_broadcast_step(lir, size));
    own[axis] = eddy_shortened(l, size->is_likely_one
                                      ? speculate(l, size, eddy_int(lir, 1), zero, general)
                                      : speculate(l, size, sizes[axis], index[axis], general));
  }
  return element_at(l, value, own);
}

void eddy_follow_indices(eddy_lowering *l, const eddy_node *node, const eddy_expr *sizes,
                         const eddy_expr *index, eddy_expr *out_index) {
  const eddy_descriptor *source = eddy_input(l, node, 0);
  int first = eddy_first_index(node);
  int count = node->operand_count - first, index_rank = node->operands[first]->type.rank;
  for (int axis = 0; axis < count; axis++) {
    const eddy_value *indices = node->operands[first + axis];
    eddy_expr given = eddy_element(l, indices, sizes, index);
    out_index[axis] =
        eddy_positions_behind(&l->plan.aliases, indices)
            ? given
            : eddy_let(l->lir, EDDY_CALL_OF(l->lir, WRAPPED, given, source->sizes[axis]));
  }
  for (int axis = count; axis < source->type.rank; axis++)
    out_index[axis] = index[index_rank + axis - count];
}

static eddy_expr multiply_add(eddy_lir *lir, eddy_type type, eddy_expr a, eddy_expr b,
                              eddy_expr sum) {
  if (eddy_is_float(type)) return EDDY_TYPED_CALL(lir, MADD, type.dtype, a, b, sum);
  eddy_expr product = eddy_scalar(lir, EDDY_OP_MULTIPLY, EDDY_PLAIN_FORM, type.dtype, a, b);
  return eddy_scalar(lir, EDDY_OP_ADD, EDDY_PLAIN_FORM, type.dtype, sum, product);
}

static eddy_expr compute_product(eddy_lowering *l, const eddy_node *node, const eddy_expr *index) {
  const eddy_descriptor *result = eddy_descriptor_of(l, node->results[0]);
  int last = result->type.rank - 1;
  eddy_expr inner = eddy_input(l, node, 0)->sizes[last], sum = eddy_int(l->lir, 0);
  for (int64_t k = 0; k < inner->value; k++) {
    eddy_expr factors[2], at[EDDY_MAX_RANK], sizes[EDDY_MAX_RANK];
    for (int i = 0; i < 2; i++) {
      memcpy(at, index, (last + 1) * sizeof(eddy_expr));
      memcpy(sizes, result->sizes, (last + 1) * sizeof(eddy_expr));
      at[last - i] = eddy_int(l->lir, k);
      sizes[last - i] = inner;
      factors[i] = eddy_element(l, node->operands[i], sizes, at);
    }
    sum = eddy_let(l->lir, multiply_add(l->lir, result->type, factors[0], factors[1], sum));
  }
  return sum;
}

static eddy_expr compute(eddy_lowering *l, const eddy_node *node, const eddy_expr *index) {
  eddy_lir *lir = l->lir;
  const eddy_descriptor *result = eddy_descriptor_of(l, node->results[0]);
  const eddy_value *first = node->operands[0];
  eddy_expr parts[EDDY_MAX_RANK];
  switch (node->op) {
  case EDDY_OP_FULL:
  case EDDY_OP_COPY: return eddy_element(l, first, result->sizes, index);
  case EDDY_OP_IOTA: return index[0];
  case EDDY_OP_MATMUL: return compute_product(l, node, index);
  case EDDY_OP_GATHER:
    eddy_follow_indices(l, node, result->sizes, index, parts);
    return element_at(l, first, parts);
  default: break;
  }
  if (eddy_has_flag(node, EDDY_EACH)) {
    for (int i = 0; i < node->operand_count; i++)
      parts[i] = eddy_element(l, node->operands[i], result->sizes, index);
    return eddy_formula_of(l, node, parts);
  }
  for (int axis = 0; axis < first->type.rank; axis++) {
    const eddy_axis_map *map = &result->map[axis];
    parts[axis] = map->offset;
    for (int i = 0; i < map->count; i++)
      parts[axis] =
          eddy_plus(lir, parts[axis], eddy_multiply(lir, index[map->axes[i]], map->steps[i]));
    parts[axis] = eddy_shortened(l, parts[axis]);
  }
  return element_at(l, first, parts);
}

eddy_expr eddy_compute(eddy_lowering *l, const eddy_value *value, const eddy_expr *index) {
  return remember(l, value, index, compute(l, value->node, index));
}
