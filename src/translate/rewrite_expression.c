/* Reads of variables, walruses, thunks and inner functions. */
#include "translate/build.h"
#include "translate/rewrite.h"

static void record_use(eddy_syn_variable *variable) {
  if (!variable->is_bound_outside_blocks) variable->needs_initial_value = true;
}

void eddy_record_write(eddy_rewriter *w, eddy_syn_variable *variable, bool by_statement) {
  if (by_statement && !w->is_block) variable->is_bound_outside_blocks = true;
  record_use(variable);
  eddy_set_add(w->writes, variable);
}

bool eddy_is_stable(const eddy_rewriter *w, const eddy_syn *node) {
  if (IS(node, Tuple)) return eddy_is_stable(w, node->Tuple.elts);
  if (IS(node, Seq)) {
    for (size_t i = 0; i < node->count; i++)
      if (node->items[i] && !eddy_is_stable(w, node->items[i])) return false;
    return true;
  }
  const eddy_syn_variable *variable = eddy_scope_local(w->scope, node);
  if (variable) return !node->maybe_unbound && !variable->is_volatile;
  /* Lowering leaves a UnaryOp only in a negative literal. */
  return IS(node, Constant) || IS(node, UnaryOp) || (IS(node, Name) && node->generated);
}

static eddy_syn *cell_of(eddy_tree *tree, const eddy_syn *name) {
  return eddy_build_lambda(tree, eddy_build_load(tree, name->Name.id));
}

eddy_syn *eddy_rewrite_read(eddy_rewriter *w, const eddy_syn *name) {
  eddy_tree *tree = w->tree;
  eddy_syn *id = name->Name.id;
  if (!name->variable) return RUNTIME(tree, "load_global", NODE(tree, Constant, id));
  if (name->variable->owner != w->scope) return RUNTIME(tree, "load_cell", cell_of(tree, name));
  record_use(name->variable);
  name->variable->is_checked |= name->maybe_unbound;
  eddy_syn *read = eddy_build_load(tree, id);
  return name->maybe_unbound ? RUNTIME(tree, "bound", read, NODE(tree, Constant, id)) : read;
}

eddy_syn *eddy_rewrite_outer_store(eddy_rewriter *w, const eddy_syn *name, eddy_syn *value) {
  eddy_tree *tree = w->tree;
  if (!name->variable)
    return RUNTIME(tree, "store_global", NODE(tree, Constant, name->Name.id), value);
  return RUNTIME(tree, "store_cell", cell_of(tree, name), value);
}

static eddy_syn *rewrite_walrus(eddy_rewriter *w, eddy_syn *node) {
  eddy_tree *tree = w->tree;
  const eddy_syn *target = node->NamedExpr.target;
  eddy_syn *value = node->NamedExpr.value = eddy_rewrite_expression(w, node->NamedExpr.value);
  /* In a comprehension, it is a write by the block that holds the comprehension. */
  for (eddy_rewriter *holder = w; holder && target->variable; holder = holder->parent) {
    if (holder->scope == target->variable->owner) {
      eddy_record_write(holder, target->variable, false);
      break;
    }
    if (holder->scope->role == EDDY_SCOPE_DEF) break;
  }
  if (eddy_scope_local(w->scope, target)) return node;
  eddy_syn *temporary = eddy_syn_fresh(tree, "value");
  eddy_syn *store = eddy_rewrite_outer_store(w, target, eddy_build_load(tree, temporary));
  return eddy_build_one_of(tree, NODE(tree, NamedExpr, value, eddy_build_store(tree, temporary)),
                           store, 0);
}

/* A walrus in a lambda would bind a variable of the lambda, so such a thunk has to be a def. */
static eddy_syn *rewrite_thunk(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_tree *tree = w->tree;
  eddy_rewriter thunk = eddy_open_block(w);
  eddy_syn *value = eddy_rewrite_expression(&thunk, node->Thunk.value);
  if (eddy_names_in(w, thunk.writes)->count == 0) {
    eddy_syn_extend(tree, w->out, thunk.out, 0);
    return eddy_build_lambda(tree, value);
  }
  eddy_write(&thunk, NODE(tree, Return, value));
  return eddy_close_block(&thunk, eddy_syn_fresh(tree, "thunk"), EMPTY(tree), writes);
}

/* Thunks stand among a call's arguments, or in tuples there. */
static void rewrite_arguments(eddy_rewriter *w, eddy_syn *args, uint64_t **thunk_writes) {
  for (size_t i = 0; i < args->count; i++) {
    eddy_syn *arg = args->items[i];
    if (IS(arg, Tuple)) {
      rewrite_arguments(w, arg->Tuple.elts, thunk_writes);
    } else if (IS(arg, Thunk)) {
      if (!*thunk_writes) *thunk_writes = eddy_set_create(w->tree, w->scope);
      args->items[i] = rewrite_thunk(w, arg, *thunk_writes);
    } else {
      args->items[i] = eddy_rewrite_expression(w, arg);
    }
  }
}

static eddy_syn *rewrite_call(eddy_rewriter *w, eddy_syn *node) {
  uint64_t *thunk_writes = NULL;
  rewrite_arguments(w, node->Call.args, &thunk_writes);
  eddy_rewrite_expression(w, node->Call.keywords);
  if (thunk_writes) eddy_pass_names(w->tree, node, "keep", eddy_names_in(w, thunk_writes));
  return node;
}

void eddy_rewrite_def(eddy_rewriter *w, const eddy_syn *function, eddy_syn *name) {
  eddy_syn *arguments = eddy_rewrite_expression(w, function->Function.args);
  eddy_write(w, eddy_build_def(w->tree, name, arguments, eddy_rewrite_body(w, function)));
}

/* Moves `defaults` to `values`, and puts new parameters, added to `names`, in their place. */
static void pass_defaults(eddy_tree *tree, eddy_syn *defaults, eddy_syn *names, eddy_syn *values) {
  for (size_t i = 0; i < defaults->count; i++) {
    if (!defaults->items[i]) continue;
    eddy_syn *name = eddy_syn_fresh(tree, "default");
    eddy_syn_push(tree, names, name);
    eddy_syn_push(tree, values, defaults->items[i]);
    defaults->items[i] = eddy_build_load(tree, name);
  }
}

/* A def that is moved ahead of its statement must leave the evaluation of its defaults behind. */
static eddy_syn *define_through_factory(eddy_rewriter *w, eddy_syn *def) {
  eddy_tree *tree = w->tree;
  eddy_syn *names = EMPTY(tree);
  eddy_syn *values = EMPTY(tree);
  pass_defaults(tree, def->FunctionDef.args->arguments.defaults, names, values);
  pass_defaults(tree, def->FunctionDef.args->arguments.kw_defaults, names, values);
  eddy_syn *factory = eddy_syn_fresh(tree, "make");
  eddy_syn *body = SEQ(tree, def, NODE(tree, Return, eddy_build_load(tree, def->FunctionDef.name)));
  eddy_write(w, eddy_build_def(tree, factory, eddy_build_parameters(tree, names), body));
  return eddy_build_call(tree, eddy_build_load(tree, factory), values);
}

static eddy_syn *rewrite_function(eddy_rewriter *w, const eddy_syn *function) {
  eddy_tree *tree = w->tree;
  eddy_syn *true_name = function->Function.name;
  eddy_syn *arguments = function->Function.args;
  if (!true_name) {
    eddy_syn *name = eddy_syn_fresh(tree, "generate");
    eddy_rewrite_def(w, function, name);
    return eddy_build_load(tree, name);
  }
  bool can_move = eddy_is_stable(w, arguments->arguments.defaults) &&
                  eddy_is_stable(w, arguments->arguments.kw_defaults);
  eddy_rewrite_expression(w, arguments);
  eddy_syn *body = eddy_rewrite_body(w, function);
  bool is_lambda = function->scope->role == EDDY_SCOPE_LAMBDA;
  if (is_lambda && body->count == 1)
    return RUNTIME(tree, "track", NODE(tree, Lambda, arguments, body->items[0]->Return.value));

  eddy_syn *name = eddy_syn_fresh(tree, is_lambda ? "lambda" : true_name->chars);
  eddy_syn_push(tree, w->true_names, SEQ(tree, name, true_name));
  eddy_syn *def = eddy_build_def(tree, name, arguments, body);
  if (!can_move) return RUNTIME(tree, "track", define_through_factory(w, def));
  eddy_write(w, def);
  return RUNTIME(tree, "track", eddy_build_load(tree, name));
}

static eddy_syn *rewrite_by_kind(eddy_rewriter *w, eddy_syn *node) {
  switch (node->kind) {
  case EDDY_SYN_Name: return node->generated ? node : eddy_rewrite_read(w, node);
  case EDDY_SYN_NamedExpr: return rewrite_walrus(w, node);
  case EDDY_SYN_Call: return rewrite_call(w, node);
  case EDDY_SYN_Function: return rewrite_function(w, node);
  default:
    for (size_t i = 0; i < eddy_syn_count(node); i++)
      eddy_syn_children(node)[i] = eddy_rewrite_expression(w, eddy_syn_children(node)[i]);
    return IS(node, List) ? RUNTIME(w->tree, "track", node) : node;
  }
}

eddy_syn *eddy_rewrite_expression(eddy_rewriter *w, eddy_syn *node) {
  if (!node) return NULL;
  eddy_source_span outer = eddy_tree_enter(w->tree, node->span);
  node = rewrite_by_kind(w, node);
  eddy_tree_leave(w->tree, outer);
  return node;
}
