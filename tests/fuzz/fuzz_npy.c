/* Whatever is read as a .npy file is a sound array, and comes back from being written. */
#include "base/alloc.h"
#include "call/call.h"
#include "call/npy.h"
#include "fuzz.h"
#include "runtime/array.h"

static void check_round_trip(const eddy_tensor *tensor) {
  eddy_array view, dense;
  require(!eddy_tensor_view(tensor, &view), "a valid tensor");
  eddy_run run;
  eddy_run_init(&run, NULL);
  require_success(eddy_array_clone(&run, NULL, &view, &dense));

  void *bytes;
  size_t size;
  eddy_npy again;
  eddy_tensor packed = {tensor->dtype, tensor->rank, dense.data, tensor->shape, NULL, 0, NULL};
  require_success(eddy_npy_format(&packed, &bytes, &size));
  require_success(eddy_npy_parse(bytes, size, &again));
  require(again.tensor.dtype == tensor->dtype && again.tensor.rank == tensor->rank &&
              !memcmp(again.shape, tensor->shape, tensor->rank * sizeof(int64_t)) &&
              !memcmp(again.tensor.data, dense.data,
                      (size_t)(eddy_array_count(&dense) * eddy_item_bytes(&dense))),
          "the same array");
  eddy_free(bytes);
  eddy_run_deinit(&run);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  void *bytes = copy_of(data, size);
  eddy_npy npy;
  if (!is_refusal(eddy_npy_parse(bytes, size, &npy))) check_round_trip(&npy.tensor);
  free(bytes);
  return 0;
}
