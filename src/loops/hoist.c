/* Loop-invariant code motion within nests. A let moves in front of the outermost loop whose counter
   it does not depend on, but never out of an `if`. The user's own loops were dealt with in the
   array IR. */
#include "loops/passes.h"

enum { MOST_LOOPS = 2 * EDDY_MAX_RANK + 8 };

typedef struct {
  int *levels; /* by variable: the loops around its definition; 0 outside the nest */
  eddy_stmts *lists[MOST_LOOPS]; /* the list being rebuilt at each level */
} hoisting;

static int level_of(const hoisting *h, eddy_expr e) {
  int level = e->var ? h->levels[e->var->id] : 0;
  for (int i = 0; i < e->count; i++) {
    int inner = level_of(h, e->operands[i]);
    if (inner > level) level = inner;
  }
  return level;
}

static bool can_move(const eddy_stmt *stmt) {
  return stmt->kind == EDDY_STMT_LET && stmt->var->role == EDDY_VAR_LET &&
         eddy_effect_of(stmt->value, EDDY_LOAD_IN_STEP) == EDDY_PURE;
}

/* A statement is linked after its body has been visited, so what moves out lands in front of it. */
static void hoist_from(hoisting *h, eddy_stmts *list, int level, int least) {
  eddy_stmts before = eddy_take_stmts(list);
  h->lists[level] = list;
  EDDY_EACH_STMT(stmt, &before) {
    int home = can_move(stmt) ? level_of(h, stmt->value) : level;
    home = home < least ? least : home > level ? level : home;
    /* A counter is defined within its loop, and a mutable variable may change in any. */
    if (stmt->var)
      h->levels[stmt->var->id] =
          stmt->var->role == EDDY_VAR_MUTABLE ? MOST_LOOPS : home + (stmt->kind == EDDY_STMT_FOR);
    int inner_least = stmt->kind == EDDY_STMT_FOR ? least : level + 1;
    if (stmt->body.first) hoist_from(h, &stmt->body, level + 1, inner_least);
    if (stmt->orelse.first) hoist_from(h, &stmt->orelse, level + 1, inner_least);
    eddy_link_stmt(h->lists[home], stmt);
  }
}

static void hoist_in_nest(void *context, eddy_stmt *nest) {
  hoist_from(context, &nest->body, 0, 0);
}

void eddy_hoist_from_loops(eddy_lir *lir) {
  hoisting h = {.levels = EDDY_NEW(lir->arena, int, lir->var_count)};
  eddy_visit_nests(&lir->entry, hoist_in_nest, &h);
}
