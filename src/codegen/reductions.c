/* The totals of a nest's reductions and searches: how they start, grow, merge and end. */
#include <math.h>

#include "codegen/emit.h"
#include "runtime/identity.h"

/* The members that have totals. */
#define EACH_TOTAL(i, member, nest)                                                                \
  for (int i = 0; i < (nest)->member_count; i++)                                                   \
    for (const eddy_member *member = &(nest)->members[i];                                          \
         member && member->duty >= EDDY_REDUCE && !member->follows; member = NULL)

static eddy_dtype dtype_of(const eddy_member *member) { return member->source->type.dtype; }

/* What no element can lose against, for an extremum. */
static eddy_term start_of(eddy_generator *g, const eddy_member *member) {
  eddy_dtype dtype = dtype_of(member);
  eddy_slot start = {0};
  if (eddy_reduce_identity((eddy_scalar_op)member->node->attrs[0], dtype, &start))
    return eddy_c_literal(&g->w, dtype, &start);
  bool is_least = member->node->attrs[0] == EDDY_OP_MAXIMUM;
  const eddy_dtype_info *info = &eddy_dtypes[dtype];
  if (info->kind == 'f')
    return eddy_c_literal(&g->w, EDDY_F32, &(float){is_least ? -INFINITY : INFINITY});
  if (info->kind == 'b' || (info->kind == 'u' && is_least)) return eddy_c_int(&g->w, !is_least);
  return eddy_c_text(&g->w, "%sINT%d_%s", info->kind == 'u' ? "U" : "", 8 * info->size,
                     is_least ? "MIN" : "MAX");
}

static eddy_term combined(eddy_generator *g, const eddy_member *member, eddy_term a, eddy_term b) {
  int64_t op = member->node->attrs[0];
  const eddy_dtype_info *info = &eddy_dtypes[dtype_of(member)];
  bool is_extreme = info->kind == 'f' && (op == EDDY_OP_MAXIMUM || op == EDDY_OP_MINIMUM);
  return eddy_c_text(&g->w, "eddy_%s%s_%s(%s, %s)", is_extreme ? "running_" : "", eddy_ops[op].name,
                     info->suffix, a.text, b.text);
}

static const char *beats(const eddy_member *member) {
  return member->node->attrs[0] == EDDY_OP_MAXIMUM ? "EDDY_ABOVE" : "EDDY_BELOW";
}

eddy_totals eddy_declare_totals(eddy_generator *g, const eddy_nest *nest, int lanes) {
  eddy_writer *w = &g->w;
  eddy_totals totals = {0};
  EACH_TOTAL(i, member, nest) {
    const char *type = eddy_c_type(member->source->type);
    totals.totals[i] = lanes ? eddy_c_array(w, type, lanes) : eddy_c_variable(w, 'v', type);
    if (member->duty == EDDY_SEARCH)
      totals.positions[i] =
          lanes ? eddy_c_array(w, "int64_t", lanes) : eddy_c_variable(w, 'i', "int64_t");
  }
  return totals;
}

static bool is_float_sum(const eddy_member *member) {
  return member->node->attrs[0] == EDDY_OP_ADD && eddy_is_float(member->source->type);
}

bool eddy_has_float_sums(const eddy_nest *nest) {
  EACH_TOTAL(i, member, nest) if (is_float_sum(member)) return true;
  return false;
}

void eddy_declare_wide_sums(eddy_generator *g, const eddy_nest *nest, int lanes, eddy_totals *totals) {
  eddy_writer *w = &g->w;
  EACH_TOTAL(i, member, nest) {
    if (!is_float_sum(member)) continue;
    totals->highs[i] = lanes ? eddy_c_array(w, "double", lanes) : eddy_c_variable(w, 'v', "double");
    if (dtype_of(member) == EDDY_F64)
      totals->lows[i] = lanes ? eddy_c_array(w, "double", lanes) : eddy_c_variable(w, 'v', "double");
  }
}

void eddy_carry_sums(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals) {
  EACH_TOTAL(i, member, nest) {
    const char *total = totals->totals[i].text, *high = totals->highs[i].text, *low = totals->lows[i].text;
    if (low) eddy_c_line(&g->w, "%s += eddy_sum_error(%s, %s);", low, high, total);
    if (high) eddy_c_line(&g->w, "%s += %s, %s = 0;", high, total, total);
  }
}

void eddy_settle_sums(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals) {
  eddy_carry_sums(g, nest, totals);
  EACH_TOTAL(i, member, nest) {
    const char *total = totals->totals[i].text, *high = totals->highs[i].text, *low = totals->lows[i].text;
    if (low) eddy_c_line(&g->w, "%s = eddy_compensated(%s, %s);", total, high, low);
    else if (high) eddy_c_line(&g->w, "%s = %s;", total, high);
  }
}

static eddy_term lane_of(eddy_generator *g, eddy_term array, eddy_term lane) {
  return eddy_c_text(&g->w, "%s[%s]", array.text, lane.text);
}

eddy_totals eddy_totals_at(eddy_generator *g, const eddy_nest *nest, const eddy_totals *arrays,
                           eddy_term lane) {
  eddy_totals totals = {0};
  EACH_TOTAL(i, member, nest) {
    totals.totals[i] = lane_of(g, arrays->totals[i], lane);
    if (member->duty == EDDY_SEARCH) totals.positions[i] = lane_of(g, arrays->positions[i], lane);
    if (arrays->highs[i].text) totals.highs[i] = lane_of(g, arrays->highs[i], lane);
    if (arrays->lows[i].text) totals.lows[i] = lane_of(g, arrays->lows[i], lane);
  }
  return totals;
}

void eddy_start_totals(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals) {
  EACH_TOTAL(i, member, nest) {
    eddy_c_line(&g->w, "%s = %s;", totals->totals[i].text, start_of(g, member).text);
    if (member->duty == EDDY_SEARCH) eddy_c_line(&g->w, "%s = 0;", totals->positions[i].text);
    if (totals->highs[i].text) eddy_c_line(&g->w, "%s = 0;", totals->highs[i].text);
    if (totals->lows[i].text) eddy_c_line(&g->w, "%s = 0;", totals->lows[i].text);
  }
}

static void take_if(eddy_generator *g, eddy_term wins, eddy_term kept, eddy_term offered) {
  eddy_c_line(&g->w, "%s = %s ? %s : %s;", kept.text, wins.text, offered.text, kept.text);
}

void eddy_accumulate(eddy_generator *g, const eddy_member *member, eddy_term total,
                     eddy_term position, eddy_term element, eddy_term index) {
  eddy_writer *w = &g->w;
  /* Read and written whatever the outcome, or the compiler would make a branch of it. */
  eddy_term old = eddy_c_let(w, w->depth, 'v', eddy_c_type(member->source->type), "%s", total.text);
  if (member->duty == EDDY_REDUCE) {
    eddy_c_line(w, "%s = %s;", total.text, combined(g, member, old, element).text);
    return;
  }
  eddy_term where = eddy_c_let(w, w->depth, 'i', "int64_t", "%s", position.text);
  eddy_term wins = eddy_c_let(w, w->depth, 'v', "int64_t", "-(int64_t)%s(%s, %s)", beats(member),
                              element.text, old.text);
  eddy_c_line(w, "%s = (%s & %s) | (%s & ~%s);", position.text, index.text, wins.text, where.text,
              wins.text);
  eddy_c_line(w, "%s = %s;", total.text, combined(g, member, old, element).text);
}

static void fold_search(eddy_generator *g, const eddy_member *member, const eddy_totals *lanes,
                        int count, const eddy_totals *totals, int i) {
  eddy_writer *w = &g->w;
  eddy_term lane = eddy_c_loop(w, false, eddy_c_int(w, 0), eddy_c_int(w, count), 1);
  eddy_term best = totals->totals[i], where = totals->positions[i];

  eddy_term value = lane_of(g, lanes->totals[i], lane),
            position = lane_of(g, lanes->positions[i], lane);
  eddy_term wins = eddy_c_let(w, w->depth, 'v', "bool", "%s(%s, %s) | (!%s(%s, %s) & (%s < %s))",
                              beats(member), value.text, best.text, beats(member), best.text,
                              value.text, position.text, where.text);
  take_if(g, wins, best, value);
  take_if(g, wins, where, position);
  eddy_c_close(w);
}

void eddy_fold_lanes(eddy_generator *g, const eddy_nest *nest, const eddy_totals *lanes, int count,
                     const eddy_totals *totals) {
  eddy_writer *w = &g->w;
  EACH_TOTAL(i, member, nest) {
    eddy_term array = lanes->totals[i], total = totals->totals[i];
    if (member->duty == EDDY_SEARCH) {
      fold_search(g, member, lanes, count, totals, i);
      continue;
    }
    const eddy_dtype_info *info = &eddy_dtypes[dtype_of(member)];
    bool has_fold = info->kind == 'f' && count * info->size >= 16;
    eddy_term folded =
        has_fold
            ? eddy_c_text(w, "eddy_fold_%s_%s(%s, %d)", eddy_ops[member->node->attrs[0]].name,
                          info->suffix, array.text, count)
            : lane_of(g, array, eddy_c_loop(w, false, eddy_c_int(w, 0), eddy_c_int(w, count), 1));
    eddy_c_line(w, "%s = %s;", total.text, combined(g, member, total, folded).text);
    if (!has_fold) eddy_c_close(w);
  }
}

void eddy_store_totals(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals,
                       const eddy_term *index, eddy_term part) {
  eddy_term kept[EDDY_MAX_RANK];
  for (int axis = 0, count = 0; axis < nest->rank; axis++)
    if (!(nest->reduced >> axis & 1)) kept[count++] = index[axis];
  for (int i = 0; i < nest->member_count; i++) {
    const eddy_member *member = &nest->members[i];
    if (member->duty < EDDY_REDUCE) continue;
    const eddy_place *target = &member->target;
    eddy_term to = eddy_is_array(target->type) ? eddy_address(g, target, kept)
                                               : lane_of(g, target->value, part);
    eddy_c_line(
        &g->w, "%s = %s;", to.text,
        (member->duty == EDDY_SEARCH ? totals->positions : totals->totals)[i - member->follows]
            .text);
  }
}

void eddy_finish_totals(eddy_generator *g, const eddy_nest *nest, eddy_term parts) {
  eddy_writer *w = &g->w;
  for (int i = 0; i < nest->member_count; i++) {
    const eddy_member *member = &nest->members[i];
    const eddy_place *target = &member->target;
    if (member->duty < EDDY_REDUCE || eddy_is_array(target->type)) continue;
    eddy_term total = eddy_c_let(w, 0, 'v', eddy_c_type(target->type), "%s[0]", target->value.text);
    if (!parts.is_known) {
      eddy_term part = eddy_c_name(w, 'i', "int");
      eddy_c_line(w, "for (int %s = 1; %s < %s; %s++) %s = %s;", part.text, part.text, parts.text,
                  part.text, total.text,
                  combined(g, member, total, lane_of(g, target->value, part)).text);
    }
    eddy_define(g, member->node->results[0], (eddy_place){.value = total});
  }
}
