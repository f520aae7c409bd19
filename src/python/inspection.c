/* A module's inspection (ir/inspection.h) as Python's values. */
#include "python/call.h"

#include "engine/stopwatch.h"
#include "ir/inspection.h"
#include "typing/clone.h"

static const eddy_inspection *inspection_of(PyObject *module) {
  const eddy_inspection *found = ((eddy_py_module *)module)->module->inspection;
  if (!found) PyErr_SetString(PyExc_ValueError, "the module has no inspection");
  return found;
}

static eddy_status inspect(eddy_module *module, bool is_timed) {
  eddy_status status;
  EDDY_PROTECT(status, (eddy_module_inspect(module, is_timed), EDDY_OK));
  return status;
}

PyObject *eddy_py_module_inspected(PyObject *self, PyObject *is_timed) {
  eddy_module *copy;
  eddy_status status = eddy_module_clone(((eddy_py_module *)self)->module, &copy);
  if (!status) status = inspect(copy, is_timed == Py_True);
  return eddy_py_module_take(status, copy);
}

static PyObject *words_for(unsigned kinds) {
#define AS_WORD(id, word) word,
  static const char *const words[] = {EDDY_REMARK_KINDS(AS_WORD)};
#undef AS_WORD
  PyObject *found = PyList_New(0);
  for (int i = 0; found && i < EDDY_REMARK_KIND_COUNT; i++) {
    if (!(kinds >> i & 1)) continue;
    PyObject *word = PyUnicode_FromString(words[i]);
    if (!word || PyList_Append(found, word) < 0) Py_CLEAR(found);
    Py_XDECREF(word);
  }
  return found;
}

static PyObject *remark_at(void *all, Py_ssize_t i) {
  eddy_remark remark = ((const eddy_inspection *)all)->remarks[i];
  return Py_BuildValue("NiNN", eddy_py_filename(remark.loc), remark.loc.line,
                       words_for(remark.kinds), PyUnicode_DecodeFSDefault(remark.text));
}

PyObject *eddy_py_module_remarks(PyObject *self, PyObject *Py_UNUSED(arguments)) {
  const eddy_inspection *all = inspection_of(self);
  return all ? eddy_py_tuple(all->remark_count, remark_at, (void *)all) : NULL;
}

static PyObject *line_at(void *all, Py_ssize_t i) {
  eddy_region_line line = ((const eddy_inspection *)all)->lines[i];
  return Py_BuildValue("iNii", line.region, eddy_py_filename(line.loc), line.loc.line, line.weight);
}

static PyObject *seconds_at(void *seconds, Py_ssize_t i) {
  return PyFloat_FromDouble(((double *)seconds)[i]);
}

PyObject *eddy_py_executable_timing(PyObject *object, PyObject *Py_UNUSED(arguments)) {
  const eddy_py_executable *self = (eddy_py_executable *)object;
  const eddy_inspection *all = inspection_of((PyObject *)self->source);
  if (!all) return NULL;
  return Py_BuildValue("NNL", eddy_py_tuple(all->line_count, line_at, (void *)all),
                       eddy_py_tuple(self->region_count, seconds_at, self->seconds),
                       (long long)self->samples);
}

eddy_status eddy_py_run_inspected(eddy_py_call *call, const eddy_variant *variant,
                                  const eddy_slot *arguments, eddy_slot *results) {
  eddy_py_executable *self = call->executable;
  if (self->seconds)
    return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "a module with an inspection runs only once");
  int count = variant->module->inspection->region_count;
  if (!(self->seconds = PyMem_RawCalloc((size_t)count, sizeof(double)))) return eddy_no_memory();
  self->region_count = count;
  return eddy_variant_time(variant, &call->run, arguments, results, self->seconds, &self->samples);
}
