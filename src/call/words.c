/* Binds words to parameters as Python binds a call: first those that name theirs, then the arrays
   of .npz files by name, and then the rest in order. */
#include "call/words.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/files.h"
#include "call/npz.h"

enum { LONGEST_PATH = 4096 };

typedef struct {
  const eddy_contract *contract;
  eddy_given *arguments;
  int surplus; /* positional ones that have no parameter */
} binding;

/* Takes a status, and says what it is about. */
static eddy_status about(eddy_status status, const char *before, const char *name,
                         const char *between) {
  if (!status || status->code == EDDY_NO_MEMORY) return status;
  eddy_status worded =
      eddy_fail(status->code, EDDY_NOWHERE, "%s%s%s%s", before, name, between, status->message);
  eddy_status_destroy(status);
  return worded;
}

static int parameter_named(const binding *b, const char *name, size_t size) {
  for (int i = 0; i < b->contract->argument_count; i++) {
    const char *label = b->contract->parameters[i].label;
    if (strlen(label) == size && !memcmp(label, name, size)) return i;
  }
  return -1;
}

/* The parameter of a word such as tol=0.1, or -1. */
static int keyword_of(const binding *b, const char *word) {
  const char *equals = strchr(word, '=');
  return equals ? parameter_named(b, word, (size_t)(equals - word)) : -1;
}

static int next_position(binding *b) {
  for (int i = 0; i < b->contract->argument_count; i++)
    if (!b->arguments[i].memory) return i;
  b->surplus++;
  return -1;
}

/* ---- Archives ---- */

static bool is_archive(const char *word) {
  size_t size = strlen(word);
  return size >= 4 && !strcmp(word + size - 4, ".npz");
}

static eddy_status take_member(const eddy_npz *npz, const eddy_npz_member *member,
                               eddy_given *out) {
  EDDY_TRY(eddy_npz_extract(npz, member, &out->memory));
  out->size = (size_t)member->size;
  return eddy_npy_parse(out->memory, out->size, &out->npy);
}

/* Each of these does one step with an open archive. */
typedef eddy_status archive_step(binding *b, eddy_npz npz, const char *name, int index);

/* Without a name, there has to be just one. */
static eddy_status take_one(binding *b, eddy_npz npz, const char *name, int index) {
  if (!name && npz.left != 1)
    return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "choose one of its arrays, as in F.npz:NAME");
  for (eddy_npz_member member; eddy_npz_next(&npz, &member);)
    if (!name || (strlen(name) == member.name_size && !memcmp(name, member.name, member.name_size)))
      return take_member(&npz, &member, &b->arguments[index]);
  return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "it has no array named %s", name);
}

static eddy_status take_named(binding *b, eddy_npz npz, const char *name, int index) {
  (void)name;
  for (eddy_npz_member member; eddy_npz_next(&npz, &member);)
    if ((index = parameter_named(b, member.name, member.name_size)) >= 0 &&
        !b->arguments[index].memory)
      EDDY_TRY(take_member(&npz, &member, &b->arguments[index]));
  return EDDY_OK;
}

/* Those that np.savez was given by position; or else the only one. */
static eddy_status take_positional(binding *b, eddy_npz npz, const char *name, int index) {
  (void)name;
  bool is_used = false, is_single = npz.left == 1;
  for (eddy_npz_member member; eddy_npz_next(&npz, &member);) {
    bool is_named = parameter_named(b, member.name, member.name_size) >= 0;
    bool is_next = is_single || (member.name_size > 4 && !memcmp(member.name, "arr_", 4));
    is_used |= is_named || is_next;
    if (!is_named && is_next && (index = next_position(b)) >= 0)
      EDDY_TRY(take_member(&npz, &member, &b->arguments[index]));
  }
  return is_used ? EDDY_OK
                 : eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE,
                             "none of its arrays is named as an argument; choose one, as in "
                             "F.npz:NAME");
}

static eddy_status with_archive(binding *b, const char *path, archive_step *step, const char *name,
                                int index) {
  void *bytes;
  size_t size;
  EDDY_TRY(eddy_read_file(path, EDDY_NPZ_MAGIC, &bytes, &size));
  eddy_npz npz;
  eddy_status status = eddy_npz_open(bytes, size, &npz);
  if (!status) status = step(b, npz, name, index);
  eddy_free(bytes);
  return about(status, "", path, ": ");
}

/* ---- Words ---- */

static eddy_status read_word(binding *b, const char *word, int index) {
  const eddy_parameter *parameter = &b->contract->parameters[index];
  eddy_given *out = &b->arguments[index];
  if (eddy_is_typed_value(word))
    return about(eddy_read_typed_value(word, parameter->type, out), "argument ", parameter->label,
                 " ");
  const char *colon = strstr(word, ".npz:");
  if (colon || is_archive(word)) {
    char path[LONGEST_PATH];
    snprintf(path, sizeof path, "%.*s", colon ? (int)(colon + 4 - word) : LONGEST_PATH - 1, word);
    return with_archive(b, path, take_one, colon ? colon + 5 : NULL, index);
  }
  EDDY_TRY(about(eddy_read_file(word, EDDY_NPY_MAGIC, &out->memory, &out->size), "argument ",
                 parameter->label, " is no number or array, and eddy "));
  return about(eddy_npy_parse(out->memory, out->size, &out->npy), "", word, ": ");
}

static eddy_status bind_words(binding *b, char *const *words, int count) {
  for (int i = 0, index; i < count; i++) {
    if ((index = keyword_of(b, words[i])) < 0) continue;
    if (b->arguments[index].memory)
      return eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE, "argument %s is given twice",
                       b->contract->parameters[index].label);
    EDDY_TRY(read_word(b, strchr(words[i], '=') + 1, index));
  }
  for (int i = 0; i < count; i++)
    if (keyword_of(b, words[i]) < 0 && is_archive(words[i]))
      EDDY_TRY(with_archive(b, words[i], take_named, NULL, -1));
  for (int i = 0, index; i < count; i++) {
    if (keyword_of(b, words[i]) >= 0) continue;
    if (is_archive(words[i]))
      EDDY_TRY(with_archive(b, words[i], take_positional, NULL, -1));
    else if ((index = next_position(b)) >= 0)
      EDDY_TRY(read_word(b, words[i], index));
  }
  int wanted = b->contract->argument_count, given = b->surplus;
  for (int i = 0; i < wanted; i++) given += b->arguments[i].memory != NULL;
  if (given == wanted) return EDDY_OK;
  return eddy_fail(EDDY_TYPE_ERROR, EDDY_NOWHERE, "expected %d argument%s, but got %d", wanted,
                   wanted == 1 ? "" : "s", given);
}

eddy_status eddy_read_words(const eddy_contract *contract, char *const *words, int count,
                            eddy_given *out_arguments) {
  eddy_status status = bind_words(&(binding){contract, out_arguments, 0}, words, count);
  if (!status) return EDDY_OK;
  eddy_status worded = eddy_fail(status->code, EDDY_NOWHERE, "%s; the program is %s",
                                 status->message, contract->text);
  eddy_status_destroy(status);
  return worded;
}
