/* Dead code elimination, by marking and sweeping. It removes all that no effect, check or result
   needs, carried values included. */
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
  if (node->op == EDDY_OP_WHILE) {
    need(l, eddy_loop_limit(node));
    need(l, eddy_loop_starts(node));
    need(l, eddy_loop_goes_on(node));
  } else {
    for (int i = 0; i < node->operand_count; i++) need(l, node->operands[i]);
  }
}

/* A loop that may never end has to stay: not ending is its effect. */
static bool has_own_effect(const eddy_node *node) {
  if (node->op == EDDY_OP_WHILE) return eddy_is_int(eddy_loop_limit(node), INT64_MAX);
  if (eddy_is_tape_read(node)) return false;
  if (node->op == EDDY_OP_FUNCTION) return false;
  return node->op != EDDY_OP_SWITCH && (node->may_fail || !eddy_is_pure(node));
}

static bool need_effects(liveness *l, const eddy_block *block);

/* The body of the program, or of a function, whose calls are what has effects. */
static void need_all_of(liveness *l, const eddy_block *body) {
  need_effects(l, body);
  for (int i = 0; i < body->yield_count; i++) need(l, body->yields[i]);
}

static bool need_effects(liveness *l, const eddy_block *block) {
  bool found = false;
  EDDY_EACH_NODE (node, block) {
    bool has_effect = has_own_effect(node);
    for (int i = 0; i < eddy_arm_count(node); i++) has_effect |= need_effects(l, node->blocks[i]);
    if (node->op == EDDY_OP_FUNCTION) need_all_of(l, eddy_function_body(node));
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
  if (node->op == EDDY_OP_SWITCH || node->op == EDDY_OP_TRY) {
    int i = position_in(node->results, value);
    for (int k = 0; k < 2; k++) need(l, node->blocks[k]->yields[i]);
  } else if (node->op == EDDY_OP_WHILE && value != eddy_loop_trip(node)) {
    int i = position_in(value->node ? node->results : eddy_loop_carried(node), value);
    need(l, eddy_loop_carried(node)[i]);
    need(l, eddy_loop_nexts(node)[i]);
    need(l, eddy_loop_firsts(node)[i]);
  }
}

static void remove_dead_results(liveness *l, eddy_node *node) {
  bool is_loop = node->op == EDDY_OP_WHILE;
  int kept = 0;
  for (int i = 0; i < node->result_count; i++) {
    if (!l->is_live[(is_loop ? eddy_loop_carried(node) : node->results)[i]->id]) continue;
    node->results[kept] = node->results[i];
    for (int k = 0; k < node->block_count; k++)
      eddy_yielded_values(node, k)[kept] = eddy_yielded_values(node, k)[i];
    if (is_loop) {
      eddy_loop_carried(node)[kept] = eddy_loop_carried(node)[i];
      eddy_loop_firsts(node)[kept] = eddy_loop_firsts(node)[i];
    }
    kept++;
  }
  int removed = node->result_count - kept;
  l->changed |= removed > 0;
  node->result_count = kept;
  for (int k = 0; k < node->block_count; k++) node->blocks[k]->yield_count -= removed;
  if (is_loop) {
    eddy_loop_body(node)->argument_count -= removed;
    node->operand_count -= removed;
  }
}

/* Returns whether anything with an effect is left. */
static bool sweep(liveness *l, eddy_block *block) {
  bool found = false;
  EDDY_EACH_NODE (node, block) {
    bool stays = has_own_effect(node);
    for (int i = 0; i < node->block_count; i++)
      stays |= sweep(l, node->blocks[i]) && i < eddy_arm_count(node);
    found |= stays;
    for (int i = 0; i < node->result_count; i++) stays |= l->is_live[node->results[i]->id];
    if (!stays)
      eddy_node_unlink(node);
    else if (eddy_arm_count(node))
      remove_dead_results(l, node);
    l->changed |= !stays;
  }
  return found;
}

bool eddy_remove_dead_code(eddy_module *module) {
  liveness l = {.arena = &module->scratch,
                .is_live = EDDY_NEW(&module->scratch, bool, module->value_count)};
  need_all_of(&l, module->body);
  for (int i = 0; i < l.pending_count; i++) need_sources(&l, l.pending[i]);
  sweep(&l, module->body);
  return l.changed;
}
