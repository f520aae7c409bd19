/* For kernels whose work is multiply-adds: when it pays to use threads, and when to poll. */
#ifndef EDDY_RUNTIME_WORKLOAD_H
#define EDDY_RUNTIME_WORKLOAD_H

#include "runtime/threads.h"

enum { EDDY_THREAD_WORK = 1 << 18, EDDY_POLL_WORK = 1 << 28, EDDY_WORK_OF_ELEMENT = 16 };

/* The most parts that eddy_workload_share will make. */
static inline int eddy_workload_parts(double work) {
  return work < EDDY_THREAD_WORK ? 1 : eddy_thread_count();
}

/* For a task: counts its work, and now and then asks whether to stop. */
static inline bool eddy_workload_stops(eddy_run *run, int64_t *done, int64_t work) {
  if ((*done += work) < EDDY_POLL_WORK) return false;
  *done = 0;
  return eddy_run_interrupted(run);
}

static inline eddy_status eddy_workload_share(eddy_run *run, double work, int64_t count,
                                              eddy_task *task, void *context) {
  if (eddy_workload_parts(work) > 1)
    eddy_parallel_for(run, count, task, context);
  else
    task(context, 0, 0, count);
  if (run->interruption || work > EDDY_POLL_WORK) return eddy_run_poll(run);
  return eddy_run_spend(run, 1 + (int64_t)work / EDDY_WORK_OF_ELEMENT);
}

#endif
