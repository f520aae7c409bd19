/* Reads a call's arguments from the command line, makes the call, and puts out the results. */
#include "call/command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/files.h"
#include "call/fault.h"
#include "call/npy.h"
#include "runtime/half.h"

enum { LONGEST_PATH = 4096 };

static void remove_words(char **words, int *count, int first, int removed) {
  for (int i = first; i + removed < *count; i++) words[i] = words[i + removed];
  *count -= removed;
}

const char *eddy_take_option(const char *option, char **words, int *count) {
  size_t size = strlen(option);
  for (int i = 0; i < *count; i++) {
    const char *word = words[i];
    if (strncmp(word, option, size) != 0 || (word[size] && word[size] != '=')) continue;
    bool apart = !word[size] && i + 1 < *count && strncmp(words[i + 1], "--", 2) != 0;
    const char *value = apart ? words[i + 1] : word + size + (word[size] == '=');
    remove_words(words, count, i, 1 + apart);
    return value;
  }
  return NULL;
}

bool eddy_take_flag(const char *flag, char **words, int *count) {
  for (int i = 0; i < *count; i++) {
    if (strcmp(words[i], flag) != 0) continue;
    remove_words(words, count, i, 1);
    return true;
  }
  return false;
}

/* A message may come from a file, and must not steer the terminal. */
static void put_plain(const char *text) {
  for (; *text; text++) fputc((unsigned char)*text < ' ' && *text != '\n' ? '?' : *text, stderr);
}

int eddy_report(const char *who, eddy_status status) {
  if (!status && (fflush(stdout) || ferror(stdout)))
    status = eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot write the output");
  eddy_fault *fault = eddy_fault_take(status);
  if (!fault) return 0;
  fprintf(stderr, "%s: ", who);
  if (fault->file) {
    put_plain(fault->file);
    fprintf(stderr, ":%d: ", fault->line);
  }
  put_plain(fault->kind);
  fputs(": ", stderr);
  put_plain(fault->message);
  fputc('\n', stderr);
  eddy_fault_destroy(fault);
  return EDDY_EXIT_FAILURE;
}

/* ---- Arguments ---- */

typedef struct {
  eddy_npy npy;
  void *file;
  eddy_slot number;
} argument;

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

static eddy_status read_argument(const eddy_contract *contract, int index, const char *word,
                                 argument *out) {
  const eddy_parameter *parameter = &contract->parameters[index];
  eddy_dtype dtype = parameter->type.dtype;
  if (is_number(word)) {
    out->npy.tensor = (eddy_tensor){.dtype = (eddy_element_type)dtype, .data = &out->number};
    if (read_number(word, dtype, &out->number)) return EDDY_OK;
    return eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE,
                     "argument %s must be %s, which %s is not; the program is %s", parameter->label,
                     eddy_dtypes[dtype].name, word, contract->text);
  }
  size_t size;
  EDDY_TRY(eddy_read_file(word, EDDY_NPY_MAGIC, &out->file, &size));
  eddy_status status = eddy_npy_parse(out->file, size, &out->npy);
  if (!status) return EDDY_OK;
  eddy_status named = eddy_fail(status->code, EDDY_NOWHERE, "%s: %s; the program is %s", word,
                                status->message, contract->text);
  eddy_status_destroy(status);
  return named;
}

/* ---- Results ---- */

static eddy_status save_array(const eddy_tensor *tensor, const char *path) {
  void *bytes;
  size_t size;
  EDDY_TRY(eddy_npy_format(tensor, &bytes, &size));
  eddy_status status = eddy_write_file(path, bytes, size);
  eddy_free(bytes);
  return status;
}

static bool name_item(const char *folder, int64_t index, bool is_list, char *out_path) {
  return snprintf(out_path, LONGEST_PATH, "%s/%lld%s", folder, (long long)index,
                  is_list ? "" : ".npy") < LONGEST_PATH;
}

static eddy_status save_items(const eddy_tensor *items, int64_t count, const char *folder,
                              bool in_list) {
  char path[LONGEST_PATH];
  /* What an earlier, longer list left behind would pass for part of this one. */
  for (int list = 0; in_list && list < 2; list++) {
    if (!name_item(folder, count, list, path)) continue;
    FILE *stale = fopen(path, "rb");
    if (!stale) continue;
    fclose(stale);
    return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                     "%s is left from a longer list; remove %s or choose another --out", path,
                     folder);
  }
  EDDY_TRY(eddy_make_folder(folder));
  for (int64_t i = 0; i < count; i++) {
    if (!name_item(folder, i, items[i].items, path))
      return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the path %s is too long", folder);
    EDDY_TRY(items[i].items ? save_items(items[i].items, items[i].length, path, true)
                            : save_array(&items[i], path));
  }
  return EDDY_OK;
}

static eddy_status call(eddy_callable *callable, char **words, int count, const char *folder,
                        argument *arguments, eddy_tensor *tensors) {
  /* A wrong count is for eddy_call to report. */
  for (int i = 0; i < count && count == callable->contract->argument_count; i++) {
    EDDY_TRY(read_argument(callable->contract, i, words[i], &arguments[i]));
    tensors[i] = arguments[i].npy.tensor;
  }
  eddy_results *results;
  EDDY_TRY(eddy_call(callable, tensors, count, NULL, &results));
  eddy_status status = folder ? save_items(results->values, results->count, folder, false) : NULL;
  for (int i = 0; !folder && i < results->count; i++) eddy_show_tensor(&results->values[i]);
  eddy_results_destroy(results);
  return status;
}

eddy_status eddy_call_with_words(eddy_callable *callable, char **words, int count) {
  const char *folder = eddy_take_option("--out", words, &count);
  if (folder && !*folder) return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "--out needs a folder");
  for (int i = 0; i < count; i++)
    if (!strncmp(words[i], "--", 2))
      return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "unexpected option %s; try --help",
                       words[i]);

  argument *arguments = eddy_malloc((size_t)count * (sizeof(argument) + sizeof(eddy_tensor)));
  if (!arguments) return eddy_no_memory();
  for (int i = 0; i < count; i++) arguments[i].file = NULL;
  eddy_status status =
      call(callable, words, count, folder, arguments, (eddy_tensor *)(arguments + count));
  for (int i = 0; i < count; i++) eddy_free(arguments[i].file);
  eddy_free(arguments);
  return status;
}
