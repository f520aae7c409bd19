/* Where a nest runs: in place, as a function, or on threads; and its general version beside it. */
#include <string.h>

#include "codegen/emit.h"

enum {
  ALWAYS_INLINE = 16,   /* elements */
  MOST_INLINE = 2048,   /* in elements times cost; a larger nest is a function of its own */
  THREAD_WORK = 800000, /* in bytes times cost */
  UNINTERRUPTED = 1 << 23, /* elements; so that Ctrl-C leaves no modest argument half written */
};

/* Threads that share a reduced axis each leave a total, for which only a scalar has room. */
static bool can_merge_totals(const eddy_nest *nest) {
  for (int i = 0; i < nest->member_count; i++) {
    const eddy_member *member = &nest->members[i];
    if (member->duty == EDDY_SEARCH ||
        (member->duty == EDDY_REDUCE && eddy_is_array(member->target.type)))
      return false;
  }
  return true;
}

/* How many pieces the threads can share: 0 if they cannot, or never would. */
static eddy_term share_out(eddy_generator *g, const eddy_nest *nest, eddy_schedule *s,
                           eddy_term work) {
  eddy_writer *w = &g->w;
  if (g->target->threads < 2 || (work.is_known && work.value < THREAD_WORK) || !s->unrolled_from ||
      nest->members[0].duty == EDDY_SCATTER || (!s->kept_count && !can_merge_totals(nest)))
    return eddy_c_int(w, 0);
  eddy_term size = s->sizes[s->axes[0]];
  bool in_bands =
      s->count == 1 || nest->trail.source || (s->reduces == EDDY_BY_COLUMNS && s->kept_count == 1);
  if (in_bands && size.is_known && size.value < 2 * EDDY_BAND) return eddy_c_int(w, 0);
  s->part = eddy_c_text(w, "part");
  s->begin = eddy_c_text(w, in_bands ? "(begin * %d)" : "begin", EDDY_BAND);
  s->end = in_bands
               ? eddy_c_let(w, 0, 'n', "int64_t", "eddy_least(end * %d, %s)", EDDY_BAND, size.text)
               : eddy_c_text(w, "end");
  return in_bands ? eddy_c_text(w, "(%s + %dLL) / %d", size.text, EDDY_BAND - 1, EDDY_BAND) : size;
}

/* Returns how many threads took part. */
static eddy_term call_task(eddy_generator *g, const char *body, int first_variable,
                           eddy_term pieces, eddy_term work) {
  eddy_writer *w = &g->w;
  eddy_term context, parts = eddy_c_int(w, 1);
  const char *task = eddy_emit_task(g, body, first_variable, &context);
  if (!eddy_c_is(pieces, 0)) {
    parts =
        eddy_c_let(w, 0, 'n', "int", "%s < %d ? 0 : run->services->parallel_for(run, %s, %s, &%s)",
                   work.text, THREAD_WORK, pieces.text, task, context.text);
    eddy_c_line(w, "if (!%s) %s(&%s, 0, 0, %s);", parts.text, task, context.text, pieces.text);
  } else {
    eddy_c_line(w, "%s(&%s, 0, 0, 0);", task, context.text);
  }
  return parts;
}

static void let_poll(eddy_generator *g, eddy_schedule *s, eddy_term run) {
  s->run = run;
  if (run.text) s->fuel = eddy_c_let(&g->w, 0, 'n', "int64_t", "%d", UNINTERRUPTED);
}

void eddy_emit_nest(eddy_generator *g, const eddy_nest *nest) {
  eddy_writer *w = &g->w;
  eddy_term count = eddy_count_of(g, nest->sizes, nest->rank);
  eddy_term cost = eddy_c_product(w, count, eddy_c_int(w, nest->cost));
  eddy_term work = eddy_c_product(w, cost, eddy_c_int(w, eddy_widest_item(nest)));
  bool is_inline = count.is_known && count.value >= 0 && count.value <= MOST_INLINE &&
                   (count.value <= ALWAYS_INLINE || cost.value <= (g->is_long ? 0 : MOST_INLINE));
  if (eddy_c_is(count, 0) && nest->reduced < 0) return;
  bool is_long = !count.is_known || (uint64_t)count.value > UNINTERRUPTED;
  eddy_term run = is_long ? eddy_c_let(w, 0, 'r', "eddy_run *", "run") : (eddy_term){0};

  int first_variable = w->variable_count, indent = w->scopes[w->depth].indent;
  eddy_text hopes = {.arena = w->arena};
  eddy_c_open_apart(w, is_inline ? indent : 1);
  g->hopes = &hopes;
  eddy_schedule s = eddy_schedule_for(g, nest);
  eddy_term pieces = is_inline || (count.is_known && count.value <= EDDY_TOO_FEW_FOR_THREADS)
                         ? eddy_c_int(w, 0)
                         : share_out(g, nest, &s, work);
  let_poll(g, &s, run);
  eddy_emit_loops(g, nest, &s);
  g->hopes = NULL;
  const char *body = eddy_c_close_apart(w);

  eddy_term parts = eddy_c_int(w, 1);
  if (hopes.size) {
    parts = is_inline || eddy_c_is(pieces, 0) ? parts : eddy_c_variable(w, 'n', "int");
    eddy_c_open(w, "if (%s)", hopes.data + strlen(" && "));
  }
  eddy_term took_part = parts;
  if (is_inline)
    eddy_c_paste(w, body);
  else
    took_part = call_task(g, body, first_variable, pieces, work);
  if (hopes.size) {
    if (!parts.is_known) eddy_c_line(w, "%s = %s;", parts.text, took_part.text);
    eddy_c_close(w);
    eddy_c_open(w, "else");
    first_variable = w->variable_count;
    eddy_c_open_apart(w, 1);
    s = eddy_schedule_for(g, nest);
    let_poll(g, &s, run);
    eddy_emit_loops(g, nest, &s);
    call_task(g, eddy_c_close_apart(w), first_variable, eddy_c_int(w, 0), work);
    eddy_c_close(w);
  }
  if (count.is_known && count.value >= 0 && count.value < EDDY_FUEL / 4) {
    eddy_charge(g, count);
  } else {
    eddy_c_line(w, "fuel -= %s;", count.text);
    eddy_c_line(w, "EDDY_POLL();");
  }
  eddy_finish_totals(g, nest, hopes.size ? parts : took_part);
}
