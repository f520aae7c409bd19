/* A program's results as Python's objects. No element is copied: an array owns the run's buffer,
   or views the argument or the constant that it lies in. */
#include "python/call.h"
#include "python/guards.h"

#include "runtime/array.h"

typedef struct {
  PyObject ob_base;
  eddy_buffer *buffer;
} buffer_owner;

static void free_buffer(PyObject *self) {
  eddy_buffer_free(((buffer_owner *)self)->buffer);
  PyObject_Free(self);
}

/* NumPy lets an array be made writable again only if its base offers writable memory. */
static int show_buffer(PyObject *self, Py_buffer *view, int flags) {
  eddy_buffer *buffer = ((buffer_owner *)self)->buffer;
  return PyBuffer_FillInfo(view, self, buffer->data, (Py_ssize_t)buffer->capacity, 0, flags);
}

static PyTypeObject owner_type = {
    EDDY_PY_TYPE("Buffer", buffer_owner),
    .tp_dealloc = free_buffer,
    .tp_as_buffer = &(PyBufferProcs){.bf_getbuffer = show_buffer},
};

int eddy_py_add_results(PyObject *Py_UNUSED(module)) { return PyType_Ready(&owner_type); }

/* Several results may share a buffer. Once it has left the run it has no references, and its link
   to the next free buffer leads to its owner instead. */
static void hand_over(eddy_run *run, eddy_buffer *buffer, buffer_owner *owner) {
  eddy_buffer_detach(run, buffer);
  owner->buffer = buffer;
  buffer->references = 0;
  buffer->next_free = (eddy_buffer *)owner;
}

static PyObject *owner_of(eddy_run *run, eddy_buffer *buffer) {
  if (buffer->references == 0) return Py_NewRef((PyObject *)buffer->next_free);
  buffer_owner *owner = PyObject_New(buffer_owner, &owner_type);
  if (owner) hand_over(run, buffer, owner);
  return (PyObject *)owner;
}

/* ---- Lending. A buffer that a callback has seen stays in the run, and its owner holds one of its
   references. The table holds the owner, so that only the run's own thread ever counts. ---- */

static PyObject *lend(eddy_py_call *call, eddy_buffer *buffer, PyObject *address) {
  if (!call->lent && !(call->lent = PyDict_New())) return NULL;
  buffer_owner *owner = PyObject_New(buffer_owner, &owner_type);
  if (!owner) return NULL;
  owner->buffer = NULL;
  if (PyDict_SetItem(call->lent, address, (PyObject *)owner) < 0) {
    Py_DECREF(owner);
    return NULL;
  }
  eddy_buffer_retain(owner->buffer = buffer);
  return (PyObject *)owner;
}

static PyObject *base_for(eddy_py_call *call, eddy_buffer *buffer) {
  if (!call->lent && !call->is_lending) return owner_of(&call->run, buffer);
  PyObject *address = PyLong_FromVoidPtr(buffer);
  if (!address) return NULL;
  PyObject *owner = call->lent ? Py_XNewRef(PyDict_GetItem(call->lent, address)) : NULL;
  if (!owner) owner = call->is_lending ? lend(call, buffer, address) : owner_of(&call->run, buffer);
  Py_DECREF(address);
  return owner;
}

bool eddy_py_is_buffer(PyObject *base) { return Py_IS_TYPE(base, &owner_type); }

eddy_buffer *eddy_py_lent_buffer(const eddy_py_call *call, PyObject *base) {
  if (!call->lent || !eddy_py_is_buffer(base)) return NULL;
  eddy_buffer *buffer = ((buffer_owner *)base)->buffer;
  PyObject *address = PyLong_FromVoidPtr(buffer);
  bool is_ours = address && PyDict_GetItem(call->lent, address) == base;
  Py_XDECREF(address);
  PyErr_Clear(); /* it is then taken for another's memory, which is safe */
  return is_ours ? buffer : NULL;
}

/* A large table is swept only once it has doubled. */
bool eddy_py_reclaim(eddy_py_call *call) {
  if (!call->lent || PyDict_GET_SIZE(call->lent) < call->next_sweep) return true;
  PyObject *kept = PyDict_New(), *address, *owner;
  for (Py_ssize_t at = 0; kept && PyDict_Next(call->lent, &at, &address, &owner);)
    if (Py_REFCNT(owner) > 1 && PyDict_SetItem(kept, address, owner) < 0) Py_CLEAR(kept);
  if (!kept) return false;
  for (Py_ssize_t at = 0; PyDict_Next(call->lent, &at, &address, &owner);) {
    if (Py_REFCNT(owner) > 1) continue;
    eddy_buffer_release(&call->run, ((buffer_owner *)owner)->buffer);
    ((buffer_owner *)owner)->buffer = NULL;
  }
  call->next_sweep = PyDict_GET_SIZE(kept) < EDDY_PY_FEW ? 0 : 2 * PyDict_GET_SIZE(kept);
  Py_SETREF(call->lent, kept);
  return true;
}

void eddy_py_end_lending(eddy_py_call *call) {
  PyObject *address, *owner;
  for (Py_ssize_t at = 0; PyDict_Next(call->lent, &at, &address, &owner);)
    hand_over(&call->run, ((buffer_owner *)owner)->buffer, (buffer_owner *)owner);
  Py_CLEAR(call->lent);
}

/* ---- Arrays and lists ---- */

static bool is_whole(const eddy_py_loan *loan, const eddy_array *view) {
  if (view->rank != PyArray_NDIM(loan->object)) return false;
  eddy_array lent;
  eddy_py_lent_view(loan, &lent);
  return lent.data == view->data && lent.dtype == view->dtype &&
         lent.read_only == view->read_only && eddy_arrays_coincide(&lent, view);
}

static bool holds(const eddy_py_loan *loan, const eddy_array *view) {
  eddy_py_span span = eddy_py_span_of(loan->mirror ? loan->mirror : loan->object);
  return span.begin <= (char *)view->data && (char *)view->data < span.end &&
         (view->read_only || PyArray_ISWRITEABLE(loan->object));
}

/* The items of a list tend to come back in order, so the search starts where the last one ended. */
static const eddy_py_loan *find_loan(eddy_py_call *call, const eddy_array *view,
                                     bool (*fits)(const eddy_py_loan *, const eddy_array *)) {
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    Py_ssize_t index = call->last_found + i;
    if (index >= call->loan_count) index -= call->loan_count;
    if (fits(&call->loans[index], view)) return &call->loans[call->last_found = index];
  }
  return NULL;
}

static PyObject *view_of_loan(const eddy_py_loan *loan, const eddy_array *view) {
  if (!loan->mirror) return eddy_py_view(view, Py_NewRef(loan->object));
  eddy_array outside;
  eddy_array_borrow(view, &outside);
  npy_intp offset = (char *)view->data - PyArray_BYTES(loan->mirror);
  npy_intp item = PyArray_ITEMSIZE(loan->mirror);
  outside.data = loan->origin + offset / item * loan->step + offset % item;
  if (eddy_item_bytes(view) == item)
    return eddy_py_view_as(&outside, PyArray_DESCR(loan->object), loan->step,
                           Py_NewRef(loan->object));
  /* The parts of complex elements. Any other view of them has no strides outside the mirror. */
  for (int axis = 0; axis < view->rank; axis++) {
    if (view->dims[axis].size > 1 && view->dims[axis].stride % 2)
      return eddy_py_copy(eddy_array_type(view->dtype, view->rank), view);
    outside.dims[axis].stride /= 2;
  }
  PyArray_Descr *descr =
      PyArray_DescrNewByteorder(eddy_py_descr(view->dtype), PyArray_DESCR(loan->object)->byteorder);
  PyObject *part =
      descr ? eddy_py_view_as(&outside, descr, loan->step, Py_NewRef(loan->object)) : NULL;
  Py_XDECREF(descr);
  return part;
}

/* The loan is that in which it lies, or NULL for the run's own memory. */
static PyObject *export_anew(eddy_py_call *call, const eddy_py_loan *loan, const eddy_array *view) {
  if (loan) return view_of_loan(loan, view);
  PyObject *owner = base_for(call, view->buffer);
  return owner ? eddy_py_view(view, owner) : NULL;
}

/* An array that is reached twice, as in `[a] * n`, is one object. */
static PyObject *export_shared(eddy_py_call *call, const eddy_py_loan *loan,
                               const eddy_array *view) {
  if (!call->exported && !(call->exported = PyDict_New())) return NULL;
  PyObject *key =
      Py_BuildValue("Niy#", PyLong_FromVoidPtr(view->data), 2 * view->dtype + view->read_only,
                    view->dims, (Py_ssize_t)(view->rank * sizeof *view->dims));
  if (!key) return NULL;
  PyObject *array = Py_XNewRef(PyDict_GetItem(call->exported, key));
  if (!array && (array = export_anew(call, loan, view)) &&
      PyDict_SetItem(call->exported, key, array) < 0)
    Py_CLEAR(array);
  Py_DECREF(key);
  return array;
}

static PyObject *export_array(eddy_py_call *call, eddy_type type, const eddy_array *view,
                              eddy_py_origin origin) {
  bool is_single = origin == EDDY_PY_VIEW || (view->buffer && view->buffer->references == 1);
  if (view->buffer) return (is_single ? export_anew : export_shared)(call, NULL, view);
  const eddy_py_loan *loan = origin == EDDY_PY_ANY ? find_loan(call, view, is_whole) : NULL;
  if (loan) return Py_NewRef(loan->object);
  if (eddy_array_count(view) == 0) return eddy_py_copy(type, view);
  if ((loan = find_loan(call, view, holds)))
    return (is_single ? export_anew : export_shared)(call, loan, view);
  return view->read_only ? eddy_py_view(view, Py_NewRef(call->executable))
                         : eddy_py_copy(type, view);
}

static PyObject *export_items(eddy_py_call *call, const eddy_list *list) {
  PyObject *items = PyList_New(list->length);
  for (int64_t i = 0; items && i < list->length; i++) {
    PyObject *item =
        eddy_py_export(call, list->item, list->items + i * list->item_bytes, EDDY_PY_ANY);
    PyList_SET_ITEM(items, i, item);
    if (!item) Py_CLEAR(items);
  }
  return items;
}

/* A list that is reached twice is one object. */
static PyObject *export_list(eddy_py_call *call, eddy_list *list) {
  if (list->buffer->references == 1 && !call->lists_by_object) return export_items(call, list);
  if (!call->exported && !(call->exported = PyDict_New())) return NULL;
  PyObject *address = PyLong_FromVoidPtr(list);
  if (!address) return NULL;
  PyObject *items = Py_XNewRef(PyDict_GetItem(call->exported, address));
  if (!items && (items = export_items(call, list)) &&
      PyDict_SetItem(call->exported, address, items) < 0)
    Py_CLEAR(items);
  Py_DECREF(address);
  return items;
}

PyObject *eddy_py_export(eddy_py_call *call, eddy_type type, const void *value,
                         eddy_py_origin origin) {
  if (eddy_is_list(type)) return export_list(call, *(eddy_list *const *)value);
  if (eddy_is_array(type)) return export_array(call, type, value, origin);
  return eddy_py_scalar(type, value);
}

bool eddy_py_restore_lists(eddy_py_call *call) {
  PyObject *address, *pair;
  for (Py_ssize_t at = 0; PyDict_Next(call->written_lists, &at, &address, &pair);) {
    PyObject *items = export_items(call, PyLong_AsVoidPtr(address));
    bool restored =
        items && eddy_py_merge_list(PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1), items);
    Py_XDECREF(items);
    if (!restored) return false;
  }
  return true;
}

PyObject *eddy_py_changes_of_lists(eddy_py_call *call) {
  PyObject *changes = PyList_New(0), *address, *pair;
  for (Py_ssize_t at = 0;
       changes && call->written_lists && PyDict_Next(call->written_lists, &at, &address, &pair);) {
    PyObject *change = Py_BuildValue("OON", PyTuple_GET_ITEM(pair, 0), PyTuple_GET_ITEM(pair, 1),
                                     export_items(call, PyLong_AsVoidPtr(address)));
    if (!change || PyList_Append(changes, change) < 0) Py_CLEAR(changes);
    Py_XDECREF(change);
  }
  return changes;
}
