/* Builds nodes and arrays from the unchecked parts that a reader has found. */
#include "formats/assemble.h"

#include <string.h>

enum { ALIGNMENT = 64 };

eddy_node *eddy_assemble(eddy_builder *b, const eddy_spec *spec, eddy_block *const *blocks,
                         const eddy_type *results, int result_count) {
  if (spec->op == EDDY_OP_CALL)
    return eddy_build_invocation(b, spec->operands, spec->operand_count, results, result_count);
  return eddy_block_count_of(spec->op) ? eddy_build_control(b, spec, blocks) : eddy_build(b, spec);
}

int64_t eddy_shape_bytes(eddy_type type, const int64_t *shape, int rank) {
  if (!eddy_is_array(type) || rank != type.rank) return -1;
  /* As in NumPy, the other sizes of an empty array must fit too: strides are made of them. */
  int64_t bytes = eddy_dtypes[type.dtype].size;
  bool empty = false;
  for (int axis = 0; axis < rank; axis++) {
    if (shape[axis] == 0)
      empty = true;
    else if (shape[axis] < 0 || __builtin_mul_overflow(bytes, shape[axis], &bytes))
      return -1;
  }
  return empty ? 0 : bytes;
}

eddy_array eddy_dense_view(eddy_type type, const int64_t *shape, const void *elements) {
  eddy_array array = {.data = (void *)elements, .dtype = type.dtype, .rank = type.rank};
  int64_t stride = 1;
  for (int axis = type.rank - 1; axis >= 0; axis--) {
    array.dims[axis] = (eddy_dim){shape[axis], stride};
    stride *= shape[axis];
  }
  return array;
}

eddy_array eddy_module_array(eddy_module *module, eddy_type type, const int64_t *shape,
                             const void *elements) {
  size_t size = (size_t)eddy_shape_bytes(type, shape, type.rank);
  char *data = eddy_arena_alloc(&module->arena, size + ALIGNMENT, 1);
  data += -(uintptr_t)data % ALIGNMENT;
  if (size) memcpy(data, elements, size);
  return eddy_dense_view(type, shape, data);
}

bool eddy_elements_are_valid(eddy_dtype dtype, const void *elements, size_t size) {
  for (size_t i = 0; dtype == EDDY_BOOL && i < size; i++)
    if (((const uint8_t *)elements)[i] > 1) return false;
  return true;
}

eddy_status eddy_as_bad_format(eddy_status status, const char *context) {
  if (!status || status->code == EDDY_NO_MEMORY) return status;
  eddy_status bad = eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE, "%s: %s", context, status->message);
  eddy_status_destroy(status);
  return bad;
}
