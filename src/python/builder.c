/* The class Builder. Converted arguments live in the module's arena, so nothing needs freeing. */
#include "python/handles.h"

#include "analysis/failures.h"
#include "formats/assemble.h"
#include "runtime/array.h"
#include "typing/clone.h"
#include "typing/infer.h"

typedef eddy_py_builder builder;

#define KEYWORDS(...) ((char *[]){__VA_ARGS__, NULL})

/* ---- Arguments and results ---- */

static void *allocate(builder *self, Py_ssize_t count, size_t size) {
  void *memory = NULL;
  EDDY_PY_BUILD(self, memory = eddy_arena_alloc(&self->b.module->arena, (size_t)count + 1, size));
  return memory;
}

static int to_constant(PyObject *object, eddy_type *out_type, eddy_slot *out_slot) {
  int found = eddy_py_to_scalar(object, out_type, out_slot);
  if (found >= 0 || !PyLong_Check(object)) return found;
  PyErr_Clear();
  out_slot->u64 = PyLong_AsUnsignedLongLong(object);
  if (PyErr_Occurred()) {
    PyErr_Clear();
    return eddy_py_to_scalar(object, out_type, out_slot); /* for its message */
  }
  *out_type = eddy_scalar_type(EDDY_U64);
  return 1;
}

static eddy_value *operand(builder *self, PyObject *object) {
  if (Py_IS_TYPE(object, &eddy_py_value_type))
    return eddy_py_unwrap(self, &eddy_py_value_type, object);
  eddy_type type;
  eddy_slot slot;
  int found = to_constant(object, &type, &slot);
  if (!found) PyErr_Format(PyExc_TypeError, "%s cannot be an operand", Py_TYPE(object)->tp_name);
  if (found <= 0) return NULL;
  eddy_value *value = NULL;
  EDDY_PY_BUILD(self, value = eddy_build_constant(&self->b, type, &slot));
  return value;
}

eddy_value **eddy_py_operands(builder *self, PyObject *sequence, int *out_count) {
  PyObject *items = PySequence_Tuple(sequence);
  if (!items) return NULL;
  *out_count = (int)PyTuple_GET_SIZE(items);
  eddy_value **values = allocate(self, *out_count, sizeof(eddy_value *));
  for (int i = 0; values && i < *out_count; i++)
    if (!(values[i] = operand(self, PyTuple_GET_ITEM(items, i)))) values = NULL;
  Py_DECREF(items);
  return values;
}

static int64_t *integers(builder *self, PyObject *sequence, int *out_count) {
  PyObject *items = PySequence_Tuple(sequence);
  if (!items) return NULL;
  *out_count = (int)PyTuple_GET_SIZE(items);
  int64_t *numbers = allocate(self, *out_count, sizeof *numbers);
  for (int i = 0; numbers && i < *out_count; i++)
    if ((numbers[i] = PyLong_AsLongLong(PyTuple_GET_ITEM(items, i))) == -1 && PyErr_Occurred())
      numbers = NULL;
  Py_DECREF(items);
  return numbers;
}

static eddy_block *block_of(builder *self, PyObject *object) {
  return eddy_py_unwrap(self, &eddy_py_block_type, object);
}

/* The node that owns a block has checked it, so it may not change any more. */
static eddy_block *open_block_of(builder *self, PyObject *object) {
  eddy_block *block = block_of(self, object);
  if (!block || (block->parent && !block->owner)) return block;
  PyErr_SetString(PyExc_ValueError, "the block is finished, or is the program's body");
  return NULL;
}

static PyObject *wrap(builder *self, eddy_value *value) {
  return eddy_py_wrap(self, &eddy_py_value_type, value);
}

typedef struct {
  builder *self;
  eddy_value **values;
} value_row;

static PyObject *wrap_at(void *row, Py_ssize_t i) {
  return wrap(((value_row *)row)->self, ((value_row *)row)->values[i]);
}

PyObject *eddy_py_wrap_values(builder *self, eddy_value **values, int count) {
  return eddy_py_tuple(count, wrap_at, &(value_row){self, values});
}

#define RETURN_VALUE(self, call)                                                                   \
  do {                                                                                             \
    eddy_value *built_ = NULL;                                                                     \
    EDDY_PY_BUILD(self, built_ = (call));                                                          \
    return wrap(self, built_);                                                                     \
  } while (0)

/* ---- Values ---- */

static PyObject *locate(builder *self, PyObject *arguments) {
  PyObject *file;
  int line;
  if (!PyArg_ParseTuple(arguments, "O&i", PyUnicode_FSConverter, &file, &line)) return NULL;
  eddy_status status;
  EDDY_PROTECT(
      status,
      (self->b.loc = eddy_module_loc(self->b.module, PyBytes_AS_STRING(file), line), EDDY_OK));
  Py_DECREF(file);
  return status ? eddy_py_raise(status) : Py_NewRef(Py_None);
}

static eddy_value *add_argument(eddy_block *block, eddy_type type, const char *name,
                                const int64_t *sizes) {
  eddy_value *value = eddy_block_add_argument(block, type);
  if (name) value->name = eddy_arena_copy(&block->module->arena, name, strlen(name));
  if (sizes && eddy_is_array(type)) eddy_copy_constant_sizes(value, sizes);
  return value;
}

/* None gives NULL. */
static bool to_sizes(builder *self, PyObject *given, eddy_type type, int64_t **out_sizes) {
  int count = type.rank;
  *out_sizes = NULL;
  if (given != Py_None && !(*out_sizes = integers(self, given, &count))) return false;
  if (count != type.rank) PyErr_SetString(PyExc_ValueError, "give one size for each axis");
  return count == type.rank;
}

static PyObject *parameter(builder *self, PyObject *arguments, PyObject *keywords) {
  eddy_type type;
  const char *name = NULL;
  PyObject *given = Py_None;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&|zO", KEYWORDS("type", "name", "sizes"),
                                   eddy_py_to_type, &type, &name, &given))
    return NULL;
  int64_t *sizes;
  if (!to_sizes(self, given, type, &sizes)) return NULL;
  RETURN_VALUE(self, add_argument(self->b.module->body, type, name, sizes));
}

static PyObject *constant(builder *self, PyObject *object) {
  eddy_value *value = operand(self, object);
  return value ? wrap(self, value) : NULL;
}

static PyObject *placeholder(builder *self, PyObject *object) {
  eddy_type type;
  if (!eddy_py_to_type(object, &type)) return NULL;
  RETURN_VALUE(self, eddy_build_placeholder(&self->b, type));
}

static PyObject *build_data(builder *self, const eddy_array *array) {
  int64_t shape[EDDY_MAX_RANK];
  for (int axis = 0; axis < array->rank; axis++) shape[axis] = array->dims[axis].size;
  RETURN_VALUE(self, EDDY_EMIT(&self->b, DATA, .attrs = shape, .attr_count = array->rank,
                               .text = array->data, .text_size = eddy_dense_bytes(array),
                               .type = eddy_array_type(array->dtype, array->rank)));
}

static PyObject *data(builder *self, PyObject *object) {
  eddy_array view;
  PyObject *dense = eddy_py_to_dense(object, &view);
  PyObject *value = dense ? build_data(self, &view) : NULL;
  Py_XDECREF(dense);
  return value;
}

static PyObject *apply_spec(builder *self, const eddy_spec *spec) {
  eddy_value *results[EDDY_MAX_RESULTS];
  int count = 0;
  EDDY_PY_BUILD(self, count = eddy_apply(&self->b, spec, results));
  return eddy_py_wrap_values(self, results, count);
}

static PyObject *apply(builder *self, PyObject *arguments, PyObject *keywords) {
  eddy_spec spec = {0};
  PyObject *values, *attrs = NULL, *text = Py_None, *type = Py_None;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O&O|OOO",
                                   KEYWORDS("op", "operands", "attrs", "text", "type"),
                                   eddy_py_to_op, &spec.op, &values, &attrs, &text, &type) ||
      (type != Py_None && !eddy_py_to_type(type, &spec.type)) ||
      (attrs && !(spec.attrs = integers(self, attrs, &spec.attr_count))) ||
      !(spec.operands = eddy_py_operands(self, values, &spec.operand_count)))
    return NULL;
  unsigned flags = eddy_ops[spec.op].flags;
  if (flags & EDDY_BLOCKS || (flags & EDDY_TYPED && type == Py_None))
    return PyErr_Format(PyExc_TypeError, "%s needs %s", eddy_ops[spec.op].name,
                        flags & EDDY_BLOCKS ? "blocks" : "a type");
  if (text == Py_None) return apply_spec(self, &spec);
  PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass");
  if (!bytes) return NULL;
  spec.text = PyBytes_AS_STRING(bytes);
  spec.text_size = (size_t)PyBytes_GET_SIZE(bytes);
  PyObject *results = apply_spec(self, &spec);
  Py_DECREF(bytes);
  return results;
}

static PyObject *apply_operator(builder *self, PyObject *arguments) {
  eddy_op op;
  PyObject *given;
  eddy_value **values;
  int count;
  if (!PyArg_ParseTuple(arguments, "O&O", eddy_py_to_op, &op, &given) ||
      !(values = eddy_py_operands(self, given, &count)))
    return NULL;
  if (!eddy_is_scalar_op(op) || (size_t)count != strlen(eddy_ops[op].operands))
    return PyErr_Format(PyExc_TypeError, "%s is no operator of %d operands", eddy_ops[op].name,
                        count);
  RETURN_VALUE(self, eddy_apply_operator(&self->b, op, values, count));
}

static PyObject *convert(builder *self, PyObject *arguments,
                         eddy_value *(*rule)(eddy_builder *, eddy_value *, eddy_dtype)) {
  PyObject *given;
  eddy_dtype dtype;
  eddy_value *value;
  if (!PyArg_ParseTuple(arguments, "OO&", &given, eddy_py_to_dtype, &dtype) ||
      !(value = operand(self, given)))
    return NULL;
  RETURN_VALUE(self, rule(&self->b, value, dtype));
}

static PyObject *as_dtype(builder *self, PyObject *arguments) {
  return convert(self, arguments, eddy_as_dtype);
}

static PyObject *as_number(builder *self, PyObject *arguments) {
  return convert(self, arguments, eddy_as_number);
}

/* ---- Blocks ---- */

static PyObject *get_body(PyObject *object, void *Py_UNUSED(closure)) {
  builder *self = (builder *)object;
  return eddy_py_wrap(self, &eddy_py_block_type, self->b.module->body);
}

static PyObject *get_block(PyObject *object, void *Py_UNUSED(closure)) {
  builder *self = (builder *)object;
  return eddy_py_wrap(self, &eddy_py_block_type, self->b.block);
}

static int set_block(PyObject *object, PyObject *handle, void *Py_UNUSED(closure)) {
  builder *self = (builder *)object;
  eddy_block *block = block_of(self, handle ? handle : Py_None);
  if (block) self->b.block = block;
  return block ? 0 : -1;
}

static PyObject *build_inline(builder *self, PyObject *arguments) {
  eddy_py_module *callee;
  PyObject *given;
  int count, is_whole = 0;
  if (!PyArg_ParseTuple(arguments, "O!O|p", &eddy_py_module_type, &callee, &given, &is_whole))
    return NULL;
  eddy_value **values = eddy_py_operands(self, given, &count);
  if (!values) return NULL;
  EDDY_PY_BUILD(self,
                values = eddy_build_inline(&self->b, callee->module, values, count, is_whole));
  return eddy_py_wrap_values(self, values, callee->module->body->yield_count);
}

static PyObject *infer(builder *self, PyObject *Py_UNUSED(arguments)) {
  EDDY_PY_BUILD(self, self->b.status = eddy_infer(self->b.module));
  Py_RETURN_NONE;
}

static PyObject *silence(builder *self, PyObject *Py_UNUSED(arguments)) {
  eddy_block_silence(self->b.block);
  Py_RETURN_NONE;
}

static PyObject *new_block(builder *self, PyObject *Py_UNUSED(arguments)) {
  eddy_block *block = NULL;
  EDDY_PY_BUILD(self, block = eddy_block_create(self->b.block));
  return eddy_py_wrap(self, &eddy_py_block_type, block);
}

static PyObject *argument(builder *self, PyObject *arguments) {
  PyObject *handle;
  PyObject *given = Py_None;
  eddy_type type;
  eddy_block *block;
  int64_t *sizes;
  if (!PyArg_ParseTuple(arguments, "OO&|O", &handle, eddy_py_to_type, &type, &given) ||
      !(block = open_block_of(self, handle)) || !to_sizes(self, given, type, &sizes))
    return NULL;
  RETURN_VALUE(self, add_argument(block, type, NULL, sizes));
}

static PyObject *yields(builder *self, PyObject *arguments) {
  PyObject *handle, *given;
  eddy_block *block;
  eddy_value **values;
  int count;
  if (!PyArg_ParseTuple(arguments, "OO", &handle, &given) ||
      !(block = open_block_of(self, handle)) || !(values = eddy_py_operands(self, given, &count)))
    return NULL;
  for (int i = 0; i < count; i++) EDDY_PY_BUILD(self, eddy_block_add_yield(block, values[i]));
  Py_RETURN_NONE;
}

static PyObject *results_of(builder *self, const eddy_node *node) {
  assert(node); /* the builder did not fail */
  return eddy_py_wrap_values(self, node->results, node->result_count);
}

static PyObject *build_switch(builder *self, PyObject *arguments) {
  PyObject *given, *first, *second;
  eddy_value *condition;
  eddy_block *if_true, *if_false;
  if (!PyArg_ParseTuple(arguments, "OOO", &given, &first, &second) ||
      !(condition = operand(self, given)) || !(if_true = block_of(self, first)) ||
      !(if_false = block_of(self, second)))
    return NULL;
  eddy_node *node = NULL;
  EDDY_PY_BUILD(self, node = eddy_build_switch(&self->b, condition, if_true, if_false));
  return results_of(self, node);
}

static PyObject *build_loop(builder *self, PyObject *arguments) {
  PyObject *given, *handle;
  eddy_value **values;
  eddy_block *body;
  int count;
  if (!PyArg_ParseTuple(arguments, "OO", &given, &handle) ||
      !(values = eddy_py_operands(self, given, &count)) || !(body = block_of(self, handle)))
    return NULL;
  eddy_node *node = NULL;
  EDDY_PY_BUILD(self, node = eddy_build_while(&self->b, values, count, body));
  return results_of(self, node);
}

static PyObject *build_try(builder *self, PyObject *arguments) {
  PyObject *first, *second;
  eddy_block *blocks[2];
  if (!PyArg_ParseTuple(arguments, "OO", &first, &second) || !(blocks[0] = block_of(self, first)) ||
      !(blocks[1] = block_of(self, second)))
    return NULL;
  eddy_node *node = NULL;
  EDDY_PY_BUILD(self, node = eddy_build_control(&self->b, &(eddy_spec){.op = EDDY_OP_TRY}, blocks));
  return results_of(self, node);
}

static PyObject *build_function(builder *self, PyObject *arguments) {
  PyObject *handle;
  eddy_block *blocks[2] = {NULL, NULL};
  eddy_spec spec = {.op = EDDY_OP_FUNCTION};
  if (!PyArg_ParseTuple(arguments, "Os", &handle, &spec.text) ||
      !(blocks[0] = block_of(self, handle)))
    return NULL;
  spec.text_size = strlen(spec.text);
  RETURN_VALUE(self, eddy_result(eddy_build_control(&self->b, &spec, blocks)));
}

static PyObject *build_call(builder *self, PyObject *arguments) {
  PyObject *given, *results;
  eddy_value **values;
  int count;
  if (!PyArg_ParseTuple(arguments, "OO!", &given, &PyList_Type, &results) ||
      !(values = eddy_py_operands(self, given, &count)))
    return NULL;
  int result_count = (int)PyList_GET_SIZE(results);
  eddy_type *types = allocate(self, result_count, sizeof *types);
  if (!types) return NULL;
  for (int i = 0; i < result_count; i++)
    if (!eddy_py_to_type(PyList_GET_ITEM(results, i), &types[i])) return NULL;
  eddy_node *node = NULL;
  EDDY_PY_BUILD(self, node = eddy_build_invocation(&self->b, values, count, types, result_count));
  return results_of(self, node);
}

static void add_classes(void *set, const char *classes) {
  if (PyErr_Occurred()) return;
  PyObject *names = PyUnicode_DecodeUTF8(classes, (Py_ssize_t)strcspn(classes, ":"), "replace");
  if (names) PySet_Add(set, names);
  Py_XDECREF(names);
}

static void add_failures(const eddy_node *first, PyObject *set) {
  for (const eddy_node *node = first; node; node = node->next)
    eddy_visit_failures(node, add_classes, set);
}

/* Of the nodes of the current block that follow a mark, or of all if that is None. */
static PyObject *failures(builder *self, PyObject *mark) {
  const eddy_value *after = NULL;
  if (mark != Py_None && !(after = eddy_py_unwrap(self, &eddy_py_value_type, mark))) return NULL;
  PyObject *found = PySet_New(NULL);
  if (!found) return NULL;
  eddy_status status;
  EDDY_PROTECT(
      status, (add_failures(after && after->node ? after->node->next : self->b.block->first, found),
               EDDY_OK));
  if (status) eddy_py_raise(status);
  if (PyErr_Occurred()) Py_CLEAR(found);
  return found;
}

/* ---- The class ---- */

static PyObject *finish(builder *self, PyObject *given) {
  eddy_block *body = self->b.module->body, *current = self->b.block;
  int count;
  self->b.block = body;
  eddy_value **results = eddy_py_operands(self, given, &count);
  if (results) eddy_builder_can_use(&self->b, results, count);
  self->b.block = current;
  if (!results) return NULL;

  eddy_module *copy = NULL;
  eddy_status status = eddy_builder_take_status(&self->b);
  body->yields = results;
  body->yield_count = count;
  if (!status) status = eddy_module_clone(self->b.module, &copy);
  body->yields = NULL;
  body->yield_count = 0;
  if (status) return eddy_py_raise(status);
  EDDY_PROTECT(status, eddy_verify(copy));
  return eddy_py_module_take(status, copy);
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "", (char *[]){NULL})) return NULL;
  builder *self = (builder *)type->tp_alloc(type, 0);
  eddy_module *module = self ? eddy_module_create() : NULL;
  if (!module) {
    Py_XDECREF(self);
    return PyErr_NoMemory();
  }
  self->b = eddy_builder_for(module);
  return (PyObject *)self;
}

static void destroy(PyObject *object) {
  builder *self = (builder *)object;
  eddy_status_destroy(self->b.status);
  if (self->b.module) eddy_module_destroy(self->b.module);
  Py_TYPE(object)->tp_free(object);
}

static PyMethodDef methods[] = {
    {"locate", EDDY_PY_FUNCTION(locate), METH_VARARGS, NULL},
    {"parameter", EDDY_PY_FUNCTION(parameter), METH_VARARGS | METH_KEYWORDS, NULL},
    {"constant", EDDY_PY_FUNCTION(constant), METH_O, NULL},
    {"placeholder", EDDY_PY_FUNCTION(placeholder), METH_O, NULL},
    {"data", EDDY_PY_FUNCTION(data), METH_O, NULL},
    {"apply", EDDY_PY_FUNCTION(apply), METH_VARARGS | METH_KEYWORDS, NULL},
    {"operator", EDDY_PY_FUNCTION(apply_operator), METH_VARARGS, NULL},
    {"as_dtype", EDDY_PY_FUNCTION(as_dtype), METH_VARARGS, NULL},
    {"as_number", EDDY_PY_FUNCTION(as_number), METH_VARARGS, NULL},
    {"inline", EDDY_PY_FUNCTION(build_inline), METH_VARARGS, NULL},
    {"infer", EDDY_PY_FUNCTION(infer), METH_NOARGS, NULL},
    {"silence", EDDY_PY_FUNCTION(silence), METH_NOARGS, NULL},
    {"new_block", EDDY_PY_FUNCTION(new_block), METH_NOARGS, NULL},
    {"argument", EDDY_PY_FUNCTION(argument), METH_VARARGS, NULL},
    {"yields", EDDY_PY_FUNCTION(yields), METH_VARARGS, NULL},
    {"switch", EDDY_PY_FUNCTION(build_switch), METH_VARARGS, NULL},
    {"loop", EDDY_PY_FUNCTION(build_loop), METH_VARARGS, NULL},
    {"attempt", EDDY_PY_FUNCTION(build_try), METH_VARARGS, NULL},
    {"function", EDDY_PY_FUNCTION(build_function), METH_VARARGS, NULL},
    {"call", EDDY_PY_FUNCTION(build_call), METH_VARARGS, NULL},
    {"failures", EDDY_PY_FUNCTION(failures), METH_O, NULL},
    {"gradients", EDDY_PY_FUNCTION(eddy_py_gradients), METH_VARARGS, NULL},
    {"independent", EDDY_PY_FUNCTION(eddy_py_independent), METH_O, NULL},
    {"stopped", EDDY_PY_FUNCTION(eddy_py_stopped), METH_O, NULL},
    {"tangents", EDDY_PY_FUNCTION(eddy_py_tangents), METH_VARARGS, NULL},
    {"collect", EDDY_PY_FUNCTION(eddy_py_collect), METH_VARARGS, NULL},
    {"custom_rule", EDDY_PY_FUNCTION(eddy_py_custom_rule), METH_VARARGS, NULL},
    {"stored_to", EDDY_PY_FUNCTION(eddy_py_stored_to), METH_VARARGS, NULL},
    {"depending_on", EDDY_PY_FUNCTION(eddy_py_depending_on), METH_VARARGS, NULL},
    {"checkpoint", EDDY_PY_FUNCTION(eddy_py_checkpoint), METH_O, NULL},
    {"finish", EDDY_PY_FUNCTION(finish), METH_O, NULL},
    {0},
};

PyTypeObject eddy_py_builder_type = {
    EDDY_PY_TYPE("Builder", builder),
    .tp_new = create,
    .tp_dealloc = destroy,
    .tp_methods = methods,
    .tp_getset = (PyGetSetDef[]){{.name = "block", .get = get_block, .set = set_block},
                                 {.name = "body", .get = get_body},
                                 {0}},
};

int eddy_py_add_builder(PyObject *module) {
  return eddy_py_add_handles(module) < 0 ? -1 : PyModule_AddType(module, &eddy_py_builder_type);
}
