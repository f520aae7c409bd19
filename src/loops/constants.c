/* Function merging over constants, for long programs. Sizes so large that the C compiler gains
   nothing from knowing them become parameters of their nests, so that outlining finds more of those
   equal. Interprocedural constant propagation then puts back each on which all calls agree. */
#include "loops/passes.h"

enum {
  MANY_TRIPS = 32,
  MANY_VECTOR_TRIPS = 256,
  LARGE_SIDE = 16, /* of a product, or a stride of one */
  WIDE_ROW = 1024, /* bytes of a product's result; a narrower row has tiles made to fit */
};

/* ---- Abstraction ---- */

static eddy_expr named_if(eddy_lir *lir, eddy_expr e, int64_t least, eddy_dtype dtype) {
  return eddy_is_known(e) && e->value >= least ? eddy_let_as(lir, eddy_value_of(dtype), e) : e;
}

/* runtime/small_matrices.h takes an unsigned operand for a large one. */
static eddy_expr abstract_product(eddy_lir *lir, eddy_expr product) {
  enum { M, K, N, COUNT = 10 };
  eddy_expr operands[COUNT];
  for (int i = M; i <= N; i++)
    if (!eddy_is_known(product->operands[i]) || product->operands[i]->value < LARGE_SIDE)
      return product;
  int64_t wide = WIDE_ROW / eddy_dtypes[product->dtype].size;
  for (int i = 0; i < COUNT; i++)
    operands[i] = named_if(lir, product->operands[i], i == N ? wide : LARGE_SIDE, EDDY_U64);
  return eddy_rebuild(lir, product, operands);
}

static eddy_expr abstract_call(void *context, eddy_expr e) {
  if (e->kind != EDDY_EXPR_INTRINSIC) return NULL;
  if (e->code == EDDY_IN_SMALL_MATMUL) return abstract_product(context, e);
  if (e->code != EDDY_IN_LEAST || eddy_is_known(e->operands[0])) return NULL;
  return EDDY_CALL_OF(context, LEAST, e->operands[0],
                      named_if(context, e->operands[1], MANY_VECTOR_TRIPS, EDDY_I64));
}

static eddy_expr abstract_stride(void *context, eddy_expr e) {
  if (e->kind != EDDY_EXPR_OPERATOR || e->code != EDDY_TIMES || !e->operands[0]->var) return NULL;
  return eddy_multiply(context, e->operands[0],
                       named_if(context, e->operands[1], LARGE_SIDE, EDDY_I64));
}

/* The lets go to the open list, in front of the nest. One that rarely runs gives up more. */
static void abstract_nest(eddy_lir *lir, const eddy_stmts *list, bool is_rare) {
  EDDY_EACH_STMT(stmt, list) {
    eddy_substitute_operands(lir, stmt, abstract_call, lir);
    if (is_rare) eddy_substitute_operands(lir, stmt, abstract_stride, lir);
    if (stmt->kind == EDDY_STMT_FOR && eddy_is_exactly(stmt->loop.begin, 0)) {
      int64_t trips = is_rare                       ? LARGE_SIDE
                      : stmt->loop.is_vector->value ? MANY_VECTOR_TRIPS
                                                    : MANY_TRIPS;
      stmt->loop.end = named_if(lir, stmt->loop.end, trips * stmt->loop.step->value, EDDY_I64);
    }
    abstract_nest(lir, &stmt->body, is_rare);
    abstract_nest(lir, &stmt->orelse, is_rare);
  }
}

static void abstract_in(eddy_lir *lir, eddy_stmts *list, bool is_rare) {
  eddy_stmts before = eddy_take_stmts(list);
  eddy_open(lir, list);
  EDDY_EACH_STMT(stmt, &before) {
    if (stmt->kind != EDDY_STMT_NEST) {
      abstract_in(lir, &stmt->body, is_rare || stmt->is_rare);
      abstract_in(lir, &stmt->orelse, is_rare);
    } else if (stmt->task.is_outlined->value) {
      abstract_nest(lir, &stmt->body, is_rare);
    }
    eddy_link_stmt(list, stmt);
  }
  eddy_close(lir);
}

void eddy_abstract_sizes(eddy_lir *lir) {
  if (lir->is_long) abstract_in(lir, &lir->entry, false);
}

/* ---- Propagation ---- */

typedef struct {
  eddy_lir *lir;
  eddy_expr *constants; /* by parameter: what every call so far has passed, or NULL */
  bool *is_called;      /* by function */
} propagation;

static eddy_expr constant_of(eddy_expr argument) {
  eddy_expr value =
      argument->var && argument->var->role == EDDY_VAR_LET ? argument->var->value : NULL;
  bool is_constant = value && (eddy_is_known(value) || value->kind == EDDY_EXPR_LITERAL);
  /* An integer would not keep a float's or a pointer's type. */
  return is_constant && argument->type.kind == EDDY_LIR_VALUE &&
                 eddy_is_known(value) == (eddy_dtypes[argument->type.dtype].kind != 'f')
             ? value
             : NULL;
}

static void meet(propagation *p, eddy_stmt *call) {
  const eddy_function *callee = call->callee;
  for (int i = 0; i < callee->parameter_count; i++) {
    eddy_expr passed = constant_of(call->task.arguments->operands[i]);
    eddy_expr *known = &p->constants[callee->parameters[i]->id];
    bool agrees = !p->is_called[callee->number] || (passed && *known && eddy_equal(passed, *known));
    *known = agrees ? passed : NULL;
  }
  p->is_called[callee->number] = true;
}

static void drop_arguments(propagation *p, eddy_stmt *call) {
  eddy_expr given = call->task.arguments, *kept = EDDY_NEW(p->lir->arena, eddy_expr, given->count);
  int count = 0;
  for (int i = 0; i < given->count; i++)
    if (!p->constants[call->callee->parameters[i]->id]) kept[count++] = given->operands[i];
  call->task.arguments = eddy_tuple(p->lir, kept, count);
}

static void each_call(propagation *p, const eddy_stmts *list,
                      void (*visit)(propagation *, eddy_stmt *)) {
  EDDY_EACH_STMT(stmt, list) {
    if (stmt->kind == EDDY_STMT_CALL) visit(p, stmt);
    each_call(p, &stmt->body, visit);
    each_call(p, &stmt->orelse, visit);
  }
}

static eddy_expr constant_for(void *context, eddy_expr e) {
  return e->var ? ((propagation *)context)->constants[e->var->id] : NULL;
}

static void substitute_in(propagation *p, const eddy_stmts *list) {
  EDDY_EACH_STMT(stmt, list) {
    eddy_substitute_operands(p->lir, stmt, constant_for, p);
    substitute_in(p, &stmt->body);
    substitute_in(p, &stmt->orelse);
  }
}

void eddy_propagate_arguments(eddy_lir *lir) {
  if (!lir->is_long) return;
  int functions = 0;
  for (const eddy_function *f = lir->functions; f; f = f->next) functions++;
  propagation p = {lir, EDDY_NEW(lir->arena, eddy_expr, lir->var_count),
                   EDDY_NEW(lir->arena, bool, functions)};
  each_call(&p, &lir->entry, meet);
  each_call(&p, &lir->entry, drop_arguments);
  for (eddy_function *f = lir->functions; f; f = f->next) {
    substitute_in(&p, &f->body);
    int count = 0;
    for (int i = 0; i < f->parameter_count; i++)
      if (!p.constants[f->parameters[i]->id]) f->parameters[count++] = f->parameters[i];
    f->parameter_count = count;
  }
  eddy_remove_dead_lets(lir);
}
