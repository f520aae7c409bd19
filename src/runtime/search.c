/* The searchsorted kernel: binary search. Several searches go in step, since each waits for its
   last comparison. */
#include "runtime/search.h"

#include "runtime/array.h"
#include "runtime/inline.h"
#include "runtime/kernels.h"

enum { ABREAST = 8 };

typedef void search(const eddy_array *sorted, const char *values, int64_t count, int64_t step,
                    bool right, int64_t *positions);

#define DEFINE_SEARCH(id, suffix, type, ...)                                                       \
  static void search_##suffix(const eddy_array *sorted, const char *values, int64_t count,         \
                              int64_t step, bool right, int64_t *positions) {                      \
    const type *data = sorted->data;                                                               \
    eddy_dim dim = sorted->dims[0];                                                                \
    for (int64_t first = 0; first < count; first += ABREAST) {                                     \
      int64_t width = eddy_least(count - first, ABREAST), passed[ABREAST] = {0};                   \
      for (int64_t size = dim.size; size > 0; size /= 2) {                                         \
        for (int64_t i = 0; i < width; i++) {                                                      \
          type wanted = *(const type *)(values + (first + i) * step);                              \
          EDDY_BISECT(data, dim.stride, size, wanted, right, passed[i]);                           \
        }                                                                                          \
      }                                                                                            \
      for (int64_t i = 0; i < width; i++) positions[first + i] = passed[i];                        \
    }                                                                                              \
  }
EDDY_DTYPES(DEFINE_SEARCH)

eddy_status eddy_kernel_searchsorted(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                     eddy_slot *const *out) {
#define AS_ENTRY(id, suffix, ...) search_##suffix,
  static search *const searches[] = {EDDY_DTYPES(AS_ENTRY)};
  const eddy_array *sorted = &in[0]->array, *values = &in[1]->array;
  eddy_array result;
  eddy_array_borrow(values, &result);
  result.dtype = EDDY_I64;
  EDDY_TRY(eddy_array_allocate(run, site, &result));
  int64_t *position = result.data;
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, &values, 1, EDDY_C_ORDER) {
    EDDY_EACH_SPAN (run, span, walk.length) {
      searches[sorted->dtype](sorted, walk.data[0] + span.begin * walk.step[0], span.size,
                              walk.step[0], site->attrs[EDDY_ATTR_RIGHT], position);
      position += span.size;
    }
  }
  eddy_array_deliver(run, &result, site->out_types[0], out[0]);
  return EDDY_OK;
}
