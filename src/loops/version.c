/* Loop versioning. A versioned block becomes `if (all its guards) copy else copy`. In each copy the
   versioned expressions take their side, constants propagate, and decided branches and checks go.
   A block without guards needs only the first copy. */
#include "loops/passes.h"

typedef struct {
  eddy_lir *lir;
  eddy_expr *renamed; /* by variable: what stands for it in the copy in hand */
  int var_count;      /* of those that it has room for */
  bool is_guarded;
} copying;

static eddy_expr specialise(void *context, eddy_expr e) {
  copying *c = context;
  if (e->kind == EDDY_EXPR_VERSIONED)
    return eddy_substitute(c->lir, e->operands[!c->is_guarded], specialise, c);
  return e->kind == EDDY_EXPR_VAR && e->var->id < c->var_count ? c->renamed[e->var->id] : NULL;
}

/* Lowering names some constants on purpose, so only those that versioning has made propagate. */
static bool has_become_trivial(const eddy_stmt *copy, eddy_expr before) {
  eddy_expr after = copy->value;
  if (copy->kind != EDDY_STMT_LET || copy->var->role != EDDY_VAR_LET || after == before)
    return false;
  return eddy_is_known(after) ||
         (after->kind == EDDY_EXPR_VAR && after->var->role != EDDY_VAR_MUTABLE &&
          before->kind != EDDY_EXPR_VAR);
}

static void version_block(const copying *outer, const eddy_stmts *block);

static void copy_stmts(copying *c, const eddy_stmts *list) {
  eddy_lir *lir = c->lir;
  EDDY_EACH_STMT(stmt, list) {
    eddy_stmt copy = *stmt;
    copy.body = copy.orelse = (eddy_stmts){0};
    eddy_substitute_operands(lir, &copy, specialise, c);
    if (stmt->kind == EDDY_STMT_VERSIONED) {
      version_block(c, &stmt->body);
    } else if (stmt->kind == EDDY_STMT_IF && eddy_is_known(copy.value)) {
      copy_stmts(c, copy.value->value ? &stmt->body : &stmt->orelse);
    } else if (has_become_trivial(&copy, stmt->value)) {
      c->renamed[stmt->var->id] = copy.value;
    } else if (stmt->kind != EDDY_STMT_GUARD &&
               !(stmt->kind == EDDY_STMT_CHECK && eddy_is_exactly(copy.check.holds, 1))) {
      if (stmt->var) {
        eddy_var *var = eddy_new_var(lir, stmt->var->type, stmt->var->role);
        var->value = var->role == EDDY_VAR_LET ? copy.value : NULL;
        c->renamed[stmt->var->id] = eddy_use(lir, copy.var = var);
      }
      eddy_stmt *made = eddy_open_stmt(lir, copy);
      copy_stmts(c, &stmt->body);
      eddy_open_else(lir, made);
      copy_stmts(c, &stmt->orelse);
      eddy_close(lir);
    }
  }
}

typedef struct {
  eddy_expr *items;
  int count;
} guard_list;

static void gather_guards(copying *c, const eddy_stmts *list, guard_list *guards) {
  EDDY_EACH_STMT(stmt, list) {
    if (stmt->kind == EDDY_STMT_VERSIONED) continue;
    gather_guards(c, &stmt->body, guards);
    gather_guards(c, &stmt->orelse, guards);
    if (stmt->kind != EDDY_STMT_GUARD) continue;
    eddy_expr guard = eddy_substitute(c->lir, stmt->value, specialise, c);
    int at = 0;
    while (at < guards->count && !eddy_equal(guards->items[at], guard)) at++;
    if (at == guards->count) EDDY_PUSH(c->lir->arena, guards->items, guards->count, guard);
  }
}

/* As a balanced tree without branches, since a loop may have hundreds of guards. */
static eddy_expr all_of(eddy_lir *lir, const eddy_expr *guards, int count) {
  if (count < 2) return count ? guards[0] : eddy_int(lir, 1);
  eddy_expr a = all_of(lir, guards, count / 2);
  eddy_expr b = all_of(lir, guards + count / 2, count - count / 2);
  return eddy_operate(lir, eddy_is_known(a) || eddy_is_known(b) ? EDDY_AND : EDDY_BIT_AND, a, b);
}

static void version_block(const copying *outer, const eddy_stmts *block) {
  copying c = *outer;
  guard_list guards = {0};
  gather_guards(&c, block, &guards);
  eddy_expr holds = all_of(c.lir, guards.items, guards.count);
  eddy_stmt *branch = eddy_is_known(holds) ? NULL : eddy_open_if(c.lir, holds);
  c.is_guarded = !eddy_is_exactly(holds, 0);
  copy_stmts(&c, block);
  if (!branch) return;
  eddy_open_else(c.lir, branch);
  c.is_guarded = false;
  copy_stmts(&c, block);
  eddy_close(c.lir);
}

void eddy_version_blocks(eddy_lir *lir) {
  eddy_stmts entry = eddy_take_stmts(&lir->entry);
  copying c = {lir, EDDY_NEW(lir->arena, eddy_expr, lir->var_count), lir->var_count, true};
  copy_stmts(&c, &entry);
}
