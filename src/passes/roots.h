/* What eddy_functionalize rests on. A root is an array or list that is no certain view of another:
   a new one, a parameter, an item of a list, or what paths have joined. */
#ifndef EDDY_PASSES_ROOTS_H
#define EDDY_PASSES_ROOTS_H

#include "passes/alias.h"

/* Whether the node's result always shares the memory of its first operand. */
static inline bool eddy_always_views(const eddy_node *node) {
  return eddy_has_flag(node, EDDY_VIEW) && eddy_is_array(node->operands[0]->type) &&
         (node->op != EDDY_OP_RESHAPE || node->operands[0]->dense);
}

static inline eddy_value *eddy_root(eddy_value *value) {
  while (value->node && eddy_always_views(value->node)) value = value->node->operands[0];
  return value;
}

/* Fails at a write that the caller could see, or that could be read through another root than its
   own. Runs under EDDY_PROTECT. */
eddy_status eddy_check_roots(eddy_module *module, const eddy_aliases *aliases);

#endif
