/* Every binary operation as a small loop that keeps its order: for scans, scatters, and the
   reductions that may not be rearranged. */
#include "runtime/domains.h"
#include "runtime/loops.h"
#include "runtime/scalar.h"

#define AS_CASE(dtype, suffix, type, op, function)                                                 \
  case (op)*EDDY_DTYPE_COUNT + EDDY_##dtype:                                                       \
    for (int64_t i = 0; i < count; i++)                                                            \
      *(type *)(out + i * step) =                                                                  \
          function##suffix(*(const type *)(a + i * step), *(const type *)(b + i * b_step));        \
    break;

/* The result must have the operands' dtype, which a comparison has only for bools. */
#define CASES_1_SAME(...)
#define CASES_1_BOOL(...)
#define CASES_3_SAME(...)
#define CASES_2_SAME(domain, ...) EDDY_FOR_##domain(AS_CASE, __VA_ARGS__)
#define CASES_2_BOOL(domain, ...) COMPARISONS_##domain(__VA_ARGS__)
#define COMPARISONS_ALL(...) EDDY_FOR_BOOL(AS_CASE, __VA_ARGS__)
#define COMPARISONS_INT64(...)
#define AS_CASES(id, name, arity, domain, result, ...)                                             \
  CASES_##arity##_##result(domain, EDDY_SCALAR_##id, eddy_##name##_)

void eddy_combine(eddy_scalar_op op, eddy_dtype dtype, int64_t count, char *out, const char *a,
                  int64_t step, const char *b, int64_t b_step) {
  switch (op * EDDY_DTYPE_COUNT + dtype) {
    EDDY_SCALAR_OPS(AS_CASES)
  default: break;
  }
}
