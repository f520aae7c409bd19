/* Scalars and strings as the IR text spells them: exact, and the same in every locale. */
#ifndef EDDY_IR_LITERAL_H
#define EDDY_IR_LITERAL_H

#include "base/arena.h"
#include "runtime/value.h"

/* The shortest spelling that reads back as the same bits; the ends of int64 are `int_max` and
   `int_min`. `element` need not be aligned. */
void eddy_print_element(eddy_dtype dtype, const void *element, eddy_text *out_text);
/* False if the word is no value of that dtype. */
bool eddy_parse_element(eddy_dtype dtype, const char *word, size_t size, void *out_element);

/* In quotes. The result is valid UTF-8 without control characters, whatever the bytes are. */
void eddy_print_string(const char *bytes, size_t size, eddy_text *out_text);

/* The length of the printable UTF-8 character that `bytes` starts with, or 0. */
size_t eddy_printable_length(const char *bytes, size_t size);

/* These ignore the locale, unlike those of ctype.h. */
static inline bool eddy_is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool eddy_is_name_char(char c) {
  return eddy_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* What a number, a keyword or an unquoted file name is made of. */
static inline bool eddy_is_word_char(char c) {
  return eddy_is_name_char(c) || c == '.' || c == '-' || c == '+' || c == '/';
}

/* -1 if it is no hexadecimal digit. */
static inline int eddy_hex_digit(char c) {
  if (eddy_is_digit(c)) return c - '0';
  if (c >= 'A' && c <= 'F') return c - 'A' + 10;
  return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

bool eddy_is_identifier(const char *name);

#endif
