/* A profiler that measures, and then samples. The clock is read at each of the first changes of
   region, which is exact for a short run and for one of few large operations. That would distort a
   run of many small ones, so a thread then takes over, and looks at the region now and then. */
#define _POSIX_C_SOURCE 200809L
#include "engine/stopwatch.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { MOST_MEASURED = 2000, SAMPLE_NANOSECONDS = 100000 };

typedef struct {
  eddy_stopwatch watch;
  double *seconds, last, overhead; /* the last is that of one reading of the clock */
  int64_t laps, samples;
  atomic_bool is_over;
  bool has_sampler;
  pthread_t sampler;
} timing;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double find_overhead(void) {
  double least = INFINITY;
  for (int i = 0; i < 16; i++) {
    double start = now();
    least = fmin(least, now() - start);
  }
  return least;
}

static void charge(timing *t) {
  double time = now();
  t->seconds[__atomic_load_n(&t->watch.region, __ATOMIC_RELAXED)] +=
      fmax(time - t->last - t->overhead, 0);
  t->last = time;
}

static void *sample(void *context) {
  timing *t = context;
  for (;; t->samples++) {
    nanosleep(&(struct timespec){.tv_nsec = SAMPLE_NANOSECONDS}, NULL);
    if (t->is_over) return NULL;
    charge(t);
  }
}

/* Without a thread, it goes on measuring. */
static void lap(eddy_stopwatch *watch) {
  timing *t = (timing *)watch;
  charge(t);
  if (++t->laps != MOST_MEASURED) return;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  t->has_sampler = pthread_create(&t->sampler, NULL, sample, t) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (t->has_sampler) watch->lap = NULL;
}

eddy_status eddy_variant_time(const eddy_variant *variant, eddy_run *run,
                              const eddy_slot *arguments, eddy_slot *results, double *seconds,
                              int64_t *out_samples) {
  timing t = {.watch = {.lap = lap}, .seconds = seconds, .overhead = find_overhead()};
  t.last = now();
  run->host.stopwatch = &t.watch;
  eddy_status status = eddy_variant_run(variant, run, arguments, results);
  run->host.stopwatch = NULL;
  double end = now();
  t.is_over = true;
  if (t.has_sampler) pthread_join(t.sampler, NULL);
  if (end > t.last) seconds[t.watch.region] += end - t.last;
  *out_samples = t.samples;
  return status;
}
