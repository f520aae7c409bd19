/* Finds and runs the compiler. No shell is involved, and the code goes in on standard input. */
#define _GNU_SOURCE
#include "native/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "native/cpu.h"

#ifndef __linux__
extern char **environ;
#endif

static const char code_flags[] =
    "-O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=off -fwrapv "
    "-fno-strict-aliasing -fPIC -shared -pipe -w "
    "-Werror=implicit-function-declaration";

/* Generated code has no constructors, and reading the C library's symbols is most of a link. */
#if defined(__linux__) && defined(__GLIBC__)
static const char link_flags[] = "-x c - -nostdlib -lm -lgcc";
#else
static const char link_flags[] = "-x c - -lm";
#endif

enum { LOG_EXCERPT = 1000 };

static bool is_program(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static const char *find_program(eddy_arena *arena, const char *name) {
  if (strchr(name, '/')) return is_program(name) ? name : NULL;
  const char *folders = getenv("PATH");
  for (folders = folders ? folders : "/usr/bin:/bin"; *folders; folders += strspn(folders, ":")) {
    int size = (int)strcspn(folders, ":");
    const char *path = eddy_arena_printf(arena, "%.*s/%s", size, folders, name);
    if (size && is_program(path)) return path;
    folders += size;
  }
  return NULL;
}

static void add_words(eddy_arena *arena, eddy_compiler *compiler, const char *text) {
  static const char blanks[] = " \t\n";
  for (size_t size; *(text += strspn(text, blanks)); text += size) {
    size = strcspn(text, blanks);
    EDDY_PUSH(arena, compiler->words, compiler->word_count, eddy_arena_copy(arena, text, size));
  }
}

static eddy_status choose_program(eddy_arena *arena, eddy_compiler *compiler) {
  const char *chosen = getenv("CC");
  if (chosen && strchr(chosen, '/') && is_program(chosen)) /* a path may hold spaces */
    EDDY_PUSH(arena, compiler->words, compiler->word_count, eddy_arena_printf(arena, "%s", chosen));
  else if (chosen)
    add_words(arena, compiler, chosen);
  if (compiler->word_count) {
    if ((compiler->words[0] = find_program(arena, compiler->words[0]))) return EDDY_OK;
    return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                     "no C compiler was found at CC=%s; correct or unset CC", chosen);
  }
  static const char *const usual[] = {"cc", "gcc", "clang"};
  for (size_t i = 0; i < sizeof usual / sizeof usual[0]; i++) {
    const char *path = find_program(arena, usual[i]);
    if (!path) continue;
    EDDY_PUSH(arena, compiler->words, compiler->word_count, path);
    return EDDY_OK;
  }
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                   "no C compiler was found; install gcc or clang, or set CC");
}

static bool names_a_cpu(const eddy_compiler *compiler) {
  for (int i = 0; i < compiler->word_count; i++) {
    const char *word = compiler->words[i];
    if (strstr(word, "-march=") == word || strstr(word, "-mcpu=") == word) return true;
  }
  return false;
}

/* An upgrade changes a file's size or time. Any word may name a program, as in "ccache gcc". */
static eddy_digest identify(eddy_arena *arena, const eddy_compiler *compiler) {
  eddy_sha256 hash;
  eddy_sha256_init(&hash);
  eddy_cpu_identify(&hash);
  for (int i = 0; i < compiler->word_count; i++) {
    const char *word = compiler->words[i];
    eddy_sha256_add(&hash, word, strlen(word) + 1);
    const char *path = word[0] == '-' ? NULL : find_program(arena, word);
    struct stat file;
    if (path && stat(path, &file) == 0)
      eddy_sha256_add(&hash, (int64_t[]){file.st_size, file.st_mtime}, 2 * sizeof(int64_t));
  }
  return eddy_sha256_finish(&hash);
}

eddy_status eddy_compiler_find(eddy_arena *arena, eddy_compiler *out_compiler) {
  *out_compiler = (eddy_compiler){0};
  EDDY_TRY(choose_program(arena, out_compiler));
  if (!names_a_cpu(out_compiler)) add_words(arena, out_compiler, eddy_cpu_flags());
  add_words(arena, out_compiler, code_flags);
  add_words(arena, out_compiler, link_flags);
  out_compiler->identity = identify(arena, out_compiler);
  return EDDY_OK;
}

/* A file with no name, which so cannot be left behind. */
static int open_scratch(const char *beside) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s.XXXXXX", beside);
  int file = mkostemp(path, O_CLOEXEC);
  if (file >= 0) unlink(path);
  return file;
}

static bool fill(int file, const eddy_text *text) {
  for (size_t done = 0; done < text->size;) {
    ssize_t count = pwrite(file, text->data + done, text->size - done, (off_t)done);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += (size_t)count;
  }
  return true;
}

/* Returns an error number. */
static int spawn(const eddy_compiler *compiler, const char *path, int input, int log,
                 pid_t *out_child) {
  size_t count = (size_t)compiler->word_count;
  const char **words = eddy_malloc((count + 3) * sizeof *words);
  if (!words) return ENOMEM;
  memcpy(words, compiler->words, count * sizeof *words);
  memcpy(words + count, (const char *[]){"-o", path, NULL}, 3 * sizeof *words);

  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (!error) {
    error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    if (!error) error = posix_spawn(out_child, words[0], &actions, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  eddy_free(words);
  return error;
}

static eddy_status run(const eddy_compiler *compiler, const char *path, int input, int log) {
  pid_t child;
  int error = spawn(compiler, path, input, log, &child);
  if (error == ENOMEM) return eddy_no_memory();
  if (error)
    return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the C compiler %s cannot be started: %s",
                     compiler->words[0], strerror(error));

  /* A host that ignores SIGCHLD leaves no status to read; then loading the library is the test. */
  int outcome = 0;
  while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) continue;
  if (outcome == 0) return EDDY_OK;
  if (WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGINT)
    return eddy_fail(EDDY_CANCELLED, EDDY_NOWHERE, "the C compiler was interrupted");

  char excerpt[LOG_EXCERPT];
  ssize_t size = pread(log, excerpt, sizeof excerpt, 0);
  while (size > 0 && excerpt[size - 1] == '\n') size--;
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the C compiler %s failed%s%.*s",
                   compiler->words[0], size > 0 ? ":\n" : "", size > 0 ? (int)size : 0, excerpt);
}

eddy_status eddy_compiler_build(const eddy_compiler *compiler, const eddy_text *code,
                                const char *path) {
  int input = open_scratch(path), log = open_scratch(path);
  eddy_status status = input >= 0 && log >= 0 && fill(input, code)
                           ? run(compiler, path, input, log)
                           : eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot write %s: %s", path,
                                       strerror(errno));
  if (input >= 0) close(input);
  if (log >= 0) close(log);
  return status;
}
