/* Leaves every program to the VM. */
#include "native/generate.h"

eddy_status eddy_generate(eddy_module *module, const eddy_target *target,
                          eddy_generated *out_code) {
  (void)module, (void)target, (void)out_code;
  return eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE, "this build cannot generate C");
}
