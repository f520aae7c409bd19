/* The sizes of maps, and the checks that nodes make before any element is touched. */
#include "analysis/bounds.h"
#include "codegen/emit.h"

/* A lazy array of more elements than this could not have been allocated either. */
static const int64_t MOST_ELEMENTS = (int64_t)1 << 37;

void eddy_check_equal(eddy_generator *g, const eddy_node *node, eddy_term a, eddy_term b,
                      const char *problem) {
  if (!eddy_c_same(a, b))
    eddy_emit_ensure(g, node, eddy_c_text(&g->w, "%s == %s", a.text, b.text), problem, a, b);
}

void eddy_check_fit(eddy_generator *g, const eddy_node *node, eddy_term from, eddy_term to) {
  if (eddy_c_same(from, to) || eddy_c_is(from, 1)) return;
  eddy_term fits = eddy_c_text(&g->w, "%s == %s || %s == 1", from.text, to.text, from.text);
  eddy_emit_ensure(g, node, fits, "NO_FIT", from, to);
}

void eddy_check_count(eddy_generator *g, const eddy_node *node, const eddy_place *place) {
  eddy_writer *w = &g->w;
  eddy_term zero = eddy_c_int(w, 0), count = eddy_count_of(g, place->sizes, place->type.rank);
  for (int axis = 0; axis < place->type.rank; axis++) {
    eddy_term size = place->sizes[axis];
    if (!size.is_known || size.value < 0)
      eddy_emit_ensure(g, node, eddy_c_text(w, "%s >= 0", size.text), "NEGATIVE_SIZE", size, zero);
  }
  eddy_term most = eddy_c_int(w, node->op == EDDY_OP_BROADCAST ? INT64_MAX / 8 : MOST_ELEMENTS);
  if (!count.is_known || count.value < 0 || count.value >= most.value)
    eddy_emit_ensure(g, node, eddy_c_text(w, "eddy_within(%s, %s)", count.text, most.text),
                     "TOO_LARGE", zero, zero);
}

eddy_term eddy_checked_index(eddy_generator *g, const eddy_node *node, eddy_term size,
                             const char *problem) {
  eddy_writer *w = &g->w;
  eddy_term given = eddy_place_of(g, node->operands[1])->value, index = given;
  if (node->result_count && eddy_place_of(g, node->results[0])->is_proved) return given;
  if (given.is_known && given.value < 0)
    index = eddy_c_sum(w, size, given);
  else if (eddy_bounds_of(node->operands[1]).least < 0)
    index = eddy_c_let(w, 0, 'i', "int64_t", "eddy_wrapped(%s, %s)", given.text, size.text);
  if (!index.is_known || !size.is_known || index.value < 0 || index.value >= size.value)
    eddy_emit_ensure(g, node, eddy_c_text(w, "eddy_within(%s, %s)", index.text, size.text), problem,
                     given, size);
  return index;
}

static eddy_term broadcast_size(eddy_generator *g, const eddy_node *node, eddy_term a, eddy_term b,
                                const char *problem) {
  eddy_writer *w = &g->w;
  if (eddy_c_is(a, 1)) return b;
  if (eddy_c_is(b, 1) || eddy_c_same(a, b)) return a;
  eddy_term fits = eddy_c_text(w, "%s == %s || %s == 1 || %s == 1", a.text, b.text, a.text, b.text);
  eddy_emit_ensure(g, node, fits, problem, a, b);
  if (a.is_known || b.is_known) return a.is_known ? a : b;
  return eddy_c_let(w, 0, 'n', "int64_t", "%s == 1 ? %s : %s", a.text, b.text, a.text);
}

/* Broadcasts the first `count` axes of the arrays among the operands from `first` on. */
static void broadcast_operands(eddy_generator *g, const eddy_node *node, int first, int count,
                               const char *problem, eddy_term *out_sizes) {
  for (int axis = 0; axis < count; axis++) {
    eddy_term size = eddy_c_int(&g->w, 1);
    for (int i = first; i < node->operand_count; i++)
      if (eddy_is_array(node->operands[i]->type))
        size = broadcast_size(g, node, size, eddy_place_of(g, node->operands[i])->sizes[axis],
                              problem);
    out_sizes[axis] = size;
  }
}

/* Whether the indices cannot be out of range: they come from a search of an axis of this size, or
   an earlier node of the block has checked them against it. */
static bool is_in_range(const eddy_generator *g, const eddy_node *node, const eddy_value *indices,
                        eddy_term size) {
  enum { LOOK_BACK = 64 };
  if (!eddy_is_immutable(&g->plan.aliases, indices)) return false;
  const eddy_node *maker = eddy_positions_behind(&g->plan.aliases, indices);
  if (maker) {
    const eddy_place *searched = eddy_place_of(g, maker->operands[0]);
    int64_t axis = maker->op == EDDY_OP_ARGREDUCE ? maker->attrs[1] : searched->type.rank - 1;
    if (eddy_c_same(searched->sizes[axis], size)) return true;
  }
  const eddy_node *earlier = node->previous;
  for (int i = 0; earlier && i < LOOK_BACK; i++, earlier = earlier->previous)
    if (earlier->op == EDDY_OP_GATHER && earlier->operand_count == 2 &&
        earlier->operands[1] == indices &&
        eddy_c_same(eddy_place_of(g, earlier->operands[0])->sizes[0], size))
      return true;
  return false;
}

/* One vector pass finds whether any index is out of range; a second then says which. */
static eddy_term find_stray_index(eddy_generator *g, const eddy_value *indices, eddy_term size) {
  eddy_writer *w = &g->w;
  const eddy_place *place = eddy_place_of(g, indices);
  int rank = indices->type.rank;
  eddy_term index[EDDY_MAX_RANK], stray = eddy_c_variable(w, 'v', "int64_t");
  for (int axis = 0; axis < rank; axis++) {

    if (axis == rank - 1) eddy_c_line(w, "#pragma omp simd reduction(| : %s)", stray.text);
    index[axis] = eddy_c_loop(w, false, eddy_c_int(w, 0), place->sizes[axis], 1);
  }
  const char *element = eddy_address(g, place, index).text;
  eddy_c_line(w, "%s |= eddy_margins(%s, %s);", stray.text, element, size.text);
  for (int axis = 0; axis < rank; axis++) eddy_c_close(w);
  return eddy_c_text(w, "%s < 0", stray.text);
}

static void report_stray_index(eddy_generator *g, const eddy_node *node, const eddy_value *indices,
                               eddy_term size) {
  eddy_writer *w = &g->w;
  const eddy_place *place = eddy_place_of(g, indices);
  eddy_term index[EDDY_MAX_RANK];
  for (int axis = 0; axis < indices->type.rank; axis++)
    index[axis] = eddy_c_loop(w, false, eddy_c_int(w, 0), place->sizes[axis], 1);
  const char *element = eddy_address(g, place, index).text;
  eddy_c_line(w, "EDDY_ENSURE(eddy_within(eddy_wrapped(%s, %s), %s), %d, OUT_OF_BOUNDS, %s, %s);",
              element, size.text, size.text, eddy_site_for(g, node, false), element, size.text);
  for (int axis = 0; axis < indices->type.rank; axis++) eddy_c_close(w);
}

eddy_term *eddy_check_indices(eddy_generator *g, const eddy_node *node, int first, int *out_rank) {
  const eddy_place *source = eddy_place_of(g, node->operands[0]);
  int count = node->operand_count - first, index_rank = node->operands[first]->type.rank;
  *out_rank = index_rank + source->type.rank - count;
  eddy_term *sizes = EDDY_NEW(g->w.arena, eddy_term, *out_rank);
  broadcast_operands(g, node, first, index_rank, "INDEX_SHAPES", sizes);
  for (int axis = count; axis < source->type.rank; axis++)
    sizes[index_rank + axis - count] = source->sizes[axis];
  eddy_term used = eddy_count_of(g, sizes, index_rank); /* unused indices are not checked */
  for (int i = 0; i < count; i++) {
    const eddy_value *indices = node->operands[first + i];
    if (is_in_range(g, node, indices, source->sizes[i])) continue;
    if (g->nest.has_store) eddy_flush(g);
    eddy_flush_for(g, indices);
    eddy_term stray = find_stray_index(g, indices, source->sizes[i]);
    eddy_charge(g, used);
    eddy_c_open(&g->w, "if (EDDY_RARELY(%s && %s != 0))", stray.text, used.text);
    report_stray_index(g, node, indices, source->sizes[i]);
    eddy_c_close(&g->w);
  }
  return sizes;
}

eddy_place eddy_shape_of_map(eddy_generator *g, const eddy_node *node) {
  eddy_place place = eddy_new_place(g, node->results[0]);
  int rank = place.type.rank;
  const eddy_place *first = eddy_place_of(g, node->operands[0]);
  switch (node->op) {
  case EDDY_OP_FULL:
    for (int axis = 0; axis < rank; axis++)
      place.sizes[axis] = eddy_place_of(g, node->operands[axis + 1])->value;
    eddy_check_count(g, node, &place);
    break;
  case EDDY_OP_IOTA:
    if (!place.sizes[0].is_known)
      place.sizes[0] =
          eddy_c_let(&g->w, 0, 'n', "int64_t", "eddy_maximum_i64(%s, 0)", first->value.text);
    eddy_check_count(g, node, &place);
    break;
  case EDDY_OP_GATHER: place.sizes = eddy_check_indices(g, node, 1, &rank); break;
  case EDDY_OP_MATMUL:
    broadcast_operands(g, node, 0, rank - 2, "NO_BROADCAST", place.sizes);
    place.sizes[rank - 2] = first->sizes[rank - 2];
    place.sizes[rank - 1] = eddy_place_of(g, node->operands[1])->sizes[rank - 1];
    break;
  default: broadcast_operands(g, node, 0, rank, "NO_BROADCAST", place.sizes);
  }
  return place;
}
