/* Alias analysis by union-find over value flows, and queries that refine it for views. */
#include "analysis/alias.h"

#include "analysis/flow.h"
#include "base/sets.h"

typedef struct source {
  const eddy_value *value;
  struct source *next;
} source;

typedef struct {
  eddy_arena *arena;
  int *groups;
  source **sources; /* by value: what flows into it */
  eddy_value *host; /* into which flows all that callbacks are given; or NULL */
} graph;

static void add_source(graph *g, const eddy_value *from, const eddy_value *to) {
  source *edge = EDDY_NEW(g->arena, source, 1);
  *edge = (source){from, g->sources[to->id]};
  g->sources[to->id] = edge;
}

static void add_flow(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)node;
  graph *g = context;
  eddy_sets_unite(g->groups, from->id, to->id);
  add_source(g, from, to);
  /* What is put into a list under one name is in it under every other. */
  if (eddy_is_list(from->type) && eddy_is_list(to->type)) add_source(g, to, from);
}

/* All that callbacks reach is one group, which the caller's arrays are in too. */
static void share_with_host(graph *g, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) share_with_host(g, node->blocks[i]);
    if (node->op != EDDY_OP_CALLBACK) continue;
    const eddy_block *body = block->module->body;
    for (int i = 0; !g->host && i < body->argument_count; i++)
      if (body->arguments[i]->type.kind == EDDY_ARRAY)
        eddy_sets_unite(g->groups, body->arguments[i]->id, node->operands[0]->id);
    if (g->host) add_flow(g, node, g->host, node->operands[0]);
    g->host = node->operands[0];
  }
}

static void mark_returned(const graph *g, const eddy_module *module, bool *returned) {
  const eddy_block *body = module->body;
  const eddy_value **pending = NULL;
  int count = 0;
  if (g->host) EDDY_PUSH(g->arena, pending, count, g->host);
  for (int i = 0; i < body->yield_count; i++) EDDY_PUSH(g->arena, pending, count, body->yields[i]);
  for (int i = 0; i < body->argument_count; i++)
    if (eddy_is_list(body->arguments[i]->type))
      EDDY_PUSH(g->arena, pending, count, body->arguments[i]);
  for (int i = 0; i < count; i++) {
    if (returned[pending[i]->id]) continue;
    returned[pending[i]->id] = true;
    for (const source *edge = g->sources[pending[i]->id]; edge; edge = edge->next)
      EDDY_PUSH(g->arena, pending, count, edge->value);
  }
}

static void mark_effects(eddy_aliases *aliases, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_has_flag(node, EDDY_WRITES)) {
      const eddy_value *target = node->operands[0];
      bool *written =
          eddy_is_list(target->type) ? aliases->items_written : aliases->elements_written;
      written[eddy_group(aliases, target)] = true;
    }
    for (int i = 0; node->op == EDDY_OP_SAME && i < 2; i++)
      aliases->compared[eddy_group(aliases, node->operands[i])] = true;
    for (int i = 0; i < node->block_count; i++) mark_effects(aliases, node->blocks[i]);
  }
}

eddy_aliases eddy_find_aliases(eddy_module *module) {
  eddy_arena *arena = &module->scratch;
  int count = module->value_count;
  graph g = {arena, eddy_sets_create(arena, count), EDDY_NEW(arena, source *, count), NULL};
  eddy_visit_flows(module->body, add_flow, &g);
  share_with_host(&g, module->body);

  const eddy_value *previous = NULL;
  for (int i = 0; module->arguments_overlap && i < module->body->argument_count; i++) {
    const eddy_value *parameter = module->body->arguments[i];
    if (eddy_is_scalar(parameter->type)) continue;
    if (previous) eddy_sets_unite(g.groups, previous->id, parameter->id);
    previous = parameter;
  }

  eddy_aliases aliases = {g.groups,
                          EDDY_NEW(arena, bool, count),
                          EDDY_NEW(arena, bool, count),
                          EDDY_NEW(arena, bool, count),
                          EDDY_NEW(arena, bool, count),
                          count};
  mark_effects(&aliases, module->body);
  mark_returned(&g, module, aliases.returned);
  return aliases;
}

int eddy_group(const eddy_aliases *aliases, const eddy_value *value) {
  return eddy_sets_find(aliases->groups, value->id);
}

bool eddy_is_immutable(const eddy_aliases *aliases, const eddy_value *value) {
  if (eddy_is_scalar(value->type)) return true;
  int group = eddy_group(aliases, value);
  return !aliases->elements_written[group] &&
         !(eddy_is_list(value->type) && aliases->items_written[group]);
}

bool eddy_is_anonymous(const eddy_aliases *aliases, const eddy_value *value) {
  if (eddy_is_scalar(value->type)) return true;
  return eddy_is_immutable(aliases, value) && !aliases->returned[value->id] &&
         !aliases->compared[eddy_group(aliases, value)];
}

const eddy_value *eddy_root_of(const eddy_value *value) {
  while (value->node && eddy_has_flag(value->node, EDDY_VIEW)) value = value->node->operands[0];
  return value;
}

const eddy_node *eddy_positions_behind(const eddy_aliases *aliases, const eddy_value *indices) {
  const eddy_node *maker = eddy_root_of(indices)->node;
  bool gives_positions = maker && eddy_has_flag(maker, EDDY_GIVES_POSITIONS);
  return gives_positions && eddy_is_immutable(aliases, indices) ? maker : NULL;
}

/* Whether `root` was allocated apart from `other`, or after that was given to its block. */
static bool is_newer(const eddy_value *root, const eddy_value *other) {
  return root->node && eddy_has_flag(root->node, EDDY_FRESH) &&
         (other->node ? eddy_has_flag(other->node, EDDY_FRESH)
                      : eddy_block_contains(other->block, root->block));
}

bool eddy_may_overlap(const eddy_aliases *aliases, const eddy_value *a, const eddy_value *b) {
  if (eddy_group(aliases, a) != eddy_group(aliases, b)) return false;
  a = eddy_root_of(a);
  b = eddy_root_of(b);
  return a == b || !(is_newer(a, b) || is_newer(b, a));
}

bool eddy_are_aligned(const eddy_value *a, const eddy_value *b) {
  if (a == b) return true;
  const eddy_node *x = a->node, *y = b->node;
  if (!x || !y || x->op != y->op || (x->op != EDDY_OP_PICK && x->op != EDDY_OP_SLICE) ||
      eddy_axis_of(x) != eddy_axis_of(y))
    return false;
  /* Two rows are one and the same, or apart. */
  for (int i = 1; x->op == EDDY_OP_SLICE && i < x->operand_count; i++)
    if (x->operands[i] != y->operands[i]) return false;
  return eddy_are_aligned(x->operands[0], y->operands[0]);
}
