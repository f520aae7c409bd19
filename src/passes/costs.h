/* Rough costs, for choices between two ways of doing the same. */
#ifndef EDDY_PASSES_COSTS_H
#define EDDY_PASSES_COSTS_H

#include "ir/ir.h"

enum { EDDY_FUNCTION_COST = 20 };

/* Of computing one element of the result, in simple operations. */
int eddy_cost_of(const eddy_node *node);

#endif
