/* The methods of Builder that differentiate and batch. */
#include "python/handles.h"

#include "batch/batch.h"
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

/* Replaces the parts with values of the types that the models have. */
static eddy_value **as_declared(eddy_builder *b, eddy_value **parts, eddy_value *const *models,
                                int count) {
  eddy_value **next = parts;
  for (int i = 0; parts && i < count; i++) {
    eddy_type type = models[i]->type;
    parts[i] = eddy_join_complex(b, type, next);
    next += 1 + (eddy_is_complex(type) && eddy_is_scalar(type));
  }
  return parts;
}

static eddy_value **differentiate(eddy_builder *b, const eddy_derivative *wanted) {
  eddy_derivative real = *wanted;
  legalize(b, real.forward);
  real.inputs = as_reals(b, real.inputs, &real.input_count);
  return as_declared(b, eddy_differentiate(b, &real), wanted->inputs, wanted->input_count);
}

/* With `lanes`, the inputs and outputs are real. */
static eddy_value **push_forward(eddy_builder *b, const eddy_derivative *wanted,
                                 eddy_directions directions) {
  eddy_derivative real = *wanted;
  legalize(b, real.forward);
  real.inputs = as_reals(b, real.inputs, &real.input_count);
  eddy_node_span changed;
  eddy_value **tangents = eddy_push_forward(b, &real, directions.seeds, &changed);
  if (directions.lanes) eddy_batch_directions(b, changed, directions, tangents, real.output_count);
  return tangents;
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

PyObject *eddy_py_tangents(eddy_py_builder *self, PyObject *arguments) {
  PyObject *start, *end, *inputs, *outputs, *seeds, *batches, *lanes;
  eddy_derivative wanted = {0};
  eddy_directions directions = {0};
  int batch_count, real_count = 0;
  if (!PyArg_ParseTuple(arguments, "OOOOOOO", &start, &end, &inputs, &outputs, &seeds, &batches,
                        &lanes) ||
      !(wanted.inputs = eddy_py_operands(self, inputs, &wanted.input_count)) ||
      !(wanted.outputs = eddy_py_operands(self, outputs, &wanted.output_count)) ||
      !(directions.seeds = eddy_py_operands(self, seeds, &directions.count)) ||
      !(directions.batches = eddy_py_operands(self, batches, &batch_count)) ||
      (lanes != Py_None && !(directions.lanes = value_of(self, lanes))) ||
      !to_span(self, start, end, &wanted.forward))
    return NULL;
  for (int i = 0; i < wanted.input_count; i++)
    real_count +=
        1 + (eddy_is_complex(wanted.inputs[i]->type) && eddy_is_scalar(wanted.inputs[i]->type));
  if (directions.count != real_count || (directions.lanes && batch_count != real_count))
    return PyErr_Format(PyExc_ValueError, "give one tangent for each real part of an input");
  eddy_value **tangents = NULL;
  EDDY_PY_BUILD(self, tangents = push_forward(&self->b, &wanted, directions));
  return eddy_py_wrap_values(self, tangents, wanted.output_count);
}

PyObject *eddy_py_collect(eddy_py_builder *self, PyObject *arguments) {
  PyObject *trip, *given;
  int always, count;
  eddy_value *counter, **values;
  if (!PyArg_ParseTuple(arguments, "OOp", &trip, &given, &always) ||
      !(counter = value_of(self, trip)) || !(values = eddy_py_operands(self, given, &count)))
    return NULL;
  eddy_node *loop = counter->block->owner;
  if (!loop || loop->op != EDDY_OP_WHILE || loop->block != self->b.block)
    return PyErr_Format(PyExc_ValueError, "no loop here counts its trips with this value");
  EDDY_PY_BUILD(self, eddy_collect_trips(&self->b, loop, always, values, count));
  return eddy_py_wrap_values(self, values, count);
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

static eddy_node *switch_on(eddy_py_builder *self, PyObject *handle) {
  const eddy_value *condition = value_of(self, handle);
  eddy_node *node = condition ? self->b.block->last : NULL;
  while (node && (node->op != EDDY_OP_SWITCH || eddy_switch_condition(node) != condition))
    node = node->previous;
  if (condition && !node) PyErr_SetString(PyExc_ValueError, "no switch here has this condition");
  return node;
}

PyObject *eddy_py_checkpoint(eddy_py_builder *self, PyObject *handle) {
  eddy_node *node = switch_on(self, handle);
  if (!node) return NULL;
  EDDY_PY_BUILD(self, eddy_mark_checkpoint(node));
  Py_RETURN_NONE;
}

PyObject *eddy_py_custom_rule(eddy_py_builder *self, PyObject *arguments) {
  PyObject *condition;
  int output_count, is_staged;
  eddy_node *node;
  if (!PyArg_ParseTuple(arguments, "Oip", &condition, &output_count, &is_staged) ||
      !(node = switch_on(self, condition)))
    return NULL;
  EDDY_PY_BUILD(self, eddy_mark_custom_rule(node, output_count, is_staged));
  Py_RETURN_NONE;
}
