/* The optimiser's entry points. Every pass takes verified IR and leaves verified IR with the same
   behaviour. */
#ifndef EDDY_PASSES_PASSES_H
#define EDDY_PASSES_PASSES_H

#include "ir/ir.h"

typedef struct {
  bool has_threads;
  bool is_eager; /* every loop that can use threads and lanes does, for tests */
} eddy_machine;

/* How many trips a vector loop makes at once: a vector of the bytes of their masks. */
static inline int eddy_lanes_of(const eddy_machine *machine) { return machine->is_eager ? 3 : 32; }

/* Runs the passes that every engine wants, in place. The facts of the parameters (`sizes`, `dense`)
   and `arguments_overlap` are taken as given. With a `machine`, loops are rearranged for native
   code, which the VM can still run. Needs no protection. */
eddy_status eddy_optimize(eddy_module *module, const eddy_machine *machine);

/* Optimises, drops the checks, and rewrites writes for a target without memory, or fails at a line
   that needs memory. What remains of them is a scatter into a copy made for it, and changes to a
   list that is then used under no other name: each can be read as a new value for operand 0.
   Arguments are taken not to overlap. Needs no protection. */
eddy_status eddy_functionalize(eddy_module *module);

#endif
