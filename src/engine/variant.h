/* One compilation of a module, for the arguments that meet its assumptions. */
#ifndef EDDY_ENGINE_VARIANT_H
#define EDDY_ENGINE_VARIANT_H

#include "engine/assumptions.h"
#include "runtime/stored.h"
#include "vm/vm.h"

typedef struct {
  eddy_module *module; /* optimised; its arena holds the variant and all that it points to */
  eddy_assumptions assumptions;
  const eddy_declaration *declared; /* NULL unless the code takes or gives emulated types */
  bool brief;                       /* a run certainly ends within microseconds */
  const char *warning; /* why it runs on the VM though native code was wanted, or NULL */

  const eddy_vm_program *bytecode; /* NULL for native code */
  void *library;
  eddy_entry *entry;
  const eddy_site *sites;
} eddy_variant;

/* Trouble with
   the C compiler or the cache is no failure: it gives bytecode and a warning. `run` is polled
   while the C compiler works. */
eddy_status eddy_variant_create(const eddy_module *module, eddy_run *run,
                                const eddy_occasion *occasion, bool native,
                                eddy_variant **out_variant);
void eddy_variant_destroy(eddy_variant *variant);

static inline eddy_status eddy_variant_enter(void *context, eddy_run *run,
                                             const eddy_slot *arguments, eddy_slot *results) {
  const eddy_variant *variant = context;
  return variant->bytecode ? eddy_vm_run(variant->bytecode, run, arguments, results)
                           : variant->entry(run, variant->sites, arguments, results);
}

/* The caller ends with eddy_run_settle. */
static inline eddy_status eddy_variant_run(const eddy_variant *variant, eddy_run *run,
                                           const eddy_slot *arguments, eddy_slot *results) {
  void *context = (void *)variant;
  EDDY_TRY(variant->declared ? eddy_run_as_declared(variant->declared, eddy_variant_enter, context,
                                                    run, arguments, results)
                             : eddy_variant_enter(context, run, arguments, results));
  return run->interruption ? eddy_run_poll(run) : EDDY_OK; /* it came during the last task */
}

#endif
