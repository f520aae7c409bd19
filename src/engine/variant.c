/* From a module to something that runs: bind, optimise, and hand over to an engine. */
#include "engine/variant.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/generate.h"
#include "base/debug.h"
#include "base/libraries.h"
#include "emit/c.h"
#include "legalize/legalize.h"
#include "native/cache.h"
#include "native/cpu.h"
#include "native/sources.h"
#include "passes/passes.h"
#include "runtime/threads.h"
#include "typing/clone.h"
#include "typing/infer.h"

static const char entry_name[] = "eddy_main";

enum { BRIEF_ELEMENTS = 4096 };

static bool spend(eddy_value *const *values, int count, int64_t *budget) {
  for (int i = 0; i < count; i++) {
    if (eddy_is_list(values[i]->type)) return false;
    int64_t elements = eddy_is_array(values[i]->type) ? eddy_constant_count(values[i]) : 1;
    if (elements < 0 || (*budget -= elements) < 0) return false;
  }
  return true;
}

static bool is_brief(const eddy_block *block, int64_t *budget) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_WHILE || node->op == EDDY_OP_CALL ||
        !spend(node->operands, node->operand_count, budget) ||
        !spend(node->results, node->result_count, budget))
      return false;
    for (int i = 0; i < node->block_count; i++)
      if (!is_brief(node->blocks[i], budget)) return false;
  }
  return true;
}

static eddy_status make_standalone(eddy_arena *arena, const eddy_text *code, eddy_text *out_text) {
  *out_text = (eddy_text){.arena = arena};
  EDDY_TRY(eddy_expand_includes(EDDY_FIRST_INCLUDE, out_text));
  return eddy_expand_includes(code->data, out_text);
}

static eddy_status load_native(eddy_variant *variant, eddy_run *run) {
  eddy_module *module = variant->module;
  eddy_compiler compiler;
  EDDY_TRY(eddy_compiler_find(&module->arena, &compiler));
  eddy_generated generated;
  eddy_target target = {entry_name, eddy_cpu_vector_bytes(), eddy_thread_count(), false,
                        eddy_thread_count()};
  EDDY_TRY(eddy_generate(module, &target, &generated));
  if (eddy_debug_wants("c")) fputs(generated.code.data, stderr);

  eddy_site *sites = EDDY_NEW(&module->arena, eddy_site, generated.node_count);
  for (int i = 0; i < generated.node_count; i++)
    sites[i] = eddy_node_site(generated.nodes[i], &module->arena);
  variant->sites = sites;

  eddy_code code = {.units = EDDY_NEW(&module->scratch, eddy_text, generated.unit_count),
                    .unit_count = generated.unit_count,
                    .is_long = generated.is_long};
  EDDY_TRY(make_standalone(&module->scratch, &generated.code, &code.whole));
  for (int i = 0; i < code.unit_count; i++)
    EDDY_TRY(make_standalone(&module->scratch, &generated.units[i], &code.units[i]));
  EDDY_TRY(eddy_cache_load(&compiler, run, &code, &variant->library));
  variant->entry = (eddy_entry *)dlsym(variant->library, entry_name);
  if (variant->entry) return EDDY_OK;
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "what the C compiler made has no entry point");
}

static eddy_status record_warning(eddy_variant *variant, const char *cause) {
  variant->warning = eddy_arena_printf(
      &variant->module->arena,
      "eddy runs on its VM, which is slower than native code (EDDY_ENGINE=vm asks for that): %s",
      cause);
  return EDDY_OK;
}

/* Takes the failure of the native engine, and gives it back unless the VM can make up for it. */
static eddy_status excuse(eddy_variant *variant, eddy_status failure) {
  if (failure->code == EDDY_NO_MEMORY || failure->code == EDDY_CANCELLED ||
      failure->code == EDDY_HOST_RAISED)
    return failure;
  eddy_status status = EDDY_OK;
  if (failure->code != EDDY_UNSUPPORTED)
    EDDY_PROTECT(status, record_warning(variant, failure->message));
  eddy_status_destroy(failure);
  return status;
}

static eddy_status load_bytecode(eddy_variant *variant) {
  eddy_vm_program *program;
  EDDY_TRY(eddy_vm_compile(variant->module, &program));
  variant->bytecode = program;
  return EDDY_OK;
}

static eddy_status compile(eddy_module *module, eddy_run *run, const eddy_occasion *occasion,
                           bool native, eddy_variant **out_variant) {
  eddy_variant *variant = *out_variant = EDDY_NEW(&module->arena, eddy_variant, 1);
  variant->module = module;
  variant->assumptions = eddy_assume(module, occasion);
  EDDY_TRY(eddy_infer(module));
  variant->declared = eddy_declaration_of(module);
  bool is_eager = getenv("EDDY_EAGER_LOOPS") != NULL;
  eddy_machine machine = {is_eager || (native && eddy_thread_count() > 1), is_eager};
  EDDY_TRY(eddy_optimize(module, native || machine.is_eager ? &machine : NULL));
  variant->brief = is_brief(module->body, &(int64_t){BRIEF_ELEMENTS});
  if (native) {
    eddy_status failure = load_native(variant, run);
    if (!failure) return EDDY_OK;
    EDDY_TRY(excuse(variant, failure));
  }
  return load_bytecode(variant);
}

eddy_status eddy_variant_create(const eddy_module *module, eddy_run *run,
                                const eddy_occasion *occasion, bool native,
                                eddy_variant **out_variant) {
  *out_variant = NULL;
  eddy_module *copy;
  eddy_status status = eddy_module_clone(module, &copy);
  if (status) return status;
  EDDY_PROTECT(status, compile(copy, run, occasion, native, out_variant));
  eddy_arena_deinit(&copy->scratch);
  if (!status) return EDDY_OK;
  if (*out_variant)
    eddy_variant_destroy(*out_variant);
  else
    eddy_module_destroy(copy);
  *out_variant = NULL;
  return status;
}

void eddy_variant_destroy(eddy_variant *variant) {
  if (variant->library) eddy_library_close(variant->library);
  eddy_module_destroy(variant->module);
}
