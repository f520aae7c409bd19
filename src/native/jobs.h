/* Runs of the C compiler, several at a time. What goes wrong is an EDDY_SYSTEM_ERROR. */
#ifndef EDDY_NATIVE_JOBS_H
#define EDDY_NATIVE_JOBS_H

#include "base/arena.h"
#include "runtime/run.h"

typedef struct {
  const char **words;     /* the program's path first, and NULL last */
  const eddy_text *input; /* may be NULL */
} eddy_job;

/* Starts the jobs in order, with at most eddy_thread_count() under way. Scratch files go beside
   `beside`. It polls `run`, and ends all jobs if that or one of them fails. Needs no protection. */
eddy_status eddy_run_jobs(const eddy_job *jobs, int count, eddy_run *run, const char *beside);

#endif
