/* The IR as text. Printing, parsing and printing again gives the same bytes. The grammar is in
   docs/file-format.md. Nothing here needs protection. */
#ifndef EDDY_IR_TEXT_H
#define EDDY_IR_TEXT_H

#include "ir/ir.h"

typedef enum {
  EDDY_TEXT_EXACT, /* all of the module */
  EDDY_TEXT_BRIEF, /* for people: no interface, no folders, and `...` for large arrays */
  EDDY_TEXT_BARE,  /* as exact, but without source locations: for comparing IR in tests */
} eddy_text_detail;

/* Appends to `out_text`, whose arena also holds the scratch memory. The module need not be valid,
   so that broken IR can be looked at: a value that was never defined prints as `%?`. */
eddy_status eddy_print(const eddy_module *module, eddy_text_detail detail, eddy_text *out_text);

/* Appends a type as the text spells it, such as `list<f32[?, ?]>`. Needs protection. */
void eddy_print_type(eddy_type type, eddy_text *out_text);

#endif
