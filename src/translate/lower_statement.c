/* Reduces statements to the core, and records which lists a tensor controls. */
#include "translate/build.h"
#include "translate/kinds.h"
#include "translate/lower.h"

static void lower_statement(eddy_lowering *low, eddy_syn *node, eddy_syn *out);

static void lower_statements(eddy_lowering *low, const eddy_syn *statements, eddy_syn *out) {
  for (size_t i = 0; i < statements->count; i++) lower_statement(low, statements->items[i], out);
}

eddy_syn *eddy_lower_block(eddy_lowering *low, const eddy_syn *statements) {
  eddy_syn *out = EMPTY(low->tree);
  lower_statements(low, statements, out);
  return out;
}

static eddy_syn *lower_controlled(eddy_lowering *low, const eddy_syn *statements, bool by_tensor) {
  low->scope->tensor_depth += by_tensor;
  eddy_syn *block = eddy_lower_block(low, statements);
  low->scope->tensor_depth -= by_tensor;
  return block;
}

/* Records that the object which `node` names is being changed. */
static void record_change(const eddy_lowering *low, const eddy_syn *node) {
  if (!IS(node, Name) || !low->scope->tensor_depth) return;
  eddy_syn_variable *variable = eddy_scope_find(low->scope, node->Name.id);
  if (variable && variable->owner == low->scope) variable->changes_under_tensor = true;
}

static bool changes_a_list(const eddy_syn *method) {
  static const char *const names[] = {"append", "extend", "insert",  "pop",
                                      "remove", "clear",  "reverse", "sort"};
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (eddy_syn_spells(method, names[i])) return true;
  return false;
}

/* Looks through a simple statement for list methods and for stores to subscripts. */
static void record_changes(const eddy_lowering *low, eddy_syn *node) {
  if (IS(node, Attribute) && changes_a_list(node->Attribute.attr))
    record_change(low, node->Attribute.value);
  if (IS(node, Subscript) && !IS(node->Subscript.ctx, Load))
    record_change(low, node->Subscript.value);
  if (IS(node, Lambda)) return;
  for (size_t i = 0; i < eddy_syn_count(node); i++) record_changes(low, eddy_syn_children(node)[i]);
}

/* Whether `node` does more with the list called `name` than read its items. */
static bool may_change(eddy_syn *node, const eddy_syn *name) {
  if (IS(node, Subscript) && IS(node->Subscript.value, Name)) node = node->Subscript.slice;
  if (IS(node, Name)) return node->Name.id == name;
  for (size_t i = 0; i < eddy_syn_count(node); i++)
    if (may_change(eddy_syn_children(node)[i], name)) return true;
  return false;
}

static bool is_plain_append(const eddy_syn *node) {
  if (!IS(node, Call) || node->Call.args->count != 1 || node->Call.keywords->count) return false;
  const eddy_syn *method = node->Call.func;
  eddy_syn *item = node->Call.args->items[0];
  return IS(method, Attribute) && eddy_syn_spells(method->Attribute.attr, "append") &&
         IS(method->Attribute.value, Name) && !IS(item, Starred) &&
         !may_change(item, method->Attribute.value->Name.id);
}

static void lower_expression_statement(eddy_lowering *low, eddy_syn *value, eddy_syn *out) {
  eddy_tree *tree = low->tree;
  if (IS(value, Yield)) {
    eddy_syn *item = value->Yield.value ? value->Yield.value : eddy_build_none(tree);
    lower_statement(low, eddy_lower_emission(low, item), out);
  } else if (IS(value, YieldFrom)) {
    eddy_syn *stops =
        RUNTIME(tree, "yield_from", value->YieldFrom.value, eddy_build_load(tree, low->emit));
    lower_statement(low, NODE(tree, If, stops, SEQ(tree, LEAF(tree, Return)), EMPTY(tree)), out);
  } else if (is_plain_append(value)) {
    eddy_syn *append =
        NODE(tree, Append, value->Call.func->Attribute.value, value->Call.args->items[0]);
    eddy_syn_push(tree, out, eddy_lower_expression(low, append));
  } else {
    eddy_syn_push(tree, out, NODE(tree, Expr, eddy_lower_expression(low, value)));
  }
}

static eddy_syn *lower_assignment(eddy_lowering *low, eddy_syn *value, eddy_syn *targets) {
  eddy_syn *node = eddy_lower_expression(low, NODE(low->tree, Assign, value, targets));
  eddy_syn_variable *variable = eddy_scope_local(low->scope, targets->items[0]);
  if (variable && targets->count == 1 && IS(value, List) && value->List.elts->count == 0)
    variable->stores_of_empty_list++;
  return node;
}

static void lower_for(eddy_lowering *low, eddy_syn *node, eddy_syn *out) {
  eddy_tree *tree = low->tree;
  bool by_tensor = eddy_tensor_decides(node->For.iter);
  eddy_syn *loop = eddy_syn_fresh(tree, "loop");
  eddy_syn *iteration = RUNTIME(tree, "iterate", eddy_lower_expression(low, node->For.iter));
  eddy_syn_push(tree, out, eddy_build_assign(tree, loop, iteration));

  eddy_syn *has_next =
      eddy_build_call(tree, eddy_build_attribute(tree, loop, "has_next"), EMPTY(tree));
  eddy_syn *item = eddy_build_call(tree, eddy_build_attribute(tree, loop, "item"), EMPTY(tree));
  eddy_syn *body = SEQ(tree, NODE(tree, Assign, item, SEQ(tree, node->For.target)));
  eddy_syn_extend(tree, body, node->For.body, 0);
  body = lower_controlled(low, body, by_tensor);
  eddy_syn_push(tree, out,
                NODE(tree, Loop, has_next, body, eddy_lower_block(low, node->For.orelse), loop));
}

static eddy_syn *lower_with(eddy_lowering *low, const eddy_syn *node) {
  eddy_tree *tree = low->tree;
  const eddy_syn *first = node->With.items->items[0];
  eddy_syn *manager = eddy_lower_expression(low, first->withitem.context_expr);
  eddy_syn *entered = eddy_syn_fresh(tree, "entered");
  eddy_syn *body = EMPTY(tree);
  if (first->withitem.optional_vars)
    eddy_syn_push(tree, body,
                  NODE(tree, Assign, eddy_build_load(tree, entered),
                       SEQ(tree, first->withitem.optional_vars)));
  eddy_syn *others = EMPTY(tree);
  eddy_syn_extend(tree, others, node->With.items, 1);
  if (others->count)
    eddy_syn_push(tree, body, NODE(tree, With, others, node->With.body));
  else
    eddy_syn_extend(tree, body, node->With.body, 0);
  return NODE(tree, Managed, manager, eddy_lower_block(low, body), entered);
}

static eddy_syn *assignment_to(eddy_tree *tree, eddy_syn *name, eddy_syn *value) {
  return NODE(tree, Assign, value, SEQ(tree, NODE(tree, Name, name, LEAF(tree, Store))));
}

static eddy_syn *lower_clause(eddy_lowering *low, const eddy_syn *handler) {
  eddy_tree *tree = low->tree;
  eddy_source_span outer =
      eddy_tree_enter(tree, (eddy_source_span){handler->span.line, -1, handler->span.line, -1});
  eddy_syn *name = handler->ExceptHandler.name, *entered = eddy_syn_fresh(tree, "caught");
  eddy_syn *body =
      SEQ(tree, name ? assignment_to(tree, name, eddy_build_load(tree, entered)) : NULL);
  eddy_syn_extend(tree, body, handler->ExceptHandler.body, 0);
  if (name) { /* as Python unbinds it, even if the clause has */
    eddy_syn_push(tree, body, assignment_to(tree, name, eddy_build_none(tree)));
    eddy_syn_push(tree, body,
                  NODE(tree, Delete, SEQ(tree, NODE(tree, Name, name, LEAF(tree, Del)))));
  }
  eddy_syn *type = eddy_lower_expression(low, handler->ExceptHandler.type);
  eddy_syn *clause = NODE(tree, Clause, type, eddy_lower_block(low, body), entered);
  eddy_tree_leave(tree, outer);
  return clause;
}

static eddy_syn *lower_try(eddy_lowering *low, const eddy_syn *node) {
  eddy_tree *tree = low->tree;
  eddy_syn *body = eddy_lower_block(low, node->Try.body), *clauses = EMPTY(tree);
  for (size_t i = 0; i < node->Try.handlers->count; i++)
    eddy_syn_push(tree, clauses, lower_clause(low, node->Try.handlers->items[i]));
  if (clauses->count)
    body = SEQ(tree, NODE(tree, Guarded, body, clauses, eddy_lower_block(low, node->Try.orelse)));
  if (!node->Try.finalbody->count) return body->items[0];
  return NODE(tree, Cleanup, body, eddy_lower_block(low, node->Try.finalbody));
}

/* `@a @b def f` is `f = a(b(<function>))`, in the same order of evaluation. */
static eddy_syn *lower_def(eddy_lowering *low, eddy_syn *node) {
  eddy_tree *tree = low->tree;
  const eddy_syn *decorators = eddy_lower_expression(low, node->FunctionDef.decorator_list);
  if (eddy_syn_count(node->FunctionDef.type_params))
    return NODE(tree, Expr, eddy_lower_unsupported(tree, node));
  if (decorators->count > EDDY_SYN_MAX_DEPTH) eddy_tree_fail(tree, EDDY_TREE_TOO_DEEP);
  eddy_syn *value = eddy_lower_function(low, node);
  for (size_t i = decorators->count; i-- > 0;) {
    eddy_source_span outer = eddy_tree_enter(tree, decorators->items[i]->span);
    value = RUNTIME(tree, "call", decorators->items[i], value);
    eddy_tree_leave(tree, outer);
  }
  eddy_syn *target = NODE(tree, Name, node->FunctionDef.name, LEAF(tree, Store));
  return NODE(tree, Assign, value, SEQ(tree, eddy_lower_expression(low, target)));
}

static eddy_syn *lower_import(eddy_lowering *low, eddy_syn *node, const eddy_syn *aliases) {
  eddy_tree *tree = low->tree;
  eddy_syn *targets = EMPTY(tree);
  for (size_t i = 0; i < aliases->count; i++) {
    eddy_syn *target =
        NODE(tree, Name, eddy_imported_name(tree, aliases->items[i]), LEAF(tree, Store));
    if (!eddy_scope_local(low->scope, eddy_lower_expression(low, target)))
      return NODE(tree, Expr,
                  eddy_build_refusal(tree,
                                     "an import into a global or nonlocal name cannot be compiled",
                                     "import it outside the function"));
    eddy_syn_push(tree, targets, target);
  }
  return NODE(tree, Imported, targets, node);
}

static eddy_syn *lower_assert(eddy_lowering *low, const eddy_syn *node) {
  eddy_tree *tree = low->tree;
  eddy_syn *test = eddy_lower_test(low, node->Assert.test);
  eddy_syn *message = eddy_lower_expression(low, node->Assert.msg);
  return NODE(tree, Expr,
              RUNTIME(tree, "convert_assert", test,
                      NODE(tree, Thunk, message ? message : eddy_build_none(tree))));
}

/* Returns the last statement that `node` becomes, if any; earlier ones go to `out`. */
static eddy_syn *lower_by_kind(eddy_lowering *low, eddy_syn *node, eddy_syn *out) {
  eddy_tree *tree = low->tree;
  switch (node->kind) {
  case EDDY_SYN_Pass:
  case EDDY_SYN_Global:
  case EDDY_SYN_Nonlocal: return NULL;
  case EDDY_SYN_Break:
  case EDDY_SYN_Continue:
  case EDDY_SYN_Return:
  case EDDY_SYN_Delete: return eddy_lower_expression(low, node);
  case EDDY_SYN_Expr: lower_expression_statement(low, node->Expr.value, out); return NULL;
  case EDDY_SYN_Assign: return lower_assignment(low, node->Assign.value, node->Assign.targets);
  case EDDY_SYN_AnnAssign:
    if (!node->AnnAssign.value) return NULL;
    return lower_assignment(low, node->AnnAssign.value, SEQ(tree, node->AnnAssign.target));
  case EDDY_SYN_AugAssign:
    eddy_lower_expression(low, node->AugAssign.target);
    node->AugAssign.value = eddy_lower_expression(low, node->AugAssign.value);
    return node;
  case EDDY_SYN_If: {
    bool by_tensor = eddy_tensor_decides(node->If.test);
    eddy_syn *test = eddy_lower_test(low, node->If.test);
    eddy_syn *body = lower_controlled(low, node->If.body, by_tensor);
    return NODE(tree, If, test, body, lower_controlled(low, node->If.orelse, by_tensor));
  }
  case EDDY_SYN_While: {
    bool by_tensor = eddy_tensor_decides(node->While.test);
    eddy_syn *test = eddy_lower_test(low, node->While.test);
    eddy_syn *body = lower_controlled(low, node->While.body, by_tensor);
    return NODE(tree, Loop, test, body, eddy_lower_block(low, node->While.orelse));
  }
  case EDDY_SYN_For: lower_for(low, node, out); return NULL;
  case EDDY_SYN_With: return lower_with(low, node);
  case EDDY_SYN_Match: lower_statements(low, eddy_lower_match(tree, node), out); return NULL;
  case EDDY_SYN_FunctionDef: return lower_def(low, node);
  case EDDY_SYN_Import: return lower_import(low, node, node->Import.names);
  case EDDY_SYN_ImportFrom: return lower_import(low, node, node->ImportFrom.names);
  case EDDY_SYN_Assert: return low->keeps_asserts ? lower_assert(low, node) : NULL;
  case EDDY_SYN_Try: return lower_try(low, node);
  case EDDY_SYN_Raise: {
    eddy_syn *exception = eddy_lower_expression(low, node->Raise.exc);
    return NODE(tree, Raise, exception, eddy_lower_expression(low, node->Raise.cause));
  }
  default: break;
  }
  return NODE(tree, Expr, eddy_lower_unsupported(tree, node));
}

static void lower_statement(eddy_lowering *low, eddy_syn *node, eddy_syn *out) {
  eddy_source_span span = node->span;
  if (span.end_line != span.line) span = (eddy_source_span){span.line, -1, span.line, -1};
  eddy_source_span outer = eddy_tree_enter(low->tree, span);
  if (IS(node, Expr) || IS(node, Assign) || IS(node, AugAssign) || IS(node, Delete))
    record_changes(low, node);
  eddy_syn *last = lower_by_kind(low, node, out);
  if (last) eddy_syn_push(low->tree, out, last);
  eddy_tree_leave(low->tree, outer);
}
