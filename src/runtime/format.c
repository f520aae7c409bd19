/* Python's str.format, for programs that run without Python. Templates come from files, so no part
   of one ever reaches printf as a format. */
#include "runtime/format.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/array.h"
#include "runtime/floats.h"

enum {
  MOST_PRECISION = 100,
  MOST_WIDTH = 1000,
  NUMBER_BYTES = 512, /* the 309 digits of the largest double, and the precision */
  SHOWN_IN_FULL = 1000,
  EDGE_ITEMS = 3,
  ARRAY_DIGITS = 8,
};

typedef struct {
  eddy_run *run;
  eddy_list *text;
  bool failed;
} writer;

/* [[fill]align][sign][z][#][0][width][grouping][.precision][type] */
typedef struct {
  char fill, align, sign, grouping, type;
  bool is_given, drops_minus_zero, is_alternate;
  int width, precision;
} style;

static const style PLAIN = {.fill = ' ', .precision = -1};

static void put_bytes(writer *w, const char *bytes, size_t size) {
  w->failed = w->failed || !eddy_list_reserve(w->run, w->text, (int64_t)size);
  if (w->failed || !size) return;
  memcpy(w->text->items + w->text->length, bytes, size);
  w->text->length += (int64_t)size;
}

static void put(writer *w, const char *text) { put_bytes(w, text, strlen(text)); }

static void repeat(writer *w, char c, int count) {
  for (int i = 0; i < count; i++) put_bytes(w, &c, 1);
}

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

static int read_number(const char **at, const char *end, int most) {
  int value = 0;
  for (; *at < end && **at >= '0' && **at <= '9'; ++*at)
    value = value > most / 10 ? most : value * 10 + (**at - '0');
  return value < most ? value : most;
}

static style read_style(const char *at, const char *end) {
  style s = PLAIN;
  s.is_given = at < end;
  bool has_fill = end - at > 1 && is_one_of(at[1], "<>^=");
  if (has_fill) s.fill = *at++;
  if (at < end && is_one_of(*at, "<>^=")) s.align = *at++;
  if (at < end && is_one_of(*at, "+- ")) s.sign = *at++;
  if ((s.drops_minus_zero = at < end && *at == 'z')) at++;
  if ((s.is_alternate = at < end && *at == '#')) at++;
  if (at < end && *at == '0') {
    if (!has_fill) s.fill = '0';
    if (!s.align) s.align = '=';
  }
  s.width = read_number(&at, end, MOST_WIDTH);
  if (at < end && is_one_of(*at, ",_")) s.grouping = *at++;
  if (at < end && *at == '.') {
    at++;
    s.precision = read_number(&at, end, MOST_PRECISION);
  }
  if (at < end) s.type = *at;
  return s;
}

/* As repr, but with at most `most` digits after the first. */
static void spell_shortest(double value, eddy_dtype dtype, int most, char *out) {
  int decimals = 0;
  for (;; decimals++) {
    snprintf(out, NUMBER_BYTES, "%.*e", decimals, value);
    if (eddy_read_float(out, dtype) == value || decimals == most) break;
  }
  int exponent = (int)strtol(strchr(out, 'e') + 1, NULL, 10);
  if (exponent < -4 || exponent >= 16) return;
  snprintf(out, NUMBER_BYTES, "%.*f", decimals > exponent ? decimals - exponent : 1,
           strtod(out, NULL));
}

/* As %g, but a digit follows the point, so the exponent comes one power of ten sooner. */
static void spell_with_point(double value, int digits, char *out) {
  snprintf(out, NUMBER_BYTES, "%.*e", digits - 1, value);
  char *exponent = strchr(out, 'e'), *end = exponent;
  if (strtol(exponent + 1, NULL, 10) >= digits - 1) {
    while (end[-1] == '0' && end > out + 2) end--;
    end -= end[-1] == '.';
    memmove(end, exponent, strlen(exponent) + 1);
    return;
  }
  snprintf(out, NUMBER_BYTES, "%.*g", digits, value);
  if (!strpbrk(out, ".e")) memcpy(out + strlen(out), ".0", 3);
}

static void spell_float(double value, eddy_dtype dtype, style s, char *out) {
  int precision = s.precision < 0 ? 6 : s.precision;
  if (s.type == '%') value *= 100;
  if (!isfinite(value))
    snprintf(out, NUMBER_BYTES, "%s", isnan(value) ? "nan" : value < 0 ? "-inf" : "inf");
  else if (is_one_of(s.type, "fF%"))
    snprintf(out, NUMBER_BYTES, s.is_alternate ? "%#.*f" : "%.*f", precision, value);
  else if (is_one_of(s.type, "eE"))
    snprintf(out, NUMBER_BYTES, s.is_alternate ? "%#.*e" : "%.*e", precision, value);
  else if (s.type == 'a') /* within an array */
    spell_shortest(value, dtype, ARRAY_DIGITS, out);
  else if (s.type)
    snprintf(out, NUMBER_BYTES, s.is_alternate ? "%#.*g" : "%.*g", precision, value);
  else if (s.precision >= 0)
    spell_with_point(value, precision ? precision : 1, out);
  else
    spell_shortest(value, s.is_given ? EDDY_F64 : dtype, 16, out);
  if (s.type == '%') memcpy(out + strlen(out), "%", 2);
}

static void spell_integer(uint64_t magnitude, bool negative, char type, char *out) {
  unsigned base = type == 'b' ? 2 : type == 'o' ? 8 : is_one_of(type, "xX") ? 16 : 10;
  char digits[64];
  int count = 0;
  do digits[count++] = "0123456789abcdef"[magnitude % base];
  while (magnitude /= base);
  if (negative) *out++ = '-';
  while (count) *out++ = digits[--count];
  *out = 0;
}

static void spell(eddy_dtype dtype, const void *element, style s, char *out) {
  eddy_slot slot = {.u64 = 0};
  eddy_copy_item(&slot, element, eddy_dtypes[dtype].size);
  double real = dtype == EDDY_F16 ? eddy_half_to_double(slot.f16) : 0;
#define AS_CASE(id, suffix, ...)                                                                   \
  if (dtype == EDDY_##id) real = (double)slot.suffix;
  EDDY_DTYPES(AS_CASE)
#undef AS_CASE
  if (eddy_dtypes[dtype].kind == 'f' || is_one_of(s.type, "eEfFgG%"))
    spell_float(real, dtype, s, out);
  else if (dtype == EDDY_BOOL && !s.is_given)
    snprintf(out, NUMBER_BYTES, "%s", slot.b8 ? "True" : "False");
  else if (eddy_dtypes[dtype].size < 8)
    spell_integer((uint64_t)fabs(real), real < 0, s.type, out);
  else
    spell_integer(real < 0 ? -slot.u64 : slot.u64, real < 0, s.type, out);
  for (; is_one_of(s.type, "EFGX") && *out; out++)
    if (*out >= 'a' && *out <= 'z') *out = (char)(*out - 'a' + 'A');
}

/* As Python's complex. Without a type of presentation, whole parts have no ".0". */
static void put_complex(writer *w, eddy_dtype part, const void *element, style s) {
  char parts[2][NUMBER_BYTES];
  style inner = s;
  if (!s.type && s.precision >= 0) inner.type = 'g';
  for (int i = 0; i < 2; i++) {
    spell(part, (const char *)element + i * eddy_dtypes[part].size, inner, parts[i]);
    size_t size = strlen(parts[i]);
    if (!inner.type && size > 2 && !strcmp(parts[i] + size - 2, ".0")) parts[i][size - 2] = 0;
  }
  bool is_bare = !s.type && !strcmp(parts[0], "0"), is_wrapped = !s.type && !is_bare;
  char sign[2] = {is_one_of(s.sign, "+ ") && parts[is_bare][0] != '-' ? s.sign : 0};
  char text[2 * NUMBER_BYTES + 8];
  int size = snprintf(text, sizeof text, "%s%s%s%s%sj%s", is_wrapped ? "(" : "", sign,
                      is_bare ? "" : parts[0], is_bare || parts[1][0] == '-' ? "" : "+", parts[1],
                      is_wrapped ? ")" : "");
  int padding = s.width - size;
  int before = s.align == '<' ? 0 : s.align == '^' ? padding / 2 : padding;
  repeat(w, s.fill, before);
  put(w, text);
  repeat(w, s.fill, padding - before);
}

static void put_element(writer *w, eddy_dtype dtype, const void *element, style s) {
  if (eddy_dtypes[dtype].kind == 'c') {
    put_complex(w, eddy_part_dtype(dtype), element, s);
    return;
  }
  char number[NUMBER_BYTES], head[4] = {0};
  spell(dtype, element, s, number);
  const char *digits = number + (number[0] == '-');
  bool is_zero = digits[0] == '0' && !is_one_of(digits[strspn(digits, "0.")], "123456789");
  if (digits > number && !(s.drops_minus_zero && is_zero))
    head[0] = '-';
  else if (is_one_of(s.sign, "+ "))
    head[0] = s.sign;
  bool has_base = is_one_of(s.type, "boxX");
  if (has_base && s.is_alternate) memcpy(head + strlen(head), (char[]){'0', s.type}, 2);

  int whole = (int)(has_base ? strlen(digits) : strspn(digits, "0123456789"));
  int group = !s.grouping || !whole ? MOST_WIDTH : has_base ? 4 : 3;
  int room = s.width - (int)(strlen(head) + strlen(digits + whole)), digit_count = whole;
  /* Zeros that pad a number are grouped with its digits. */
  while (s.fill == '0' && s.align == '=' && digit_count + (digit_count - 1) / group < room)
    digit_count++;
  int padding = room - digit_count - (digit_count - 1) / group;
  int before = s.align == '<' ? 0 : s.align == '^' ? padding / 2 : padding;
  if (s.align == '=') put(w, head);
  repeat(w, s.fill, before);
  if (s.align != '=') put(w, head);
  for (int left = digit_count; left > 0; left--) {
    put_bytes(w, left > whole ? "0" : digits + whole - left, 1);
    repeat(w, s.grouping, left > 1 && (left - 1) % group == 0);
  }
  put(w, digits + whole);
  repeat(w, s.fill, padding - before);
}

static void put_rows(writer *w, const eddy_array *array, int axis, const char *data, bool brief) {
  if (axis == array->rank) {
    put_element(w, array->dtype, data, (style){.type = 'a', .precision = -1});
    return;
  }
  int64_t size = array->dims[axis].size;
  int inner = array->rank - 1 - axis;
  put(w, "[");
  for (int64_t i = 0; i < size && !w->failed; i++) {
    repeat(w, '\n', i ? inner : 0);
    repeat(w, ' ', !i ? 0 : inner ? axis + 1 : 1);
    if (brief && i == EDGE_ITEMS && size - EDGE_ITEMS > EDGE_ITEMS) {
      put(w, "...");
      i = size - EDGE_ITEMS - 1;
    } else {
      put_rows(w, array, axis + 1, data + i * eddy_array_step(array, axis), brief);
    }
  }
  put(w, "]");
}

static void put_value(writer *w, eddy_type type, const eddy_slot *value, style s) {
  if (eddy_is_list(type)) {
    const eddy_list *list = value->list;
    put(w, "[");
    for (int64_t i = 0; i < list->length && !w->failed; i++) {
      eddy_slot item;
      memcpy(&item, list->items + i * list->item_bytes, (size_t)list->item_bytes);
      put(w, i ? ", " : "");
      put_value(w, list->item, &item, PLAIN);
    }
    put(w, "]");
  } else if (s.type == 'U' && type.rank == 1 && type.dtype == EDDY_U8) {
    for (int64_t i = 0; i < value->array.dims[0].size; i++)
      put_bytes(w, (char *)value->array.data + i * eddy_array_step(&value->array, 0), 1);
  } else if (!type.rank) {
    put_element(w, type.dtype, eddy_is_array(type) ? value->array.data : (const void *)value, s);
  } else if (eddy_array_count(&value->array) == 0) {
    put(w, "[]");
  } else {
    put_rows(w, &value->array, 0, value->array.data,
             eddy_array_count(&value->array) > SHOWN_IN_FULL);
  }
}

eddy_status eddy_format(eddy_run *run, const eddy_site *site, eddy_slot *const *values,
                        eddy_list *out_text) {
  *out_text = (eddy_list){.item_bytes = 1};
  writer w = {run, out_text, false};
  int next = 0;
  for (const char *at = site->text, *end = at + site->text_size; at < end; at++) {
    bool doubled = is_one_of(*at, "{}") && at + 1 < end && at[1] == *at;
    const char *close = *at == '{' && !doubled ? memchr(at, '}', (size_t)(end - at)) : NULL;
    const char *field = at + 1;
    int index = close ? read_number(&field, close, site->in_count) : site->in_count;
    if (close && field == at + 1) index = next++;
    if (index >= site->in_count) {
      put_bytes(&w, at, 1);
      at += doubled;
      continue;
    }
    const char *colon = memchr(field, ':', (size_t)(close - field));
    put_value(&w, site->in_types[index], values[index],
              colon ? read_style(colon + 1, close) : PLAIN);
    at = close;
  }
  put_bytes(&w, "", 1);
  return w.failed ? eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0) : EDDY_OK;
}
