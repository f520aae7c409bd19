/* The limits on the depth of calls: the host's, and the end of the thread's stack. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT: for pthread_getattr_np */
#endif
#if defined(__linux__) || defined(__APPLE__)
#include <pthread.h>
#endif

#include "runtime/kernels.h"

enum {
  RESERVE = 512 << 10, /* for the last frame, its kernels and the host */
  ASSUMED = 256 << 10, /* where the system does not tell */
};

/* The lowest address at which a call may begin. Stacks grow down. */
static uintptr_t find_stack_end(uintptr_t here) {
  void *base = NULL;
  size_t size = 0;
#if defined(__linux__)
  pthread_attr_t attributes;
  if (!pthread_getattr_np(pthread_self(), &attributes)) {
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
  }
#elif defined(__APPLE__)
  size = pthread_get_stacksize_np(pthread_self());
  base = (char *)pthread_get_stackaddr_np(pthread_self()) - size;
#endif
  if (here - (uintptr_t)base >= size) return here - ASSUMED;
  return (uintptr_t)base + (size / 2 < RESERVE ? size / 2 : RESERVE);
}

/* The engines make the call themselves. This only sees that there is room for it. */
eddy_status eddy_kernel_call(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  (void)in, (void)out;
  static _Thread_local uintptr_t end, found_at;
  uintptr_t here = (uintptr_t)__builtin_frame_address(0);
  if (!run->most_depth) {
    if (here < end || here > found_at) end = find_stack_end(found_at = here);
    run->stack_end = end;
    run->most_depth = run->host.most_depth > 0 ? run->host.most_depth : EDDY_MOST_DEPTH;
  }
  if (run->depth < run->most_depth && here > run->stack_end) return EDDY_OK;
  return eddy_fail(EDDY_RECURSION_ERROR, site->loc, "maximum recursion depth exceeded");
}
