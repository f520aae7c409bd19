/* Constructors for the pieces of Python that the passes generate. */
#include "translate/build.h"

#include "translate/kinds.h"

eddy_syn *eddy_build_node(eddy_tree *tree, eddy_syn_kind kind, const eddy_syn_ref *fields) {
  eddy_syn *node = eddy_syn_create(tree, kind);
  for (size_t i = 0; i < EDDY_SYN_MAX_FIELDS; i++) node->fields[i] = fields[i];
  return node;
}

eddy_syn *eddy_build_seq(eddy_tree *tree, const eddy_syn_ref *items) {
  eddy_syn *seq = EMPTY(tree);
  for (; *items; items++) eddy_syn_push(tree, seq, *items);
  return seq;
}

static eddy_syn *generated(eddy_syn *node) {
  node->generated = true;
  return node;
}

static eddy_syn *number(eddy_tree *tree, long value, unsigned kind) {
  eddy_syn *literal = LEAF(tree, Literal);
  literal->number = value;
  literal->kinds = kind;
  return NODE(tree, Constant, literal);
}

eddy_syn *eddy_build_none(eddy_tree *tree) { return LEAF(tree, Constant); }

eddy_syn *eddy_build_true(eddy_tree *tree) { return number(tree, 1, EDDY_KIND_BOOLEAN); }

eddy_syn *eddy_build_integer(eddy_tree *tree, size_t value) {
  return number(tree, (long)value, EDDY_KIND_INT);
}

eddy_syn *eddy_build_string(eddy_tree *tree, const char *chars) {
  return NODE(tree, Constant, eddy_syn_text(tree, chars));
}

eddy_syn *eddy_build_tuple(eddy_tree *tree, eddy_syn *items) {
  return NODE(tree, Tuple, items, LEAF(tree, Load));
}

eddy_syn *eddy_build_load(eddy_tree *tree, eddy_syn *name) {
  return generated(NODE(tree, Name, name, LEAF(tree, Load)));
}

eddy_syn *eddy_build_store(eddy_tree *tree, eddy_syn *name) {
  return generated(NODE(tree, Name, name, LEAF(tree, Store)));
}

eddy_syn *eddy_build_attribute(eddy_tree *tree, eddy_syn *name, const char *attribute) {
  eddy_syn *node = NODE(tree, Attribute, eddy_build_load(tree, name),
                        eddy_syn_text(tree, attribute), LEAF(tree, Load));
  /* CPython reports a method call at the last line of its attribute, so keep that to the first. */
  if (node->span.end_line != node->span.line)
    node->span = (eddy_source_span){node->span.line, -1, node->span.line, -1};
  return generated(node);
}

eddy_syn *eddy_build_call(eddy_tree *tree, eddy_syn *function, eddy_syn *args) {
  return generated(NODE(tree, Call, function, args, EMPTY(tree)));
}

eddy_syn *eddy_build_runtime(eddy_tree *tree, const char *attribute) {
  return eddy_build_attribute(tree, tree->runtime, attribute);
}

eddy_syn *eddy_build_runtime_call(eddy_tree *tree, const char *function, eddy_syn *args) {
  return eddy_build_call(tree, eddy_build_runtime(tree, function), args);
}

eddy_syn *eddy_build_refusal(eddy_tree *tree, const char *cause, const char *way_out) {
  return RUNTIME(tree, "refuse", eddy_build_string(tree, cause), eddy_build_string(tree, way_out));
}

eddy_syn *eddy_build_one_of(eddy_tree *tree, eddy_syn *first, eddy_syn *second, size_t index) {
  eddy_syn *both = eddy_build_tuple(tree, SEQ(tree, first, second));
  return generated(NODE(tree, Subscript, both, eddy_build_integer(tree, index), LEAF(tree, Load)));
}

void eddy_build_keyword(eddy_tree *tree, eddy_syn *call, const char *name, eddy_syn *value) {
  eddy_syn_push(tree, call->Call.keywords, NODE(tree, keyword, eddy_syn_text(tree, name), value));
}

eddy_syn *eddy_build_assign(eddy_tree *tree, eddy_syn *name, eddy_syn *value) {
  return NODE(tree, Assign, value, SEQ(tree, eddy_build_store(tree, name)));
}

eddy_syn *eddy_build_parameters(eddy_tree *tree, const eddy_syn *names) {
  eddy_syn *args = EMPTY(tree);
  for (size_t i = 0; i < names->count; i++)
    eddy_syn_push(tree, args, NODE(tree, arg, names->items[i]));
  return NODE(tree, arguments, EMPTY(tree), EMPTY(tree), EMPTY(tree), args, NULL, EMPTY(tree));
}

eddy_syn *eddy_build_lambda(eddy_tree *tree, eddy_syn *body) {
  return NODE(tree, Lambda, eddy_build_parameters(tree, EMPTY(tree)), body);
}

eddy_syn *eddy_build_def(eddy_tree *tree, eddy_syn *name, eddy_syn *parameters, eddy_syn *body) {
  if (body->count == 0) eddy_syn_push(tree, body, LEAF(tree, Pass));
  return NODE(tree, FunctionDef, EMPTY(tree), parameters, body, name, NULL, EMPTY(tree));
}

eddy_syn *eddy_syn_parameters(eddy_tree *tree, const eddy_syn *arguments) {
  eddy_syn *all = EMPTY(tree);
  eddy_syn_extend(tree, all, arguments->arguments.posonlyargs, 0);
  eddy_syn_extend(tree, all, arguments->arguments.args, 0);
  if (arguments->arguments.vararg) eddy_syn_push(tree, all, arguments->arguments.vararg);
  eddy_syn_extend(tree, all, arguments->arguments.kwonlyargs, 0);
  if (arguments->arguments.kwarg) eddy_syn_push(tree, all, arguments->arguments.kwarg);
  return all;
}
