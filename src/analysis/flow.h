/* The value-flow graph, on which the alias analyses are built. Its edges are where values go
   unchanged: into views, into loops and functions and out of blocks, into lists and out of them. */
#ifndef EDDY_ANALYSIS_FLOW_H
#define EDDY_ANALYSIS_FLOW_H

#include "ir/access.h"

/* `to` may be `from`, a view of it, a list that holds it, or an item of it. */
typedef void eddy_flow_visitor(void *context, const eddy_node *node, eddy_value *from,
                               eddy_value *to);

/* Visits every such pair of arrays or lists in the block and those within it, in order. */
void eddy_visit_flows(const eddy_block *block, eddy_flow_visitor *visit, void *context);

/* The pairs at the edges of one loop or switch, scalars included: from a loop's first values into
   its body, and from the yields of one block to the next trip and to the results. */
void eddy_visit_entry_flows(const eddy_node *node, eddy_flow_visitor *visit, void *context);
void eddy_visit_exit_flows(const eddy_node *node, int block, eddy_flow_visitor *visit,
                           void *context);

#endif
