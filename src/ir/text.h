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

/* Gives a verified module, or NULL and EDDY_BAD_FORMAT with the line and the cause. The sizes in
   the text are only for the reader: all facts are inferred again. */
eddy_status eddy_parse(const char *text, size_t size, eddy_module **out_module);

/* As eddy_parse, but then takes the facts written on the parameters as given, and infers the rest
   from them. For tests of passes and for dumps; whoever runs the module must check those facts. */
eddy_status eddy_parse_bound(const char *text, size_t size, eddy_module **out_module);

/* Appends a type as the text spells it, such as `list<f32[?, ?]>`. Needs protection. */
void eddy_print_type(eddy_type type, eddy_text *out_text);

#endif
