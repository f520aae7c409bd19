/* Loads and unloads shared libraries, guarding against forks and changed float modes. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif
#include "base/libraries.h"

#ifndef EDDY_STANDALONE

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* A library may call pthread_atfork as it loads, and before glibc 2.36 that waits for a fork that
   has begun. So a fork must not wait for a load without end. */
enum { MOST_PAUSES = 3000 };

static atomic_int loading, forking; /* numbers of threads */

static void pause_briefly(void) { nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL); }

static void before_fork(void) {
  forking++;
  for (int pauses = 0; loading && pauses < MOST_PAUSES; pauses++) pause_briefly();
}

static void in_parent(void) { forking--; }

static void in_child(void) { loading = forking = 0; }

/* At the start, since a fork that has begun does not run handlers that are added later. */
__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}

static void begin_loading(void) {
  for (loading++; forking; loading++) {
    loading--;
    pause_briefly();
  }
}

void *eddy_library_open(const char *path, int flags) {
  fenv_t environment; /* what is linked with -ffast-math switches subnormal numbers off */
  fegetenv(&environment);
  begin_loading();
  void *library = dlopen(path, flags);
  loading--;
  fesetenv(&environment);
  return library;
}

void eddy_library_close(void *library) {
  begin_loading();
  dlclose(library);
  loading--;
}

#endif
