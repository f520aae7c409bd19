/* Type and shape inference, and the verifier. */
#ifndef EDDY_TYPING_INFER_H
#define EDDY_TYPING_INFER_H

#include "ir/access.h"

/* Checks a node's operands and attributes, and sets its results' types and facts and `may_fail`.
   Sizes that cannot fit are no error: they fail when the node runs, as they would in Python. */
eddy_status eddy_infer_node(eddy_node *node);

/* Whether a scalar op takes operands of this dtype. */
bool eddy_is_in_domain(eddy_op op, eddy_dtype dtype);

/* Infers all facts again, through loops and lists to a fixed point, from those of the parameters.
 */
eddy_status eddy_infer(eddy_module *module);

/* Checks scopes, types and limits. A module that passes is safe to run, wherever it came from.
   Facts are inferred again, never trusted. */
eddy_status eddy_verify(eddy_module *module);
/* The same, but the parameters keep the facts that they were given. */
eddy_status eddy_verify_keeping_parameters(eddy_module *module);

#endif
