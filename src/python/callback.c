/* Calls Python from a running program. Arrays are shared in both directions, not copied, so that
   each side sees what the other stores. eddy.base.reports.call_back finds the function. */
#include "python/call.h"

#include "runtime/array.h"

typedef struct {
  eddy_py_call *call;
  const eddy_type *types;
  eddy_slot *const *values;
} lent_values;

static PyObject *lent_at(void *context, Py_ssize_t i) {
  const lent_values *lent = context;
  return eddy_py_export(lent->call, lent->types[i], lent->values[i], EDDY_PY_ANY);
}

/* What is exported now is out of date later, so the table of exported objects is put back. */
static PyObject *call_function(eddy_py_call *call, const eddy_site *site,
                               eddy_slot *const *values) {
  PyObject *exported = call->exported;
  if (exported && !(call->exported = PyDict_Copy(exported))) {
    call->exported = exported;
    return NULL;
  }
  call->is_lending = true;
  PyObject *given =
      eddy_py_tuple(site->in_count, lent_at, &(lent_values){call, site->in_types, values});
  PyObject *changes = given ? eddy_py_changes_of_lists(call) : NULL;
  call->is_lending = false;
  Py_XSETREF(call->exported, exported);
  PyObject *results = changes ? eddy_py_report("call_back", "(yOOONi)", site->text, given, changes,
                                               call->needs_mirrors ? Py_True : Py_False,
                                               eddy_py_filename(site->loc), site->loc.line)
                              : NULL;
  Py_XDECREF(given);
  Py_XDECREF(changes);
  return results;
}

/* Whether the list of results is the only way to an array's memory. */
static bool is_private(PyObject *object) {
  for (; Py_REFCNT(object) == 1; object = PyArray_BASE((PyArrayObject *)object)) {
    if (!PyArray_Check(object)) return eddy_py_is_buffer(object);
    if (!PyArray_BASE((PyArrayObject *)object))
      return PyArray_CHKFLAGS((PyArrayObject *)object, NPY_ARRAY_OWNDATA);
  }
  return false;
}

/* A copy goes as soon as the program is done with it, where a loan lasts to the end of the run. */
static bool take_copy(eddy_py_call *call, const eddy_site *site, PyArrayObject *array,
                      eddy_array *view) {
  eddy_array copy;
  bool is_whole = PyArray_IS_F_CONTIGUOUS(array) && eddy_array_count(view) > 0;
  eddy_status status = is_whole ? eddy_array_create(&call->run, site, view->dtype, 1,
                                                    (int64_t[]){eddy_array_count(view)}, &copy)
                                : eddy_array_clone(&call->run, site, view, &copy);
  if (status) return eddy_py_raise(status) != NULL;
  if (is_whole) memcpy(copy.data, view->data, (size_t)PyArray_NBYTES(array));
  view->buffer = copy.buffer;
  view->data = copy.data;
  if (!is_whole) eddy_array_pack(view);
  return true;
}

static bool take_array(eddy_py_call *call, const eddy_site *site, PyArrayObject *array,
                       eddy_array *out_view) {
  eddy_py_to_view(array, out_view);
  if (is_private((PyObject *)array)) return take_copy(call, site, array, out_view);
  PyArrayObject *whole = array;
  while (PyArray_BASE(whole) && PyArray_CheckExact(PyArray_BASE(whole)))
    whole = (PyArrayObject *)PyArray_BASE(whole);
  out_view->buffer = PyArray_BASE(whole) ? eddy_py_lent_buffer(call, PyArray_BASE(whole)) : NULL;
  eddy_buffer_retain(out_view->buffer);
  if (out_view->buffer) return true;
  /* One loan serves all the views of an array. */
  bool serves = PyArray_DESCR(whole) == PyArray_DESCR(array) && eddy_py_is_plain(whole) &&
                PyArray_NDIM(whole) <= EDDY_MAX_RANK &&
                PyArray_ISWRITEABLE(whole) >= PyArray_ISWRITEABLE(array);
  return eddy_py_borrow(call, serves ? whole : array);
}

static bool take_result(eddy_py_call *call, const eddy_site *site, eddy_slot *out_result) {
  int64_t index = site->attrs[0];
  eddy_type wanted = site->out_types[0], found;
  bool exists = call->results && PyList_CheckExact(call->results) && index >= 0 &&
                index < PyList_GET_SIZE(call->results);
  PyObject *result = exists ? PyList_GET_ITEM(call->results, index) : Py_None;
  PyArrayObject *array = (PyArrayObject *)result;
  if (eddy_is_array(wanted) && PyArray_Check(result) && PyArray_NDIM(array) == wanted.rank &&
      eddy_py_dtype_of(PyArray_DESCR(array)) == wanted.dtype && eddy_py_is_plain(array))
    return take_array(call, site, array, &out_result->array);
  eddy_slot scalar;
  int is_scalar = eddy_py_to_scalar(result, &found, &scalar);
  if (is_scalar > 0 && eddy_same_type(found, wanted)) {
    memcpy(out_result, &scalar, eddy_slot_bytes(wanted));
    return true;
  }
  return eddy_py_raise(eddy_fail(EDDY_TYPE_ERROR, site->loc, "a callback has no such result")) !=
         NULL;
}

bool eddy_py_call_back(eddy_py_call *call, const eddy_site *site, eddy_slot *const *values,
                       eddy_slot *out_result) {
  if (site->attrs[0] == 0) {
    Py_CLEAR(call->results);
    if (!eddy_py_reclaim(call) || !(call->results = call_function(call, site, values)))
      return false;
  }
  return take_result(call, site, out_result);
}
