/* Lowering: optimised array IR to the loop IR. */
#ifndef EDDY_LOWER_LOWER_H
#define EDDY_LOWER_LOWER_H

#include "loops/lir.h"

typedef struct {
  const char *entry_name; /* a C identifier */
  int vector_bytes;       /* of the target's widest vector: 16, 32 or 64 */
  int threads;            /* 1 leaves all loops serial */
  bool names_lines; /* in comments; cached code has none, so that it survives an edit above it */
  int most_units;   /* of translation */
} eddy_target;

/* Fills the entry of a new `lir`. It uses the module's scratch arena, and does not clear it. */
void eddy_lower(eddy_module *module, const eddy_target *target, eddy_lir *lir);

#endif
