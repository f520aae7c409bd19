/* Statements and functions in C's syntax, written in the macros of runtime/generated.h. */
#include "emit/c.h"

#include "emit/effort.h"
#include "emit/units.h"

enum { MOST_INDENT = 40 };

static void indent(eddy_emitter *e, int depth) {
  EDDY_PUT(e, "%*s", 2 * (depth < MOST_INDENT ? depth : MOST_INDENT), "");
}

static void emit_operands(eddy_emitter *e, const char *template, const eddy_stmt *stmt) {
  eddy_emit_template(e, template, stmt->operands, EDDY_STMT_OPERANDS);
}

static void emit_list(eddy_emitter *e, const eddy_stmts *list, int depth);

static void emit_block(eddy_emitter *e, const eddy_stmts *list, int depth) {
  EDDY_PUT(e, " {\n");
  emit_list(e, list, depth + 1);
  indent(e, depth);
  EDDY_PUT(e, "}");
}

static void emit_memory(eddy_emitter *e, const eddy_stmt *stmt) {
  bool is_table = stmt->kind == EDDY_STMT_TABLE;
  EDDY_PUT(e, "%s%s ", is_table ? "static const " : "", eddy_dtypes[stmt->var->type.dtype].c_type);
  eddy_print_var(stmt->var, e->out);
  emit_operands(e, is_table ? "[] = $0;" : stmt->is_aligned ? "[$0] EDDY_ALIGNED;" : "[$0];", stmt);
  if (!stmt->var->cell) return;
  EDDY_PUT(e, " ");
  eddy_emit_declarator(e, stmt->var);
  EDDY_PUT(e, " = (void *)");
  eddy_print_var(stmt->var, e->out);
  EDDY_PUT(e, ";");
}

static void emit_check(eddy_emitter *e, const eddy_stmt *stmt) {
#define AS_NAME(id, ...) #id,
  static const char *const problems[] = {EDDY_PROBLEMS(AS_NAME)};
#undef AS_NAME
  bool is_plain = e->function->is_glue && eddy_is_exactly(stmt->check.a, 0) &&
                  eddy_is_exactly(stmt->check.b, 0);
  emit_operands(e, is_plain ? "EDDY_REQUIRE($0, " : "EDDY_ENSURE($0, ", stmt);
  EDDY_PUT(e, "%d, %s", stmt->site, problems[stmt->problem]);
  emit_operands(e, is_plain ? ");" : ", $1, $2);", stmt);
}

static void emit_for(eddy_emitter *e, const eddy_stmt *stmt, int depth) {
  if (stmt->loop.is_vector->value)
    emit_operands(e, stmt->loop.gathered ? "EDDY_SIMD_OR($4) " : "EDDY_SIMD ", stmt);
  struct eddy_expr_node counter = {EDDY_EXPR_VAR, .var = stmt->var};
  eddy_expr parts[] = {&counter, stmt->loop.begin, stmt->loop.end, stmt->loop.step};
  EDDY_PUT(e, "for (");
  eddy_emit_declarator(e, stmt->var);
  eddy_emit_template(e, " = $1; $0 < #2; $0 += $3)", parts, 4);
  emit_block(e, &stmt->body, depth);
}

static void note_callee(eddy_emitter *e, const eddy_definition *callee) {
  EDDY_PUSH(e->lir->arena, e->function->callees, e->function->callee_count, callee);
}

static void emit_call(eddy_emitter *e, const eddy_stmt *stmt, int depth) {
  int number = stmt->callee->number;
  note_callee(e, e->definitions[number]); /* the tasks come first */
  EDDY_PUT(e, "{\n");
  indent(e, depth + 1);
  EDDY_PUT(e, "struct task_%d context = ", number);
  eddy_emit_expr(e, stmt->task.arguments);
  EDDY_PUT(e, ";\n");
  indent(e, depth + 1);
  eddy_expr sharing[] = {stmt->task.parts, stmt->task.is_large, stmt->task.pieces};
  if (stmt->task.parts) {
    EDDY_PUT(e, "EDDY_SHARE(task_%d, &context, ", number);
    eddy_emit_template(e, "$*);\n", sharing, 3);
  } else {
    EDDY_PUT(e, "task_%d(&context, 0, 0, 0);\n", number);
  }
  indent(e, depth);
  EDDY_PUT(e, "}");
}

static void emit_try(eddy_emitter *e, const eddy_stmt *stmt, int depth) {
  int outer = e->handler, own = e->handler = ++e->handler_count;
  EDDY_PUT(e, "if (1)");
  emit_block(e, &stmt->body, depth);
  e->handler = outer;
  EDDY_PUT(e, " else handler_%d:", own);
  emit_block(e, &stmt->orelse, depth);
}

static void emit_passing_on(eddy_emitter *e, int depth) {
  indent(e, depth + 1);
  if (e->handler)
    EDDY_PUT(e, "EDDY_THROW(failure, handler_%d);\n", e->handler);
  else
    EDDY_PUT(e, "return failure;\n");
  indent(e, depth);
  EDDY_PUT(e, "}");
}

static void emit_attempt(eddy_emitter *e, const eddy_stmt *stmt, int depth) {
  emit_operands(e, "for (eddy_status failure = $0; EDDY_RARELY(failure);) {\n", stmt);
  emit_list(e, &stmt->body, depth + 1);
  emit_passing_on(e, depth);
}

/* Its head is to be printed next. */
static void begin_definition(eddy_emitter *e, const eddy_stmts *body) {
  eddy_text empty = {.arena = e->lir->arena};
  e->function = EDDY_NEW(e->lir->arena, eddy_definition, 1);
  *e->function = (eddy_definition){empty, empty, empty, .effort = eddy_effort_for(body)};
  e->out = &e->function->head;
  e->handler = 0;
}

static void begin_body(eddy_emitter *e) {
  e->out = &e->function->body;
  EDDY_PUT(e, " {\n");
}

static void end_definition(eddy_emitter *e) {
  EDDY_PUT(e, "}\n%s", e->function->is_entry ? "" : "\n");
  e->function->number = e->definition_count;
  EDDY_PUSH(e->lir->arena, e->definitions, e->definition_count, e->function);
}

static void emit_section(eddy_emitter *e, const eddy_stmt *stmt, int depth) {
  eddy_emitter outer = *e;
  begin_definition(e, &stmt->body);
  e->function->is_glue = eddy_is_glue(&stmt->body);
  EDDY_PUT(e, "%s", e->function->is_glue ? "EDDY_HASTY " : "");
  emit_operands(e, "EDDY_SECTION(section_$0)", stmt);
  begin_body(e);
  EDDY_PUT(e, "  EDDY_BEGIN_SECTION();\n");
  emit_list(e, &stmt->body, 1);
  EDDY_PUT(e, "  run->fuel = fuel;\n  return EDDY_OK;\n");
  end_definition(e);

  const eddy_definition *section = e->function;
  e->function = outer.function;
  e->out = outer.out;
  e->handler = outer.handler;
  note_callee(e, section);
  emit_operands(e, "for (eddy_status failure = EDDY_ENTER(section_$0); EDDY_RARELY(failure);) {\n",
                stmt);
  emit_passing_on(e, depth);
}

static void emit_stmt(eddy_emitter *e, const eddy_stmt *stmt, int depth) {
  switch (stmt->kind) {
  case EDDY_STMT_LET:
    eddy_emit_declarator(e, stmt->var);
    emit_operands(e, " = $0;", stmt);
    break;
  case EDDY_STMT_ALLOCATE:
  case EDDY_STMT_TABLE: emit_memory(e, stmt); break;
  case EDDY_STMT_ASSIGN: emit_operands(e, "$0 = $1;", stmt); break;
  case EDDY_STMT_TRY: emit_try(e, stmt, depth); break;
  case EDDY_STMT_ATTEMPT: emit_attempt(e, stmt, depth); break;
  case EDDY_STMT_DO:
    if (stmt->value->code == EDDY_IN_POLL && e->handler)
      EDDY_PUT(e, "EDDY_POLL_WITHIN(handler_%d);", e->handler);
    else
      emit_operands(e, "$0;", stmt);
    if (stmt->value->code == EDDY_IN_KERNEL)
      EDDY_PUT(e, " /* %s */", eddy_ops[e->lir->sites[stmt->value->operands[0]->value]->op].name);
    break;
  case EDDY_STMT_CHECK: emit_check(e, stmt); break;
  case EDDY_STMT_IF:
    emit_operands(e, stmt->is_rare ? "if (EDDY_RARELY($0))" : "if ($0)", stmt);
    emit_block(e, &stmt->body, depth);
    if (!stmt->orelse.first) break;
    EDDY_PUT(e, " else");
    emit_block(e, &stmt->orelse, depth);
    break;
  case EDDY_STMT_FOR: emit_for(e, stmt, depth); break;
  case EDDY_STMT_REPEAT:
    EDDY_PUT(e, "for (;;)");
    emit_block(e, &stmt->body, depth);
    break;
  case EDDY_STMT_BREAK: EDDY_PUT(e, "break;"); break;
  case EDDY_STMT_CONTINUE: EDDY_PUT(e, "continue;"); break;
  case EDDY_STMT_CALL: emit_call(e, stmt, depth); break;
  case EDDY_STMT_SECTION: emit_section(e, stmt, depth); break;
  case EDDY_STMT_CELLS:
    emit_operands(e,
                  e->function->is_entry ? "EDDY_CELLS($0, arguments, results, 0, 0);"
                                        : "EDDY_CELLS($0, 0, 0, frame, depth);",
                  stmt);
    break;
  default: break; /* the verifier has seen that the passes removed the others */
  }
}

static void emit_list(eddy_emitter *e, const eddy_stmts *list, int depth) {
  EDDY_EACH_STMT(stmt, list) {
    if (stmt->kind == EDDY_STMT_ROUTINE || (stmt->kind == EDDY_STMT_ALLOCATE && stmt->var->cell))
      continue;
    if (stmt->line) {
      indent(e, depth);
      EDDY_PUT(e, "/* The %s at line %d of the source */\n",
               stmt->kind == EDDY_STMT_IF ? "branch" : "loop", stmt->line);
    }
    indent(e, depth);
    emit_stmt(e, stmt, depth);
    EDDY_PUT(e, "\n");
  }
}

static void emit_task(eddy_emitter *e, const eddy_function *function) {
  int number = function->number;
  begin_definition(e, &function->body);
  EDDY_PUT(e, "EDDY_TASK task_%d(void *context, int part, int64_t begin, int64_t end)", number);
  e->out = &e->function->type;
  EDDY_PUT(e, "struct task_%d {%s", number, function->parameter_count ? "" : " char unused;");
  for (int i = 0; i < function->parameter_count; i++) {
    EDDY_PUT(e, " ");
    eddy_emit_declarator(e, function->parameters[i]);
    EDDY_PUT(e, ";");
  }
  EDDY_PUT(e, " };\n");
  begin_body(e);
  EDDY_PUT(e, "  const struct task_%d *in = context;\n", number);
  for (int i = 0; i < function->parameter_count; i++) {
    indent(e, 1);
    eddy_emit_declarator(e, function->parameters[i]);
    EDDY_PUT(e, " = in->");
    eddy_print_var(function->parameters[i], e->out);
    EDDY_PUT(e, ";\n");
  }
  emit_list(e, &function->body, 1);
  end_definition(e);
}

static void emit_routine(eddy_emitter *e, const eddy_stmt *routine) {
  begin_definition(e, &routine->body);
  e->function->is_routine = true;
  emit_operands(e, "EDDY_ROUTINE(routine_$0)", routine);
  begin_body(e);
  EDDY_PUT(e, "  int64_t fuel = run->fuel;\n  eddy_slot *slots = at[0];\n");
  emit_list(e, &routine->body, 1);
  EDDY_PUT(e, "  run->fuel = fuel;\n  return EDDY_OK;\n");
  end_definition(e);
}

static void emit_entry(eddy_emitter *e, const char *name) {
  bool has_routines = false;
  EDDY_EACH_STMT(stmt, &e->lir->entry) {
    if (stmt->kind != EDDY_STMT_ROUTINE) break;
    emit_routine(e, stmt);
    has_routines = true;
  }
  int slots = e->lir->slot_count;
  begin_definition(e, &e->lir->entry);
  e->function->is_entry = true;
  EDDY_PUT(e,
           "eddy_status %s(eddy_run *run, const eddy_site *sites,\n"
           "    const eddy_slot *arguments, eddy_slot *results)",
           name);
  begin_body(e);
  EDDY_PUT(e, "  int64_t fuel = EDDY_FUEL;\n%s", has_routines ? "  int64_t depth = 0;\n" : "");
  if (slots)
    EDDY_PUT(e,
             "  eddy_slot slots[%d], *at[%d];\n"
             "  for (int i = 0; i < %d; i++) at[i] = slots + i;\n",
             slots, slots, slots);
  emit_list(e, &e->lir->entry, 1);
  EDDY_PUT(e, "  run->work += EDDY_FUEL - fuel;\n  return EDDY_OK;\n");
  end_definition(e);
}

int eddy_emit_c(const eddy_lir *lir, const char *entry_name, int most_units, eddy_text *out_code,
                eddy_text **out_units) {
  eddy_emitter e = {.lir = lir};
  for (const eddy_function *f = lir->functions; f; f = f->next) emit_task(&e, f);
  emit_entry(&e, entry_name);
  eddy_emit_unit(lir, e.definitions, e.definition_count, EDDY_WHOLE, out_code);
  int count = eddy_assign_units(e.definitions, e.definition_count, most_units);
  if (count == 1) return 0;
  *out_units = EDDY_NEW(out_code->arena, eddy_text, count);
  for (int i = 0; i < count; i++) {
    (*out_units)[i].arena = out_code->arena;
    eddy_emit_unit(lir, e.definitions, e.definition_count, i, *out_units + i);
  }
  return count;
}
