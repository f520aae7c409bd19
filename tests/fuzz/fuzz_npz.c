/* Whatever is read as a .npz file gives members, or a refusal. */
#include "base/alloc.h"
#include "call/npz.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  eddy_npz npz;
  if (is_refusal(eddy_npz_open(data, size, &npz))) return 0;
  for (eddy_npz_member member; eddy_npz_next(&npz, &member);) {
    require(member.name + member.name_size <= (const char *)data + size, "a name within the file");
    void *bytes;
    is_refusal(eddy_npz_extract(&npz, &member, &bytes));
    eddy_free(bytes);
  }
  return 0;
}
