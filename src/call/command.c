/* Makes a call from the command line, and puts out its results and the arguments that it changes.
 */
#include "call/command.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/checksum.h"
#include "base/files.h"
#include "call/fault.h"
#include "call/words.h"
#include "runtime/array.h"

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

/* ---- Arguments that the program has changed ---- */

static bool is_name(const char *label) { return *label != '"' && (*label < '0' || *label > '9'); }

static eddy_status put_out_argument(eddy_run *run, const char *label, int index, eddy_tensor tensor,
                                    const char *folder) {
  eddy_array view, dense;
  eddy_tensor_view(&tensor, &view);
  EDDY_TRY(eddy_array_clone(run, NULL, &view, &dense));
  tensor.data = dense.data;
  if (!folder) {
    printf("%s%s = ", is_name(label) ? "" : "argument ", label);
    eddy_show_tensor(&tensor);
    return EDDY_OK;
  }
  char path[LONGEST_PATH];
  int size = snprintf(path, sizeof path, "%s/arguments", folder);
  EDDY_TRY(eddy_make_folder(path));
  size_t room = sizeof path - (size_t)size;
  if ((size_t)size >= sizeof path ||
      (size_t)(is_name(label) ? snprintf(path + size, room, "/%s.npy", label)
                              : snprintf(path + size, room, "/%d.npy", index)) >= room)
    return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the path %s is too long", folder);
  return save_array(&tensor, path);
}

typedef struct {
  eddy_given *given;
  eddy_tensor *tensors;
  uint64_t *checksums;
} arguments;

/* A list counts as written if it only grows, which leaves what was given as it was. */
static uint64_t checksum_of(const eddy_parameter *parameter, const eddy_given *given) {
  return parameter->written && parameter->type.depth ? eddy_checksum(given->memory, given->size)
                                                     : 0;
}

static eddy_status put_out_changes(const eddy_contract *contract, arguments all,
                                   const char *folder) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_status status = EDDY_OK;
  for (int i = 0; i < contract->argument_count && !status; i++) {
    const eddy_parameter *parameter = &contract->parameters[i];
    if (parameter->written && (eddy_is_array(parameter->type) ||
                               checksum_of(parameter, &all.given[i]) != all.checksums[i]))
      status = put_out_argument(&run, parameter->label, i, all.tensors[i], folder);
  }
  eddy_run_deinit(&run);
  return status;
}

/* ---- The call ---- */

static eddy_status call(eddy_callable *callable, arguments all, const char *folder) {
  const eddy_contract *contract = callable->contract;
  for (int i = 0; i < contract->argument_count; i++) {
    all.tensors[i] = all.given[i].npy.tensor;
    all.checksums[i] = checksum_of(&contract->parameters[i], &all.given[i]);
  }
  eddy_results *results;
  EDDY_TRY(eddy_call(callable, all.tensors, contract->argument_count, NULL, &results));
  eddy_status status = folder ? save_items(results->values, results->count, folder, false) : NULL;
  for (int i = 0; !folder && i < results->count; i++) eddy_show_tensor(&results->values[i]);
  eddy_results_destroy(results);
  return status ? status : put_out_changes(contract, all, folder);
}

eddy_status eddy_call_with_words(eddy_callable *callable, char **words, int count) {
  const eddy_contract *contract = callable->contract;
  const char *folder = eddy_take_option("--out", words, &count);
  if (folder && !*folder) return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "--out needs a folder");
  for (int i = 0; i < count; i++)
    if (!strncmp(words[i], "--", 2))
      return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE,
                       "unexpected option %s; try --help; the program is %s", words[i],
                       contract->text);

  size_t wanted = (size_t)contract->argument_count;
  size_t size = wanted * (sizeof(eddy_given) + sizeof(uint64_t) + sizeof(eddy_tensor));
  arguments all = {.given = eddy_malloc(size)};
  if (!all.given) return eddy_no_memory();
  memset(all.given, 0, size);
  all.checksums = (uint64_t *)(all.given + wanted);
  all.tensors = (eddy_tensor *)(all.checksums + wanted);
  eddy_status status = eddy_read_words(contract, words, count, all.given);
  if (!status) status = call(callable, all, folder);
  for (size_t i = 0; i < wanted; i++) eddy_free(all.given[i].memory);
  eddy_free(all.given);
  return status;
}
