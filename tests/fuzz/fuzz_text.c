/* IR text is refused with a FormatError, or is a program that is safe to run. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  eddy_module *module;
  if (!is_refusal(eddy_parse((const char *)data, size, &module))) exercise(module);
  return 0;
}
