/* Reductions along any axes. The operand is read in the order of its memory: a row either folds
   into one result, or is combined with a row of results. Float sums are pairwise along rows. */
#include <stdlib.h>

#include "runtime/identity.h"
#include "runtime/kernels.h"
#include "runtime/loops.h"

enum { LEAF = 512 }; /* elements that are folded at once */

typedef struct {
  eddy_scalar_op op;
  eddy_dtype dtype;
  eddy_fold *fold;
  int64_t item_bytes;
  bool pairwise;
} reduction;

static void fold_staged(const reduction *r, void *total, const char *row, int64_t step,
                        int64_t length) {
  _Alignas(64) char staged[LEAF * sizeof(double)];
  for (int64_t done = 0; done < length; done += LEAF) {
    int64_t part = length - done < LEAF ? length - done : LEAF;
    eddy_copy_row(staged, r->item_bytes, row + done * step, step, part, r->item_bytes);
    r->fold(part, total, staged);
  }
}

static void fold_row(const reduction *r, void *total, const char *row, int64_t step,
                     int64_t length) {
  if (r->pairwise && length > LEAF) {
    int64_t half = (length / 2 + LEAF - 1) / LEAF * LEAF;
    union {
      double f64;
      float f32;
    } left = {0}, right = {0};
    fold_row(r, &left, row, step, half);
    fold_row(r, &right, row + half * step, step, length - half);
    r->fold(1, &left, &right);
    r->fold(1, total, &left);
  } else if (step == r->item_bytes) {
    r->fold(length, total, row);
  } else {
    fold_staged(r, total, row, step, length);
  }
}

/* `totals` has the rank of `x`, and size 1 along the axes that are reduced. */
static void accumulate(const reduction *r, const eddy_array *totals, const eddy_array *x) {
  eddy_loop *loop = eddy_scalar_loop(r->op, r->dtype);
  const int64_t item_bytes[] = {r->item_bytes, r->item_bytes, r->item_bytes};
  const eddy_array *arrays[] = {x, totals};
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, arrays, 2, EDDY_ANY_ORDER) {
    char *row = walk.data[0], *total = walk.data[1];
    if (walk.step[1] == r->item_bytes && walk.step[0] == r->item_bytes)
      loop(walk.length, total, total, row, NULL);
    else if (walk.step[1])
      eddy_map_row(loop, 3, (char *[]){total, total, row},
                   (int64_t[]){walk.step[1], walk.step[1], walk.step[0]}, item_bytes, walk.length);
    else if (r->fold)
      fold_row(r, total, row, walk.step[0], walk.length);
    else
      eddy_combine(r->op, r->dtype, walk.length, total, total, 0, row, walk.step[0]);
  }
}

/* Sets the totals to the identity or to the first elements, and leaves in `rest` what remains. */
static eddy_status start(const eddy_site *site, const reduction *r, unsigned axes,
                         const eddy_array *totals, eddy_array *rest) {
  eddy_slot identity;
  if (eddy_reduce_identity(r->op, r->dtype, &identity)) {
    eddy_copy_row(totals->data, r->item_bytes, (char *)&identity, 0, eddy_array_count(totals),
                  r->item_bytes);
    return EDDY_OK;
  }
  bool one_axis = __builtin_popcount(axes) == 1;
  if (axes && !one_axis && !eddy_is_extremum(r->op))
    return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                     "this reduction is not reorderable, so at most one axis may be specified");
  eddy_array first;
  eddy_array_borrow(rest, &first);
  for (int axis = 0; axis < rest->rank; axis++) {
    if (!(axes >> axis & 1)) continue;
    if (rest->dims[axis].size == 0) return eddy_run_fail(site, EDDY_EMPTY_REDUCTION, 0, 0);
    first.dims[axis].size = 1;
    if (eddy_is_extremum(r->op)) continue;
    rest->data = (char *)rest->data + eddy_array_step(rest, axis);
    rest->dims[axis].size--;
  }
  eddy_array_copy(totals, &first);
  if (!axes) { /* nothing remains */
    rest->rank = 1;
    rest->dims[0].size = 0;
  }
  return EDDY_OK;
}

/* The result keeps the reduced axes, with size 1. */
static eddy_status reduce(eddy_run *run, const eddy_site *site, const reduction *r,
                          const eddy_array *x, unsigned axes, eddy_array *out_totals) {
  eddy_array rest;
  eddy_array_borrow(x, &rest);
  eddy_array_borrow(x, out_totals);
  for (int axis = 0; axis < x->rank; axis++)
    if (axes >> axis & 1) out_totals->dims[axis].size = 1;
  EDDY_TRY(eddy_array_allocate(run, site, out_totals));
  EDDY_TRY(start(site, r, axes, out_totals, &rest));
  accumulate(r, out_totals, &rest);
  return EDDY_OK;
}

static int tightest_axis(const eddy_array *x, unsigned axes) {
  int best = __builtin_ctz(axes);
  for (int axis = best + 1; axis < x->rank; axis++)
    if (axes >> axis & 1 && llabs(eddy_array_step(x, axis)) <= llabs(eddy_array_step(x, best)))
      best = axis;
  return best;
}

eddy_status eddy_kernel_reduce(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  const eddy_array *x = &in[0]->array;
  eddy_scalar_op op = (eddy_scalar_op)site->attrs[0];
  unsigned axes = (unsigned)site->attrs[1];
  reduction r = {op, x->dtype, eddy_fold_for(op, x->dtype), eddy_item_bytes(x),
                 op == EDDY_SCALAR_ADD && eddy_dtypes[x->dtype].kind == 'f'};
  eddy_array totals;
  if (r.pairwise && __builtin_popcount(axes) > 1 && !eddy_array_is_dense(x)) {
    /* Rows with gaps do not merge, and adding their sums one by one would lose accuracy. */
    eddy_array sums;
    EDDY_TRY(reduce(run, site, &r, x, 1U << tightest_axis(x, axes), &sums));
    EDDY_TRY(reduce(run, site, &r, &sums, axes, &totals));
    eddy_buffer_release(run, sums.buffer);
  } else {
    EDDY_TRY(reduce(run, site, &r, x, axes, &totals));
  }
  eddy_array_drop_axes(&totals, axes);
  eddy_array_deliver(run, &totals, site->out_types[0], out[0]);
  return EDDY_OK;
}
