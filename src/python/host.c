/* What a run asks of Python. An exception stays set in the thread while the run unwinds, and wins
   over the status that carries it out. */
#include "python/call.h"

#include <time.h>

/* Taking the GIL back can mean waiting 5 ms for another thread. A run that keeps the GIL offers it
   round, at longer intervals than the 5 ms after which a thread that waits for it insists. */
enum { POLL_MILLISECONDS = 100, TURN_MILLISECONDS = 10 };

static void enter_python(const eddy_py_call *call) {
  if (call->thread) PyEval_RestoreThread(call->thread);
}

/* The classes and the message of the exception that is set, for a handler to match. */
static eddy_status describe_exception(void) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  PyObject *text = eddy_py_report("described", "(O)", error);
  eddy_status status =
      text ? eddy_fail(EDDY_HOST_RAISED, EDDY_NOWHERE, "%s", PyBytes_AS_STRING(text))
           : eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE, "Python has failed");
  Py_XDECREF(text);
  PyErr_Restore(type, error, traceback);
  return status;
}

static eddy_status leave_python(const eddy_py_call *call) {
  eddy_status status = PyErr_Occurred() ? describe_exception() : EDDY_OK;
  if (call->thread) PyEval_SaveThread();
  return status;
}

/* The latest is kept, since the program may raise it again. */
static void caught(void *context) {
  eddy_py_call *call = context;
  enter_python(call);
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  if (traceback) PyException_SetTraceback(error, traceback);
  Py_XSETREF(call->caught, error);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  (void)leave_python(call);
}

typedef struct {
  const eddy_type *types;
  eddy_slot *const *values;
} shown_values;

static PyObject *shown_at(void *context, Py_ssize_t i) {
  const shown_values *shown = context;
  return eddy_py_copy(shown->types[i], shown->values[i]);
}

static PyObject *values_of(const eddy_site *site, eddy_slot *const *values) {
  return eddy_py_tuple(site->in_count, shown_at, &(shown_values){site->in_types, values});
}

static PyObject *text_of(const eddy_site *site) {
  return PyUnicode_DecodeUTF8(site->text ? site->text : "", (Py_ssize_t)site->text_size,
                              "surrogatepass");
}

static eddy_status print(void *context, const eddy_site *site, eddy_slot *const *values) {
  enter_python(context);
  PyObject *shown = values_of(site, values);
  Py_XDECREF(shown ? eddy_py_report("write", "(NN)", text_of(site), shown) : NULL);
  return leave_python(context);
}

static eddy_status raise_check(void *context, const eddy_site *site, eddy_slot *const *values) {
  const eddy_py_call *call = context;
  enter_python(call);
  PyObject *shown = values_of(site, values);
  if (shown)
    eddy_py_raise_at(eddy_py_report("failed_check", "(NNONi)", text_of(site), shown,
                                    call->executable->exceptions, eddy_py_filename(site->loc),
                                    site->loc.line),
                     site->loc);
  return leave_python(call);
}

static eddy_status report(void *context, const eddy_site *site, eddy_slot *const *values) {
  const eddy_py_call *call = context;
  enter_python(call);
  PyObject *shown = values_of(site, values);
  Py_XDECREF(shown ? eddy_py_report("report", "(NNONi)", text_of(site), shown,
                                    call->executable->exceptions, eddy_py_filename(site->loc),
                                    site->loc.line)
                   : NULL);
  return leave_python(call);
}

static eddy_status callback(void *context, const eddy_site *site, eddy_slot *const *values,
                            eddy_slot *out_result) {
  enter_python(context);
  eddy_py_call_back(context, site, values, out_result);
  return leave_python(context);
}

static eddy_status poll_signals(void *context) {
  eddy_py_call *call = context;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  int64_t now = (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
  int interval = call->thread ? POLL_MILLISECONDS : TURN_MILLISECONDS;
  if (!call->next_poll) call->next_poll = now + interval;
  if (now < call->next_poll) return EDDY_OK;
  call->next_poll = now + interval;
  if (!call->thread) PyEval_RestoreThread(PyEval_SaveThread());
  enter_python(call);
  PyErr_CheckSignals();
  return leave_python(call);
}

eddy_host eddy_py_host(eddy_py_call *call) {
  return (eddy_host){.context = call,
                     .print = print,
                     .raise = raise_check,
                     .poll = poll_signals,
                     .report = report,
                     .callback = callback,
                     .caught = caught,
                     .most_depth = Py_GetRecursionLimit()};
}
