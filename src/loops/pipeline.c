/* The pipeline of loop passes. The verifier runs after each. */
#include <stdio.h>

#include "base/debug.h"
#include "loops/passes.h"

static const struct {
  const char *name;
  void (*run)(eddy_lir *lir);
} passes[] = {
    {"loops.version", eddy_version_blocks}, /* a fast copy where guards hold, and a general one */
    {"loops.polls", eddy_insert_polls},     /* safepoints in the user's loops */
    {"loops.hoist", eddy_hoist_from_loops}, /* invariant motion */
    {"loops.cse", eddy_merge_lets},         /* common subexpressions */
    {"loops.dce", eddy_remove_dead_lets},   /* dead code */
    {"loops.sizes", eddy_abstract_sizes},   /* large sizes become parameters */
    {"loops.outline", eddy_outline_nests},  /* nests become functions */
    {"loops.constants", eddy_propagate_arguments}, /* unless all calls agree */
    {"loops", eddy_split_functions},               /* long functions become several */
};

static eddy_status check(eddy_lir *lir, const char *stage, bool is_final) {
  if (eddy_debug_wants(stage)) { /* first: broken IR is the IR that most needs to be seen */
    eddy_text text = {.arena = lir->arena};
    eddy_lir_print(lir, &text);
    (void)fprintf(stderr, "# %s\n%s", stage, text.data);
  }
  eddy_status broken = eddy_lir_verify(lir, is_final);
  if (!broken) return EDDY_OK;
  eddy_status status = eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE, "a bug in eddy's stage '%s': %s",
                                 stage, broken->message);
  eddy_status_destroy(broken);
  return status;
}

eddy_status eddy_lir_optimize(eddy_lir *lir) {
  enum { COUNT = sizeof passes / sizeof *passes };
  EDDY_TRY(check(lir, "lowered", false));
  for (int i = 0; i < COUNT; i++) {
    passes[i].run(lir);
    EDDY_TRY(check(lir, passes[i].name, i == COUNT - 1));
  }
  return EDDY_OK;
}
