/* What a function asks of the C compiler. Sections and routines within it are not counted. */
#ifndef EDDY_EMIT_EFFORT_H
#define EDDY_EMIT_EFFORT_H

#include "loops/lir.h"

/* Roughly in microseconds, and at least 1. */
int64_t eddy_effort_for(const eddy_stmts *body);
/* Whether its time is spent in what it calls, so that optimising it in full gains nothing. */
bool eddy_is_glue(const eddy_stmts *body);

#endif
