/* The pool of buffers between runs: reuse, its bound, memory limits, rival threads and fork. */
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "numerics.h"
#include "runtime/run.h"

enum { MB = 1 << 20, BOUND_MB = 16, PLENTY = 1000000 };

/* How often a run calls malloc for some buffers. The last one outlives it, as a result does. */
static long mallocs_for(int count, int64_t bytes, size_t limit) {
  eddy_run run;
  eddy_run_init(&run, &(eddy_host){.memory_limit = limit});
  eddy_fail_allocation_after(PLENTY);
  eddy_buffer *buffer = NULL;
  for (int i = 0; i < count; i++) {
    buffer = eddy_buffer_create(&run, bytes, 1);
    EXPECT(buffer && buffer->capacity == (size_t)bytes, "buffer %d", i);
    memset(buffer->data, i, (size_t)bytes);
  }
  EXPECT(run.peak_bytes == (size_t)(count * bytes), "%zu bytes", run.peak_bytes);
  eddy_buffer_detach(&run, buffer);
  eddy_run_deinit(&run);
  eddy_buffer_free(buffer);
  return PLENTY - eddy_fail_allocation_after(-1);
}

static void check_reuse(void) {
  EXPECT(mallocs_for(1000, 64, 0) == 1000 && mallocs_for(1000, 64, 0) == 0, "tiny buffers");
  EXPECT(mallocs_for(10, MB, 0) == 10 && mallocs_for(10, MB, 0) == 0, "large buffers");
  EXPECT(mallocs_for(10, MB - 100000, 0) == 0, "slightly smaller ones");
  EXPECT(mallocs_for(2, MB, 2 * MB) == 0, "under a limit");
  EXPECT(mallocs_for(2, MB - 100000, 2 * MB) == 2, "a limit holds for the real memory");
  EXPECT(mallocs_for(5, 3 * MB, 0) == 5 && mallocs_for(5, 3 * MB, 0) == 0, "the old makes way");
  mallocs_for(40, MB, 0);
  EXPECT(mallocs_for(40, MB, 0) == 40 - (BOUND_MB - 1), "the bound, which counts headers");
  mallocs_for(1, 2 * BOUND_MB * MB, 0);
  EXPECT(mallocs_for(10, MB, 0) == 0, "what is too large to keep evicts nothing");
}

static void check_out_of_memory(void) {
  eddy_run run;
  eddy_run_init(&run, NULL);
  eddy_fail_allocation_after(0);
  EXPECT(eddy_buffer_create(&run, 4096, 1), "the pool is emptied, and malloc tried again");
  eddy_fail_allocation_after(0);
  EXPECT(!eddy_buffer_create(&run, 4096, 1), "nothing is left to give back");
  eddy_run_deinit(&run);
}

/* No buffer may be in two runs at once. */
static void *churn(void *mark) {
  for (int i = 0; i < 20000; i++) {
    eddy_run run;
    eddy_run_init(&run, NULL);
    void *volatile *words[4];
    for (int k = 0; k < 4; k++) {
      words[k] = eddy_buffer_create(&run, 8 << (i + 5 * k) % 20, 1)->data;
      *words[k] = mark;
    }
    for (int k = 0; k < 4; k++) EXPECT(*words[k] == mark, "trip %d", i);
    eddy_run_deinit(&run);
  }
  return NULL;
}

static void check_fork(void) {
#ifndef __SANITIZE_ADDRESS__ /* whose own malloc may be locked in the child */
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
#ifndef __SANITIZE_THREAD__
    mallocs_for(10, 1024, 0);
#endif
    _exit(0);
  }
  int outcome = -1;
  EXPECT(waitpid(child, &outcome, 0) == child && outcome == 0, "the child gave %d", outcome);
#endif
}

int main(void) {
  setenv("EDDY_POOL_BYTES", "16777216", 1);
  check_reuse();
  check_out_of_memory();
  pthread_t rivals[3];
  static char marks[3];
  for (int i = 0; i < 3; i++)
    EXPECT(pthread_create(&rivals[i], NULL, churn, &marks[i]) == 0, "a thread");
  for (int i = 0; i < 10; i++) check_fork();
  for (int i = 0; i < 3; i++) pthread_join(rivals[i], NULL);
  return 0;
}
