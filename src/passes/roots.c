/* Flow-sensitive alias analysis. It follows which roots may share memory at each point, through
   loops to a fixed point. A write makes the others that it may reach stale, and a stale root must
   not be read. Groups of aliases are too coarse for this: two buffers that swap at each trip are
   one group, but never overlap.

   A list has two locations: the list itself, and the arrays that it holds. */
#include "passes/roots.h"

#include <string.h>

typedef struct {
  uint64_t *shares;        /* a row of bits for each location; symmetric, and not reflexive */
  const eddy_node **stale; /* by location: a write that it has missed */
} state;

typedef struct {
  int to, from;
} move;

typedef struct {
  eddy_arena *arena;
  const eddy_aliases *aliases;
  int *locations; /* by value: the location of its elements, or -1; a list itself has the next */
  int location_count, parameter_locations;
  size_t words;  /* in a row */
  state *heads;  /* by the value that counts a loop's trips */
  state *spares; /* by depth */
  state before;  /* for `assign` */
} analysis;

static void give_location(analysis *a, eddy_value *value) {
  bool has_location = !eddy_is_immutable(a->aliases, value) && eddy_certain_root_of(value) == value;
  a->locations[value->id] = has_location ? a->location_count : -1;
  if (has_location) a->location_count += 1 + eddy_is_list(value->type);
}

static void give_locations(analysis *a, const eddy_block *block) {
  for (int i = 0; i < block->argument_count; i++) give_location(a, block->arguments[i]);
  if (!block->parent) a->parameter_locations = a->location_count;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) give_locations(a, node->blocks[i]);
    for (int i = 0; i < node->result_count; i++) give_location(a, node->results[i]);
  }
}

static int location_of(const analysis *a, eddy_value *value) {
  return a->locations[eddy_certain_root_of(value)->id];
}

static state *ready(const analysis *a, state *s) {
  if (!s->shares)
    *s = (state){EDDY_NEW(a->arena, uint64_t, a->words * a->location_count),
                 EDDY_NEW(a->arena, const eddy_node *, a->location_count)};
  return s;
}

static void copy_state(const analysis *a, state *to, const state *from) {
  memcpy(ready(a, to)->shares, from->shares, a->words * a->location_count * sizeof(uint64_t));
  for (int p = 0; p < a->location_count; p++) to->stale[p] = from->stale[p];
}

/* Returns whether `to` has grown. */
static bool join_state(const analysis *a, state *to, const state *from) {
  bool grew = false;
  for (size_t i = 0; i < a->words * a->location_count; i++) {
    grew |= (from->shares[i] & ~to->shares[i]) != 0;
    to->shares[i] |= from->shares[i];
  }
  for (int p = 0; p < a->location_count; p++) {
    grew |= from->stale[p] && !to->stale[p];
    if (!to->stale[p]) to->stale[p] = from->stale[p];
  }
  return grew;
}

static bool may_share(const analysis *a, const state *s, int p, int q) {
  return p == q || (s->shares[p * a->words + q / 64] >> q % 64 & 1);
}

static void set_shared(const analysis *a, state *s, int p, int q, bool is_shared) {
  if (p == q || may_share(a, s, p, q) == is_shared) return;
  s->shares[p * a->words + q / 64] ^= (uint64_t)1 << q % 64;
  s->shares[q * a->words + p / 64] ^= (uint64_t)1 << p % 64;
}

static void renew(const analysis *a, state *s, const eddy_value *value) {
  int first = a->locations[value->id];
  for (int p = first; first >= 0 && p <= first + eddy_is_list(value->type); p++) {
    s->stale[p] = NULL;
    for (int q = 0; q < a->location_count; q++) set_shared(a, s, p, q, false);
  }
}

/* All at once, since a loop's next values may be its present ones in another order. */
static void assign(analysis *a, state *s, eddy_value *const *to, eddy_value *const *from,
                   int count) {
  move *moves = NULL;
  int move_count = 0;
  for (int i = 0; i < count; i++) {
    move m = {a->locations[to[i]->id], location_of(a, from[i])};
    if (m.to < 0 || m.from < 0) continue;
    EDDY_PUSH(a->arena, moves, move_count, m);
    if (eddy_is_list(to[i]->type))
      EDDY_PUSH(a->arena, moves, move_count, (move){m.to + 1, m.from + 1});
  }
  if (!move_count) return;
  copy_state(a, &a->before, s);
  for (const move *m = moves; m < moves + move_count; m++) {
    s->stale[m->to] = a->before.stale[m->from];
    for (int q = 0; q < a->location_count; q++)
      set_shared(a, s, m->to, q, may_share(a, &a->before, m->from, q));
  }
  for (const move *m = moves; m < moves + move_count; m++)
    for (const move *other = moves; other < m; other++)
      set_shared(a, s, m->to, other->to, may_share(a, &a->before, m->from, other->from));
}

static eddy_status check_read(const analysis *a, const state *s, eddy_value *value, eddy_loc loc) {
  int location = location_of(a, value);
  if (location < 0) return EDDY_OK;
  const eddy_node *missed = s->stale[location];
  if (!missed && eddy_is_list(value->type)) missed = s->stale[location + 1];
  if (!missed) return EDDY_OK;
  return eddy_fail(EDDY_UNSUPPORTED, missed->loc,
                   "ONNX has no shared memory, and what changes here may be read under another "
                   "name %s; change a copy instead",
                   loc.file ? eddy_arena_printf(a->arena, "at line %d", loc.line) : "as a result");
}

static eddy_status record_write(const analysis *a, state *s, const eddy_node *node) {
  eddy_value *target = node->operands[0];
  int contents = location_of(a, target), location = contents + eddy_is_list(target->type);
  for (int q = 0; q < a->location_count; q++) {
    if (!may_share(a, s, location, q)) continue;
    if (q < a->parameter_locations)
      return eddy_fail(EDDY_UNSUPPORTED, node->loc,
                       "an ONNX model cannot change its inputs or keep state; change a copy, and "
                       "return it");
    if (q != location && !s->stale[q]) s->stale[q] = node;
  }
  int item = eddy_has_flag(node, EDDY_HOLDS) ? location_of(a, eddy_held_item(node)) : -1;
  for (int q = 0; item >= 0 && q < a->location_count; q++)
    if (may_share(a, s, item, q)) set_shared(a, s, contents, q, true);
  return EDDY_OK;
}

static eddy_status follow_block(analysis *a, state *s, const eddy_block *block);

/* The state at a loop's head is kept, so that nested loops do not cost 2^depth passes. */
static eddy_status follow_loop(analysis *a, state *s, const eddy_node *node) {
  const eddy_block *body = eddy_loop_body(node);
  state *head = ready(a, &a->heads[eddy_loop_trip(node)->id]);
  assign(a, s, eddy_loop_carried(node), eddy_loop_firsts(node), node->result_count);
  join_state(a, head, s);
  do {
    copy_state(a, s, head);
    EDDY_TRY(follow_block(a, s, body));
    assign(a, s, eddy_loop_carried(node), eddy_loop_nexts(node), node->result_count);
  } while (join_state(a, head, s));
  copy_state(a, s, head);
  assign(a, s, node->results, eddy_loop_carried(node), node->result_count);
  return EDDY_OK;
}

static eddy_status follow_switch(analysis *a, state *s, const eddy_node *node) {
  state *arms[] = {s, &a->spares[node->block->depth]};
  copy_state(a, arms[1], s);
  for (int k = 0; k < 2; k++) {
    EDDY_TRY(follow_block(a, arms[k], node->blocks[k]));
    assign(a, arms[k], node->results, node->blocks[k]->yields, node->result_count);
  }
  join_state(a, s, arms[1]);
  return EDDY_OK;
}

static eddy_status follow_node(analysis *a, state *s, const eddy_node *node) {
  if (node->op == EDDY_OP_WHILE) return follow_loop(a, s, node);
  if (node->op == EDDY_OP_SWITCH) return follow_switch(a, s, node);
  if (eddy_always_views(node) || eddy_has_flag(node, EDDY_SHAPE)) return EDDY_OK;
  for (int i = 0; i < node->operand_count; i++)
    EDDY_TRY(check_read(a, s, node->operands[i], node->loc));
  if (eddy_has_flag(node, EDDY_WRITES)) EDDY_TRY(record_write(a, s, node));
  for (int i = 0; i < node->result_count; i++) renew(a, s, node->results[i]);
  if (eddy_has_flag(node, EDDY_VIEW | EDDY_TAKES)) assign(a, s, node->results, node->operands, 1);
  return EDDY_OK;
}

static eddy_status follow_block(analysis *a, state *s, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) EDDY_TRY(follow_node(a, s, node));
  return EDDY_OK;
}

eddy_status eddy_check_roots(eddy_module *module, const eddy_aliases *aliases) {
  eddy_arena *arena = &module->scratch;
  const eddy_block *body = module->body;
  analysis a = {.arena = arena,
                .aliases = aliases,
                .locations = EDDY_NEW(arena, int, module->value_count),
                .heads = EDDY_NEW(arena, state, module->value_count),
                .spares = EDDY_NEW(arena, state, EDDY_MAX_NESTING + 1)};
  give_locations(&a, body);
  a.words = (size_t)a.location_count / 64 + 1;
  state s = {0};
  EDDY_TRY(follow_block(&a, ready(&a, &s), body));
  for (int i = 0; i < body->yield_count; i++)
    EDDY_TRY(check_read(&a, &s, body->yields[i], EDDY_NOWHERE));
  return EDDY_OK;
}
