/* Arrays as stacks of matrices: the last two axes are a matrix, and the leading ones broadcast. */
#ifndef EDDY_RUNTIME_STACKS_H
#define EDDY_RUNTIME_STACKS_H

#include "runtime/array.h"

static inline eddy_dim eddy_rows(const eddy_array *stack) { return stack->dims[stack->rank - 2]; }
static inline eddy_dim eddy_columns(const eddy_array *stack) {
  return stack->dims[stack->rank - 1];
}

/* A new array of a's dtype: the leading axes of a and b broadcast, then `rank` more of `sizes`. */
static inline eddy_status eddy_stack_create(eddy_run *run, const eddy_site *site,
                                            const eddy_array *a, const eddy_array *b, int rank,
                                            const int64_t *sizes, eddy_array *out_stack) {
  int leading = a->rank - 2;
  for (int axis = 0; axis < leading; axis++) {
    out_stack->dims[axis].size = a->dims[axis].size;
    if (!eddy_broadcast_size(&out_stack->dims[axis].size, b->dims[axis].size))
      return eddy_run_fail(site, EDDY_NO_BROADCAST, a->dims[axis].size, b->dims[axis].size);
  }
  for (int axis = 0; axis < rank; axis++) out_stack->dims[leading + axis].size = sizes[axis];
  out_stack->dtype = a->dtype;
  out_stack->rank = (uint8_t)(leading + rank);
  return eddy_array_allocate(run, site, out_stack);
}

/* How many matrices `result` takes from `stack`, which it was created for. */
static inline int64_t eddy_stack_count(const eddy_array *stack, const eddy_array *result) {
  int64_t count = 1;
  for (int axis = 0; axis < stack->rank - 2; axis++) count *= result->dims[axis].size;
  return count;
}

/* The matrix of `stack` that belongs to matrix `index` of `result`. */
static inline char *eddy_stack_matrix(const eddy_array *stack, const eddy_array *result,
                                      int64_t index) {
  char *matrix = stack->data;
  for (int axis = stack->rank - 3; axis >= 0 && index; axis--) {
    matrix += index % result->dims[axis].size * eddy_array_step(stack, axis);
    index /= result->dims[axis].size;
  }
  return matrix;
}

#endif
