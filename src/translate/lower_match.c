/* A `match` on values becomes a chain of `if` statements. */
#include "translate/build.h"
#include "translate/lower.h"

static eddy_syn *operator(eddy_tree *tree, const char *class_name) {
  return NODE(tree, Other, eddy_syn_text(tree, class_name));
}

/* Of two tests, either of which may be NULL for one that always holds. */
static eddy_syn *both(eddy_tree *tree, eddy_syn *first, eddy_syn *second) {
  if (!first || !second) return first ? first : second;
  return NODE(tree, BoolOp, operator(tree, "And"), SEQ(tree, first, second));
}

static eddy_syn *compare(eddy_tree *tree, eddy_syn *subject, const char *op, eddy_syn *value) {
  return NODE(tree, Compare, eddy_build_load(tree, subject), SEQ(tree, operator(tree, op)),
              SEQ(tree, value));
}

static bool is_supported(const eddy_syn *pattern) {
  if (IS(pattern, MatchAs)) return is_supported(pattern->MatchAs.pattern);
  if (!IS(pattern, MatchOr))
    return !pattern || IS(pattern, MatchValue) || IS(pattern, MatchSingleton);
  for (size_t i = 0; i < pattern->MatchOr.patterns->count; i++)
    if (!is_supported(pattern->MatchOr.patterns->items[i])) return false;
  return true;
}

/* The test that also binds the pattern's captures, or NULL if there is nothing to do. */
static eddy_syn *test_of(eddy_tree *tree, const eddy_syn *pattern, eddy_syn *subject) {
  if (!pattern) return NULL;
  if (IS(pattern, MatchValue)) return compare(tree, subject, "Eq", pattern->MatchValue.value);
  if (IS(pattern, MatchSingleton))
    return compare(tree, subject, "Is", NODE(tree, Constant, pattern->MatchSingleton.value));
  if (IS(pattern, MatchAs)) {
    eddy_syn *test = test_of(tree, pattern->MatchAs.pattern, subject);
    if (!pattern->MatchAs.name) return test;
    eddy_syn *target = NODE(tree, Name, pattern->MatchAs.name, LEAF(tree, Store));
    eddy_syn *capture = NODE(tree, NamedExpr, eddy_build_load(tree, subject), target);
    return both(tree, test, eddy_build_one_of(tree, capture, eddy_build_true(tree), 1));
  }
  eddy_syn *tests = EMPTY(tree);
  for (size_t i = 0; i < pattern->MatchOr.patterns->count; i++) {
    eddy_syn *test = test_of(tree, pattern->MatchOr.patterns->items[i], subject);
    eddy_syn_push(tree, tests, test ? test : eddy_build_true(tree));
  }
  return NODE(tree, BoolOp, operator(tree, "Or"), tests);
}

/* The statements that try `match_case`, and run `otherwise` if it fails. */
static eddy_syn *try_case(eddy_tree *tree, const eddy_syn *match_case, eddy_syn *subject,
                          eddy_syn *otherwise) {
  const eddy_syn *pattern = match_case->match_case.pattern;
  eddy_syn *guard = match_case->match_case.guard;
  eddy_syn *body = EMPTY(tree);
  /* With no guard to read it, a capture can wait for the body, where it is definitely assigned. */
  if (!guard && IS(pattern, MatchAs) && pattern->MatchAs.name) {
    eddy_syn *target = NODE(tree, Name, pattern->MatchAs.name, LEAF(tree, Store));
    eddy_syn_push(tree, body,
                  NODE(tree, Assign, eddy_build_load(tree, subject), SEQ(tree, target)));
    pattern = pattern->MatchAs.pattern;
  }
  eddy_syn_extend(tree, body, match_case->match_case.body, 0);
  eddy_syn *test = both(tree, test_of(tree, pattern, subject), guard);
  return test ? SEQ(tree, NODE(tree, If, test, body, otherwise)) : body;
}

eddy_syn *eddy_lower_match(eddy_tree *tree, const eddy_syn *node) {
  eddy_syn *subject = eddy_syn_fresh(tree, "subject");
  eddy_syn *statements = SEQ(tree, eddy_build_assign(tree, subject, node->Match.subject));
  eddy_syn *chain = EMPTY(tree);
  for (size_t i = node->Match.cases->count; i-- > 0;) {
    const eddy_syn *match_case = node->Match.cases->items[i];
    eddy_source_span outer = eddy_tree_enter(tree, match_case->match_case.pattern->span);
    chain = is_supported(match_case->match_case.pattern)
                ? try_case(tree, match_case, subject, chain)
                : SEQ(tree, NODE(tree, Expr, eddy_lower_unsupported(tree, node)));
    eddy_tree_leave(tree, outer);
  }
  eddy_syn_extend(tree, statements, chain, 0);
  return statements;
}
