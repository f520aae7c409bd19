/* The instances of a shipped program, and calls of them. */
#include "call/shipped.h"

#include <math.h>

#include "base/alloc.h"

/* For the flags of Clang that runtime/ieee.h can neither see nor undo. */
static eddy_status check_arithmetic(void) {
  volatile double above = 1 + 0x1p-30, below = 1 - 0x1p-30, nan = NAN, infinity = INFINITY;
  volatile double product = above * below;
  const char *flag = above * below - product != 0 ? "-ffp-contract=fast"
                     : !isnan(nan)                ? "-fno-honor-nans"
                     : !isinf(infinity)           ? "-fno-honor-infinities"
                                                  : NULL;
  if (!flag) return EDDY_OK;
  return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE,
                   "%s changes results; build this program without it", flag);
}

static eddy_status enter(void *context, eddy_run *run, const eddy_slot *arguments,
                         eddy_slot *results) {
  const eddy_instance *instance = context;
  return instance->shipment->entry(run, instance->sites, arguments, results);
}

static eddy_status enter_as_declared(void *context, eddy_run *run, const eddy_slot *arguments,
                                     eddy_slot *results) {
  const eddy_shipment *s = ((const eddy_instance *)context)->shipment;
  return eddy_run_as_declared(&s->declared, enter, context, run, arguments, results);
}

static eddy_status fill(eddy_instance *instance, const char *weights_path) {
  const eddy_shipment *s = instance->shipment;
  for (int i = 0; i < s->contract->capture_count; i++) instance->captures[i] = s->captures[i];
  for (int i = 0; i < s->site_count; i++) instance->sites[i] = s->sites[i];
  if (s->read_weights)
    EDDY_TRY(s->read_weights(weights_path ? weights_path : s->weights_name, s->weights_size,
                             s->weights_checksum, &instance->weights));
  for (int i = 0; i < s->weight_count; i++) {
    char *elements = (char *)instance->weights + s->weights[i].offset;
    if (s->weights[i].of_site)
      instance->sites[s->weights[i].index].text = elements;
    else
      instance->captures[s->weights[i].index].array.data = elements;
  }
  return eddy_callable_reset(&instance->callable);
}

eddy_status eddy_instance_create(const eddy_shipment *shipment, const char *weights_path,
                                 eddy_instance **out_instance) {
  *out_instance = NULL;
  EDDY_TRY(check_arithmetic());
  size_t capture_count = (size_t)shipment->contract->capture_count;
  eddy_instance *instance = eddy_malloc(sizeof *instance + capture_count * sizeof(eddy_slot) +
                                        (size_t)shipment->site_count * sizeof(eddy_site));
  if (!instance) return eddy_no_memory();
  instance->callable =
      (eddy_callable){shipment->contract, instance->captures,
                      shipment->declared.types ? enter_as_declared : enter, instance, NULL};
  instance->shipment = shipment;
  instance->sites = (eddy_site *)(instance->captures + capture_count);
  instance->weights = NULL;
  eddy_status status = fill(instance, weights_path);
  if (status)
    eddy_instance_destroy(instance);
  else
    *out_instance = instance;
  return status;
}

void eddy_instance_destroy(eddy_instance *instance) {
  if (!instance) return;
  eddy_callable_deinit(&instance->callable);
  eddy_free(instance->weights);
  eddy_free(instance);
}
