/* The thread pool behind eddy_parallel_for. The split depends only on the count and the number of
   threads, never on who runs a part, so results have the same bits every time. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "runtime/threads.h"

#include <stdlib.h>

typedef struct {
  eddy_task *task;
  void *context;
  int64_t count;
  int parts;
  eddy_run *run; /* polled while the caller waits, unless it is NULL */
} split;

static void run_part(const split *work, int part) {
  int64_t share = work->count / work->parts, extra = work->count % work->parts;
  int64_t begin = part * share + (part < extra ? part : extra);
  work->task(work->context, part, begin, begin + share + (part < extra));
}

#if !defined(EDDY_STANDALONE) || defined(_OPENMP)
/* 0 unless it holds a count. OpenMP's may go on after a comma, for nested loops. */
static long count_in(const char *variable) {
  const char *text = getenv(variable);
  char *end = NULL;
  long count = text ? strtol(text, &end, 10) : 0;
  return count > 0 && (!*end || *end == ',' || *end == ' ') ? count : 0;
}

static int threads_wanted(long otherwise) {
  long count = count_in("EDDY_NUM_THREADS");
  if (!count) count = otherwise;
  return count < 1 ? 1 : count > EDDY_MAX_PARTS ? EDDY_MAX_PARTS : (int)count;
}
#endif

#if defined(EDDY_STANDALONE) && defined(_OPENMP)

#include <omp.h>

int eddy_thread_count(void) { return threads_wanted(omp_get_max_threads()); }

static bool run_together(const split *work) {
#pragma omp parallel for num_threads(work->parts)
  for (int part = 0; part < work->parts; part++) run_part(work, part);
  return true;
}

#elif defined(EDDY_STANDALONE)

int eddy_thread_count(void) { return 1; }

static bool run_together(const split *work) {
  (void)work;
  return false;
}

#else

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/quota.h"

/* Long enough to bridge the serial work between two parallel loops, short enough to cost a busy
   machine little. */
enum { SPIN_NANOSECONDS = 100000, POLL_NANOSECONDS = 50000000, WORKER_STACK_BYTES = 8 << 20 };

/* Worker i runs part i, which keeps its data in one cache from loop to loop. The caller runs part 0
   and then any that is still unclaimed, so it never waits for a worker to be scheduled. */
static struct {
  _Alignas(64) _Atomic uint64_t unclaimed; /* a bit for each part */
  split work;                              /* steady while a part is unfinished */
  _Alignas(64) atomic_int unfinished;
  _Alignas(64) atomic_bool busy; /* whoever sets it owns `work` and `workers` */
  int workers;
  atomic_int threads, sleepers;
  atomic_bool caller_sleeps;
  pthread_mutex_t lock;
  pthread_cond_t posted, finished;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .finished = PTHREAD_COND_INITIALIZER};

/* The child of a fork has none of the workers, and perhaps a lock that one of them held. */
static void forget_workers(void) {
  pool.unclaimed = 0;
  pool.unfinished = pool.threads = pool.sleepers = pool.workers = 0;
  pool.busy = pool.caller_sleeps = false;
  pthread_mutex_init(&pool.lock, NULL);
  pthread_cond_init(&pool.posted, NULL);
  pthread_cond_init(&pool.finished, NULL);
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_workers); }

static long usable_cpus(void) {
#ifdef CPU_COUNT
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus) == 0) return CPU_COUNT(&cpus);
#endif
  return sysconf(_SC_NPROCESSORS_ONLN);
}

static long default_threads(void) {
  long asked = count_in("OMP_NUM_THREADS");
  if (asked) return asked;
  long cpus = usable_cpus(), quota = eddy_cpu_quota("");
  return quota && quota < cpus ? quota : cpus;
}

int eddy_thread_count(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (!pool.threads) {
    pthread_once(&once, watch_forks);
    int unset = 0;
    atomic_compare_exchange_strong(&pool.threads, &unset, threads_wanted(default_threads()));
  }
  return pool.threads;
}

typedef struct {
  int64_t deadline;
  unsigned turns;
} spinner;

/* Waits a moment; false once it is time to sleep instead. */
static bool spin(spinner *state) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
  if (++state->turns % 256) return true;
  sched_yield(); /* the thread that we wait for may need this CPU */
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  int64_t now = (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
  if (!state->deadline) state->deadline = now + SPIN_NANOSECONDS;
  return now < state->deadline;
}

static void wake(pthread_cond_t *condition) {
  /* A sleeper holds the lock from its last look until it waits. */
  pthread_mutex_lock(&pool.lock);
  pthread_mutex_unlock(&pool.lock);
  pthread_cond_broadcast(condition);
}

static bool is_unclaimed(int part) { return pool.unclaimed >> part & 1; }

static bool claim_and_run(int part) {
  uint64_t bit = 1ULL << part;
  if (!is_unclaimed(part) || !(atomic_fetch_and(&pool.unclaimed, ~bit) & bit)) return false;
  run_part(&pool.work, part);
  if (--pool.unfinished == 0 && pool.caller_sleeps) wake(&pool.finished);
  return true;
}

static void *serve(void *number) {
  int part = (int)(intptr_t)number;
  for (;;) {
    for (spinner state = {0}; spin(&state);)
      if (claim_and_run(part)) state = (spinner){0};
    pthread_mutex_lock(&pool.lock);
    pool.sleepers++;
    if (!is_unclaimed(part)) pthread_cond_wait(&pool.posted, &pool.lock);
    pool.sleepers--;
    pthread_mutex_unlock(&pool.lock);
  }
  return NULL;
}

/* If the system refuses a thread, the caller runs its part. */
static void start_workers(int count) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes)) return;
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, WORKER_STACK_BYTES);
  sigset_t all, before; /* signals are for the host's threads */
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  while (pool.workers < count) {
    pthread_t thread;
    void *number = (void *)(intptr_t)++pool.workers; // NOLINT(performance-no-int-to-ptr)
    pthread_create(&thread, &attributes, serve, number);
  }
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
}

static void sleep_until_finished_or_poll(void) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += POLL_NANOSECONDS;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_mutex_lock(&pool.lock);
  pool.caller_sleeps = true;
  if (pool.unfinished) pthread_cond_timedwait(&pool.finished, &pool.lock, &until);
  pool.caller_sleeps = false;
  pthread_mutex_unlock(&pool.lock);
}

/* Only the caller can ask the host about Ctrl-C, so it goes on doing that for the workers. */
static void await_parts(eddy_run *run) {
  for (spinner state = {0}; pool.unfinished && spin(&state);) {
  }
  while (pool.unfinished) {
    sleep_until_finished_or_poll();
    if (run && pool.unfinished) (void)eddy_run_interrupted(run);
  }
}

/* False if the pool is at work for another caller, or for this one further up the stack. */
static bool run_together(const split *work) {
  if (atomic_exchange(&pool.busy, true)) return false;
  if (pool.workers < work->parts - 1) start_workers(work->parts - 1);
  pool.work = *work;
  atomic_store_explicit(&pool.unfinished, work->parts - 1, memory_order_relaxed);
  pool.unclaimed = (UINT64_MAX >> (64 - work->parts)) - 1;
  if (pool.sleepers) wake(&pool.posted);
  run_part(work, 0);
  for (int part = work->parts - 1; part > 0; part--) claim_and_run(part);
  await_parts(work->run);
  atomic_store_explicit(&pool.busy, false, memory_order_release);
  return true;
}

#endif

int eddy_parallel_for(eddy_run *run, int64_t count, eddy_task *task, void *context) {
  if (count <= 0) return 0;
  int threads = eddy_thread_count();
  split work = {task, context, count, count < threads ? (int)count : threads, run};
  if (work.parts == 1 || !run_together(&work))
    for (int part = 0; part < work.parts; part++) run_part(&work, part);
  return work.parts;
}
