/* One call from outside, from the caller's tensors to its results. */
#include "call/call.h"

#include <fenv.h>
#include <string.h>

#include "base/alloc.h"

enum { SLOTS_ON_STACK = 16 };

static eddy_status poll_limits(void *context) {
  const eddy_limits *limits = context;
  if (!limits->cancelled(limits->context)) return EDDY_OK;
  return eddy_fail(EDDY_CANCELLED, EDDY_NOWHERE, "the run was cancelled");
}

/* A host that is linked with -ffast-math has subnormal numbers switched off. */
static bool rounds_as_usual(void) {
  volatile double least = 0x1p-1074;
  return least + least > 0 && fegetround() == FE_TONEAREST;
}

static eddy_status call_in(eddy_run *run, eddy_callable *callable, const eddy_tensor *arguments,
                           int count, eddy_slot *slots, eddy_results **out_results) {
  const eddy_contract *contract = callable->contract;
  EDDY_TRY(eddy_run_poll(run));
  EDDY_TRY(eddy_import_arguments(run, contract, arguments, count, slots));
  for (int i = 0; i < contract->capture_count; i++) slots[count + i] = callable->state[i];
  eddy_slot *results = slots + count + contract->capture_count;
  eddy_status status = callable->runner(callable->context, run, slots, results);
  eddy_restore_arguments(contract, arguments, slots);
  if (status) return eddy_run_settle(run, status);
  /* In this order, because a result may view the state that the update replaces. */
  EDDY_TRY(
      eddy_export_results(run, contract->results, results, contract->result_count, out_results));
  EDDY_TRY(eddy_callable_update(callable, results));
  return eddy_run_settle(run, EDDY_OK);
}

eddy_status eddy_call(eddy_callable *callable, const eddy_tensor *arguments, int argument_count,
                      const eddy_limits *limits, eddy_results **out_results) {
  const eddy_contract *contract = callable->contract;
  *out_results = NULL;
  size_t count = (size_t)contract->argument_count + contract->capture_count +
                 contract->result_count + contract->hidden_count;
  eddy_slot few[SLOTS_ON_STACK];
  eddy_slot *slots = count <= SLOTS_ON_STACK ? few : eddy_malloc(count * sizeof *slots);
  if (!slots) return eddy_no_memory();

  eddy_host host = {.context = (void *)limits,
                    .poll = limits && limits->cancelled ? poll_limits : NULL,
                    .memory_limit = limits ? limits->memory_bytes : 0};
  eddy_run run;
  eddy_run_init(&run, &host);
  fenv_t hosts;
  bool switched = !rounds_as_usual() && !fegetenv(&hosts) && !fesetenv(FE_DFL_ENV);
  eddy_status status = call_in(&run, callable, arguments, argument_count, slots, out_results);
  if (switched) fesetenv(&hosts);
  eddy_run_deinit(&run);
  if (slots != few) eddy_free(slots);
  if (status) {
    eddy_results_destroy(*out_results);
    *out_results = NULL;
  }
  return status;
}
