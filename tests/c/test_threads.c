/* eddy_parallel_for: its split, and that it survives rivals, nesting, sleep and fork. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "numerics.h"
#include "runtime/threads.h"

enum { THREADS = 4 };

typedef struct {
  int64_t begin[THREADS], end[THREADS];
} ranges;

static void record(void *context, int part, int64_t begin, int64_t end) {
  ranges *seen = context;
  seen->begin[part] += begin; /* so that a part that ran twice shows */
  seen->end[part] += end;
}

static void check_split(int64_t count) {
  ranges seen = {0};
  int parts = eddy_parallel_for(NULL, count, record, &seen);
  EXPECT(parts == (count < THREADS ? count : THREADS), "%d parts", parts);
  int64_t next = 0;
  for (int part = 0; part < parts; part++) {
    EXPECT(seen.begin[part] == next, "part %d", part);
    next += count / parts + (part < count % parts);
    EXPECT(seen.end[part] == next, "part %d", part);
  }
}

static void *check_many(void *unused) {
  for (int i = 0; i < 5000; i++) check_split(i % 11);
  return unused;
}

static void nest(void *context, int part, int64_t begin, int64_t end) {
  (void)context;
  check_split(part + begin + end);
}

/* Ends only if every part has a thread of its own. The caller's part is the first to finish. */
static void meet(void *context, int part, int64_t begin, int64_t end) {
  _Atomic int64_t *arrived = context;
  *arrived += end - begin;
  while (*arrived < THREADS) usleep(100);
  if (part > 0) usleep(5000);
}

static void check_together(void) {
  _Atomic int64_t arrived = 0;
  eddy_parallel_for(NULL, THREADS, meet, (void *)&arrived);
}

static void check_fork(void) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
#ifndef __SANITIZE_THREAD__ /* which does not let a child start threads */
    check_together();
#endif
    _exit(0);
  }
  int outcome = -1;
  EXPECT(waitpid(child, &outcome, 0) == child && outcome == 0, "the child gave %d", outcome);
}

/* The count is read once in a process. */
static void check_setting(const char *ours, const char *openmp, int expected) {
  pid_t child = fork();
  if (!child) {
    unsetenv("EDDY_NUM_THREADS");
    if (ours) setenv("EDDY_NUM_THREADS", ours, 1);
    setenv("OMP_NUM_THREADS", openmp, 1);
    _exit(eddy_thread_count());
  }
  int outcome = -1;
  EXPECT(waitpid(child, &outcome, 0) == child && WEXITSTATUS(outcome) == expected, "%s", openmp);
}

typedef struct {
  int64_t begin, end, failing, *counts;
} piece_frame;

/* The piece after the failing one goes on until it is told to stop. */
static eddy_status count_piece(eddy_run *run, const eddy_site *sites, eddy_slot *const *at,
                               char *frame, int64_t depth) {
  (void)sites;
  const piece_frame *given = (const piece_frame *)frame;
  at[0]->i64 = depth;
  eddy_buffer_release(run, eddy_buffer_create(run, 100, 8));
  if (given->begin == given->failing) return eddy_no_memory();
  while (given->begin == given->failing + 1) EDDY_TRY(eddy_run_poll(run));
  given->counts[given->begin] += (given->end - given->begin) * at[0]->i64;
  return EDDY_OK;
}

static void check_shared_call(int64_t failing) {
  int64_t counts[50] = {0};
  piece_frame frame = {0, 50, failing, counts};
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_shared_call call = {count_piece, NULL, (char *)&frame, sizeof frame, 1, 7};
  EXPECT(!eddy_run_share(&run, &call), "no interruption");
  EXPECT(call.frame[0] == (failing >= 50), "the outcome");
  for (int i = 0; i < 50 && failing >= 50; i++) EXPECT(counts[i] == 7, "piece %d", i);
  eddy_run_deinit(&run);
}

int main(void) {
  check_setting(NULL, "7", 7);
  check_setting(NULL, "5,2", 5);
  check_setting(NULL, "1000", 64);
  check_setting("3", "7", 3);
  check_setting("none", "7", 7);
  setenv("EDDY_NUM_THREADS", "4", 1);
  EXPECT(eddy_thread_count() == THREADS, "%d", eddy_thread_count());
  check_split(INT64_MAX);
  eddy_parallel_for(NULL, 100, nest, NULL);
  usleep(20000); /* the workers fall asleep */
  check_together();
  for (int failing = 0; failing <= 50; failing += 5) check_shared_call(failing);

  pthread_t rival;
  EXPECT(pthread_create(&rival, NULL, check_many, NULL) == 0, "a thread");
  check_fork();
  check_many(NULL);
  pthread_join(rival, NULL);
  return 0;
}
