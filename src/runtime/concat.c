/* Joins arrays along an axis, be they operands or the items of a list. */
#include "runtime/array.h"
#include "runtime/kernels.h"

typedef struct {
  eddy_slot *const *operands; /* or else: */
  const eddy_list *list;
  int64_t count;
  int axis;
  bool stack; /* whether each part gains the axis */
} parts;

static void get_part(const parts *all, int64_t index, eddy_array *out_part) {
  if (all->list)
    memcpy(out_part, all->list->items + index * all->list->item_bytes,
           (size_t)all->list->item_bytes);
  else
    eddy_array_borrow(&all->operands[index]->array, out_part);
  if (all->stack) eddy_array_insert_axis(out_part, all->axis);
}

static eddy_status joined_shape(const eddy_site *site, const parts *all, eddy_array *out_shape) {
  get_part(all, 0, out_shape);
  for (int64_t i = 1; i < all->count; i++) {
    eddy_array part;
    get_part(all, i, &part);
    for (int axis = 0; axis < part.rank; axis++) {
      int64_t *total = &out_shape->dims[axis].size, size = part.dims[axis].size;
      if (axis != all->axis && size != *total)
        return eddy_run_fail(site, EDDY_JOIN_SIZES, *total, size);
      if (axis == all->axis && __builtin_add_overflow(*total, size, total))
        return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
    }
  }
  return EDDY_OK;
}

static eddy_status join(eddy_run *run, const eddy_site *site, const parts *all,
                        eddy_array *result) {
  EDDY_TRY(joined_shape(site, all, result));
  EDDY_TRY(eddy_array_allocate(run, site, result));
  if (eddy_array_count(result) == 0) return EDDY_OK;
  eddy_array target, part;
  eddy_array_borrow(result, &target);
  eddy_dim *along = &target.dims[all->axis];
  for (int64_t i = 0; i < all->count; i++) {
    get_part(all, i, &part);
    along->size = part.dims[all->axis].size;
    int64_t bytes = along->size * along->stride * eddy_item_bytes(result);
    EDDY_TRY(eddy_array_assign(run, &target, &part));
    target.data = (char *)target.data + bytes;
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_concat(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  parts all = {.operands = in, .count = site->in_count, .axis = (int)site->attrs[EDDY_ATTR_AXIS]};
  return join(run, site, &all, &out[0]->array);
}

eddy_status eddy_kernel_list_join(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                  eddy_slot *const *out) {
  parts all = {NULL, in[0]->list, in[0]->list->length, (int)site->attrs[EDDY_ATTR_AXIS],
               site->attrs[EDDY_ATTR_STACKS]};
  if (all.count == 0)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc, "need at least one array to %s",
                     all.stack ? "stack" : "concatenate");
  return join(run, site, &all, &out[0]->array);
}
