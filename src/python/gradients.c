/* The methods of Builder that differentiate. */
#include "python/handles.h"

#include "autodiff/autodiff.h"

static eddy_value *value_of(eddy_py_builder *self, PyObject *handle) {
  return eddy_py_unwrap(self, &eddy_py_value_type, handle);
}

/* Each mark is None, or a value of a node. */
static bool to_span(eddy_py_builder *self, PyObject *start, PyObject *end,
                    eddy_node_span *out_span) {
  eddy_node *nodes[2] = {NULL, NULL};
  eddy_block *block = NULL;
  for (int i = 0; i < 2; i++) {
    PyObject *handle = i ? end : start;
    if (handle == Py_None) continue;
    const eddy_value *mark = value_of(self, handle);
    if (!mark) return false;
    const eddy_node *earlier = nodes[i] = mark->node;
    while (earlier && block && earlier != nodes[0]) earlier = earlier->previous;
    if (!earlier) {
      PyErr_SetString(PyExc_ValueError, "marks come from nodes of one block, in their order");
      return false;
    }
    block = mark->block;
  }
  *out_span = (eddy_node_span){block ? block : self->b.block, nodes[0], nodes[1]};
  return true;
}

PyObject *eddy_py_gradients(eddy_py_builder *self, PyObject *arguments) {
  PyObject *start, *end, *inputs, *outputs, *cotangents;
  eddy_derivative wanted;
  int count;
  if (!PyArg_ParseTuple(arguments, "OOOOO", &start, &end, &inputs, &outputs, &cotangents) ||
      !(wanted.inputs = eddy_py_operands(self, inputs, &wanted.input_count)) ||
      !(wanted.outputs = eddy_py_operands(self, outputs, &wanted.output_count)) ||
      !(wanted.cotangents = eddy_py_operands(self, cotangents, &count)) ||
      !to_span(self, start, end, &wanted.forward))
    return NULL;
  if (count != wanted.output_count)
    return PyErr_Format(PyExc_ValueError, "give one cotangent for each output");
  eddy_value **gradients = NULL;
  EDDY_PY_BUILD(self, gradients = eddy_differentiate(&self->b, &wanted));
  return eddy_py_wrap_values(self, gradients, wanted.input_count);
}

static PyObject *copy_by(eddy_py_builder *self, PyObject *handle,
                         eddy_value *(*build)(eddy_builder *, eddy_value *)) {
  eddy_value *value = value_of(self, handle);
  if (!value) return NULL;
  EDDY_PY_BUILD(self, value = build(&self->b, value));
  return eddy_py_wrap(self, &eddy_py_value_type, value);
}

PyObject *eddy_py_independent(eddy_py_builder *self, PyObject *handle) {
  return copy_by(self, handle, eddy_build_independent);
}

PyObject *eddy_py_stopped(eddy_py_builder *self, PyObject *handle) {
  return copy_by(self, handle, eddy_build_stopped);
}

PyObject *eddy_py_stored_to(eddy_py_builder *self, PyObject *arguments) {
  PyObject *start, *given;
  eddy_node_span span;
  eddy_value **values;
  int count;
  if (!PyArg_ParseTuple(arguments, "OO", &start, &given) ||
      !(values = eddy_py_operands(self, given, &count)) || !to_span(self, start, Py_None, &span))
    return NULL;
  EDDY_PY_BUILD(self, count = eddy_keep_stored(&self->b, span, values, count));
  return eddy_py_wrap_values(self, values, count);
}

PyObject *eddy_py_depending_on(eddy_py_builder *self, PyObject *arguments) {
  PyObject *given_inputs, *given_outputs;
  eddy_derivative derivative = {0};
  eddy_value **outputs;
  int count = 0;
  if (!PyArg_ParseTuple(arguments, "OO", &given_inputs, &given_outputs) ||
      !(derivative.inputs = eddy_py_operands(self, given_inputs, &derivative.input_count)) ||
      !(outputs = eddy_py_operands(self, given_outputs, &derivative.output_count)) ||
      !to_span(self, Py_None, Py_None, &derivative.forward))
    return NULL;
  derivative.outputs = outputs;
  EDDY_PY_BUILD(self, count = eddy_keep_active(&derivative, outputs));
  return eddy_py_wrap_values(self, outputs, count);
}

PyObject *eddy_py_checkpoint(eddy_py_builder *self, PyObject *handle) {
  const eddy_value *condition = value_of(self, handle);
  if (!condition) return NULL;
  eddy_node *node = self->b.block->last;
  while (node && (node->op != EDDY_OP_SWITCH || eddy_switch_condition(node) != condition))
    node = node->previous;
  if (!node) return PyErr_Format(PyExc_ValueError, "no switch here has this condition");
  EDDY_PY_BUILD(self, eddy_mark_checkpoint(node));
  Py_RETURN_NONE;
}
