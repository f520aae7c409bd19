/* The weights file of a shipped program. The code trusts its contents, so it must be the very file
   that was built with it. */
#include "base/checksum.h"
#include "base/files.h"
#include "call/shipped.h"

eddy_status eddy_read_weights(const char *path, size_t size, uint64_t checksum, void **out_bytes) {
  size_t found;
  EDDY_TRY(eddy_read_file(path, "/*", out_bytes, &found));
  if (found == size && eddy_checksum(*out_bytes, size) == checksum) return EDDY_OK;
  return eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE,
                   "%s is damaged, or holds the weights of another build", path);
}
