/* Alias analysis: which arrays and lists may share memory. It is flow-insensitive and works by
   unification, as Steensgaard's does. A list is in one group with all that it holds.

   Two clients need more, and build it from the same parts. passes/roots.c tells two swapped buffers
   apart, at a cost that only export can afford. autodiff/analysis.c groups the values of one span,
   in a module that is still being built. */
#ifndef EDDY_ANALYSIS_ALIAS_H
#define EDDY_ANALYSIS_ALIAS_H

#include "ir/access.h"

/* In the module's scratch arena. Values made later must not be asked about. */
typedef struct {
  int *groups;
  bool *elements_written, *items_written; /* by group */
  bool *compared;                         /* by group: `same` can tell its members apart */
  bool *returned;                         /* by value: it, or a view of it, may reach a result */
  int count;                              /* of the values that it knows */
} eddy_aliases;

eddy_aliases eddy_find_aliases(eddy_module *module);

int eddy_group(const eddy_aliases *aliases, const eddy_value *value);

/* Whether what the value refers to never changes: true of every scalar. */
bool eddy_is_immutable(const eddy_aliases *aliases, const eddy_value *value);

/* Whether nobody can tell the value from an equal one that lies elsewhere. */
bool eddy_is_anonymous(const eddy_aliases *aliases, const eddy_value *value);

/* The array whose memory a view may share. */
const eddy_value *eddy_root_of(const eddy_value *value);
/* The nonzero, argsort or argreduce whose positions these indices still are; or NULL. */
const eddy_node *eddy_positions_behind(const eddy_aliases *aliases, const eddy_value *indices);
/* Whether two values that are both in use may share memory. */
bool eddy_may_overlap(const eddy_aliases *aliases, const eddy_value *a, const eddy_value *b);
/* Whether two arrays of one shape can share an element only at the same index. */
bool eddy_are_aligned(const eddy_value *a, const eddy_value *b);

/* Whether the node's result always shares the memory of its first operand. */
static inline bool eddy_always_views(const eddy_node *node) {
  return eddy_has_flag(node, EDDY_VIEW) && eddy_is_array(node->operands[0]->type) &&
         (node->op != EDDY_OP_RESHAPE || node->operands[0]->dense);
}

/* As eddy_root_of, but it stops at a reshape that may copy. */
static inline eddy_value *eddy_certain_root_of(eddy_value *value) {
  while (value->node && eddy_always_views(value->node)) value = value->node->operands[0];
  return value;
}

#endif
