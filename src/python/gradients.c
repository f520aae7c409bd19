/* The methods of Builder that differentiate. */
#include "python/handles.h"

#include "autodiff/autodiff.h"
#include "legalize/legalize.h"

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

/* The rules know only real values, so a complex one counts as its parts. */
static eddy_value **as_reals(eddy_builder *b, eddy_value *const *values, int *count) {
  eddy_value **reals = EDDY_NEW(&b->module->arena, eddy_value *, 2 * *count + 1);
  int made = 0;
  for (int i = 0; i < *count; i++) made += eddy_split_complex(b, values[i], reals + made);
  *count = made;
  return reals;
}

static void legalize(eddy_builder *b, eddy_node_span span) {
  eddy_normalize_span(b, span);
  eddy_legalize_span(b, span.block, span.after, span.last ? span.last : span.block->last);
}

static eddy_value **differentiate(eddy_builder *b, const eddy_derivative *wanted) {
  eddy_derivative real = *wanted;
  legalize(b, real.forward);
  real.inputs = as_reals(b, real.inputs, &real.input_count);
  eddy_value **gradients = eddy_differentiate(b, &real), **next = gradients;
  for (int i = 0; gradients && i < wanted->input_count; i++) {
    eddy_type type = wanted->inputs[i]->type;
    gradients[i] = eddy_join_complex(b, type, next);
    next += 1 + (eddy_is_complex(type) && eddy_is_scalar(type));
  }
  return gradients;
}

static int keep_stored(eddy_builder *b, eddy_node_span span, eddy_value **inputs, int count) {
  if (!span.last) span.last = span.block->last; /* what legalising adds behind it stays outside */
  legalize(b, span);
  int real_count = count, kept = 0;
  eddy_value **reals = as_reals(b, inputs, &real_count);
  real_count = b->status ? 0 : eddy_keep_stored(b, span, reals, real_count);
  for (int i = 0; i < count && kept < real_count; i++) {
    eddy_value *parts[2];
    eddy_split_complex(b, inputs[i], parts);
    if (parts[0] == eddy_resolve(reals[kept])) inputs[kept++] = inputs[i];
  }
  return kept;
}

static int keep_active(eddy_builder *b, const eddy_derivative *derivative, eddy_value **kept) {
  eddy_normalize_span(b, derivative->forward);
  return b->status ? 0 : eddy_keep_active(derivative, kept);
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
  EDDY_PY_BUILD(self, gradients = differentiate(&self->b, &wanted));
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
  EDDY_PY_BUILD(self, count = keep_stored(&self->b, span, values, count));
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
  EDDY_PY_BUILD(self, count = keep_active(&self->b, &derivative, outputs));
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
