/* Results on standard output, one to a line. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call/command.h"
#include "runtime/floats.h"

enum { MOST_SHOWN = 1000, EDGE = 3 };

static void show_float(double value, eddy_dtype dtype) {
  char text[40];
  for (int digits = dtype == EDDY_F16 ? 3 : dtype == EDDY_F32 ? 6 : 15; digits <= 17; digits++) {
    snprintf(text, sizeof text, "%.*g", digits, value);
    if (eddy_read_float(text, dtype) == value) break;
  }
  printf("%s%s", value != value ? "nan" : text, strpbrk(text, ".en") ? "" : ".0");
}

static void show_element(const eddy_tensor *tensor, int64_t index) {
  const eddy_dtype_info *dtype = &eddy_dtypes[tensor->dtype];
  eddy_slot value = {.u64 = 0};
  memcpy(&value, (const char *)tensor->data + index * dtype->size, dtype->size);
  eddy_dtype part = eddy_part_dtype((eddy_dtype)tensor->dtype);
  uint64_t sign = UINT64_C(1) << (8 * eddy_dtypes[part].size - 1);
  switch (dtype->kind) {
  case 'b': fputs(value.b8 ? "True" : "False", stdout); break;
  case 'i': printf("%lld", (long long)((value.u64 ^ sign) - sign)); break;
  case 'u': printf("%llu", (unsigned long long)value.u64); break;
  default: show_float(eddy_float_at(&value, 0, part), part);
  }
  if (dtype->kind == 'c') {
    double im = eddy_float_at(&value, 1, part);
    if (!signbit(im) || isnan(im)) putchar('+');
    show_float(im, part);
    putchar('j');
  }
}

static void show_axis(const eddy_tensor *tensor, int axis, int64_t index, bool large) {
  if (axis == tensor->rank) {
    show_element(tensor, index);
    return;
  }
  int64_t size = tensor->shape[axis];
  putchar('[');
  for (int64_t i = 0; i < size; i++) {
    if (i) fputs(", ", stdout);
    if (large && i == EDGE && size - EDGE > EDGE) {
      fputs("..., ", stdout);
      i = size - EDGE;
    }
    show_axis(tensor, axis + 1, index * size + i, large);
  }
  putchar(']');
}

static void show(const eddy_tensor *tensor) {
  if (!tensor->items) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank && tensor->shape[axis]; axis++)
      count *= tensor->shape[axis];
    show_axis(tensor, 0, 0, count > MOST_SHOWN);
    return;
  }
  putchar('[');
  for (int64_t i = 0; i < tensor->length; i++) {
    if (i) fputs(", ", stdout);
    show(&tensor->items[i]);
  }
  putchar(']');
}

void eddy_show_tensor(const eddy_tensor *tensor) {
  show(tensor);
  putchar('\n');
}
