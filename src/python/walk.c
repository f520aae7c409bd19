/* A module as nested tuples, for the ONNX writer. */
#include "python/core.h"

#include "passes/passes.h"
#include "typing/clone.h"

static PyObject *integer_at(void *integers, Py_ssize_t i) {
  return PyLong_FromLongLong(((int64_t *)integers)[i]);
}

static PyObject *value_at(void *values, Py_ssize_t i) {
  const eddy_value *value = ((eddy_value **)values)[i];
  return Py_BuildValue("iN", value->id, eddy_py_type(value->type));
}

static PyObject *block_at(void *blocks, Py_ssize_t i);

static PyObject *describe_node(eddy_node *node) {
  return Py_BuildValue("sNNNy#NNi", eddy_ops[node->op].name,
                       eddy_py_tuple(node->operand_count, value_at, (void *)node->operands),
                       eddy_py_tuple(node->result_count, value_at, (void *)node->results),
                       eddy_py_tuple(node->attr_count, integer_at, node->attrs),
                       node->text ? node->text : "", (Py_ssize_t)node->text_size,
                       eddy_py_tuple(node->block_count, block_at, (void *)node->blocks),
                       eddy_py_filename(node->loc), node->loc.line);
}

static PyObject *block_at(void *blocks, Py_ssize_t i) {
  const eddy_block *block = ((eddy_block **)blocks)[i];
  PyObject *nodes = PyList_New(0);
  for (eddy_node *node = block->first; node && nodes; node = node->next) {
    PyObject *described = describe_node(node);
    if (!described || PyList_Append(nodes, described) < 0) Py_CLEAR(nodes);
    Py_XDECREF(described);
  }
  if (!nodes) return NULL;
  return Py_BuildValue("NNN",
                       eddy_py_tuple(block->argument_count, value_at, (void *)block->arguments),
                       nodes, eddy_py_tuple(block->yield_count, value_at, (void *)block->yields));
}

PyObject *eddy_py_module_walk(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  return block_at((void *)&((eddy_py_module *)self)->module->body, 0);
}

PyObject *eddy_py_module_functionalized(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  eddy_module *copy = NULL;
  eddy_status status = eddy_module_clone(((eddy_py_module *)self)->module, &copy);
  if (!status) {
    copy->capture_count = 0; /* their arrays are the original's */
    copy->interface = NULL;
    status = eddy_functionalize(copy);
  }
  return eddy_py_module_take(status, copy);
}
