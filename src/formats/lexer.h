/* The tokens of the IR text. A failure is sticky: after one, every token is the end of the text.
   All of this needs protection. */
#ifndef EDDY_FORMATS_LEXER_H
#define EDDY_FORMATS_LEXER_H

#include "base/arena.h"
#include "runtime/value.h"

typedef enum {
  EDDY_TOKEN_END,
  EDDY_TOKEN_NEWLINE,
  EDDY_TOKEN_WORD,   /* a keyword, a number or a file name */
  EDDY_TOKEN_VALUE,  /* `%` and a name */
  EDDY_TOKEN_STRING, /* with its quotes */
  EDDY_TOKEN_MARK,   /* any other character */
} eddy_token_kind;

typedef struct {
  eddy_token_kind kind;
  const char *start;
  size_t size;
  long line;
} eddy_token;

typedef struct {
  eddy_token token; /* the next one to take */
  const char *end;
  eddy_arena *arena;
  int brackets; /* within ( ) or [ ], line ends are spaces */
  eddy_status status;
} eddy_lexer;

void eddy_lexer_init(eddy_lexer *lexer, const char *text, size_t size, eddy_arena *arena);

/* Keeps the first failure. */
void eddy_lexer_fail(eddy_lexer *lexer, long line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Fails with "expected <what>, but found ...". */
void eddy_lexer_want(eddy_lexer *lexer, const char *what);

eddy_token eddy_lexer_take(eddy_lexer *lexer);
bool eddy_token_is(eddy_token token, const char *spelling);
/* Quoted and cut short, for a message. */
const char *eddy_lexer_show(eddy_lexer *lexer, eddy_token token);

/* Takes the next token if it is spelled so. */
bool eddy_lexer_accept(eddy_lexer *lexer, const char *spelling);
void eddy_lexer_expect(eddy_lexer *lexer, const char *spelling);
void eddy_lexer_skip_lines(eddy_lexer *lexer);

/* Takes all from the next token to the end of its line, as it stands. In the lexer's arena. */
const char *eddy_lexer_rest_of_line(eddy_lexer *lexer);

/* Each takes one token, or fails. */
void eddy_lexer_element(eddy_lexer *lexer, eddy_dtype dtype, void *out_element);
int64_t eddy_lexer_integer(eddy_lexer *lexer, int64_t least, int64_t most);
/* In the lexer's arena, followed by a zero byte. Without `out_size`, it may hold no other. */
const char *eddy_lexer_string(eddy_lexer *lexer, size_t *out_size);

#endif
