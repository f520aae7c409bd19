/* Peephole rules for gathers and scatters, which undo what Python's spelling of them adds. */
#include "passes/stages.h"

enum { LOOK_BACK = 32 };

static bool is_stable(const eddy_aliases *aliases, const eddy_value *value) {
  return value->id < aliases->count && eddy_is_immutable(aliases, value);
}

/* x[p // n, p % n], as a mask of two axes gives it, is x[p] with those axes as one. */
static bool merge_axes(const eddy_aliases *aliases, eddy_node *node) {
  int first = eddy_first_index(node);
  eddy_value **in = node->operands, *x = in[0];
  if (node->operand_count < first + 2 || !x->dense ||
      !eddy_is_op(in[first], EDDY_OP_FLOOR_DIVIDE) || !eddy_is_op(in[first + 1], EDDY_OP_REMAINDER))
    return false;
  eddy_value *const *row = in[first]->node->operands, *const *column =
                                                          in[first + 1]->node->operands;
  const eddy_value *positions = row[0];
  while (eddy_is_op(positions, EDDY_OP_FLOOR_DIVIDE)) positions = positions->node->operands[0];
  if (!eddy_is_op(positions, EDDY_OP_NONZERO) || row[0] != column[0] || row[1] != column[1] ||
      !eddy_is_scalar(row[1]->type) || row[1]->sizes[0] != x->sizes[1] ||
      !is_stable(aliases, row[0]) || !is_stable(aliases, in[first]) ||
      !is_stable(aliases, in[first + 1]))
    return false;
  eddy_builder b = eddy_builder_before(node);
  eddy_value *operands[EDDY_MAX_RANK + 1] = {x};
  for (int axis = 1; axis < x->type.rank; axis++) {
    if (axis > 1 && x->sizes[axis] <= 0) return false;
    operands[axis] = eddy_build_int(&b, axis > 1 ? x->sizes[axis] : -1);
  }
  in[0] =
      EDDY_EMIT(&b, RESHAPE, .operands = operands, .operand_count = x->type.rank, EDDY_ATTRS(0));
  in[first] = row[0];
  node->operand_count--;
  for (int i = first + 1; i < node->operand_count; i++) in[i] = in[i + 1];
  return true;
}

static bool uses(const eddy_node *node, const eddy_value *value) {
  for (int i = 0; i < node->operand_count; i++)
    if (node->operands[i] == value) return true;
  return false;
}

/* `x[i] += v` stores the sum into what it gathered. If nothing else has seen that array, the two
   change names instead, and the gather can fuse. */
static bool skip_store(const int *counts, int known, eddy_node *store) {
  eddy_value *old = store->operands[0], *updated = store->operands[1];
  eddy_node *gather = old->node, *update = store->previous;
  if (!eddy_is_op(old, EDDY_OP_GATHER) || !update || updated->node != update ||
      !eddy_has_flag(update, EDDY_EACH) || updated->id >= known || counts[updated->id] != 1 ||
      !eddy_same_sizes(old, updated))
    return false;
  eddy_node *between = update->previous;
  for (int i = 0; between != gather; i++, between = between->previous)
    if (!between || i == LOOK_BACK || between->block_count ||
        eddy_has_flag(between, EDDY_TRANSFERS) ||
        (uses(between, old) && between->op != EDDY_OP_SIZE))
      return false;
  for (eddy_node *node = gather; node != store; node = node->next)
    for (int i = 0; i < node->operand_count; i++)
      if (node->operands[i] == old) node->operands[i] = updated;
  gather->results[0] = updated;
  updated->node = gather;
  update->results[0] = old;
  old->node = update;
  eddy_node_unlink(store);
  return true;
}

static bool simplify_in(const eddy_aliases *aliases, const int *counts, eddy_block *block) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++)
      changed |= simplify_in(aliases, counts, node->blocks[i]);
    if (node->op == EDDY_OP_STORE) changed |= skip_store(counts, aliases->count, node);
    if (node->op == EDDY_OP_GATHER || node->op == EDDY_OP_SCATTER)
      while (merge_axes(aliases, node)) changed = true;
  }
  return changed;
}

bool eddy_simplify_indexing(eddy_module *module) {
  eddy_aliases aliases = eddy_find_aliases(module);
  return simplify_in(&aliases, eddy_count_uses(module), module->body);
}
