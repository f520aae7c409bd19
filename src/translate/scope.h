/* Python's rules for which variable a name means, and sets of a function's variables. */
#ifndef EDDY_TRANSLATE_SCOPE_H
#define EDDY_TRANSLATE_SCOPE_H

#include "translate/tree.h"

typedef enum {
  EDDY_SCOPE_CLOSURE, /* the cells of the function being translated */
  EDDY_SCOPE_DEF,
  EDDY_SCOPE_LAMBDA,
  EDDY_SCOPE_GENERATOR,    /* runs at any time after it is made */
  EDDY_SCOPE_COMPREHENSION /* runs where it stands */
} eddy_scope_role;

typedef struct eddy_syn_scope eddy_syn_scope;

typedef struct eddy_syn_variable {
  struct eddy_syn_variable *next;
  eddy_syn_scope *owner;
  eddy_syn *name;
  size_t index;
  bool is_parameter;
  bool is_captured; /* an inner scope uses it */
  bool escapes;     /* ... at a time that the analysis cannot see, so it is always live */
  bool is_volatile; /* evaluating an expression may rebind it */
  bool is_deleted;
  bool is_checked; /* a read tests that it is bound */

  /* Whether it is a list that becomes a tensor array. */
  size_t stores, stores_of_empty_list;
  bool changes_under_tensor;

  /* Found while rewriting. */
  bool is_bound_outside_blocks, needs_initial_value;
} eddy_syn_variable;

struct eddy_syn_scope {
  eddy_syn_scope *parent, *next;
  eddy_scope_role role;
  eddy_syn *function;
  eddy_syn_variable *variables;
  size_t variable_count;
  eddy_syn *globals, *nonlocals; /* the names so declared */
  eddy_syn *outer_reads;         /* a comprehension's Names that are variables of its parent */
  eddy_syn *self;                /* the parameter that super() takes, or NULL */
  int tensor_depth;              /* while lowering: the open blocks that a tensor decides */
};

/* Rewrites the private names under `node` as Python does inside the class `class_name`. */
void eddy_mangle(eddy_tree *tree, eddy_syn *node, const char *class_name);

eddy_syn_scope *eddy_scope_create(eddy_tree *tree, eddy_syn_scope *parent, eddy_scope_role role);
eddy_syn_variable *eddy_scope_declare(eddy_tree *tree, eddy_syn_scope *scope, eddy_syn *name);

/* Declares all that `node`, as parsed, binds: also in code that is dead or will be refused. */
void eddy_scope_declare_bound(eddy_tree *tree, eddy_syn_scope *scope, eddy_syn *node);

/* The variable that `name` means in `scope`, or NULL for a global or a builtin. */
eddy_syn_variable *eddy_scope_find(const eddy_syn_scope *scope, const eddy_syn *name);

/* Sets the variable of a Name node, and records this use of it. */
void eddy_scope_resolve(eddy_tree *tree, eddy_syn_scope *scope, eddy_syn *node);

/* The name that an `alias` of an import binds. */
eddy_syn *eddy_imported_name(eddy_tree *tree, const eddy_syn *alias);

/* The variable of `node` if that is a Name of one of the scope's own, or else NULL. */
static inline eddy_syn_variable *eddy_scope_local(const eddy_syn_scope *scope,
                                                  const eddy_syn *node) {
  return node && node->variable && node->variable->owner == scope ? node->variable : NULL;
}

/* A set of a scope's variables is a bit for each. */
static inline size_t eddy_set_words(const eddy_syn_scope *scope) {
  return scope->variable_count / 64 + 1;
}

static inline uint64_t *eddy_set_create(eddy_tree *tree, const eddy_syn_scope *scope) {
  return eddy_tree_alloc(tree, eddy_set_words(scope) * sizeof(uint64_t));
}

static inline bool eddy_set_has(const uint64_t *set, const eddy_syn_variable *variable) {
  return (set[variable->index / 64] >> (variable->index % 64)) & 1;
}

static inline void eddy_set_add(uint64_t *set, const eddy_syn_variable *variable) {
  set[variable->index / 64] |= UINT64_C(1) << (variable->index % 64);
}

static inline void eddy_set_remove(uint64_t *set, const eddy_syn_variable *variable) {
  set[variable->index / 64] &= ~(UINT64_C(1) << (variable->index % 64));
}

/* Returns whether `set` grew. */
bool eddy_set_unite(const eddy_syn_scope *scope, uint64_t *set, const uint64_t *more);

#endif
