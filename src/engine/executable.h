/* A module with the variants compiled for it so far. Python, the C API and the command all run
   programs this way. Any number of threads may use one executable at once, and nothing here needs
   protection. */
#ifndef EDDY_ENGINE_EXECUTABLE_H
#define EDDY_ENGINE_EXECUTABLE_H

#include "engine/variant.h"

typedef struct eddy_executable eddy_executable;

/* `engine` is "vm" or "native"; NULL leaves it to EDDY_ENGINE, and else means "native". The module
   must be verified, and must outlive the executable unchanged. Nothing is compiled yet. */
eddy_status eddy_executable_create(eddy_module *module, const char *engine,
                                   eddy_executable **out_executable);
/* Accepts NULL. Results that view the program's constants end with it. */
void eddy_executable_destroy(eddy_executable *executable);

/* Runs on one argument of the right type for each parameter, captures included. Any sizes, strides
   and overlaps will do. Arguments are borrowed; each result holds a reference, and may view an
   argument or a constant. The first time that a process has to do without native code, it says so
   on stderr. */
eddy_status eddy_executable_run(eddy_executable *executable, eddy_run *run,
                                const eddy_slot *arguments, eddy_slot *results);

/* For each parameter, whether the program may change its elements. */
const bool *eddy_executable_written(const eddy_executable *executable);
/* For each, whether it may read more than one element at a time. A bool is then 0 or 1. */
const bool *eddy_executable_scanned(const eddy_executable *executable);
int eddy_executable_compilations(const eddy_executable *executable);

/* ---- The steps of eddy_executable_run, for a host that acts between them ---- */

/* A variant that fits the arguments; NULL if none does, or a better one is due. Never waits. */
const eddy_variant *eddy_executable_find(eddy_executable *executable, const eddy_slot *arguments);

/* Finds or compiles one. It polls `run` while it waits, for the C compiler or another thread. */
eddy_status eddy_executable_prepare(eddy_executable *executable, eddy_run *run,
                                    const eddy_slot *arguments, const eddy_variant **out_variant);

/* After a run that succeeded: counts its work towards a variant for these very shapes. */
void eddy_executable_count(eddy_executable *executable, const eddy_variant *variant,
                           const eddy_run *run, const eddy_slot *arguments);

#endif
