/* Prints the files that are a shipped program's own. All of this needs protection. */
#ifndef EDDY_EMIT_SHIPPED_H
#define EDDY_EMIT_SHIPPED_H

#include "call/shipped.h"
#include "emit/bundle.h"
#include "ir/ir.h"

#define EDDY_SHIPPED_ENTRY "eddy_generated_entry"

typedef struct {
  const char *name;           /* NULL if the program needs no such file */
  const eddy_weight *weights; /* those of sites and then those of captures, each in order */
  int count;
  size_t size;
  uint64_t checksum;
} eddy_weights_file;

/* All that was decided about a shipped program. */
typedef struct {
  eddy_contract contract;
  const eddy_declaration *declared; /* may be NULL */
  const char **argument_names;      /* all different, and made of the characters of identifiers */
  const eddy_capture *captures;
  const eddy_node **sites;
  const bool *calls_kernel; /* for each site */
  int site_count;
  eddy_weights_file weights_file; /* an array that is not in it is printed */
} eddy_shipping_plan;

/* tables.c: NAME_tables.c, which defines the eddy_shipment. */
void eddy_emit_tables(eddy_bundle *bundle, const eddy_shipping_plan *plan, eddy_text *out_text);

/* interface.c: NAME.h, NAME.c and NAME_main.c. */
void eddy_emit_header(eddy_bundle *bundle, const eddy_shipping_plan *plan, eddy_text *out_text);
void eddy_emit_functions(eddy_bundle *bundle, const eddy_shipping_plan *plan, eddy_text *out_text);
void eddy_emit_main(eddy_bundle *bundle, eddy_text *out_text);

#endif
