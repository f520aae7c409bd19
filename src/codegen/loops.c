/* The text of a nest's loops.

   A reduction along the last axis keeps a total in each lane, and folds those at the end. One along
   other axes keeps a total for each column of a tile, and walks down the rows. */
#include <string.h>

#include "codegen/emit.h"
#include "runtime/lanes.h"

enum {
  HEAVY = 16,     /* the cost from which one vector at a time keeps the processor busy */
  TILE = 512,     /* columns */
  RUN = 4096,     /* float32 elements are summed in runs this long, for accuracy */
  FEW_ROWS = 256, /* the float32 sums of more rows are added up as float64 */
};

typedef struct {
  eddy_generator *g;
  const eddy_nest *nest;
  eddy_schedule *s;
  eddy_term index[EDDY_MAX_RANK];
} walker;

static void emit_members(walker *k, const eddy_totals *totals) {
  eddy_generator *g = k->g;
  const eddy_nest *nest = k->nest;
  for (int i = 0; i < nest->member_count; i++) {
    const eddy_member *member = &nest->members[i];
    if (member->follows) continue;
    eddy_term element = member->duty == EDDY_COMPUTE
                            ? eddy_compute(g, member->source, k->index)
                            : eddy_element(g, member->source, nest->sizes, k->index);
    if (member->duty >= EDDY_REDUCE) {
      eddy_term position = k->index[member->duty == EDDY_SEARCH ? member->node->attrs[1] : 0];
      eddy_accumulate(g, member, totals->totals[i], totals->positions[i], element, position);
      continue;
    }
    eddy_term at[EDDY_MAX_RANK];
    bool scatters = member->duty == EDDY_SCATTER;
    memcpy(at, k->index, sizeof at);
    if (scatters) eddy_follow_indices(g, member->node, 2, nest->sizes, k->index, at);
    if (member->duty == EDDY_COMPUTE && eddy_place_of(g, member->source) == nest->trail.source)
      at[0] = eddy_waiting_row(g, &nest->trail, at[0]);
    const char *to = eddy_address(g, &member->target, at).text;
    if (scatters && member->node->attrs[0] >= 0)
      element = eddy_c_text(&g->w, "eddy_%s_%s(%s, %s)", eddy_ops[member->node->attrs[0]].name,
                            eddy_dtypes[member->target.type.dtype].suffix, to, element.text);
    eddy_c_line(&g->w, "%s = %s;", to, element.text);
    if (member->node && member->node->op == EDDY_OP_STORE) eddy_forget_stored(g);
  }
}

static void find_range(const walker *k, int position, eddy_term *out_begin, eddy_term *out_end) {
  bool is_shared = position == 0 && k->s->begin.text;
  *out_begin = is_shared ? k->s->begin : eddy_c_int(&k->g->w, 0);
  *out_end = is_shared ? k->s->end : k->s->sizes[k->s->axes[position]];
}

/* The end of the piece of at most `most` trips that starts at `start`. */
static eddy_term end_of_piece(eddy_writer *w, eddy_term start, int most, eddy_term end) {
  return eddy_c_let(w, w->depth, 'n', "int64_t", "eddy_least(%s + %d, %s)", start.text, most,
                    end.text);
}

static bool has_member(const eddy_nest *nest, eddy_duty duty, int dtype) {
  for (int i = 0; i < nest->member_count; i++)
    if (nest->members[i].duty == duty &&
        (dtype < 0 || nest->members[i].source->type.dtype == dtype))
      return true;
  return false;
}

static void emit_lanes(walker *k, eddy_term begin, eddy_term end, const eddy_totals *totals) {
  eddy_generator *g = k->g;
  eddy_writer *w = &g->w;
  eddy_term zero = eddy_c_int(w, 0), *index = &k->index[k->s->axes[k->s->count - 1]];
  int64_t trips = begin.is_known && end.is_known ? end.value : -1;
  int width = g->target->vector_bytes / eddy_widest_item(k->nest);
  /* Several vectors hide the wait for each total, unless the work or the next row does that. */
  bool is_busy = k->nest->cost >= HEAVY || has_member(k->nest, EDDY_SEARCH, -1) ||
                 (k->s->kept_count && trips >= 0 && trips <= 8 * width);
  int count = is_busy ? 1 : trips < 0 && !k->s->begin.text ? 2 : 4;
  while (trips >= 0 && width > trips && width > 1) width /= 2;
  while (trips >= 0 && count > 1 &&
         (trips < 2 * width * count || (trips < 256 && trips % (width * count))))
    count /= 2;
  /* The compiler wants a whole vector of the narrowest type, such as a mask's bytes. */
  int filling = g->target->vector_bytes / eddy_narrowest_item(g, k->nest);
  if (filling > width * count && (trips < 0 || trips >= filling)) count = filling / width;
  int lanes = (int)eddy_least((int64_t)width * count, EDDY_MOST_LANES);
  if (k->s->is_vector) {
    eddy_term rest = trips >= 0 ? eddy_c_int(w, trips - trips % lanes)
                                : eddy_c_let(w, w->depth, 'n', "int64_t", "%s - (%s - %s) %% %d",
                                             end.text, end.text, begin.text, lanes);
    eddy_totals arrays = eddy_declare_totals(g, k->nest, lanes);
    eddy_totals lane =
        eddy_totals_at(g, k->nest, &arrays, eddy_c_loop(w, true, zero, eddy_c_int(w, lanes), 1));
    eddy_start_totals(g, k->nest, &lane);
    eddy_c_close(w);
    eddy_term first = eddy_c_loop(w, false, begin, rest, lanes);
    eddy_term within = eddy_c_loop(w, true, zero, eddy_c_int(w, lanes), 1);
    *index = eddy_c_sum(w, first, within);
    lane = eddy_totals_at(g, k->nest, &arrays, within);
    emit_members(k, &lane);
    eddy_c_close(w);
    eddy_c_close(w);
    begin = rest;
    if (trips >= 0 && trips % lanes >= width) {
      eddy_term more = eddy_c_int(w, trips % lanes - trips % width);
      within = eddy_c_loop(w, true, zero, more, 1);
      *index = eddy_c_sum(w, rest, within);
      lane = eddy_totals_at(g, k->nest, &arrays, within);
      emit_members(k, &lane);
      eddy_c_close(w);
      begin = eddy_c_sum(w, rest, more);
    }
    eddy_fold_lanes(g, k->nest, &arrays, lanes, totals);
  }
  if (eddy_c_same(begin, end)) return;
  *index = eddy_c_loop(w, false, begin, end, 1);
  emit_members(k, totals);
  eddy_c_close(w);
}

static void emit_row(walker *k, int position, const eddy_totals *totals) {
  eddy_writer *w = &k->g->w;
  eddy_term begin, end;
  find_range(k, position, &begin, &end);
  if (!has_member(k->nest, EDDY_REDUCE, EDDY_F32) || (end.is_known && end.value <= RUN)) {
    emit_lanes(k, begin, end, totals);
    return;
  }
  eddy_term start = eddy_c_loop(w, false, begin, end, RUN);
  emit_lanes(k, start, end_of_piece(w, start, RUN, end), totals);
  eddy_c_close(w);
}

static void emit_columns(walker *k, int position) {
  eddy_generator *g = k->g;
  eddy_writer *w = &g->w;
  const eddy_schedule *s = k->s;
  eddy_term zero = eddy_c_int(w, 0), start, width, *column = &k->index[s->axes[position]];
  find_range(k, position, &start, &width);
  bool is_tiled = !start.is_known || !width.is_known || width.value > TILE;
  if (is_tiled) {
    start = eddy_c_loop(w, false, start, width, TILE);
    width = eddy_c_let(w, w->depth, 'n', "int64_t", "eddy_least(%d, %s - %s)", TILE, width.text,
                       start.text);
  }
  eddy_totals arrays =
      eddy_declare_totals(g, k->nest, is_tiled || !width.value ? TILE : (int)width.value);
  for (int phase = 0; phase < 3; phase++) {
    int rows = phase == 1 ? s->count - s->kept_count : 0;
    for (int i = 0; i < rows; i++) {
      int axis = s->axes[s->kept_count + i];
      k->index[axis] = eddy_c_loop(w, false, zero, s->sizes[axis], 1);
    }
    eddy_term lane = eddy_c_loop(w, s->is_vector, zero, width, 1);
    eddy_totals totals = eddy_totals_at(g, k->nest, &arrays, lane);
    *column = eddy_c_sum(w, start, lane);
    if (phase == 0) eddy_start_totals(g, k->nest, &totals);
    if (phase == 1) emit_members(k, &totals);
    if (phase == 2) eddy_store_totals(g, k->nest, &totals, k->index, s->part);
    for (int i = 0; i <= rows; i++) eddy_c_close(w);
  }
  if (is_tiled) eddy_c_close(w);
}

/* A scatter may meet one index twice, so only the axes that it does not index are independent. */
static bool is_independent(const eddy_nest *nest, int axis) {
  const eddy_member *member = &nest->members[0];
  return member->duty != EDDY_SCATTER || axis >= member->node->operands[2]->type.rank;
}

static void emit_from(walker *k, int position, const eddy_totals *totals) {
  eddy_writer *w = &k->g->w;
  const eddy_schedule *s = k->s;
  if (!totals && k->nest->reduced >= 0 && position == s->kept_count) {
    eddy_totals own = eddy_declare_totals(k->g, k->nest, 0);
    eddy_start_totals(k->g, k->nest, &own);
    emit_from(k, position, &own);
    eddy_store_totals(k->g, k->nest, &own, k->index, s->part);
  } else if (position == s->count) {
    emit_members(k, totals);
  } else if (s->reduces == EDDY_BY_COLUMNS && position == s->kept_count - 1) {
    emit_columns(k, position);
  } else if (s->reduces == EDDY_BY_LANES && position == s->count - 1) {
    emit_row(k, position, totals);
  } else if (position >= s->unrolled_from) {
    for (int64_t i = 0; i < s->sizes[s->axes[position]].value; i++) {
      k->index[s->axes[position]] = eddy_c_int(w, i);
      emit_from(k, position + 1, totals);
    }
  } else {
    eddy_term begin, end;
    find_range(k, position, &begin, &end);
    bool is_vector = s->is_vector && position == s->unrolled_from - 1 && position < s->kept_count &&
                     is_independent(k->nest, s->axes[position]);
    bool sums_many_rows =
        totals && s->reduces == EDDY_BY_LANES && (!end.is_known || end.value > FEW_ROWS);
    eddy_totals wide = sums_many_rows ? eddy_declare_wide_sums(k->g, k->nest) : (eddy_totals){0};
    k->index[s->axes[position]] = eddy_c_loop(w, is_vector, begin, end, 1);
    const eddy_trail *trail = position == 0 && k->nest->trail.source ? &k->nest->trail : NULL;
    if (trail && trail->is_second_pass) eddy_skip_inner_row(k->g, trail, k->index[0]);
    emit_from(k, position + 1, totals);
    if (trail && !trail->is_second_pass) eddy_copy_trailing_row(k->g, trail, k->index[0]);
    if (sums_many_rows) eddy_move_sums(k->g, &wide, totals);
    eddy_c_close(w);
    if (sums_many_rows) eddy_move_sums(k->g, totals, &wide);
  }
}

void eddy_emit_loops(eddy_generator *g, const eddy_nest *nest, eddy_schedule *s) {
  walker k = {g, nest, s, {{0}}};
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++) k.index[axis] = eddy_c_int(&g->w, 0);
  g->w.floor = g->w.depth;
  emit_from(&k, 0, NULL);
  g->w.floor = -1;
}
