/* Indexing with arrays: gather and scatter. The indices first become checked offsets, one for each
   block of the indexed array's remaining axes. */
#include "runtime/kernels.h"
#include "runtime/loops.h"

/* The axes [begin, end) of an array, at index 0 of the others. A 0-d array stays as it is. */
static void take_axes(const eddy_array *array, int begin, int end, eddy_array *out_view) {
  memcpy(out_view, array, eddy_array_bytes(0));
  out_view->rank = (uint8_t)(array->rank ? end - begin : 0);
  for (int axis = 0; axis < out_view->rank; axis++)
    out_view->dims[axis] = array->dims[begin + axis];
}

/* Sets the dtype, rank and sizes of x[indices]. */
static eddy_status indexed_shape(const eddy_site *site, const eddy_array *x,
                                 eddy_slot *const *indices, int count, eddy_array *out_shape) {
  int rank = indices[0]->array.rank;
  for (int axis = 0; axis < rank; axis++) {
    int64_t size = 1;
    for (int k = 0; k < count; k++)
      if (!eddy_broadcast_size(&size, indices[k]->array.dims[axis].size))
        return eddy_run_fail(site, EDDY_INDEX_SHAPES, size, indices[k]->array.dims[axis].size);
    out_shape->dims[axis].size = size;
  }
  for (int axis = count; axis < x->rank; axis++) out_shape->dims[rank++] = x->dims[axis];
  out_shape->dtype = x->dtype;
  out_shape->rank = (uint8_t)rank;
  return EDDY_OK;
}

/* A new array of offsets into `x` in bytes, with the leading sizes of `shape`. */
static eddy_status find_offsets(eddy_run *run, const eddy_site *site, const eddy_array *x,
                                eddy_slot *const *indices, int count, const eddy_array *shape,
                                eddy_array *out_offsets) {
  out_offsets->dtype = EDDY_I64;
  out_offsets->rank = indices[0]->array.rank;
  memcpy(out_offsets->dims, shape->dims, out_offsets->rank * sizeof(eddy_dim));
  EDDY_TRY(eddy_array_allocate(run, site, out_offsets));
  for (int k = 0; k < count; k++) {
    int64_t size = x->dims[k].size, step = eddy_array_step(x, k);
    const eddy_array *arrays[] = {out_offsets, &indices[k]->array};
    eddy_walk walk;
    EDDY_EACH_ROW (&walk, arrays, 2, EDDY_C_ORDER) {
      int64_t *offsets = (int64_t *)walk.data[0], index_step = walk.step[1];
      const char *row = walk.data[1];
      EDDY_EACH_SPAN (run, span, walk.length) {
        for (int64_t i = span.begin; i < span.end; i++) {
          int64_t index = *(const int64_t *)(row + i * index_step);
          if (!eddy_wrap_index(&index, size))
            return eddy_run_fail(site, EDDY_OUT_OF_BOUNDS, index, size);
          offsets[i] = (k ? offsets[i] : 0) + index * step;
        }
      }
    }
  }
  return EDDY_OK;
}

/* Inlined for each item size. Returns the position of the first bad index, or `count`. */
static inline __attribute__((always_inline)) int64_t
take_items(char *to, const eddy_array *x, const int64_t *indices, int64_t count, size_t bytes) {
  const char *from = x->data;
  int64_t size = x->dims[0].size, step = eddy_array_step(x, 0);
  for (int64_t i = 0; i < count; i++, to += bytes) {
    int64_t index = indices[i];
    if ((uint64_t)index >= (uint64_t)size && !eddy_wrap_index(&index, size)) return i;
    memcpy(to, from + index * step, bytes);
  }
  return count;
}

/* vector[dense indices], the commonest case, needs no offsets. */
static eddy_status take(eddy_run *run, const eddy_site *site, const eddy_array *x,
                        const int64_t *indices, const eddy_array *result) {
  int64_t count = eddy_array_count(result), bytes = eddy_item_bytes(x), done;
  EDDY_EACH_SPAN (run, span, count) {
    char *to = (char *)result->data + span.begin * bytes;
    const int64_t *at = indices + span.begin;
    switch (bytes) {
    case 8: done = take_items(to, x, at, span.size, 8); break;
    case 4: done = take_items(to, x, at, span.size, 4); break;
    case 2: done = take_items(to, x, at, span.size, 2); break;
    default: done = take_items(to, x, at, span.size, 1);
    }
    if (done < span.size) return eddy_run_fail(site, EDDY_OUT_OF_BOUNDS, at[done], x->dims[0].size);
  }
  return EDDY_OK;
}

static eddy_status gather_blocks(eddy_run *run, const eddy_array *block, const eddy_array *offsets,
                                 char *to) {
  eddy_walk walk; /* it ends where it began, so one serves all blocks */
  if (!eddy_walk_begin(&walk, &block, 1, EDDY_C_ORDER)) return EDDY_OK;
  const int64_t *offset = offsets->data;
  int64_t bytes = eddy_item_bytes(block), count = eddy_array_count(offsets);
  if (walk.length == 1) {
    const char *from = block->data;
    EDDY_EACH_SPAN (run, span, count) {
      for (int64_t i = span.begin; i < span.end; i++)
        eddy_copy_item(to + i * bytes, from + offset[i], bytes);
    }
    return EDDY_OK;
  }
  for (int64_t i = 0; i < count; i++) {
    do {
      EDDY_EACH_SPAN (run, span, walk.length) {
        eddy_copy_row(to, bytes, walk.data[0] + offset[i] + span.begin * walk.step[0], walk.step[0],
                      span.size, bytes);
        to += span.size * bytes;
      }
    } while (eddy_walk_next(&walk));
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_gather(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  const eddy_array *x = &in[0]->array;
  eddy_array *result = &out[0]->array, offsets, block;
  int count = site->in_count - 1;
  EDDY_TRY(indexed_shape(site, x, in + 1, count, result));
  EDDY_TRY(eddy_array_allocate(run, site, result));
  if (x->rank == 1 && eddy_array_is_dense(&in[1]->array))
    return take(run, site, x, in[1]->array.data, result);
  EDDY_TRY(find_offsets(run, site, x, in + 1, count, result, &offsets));
  take_axes(x, count, x->rank, &block);
  EDDY_TRY(gather_blocks(run, &block, &offsets, result->data));
  eddy_buffer_release(run, offsets.buffer);
  return EDDY_OK;
}

#define ADD_ROW(type)                                                                              \
  for (int64_t i = 0; i < length; i++)                                                             \
  *(type *)(to + offsets[i]) += *(const type *)(from + i * step)

/* Single elements that are stored or added, the common cases; false for any other. */
static bool scatter_row(int64_t op, const eddy_array *block, const eddy_walk *walk,
                        eddy_span span) {
  char *to = block->data;
  const char *from = walk->data[1] + span.begin * walk->step[1];
  const int64_t *offsets = (const int64_t *)walk->data[0] + span.begin;
  int64_t length = span.size, step = walk->step[1], bytes = eddy_item_bytes(block);
  if (op < 0)
    for (int64_t i = 0; i < length; i++) eddy_copy_item(to + offsets[i], from + i * step, bytes);
  else if (op == EDDY_SCALAR_ADD && block->dtype == EDDY_F64)
    ADD_ROW(double);
  else if (op == EDDY_SCALAR_ADD && block->dtype == EDDY_F32)
    ADD_ROW(float);
  else if (op == EDDY_SCALAR_ADD && block->dtype == EDDY_I64)
    ADD_ROW(uint64_t);
  else
    return false;
  return true;
}

/* `op` combines old and new, unless it is negative. The walk is over a block and its values. */
static eddy_status scatter_block(eddy_run *polled, int64_t op, eddy_dtype dtype, eddy_walk *walk,
                                 int64_t offset) {
  int64_t to_step = walk->step[0], from_step = walk->step[1];
  do {
    EDDY_EACH_SPAN (polled, span, walk->length) {
      char *to = walk->data[0] + offset + span.begin * to_step;
      const char *from = walk->data[1] + span.begin * from_step;
      if (op >= 0)
        eddy_combine((eddy_scalar_op)op, dtype, span.size, to, to, to_step, from, from_step);
      else
        eddy_copy_row(to, to_step, from, from_step, span.size, eddy_dtypes[dtype].size);
    }
  } while (eddy_walk_next(walk));
  return EDDY_OK;
}

static eddy_status scatter_blocks(eddy_run *polled, int64_t op, const eddy_array *block,
                                  const eddy_array *offsets, const eddy_array *value) {
  eddy_array blocks, value_block;
  take_axes(value, 0, offsets->rank, &blocks);
  take_axes(value, offsets->rank, value->rank, &value_block);
  eddy_walk outer, inner;
  if (!eddy_walk_begin(&inner, (const eddy_array *[]){block, &value_block}, 2, EDDY_C_ORDER))
    return EDDY_OK;
  const eddy_array *arrays[] = {offsets, &blocks};
  EDDY_EACH_ROW (&outer, arrays, 2, EDDY_C_ORDER) {
    EDDY_EACH_SPAN (polled, span, outer.length) {
      if (inner.length == 1 && scatter_row(op, block, &outer, span)) continue;
      for (int64_t i = span.begin; i < span.end; i++) {
        inner.data[1] = outer.data[1] + i * outer.step[1];
        EDDY_TRY(
            scatter_block(polled, op, block->dtype, &inner, ((const int64_t *)outer.data[0])[i]));
      }
    }
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_scatter(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  (void)out;
  eddy_array spare, shape, offsets, block, source;
  const eddy_array *x = &in[0]->array, *value = eddy_as_array(site->in_types[1], in[1], &spare);
  int count = site->in_count - 2;
  if (x->read_only) return eddy_run_fail(site, EDDY_READ_ONLY, 0, 0);
  EDDY_TRY(indexed_shape(site, x, in + 2, count, &shape));
  EDDY_TRY(eddy_array_check_fit(site, value, &shape));
  EDDY_TRY(find_offsets(run, site, x, in + 2, count, &shape, &offsets));
  if (eddy_arrays_overlap(x, value))
    EDDY_TRY(eddy_array_clone(run, site, value, &source));
  else
    eddy_array_share(value, &source);
  take_axes(x, count, x->rank, &block);
  bool is_long =
      (double)eddy_array_count(&offsets) * (double)eddy_array_count(&block) > EDDY_WHOLE_STORE;
  EDDY_TRY(scatter_blocks(is_long ? run : NULL, site->attrs[EDDY_ATTR_COMBINER], &block, &offsets,
                          &source));
  eddy_buffer_release(run, source.buffer);
  eddy_buffer_release(run, offsets.buffer);
  return EDDY_OK;
}
