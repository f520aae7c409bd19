/* How staging and the guards look into the user's objects, without running any of their code. */
#include "python/guards.h"

/* Set when the package is imported. */
static PyObject *unbound, *memmap_class, *get_name, *unwrap_name;

PyObject *eddy_py_unbound(void) { return unbound; }

int eddy_py_member_index(PyObject *member, const char *const *names, int count) {
  PyObject *name = PyObject_GetAttrString(member, "_name_");
  if (!name) return -1;
  int index = PyUnicode_Check(name) ? 0 : count;
  while (index < count && PyUnicode_CompareWithASCIIString(name, names[index]) != 0) index++;
  Py_DECREF(name);
  return index;
}

int eddy_py_to_read(PyObject *object, void *out_read) {
#define AS_NAME(id) #id,
  static const char *const names[] = {EDDY_PY_READS(AS_NAME)};
#undef AS_NAME
  int index = eddy_py_member_index(object, names, EDDY_READ_COUNT);
  if (index == EDDY_READ_COUNT) PyErr_Format(PyExc_ValueError, "%R is no way to read", object);
  if (index < 0 || index == EDDY_READ_COUNT) return 0;
  *(eddy_py_read *)out_read = (eddy_py_read)index;
  return 1;
}

static PyObject *entry(PyObject *mapping, PyObject *key) {
  if (!PyDict_CheckExact(mapping))
    return PyObject_CallMethodObjArgs(mapping, get_name, key, unbound, NULL);
  PyObject *value = PyDict_GetItemWithError(mapping, key);
  return value ? Py_NewRef(value) : PyErr_Occurred() ? NULL : Py_NewRef(unbound);
}

static PyObject *instance_entry(PyObject *holder, PyObject *name) {
  if (PyType_Check(holder)) { /* the dict of a built-in class is not where an instance's is */
    PyObject *proxy = PyObject_GetAttrString(holder, "__dict__");
    if (!proxy || PyUnicode_CompareWithASCIIString(name, "__dict__") == 0) return proxy;
    Py_SETREF(proxy, entry(proxy, name));
    return proxy;
  }
  PyObject *dict = PyObject_GenericGetDict(holder, NULL);
  if (dict) Py_SETREF(dict, entry(dict, name));
  return dict;
}

static PyObject *stored_attribute(PyObject *holder, PyObject *name) {
  if (!PyUnicode_Check(name)) return PyErr_Format(PyExc_TypeError, "%R is not a name", name);
  PyObject *member = _PyType_Lookup(Py_TYPE(holder), name);
  bool is_field = member && (Py_IS_TYPE(member, &PyMemberDescr_Type) ||
                             Py_IS_TYPE(member, &PyGetSetDescr_Type));
  PyObject *value =
      is_field ? Py_TYPE(member)->tp_descr_get(member, holder, NULL) : instance_entry(holder, name);
  /* An empty slot raises AttributeError, and an empty cell ValueError. */
  if (value ||
      !(PyErr_ExceptionMatches(PyExc_AttributeError) || PyErr_ExceptionMatches(PyExc_ValueError)))
    return value;
  PyErr_Clear();
  return Py_NewRef(unbound);
}

PyObject *eddy_py_take_step(eddy_py_read read, PyObject *parent, PyObject *key) {
  switch (read) {
  case EDDY_READ_ENTRY: return entry(parent, key);
  case EDDY_READ_ITEM: return PyObject_GetItem(parent, key);
  case EDDY_READ_ATTRIBUTE: return stored_attribute(parent, key);
  case EDDY_READ_UNWRAP: return PyObject_CallMethodOneArg(key, unwrap_name, parent);
  case EDDY_READ_ITSELF: return Py_NewRef(parent);
  default: return Py_NewRef(key);
  }
}

bool eddy_py_input_type(PyObject *object, eddy_type *out_type) {
  if (PyArray_CheckExact(object) || (PyObject *)Py_TYPE(object) == memmap_class) {
    PyArrayObject *array = (PyArrayObject *)object;
    eddy_dtype dtype = eddy_py_dtype_of(PyArray_DESCR(array));
    *out_type = eddy_array_type(dtype, PyArray_NDIM(array));
    return dtype != EDDY_DTYPE_COUNT && PyArray_NDIM(array) <= EDDY_MAX_RANK;
  }
  /* A subclass of int or float may behave otherwise. */
  if (!PyLong_CheckExact(object) && !PyFloat_CheckExact(object) && !PyBool_Check(object) &&
      !PyComplex_CheckExact(object) && !PyArray_IsScalar(object, Generic))
    return false;
  eddy_slot ignored;
  int found = eddy_py_to_scalar(object, out_type, &ignored);
  if (found < 0) PyErr_Clear();
  return found > 0;
}

/* ---- For Python ---- */

static PyObject *set_unbound(PyObject *Py_UNUSED(core), PyObject *marker) {
  Py_XSETREF(unbound, Py_NewRef(marker));
  Py_RETURN_NONE;
}

static PyObject *get_stored_attribute(PyObject *Py_UNUSED(core), PyObject *arguments) {
  PyObject *holder, *name;
  return PyArg_ParseTuple(arguments, "OO", &holder, &name) ? stored_attribute(holder, name) : NULL;
}

static PyObject *take_step(PyObject *Py_UNUSED(core), PyObject *arguments) {
  eddy_py_read read;
  PyObject *parent, *key;
  if (!PyArg_ParseTuple(arguments, "O&OO", eddy_py_to_read, &read, &parent, &key)) return NULL;
  return eddy_py_take_step(read, parent, key);
}

static PyObject *input_type(PyObject *Py_UNUSED(core), PyObject *object) {
  eddy_type type;
  return eddy_py_input_type(object, &type) ? eddy_py_type(type) : Py_NewRef(Py_None);
}

int eddy_py_add_reading(PyObject *module) {
  static PyMethodDef functions[] = {
      {"set_unbound", set_unbound, METH_O, NULL},
      {"stored_attribute", get_stored_attribute, METH_VARARGS, NULL},
      {"take_step", take_step, METH_VARARGS, NULL},
      {"input_type", input_type, METH_O, NULL},
      {"encode", eddy_py_encode, METH_VARARGS, NULL},
      {0},
  };
  unbound = Py_NewRef(Py_NotImplemented);
  PyObject *numpy = PyImport_ImportModule("numpy");
  memmap_class = numpy ? PyObject_GetAttrString(numpy, "memmap") : NULL;
  Py_XDECREF(numpy);
  if (!memmap_class || !(get_name = PyUnicode_InternFromString("get")) ||
      !(unwrap_name = PyUnicode_InternFromString("unwrap")))
    return -1;
  return PyModule_AddFunctions(module, functions);
}
