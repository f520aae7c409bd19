/* Outlining by closure conversion: a nest becomes a function of its free variables, and equal
   functions are merged. Threads need a function; it also keeps the entry small, and lets the layers
   of an unrolled model share their code, both of which save the C compiler time. A nest that is not
   to be outlined is spliced in. */
#include "loops/passes.h"

typedef struct {
  eddy_lir *lir;
  eddy_expr *own;                 /* by variable: its stand-in, if... */
  const eddy_function **known_in; /* ...this is the function in hand */
  eddy_expr *bases;               /* by variable: the pointer that it is one past, or NULL */
  eddy_function *function, **last;
  eddy_expr *arguments;
  int number_count, function_count;
} outlining;

/* Variables are numbered as they are met, so that equal nests give equal functions. */
static const eddy_var *renumber(outlining *o, const eddy_var *outer, eddy_var_role role) {
  eddy_var *var = eddy_new_var(o->lir, outer->type, role);
  var->number = o->number_count++;
  o->known_in[outer->id] = o->function;
  o->own[outer->id] = eddy_use(o->lir, var);
  return var;
}

/* Such as the imaginary parts of an array. The C compiler loads and stores interleaved columns as
   whole vectors only if it sees that they have one base. */
static bool is_next_to_a_base(eddy_expr pointer) {
  if (pointer->type.kind != EDDY_LIR_POINTER || pointer->kind != EDDY_EXPR_OPERATOR ||
      pointer->code != EDDY_PLUS)
    return false;
  const eddy_var *base = pointer->operands[0]->var;
  return base && base->role != EDDY_VAR_MUTABLE && eddy_is_exactly(pointer->operands[1], 1);
}

static eddy_expr localise(void *context, eddy_expr e) {
  outlining *o = context;
  if (!e->var) return NULL;
  if (o->known_in[e->var->id] != o->function) {
    eddy_expr base = o->bases[e->var->id];
    if (base) return eddy_plus(o->lir, localise(o, base), eddy_int(o->lir, 1));
    int count = o->function->parameter_count;
    EDDY_PUSH(o->lir->arena, o->arguments, count, e);
    EDDY_PUSH(o->lir->arena, o->function->parameters, o->function->parameter_count,
              renumber(o, e->var, EDDY_VAR_LET));
  }
  return o->own[e->var->id];
}

static void localise_in(outlining *o, const eddy_stmts *list) {
  EDDY_EACH_STMT(stmt, list) {
    eddy_substitute_operands(o->lir, stmt, localise, o);
    if (stmt->var) stmt->var = renumber(o, stmt->var, stmt->var->role);
    localise_in(o, &stmt->body);
    localise_in(o, &stmt->orelse);
  }
}

static bool is_like_var(const eddy_var *a, const eddy_var *b) {
  if (!a || !b) return a == b;
  return a->number == b->number && a->role == b->role && eddy_same_lir_type(a->type, b->type);
}

static bool is_like_expr(eddy_expr a, eddy_expr b) {
  if (!a || !b) return a == b;
  bool is_like = a->kind == b->kind && a->code == b->code && a->value == b->value &&
                 a->count == b->count && a->dtype == b->dtype &&
                 eddy_same_lir_type(a->type, b->type) && is_like_var(a->var, b->var);
  for (int i = 0; is_like && i < a->count; i++)
    is_like = is_like_expr(a->operands[i], b->operands[i]);
  return is_like;
}

static bool is_like_code(const eddy_stmt *a, const eddy_stmt *b) {
  for (; a && b; a = a->next, b = b->next) {
    bool is_like = a->kind == b->kind && a->is_rare == b->is_rare && is_like_var(a->var, b->var);
    for (int i = 0; is_like && i < EDDY_STMT_OPERANDS; i++)
      is_like = is_like_expr(a->operands[i], b->operands[i]);
    if (!is_like || !is_like_code(a->body.first, b->body.first) ||
        !is_like_code(a->orelse.first, b->orelse.first))
      return false;
  }
  return a == b;
}

static const eddy_function *merge_or_add(outlining *o, eddy_function *function) {
  for (const eddy_function *known = o->lir->functions; known; known = known->next)
    if (known->parameter_count == function->parameter_count &&
        is_like_code(known->body.first, function->body.first))
      return known;
  function->number = o->function_count++;
  *o->last = function;
  o->last = &function->next;
  return function;
}

static void outline(outlining *o, eddy_stmt *nest) {
  o->function = EDDY_NEW(o->lir->arena, eddy_function, 1);
  o->function->body = eddy_take_stmts(&nest->body);
  o->arguments = NULL;
  o->number_count = 0;
  localise_in(o, &o->function->body);
  nest->kind = EDDY_STMT_CALL;
  nest->task.is_outlined = NULL;
  nest->task.arguments = eddy_tuple(o->lir, o->arguments, o->function->parameter_count);
  nest->callee = merge_or_add(o, o->function);
}

static void outline_in(outlining *o, eddy_stmts *list) {
  eddy_stmts before = eddy_take_stmts(list);
  EDDY_EACH_STMT(stmt, &before) {
    if (stmt->kind == EDDY_STMT_NEST && !stmt->task.is_outlined->value) {
      EDDY_EACH_STMT(inner, &stmt->body) eddy_link_stmt(list, inner);
      continue;
    }
    if (stmt->kind == EDDY_STMT_LET && stmt->var->role == EDDY_VAR_LET &&
        is_next_to_a_base(stmt->value))
      o->bases[stmt->var->id] = stmt->value->operands[0];
    if (stmt->kind == EDDY_STMT_NEST) outline(o, stmt);
    outline_in(o, &stmt->body);
    outline_in(o, &stmt->orelse);
    eddy_link_stmt(list, stmt);
  }
}

void eddy_outline_nests(eddy_lir *lir) {
  outlining o = {lir, EDDY_NEW(lir->arena, eddy_expr, lir->var_count),
                 EDDY_NEW(lir->arena, const eddy_function *, lir->var_count),
                 EDDY_NEW(lir->arena, eddy_expr, lir->var_count), .last = &lir->functions};
  outline_in(&o, &lir->entry);
}
