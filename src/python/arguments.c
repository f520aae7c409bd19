/* Python's objects as a program's arguments. Arrays are lent, and lists are copied. */
#include "python/call.h"

#include "ir/text.h"
#include "runtime/array.h"
#include "runtime/kernels.h"

typedef struct {
  eddy_py_call *call;
  int index;
  bool written, scanned;
} importer;

static eddy_status wrong_type(const importer *in, eddy_arena *arena, const char *found) {
  const eddy_value *parameter = in->call->executable->source->module->body->arguments[in->index];
  eddy_text wanted = {.arena = arena};
  eddy_print_type(parameter->type, &wanted);
  return eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE, "argument %s must be %s, and %s %s",
                   parameter->name ? parameter->name : eddy_arena_printf(arena, "%d", in->index),
                   wanted.data, eddy_is_list(parameter->type) ? "is or holds" : "is", found);
}

static eddy_status try_wrong_type(const importer *in, eddy_arena *arena, const char *found) {
  eddy_status status;
  EDDY_PROTECT(status, wrong_type(in, arena, found));
  return status;
}

static bool refuse(const importer *in, PyObject *object) {
  PyArrayObject *array = (PyArrayObject *)object;
  PyObject *found =
      PyArray_Check(object)
          ? PyUnicode_FromFormat("a %d-d array of %S", PyArray_NDIM(array), PyArray_DESCR(array))
          : PyUnicode_FromFormat("of type %s", Py_TYPE(object)->tp_name);
  const char *text = found ? PyUnicode_AsUTF8(found) : NULL;
  eddy_arena arena = {0};
  if (text) eddy_py_raise(try_wrong_type(in, &arena, text));
  eddy_arena_deinit(&arena);
  Py_XDECREF(found);
  return false;
}

static eddy_py_loan *new_loan(eddy_py_call *call) {
  if (call->loan_count == call->loan_room) {
    eddy_py_loan *more = PyMem_New(eddy_py_loan, 2 * call->loan_room);
    if (!more) return (eddy_py_loan *)PyErr_NoMemory();
    memcpy(more, call->loans, (size_t)call->loan_count * sizeof *more);
    if (call->loans != call->few_loans) PyMem_Free(call->loans);
    call->loans = more;
    call->loan_room *= 2;
  }
  return &call->loans[call->loan_count++];
}

static bool import_array(const importer *in, eddy_type type, PyObject *object,
                         eddy_array *out_view) {
  PyArrayObject *array = (PyArrayObject *)object;
  if (!PyArray_Check(object) || PyArray_NDIM(array) != type.rank ||
      eddy_py_dtype_of(PyArray_DESCR(array)) != type.dtype)
    return refuse(in, object);
  eddy_py_loan *loan = new_loan(in->call);
  if (!loan) return false;
  Py_INCREF(object);
  *loan = (eddy_py_loan){.object = array, .view = out_view, .written = in->written};
  eddy_py_to_view(array, out_view);
  loan->needs_mirror = !eddy_py_is_plain(array) || (in->scanned && eddy_py_has_odd_bools(out_view));
  in->call->needs_mirrors |= loan->needs_mirror;
  return true;
}

static bool import_scalar(const importer *in, eddy_type type, PyObject *object, void *out_value) {
  eddy_type found;
  eddy_slot slot;
  int is_scalar = eddy_py_to_scalar(object, &found, &slot);
  if (is_scalar < 0) return false;
  if (!is_scalar || !eddy_same_type(found, type)) return refuse(in, object);
  if (type.dtype == EDDY_C128)
    memcpy(out_value, slot.c128, sizeof slot.c128);
  else
    eddy_copy_item(out_value, &slot, eddy_dtypes[type.dtype].size);
  return true;
}

static bool import_value(const importer *in, eddy_type type, PyObject *object, void *out_value);

/* The call keeps one reference to each list, so that it can be written back. */
static eddy_list *copy_list(const importer *in, eddy_type type, PyObject *items) {
  eddy_run *run = &in->call->run;
  eddy_slot made;
  eddy_status status = eddy_kernel_list_new(run, &(eddy_site){.out_count = 1, .out_types = &type},
                                            NULL, (eddy_slot *[]){&made});
  eddy_list *list = status ? eddy_py_raise(status) : made.list;
  if (list && !eddy_list_reserve(run, list, PyTuple_GET_SIZE(items)))
    list = (eddy_list *)PyErr_NoMemory();
  while (list && list->length < PyTuple_GET_SIZE(items)) {
    if (import_value(in, list->item, PyTuple_GET_ITEM(items, list->length),
                     list->items + list->length * list->item_bytes))
      list->length++;
    else
      list = NULL;
  }
  return list;
}

static bool record(PyObject **dict, PyObject *key, PyObject *value) {
  return (*dict || (*dict = PyDict_New())) && PyDict_SetItem(*dict, key, value) == 0;
}

/* A list that is passed twice is copied once. */
static bool import_list(const importer *in, eddy_type type, PyObject *object,
                        eddy_list **out_list) {
  eddy_py_call *call = in->call;
  if (!PyList_Check(object) && (in->written || !PyTuple_Check(object))) return refuse(in, object);
  PyObject *key = PyLong_FromVoidPtr(object);
  if (!key) return false;
  PyObject *known = call->lists_by_object ? PyDict_GetItem(call->lists_by_object, key) : NULL;
  eddy_list *list = known ? PyLong_AsVoidPtr(known) : NULL;
  PyObject *pair = Py_BuildValue("ON", object, PySequence_Tuple(object));
  if (pair && (!list || !eddy_same_type(list->item, eddy_item_type(type))))
    list = copy_list(in, type, PyTuple_GET_ITEM(pair, 1));
  PyObject *address = pair && list ? PyLong_FromVoidPtr(list) : NULL;
  bool recorded = address && record(&call->lists_by_object, key, address) &&
                  record(&call->exported, address, object) &&
                  (!in->written || record(&call->written_lists, address, pair));
  Py_XDECREF(pair);
  Py_XDECREF(address);
  Py_DECREF(key);
  if (recorded) eddy_list_retain(*out_list = list);
  return recorded;
}

static bool import_value(const importer *in, eddy_type type, PyObject *object, void *out_value) {
  if (eddy_is_list(type)) return import_list(in, type, object, out_value);
  if (eddy_is_array(type)) return import_array(in, type, object, out_value);
  return import_scalar(in, type, object, out_value);
}

bool eddy_py_import(eddy_py_call *call, PyObject *const *arguments, eddy_slot *out_slots) {
  const eddy_block *body = call->executable->source->module->body;
  const bool *written = eddy_executable_written(call->executable->executable);
  const bool *scanned = eddy_executable_scanned(call->executable->executable);
  for (int i = 0; i < body->argument_count; i++)
    if (!import_value(&(importer){call, i, written[i], scanned[i]}, body->arguments[i]->type,
                      arguments[i], &out_slots[i]))
      return false;
  return !call->needs_mirrors || eddy_py_make_mirrors(call);
}

bool eddy_py_borrow(eddy_py_call *call, PyArrayObject *array) {
  if (!call->given && !(call->given = PySet_New(NULL))) return false;
  PyObject *address = PyLong_FromVoidPtr(array);
  int is_known = address ? PySet_Contains(call->given, address) : -1;
  eddy_py_loan *loan = is_known ? NULL : new_loan(call);
  if (loan) *loan = (eddy_py_loan){.object = (PyArrayObject *)Py_NewRef(array)};
  bool borrowed = loan ? PySet_Add(call->given, address) == 0 : is_known > 0;
  Py_XDECREF(address);
  return borrowed;
}

void eddy_py_end_loans(eddy_py_call *call) {
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    Py_DECREF(call->loans[i].object);
    Py_XDECREF(call->loans[i].mirror);
  }
  if (call->loans != call->few_loans) PyMem_Free(call->loans);
  Py_XDECREF(call->lists_by_object);
  Py_XDECREF(call->exported);
  Py_XDECREF(call->written_lists);
  Py_XDECREF(call->given);
  Py_XDECREF(call->results);
}
