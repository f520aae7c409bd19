/* Function splitting. The C compiler's time grows faster than a function does, so a long entry or
   routine is cut into sections, each a C function. A variable that two of them use lives in a cell
   of a block of memory that they share, and a loop within a section keeps it in a register. */
#include "loops/passes.h"

enum {
  LET = 1, /* lengths, by what a statement costs the C compiler */
  STATEMENT = 3,
  LONG_FUNCTION = 3000,
  MOST_IN_SECTION = 600,
  LEAST_IN_SECTION = 16,
  CELLS_HEADER = 64, /* bytes; see eddy_caller in runtime/generated.h */
};

typedef struct {
  eddy_lir *lir;
  int most, section_count;
  const eddy_stmt **homes, **definitions; /* by variable: its section or NULL; its statement */
  bool *outlives;  /* by variable: it is an array whose scope goes on after its section */
  int64_t bytes;   /* of the cells so far */
  eddy_expr *held; /* by variable: its stand-in in the loop in hand */
  const eddy_var **holding;
  int held_count;
} splitting;

static bool is_loop(const eddy_stmt *stmt) {
  return stmt->kind == EDDY_STMT_FOR || stmt->kind == EDDY_STMT_REPEAT;
}

/* ---- Cutting ---- */

static int length_of(const eddy_stmts *list);

static int length_of_stmt(const eddy_stmt *stmt) {
  if (stmt->kind == EDDY_STMT_SECTION) return STATEMENT;
  if (stmt->kind == EDDY_STMT_LET) return LET;
  return STATEMENT + length_of(&stmt->body) + length_of(&stmt->orelse);
}

static int length_of(const eddy_stmts *list) {
  int length = 0;
  EDDY_EACH_STMT(stmt, list) length += length_of_stmt(stmt);
  return length;
}

static bool leaves_its_loop(const eddy_stmt *stmt) {
  if (stmt->kind == EDDY_STMT_BREAK || stmt->kind == EDDY_STMT_CONTINUE) return true;
  if (is_loop(stmt) || stmt->kind == EDDY_STMT_SECTION) return false;
  EDDY_EACH_STMT(inner, &stmt->body) if (leaves_its_loop(inner)) return true;
  EDDY_EACH_STMT(inner, &stmt->orelse) if (leaves_its_loop(inner)) return true;
  return false;
}

static void add_section(splitting *s, eddy_stmts *list, eddy_stmts *run) {
  eddy_stmts body = eddy_take_stmts(run);
  if (length_of(&body) < LEAST_IN_SECTION) {
    EDDY_EACH_STMT(stmt, &body) eddy_link_stmt(list, stmt);
    return;
  }
  eddy_stmt *section = EDDY_NEW(s->lir->arena, eddy_stmt, 1);
  *section =
      (eddy_stmt){EDDY_STMT_SECTION, .value = eddy_int(s->lir, s->section_count++), .body = body};
  eddy_link_stmt(list, section);
}

/* Inner lists go first, so a loop that fits a section stays whole. */
static void cut(splitting *s, eddy_stmts *list) {
  if (length_of(list) <= s->most) return;
  eddy_stmts run = {0}, before = eddy_take_stmts(list);
  int length = 0;
  EDDY_EACH_STMT(stmt, &before) {
    if (stmt->kind != EDDY_STMT_FOR || !stmt->loop.is_vector->value) cut(s, &stmt->body);
    cut(s, &stmt->orelse);
    bool stays = leaves_its_loop(stmt);
    int own = length_of_stmt(stmt);
    if (stays || length + own > s->most) {
      add_section(s, list, &run);
      length = 0;
    }
    eddy_link_stmt(stays ? list : &run, stmt);
    length += stays ? 0 : own;
  }
  add_section(s, list, &run);
}

/* ---- Cells ---- */

static void give_cell(splitting *s, const eddy_var *var) {
  const eddy_stmt *definition = s->definitions[var->id];
  int64_t bytes = 8, alignment = definition->is_aligned ? 64 : 8;
  if (definition->kind == EDDY_STMT_ALLOCATE)
    bytes = definition->value->value * eddy_dtypes[var->type.dtype].size;
  int64_t offset = (s->bytes + alignment - 1) / alignment * alignment;
  ((eddy_var *)var)->cell = offset;
  ((eddy_var *)var)->is_in_cells = definition->kind == EDDY_STMT_ALLOCATE;
  s->bytes = offset + bytes;
}

/* An array that outlives its section may be reached through a pointer of another name, unless it
   is only indexed or lent to a task. */
static void find_cells_in(splitting *s, eddy_expr e, const eddy_stmt *section, bool is_lent) {
  const eddy_var *var = e->var;
  if (var && !var->cell && (s->homes[var->id] != section || (s->outlives[var->id] && !is_lent)))
    give_cell(s, var);
  for (int i = 0; i < e->count; i++)
    find_cells_in(s, e->operands[i], section, is_lent || e->kind == EDDY_EXPR_LOAD);
}

static void find_cells(splitting *s, const eddy_stmts *list, const eddy_stmt *section) {
  EDDY_EACH_STMT(stmt, list) {
    for (int i = 0; i < EDDY_STMT_OPERANDS; i++)
      if (stmt->operands[i])
        find_cells_in(s, stmt->operands[i], section, stmt->kind == EDDY_STMT_CALL);
    if (stmt->var) {
      s->homes[stmt->var->id] = section;
      s->definitions[stmt->var->id] = stmt;
      s->outlives[stmt->var->id] =
          stmt->kind == EDDY_STMT_ALLOCATE && section && list == &section->body;
    }
    find_cells(s, &stmt->body, stmt->kind == EDDY_STMT_SECTION ? stmt : section);
    find_cells(s, &stmt->orelse, section);
  }
}

/* ---- Scalar promotion ---- */

static bool has_section(const eddy_stmts *list) {
  EDDY_EACH_STMT(stmt, list)
  if (stmt->kind == EDDY_STMT_SECTION || has_section(&stmt->body) || has_section(&stmt->orelse))
    return true;
  return false;
}

static eddy_expr hold(void *context, eddy_expr e) {
  splitting *s = context;
  const eddy_var *var = e->var;
  if (!var || !var->cell || var->is_in_cells) return NULL;
  if (!s->held[var->id]) {
    s->held[var->id] = var->role == EDDY_VAR_MUTABLE ? eddy_mutable(s->lir, var->type, e)
                                                     : eddy_let_as(s->lir, var->type, e);
    EDDY_PUSH(s->lir->arena, s->holding, s->held_count, var);
  }
  return s->held[var->id];
}

static void hold_in(splitting *s, eddy_stmt *stmt) {
  eddy_substitute_operands(s->lir, stmt, hold, s);
  EDDY_EACH_STMT(inner, &stmt->body) hold_in(s, inner);
  EDDY_EACH_STMT(inner, &stmt->orelse) hold_in(s, inner);
}

/* A failure skips the stores after the loop, but no handler reads what its try has assigned. */
static void promote(splitting *s, eddy_stmts *list) {
  eddy_stmts before = eddy_take_stmts(list);
  eddy_open(s->lir, list);
  EDDY_EACH_STMT(stmt, &before) {
    if (is_loop(stmt) && !has_section(&stmt->body)) {
      hold_in(s, stmt);
    } else {
      promote(s, &stmt->body);
      promote(s, &stmt->orelse);
    }
    eddy_link_stmt(list, stmt);
    for (int i = 0; i < s->held_count; i++) {
      const eddy_var *var = s->holding[i];
      if (var->role == EDDY_VAR_MUTABLE)
        eddy_assign(s->lir, eddy_use(s->lir, var), s->held[var->id]);
      s->held[var->id] = NULL;
    }
    s->holding = NULL;
    s->held_count = 0;
  }
  eddy_close(s->lir);
}

static void split_function(splitting *s, eddy_stmts *body) {
  if (!s->lir->is_eager && length_of(body) <= LONG_FUNCTION) return;
  cut(s, body);
  s->bytes = CELLS_HEADER;
  find_cells(s, body, NULL);
  promote(s, body);
  eddy_stmts rest = eddy_take_stmts(body);
  eddy_open(s->lir, body);
  eddy_append(s->lir, (eddy_stmt){EDDY_STMT_CELLS, .value = eddy_int(s->lir, s->bytes)});
  eddy_close(s->lir);
  EDDY_EACH_STMT(stmt, &rest) eddy_link_stmt(body, stmt);
  if (!s->lir->slot_count) s->lir->slot_count = 1; /* sections are handed the slots */
}

void eddy_split_functions(eddy_lir *lir) {
  splitting s = {lir,
                 lir->is_eager ? 2 * LEAST_IN_SECTION : MOST_IN_SECTION,
                 .homes = EDDY_NEW(lir->arena, const eddy_stmt *, lir->var_count),
                 .definitions = EDDY_NEW(lir->arena, const eddy_stmt *, lir->var_count),
                 .outlives = EDDY_NEW(lir->arena, bool, lir->var_count),
                 .held = EDDY_NEW(lir->arena, eddy_expr, lir->var_count)};
  eddy_stmts own = {0}, before = eddy_take_stmts(&lir->entry);
  EDDY_EACH_STMT(stmt, &before) {
    if (stmt->kind == EDDY_STMT_ROUTINE) split_function(&s, &stmt->body);
    eddy_link_stmt(stmt->kind == EDDY_STMT_ROUTINE ? &lir->entry : &own, stmt);
  }
  split_function(&s, &own);
  EDDY_EACH_STMT(stmt, &own) eddy_link_stmt(&lir->entry, stmt);
}
