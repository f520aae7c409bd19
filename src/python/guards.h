/* The steps that eddy.staging.outer.guards describes, in a form that a call can follow without
 * running Python. */
#ifndef EDDY_PYTHON_GUARDS_H
#define EDDY_PYTHON_GUARDS_H

#include "python/core.h"

/* ---- Looking into the user's objects (reading.c) ---- */

/* The members of eddy.staging.outer.guards.Read. */
#define EDDY_PY_READS(X) X(ARGUMENT) X(CONSTANT) X(ENTRY) X(ITEM) X(ATTRIBUTE) X(UNWRAP) X(ITSELF)

#define EDDY_AS_ENUM(id) EDDY_READ_##id,
typedef enum { EDDY_PY_READS(EDDY_AS_ENUM) EDDY_READ_COUNT } eddy_py_read;
#undef EDDY_AS_ENUM

/* What stands for a name without a value. Borrowed. */
PyObject *eddy_py_unbound(void);

/* Which of `names` a member of an enum has; `count` if none, or -1. */
int eddy_py_member_index(PyObject *member, const char *const *names, int count);
/* A converter for "O&". */
int eddy_py_to_read(PyObject *object, void *out_read);

/* For ARGUMENT and CONSTANT, the parent is ignored and the key is the value. */
PyObject *eddy_py_take_step(eddy_py_read read, PyObject *parent, PyObject *key);

/* Whether the object can be a program's input. Sets no exception. */
bool eddy_py_input_type(PyObject *object, eddy_type *out_type);

int eddy_py_add_reading(PyObject *module);

/* ---- Containers, on their way in (encode.c) and back (merge.c) ---- */

PyObject *eddy_py_encode(PyObject *core, PyObject *arguments);

/* Whether one object can stand for another: 1, 0 or -1. It runs none of the user's code. */
int eddy_py_is_same_value(PyObject *a, PyObject *b);
/* Does to a list what made the list `after` of the list or tuple `before`. */
bool eddy_py_merge_list(PyObject *target, PyObject *before, PyObject *after);

int eddy_py_add_merging(PyObject *module);

/* ---- Guards (guards.c) ---- */

typedef struct {
  PyObject ob_base;
  PyObject *steps, *tests; /* as given; they own all that `compiled` points to */
  struct eddy_py_step *compiled;
  Py_ssize_t *distinct, *lists; /* steps; those of `lists` give lists of objects */
  Py_ssize_t step_count, distinct_count, list_count, argument_count;
} eddy_py_guards;

extern PyTypeObject eddy_py_guards_type;

/* The values of the steps that were as expected: a reference to each. */
typedef struct {
  PyObject **items, *few[64];
  Py_ssize_t count;
} eddy_py_matched;

/* Gives the first step that is not as expected, `step_count` if all are, or -1. In each case the
   caller calls eddy_py_matched_deinit. */
Py_ssize_t eddy_py_match(const eddy_py_guards *guards, PyObject *const *arguments, Py_ssize_t count,
                         eddy_py_matched *out_matched);
PyObject *eddy_py_matched_list(const eddy_py_matched *matched);
void eddy_py_matched_deinit(eddy_py_matched *matched);

/* A sequence of numbers below `limit`, which the caller frees with PyMem_Free. */
Py_ssize_t *eddy_py_to_indices(PyObject *sequence, Py_ssize_t limit, Py_ssize_t *out_count);

int eddy_py_add_guards(PyObject *module);

#endif
