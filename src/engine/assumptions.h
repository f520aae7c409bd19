/* Specialisation on shapes: what a variant takes for granted about its arguments. The first variant
   assumes all that is true of the first call. Each later one keeps only what has been true of every
   call that was compiled for. */
#ifndef EDDY_ENGINE_ASSUMPTIONS_H
#define EDDY_ENGINE_ASSUMPTIONS_H

#include "ir/ir.h"

/* The last of these assumes nothing. */
enum { EDDY_MAX_VARIANTS = 6 };

typedef struct {
  int parameter, axis;
  int64_t size; /* or -1 */
  int leader;   /* the first entry that has the same size in every call; perhaps this one */
} eddy_assumed_size;

typedef struct {
  int generation;           /* how many came before */
  eddy_assumed_size *sizes; /* one for each axis of each array parameter */
  int *dense;               /* the parameters that are in C order */
  int size_count, dense_count;
  bool overlap; /* whether an argument that is stored to may overlap another */
} eddy_assumptions;

/* Gives the module's parameters the facts that hold for these arguments and for `earlier`, which
   may be NULL. The result lives in the module's arena. Runs under EDDY_PROTECT. */
eddy_assumptions eddy_assume(eddy_module *module, const eddy_assumptions *earlier,
                             const eddy_slot *arguments, bool overlap);

bool eddy_assumptions_hold(const eddy_assumptions *assumptions, const eddy_slot *arguments,
                           bool overlap);

#endif
