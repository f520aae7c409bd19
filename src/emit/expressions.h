/* Expressions and types in C's syntax. */
#ifndef EDDY_EMIT_EXPRESSIONS_H
#define EDDY_EMIT_EXPRESSIONS_H

#include "loops/lir.h"

typedef struct eddy_definition eddy_definition; /* see units.h */

typedef struct {
  const eddy_lir *lir;
  eddy_text *out;
  eddy_definition *function, **definitions; /* the one in hand; those that are done */
  int definition_count;
  int handler, handler_count; /* the label of the innermost try, from 1; and of the latest */
} eddy_emitter;

#define EDDY_PUT(emitter, ...) eddy_text_printf((emitter)->out, __VA_ARGS__)

/* It can stand anywhere without parentheses. */
void eddy_emit_expr(eddy_emitter *e, eddy_expr x);
/* As `double *p3`, or else its cell. */
void eddy_emit_declarator(eddy_emitter *e, const eddy_var *var);
/* In the template, $0 to $9 are the operands, and $* all of them. Each stands bare. */
void eddy_emit_template(eddy_emitter *e, const char *template, const eddy_expr *operands,
                        int count);

#endif
