/* A pool of child processes. No shell reads their words, and the code goes in on standard input. */
#define _GNU_SOURCE
#include "native/jobs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "runtime/threads.h"

#ifndef __linux__
extern char **environ;
#endif

enum { LOG_EXCERPT = 1000, PAUSES_TO_CLEAN_UP = 100 };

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

typedef struct {
  const char *program, *beside;
  process_group group;
  int log;
  pid_t children[EDDY_MAX_PARTS];
  int child_count;
} pool;

static eddy_status cannot_write(const pool *p) {
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot write %s: %s", p->beside,
                   strerror(errno));
}

static eddy_status cannot_start(const pool *p, int error) {
  if (error == ENOMEM) return eddy_no_memory();
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the C compiler %s cannot be started: %s",
                   p->program, strerror(error));
}

static eddy_status start(pool *p, const eddy_job *job) {
  int input = open_scratch(p->beside);
  if (input < 0) return cannot_write(p);
  eddy_status status = job->input && !fill(input, job->input) ? cannot_write(p) : EDDY_OK;
  if (!status) {
    int error = spawn(job->words, p->group.leader, input, p->log, &p->children[p->child_count]);
    if (error) status = cannot_start(p, error);
    p->child_count += !error;
  }
  close(input);
  return status;
}

/* Takes one child that has ended out of the pool, or else pauses. Returns its outcome, or 0. A host
   that ignores SIGCHLD leaves no outcome to read; loading the library is then the test. */
static int collect(pool *p) {
  for (int i = 0; i < p->child_count; i++) {
    int outcome = 0;
    if (waitpid(p->children[i], &outcome, WNOHANG) == 0) continue;
    p->children[i] = p->children[--p->child_count];
    return outcome;
  }
  nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  return 0;
}

/* The first signal lets the compiler remove its temporary files. */
static void stop(pool *p) {
  kill(-p->group.leader, SIGTERM);
  for (int left = PAUSES_TO_CLEAN_UP + p->child_count; left && p->child_count; left--) collect(p);
  kill(-p->group.leader, SIGKILL);
  while (p->child_count) reap(p->children[--p->child_count]);
}

static eddy_status failure_of(const pool *p, int outcome) {
  if (WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGINT)
    return eddy_fail(EDDY_CANCELLED, EDDY_NOWHERE, "the C compiler was interrupted");
  char excerpt[LOG_EXCERPT];
  ssize_t size = pread(p->log, excerpt, sizeof excerpt, 0);
  while (size > 0 && excerpt[size - 1] == '\n') size--;
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "the C compiler %s failed%s%.*s", p->program,
                   size > 0 ? ":\n" : "", size > 0 ? (int)size : 0, excerpt);
}

static eddy_status run_all(pool *p, const eddy_job *jobs, int count, eddy_run *run) {
  for (int next = 0; next < count || p->child_count;) {
    while (next < count && p->child_count < eddy_thread_count()) EDDY_TRY(start(p, &jobs[next++]));
    int outcome = collect(p);
    if (outcome) return failure_of(p, outcome);
    if (p->child_count) EDDY_TRY(eddy_run_poll(run));
  }
  return EDDY_OK;
}

eddy_status eddy_run_jobs(const eddy_job *jobs, int count, eddy_run *run, const char *beside) {
  pool p = {.program = jobs[0].words[0], .beside = beside, .log = open_scratch(beside)};
  if (p.log < 0) return cannot_write(&p);
  int error = open_group(p.log, &p.group);
  eddy_status status = error ? cannot_start(&p, error) : run_all(&p, jobs, count, run);
  if (p.child_count) stop(&p);
  if (!error) close_group(&p.group);
  close(p.log);
  return status;
}
