/* The passes of eddy_lir_optimize, and the rewriting that they share. */
#ifndef EDDY_LOOPS_PASSES_H
#define EDDY_LOOPS_PASSES_H

#include "loops/lir.h"

void eddy_version_blocks(eddy_lir *lir);
void eddy_insert_polls(eddy_lir *lir);
void eddy_hoist_from_loops(eddy_lir *lir);
void eddy_merge_lets(eddy_lir *lir);
void eddy_remove_dead_lets(eddy_lir *lir);
void eddy_abstract_sizes(eddy_lir *lir);
void eddy_outline_nests(eddy_lir *lir);
void eddy_propagate_arguments(eddy_lir *lir);
void eddy_split_functions(eddy_lir *lir);

/* ---- rewrite.c ---- */

/* Gives what is to stand in an expression's place, or NULL to have its operands looked at. */
typedef eddy_expr eddy_replacer(void *context, eddy_expr e);

/* Substitutes from the root down, and folds on the way up. What does not change is shared. */
eddy_expr eddy_substitute(eddy_lir *lir, eddy_expr e, eddy_replacer *replace, void *context);
void eddy_substitute_operands(eddy_lir *lir, eddy_stmt *stmt, eddy_replacer *replace,
                              void *context);

/* Empties a list, and returns what it held. */
static inline eddy_stmts eddy_take_stmts(eddy_stmts *list) {
  eddy_stmts taken = *list;
  *list = (eddy_stmts){0};
  return taken;
}

/* Calls a function on each nest. */
void eddy_visit_nests(const eddy_stmts *list, void (*visit)(void *context, eddy_stmt *nest),
                      void *context);

#endif
