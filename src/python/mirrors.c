/* Copies of arguments that are unaligned or byte-swapped, or whose bools are not all 0 or 1.

   Copying each by itself would hide from the program that two of them overlap. So a mirror copies a
   stretch of memory instead: every address at which an element of those arguments could lie. Their
   views then overlap in the mirror exactly as they do outside it. */
#include "python/call.h"

#include "runtime/array.h"
#include "runtime/vectorize.h"

eddy_py_span eddy_py_span_of(PyArrayObject *array) {
  char *data = PyArray_DATA(array);
  eddy_py_span span = {data, data + PyArray_ITEMSIZE(array)};
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
    if (PyArray_DIM(array, axis) == 0) return (eddy_py_span){data, data};
    npy_intp reach = (PyArray_DIM(array, axis) - 1) * PyArray_STRIDE(array, axis);
    *(reach < 0 ? &span.begin : &span.end) += reach;
  }
  return span;
}

EDDY_HOT static uint8_t all_bits(const uint8_t *bytes, int64_t count, int64_t step) {
  uint8_t bits = 0;
  if (step == 1)
    for (int64_t i = 0; i < count; i++) bits |= bytes[i];
  else
    for (int64_t i = 0; i < count; i++) bits |= bytes[i * step];
  return bits;
}

bool eddy_py_has_odd_bools(const eddy_array *view) {
  if (view->dtype != EDDY_BOOL) return false;
  eddy_array once; /* without what a broadcast repeats */
  eddy_array_borrow(view, &once);
  for (int axis = 0; axis < once.rank; axis++)
    if (!once.dims[axis].stride && once.dims[axis].size) once.dims[axis].size = 1;
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, (const eddy_array *[]){&once}, 1, EDDY_ANY_ORDER)
    if (all_bits((uint8_t *)walk.data[0], walk.length, walk.step[0]) > 1) return true;
  return false;
}

static bool spans_meet(eddy_py_span a, eddy_py_span b) {
  return a.begin < a.end && b.begin < b.end && a.begin < b.end && b.begin < a.end;
}

static npy_intp common_divisor(npy_intp a, npy_intp b) {
  return b ? common_divisor(b, a % b) : a < 0 ? -a : a;
}

void eddy_py_lent_view(const eddy_py_loan *loan, eddy_array *out_view) {
  PyArrayObject *array = loan->object;
  eddy_py_to_view(array, out_view);
  if (!loan->mirror) return;
  npy_intp first = (PyArray_BYTES(array) - loan->origin) / loan->step;
  out_view->data = PyArray_BYTES(loan->mirror) + first * PyArray_ITEMSIZE(array);
  for (int axis = 0; axis < out_view->rank; axis++)
    out_view->dims[axis].stride = PyArray_STRIDE(array, axis) / loan->step;
}

static bool belongs(const eddy_py_loan *loan, PyArray_Descr *descr, eddy_py_span span) {
  return !loan->mirror && spans_meet(span, eddy_py_span_of(loan->object)) &&
         PyArray_EquivTypes(descr, PyArray_DESCR(loan->object));
}

/* Widens the span until it holds each array of these elements that it meets. */
static eddy_py_span widen(const eddy_py_call *call, PyArray_Descr *descr, eddy_py_span span) {
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    if (!belongs(&call->loans[i], descr, span)) continue;
    eddy_py_span other = eddy_py_span_of(call->loans[i].object);
    if (other.begin < span.begin || other.end > span.end) i = -1;
    if (other.begin < span.begin) span.begin = other.begin;
    if (other.end > span.end) span.end = other.end;
  }
  return span;
}

static npy_intp common_step(const eddy_py_call *call, PyArray_Descr *descr, eddy_py_span span) {
  npy_intp step = 0;
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    PyArrayObject *array = call->loans[i].object;
    if (!belongs(&call->loans[i], descr, span)) continue;
    step = common_divisor(step, PyArray_BYTES(array) - span.begin);
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
      if (PyArray_DIM(array, axis) > 1) step = common_divisor(step, PyArray_STRIDE(array, axis));
  }
  return step ? step : PyDataType_ELSIZE(descr);
}

static bool make_mirror(eddy_py_call *call, PyArrayObject *array) {
  PyArray_Descr *descr = PyArray_DESCR(array), *native = eddy_py_descr(eddy_py_dtype_of(descr));
  eddy_py_span span = widen(call, descr, eddy_py_span_of(array));
  npy_intp step = common_step(call, descr, span);
  eddy_array elements = {.data = span.begin, .rank = 1, .read_only = true};
  elements.dims[0] = (eddy_dim){(span.end - span.begin - PyArray_ITEMSIZE(array)) / step + 1, 1};
  PyObject *stretch = eddy_py_view_as(&elements, descr, step, NULL);
  if (!stretch) return false;
  Py_INCREF(native);
  PyObject *mirror = PyArray_CastToType((PyArrayObject *)stretch, native, 0);
  Py_DECREF(stretch);
  uint8_t *bools =
      mirror && native->type_num == NPY_BOOL ? PyArray_DATA((PyArrayObject *)mirror) : NULL;
  for (int64_t i = 0; bools && i < elements.dims[0].size; i++) bools[i] = bools[i] != 0;
  for (Py_ssize_t i = 0; mirror && i < call->loan_count; i++) {
    eddy_py_loan *loan = &call->loans[i];
    if (!belongs(loan, descr, span)) continue;
    loan->mirror = (PyArrayObject *)Py_NewRef(mirror);
    loan->origin = span.begin;
    loan->step = step;
    eddy_py_lent_view(loan, loan->view);
  }
  Py_XDECREF(mirror);
  return mirror != NULL;
}

/* One memory as two kinds of element cannot be kept in step. */
static bool check_apart(const eddy_py_loan *written, const eddy_py_loan *other) {
  if (written->mirror == other->mirror ||
      !spans_meet(eddy_py_span_of(written->object), eddy_py_span_of(other->object)))
    return true;
  PyObject *outcome = eddy_py_report("check_apart", "(OO)", written->object, other->object);
  Py_XDECREF(outcome);
  return outcome != NULL;
}

bool eddy_py_make_mirrors(eddy_py_call *call) {
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    const eddy_py_loan *loan = &call->loans[i];
    if (!loan->mirror && loan->needs_mirror && !make_mirror(call, loan->object)) return false;
  }
  for (Py_ssize_t i = 0; i < call->loan_count; i++)
    for (Py_ssize_t j = 0; call->loans[i].written && j < call->loan_count; j++)
      if (!check_apart(&call->loans[i], &call->loans[j])) return false;
  return true;
}

bool eddy_py_restore_mirrored(const eddy_py_call *call) {
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    const eddy_py_loan *loan = &call->loans[i];
    if (!loan->mirror || !loan->written || !PyArray_ISWRITEABLE(loan->object)) continue;
    eddy_array view;
    eddy_py_lent_view(loan, &view);
    PyObject *changed = eddy_py_view(&view, NULL);
    bool copied = changed && PyArray_CopyInto(loan->object, (PyArrayObject *)changed) == 0;
    Py_XDECREF(changed);
    if (!copied) return false;
  }
  return true;
}
