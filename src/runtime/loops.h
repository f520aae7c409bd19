/* The inner loops of the kernels, and what drives them over strided arrays. Each group is a file of
   its own, so that a shipped program carries only those that it needs. */
#ifndef EDDY_RUNTIME_LOOPS_H
#define EDDY_RUNTIME_LOOPS_H

#include "runtime/array.h"
#include "runtime/scalar_ops.h"

/* out[i] = f(a[i], b[i], c[i]) on contiguous elements; it ignores operands that f lacks. `out` may
   be an operand, but may not otherwise overlap one. With a count of 1, it is the scalar function.
 */
typedef void eddy_loop(int64_t count, void *out, const void *a, const void *b, const void *c);

/* loops.c: NULL outside the operation's domain. */
eddy_loop *eddy_scalar_loop(eddy_scalar_op op, eddy_dtype dtype);

/* casts.c */
eddy_loop *eddy_cast_loop(eddy_dtype to, eddy_dtype from);
eddy_loop *eddy_select_loop(eddy_dtype dtype);

/* map.c: runs a loop over `length` elements of `count` strided rows, of which the first is the
   output. Steps and item sizes are in bytes. */
eddy_status eddy_map_row(eddy_run *run, eddy_loop *loop, int count, char *const *data,
                         const int64_t *step, const int64_t *item_bytes, int64_t length);

/* map.c: the kernel of any elementwise operation, given its loop. `spent` has a bit for each
   operand that the caller is about to release; the result may take the memory of one. */
eddy_status eddy_map(eddy_run *run, const eddy_site *site, eddy_loop *loop, unsigned spent,
                     eddy_slot *const *in, eddy_slot *out);

/* The operand of a reduction, computed a block at a time: select(mask, casts(array), filler). With
   a cast or a mask, the operation must have an identity. */
typedef struct {
  const eddy_array *array;
  eddy_loop *const *casts;
  int cast_count;
  eddy_loop *select;      /* NULL without a mask */
  const eddy_array *mask; /* of the array's sizes */
  const eddy_slot *filler;
} eddy_reduced;

/* reduce.c: the kernel of `reduce`. */
eddy_status eddy_reduce(eddy_run *run, const eddy_site *site, const eddy_reduced *operand,
                        eddy_slot *out);

/* combine.c: out[i] = op(a[i], b[i]) strictly in order, so that one step may read what the step
   before wrote. `out` and `a` are `step` bytes apart, and `b` is `b_step` bytes apart. */
void eddy_combine(eddy_scalar_op op, eddy_dtype dtype, int64_t count, char *out, const char *a,
                  int64_t step, const char *b, int64_t b_step);

/* Combines contiguous elements, at least one, in any order, and then `*accumulator` with the
   result. */
typedef void eddy_fold(int64_t count, void *accumulator, const void *elements);

/* folds.c: NULL unless the operation is a sum, a maximum or a minimum, or comes to one for bools.
 */
eddy_fold *eddy_fold_for(eddy_scalar_op op, eddy_dtype dtype);

#endif
