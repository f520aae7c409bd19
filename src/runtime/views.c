/* Constants, and the operations that only look at an array in another way. */
#include "runtime/array.h"
#include "runtime/indexing.h"
#include "runtime/kernels.h"

eddy_status eddy_kernel_const(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)run, (void)in;
  memcpy(out[0], &site->attrs[EDDY_ATTR_BYTES], sizeof(int64_t));
  return EDDY_OK;
}

eddy_status eddy_kernel_data(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  (void)in;
  eddy_array view = {.data = (void *)site->text,
                     .dtype = site->out_types[0].dtype,
                     .rank = (uint8_t)site->attr_count,
                     .read_only = true};
  for (int axis = 0; axis < view.rank; axis++) view.dims[axis].size = site->attrs[axis];
  eddy_array_pack(&view);
  if (!view.data || (uintptr_t)view.data % (size_t)eddy_item_bytes(&view)) {
    EDDY_TRY(eddy_array_allocate(run, site, &view)); /* a string literal need not be aligned */
    if (site->text) memcpy(view.data, site->text, site->text_size);
    view.read_only = true;
  }
  eddy_array_borrow(&view, &out[0]->array);
  return EDDY_OK;
}

eddy_status eddy_kernel_stop_gradient(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                      eddy_slot *const *out) {
  (void)run;
  memcpy(out[0], in[0], eddy_slot_bytes(site->in_types[0]));
  eddy_slot_retain(site->in_types[0], out[0]);
  return EDDY_OK;
}

eddy_status eddy_kernel_size(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  (void)run;
  out[0]->i64 = in[0]->array.dims[site->attrs[EDDY_ATTR_AXIS]].size;
  return EDDY_OK;
}

eddy_status eddy_kernel_same(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  (void)run;
  eddy_type a = site->in_types[0], b = site->in_types[1];
  if (site->attr_count && site->attrs[0] == 2)
    out[0]->b8 = !eddy_is_array(a) || !in[0]->array.read_only;
  else if (eddy_is_array(a) && eddy_is_array(b))
    out[0]->b8 = (site->attr_count ? eddy_arrays_overlap : eddy_arrays_coincide)(&in[0]->array,
                                                                                 &in[1]->array);
  else
    out[0]->b8 = eddy_is_list(a) && eddy_is_list(b) && in[0]->list == in[1]->list;
  return EDDY_OK;
}

eddy_status eddy_kernel_item(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  (void)run, (void)site;
  eddy_load_item(out[0], &in[0]->array);
  return EDDY_OK;
}

/* Starts the result as another reference to operand 0. */
static eddy_array *view_of(eddy_slot *const *in, eddy_slot *const *out) {
  eddy_array_share(&in[0]->array, &out[0]->array);
  return &out[0]->array;
}

eddy_status eddy_kernel_pick(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  (void)run;
  int axis = (int)site->attrs[EDDY_ATTR_AXIS];
  int64_t index = in[1]->i64, size = in[0]->array.dims[axis].size;
  if (!eddy_wrap_index(&index, size)) return eddy_run_fail(site, EDDY_OUT_OF_BOUNDS, index, size);
  eddy_array_pick(&in[0]->array, axis, index, &out[0]->array);
  return EDDY_OK;
}

eddy_status eddy_kernel_slice(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                              eddy_slot *const *out) {
  (void)run;
  int64_t step = in[3]->i64;
  if (step == 0) return eddy_run_fail(site, EDDY_ZERO_STEP, 0, 0);
  int axis = (int)site->attrs[EDDY_ATTR_AXIS];
  eddy_array *view = view_of(in, out);
  eddy_dim *dim = &view->dims[axis];
  eddy_range range = eddy_slice_range(dim->size, in[1]->i64, in[2]->i64, step);
  view->data = (char *)view->data + range.first * eddy_array_step(view, axis);
  if (range.count > 1) dim->stride *= step;
  dim->size = range.count;
  return EDDY_OK;
}

eddy_status eddy_kernel_expand(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  (void)run;
  eddy_array_insert_axis(view_of(in, out), (int)site->attrs[EDDY_ATTR_AXIS]);
  return EDDY_OK;
}

eddy_status eddy_kernel_transpose(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                  eddy_slot *const *out) {
  (void)run;
  eddy_array *view = view_of(in, out);
  for (int axis = 0; axis < view->rank; axis++)
    view->dims[axis] = in[0]->array.dims[site->attrs[axis]];
  return EDDY_OK;
}

eddy_status eddy_kernel_broadcast(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                  eddy_slot *const *out) {
  (void)run;
  eddy_array *view = view_of(in, out);
  view->read_only = true;
  for (int axis = 0; axis < view->rank; axis++) {
    int64_t from = view->dims[axis].size, to = in[axis + 1]->i64;
    if (to < 0) return eddy_run_fail(site, EDDY_NEGATIVE_SIZE, to, 0);
    if (from != to && from != 1) return eddy_run_fail(site, EDDY_NO_FIT, from, to);
    if (from == 1) view->dims[axis] = (eddy_dim){to, 0};
  }
  return eddy_array_check_sizes(site, view);
}

eddy_status eddy_kernel_diagonal(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  (void)run, (void)site;
  eddy_array *view = view_of(in, out);
  eddy_dim columns = view->dims[--view->rank], *rows = &view->dims[view->rank - 1];
  if (columns.size < rows->size) rows->size = columns.size;
  if (rows->size > 1) rows->stride += columns.stride;
  return EDDY_OK;
}

eddy_status eddy_kernel_window(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  (void)run;
  eddy_array *view = view_of(in, out);
  eddy_dim *dim = &view->dims[site->attrs[EDDY_ATTR_AXIS]];
  int64_t width = in[1]->i64;
  if (width < 0 || width > dim->size)
    return eddy_run_fail(site, EDDY_WIDE_WINDOW, width, dim->size);
  if (dim->size <= 1) dim->stride = 0;
  view->dims[view->rank++] = (eddy_dim){width, dim->stride};
  if (__builtin_add_overflow(dim->size - width, 1, &dim->size))
    return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  view->read_only = true;
  return eddy_array_check_sizes(site, view);
}
