/* The VM's one fusion: a cast into the reductions that read it. */
#ifndef EDDY_VM_FUSE_H
#define EDDY_VM_FUSE_H

#include "ir/ir.h"

/* By value: whether it is a cast that need not be stored, because all its users can read its
   operand instead. Those are reductions with an identity, sizes, and other such casts. */
const bool *eddy_vm_fuse_casts(const eddy_module *module, eddy_arena *arena);

#endif
