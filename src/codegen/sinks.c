/* The nodes that need loops: each makes its checks, gets its memory and joins the nest. */
#include "codegen/emit.h"
#include "runtime/identity.h"

static bool escapes(const eddy_generator *g, const eddy_value *value) {
  return eddy_choice_for(&g->plan, value)->escapes;
}

void eddy_emit_map(eddy_generator *g, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  eddy_define(g, result, eddy_shape_of_map(g, node));
  if (eddy_choice_for(&g->plan, result)->is_lazy) return;
  eddy_member member = {EDDY_COMPUTE, node, result, *eddy_place_of(g, result), .follows = false};
  eddy_make_room(g, member, member.target.sizes, result->type.rank, -1,
                 (eddy_access){result, true, true});
  eddy_allocate(g, node, &member.target, escapes(g, result));
  eddy_define(g, result, member.target);
  eddy_add_member(g, member);
}

static void check_store(eddy_generator *g, const eddy_node *node, const eddy_term *sizes) {
  const eddy_place *target = eddy_place_of(g, node->operands[0]),
                   *source = eddy_place_of(g, node->operands[1]);
  eddy_term zero = eddy_c_int(&g->w, 0);
  if (!eddy_c_is(target->read_only, 0))
    eddy_emit_ensure(g, node, eddy_c_text(&g->w, "!%s", target->read_only.text), "READ_ONLY", zero,
                     zero);
  for (int axis = 0; axis < source->type.rank; axis++)
    eddy_check_fit(g, node, source->sizes[axis], sizes[axis]);
}

/* For a source that may overlap the target anywhere. */
static void store_by_way_of_copy(eddy_generator *g, const eddy_node *node, eddy_member member) {
  eddy_place *source = eddy_place_of(g, member.source), original = *source;
  eddy_place copy = eddy_new_place(g, member.source);
  copy.sizes = original.sizes;
  eddy_flush(g);
  eddy_allocate(g, node, &copy, false);
  eddy_copy_into(g, member.source, copy, (eddy_access){0});
  eddy_flush(g);
  copy.is_owner = original.is_owner;
  *source = copy;
  eddy_copy_into(g, member.source, member.target, (eddy_access){0});
  eddy_flush(g);
  *source = original;
  if (!copy.buffer.is_known) eddy_c_line(&g->w, "eddy_buffer_release(run, %s);", copy.buffer.text);
}

static void emit_store(eddy_generator *g, const eddy_node *node) {
  const eddy_value *target = node->operands[0], *source = node->operands[1];
  eddy_member member = {EDDY_WRITE, node, source, *eddy_place_of(g, target), .follows = false};
  check_store(g, node, member.target.sizes);
  if (node->op == EDDY_OP_STORE_WHERE) {
    member.mask = node->operands[2];
    for (int axis = 0; axis < target->type.rank; axis++)
      eddy_check_fit(g, node, eddy_place_of(g, member.mask)->sizes[axis],
                     member.target.sizes[axis]);
  } else if (eddy_trail_store(g, node)) {
    return;
  } else if (eddy_may_overlap(&g->plan.aliases, target, source) &&
             !eddy_are_aligned(target, source)) {
    /* Vectors with unequal steps are stored in NumPy's order, which the kernel knows. */
    const eddy_term *steps[] = {member.target.strides, eddy_place_of(g, source)->strides};
    if (target->type.rank == 1 && !eddy_c_same(steps[0][0], steps[1][0])) {
      eddy_flush(g);
      eddy_emit_kernel(g, node);
    } else {
      store_by_way_of_copy(g, node, member);
    }
    return;
  }
  eddy_make_room(g, member, member.target.sizes, target->type.rank, -1,
                 (eddy_access){target, true, true});
  eddy_add_member(g, member);
}

static void emit_scatter(eddy_generator *g, const eddy_node *node) {
  int rank;
  eddy_member member = {EDDY_SCATTER, node, node->operands[1], *eddy_place_of(g, node->operands[0]),
                        .follows = false};
  eddy_flush(g);
  const eddy_term *sizes = eddy_check_indices(g, node, 2, &rank);
  check_store(g, node, sizes);
  eddy_make_room(g, member, sizes, rank, -1, (eddy_access){0});
  eddy_add_member(g, member);
  eddy_flush(g);
}

static void emit_reduction(eddy_generator *g, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  const eddy_place *source = eddy_place_of(g, node->operands[0]);
  bool searches = node->op == EDDY_OP_ARGREDUCE;
  int64_t reduced = searches ? (int64_t)1 << node->attrs[1] : node->attrs[1];
  eddy_member member = {searches ? EDDY_SEARCH : EDDY_REDUCE, node, node->operands[0],
                        eddy_new_place(g, result), .follows = false};
  eddy_term zero = eddy_c_int(&g->w, 0);
  for (int axis = 0, kept = 0; axis < source->type.rank; axis++) {
    eddy_term size = source->sizes[axis];
    if (!(reduced >> axis & 1))
      member.target.sizes[kept++] = size;
    else if (eddy_is_extremum((eddy_scalar_op)node->attrs[0]) && !(size.is_known && size.value))
      eddy_emit_ensure(g, node, size, "EMPTY_REDUCTION", zero, zero);
  }
  bool is_array = eddy_is_array(result->type);
  eddy_make_room(g, member, source->sizes, source->type.rank, reduced,
                 (eddy_access){is_array ? result : NULL, false, true});
  if (is_array) {
    eddy_allocate(g, node, &member.target, escapes(g, result));
    eddy_define(g, result, member.target);
  } else {
    eddy_term count = eddy_count_of(g, source->sizes, source->type.rank);
    bool is_short = count.is_known && count.value <= EDDY_TOO_FEW_FOR_THREADS;
    member.target.value = eddy_c_array(&g->w, eddy_c_type(result->type),
                                       is_short || g->target->threads < 2 ? 1 : EDDY_MAX_PARTS);
    eddy_place_of(g, result)->is_pending = true;
  }
  eddy_add_member(g, member);
}

static void emit_concat(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_value *result = node->results[0];
  int64_t along = node->attrs[0];
  eddy_place whole = eddy_new_place(g, result);
  eddy_term total = eddy_c_int(w, 0);
  const eddy_term *first = eddy_place_of(g, node->operands[0])->sizes;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_term *sizes = eddy_place_of(g, node->operands[i])->sizes;
    for (int axis = 0; axis < result->type.rank; axis++) {
      if (axis != along) eddy_check_equal(g, node, first[axis], sizes[axis], "JOIN_SIZES");
      if (!whole.sizes[axis].is_known) whole.sizes[axis] = first[axis];
    }
    eddy_term size = sizes[along], zero = eddy_c_int(w, 0);
    if (!total.is_known || !size.is_known || size.value > INT64_MAX - total.value) {
      eddy_term fits = eddy_c_text(w, "%s <= INT64_MAX - %s", size.text, total.text);
      if (i) eddy_emit_ensure(g, node, fits, "TOO_LARGE", zero, zero);
      total = eddy_c_let(w, 0, 'n', "int64_t", "eddy_add_i64(%s, %s)", total.text, size.text);
    } else {
      total = eddy_c_sum(w, total, size);
    }
  }
  whole.sizes[along] = total;
  eddy_allocate(g, node, &whole, escapes(g, result));
  eddy_define(g, result, whole);
  eddy_place part = whole;
  for (int i = 0; i < node->operand_count; i++) {
    part.sizes = eddy_place_of(g, node->operands[i])->sizes;
    part.is_dense = along == 0;
    eddy_copy_into(g, node->operands[i], part, (eddy_access){result, false, true});
    part.value = eddy_c_let(w, 0, 'p', eddy_c_pointer_to(w, eddy_c_type(result->type)), "%s + %s",
                            part.value.text,
                            eddy_c_product(w, part.sizes[along], whole.strides[along]).text);
  }
}

static void emit_item(eddy_generator *g, const eddy_node *node) {
  eddy_term none[1] = {{0}};
  eddy_flush_for(g, node->operands[0]);
  g->w.floor = g->w.depth;
  eddy_term element = eddy_element(g, node->operands[0], none, none);
  g->w.scopes[g->w.depth].memo = NULL;
  g->w.floor = -1;
  element.level = 0;
  if (node->results[0]->type.dtype == EDDY_BOOL) /* see eddy_load_item */
    element = eddy_c_let(&g->w, 0, 'v', "uint8_t", "%s != 0", element.text);
  eddy_define(g, node->results[0], (eddy_place){.value = element});
}

void eddy_emit_sink(eddy_generator *g, const eddy_node *node) {
  switch (node->op) {
  case EDDY_OP_ITEM: emit_item(g, node); break;
  case EDDY_OP_STORE:
  case EDDY_OP_STORE_WHERE: emit_store(g, node); break;
  case EDDY_OP_SCATTER: emit_scatter(g, node); break;
  case EDDY_OP_CONCAT: emit_concat(g, node); break;
  case EDDY_OP_SOLVE: eddy_emit_solve(g, node); break;
  case EDDY_OP_REDUCE:
  case EDDY_OP_ARGREDUCE: emit_reduction(g, node); break;
  default: eddy_emit_list(g, node);
  }
}
