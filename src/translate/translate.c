/* The order of the passes. */
#include "translate/translate.h"

#include "translate/build.h"
#include "translate/flow.h"
#include "translate/lower.h"
#include "translate/rewrite.h"

/* The function object already has its defaults. */
static void remove_defaults(eddy_syn *arguments) {
  arguments->arguments.defaults->count = 0;
  eddy_syn *keyword_defaults = arguments->arguments.kw_defaults;
  for (size_t i = 0; i < keyword_defaults->count; i++) keyword_defaults->items[i] = NULL;
}

eddy_translation eddy_translate(eddy_tree *tree, const eddy_function_source *source) {
  eddy_syn *definition = source->definition;
  bool is_lambda = IS(definition, Lambda);
  tree->at = (eddy_source_span){definition->span.line, -1, definition->span.line, -1};
  eddy_infer_kinds(tree, definition, source->libraries);
  eddy_mangle(tree, definition, source->class_name);
  remove_defaults(is_lambda ? definition->Lambda.args : definition->FunctionDef.args);

  eddy_syn_scope *closure = eddy_scope_create(tree, NULL, EDDY_SCOPE_CLOSURE);
  for (size_t i = 0; i < source->free_variables->count; i++)
    eddy_scope_declare(tree, closure, source->free_variables->items[i]);
  tree->runtime = eddy_syn_unused(tree, "_e");
  eddy_lowering lowering = {.tree = tree,
                            .scope = closure,
                            .emit = eddy_syn_unused(tree, "emit"),
                            .iterable = eddy_syn_unused(tree, "iterable"),
                            .keeps_asserts = source->keeps_asserts};
  const eddy_syn *function = eddy_lower_function(&lowering, definition);

  for (const eddy_syn_scope *scope = closure->next; scope; scope = scope->next) {
    eddy_nest_exits(tree, scope->function->Function.body);
    eddy_find_unbound_reads(tree, scope);
    eddy_find_live_variables(tree, scope);
  }

  eddy_rewriter writer = {.tree = tree,
                          .true_names = EMPTY(tree),
                          .scope = closure,
                          .out = EMPTY(tree),
                          .writes = eddy_set_create(tree, closure)};
  eddy_rewrite_def(&writer, function,
                   is_lambda ? eddy_syn_fresh(tree, "lambda") : function->Function.name);
  return (eddy_translation){writer.out->items[0], tree->runtime, writer.true_names};
}
