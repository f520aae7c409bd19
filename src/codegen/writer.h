/* C as text: nested scopes, numbered variables, and integer expressions that fold. */
#ifndef EDDY_CODEGEN_WRITER_H
#define EDDY_CODEGEN_WRITER_H

#include "ir/ir.h"

/* A C expression that can stand anywhere without parentheses. */
typedef struct {
  const char *text;
  int64_t value;    /* if it is known */
  eddy_size symbol; /* of a size; 0 if it has none */
  int level;        /* within a loop nest: the outermost scope that has it */
  bool is_known;
  bool is_likely_one; /* the size of x[i : i + 1]; the last stride where a layout is not known */
} eddy_term;

typedef struct {
  eddy_text text;
  int indent;
  struct eddy_memo *memo; /* the elements computed in it */
} eddy_c_scope;

typedef struct {
  eddy_arena *arena;
  eddy_c_scope *scopes;
  int depth;
  int floor;          /* in a loop nest: the outermost scope that its code may go to; else -1 */
  const char **types; /* of each variable, by its number */
  int variable_count;
} eddy_writer;

#define EDDY_FORMATS(index) __attribute__((format(printf, index, (index) + 1)))

eddy_writer eddy_c_writer(eddy_arena *arena);

void eddy_c_line(eddy_writer *w, const char *format, ...) EDDY_FORMATS(2);
/* Writes `header {`. Until the scope is closed, what goes to an outer scope lands in front of it.
 */
void eddy_c_open(eddy_writer *w, const char *format, ...) EDDY_FORMATS(2);
/* Opens a loop, and returns its index. */
eddy_term eddy_c_loop(eddy_writer *w, bool is_vector, eddy_term begin, eddy_term end, int step);
void eddy_c_close(eddy_writer *w);
/* A scope without braces, whose text is handed back instead of being written. */
void eddy_c_open_apart(eddy_writer *w, int indent);
const char *eddy_c_close_apart(eddy_writer *w);
void eddy_c_paste(eddy_writer *w, const char *text);

/* A new name, a letter and a number. `type` is that of its value. */
eddy_term eddy_c_name(eddy_writer *w, char letter, const char *type);
/* Declares a variable to be assigned later. */
eddy_term eddy_c_variable(eddy_writer *w, char letter, const char *type);
/* Declares an array on the stack. */
eddy_term eddy_c_array(eddy_writer *w, const char *type, int64_t count);
/* Gives a value a name: in a loop nest, in the scope `level`, and so outside all loops within it.
 */
eddy_term eddy_c_let(eddy_writer *w, int level, char letter, const char *type, const char *format,
                     ...) EDDY_FORMATS(5);
const char *eddy_c_pointer_to(eddy_writer *w, const char *type);

eddy_term eddy_c_text(eddy_writer *w, const char *format, ...) EDDY_FORMATS(2);
eddy_term eddy_c_int(eddy_writer *w, int64_t value);
eddy_term eddy_c_literal(eddy_writer *w, eddy_dtype dtype, const void *value);
eddy_term eddy_c_sum(eddy_writer *w, eddy_term a, eddy_term b);
eddy_term eddy_c_product(eddy_writer *w, eddy_term a, eddy_term b);
/* Names a long integer expression, whose text could double with each view of a view. */
eddy_term eddy_c_short(eddy_writer *w, eddy_term term);

static inline bool eddy_c_is(eddy_term term, int64_t value) {
  return term.is_known && term.value == value;
}

static inline int eddy_c_deeper(int a, int b) { return a > b ? a : b; }

/* Whether two sizes are certainly equal. */
bool eddy_c_same(eddy_term a, eddy_term b);

#endif
