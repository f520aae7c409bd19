/* Optimised IR to C. */
#ifndef EDDY_CODEGEN_GENERATE_H
#define EDDY_CODEGEN_GENERATE_H

#include "ir/ir.h"

typedef struct {
  const char *entry_name; /* a C identifier */
  int vector_bytes;       /* of the target's widest vector: 16, 32 or 64 */
  int threads;            /* 1 leaves all loops serial */
  bool names_lines; /* in comments; cached code has none, so that it survives an edit above it */
} eddy_target;

/* Lives in the module's arena. The code holds no text or file name of the user's: those are in the
   sites. It defines one external function, an eddy_entry, and starts with #include "..." lines that
   name files under src/. It trusts the facts of the parameters, so the caller checks those. */
typedef struct {
  eddy_text code;
  const eddy_node **nodes; /* the entry wants the eddy_node_site of each, in this order */
  bool *calls_kernel;      /* for each of them, whether the code calls its site's kernel */
  int node_count;
} eddy_generated;

/* Needs no protection. */
eddy_status eddy_generate(eddy_module *module, const eddy_target *target, eddy_generated *out_code);

#endif
