/* Drives a contiguous loop over arrays of any layout, with broadcasting. */
#include "runtime/loops.h"

/* Elements of a row that pass through the cache at once. */
enum { CHUNK = 256 };

eddy_status eddy_map_row(eddy_run *run, eddy_loop *loop, int count, char *const *data,
                         const int64_t *step, const int64_t *item_bytes, int64_t length) {
  _Alignas(64) char staged[EDDY_MAX_WALKED][CHUNK * sizeof(double)];
  char *at[EDDY_MAX_WALKED] = {0};
  int64_t chunk = EDDY_SPAN;
  for (int k = 0; k < count; k++)
    if (step[k] != item_bytes[k]) chunk = CHUNK;

  for (int64_t done = 0; done < length; done += chunk) {
    int64_t part = eddy_least(length - done, chunk);
    EDDY_TRY(eddy_run_spend(run, part + EDDY_SPAN_COST));
    for (int k = 0; k < count; k++) {
      at[k] = data[k] + done * step[k];
      if (step[k] == item_bytes[k]) continue;
      bool unchanged = step[k] == 0 && done > 0;
      if (k > 0 && !unchanged)
        eddy_copy_row(staged[k], item_bytes[k], at[k], step[k], part, item_bytes[k]);
      at[k] = staged[k];
    }
    loop(part, at[0], at[1], at[2], at[3]);
    if (at[0] == staged[0])
      eddy_copy_row(data[0] + done * step[0], step[0], at[0], item_bytes[0], part, item_bytes[0]);
  }
  return EDDY_OK;
}

static bool same_sizes(const eddy_array *a, const eddy_array *b) {
  for (int axis = 0; axis < a->rank; axis++)
    if (a->dims[axis].size != b->dims[axis].size) return false;
  return true;
}

static bool is_laid_out_as(const eddy_array *operand, const eddy_array *result) {
  return operand->rank == result->rank && same_sizes(operand, result) &&
         eddy_array_is_dense(operand);
}

/* A small view of a large buffer is passed over: the result would keep all of it alive. */
static bool can_hold(const eddy_array *operand, const eddy_array *result) {
  const eddy_buffer *buffer = operand->buffer;
  return buffer && buffer->references == 1 && operand->data == buffer->data &&
         operand->dtype == result->dtype && is_laid_out_as(operand, result) &&
         (int64_t)buffer->capacity / 2 <= eddy_array_count(result) * eddy_item_bytes(result) + 64;
}

static eddy_status allocate_result(eddy_run *run, const eddy_site *site, unsigned spent,
                                   eddy_slot *const *in, eddy_array *result) {
  for (int k = 0; k < site->in_count; k++) {
    if (!(spent >> k & 1) || !can_hold(&in[k]->array, result)) continue;
    eddy_array_share(&in[k]->array, result);
    eddy_array_pack(result);
    result->read_only = false;
    return EDDY_OK;
  }
  return eddy_array_allocate(run, site, result);
}

static eddy_status map_arrays(eddy_run *run, eddy_loop *loop, const eddy_array *const *arrays,
                              int count) {
  eddy_walk walk;
  int64_t item_bytes[EDDY_MAX_WALKED];
  bool one_row = true;
  for (int k = 0; k < count; k++) {
    item_bytes[k] = eddy_item_bytes(arrays[k]);
    walk.data[k] = arrays[k]->data;
    walk.step[k] = arrays[k]->rank ? item_bytes[k] : 0;
    if (k > 0 && arrays[k]->rank) one_row &= is_laid_out_as(arrays[k], arrays[0]);
  }
  if (one_row)
    return eddy_map_row(run, loop, count, walk.data, walk.step, item_bytes,
                        eddy_array_count(arrays[0]));
  EDDY_EACH_ROW (&walk, arrays, count, EDDY_ANY_ORDER) {
    EDDY_TRY(eddy_map_row(run, loop, count, walk.data, walk.step, item_bytes, walk.length));
  }
  return EDDY_OK;
}

eddy_status eddy_map(eddy_run *run, const eddy_site *site, eddy_loop *loop, unsigned spent,
                     eddy_slot *const *in, eddy_slot *out) {
  eddy_array spare[EDDY_MAX_WALKED];
  const eddy_array *arrays[EDDY_MAX_WALKED];
  int count = site->in_count;
  eddy_type type = site->out_types[0];
  for (int k = 0; k < count; k++)
    arrays[k + 1] = eddy_as_array(site->in_types[k], in[k], &spare[k + 1]);

  if (type.kind == EDDY_ARRAY) {
    eddy_array *result = &out->array;
    result->dtype = type.dtype;
    result->rank = type.rank;
    for (int axis = 0; axis < type.rank; axis++) {
      int64_t size = 1;
      for (int k = 1; k <= count; k++)
        if (arrays[k]->rank && !eddy_broadcast_size(&size, arrays[k]->dims[axis].size))
          return eddy_run_fail(site, EDDY_NO_BROADCAST, size, arrays[k]->dims[axis].size);
      result->dims[axis].size = size;
    }
    EDDY_TRY(allocate_result(run, site, spent, in, result));
  }
  arrays[0] = eddy_as_array(type, out, &spare[0]);
  return map_arrays(run, loop, arrays, count + 1);
}
