/* A caller's tensors as a program's arguments. Code trusts its parameters' types and facts, so all
   of those are checked here. */
#include <stdio.h>

#include "call/call.h"
#include "runtime/array.h"
#include "runtime/kernels.h"

#define SAME_NUMBER(public, ours) ((int)EDDY_DTYPE_##public == (int)EDDY_##ours)
_Static_assert(SAME_NUMBER(BOOL, BOOL) && SAME_NUMBER(INT8, I8) && SAME_NUMBER(UINT8, U8) &&
                   SAME_NUMBER(INT16, I16) && SAME_NUMBER(UINT16, U16) && SAME_NUMBER(INT32, I32) &&
                   SAME_NUMBER(UINT32, U32) && SAME_NUMBER(INT64, I64) &&
                   SAME_NUMBER(UINT64, U64) && SAME_NUMBER(FLOAT32, F32) &&
                   SAME_NUMBER(FLOAT64, F64) && SAME_NUMBER(FLOAT16, F16) &&
                   SAME_NUMBER(COMPLEX64, C64) && SAME_NUMBER(COMPLEX128, C128),
               "the public dtypes are the runtime's");

typedef struct {
  eddy_run *run;
  const eddy_contract *contract;
  const eddy_parameter *parameter;
} importer;

static eddy_status refuse(const importer *im, eddy_error code, const char *problem) {
  return eddy_fail(code, EDDY_NOWHERE, "argument %s %s; the program is %s", im->parameter->label,
                   problem, im->contract->text);
}

static bool holds_only_bits(const eddy_array *array) {
  eddy_walk walk;
  unsigned seen = 0;
  EDDY_EACH_ROW (&walk, &array, 1, EDDY_ANY_ORDER) {
    for (int64_t i = 0; i < walk.length; i++) seen |= (uint8_t)walk.data[0][i * walk.step[0]];
  }
  return seen <= 1;
}

const char *eddy_tensor_view(const eddy_tensor *tensor, eddy_array *out_view) {
  /* Kernels offset and copy from the pointer of an empty array too, which NULL does not allow. */
  static int64_t nothing;
  *out_view = (eddy_array){.data = tensor->data, .dtype = tensor->dtype, .rank = tensor->rank};
  if (tensor->rank && !tensor->shape) return "has no shape";
  for (int axis = 0; axis < tensor->rank; axis++) out_view->dims[axis].size = tensor->shape[axis];
  eddy_status status = eddy_array_check_sizes(NULL, out_view);
  eddy_status_destroy(status);
  if (status) return "has a size that is negative or too large";
  eddy_array_pack(out_view);
  if (!eddy_array_count(out_view)) {
    out_view->data = &nothing;
    return NULL;
  }
  for (int axis = 0; tensor->strides && axis < tensor->rank; axis++)
    if (tensor->shape[axis] > 1) out_view->dims[axis].stride = tensor->strides[axis];
  if (!tensor->data) return "has no data";
  if ((uintptr_t)tensor->data % eddy_dtypes[eddy_part_dtype(out_view->dtype)].size)
    return "is not aligned for its dtype";
  if (out_view->dtype == EDDY_BOOL && !holds_only_bits(out_view))
    return "has a bool that is not 0 or 1";
  return NULL;
}

static eddy_status check_type(const importer *im, eddy_type type, const eddy_tensor *tensor) {
  int rank = type.rank + type.depth;
  if (tensor->items) return refuse(im, EDDY_TYPE_ERROR, "is a list where none is wanted");
  bool known = (unsigned)tensor->dtype < EDDY_DTYPE_COUNT;
  if (known && (uint8_t)tensor->dtype == type.dtype && tensor->rank == rank &&
      rank <= EDDY_MAX_RANK)
    return EDDY_OK;
  char problem[128];
  snprintf(problem, sizeof problem, "must be %s of rank %d, but is %s of rank %d",
           eddy_dtypes[type.dtype].name, rank,
           known ? eddy_dtypes[tensor->dtype].name : "an unknown dtype", tensor->rank);
  return refuse(im, EDDY_TYPE_ERROR, problem);
}

/* The index-th part of a valid array, along its first axis. */
static eddy_tensor row_of(const eddy_tensor *tensor, const eddy_array *view, int64_t index) {
  eddy_tensor row = {.dtype = tensor->dtype, .rank = tensor->rank - 1, .shape = tensor->shape + 1};
  if (tensor->strides) row.strides = tensor->strides + 1;
  if (eddy_array_count(view)) row.data = (char *)view->data + index * eddy_array_step(view, 0);
  return row;
}

static eddy_status import_value(const importer *im, eddy_type type, const eddy_tensor *tensor,
                                eddy_slot *out_slot);

static eddy_status import_list(const importer *im, eddy_type type, const eddy_tensor *tensor,
                               const eddy_array *view, eddy_slot *out_slot) {
  int64_t length = view ? view->dims[0].size : tensor->length;
  if (length < 0) return refuse(im, EDDY_VALUE_ERROR, "has a negative length");
  EDDY_TRY(eddy_kernel_list_new(im->run, &(eddy_site){.out_count = 1, .out_types = &type}, NULL,
                                &out_slot));
  eddy_list *list = out_slot->list;
  if (!eddy_list_reserve(im->run, list, length)) return eddy_no_memory();
  for (; list->length < length; list->length++) {
    eddy_tensor item = view ? row_of(tensor, view, list->length) : tensor->items[list->length];
    eddy_slot slot;
    EDDY_TRY(import_value(im, list->item, &item, &slot));
    memcpy(list->items + list->length * list->item_bytes, &slot, (size_t)list->item_bytes);
  }
  return EDDY_OK;
}

static eddy_status import_value(const importer *im, eddy_type type, const eddy_tensor *tensor,
                                eddy_slot *out_slot) {
  if (eddy_is_list(type) && tensor->items) return import_list(im, type, tensor, NULL, out_slot);
  EDDY_TRY(check_type(im, type, tensor));
  eddy_array view;
  const char *problem = eddy_tensor_view(tensor, &view);
  if (problem) return refuse(im, EDDY_VALUE_ERROR, problem);
  if (eddy_is_list(type)) return import_list(im, type, tensor, &view, out_slot);
  if (eddy_is_array(type))
    out_slot->array = view;
  else
    memcpy(out_slot, view.data, (size_t)eddy_item_bytes(&view));
  return EDDY_OK;
}

static eddy_status check_sizes(const importer *im, const eddy_array *array) {
  const int64_t *sizes = im->parameter->sizes;
  for (int axis = 0; sizes && axis < array->rank; axis++) {
    if (sizes[axis] < 0 || sizes[axis] == array->dims[axis].size) continue;
    char problem[128];
    snprintf(problem, sizeof problem, "has the wrong shape: axis %d must have size %lld, not %lld",
             axis, (long long)sizes[axis], (long long)array->dims[axis].size);
    return refuse(im, EDDY_VALUE_ERROR, problem);
  }
  return EDDY_OK;
}

static eddy_status check_disjoint(const importer *im, const eddy_slot *slots, int index) {
  for (int i = 0; i < index; i++) {
    const eddy_parameter *other = &im->contract->parameters[i];
    if (eddy_is_array(other->type) && (other->written || im->parameter->written) &&
        eddy_arrays_overlap(&slots[i].array, &slots[index].array))
      return refuse(im, EDDY_VALUE_ERROR,
                    "overlaps another, and the program stores into one of them, so pass a copy");
  }
  return EDDY_OK;
}

eddy_status eddy_import_arguments(eddy_run *run, const eddy_contract *contract,
                                  const eddy_tensor *arguments, int count, eddy_slot *out_slots) {
  if (count != contract->argument_count || (count && !arguments))
    return eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE,
                     "expected %d argument%s, but got %d; the program is %s",
                     contract->argument_count, contract->argument_count == 1 ? "" : "s",
                     arguments ? count : 0, contract->text);
  for (int i = 0; i < count; i++) {
    importer im = {run, contract, &contract->parameters[i]};
    EDDY_TRY(import_value(&im, im.parameter->type, &arguments[i], &out_slots[i]));
    if (!eddy_is_array(im.parameter->type)) continue;
    EDDY_TRY(check_sizes(&im, &out_slots[i].array));
    if (contract->disjoint) EDDY_TRY(check_disjoint(&im, out_slots, i));
  }
  for (int i = 0; contract->dense && i < count; i++) {
    if (!eddy_is_array(contract->parameters[i].type)) continue;
    eddy_array given = out_slots[i].array;
    if (!eddy_array_is_dense(&given))
      EDDY_TRY(eddy_array_clone(run, NULL, &given, &out_slots[i].array));
  }
  return EDDY_OK;
}

void eddy_restore_arguments(const eddy_contract *contract, const eddy_tensor *arguments,
                            const eddy_slot *slots) {
  for (int i = 0; i < contract->argument_count; i++) {
    const eddy_parameter *parameter = &contract->parameters[i];
    eddy_array given;
    if (parameter->written && eddy_is_array(parameter->type) && slots[i].array.buffer &&
        !eddy_tensor_view(&arguments[i], &given))
      eddy_array_copy(&given, &slots[i].array);
  }
}
