/* Dead code elimination for lets, in one backward sweep. */
#include "loops/passes.h"

static void mark_uses(bool *is_used, eddy_expr e) {
  if (e->var) is_used[e->var->id] = true;
  for (int i = 0; i < e->count; i++) mark_uses(is_used, e->operands[i]);
}

static void sweep(bool *is_used, eddy_stmts *list) {
  eddy_stmts before = eddy_take_stmts(list);
  eddy_stmt *reversed = NULL;
  EDDY_EACH_STMT(stmt, &before) {
    stmt->next = reversed;
    reversed = stmt;
  }
  EDDY_EACH_STMT(stmt, &(eddy_stmts){.first = reversed}) {
    if (stmt->kind == EDDY_STMT_LET && !is_used[stmt->var->id] &&
        eddy_effect_of(stmt->value, EDDY_LOAD_VOLATILE) != EDDY_ACTS)
      continue;
    sweep(is_used, &stmt->body);
    sweep(is_used, &stmt->orelse);
    for (int i = 0; i < EDDY_STMT_OPERANDS; i++)
      if (stmt->operands[i]) mark_uses(is_used, stmt->operands[i]);
    stmt->next = list->first;
    list->first = stmt;
    if (!list->last) list->last = stmt;
  }
}

void eddy_remove_dead_lets(eddy_lir *lir) {
  sweep(EDDY_NEW(lir->arena, bool, lir->var_count), &lir->entry);
}
