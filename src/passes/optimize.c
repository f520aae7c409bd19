/* The pass pipeline. The IR is verified after each pass that changes it, which also renews its
   facts. */
#include <stdio.h>

#include "base/debug.h"
#include "ir/text.h"
#include "legalize/legalize.h"
#include "passes/passes.h"
#include "passes/stages.h"

enum { MOST_ROUNDS = 16 };

typedef struct {
  eddy_module *module;
  eddy_status status;
} pipeline;

static void dump(eddy_module *module, const char *stage) {
  if (!eddy_debug_wants(stage)) return;
  eddy_text text = {.arena = &module->scratch};
  eddy_status_destroy(eddy_print(module, EDDY_TEXT_BRIEF, &text));
  (void)fprintf(stderr, "# %s\n%s", stage, text.data ? text.data : "");
}

static bool finish(pipeline *p, const char *name, bool changed, bool renews_facts) {
  if (changed) dump(p->module, name); /* first: broken IR is the IR that most needs to be seen */
  if (changed || (!p->status && renews_facts)) {
    p->status = eddy_verify_keeping_parameters(p->module);
    if (p->status) {
      eddy_status broken = p->status;
      p->status = eddy_fail(EDDY_UNSUPPORTED, broken->loc, "a bug in eddy's pass '%s': %s", name,
                            broken->message);
      eddy_status_destroy(broken);
    }
  }
  eddy_arena_deinit(&p->module->scratch);
  return changed;
}

static bool run(pipeline *p, const char *name, bool (*pass)(eddy_module *)) {
  /* Simplifying infers node by node, which forgets what only the whole module can tell. */
  return finish(p, name, !p->status && pass(p->module), pass == eddy_simplify);
}

static bool run_for(pipeline *p, const eddy_machine *machine, const char *name,
                    bool (*pass)(eddy_module *, const eddy_machine *)) {
  return machine && finish(p, name, !p->status && pass(p->module, machine), false);
}

static void clean_up(pipeline *p) {
  bool changed = true;
  for (int round = 0; changed && round < MOST_ROUNDS; round++) {
    changed = run(p, "simplify", eddy_simplify);
    changed |= run(p, "cse", eddy_eliminate_common_subexpressions);
    changed |= run(p, "tapes", eddy_simplify_tapes);
    changed |= run(p, "dce", eddy_remove_dead_code);
  }
}

static eddy_status optimize(eddy_module *module, const eddy_machine *machine, bool has_kernels) {
  pipeline p = {module, eddy_verify_keeping_parameters(module)};
  dump(module, "staged");
  if (!p.status && eddy_find_emulated(module)) {
    p.status = eddy_legalize(module);
    dump(module, "legalize");
  }
  run(&p, "order", eddy_keep_memory_order);
  clean_up(&p);
  if (run(&p, "inline", eddy_inline_single_calls)) clean_up(&p);
  if (run(&p, "peel", eddy_peel_first_trips)) clean_up(&p);
  if (run(&p, "indices", eddy_simplify_indexing)) clean_up(&p);
  if (run(&p, "masks", eddy_select_under_masks)) clean_up(&p);
  if (run_for(&p, machine, "interchange", eddy_interchange_loops)) clean_up(&p);
  if (run_for(&p, machine, "columns", eddy_copy_by_columns)) clean_up(&p);
  if (run(&p, "hoist", eddy_hoist_invariants)) clean_up(&p);
  if (run(&p, "values", eddy_drop_unused_vectors)) clean_up(&p);
  if (run_for(&p, machine, "products", eddy_join_products)) clean_up(&p);
  if (run_for(&p, machine, "unroll", eddy_unroll_short_loops)) clean_up(&p);
  if (run_for(&p, machine, "tile", eddy_tile_loops)) clean_up(&p);
  if (run(&p, "induction", eddy_count_loops)) clean_up(&p);
  if (run_for(&p, machine, "collect", eddy_collect_in_place)) clean_up(&p);
  if (run(&p, "copies", eddy_elide_copies)) clean_up(&p);
  if (run_for(&p, machine, "parallel", eddy_share_trips)) clean_up(&p);
  if (run_for(&p, machine, "scalarize", eddy_scalarize_trips)) clean_up(&p);
  if (run_for(&p, machine, "vectorize", eddy_vectorize_trips)) clean_up(&p);
  if (has_kernels && run(&p, "kernels", eddy_select_kernels)) clean_up(&p);
  if (run_for(&p, machine, "batch", eddy_batch_products)) clean_up(&p);
  run(&p, "prepare", eddy_prepare_fusion);
  run(&p, "stores", eddy_mask_stores);
  run(&p, "lift", eddy_lift_functions);
  dump(module, "optimized");
  return p.status;
}

eddy_status eddy_optimize(eddy_module *module, const eddy_machine *machine) {
  eddy_status status;
  EDDY_PROTECT(status, optimize(module, machine, true));
  return status;
}

eddy_status eddy_optimize_for_export(eddy_module *module) {
  eddy_status status;
  EDDY_PROTECT(status, optimize(module, NULL, false));
  return status;
}
