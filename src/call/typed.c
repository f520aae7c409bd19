/* Numbers and arrays as they are typed in Python: 2.5, 1-2j, True, [[1, 2], [3, 4]]. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "call/words.h"
#include "runtime/half.h"

enum { LONGEST_NUMBER = 400 };

/* -1 if the word is no bool. */
static int truth_of(const char *word) {
  if (!strcmp(word, "True") || !strcmp(word, "true")) return 1;
  return !strcmp(word, "False") || !strcmp(word, "false") ? 0 : -1;
}

/* As Python writes one, such as 2, 3j or 1-2j. Returns how many parts are given: 0, 1 or 2. */
static int read_parts(const char *word, double *out_parts) {
  char *end, *last;
  out_parts[1] = 0;
  out_parts[0] = strtod(word, &end);
  if (end == word || !*end) return end != word;
  if (!strcmp(end, "j")) {
    out_parts[1] = out_parts[0];
    out_parts[0] = 0;
    return 2;
  }
  out_parts[1] = strtod(end, &last);
  return (*end == '+' || *end == '-') && last != end && !strcmp(last, "j") ? 2 : 0;
}

static bool is_number(const char *word) {
  return read_parts(word, (double[2]){0}) || truth_of(word) >= 0;
}

static bool read_number(const char *word, eddy_dtype dtype, eddy_slot *out_number) {
  const eddy_dtype_info *info = &eddy_dtypes[dtype];
  if (truth_of(word) >= 0) word = truth_of(word) ? "1" : "0";
  if (info->kind == 'f' || info->kind == 'c') {
    double z[2];
    int given = read_parts(word, z);
    *out_number = dtype == EDDY_F16 ? (eddy_slot){.f16 = eddy_half_from_double(z[0])}
                  : eddy_part_dtype(dtype) == EDDY_F32
                      ? (eddy_slot){.c64 = {(float)z[0], (float)z[1]}}
                      : (eddy_slot){.c128 = {z[0], z[1]}};
    return given == 1 || info->kind == 'c';
  }
  int unused_bits = 64 - (dtype == EDDY_BOOL ? 1 : 8 * info->size);
  char *end;
  errno = 0;
  if (info->kind == 'i') {
    int64_t value = out_number->i64 = strtoll(word, &end, 10), most = INT64_MAX >> unused_bits;
    return !*end && !errno && value <= most && value >= -most - 1;
  }
  out_number->u64 = strtoull(word, &end, 10);
  return !*end && !errno && !strchr(word, '-') && out_number->u64 <= UINT64_MAX >> unused_bits;
}

bool eddy_is_typed_value(const char *word) { return is_number(word) || *word == '['; }

typedef struct {
  const char *at;
  eddy_npy *npy;
  char *next; /* element */
  bool has_rank;
  char number[LONGEST_NUMBER + 1]; /* one that does not fit the dtype, after a failure */
} reader;

static bool accept(reader *r, char mark) {
  r->at += strspn(r->at, " \t\n");
  return *r->at == mark && r->at++;
}

static bool settle_rank(reader *r, int rank) {
  if (!r->has_rank) r->npy->tensor.rank = rank;
  r->has_rank = true;
  return r->npy->tensor.rank == rank;
}

static bool read_element(reader *r, int depth) {
  size_t length = strcspn(r->at, ",[] \t\n");
  if (!length || length > LONGEST_NUMBER || !settle_rank(r, depth)) return false;
  snprintf(r->number, sizeof r->number, "%.*s", (int)length, r->at);
  r->at += length;
  eddy_dtype dtype = (eddy_dtype)r->npy->tensor.dtype;
  eddy_slot value;
  if (!is_number(r->number) || !read_number(r->number, dtype, &value)) return false;
  memcpy(r->next, &value, eddy_dtypes[dtype].size);
  r->next += eddy_dtypes[dtype].size;
  r->number[0] = '\0';
  return true;
}

/* A size is negative until the first list along its axis has ended. */
static bool read_value(reader *r, int depth) {
  if (!accept(r, '[')) return read_element(r, depth);
  if (depth == EDDY_MAX_RANK) return false;
  int64_t count = 0, *size = &r->npy->shape[depth];
  for (bool more = true; !accept(r, ']'); more = accept(r, ','), count++)
    if (!more || !read_value(r, depth + 1)) return false;
  if (*size < 0) *size = count;
  return *size == count && (count || settle_rank(r, depth + 1));
}

eddy_status eddy_read_typed_value(const char *word, eddy_type type, eddy_given *out_given) {
  const eddy_dtype_info *dtype = &eddy_dtypes[type.dtype];
  eddy_npy *npy = &out_given->npy;
  if (!(out_given->memory = eddy_malloc(strlen(word) * dtype->size))) return eddy_no_memory();
  npy->tensor = (eddy_tensor){
      .dtype = (eddy_element_type)type.dtype, .data = out_given->memory, .shape = npy->shape};
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++) npy->shape[axis] = -1;
  reader r = {word, npy, out_given->memory, false, ""};
  if (!read_value(&r, 0) || !accept(&r, '\0'))
    return r.number[0] ? eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE, "must be %s, which %s is not",
                                   dtype->name, r.number)
                       : eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE,
                                   "must be written as [1,2] or [[1,2],[3,4]], in quotes if it has "
                                   "spaces, with rows of one length");
  out_given->size = (size_t)(r.next - (char *)out_given->memory);
  int rank = type.rank + type.depth;
  while (!out_given->size && npy->tensor.rank < rank && rank <= EDDY_MAX_RANK)
    npy->shape[npy->tensor.rank++] = 0; /* [] stands for any rank */
  return EDDY_OK;
}
