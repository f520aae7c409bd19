/* Carries `ast` objects to the translator's tree and back.

   A failure leaves through the tree's escape, so no function here may own a reference: each new one
   goes into bridge->owned, and is borrowed from there. */
#include "python/syntax.h"

#include <string.h>

#include "translate/translate.h"

typedef struct {
  eddy_tree *tree;
  PyObject *args;  /* of the call from Python */
  PyObject *owned; /* a list */
  PyObject *ast, *node_class;
  PyObject *result;
} bridge;

static const char *const span_attributes[] = {"lineno", "col_offset", "end_lineno",
                                              "end_col_offset"};

static void check(const bridge *b, bool succeeded) {
  if (!succeeded) eddy_tree_fail(b->tree, EDDY_TREE_ABANDONED);
}

static PyObject *own(const bridge *b, PyObject *object) {
  check(b, object != NULL);
  int status = PyList_Append(b->owned, object);
  Py_DECREF(object);
  check(b, status == 0);
  return object;
}

static void expect(const bridge *b, bool holds, const char *what) {
  if (!holds) PyErr_Format(PyExc_TypeError, "expected %s", what);
  check(b, holds);
}

/* None if it is missing: fields come and go between versions of Python. */
static PyObject *attribute(const bridge *b, PyObject *object, PyObject *name) {
  PyObject *value = PyObject_GetAttr(object, name);
  if (value || !PyErr_ExceptionMatches(PyExc_AttributeError)) return own(b, value);
  PyErr_Clear();
  return Py_None;
}

/* Takes the first name off a list of fields. */
static PyObject *next_field(const bridge *b, const char **fields) {
  size_t length = strcspn(*fields, ",");
  PyObject *name = own(b, PyUnicode_FromStringAndSize(*fields, (Py_ssize_t)length));
  *fields += length;
  *fields += strspn(*fields, ", ");
  return name;
}

static const char *chars_of(const bridge *b, PyObject *string) {
  const char *chars = PyUnicode_AsUTF8(string);
  check(b, chars != NULL);
  return chars;
}

static eddy_syn *read_literal(const bridge *b, PyObject *object) {
  if (object == Py_None) return NULL;
  eddy_syn *literal = eddy_syn_create(b->tree, EDDY_SYN_Literal);
  literal->origin = object;
  literal->kinds = EDDY_KIND_UNKNOWN;
  if (PyLong_Check(object)) {
    int overflow = 0;
    literal->number = PyLong_AsLongAndOverflow(object, &overflow);
    literal->kinds = PyBool_Check(object) ? EDDY_KIND_BOOLEAN : EDDY_KIND_INT;
  }
  if (PyFloat_Check(object)) literal->kinds = EDDY_KIND_FLOAT;
  if (PyUnicode_Check(object)) literal->kinds = EDDY_KIND_STRING;
  return literal;
}

/* A node without a position takes that of the node around it. */
static eddy_source_span read_span(const bridge *b, PyObject *object) {
  int numbers[4];
  for (size_t i = 0; i < 4; i++) {
    PyObject *number = attribute(b, object, own(b, PyUnicode_FromString(span_attributes[i])));
    if (!PyLong_Check(number)) return b->tree->at;
    numbers[i] = (int)PyLong_AsLong(number);
    check(b, !PyErr_Occurred());
  }
  return (eddy_source_span){numbers[0], numbers[1], numbers[2], numbers[3]};
}

static eddy_syn *read_value(const bridge *b, PyObject *object);

static eddy_syn *read_sequence(const bridge *b, PyObject *iterable) {
  PyObject *items = own(b, PySequence_Tuple(iterable));
  eddy_syn *seq = eddy_syn_create(b->tree, EDDY_SYN_Seq);
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(items); i++)
    eddy_syn_push(b->tree, seq, read_value(b, PyTuple_GET_ITEM(items, i)));
  return seq;
}

static eddy_syn *read_node(const bridge *b, PyObject *object) {
  const char *class_name = chars_of(b, own(b, PyType_GetName(Py_TYPE(object))));
  eddy_syn_kind kind = 0;
  while (kind < EDDY_SYN_Other && strcmp(eddy_syn_infos[kind].name, class_name) != 0) kind++;

  eddy_source_span outer = eddy_tree_enter(b->tree, read_span(b, object));
  eddy_syn *node = eddy_syn_create(b->tree, kind);
  node->origin = object;
  if (kind == EDDY_SYN_Other) {
    node->Other.name = eddy_syn_text(b->tree, class_name);
    node->Other.children =
        read_sequence(b, own(b, PyObject_CallMethod(b->ast, "iter_child_nodes", "O", object)));
  } else {
    bool holds_constant = kind == EDDY_SYN_Constant || kind == EDDY_SYN_MatchSingleton;
    const char *fields = eddy_syn_infos[kind].fields;
    for (size_t i = 0; *fields; i++) {
      PyObject *value = attribute(b, object, next_field(b, &fields));
      node->fields[i] = holds_constant ? read_literal(b, value) : read_value(b, value);
    }
  }
  eddy_tree_leave(b->tree, outer);
  return node;
}

static eddy_syn *read_value(const bridge *b, PyObject *object) {
  if (PyList_Check(object)) return read_sequence(b, object);
  if (PyUnicode_Check(object)) return eddy_syn_text(b->tree, chars_of(b, object));
  if (PyObject_TypeCheck(object, (PyTypeObject *)b->node_class)) return read_node(b, object);
  return read_literal(b, object);
}

static PyObject *write_value(const bridge *b, eddy_syn *node);

static PyObject *write_node(const bridge *b, eddy_syn *node) {
  if (node->kind == EDDY_SYN_Other) return node->origin; /* the minus of a negative literal */
  const eddy_syn_info *info = &eddy_syn_infos[node->kind];
  /* Not through the constructor, whose demands differ between versions. */
  PyObject *class = own(b, PyObject_GetAttrString(b->ast, info->name));
  PyObject *object = own(b, PyType_GenericNew((PyTypeObject *)class, NULL, NULL));
  const char *fields = info->fields;
  for (size_t i = 0; *fields; i++) {
    PyObject *name = next_field(b, &fields);
    check(b, PyObject_SetAttr(object, name, write_value(b, node->fields[i])) == 0);
  }
  const int span[] = {node->span.line, node->span.column, node->span.end_line,
                      node->span.end_column};
  for (size_t i = 0; i < 4; i++)
    check(b, PyObject_SetAttrString(object, span_attributes[i], own(b, PyLong_FromLong(span[i]))) ==
                 0);
  return object;
}

static PyObject *write_value(const bridge *b, eddy_syn *node) {
  if (!node) return Py_None;
  switch (node->kind) {
  case EDDY_SYN_Text: return own(b, PyUnicode_InternFromString(node->chars));
  case EDDY_SYN_Literal:
    if (node->origin) return node->origin;
    return own(b, node->kinds == EDDY_KIND_BOOLEAN ? PyBool_FromLong(node->number)
                                                   : PyLong_FromLong(node->number));
  case EDDY_SYN_Seq: {
    PyObject *list = own(b, PyList_New(0));
    for (size_t i = 0; i < node->count; i++)
      check(b, PyList_Append(list, write_value(b, node->items[i])) == 0);
    return list;
  }
  default: return write_node(b, node);
  }
}

static eddy_syn *read_names(const bridge *b, PyObject *iterable) {
  eddy_syn *names = read_sequence(b, iterable);
  for (size_t i = 0; i < names->count; i++)
    expect(b, eddy_syn_is(names->items[i], EDDY_SYN_Text), "names as strings");
  return names;
}

static void start(bridge *b, eddy_tree *tree) {
  b->tree = tree;
  b->ast = own(b, PyImport_ImportModule("ast"));
  b->node_class = own(b, PyObject_GetAttrString(b->ast, "AST"));
}

static void translate_job(eddy_tree *tree, void *context) {
  bridge *b = context;
  start(b, tree);
  PyObject *definition = NULL;
  PyObject *free_variables = NULL;
  PyObject *paddle = NULL;
  PyObject *numpy = NULL;
  int keeps_asserts = 0;
  eddy_function_source source = {0};
  check(b, PyArg_ParseTuple(b->args, "O!OsOOp:translate", b->node_class, &definition,
                            &free_variables, &source.class_name, &paddle, &numpy, &keeps_asserts));
  source.definition = read_node(b, definition);
  eddy_syn_kind kind = source.definition->kind;
  expect(b,
         kind == EDDY_SYN_FunctionDef || kind == EDDY_SYN_AsyncFunctionDef ||
             kind == EDDY_SYN_Lambda,
         "a def or a lambda");
  source.free_variables = read_names(b, free_variables);
  source.libraries = (eddy_libraries){read_names(b, paddle), read_names(b, numpy)};
  source.keeps_asserts = keeps_asserts;

  eddy_translation translation = eddy_translate(tree, &source);
  PyObject *def = write_value(b, translation.def);
  PyObject *runtime = write_value(b, translation.runtime);
  b->result = own(b, PyTuple_Pack(3, def, runtime, write_value(b, translation.true_names)));
}

static PyObject *write_kinds(const bridge *b, unsigned kinds) {
  PyObject *names = own(b, PyList_New(0));
  for (unsigned i = 0; i < EDDY_KIND_COUNT; i++)
    if (kinds & (1U << i))
      check(b, PyList_Append(names, own(b, PyUnicode_FromString(eddy_kind_names[i]))) == 0);
  return own(b, PyFrozenSet_New(names));
}

static void write_node_kinds(const bridge *b, eddy_syn *node, PyObject *table) {
  if (!node || node->kind == EDDY_SYN_Literal) return;
  if (node->origin) {
    unsigned kinds = node->kinds ? node->kinds : EDDY_KIND_STATEMENT;
    check(b, PyDict_SetItem(table, node->origin, write_kinds(b, kinds)) == 0);
  }
  for (size_t i = 0; i < eddy_syn_count(node); i++)
    write_node_kinds(b, eddy_syn_children(node)[i], table);
}

static void infer_kinds_job(eddy_tree *tree, void *context) {
  bridge *b = context;
  start(b, tree);
  PyObject *object = NULL;
  PyObject *paddle = NULL;
  PyObject *numpy = NULL;
  check(b, PyArg_ParseTuple(b->args, "O!OO:infer_kinds", b->node_class, &object, &paddle, &numpy));
  eddy_syn *root = read_node(b, object);
  eddy_libraries libraries = {read_names(b, paddle), read_names(b, numpy)};

  PyObject *scopes = own(b, PyDict_New());
  for (const eddy_kind_scope *scope = eddy_infer_kinds(tree, root, libraries); scope;
       scope = scope->next) {
    PyObject *variables = own(b, PyDict_New());
    for (const eddy_kind_binding *binding = scope->bindings; binding; binding = binding->next)
      check(b, PyDict_SetItemString(variables, binding->name->chars,
                                    write_kinds(b, binding->kinds)) == 0);
    if (scope->node) check(b, PyDict_SetItem(scopes, scope->node->origin, variables) == 0);
  }
  PyObject *nodes = own(b, PyDict_New());
  write_node_kinds(b, root, nodes);
  b->result = own(b, PyTuple_Pack(2, nodes, scopes));
}

static PyObject *run(void (*job)(eddy_tree *, void *), PyObject *args) {
  bridge b = {.args = args, .owned = PyList_New(0)};
  if (!b.owned) return NULL;
  eddy_tree_outcome outcome = eddy_tree_run(job, &b);
  if (outcome == EDDY_TREE_NO_MEMORY) PyErr_NoMemory();
  if (outcome == EDDY_TREE_TOO_DEEP)
    PyErr_SetString(PyExc_RecursionError, "the code nests too deeply");
  Py_XINCREF(b.result);
  Py_DECREF(b.owned);
  return b.result;
}

static PyObject *translate(PyObject *module, PyObject *args) {
  (void)module;
  return run(translate_job, args);
}

static PyObject *infer_kinds(PyObject *module, PyObject *args) {
  (void)module;
  return run(infer_kinds_job, args);
}

int eddy_py_add_translator(PyObject *module) {
  static PyMethodDef functions[] = {
      {"translate", translate, METH_VARARGS, "Rewrite the tree of a def or a lambda."},
      {"infer_kinds", infer_kinds, METH_VARARGS, "Find the kinds of a tree's nodes and variables."},
      {NULL, NULL, 0, NULL},
  };
  return PyModule_AddFunctions(module, functions);
}
