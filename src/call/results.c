/* A run's results as tensors that outlive it. One block holds every tensor, shape and scalar, and
   every small array; a large array keeps the buffer that it was computed in. */
#include "base/alloc.h"
#include "call/call.h"
#include "runtime/array.h"

enum { LARGEST_COPIED = 256, WORD = sizeof(int64_t), KEPT = -1 };

typedef struct {
  eddy_results results;
  eddy_buffer *buffers; /* linked by next_free, with KEPT for their references */
} owner;

/* The results are walked twice: without an `owner` to measure the block, and then to fill it. */
typedef struct {
  eddy_run *run;
  owner *owner;
  size_t size;
} exporter;

/* NULL while measuring. */
static void *reserve(exporter *e, size_t size) {
  void *at = e->owner ? (char *)e->owner + e->size : NULL;
  size = (size + WORD - 1) / WORD * WORD;
  e->size = size < SIZE_MAX / 2 - e->size ? e->size + size : SIZE_MAX / 2;
  return at;
}

static void keep(exporter *e, eddy_buffer *buffer) {
  if (buffer->references == KEPT) return;
  eddy_buffer_detach(e->run, buffer);
  buffer->references = KEPT;
  buffer->next_free = e->owner->buffers;
  e->owner->buffers = buffer;
}

static eddy_tensor export_array(exporter *e, const eddy_array *array) {
  size_t size = (size_t)(eddy_array_count(array) * eddy_item_bytes(array));
  bool in_place = size > LARGEST_COPIED && array->buffer && eddy_array_is_dense(array);
  int64_t *shape = reserve(e, array->rank * sizeof *shape);
  void *data = in_place ? array->data : reserve(e, size);
  if (!e->owner) return (eddy_tensor){0};
  for (int axis = 0; axis < array->rank; axis++) shape[axis] = array->dims[axis].size;
  if (in_place) {
    keep(e, array->buffer);
  } else {
    eddy_array copy;
    eddy_array_borrow(array, &copy);
    eddy_array_pack(&copy);
    copy.data = data;
    eddy_array_copy(&copy, array);
  }
  return (eddy_tensor){.dtype = array->dtype, .rank = array->rank, .data = data, .shape = shape};
}

static eddy_tensor export_value(exporter *e, eddy_type type, const eddy_slot *slot) {
  eddy_array spare;
  if (!eddy_is_list(type)) return export_array(e, eddy_as_array(type, (eddy_slot *)slot, &spare));
  const eddy_list *list = slot->list;
  eddy_type item = eddy_item_type(type);
  if (eddy_is_scalar(item))
    return export_array(e, &(eddy_array){list->storage, list->items, item.dtype, 1, false,
                                         .dims = {{list->length, 1}}});
  eddy_tensor *items = reserve(e, (size_t)list->length * sizeof *items);
  for (int64_t i = 0; i < list->length && e->size < SIZE_MAX / 2; i++) {
    eddy_slot value;
    memcpy(&value, list->items + i * list->item_bytes, (size_t)list->item_bytes);
    eddy_tensor tensor = export_value(e, item, &value);
    if (items) items[i] = tensor;
  }
  return (eddy_tensor){.dtype = type.dtype, .length = list->length, .items = items};
}

static const eddy_tensor *export_all(exporter *e, const eddy_type *types, const eddy_slot *slots,
                                     int count) {
  e->size = sizeof(owner);
  eddy_tensor *values = reserve(e, (size_t)count * sizeof *values);
  for (int i = 0; i < count; i++) {
    eddy_tensor tensor = export_value(e, types[i], &slots[i]);
    if (values) values[i] = tensor;
  }
  return values;
}

eddy_status eddy_export_results(eddy_run *run, const eddy_type *types, const eddy_slot *slots,
                                int count, eddy_results **out_results) {
  exporter e = {.run = run};
  export_all(&e, types, slots, count);
  size_t limit = run->host.memory_limit;
  if (e.size >= SIZE_MAX / 2 || (limit && run->bytes + e.size > limit))
    return eddy_run_fail(NULL, EDDY_TOO_LARGE, 0, 0);
  e.owner = eddy_malloc(e.size);
  if (!e.owner) return eddy_no_memory();
  e.owner->buffers = NULL;
  e.owner->results = (eddy_results){count, export_all(&e, types, slots, count)};
  *out_results = &e.owner->results;
  return EDDY_OK;
}

void eddy_results_destroy(eddy_results *results) {
  if (!results) return;
  for (eddy_buffer *buffer = ((owner *)results)->buffers, *next; buffer; buffer = next) {
    next = buffer->next_free;
    eddy_buffer_free(buffer);
  }
  eddy_free(results);
}
