/* Removes all that no effect, check or result needs, carried values included. */
#include "passes/stages.h"

typedef struct {
  eddy_arena *arena;
  bool *is_live; /* by value */
  const eddy_value **pending;
  int pending_count;
  bool changed;
} liveness;

static void need(liveness *l, const eddy_value *value) {
  if (l->is_live[value->id]) return;
  l->is_live[value->id] = true;
  EDDY_PUSH(l->arena, l->pending, l->pending_count, value);
}

/* What it takes to run a node, whichever of its results are used. */
static void need_node(liveness *l, const eddy_node *node) {
  int count = node->op == EDDY_OP_WHILE ? 2 : node->operand_count;
  for (int i = 0; i < count; i++) need(l, node->operands[i]);
  if (node->op == EDDY_OP_WHILE) need(l, node->blocks[0]->yields[0]);
}

/* A loop that may never end has to stay: not ending is its effect. */
static bool has_own_effect(const eddy_node *node) {
  int64_t limit;
  if (node->op == EDDY_OP_WHILE)
    return eddy_constant_int(node->operands[0], &limit) && limit == INT64_MAX;
  if (node->op == EDDY_OP_LIST_GET && node->attr_count) return false; /* a tape's read */
  return node->op != EDDY_OP_SWITCH && (node->may_fail || !eddy_is_pure(node));
}

static bool need_effects(liveness *l, const eddy_block *block) {
  bool found = false;
  EDDY_EACH_NODE (node, block) {
    bool has_effect = has_own_effect(node);
    for (int i = 0; i < node->block_count; i++) has_effect |= need_effects(l, node->blocks[i]);
    if (has_effect) need_node(l, node);
    found |= has_effect;
  }
  return found;
}

static int position_in(eddy_value *const *values, const eddy_value *value) {
  int position = 0;
  while (values[position] != value) position++;
  return position;
}

static void need_sources(liveness *l, const eddy_value *value) {
  const eddy_node *node = value->node ? value->node : value->block->owner;
  if (!node) return;
  need_node(l, node);
  if (node->op == EDDY_OP_SWITCH) {
    int i = position_in(node->results, value);
    for (int k = 0; k < 2; k++) need(l, node->blocks[k]->yields[i]);
  } else if (node->op == EDDY_OP_WHILE) {
    const eddy_block *body = node->blocks[0];
    int i =
        value->node ? position_in(node->results, value) + 1 : position_in(body->arguments, value);
    if (!i) return;
    need(l, body->arguments[i]);
    need(l, body->yields[i]);
    need(l, node->operands[i + 1]);
  }
}

static void remove_dead_results(liveness *l, eddy_node *node) {
  int kept = 0, hidden = node->op == EDDY_OP_WHILE;
  eddy_block *body = node->blocks[0];
  for (int i = 0; i < node->result_count; i++) {
    if (!l->is_live[(hidden ? body->arguments[i + 1] : node->results[i])->id]) continue;
    node->results[kept] = node->results[i];
    for (int k = 0; k < node->block_count; k++)
      node->blocks[k]->yields[kept + hidden] = node->blocks[k]->yields[i + hidden];
    if (hidden) {
      body->arguments[kept + 1] = body->arguments[i + 1];
      node->operands[kept + 2] = node->operands[i + 2];
    }
    kept++;
  }
  l->changed |= kept < node->result_count;
  node->result_count = kept;
  for (int k = 0; k < node->block_count; k++) node->blocks[k]->yield_count = kept + hidden;
  if (hidden) {
    body->argument_count = kept + 1;
    node->operand_count = kept + 2;
  }
}

/* Returns whether anything with an effect is left. */
static bool sweep(liveness *l, eddy_block *block) {
  bool found = false;
  EDDY_EACH_NODE (node, block) {
    bool stays = has_own_effect(node);
    for (int i = 0; i < node->block_count; i++) stays |= sweep(l, node->blocks[i]);
    found |= stays;
    for (int i = 0; i < node->result_count; i++) stays |= l->is_live[node->results[i]->id];
    if (!stays)
      eddy_node_unlink(node);
    else if (node->block_count)
      remove_dead_results(l, node);
    l->changed |= !stays;
  }
  return found;
}

bool eddy_remove_dead_code(eddy_module *module) {
  liveness l = {.arena = &module->scratch,
                .is_live = EDDY_NEW(&module->scratch, bool, module->value_count)};
  need_effects(&l, module->body);
  for (int i = 0; i < module->body->yield_count; i++) need(&l, module->body->yields[i]);
  for (int i = 0; i < l.pending_count; i++) need_sources(&l, l.pending[i]);
  sweep(&l, module->body);
  return l.changed;
}
