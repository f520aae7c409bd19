/* The passes of eddy_optimize, and what they share. Each runs under EDDY_PROTECT on verified IR
   with fresh facts, and returns whether it changed anything. */
#ifndef EDDY_PASSES_STAGES_H
#define EDDY_PASSES_STAGES_H

#include "analysis/alias.h"
#include "analysis/effects.h"
#include "passes/passes.h"
#include "typing/pieces.h"

bool eddy_inline_single_calls(eddy_module *module);
bool eddy_lift_functions(eddy_module *module);
bool eddy_keep_memory_order(eddy_module *module);
bool eddy_simplify(eddy_module *module);
bool eddy_eliminate_common_subexpressions(eddy_module *module);
bool eddy_simplify_tapes(eddy_module *module);
bool eddy_elide_copies(eddy_module *module);
bool eddy_remove_dead_code(eddy_module *module);
bool eddy_simplify_indexing(eddy_module *module);
bool eddy_select_under_masks(eddy_module *module);
bool eddy_peel_first_trips(eddy_module *module);
bool eddy_hoist_invariants(eddy_module *module);
bool eddy_interchange_loops(eddy_module *module, const eddy_machine *machine);
bool eddy_copy_by_columns(eddy_module *module, const eddy_machine *machine);
bool eddy_drop_unused_vectors(eddy_module *module);
bool eddy_join_products(eddy_module *module, const eddy_machine *machine);
bool eddy_unroll_short_loops(eddy_module *module, const eddy_machine *machine);
bool eddy_tile_loops(eddy_module *module, const eddy_machine *machine);
bool eddy_count_loops(eddy_module *module);
bool eddy_collect_in_place(eddy_module *module, const eddy_machine *machine);
bool eddy_share_trips(eddy_module *module, const eddy_machine *machine);
bool eddy_scalarize_trips(eddy_module *module, const eddy_machine *machine);
bool eddy_vectorize_trips(eddy_module *module, const eddy_machine *machine);
bool eddy_select_kernels(eddy_module *module);
bool eddy_batch_products(eddy_module *module, const eddy_machine *machine);
bool eddy_prepare_fusion(eddy_module *module);
bool eddy_mask_stores(eddy_module *module);

/* eddy_optimize, less what only the engines can run. */
eddy_status eddy_optimize_for_export(eddy_module *module);

/* ---- The rules of eddy_simplify. Each may build in front of the node. ---- */

/* fold.c: a simpler value for a scalar result, in any kind; or NULL. */
eddy_value *eddy_fold_scalar(eddy_builder *b, const eddy_node *node);
/* control.c: these take a node whose blocks are simplified. `uses` is of the first `known` values.
 */
bool eddy_simplify_try(eddy_node *node, const int *uses, int known);
bool eddy_simplify_switch(eddy_builder *b, eddy_node *node);
bool eddy_simplify_loop(eddy_node *node);
eddy_value *eddy_build_has_trips(eddy_builder *b, const eddy_node *loop);

/* Replaces a scalar with one of its dtype, converting the kind if need be. */
void eddy_replace_scalar(eddy_builder *b, eddy_value *value, eddy_value *with);

#endif
