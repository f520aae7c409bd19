/* Substitution in expressions, and the walk to each nest. */
#include "loops/passes.h"

eddy_expr eddy_substitute(eddy_lir *lir, eddy_expr e, eddy_replacer *replace, void *context) {
  eddy_expr replaced = replace(context, e), *operands = NULL;
  if (replaced) return replaced;
  for (int i = 0; i < e->count; i++) {
    eddy_expr operand = eddy_substitute(lir, e->operands[i], replace, context);
    if (operand == e->operands[i]) continue;
    if (!operands)
      operands = eddy_arena_copy(lir->arena, e->operands, e->count * sizeof(eddy_expr));
    operands[i] = operand;
  }
  return operands ? eddy_rebuild(lir, e, operands) : e;
}

void eddy_substitute_operands(eddy_lir *lir, eddy_stmt *stmt, eddy_replacer *replace,
                              void *context) {
  for (int i = 0; i < EDDY_STMT_OPERANDS; i++)
    if (stmt->operands[i])
      stmt->operands[i] = eddy_substitute(lir, stmt->operands[i], replace, context);
}

void eddy_visit_nests(const eddy_stmts *list, void (*visit)(void *context, eddy_stmt *nest),
                      void *context) {
  EDDY_EACH_STMT(stmt, list) {
    if (stmt->kind == EDDY_STMT_NEST) {
      visit(context, stmt);
    } else {
      eddy_visit_nests(&stmt->body, visit, context);
      eddy_visit_nests(&stmt->orelse, visit, context);
    }
  }
}
