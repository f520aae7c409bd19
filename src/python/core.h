/* What the files of the extension module share. Include this first. As in Python's own API, NULL,
   false or -1 means that an exception is set. python/eddy/_core.pyi describes the module. */
#ifndef EDDY_PYTHON_CORE_H
#define EDDY_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL eddy_py_numpy
#ifndef EDDY_PY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "ir/ir.h"

#if defined(__GNUC__) && !defined(__clang__)
/* After a jump, EDDY_PY_PROTECT reads nothing that changed since its setjmp. */
#pragma GCC diagnostic ignored "-Wclobbered"
#endif

/* For a PyMethodDef, whatever its flags. */
#define EDDY_PY_FUNCTION(function) ((PyCFunction)(void (*)(void))(function))

/* Stands first in a PyTypeObject. */
#define EDDY_PY_TYPE(name, object)                                                                 \
  .ob_base = {.ob_base = {.ob_refcnt = 1}}, .tp_name = "eddy._core." name,                         \
  .tp_basicsize = sizeof(object)

/* ---- Failures (failures.c) ---- */

/* Takes a failure, and sets its exception unless one is set already. Returns NULL. */
void *eddy_py_raise(eddy_status status);

/* Calls a function of eddy.base.reports with the arguments of a Py_BuildValue format. */
PyObject *eddy_py_report(const char *function, const char *format, ...);
/* Takes an exception, or NULL if one is set, and raises it from a line of the user's. */
void *eddy_py_raise_at(PyObject *error, eddy_loc loc);
/* The name of the location's file, or None. */
PyObject *eddy_py_filename(eddy_loc loc);

/* Evaluates a status under EDDY_PROTECT; if it is a failure, raises it and returns NULL. */
#define EDDY_PY_PROTECT(call)                                                                      \
  do {                                                                                             \
    eddy_status status_;                                                                           \
    EDDY_PROTECT(status_, call);                                                                   \
    if (status_) return eddy_py_raise(status_);                                                    \
  } while (0)

/* ---- Dtypes, types, scalars and views (convert.c) ---- */

int eddy_py_add_types(PyObject *module);

/* Borrowed. */
PyArray_Descr *eddy_py_descr(eddy_dtype dtype);
/* In either byte order; EDDY_DTYPE_COUNT if eddy has none such. */
eddy_dtype eddy_py_dtype_of(const PyArray_Descr *descr);
PyObject *eddy_py_type(eddy_type type);

/* Converters for "O&": to an eddy_dtype, an eddy_type and an eddy_op. */
int eddy_py_to_dtype(PyObject *object, void *out_dtype);
int eddy_py_to_type(PyObject *object, void *out_type);
int eddy_py_to_op(PyObject *object, void *out_op);

/* 1 for a Python number or a NumPy scalar that eddy has a type for, 0 for another object, or -1. */
int eddy_py_to_scalar(PyObject *object, eddy_type *out_type, eddy_slot *out_slot);
PyObject *eddy_py_scalar(eddy_type type, const void *value);

/* Whether kernels can work in the array's own memory: it is aligned and in native byte order. */
bool eddy_py_is_plain(PyArrayObject *array);
/* For a plain array of a dtype and rank that eddy has. */
void eddy_py_to_view(PyArrayObject *array, eddy_array *out_view);
/* Takes `base`, which keeps the memory alive and may be NULL. */
PyObject *eddy_py_view(const eddy_array *view, PyObject *base);
/* The same for other elements, of which neighbours in the view lie `step` bytes apart. */
PyObject *eddy_py_view_as(const eddy_array *view, PyArray_Descr *descr, npy_intp step,
                          PyObject *base);
/* A plain array in C order with the object's elements, and its view: the object itself, if it is
   such an array. Each bool is 0 or 1. */
PyObject *eddy_py_to_dense(PyObject *object, eddy_array *out_view);
/* Any value, as objects that share nothing with it. */
PyObject *eddy_py_copy(eddy_type type, const void *value);

/* A tuple of `make(context, i)` for each i below `count`. */
PyObject *eddy_py_tuple(Py_ssize_t count, PyObject *(*make)(void *context, Py_ssize_t i),
                        void *context);

/* ---- Modules (module.c) ---- */

typedef struct {
  PyObject ob_base;
  eddy_module *module;
} eddy_py_module;

extern PyTypeObject eddy_py_module_type;

/* Takes a status and a module: the module's object, or the status's exception. */
PyObject *eddy_py_module_take(eddy_status status, eddy_module *module);

/* Methods of Module (walk.c). */
PyObject *eddy_py_module_walk(PyObject *self, PyObject *arguments);
PyObject *eddy_py_module_functionalized(PyObject *self, PyObject *arguments);

/* And those of inspection.c. */
PyObject *eddy_py_module_inspected(PyObject *self, PyObject *is_timed);
PyObject *eddy_py_module_remarks(PyObject *self, PyObject *arguments);

int eddy_py_add_modules(PyObject *module);
int eddy_py_add_builder(PyObject *module);
int eddy_py_add_dispatch(PyObject *module);
int eddy_py_add_executable(PyObject *module);

#endif
