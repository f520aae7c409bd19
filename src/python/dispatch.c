/* The call of a compiled function, from binding its arguments to returning its results. Whatever is
   unusual, a first call included, is left to the subclass's `call_slowly`. */
#include "python/call.h"
#include "python/guards.h"

#include <structmember.h>

/* ---- Route: a variant's guards, and what to run if they hold ---- */

typedef enum { NOTHING, ONE_RESULT, TUPLE_OF_RESULTS, BY_PYTHON } ending;

typedef struct {
  PyObject ob_base;
  eddy_py_guards *guards;
  eddy_py_executable *executable;
  Py_ssize_t *inputs, input_count;
  ending ending;
  PyObject *run;
} route;

static PyObject *run_inputs(const route *self, PyObject *const *inputs) {
  PyObject *result = NULL;
  if (self->ending != TUPLE_OF_RESULTS) {
    if (!eddy_py_run(self->executable, inputs, &result)) return NULL;
    return self->ending == NOTHING ? Py_NewRef(Py_None) : result;
  }
  return PyObject_Vectorcall((PyObject *)self->executable, inputs, (size_t)self->input_count, NULL);
}

static PyObject *take_route(const route *self, const eddy_py_matched *matched) {
  if (self->ending == BY_PYTHON)
    return PyObject_CallFunction(self->run, "ON", self->executable, eddy_py_matched_list(matched));
  PyObject *few[EDDY_PY_FEW];
  PyObject **inputs =
      self->input_count <= EDDY_PY_FEW ? few : PyMem_New(PyObject *, self->input_count);
  if (!inputs) return PyErr_NoMemory();
  for (Py_ssize_t i = 0; i < self->input_count; i++) inputs[i] = matched->items[self->inputs[i]];
  PyObject *result = run_inputs(self, inputs);
  if (inputs != few) PyMem_Free(inputs);
  return result;
}

static bool fits_executable(const route *self) {
  const eddy_block *body = self->executable->source->module->body;
  if (self->input_count == body->argument_count &&
      (self->ending > ONE_RESULT || body->yield_count == (self->ending == ONE_RESULT)))
    return true;
  PyErr_SetString(PyExc_ValueError, "a route does not fit its program");
  return false;
}

static PyObject *create_route(PyTypeObject *type, PyObject *arguments,
                              PyObject *Py_UNUSED(keywords)) {
  PyObject *guards, *executable, *inputs, *run;
  const char *returns;
  if (!PyArg_ParseTuple(arguments, "O!O!OzO", &eddy_py_guards_type, &guards,
                        &eddy_py_executable_type, &executable, &inputs, &returns, &run))
    return NULL;
  route *self = (route *)type->tp_alloc(type, 0);
  if (!self) return NULL;
  self->guards = (eddy_py_guards *)Py_NewRef(guards);
  self->executable = (eddy_py_executable *)Py_NewRef(executable);
  self->run = Py_NewRef(run);
  static const char *const endings[] = {"nothing", "one", "tuple"};
  while (self->ending < BY_PYTHON && (!returns || strcmp(returns, endings[self->ending]) != 0))
    self->ending++;
  self->inputs = eddy_py_to_indices(inputs, self->guards->step_count, &self->input_count);
  if (!self->inputs || !fits_executable(self)) Py_CLEAR(self);
  return (PyObject *)self;
}

static int traverse_route(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(((route *)self)->guards);
  Py_VISIT(((route *)self)->executable);
  Py_VISIT(((route *)self)->run);
  return 0;
}

static void destroy_route(PyObject *object) {
  route *self = (route *)object;
  PyObject_GC_UnTrack(object);
  Py_DECREF(self->guards);
  Py_DECREF(self->executable);
  Py_DECREF(self->run);
  PyMem_Free(self->inputs);
  Py_TYPE(object)->tp_free(object);
}

static PyTypeObject route_type = {
    EDDY_PY_TYPE("Route", route),  .tp_flags = Py_TPFLAGS_HAVE_GC, .tp_new = create_route,
    .tp_traverse = traverse_route, .tp_dealloc = destroy_route,
};

/* ---- Dispatcher ---- */

typedef struct {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  /* Tuples. There are no routes unless `accept` has given the other two. */
  PyObject *names, *defaults, *routes;
  eddy_py_guards *defaults_hold; /* they read no arguments */
  Py_ssize_t positional_count;
  PyTypeObject *method_class;
  char returns_thunks;
} dispatcher;

enum { MOST_PARAMETERS = 64 };

static Py_ssize_t find_name(PyObject *names, PyObject *name) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++)
    if (PyTuple_GET_ITEM(names, i) == name) return i;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(names); i++)
    if (PyUnicode_Check(PyTuple_GET_ITEM(names, i)) &&
        PyUnicode_Compare(PyTuple_GET_ITEM(names, i), name) == 0)
      return i;
  return -1;
}

static bool have_defaults_held(const dispatcher *self) {
  eddy_py_matched matched;
  Py_ssize_t failed = eddy_py_match(self->defaults_hold, NULL, 0, &matched);
  eddy_py_matched_deinit(&matched);
  if (failed < 0) PyErr_Clear(); /* the slow path meets it again */
  return failed == self->defaults_hold->step_count;
}

/* False, with no exception, for a call that Python's own binding would refuse, or that needs
   defaults which have changed. */
static bool bind(const dispatcher *self, PyObject *const *given, Py_ssize_t count,
                 PyObject *keywords, PyObject **out_arguments) {
  Py_ssize_t total = PyTuple_GET_SIZE(self->names);
  if (count > self->positional_count) return false;
  for (Py_ssize_t i = 0; i < total; i++) out_arguments[i] = i < count ? given[i] : NULL;
  for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); k++) {
    Py_ssize_t i = find_name(self->names, PyTuple_GET_ITEM(keywords, k));
    if (i < 0 || out_arguments[i]) return false;
    out_arguments[i] = given[count + k];
  }
  Py_ssize_t given_count = count + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
  if (given_count < total && !have_defaults_held(self)) return false;
  for (Py_ssize_t i = count; i < total; i++) {
    if (!out_arguments[i]) out_arguments[i] = PyTuple_GET_ITEM(self->defaults, i);
    if (out_arguments[i] == eddy_py_unbound()) return false;
  }
  return true;
}

/* NULL with no exception if no guards hold. */
static PyObject *try_routes(const dispatcher *self, PyObject *const *arguments) {
  PyObject *routes = Py_NewRef(self->routes), *result = NULL; /* a run may see them replaced */
  Py_ssize_t count = PyTuple_GET_SIZE(self->names);
  bool decided = false;
  for (Py_ssize_t i = 0; !decided && i < PyTuple_GET_SIZE(routes); i++) {
    const route *each = (route *)PyTuple_GET_ITEM(routes, i);
    eddy_py_matched matched;
    Py_ssize_t failed = eddy_py_match(each->guards, arguments, count, &matched);
    if (failed == each->guards->step_count) result = take_route(each, &matched);
    decided = failed == each->guards->step_count || failed < 0;
    eddy_py_matched_deinit(&matched);
  }
  Py_DECREF(routes);
  return result;
}

static PyObject *dispatch(PyObject *object, PyObject *const *given, size_t flagged_count,
                          PyObject *keywords) {
  const dispatcher *self = (dispatcher *)object;
  PyObject *arguments[MOST_PARAMETERS];
  if (self->routes && bind(self, given, PyVectorcall_NARGS(flagged_count), keywords, arguments)) {
    PyObject *defaults = Py_NewRef(self->defaults), *result = try_routes(self, arguments);
    Py_DECREF(defaults);
    if (result || PyErr_Occurred()) return result;
  }
  PyObject *slow = PyObject_GetAttrString(object, "call_slowly");
  PyObject *result = slow ? PyObject_Vectorcall(slow, given, flagged_count, keywords) : NULL;
  Py_XDECREF(slow);
  if (result && self->returns_thunks) Py_SETREF(result, PyObject_CallNoArgs(result));
  return result;
}

static PyObject *accept(PyObject *object, PyObject *arguments) {
  dispatcher *self = (dispatcher *)object;
  PyObject *names, *defaults, *guards;
  Py_ssize_t count;
  if (!PyArg_ParseTuple(arguments, "O!O!nO!", &PyTuple_Type, &names, &PyTuple_Type, &defaults,
                        &count, &eddy_py_guards_type, &guards))
    return NULL;
  if (PyTuple_GET_SIZE(names) != PyTuple_GET_SIZE(defaults) || count > PyTuple_GET_SIZE(names))
    return PyErr_Format(PyExc_ValueError, "give a name and a default for each parameter");
  Py_CLEAR(self->routes);
  if (PyTuple_GET_SIZE(names) > MOST_PARAMETERS) Py_RETURN_NONE;
  Py_XSETREF(self->names, Py_NewRef(names));
  Py_XSETREF(self->defaults, Py_NewRef(defaults));
  Py_XSETREF(self->defaults_hold, (eddy_py_guards *)Py_NewRef(guards));
  self->positional_count = count;
  Py_RETURN_NONE;
}

static PyObject *set_routes(PyObject *object, PyObject *given) {
  dispatcher *self = (dispatcher *)object;
  PyObject *routes = PySequence_Tuple(given);
  for (Py_ssize_t i = 0; routes && i < PyTuple_GET_SIZE(routes); i++) {
    if (Py_IS_TYPE(PyTuple_GET_ITEM(routes, i), &route_type)) continue;
    Py_DECREF(routes);
    return PyErr_Format(PyExc_TypeError, "expected routes");
  }
  if (!routes) return NULL;
  if (self->names)
    Py_XSETREF(self->routes, routes);
  else
    Py_DECREF(routes);
  Py_RETURN_NONE;
}

static PyObject *create_dispatcher(PyTypeObject *type, PyObject *Py_UNUSED(arguments),
                                   PyObject *Py_UNUSED(keywords)) {
  dispatcher *self = (dispatcher *)type->tp_alloc(type, 0);
  if (self) self->vectorcall = dispatch;
  return (PyObject *)self;
}

static int traverse_dispatcher(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(((dispatcher *)self)->defaults);
  Py_VISIT(((dispatcher *)self)->defaults_hold);
  Py_VISIT(((dispatcher *)self)->routes);
  Py_VISIT(((dispatcher *)self)->method_class);
  return 0;
}

static void destroy_dispatcher(PyObject *object) {
  dispatcher *self = (dispatcher *)object;
  PyObject_GC_UnTrack(object);
  Py_XDECREF(self->names);
  Py_XDECREF(self->defaults);
  Py_XDECREF(self->defaults_hold);
  Py_XDECREF(self->routes);
  Py_XDECREF(self->method_class);
  Py_TYPE(object)->tp_free(object);
}

static int clear_dispatcher(PyObject *self) {
  Py_CLEAR(((dispatcher *)self)->routes);
  return 0;
}

/* ---- Method: a dispatcher with its first argument ---- */

typedef struct {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  PyObject *function, *instance;
} method;

static PyObject *call_method(PyObject *object, PyObject *const *given, size_t flagged_count,
                             PyObject *keywords) {
  const method *self = (method *)object;
  Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
  Py_ssize_t total = count + (keywords ? PyTuple_GET_SIZE(keywords) : 0);
  PyObject *few[EDDY_PY_FEW], **all = total < EDDY_PY_FEW ? few : PyMem_New(PyObject *, total + 1);
  if (!all) return PyErr_NoMemory();
  all[0] = self->instance;
  for (Py_ssize_t i = 0; i < total; i++) all[i + 1] = given[i];
  PyObject *result = PyObject_Vectorcall(self->function, all, (size_t)count + 1, keywords);
  if (all != few) PyMem_Free(all);
  return result;
}

static PyObject *new_method(PyTypeObject *type, PyObject *function, PyObject *instance) {
  method *self = (method *)type->tp_alloc(type, 0);
  if (!self) return NULL;
  self->vectorcall = call_method;
  self->function = Py_NewRef(function);
  self->instance = Py_NewRef(instance);
  return (PyObject *)self;
}

static PyObject *create_method(PyTypeObject *type, PyObject *arguments,
                               PyObject *Py_UNUSED(keywords)) {
  PyObject *function, *instance;
  if (!PyArg_ParseTuple(arguments, "OO", &function, &instance)) return NULL;
  return new_method(type, function, instance);
}

static int traverse_method(PyObject *self, visitproc visit, void *arg) {
  Py_VISIT(((method *)self)->function);
  Py_VISIT(((method *)self)->instance);
  return 0;
}

static void destroy_method(PyObject *self) {
  PyObject_GC_UnTrack(self);
  Py_DECREF(((method *)self)->function);
  Py_DECREF(((method *)self)->instance);
  Py_TYPE(self)->tp_free(self);
}

static PyTypeObject method_type = {
    EDDY_PY_TYPE("Method", method),
    .tp_flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_BASETYPE,
    .tp_new = create_method,
    .tp_traverse = traverse_method,
    .tp_dealloc = destroy_method,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(method, vectorcall),
    .tp_members =
        (PyMemberDef[]){{"__func__", T_OBJECT, offsetof(method, function), READONLY, NULL},
                        {"__self__", T_OBJECT, offsetof(method, instance), READONLY, NULL},
                        {0}},
};

static PyObject *bind_to(PyObject *object, PyObject *instance, PyObject *Py_UNUSED(owner)) {
  dispatcher *self = (dispatcher *)object;
  if (!instance || instance == Py_None) return Py_NewRef(object);
  if (!self->method_class) {
    PyObject *class = PyObject_GetAttrString(object, "method_class");
    if (!class) return NULL;
    if (!PyType_Check(class) || !PyType_IsSubtype((PyTypeObject *)class, &method_type)) {
      Py_DECREF(class);
      return PyErr_Format(PyExc_TypeError, "method_class must be a subclass of Method");
    }
    Py_XSETREF(self->method_class, (PyTypeObject *)class);
  }
  return new_method(self->method_class, object, instance);
}

static PyTypeObject dispatcher_type = {
    EDDY_PY_TYPE("Dispatcher", dispatcher),
    .tp_flags = Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_BASETYPE,
    .tp_new = create_dispatcher,
    .tp_traverse = traverse_dispatcher,
    .tp_clear = clear_dispatcher,
    .tp_dealloc = destroy_dispatcher,
    .tp_call = PyVectorcall_Call,
    .tp_vectorcall_offset = offsetof(dispatcher, vectorcall),
    .tp_descr_get = bind_to,
    .tp_members =
        (PyMemberDef[]){{"returns_thunks", T_BOOL, offsetof(dispatcher, returns_thunks), 0, NULL},
                        {0}},
    .tp_methods = (PyMethodDef[]){{"accept", accept, METH_VARARGS, NULL},
                                  {"set_routes", set_routes, METH_O, NULL},
                                  {0}},
};

int eddy_py_add_dispatch(PyObject *module) {
  if (eddy_py_add_guards(module) < 0 || PyModule_AddType(module, &route_type) < 0 ||
      PyModule_AddType(module, &method_type) < 0)
    return -1;
  return PyModule_AddType(module, &dispatcher_type);
}
