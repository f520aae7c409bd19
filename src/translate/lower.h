/* Desugaring, the first pass. It resolves names and reduces Python to a small core.

   Operators, calls and the like become calls of the runtime. What is left for later passes is all
   that depends on the flow of control: Name, NamedExpr, Thunk and Function among expressions;
   assignments, If, Loop, Managed, Guarded, Cleanup, Append, Imported and the exits among
   statements. */
#ifndef EDDY_TRANSLATE_LOWER_H
#define EDDY_TRANSLATE_LOWER_H

#include "translate/scope.h"

typedef struct {
  eddy_tree *tree;
  eddy_syn_scope *scope;
  eddy_syn *emit, *iterable; /* the names of a generator's parameters */
  bool keeps_asserts;
} eddy_lowering;

/* Each consumes its node. Those for expressions accept NULL, and sequences. */
eddy_syn *eddy_lower_expression(eddy_lowering *low, eddy_syn *node);
eddy_syn *eddy_lower_test(eddy_lowering *low, eddy_syn *node); /* only its truth is used */
eddy_syn *eddy_lower_block(eddy_lowering *low, const eddy_syn *statements);

/* A Function, from a def or a lambda. Decorators are the caller's business. */
eddy_syn *eddy_lower_function(eddy_lowering *low, eddy_syn *node);
eddy_syn *eddy_lower_comprehension(eddy_lowering *low, eddy_syn *node);

/* The statement, not yet lowered, that hands `value` to a generator's consumer. */
eddy_syn *eddy_lower_emission(eddy_lowering *low, eddy_syn *value);

/* The statements, not yet lowered, that do what a `match` does. */
eddy_syn *eddy_lower_match(eddy_tree *tree, const eddy_syn *node);

/* The runtime's name for an operator; `in_place` gives the one for augmented assignment. */
const char *eddy_operator_name(const eddy_syn *op, bool in_place);

/* A call that refuses `node`, which the translator has no rule for. */
eddy_syn *eddy_lower_unsupported(eddy_tree *tree, const eddy_syn *node);

#endif
