/* Lowers the nodes that need loops: each makes its checks, gets its memory and joins a nest. */
#include "lower/lowering.h"
#include "runtime/identity.h"

static bool escapes(const eddy_lowering *l, const eddy_value *value) {
  return eddy_plan_for(&l->plan, value)->escapes;
}

void eddy_lower_map(eddy_lowering *l, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  eddy_define(l, result, eddy_shape_of_map(l, node));
  if (eddy_plan_for(&l->plan, result)->is_lazy) return;
  eddy_nest_stmt stmt = {EDDY_NEST_COMPUTE, node, result, .target = *eddy_descriptor_of(l, result)};
  eddy_make_room(l, stmt, stmt.target.sizes, result->type.rank, -1,
                 (eddy_access){result, true, true});
  if (!eddy_reuse_operand(l, node, &stmt.target))
    eddy_allocate(l, node, &stmt.target, escapes(l, result));
  eddy_define(l, result, stmt.target);
  eddy_add_to_nest(l, stmt);
}

/* A second check would end the nest. */
static bool is_known_writable(const eddy_lowering *l, const eddy_descriptor *target) {
  for (int i = 0; i < l->pending.stmt_count; i++) {
    const eddy_nest_stmt *stmt = &l->pending.stmts[i];
    if (stmt->node && stmt->node->op == EDDY_OP_STORE &&
        stmt->target.read_only == target->read_only)
      return true;
  }
  return false;
}

static void check_store(eddy_lowering *l, const eddy_node *node, const eddy_expr *sizes) {
  const eddy_descriptor *target = eddy_input(l, node, 0), *source = eddy_input(l, node, 1);
  if (!is_known_writable(l, target))
    eddy_ensure(l, node, eddy_not(l->lir, target->read_only), EDDY_READ_ONLY, NULL, NULL);
  for (int axis = 0; axis < source->type.rank; axis++)
    eddy_check_fit(l, node, source->sizes[axis], sizes[axis]);
}

/* For a source that may overlap the target anywhere. */
static void store_by_way_of_copy(eddy_lowering *l, const eddy_node *node, eddy_nest_stmt stmt) {
  eddy_descriptor copy = eddy_new_descriptor(l, stmt.source);
  copy.sizes = eddy_descriptor_of(l, stmt.source)->sizes;
  eddy_flush(l);
  eddy_allocate(l, node, &copy, false);
  eddy_copy_into(l, stmt.source, copy, (eddy_access){0});
  eddy_flush(l);
  eddy_copy_from_aside(l, stmt.source, copy, stmt.target);
  if (copy.is_owner) EDDY_DO(l->lir, RELEASE_BUFFER, copy.buffer);
}

static void lower_store(eddy_lowering *l, const eddy_node *node) {
  const eddy_value *target = node->operands[0], *source = node->operands[1];
  eddy_nest_stmt stmt = {EDDY_NEST_WRITE, node, source, .target = *eddy_descriptor_of(l, target)};
  check_store(l, node, stmt.target.sizes);
  if (node->op == EDDY_OP_STORE_WHERE) {
    stmt.mask = node->operands[2];
    for (int axis = 0; axis < target->type.rank; axis++)
      eddy_check_fit(l, node, eddy_descriptor_of(l, stmt.mask)->sizes[axis],
                     stmt.target.sizes[axis]);
  } else if (eddy_store_through_ring(l, node)) {
    return;
  } else if (eddy_may_overlap(&l->plan.aliases, target, source) &&
             !eddy_are_aligned(target, source)) {
    /* Vectors with unequal steps are stored in NumPy's order, which the kernel knows. */
    const eddy_expr *steps[] = {stmt.target.strides, eddy_descriptor_of(l, source)->strides};
    if (target->type.rank == 1 && !eddy_same_size(steps[0][0], steps[1][0])) {
      eddy_flush(l);
      eddy_lower_kernel(l, node);
    } else {
      store_by_way_of_copy(l, node, stmt);
    }
    return;
  }
  eddy_make_room(l, stmt, stmt.target.sizes, target->type.rank, -1,
                 (eddy_access){target, true, true});
  eddy_add_to_nest(l, stmt);
}

static void lower_scatter(eddy_lowering *l, const eddy_node *node) {
  int rank;
  eddy_nest_stmt stmt = {EDDY_NEST_SCATTER, node, node->operands[1],
                         .target = *eddy_input(l, node, 0)};
  eddy_flush(l);
  const eddy_expr *sizes = eddy_check_indices(l, node, &rank);
  check_store(l, node, sizes);
  eddy_make_room(l, stmt, sizes, rank, -1, (eddy_access){0});
  eddy_add_to_nest(l, stmt);
  eddy_flush(l);
}

static void lower_reduction(eddy_lowering *l, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  const eddy_descriptor *source = eddy_input(l, node, 0);
  bool finds = node->op == EDDY_OP_ARGREDUCE;
  int64_t reduced = eddy_reduced_axes(node);
  eddy_nest_stmt stmt = {finds ? EDDY_NEST_ARGREDUCE : EDDY_NEST_REDUCE, node, node->operands[0],
                         .target = eddy_new_descriptor(l, result)};
  for (int axis = 0, kept = 0; axis < source->type.rank; axis++) {
    eddy_expr size = source->sizes[axis];
    if (!(reduced >> axis & 1))
      stmt.target.sizes[kept++] = size;
    else if (eddy_is_extremum((eddy_scalar_op)eddy_combiner_of(node)))
      eddy_ensure(l, node, eddy_operate(l->lir, EDDY_DIFFERS, size, eddy_int(l->lir, 0)),
                  EDDY_EMPTY_REDUCTION, NULL, NULL);
  }
  bool is_array = eddy_is_array(result->type);
  eddy_make_room(l, stmt, source->sizes, source->type.rank, reduced,
                 (eddy_access){is_array ? result : NULL, false, true});
  if (is_array) {
    eddy_allocate(l, node, &stmt.target, escapes(l, result));
    eddy_define(l, result, stmt.target);
  } else {
    eddy_expr count = eddy_count_of(l, source->sizes, source->type.rank);
    bool is_short = eddy_is_known(count) && (uint64_t)count->value <= EDDY_TOO_FEW_FOR_THREADS;
    stmt.target.value = eddy_stack_array(l->lir, result->type.dtype,
                                         is_short || l->target->threads < 2 ? 1 : EDDY_MAX_PARTS);
    eddy_descriptor_of(l, result)->is_pending = true;
  }
  eddy_add_to_nest(l, stmt);
}

/* The sum of two sizes, which must not overflow. */
static eddy_expr joined_size(eddy_lowering *l, const eddy_node *node, eddy_expr a, eddy_expr b) {
  eddy_lir *lir = l->lir;
  if (eddy_is_exactly(a, 0)) return b;
  eddy_expr fits =
      eddy_operate(lir, EDDY_IS_AT_MOST, b, eddy_minus(lir, eddy_int(lir, INT64_MAX), a));
  eddy_ensure(l, node, fits, EDDY_TOO_LARGE, NULL, NULL);
  return eddy_is_exactly(fits, 1) ? eddy_plus(lir, a, b) : eddy_let(lir, eddy_plus(lir, a, b));
}

static void lower_concat(eddy_lowering *l, const eddy_node *node) {
  eddy_lir *lir = l->lir;
  const eddy_value *result = node->results[0];
  int64_t along = eddy_axis_of(node);
  eddy_descriptor whole = eddy_new_descriptor(l, result);
  eddy_expr length = eddy_int(lir, 0);
  const eddy_expr *first = eddy_input(l, node, 0)->sizes;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_expr *sizes = eddy_input(l, node, i)->sizes;
    for (int axis = 0; axis < result->type.rank; axis++) {
      if (axis != along && !eddy_same_size(first[axis], sizes[axis]))
        eddy_ensure(l, node, eddy_operate(lir, EDDY_EQUALS, first[axis], sizes[axis]),
                    EDDY_JOIN_SIZES, first[axis], sizes[axis]);
      if (!whole.sizes[axis]) whole.sizes[axis] = first[axis];
    }
    length = joined_size(l, node, length, sizes[along]);
  }
  whole.sizes[along] = length;
  eddy_allocate(l, node, &whole, escapes(l, result));
  eddy_define(l, result, whole);
  eddy_descriptor part = whole;
  for (int i = 0; i < node->operand_count; i++) {
    part.sizes = eddy_input(l, node, i)->sizes;
    part.is_dense = along == 0;
    /* Columns interleave, so they are best written in one nest; and parts never overlap. */
    bool joins =
        i && along && along == result->type.rank - 1 && eddy_is_exactly(part.sizes[along], 1);
    eddy_access written = {result, false, true};
    eddy_copy_into(l, node->operands[i], part, joins ? (eddy_access){0} : written);
    if (joins) EDDY_PUSH(lir->arena, l->pending.accesses, l->pending.access_count, written);
    eddy_expr skipped = eddy_multiply(lir, part.sizes[along], whole.strides[along]);
    part.value = eddy_let(lir, eddy_plus(lir, part.value, skipped));
  }
}

static void lower_item(eddy_lowering *l, const eddy_node *node) {
  eddy_expr none[1] = {0};
  eddy_flush_for(l, node->operands[0]);
  eddy_forget_elements(l);
  eddy_expr element = eddy_element(l, node->operands[0], none, none);
  if (node->results[0]->type.dtype == EDDY_BOOL) /* see eddy_load_item */
    element = eddy_let(l->lir, eddy_operate(l->lir, EDDY_DIFFERS, element, eddy_int(l->lir, 0)));
  eddy_define_scalar(l, node->results[0], element);
}

void eddy_lower_sink(eddy_lowering *l, const eddy_node *node) {
  switch (node->op) {
  case EDDY_OP_ITEM: lower_item(l, node); break;
  case EDDY_OP_STORE:
  case EDDY_OP_STORE_WHERE: lower_store(l, node); break;
  case EDDY_OP_SCATTER: lower_scatter(l, node); break;
  case EDDY_OP_CONCAT: lower_concat(l, node); break;
  case EDDY_OP_SOLVE: eddy_lower_solve(l, node); break;
  case EDDY_OP_REDUCE:
  case EDDY_OP_ARGREDUCE: lower_reduction(l, node); break;
  default: eddy_lower_list(l, node);
  }
}
