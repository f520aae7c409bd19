/* A three-way merge of a list that a run has changed into the caller's, which other threads may
   have changed meanwhile. Only what the run changed is stored, so their stores and appends stay. */
#include "python/guards.h"

int eddy_py_is_same_value(PyObject *a, PyObject *b) {
  if (a == b || Py_TYPE(a) != Py_TYPE(b)) return a == b;
  if (PyUnicode_CheckExact(a) || PyBytes_CheckExact(a) || PyLong_CheckExact(a))
    return PyObject_RichCompareBool(a, b, Py_EQ);
  if (PyTuple_Check(a)) {
    if (Py_EnterRecursiveCall(" in a tuple")) return -1;
    int same = PyTuple_GET_SIZE(a) == PyTuple_GET_SIZE(b);
    for (Py_ssize_t i = 0; same > 0 && i < PyTuple_GET_SIZE(a); i++)
      same = eddy_py_is_same_value(PyTuple_GET_ITEM(a, i), PyTuple_GET_ITEM(b, i));
    Py_LeaveRecursiveCall();
    return same;
  }
  eddy_type type;
  eddy_slot x, y;
  return !PyArray_Check(a) && eddy_py_input_type(a, &type) && eddy_py_to_scalar(a, &type, &x) > 0 &&
         eddy_py_to_scalar(b, &type, &y) > 0 && x.words[0] == y.words[0] &&
         x.words[1] == y.words[1];
}

bool eddy_py_merge_list(PyObject *target, PyObject *before, PyObject *after) {
  Py_ssize_t old_count = PySequence_Fast_GET_SIZE(before), new_count = PyList_GET_SIZE(after);
  Py_ssize_t common = Py_MIN(old_count, new_count);
  bool only_appends = new_count >= old_count;
  for (Py_ssize_t i = 0; i < common && i < PyList_GET_SIZE(target); i++) {
    PyObject *item = PyList_GET_ITEM(after, i);
    int same = eddy_py_is_same_value(PySequence_Fast_GET_ITEM(before, i), item);
    if (same < 0 || (!same && PyList_SetItem(target, i, Py_NewRef(item)) < 0)) return false;
    only_appends &= same;
  }
  PyObject *added = PyList_GetSlice(after, common, new_count);
  Py_ssize_t start = only_appends ? PY_SSIZE_T_MAX : common;
  bool merged = added && PyList_SetSlice(target, start, Py_MAX(start, old_count), added) == 0;
  Py_XDECREF(added);
  return merged;
}

static PyObject *merge_list(PyObject *Py_UNUSED(core), PyObject *arguments) {
  PyObject *target, *before, *after;
  if (!PyArg_ParseTuple(arguments, "O!O!O!", &PyList_Type, &target, &PyList_Type, &before,
                        &PyList_Type, &after))
    return NULL;
  return eddy_py_merge_list(target, before, after) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *is_same_value(PyObject *Py_UNUSED(core), PyObject *arguments) {
  PyObject *a, *b;
  int same = PyArg_ParseTuple(arguments, "OO", &a, &b) ? eddy_py_is_same_value(a, b) : -1;
  return same < 0 ? NULL : PyBool_FromLong(same);
}

int eddy_py_add_merging(PyObject *module) {
  static PyMethodDef functions[] = {
      {"merge_list", merge_list, METH_VARARGS, NULL},
      {"is_same_value", is_same_value, METH_VARARGS, NULL},
      {0},
  };
  return PyModule_AddFunctions(module, functions);
}
