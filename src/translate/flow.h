/* The analyses of a lowered function's control flow. */
#ifndef EDDY_TRANSLATE_FLOW_H
#define EDDY_TRANSLATE_FLOW_H

#include "translate/scope.h"

/* The ways in which a statement can end. One that always raises has none. */
enum {
  EDDY_ENDS_NORMALLY = 1,
  EDDY_ENDS_BY_BREAK = 2,
  EDDY_ENDS_BY_CONTINUE = 4,
  EDDY_ENDS_BY_RETURN = 8,
  EDDY_ENDS_BY_EXIT = EDDY_ENDS_BY_BREAK | EDDY_ENDS_BY_CONTINUE | EDDY_ENDS_BY_RETURN
};

/* Whether a statement has blocks. */
static inline bool eddy_is_compound(const eddy_syn *node) {
  return node->kind == EDDY_SYN_If || node->kind == EDDY_SYN_Loop ||
         node->kind == EDDY_SYN_Sequel || node->kind == EDDY_SYN_Managed ||
         node->kind == EDDY_SYN_Guarded || node->kind == EDDY_SYN_Cleanup;
}

/* Rearranges `block` so that a statement that can take an exit is the last of its block, or the
   first part of a Sequel. Drops the code that cannot be reached, and sets `ends`. */
void eddy_nest_exits(eddy_tree *tree, eddy_syn *block);

/* Sets `maybe_unbound` in the reads of the scope's variables. */
void eddy_find_unbound_reads(eddy_tree *tree, const eddy_syn_scope *scope);

/* Sets `live_after` in each compound statement, whichever way it ends; it includes what is live
   from one of the statement's blocks to the next. Sets `live_at_failure` in those that may catch.
   Assumes nested exits. Leaves out variables that escape. */
void eddy_find_live_variables(eddy_tree *tree, const eddy_syn_scope *scope);

#endif
