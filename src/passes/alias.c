#include "passes/alias.h"

#include "base/sets.h"
#include "ir/flow.h"
#include "passes/passes.h"
#include "passes/stages.h"

typedef struct source {
  const eddy_value *value;
  struct source *next;
} source;

typedef struct {
  eddy_arena *arena;
  int *groups;
  source **sources; /* by value: what flows into it */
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

static void mark_returned(const graph *g, const eddy_module *module, bool *returned) {
  const eddy_block *body = module->body;
  const eddy_value **pending = NULL;
  int count = 0;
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
  graph g = {arena, eddy_sets_create(arena, count), EDDY_NEW(arena, source *, count)};
  eddy_visit_flows(module->body, add_flow, &g);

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

static void mark_scanned(const eddy_aliases *aliases, const eddy_block *block, bool *is_scanned) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->operand_count; i++) {
      const eddy_value *operand = node->operands[i];
      bool is_target = i == 0 && node->op == EDDY_OP_STORE;
      if (eddy_is_array(operand->type) || node->op == EDDY_OP_LIST_JOIN)
        is_scanned[eddy_group(aliases, operand)] |=
            eddy_reads_memory(node, i) && !is_target && node->op != EDDY_OP_ITEM && !node->block_count;
    }
    for (int i = 0; i < node->block_count; i++) mark_scanned(aliases, node->blocks[i], is_scanned);
  }
}

void eddy_find_parameter_uses(eddy_module *module, bool *out_written, bool *out_scanned) {
  bool overlap = module->arguments_overlap;
  module->arguments_overlap = false;
  eddy_aliases aliases = eddy_find_aliases(module);
  module->arguments_overlap = overlap;
  bool *is_scanned = EDDY_NEW(&module->scratch, bool, module->value_count);
  mark_scanned(&aliases, module->body, is_scanned);
  for (int i = 0; i < module->body->argument_count; i++) {
    const eddy_value *parameter = module->body->arguments[i];
    out_written[i] = !eddy_is_immutable(&aliases, parameter);
    if (out_scanned) out_scanned[i] = is_scanned[eddy_group(&aliases, parameter)];
  }
}
