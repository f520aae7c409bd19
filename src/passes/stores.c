/* Store predication. It turns `x[...] = where(mask, value, x)` into a masked store, if x may be the
   caller's. The two differ only for another thread, which may own the elements that the mask leaves
   out. */
#include "passes/stages.h"

typedef struct {
  eddy_aliases aliases;
  const int *uses;
  bool *is_callers; /* by group */
} analysis;

static bool is_masked(const analysis *a, const eddy_node *store) {
  const eddy_value *target = store->operands[0], *source = store->operands[1];
  const eddy_node *select = source->node;
  if (!eddy_is_op(source, EDDY_OP_SELECT) || select->operands[2] != target ||
      !eddy_is_array(select->operands[0]->type) || select->block != store->block ||
      !a->is_callers[eddy_group(&a->aliases, target)])
    return false;
  return eddy_is_pure_between(select, store);
}

static eddy_value *apart_from(const analysis *a, eddy_builder *b, eddy_value *value,
                              const eddy_value *target) {
  bool may_overlap = eddy_is_array(value->type) &&
                     eddy_group(&a->aliases, value) == eddy_group(&a->aliases, target);
  return may_overlap ? EDDY_EMIT(b, COPY, EDDY_OPERANDS(value)) : value;
}

static bool mask_stores(const analysis *a, eddy_block *block) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) changed |= mask_stores(a, node->blocks[i]);
    if (node->op != EDDY_OP_STORE || !is_masked(a, node)) continue;
    eddy_builder b = eddy_builder_before(node);
    eddy_value *target = node->operands[0], *source = node->operands[1];
    eddy_value *mask = apart_from(a, &b, source->node->operands[0], target);
    eddy_value *value = apart_from(a, &b, source->node->operands[1], target);
    EDDY_EMIT(&b, STORE_WHERE, EDDY_OPERANDS(target, value, mask));
    if (a->uses[source->id] == 1) eddy_node_unlink(source->node); /* the store has its checks */
    eddy_node_unlink(node);
    changed = true;
  }
  return changed;
}

bool eddy_mask_stores(eddy_module *module) {
  analysis a = {eddy_find_aliases(module), eddy_count_uses(module),
                EDDY_NEW(&module->scratch, bool, module->value_count)};
  for (int i = 0; i < module->body->argument_count; i++)
    a.is_callers[eddy_group(&a.aliases, module->body->arguments[i])] = true;
  return mask_stores(&a, module->body);
}
