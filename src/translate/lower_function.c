/* Defs, lambdas, generators and comprehensions all become Function nodes.

   A generator pushes its items instead of being resumed: it calls emit(item), and stops when that
   returns true. Its loops can then be staged like any others, with the consumer inside them. */
#include "translate/build.h"
#include "translate/lower.h"

eddy_syn *eddy_lower_emission(eddy_lowering *low, eddy_syn *value) {
  eddy_tree *tree = low->tree;
  eddy_syn *emit = eddy_build_call(tree, eddy_build_load(tree, low->emit), SEQ(tree, value));
  return NODE(tree, If, emit, SEQ(tree, LEAF(tree, Return)), EMPTY(tree));
}

static bool yields(eddy_syn *node) {
  if (IS(node, Yield) || IS(node, YieldFrom)) return true;
  if (IS(node, Lambda)) return yields(node->Lambda.args);
  if (IS(node, FunctionDef) || IS(node, AsyncFunctionDef)) /* their first fields agree */
    return yields(node->FunctionDef.decorator_list) || yields(node->FunctionDef.args);
  for (size_t i = 0; i < eddy_syn_count(node); i++)
    if (yields(eddy_syn_children(node)[i])) return true;
  return false;
}

/* Makes a Function and enters its scope. Defaults are evaluated outside; annotations never. */
static eddy_syn *open_function(eddy_lowering *low, eddy_scope_role role, eddy_syn *arguments) {
  eddy_tree *tree = low->tree;
  eddy_lower_expression(low, arguments->arguments.defaults);
  eddy_lower_expression(low, arguments->arguments.kw_defaults);

  eddy_syn *function = NODE(tree, Function, arguments);
  eddy_syn_scope *scope = function->scope = eddy_scope_create(tree, low->scope, role);
  scope->function = function;
  const eddy_syn *parameters = eddy_syn_parameters(tree, arguments);
  for (size_t i = 0; i < parameters->count; i++) {
    parameters->items[i]->arg.annotation = NULL;
    eddy_scope_declare(tree, scope, parameters->items[i]->arg.arg)->is_parameter = true;
  }
  if (role == EDDY_SCOPE_GENERATOR || role == EDDY_SCOPE_COMPREHENSION)
    scope->self = low->scope->self;
  else if (arguments->arguments.posonlyargs->count || arguments->arguments.args->count)
    scope->self = parameters->items[0]->arg.arg;
  low->scope = scope;
  return function;
}

static eddy_syn *close_function(eddy_lowering *low, eddy_syn *function, eddy_syn *lowered_body) {
  function->Function.body = lowered_body;
  low->scope = low->scope->parent;
  return function;
}

static eddy_syn *lower_body(eddy_lowering *low, eddy_syn *statements) {
  eddy_scope_declare_bound(low->tree, low->scope, statements);
  return eddy_lower_block(low, statements);
}

/* The arguments reach the generator as defaults, so that each run of it starts from the same. */
static eddy_syn *lower_generator_body(eddy_lowering *low, eddy_syn *statements) {
  eddy_tree *tree = low->tree;
  eddy_syn *names = SEQ(tree, low->emit);
  eddy_syn *defaults = EMPTY(tree);
  for (const eddy_syn_variable *parameter = low->scope->variables; parameter;
       parameter = parameter->next) {
    eddy_syn_push(tree, names, parameter->name);
    eddy_syn_push(tree, defaults, NODE(tree, Name, parameter->name, LEAF(tree, Load)));
  }
  eddy_syn *arguments = eddy_build_parameters(tree, names);
  arguments->arguments.defaults = defaults;
  eddy_syn *generate = open_function(low, EDDY_SCOPE_GENERATOR, arguments);
  close_function(low, generate, lower_body(low, statements));
  return SEQ(tree, NODE(tree, Return, RUNTIME(tree, "generator", generate)));
}

eddy_syn *eddy_lower_function(eddy_lowering *low, eddy_syn *node) {
  eddy_tree *tree = low->tree;
  bool is_lambda = IS(node, Lambda);
  eddy_syn *function = is_lambda ? open_function(low, EDDY_SCOPE_LAMBDA, node->Lambda.args)
                                 : open_function(low, EDDY_SCOPE_DEF, node->FunctionDef.args);
  function->Function.name = is_lambda ? eddy_syn_text(tree, "<lambda>") : node->FunctionDef.name;
  eddy_syn *body =
      is_lambda ? SEQ(tree, NODE(tree, Return, node->Lambda.body)) : node->FunctionDef.body;
  if (IS(node, AsyncFunctionDef))
    return close_function(low, function,
                          SEQ(tree, NODE(tree, Expr, eddy_lower_unsupported(tree, node))));
  return close_function(low, function,
                        yields(body) ? lower_generator_body(low, body) : lower_body(low, body));
}

static eddy_syn *comprehension_loops(eddy_lowering *low, const eddy_syn *clauses, eddy_syn *item) {
  eddy_tree *tree = low->tree;
  eddy_syn *statement = eddy_lower_emission(low, item);
  for (size_t i = clauses->count; i-- > 0;) {
    const eddy_syn *clause = clauses->items[i];
    const eddy_syn *filters = clause->comprehension.ifs;
    for (size_t j = filters->count; j-- > 0;) {
      statement = NODE(tree, If, filters->items[j], SEQ(tree, statement), EMPTY(tree));
      statement->span = filters->items[j]->span;
    }
    eddy_syn *iterable = i == 0 ? eddy_build_load(tree, low->iterable) : clause->comprehension.iter;
    statement =
        NODE(tree, For, iterable, clause->comprehension.target, SEQ(tree, statement), EMPTY(tree));
    statement->span = clause->comprehension.iter->span;
  }
  return statement;
}

eddy_syn *eddy_lower_comprehension(eddy_lowering *low, eddy_syn *node) {
  eddy_tree *tree = low->tree;
  const eddy_syn *clauses = node->ListComp.generators; /* the first field of all four kinds */
  for (size_t i = 0; i < clauses->count; i++)
    if (clauses->items[i]->comprehension.is_async->number)
      return eddy_lower_unsupported(tree, clauses->items[i]);
  eddy_syn *item = IS(node, DictComp)
                       ? eddy_build_tuple(tree, SEQ(tree, node->DictComp.key, node->DictComp.value))
                       : node->ListComp.elt;

  eddy_syn *iterable = eddy_lower_expression(low, clauses->items[0]->comprehension.iter);
  eddy_scope_role role = IS(node, GeneratorExp) ? EDDY_SCOPE_GENERATOR : EDDY_SCOPE_COMPREHENSION;
  eddy_syn *generate =
      open_function(low, role, eddy_build_parameters(tree, SEQ(tree, low->iterable, low->emit)));
  for (size_t i = 0; i < clauses->count; i++)
    eddy_scope_declare_bound(tree, low->scope, clauses->items[i]->comprehension.target);
  close_function(low, generate,
                 eddy_lower_block(low, SEQ(tree, comprehension_loops(low, clauses, item))));

  eddy_syn *generator = RUNTIME(tree, "generator", generate, iterable);
  if (IS(node, GeneratorExp) && clauses->count == 1 && !clauses->items[0]->comprehension.ifs->count)
    eddy_build_keyword(tree, generator, "one_for_each", eddy_build_true(tree));
  if (IS(node, ListComp)) return RUNTIME(tree, "list_of", generator);
  if (IS(node, SetComp)) return RUNTIME(tree, "set_of", generator);
  return IS(node, DictComp) ? RUNTIME(tree, "dict_of", generator) : generator;
}
