/* Prints the loop IR as C. It decides nothing: each statement has one spelling. */
#ifndef EDDY_EMIT_C_H
#define EDDY_EMIT_C_H

#include "loops/lir.h"

/* What each translation unit starts with that a user's C compiler gets. */
#define EDDY_FIRST_INCLUDE "#include \"runtime/ieee.h\"\n"

/* The code defines one external function, an eddy_entry, and starts with #include "..." lines that
   name files under src/. It holds no text or file name of the user's: those are in the sites.
   Where it pays, the same code is also given as up to `most_units` translation units, to be
   compiled apart and linked. Returns their number, or 0. */
int eddy_emit_c(const eddy_lir *lir, const char *entry_name, int most_units, eddy_text *out_code,
                eddy_text **out_units);

#endif
