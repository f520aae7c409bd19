/* Safepoint insertion, so that Ctrl-C can end the user's loops. Each trip burns fuel, and once that
   is gone the loop is left, polls, and is entered again: a call within the loop proper would keep
   what it carries out of registers. A brief loop polls only at its end. */
#include "loops/passes.h"

static void open_counted(eddy_lir *lir, eddy_stmt *trips, eddy_expr begin) {
  eddy_stmts rest = eddy_take_stmts(&trips->body);
  eddy_stmt *loop = eddy_append(
      lir,
      (eddy_stmt){EDDY_STMT_FOR, .var = trips->var, .line = trips->line,
                  .loop = {begin, trips->trips.limit, eddy_int(lir, 1), eddy_int(lir, 0), NULL}});
  eddy_open(lir, &loop->body);
  EDDY_DO(lir, CHARGE, trips->trips.work); /* first, since the trip may end in a break */
  EDDY_EACH_STMT(stmt, &rest) eddy_link_stmt(&loop->body, stmt);
}

static void lower_brief(eddy_lir *lir, eddy_stmt *trips) {
  open_counted(lir, trips, eddy_int(lir, 0));
  eddy_close(lir);
  EDDY_DO(lir, POLL, NULL);
}

static void lower_pausing(eddy_lir *lir, eddy_stmt *trips) {
  eddy_expr next = eddy_mutable(lir, eddy_value_of(EDDY_I64), NULL);
  eddy_open_stmt(lir, (eddy_stmt){.kind = EDDY_STMT_REPEAT});
  eddy_expr paused = eddy_mutable(lir, eddy_value_of(EDDY_BOOL), NULL);
  open_counted(lir, trips, eddy_let(lir, next));
  eddy_open_if(lir, EDDY_CALL_OF(lir, IS_OUT_OF_FUEL, NULL))->is_rare = true;
  eddy_assign(lir, next, eddy_plus(lir, eddy_use(lir, trips->var), eddy_int(lir, 1)));
  eddy_assign(lir, paused, eddy_int(lir, 1));
  eddy_append(lir, (eddy_stmt){.kind = EDDY_STMT_BREAK});
  eddy_close(lir);
  eddy_close(lir);
  EDDY_DO(lir, POLL, NULL);
  eddy_leave_if(lir, eddy_not(lir, paused), EDDY_STMT_BREAK);
  eddy_close(lir);
}

static void insert_in(eddy_lir *lir, eddy_stmts *list) {
  eddy_stmts before = eddy_take_stmts(list);
  EDDY_EACH_STMT(stmt, &before) {
    insert_in(lir, &stmt->body);
    insert_in(lir, &stmt->orelse);
    if (stmt->kind != EDDY_STMT_TRIPS) {
      eddy_link_stmt(list, stmt);
      continue;
    }
    eddy_open(lir, list);
    if (stmt->trips.is_brief->value)
      lower_brief(lir, stmt);
    else
      lower_pausing(lir, stmt);
    eddy_close(lir);
  }
}

void eddy_insert_polls(eddy_lir *lir) { insert_in(lir, &lir->entry); }
