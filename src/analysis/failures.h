/* Exception analysis: the classes of the failures that may leave a node. */
#ifndef EDDY_ANALYSIS_FAILURES_H
#define EDDY_ANALYSIS_FAILURES_H

#include "ir/access.h"

/* The host may raise anything. */
#define EDDY_ANY_CLASS "*"
/* Stands for whatever the handler around a `raise` has caught. */
#define EDDY_CAUGHT_CLASS "?"

/* `classes` is as runtime/exceptions.h describes, or one of the two above. */
typedef void eddy_failure_visitor(void *context, const char *classes);

/* Visits each that can be caught, perhaps more than once. It follows calls, but for those of a
   function that is still being built. */
void eddy_visit_failures(const eddy_node *node, eddy_failure_visitor *visit, void *context);

/* Whether a `catch` with this text may take a failure of the node. Lack of memory counts only if it
   is named, and Ctrl-C only `with_interrupts`. */
bool eddy_may_be_caught(const eddy_node *node, const char *handled, bool with_interrupts);

#endif
