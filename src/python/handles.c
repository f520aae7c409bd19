/* The Python classes that stand for the builder's values and blocks. */
#include "python/handles.h"

#include "analysis/deciders.h"

PyObject *eddy_py_wrap(eddy_py_builder *builder, PyTypeObject *type, void *target) {
  eddy_py_handle *handle = PyObject_New(eddy_py_handle, type);
  if (!handle) return NULL;
  handle->builder = (eddy_py_builder *)Py_NewRef(builder);
  handle->target = target;
  return (PyObject *)handle;
}

void *eddy_py_unwrap(eddy_py_builder *builder, PyTypeObject *type, PyObject *object) {
  if (!Py_IS_TYPE(object, type))
    return PyErr_Format(PyExc_TypeError, "expected a %s, not %s", type->tp_name,
                        Py_TYPE(object)->tp_name);
  eddy_py_handle *handle = (eddy_py_handle *)object;
  if (handle->builder == builder) return handle->target;
  return PyErr_Format(PyExc_ValueError,
                      "a value of another program is used outside the block that made it");
}

static void *target(PyObject *self) { return ((eddy_py_handle *)self)->target; }

static void destroy(PyObject *self) {
  Py_DECREF(((eddy_py_handle *)self)->builder);
  PyObject_Free(self);
}

static Py_hash_t hash(PyObject *self) { return (Py_hash_t)((uintptr_t)target(self) >> 4); }

static PyObject *compare(PyObject *self, PyObject *other, int op) {
  if (!Py_IS_TYPE(other, Py_TYPE(self)) || (op != Py_EQ && op != Py_NE)) Py_RETURN_NOTIMPLEMENTED;
  return PyBool_FromLong((target(self) == target(other)) == (op == Py_EQ));
}

static PyObject *get_type(PyObject *self, void *Py_UNUSED(closure)) {
  return eddy_py_type(((eddy_value *)target(self))->type);
}

static PyObject *size_at(void *value, Py_ssize_t axis) {
  return PyLong_FromLongLong(((eddy_value *)value)->sizes[axis]);
}

static PyObject *get_sizes(PyObject *self, void *Py_UNUSED(closure)) {
  eddy_value *value = target(self);
  return eddy_py_tuple(value->type.rank, size_at, value);
}

static PyObject *get_constant(PyObject *self, void *Py_UNUSED(closure)) {
  const eddy_value *value = target(self);
  if (eddy_is_op(value, EDDY_OP_CONST)) {
    eddy_slot slot = {.i64 = eddy_constant_word(value->node)};
    if (value->type.kind == EDDY_NUMBER) return eddy_py_scalar(value->type, &slot);
    PyObject *scalar = eddy_py_scalar(value->type, &slot);
    PyObject *number = scalar ? PyObject_CallMethod(scalar, "item", NULL) : NULL;
    Py_XDECREF(scalar);
    return number;
  }
  if (eddy_is_scalar(value->type) && value->sizes[0] >= 0)
    return PyLong_FromLongLong(value->sizes[0]);
  Py_RETURN_NONE;
}

/* Whether an operation of the block being built has made it, as a new array or a view. */
static PyObject *get_is_new(PyObject *self, void *Py_UNUSED(closure)) {
  const eddy_value *value = target(self);
  return PyBool_FromLong(value->node && eddy_has_flag(value->node, EDDY_FRESH | EDDY_VIEW) &&
                         value->block == ((eddy_py_handle *)self)->builder->b.block);
}

static PyObject *flagged_parameters(eddy_py_builder *builder, const bool *flags) {
  const eddy_block *body = builder->b.module->body;
  PyObject *list = PyList_New(0);
  for (int i = 0; list && i < body->argument_count; i++) {
    if (!flags[i]) continue;
    PyObject *parameter = eddy_py_wrap(builder, &eddy_py_value_type, body->arguments[i]);
    if (!parameter || PyList_Append(list, parameter) < 0) Py_CLEAR(list);
    Py_XDECREF(parameter);
  }
  PyObject *tuple = list ? PyList_AsTuple(list) : NULL;
  Py_XDECREF(list);
  return tuple;
}

static PyObject *sources(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  eddy_py_builder *builder = ((eddy_py_handle *)self)->builder;
  const eddy_value *value = target(self);
  if (!eddy_is_scalar(value->type)) Py_RETURN_NONE;
  const bool *deciders = NULL;
  EDDY_PY_BUILD(builder, deciders = eddy_find_deciders(value));
  PyObject *result = deciders ? flagged_parameters(builder, deciders) : Py_NewRef(Py_None);
  eddy_arena_deinit(&builder->b.module->scratch);
  return result;
}

#define HANDLE_TYPE(name)                                                                          \
  EDDY_PY_TYPE(name, eddy_py_handle), .tp_dealloc = destroy, .tp_hash = hash,                      \
                                      .tp_richcompare = compare

PyTypeObject eddy_py_value_type = {
    HANDLE_TYPE("Value"),
    .tp_getset = (PyGetSetDef[]){{.name = "type", .get = get_type},
                                 {.name = "sizes", .get = get_sizes},
                                 {.name = "constant", .get = get_constant},
                                 {.name = "is_new", .get = get_is_new},
                                 {0}},
    .tp_methods = (PyMethodDef[]){{"sources", sources, METH_NOARGS, NULL}, {0}},
};
PyTypeObject eddy_py_block_type = {HANDLE_TYPE("Block")};

int eddy_py_add_handles(PyObject *module) {
  if (PyModule_AddType(module, &eddy_py_value_type) < 0) return -1;
  return PyModule_AddType(module, &eddy_py_block_type);
}
