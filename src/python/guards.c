/* The class Guards. Steps may come from a file, so they are checked as they are compiled. */
#include "python/guards.h"

/* The members of eddy.staging.outer.guards.Expect that are tested here. Python has a function for
   each other, which is not asked about the very object that is expected. */
#define EXPECTATIONS(X)                                                                            \
  X(ANYTHING)                                                                                      \
  X(IS) X(TYPE) X(LENGTH) X(KEYS) X(CODE) X(SAME) X(INPUT) X(SHAPED) X(LIST) X(WRITEABLE)

#define AS_ENUM(id) EXPECT_##id,
typedef enum { EXPECTATIONS(AS_ENUM) EXPECT_OTHER } expectation;
#undef AS_ENUM

typedef struct eddy_py_step {
  eddy_py_read read;
  expectation expect;
  Py_ssize_t parent; /* for ARGUMENT, the position */
  PyObject *key, *expected, *test;
  /* The parts of `expected`. */
  PyObject *first, *second;
  Py_ssize_t number;
  eddy_type type;
} step;

/* ---- Tests: 1 if one holds, 0 if not, or -1 ---- */

static bool is_input(PyObject *value, eddy_type wanted) {
  eddy_type type;
  return eddy_py_input_type(value, &type) && eddy_same_type(type, wanted);
}

static int has_shape(PyArrayObject *array, PyObject *shape) {
  for (int axis = 0; axis < PyArray_NDIM(array); axis++)
    if (PyArray_DIM(array, axis) != PyLong_AsSsize_t(PyTuple_GET_ITEM(shape, axis)))
      return PyErr_Occurred() ? -1 : 0;
  return 1;
}

static int has_keys(PyObject *value, PyObject *keys) {
  if (!PyDict_CheckExact(value) || PyDict_GET_SIZE(value) != PyTuple_GET_SIZE(keys)) return 0;
  int equal = 1;
  PyObject *key;
  for (Py_ssize_t at = 0, i = 0;
       equal > 0 && i < PyTuple_GET_SIZE(keys) && PyDict_Next(value, &at, &key, NULL); i++) {
    Py_INCREF(key);
    /* 1, 1.0 and True are one key to a dict, but not to a loop over it. */
    PyObject *wanted = PyTuple_GET_ITEM(keys, i);
    eddy_type type;
    equal = Py_TYPE(key) != Py_TYPE(wanted) ? 0
            : PyTuple_Check(key) || eddy_py_input_type(key, &type)
                ? eddy_py_is_same_value(key, wanted)
                : PyObject_RichCompareBool(key, wanted, Py_EQ);
    Py_DECREF(key);
  }
  return equal;
}

static bool is_list_of(PyObject *value, eddy_type item) {
  if (!PyList_CheckExact(value)) return false;
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(value); i++)
    if (!is_input(PyList_GET_ITEM(value, i), item)) return false;
  return true;
}

static bool is_writeable(PyObject *value) {
  for (Py_ssize_t i = 0; PyList_CheckExact(value) && i < PyList_GET_SIZE(value); i++) {
    PyObject *item = PyList_GET_ITEM(value, i);
    if (PyArray_Check(item) && !is_writeable(item)) return false;
  }
  return !PyArray_Check(value) || PyArray_ISWRITEABLE((PyArrayObject *)value);
}

static int has_length(PyObject *value, Py_ssize_t wanted) {
  Py_ssize_t length = PyObject_Size(value);
  return length < 0 ? -1 : length == wanted;
}

static int ask_python(const step *s, PyObject *value) {
  PyObject *answer = PyObject_CallFunctionObjArgs(s->test, value, s->expected, NULL);
  int holds = answer ? PyObject_IsTrue(answer) : -1;
  Py_XDECREF(answer);
  return holds;
}

static int holds(const step *s, PyObject *value, PyObject *const *earlier) {
  switch (s->expect) {
  case EXPECT_ANYTHING: return 1;
  case EXPECT_IS: return value == s->expected;
  case EXPECT_TYPE: return (PyObject *)Py_TYPE(value) == s->expected;
  case EXPECT_LENGTH:
    return (PyObject *)Py_TYPE(value) == s->first ? has_length(value, s->number) : 0;
  case EXPECT_KEYS: return has_keys(value, s->expected);
  case EXPECT_CODE:
    return PyFunction_Check(value) && PyFunction_GET_CODE(value) == s->first &&
           PyFunction_GET_GLOBALS(value) == s->second;
  case EXPECT_SAME: return value == earlier[s->number];
  case EXPECT_INPUT: return is_input(value, s->type);
  case EXPECT_SHAPED:
    return is_input(value, s->type) ? has_shape((PyArrayObject *)value, s->second) : 0;
  case EXPECT_LIST: return is_list_of(value, s->type);
  case EXPECT_WRITEABLE: return is_writeable(value);
  default: return value == s->expected ? 1 : ask_python(s, value);
  }
}

/* ---- Following the steps ---- */

static PyObject *read_step(const eddy_py_guards *guards, const step *s, PyObject *const *arguments,
                           PyObject *const *earlier) {
  if (s->read == EDDY_READ_ARGUMENT) return Py_NewRef(arguments[s->parent]);
  if (s->read == EDDY_READ_CONSTANT) return Py_NewRef(s->key);
  PyObject *parent = earlier[s->parent];
  const step *source = &guards->compiled[s->parent];
  /* The entries of a class are quicker to get at without its proxy. */
  if (s->read == EDDY_READ_ENTRY && source->read == EDDY_READ_ATTRIBUTE &&
      Py_IS_TYPE(parent, &PyDictProxy_Type) && PyType_Check(earlier[source->parent]) &&
      ((PyTypeObject *)earlier[source->parent])->tp_dict &&
      PyUnicode_CompareWithASCIIString(source->key, "__dict__") == 0)
    parent = ((PyTypeObject *)earlier[source->parent])->tp_dict;
  return eddy_py_take_step(s->read, parent, s->key);
}

/* Adds an object to an open hash table, and tells whether it was there. */
static bool is_repeat(PyObject **seen, size_t size, PyObject *value) {
  size_t at = (size_t)((uintptr_t)value * UINT64_C(0x9E3779B97F4A7C15) >> 32);
  while (seen[at &= size - 1] && seen[at] != value) at++;
  bool was_there = seen[at];
  seen[at] = value;
  return was_there;
}

static Py_ssize_t find_repeat(const eddy_py_guards *guards, PyObject *const *values) {
  size_t count = (size_t)guards->distinct_count, size = 4;
  for (Py_ssize_t i = 0; i < guards->list_count; i++) {
    if (!PyList_Check(values[guards->lists[i]])) return guards->lists[i];
    count += (size_t)PyList_GET_SIZE(values[guards->lists[i]]);
  }
  while (size < 2 * count) size *= 2;
  PyObject *few[32] = {0}, **seen = size <= 32 ? few : PyMem_Calloc(size, sizeof *seen);
  if (!seen) {
    PyErr_NoMemory();
    return -1;
  }
  Py_ssize_t repeat = guards->step_count;
  for (Py_ssize_t i = 0; i < guards->distinct_count && repeat == guards->step_count; i++)
    if (is_repeat(seen, size, values[guards->distinct[i]])) repeat = guards->distinct[i];
  for (Py_ssize_t i = 0; i < guards->list_count; i++) {
    PyObject *list = values[guards->lists[i]];
    for (Py_ssize_t k = 0; k < PyList_GET_SIZE(list); k++)
      if (is_repeat(seen, size, PyList_GET_ITEM(list, k))) repeat = guards->lists[i];
  }
  if (seen != few) PyMem_Free(seen);
  return repeat;
}

Py_ssize_t eddy_py_match(const eddy_py_guards *guards, PyObject *const *arguments, Py_ssize_t count,
                         eddy_py_matched *out_matched) {
  bool fits = (size_t)guards->step_count <= Py_ARRAY_LENGTH(out_matched->few);
  PyObject **values = fits ? out_matched->few : PyMem_New(PyObject *, guards->step_count);
  out_matched->items = values;
  out_matched->count = 0;
  if (!values || count < guards->argument_count) {
    values ? PyErr_Format(PyExc_TypeError, "the guards read more arguments") : PyErr_NoMemory();
    return -1;
  }
  for (Py_ssize_t i = 0; i < guards->step_count; i++) {
    const step *s = &guards->compiled[i];
    PyObject *value = read_step(guards, s, arguments, values);
    int outcome = value ? holds(s, value, values) : -1;
    if (outcome <= 0) {
      Py_XDECREF(value);
      return outcome < 0 ? -1 : i;
    }
    values[out_matched->count++] = value;
  }
  return guards->distinct_count > 1 || guards->list_count ? find_repeat(guards, values)
                                                          : guards->step_count;
}

PyObject *eddy_py_matched_list(const eddy_py_matched *matched) {
  PyObject *list = PyList_New(matched->count);
  for (Py_ssize_t i = 0; list && i < matched->count; i++)
    PyList_SET_ITEM(list, i, Py_NewRef(matched->items[i]));
  return list;
}

void eddy_py_matched_deinit(eddy_py_matched *matched) {
  for (Py_ssize_t i = 0; i < matched->count; i++) Py_DECREF(matched->items[i]);
  if (matched->items != matched->few) PyMem_Free(matched->items);
}

/* ---- Compiling them ---- */

static bool require(bool condition) {
  if (!condition && !PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "a step is malformed");
  return condition;
}

static bool to_index(PyObject *object, Py_ssize_t limit, Py_ssize_t *out_index) {
  *out_index = PyLong_AsSsize_t(object);
  return require(*out_index >= 0 && *out_index < limit);
}

Py_ssize_t *eddy_py_to_indices(PyObject *sequence, Py_ssize_t limit, Py_ssize_t *out_count) {
  PyObject *items = PySequence_Tuple(sequence);
  if (!items) return NULL;
  *out_count = PyTuple_GET_SIZE(items);
  Py_ssize_t *indices = PyMem_New(Py_ssize_t, *out_count);
  if (!indices) PyErr_NoMemory();
  for (Py_ssize_t i = 0; indices && i < *out_count; i++) {
    if (to_index(PyTuple_GET_ITEM(items, i), limit, &indices[i])) continue;
    PyMem_Free(indices);
    indices = NULL;
  }
  Py_DECREF(items);
  return indices;
}

static bool split_pair(step *s) {
  return require(PyTuple_Check(s->expected)) &&
         PyArg_ParseTuple(s->expected, "OO", &s->first, &s->second);
}

static bool compile_expected(step *s, Py_ssize_t index) {
  switch (s->expect) {
  case EXPECT_LENGTH: return split_pair(s) && to_index(s->second, PY_SSIZE_T_MAX, &s->number);
  case EXPECT_KEYS: return require(PyTuple_Check(s->expected));
  case EXPECT_CODE: return split_pair(s);
  case EXPECT_SAME: return to_index(s->expected, index, &s->number);
  case EXPECT_INPUT:
  case EXPECT_LIST: return eddy_py_to_type(s->expected, &s->type);
  case EXPECT_SHAPED:
    return split_pair(s) && eddy_py_to_type(s->first, &s->type) &&
           require(eddy_is_array(s->type) && PyTuple_Check(s->second) &&
                   PyTuple_GET_SIZE(s->second) == s->type.rank);
  case EXPECT_OTHER: return require(s->test != NULL);
  default: return true;
  }
}

static bool compile_step(eddy_py_guards *self, Py_ssize_t index) {
#define AS_NAME(id) #id,
  static const char *const names[] = {EXPECTATIONS(AS_NAME)};
#undef AS_NAME
  step *s = &self->compiled[index];
  PyObject *given = PyTuple_GET_ITEM(self->steps, index), *parent, *expect;
  if (!require(PyTuple_Check(given)) ||
      !PyArg_ParseTuple(given, "O&OOOO", eddy_py_to_read, &s->read, &parent, &s->key, &expect,
                        &s->expected))
    return false;
  if (s->read == EDDY_READ_ARGUMENT) {
    if (!to_index(s->key, PY_SSIZE_T_MAX, &s->parent)) return false;
    if (s->parent >= self->argument_count) self->argument_count = s->parent + 1;
  } else if (s->read != EDDY_READ_CONSTANT && !to_index(parent, index, &s->parent)) {
    return false;
  }
  int found = eddy_py_member_index(expect, names, EXPECT_OTHER);
  if (found < 0) return false;
  s->expect = (expectation)found;
  s->test = PyDict_GetItem(self->tests, expect);
  return compile_expected(s, index);
}

static bool compile(eddy_py_guards *self, PyObject *steps, PyObject *distinct, PyObject *lists,
                    PyObject *tests) {
  if (!(self->steps = PySequence_Tuple(steps)) || !(self->tests = PyDict_Copy(tests))) return false;
  self->step_count = PyTuple_GET_SIZE(self->steps);
  if (!(self->compiled = PyMem_Calloc((size_t)self->step_count, sizeof(step))))
    return PyErr_NoMemory() != NULL;
  for (Py_ssize_t i = 0; i < self->step_count; i++)
    if (!compile_step(self, i)) return false;
  self->distinct = eddy_py_to_indices(distinct, self->step_count, &self->distinct_count);
  if (self->distinct) self->lists = eddy_py_to_indices(lists, self->step_count, &self->list_count);
  return self->lists != NULL;
}

/* ---- The class ---- */

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
  PyObject *steps, *distinct, *lists, *tests;
  if (!PyArg_ParseTuple(arguments, "OOOO!", &steps, &distinct, &lists, &PyDict_Type, &tests))
    return NULL;
  PyObject *self = type->tp_alloc(type, 0);
  if (self && !compile((eddy_py_guards *)self, steps, distinct, lists, tests)) Py_CLEAR(self);
  return self;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(((eddy_py_guards *)self)->steps);
  Py_VISIT(((eddy_py_guards *)self)->tests);
  return 0;
}

static void destroy(PyObject *object) {
  eddy_py_guards *self = (eddy_py_guards *)object;
  PyObject_GC_UnTrack(object);
  Py_XDECREF(self->steps);
  Py_XDECREF(self->tests);
  PyMem_Free(self->compiled);
  PyMem_Free(self->distinct);
  PyMem_Free(self->lists);
  Py_TYPE(object)->tp_free(object);
}

static PyObject *match(PyObject *object, PyObject *given) {
  const eddy_py_guards *self = (eddy_py_guards *)object;
  PyObject *arguments = PySequence_Tuple(given);
  if (!arguments) return NULL;
  eddy_py_matched matched;
  Py_ssize_t failed =
      eddy_py_match(self, PySequence_Fast_ITEMS(arguments), PyTuple_GET_SIZE(arguments), &matched);
  PyObject *result = failed < 0                   ? NULL
                     : failed == self->step_count ? eddy_py_matched_list(&matched)
                                                  : PyLong_FromSsize_t(failed);
  eddy_py_matched_deinit(&matched);
  Py_DECREF(arguments);
  return result;
}

PyTypeObject eddy_py_guards_type = {
    EDDY_PY_TYPE("Guards", eddy_py_guards),
    .tp_flags = Py_TPFLAGS_HAVE_GC,
    .tp_new = create,
    .tp_traverse = traverse,
    .tp_dealloc = destroy,
    .tp_methods = (PyMethodDef[]){{"match", match, METH_O, NULL}, {0}},
};

int eddy_py_add_guards(PyObject *module) {
  if (eddy_py_add_reading(module) < 0 || eddy_py_add_merging(module) < 0) return -1;
  return PyModule_AddType(module, &eddy_py_guards_type);
}
