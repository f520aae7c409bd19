/* The rules reverse blocks that have run to their end, and know no calls. So before a span is
   analysed, its calls and its tries are rewritten as loops and switches. */
#ifndef EDDY_AUTODIFF_NORMALIZE_H
#define EDDY_AUTODIFF_NORMALIZE_H

#include "autodiff/reverse.h"

/* Turns a try into a switch. In front of it goes the body, in which each operation that may fail is
   an atomic try of its own, and what follows that is under a switch. The tries within the body must
   be atomic already. */
void eddy_split_try(eddy_builder *b, eddy_node *try);

/* Whether a node is or holds a call of this function. */
bool eddy_calls(const eddy_node *node, const eddy_node *function);

/* Puts a loop in place of a call of `function`, which must call itself in no try. */
void eddy_call_by_loop(eddy_builder *b, eddy_node *call, const eddy_node *function);

#endif
