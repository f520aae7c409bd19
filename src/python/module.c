/* The class Module, and the functions that read one. */
#include "python/core.h"

#include "analysis/alias.h"
#include "analysis/effects.h"
#include "base/alloc.h"
#include "base/files.h"
#include "formats/assemble.h"
#include "formats/file.h"
#include "formats/parse.h"
#include "formats/picture.h"
#include "ir/text.h"
#include "passes/passes.h"
#include "typing/clone.h"
#include "typing/infer.h"

static eddy_module *module_of(void *self) { return ((eddy_py_module *)self)->module; }

PyObject *eddy_py_module_take(eddy_status status, eddy_module *module) {
  eddy_py_module *self =
      status ? eddy_py_raise(status) : PyObject_New(eddy_py_module, &eddy_py_module_type);
  if (!self) {
    if (module) eddy_module_destroy(module);
    return NULL;
  }
  eddy_arena_deinit(&module->scratch);
  self->module = module;
  return (PyObject *)self;
}

static void destroy(PyObject *self) {
  eddy_module_destroy(module_of(self));
  PyObject_Free(self);
}

/* Text from a file need not be UTF-8. */
static PyObject *string_or_none(const char *text) {
  return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
              : Py_NewRef(Py_None);
}

/* ---- Properties ---- */

static PyObject *parameter_at(void *self, Py_ssize_t i) {
  const eddy_value *parameter = module_of(self)->body->arguments[i];
  return Py_BuildValue("NN", string_or_none(parameter->name), eddy_py_type(parameter->type));
}

static PyObject *get_parameters(PyObject *self, void *Py_UNUSED(closure)) {
  return eddy_py_tuple(module_of(self)->body->argument_count, parameter_at, self);
}

static PyObject *result_at(void *self, Py_ssize_t i) {
  return eddy_py_type(module_of(self)->body->yields[i]->type);
}

static PyObject *get_results(PyObject *self, void *Py_UNUSED(closure)) {
  return eddy_py_tuple(module_of(self)->body->yield_count, result_at, self);
}

static PyObject *flag_at(void *flags, Py_ssize_t i) { return PyBool_FromLong(((bool *)flags)[i]); }

static PyObject *parameter_flags(PyObject *self, void find(eddy_module *, bool *)) {
  eddy_module *module = module_of(self);
  int count = module->body->argument_count;
  bool *found = PyMem_Malloc((size_t)count);
  if (!found) return PyErr_NoMemory();
  eddy_status status;
  EDDY_PROTECT(status, (find(module, found), EDDY_OK));
  eddy_arena_deinit(&module->scratch);
  PyObject *flags = status ? eddy_py_raise(status) : eddy_py_tuple(count, flag_at, found);
  PyMem_Free(found);
  return flags;
}

static void find_written(eddy_module *module, bool *out_written) {
  eddy_find_parameter_uses(module, out_written, NULL);
}

/* The parameters whose memory a result may share. */
static void find_returned(eddy_module *module, bool *out_returned) {
  bool overlap = module->arguments_overlap;
  module->arguments_overlap = false;
  eddy_aliases aliases = eddy_find_aliases(module);
  module->arguments_overlap = overlap;
  const eddy_block *body = module->body;
  bool *is_result = EDDY_NEW(&module->scratch, bool, module->value_count);
  for (int i = 0; i < body->yield_count; i++)
    is_result[eddy_group(&aliases, body->yields[i])] = true;
  for (int i = 0; i < body->argument_count; i++)
    out_returned[i] = is_result[eddy_group(&aliases, body->arguments[i])];
}

static PyObject *get_written(PyObject *self, void *Py_UNUSED(closure)) {
  return parameter_flags(self, find_written);
}

static PyObject *get_returned(PyObject *self, void *Py_UNUSED(closure)) {
  return parameter_flags(self, find_returned);
}

static PyObject *get_interface(PyObject *self, void *Py_UNUSED(closure)) {
  return string_or_none(module_of(self)->interface);
}

static eddy_type capture_type(const eddy_module *module, Py_ssize_t i, Py_ssize_t count) {
  return module->body->arguments[module->body->argument_count - count + i]->type;
}

static PyObject *capture_at(void *self, Py_ssize_t i) {
  const eddy_module *module = module_of(self);
  const eddy_capture *capture = &module->captures[i];
  eddy_type type = capture_type(module, i, module->capture_count);
  PyObject *value = eddy_is_array(type) ? eddy_py_view(&capture->value.array, Py_NewRef(self))
                                        : eddy_py_copy(type, &capture->value);
  return Py_BuildValue("Ni", value, capture->update);
}

static PyObject *get_captures(PyObject *self, void *Py_UNUSED(closure)) {
  return eddy_py_tuple(module_of(self)->capture_count, capture_at, self);
}

/* ---- Packaging ---- */

static eddy_status reorder(eddy_module *module, PyObject *order) {
  eddy_block *body = module->body;
  eddy_value **unused = body->arguments;
  int count = body->argument_count;
  body->arguments = NULL;
  body->argument_count = 0;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(order); i++) {
    long index = PyLong_AsLong(PyTuple_GET_ITEM(order, i));
    if (index < 0 || index >= count || !unused[index])
      return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "an order names parameters, each once");
    EDDY_PUSH(&module->arena, body->arguments, body->argument_count, unused[index]);
    unused[index] = NULL;
  }
  return EDDY_OK;
}

/* Leaves in *held a reference that the caller drops, since the arena may jump past this. */
static bool to_capture(eddy_module *module, eddy_type type, PyObject *pair, PyObject **held,
                       eddy_capture *out_capture) {
  PyObject *value;
  if (!PyArg_Parse(pair, "(Oi)", &value, &out_capture->update)) return false;
  eddy_type found;
  if (!eddy_is_array(type))
    return eddy_py_to_scalar(value, &found, &out_capture->value) > 0 && eddy_same_type(found, type);
  eddy_array view;
  Py_XSETREF(*held, eddy_py_to_dense(value, &view));
  if (!*held) return false;
  int64_t shape[EDDY_MAX_RANK];
  for (int axis = 0; axis < view.rank; axis++) shape[axis] = view.dims[axis].size;
  out_capture->value.array =
      eddy_module_array(module, eddy_array_type(view.dtype, view.rank), shape, view.data);
  return true;
}

static eddy_status package(eddy_module *module, const char *interface, PyObject *order,
                           PyObject *captures, PyObject **held) {
  module->interface =
      interface ? eddy_arena_copy(&module->arena, interface, strlen(interface)) : NULL;
  EDDY_TRY(reorder(module, order));
  Py_ssize_t count = PyTuple_GET_SIZE(captures);
  if (count > module->body->argument_count)
    return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "there are more captures than parameters");
  module->captures = NULL;
  module->capture_count = 0;
  for (Py_ssize_t i = 0; i < count; i++) {
    eddy_capture capture = {0};
    if (!to_capture(module, capture_type(module, i, count), PyTuple_GET_ITEM(captures, i), held,
                    &capture))
      return eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE, "capture %d lacks its parameter's type",
                       (int)i);
    EDDY_PUSH(&module->arena, module->captures, module->capture_count, capture);
  }
  return eddy_verify(module);
}

static eddy_status try_package(eddy_module *module, const char *interface, PyObject *order,
                               PyObject *captures, PyObject **held) {
  eddy_status status;
  EDDY_PROTECT(status, package(module, interface, order, captures, held));
  return status;
}

static PyObject *packaged(PyObject *self, PyObject *arguments) {
  const char *interface;
  PyObject *order, *captures, *held = NULL, *result = NULL;
  if (!PyArg_ParseTuple(arguments, "zOO", &interface, &order, &captures) ||
      !(order = PySequence_Tuple(order)))
    return NULL;
  if ((captures = PySequence_Tuple(captures))) {
    eddy_module *copy;
    eddy_status status = eddy_module_clone(module_of(self), &copy);
    if (!status) status = try_package(copy, interface, order, captures, &held);
    result = eddy_py_module_take(status, copy);
  }
  Py_XDECREF(held);
  Py_XDECREF(captures);
  Py_DECREF(order);
  return result;
}

/* ---- Text and files ---- */

static PyObject *text(PyObject *self, PyObject *arguments, PyObject *keywords) {
  int brief = false;
  if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|p", (char *[]){"brief", NULL}, &brief))
    return NULL;
  eddy_arena arena = {0};
  eddy_text printed = {.arena = &arena};
  eddy_status status =
      eddy_print(module_of(self), brief ? EDDY_TEXT_BRIEF : EDDY_TEXT_EXACT, &printed);
  PyObject *result = status ? eddy_py_raise(status) : string_or_none(printed.data);
  eddy_arena_deinit(&arena);
  return result;
}

/* `context` keeps the latest line alive. A line that cannot be had is left out. */
static const char *source_line(void *context, eddy_loc loc) {
  PyObject **line = context;
  Py_XSETREF(*line, eddy_py_report("source_line", "Ni", eddy_py_filename(loc), loc.line));
  const char *source = *line ? PyUnicode_AsUTF8(*line) : NULL;
  PyErr_Clear();
  return source && *source ? source : NULL;
}

static PyObject *picture(PyObject *self,
                         eddy_status (*draw)(const eddy_module *, const eddy_source_reader *,
                                             eddy_text *)) {
  eddy_arena arena = {0};
  eddy_text drawn = {.arena = &arena};
  PyObject *line = NULL;
  eddy_status status = draw(module_of(self), &(eddy_source_reader){source_line, &line}, &drawn);
  PyObject *result = status ? eddy_py_raise(status) : string_or_none(drawn.data);
  Py_XDECREF(line);
  eddy_arena_deinit(&arena);
  return result;
}

static PyObject *dot(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  return picture(self, eddy_draw_dot);
}

static PyObject *svg(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  return picture(self, eddy_draw_svg);
}

static PyObject *to_bytes(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  void *bytes;
  size_t size;
  eddy_status status = eddy_module_to_bytes(module_of(self), &bytes, &size);
  if (status) return eddy_py_raise(status);
  PyObject *result = PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
  eddy_free(bytes);
  return result;
}

/* The files borrow from `pairs`, and from `paths`, which is filled here. */
static bool to_files(PyObject *pairs, PyObject *paths, eddy_file *out_files) {
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(pairs); i++) {
    PyObject *path;
    const char *bytes;
    Py_ssize_t size;
    if (!PyArg_Parse(PyList_GET_ITEM(pairs, i), "(O&y#)", PyUnicode_FSConverter, &path, &bytes,
                     &size))
      return false;
    PyList_SET_ITEM(paths, i, path);
    out_files[i] = (eddy_file){PyBytes_AS_STRING(path), bytes, (size_t)size};
  }
  return true;
}

/* Takes the GIL back after a write, whose status it takes. */
static PyObject *end_writing(PyThreadState *thread, eddy_status status) {
  int error = errno;
  PyEval_RestoreThread(thread);
  if (!status) Py_RETURN_NONE;
  if (status->code != EDDY_SYSTEM_ERROR) return eddy_py_raise(status);
  /* Given the number, OSError picks its subclass. */
  PyObject *arguments = Py_BuildValue("iN", error, PyUnicode_DecodeFSDefault(status->message));
  if (arguments) PyErr_SetObject(PyExc_OSError, arguments);
  Py_XDECREF(arguments);
  eddy_status_destroy(status);
  return NULL;
}

static PyObject *write_converted(const eddy_file *files, int count) {
  PyThreadState *thread = PyEval_SaveThread();
  return end_writing(thread, eddy_write_files(files, count));
}

static PyObject *save(PyObject *self, PyObject *given) {
  PyObject *path;
  if (!PyUnicode_FSConverter(given, &path)) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  PyObject *result =
      end_writing(thread, eddy_module_save(module_of(self), PyBytes_AS_STRING(path)));
  Py_DECREF(path);
  return result;
}

static PyObject *write_files(PyObject *Py_UNUSED(core), PyObject *contents) {
  PyObject *pairs = PyMapping_Items(contents), *result = NULL;
  if (!pairs) return NULL;
  int count = (int)PyList_GET_SIZE(pairs);
  PyObject *paths = PyList_New(count);
  eddy_file *files = PyMem_New(eddy_file, count);
  if (!paths || !files)
    PyErr_NoMemory();
  else if (to_files(pairs, paths, files))
    result = write_converted(files, count);
  PyMem_Free(files);
  Py_XDECREF(paths);
  Py_DECREF(pairs);
  return result;
}

static PyObject *parse(PyObject *Py_UNUSED(core), PyObject *given) {
  Py_ssize_t size;
  const char *source = PyUnicode_AsUTF8AndSize(given, &size);
  if (!source) return NULL;
  eddy_module *module;
  eddy_status status = eddy_parse(source, (size_t)size, &module);
  return eddy_py_module_take(status, module);
}

static PyObject *from_bytes(PyObject *Py_UNUSED(core), PyObject *given) {
  Py_buffer bytes;
  if (PyObject_GetBuffer(given, &bytes, PyBUF_SIMPLE) < 0) return NULL;
  eddy_module *module;
  eddy_status status = eddy_module_from_bytes(bytes.buf, (size_t)bytes.len, &module);
  PyBuffer_Release(&bytes);
  return eddy_py_module_take(status, module);
}

static PyObject *load(PyObject *Py_UNUSED(core), PyObject *given) {
  PyObject *path;
  if (!PyUnicode_FSConverter(given, &path)) return NULL;
  eddy_module *module;
  PyThreadState *thread = PyEval_SaveThread();
  eddy_status status = eddy_module_load(PyBytes_AS_STRING(path), &module);
  int error = errno;
  PyEval_RestoreThread(thread);
  Py_DECREF(path);
  if (!status || status->code != EDDY_SYSTEM_ERROR) return eddy_py_module_take(status, module);
  eddy_status_destroy(status);
  errno = error;
  return PyErr_SetFromErrnoWithFilenameObject(PyExc_OSError, given);
}

static PyMethodDef methods[] = {
    {"packaged", packaged, METH_VARARGS, NULL},
    {"text", EDDY_PY_FUNCTION(text), METH_VARARGS | METH_KEYWORDS, NULL},
    {"functionalized", eddy_py_module_functionalized, METH_NOARGS, NULL},
    {"walk", eddy_py_module_walk, METH_NOARGS, NULL},
    {"inspected", eddy_py_module_inspected, METH_O, NULL},
    {"remarks", eddy_py_module_remarks, METH_NOARGS, NULL},
    {"dot", dot, METH_NOARGS, NULL},
    {"svg", svg, METH_NOARGS, NULL},
    {"to_bytes", to_bytes, METH_NOARGS, NULL},
    {"save", save, METH_O, NULL},
    {0},
};

static PyGetSetDef properties[] = {
    {.name = "parameters", .get = get_parameters},
    {.name = "results", .get = get_results},
    {.name = "written", .get = get_written},
    {.name = "interface", .get = get_interface},
    {.name = "captures", .get = get_captures},
    {.name = "returned", .get = get_returned},
    {0},
};

PyTypeObject eddy_py_module_type = {
    EDDY_PY_TYPE("Module", eddy_py_module),
    .tp_dealloc = destroy,
    .tp_methods = methods,
    .tp_getset = properties,
};

int eddy_py_add_modules(PyObject *module) {
  static PyMethodDef functions[] = {
      {"write_files", write_files, METH_O, NULL},
      {"parse", parse, METH_O, NULL},
      {"load", load, METH_O, NULL},
      {"from_bytes", from_bytes, METH_O, NULL},
      {0},
  };
  if (PyModule_AddType(module, &eddy_py_module_type) < 0) return -1;
  return PyModule_AddFunctions(module, functions);
}
