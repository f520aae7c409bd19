/* The kernels and loops of `cast` and `select`. */
#include "runtime/domains.h"
#include "runtime/kernels.h"
#include "runtime/loops.h"
#include "runtime/scalar.h"
#include "runtime/vectorize.h"

#define DEFINE_CAST(dtype, from, from_type, to, to_type)                                           \
  EDDY_HOT_IN_LIBRARY static void cast_##to##_##from(int64_t count, void *out, const void *a,      \
                                                     const void *b, const void *c) {               \
    (void)b, (void)c;                                                                              \
    EDDY_INDEPENDENT                                                                               \
    for (int64_t i = 0; i < count; i++)                                                            \
      ((to_type *)out)[i] = eddy_cast_##to##_##from(((const from_type *)a)[i]);                    \
  }
#define DEFINE_CASTS(id, suffix, type, ...) EDDY_FOR_ALL(DEFINE_CAST, suffix, type)
EDDY_DTYPES(DEFINE_CASTS)

/* Both sides are loaded first, so that the choice is no branch. */
#define DEFINE_SELECT(id, suffix, type, ...)                                                       \
  EDDY_HOT_IN_LIBRARY static void select_##suffix(int64_t count, void *out, const void *a,         \
                                                  const void *b, const void *c) {                  \
    EDDY_INDEPENDENT                                                                               \
    for (int64_t i = 0; i < count; i++) {                                                          \
      type if_true = ((const type *)b)[i], if_false = ((const type *)c)[i];                        \
      ((type *)out)[i] = ((const uint8_t *)a)[i] ? if_true : if_false;                             \
    }                                                                                              \
  }
EDDY_DTYPES(DEFINE_SELECT)

eddy_loop *eddy_cast_loop(eddy_dtype to, eddy_dtype from) {
#define AS_ENTRY(dtype, from, from_type, to) [EDDY_##dtype] = cast_##to##_##from,
#define AS_ROW(id, suffix, ...) {EDDY_FOR_ALL(AS_ENTRY, suffix)},
  static eddy_loop *const loops[][EDDY_DTYPE_COUNT] = {EDDY_DTYPES(AS_ROW)};
  return loops[to][from];
}

eddy_loop *eddy_select_loop(eddy_dtype dtype) {
#define AS_SELECT(id, suffix, ...) select_##suffix,
  static eddy_loop *const loops[] = {EDDY_DTYPES(AS_SELECT)};
  return loops[dtype];
}

eddy_status eddy_kernel_cast(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_loop *loop = eddy_cast_loop(site->out_types[0].dtype, site->in_types[0].dtype);
  return eddy_map(run, site, loop, 0, in, out[0]);
}

eddy_status eddy_kernel_select(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  return eddy_map(run, site, eddy_select_loop(site->out_types[0].dtype), 0, in, out[0]);
}
