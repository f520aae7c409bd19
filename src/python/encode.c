/* Serialises nested lists and dicts by a schema, for a program to rebuild. eddy.staging.schemas
   gives the format. A schema may come from a file, so it is checked as it is followed. */
#include "python/guards.h"

#include "runtime/floats.h"

typedef enum { NUMBER, ARRAY, CONSTANT, EITHER, TUPLE, RECORD, SEQUENCE, TABLE } schema_kind;

typedef struct {
  Py_ssize_t kind, index;
  PyObject *class, *detail, *parts;
} schema;

typedef struct {
  int64_t *words;
  Py_ssize_t count, room;
  PyObject *objects, *snapshots; /* lists, with a list for each schema */
  PyObject *everything;          /* a list of all mutable objects */
  PyObject *positions;           /* a dict from their addresses to their schemas and positions */
} encoder;

/* Each step gives 1, 0 if the value does not fit the schema, or -1. */

static int malformed(void) {
  PyErr_SetString(PyExc_ValueError, "a schema is malformed");
  return -1;
}

static bool read_schema(const encoder *e, PyObject *given, schema *out) {
  if (!PyTuple_Check(given) || PyTuple_GET_SIZE(given) != 5) return false;
  PyObject **fields = PySequence_Fast_ITEMS(given);
  *out = (schema){PyLong_AsSsize_t(fields[0]), PyLong_AsSsize_t(fields[1]), fields[2], fields[3],
                  fields[4]};
  return PyTuple_Check(out->parts) && out->index >= 0 && out->index < PyList_GET_SIZE(e->objects);
}

static int put(encoder *e, int64_t word) {
  if (e->count == e->room) {
    int64_t *more = PyMem_Realloc(e->words, (size_t)(e->room = 2 * e->room + 64) * sizeof word);
    if (!more) {
      PyErr_NoMemory();
      return -1;
    }
    e->words = more;
  }
  e->words[e->count++] = word;
  return 1;
}

static int64_t word_of(eddy_dtype dtype, const eddy_slot *slot) {
  if (dtype == EDDY_F64) return slot->i64;
  if (dtype >= EDDY_F32)
    return (eddy_slot){.f64 = eddy_float_at(slot, 0, eddy_part_dtype(dtype))}.i64;
#define AS_WORD(id, suffix, ...)                                                                   \
  if (dtype == EDDY_##id) return (int64_t)slot->suffix;
  EDDY_DTYPES(AS_WORD)
#undef AS_WORD
  return 0;
}

static int encode_number(encoder *e, PyObject *value) {
  eddy_type type;
  eddy_slot slot;
  int found = eddy_py_to_scalar(value, &type, &slot);
  if (found < 0) PyErr_Clear(); /* an int past 64 bits */
  if (found <= 0) return 0;
  int fits = put(e, word_of(type.dtype, &slot));
  if (fits < 0 || !eddy_is_complex(type)) return fits;
  return put(e, (eddy_slot){.f64 = eddy_float_at(&slot, 1, eddy_part_dtype(type.dtype))}.i64);
}

static int encode_array(encoder *e, const schema *s, PyObject *value) {
  eddy_type wanted, found;
  if (!eddy_py_to_type(s->detail, &wanted)) return -1;
  if (!eddy_py_input_type(value, &found) || !eddy_same_type(found, wanted)) return 0;
  PyObject *arrays = PyList_GET_ITEM(e->objects, s->index);
  return PyList_Append(arrays, value) < 0 ? -1 : put(e, PyList_GET_SIZE(arrays) - 1);
}

static int encode(encoder *e, PyObject *given, PyObject *value);

/* The alternatives differ at their tops, so one that does not fit has left nothing but its tag. */
static int encode_either(encoder *e, const schema *s, PyObject *value) {
  for (Py_ssize_t tag = 0, start = e->count; tag < PyTuple_GET_SIZE(s->parts); tag++) {
    int fits = put(e, tag) < 0 ? -1 : encode(e, PyTuple_GET_ITEM(s->parts, tag), value);
    if (fits || e->count > start + 1) return fits;
    e->count = start;
  }
  return 0;
}

static int encode_parts(encoder *e, const schema *s, PyObject *tuple) {
  int fits = PyTuple_Check(tuple) && PyTuple_GET_SIZE(tuple) == PyTuple_GET_SIZE(s->parts);
  for (Py_ssize_t i = 0; fits > 0 && i < PyTuple_GET_SIZE(s->parts); i++)
    fits = encode(e, PyTuple_GET_ITEM(s->parts, i), PyTuple_GET_ITEM(tuple, i));
  return fits;
}

static int encode_record(encoder *e, const schema *s, PyObject *pairs) {
  Py_ssize_t count = PyTuple_GET_SIZE(s->parts);
  if (!PyTuple_Check(s->detail) || PyTuple_GET_SIZE(s->detail) != count) return malformed();
  int fits = PyList_GET_SIZE(pairs) == count;
  for (Py_ssize_t i = 0; fits > 0 && i < count; i++) {
    PyObject *key, *part;
    if (!PyArg_UnpackTuple(PyList_GET_ITEM(pairs, i), "item", 2, 2, &key, &part)) return -1;
    fits = eddy_py_is_same_value(key, PyTuple_GET_ITEM(s->detail, i));
    if (fits > 0) fits = encode(e, PyTuple_GET_ITEM(s->parts, i), part);
  }
  return fits;
}

/* A table's items are pairs, and a set's are single. */
static int encode_items(encoder *e, const schema *s, PyObject *items) {
  Py_ssize_t width = PyTuple_GET_SIZE(s->parts), count = PySequence_Fast_GET_SIZE(items);
  int fits = width ? put(e, count) : malformed();
  for (Py_ssize_t i = 0; fits > 0 && i < count; i++) {
    PyObject *item = PySequence_Fast_GET_ITEM(items, i);
    fits = width > 1 ? encode_parts(e, s, item) : encode(e, PyTuple_GET_ITEM(s->parts, 0), item);
  }
  return fits;
}

/* An instance's __dict__ is among the mutable objects, since the caller may pass that too. */
static PyObject *snapshot_of(encoder *e, const schema *s, PyObject *value) {
  if (PyDict_Check(value)) return PyMapping_Items(value);
  if (s->kind != RECORD) return PySequence_List(value);
  PyObject *attributes = PyObject_GenericGetDict(value, NULL);
  if (attributes && PyList_Append(e->everything, attributes) < 0) Py_CLEAR(attributes);
  if (attributes) Py_SETREF(attributes, PyDict_Items(attributes));
  return attributes;
}

static int has_factory(const schema *s, PyObject *value) {
  if (s->kind != TABLE || s->detail == Py_False) return 1;
  PyObject *factory = PyObject_GetAttrString(value, "default_factory");
  Py_XDECREF(factory);
  return factory ? factory == s->detail : -1;
}

static int encode_new(encoder *e, const schema *s, PyObject *value) {
  PyObject *snapshot = snapshot_of(e, s, value);
  int fits = snapshot && PyList_Append(PyList_GET_ITEM(e->objects, s->index), value) == 0 &&
                     PyList_Append(PyList_GET_ITEM(e->snapshots, s->index), snapshot) == 0 &&
                     PyList_Append(e->everything, value) == 0
                 ? put(e, -1)
                 : -1;
  if (fits > 0) fits = has_factory(s, value);
  if (fits > 0) fits = (s->kind == RECORD ? encode_record : encode_items)(e, s, snapshot);
  Py_XDECREF(snapshot);
  return fits;
}

/* An object that is met again is given by its position, which only its own schema can read. */
static int encode_mutable(encoder *e, const schema *s, PyObject *value) {
  Py_ssize_t schemas = PyList_GET_SIZE(e->objects);
  Py_ssize_t position = PyList_GET_SIZE(PyList_GET_ITEM(e->objects, s->index)) * schemas + s->index;
  PyObject *address = PyLong_FromVoidPtr(value), *own = PyLong_FromSsize_t(position);
  PyObject *first = address && own ? PyDict_SetDefault(e->positions, address, own) : NULL;
  Py_ssize_t found = first ? PyLong_AsSsize_t(first) : -1;
  Py_XDECREF(address);
  Py_XDECREF(own);
  if (!first) return -1;
  if (found == position) return encode_new(e, s, value);
  return found % schemas == s->index ? put(e, found / schemas) : 0;
}

static int encode_by_kind(encoder *e, const schema *s, PyObject *value) {
  if (s->kind == EITHER) return encode_either(e, s, value);
  if (s->kind == ARRAY) return encode_array(e, s, value);
  if ((PyObject *)Py_TYPE(value) != s->class) return 0;
  switch (s->kind) {
  case NUMBER: return encode_number(e, value);
  case CONSTANT: return eddy_py_is_same_value(value, s->detail);
  case TUPLE: return encode_parts(e, s, value);
  case SEQUENCE: return (PyTuple_Check(value) ? encode_items : encode_mutable)(e, s, value);
  case RECORD:
  case TABLE: return encode_mutable(e, s, value);
  default: return malformed();
  }
}

static int encode(encoder *e, PyObject *given, PyObject *value) {
  schema s;
  if (!read_schema(e, given, &s)) return malformed();
  if (Py_EnterRecursiveCall(" in a schema")) return -1;
  int fits = encode_by_kind(e, &s, value);
  Py_LeaveRecursiveCall();
  return fits;
}

static PyObject *new_lists(Py_ssize_t count) {
  PyObject *lists = PyList_New(count);
  for (Py_ssize_t i = 0; lists && i < count; i++) {
    PyObject *list = PyList_New(0);
    PyList_SET_ITEM(lists, i, list);
    if (!list) Py_CLEAR(lists);
  }
  return lists;
}

static PyObject *encoding_of(const encoder *e) {
  npy_intp count = e->count;
  PyArrayObject *words = (PyArrayObject *)PyArray_SimpleNew(1, &count, NPY_INT64);
  if (!words) return NULL;
  if (count) memcpy(PyArray_DATA(words), e->words, (size_t)count * sizeof *e->words);
  PyObject *reals = PyArray_View(words, PyArray_DescrFromType(NPY_DOUBLE), NULL);
  return Py_BuildValue("NNOOO", words, reals, e->objects, e->snapshots, e->everything);
}

PyObject *eddy_py_encode(PyObject *Py_UNUSED(core), PyObject *arguments) {
  PyObject *root, *value;
  Py_ssize_t count;
  if (!PyArg_ParseTuple(arguments, "OnO", &root, &count, &value)) return NULL;
  encoder e = {0};
  bool is_ready = (e.objects = new_lists(count)) && (e.snapshots = new_lists(count)) &&
                  (e.everything = PyList_New(0)) && (e.positions = PyDict_New());
  int fits = is_ready ? encode(&e, root, value) : -1;
  PyObject *encoding = fits > 0 ? encoding_of(&e) : fits ? NULL : Py_NewRef(Py_None);
  PyMem_Free(e.words);
  Py_XDECREF(e.objects);
  Py_XDECREF(e.snapshots);
  Py_XDECREF(e.everything);
  Py_XDECREF(e.positions);
  return encoding;
}
