/* The VM's one fusion: casts, and a mask after them, into the reductions that read them. */
#ifndef EDDY_VM_FUSE_H
#define EDDY_VM_FUSE_H

#include "ir/access.h"

/* By value: whether it is a cast or a select that is never stored, because its users read its
   operands instead. Those are reductions with an identity and, for a cast, sizes and fused values.
 */
const bool *eddy_vm_fuse(const eddy_module *module, eddy_arena *arena);

#endif
