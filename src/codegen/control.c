/* Switches and loops. What passes through them lives in variables that each block assigns at its
   end: a counted reference, or for a small array the elements themselves. */
#include <inttypes.h>

#include "codegen/emit.h"

static const char ORIGIN[] = "const eddy_array *";

static bool is_by_value(const eddy_generator *g, const eddy_value *value) {
  return eddy_choice_for(&g->plan, value)->by_value;
}

static eddy_place new_copy(eddy_generator *g, const eddy_value *like) {
  eddy_place place = eddy_new_place(g, like);
  place.value = eddy_c_array(&g->w, eddy_c_type(like->type), eddy_constant_count(like));
  eddy_make_dense(g, &place);
  return place;
}

static eddy_place *declare_variables(eddy_generator *g, eddy_value *const *values, int count) {
  eddy_place *variables = EDDY_NEW(g->w.arena, eddy_place, count);
  for (int i = 0; i < count; i++) {
    const eddy_choice *choice = eddy_choice_for(&g->plan, values[i]);
    variables[i] = choice->by_value ? new_copy(g, values[i]) : eddy_declare_place(g, values[i]);
    if (choice->by_value && choice->has_origin)
      variables[i].origin = eddy_c_variable(&g->w, 'o', ORIGIN);
  }
  return variables;
}

static void define_from(eddy_generator *g, const eddy_value *value, eddy_place place) {
  if (eddy_is_array(value->type)) {
    place.sizes = eddy_arena_copy(g->w.arena, place.sizes, value->type.rank * sizeof(eddy_term));
    if (place.is_dense) eddy_make_dense(g, &place);
  }
  eddy_define(g, value, place);
}

/* Assignments that all take effect at once, since one may read what another writes. */
typedef struct {
  eddy_term *pairs;
  int count;
} assignments;

static void assign(eddy_generator *g, assignments *all, eddy_term to, const char *type,
                   eddy_term from) {
  if (to.is_known || to.text == from.text) return;
  if (!from.is_known) from = eddy_c_let(&g->w, 0, 'v', type, "%s", from.text);
  EDDY_PUSH(g->w.arena, all->pairs, all->count, to);
  EDDY_PUSH(g->w.arena, all->pairs, all->count, from);
}

static void assign_reference(eddy_generator *g, assignments *all, const eddy_place *to,
                             const eddy_place *from) {
  const char *type = eddy_c_type(to->type);
  if (!eddy_is_array(to->type)) {
    assign(g, all, to->value, eddy_is_list(to->type) ? "eddy_list *" : type, from->value);
    return;
  }
  assign(g, all, to->value, eddy_c_pointer_to(&g->w, type), from->value);
  assign(g, all, to->buffer, "eddy_buffer *", from->buffer);
  assign(g, all, to->read_only, "bool", from->read_only);
  for (int axis = 0; axis < to->type.rank; axis++) {
    assign(g, all, to->sizes[axis], "int64_t", from->sizes[axis]);
    if (!to->is_dense) assign(g, all, to->strides[axis], "int64_t", from->strides[axis]);
  }
}

static void commit(eddy_generator *g, const assignments *all) {
  for (int i = 0; i < all->count; i += 2)
    eddy_c_line(&g->w, "%s = %s;", all->pairs[i].text, all->pairs[i + 1].text);
}

/* `targets` are the values that the variables stand for. A source that lies in one of those is
   copied aside first. */
static void copy_elements(eddy_generator *g, eddy_value *const *targets,
                          const eddy_place *variables, eddy_value *const *sources, int count) {
  eddy_place *aside = EDDY_NEW(g->w.arena, eddy_place, count);
  for (int i = 0; i < count; i++) {
    const eddy_value *root = eddy_root_of(sources[i]);
    if (!is_by_value(g, targets[i]) || sources[i] == targets[i] || root->node || targets[i]->node ||
        root->block != targets[i]->block)
      continue;
    aside[i] = new_copy(g, targets[i]);
    eddy_copy_into(g, sources[i], aside[i], (eddy_access){0});
  }
  for (int i = 0; i < count; i++)
    if (is_by_value(g, targets[i]) && sources[i] != targets[i] && !aside[i].value.text)
      eddy_copy_into(g, sources[i], variables[i], (eddy_access){targets[i], true, true});
  eddy_flush(g);
  for (int i = 0; i < count; i++) {
    if (!aside[i].value.text) continue;
    eddy_place *source = eddy_place_of(g, sources[i]), original = *source;
    aside[i].is_owner = original.is_owner;
    *source = aside[i];
    eddy_copy_into(g, sources[i], variables[i], (eddy_access){0});
    eddy_flush(g);
    *source = original;
  }
}

/* Puts values into variables, and releases what is dead before `when`. */
static void hand_over(eddy_generator *g, const eddy_block *block, eddy_value *const *targets,
                      const eddy_place *variables, eddy_value *const *sources, int count,
                      int when) {
  assignments all = {0};
  copy_elements(g, targets, variables, sources, count);
  for (int i = 0; i < count; i++) {
    eddy_place *source = eddy_place_of(g, sources[i]);
    if (is_by_value(g, targets[i])) {
      assign(g, &all, variables[i].origin, ORIGIN, source->origin);
      continue;
    }
    bool moves = source->is_owner && sources[i]->block == block &&
                 eddy_choice_for(&g->plan, sources[i])->last_use < when;
    if (moves)
      source->is_owner = false;
    else
      eddy_emit_retain(g, source);
    assign_reference(g, &all, &variables[i], source);
  }
  eddy_release_dead(g, when);
  commit(g, &all);
}

/* A result that was copied by value and now needs counted memory, or is an argument after all. */
static void define_escaping(eddy_generator *g, const eddy_node *node, const eddy_value *result,
                            const eddy_place *copy) {
  eddy_writer *w = &g->w;
  eddy_place counted = eddy_declare_place(g, result), fresh = eddy_new_place(g, result);
  eddy_c_open(w, "if (%s)", copy->origin.text);
  eddy_read_slot(g, &counted, copy->origin.text);
  eddy_emit_retain(g, &counted);
  eddy_c_close(w);
  eddy_c_open(w, "else");
  eddy_allocate(g, node, &fresh, true);
  eddy_c_line(w, "__builtin_memcpy(%s, %s, sizeof %s);", fresh.value.text, copy->value.text,
              copy->value.text);
  assignments all = {0};
  assign_reference(g, &all, &counted, &fresh);
  commit(g, &all);
  eddy_c_close(w);
  counted.origin = copy->origin;
  define_from(g, result, counted);
}

static void define_results(eddy_generator *g, const eddy_node *node, eddy_value *const *targets,
                           const eddy_place *variables) {
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *result = node->results[i];
    if (is_by_value(g, targets[i]) && eddy_choice_for(&g->plan, result)->escapes)
      define_escaping(g, node, result, &variables[i]);
    else
      define_from(g, result, variables[i]);
  }
}

void eddy_emit_switch(eddy_generator *g, const eddy_node *node) {
  eddy_frame *outer = g->frame;
  const eddy_place *variables = declare_variables(g, node->results, node->result_count);
  for (int i = 0; i < 2; i++) {
    const eddy_block *arm = node->blocks[i];
    if (i && !arm->first && !arm->yield_count) break;
    eddy_frame frame = {0};
    g->frame = &frame;
    if (i)
      eddy_c_open(&g->w, "else");
    else
      eddy_c_open(&g->w, "if (%s)", eddy_c_of(g, node->operands[0]));
    eddy_emit_nodes(g, arm);
    if (!eddy_block_always_fails(arm))
      hand_over(g, arm, node->results, variables, arm->yields, arm->yield_count, INT32_MAX);
    eddy_flush(g);
    eddy_c_close(&g->w);
  }
  g->frame = outer;
  define_results(g, node, node->results, variables);
}

static void emit_trips(eddy_generator *g, const eddy_node *loop, const eddy_place *variables,
                       bool polls) {
  eddy_writer *w = &g->w;
  const eddy_block *body = loop->blocks[0];
  eddy_frame frame = {0}, *outer = g->frame;
  int64_t outer_work = g->work;
  const char *limit = eddy_c_of(g, loop->operands[0]);
  eddy_term trip = eddy_c_name(w, 'i', "int64_t");
  g->frame = &frame;
  g->work = 1;
  /* The poll stands outside the loop proper, since a call there would keep its arrays in memory. */
  const char *paused = eddy_c_name(w, 'v', "int64_t").text;
  if (polls) {
    eddy_c_open(w, "for (int64_t %s = 0, %s = 1; %s; %s += %s)", trip.text, paused, paused,
                trip.text, paused);
    eddy_c_open(w, "for (%s = 0; %s < %s; %s++)", paused, trip.text, limit, trip.text);
  } else {
    eddy_c_open(w, "for (int64_t %s = 0; %s < %s; %s++)", trip.text, trip.text, limit, trip.text);
  }
  eddy_define(g, body->arguments[0], (eddy_place){.value = trip});
  for (int i = 0; i < loop->result_count; i++) define_from(g, body->arguments[i + 1], variables[i]);
  eddy_emit_nodes(g, body);
  eddy_term going = eddy_place_of(g, body->yields[0])->value;
  if (!going.is_known) going = eddy_c_let(w, 0, 'v', "bool", "%s", going.text);
  hand_over(g, body, body->arguments + 1, variables, body->yields + 1, loop->result_count,
            INT32_MAX);
  if (polls) eddy_c_line(w, "fuel -= %" PRId64 ";", g->work);
  if (!eddy_c_is(going, 1)) eddy_c_line(w, "if (!%s) break;", going.text);
  if (polls) eddy_c_line(w, "EDDY_PAUSE(%s);", paused);
  eddy_c_close(w);
  if (!polls) eddy_c_line(w, "fuel -= %s * %" PRId64 "LL;", limit, g->work);
  eddy_c_line(w, "EDDY_POLL();");
  if (polls) eddy_c_close(w);
  g->frame = outer;
  g->work = outer_work;
}

static bool pops(const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_LIST_POP) return true;
    for (int i = 0; i < node->block_count; i++)
      if (pops(node->blocks[i])) return true;
  }
  return false;
}

/* A list that gains an item in each of a known number of trips gets its room at once, unless it
   may be a queue, which needs room only for what it holds. */
static void reserve_items(eddy_generator *g, const eddy_node *loop) {
  const eddy_block *body = loop->blocks[0];
  int64_t going;
  if (!eddy_constant_int(body->yields[0], &going) || loop->operands[0]->sizes[0] == INT64_MAX)
    return;
  if (pops(body)) return;
  EDDY_EACH_NODE (node, body)
    if (node->op == EDDY_OP_LIST_APPEND && node->operands[0]->block != body)
      eddy_c_line(&g->w, "run->services->list_reserve(run, %s, %s);",
                  eddy_c_of(g, node->operands[0]), eddy_c_of(g, loop->operands[0]));
}

void eddy_emit_loop(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  eddy_value *const *carried = node->blocks[0]->arguments + 1;
  const eddy_place *variables = declare_variables(g, carried, node->result_count);
  hand_over(g, node->block, carried, variables, node->operands + 2, node->result_count,
            2 * g->frame->position + 1);
  eddy_c_open(w, "if (%s && %s > 0)", eddy_c_of(g, node->operands[1]),
              eddy_c_of(g, node->operands[0]));
  reserve_items(g, node);
  const char *in_range = eddy_prove_ranges(g, node);
  if (in_range) {
    eddy_c_open(w, "if (%s)", in_range);
    g->has_element_loops = true;
    emit_trips(g, node, variables, false); /* which also forgets the proofs */
    eddy_c_close(w);
    eddy_c_open(w, "else");
  }
  emit_trips(g, node, variables, true);
  if (in_range) eddy_c_close(w);
  eddy_c_close(w);
  define_results(g, node, carried, variables);
}
