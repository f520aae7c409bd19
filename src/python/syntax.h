/* The translator's entry points in the extension module. */
#ifndef EDDY_PYTHON_SYNTAX_H
#define EDDY_PYTHON_SYNTAX_H

#include <Python.h>

/* Adds `translate` and `infer_kinds`. Returns 0, or -1 with an exception set. */
int eddy_py_add_translator(PyObject *module);

#endif
