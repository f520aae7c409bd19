/* Every binary operation as a small loop that keeps its order: for scans, scatters, and the
   reductions that may not be rearranged. */
#include "runtime/domains.h"
#include "runtime/loops.h"
#include "runtime/scalar.h"

typedef void combining(int64_t count, char *out, const char *a, int64_t step, const char *b,
                       int64_t b_step);

/* A function for each: as cases of one switch, they take the C compiler several times as long. */
#define AS_LOOP(dtype, suffix, type, op, function)                                                 \
  static void combine_##function##suffix(int64_t count, char *out, const char *a, int64_t step,    \
                                         const char *b, int64_t b_step) {                          \
    for (int64_t i = 0; i < count; i++)                                                            \
      *(type *)(out + i * step) =                                                                  \
          function##suffix(*(const type *)(a + i * step), *(const type *)(b + i * b_step));        \
  }
#define AS_ENTRY(dtype, suffix, type, op, function) [op][EDDY_##dtype] = combine_##function##suffix,

/* The result must have the operands' dtype, which a comparison has only for bools. */
#define CASES_1_SAME(...)
#define CASES_1_BOOL(...)
#define CASES_3_SAME(...)
#define CASES_2_SAME(domain, ...) EDDY_FOR_##domain(__VA_ARGS__)
#define CASES_2_BOOL(domain, ...) COMPARISONS_##domain(__VA_ARGS__)
#define COMPARISONS_ALL(...) EDDY_FOR_BOOL(__VA_ARGS__)
#define COMPARISONS_INT64(...)
#define AS_LOOPS(id, name, arity, domain, result, ...)                                             \
  CASES_##arity##_##result(domain, AS_LOOP, EDDY_SCALAR_##id, eddy_##name##_)
#define AS_ENTRIES(id, name, arity, domain, result, ...)                                           \
  CASES_##arity##_##result(domain, AS_ENTRY, EDDY_SCALAR_##id, eddy_##name##_)

EDDY_SCALAR_OPS(AS_LOOPS)

void eddy_combine(eddy_scalar_op op, eddy_dtype dtype, int64_t count, char *out, const char *a,
                  int64_t step, const char *b, int64_t b_step) {
  static combining *const loops[EDDY_SCALAR_OP_COUNT][EDDY_DTYPE_COUNT] = {
      EDDY_SCALAR_OPS(AS_ENTRIES)};
  if (loops[op][dtype]) loops[op][dtype](count, out, a, step, b, b_step);
}
