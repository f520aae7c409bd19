/* Hot counters for shapes. Calls and their work are counted, and never time, so one sequence of
   calls always compiles the same variants. Threads may lose each other's counts, which only delays
   a compilation. */
#ifndef EDDY_ENGINE_PROFILE_H
#define EDDY_ENGINE_PROFILE_H

#include <stdatomic.h>

#include "engine/assumptions.h"

/* The most variants that each of the two bindings makes. */
enum { EDDY_MAX_BINDINGS = 6, EDDY_COUNTERS = 64 };

typedef struct {
  _Atomic uint64_t hash; /* 0 if it is free */
  _Atomic int64_t calls, work;
} eddy_counter;

typedef struct {
  int64_t nodes; /* the program's, which stand for the cost of compiling it */
  atomic_int made[EDDY_WIDEN];
  atomic_bool has_hot; /* perhaps */
  eddy_counter counters[EDDY_COUNTERS];
} eddy_profile;

/* The profile starts as zeros. */
void eddy_profile_init(eddy_profile *profile, const eddy_module *module);

/* Counts a call that ran under these assumptions. */
void eddy_profile_count(eddy_profile *profile, const eddy_assumptions *assumptions,
                        const eddy_slot *arguments, int64_t work);

/* The binding that these arguments have earned, or EDDY_WIDEN if none. */
eddy_derivation eddy_profile_due(eddy_profile *profile, const eddy_assumptions *assumptions,
                                 const eddy_slot *arguments);

/* Notes that the binding has been compiled, or tried. */
void eddy_profile_settle(eddy_profile *profile, const eddy_occasion *occasion);

#endif
