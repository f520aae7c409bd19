/* Guesses, in one forward pass, which expressions are tensors.

   The kinds are those of Paddle's NodeVarType. They only choose between translations that behave
   alike, so a wrong guess is never a wrong result. */
#ifndef EDDY_TRANSLATE_KINDS_H
#define EDDY_TRANSLATE_KINDS_H

#include "translate/tree.h"

/* From BOOLEAN on, arithmetic on two kinds gives the later one. */
// clang-format off
#define EDDY_KINDS(X) \
  X(UNKNOWN) X(STATEMENT) X(NONE) X(STRING) X(SET) X(DICT) \
  X(BOOLEAN) X(INT) X(FLOAT) X(TENSOR) X(NUMPY_NDARRAY) X(PADDLE_RETURN_TYPES)
// clang-format on

#define EDDY_AS_INDEX(kind) EDDY_KIND_INDEX_##kind,
enum { EDDY_KINDS(EDDY_AS_INDEX) EDDY_KIND_COUNT };
#undef EDDY_AS_INDEX

#define EDDY_AS_BIT(kind) EDDY_KIND_##kind = 1 << EDDY_KIND_INDEX_##kind,
enum { EDDY_KINDS(EDDY_AS_BIT) };
#undef EDDY_AS_BIT

extern const char *const eddy_kind_names[EDDY_KIND_COUNT];

/* The names, as sequences of Text, through which the code reaches each library. */
typedef struct {
  eddy_syn *paddle, *numpy;
} eddy_libraries;

typedef struct eddy_kind_binding {
  struct eddy_kind_binding *next;
  eddy_syn *name;
  unsigned kinds; /* of a local function: those of its results */
  bool is_function;
} eddy_kind_binding;

typedef struct eddy_kind_scope {
  struct eddy_kind_scope *next, *parent;
  eddy_syn *node;
  eddy_kind_binding *bindings;
  unsigned results;
} eddy_kind_scope;

/* Sets `kinds` in every node. Returns the scopes in the order in which they open, the first being
   the one around `root`, each with its variables as they stand at its end. */
eddy_kind_scope *eddy_infer_kinds(eddy_tree *tree, eddy_syn *root, eddy_libraries libraries);

/* Whether a tensor decides this condition, or the trips of a loop over this iterable. */
bool eddy_tensor_decides(const eddy_syn *node);

#endif
