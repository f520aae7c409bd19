/* The op table as data. */
#include "ir/ops.h"

#include <string.h>

#include "runtime/kernels.h"

enum {
  DOMAIN_ALL = (1 << EDDY_MACHINE_DTYPE_COUNT) - 1,
  DOMAIN_FLOAT = 1 << EDDY_F32 | 1 << EDDY_F64,
  DOMAIN_NUMERIC = DOMAIN_ALL & ~(1 << EDDY_BOOL),
  DOMAIN_BITS = DOMAIN_ALL & ~DOMAIN_FLOAT,
  DOMAIN_INTEGER = DOMAIN_NUMERIC & DOMAIN_BITS,
  DOMAIN_INT64 = 1 << EDDY_I64,
  GIVES_SAME = false,
  GIVES_BOOL = true,
};

#define SCALAR_ROW(id, text, count, dtypes, result, price, traits)                                 \
  {.name = #text,                                                                                  \
   .operands = &"eee"[3 - (count)],                                                                \
   .result_count = 1,                                                                              \
   .flags = EDDY_EACH | EDDY_FRESH | (traits),                                                     \
   .cost = EDDY_##price##_COST,                                                                    \
   .domain = DOMAIN_##dtypes,                                                                      \
   .gives_bool = GIVES_##result,                                                                   \
   .kernel = eddy_kernel_elementwise},
#define ROW(id, text, pattern, attrs, results, price, traits)                                      \
  {.name = #text,                                                                                  \
   .operands = (pattern),                                                                          \
   .attr_count = (attrs),                                                                          \
   .result_count = (results),                                                                      \
   .cost = (price),                                                                                \
   .flags = (traits),                                                                              \
   .kernel = eddy_kernel_##text},
#define COMPLEX_ROW(id, text, pattern, traits)                                                     \
  {.name = #text, .operands = (pattern), .result_count = 1, .flags = (traits)},
#define CONTROL_ROW(id, text, pattern, attrs)                                                      \
  {.name = #text,                                                                                  \
   .operands = (pattern),                                                                          \
   .attr_count = (attrs),                                                                          \
   .cost = EDDY_UNIT_COST,                                                                         \
   .flags = EDDY_BLOCKS},

const eddy_op_info eddy_ops[EDDY_OP_COUNT] = {EDDY_SCALAR_OPS(SCALAR_ROW) EDDY_OPS(
    ROW) EDDY_COMPLEX_OPS(COMPLEX_ROW) EDDY_CONTROL_OPS(CONTROL_ROW)};

eddy_op eddy_op_named(const char *name, size_t size) {
  for (int op = 0; op < EDDY_OP_COUNT; op++)
    if (strlen(eddy_ops[op].name) == size && memcmp(eddy_ops[op].name, name, size) == 0)
      return (eddy_op)op;
  return EDDY_OP_COUNT;
}

char eddy_operand_letter(eddy_op op, int index) {
  const char *pattern = eddy_ops[op].operands;
  for (; *pattern && pattern[1] != '*' && index > 0; index--) pattern++;
  return *pattern;
}
