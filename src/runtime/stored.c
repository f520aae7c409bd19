/* Converts between declared and stored values. A list is converted in place, since others may hold
   it, and its item type says which form it has. */
#include "runtime/stored.h"

#include "runtime/array.h"

typedef struct {
  eddy_list *list;
  eddy_type type;
} converted_list;

static void store_array(eddy_array *array) {
  eddy_type type = {EDDY_ARRAY, array->dtype, array->rank, 0};
  array->dtype = eddy_stored_type(type).dtype;
  if (!eddy_is_complex(type)) return;
  for (int axis = 0; axis < array->rank; axis++)
    array->dims[axis].stride = array->dims[axis].size > 1 ? 2 * array->dims[axis].stride : 0;
  array->dims[array->rank++] = (eddy_dim){2, 1};
}

/* Makes room for the axis that each array gains. */
static bool widen_items(eddy_run *run, eddy_list *list, int64_t item_bytes) {
  eddy_list wide = {.buffer = list->buffer, .item_bytes = item_bytes, .item = list->item};
  if (!eddy_list_reserve(run, &wide, list->length)) return false;
  for (; wide.length < list->length; wide.length++)
    memcpy(wide.items + wide.length * item_bytes, list->items + wide.length * list->item_bytes,
           (size_t)list->item_bytes);
  eddy_buffer_release(run, list->storage);
  *list = wide;
  return true;
}

/* `seen`, unless NULL, gains a reference to each list that is converted. */
static bool store_list(eddy_run *run, eddy_type type, eddy_list *list, eddy_list *seen) {
  if (list->item.dtype != type.dtype) return true;
  eddy_type item = eddy_item_type(eddy_stored_type(type));
  int64_t item_bytes = (int64_t)eddy_slot_bytes(item);
  if ((seen && !eddy_list_reserve(run, seen, 1)) ||
      (item_bytes > list->item_bytes && !widen_items(run, list, item_bytes)))
    return false;
  if (seen) {
    eddy_list_retain(list);
    ((converted_list *)seen->items)[seen->length++] = (converted_list){list, type};
  }
  if (item_bytes < list->item_bytes) {
    list->length *= 2;
    list->room *= 2;
    list->item_bytes = item_bytes;
  }
  list->item = item;
  for (int64_t i = 0; i < list->length && !eddy_is_scalar(item); i++) {
    void *at = list->items + i * item_bytes;
    if (eddy_is_array(item))
      store_array(at);
    else if (!store_list(run, eddy_item_type(type), *(eddy_list **)at, seen))
      return false;
  }
  return true;
}

static bool has_adjacent_parts(const eddy_array *array) {
  bool adjacent = array->dims[array->rank - 1].stride == 1;
  for (int axis = 0; axis < array->rank - 1; axis++)
    adjacent &= array->dims[axis].size <= 1 || array->dims[axis].stride % 2 == 0;
  return adjacent || !eddy_array_count(array);
}

static eddy_status declare_array(eddy_run *run, eddy_type type, eddy_array *array) {
  if (eddy_is_complex(type)) {
    if (array->dims[array->rank - 1].size != 2)
      return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "a complex number has two parts");
    if (!has_adjacent_parts(array)) {
      eddy_array copy;
      EDDY_TRY(eddy_array_clone(run, NULL, array, &copy));
      eddy_buffer_release(run, array->buffer);
      eddy_array_borrow(&copy, array);
    }
    array->rank--;
    for (int axis = 0; axis < array->rank; axis++) array->dims[axis].stride /= 2;
  }
  array->dtype = type.dtype;
  return EDDY_OK;
}

static eddy_status declare_list(eddy_run *run, eddy_type type, eddy_list *list) {
  if (list->item.dtype == type.dtype) return EDDY_OK;
  eddy_type item = eddy_item_type(type);
  for (int64_t i = 0; i < list->length && !eddy_is_scalar(item); i++) {
    void *at = list->items + i * list->item_bytes;
    EDDY_TRY(eddy_is_array(item) ? declare_array(run, item, at)
                                 : declare_list(run, item, *(eddy_list **)at));
  }
  if (eddy_is_scalar(item) && eddy_is_complex(item)) {
    list->length /= 2;
    list->room /= 2;
    list->item_bytes *= 2;
  }
  list->item = item;
  return EDDY_OK;
}

/* The slot holds a reference, before and after. */
static eddy_status declare(eddy_run *run, eddy_type type, eddy_slot *slot) {
  if (!eddy_is_emulated(type) || (eddy_is_scalar(type) && !eddy_is_complex(type))) return EDDY_OK;
  if (eddy_is_list(type)) return declare_list(run, type, slot->list);
  EDDY_TRY(declare_array(run, type, &slot->array));
  if (eddy_is_array(type)) return EDDY_OK;
  eddy_buffer *buffer = slot->array.buffer;
  memcpy(slot, slot->array.data, eddy_dtypes[type.dtype].size);
  eddy_buffer_release(run, buffer);
  return EDDY_OK;
}

/* `out` may point into `slot`. */
static bool store(eddy_run *run, eddy_type type, const eddy_slot *slot, eddy_list *seen,
                  eddy_slot *out) {
  memcpy(out, slot, eddy_slot_bytes(type));
  if (!eddy_is_emulated(type)) return true;
  if (eddy_is_list(type)) return store_list(run, type, slot->list, seen);
  if (eddy_is_scalar(type) && !eddy_is_complex(type)) return true;
  if (eddy_is_scalar(type)) eddy_as_array(type, (eddy_slot *)slot, &out->array);
  store_array(&out->array);
  return true;
}

/* Gives `status`, or else its own failure. */
static eddy_status declare_all(eddy_run *run, const eddy_list *seen, eddy_status status) {
  for (int64_t i = 0; i < seen->length; i++) {
    converted_list each = ((converted_list *)seen->items)[i];
    eddy_status failure = declare_list(run, each.type, each.list);
    if (failure) each.list->length = 0;
    if (status)
      eddy_status_destroy(failure);
    else
      status = failure;
  }
  return status;
}

eddy_status eddy_call_with_declared_lists(eddy_kernel *kernel, eddy_run *run, const eddy_site *site,
                                          eddy_slot *const *in, eddy_slot *const *out) {
  const eddy_list *seen = run->stored_lists;
  run->stored_lists = NULL;
  eddy_status status = declare_all(run, seen, EDDY_OK);
  if (!status) status = kernel(run, site, in, out);
  for (int64_t i = 0; i < seen->length; i++) {
    converted_list each = ((converted_list *)seen->items)[i];
    store_list(run, each.type, each.list, NULL);
  }
  run->stored_lists = seen;
  return status;
}

eddy_status eddy_run_as_declared(const eddy_declaration *declared, eddy_runner *runner,
                                 void *context, eddy_run *run, const eddy_slot *arguments,
                                 eddy_slot *results) {
  int count = declared->parameter_count;
  eddy_buffer *memory = eddy_buffer_create(run, count + 1, sizeof(eddy_slot));
  eddy_list seen = {.item_bytes = sizeof(converted_list)};
  bool has_memory = memory != NULL;
  for (int i = 0; has_memory && i < count; i++)
    has_memory =
        store(run, declared->types[i], &arguments[i], &seen, (eddy_slot *)memory->data + i);
  run->stored_lists = seen.length ? &seen : NULL;
  eddy_status status = has_memory ? runner(context, run, memory->data, results)
                                  : eddy_run_fail(NULL, EDDY_TOO_LARGE, 0, 0);
  for (int i = 0; !status && i < declared->result_count; i++)
    status = declare(run, declared->types[count + i], &results[i]);
  run->stored_lists = NULL;
  /* The caller reads its lists back even after a failure, and even those that were taken out. */
  return declare_all(run, &seen, status);
}

static eddy_status store_result(eddy_run *run, eddy_type type, eddy_slot *result) {
  eddy_slot declared = *result;
  if (!store(run, type, &declared, NULL, result)) return eddy_run_fail(NULL, EDDY_TOO_LARGE, 0, 0);
  if (!eddy_is_scalar(type) || !eddy_is_complex(type)) return EDDY_OK;
  eddy_array parts = result->array;
  return eddy_array_clone(run, NULL, &parts, &result->array);
}

eddy_status eddy_call_as_declared(eddy_kernel *kernel, eddy_run *run, const eddy_site *site,
                                  eddy_slot *const *in, eddy_slot *const *out) {
  int count = site->in_count, all = count + site->out_count;
  eddy_buffer *memory = eddy_buffer_create(
      run, all, sizeof(eddy_slot) + sizeof(eddy_slot *) + sizeof(eddy_type) + sizeof(bool));
  if (!memory) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  eddy_slot *slots = memory->data, **operands = (eddy_slot **)(slots + all);
  eddy_type *types = (eddy_type *)(operands + all);
  bool *restores = (bool *)(types + all);
  eddy_site declared = *site;
  declared.in_types = types;
  declared.out_types = types + count;
  declared.attr_count -= all;
  const int64_t *attrs = site->attrs + declared.attr_count;
  for (int i = 0; i < all; i++)
    types[i] = attrs[i]    ? eddy_attr_as_type(attrs[i])
               : i < count ? site->in_types[i]
                           : site->out_types[i - count];
  for (int i = 0; i < count; i++) {
    operands[i] = memcpy(&slots[i], in[i], eddy_slot_bytes(site->in_types[i]));
    eddy_slot_retain(site->in_types[i], &slots[i]);
    /* A check may be reported after the run, when the caller has its lists back. */
    restores[i] = eddy_is_list(types[i]) && slots[i].list->item.dtype != types[i].dtype;
    EDDY_TRY(declare(run, types[i], &slots[i]));
  }
  eddy_slot result;
  eddy_status status = kernel(run, &declared, operands, (eddy_slot *[]){&result});
  for (int i = 0; i < count; i++) {
    /* This needs no memory: the items have kept their room. */
    if (restores[i]) store_list(run, types[i], slots[i].list, NULL);
    eddy_slot_release(run, types[i], &slots[i]);
  }
  if (!status && site->out_count && !(status = store_result(run, types[count], &result)))
    memcpy(out[0], &result, eddy_slot_bytes(site->out_types[0]));
  eddy_buffer_release(run, memory);
  return status;
}
