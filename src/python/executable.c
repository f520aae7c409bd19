/* The class Executable, and the steps of a call. */
#include "python/call.h"

static const eddy_block *body_of(const eddy_py_executable *self) {
  return self->source->module->body;
}

/* ---- A call ---- */

static void release_gil(eddy_py_call *call) { call->thread = PyEval_SaveThread(); }

static void take_gil(eddy_py_call *call) {
  PyEval_RestoreThread(call->thread);
  call->thread = NULL;
}

/* The base of an array whose memory other threads change with only the GIL for a lock. */
static PyTypeObject under_gil_type = {
    EDDY_PY_TYPE("UnderGil", PyObject),
    .tp_flags = Py_TPFLAGS_BASETYPE,
    .tp_new = PyType_GenericNew,
};

static bool is_guarded_by_gil(const eddy_py_call *call) {
  for (Py_ssize_t i = 0; i < call->loan_count; i++) {
    PyObject *base = PyArray_BASE(call->loans[i].object);
    if (base && PyObject_TypeCheck(base, &under_gil_type)) return true;
  }
  return false;
}

/* Returns what ends the display of progress. */
static PyObject *show_progress(const eddy_py_call *call) {
  const eddy_node *first = body_of(call->executable)->first;
  eddy_loc loc = first ? first->loc : EDDY_NOWHERE;
  return eddy_py_report("show_progress", "(N)", eddy_py_filename(loc));
}

/* Takes the reference. An exception that is set wins over one of its own. */
static void end_progress(PyObject *end) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  Py_XDECREF(PyObject_CallNoArgs(end));
  Py_DECREF(end);
  if (type) PyErr_Restore(type, error, traceback);
}

static const eddy_variant *prepare(eddy_py_call *call, const eddy_slot *arguments) {
  eddy_executable *executable = call->executable->executable;
  const eddy_variant *variant = eddy_executable_find(executable, arguments);
  if (variant) return variant;
  PyObject *progress = show_progress(call);
  if (!progress) return NULL;
  release_gil(call);
  eddy_status status = eddy_executable_prepare(executable, &call->run, arguments, &variant);
  take_gil(call);
  end_progress(progress);
  /* A signal may have come since the last poll. */
  bool interrupted = PyErr_Occurred() || PyErr_CheckSignals() < 0;
  if (status) return eddy_py_raise(status);
  if (interrupted || !variant->warning) return interrupted ? NULL : variant;
  PyObject *outcome = eddy_py_report("warn_once", "(y)", variant->warning);
  Py_XDECREF(outcome);
  return outcome ? variant : NULL;
}

/* What the program stored before it failed stays stored, as in Python. */
static bool restore_arguments(eddy_py_call *call) {
  if (!call->needs_mirrors && !call->written_lists) return true;
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  bool restored =
      eddy_py_restore_mirrored(call) && (!call->written_lists || eddy_py_restore_lists(call));
  if (type) PyErr_Restore(type, error, traceback);
  return restored;
}

static PyObject *export_result(eddy_py_call *call, int index, const eddy_slot *slot,
                               PyObject *const *arguments, PyObject *const *earlier) {
  const eddy_block *body = body_of(call->executable);
  const eddy_value *value = body->yields[index];
  if (!eddy_is_array(value->type)) return eddy_py_export(call, value->type, slot, EDDY_PY_ANY);
  for (int i = 0; i < index; i++)
    if (body->yields[i] == value) return Py_NewRef(earlier[i]);
  for (int i = 0; !value->node && i < body->argument_count; i++)
    if (body->arguments[i] == value) return Py_NewRef(arguments[i]);
  return eddy_py_export(call, value->type, slot, call->executable->origins[index]);
}

/* One that a handler has raised again is only text by now. */
static void raise_failure(eddy_py_call *call, eddy_status status) {
  status = eddy_run_settle(&call->run, status);
  if (status->code == EDDY_RAISED && !PyErr_Occurred())
    eddy_py_raise_at(eddy_py_report("raised_again", "(yOONi)", status->message,
                                    call->caught ? call->caught : Py_None,
                                    call->executable->exceptions, eddy_py_filename(status->loc),
                                    status->loc.line),
                     status->loc);
  eddy_py_raise(status);
}

/* The program has handed over its state all the same. That goes with the exception. */
static void raise_deferred(eddy_py_call *call, PyObject *pending[3], PyObject **results) {
  PyErr_Restore(pending[0], pending[1], pending[2]);
  raise_failure(call, eddy_run_settle(&call->run, EDDY_OK));
  PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
  PyErr_NormalizeException(&pending[0], &pending[1], &pending[2]);
  int count = body_of(call->executable)->yield_count;
  PyObject *flat = PyTuple_New(count);
  for (int i = 0; i < count; i++) {
    if (flat) PyTuple_SET_ITEM(flat, i, Py_NewRef(results[i]));
    Py_CLEAR(results[i]);
  }
  if (flat) Py_XDECREF(eddy_py_report("attach_results", "(ON)", pending[1], flat));
  PyErr_Restore(pending[0], pending[1], pending[2]);
}

static bool run_call(eddy_py_call *call, PyObject *const *arguments, eddy_slot *slots,
                     PyObject **out_results) {
  eddy_py_executable *self = call->executable;
  const eddy_block *body = body_of(self);
  eddy_slot *results = slots + body->argument_count;
  const eddy_variant *variant =
      eddy_py_import(call, arguments, slots) ? prepare(call, slots) : NULL;
  if (!variant || !out_results) return (self->latest = variant) != NULL;

  bool keeps_gil = variant->brief || is_guarded_by_gil(call);
  if (!keeps_gil) release_gil(call);
  eddy_status status = variant->module->inspection
                           ? eddy_py_run_inspected(call, variant, slots, results)
                           : eddy_variant_run(variant, &call->run, slots, results);
  if (!keeps_gil) take_gil(call);
  self->latest = variant;
  self->peak_bytes = call->run.peak_bytes;
  if (status)
    raise_failure(call, status);
  else
    eddy_executable_count(self->executable, variant, &call->run, slots);
  if (!restore_arguments(call) || status) return false;

  PyObject *pending[3] = {NULL, NULL, NULL};
  bool is_deferred = call->run.deferred;
  if (is_deferred) PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
  for (int i = 0; i < body->yield_count; i++) {
    if ((out_results[i] = export_result(call, i, &results[i], arguments, out_results))) continue;
    while (i--) Py_CLEAR(out_results[i]);
    for (int k = 0; k < 3; k++) Py_XDECREF(pending[k]);
    return false;
  }
  if (is_deferred) raise_deferred(call, pending, out_results);
  return !is_deferred;
}

bool eddy_py_run(eddy_py_executable *executable, PyObject *const *arguments,
                 PyObject **out_results) {
  const eddy_block *body = body_of(executable);
  int count = body->argument_count + body->yield_count;
  eddy_slot few[EDDY_PY_FEW], *slots = count <= EDDY_PY_FEW ? few : PyMem_New(eddy_slot, count);
  if (!slots) return PyErr_NoMemory() != NULL;

  eddy_py_call call; /* too large to clear at every call */
  call.executable = executable;
  call.thread = NULL;
  call.next_poll = call.loan_count = call.last_found = 0;
  call.loans = call.few_loans;
  call.loan_room = EDDY_PY_FEW;
  call.needs_mirrors = false;
  call.lists_by_object = call.exported = call.written_lists = NULL;
  call.lent = call.given = call.results = call.caught = NULL;
  call.next_sweep = 0;
  call.is_lending = false;
  eddy_host host = eddy_py_host(&call);
  eddy_run_init(&call.run, &host);

  bool succeeded = run_call(&call, arguments, slots, out_results);
  if (call.lent) eddy_py_end_lending(&call);
  Py_XDECREF(call.caught);
  eddy_run_deinit(&call.run);
  eddy_py_end_loans(&call);
  if (slots != few) PyMem_Free(slots);
  return succeeded;
}

/* ---- The class ---- */

static PyObject *vectorcall(PyObject *object, PyObject *const *arguments, size_t flagged_count,
                            PyObject *keywords) {
  eddy_py_executable *self = (eddy_py_executable *)object;
  const eddy_block *body = body_of(self);
  if (PyVectorcall_NARGS(flagged_count) != body->argument_count ||
      (keywords && PyTuple_GET_SIZE(keywords)))
    return PyErr_Format(PyExc_TypeError, "the program takes %d arguments, by position",
                        body->argument_count);
  PyObject *results = PyTuple_New(body->yield_count);
  if (results && !eddy_py_run(self, arguments, PySequence_Fast_ITEMS(results))) Py_CLEAR(results);
  return results;
}

static PyObject *compile_for(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
  eddy_py_executable *self = (eddy_py_executable *)object;
  if (count != body_of(self)->argument_count)
    return PyErr_Format(PyExc_TypeError, "the program takes another number of arguments");
  return eddy_py_run(self, arguments, NULL) ? Py_NewRef(Py_None) : NULL;
}

static void mark_held(const eddy_block *block, bool *is_held) {
  for (const eddy_node *node = block->first; node; node = node->next) {
    if (eddy_has_flag(node, EDDY_HOLDS))
      is_held[node->operands[node->operand_count - 1]->id] = true;
    for (int i = 0; i < node->block_count; i++) mark_held(node->blocks[i], is_held);
  }
}

static bool find_origins(eddy_py_executable *self) {
  const eddy_block *body = body_of(self);
  bool *is_held = PyMem_Calloc((size_t)self->source->module->value_count, sizeof *is_held);
  self->origins = is_held ? PyMem_Calloc((size_t)body->yield_count, 1) : NULL;
  if (self->origins) mark_held(body, is_held);
  for (int i = 0; self->origins && i < body->yield_count; i++) {
    const eddy_value *value = body->yields[i];
    if (value->node && eddy_has_flag(value->node, EDDY_VIEW))
      self->origins[i] = is_held[value->id] ? EDDY_PY_HELD_VIEW : EDDY_PY_VIEW;
  }
  PyMem_Free(is_held);
  return self->origins || PyErr_NoMemory();
}

static PyObject *create(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  PyObject *source, *exceptions;
  const char *engine;
  if (!PyArg_ParseTupleAndKeywords(
          arguments, keywords, "O!zO!", (char *[]){"module", "engine", "exceptions", NULL},
          &eddy_py_module_type, &source, &engine, &PyDict_Type, &exceptions))
    return NULL;
  eddy_py_executable *self = (eddy_py_executable *)type->tp_alloc(type, 0);
  if (!self) return NULL;
  self->vectorcall = vectorcall;
  self->source = (eddy_py_module *)Py_NewRef(source);
  self->exceptions = Py_NewRef(exceptions);
  eddy_status status = eddy_executable_create(self->source->module, engine, &self->executable);
  if (!status && find_origins(self)) return (PyObject *)self;
  Py_DECREF(self);
  return status ? eddy_py_raise(status) : NULL;
}

static int traverse(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(((eddy_py_executable *)self)->exceptions);
  return 0;
}

static void destroy(PyObject *object) {
  eddy_py_executable *self = (eddy_py_executable *)object;
  PyObject_GC_UnTrack(object);
  eddy_executable_destroy(self->executable);
  PyMem_RawFree(self->seconds);
  PyMem_Free(self->origins);
  Py_DECREF(self->source);
  Py_DECREF(self->exceptions);
  Py_TYPE(object)->tp_free(object);
}

static PyObject *get_compilations(PyObject *self, void *Py_UNUSED(closure)) {
  return PyLong_FromLong(eddy_executable_compilations(((eddy_py_executable *)self)->executable));
}

static PyObject *get_peak_bytes(PyObject *self, void *Py_UNUSED(closure)) {
  return PyLong_FromSize_t(((eddy_py_executable *)self)->peak_bytes);
}

static PyObject *get_engine(PyObject *self, void *Py_UNUSED(closure)) {
  const eddy_variant *latest = ((eddy_py_executable *)self)->latest;
  return latest ? PyUnicode_FromString(latest->bytecode ? "vm" : "native") : Py_NewRef(Py_None);
}

PyTypeObject eddy_py_executable_type = {
    EDDY_PY_TYPE("Executable", eddy_py_executable),
    .tp_flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_new = create,
    .tp_traverse = traverse,
    .tp_dealloc = destroy,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(eddy_py_executable, vectorcall),
    .tp_methods = (PyMethodDef[]){{"compile", EDDY_PY_FUNCTION(compile_for), METH_FASTCALL, NULL},
                                  {"timing", eddy_py_executable_timing, METH_NOARGS, NULL},
                                  {0}},
    .tp_getset = (PyGetSetDef[]){{.name = "compilations", .get = get_compilations},
                                 {.name = "peak_bytes", .get = get_peak_bytes},
                                 {.name = "engine", .get = get_engine},
                                 {0}},
};

int eddy_py_add_executable(PyObject *module) {
  if (eddy_py_add_results(module) < 0 || PyModule_AddType(module, &under_gil_type) < 0) return -1;
  return PyModule_AddType(module, &eddy_py_executable_type);
}
