/* The C functions of a program, and the translation units that hold them. */
#ifndef EDDY_EMIT_UNITS_H
#define EDDY_EMIT_UNITS_H

#include "emit/expressions.h"

/* Each comes after those that it calls, unless they are routines. */
struct eddy_definition {
  eddy_text type, head, body; /* a task's struct; what also declares the function; the rest */
  /* What it needs of the runtime's headers, and of the other definitions. */
  unsigned dtypes;
  bool uses_matrices, uses_special_functions;
  const eddy_definition **callees;
  int callee_count;
  int64_t effort; /* the C compiler's, roughly in microseconds */
  bool is_routine, is_entry, is_glue;
  int number, unit;
};

/* Deals the definitions out to at most `most` units of about equal effort. Returns their number. */
int eddy_assign_units(eddy_definition *const *definitions, int count, int most);
/* Prints one of those units, or with EDDY_WHOLE all definitions as one. */
void eddy_emit_unit(const eddy_lir *lir, eddy_definition *const *definitions, int count, int unit,
                    eddy_text *out_code);
enum { EDDY_WHOLE = -1 };

#endif
