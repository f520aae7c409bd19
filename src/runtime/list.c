/* Python's list operations. Growing and destroying a list are services, in run.c. */
#include "runtime/array.h"
#include "runtime/kernels.h"

enum { SHRINKS_FROM = 4096 };

static char *item_at(const eddy_list *list, int64_t index) {
  return list->items + index * list->item_bytes;
}

static void copy_item(const eddy_list *list, void *to, const void *from) {
  if (eddy_is_array(list->item))
    memcpy(to, from, (size_t)list->item_bytes);
  else
    eddy_copy_item(to, from, list->item_bytes);
}

static void put(eddy_list *list, int64_t index, const eddy_slot *value) {
  eddy_slot_retain(list->item, value);
  copy_item(list, item_at(list, index), value);
}

static eddy_status reserve(eddy_run *run, const eddy_site *site, eddy_list *list, int64_t extra) {
  return eddy_list_reserve(run, list, extra) ? EDDY_OK : eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
}

static eddy_status wrap(const eddy_site *site, const eddy_list *list, int64_t *index) {
  if (eddy_wrap_index(index, list->length)) return EDDY_OK;
  return eddy_run_fail(site, EDDY_OUT_OF_LIST, *index, list->length);
}

eddy_status eddy_kernel_list_new(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  (void)in;
  eddy_buffer *buffer = eddy_buffer_create(run, 1, sizeof(eddy_list));
  if (!buffer) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  eddy_type item = eddy_item_type(site->out_types[0]);
  out[0]->list = buffer->data;
  *out[0]->list =
      (eddy_list){.buffer = buffer, .item_bytes = (int64_t)eddy_slot_bytes(item), .item = item};
  return EDDY_OK;
}

eddy_status eddy_kernel_list_length(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  (void)run, (void)site;
  out[0]->i64 = in[0]->list->length;
  return EDDY_OK;
}

eddy_status eddy_kernel_list_get(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  (void)run;
  const eddy_list *list = in[0]->list;
  int64_t index = in[1]->i64;
  EDDY_TRY(wrap(site, list, &index));
  copy_item(list, out[0], item_at(list, index));
  eddy_slot_retain(list->item, out[0]);
  return EDDY_OK;
}

eddy_status eddy_kernel_list_set(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  (void)out;
  eddy_list *list = in[0]->list;
  int64_t index = in[1]->i64;
  EDDY_TRY(wrap(site, list, &index));
  eddy_slot old;
  copy_item(list, &old, item_at(list, index));
  put(list, index, in[2]);
  eddy_slot_release(run, list->item, &old);
  return EDDY_OK;
}

eddy_status eddy_kernel_list_append(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  (void)out;
  eddy_list *list = in[0]->list;
  if (list->length == list->room) EDDY_TRY(reserve(run, site, list, 1));
  put(list, list->length++, in[1]);
  return EDDY_OK;
}

/* For half as many again, so that a queue takes constant time whichever way it runs. */
static eddy_status make_room_in_front(eddy_run *run, const eddy_site *site, eddy_list *list) {
  int64_t gap = list->length / 2 + 1;
  EDDY_TRY(reserve(run, site, list, 2 * gap));
  memmove(item_at(list, gap), list->items, (size_t)(list->length * list->item_bytes));
  list->items = item_at(list, gap);
  list->room -= gap;
  return EDDY_OK;
}

eddy_status eddy_kernel_list_insert(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  (void)out;
  eddy_list *list = in[0]->list;
  int64_t index = in[1]->i64 < 0 ? in[1]->i64 + list->length : in[1]->i64;
  index = index < 0 ? 0 : index > list->length ? list->length : index;
  if (index == 0 && list->length > 0) {
    if (list->items == list->storage->data) EDDY_TRY(make_room_in_front(run, site, list));
    list->items -= list->item_bytes;
    list->room++;
  } else {
    EDDY_TRY(reserve(run, site, list, 1));
    memmove(item_at(list, index + 1), item_at(list, index),
            (size_t)((list->length - index) * list->item_bytes));
  }
  list->length++;
  put(list, index, in[2]);
  return EDDY_OK;
}

/* A queue that has drained moves to less memory, and stays where it is if there is none. */
static void shrink(eddy_run *run, eddy_list *list) {
  size_t capacity = list->storage->capacity;
  if (capacity < SHRINKS_FROM || (size_t)(list->length * list->item_bytes) > capacity / 16) return;
  list->room = list->length;
  (void)eddy_list_reserve(run, list, 1);
}

eddy_status eddy_kernel_list_pop(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                 eddy_slot *const *out) {
  eddy_list *list = in[0]->list;
  int64_t index = in[1]->i64;
  EDDY_TRY(wrap(site, list, &index));
  copy_item(list, out[0], item_at(list, index));
  list->length--;
  if (index == 0 && list->length > 0) {
    list->items += list->item_bytes;
    list->room--;
    shrink(run, list);
  } else if (index < list->length) {
    memmove(item_at(list, index), item_at(list, index + 1),
            (size_t)((list->length - index) * list->item_bytes));
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_list_extend(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  (void)out;
  eddy_list *list = in[0]->list;
  const eddy_array *x = &in[1]->array;
  EDDY_TRY(reserve(run, site, list, eddy_array_count(x)));
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, &x, 1, EDDY_C_ORDER) {
    eddy_copy_row(item_at(list, list->length), list->item_bytes, walk.data[0], walk.step[0],
                  walk.length, list->item_bytes);
    list->length += walk.length;
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_list_copy(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                  eddy_slot *const *out) {
  const eddy_list *list = in[0]->list;
  eddy_array *result = &out[0]->array;
  EDDY_TRY(eddy_array_create(run, site, list->item.dtype, 1, &list->length, result));
  if (list->length) memcpy(result->data, list->items, (size_t)(list->length * list->item_bytes));
  return EDDY_OK;
}

eddy_status eddy_kernel_list_drain(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                   eddy_slot *const *out) {
  eddy_list *list = in[0]->list;
  if (list->length == 0) return eddy_kernel_list_copy(run, site, in, out);
  eddy_array vector = {list->storage, list->items, list->item.dtype, 1, false, {{list->length, 1}}};
  eddy_array_borrow(&vector, &out[0]->array);
  list->storage = NULL;
  list->items = NULL;
  list->length = list->room = 0;
  return EDDY_OK;
}
