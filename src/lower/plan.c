/* The planning passes, in their order. */
#include "lower/plan.h"

eddy_plan eddy_plan_values(eddy_module *module) {
  eddy_plan plan = {module, eddy_find_aliases(module),
                    EDDY_NEW(&module->scratch, eddy_value_plan, module->value_count)};
  eddy_plan_lists(&plan);
  eddy_plan_fusion(&plan);
  eddy_plan_storage(&plan);
  eddy_plan_lifetimes(&plan);
  return plan;
}
