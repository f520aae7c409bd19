/* The IR text a line at a time, for whatever lays the lines out: print.c indents them, and the
   pictures draw them. All of this needs protection. */
#ifndef EDDY_IR_PRINT_H
#define EDDY_IR_PRINT_H

#include "ir/text.h"

typedef struct {
  const eddy_module *module;
  eddy_text_detail detail;
  eddy_arena *arena;
  const char **names; /* by id; a value gets its name when its definition is printed */
  int numbered;
} eddy_printer;

eddy_printer eddy_printer_for(const eddy_module *module, eddy_text_detail detail,
                              eddy_arena *arena);

/* A constant has no line: it is written where it is used. */
static inline bool eddy_has_line(const eddy_node *node) { return node->op != EDDY_OP_CONST; }

/* Call these in the order of the text. */
void eddy_print_parameter(eddy_printer *p, int index, eddy_text *out_text);
/* Without its blocks and its location. */
void eddy_print_node(eddy_printer *p, const eddy_node *node, eddy_text *out_text);
void eddy_print_arguments(eddy_printer *p, const eddy_block *block, eddy_text *out_text);
void eddy_print_yields(eddy_printer *p, const eddy_block *block, eddy_text *out_text);
void eddy_print_loc(const eddy_printer *p, eddy_loc loc, eddy_text *out_text);

bool eddy_same_loc(eddy_loc a, eddy_loc b);

#endif
