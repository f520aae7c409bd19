/* The driver of the native back end. */
#include "backend/generate.h"

#include "emit/c.h"

static eddy_status generate(eddy_module *module, const eddy_target *target,
                            eddy_generated *out_code) {
  eddy_arena *kept = &module->arena;
  eddy_lir lir;
  eddy_lir_init(&lir, &module->scratch);
  eddy_lower(module, target, &lir);
  EDDY_TRY(eddy_lir_optimize(&lir));
  int count = lir.site_count;
  *out_code = (eddy_generated){{.arena = kept},
                               eddy_arena_copy(kept, lir.sites, count * sizeof(eddy_node *)),
                               eddy_arena_copy(kept, lir.calls_kernel, count * sizeof(bool)),
                               count,
                               .is_long = lir.is_long};
  out_code->unit_count =
      eddy_emit_c(&lir, target->entry_name, target->most_units, &out_code->code, &out_code->units);
  return EDDY_OK;
}

eddy_status eddy_generate(eddy_module *module, const eddy_target *target,
                          eddy_generated *out_code) {
  eddy_status status;
  EDDY_PROTECT(status, generate(module, target, out_code));
  eddy_arena_deinit(&module->scratch);
  return status;
}
