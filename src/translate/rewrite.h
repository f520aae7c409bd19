/* Outlining of blocks, the last pass. It turns the analysed core back into Python, with each block
   a function that the runtime can run, stage or skip. */
#ifndef EDDY_TRANSLATE_REWRITE_H
#define EDDY_TRANSLATE_REWRITE_H

#include "translate/scope.h"

/* A Python function being written: one of the user's, or a block or a thunk of one. */
typedef struct eddy_rewriter {
  eddy_tree *tree;
  eddy_syn *true_names; /* pairs of a generated name and the user's, which its code should bear */
  struct eddy_rewriter *parent;
  const eddy_syn_scope *scope;
  bool is_block;
  eddy_syn *out;    /* the statements so far */
  uint64_t *writes; /* the scope's variables that are written here or in blocks within */
} eddy_rewriter;

static inline void eddy_write(eddy_rewriter *w, eddy_syn *statement) {
  eddy_syn_push(w->tree, w->out, statement);
}

/* Starts a block or a thunk within `w`. */
eddy_rewriter eddy_open_block(eddy_rewriter *w);

/* Defines the block in its parent, adds what it writes to `writes`, and returns a read of it. */
eddy_syn *eddy_close_block(eddy_rewriter *block, eddy_syn *name, const eddy_syn *parameters,
                           uint64_t *writes);

/* The names in `set`, as a sequence of Text. */
eddy_syn *eddy_names_in(const eddy_rewriter *w, const uint64_t *set);

/* Adds `keyword=("a", "b")` to a call, unless there are no names. */
void eddy_pass_names(eddy_tree *tree, eddy_syn *call, const char *keyword, const eddy_syn *names);

/* The statements of a user's function. `w` is where the function is made. */
eddy_syn *eddy_rewrite_body(eddy_rewriter *w, const eddy_syn *function);

/* May write definitions, which have no effects, ahead of the statement that will hold it. */
eddy_syn *eddy_rewrite_expression(eddy_rewriter *w, eddy_syn *node);

/* A read of the variable that a Name names, whatever its context. */
eddy_syn *eddy_rewrite_read(eddy_rewriter *w, const eddy_syn *name);

/* The call that stores to a Name that is not local. */
eddy_syn *eddy_rewrite_outer_store(eddy_rewriter *w, const eddy_syn *name, eddy_syn *value);

/* Records a write to `variable` by a statement, or by an expression, which may be skipped. */
void eddy_record_write(eddy_rewriter *w, eddy_syn_variable *variable, bool by_statement);

/* Whether evaluating `node` has no effect, and gives the same anywhere within its statement. */
bool eddy_is_stable(const eddy_rewriter *w, const eddy_syn *node);

/* Writes `def name...` for a Function, evaluating its defaults there. */
void eddy_rewrite_def(eddy_rewriter *w, const eddy_syn *function, eddy_syn *name);

/* Writes an Assign, AugAssign, Delete, Append or Imported. */
void eddy_rewrite_store(eddy_rewriter *w, eddy_syn *node);

#endif
