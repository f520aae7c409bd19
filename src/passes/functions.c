/* Inlining of functions that are called once, and lambda lifting of the rest.

   Lifting is the last pass. After it a function uses no value from outside but the handles of
   others, so the engines can give it a frame of its own. */
#include "passes/stages.h"

static bool inline_in(eddy_block *block, const int *uses) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) changed |= inline_in(node->blocks[i], uses);
    if (node->op != EDDY_OP_CALL) continue;
    const eddy_node *callee = eddy_callee_of(node);
    const eddy_value *handle = node->operands[0];
    changed |= handle->node && uses[handle->id] == 1 && !eddy_is_recursive(callee) &&
               eddy_inline_call(node);
  }
  return changed;
}

bool eddy_inline_single_calls(eddy_module *module) {
  bool changed = inline_in(module->body, eddy_count_uses(module));
  eddy_resolve_block(module->body);
  return changed;
}

typedef struct {
  eddy_node *node;
  eddy_value **captured; /* from outside, by it or by what it calls */
  int count;
} closure;

typedef struct {
  eddy_module *module;
  closure **by_handle, **closures, *current;
  int closure_count;
  eddy_value **stand_ins; /* by value, for the function in hand */
  bool grew;
} lifting;

static void find_functions(lifting *l, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) find_functions(l, node->blocks[i]);
    if (node->op != EDDY_OP_FUNCTION) continue;
    closure *found = l->by_handle[node->results[0]->id] = EDDY_NEW(&l->module->scratch, closure, 1);
    found->node = node;
    EDDY_PUSH(&l->module->scratch, l->closures, l->closure_count, found);
  }
}

static const closure *closure_of(const lifting *l, const eddy_node *call) {
  return l->by_handle[eddy_callee_of(call)->results[0]->id];
}

static bool is_outer(const lifting *l, const eddy_value *value) {
  return !eddy_block_contains(eddy_function_body(l->current->node), value->block);
}

/* Visits the uses in a block, but for handles and those within other functions. */
static void each_use(lifting *l, const eddy_block *block, void (*visit)(lifting *, eddy_value **)) {
  EDDY_EACH_NODE (node, block) {
    for (int i = node->op == EDDY_OP_CALL; i < node->operand_count; i++)
      visit(l, &node->operands[i]);
    for (int i = 0; i < eddy_arm_count(node); i++) each_use(l, node->blocks[i], visit);
  }
  for (int i = 0; i < block->yield_count; i++) visit(l, &block->yields[i]);
}

static void capture(lifting *l, eddy_value **use) {
  eddy_value *value = *use;
  if (!is_outer(l, value) || eddy_is_op(value, EDDY_OP_CONST)) return;
  for (int i = 0; i < l->current->count; i++)
    if (l->current->captured[i] == value) return;
  EDDY_PUSH(&l->module->scratch, l->current->captured, l->current->count, value);
  l->grew = true;
}

static void capture_for_calls(lifting *l, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; node->op == EDDY_OP_CALL && i < closure_of(l, node)->count; i++)
      capture(l, &closure_of(l, node)->captured[i]);
    for (int i = 0; i < eddy_arm_count(node); i++) capture_for_calls(l, node->blocks[i]);
  }
}

static void pass_captured(const lifting *l, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; node->op == EDDY_OP_CALL && i < closure_of(l, node)->count; i++)
      eddy_node_add_operand(l->module, node, closure_of(l, node)->captured[i]);
    for (int i = 0; i < node->block_count; i++) pass_captured(l, node->blocks[i]);
  }
}

/* What has no stand-in yet is a constant, which is made again. */
static void localise(lifting *l, eddy_value **use) {
  if (!is_outer(l, *use)) return;
  eddy_block *body = eddy_function_body(l->current->node);
  eddy_value **own = &l->stand_ins[(*use)->id];
  if (!*own || (*own)->block != body)
    eddy_node_clone((*use)->node, l->stand_ins, body, body->first);
  *use = *own;
}

bool eddy_lift_functions(eddy_module *module) {
  lifting l = {module, EDDY_NEW(&module->scratch, closure *, module->value_count),
               .stand_ins = EDDY_NEW(&module->scratch, eddy_value *, module->value_count)};
  find_functions(&l, module->body);
  for (int i = 0; i < l.closure_count; i++)
    each_use(&l, eddy_function_body((l.current = l.closures[i])->node), capture);
  while (l.grew) {
    l.grew = false;
    for (int i = 0; i < l.closure_count; i++)
      capture_for_calls(&l, eddy_function_body((l.current = l.closures[i])->node));
  }
  pass_captured(&l, module->body);
  for (int i = 0; i < l.closure_count; i++) {
    eddy_block *body = eddy_function_body((l.current = l.closures[i])->node);
    for (int k = 0; k < l.current->count; k++) {
      const eddy_value *value = l.current->captured[k];
      l.stand_ins[value->id] = eddy_block_add_argument(body, value->type);
    }
    each_use(&l, body, localise);
  }
  return l.closure_count > 0;
}
