/* One call of an executable from Python: arguments in, the run, and results out. */
#ifndef EDDY_PYTHON_CALL_H
#define EDDY_PYTHON_CALL_H

#include "python/core.h"

#include "engine/executable.h"

typedef struct {
  PyObject ob_base;
  vectorcallfunc vectorcall;
  eddy_py_module *source;
  PyObject *exceptions;
  eddy_executable *executable;
  const eddy_variant *latest;
  size_t peak_bytes;
  double *seconds; /* by region, after the run of a module that has an inspection */
  int region_count;
  int64_t samples;
  uint8_t *origins; /* an eddy_py_origin for each result */
} eddy_py_executable;

/* What is known of the identity of an array that leaves a run. */
typedef enum {
  EDDY_PY_ANY,      /* it is any object that has the same elements */
  EDDY_PY_VIEW,     /* a new object */
  EDDY_PY_HELD_VIEW /* a new one, which a list may hold too */
} eddy_py_origin;

extern PyTypeObject eddy_py_executable_type;

/* Runs on one argument for each parameter, and gives a reference to each result. Without
   `out_results`, it only compiles. */
bool eddy_py_run(eddy_py_executable *executable, PyObject *const *arguments,
                 PyObject **out_results);

/* An array of the caller's: an argument, or an item of one. */
typedef struct {
  PyArrayObject *object; /* a reference */
  eddy_array *view;      /* where its view went; in a list, the program may then overwrite that */
  bool written, needs_mirror;
  /* If it sees a copy: element i of `mirror` stands for the one at `origin` + i * `step`. */
  PyArrayObject *mirror; /* a reference, or NULL */
  char *origin;
  npy_intp step;
} eddy_py_loan;

/* The addresses from an array's lowest byte to past its highest; the two are equal if it is empty.
 */
typedef struct {
  char *begin, *end;
} eddy_py_span;

eddy_py_span eddy_py_span_of(PyArrayObject *array);
/* What the program was given. */
void eddy_py_lent_view(const eddy_py_loan *loan, eddy_array *out_view);

enum { EDDY_PY_FEW = 16 };

typedef struct {
  eddy_py_executable *executable;
  eddy_run run;
  PyThreadState *thread; /* while the GIL is released */
  int64_t next_poll;

  eddy_py_loan *loans, few_loans[EDDY_PY_FEW];
  Py_ssize_t loan_count, loan_room, last_found;
  bool needs_mirrors;
  /* Dicts, or NULL while there is no list. */
  PyObject *lists_by_object; /* a caller's list's address: its eddy_list's */
  PyObject *exported;        /* by where a list or a shared array lies: its object */
  PyObject
      *written_lists; /* the same, to (list, its items at first) for the caller's that may change */
  PyObject *caught;   /* the latest of Python's own exceptions that the program has caught */
  /* For callbacks; NULL before the first. */
  PyObject *lent;    /* by the address of a buffer that Python may hold: its owner */
  PyObject *given;   /* the addresses of the arrays that results have added to the loans */
  PyObject *results; /* a list: those of the latest */
  Py_ssize_t next_sweep;
  bool is_lending; /* what is exported stays the run's too */
} eddy_py_call;

/* As eddy_variant_run, with or without the GIL; and the method that tells the times (inspection.c).
 */
eddy_status eddy_py_run_inspected(eddy_py_call *call, const eddy_variant *variant,
                                  const eddy_slot *arguments, eddy_slot *results);
PyObject *eddy_py_executable_timing(PyObject *object, PyObject *arguments);

/* The hooks for printing, raising, callbacks and Ctrl-C (host.c). */
eddy_host eddy_py_host(eddy_py_call *call);

/* Fills a slot for each parameter, and records the loans (arguments.c). */
bool eddy_py_import(eddy_py_call *call, PyObject *const *arguments, eddy_slot *out_slots);
/* Adds a loan in mid-run, of a plain array. */
bool eddy_py_borrow(eddy_py_call *call, PyArrayObject *array);
/* Drops the references that a call has gathered. */
void eddy_py_end_loans(eddy_py_call *call);

/* Points the views of arrays that are not plain to copies, and writes those back (mirrors.c). */
bool eddy_py_has_odd_bools(const eddy_array *view);
bool eddy_py_make_mirrors(eddy_py_call *call);
bool eddy_py_restore_mirrored(const eddy_py_call *call);

/* The object for a result, which takes its memory out of the run (results.c). `is_view` says that
   the program made a new view, so that it cannot be an argument itself. */
PyObject *eddy_py_export(eddy_py_call *call, eddy_type type, const void *value,
                         eddy_py_origin origin);
/* Gives the caller's lists the items that the program left in them. */
bool eddy_py_restore_lists(eddy_py_call *call);
/* For each of those lists: (it, its items at first, its items now). */
PyObject *eddy_py_changes_of_lists(eddy_py_call *call);
/* The run's buffer that an array's base has on loan, or NULL. */
eddy_buffer *eddy_py_lent_buffer(const eddy_py_call *call, PyObject *base);
/* Whether an array's base owns memory that no other object shows. */
bool eddy_py_is_buffer(PyObject *base);
/* Takes back the lent buffers that Python has let go of. */
bool eddy_py_reclaim(eddy_py_call *call);
/* Before the run's memory is freed: what Python has kept becomes its own. */
void eddy_py_end_lending(eddy_py_call *call);

/* Carries out a `callback`, with the GIL (callback.c). */
bool eddy_py_call_back(eddy_py_call *call, const eddy_site *site, eddy_slot *const *values,
                       eddy_slot *out_result);
int eddy_py_add_results(PyObject *module);

#endif
