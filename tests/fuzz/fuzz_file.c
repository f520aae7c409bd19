/* A .eddy file is refused with a FormatError, or is a program that is safe to run, even if whoever
   changed it also mended its checksum. */
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  eddy_module *module;
  if (!is_refusal(eddy_module_from_bytes(data, size, &module))) eddy_module_destroy(module);
  void *bytes = copy_of(data, size);
  eddy_file_seal(bytes, size);
  eddy_status status = eddy_module_from_bytes(bytes, size, &module);
  free(bytes);
  if (!is_refusal(status)) exercise(module);
  return 0;
}
