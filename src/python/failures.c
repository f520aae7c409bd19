/* Statuses as exceptions. The classes and the wording are chosen in eddy.base.reports. */
#include "python/core.h"

#include <frameobject.h>

PyObject *eddy_py_report(const char *function, const char *format, ...) {
  va_list list;
  va_start(list, format);
  PyObject *arguments = Py_VaBuildValue(format, list);
  va_end(list);
  PyObject *reports = arguments ? PyImport_ImportModule("eddy.base.reports") : NULL;
  PyObject *result = reports ? PyObject_CallMethod(reports, function, "O", arguments) : NULL;
  Py_XDECREF(reports);
  Py_XDECREF(arguments);
  return result;
}

PyObject *eddy_py_filename(eddy_loc loc) {
  return loc.file ? PyUnicode_DecodeFSDefault(loc.file) : Py_NewRef(Py_None);
}

/* Compiled code has no frame, so the traceback gets one that never ran. */
static PyFrameObject *frame_at(eddy_loc loc) {
  PyCodeObject *code = PyCode_NewEmpty(loc.file, "<compiled>", loc.line);
  PyObject *globals = code ? PyDict_New() : NULL;
  PyFrameObject *frame = globals ? PyFrame_New(PyThreadState_Get(), code, globals, NULL) : NULL;
  Py_XDECREF(globals);
  Py_XDECREF(code);
  return frame;
}

void *eddy_py_raise_at(PyObject *error, eddy_loc loc) {
  if (!error) return NULL;
  PyFrameObject *frame = loc.file && loc.line > 0 ? frame_at(loc) : NULL;
  PyErr_Clear(); /* the error matters more than its frame */
  PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_DECREF(error);
  if (frame) PyTraceBack_Here(frame);
  Py_XDECREF(frame);
  return NULL;
}

void *eddy_py_raise(eddy_status status) {
  if (!PyErr_Occurred()) {
    const char *message = status->message;
    eddy_py_raise_at(
        eddy_py_report("failure", "(sNNi)", eddy_error_name(status->code),
                       PyUnicode_DecodeUTF8(message, (Py_ssize_t)strlen(message), "replace"),
                       eddy_py_filename(status->loc), status->loc.line),
        status->loc);
  }
  eddy_status_destroy(status);
  return NULL;
}
