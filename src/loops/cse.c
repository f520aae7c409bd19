/* Common subexpression elimination within nests, by scoped value numbering. Repeats arise where
   hoisting brings out of a main loop and its remainder what both had computed. */
#include "loops/passes.h"

enum { BUCKETS = 1024 };

typedef struct available {
  const eddy_stmt *let;
  struct available *next, *older; /* in its bucket; among all */
} available;

typedef struct {
  eddy_lir *lir;
  eddy_expr *merged; /* by variable: the earlier one that stands for it */
  bool *may_change;  /* by variable: it is mutable, and declared in a nest */
  available *buckets[BUCKETS], *newest;
} numbering;

static eddy_expr merged(void *context, eddy_expr e) {
  return e->var ? ((numbering *)context)->merged[e->var->id] : NULL;
}

static bool reads_mutable(const numbering *n, eddy_expr e) {
  bool reads = e->var && n->may_change[e->var->id];
  for (int i = 0; !reads && i < e->count; i++) reads = reads_mutable(n, e->operands[i]);
  return reads;
}

static available **bucket_of(numbering *n, const eddy_stmt *let) {
  return &n->buckets[let->value->hash >> 32 & (BUCKETS - 1)];
}

/* Returns whether an earlier let stands for this one. */
static bool number(numbering *n, const eddy_stmt *let) {
  n->may_change[let->var->id] = let->var->role == EDDY_VAR_MUTABLE;
  if (let->var->role != EDDY_VAR_LET || reads_mutable(n, let->value) ||
      eddy_effect_of(let->value, EDDY_LOAD_CONSTANT) != EDDY_PURE)
    return false;
  for (const available *a = *bucket_of(n, let); a; a = a->next) {
    if (!eddy_equal(a->let->value, let->value) ||
        !eddy_same_lir_type(a->let->var->type, let->var->type))
      continue;
    n->merged[let->var->id] = eddy_use(n->lir, a->let->var);
    return true;
  }
  available *added = EDDY_NEW(n->lir->arena, available, 1);
  *added = (available){let, *bucket_of(n, let), n->newest};
  n->newest = *bucket_of(n, let) = added;
  return false;
}

static void merge_in(numbering *n, eddy_stmts *list) {
  const available *outer = n->newest;
  eddy_stmts before = eddy_take_stmts(list);
  EDDY_EACH_STMT(stmt, &before) {
    eddy_substitute_operands(n->lir, stmt, merged, n);
    if (stmt->kind == EDDY_STMT_LET && number(n, stmt)) continue;
    merge_in(n, &stmt->body);
    merge_in(n, &stmt->orelse);
    eddy_link_stmt(list, stmt);
  }
  for (; n->newest != outer; n->newest = n->newest->older)
    *bucket_of(n, n->newest->let) = n->newest->next;
}

static void merge_in_nest(void *context, eddy_stmt *nest) { merge_in(context, &nest->body); }

void eddy_merge_lets(eddy_lir *lir) {
  numbering *n = EDDY_NEW(lir->arena, numbering, 1);
  n->lir = lir;
  n->merged = EDDY_NEW(lir->arena, eddy_expr, lir->var_count);
  n->may_change = EDDY_NEW(lir->arena, bool, lir->var_count);
  eddy_visit_nests(&lir->entry, merge_in_nest, n);
}
