/* The builder's object, and those that stand for what it makes: values and blocks. */
#ifndef EDDY_PYTHON_HANDLES_H
#define EDDY_PYTHON_HANDLES_H

#include "python/core.h"

#include "typing/builder.h"

typedef struct {
  PyObject ob_base;
  eddy_builder b;
} eddy_py_builder;

typedef struct {
  PyObject ob_base;
  eddy_py_builder *builder; /* whose module's arena holds the target */
  void *target;
} eddy_py_handle;

extern PyTypeObject eddy_py_builder_type, eddy_py_value_type, eddy_py_block_type;

PyObject *eddy_py_wrap(eddy_py_builder *builder, PyTypeObject *type, void *target);
/* The target of a handle of this type and this builder. */
void *eddy_py_unwrap(eddy_py_builder *builder, PyTypeObject *type, PyObject *object);

int eddy_py_add_handles(PyObject *module);

/* The values of a sequence of handles and numbers, in the module's arena; and back to a tuple. */
eddy_value **eddy_py_operands(eddy_py_builder *self, PyObject *sequence, int *out_count);
PyObject *eddy_py_wrap_values(eddy_py_builder *self, eddy_value **values, int count);

/* Methods of the builder (gradients.c). */
PyObject *eddy_py_gradients(eddy_py_builder *self, PyObject *arguments);
PyObject *eddy_py_tangents(eddy_py_builder *self, PyObject *arguments);
PyObject *eddy_py_collect(eddy_py_builder *self, PyObject *arguments);
PyObject *eddy_py_custom_rule(eddy_py_builder *self, PyObject *arguments);
PyObject *eddy_py_independent(eddy_py_builder *self, PyObject *handle);
PyObject *eddy_py_stopped(eddy_py_builder *self, PyObject *handle);
PyObject *eddy_py_stored_to(eddy_py_builder *self, PyObject *arguments);
PyObject *eddy_py_depending_on(eddy_py_builder *self, PyObject *arguments);
PyObject *eddy_py_checkpoint(eddy_py_builder *self, PyObject *handle);

/* Evaluates calls of the builder; if one fails, raises that and returns NULL. */
#define EDDY_PY_BUILD(builder, ...)                                                                \
  EDDY_PY_PROTECT(((void)(__VA_ARGS__), eddy_builder_take_status(&(builder)->b)))

#endif
