/* The loop IR's verifier: scopes, types, and what may stand in a nest or in a vector loop. It
   guards against eddy's own bugs, since no loop IR comes from outside. */
#include "loops/lir.h"

typedef struct {
  bool in_loop, in_vector_loop, in_versioned, in_nest;
  int nest_start; /* the first level that lies within the nest */
} context;

typedef struct {
  int *levels; /* by variable: the depth of the list that defines it; 0 while it is out of scope */
  bool is_final;
  const char *fault;
} verifier;

static void require(verifier *v, bool holds, const char *fault) {
  if (!holds && !v->fault) v->fault = fault;
}

static bool is_integer(eddy_lir_type type) {
  return type.kind == EDDY_LIR_VALUE && eddy_dtypes[type.dtype].kind != 'f';
}

/* Integers convert to one another, as in C. */
static bool fits(eddy_expr e, eddy_lir_type type) {
  if (eddy_is_known(e)) return type.kind == EDDY_LIR_VALUE || e->value == 0;
  return eddy_same_lir_type(e->type, type) || (is_integer(e->type) && is_integer(type));
}

static void verify_expr(verifier *v, context c, eddy_expr e) {
  for (int i = 0; i < e->count; i++) verify_expr(v, c, e->operands[i]);
  const eddy_expr *in = e->operands;
  switch (e->kind) {
  case EDDY_EXPR_VAR: require(v, v->levels[e->var->id], "a variable is out of scope"); break;
  case EDDY_EXPR_VERSIONED: require(v, c.in_versioned, "a stray versioned expression"); break;
  case EDDY_EXPR_LOAD:
    require(v, in[0]->type.kind == EDDY_LIR_POINTER && is_integer(in[1]->type), "a bad load");
    break;
  case EDDY_EXPR_SELECT:
    require(v, fits(in[1], e->type) && fits(in[2], e->type), "a selection of unlike types");
    break;
  case EDDY_EXPR_SCALAR:
  case EDDY_EXPR_CAST:
    for (int i = 0; i < e->count && e->value != EDDY_FOLD_FORM; i++)
      require(v, fits(in[i], eddy_value_of(e->dtype)), "an operand of the wrong dtype");
    break;
  case EDDY_EXPR_INTRINSIC:
    require(v,
            eddy_intrinsics[e->code].home != (c.in_nest ? EDDY_ONLY_IN_ENTRY : EDDY_ONLY_IN_NEST),
            "an intrinsic is out of place");
    break;
  default: break;
  }
}

static void verify_assignment(verifier *v, context c, const eddy_stmt *stmt) {
  eddy_expr target = stmt->assign.target;
  const eddy_var *var = target->var;
  require(v, var ? var->role == EDDY_VAR_MUTABLE : target->kind == EDDY_EXPR_LOAD,
          "an assignment to what cannot change");
  require(v, !var || v->levels[var->id] >= c.nest_start, "a nest assigns to an outer variable");
  require(v, fits(stmt->assign.value, target->type), "an assignment of the wrong type");
}

static void verify_call(verifier *v, const eddy_stmt *call) {
  eddy_expr arguments = call->task.arguments;
  bool is_fit = arguments->count == call->callee->parameter_count;
  for (int i = 0; is_fit && i < arguments->count; i++)
    is_fit = eddy_same_lir_type(arguments->operands[i]->type, call->callee->parameters[i]->type);
  require(v, is_fit, "a call does not fit its function");
}

/* Returns the context of the statement's own lists, which are at `level`. */
static context verify_stmt(verifier *v, context c, const eddy_stmt *stmt, int level) {
  for (int i = 0; i < EDDY_STMT_OPERANDS; i++)
    if (stmt->operands[i]) verify_expr(v, c, stmt->operands[i]);
  bool is_passing = false;
  switch (stmt->kind) {
  case EDDY_STMT_LET: require(v, fits(stmt->value, stmt->var->type), "a let's type"); break;
  case EDDY_STMT_ASSIGN: verify_assignment(v, c, stmt); break;
  case EDDY_STMT_CALL: verify_call(v, stmt); break;
  case EDDY_STMT_ROUTINE: require(v, level == 2, "a routine within a statement"); break;
  case EDDY_STMT_TRY:
  case EDDY_STMT_ATTEMPT:
  case EDDY_STMT_CHECK: require(v, !c.in_nest && !c.in_vector_loop, "a stray check"); break;
  case EDDY_STMT_BREAK:
  case EDDY_STMT_CONTINUE: require(v, c.in_loop && !c.in_vector_loop, "a stray exit"); break;
  case EDDY_STMT_FOR:
    c.in_loop = true;
    c.in_vector_loop |= !eddy_is_exactly(stmt->loop.is_vector, 0);
    break;
  case EDDY_STMT_REPEAT: c.in_loop = true; break;
  case EDDY_STMT_SECTION: c.in_loop = false; break;
  case EDDY_STMT_TRIPS: is_passing = c.in_loop = true; break;
  case EDDY_STMT_VERSIONED: is_passing = c.in_versioned = true; break;
  case EDDY_STMT_GUARD: require(v, c.in_versioned, "a stray guard"); break;
  case EDDY_STMT_NEST:
    require(v, !c.in_nest, "a nest within a nest");
    c = (context){.in_versioned = c.in_versioned, .in_nest = true, .nest_start = level};
    is_passing = true;
    break;
  default: break;
  }
  require(v, !(is_passing && v->is_final), "the passes have left a statement that C lacks");
  return c;
}

/* A variable that has a cell outlives its section. */
static void end_scope(verifier *v, const eddy_stmts *list, bool keeps_cells) {
  EDDY_EACH_STMT(stmt, list) {
    if (stmt->var && !(keeps_cells && stmt->var->cell)) v->levels[stmt->var->id] = 0;
    if (stmt->kind == EDDY_STMT_SECTION) end_scope(v, &stmt->body, keeps_cells);
  }
}

static void verify_list(verifier *v, context c, const eddy_stmts *list, int level,
                        bool is_section) {
  EDDY_EACH_STMT(stmt, list) {
    context inner = verify_stmt(v, c, stmt, level + 1);
    require(v, !stmt->var || !v->levels[stmt->var->id], "a variable is defined twice");
    if (stmt->var) v->levels[stmt->var->id] = level;
    verify_list(v, inner, &stmt->body, level + 1, stmt->kind == EDDY_STMT_SECTION);
    verify_list(v, inner, &stmt->orelse, level + 1, false);
    if (stmt->var && stmt->var->role == EDDY_VAR_COUNTER) v->levels[stmt->var->id] = 0;
  }
  end_scope(v, list, is_section);
}

eddy_status eddy_lir_verify(eddy_lir *lir, bool is_final) {
  verifier v = {EDDY_NEW(lir->arena, int, lir->var_count), is_final, NULL};
  for (const eddy_function *f = lir->functions; f; f = f->next) {
    for (int i = 0; i < f->parameter_count; i++) v.levels[f->parameters[i]->id] = 1;
    verify_list(&v, (context){.in_nest = true}, &f->body, 1, false);
    for (int i = 0; i < f->parameter_count; i++) v.levels[f->parameters[i]->id] = 0;
  }
  verify_list(&v, (context){0}, &lir->entry, 1, false);
  return v.fault ? eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE, "%s", v.fault) : EDDY_OK;
}
