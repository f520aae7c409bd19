/* Shorthands with which the passes write Python. Private to src/translate. */
#ifndef EDDY_TRANSLATE_BUILD_H
#define EDDY_TRANSLATE_BUILD_H

#include "translate/tree.h"

#define IS(node, kind) eddy_syn_is(node, EDDY_SYN_##kind)
#define LEAF(tree, kind) eddy_syn_create(tree, EDDY_SYN_##kind)
#define EMPTY(tree) LEAF(tree, Seq)

/* A node from its fields, in the order of the table; those left out are NULL. */
#define NODE(tree, kind, ...)                                                                      \
  eddy_build_node(tree, EDDY_SYN_##kind, (eddy_syn_ref[EDDY_SYN_MAX_FIELDS]){__VA_ARGS__})

/* A sequence of the given nodes, up to the first NULL. */
#define SEQ(tree, ...) eddy_build_seq(tree, (eddy_syn_ref[]){__VA_ARGS__, NULL})

/* _e.function(...) */
#define RUNTIME(tree, function, ...) eddy_build_runtime_call(tree, function, SEQ(tree, __VA_ARGS__))

eddy_syn *eddy_build_node(eddy_tree *tree, eddy_syn_kind kind, const eddy_syn_ref *fields);
eddy_syn *eddy_build_seq(eddy_tree *tree, const eddy_syn_ref *items);

eddy_syn *eddy_build_none(eddy_tree *tree);
eddy_syn *eddy_build_true(eddy_tree *tree);
eddy_syn *eddy_build_integer(eddy_tree *tree, size_t value);
eddy_syn *eddy_build_string(eddy_tree *tree, const char *chars);
eddy_syn *eddy_build_tuple(eddy_tree *tree, eddy_syn *items);

/* These are marked as generated: no pass routes them through the runtime. */
eddy_syn *eddy_build_load(eddy_tree *tree, eddy_syn *name);
eddy_syn *eddy_build_store(eddy_tree *tree, eddy_syn *name);
eddy_syn *eddy_build_attribute(eddy_tree *tree, eddy_syn *name, const char *attribute);
eddy_syn *eddy_build_call(eddy_tree *tree, eddy_syn *function, eddy_syn *args);
eddy_syn *eddy_build_runtime(eddy_tree *tree, const char *attribute);
eddy_syn *eddy_build_runtime_call(eddy_tree *tree, const char *function, eddy_syn *args);
eddy_syn *eddy_build_refusal(eddy_tree *tree, const char *cause, const char *way_out);

/* (first, second)[index]: evaluates both, and gives one. */
eddy_syn *eddy_build_one_of(eddy_tree *tree, eddy_syn *first, eddy_syn *second, size_t index);

void eddy_build_keyword(eddy_tree *tree, eddy_syn *call, const char *name, eddy_syn *value);
eddy_syn *eddy_build_assign(eddy_tree *tree, eddy_syn *name, eddy_syn *value);

/* Plain parameters with the given names. */
eddy_syn *eddy_build_parameters(eddy_tree *tree, const eddy_syn *names);
eddy_syn *eddy_build_lambda(eddy_tree *tree, eddy_syn *body);
eddy_syn *eddy_build_def(eddy_tree *tree, eddy_syn *name, eddy_syn *parameters, eddy_syn *body);

/* Every `arg` of an `arguments` node, in order. */
eddy_syn *eddy_syn_parameters(eddy_tree *tree, const eddy_syn *arguments);

#endif
