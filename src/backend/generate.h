/* The native back end in one call: lowering, the loop passes, and C. */
#ifndef EDDY_BACKEND_GENERATE_H
#define EDDY_BACKEND_GENERATE_H

#include "lower/lower.h"

/* Lives in the module's arena. It trusts the facts of the parameters, so the caller checks those.
 */
typedef struct {
  eddy_text code;          /* see eddy_emit_c */
  const eddy_node **nodes; /* the entry wants the eddy_node_site of each, in this order */
  bool *calls_kernel;      /* for each of them, whether the code calls its site's kernel */
  int node_count;
  eddy_text *units; /* the same code in several translation units, if the target allows them */
  int unit_count;
  bool is_long; /* see eddy_lir */
} eddy_generated;

/* Needs no protection. */
eddy_status eddy_generate(eddy_module *module, const eddy_target *target, eddy_generated *out_code);

#endif
