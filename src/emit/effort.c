/* A cost model of the C compiler, fitted to GCC. It only has to be good enough to balance units. */
#include "emit/effort.h"

enum {
  FUNCTION = 1500,
  STATEMENT = 250,
  LOOP = 1500,
  VECTOR_LOOP = 3000,
  PRODUCT = 35000,
  SERIES = 6000
};

static bool is_apart(const eddy_stmt *stmt) {
  return stmt->kind == EDDY_STMT_SECTION || stmt->kind == EDDY_STMT_ROUTINE;
}

static int64_t effort_of(eddy_expr e) {
  int64_t effort = 0;
  if (e->kind == EDDY_EXPR_INTRINSIC &&
      (e->code == EDDY_IN_SMALL_MATMUL || e->code == EDDY_IN_SMALL_SOLVE))
    effort = PRODUCT;
  if (e->kind == EDDY_EXPR_SCALAR && eddy_ops[e->code].cost >= EDDY_FUNCTION_COST) effort = SERIES;
  for (int i = 0; i < e->count; i++) effort += effort_of(e->operands[i]);
  return effort;
}

static int64_t effort_in(const eddy_stmts *list) {
  int64_t effort = 0;
  EDDY_EACH_STMT(stmt, list) {
    effort += stmt->kind != EDDY_STMT_FOR   ? STATEMENT
              : stmt->loop.is_vector->value ? VECTOR_LOOP
                                            : LOOP;
    if (is_apart(stmt)) continue;
    for (int i = 0; i < EDDY_STMT_OPERANDS; i++)
      if (stmt->operands[i]) effort += effort_of(stmt->operands[i]);
    effort += effort_in(&stmt->body) + effort_in(&stmt->orelse);
  }
  return effort;
}

int64_t eddy_effort_for(const eddy_stmts *body) { return FUNCTION + effort_in(body); }

typedef struct {
  int loops, lets, others;
} census;

static void count_in(const eddy_stmts *list, census *c) {
  EDDY_EACH_STMT(stmt, list) {
    c->loops += stmt->kind == EDDY_STMT_FOR;
    ++*(stmt->kind == EDDY_STMT_LET || stmt->kind == EDDY_STMT_ASSIGN ? &c->lets : &c->others);
    if (is_apart(stmt)) continue;
    count_in(&stmt->body, c);
    count_in(&stmt->orelse, c);
  }
}

/* Loops and long runs of arithmetic are not. */
bool eddy_is_glue(const eddy_stmts *body) {
  census c = {0};
  count_in(body, &c);
  return !c.loops && c.lets <= 8 * c.others;
}
