/* Finds and runs the compiler. No shell reads its words, and the code goes in on standard input. */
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
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "native/cpu.h"

#ifndef __linux__
extern char **environ;
#endif

/* These follow the words of $CC, and undo any there that would change a result or a layout. */
static const char exact_flags[] =
#ifdef __x86_64__
    "-mfpmath=sse "
#endif
    "-fno-fast-math -fno-single-precision-constant "
    "-ffp-contract=off -fno-short-enums -fno-pack-struct";

static const char code_flags[] = "-O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -fwrapv "
                                 "-fno-strict-aliasing -fPIC -shared -pipe -w "
                                 "-Werror=implicit-function-declaration";

/* Generated code has no constructors, and reading the C library's symbols is most of a link. */
#if defined(__linux__) && defined(__GLIBC__)
static const char link_flags[] = "-x c - -nostdlib -lm -lgcc";
#else
static const char link_flags[] = "-x c - -lm";
#endif

enum { LOG_EXCERPT = 1000, PAUSES_TO_CLEAN_UP = 100 };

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
  add_words(arena, out_compiler, exact_flags);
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

/* ---- Processes ---- */

/* The compiler starts programs of its own, so it runs in a process group, which can be ended as a
   whole. What kills this process does not reach that group. Its leader therefore waits on a pipe
   from here, and ends the group if that closes. */
typedef struct {
  pid_t leader;
  int pipe;
} process_group;

/* A `group` of 0 makes a new one. Returns an error number. */
static int spawn(const char *const *words, pid_t group, int input, int log, pid_t *out_child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  if (!(error = posix_spawnattr_init(&attributes))) {
    error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    if (!error) error = posix_spawnattr_setpgroup(&attributes, group);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    if (!error)
      error = posix_spawn(out_child, words[0], &actions, &attributes, (char **)words, environ);
    posix_spawnattr_destroy(&attributes);
  }
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/* Returns an error number. */
static int open_group(int log, process_group *out_group) {
  static const char *const leader[] = {"/bin/sh", "-c", "read nothing; kill -s KILL 0", NULL};
  int ends[2];
  if (pipe(ends)) return errno;
  for (int i = 0; i < 2; i++) fcntl(ends[i], F_SETFD, FD_CLOEXEC);
  out_group->pipe = ends[1];
  int error = spawn(leader, 0, ends[0], log, &out_group->leader);
  close(ends[0]);
  if (error) close(ends[1]);
  return error;
}

static void reap(pid_t child) {
  while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
}

static void close_group(const process_group *group) {
  kill(group->leader, SIGKILL);
  reap(group->leader);
  close(group->pipe);
}

/* Pauses if it is. A host that ignores SIGCHLD leaves no outcome to read. */
static bool is_running(pid_t child, int *out_outcome) {
  if (waitpid(child, out_outcome, WNOHANG) != 0) return false;
  nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  return true;
}

/* The first signal lets the compiler remove its temporary files. */
static void stop(const process_group *group, pid_t child) {
  kill(-group->leader, SIGTERM);
  int pauses = 0;
  while (pauses < PAUSES_TO_CLEAN_UP && is_running(child, NULL)) pauses++;
  kill(-group->leader, SIGKILL);
  if (pauses == PAUSES_TO_CLEAN_UP) reap(child);
}

static eddy_status cannot_start(const eddy_compiler *compiler, int error) {
  if (error == ENOMEM) return eddy_no_memory();
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the C compiler %s cannot be started: %s",
                   compiler->words[0], strerror(error));
}

static eddy_status run_in_group(const eddy_compiler *compiler, eddy_run *run,
                                const process_group *group, const char *path, int input, int log,
                                int *out_outcome) {
  size_t count = (size_t)compiler->word_count;
  const char **words = eddy_malloc((count + 3) * sizeof *words);
  if (!words) return eddy_no_memory();
  memcpy(words, compiler->words, count * sizeof *words);
  memcpy(words + count, (const char *[]){"-o", path, NULL}, 3 * sizeof *words);
  pid_t child;
  int error = spawn(words, group->leader, input, log, &child);
  eddy_free(words);
  if (error) return cannot_start(compiler, error);

  eddy_status status = EDDY_OK;
  while (!status && is_running(child, out_outcome)) status = eddy_run_poll(run);
  if (status) stop(group, child);
  return status;
}

static eddy_status compile(const eddy_compiler *compiler, eddy_run *run, const char *path,
                           int input, int log) {
  process_group group = {0};
  int error = open_group(log, &group);
  if (error) return cannot_start(compiler, error);
  int outcome = 0; /* without one, loading the library is the test */
  eddy_status status = run_in_group(compiler, run, &group, path, input, log, &outcome);
  close_group(&group);
  EDDY_TRY(status);
  if (outcome == 0) return EDDY_OK;
  if (WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGINT)
    return eddy_fail(EDDY_CANCELLED, EDDY_NOWHERE, "the C compiler was interrupted");

  char excerpt[LOG_EXCERPT];
  ssize_t size = pread(log, excerpt, sizeof excerpt, 0);
  while (size > 0 && excerpt[size - 1] == '\n') size--;
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the C compiler %s failed%s%.*s",
                   compiler->words[0], size > 0 ? ":\n" : "", size > 0 ? (int)size : 0, excerpt);
}

eddy_status eddy_compiler_build(const eddy_compiler *compiler, eddy_run *run, const eddy_text *code,
                                const char *path) {
  int input = open_scratch(path), log = open_scratch(path);
  eddy_status status = input >= 0 && log >= 0 && fill(input, code)
                           ? compile(compiler, run, path, input, log)
                           : eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot write %s: %s", path,
                                       strerror(errno));
  if (input >= 0) close(input);
  if (log >= 0) close(log);
  return status;
}
