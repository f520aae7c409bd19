/* Which arrays and lists may share memory. A list is in one group with all that it holds. */
#ifndef EDDY_PASSES_ALIAS_H
#define EDDY_PASSES_ALIAS_H

#include "ir/ir.h"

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

#endif
