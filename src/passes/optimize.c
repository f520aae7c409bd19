/* The pipeline. */
#include "passes/passes.h"

eddy_status eddy_optimize(eddy_module *module) {
  eddy_status status;
  EDDY_PROTECT(status, eddy_verify_keeping_parameters(module));
  return status;
}
