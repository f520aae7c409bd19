/* One call of a program from outside: arguments are checked, captures supplied, state kept and
   results handed over. libeddy, the eddy command and shipped programs all call this way, so this
   folder needs only the runtime. */
#ifndef EDDY_CALL_CALL_H
#define EDDY_CALL_CALL_H

#include "eddy_data.h"
#include "runtime/stored.h"

typedef struct {
  const char *label; /* for messages: its name or its number */
  eddy_type type;
  bool written;
  const int64_t *sizes; /* NULL, or for each axis the size that the code relies on, or -1 */
  int update;           /* of a capture: the result that is its next value, or -1 */
} eddy_parameter;

/* Captures are the last parameters, and the results that only update them are the last results. */
typedef struct {
  int argument_count, capture_count, result_count, hidden_count;
  const eddy_parameter *parameters;
  const eddy_type *results;
  bool dense;    /* the code relies on arguments in C order */
  bool disjoint; /* the code relies on a written argument overlapping no other */
  const char *text;
} eddy_contract;

/* Set all but `state`, and call eddy_callable_reset. All that it points to is borrowed. */
typedef struct {
  const eddy_contract *contract;
  const eddy_slot *captures; /* as they start; arrays are in C order */
  eddy_runner *runner;
  void *context;
  eddy_slot *state; /* the captures as they are now, with copies of the arrays that change */
} eddy_callable;

/* Whether calls change the callable, and so must take turns. */
bool eddy_contract_keeps_state(const eddy_contract *contract);

/* A failure leaves the state as it was. */
eddy_status eddy_callable_reset(eddy_callable *callable);
void eddy_callable_deinit(eddy_callable *callable);

/* `limits` may be NULL. After a failure, stores into captured arrays stay and updates do not. */
eddy_status eddy_call(eddy_callable *callable, const eddy_tensor *arguments, int argument_count,
                      const eddy_limits *limits, eddy_results **out_results);
void eddy_results_destroy(eddy_results *results);

/* ---- The parts of a call ---- */

/* The tensor as a view, or what is wrong with it. Its dtype and rank must be possible. */
const char *eddy_tensor_view(const eddy_tensor *tensor, eddy_array *out_view);

/* Fills a slot for each argument. Lists, and arrays that had to be made dense, are the run's. */
eddy_status eddy_import_arguments(eddy_run *run, const eddy_contract *contract,
                                  const eddy_tensor *arguments, int count, eddy_slot *out_slots);
/* Writes what the program stored into such dense copies back to the caller's arrays. */
void eddy_restore_arguments(const eddy_contract *contract, const eddy_tensor *arguments,
                            const eddy_slot *slots);

/* Takes the results' memory out of the run, and copies what is not the run's or not dense. */
eddy_status eddy_export_results(eddy_run *run, const eddy_type *types, const eddy_slot *slots,
                                int count, eddy_results **out_results);

/* Takes the next values of the captures from a run's results, all or none. */
eddy_status eddy_callable_update(eddy_callable *callable, const eddy_slot *results);

#endif
