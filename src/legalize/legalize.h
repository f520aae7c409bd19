/* Type legalisation. float16 and the complex dtypes are ordinary types to the builder and in files,
   but no kernel, lowering or gradient rule knows them: these passes rewrite their operations as
   operations on the types of runtime/stored.h. All run under EDDY_PROTECT. */
#ifndef EDDY_LEGALIZE_LEGALIZE_H
#define EDDY_LEGALIZE_LEGALIZE_H

#include "runtime/stored.h"
#include "typing/builder.h"

/* A value of such a type, or NULL. */
const eddy_value *eddy_find_emulated(const eddy_module *module);

/* The types that callers know a module by; NULL if legalising leaves them as they are. */
const eddy_declaration *eddy_declaration_of(eddy_module *module);

/* Takes a verified module, whose parameters keep their facts. It loses its captures. */
eddy_status eddy_legalize(eddy_module *module);

/* ---- For gradients, which are taken while a module is being built ---- */

/* Leaves no complex value in the nodes of a block from behind `after` (NULL: its start) up to
   `last`, which must be of real type. Those that later code may use are made again behind `last`.
   float16 stays, since the gradient rules take it for any other float. */
void eddy_legalize_span(eddy_builder *b, eddy_block *block, eddy_node *after, eddy_node *last);

/* What stands for a value in such a span: itself, its stored array or list, or the two parts of a
   scalar. Returns how many they are. */
int eddy_split_complex(eddy_builder *b, eddy_value *value, eddy_value **out_parts);
/* The reverse, for a value of this type. */
eddy_value *eddy_join_complex(eddy_builder *b, eddy_type type, eddy_value *const *parts);

#endif
