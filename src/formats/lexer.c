/* The lexer of the IR text. */
#include "formats/lexer.h"

#include <inttypes.h>
#include <string.h>

#include "ir/literal.h"

enum { LONGEST_SHOWN = 40 };

void eddy_lexer_fail(eddy_lexer *lexer, long line, const char *format, ...) {
  if (lexer->status) return;
  eddy_text cause = {.arena = lexer->arena};
  va_list arguments;
  va_start(arguments, format);
  eddy_text_vprintf(&cause, format, arguments);
  va_end(arguments);
  lexer->status = eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE, "IR line %ld: %s", line, cause.data);
  lexer->token = (eddy_token){EDDY_TOKEN_END, lexer->end, 0, line};
}

const char *eddy_lexer_show(eddy_lexer *lexer, eddy_token token) {
  if (token.kind == EDDY_TOKEN_END) return "the end of the text";
  if (token.kind == EDDY_TOKEN_NEWLINE) return "the end of the line";
  eddy_text shown = {.arena = lexer->arena};
  eddy_print_string(token.start, token.size < LONGEST_SHOWN ? token.size : LONGEST_SHOWN, &shown);
  return shown.data;
}

void eddy_lexer_want(eddy_lexer *lexer, const char *what) {
  eddy_lexer_fail(lexer, lexer->token.line, "expected %s, but found %s", what,
                  eddy_lexer_show(lexer, lexer->token));
}

/* Of a CR LF pair, the second ends the line. */
static bool ends_line(const char *at, const char *end) {
  return *at == '\n' || (*at == '\r' && (at + 1 == end || at[1] != '\n'));
}

static void advance(eddy_lexer *lexer) {
  const char *at = lexer->token.start + lexer->token.size, *end = lexer->end;
  long line = lexer->token.line + (lexer->token.kind == EDDY_TOKEN_NEWLINE);
  for (bool comment = false; at < end; at++) {
    bool last = ends_line(at, end);
    comment = *at == '#' || (comment && !last);
    if (last && lexer->brackets)
      line++;
    else if (last || (!comment && *at != ' ' && *at != '\t' && *at != '\r'))
      break;
  }
  eddy_token token = {EDDY_TOKEN_MARK, at, 0, line};
  if (at == end) {
    token.kind = EDDY_TOKEN_END;
  } else if (*at == '%' || eddy_is_word_char(*at)) {
    token.kind = *at == '%' ? EDDY_TOKEN_VALUE : EDDY_TOKEN_WORD;
    bool (*continues)(char) = *at == '%' ? eddy_is_name_char : eddy_is_word_char;
    for (at++; at < end && continues(*at);) at++;
    if (*token.start == '%' && at == token.start + 1) token.kind = EDDY_TOKEN_MARK;
  } else if (*at == '"') {
    token.kind = EDDY_TOKEN_STRING;
    for (at++; at < end && *at != '"' && *at != '\n'; at++) at += *at == '\\' && at + 1 < end;
    if (at == end || *at++ != '"') {
      eddy_lexer_fail(lexer, line, "a string has no closing quote");
      return;
    }
  } else {
    if (ends_line(at, end)) token.kind = EDDY_TOKEN_NEWLINE;
    lexer->brackets += *at == '(' || *at == '[';
    lexer->brackets -= (*at == ')' || *at == ']') && lexer->brackets;
    at++;
  }
  token.size = (size_t)(at - token.start);
  lexer->token = token;
}

void eddy_lexer_init(eddy_lexer *lexer, const char *text, size_t size, eddy_arena *arena) {
  if (!size) text = "";
  size_t mark = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
  *lexer = (eddy_lexer){{EDDY_TOKEN_MARK, text, mark, 1}, text + size, arena, 0, EDDY_OK};
  advance(lexer);
}

eddy_token eddy_lexer_take(eddy_lexer *lexer) {
  eddy_token token = lexer->token;
  advance(lexer);
  return token;
}

bool eddy_token_is(eddy_token token, const char *spelling) {
  return token.size == strlen(spelling) && !memcmp(token.start, spelling, token.size);
}

bool eddy_lexer_accept(eddy_lexer *lexer, const char *spelling) {
  if (!eddy_token_is(lexer->token, spelling)) return false;
  advance(lexer);
  return true;
}

void eddy_lexer_expect(eddy_lexer *lexer, const char *spelling) {
  if (!eddy_lexer_accept(lexer, spelling))
    eddy_lexer_want(lexer, eddy_arena_printf(lexer->arena, "\"%s\"", spelling));
}

void eddy_lexer_skip_lines(eddy_lexer *lexer) {
  while (lexer->token.kind == EDDY_TOKEN_NEWLINE) advance(lexer);
}

const char *eddy_lexer_rest_of_line(eddy_lexer *lexer) {
  const char *start = lexer->token.start, *at = start;
  while (at < lexer->end && *at != '\n' && *at != '\r') at++;
  lexer->token.size = (size_t)(at - start);
  advance(lexer);
  return eddy_arena_copy(lexer->arena, start, (size_t)(at - start));
}

void eddy_lexer_element(eddy_lexer *lexer, eddy_dtype dtype, void *out_element) {
  eddy_token token = lexer->token;
  if (token.kind == EDDY_TOKEN_WORD &&
      eddy_parse_element(dtype, token.start, token.size, out_element))
    advance(lexer);
  else
    eddy_lexer_want(
        lexer, eddy_arena_printf(lexer->arena, "a value of dtype %s", eddy_dtypes[dtype].name));
}

int64_t eddy_lexer_integer(eddy_lexer *lexer, int64_t least, int64_t most) {
  long line = lexer->token.line;
  int64_t value = least;
  eddy_lexer_element(lexer, EDDY_I64, &value);
  if (value >= least && value <= most) return value;
  eddy_lexer_fail(lexer, line, "%" PRId64 " is not between %" PRId64 " and %" PRId64, value, least,
                  most);
  return least;
}

const char *eddy_lexer_string(eddy_lexer *lexer, size_t *out_size) {
  if (lexer->token.kind != EDDY_TOKEN_STRING) {
    eddy_lexer_want(lexer, "a string");
    return "";
  }
  eddy_token token = eddy_lexer_take(lexer);
  char *bytes = EDDY_NEW(lexer->arena, char, token.size);
  size_t size = 0;
  for (const char *at = token.start + 1, *end = token.start + token.size - 1; at < end; at++) {
    if (*at != '\\' || *++at == '\\' || *at == '"') {
      bytes[size++] = *at;
    } else if (*at == 'n') {
      bytes[size++] = '\n';
    } else if (*at == 'x' && eddy_hex_digit(at[1]) >= 0 && eddy_hex_digit(at[2]) >= 0) {
      bytes[size++] = (char)(16 * eddy_hex_digit(at[1]) + eddy_hex_digit(at[2]));
      at += 2;
    } else {
      eddy_lexer_fail(lexer, token.line, "a string's only escapes are \\\\, \\\", \\n and \\xHH");
      break;
    }
  }
  if (out_size)
    *out_size = size;
  else if (strlen(bytes) != size)
    eddy_lexer_fail(lexer, token.line, "this string may not hold a zero byte");
  return bytes;
}
