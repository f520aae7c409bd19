/* Control flow becomes block functions and the calls that run them.

   A block returns a signal: None when it ends normally, or else the exit that it took. */
#include "translate/build.h"
#include "translate/flow.h"
#include "translate/rewrite.h"

eddy_syn *eddy_names_in(const eddy_rewriter *w, const uint64_t *set) {
  eddy_syn *names = EMPTY(w->tree);
  for (const eddy_syn_variable *variable = w->scope->variables; variable; variable = variable->next)
    if (eddy_set_has(set, variable)) eddy_syn_push(w->tree, names, variable->name);
  return names;
}

void eddy_pass_names(eddy_tree *tree, eddy_syn *call, const char *keyword, const eddy_syn *names) {
  eddy_syn *strings = EMPTY(tree);
  for (size_t i = 0; i < names->count; i++)
    eddy_syn_push(tree, strings, NODE(tree, Constant, names->items[i]));
  if (names->count) eddy_build_keyword(tree, call, keyword, eddy_build_tuple(tree, strings));
}

eddy_rewriter eddy_open_block(eddy_rewriter *w) {
  eddy_rewriter block = *w;
  block.parent = w;
  block.is_block = true;
  block.out = EMPTY(w->tree);
  block.writes = eddy_set_create(w->tree, w->scope);
  return block;
}

eddy_syn *eddy_close_block(eddy_rewriter *block, eddy_syn *name, const eddy_syn *parameters,
                           uint64_t *writes) {
  eddy_tree *tree = block->tree;
  eddy_syn *written = eddy_names_in(block, block->writes);
  eddy_syn *body = SEQ(tree, written->count ? NODE(tree, Nonlocal, written) : NULL);
  eddy_syn_extend(tree, body, block->out, 0);
  eddy_write(block->parent,
             eddy_build_def(tree, name, eddy_build_parameters(tree, parameters), body));
  eddy_set_unite(block->scope, block->parent->writes, block->writes);
  eddy_set_unite(block->scope, writes, block->writes);
  return eddy_build_load(tree, name);
}

static void rewrite_statements(eddy_rewriter *w, const eddy_syn *statements, size_t start);

static eddy_syn *define_block(eddy_rewriter *w, const char *stem, const eddy_syn *statements,
                              uint64_t *writes) {
  eddy_syn *name = eddy_syn_fresh(w->tree, stem);
  eddy_rewriter block = eddy_open_block(w);
  rewrite_statements(&block, statements, 0);
  return eddy_close_block(&block, name, EMPTY(w->tree), writes);
}

/* Tells the runtime which of the variables that a statement writes are of any use after it,
   and which after a failure within it. */
static eddy_syn *pass_writes(const eddy_rewriter *w, eddy_syn *call, const eddy_syn *statement,
                             const uint64_t *writes) {
  eddy_syn *keep = EMPTY(w->tree);
  eddy_syn *drop = EMPTY(w->tree);
  eddy_syn *watch = EMPTY(w->tree);
  for (const eddy_syn_variable *variable = w->scope->variables; variable;
       variable = variable->next) {
    if (!eddy_set_has(writes, variable)) continue;
    bool is_live = variable->escapes || eddy_set_has(statement->live_after, variable);
    eddy_syn_push(w->tree, is_live ? keep : drop, variable->name);
    if (statement->live_at_failure &&
        (variable->escapes || eddy_set_has(statement->live_at_failure, variable)))
      eddy_syn_push(w->tree, watch, variable->name);
  }
  eddy_pass_names(w->tree, call, "keep", keep);
  eddy_pass_names(w->tree, call, "drop", drop);
  eddy_pass_names(w->tree, call, "watch", watch);
  return call;
}

static eddy_syn *convert_if(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_syn *test = eddy_rewrite_expression(w, node->If.test);
  eddy_syn *if_true = define_block(w, "true_fn", node->If.body, writes);
  eddy_syn *if_false = node->If.orelse->count ? define_block(w, "false_fn", node->If.orelse, writes)
                                              : eddy_build_none(w->tree);
  return RUNTIME(w->tree, "convert_ifelse", test, if_true, if_false);
}

static eddy_syn *convert_loop(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_tree *tree = w->tree;
  eddy_syn *over = node->Loop.over;
  eddy_syn *name = eddy_syn_fresh(tree, over ? "for_loop_condition" : "while_condition");
  eddy_rewriter block = eddy_open_block(w);
  eddy_write(&block, NODE(tree, Return, eddy_rewrite_expression(&block, node->Loop.test)));
  eddy_syn *condition = eddy_close_block(&block, name, EMPTY(tree), writes);
  eddy_syn *body = define_block(w, over ? "for_loop_body" : "while_body", node->Loop.body, writes);

  eddy_syn *call = RUNTIME(tree, "convert_while_loop", condition, body);
  if (over) eddy_build_keyword(tree, call, "over", eddy_build_load(tree, over));
  if (node->Loop.orelse->count)
    eddy_build_keyword(tree, call, "orelse", define_block(w, "else_fn", node->Loop.orelse, writes));
  return call;
}

static eddy_syn *define_receiver(eddy_rewriter *w, const char *stem, const eddy_syn *statements,
                                 eddy_syn *parameter, uint64_t *writes) {
  eddy_syn *name = eddy_syn_fresh(w->tree, stem);
  eddy_rewriter block = eddy_open_block(w);
  rewrite_statements(&block, statements, 0);
  return eddy_close_block(&block, name, SEQ(w->tree, parameter), writes);
}

static eddy_syn *convert_with(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_syn *manager = eddy_rewrite_expression(w, node->Managed.manager);
  return RUNTIME(
      w->tree, "convert_with", manager,
      define_receiver(w, "with_body", node->Managed.body, node->Managed.entered, writes));
}

/* A pair: a block that gives the classes, or None for any, and the block that handles them. */
static eddy_syn *convert_clause(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_tree *tree = w->tree;
  eddy_source_span outer = eddy_tree_enter(tree, node->span);
  eddy_syn *classes = eddy_build_none(tree);
  if (node->Clause.type) {
    eddy_rewriter block = eddy_open_block(w);
    eddy_write(&block, NODE(tree, Return, eddy_rewrite_expression(&block, node->Clause.type)));
    classes = eddy_close_block(&block, eddy_syn_fresh(tree, "classes"), EMPTY(tree), writes);
  }
  eddy_syn *body = define_receiver(w, "except_fn", node->Clause.body, node->Clause.entered, writes);
  eddy_tree_leave(tree, outer);
  return eddy_build_tuple(tree, SEQ(tree, classes, body));
}

static eddy_syn *convert_try(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_tree *tree = w->tree;
  eddy_syn *arguments = SEQ(tree, define_block(w, "try_body", node->Guarded.body, writes));
  for (size_t i = 0; i < node->Guarded.clauses->count; i++)
    eddy_syn_push(tree, arguments, convert_clause(w, node->Guarded.clauses->items[i], writes));
  eddy_syn *call = eddy_build_runtime_call(tree, "convert_try", arguments);
  if (node->Guarded.orelse->count)
    eddy_build_keyword(tree, call, "orelse",
                       define_block(w, "else_fn", node->Guarded.orelse, writes));
  return call;
}

static eddy_syn *convert_finally(eddy_rewriter *w, const eddy_syn *node, uint64_t *writes) {
  eddy_syn *body = define_block(w, "try_body", node->Cleanup.body, writes);
  return RUNTIME(w->tree, "convert_finally", body,
                 define_block(w, "finally_fn", node->Cleanup.final, writes));
}

/* Defines the blocks of a compound statement, and returns the call that gives its signal. */
static eddy_syn *convert(eddy_rewriter *w, const eddy_syn *node) {
  uint64_t *writes = eddy_set_create(w->tree, w->scope);
  if (IS(node, Managed)) return pass_writes(w, convert_with(w, node, writes), node, writes);
  if (IS(node, Guarded)) return pass_writes(w, convert_try(w, node, writes), node, writes);
  if (IS(node, Cleanup)) return pass_writes(w, convert_finally(w, node, writes), node, writes);
  if (IS(node, If)) return pass_writes(w, convert_if(w, node, writes), node, writes);
  if (IS(node, Loop)) return pass_writes(w, convert_loop(w, node, writes), node, writes);
  eddy_syn *first = convert(w, node->Sequel.first);
  eddy_syn *after = define_block(w, "after", node->Sequel.rest, writes);
  return pass_writes(w, RUNTIME(w->tree, "then", first, after), node, writes);
}

static eddy_syn *rewrite_compound(eddy_rewriter *w, const eddy_syn *node) {
  eddy_syn *signal = convert(w, node);
  if (!(node->ends & EDDY_ENDS_BY_EXIT)) return NODE(w->tree, Expr, signal);
  return NODE(w->tree, Return, w->is_block ? signal : RUNTIME(w->tree, "result", signal));
}

static eddy_syn *rewrite_return(eddy_rewriter *w, const eddy_syn *node) {
  eddy_syn *value = eddy_rewrite_expression(w, node->Return.value);
  if (w->is_block) value = RUNTIME(w->tree, "Return", value ? value : eddy_build_none(w->tree));
  return NODE(w->tree, Return, value);
}

static void rewrite_statement(eddy_rewriter *w, eddy_syn *node) {
  eddy_tree *tree = w->tree;
  if (eddy_is_compound(node)) {
    eddy_write(w, rewrite_compound(w, node));
    return;
  }
  switch (node->kind) {
  case EDDY_SYN_Return: eddy_write(w, rewrite_return(w, node)); break;
  case EDDY_SYN_Break: eddy_write(w, NODE(tree, Return, eddy_build_runtime(tree, "BREAK"))); break;
  case EDDY_SYN_Continue:
    eddy_write(w, NODE(tree, Return, eddy_build_runtime(tree, "CONTINUE")));
    break;
  case EDDY_SYN_Expr: eddy_write(w, eddy_rewrite_expression(w, node)); break;
  case EDDY_SYN_Raise: {
    eddy_syn *exception = eddy_rewrite_expression(w, node->Raise.exc);
    eddy_syn *cause = eddy_rewrite_expression(w, node->Raise.cause);
    eddy_write(w, NODE(tree, Expr, RUNTIME(tree, "convert_raise", exception, cause)));
    break;
  }
  default: eddy_rewrite_store(w, node);
  }
}

static void rewrite_statements(eddy_rewriter *w, const eddy_syn *statements, size_t start) {
  eddy_source_span outer = eddy_tree_enter(w->tree, w->tree->at);
  for (size_t i = start; i < statements->count; i++) {
    w->tree->at = statements->items[i]->span;
    rewrite_statement(w, statements->items[i]);
  }
  eddy_tree_leave(w->tree, outer);
}

/* Gives a cell to each variable that a block or an inner function may reach before any store. One
   that no read can find unbound starts as UNREAD, which leaves no trace where paths join. */
static void write_prologue(eddy_tree *tree, const eddy_syn_scope *scope, eddy_syn *out) {
  eddy_syn *unbound = EMPTY(tree);
  eddy_syn *unread = EMPTY(tree);
  eddy_syn *captured = EMPTY(tree);
  for (const eddy_syn_variable *variable = scope->variables; variable; variable = variable->next) {
    if (variable->is_captured) eddy_syn_push(tree, captured, eddy_build_load(tree, variable->name));
    if (!variable->is_parameter && (variable->is_captured || variable->needs_initial_value))
      eddy_syn_push(tree, variable->is_captured || variable->is_checked ? unbound : unread,
                    eddy_build_store(tree, variable->name));
  }
  if (unbound->count)
    eddy_syn_push(tree, out, NODE(tree, Assign, eddy_build_runtime(tree, "UNBOUND"), unbound));
  if (unread->count)
    eddy_syn_push(tree, out, NODE(tree, Assign, eddy_build_runtime(tree, "UNREAD"), unread));
  const eddy_syn *keywords = scope->function->Function.args->arguments.kwarg;
  if (keywords) /* a new dict, which the runtime has not seen being made */
    eddy_syn_push(
        tree, out,
        NODE(tree, Expr, RUNTIME(tree, "track", eddy_build_load(tree, keywords->arg.arg))));
  if (!captured->count) return;
  eddy_syn *cells = eddy_build_lambda(tree, eddy_build_tuple(tree, captured));
  eddy_syn_push(tree, out, NODE(tree, Expr, RUNTIME(tree, "own", cells)));
}

eddy_syn *eddy_rewrite_body(eddy_rewriter *w, const eddy_syn *function) {
  eddy_tree *tree = w->tree;
  const eddy_syn *statements = function->Function.body;
  eddy_rewriter inner = {.tree = tree,
                         .true_names = w->true_names,
                         .parent = w,
                         .scope = function->scope,
                         .out = EMPTY(tree),
                         .writes = eddy_set_create(tree, function->scope)};
  eddy_syn *first = statements->count ? statements->items[0] : NULL;
  bool has_docstring = first && IS(first, Expr) && IS(first->Expr.value, Constant);
  eddy_syn *body = SEQ(tree, has_docstring ? first : NULL);
  rewrite_statements(&inner, statements, body->count); /* a docstring stays first */
  write_prologue(tree, function->scope, body);
  eddy_syn_extend(tree, body, inner.out, 0);
  return body;
}
