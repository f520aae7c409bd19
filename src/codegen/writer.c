#include "codegen/writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Each block takes up to three scopes, and a loop nest one or two for each axis. */
enum { MOST_SCOPES = 3 * EDDY_MAX_NESTING + 4 * EDDY_MAX_RANK, MOST_INDENT = 40 };

/* Appends the variadic arguments that follow `format`. */
#define APPEND(text, format)                                                                       \
  do {                                                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    eddy_text_vprintf(text, format, arguments);                                                    \
    va_end(arguments);                                                                             \
  } while (0)

eddy_writer eddy_c_writer(eddy_arena *arena) {
  eddy_writer w = {arena, EDDY_NEW(arena, eddy_c_scope, MOST_SCOPES), .depth = -1, .floor = -1};
  eddy_c_open_apart(&w, 1);
  return w;
}

static eddy_text *begin_line(eddy_c_scope *scope, int indent) {
  eddy_text_printf(&scope->text, "%*s", 2 * (indent < MOST_INDENT ? indent : MOST_INDENT), "");
  return &scope->text;
}

void eddy_c_line(eddy_writer *w, const char *format, ...) {
  eddy_text *text = begin_line(&w->scopes[w->depth], w->scopes[w->depth].indent);
  APPEND(text, format);
  eddy_text_append(text, "\n", 1);
}

void eddy_c_open_apart(eddy_writer *w, int indent) {
  w->scopes[++w->depth] = (eddy_c_scope){.text = {.arena = w->arena}, .indent = indent};
}

const char *eddy_c_close_apart(eddy_writer *w) {
  const char *text = w->scopes[w->depth--].text.data;
  return text ? text : "";
}

void eddy_c_paste(eddy_writer *w, const char *text) {
  eddy_text_append(&w->scopes[w->depth].text, text, strlen(text));
}

void eddy_c_open(eddy_writer *w, const char *format, ...) {
  int indent = w->scopes[w->depth].indent;
  eddy_c_open_apart(w, indent + 1);
  eddy_text *text = begin_line(&w->scopes[w->depth], indent);
  APPEND(text, format);
  eddy_text_append(text, " {\n", 3);
}

void eddy_c_close(eddy_writer *w) {
  eddy_c_paste(w, eddy_c_close_apart(w));
  eddy_c_line(w, "}");
}

eddy_term eddy_c_loop(eddy_writer *w, bool is_vector, eddy_term begin, eddy_term end, int step) {
  eddy_term index = eddy_c_name(w, 'i', "int64_t");
  const char *i = index.text;
  eddy_c_open(w, "%sfor (int64_t %s = %s; %s < %s; %s += %d)", is_vector ? "EDDY_SIMD " : "", i,
              begin.text, i, end.text, i, step);
  index.level = w->floor < 0 ? 0 : w->depth;
  return index;
}

eddy_term eddy_c_name(eddy_writer *w, char letter, const char *type) {
  EDDY_PUSH(w->arena, w->types, w->variable_count, type);
  eddy_term name = eddy_c_text(w, "%c%d", letter, w->variable_count - 1);
  name.level = w->floor < 0 ? 0 : w->depth;
  return name;
}

static const char *gap_after(const char *type) { return type[strlen(type) - 1] == '*' ? "" : " "; }

eddy_term eddy_c_variable(eddy_writer *w, char letter, const char *type) {
  eddy_term name = eddy_c_name(w, letter, type);
  eddy_c_line(w, "%s%s%s = 0;", type, gap_after(type), name.text);
  return name;
}

const char *eddy_c_pointer_to(eddy_writer *w, const char *type) {
  return eddy_arena_printf(w->arena, "%s *", type);
}

eddy_term eddy_c_array(eddy_writer *w, const char *type, int64_t count) {
  eddy_term name = eddy_c_name(w, 'a', eddy_c_pointer_to(w, type));
  eddy_c_line(w, "%s %s[%" PRId64 "]%s;", type, name.text, count, count > 4 ? " EDDY_ALIGNED" : "");
  return name;
}

eddy_term eddy_c_let(eddy_writer *w, int level, char letter, const char *type, const char *format,
                     ...) {
  eddy_term name = eddy_c_name(w, letter, type);
  if (w->floor >= 0) name.level = eddy_c_deeper(level, w->floor);
  eddy_c_scope *scope = &w->scopes[w->floor < 0 ? w->depth : name.level];
  eddy_text *text = begin_line(scope, scope->indent);
  eddy_text_printf(text, "%s%s%s = ", type, gap_after(type), name.text);
  APPEND(text, format);
  eddy_text_append(text, ";\n", 2);
  return name;
}

eddy_term eddy_c_text(eddy_writer *w, const char *format, ...) {
  eddy_text text = {.arena = w->arena};
  APPEND(&text, format);
  return (eddy_term){.text = text.data};
}

eddy_term eddy_c_int(eddy_writer *w, int64_t value) {
  bool fits_int = value >= -INT32_MAX && value <= INT32_MAX;
  eddy_term term = value == INT64_MIN ? eddy_c_text(w, "INT64_MIN")
                   : value < 0 ? eddy_c_text(w, "(%" PRId64 "%s)", value, fits_int ? "" : "LL")
                               : eddy_c_text(w, "%" PRId64 "%s", value, fits_int ? "" : "LL");
  term.is_known = true;
  term.value = value;
  return term;
}

static eddy_term float_literal(eddy_writer *w, double value, const char *suffix) {
  const char *sign = signbit(value) ? "-" : "";
  if (isnan(value)) return eddy_c_text(w, "(%s__builtin_nan%s(\"\"))", sign, suffix);
  if (isinf(value)) return eddy_c_text(w, "(%s__builtin_inf%s())", sign, suffix);
  char *digits = eddy_arena_printf(w->arena, "%.*g", *suffix ? 9 : 17, fabs(value));
  char *point = strchr(digits, ','); /* as the locale may have it */
  if (point) *point = '.';
  return eddy_c_text(w, "%s%s%s%s%s", *sign ? "(-" : "", digits, strpbrk(digits, ".e") ? "" : ".0",
                     suffix, *sign ? ")" : "");
}

eddy_term eddy_c_literal(eddy_writer *w, eddy_dtype dtype, const void *value) {
  eddy_slot slot;
  memcpy(&slot, value, eddy_dtypes[dtype].size);
  if (dtype == EDDY_F64) return float_literal(w, slot.f64, "");
  if (dtype == EDDY_F32) return float_literal(w, slot.f32, "f");
  if (dtype == EDDY_U64) return eddy_c_text(w, "%" PRIu64 "ULL", slot.u64);
#define AS_INT(id, suffix, ...)                                                                    \
  if (dtype == EDDY_##id) return eddy_c_int(w, (int64_t)slot.suffix);
  EDDY_DTYPES(AS_INT)
#undef AS_INT
  return eddy_c_int(w, 0);
}

eddy_term eddy_c_sum(eddy_writer *w, eddy_term a, eddy_term b) {
  if (a.is_known && b.is_known)
    return eddy_c_int(w, (int64_t)((uint64_t)a.value + (uint64_t)b.value));
  if (eddy_c_is(a, 0) || eddy_c_is(b, 0)) return a.is_known ? b : a;
  eddy_term sum = eddy_c_text(w, "(%s + %s)", a.text, b.text);
  sum.level = eddy_c_deeper(a.level, b.level);
  return sum;
}

eddy_term eddy_c_product(eddy_writer *w, eddy_term a, eddy_term b) {
  if ((a.is_known && b.is_known) || eddy_c_is(a, 0) || eddy_c_is(b, 0))
    return eddy_c_int(w, (int64_t)((uint64_t)a.value * (uint64_t)b.value));
  if (eddy_c_is(a, 1) || eddy_c_is(b, 1)) return a.is_known ? b : a;
  eddy_term product = eddy_c_text(w, "(%s * %s)", a.text, b.text);
  product.level = eddy_c_deeper(a.level, b.level);
  return product;
}

eddy_term eddy_c_short(eddy_writer *w, eddy_term term) {
  enum { MOST_LETTERS = 120 };
  if (strlen(term.text) <= MOST_LETTERS) return term;
  return eddy_c_let(w, term.level, 'n', "int64_t", "%s", term.text);
}

bool eddy_c_same(eddy_term a, eddy_term b) {
  return (a.symbol && a.symbol == b.symbol) || !strcmp(a.text, b.text);
}
