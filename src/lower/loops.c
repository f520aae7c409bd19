/* Builds the loops of a scheduled nest, with unrolling, strip mining and tiling.

   A reduction along the last axis keeps an accumulator in each lane, and folds those at the end.
   One along other axes keeps one for each column of a tile, and walks down the rows. */
#include <string.h>

#include "lower/lowering.h"
#include "runtime/indexing.h"
#include "runtime/lanes.h"

enum {
  HEAVY = 16,      /* the cost from which one vector at a time keeps the processor busy */
  TILE = 512,      /* columns */
  RUN = 64,        /* the most additions that a float's accumulator takes before it is carried */
  STRIP = 1 << 16, /* trips between two looks at the fuel */
};

typedef struct {
  eddy_lowering *l;
  eddy_lir *lir;
  const eddy_nest *nest;
  const eddy_schedule *s;
  eddy_expr zero, index[EDDY_MAX_RANK];
} walker;

eddy_expr eddy_open_nest_loop(eddy_lowering *l, eddy_expr begin, eddy_expr end, int step,
                              bool is_vector) {
  eddy_lir *lir = l->lir;
  eddy_expr mode = eddy_versioned(lir, eddy_int(lir, is_vector), eddy_int(lir, 0));
  eddy_stmt *loop = eddy_open_for(lir, begin, end, step, mode);
  if (is_vector) loop->loop.gathered = l->building.far;
  const eddy_var *counter = loop->var;
  l->building.innermost = counter->id;
  return eddy_use(lir, counter);
}

static void build_store(walker *k, const eddy_nest_stmt *stmt, eddy_expr element) {
  eddy_lowering *l = k->l;
  const eddy_nest *nest = k->nest;
  eddy_expr at[EDDY_MAX_RANK];
  bool scatters = stmt->kind == EDDY_NEST_SCATTER;
  memcpy(at, k->index, sizeof at);
  if (scatters) eddy_follow_indices(l, stmt->node, nest->sizes, k->index, at);
  if (stmt->kind == EDDY_NEST_COMPUTE && eddy_descriptor_of(l, stmt->source) == nest->ring.source)
    at[0] = eddy_row_in_ring(l, &nest->ring, at[0]);
  eddy_expr to = eddy_in_memory(l, &stmt->target, at);
  if (scatters && eddy_combiner_of(stmt->node) >= 0)
    element = eddy_scalar(k->lir, eddy_combiner_of(stmt->node), EDDY_PLAIN_FORM,
                          stmt->target.type.dtype, to, element);
  if (stmt->mask) eddy_open_if(k->lir, eddy_element(l, stmt->mask, nest->sizes, k->index));
  eddy_assign(k->lir, to, element);
  if (stmt->mask) eddy_close(k->lir);
  if (stmt->node && eddy_has_flag(stmt->node, EDDY_STORES)) eddy_forget_elements(l);
}

/* Array contraction: a result that only its own nest reads, in step, never goes to memory. */
static bool is_contracted(const walker *k, const eddy_nest_stmt *stmt) {
  const eddy_plan *plan = &k->l->plan;
  return stmt->kind == EDDY_NEST_COMPUTE && !k->nest->ring.source &&
         eddy_plan_for(plan, stmt->source)->last_use < 2 * k->l->block->position &&
         eddy_is_immutable(&plan->aliases, stmt->source);
}

static void build_trip(walker *k, const eddy_accumulators *all) {
  eddy_lowering *l = k->l;
  const eddy_nest_stmt *first = k->nest->stmts, *end = first + k->nest->stmt_count;
  for (const eddy_nest_stmt *stmt = first; stmt < end; stmt++) {
    if (stmt->borrows) continue;
    bool computes = stmt->kind == EDDY_NEST_COMPUTE;
    eddy_expr element = computes ? eddy_compute(l, stmt->source, k->index)
                                 : eddy_element(l, stmt->source, k->nest->sizes, k->index);
    if (l->building.far && stmt->mask) eddy_element(l, stmt->mask, k->nest->sizes, k->index);
    if (l->building.far || is_contracted(k, stmt)) {
      if (computes) eddy_descriptor_of(l, stmt->source)->element = element;
    } else if (eddy_accumulates(stmt)) {
      eddy_accumulate(l, stmt, &all->of[stmt - first], element, k->index);
    } else {
      build_store(k, stmt, element);
    }
  }
  for (const eddy_nest_stmt *stmt = first; stmt < end; stmt++)
    eddy_descriptor_of(l, stmt->source)->element = NULL;
}

typedef struct {
  eddy_expr begin, end;
} range;

static range range_at(const walker *k, int position) {
  if (position == 0 && k->s->begin) return (range){k->s->begin, k->s->end};
  return (range){k->zero, k->s->sizes[k->s->axes[position]]};
}

/* -1 if they are not known. A known range starts at 0. */
static int64_t trips_of(range r) {
  return eddy_is_known(r.begin) && eddy_is_known(r.end) ? r.end->value : -1;
}

static void spend(const walker *k, range r) {
  if (k->s->fuel) EDDY_DO(k->lir, SPEND, k->s->run, k->s->fuel, eddy_minus(k->lir, r.end, r.begin));
}

/* Opens a loop over strips of a range, and narrows the range to one, unless it is that short. */
static bool open_strips(walker *k, range *r, int most) {
  if (eddy_is_known(r->end) && r->end->value <= most) return false;
  r->begin = eddy_open_nest_loop(k->l, r->begin, r->end, most, false);
  eddy_expr full = eddy_plus(k->lir, r->begin, eddy_int(k->lir, most));
  r->end = eddy_let(k->lir, EDDY_CALL_OF(k->lir, LEAST, full, r->end));
  return true;
}

static bool has_argreduce(const eddy_nest *nest) {
  for (int i = 0; i < nest->stmt_count; i++)
    if (nest->stmts[i].kind == EDDY_NEST_ARGREDUCE) return true;
  return false;
}

static int count_lanes(const walker *k, int64_t trips, int *out_width) {
  int vector_bytes = k->l->target->vector_bytes, width = vector_bytes / eddy_widest_item(k->nest);
  /* Several vectors hide the wait for an accumulator, unless the work or the next row does that. */
  bool is_busy = k->nest->cost >= HEAVY || has_argreduce(k->nest) ||
                 (k->s->kept_count && trips >= 0 && trips <= 8 * width);
  int count = is_busy ? 1 : trips < 0 && !k->s->begin ? 2 : 4;
  while (trips >= 0 && width > trips && width > 1) width /= 2;
  while (trips >= 0 && count > 1 &&
         (trips < 2 * width * count || (trips < 256 && trips % (width * count))))
    count /= 2;
  /* The compiler wants a whole vector of the narrowest type, such as a mask's bytes. */
  int filling = vector_bytes / eddy_narrowest_item(k->l, k->nest);
  if (filling > width * count && (trips < 0 || trips >= filling)) count = filling / width;
  *out_width = width;
  return (int)eddy_least((int64_t)width * count, EDDY_MOST_LANES);
}

/* Opens a loop over `count` lanes, which stand for the indices from `first` on along an axis. */
static eddy_accumulators open_lanes(walker *k, const eddy_accumulators *arrays, int position,
                                    eddy_expr first, eddy_expr count) {
  eddy_expr lane = eddy_open_nest_loop(k->l, k->zero, count, 1, !k->s->is_plain);
  k->index[k->s->axes[position]] = eddy_plus(k->lir, first, lane);
  return eddy_accumulators_at(k->l, arrays, lane);
}

static void build_trips_in_lanes(walker *k, const eddy_accumulators *arrays, int position,
                                 eddy_expr first, eddy_expr count) {
  eddy_accumulators lane = open_lanes(k, arrays, position, first, count);
  build_trip(k, &lane);
  eddy_close(k->lir);
}

/* Returns where the remainder begins. */
static eddy_expr build_lanes(walker *k, range r, int lanes, int width,
                             const eddy_accumulators *all) {
  eddy_lir *lir = k->lir;
  int position = k->s->count - 1;
  eddy_expr count = eddy_int(lir, lanes);
  eddy_expr left = eddy_operate(lir, EDDY_MODULO, eddy_minus(lir, r.end, r.begin), count);
  eddy_expr rest = eddy_minus(lir, r.end, left);
  if (!eddy_is_known(rest)) rest = eddy_let(lir, rest);
  /* A short row is not worth starting and folding the lanes. */
  bool may_be_short = !eddy_is_known(rest) && !eddy_is_known(left);
  if (may_be_short) eddy_open_if(lir, eddy_operate(lir, EDDY_IS_BELOW, r.begin, rest));
  eddy_accumulators arrays = eddy_declare_accumulators(k->l, lanes, false);
  eddy_accumulators lane = open_lanes(k, &arrays, position, k->zero, count);
  eddy_start_accumulators(k->l, &lane);
  eddy_close(lir);
  build_trips_in_lanes(k, &arrays, position, eddy_open_nest_loop(k->l, r.begin, rest, lanes, false),
                       count);
  eddy_close(lir);
  if (eddy_is_known(left) && left->value >= width) {
    eddy_expr more = eddy_int(lir, left->value - left->value % width);
    build_trips_in_lanes(k, &arrays, position, rest, more);
    rest = eddy_plus(lir, rest, more);
  }
  eddy_fold_lanes(k->l, &arrays, lanes, all);
  if (may_be_short) eddy_close(lir);
  return rest;
}

static void build_row(walker *k, int position, const eddy_accumulators *all) {
  range r = range_at(k, position);
  int width = 1, lanes = k->s->is_plain ? 1 : count_lanes(k, trips_of(r), &width);
  bool has_sums = eddy_has_float_sums(k->nest);
  bool in_strips = (has_sums || k->s->fuel) && open_strips(k, &r, has_sums ? RUN * lanes : STRIP);
  eddy_expr rest = k->s->is_plain ? r.begin : build_lanes(k, r, lanes, width, all);
  if (!eddy_equal(rest, r.end)) {
    k->index[k->s->axes[position]] = eddy_open_nest_loop(k->l, rest, r.end, 1, false);
    build_trip(k, all);
    eddy_close(k->lir);
  }
  eddy_carry_sums(k->l, all);
  spend(k, r);
  if (in_strips) eddy_close(k->lir);
}

/* Whether an accumulator would take more than a run of additions, with so many lanes in a row. */
static bool is_long_sum(const walker *k, int lanes) {
  eddy_expr sizes[EDDY_MAX_RANK];
  int count = k->s->count - k->s->kept_count;
  for (int i = 0; i < count; i++) sizes[i] = k->s->sizes[k->s->axes[k->s->kept_count + i]];
  if (lanes > 1 && eddy_is_known(sizes[count - 1]))
    sizes[count - 1] = eddy_int(k->lir, (sizes[count - 1]->value - 1) / lanes + 1);
  eddy_expr trips = eddy_count_of(k->l, sizes, count);
  return eddy_has_float_sums(k->nest) && (!eddy_is_known(trips) || (uint64_t)trips->value > RUN);
}

static void build_columns(walker *k, int position) {
  eddy_lowering *l = k->l;
  eddy_lir *lir = k->lir;
  const eddy_schedule *s = k->s;
  range r = range_at(k, position);
  bool is_tiled = (uint64_t)trips_of(r) > TILE, is_long = is_long_sum(k, 1);
  if (is_tiled) r.begin = eddy_open_nest_loop(l, r.begin, r.end, TILE, false);
  eddy_expr width = eddy_minus(lir, r.end, r.begin);
  if (is_tiled) width = eddy_let(lir, EDDY_CALL_OF(lir, LEAST, eddy_int(lir, TILE), width));
  eddy_accumulators arrays =
      eddy_declare_accumulators(l, is_tiled || !width->value ? TILE : (int)width->value, is_long);
  eddy_accumulators column = open_lanes(k, &arrays, position, r.begin, width);
  eddy_start_accumulators(l, &column);
  eddy_close(lir);

  eddy_expr rows = is_long ? eddy_mutable(lir, k->zero->type, NULL) : NULL;
  for (int i = s->kept_count; i < s->count; i++)
    k->index[s->axes[i]] = eddy_open_nest_loop(l, k->zero, s->sizes[s->axes[i]], 1, false);
  build_trips_in_lanes(k, &arrays, position, r.begin, width);
  if (is_long) {
    eddy_assign(lir, rows, eddy_plus(lir, rows, eddy_int(lir, 1)));
    eddy_open_if(lir, eddy_not(lir, eddy_operate(lir, EDDY_MODULO, rows, eddy_int(lir, RUN))));
    column = open_lanes(k, &arrays, position, r.begin, width);
    eddy_carry_sums(l, &column);
    eddy_close_all(lir, 2);
  }
  spend(k, (range){k->zero, width});
  eddy_close_all(lir, s->count - s->kept_count);

  column = open_lanes(k, &arrays, position, r.begin, width);
  eddy_store_accumulators(l, &column, k->index, s->part);
  eddy_close_all(lir, 1 + is_tiled);
}

/* A scatter may meet one index twice, so only the axes that it does not index are independent. */
static bool is_independent(const eddy_nest *nest, int axis) {
  const eddy_nest_stmt *stmt = &nest->stmts[0];
  return stmt->kind != EDDY_NEST_SCATTER ||
         axis >= stmt->node->operands[eddy_first_index(stmt->node)]->type.rank;
}

static void build_from(walker *k, int position, const eddy_accumulators *all);

static void build_loop(walker *k, int position, const eddy_accumulators *all) {
  const eddy_schedule *s = k->s;
  range r = range_at(k, position);
  bool is_last = position == s->unrolled_from - 1;
  bool is_vector = !s->is_plain && is_last && position < s->kept_count &&
                   is_independent(k->nest, s->axes[position]);
  bool in_strips = is_last && s->fuel && open_strips(k, &r, STRIP);
  k->index[s->axes[position]] = eddy_open_nest_loop(k->l, r.begin, r.end, 1, is_vector);
  const eddy_ring_buffer *ring = position == 0 && k->nest->ring.source ? &k->nest->ring : NULL;
  if (ring && ring->is_second_pass) eddy_skip_inner_row(k->l, ring, k->index[0]);
  build_from(k, position + 1, all);
  if (ring && !ring->is_second_pass) eddy_drain_row(k->l, ring, k->index[0]);
  eddy_close(k->lir);
  if (is_last) spend(k, r);
  if (in_strips) eddy_close(k->lir);
}

static void build_from(walker *k, int position, const eddy_accumulators *all) {
  const eddy_schedule *s = k->s;
  if (!all && k->nest->reduced >= 0 && position == s->kept_count) {
    int lanes = s->is_plain ? 1 : k->l->target->vector_bytes / eddy_widest_item(k->nest);
    eddy_accumulators own =
        eddy_declare_accumulators(k->l, 0, s->reduces == EDDY_BY_LANES && is_long_sum(k, lanes));
    eddy_start_accumulators(k->l, &own);
    build_from(k, position, &own);
    eddy_store_accumulators(k->l, &own, k->index, s->part);
  } else if (position == s->count) {
    build_trip(k, all);
  } else if (s->reduces == EDDY_BY_COLUMNS && position == s->kept_count - 1) {
    build_columns(k, position);
  } else if (s->reduces == EDDY_BY_LANES && position == s->count - 1) {
    build_row(k, position, all);
  } else if (position >= s->unrolled_from) {
    for (int64_t i = 0; i < s->sizes[s->axes[position]]->value; i++) {
      k->index[s->axes[position]] = eddy_int(k->lir, i);
      build_from(k, position + 1, all);
    }
  } else {
    build_loop(k, position, all);
  }
}

static void build_nest(eddy_lowering *l, const eddy_nest *nest, const eddy_schedule *s) {
  walker k = {l, l->lir, nest, s, eddy_int(l->lir, 0), {0}};
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++) k.index[axis] = k.zero;
  eddy_forget_elements(l);
  build_from(&k, 0, NULL);
}

/* Whether it has sines or cosines, whose angles can be computed without any of its stores. */
static bool can_look_at_angles(const eddy_lowering *l, const eddy_nest *nest) {
  bool has_some = false;
  for (int i = 0; i < nest->stmt_count; i++) {
    const eddy_nest_stmt *stmt = &nest->stmts[i];
    if (stmt->kind == EDDY_NEST_SCATTER ||
        (i < nest->stmt_count - 1 && stmt->node && eddy_has_flag(stmt->node, EDDY_WRITES)))
      return false;
    has_some |= stmt->kind == EDDY_NEST_COMPUTE && eddy_has_near_form(stmt->node);
  }
  for (int i = 0; i < nest->access_count; i++) {
    const eddy_value *read = nest->accesses[i].array;
    has_some |= eddy_plan_for(&l->plan, read)->is_lazy && eddy_has_near_form(read->node);
  }
  return has_some && !nest->ring.source;
}

/* A vector loop cannot branch for a huge angle, and reducing every angle as if it were huge is
   slow. So a first pass looks for one. */
void eddy_build_loops(eddy_lowering *l, const eddy_nest *nest, const eddy_schedule *s) {
  if (s->is_plain || l->lir->is_long || !can_look_at_angles(l, nest)) {
    build_nest(l, nest, s);
    return;
  }
  eddy_nest without_totals = *nest;
  eddy_schedule look = *s;
  without_totals.reduced = -1;
  look.reduces = EDDY_BY_ELEMENT;
  look.kept_count = look.unrolled_from = look.count;
  eddy_expr far = l->building.far = eddy_mutable(l->lir, eddy_value_of(EDDY_I32), NULL);
  l->building.angles = EDDY_NEAR_ANGLES;
  build_nest(l, &without_totals, &look);
  l->building.far = NULL;

  eddy_stmt *branch = eddy_open_if(l->lir, eddy_not(l->lir, far));
  build_nest(l, nest, s);
  eddy_open_else(l->lir, branch);
  l->building.angles = EDDY_FAR_ANGLES;
  build_nest(l, nest, s);
  eddy_close(l->lir);
  l->building.angles = EDDY_ANY_ANGLES;
}
