/* The argreduce kernel: argmax and argmin. A NaN beats everything, and the first of equals wins. */
#include "runtime/domains.h"
#include "runtime/kernels.h"
#include "runtime/loops.h"
#include "runtime/vectorize.h"

enum { BLOCK = 256, MOST_COPIED = 1 << 20 };

/* Reduces the first axis of a dense matrix of `size` by `width`. */
typedef eddy_status argreduce_loop(eddy_run *run, const void *matrix, int64_t size, int64_t width,
                                   eddy_fold *fold, int64_t *positions);

#define IS_NAN(x) __builtin_isnan((double)(x))
#define BEATS(x, best, order) ((!IS_NAN(best)) & (IS_NAN(x) | ((x)order(best))))

/* Along a row, a vector fold finds the block that holds the winner, and only that is searched.
   Across rows, a block of columns is searched at once. */
#define DEFINE_LOOPS(dtype, suffix, type, name, order)                                             \
  static eddy_status name##_of_row_##suffix(eddy_run *run, const type *x, int64_t size,            \
                                            eddy_fold *fold, int64_t *position) {                  \
    type best = x[0];                                                                              \
    int64_t at = 0;                                                                                \
    for (int64_t begin = 0; begin < size && !IS_NAN(best); begin += BLOCK) {                       \
      type found = best;                                                                           \
      int64_t part = eddy_least(size - begin, BLOCK);                                              \
      EDDY_TRY(eddy_run_spend(run, part));                                                         \
      fold(part, &found, x + begin);                                                               \
      if (BEATS(found, best, order)) best = found, at = begin;                                     \
    }                                                                                              \
    while (at < size - 1 && x[at] != best && !IS_NAN(x[at])) at++;                                 \
    *position = at;                                                                                \
    return EDDY_OK;                                                                                \
  }                                                                                                \
  EDDY_HOT static eddy_status name##_##suffix(eddy_run *run, const void *matrix, int64_t size,     \
                                              int64_t width, eddy_fold *fold,                      \
                                              int64_t *restrict positions) {                       \
    if (width == 1) return name##_of_row_##suffix(run, matrix, size, fold, positions);             \
    for (int64_t begin = 0; begin < width; begin += BLOCK, positions += BLOCK) {                   \
      const type *x = (const type *)matrix + begin;                                                \
      int64_t part = eddy_least(width - begin, BLOCK);                                             \
      type best[BLOCK];                                                                            \
      memcpy(best, x, (size_t)part * sizeof(type));                                                \
      memset(positions, 0, (size_t)part * sizeof *positions);                                      \
      for (int64_t first = 0; first < size; first += BLOCK) {                                      \
        int64_t end = eddy_least(first + BLOCK, size);                                             \
        EDDY_TRY(eddy_run_spend(run, (end - first) * part));                                       \
        for (int64_t i = first ? first : 1; i < end; i++) {                                        \
          x += width;                                                                              \
          for (int64_t j = 0; j < part; j++) {                                                     \
            type value = x[j], held = best[j];                                                     \
            int64_t wins = BEATS(value, held, order);                                              \
            positions[j] += -wins & (i - positions[j]);                                            \
            best[j] = (value order held) | IS_NAN(value) ? value : held;                           \
          }                                                                                        \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
    return EDDY_OK;                                                                                \
  }
EDDY_FOR_NUMERIC(DEFINE_LOOPS, argmax, >)
EDDY_FOR_NUMERIC(DEFINE_LOOPS, argmin, <)

#define AS_ENTRY(dtype, suffix, type, name) [EDDY_##dtype] = name##_##suffix,

static eddy_status argreduce_dense(eddy_run *run, const eddy_site *site, const eddy_array *given,
                                   int64_t *positions) {
  static argreduce_loop *const maxima[] = {argmax_u8, EDDY_FOR_NUMERIC(AS_ENTRY, argmax)};
  static argreduce_loop *const minima[] = {argmin_u8, EDDY_FOR_NUMERIC(AS_ENTRY, argmin)};
  eddy_scalar_op op = (eddy_scalar_op)site->attrs[EDDY_ATTR_COMBINER];
  eddy_array x;
  EDDY_TRY(eddy_array_dense(run, site, given, &x));
  argreduce_loop *find = (op == EDDY_SCALAR_MAXIMUM ? maxima : minima)[x.dtype];
  eddy_fold *fold = eddy_fold_for(op, x.dtype);
  int64_t size = x.dims[site->attrs[EDDY_ATTR_COMBINED_AXIS]].size,
          width = x.dims[site->attrs[EDDY_ATTR_COMBINED_AXIS]].stride;
  int64_t count = eddy_array_count(&x) / size;
  for (int64_t done = 0; done < count; done += width)
    EDDY_TRY(find(run, (char *)x.data + done * size * eddy_item_bytes(&x), size, width, fold,
                  positions + done));
  eddy_buffer_release(run, x.buffer);
  return EDDY_OK;
}

/* A large array with gaps or repeats is halved across the result, so that its copies stay small. */
static eddy_status argreduce_in_parts(eddy_run *run, const eddy_site *site, eddy_array x,
                                      int64_t *positions) {
  int axis = (int)site->attrs[EDDY_ATTR_COMBINED_AXIS], cut = 0;
  while (cut < x.rank && (cut == axis || x.dims[cut].size == 1)) cut++;
  if (cut == x.rank || eddy_array_count(&x) <= MOST_COPIED || eddy_array_is_dense(&x))
    return argreduce_dense(run, site, &x, positions);
  int64_t whole = x.dims[cut].size, half = x.dims[cut].size = whole / 2;
  EDDY_TRY(argreduce_in_parts(run, site, x, positions));
  positions += eddy_array_count(&x) / x.dims[axis].size;
  x.data = (char *)x.data + half * x.dims[cut].stride * eddy_item_bytes(&x);
  x.dims[cut].size = whole - half;
  return argreduce_in_parts(run, site, x, positions);
}

eddy_status eddy_kernel_argreduce(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                  eddy_slot *const *out) {
  int axis = (int)site->attrs[EDDY_ATTR_COMBINED_AXIS];
  if (in[0]->array.dims[axis].size == 0) return eddy_run_fail(site, EDDY_EMPTY_REDUCTION, 0, 0);
  eddy_array x, result;
  eddy_array_borrow(&in[0]->array, &x);
  eddy_array_borrow(&x, &result);
  eddy_array_drop_axes(&result, 1U << axis);
  result.dtype = EDDY_I64;
  EDDY_TRY(eddy_array_allocate(run, site, &result));
  EDDY_TRY(argreduce_in_parts(run, site, x, result.data));
  eddy_array_deliver(run, &result, site->out_types[0], out[0]);
  return EDDY_OK;
}
