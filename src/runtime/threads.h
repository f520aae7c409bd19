/* The threads behind eddy_parallel_for, which runtime/run.h declares. */
#ifndef EDDY_RUNTIME_THREADS_H
#define EDDY_RUNTIME_THREADS_H

#include "runtime/run.h"

/* EDDY_NUM_THREADS if it is a positive number, else the CPUs that this process may use; at most
   EDDY_MAX_PARTS. Read once in each process. */
int eddy_thread_count(void);

#endif
