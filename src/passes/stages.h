/* The passes of eddy_optimize, and what they share. Each runs under EDDY_PROTECT on verified IR
   with fresh facts, and returns whether it changed anything. */
#ifndef EDDY_PASSES_STAGES_H
#define EDDY_PASSES_STAGES_H

#include "ir/builder.h"
#include "passes/alias.h"

bool eddy_keep_memory_order(eddy_module *module);
bool eddy_simplify(eddy_module *module);
bool eddy_merge_repeats(eddy_module *module);
bool eddy_simplify_tapes(eddy_module *module);
bool eddy_remove_dead_code(eddy_module *module);
bool eddy_simplify_indexing(eddy_module *module);
bool eddy_select_under_masks(eddy_module *module);
bool eddy_peel_first_trips(eddy_module *module);
bool eddy_hoist_invariants(eddy_module *module);
bool eddy_prepare_fusion(eddy_module *module);
bool eddy_mask_stores(eddy_module *module);

/* ---- The rules of eddy_simplify. Each may build in front of the node. ---- */

/* fold.c: a simpler value for a scalar result, in any kind; or NULL. */
eddy_value *eddy_fold_scalar(eddy_builder *b, const eddy_node *node);
/* control.c: both take a node whose blocks are simplified. */
bool eddy_simplify_switch(eddy_builder *b, eddy_node *node);
bool eddy_simplify_loop(eddy_node *node);
eddy_value *eddy_build_has_trips(eddy_builder *b, const eddy_node *loop);

/* Replaces a scalar with one of its dtype, converting the kind if need be. */
void eddy_replace_scalar(eddy_builder *b, eddy_value *value, eddy_value *with);

/* ---- uses.c ---- */

/* By value, in the scratch arena: how many operands and yields it is. */
int *eddy_count_uses(eddy_module *module);

/* Whether running the node twice, or not at all, differs in nothing but failures and identity. */
static inline bool eddy_is_pure(const eddy_node *node) {
  return !eddy_has_flag(node, EDDY_WRITES | EDDY_OUTPUT | EDDY_BLOCKS);
}

/* Whether the node's results depend on the elements or items of this operand. */
bool eddy_reads_memory(const eddy_node *node, int index);

#endif
