/* The loop IR as text, for people and for golden tests. Nothing reads it back. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "ir/literal.h"
#include "loops/lir.h"

typedef struct {
  const eddy_lir *lir;
  eddy_text *out;
} printer;

#define PUT(p, ...) eddy_text_printf((p)->out, __VA_ARGS__)

void eddy_print_var(const eddy_var *var, eddy_text *out_text) {
  static const char by_kind[] = {
      [EDDY_LIR_VALUE] = 'v',  [EDDY_LIR_POINTER] = 'p', [EDDY_LIR_BUFFER] = 'b',
      [EDDY_LIR_LIST] = 'l',   [EDDY_LIR_ARRAY] = 'd',   [EDDY_LIR_RUN] = 'r',
      [EDDY_LIR_ADDRESS] = 's'};
  bool is_index = eddy_same_lir_type(var->type, eddy_value_of(EDDY_I64));
  eddy_text_printf(out_text, "%c%d",
                   var->role == EDDY_VAR_COUNTER  ? 'i'
                   : var->role == EDDY_VAR_MEMORY ? 'a'
                   : is_index                     ? 'n'
                                                  : by_kind[var->type.kind],
                   var->number);
}

const char *eddy_digits_of(eddy_arena *arena, eddy_expr constant) {
  eddy_slot slot = {.i64 = constant->value};
  if (eddy_is_known(constant)) return eddy_arena_printf(arena, "%" PRId64, slot.i64);
  if (constant->dtype == EDDY_U64) return eddy_arena_printf(arena, "%" PRIu64, slot.u64);
  bool is_single = constant->dtype == EDDY_F32;
  double value = is_single ? slot.f32 : slot.f64;
  if (!isfinite(value)) return NULL;
  char *digits = eddy_arena_printf(arena, "%.*g", is_single ? 9 : 17, value);
  char *point = strchr(digits, ','); /* as the locale may have it */
  if (point) *point = '.';
  return strpbrk(digits, ".e") ? digits : eddy_arena_printf(arena, "%s.0", digits);
}

static void print_expr(const printer *p, eddy_expr e, bool is_inner);

static void print_operands(const printer *p, eddy_expr e) {
  for (int i = 0; i < e->count; i++) {
    PUT(p, "%s", i ? ", " : "");
    print_expr(p, e->operands[i], false);
  }
}

static void print_constant(const printer *p, eddy_expr e) {
  const char *digits = eddy_digits_of(p->out->arena, e);
  eddy_slot slot = {.i64 = e->value};
  if (eddy_is_known(e))
    eddy_print_element(EDDY_I64, &e->value, p->out);
  else if (digits)
    PUT(p, "%s", digits);
  else
    PUT(p, "%f", e->dtype == EDDY_F32 ? slot.f32 : slot.f64);
}

static void print_operator(const printer *p, eddy_expr e, bool is_inner) {
  const char *symbol = eddy_operators[e->code].symbol;
  bool needs_parentheses = is_inner && e->count > 1;
  PUT(p, "%s", needs_parentheses ? "(" : e->count > 1 ? "" : symbol);
  print_expr(p, e->operands[0], true);
  if (e->count > 1) {
    PUT(p, " %s ", symbol);
    print_expr(p, e->operands[1], true);
  }
  PUT(p, "%s", needs_parentheses ? ")" : "");
}

static void print_expr(const printer *p, eddy_expr e, bool is_inner) {
  static const char *const forms[] = {"", "lane_", "running_", "fold_", "single_", "near_"};
  switch (e->kind) {
  case EDDY_EXPR_INT:
  case EDDY_EXPR_LITERAL: print_constant(p, e); return;
  case EDDY_EXPR_VAR: eddy_print_var(e->var, p->out); return;
  case EDDY_EXPR_OPERATOR: print_operator(p, e, is_inner); return;
  case EDDY_EXPR_LOAD:
    print_expr(p, e->operands[0], true);
    PUT(p, "[");
    print_expr(p, e->operands[1], false);
    PUT(p, "]");
    return;
  case EDDY_EXPR_SCALAR: PUT(p, "%s%s", forms[e->value], eddy_ops[e->code].name); break;
  case EDDY_EXPR_CAST: PUT(p, "%s", eddy_dtypes[e->type.dtype].suffix); break;
  case EDDY_EXPR_SELECT: PUT(p, "select"); break;
  case EDDY_EXPR_INTRINSIC: PUT(p, "%s", eddy_intrinsics[e->code].name); break;
  case EDDY_EXPR_VERSIONED: PUT(p, "versioned"); break;
  case EDDY_EXPR_TUPLE: break;
  }
  PUT(p, "(");
  if (e->kind == EDDY_EXPR_INTRINSIC && e->code == EDDY_IN_KERNEL)
    PUT(p, "%s", eddy_ops[p->lir->sites[e->operands[0]->value]->op].name);
  else
    print_operands(p, e);
  PUT(p, ")");
}

/* Prints a piece of text and then an expression, unless that is NULL. */
static void print_after(const printer *p, const char *text, eddy_expr e) {
  if (!e) return;
  PUT(p, "%s", text);
  print_expr(p, e, false);
}

static void print_definition(const printer *p, const char *keyword, const eddy_var *var) {
  static const char *const kinds[] = {[EDDY_LIR_BUFFER] = "buffer",
                                      [EDDY_LIR_LIST] = "list",
                                      [EDDY_LIR_ARRAY] = "array",
                                      [EDDY_LIR_RUN] = "run",
                                      [EDDY_LIR_ADDRESS] = "address"};
  PUT(p, "%s", keyword);
  eddy_print_var(var, p->out);
  if (kinds[var->type.kind])
    PUT(p, ": %s", kinds[var->type.kind]);
  else
    PUT(p, ": %s%s", eddy_dtypes[var->type.dtype].suffix,
        var->type.kind == EDDY_LIR_POINTER ? "*" : "");
}

static void print_for(const printer *p, const eddy_stmt *stmt) {
  eddy_expr is_vector = stmt->loop.is_vector;
  PUT(p, "%sfor ", eddy_is_exactly(is_vector, 1) ? "vector " : "");
  eddy_print_var(stmt->var, p->out);
  print_after(p, " in ", stmt->loop.begin);
  print_after(p, " .. ", stmt->loop.end);
  print_after(p, " by ", eddy_is_exactly(stmt->loop.step, 1) ? NULL : stmt->loop.step);
  print_after(p, " vector if ", eddy_is_known(is_vector) ? NULL : is_vector);
  print_after(p, " gathering ", stmt->loop.gathered);
}

static void print_task(const printer *p, const eddy_stmt *stmt) {
  PUT(p, "%s", stmt->task.parts ? "parallel " : "");
  if (stmt->callee)
    PUT(p, "call task_%d", stmt->callee->number);
  else
    PUT(p, "nest");
  print_after(p, "", stmt->task.arguments);
  print_after(p, " outlined if ", stmt->task.is_outlined);
  print_after(p, " over ", stmt->task.pieces);
  print_after(p, " if ", stmt->task.is_large);
  print_after(p, " into ", stmt->task.parts);
}

static void print_head(const printer *p, const eddy_stmt *stmt) {
#define AS_NAME(id, ...) #id,
  static const char *const problems[] = {EDDY_PROBLEMS(AS_NAME)};
#undef AS_NAME
  switch (stmt->kind) {
  case EDDY_STMT_LET:
  case EDDY_STMT_ALLOCATE:
  case EDDY_STMT_TABLE:
    print_definition(p, stmt->var->role == EDDY_VAR_MUTABLE ? "var " : "let ", stmt->var);
    print_after(p,
                stmt->kind == EDDY_STMT_LET     ? " = "
                : stmt->kind == EDDY_STMT_TABLE ? " = table "
                                                : " = stack ",
                stmt->value);
    break;
  case EDDY_STMT_ASSIGN:
    print_after(p, "", stmt->assign.target);
    print_after(p, " = ", stmt->assign.value);
    break;
  case EDDY_STMT_DO: print_after(p, "", stmt->value); break;
  case EDDY_STMT_CHECK:
    print_after(p, "check ", stmt->check.holds);
    PUT(p, " else %s", problems[stmt->problem]);
    break;
  case EDDY_STMT_IF: print_after(p, stmt->is_rare ? "rarely if " : "if ", stmt->value); break;
  case EDDY_STMT_FOR: print_for(p, stmt); break;
  case EDDY_STMT_TRY: PUT(p, "try"); break;
  case EDDY_STMT_ATTEMPT: print_after(p, "attempt ", stmt->value); break;
  case EDDY_STMT_ROUTINE: print_after(p, "routine ", stmt->value); break;
  case EDDY_STMT_CELLS: print_after(p, "cells ", stmt->value); break;
  case EDDY_STMT_SECTION: print_after(p, "section ", stmt->value); break;
  case EDDY_STMT_REPEAT: PUT(p, "repeat"); break;
  case EDDY_STMT_BREAK: PUT(p, "break"); break;
  case EDDY_STMT_CONTINUE: PUT(p, "continue"); break;
  case EDDY_STMT_VERSIONED: PUT(p, "versioned"); break;
  case EDDY_STMT_GUARD: print_after(p, "guard ", stmt->value); break;
  case EDDY_STMT_TRIPS:
    PUT(p, "trips ");
    eddy_print_var(stmt->var, p->out);
    print_after(p, " below ", stmt->trips.limit);
    print_after(p, " brief if ", stmt->trips.is_brief);
    break;
  case EDDY_STMT_NEST:
  case EDDY_STMT_CALL: print_task(p, stmt); break;
  }
}

static void print_list(const printer *p, const eddy_stmts *list, int depth) {
  EDDY_EACH_STMT(stmt, list) {
    PUT(p, "%*s", 2 * depth, "");
    print_head(p, stmt);
    PUT(p, "%s\n", stmt->body.first || stmt->orelse.first ? ":" : "");
    print_list(p, &stmt->body, depth + 1);
    if (stmt->orelse.first) PUT(p, "%*selse:\n", 2 * depth, "");
    print_list(p, &stmt->orelse, depth + 1);
  }
}

void eddy_lir_print(const eddy_lir *lir, eddy_text *out_text) {
  const printer p = {lir, out_text};
  for (const eddy_function *f = lir->functions; f; f = f->next) {
    PUT(&p, "task_%d(", f->number);
    for (int i = 0; i < f->parameter_count; i++)
      print_definition(&p, i ? ", " : "", f->parameters[i]);
    PUT(&p, "):\n");
    print_list(&p, &f->body, 1);
  }
  PUT(&p, "entry:\n");
  print_list(&p, &lir->entry, 1);
}
