/* Prints and parses the literals of the IR text. */
#include "ir/literal.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/floats.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "elements are read as the low bytes of a word"
#endif

enum { LONGEST_NUMBER = 400, LARGEST_EXPONENT = 100000 };

typedef struct {
  uint64_t sign, exponent, fraction, quiet;
} float_fields;

static float_fields fields_of(eddy_dtype dtype) {
  uint64_t sign = UINT64_C(1) << (8 * eddy_dtypes[dtype].size - 1);
  uint64_t unit = UINT64_C(1) << (dtype == EDDY_F16 ? 10 : dtype == EDDY_F32 ? 23 : 52);
  return (float_fields){sign, sign - unit, unit - 1, unit / 2};
}

/* Laid out as Python's repr does it. Only digits are taken from printf, whose point may be a comma.
 */
static void print_magnitude(eddy_dtype dtype, double value, eddy_text *out) {
  char decimal[48], digits[24] = "";
  for (int precision = 0; precision < 17; precision++) {
    snprintf(decimal, sizeof decimal, "%.*e", precision, value);
    if (eddy_read_float(decimal, dtype) == value) break;
  }
  int count = 0;
  const char *at = decimal;
  for (; *at != 'e'; at++)
    if (eddy_is_digit(*at)) digits[count++] = *at;
  int exponent = (int)strtol(at + 1, NULL, 10);
  const char *zeros = "0000000000000000";
  if (exponent < -4 || exponent >= 16)
    eddy_text_printf(out, "%c%s%se%+03d", digits[0], count > 1 ? "." : "", digits + 1, exponent);
  else if (exponent < 0)
    eddy_text_printf(out, "0.%.*s%s", -exponent - 1, zeros, digits);
  else if (exponent + 1 >= count)
    eddy_text_printf(out, "%s%.*s.0", digits, exponent + 1 - count, zeros);
  else
    eddy_text_printf(out, "%.*s.%s", exponent + 1, digits, digits + exponent + 1);
}

static void print_float(eddy_dtype dtype, uint64_t bits, eddy_text *out) {
  float_fields field = fields_of(dtype);
  if (bits & field.sign) eddy_text_printf(out, "-");
  bits &= ~field.sign;
  eddy_slot slot = {.u64 = bits};
  if (bits < field.exponent)
    print_magnitude(dtype, eddy_float_at(&slot, 0, dtype), out);
  else if (bits == field.exponent)
    eddy_text_printf(out, "inf");
  else if (bits == (field.exponent | field.quiet))
    eddy_text_printf(out, "nan");
  else
    eddy_text_printf(out, "nan.%" PRIx64, bits & field.fraction);
}

static const struct {
  int64_t value;
  const char *word;
} named_integers[] = {{INT64_MAX, "int_max"}, {-INT64_MAX, "-int_max"}, {INT64_MIN, "int_min"}};

enum { NAMED_INTEGERS = sizeof named_integers / sizeof *named_integers };

void eddy_print_element(eddy_dtype dtype, const void *element, eddy_text *out_text) {
  for (int i = 0; dtype == EDDY_I64 && i < NAMED_INTEGERS; i++) {
    if (memcmp(element, &named_integers[i].value, sizeof(int64_t)) != 0) continue;
    eddy_text_printf(out_text, "%s", named_integers[i].word);
    return;
  }
  uint64_t bits = 0, sign = UINT64_C(1) << (8 * eddy_dtypes[dtype].size - 1);
  memcpy(&bits, element, eddy_dtypes[dtype].size);
  switch (eddy_dtypes[dtype].kind) {
  case 'b': eddy_text_printf(out_text, "%s", bits ? "true" : "false"); break;
  case 'i': eddy_text_printf(out_text, "%" PRId64, (int64_t)((bits ^ sign) - sign)); break;
  case 'u': eddy_text_printf(out_text, "%" PRIu64, bits); break;
  default: print_float(dtype, bits, out_text);
  }
}

static bool parse_digits(const char *digits, unsigned base, uint64_t most, uint64_t *out_value) {
  uint64_t value = 0;
  for (const char *at = digits; *at; at++) {
    int digit = eddy_hex_digit(*at);
    if (digit < 0 || (unsigned)digit >= base || __builtin_mul_overflow(value, base, &value) ||
        __builtin_add_overflow(value, (unsigned)digit, &value))
      return false;
  }
  *out_value = value;
  return *digits && value <= most;
}

/* strtod gets "125e-2" for "1.25", since its point may be a comma. */
static bool parse_magnitude(eddy_dtype dtype, const char *at, uint64_t *out_bits) {
  char decimal[LONGEST_NUMBER + 32];
  size_t count = 0;
  long exponent = 0;
  while (eddy_is_digit(*at)) decimal[count++] = *at++;
  if (*at == '.')
    for (at++; eddy_is_digit(*at); exponent--) decimal[count++] = *at++;
  if (!count) return false;
  if (*at == 'e' || *at == 'E') {
    bool negative = *++at == '-';
    uint64_t written;
    if (!parse_digits(at + (negative || *at == '+'), 10, LARGEST_EXPONENT, &written)) return false;
    exponent += negative ? -(long)written : (long)written;
  } else if (*at) {
    return false;
  }
  snprintf(decimal + count, sizeof decimal - count, "e%ld", exponent);
  double value = eddy_read_float(decimal, dtype);
  *out_bits = eddy_float_slot(value, dtype).u64;
  return !isinf(value);
}

static bool parse_float(eddy_dtype dtype, const char *word, uint64_t *out_bits) {
  float_fields field = fields_of(dtype);
  if (!strcmp(word, "inf") || !strcmp(word, "nan")) {
    *out_bits = field.exponent | (word[0] == 'n' ? field.quiet : 0);
    return true;
  }
  if (strncmp(word, "nan.", 4) != 0) return parse_magnitude(dtype, word, out_bits);
  if (!parse_digits(word + 4, 16, field.fraction, out_bits) || !*out_bits) return false;
  *out_bits |= field.exponent;
  return true;
}

bool eddy_parse_element(eddy_dtype dtype, const char *word, size_t size, void *out_element) {
  for (int i = 0; dtype == EDDY_I64 && i < NAMED_INTEGERS; i++) {
    if (strlen(named_integers[i].word) != size || memcmp(word, named_integers[i].word, size) != 0)
      continue;
    memcpy(out_element, &named_integers[i].value, sizeof(int64_t));
    return true;
  }
  char copy[LONGEST_NUMBER + 1] = "";
  if (size > LONGEST_NUMBER) return false;
  memcpy(copy, word, size);
  bool negative = copy[0] == '-';
  const char *magnitude = copy + (negative || copy[0] == '+');
  uint64_t bits = 0, sign = UINT64_C(1) << (8 * eddy_dtypes[dtype].size - 1);
  bool valid;
  switch (eddy_dtypes[dtype].kind) {
  case 'b':
    bits = !strcmp(copy, "true");
    valid = bits || !strcmp(copy, "false");
    break;
  case 'i':
    valid = parse_digits(magnitude, 10, negative ? sign : sign - 1, &bits);
    if (negative) bits = -bits;
    break;
  case 'u': valid = parse_digits(magnitude, 10, negative ? 0 : sign - 1 + sign, &bits); break;
  default:
    valid = parse_float(dtype, magnitude, &bits);
    if (negative) bits |= sign;
  }
  if (valid) memcpy(out_element, &bits, eddy_dtypes[dtype].size);
  return valid;
}

size_t eddy_printable_length(const char *bytes, size_t size) {
  const unsigned char *at = (const unsigned char *)bytes;
  if (at[0] < 0x80) return at[0] >= ' ' && at[0] != 0x7f;
  size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
  if (at[0] < 0xc0 || at[0] > 0xf4 || length > size) return 0;
  uint32_t code = at[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
    code = code << 6 | (at[i] & 0x3f);
  }
  static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
  bool surrogate = code >= 0xd800 && code <= 0xdfff, unassigned = (code | 1) == 0xffff;
  /* Line separators and marks of direction can make text look like other text. */
  bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code < least[length] || code > 0x10ffff || surrogate || unassigned || layout ? 0 : length;
}

void eddy_print_string(const char *bytes, size_t size, eddy_text *out_text) {
  eddy_text_append(out_text, "\"", 1);
  for (size_t i = 0, length; i < size; i += length ? length : 1) {
    length = eddy_printable_length(bytes + i, size - i);
    if (bytes[i] == '"' || bytes[i] == '\\')
      eddy_text_printf(out_text, "\\%c", bytes[i]);
    else if (bytes[i] == '\n')
      eddy_text_append(out_text, "\\n", 2);
    else if (length)
      eddy_text_append(out_text, bytes + i, length);
    else
      eddy_text_printf(out_text, "\\x%02x", (unsigned char)bytes[i]);
  }
  eddy_text_append(out_text, "\"", 1);
}

bool eddy_is_identifier(const char *name) {
  if (!name || !*name || eddy_is_digit(*name)) return false;
  while (eddy_is_name_char(*name)) name++;
  return !*name;
}
