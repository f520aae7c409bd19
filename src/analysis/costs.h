/* The cost model: rough costs, for deciding between two forms of the same computation. */
#ifndef EDDY_ANALYSIS_COSTS_H
#define EDDY_ANALYSIS_COSTS_H

#include "ir/access.h"

/* Of computing one element of the result, in simple operations: the op table's cost, refined by
   what is known of the operands. */
int eddy_cost_of(const eddy_node *node);

#endif
