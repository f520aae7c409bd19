/* Copy elision and dead store elimination, for arrays that a block makes and that no other name can
   reach. The last use of such an array need not copy it, and a store that nothing reads can go.
   Gradients leave both behind, since each rule is written without knowing what follows. */
#include "analysis/flow.h"
#include "passes/stages.h"

enum { MOST_BY_VALUE = 4096 }; /* bytes: lowering copies these for nothing, unless they change */

/* Of an array and its views. */
typedef struct {
  bool escapes;
  const eddy_node *last_reader, *last_user; /* the nodes of its own block, around any inner use */
} usage;

typedef struct {
  eddy_aliases aliases;
  usage *usages; /* by root */
  bool *is_past_reads;
  bool changed;
} analysis;

static usage *usage_of(const analysis *a, const eddy_value *value) {
  return &a->usages[eddy_root_of(value)->id];
}

static void note_flow(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)to;
  if (!eddy_has_flag(node, EDDY_VIEW)) usage_of(context, from)->escapes = true;
}

static void note_use(const analysis *a, const eddy_node *node, int index) {
  const eddy_value *root = eddy_root_of(node->operands[index]);
  usage *found = &a->usages[root->id];
  bool reads = index || node->op != EDDY_OP_STORE;
  found->escapes |=
      node->op == EDDY_OP_SAME || node->op == EDDY_OP_CALL || node->op == EDDY_OP_CHECK;
  for (; node->block != root->block; node = node->block->owner)
    found->escapes |= node->block->owner->op == EDDY_OP_FUNCTION;
  found->last_user = node;
  if (reads) found->last_reader = node;
}

static void note_uses(const analysis *a, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->operand_count; i++)
      if (eddy_is_array(node->operands[i]->type)) note_use(a, node, i);
    for (int i = 0; i < node->block_count; i++) note_uses(a, node->blocks[i]);
  }
  for (int i = 0; i < block->yield_count; i++) usage_of(a, block->yields[i])->escapes = true;
}

static bool is_private(const analysis *a, const eddy_value *root, const eddy_block *block) {
  return root->block == block && root->node && eddy_has_flag(root->node, EDDY_FRESH) &&
         eddy_is_array(root->type) && !a->usages[root->id].escapes;
}

static bool can_move(const analysis *a, const eddy_node *copy) {
  const eddy_value *x = copy->operands[0], *result = copy->results[0];
  if (!is_private(a, x, copy->block) || a->usages[x->id].last_user != copy) return false;
  int64_t count = eddy_constant_count(x);
  return count < 0 || count > MOST_BY_VALUE / eddy_dtypes[x->type.dtype].size ||
         eddy_is_immutable(&a->aliases, x) == eddy_is_immutable(&a->aliases, result);
}

/* Whether a store to this array or view cannot fail for being read-only. */
static bool is_writable(const eddy_value *value) {
  for (; eddy_has_flag(value->node, EDDY_VIEW); value = value->node->operands[0])
    if (value->node->op != EDDY_OP_PICK && value->node->op != EDDY_OP_SLICE) return false;
  return true;
}

static bool is_dead_store(const analysis *a, const eddy_node *store) {
  const eddy_value *target = store->operands[0], *source = store->operands[1];
  const eddy_value *root = eddy_root_of(target);
  return is_private(a, root, store->block) && is_writable(target) &&
         (a->is_past_reads[root->id] || !a->usages[root->id].last_reader) &&
         (eddy_is_scalar(source->type) || eddy_same_sizes(source, target));
}

static void note_last_reads(const analysis *a, const eddy_node *node) {
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *root = eddy_root_of(node->operands[i]);
    if (a->usages[root->id].last_reader == node) a->is_past_reads[root->id] = true;
  }
}

static void elide_in(analysis *a, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) elide_in(a, node->blocks[i]);
    note_last_reads(a, node);
    if (node->op == EDDY_OP_COPY && can_move(a, node))
      eddy_replace(node->results[0], node->operands[0]);
    else if (node->op != EDDY_OP_STORE || !is_dead_store(a, node))
      continue;
    eddy_node_unlink(node);
    a->changed = true;
  }
}

bool eddy_elide_copies(eddy_module *module) {
  eddy_arena *arena = &module->scratch;
  analysis a = {eddy_find_aliases(module), EDDY_NEW(arena, usage, module->value_count),
                EDDY_NEW(arena, bool, module->value_count), false};
  eddy_visit_flows(module->body, note_flow, &a);
  note_uses(&a, module->body);
  elide_in(&a, module->body);
  eddy_resolve_block(module->body);
  return a.changed;
}
