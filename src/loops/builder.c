/* The statement builder: a stack of open lists. */
#include <assert.h>

#include "loops/lir.h"

/* A block of the array IR opens up to six lists, and a nest up to two for each axis. */
enum { MOST_DEPTH = 6 * EDDY_MAX_NESTING + 4 * EDDY_MAX_RANK };

void eddy_lir_init(eddy_lir *lir, eddy_arena *arena) {
  *lir = (eddy_lir){.arena = arena, .open = EDDY_NEW(arena, eddy_stmts *, MOST_DEPTH)};
  eddy_open(lir, &lir->entry);
}

eddy_var *eddy_new_var(eddy_lir *lir, eddy_lir_type type, eddy_var_role role) {
  eddy_var *var = EDDY_NEW(lir->arena, eddy_var, 1);
  *var = (eddy_var){lir->var_count, lir->var_count, type, role, .value = NULL};
  lir->var_count++;
  return var;
}

void eddy_link_stmt(eddy_stmts *list, eddy_stmt *stmt) {
  stmt->next = NULL;
  *(list->last ? &list->last->next : &list->first) = stmt;
  list->last = stmt;
}

static int operand_count(eddy_stmt_kind kind) {
  switch (kind) {
  case EDDY_STMT_REPEAT:
  case EDDY_STMT_TRY:
  case EDDY_STMT_BREAK:
  case EDDY_STMT_CONTINUE:
  case EDDY_STMT_VERSIONED: return 0;
  case EDDY_STMT_ASSIGN: return 2;
  case EDDY_STMT_CHECK:
  case EDDY_STMT_TRIPS: return 3;
  case EDDY_STMT_FOR:
  case EDDY_STMT_NEST:
  case EDDY_STMT_CALL: return EDDY_STMT_OPERANDS;
  default: return 1;
  }
}

eddy_stmt *eddy_append(eddy_lir *lir, eddy_stmt stmt) {
  /* Initialising a short member of a union leaves the rest of the union unspecified. */
  for (int i = operand_count(stmt.kind); i < EDDY_STMT_OPERANDS; i++) stmt.operands[i] = NULL;
  eddy_stmt *made = eddy_arena_copy(lir->arena, &stmt, sizeof stmt);
  eddy_link_stmt(lir->open[lir->depth - 1], made);
  return made;
}

static eddy_expr define(eddy_lir *lir, eddy_stmt_kind kind, const eddy_var *var, eddy_expr value) {
  eddy_append(lir, (eddy_stmt){kind, .var = var, .value = value});
  return eddy_use(lir, var);
}

eddy_expr eddy_let_as(eddy_lir *lir, eddy_lir_type type, eddy_expr value) {
  eddy_var *var = eddy_new_var(lir, type, EDDY_VAR_LET);
  var->value = value;
  return define(lir, EDDY_STMT_LET, var, value);
}

eddy_expr eddy_let(eddy_lir *lir, eddy_expr value) { return eddy_let_as(lir, value->type, value); }

eddy_expr eddy_mutable(eddy_lir *lir, eddy_lir_type type, eddy_expr first) {
  const eddy_var *var = eddy_new_var(lir, type, EDDY_VAR_MUTABLE);
  return define(lir, EDDY_STMT_LET, var, first ? first : eddy_int(lir, 0));
}

eddy_expr eddy_stack_array(eddy_lir *lir, eddy_dtype dtype, int64_t count) {
  const eddy_var *var = eddy_new_var(lir, eddy_pointer_to(dtype), EDDY_VAR_MEMORY);
  eddy_append(lir, (eddy_stmt){EDDY_STMT_ALLOCATE, .var = var, .value = eddy_int(lir, count),
                               .is_aligned = count > 4});
  return eddy_use(lir, var);
}

eddy_expr eddy_stack_words(eddy_lir *lir, int64_t count) {
  const eddy_var *var = eddy_new_var(lir, eddy_pointer_to(EDDY_I64), EDDY_VAR_MEMORY);
  return define(lir, EDDY_STMT_ALLOCATE, var, eddy_int(lir, count));
}

eddy_expr eddy_table(eddy_lir *lir, eddy_dtype dtype, const eddy_expr *items, int count) {
  const eddy_var *var = eddy_new_var(lir, eddy_pointer_to(dtype), EDDY_VAR_MEMORY);
  return define(lir, EDDY_STMT_TABLE, var, eddy_tuple(lir, items, count));
}

void eddy_guard(eddy_lir *lir, eddy_expr holds) {
  eddy_append(lir, (eddy_stmt){EDDY_STMT_GUARD, .value = holds});
}

void eddy_assign(eddy_lir *lir, eddy_expr target, eddy_expr value) {
  eddy_append(lir, (eddy_stmt){EDDY_STMT_ASSIGN, .assign = {target, value}});
}

void eddy_do(eddy_lir *lir, eddy_expr call) {
  eddy_append(lir, (eddy_stmt){EDDY_STMT_DO, .value = call});
}

void eddy_leave_if(eddy_lir *lir, eddy_expr condition, eddy_stmt_kind kind) {
  if (eddy_is_exactly(condition, 0)) return;
  eddy_open_if(lir, condition);
  eddy_append(lir, (eddy_stmt){.kind = kind});
  eddy_close(lir);
}

void eddy_open(eddy_lir *lir, eddy_stmts *list) {
  assert(lir->depth < MOST_DEPTH);
  lir->open[lir->depth++] = list;
}

eddy_stmt *eddy_open_stmt(eddy_lir *lir, eddy_stmt stmt) {
  eddy_stmt *made = eddy_append(lir, stmt);
  eddy_open(lir, &made->body);
  return made;
}

eddy_stmt *eddy_open_if(eddy_lir *lir, eddy_expr condition) {
  return eddy_open_stmt(lir, (eddy_stmt){EDDY_STMT_IF, .value = condition});
}

void eddy_open_else(eddy_lir *lir, eddy_stmt *branch) {
  eddy_close(lir);
  eddy_open(lir, &branch->orelse);
}

eddy_stmt *eddy_open_for(eddy_lir *lir, eddy_expr begin, eddy_expr end, int64_t step,
                         eddy_expr is_vector) {
  const eddy_var *counter = eddy_new_var(lir, eddy_value_of(EDDY_I64), EDDY_VAR_COUNTER);
  return eddy_open_stmt(lir, (eddy_stmt){EDDY_STMT_FOR, .var = counter,
                                         .loop = {begin, end, eddy_int(lir, step),
                                                  is_vector ? is_vector : eddy_int(lir, 0), NULL}});
}
