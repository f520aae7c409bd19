/* Layout analysis: where the order of elements in memory shows in NumPy's results. */
#ifndef EDDY_ANALYSIS_LAYOUT_H
#define EDDY_ANALYSIS_LAYOUT_H

#include "ir/access.h"

/* Whether NumPy orders the node's result as its operands are. passes/order.c does so where that can
   be told, so until then such a result is dense only in name. */
bool eddy_follows_operands(const eddy_node *node);

/* Whether a node may read elements that it has just written, should its operands overlap: it stores
   one vector into another, and they may run the same way with unequal steps. */
bool eddy_may_reread(const eddy_node *node);

#endif
