/* Dtypes, types, scalars and arrays, between Python's objects and eddy's structs. */
#include "python/core.h"

#include <numpy/arrayscalars.h>

#include "runtime/array.h"

/* Set when the module is imported. */
static PyArray_Descr *descrs[EDDY_DTYPE_COUNT];
static eddy_dtype dtypes_by_number[NPY_HALF + 1];
static PyTypeObject *type_class;

static int find_descrs(void) {
  for (int number = 0; number <= NPY_HALF; number++) dtypes_by_number[number] = EDDY_DTYPE_COUNT;
  for (int dtype = 0; dtype < EDDY_DTYPE_COUNT; dtype++) {
    PyObject *name = PyUnicode_FromString(eddy_dtypes[dtype].name);
    bool found = name && PyArray_DescrConverter(name, &descrs[dtype]);
    Py_XDECREF(name);
    if (!found) return -1;
    /* `long` and `long long` have different numbers, though they may be one type. */
    for (int number = 0; number <= NPY_DOUBLE; number++)
      if (PyArray_EquivTypenums(number, descrs[dtype]->type_num)) dtypes_by_number[number] = dtype;
    dtypes_by_number[descrs[dtype]->type_num] = dtype;
  }
  return 0;
}

int eddy_py_add_types(PyObject *module) {
  PyObject *collections = find_descrs() < 0 ? NULL : PyImport_ImportModule("collections");
  if (!collections) return -1;
  PyObject *class =
      PyObject_CallMethod(collections, "namedtuple", "ss", "Type", "kind dtype rank depth");
  Py_DECREF(collections);
  PyObject *home = class ? PyModule_GetNameObject(module) : NULL;
  int outcome = home ? PyObject_SetAttrString(class, "__module__", home) : -1;
  Py_XDECREF(home);
  type_class = (PyTypeObject *)class;
  return outcome < 0 ? -1 : PyModule_AddObjectRef(module, "Type", class);
}

PyArray_Descr *eddy_py_descr(eddy_dtype dtype) { return descrs[dtype]; }

eddy_dtype eddy_py_dtype_of(const PyArray_Descr *descr) {
  return (unsigned)descr->type_num <= NPY_HALF ? dtypes_by_number[descr->type_num]
                                               : EDDY_DTYPE_COUNT;
}

PyObject *eddy_py_type(eddy_type type) {
  PyObject *fields =
      Py_BuildValue("((iOii))", type.kind, descrs[type.dtype], type.rank, type.depth);
  PyObject *result = fields ? PyTuple_Type.tp_new(type_class, fields, NULL) : NULL;
  Py_XDECREF(fields);
  return result;
}

int eddy_py_to_dtype(PyObject *object, void *out_dtype) {
  PyArray_Descr *descr;
  if (!PyArray_DescrConverter(object, &descr)) return 0;
  eddy_dtype dtype = *(eddy_dtype *)out_dtype = eddy_py_dtype_of(descr);
  if (dtype == EDDY_DTYPE_COUNT) PyErr_Format(PyExc_TypeError, "eddy has no dtype %S", descr);
  Py_DECREF(descr);
  return dtype != EDDY_DTYPE_COUNT;
}

int eddy_py_to_type(PyObject *object, void *out_type) {
  eddy_type type;
  eddy_dtype dtype;
  if (!PyTuple_Check(object)) {
    PyErr_Format(PyExc_TypeError, "%R is not a Type", object);
    return 0;
  }
  if (!PyArg_ParseTuple(object, "bO&bb:Type", &type.kind, eddy_py_to_dtype, &dtype, &type.rank,
                        &type.depth))
    return 0;
  type.dtype = (uint8_t)dtype;
  *(eddy_type *)out_type = type;
  if (eddy_type_is_valid(type)) return 1;
  if (type.rank > EDDY_MAX_RANK || type.depth > EDDY_MAX_LIST_DEPTH)
    eddy_py_raise(eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE,
                            "arrays have at most %d axes, and lists nest at most %d deep",
                            EDDY_MAX_RANK, EDDY_MAX_LIST_DEPTH));
  else
    PyErr_Format(PyExc_TypeError, "%R is not a valid type", object);
  return 0;
}

int eddy_py_to_op(PyObject *object, void *out_op) {
  Py_ssize_t size;
  const char *name = PyUnicode_AsUTF8AndSize(object, &size);
  if (!name) return 0;
  eddy_op op = *(eddy_op *)out_op = eddy_op_named(name, (size_t)size);
  if (op == EDDY_OP_COUNT) PyErr_Format(PyExc_ValueError, "there is no operation %R", object);
  return op != EDDY_OP_COUNT;
}

static int to_numpy_scalar(PyObject *object, eddy_type *out_type, eddy_slot *out_slot) {
  PyArray_Descr *descr = PyArray_DescrFromScalar(object);
  if (!descr) return -1;
  eddy_dtype dtype = eddy_py_dtype_of(descr);
  Py_DECREF(descr);
  if (dtype == EDDY_DTYPE_COUNT) return 0;
  *out_type = eddy_scalar_type(dtype);
  PyArray_ScalarAsCtype(object, out_slot);
  return 1;
}

int eddy_py_to_scalar(PyObject *object, eddy_type *out_type, eddy_slot *out_slot) {
  out_slot->words[0] = out_slot->words[1] = 0;
  if (PyBool_Check(object)) {
    *out_type = eddy_number_type(EDDY_BOOL);
    out_slot->b8 = object == Py_True;
  } else if (PyLong_Check(object)) {
    int overflow;
    *out_type = eddy_number_type(EDDY_I64);
    out_slot->i64 = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow) {
      PyErr_SetString(PyExc_OverflowError, "a Python int does not fit in 64 bits");
      return -1;
    }
  } else if (!PyFloat_CheckExact(object) && PyArray_IsScalar(object, Generic)) {
    return to_numpy_scalar(object, out_type, out_slot); /* float64 is also a Python float */
  } else if (PyFloat_Check(object)) {
    *out_type = eddy_number_type(EDDY_F64);
    out_slot->f64 = PyFloat_AS_DOUBLE(object);
  } else if (PyComplex_Check(object)) {
    *out_type = eddy_number_type(EDDY_C128);
    out_slot->c128[0] = PyComplex_RealAsDouble(object);
    out_slot->c128[1] = PyComplex_ImagAsDouble(object);
  } else {
    return 0;
  }
  return 1;
}

PyObject *eddy_py_scalar(eddy_type type, const void *value) {
  if (type.kind == EDDY_SCALAR) return PyArray_Scalar((void *)value, descrs[type.dtype], NULL);
  if (type.dtype == EDDY_BOOL) return PyBool_FromLong(*(const uint8_t *)value);
  if (type.dtype == EDDY_C128)
    return PyComplex_FromDoubles(((const double *)value)[0], ((const double *)value)[1]);
  return type.dtype == EDDY_I64 ? PyLong_FromLongLong(*(const int64_t *)value)
                                : PyFloat_FromDouble(*(const double *)value);
}

bool eddy_py_is_plain(PyArrayObject *array) {
  /* Sizes of elements are powers of two. */
  uintptr_t bits = (uintptr_t)PyArray_DATA(array)
                   << PyArray_ISCOMPLEX(array); /* as its parts are */
  for (int axis = 0; axis < PyArray_NDIM(array); axis++) {
    if (PyArray_DIM(array, axis) == 0) return true;
    if (PyArray_DIM(array, axis) > 1) bits |= (uintptr_t)PyArray_STRIDE(array, axis);
  }
  return PyArray_ISNOTSWAPPED(array) && !(bits & (uintptr_t)(PyArray_ITEMSIZE(array) - 1));
}

void eddy_py_to_view(PyArrayObject *array, eddy_array *out_view) {
  int shift = __builtin_ctz((unsigned)PyArray_ITEMSIZE(array));
  out_view->buffer = NULL;
  out_view->data = PyArray_DATA(array);
  out_view->dtype = (uint8_t)eddy_py_dtype_of(PyArray_DESCR(array));
  out_view->rank = (uint8_t)PyArray_NDIM(array);
  out_view->read_only = !PyArray_ISWRITEABLE(array);
  bool empty = false;
  for (int axis = 0; axis < out_view->rank; axis++) {
    out_view->dims[axis] =
        (eddy_dim){PyArray_DIM(array, axis), PyArray_STRIDE(array, axis) >> shift};
    empty |= out_view->dims[axis].size == 0;
  }
  if (!empty) return;
  /* NumPy gives empty arrays any strides, and any address. */
  out_view->data = (char *)out_view->data - (uintptr_t)out_view->data % PyArray_ITEMSIZE(array);
  eddy_array_pack(out_view);
}

PyObject *eddy_py_view_as(const eddy_array *view, PyArray_Descr *descr, npy_intp step,
                          PyObject *base) {
  static max_align_t nothing; /* given no address, NumPy would allocate */
  npy_intp sizes[EDDY_MAX_RANK], strides[EDDY_MAX_RANK], dense = step;
  for (int axis = view->rank - 1; axis >= 0; axis--) {
    sizes[axis] = view->dims[axis].size;
    strides[axis] = sizes[axis] > 1 ? view->dims[axis].stride * step : dense;
    if (sizes[axis]) dense = (npy_intp)((size_t)dense * (size_t)sizes[axis]);
  }
  Py_INCREF(descr);
  PyObject *array = PyArray_NewFromDescr(&PyArray_Type, descr, view->rank, sizes, strides,
                                         view->data ? view->data : &nothing,
                                         view->read_only ? 0 : NPY_ARRAY_WRITEABLE, NULL);
  if (!array)
    Py_XDECREF(base);
  else if (base && PyArray_SetBaseObject((PyArrayObject *)array, base) < 0)
    Py_CLEAR(array);
  return array;
}

PyObject *eddy_py_view(const eddy_array *view, PyObject *base) {
  return eddy_py_view_as(view, descrs[view->dtype], eddy_item_bytes(view), base);
}

PyObject *eddy_py_to_dense(PyObject *object, eddy_array *out_view) {
  if (!PyArray_Check(object)) return PyErr_Format(PyExc_TypeError, "%R is not an array", object);
  PyArrayObject *given = (PyArrayObject *)object;
  eddy_dtype dtype;
  if (!eddy_py_to_dtype((PyObject *)PyArray_DESCR(given), &dtype)) return NULL;
  if (PyArray_NDIM(given) > EDDY_MAX_RANK)
    return eddy_py_raise(
        eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE, "arrays have at most %d axes", EDDY_MAX_RANK));
  Py_INCREF(descrs[dtype]);
  int flags = NPY_ARRAY_CARRAY_RO | (dtype == EDDY_BOOL ? NPY_ARRAY_ENSURECOPY : 0);
  PyObject *dense = PyArray_FromArray(given, descrs[dtype], flags);
  if (!dense) return NULL;
  eddy_py_to_view((PyArrayObject *)dense, out_view);
  uint8_t *bytes = out_view->data;
  for (int64_t i = dtype == EDDY_BOOL ? eddy_array_count(out_view) : 0; i--;) bytes[i] = !!bytes[i];
  return dense;
}

PyObject *eddy_py_copy(eddy_type type, const void *value) {
  if (eddy_is_scalar(type)) return eddy_py_scalar(type, value);
  if (eddy_is_array(type)) {
    PyObject *view = eddy_py_view(value, NULL);
    PyObject *copy = view ? PyArray_NewCopy((PyArrayObject *)view, NPY_KEEPORDER) : NULL;
    Py_XDECREF(view);
    return copy;
  }
  const eddy_list *list = *(eddy_list *const *)value;
  PyObject *items = PyList_New(list->length);
  for (int64_t i = 0; items && i < list->length; i++) {
    PyObject *item = eddy_py_copy(eddy_item_type(type), list->items + i * list->item_bytes);
    PyList_SET_ITEM(items, i, item);
    if (!item) Py_CLEAR(items);
  }
  return items;
}

PyObject *eddy_py_tuple(Py_ssize_t count, PyObject *(*make)(void *context, Py_ssize_t i),
                        void *context) {
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++) {
    PyObject *item = make(context, i);
    PyTuple_SET_ITEM(tuple, i, item);
    if (!item) Py_CLEAR(tuple);
  }
  return tuple;
}
