/* Specialisation on shapes: what a variant takes for granted about its arguments. The first variant
   assumes all that is true of the first call. Each later one keeps only what has been true of every
   call that was compiled for. A shape that turns out hot gets its facts back. */
#ifndef EDDY_ENGINE_ASSUMPTIONS_H
#define EDDY_ENGINE_ASSUMPTIONS_H

#include "ir/ir.h"

/* The last of these assumes nothing. */
enum { EDDY_MAX_GENERATIONS = 6 };

/* How a variant's assumptions come from an earlier one's. */
typedef enum {
  EDDY_BIND_SHORT, /* adds the arguments' layouts, and the sizes of their short axes */
  EDDY_BIND_ALL,   /* adds all that is true of the arguments */
  EDDY_WIDEN,      /* drops what is not true of them */
} eddy_derivation;

/* What a variant is compiled for. */
typedef struct {
  const struct eddy_assumptions *earlier; /* NULL for the first */
  eddy_derivation derivation;
  const eddy_slot *arguments;
  bool overlap;
} eddy_occasion;

typedef struct {
  int parameter, axis;
  int64_t size; /* or -1 */
  int leader;   /* the first entry that has the same size in every call; perhaps this one */
} eddy_assumed_size;

typedef struct eddy_assumptions {
  int generation;           /* how many widenings came before */
  eddy_assumed_size *sizes; /* one for each axis of each array parameter */
  int *dense;               /* the parameters that are in C order */
  int size_count, dense_count;
  bool overlap; /* whether an argument that is stored to may overlap another */
  int strength; /* grows with each fact */
  bool is_full; /* every size is bound, and every array is in C order */
} eddy_assumptions;

/* Gives the module's parameters the facts that suit the occasion. The result lives in the module's
 * arena. Runs under EDDY_PROTECT. */
eddy_assumptions eddy_assume(eddy_module *module, const eddy_occasion *occasion);

bool eddy_assumptions_hold(const eddy_assumptions *assumptions, const eddy_slot *arguments,
                           bool overlap);

/* For EDDY_BIND_SHORT and EDDY_BIND_ALL, a hash of what it would assume of arguments that meet
   these assumptions; or 0 if it would add nothing, the second to the first. */
void eddy_hash_bindings(const eddy_assumptions *assumptions, const eddy_slot *arguments,
                        uint64_t out_hashes[EDDY_WIDEN]);

#endif
