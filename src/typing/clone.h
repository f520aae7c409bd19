/* Copies of nodes and modules, with their types inferred again. */
#ifndef EDDY_TYPING_CLONE_H
#define EDDY_TYPING_CLONE_H

#include "ir/ir.h"

/* Copies a node and its blocks into `block`. `map`, indexed by id, gives the stand-in for each
   value (NULL: the value itself), and gains the copies of all that the node defines. */
eddy_node *eddy_node_clone(const eddy_node *node, eddy_value **map, eddy_block *block,
                           eddy_node *before);

/* Puts a copy of a function's body in place of a call of it, unless blocks would nest too deep.
   The results are replaced as by eddy_replace. */
bool eddy_inline_call(eddy_node *call);

/* Puts one block of a switch or a try in place of it. The results are replaced likewise. */
void eddy_dissolve(eddy_node *node, eddy_block *kept);

/* Copies the reachable IR and its facts. Captured arrays stay the original's, which must outlive
   the copy if they are used. Needs no protection. */
eddy_status eddy_module_clone(const eddy_module *module, eddy_module **out_module);

#endif
