/* searchsorted: a binary search without branches, in the order of sort, where NaN is last. */
#include "runtime/array.h"
#include "runtime/kernels.h"

typedef int64_t search(const char *sorted, int64_t size, int64_t step, const void *value,
                       bool right);

#define IS_NAN(x) __builtin_isnan((double)(x))
#define PRECEDES(a, b) (((a) < (b)) | (IS_NAN(b) & !IS_NAN(a)))

#define DEFINE_SEARCH(id, suffix, type, ...)                                                       \
  static int64_t search_##suffix(const char *sorted, int64_t size, int64_t step,                   \
                                 const void *value, bool right) {                                  \
    type wanted = *(const type *)value;                                                            \
    int64_t passed = 0;                                                                            \
    for (; size > 0; size /= 2) {                                                                  \
      type middle = *(const type *)(sorted + (passed + size / 2) * step);                          \
      int64_t passes = right ? !PRECEDES(wanted, middle) : PRECEDES(middle, wanted);               \
      passed += -passes & (size - size / 2);                                                       \
    }                                                                                              \
    return passed;                                                                                 \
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
  int64_t *position = result.data, step = eddy_array_step(sorted, 0);
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, &values, 1, EDDY_C_ORDER) {
    for (int64_t i = 0; i < walk.length; i++)
      *position++ = searches[sorted->dtype](sorted->data, sorted->dims[0].size, step,
                                            walk.data[0] + i * walk.step[0], site->attrs[0]);
  }
  eddy_array_deliver(run, &result, site->out_types[0], out[0]);
  return EDDY_OK;
}
