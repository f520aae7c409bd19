/* Side-effect analysis and use counts: what a node reads and changes, and who needs a value. */
#ifndef EDDY_ANALYSIS_EFFECTS_H
#define EDDY_ANALYSIS_EFFECTS_H

#include "ir/access.h"

/* By value, in the scratch arena: how many operands and yields it is. */
int *eddy_count_uses(eddy_module *module);

/* Whether running the node twice, or not at all, differs in nothing but failures and identity. */
static inline bool eddy_is_pure(const eddy_node *node) {
  return !eddy_has_flag(node, EDDY_WRITES | EDDY_OUTPUT | EDDY_BLOCKS | EDDY_TRANSFERS);
}

/* Whether every node is pure from `first` up to `end`, which follows it in one block. */
bool eddy_is_pure_between(const eddy_node *first, const eddy_node *end);

/* Whether the node's results depend on the elements or items of this operand. */
bool eddy_reads_memory(const eddy_node *node, int index);

/* For each parameter: whether the program may change its elements, and whether it may read more
   than one at a time. `out_scanned` may be NULL. */
void eddy_find_parameter_uses(eddy_module *module, bool *out_written, bool *out_scanned);

/* Whether the block is never left but by failing. */
bool eddy_block_always_fails(const eddy_block *block);

/* The nodes of the block and of all blocks within it. */
int eddy_count_nodes(const eddy_block *block);

/* Whether a node of this op lies in the block, at any depth. */
bool eddy_block_has_op(const eddy_block *block, eddy_op op);

/* Whether the function's body holds a call of it. */
bool eddy_is_recursive(const eddy_node *function);

#endif
