/* The text of a nest's loops.

   A reduction along the last axis keeps a total in each lane, and folds those at the end. One along
   other axes keeps a total for each column of a tile, and walks down the rows. */
#include <string.h>

#include "codegen/emit.h"
#include "runtime/lanes.h"

enum {
  HEAVY = 16,     /* the cost from which one vector at a time keeps the processor busy */
  TILE = 512,     /* columns */
  RUN = 64,       /* the most additions that one total of a float sum takes before it is carried */
  STRIP = 1 << 16, /* trips between two looks at the fuel */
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
    if (member->mask)
      eddy_c_line(&g->w, "if (%s) %s = %s;", eddy_element(g, member->mask, nest->sizes, k->index).text, to, element.text);
    else
      eddy_c_line(&g->w, "%s = %s;", to, element.text);
    if (member->node && eddy_is_store(member->node)) eddy_forget_stored(g);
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

static bool has_search(const eddy_nest *nest) {
  for (int i = 0; i < nest->member_count; i++)
    if (nest->members[i].duty == EDDY_SEARCH) return true;
  return false;
}

static void spend(const walker *k, eddy_term begin, eddy_term end) {
  if (k->s->fuel.text)
    eddy_c_line(&k->g->w, "EDDY_SPEND(%s, %s, %s - %s);", k->s->run.text, k->s->fuel.text, end.text, begin.text);
}

/* Opens a loop over pieces of a range, and narrows the range to one, unless it is that short. */
static bool open_pieces(eddy_writer *w, eddy_term *begin, eddy_term *end, int most) {
  if (end->is_known && end->value <= most) return false;
  *begin = eddy_c_loop(w, false, *begin, *end, most);
  *end = end_of_piece(w, *begin, most, *end);
  return true;
}

/* `trips` is -1 if they are not known. */
static int count_lanes(const walker *k, int64_t trips, int *out_width) {
  eddy_generator *g = k->g;
  int width = g->target->vector_bytes / eddy_widest_item(k->nest);
  /* Several vectors hide the wait for each total, unless the work or the next row does that. */
  bool is_busy = k->nest->cost >= HEAVY || has_search(k->nest) ||
                 (k->s->kept_count && trips >= 0 && trips <= 8 * width);
  int count = is_busy ? 1 : trips < 0 && !k->s->begin.text ? 2 : 4;
  while (trips >= 0 && width > trips && width > 1) width /= 2;
  while (trips >= 0 && count > 1 &&
         (trips < 2 * width * count || (trips < 256 && trips % (width * count))))
    count /= 2;
  /* The compiler wants a whole vector of the narrowest type, such as a mask's bytes. */
  int filling = g->target->vector_bytes / eddy_narrowest_item(g, k->nest);
  if (filling > width * count && (trips < 0 || trips >= filling)) count = filling / width;
  *out_width = width;
  return (int)eddy_least((int64_t)width * count, EDDY_MOST_LANES);
}

static void emit_lanes(walker *k, eddy_term begin, eddy_term end, int64_t whole, const eddy_totals *totals) {
  eddy_generator *g = k->g;
  eddy_writer *w = &g->w;
  eddy_term zero = eddy_c_int(w, 0), *index = &k->index[k->s->axes[k->s->count - 1]];
  int64_t trips = begin.is_known && end.is_known ? end.value : -1;
  int width, lanes = count_lanes(k, whole, &width);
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
  int64_t whole = begin.is_known && end.is_known ? end.value : -1;
  int width, run = RUN * (k->s->is_vector ? count_lanes(k, whole, &width) : 1);
  bool has_sums = eddy_has_float_sums(k->nest);
  bool in_pieces = (has_sums || k->s->fuel.text) && open_pieces(w, &begin, &end, has_sums ? run : STRIP);
  emit_lanes(k, begin, end, whole, totals);
  eddy_carry_sums(k->g, k->nest, totals);
  spend(k, begin, end);
  if (in_pieces) eddy_c_close(w);
}

/* Whether a total would take more than a run of additions, with so many lanes along a row. */
static bool is_long_sum(const walker *k, int lanes) {
  eddy_term sizes[EDDY_MAX_RANK];
  int count = k->s->count - k->s->kept_count;
  for (int i = 0; i < count; i++) sizes[i] = k->s->sizes[k->s->axes[k->s->kept_count + i]];
  if (lanes > 1 && sizes[count - 1].is_known)
    sizes[count - 1] = eddy_c_int(&k->g->w, (sizes[count - 1].value - 1) / lanes + 1);
  eddy_term trips = eddy_count_of(k->g, sizes, count);
  return eddy_has_float_sums(k->nest) && (!trips.is_known || (uint64_t)trips.value > RUN);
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
  int lanes = is_tiled || !width.value ? TILE : (int)width.value;
  eddy_totals arrays = eddy_declare_totals(g, k->nest, lanes);
  bool is_long = is_long_sum(k, 1);
  eddy_term rows_done = is_long ? eddy_c_variable(w, 'n', "int64_t") : zero;
  if (is_long) eddy_declare_wide_sums(g, k->nest, lanes, &arrays);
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
    if (phase == 2) eddy_settle_sums(g, k->nest, &totals);
    if (phase == 2) eddy_store_totals(g, k->nest, &totals, k->index, s->part);
    eddy_c_close(w);
    if (phase == 1 && is_long) {
      eddy_c_open(w, "if (++%s %% %d == 0)", rows_done.text, RUN);
      totals = eddy_totals_at(g, k->nest, &arrays, eddy_c_loop(w, s->is_vector, zero, width, 1));
      eddy_carry_sums(g, k->nest, &totals);
      eddy_c_close(w);
      eddy_c_close(w);
    }
    if (phase == 1) spend(k, zero, width);
    for (int i = 0; i < rows; i++) eddy_c_close(w);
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
    int lanes = s->is_vector ? k->g->target->vector_bytes / eddy_widest_item(k->nest) : 1;
    if (s->reduces == EDDY_BY_LANES && is_long_sum(k, lanes))
      eddy_declare_wide_sums(k->g, k->nest, 0, &own);
    eddy_start_totals(k->g, k->nest, &own);
    emit_from(k, position, &own);
    eddy_settle_sums(k->g, k->nest, &own);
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
    bool spends = s->fuel.text && position == s->unrolled_from - 1;
    bool in_pieces = spends && open_pieces(w, &begin, &end, STRIP);
    k->index[s->axes[position]] = eddy_c_loop(w, is_vector, begin, end, 1);
    const eddy_trail *trail = position == 0 && k->nest->trail.source ? &k->nest->trail : NULL;
    if (trail && trail->is_second_pass) eddy_skip_inner_row(k->g, trail, k->index[0]);
    emit_from(k, position + 1, totals);
    if (trail && !trail->is_second_pass) eddy_copy_trailing_row(k->g, trail, k->index[0]);
    eddy_c_close(w);
    if (spends) spend(k, begin, end);
    if (in_pieces) eddy_c_close(w);
  }
}

void eddy_emit_loops(eddy_generator *g, const eddy_nest *nest, eddy_schedule *s) {
  walker k = {g, nest, s, {{0}}};
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++) k.index[axis] = eddy_c_int(&g->w, 0);
  g->w.floor = g->w.depth;
  emit_from(&k, 0, NULL);
  g->w.floor = -1;
}
