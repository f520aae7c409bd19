/* A vector loop for every scalar operation and dtype. Only the contiguous case exists: map.c feeds
   it strided and broadcast operands through the cache, which keeps this table a third as large. */
#include "runtime/vectorize.h"

/* eddy_madd cannot tell that a clone has FMA. Each loop is one operation, so only the multiply-adds
   inside an elementary function can fuse. */
#ifdef EDDY_CLONES
#pragma GCC optimize("fp-contract=fast")
#endif

#include "runtime/loops.h"

#include "runtime/domains.h"
#include "runtime/kernels.h"
#include "runtime/scalar.h"

#define RESULT_SAME(type) type
#define RESULT_BOOL(type) uint8_t
#define OPERANDS_1(type) ((const type *)a)[i]
#define OPERANDS_2(type) ((const type *)a)[i], ((const type *)b)[i]
#define OPERANDS_3(type) OPERANDS_2(type), ((const type *)c)[i]

#define DEFINE_LOOP(dtype, suffix, type, function, operands, result)                               \
  EDDY_HOT_IN_LIBRARY static void loop_##function##suffix(int64_t count, void *out, const void *a, \
                                                          const void *b, const void *c) {          \
    (void)b, (void)c;                                                                              \
    EDDY_INDEPENDENT                                                                               \
    for (int64_t i = 0; i < count; i++)                                                            \
      ((result(type) *)out)[i] = function##suffix(operands(type));                                 \
  }
#define DEFINE_LOOPS(id, name, arity, domain, result, ...)                                         \
  EDDY_FOR_##domain(DEFINE_LOOP, eddy_##name##_, OPERANDS_##arity, RESULT_##result)
EDDY_SCALAR_OPS(DEFINE_LOOPS)

#define AS_ENTRY(dtype, suffix, type, function) [EDDY_##dtype] = loop_##function##suffix,
#define AS_ROW(id, name, arity, domain, result, ...) {EDDY_FOR_##domain(AS_ENTRY, eddy_##name##_)},

eddy_loop *eddy_scalar_loop(eddy_scalar_op op, eddy_dtype dtype) {
  static eddy_loop *const loops[][EDDY_DTYPE_COUNT] = {EDDY_SCALAR_OPS(AS_ROW)};
  return loops[op][dtype];
}

eddy_status eddy_kernel_elementwise(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  return eddy_map(run, site, eddy_scalar_loop(site->op, site->in_types[0].dtype), 0, in, out[0]);
}
