/* The builder's object, and those that stand for what it makes: values, blocks and variables. */
#ifndef EDDY_PYTHON_HANDLES_H
#define EDDY_PYTHON_HANDLES_H

#include "python/core.h"

#include "ir/builder.h"

typedef struct {
  PyObject ob_base;
  eddy_builder b;
} eddy_py_builder;

typedef struct {
  PyObject ob_base;
  eddy_py_builder *builder; /* whose module's arena holds the target */
  void *target;
} eddy_py_handle;

extern PyTypeObject eddy_py_builder_type, eddy_py_value_type, eddy_py_block_type,
    eddy_py_variable_type;

PyObject *eddy_py_wrap(eddy_py_builder *builder, PyTypeObject *type, void *target);
/* The target of a handle of this type and this builder. */
void *eddy_py_unwrap(eddy_py_builder *builder, PyTypeObject *type, PyObject *object);

int eddy_py_add_handles(PyObject *module);

/* Evaluates calls of the builder; if one fails, raises that and returns NULL. */
#define EDDY_PY_BUILD(builder, ...)                                                                \
  EDDY_PY_PROTECT(((void)(__VA_ARGS__), eddy_builder_take_status(&(builder)->b)))

#endif
