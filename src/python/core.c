/* The module eddy._core: its constants, the rules for types, and its start. */
#define EDDY_PY_IMPORTS_NUMPY
#include "python/core.h"

#include <dlfcn.h>
#include <limits.h>

#include "python/syntax.h"
#include "runtime/blas.h"
#include "typing/builder.h"

static PyObject *dtype_object(eddy_dtype dtype) { return Py_NewRef(eddy_py_descr(dtype)); }

static PyObject *promote(PyObject *Py_UNUSED(core), PyObject *given) {
  PyObject *items = PySequence_Tuple(given), *result = NULL;
  if (!items) return NULL;
  int count = (int)PyTuple_GET_SIZE(items), done = 0;
  eddy_type *types = PyMem_New(eddy_type, count);
  while (types && done < count && eddy_py_to_type(PyTuple_GET_ITEM(items, done), &types[done]))
    done++;
  if (!types)
    PyErr_NoMemory();
  else if (count == 0)
    PyErr_SetString(PyExc_ValueError, "at least one array or dtype is required");
  else if (done == count)
    result = dtype_object(eddy_promote(types, count));
  PyMem_Free(types);
  Py_DECREF(items);
  return result;
}

static PyObject *accumulator_dtype(PyObject *Py_UNUSED(core), PyObject *arguments) {
  eddy_op op;
  eddy_dtype dtype;
  if (!PyArg_ParseTuple(arguments, "O&O&", eddy_py_to_op, &op, eddy_py_to_dtype, &dtype))
    return NULL;
  return dtype_object(eddy_accumulator_dtype(op, dtype));
}

static PyObject *join_scalars(PyObject *Py_UNUSED(core), PyObject *arguments) {
  eddy_type types[2], joined;
  PyObject *given[2];
  if (!PyArg_ParseTuple(arguments, "O&OO&O", eddy_py_to_type, &types[0], &given[0], eddy_py_to_type,
                        &types[1], &given[1]))
    return NULL;
  int64_t numbers[2];
  const int64_t *known[2] = {NULL, NULL};
  for (int i = 0; i < 2; i++) {
    if (!PyLong_Check(given[i])) continue;
    int overflow;
    numbers[i] = PyLong_AsLongLongAndOverflow(given[i], &overflow);
    if (!overflow) known[i] = &numbers[i];
  }
  if (!eddy_join_scalars(types[0], known[0], types[1], known[1], &joined)) Py_RETURN_NONE;
  return eddy_py_type(joined);
}

static PyObject *scalar_op_entry(void *Py_UNUSED(context), Py_ssize_t op) {
  return Py_BuildValue("sn", eddy_ops[op].name, op);
}

static int add_constants(PyObject *module) {
  PyObject *constants = Py_BuildValue(
      "{si si si si si sN}", "NUMBER", EDDY_NUMBER, "SCALAR", EDDY_SCALAR, "ARRAY", EDDY_ARRAY,
      "MAX_RANK", EDDY_MAX_RANK, "MAX_NESTING", EDDY_MAX_NESTING, "SCALAR_OPS",
      PyObject_CallFunction((PyObject *)&PyDict_Type, "(N)",
                            eddy_py_tuple(EDDY_SCALAR_OP_COUNT, scalar_op_entry, NULL)));
  int outcome = constants ? PyDict_Update(PyModule_GetDict(module), constants) : -1;
  Py_XDECREF(constants);
  return outcome;
}

/* The package's OpenBLAS lies in a folder beside this module. */
static void locate_blas(void) {
#ifdef __APPLE__
  static const char library[] = "libs/libscipy_openblas.dylib";
#else
  static const char library[] = "libs/libscipy_openblas.so";
#endif
  Dl_info self;
  const char *slash = dladdr(library, &self) ? strrchr(self.dli_fname, '/') : NULL;
  if (!slash) return;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/%s", (int)(slash - self.dli_fname), self.dli_fname, library);
  eddy_blas_locate(path);
}

PyMODINIT_FUNC PyInit__core(void) {
  static PyMethodDef functions[] = {
      {"promote", promote, METH_O, NULL},
      {"accumulator_dtype", accumulator_dtype, METH_VARARGS, NULL},
      {"join_scalars", join_scalars, METH_VARARGS, NULL},
      {0},
  };
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "eddy._core", .m_size = -1,
                                   .m_methods = functions};
  static int (*const parts[])(PyObject *) = {
      add_constants,          eddy_py_add_types,    eddy_py_add_builder,    eddy_py_add_modules,
      eddy_py_add_executable, eddy_py_add_dispatch, eddy_py_add_translator,
  };
  PyObject *module = PyArray_ImportNumPyAPI() < 0 ? NULL : PyModule_Create(&definition);
  for (size_t i = 0; module && i < sizeof parts / sizeof parts[0]; i++)
    if (parts[i](module) < 0) Py_CLEAR(module);
  locate_blas();
  return module;
}
