/* A Python syntax tree in an arena, shaped like CPython's `ast`.

   One table describes every node, so a pass can name a field (node->Call.args) or walk all children
   without knowing the kind. Nothing here returns a status: a failure leaves through tree->escape,
   which eddy_tree_run sets, and the arena frees whatever was half built. */
#ifndef EDDY_TRANSLATE_TREE_H
#define EDDY_TRANSLATE_TREE_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

/* The `ast` classes that a pass looks into, with their fields in order of evaluation. */
#define EDDY_PYTHON_NODES(X)                                                                       \
  X(Module, body)                                                                                  \
  X(FunctionDef, decorator_list, args, body, name, returns, type_params)                           \
  X(AsyncFunctionDef, decorator_list, args, body, name)                                            \
  X(ClassDef, decorator_list, bases, keywords, body, name)                                         \
  X(Return, value)                                                                                 \
  X(Delete, targets)                                                                               \
  X(Assign, value, targets)                                                                        \
  X(AugAssign, target, op, value)                                                                  \
  X(AnnAssign, value, target, annotation)                                                          \
  X(For, iter, target, body, orelse)                                                               \
  X(While, test, body, orelse)                                                                     \
  X(If, test, body, orelse)                                                                        \
  X(With, items, body)                                                                             \
  X(Match, subject, cases)                                                                         \
  X(Try, body, handlers, orelse, finalbody)                                                        \
  X(Raise, exc, cause)                                                                             \
  X(Assert, test, msg)                                                                             \
  X(Import, names)                                                                                 \
  X(ImportFrom, module, names, level)                                                              \
  X(Global, names)                                                                                 \
  X(Nonlocal, names)                                                                               \
  X(Expr, value)                                                                                   \
  X(BoolOp, op, values)                                                                            \
  X(NamedExpr, value, target)                                                                      \
  X(BinOp, left, op, right)                                                                        \
  X(UnaryOp, op, operand)                                                                          \
  X(Lambda, args, body)                                                                            \
  X(IfExp, test, body, orelse)                                                                     \
  X(Dict, keys, values)                                                                            \
  X(Set, elts)                                                                                     \
  X(ListComp, generators, elt)                                                                     \
  X(SetComp, generators, elt)                                                                      \
  X(GeneratorExp, generators, elt)                                                                 \
  X(DictComp, generators, key, value)                                                              \
  X(Yield, value)                                                                                  \
  X(YieldFrom, value)                                                                              \
  X(Compare, left, ops, comparators)                                                               \
  X(Call, func, args, keywords)                                                                    \
  X(FormattedValue, value, conversion, format_spec)                                                \
  X(JoinedStr, values)                                                                             \
  X(Constant, value)                                                                               \
  X(Attribute, value, attr, ctx)                                                                   \
  X(Subscript, value, slice, ctx)                                                                  \
  X(Starred, value, ctx)                                                                           \
  X(Name, id, ctx)                                                                                 \
  X(List, elts, ctx)                                                                               \
  X(Tuple, elts, ctx)                                                                              \
  X(Slice, lower, upper, step)                                                                     \
  X(ExceptHandler, type, name, body)                                                               \
  X(MatchValue, value)                                                                             \
  X(MatchSingleton, value)                                                                         \
  X(MatchMapping, keys, patterns, rest)                                                            \
  X(MatchStar, name)                                                                               \
  X(MatchAs, pattern, name)                                                                        \
  X(MatchOr, patterns)                                                                             \
  X(comprehension, iter, target, ifs, is_async)                                                    \
  X(arguments, defaults, kw_defaults, posonlyargs, args, vararg, kwonlyargs, kwarg)                \
  X(arg, arg, annotation)                                                                          \
  X(keyword, arg, value)                                                                           \
  X(alias, name, asname)                                                                           \
  X(withitem, context_expr, optional_vars)                                                         \
  X(match_case, pattern, guard, body)

/* The `ast` classes without fields, other than operators. */
#define EDDY_PYTHON_LEAVES(X) X(Pass) X(Break) X(Continue) X(Load) X(Store) X(Del)

/* Nodes that `ast` does not have. Those from Function on exist between lowering and rewriting. */
#define EDDY_OWN_NODES(X)                                                                          \
  X(Other, name, children)           /* any other `ast` class, such as Await or Add */             \
  X(Function, args, body, name)      /* an expression that makes a function */                     \
  X(Thunk, value)                    /* an operand that may not be evaluated */                    \
  X(Loop, test, body, orelse, over)  /* `while`, or `for` when `over` names the iteration */       \
  X(Managed, manager, body, entered) /* `with`; the body receives the temporary `entered` */       \
  X(Guarded, body, clauses, orelse)  /* `try` with `except` clauses */                             \
  X(Clause, type, body, entered)     /* the body receives the exception as `entered` */            \
  X(Cleanup, body, final)            /* `try` with `finally` */                                    \
  X(Sequel, first, rest)             /* `rest` runs unless `first` took an exit */                 \
  X(Append, list, value)             /* the statement `name.append(value)` */                      \
  X(Imported, targets, statement)    /* an import, with the names that it binds */

enum { EDDY_SYN_MAX_FIELDS = 7, EDDY_SYN_MAX_DEPTH = 900, EDDY_TREE_BUCKETS = 512 };

#define EDDY_AS_KIND(kind, ...) EDDY_SYN_##kind,
#define EDDY_LEAF_AS_KIND(kind) EDDY_SYN_##kind,
typedef enum {
  // clang-format off
  EDDY_PYTHON_NODES(EDDY_AS_KIND)
  EDDY_PYTHON_LEAVES(EDDY_LEAF_AS_KIND)
  EDDY_OWN_NODES(EDDY_AS_KIND)
  // clang-format on
  EDDY_SYN_Seq,     /* a list of nodes, some of which may be NULL */
  EDDY_SYN_Text,    /* an interned identifier: equal texts are the same node */
  EDDY_SYN_Literal, /* the value of a constant; None is NULL */
  EDDY_SYN_KIND_COUNT
} eddy_syn_kind;
#undef EDDY_AS_KIND
#undef EDDY_LEAF_AS_KIND

typedef struct {
  const char *name;
  const char *fields; /* separated by ", " */
  size_t field_count;
} eddy_syn_info;

extern const eddy_syn_info eddy_syn_infos[EDDY_SYN_KIND_COUNT];

/* Columns of -1 stand for the whole line. */
typedef struct {
  int line, column, end_line, end_column;
} eddy_source_span;

typedef struct eddy_syn eddy_syn, *eddy_syn_ref;

struct eddy_syn {
  eddy_syn_kind kind;
  eddy_source_span span;
  void *origin; /* the caller's object that this node was read from, if any */
  union {
    eddy_syn_ref fields[EDDY_SYN_MAX_FIELDS];
#define EDDY_AS_MEMBER(kind, ...)                                                                  \
  struct {                                                                                         \
    eddy_syn_ref __VA_ARGS__;                                                                      \
  } kind;
    EDDY_PYTHON_NODES(EDDY_AS_MEMBER)
    EDDY_OWN_NODES(EDDY_AS_MEMBER)
#undef EDDY_AS_MEMBER
    struct {
      eddy_syn **items;
      size_t count, capacity;
    };
    struct {
      const char *chars;
      eddy_syn *next_in_bucket;
      unsigned next_suffix;
    };
    long number; /* of a Literal that is a bool or a small int */
  };

  /* What the passes find out. */
  bool generated;     /* already in its final form, though its operands may not be */
  bool maybe_unbound; /* a Name read where it is not definitely assigned */
  unsigned kinds;     /* a set of EDDY_KIND_* */
  unsigned ends;      /* a set of EDDY_ENDS_*: the ways in which a statement can end */
  struct eddy_syn_variable *variable; /* of a Name; NULL for a global or a temporary */
  struct eddy_syn_scope *scope;       /* of a Function */
  uint64_t *live_after, *live_at_head, *live_at_failure;
};

typedef enum {
  EDDY_TREE_OK,
  EDDY_TREE_NO_MEMORY,
  EDDY_TREE_TOO_DEEP,
  EDDY_TREE_ABANDONED
} eddy_tree_outcome;

typedef struct {
  eddy_arena arena;
  eddy_syn *buckets[EDDY_TREE_BUCKETS];
  eddy_source_span at; /* given to each new node */
  eddy_syn *runtime;   /* the name by which generated code knows the runtime */
  int depth;
  jmp_buf escape;
  eddy_tree_outcome outcome;
} eddy_tree;

/* Calls `job` with a new tree, which is freed when the job returns or fails. */
eddy_tree_outcome eddy_tree_run(void (*job)(eddy_tree *tree, void *context), void *context);
_Noreturn void eddy_tree_fail(eddy_tree *tree, eddy_tree_outcome outcome);

/* Zeroed memory that lives as long as the tree. */
void *eddy_tree_alloc(eddy_tree *tree, size_t size);

/* Brackets a level of any recursion that can deepen the tree, and makes `span` current.
   Bounding these bounds every other walk. Give eddy_tree_leave what eddy_tree_enter returned. */
eddy_source_span eddy_tree_enter(eddy_tree *tree, eddy_source_span span);
void eddy_tree_leave(eddy_tree *tree, eddy_source_span outer);

eddy_syn *eddy_syn_create(eddy_tree *tree, eddy_syn_kind kind);
eddy_syn *eddy_syn_text(eddy_tree *tree, const char *chars);

/* `stem`_N for the next N that gives an identifier not yet in the tree. */
eddy_syn *eddy_syn_fresh(eddy_tree *tree, const char *stem);

/* `chars` itself if it is not yet in the tree, or else a fresh name. */
eddy_syn *eddy_syn_unused(eddy_tree *tree, const char *chars);

void eddy_syn_push(eddy_tree *tree, eddy_syn *seq, eddy_syn *item);

/* Appends the items of `more` from index `start` on. */
void eddy_syn_extend(eddy_tree *tree, eddy_syn *seq, const eddy_syn *more, size_t start);
bool eddy_syn_contains(const eddy_syn *seq, const eddy_syn *item);

/* The children are a sequence's items or a node's fields; NULL has none. */
static inline size_t eddy_syn_count(const eddy_syn *node) {
  if (!node) return 0;
  return node->kind == EDDY_SYN_Seq ? node->count : eddy_syn_infos[node->kind].field_count;
}

static inline eddy_syn **eddy_syn_children(eddy_syn *node) {
  return node->kind == EDDY_SYN_Seq ? node->items : node->fields;
}

static inline bool eddy_syn_is(const eddy_syn *node, eddy_syn_kind kind) {
  return node && node->kind == kind;
}

/* Whether `node` is the identifier `chars`, or an Other of the class `chars`. */
bool eddy_syn_spells(const eddy_syn *node, const char *chars);

#endif
