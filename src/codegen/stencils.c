/* A store that trails the nest which computes its source, as in `u[1:-1] = u[:-2] + u[2:]`.

   The source would be written whole and then copied. Instead a row is copied as soon as no later
   row reads what it replaces, so the few rows in between stay in the cache. Rows go in bands, which
   threads may take in any order; those at the edge of a band wait for a second pass. */
#include "codegen/emit.h"

enum { LEAST_BYTES = 1 << 18, LEAST_ROW = 16, MOST_EDGE_ROWS = EDDY_BAND / 4 };

/* The array that a view is a block of, and at which of its rows the view starts. */
static const eddy_value *find_base(const eddy_generator *g, const eddy_value *view,
                                   int64_t *out_row) {
  for (*out_row = 0; eddy_is_op(view, EDDY_OP_SLICE); view = view->node->operands[0]) {
    const eddy_axis_map *rows = eddy_place_of(g, view)->map;
    if (!rows->offset.is_known || !eddy_c_is(rows->steps[0], 1)) break;
    *out_row += rows->offset.value;
  }
  return view;
}

static bool find_reach(const eddy_generator *g, const eddy_value *target, eddy_trail *trail) {
  int64_t target_row, row;
  const eddy_value *base = find_base(g, target, &target_row);
  for (int i = 0; i < g->nest.access_count; i++) {
    eddy_access access = g->nest.accesses[i];
    if (!eddy_may_overlap(&g->plan.aliases, access.array, target)) continue;
    if (access.writes || !access.in_step || find_base(g, access.array, &row) != base) return false;
    if (row - target_row > trail->ahead) trail->ahead = row - target_row;
    if (target_row - row > trail->behind) trail->behind = target_row - row;
  }
  return trail->ahead + trail->behind <= MOST_EDGE_ROWS;
}

bool eddy_trail_store(eddy_generator *g, const eddy_node *store) {
  eddy_nest *nest = &g->nest;
  const eddy_value *target = store->operands[0], *source = store->operands[1];
  int rank = target->type.rank;
  eddy_trail trail = {.target = eddy_place_of(g, target)};
  for (int i = 0; i < nest->member_count; i++)
    if (nest->members[i].duty == EDDY_COMPUTE && nest->members[i].source == source)
      trail.source = eddy_place_of(g, source);
  if (!trail.source || rank < 2 || nest->has_store ||
      (nest->reduced >= 0 && nest->reduced != ((int64_t)1 << rank) - 1) ||
      eddy_choice_for(&g->plan, source)->last_use != 2 * g->frame->position ||
      eddy_constant_count(source) < LEAST_BYTES / eddy_dtypes[source->type.dtype].size ||
      source->sizes[0] < EDDY_BAND || source->sizes[rank - 1] < LEAST_ROW)
    return false;
  for (int axis = 0; axis < rank; axis++)
    if (source->sizes[axis] != target->sizes[axis]) return false;
  if (!find_reach(g, target, &trail)) return false;
  nest->trail = trail;
  eddy_flush(g);
  eddy_copy_into(g, source, *trail.target, (eddy_access){0});
  nest->trail = trail;
  nest->trail.is_second_pass = true;
  eddy_flush(g);
  return true;
}

static const char *band_arguments(eddy_generator *g, const eddy_trail *trail, eddy_term row) {
  return eddy_c_text(&g->w, "%s, %s, %d, %d, %d", row.text, trail->source->sizes[0].text, EDDY_BAND,
                     (int)trail->ahead, (int)trail->behind)
      .text;
}

eddy_term eddy_waiting_row(eddy_generator *g, const eddy_trail *trail, eddy_term row) {
  return eddy_c_let(&g->w, row.level, 'i', "int64_t", "eddy_ring_row(%s)",
                    band_arguments(g, trail, row));
}

void eddy_skip_inner_row(eddy_generator *g, const eddy_trail *trail, eddy_term row) {
  eddy_c_line(&g->w, "if (eddy_is_inner_row(%s)) continue;", band_arguments(g, trail, row));
}

void eddy_copy_trailing_row(eddy_generator *g, const eddy_trail *trail, eddy_term row) {
  eddy_writer *w = &g->w;
  int rank = trail->source->type.rank;
  eddy_term index[EDDY_MAX_RANK];
  row = eddy_c_sum(w, row, eddy_c_int(w, -trail->behind));
  eddy_c_open(w, "if (eddy_is_inner_row(%s))", band_arguments(g, trail, row));
  row.level = w->depth;
  index[0] = eddy_waiting_row(g, trail, row);
  for (int axis = 1; axis < rank; axis++)
    index[axis] = eddy_c_loop(w, axis == rank - 1, eddy_c_int(w, 0), trail->source->sizes[axis], 1);
  eddy_term from = eddy_address(g, trail->source, index);
  index[0] = row;
  eddy_c_line(w, "%s = %s;", eddy_address(g, trail->target, index).text, from.text);
  for (int axis = 0; axis < rank; axis++) eddy_c_close(w);
}
