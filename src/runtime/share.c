/* A shared call: threads take its pieces one at a time. Each has a run of its own, since a run's
   memory is for one thread, and borrows the arrays of the caller without counting references. */
#include <string.h>

#include "runtime/threads.h"

typedef struct {
  eddy_run *caller;
  const eddy_shared_call *call;
  int64_t next, end; /* pieces */
  int threads;
  bool has_failed;
  size_t peak_bytes;
} sharing;

/* A later trip may never end where an earlier one has failed. No handler can catch this. */
static eddy_status poll_caller(void *context) {
  const sharing *s = context;
  if (!eddy_run_interrupted(s->caller) && !__atomic_load_n(&s->has_failed, __ATOMIC_RELAXED))
    return EDDY_OK;
  return eddy_fail(EDDY_UNSUPPORTED, EDDY_NOWHERE, "another piece has failed");
}

static eddy_status take_pieces(sharing *s, eddy_run *run) {
  const eddy_shared_call *call = s->call;
  size_t slot_bytes = (size_t)call->slot_count * (sizeof(eddy_slot) + sizeof(eddy_slot *));
  eddy_buffer *memory = eddy_buffer_create(run, 1, slot_bytes + call->frame_bytes);
  if (!memory) return eddy_no_memory();
  eddy_slot *slots = memory->data, **at = (eddy_slot **)(slots + call->slot_count);
  char *frame = (char *)memory->data + slot_bytes;
  for (int i = 0; i < call->slot_count; i++) at[i] = slots + i;
  for (int64_t piece; (piece = __atomic_fetch_add(&s->next, 1, __ATOMIC_RELAXED)) < s->end;) {
    EDDY_TRY(poll_caller(s));
    memcpy(frame, call->frame, call->frame_bytes);
    memcpy(frame, (int64_t[]){piece, piece + 1}, 2 * sizeof piece);
    EDDY_TRY(call->routine(run, call->sites, at, frame, call->depth));
  }
  return EDDY_OK;
}

static void serve(void *context, int part, int64_t begin, int64_t end) {
  (void)begin, (void)end;
  sharing *s = context;
  const eddy_host *callers = &s->caller->host;
  eddy_host host = {.context = s, .poll = poll_caller, .most_depth = callers->most_depth};
  if (!part) host.stopwatch = callers->stopwatch; /* one thread stands for all */
  if (callers->memory_limit)
    host.memory_limit = (callers->memory_limit - s->caller->bytes) / (size_t)s->threads + 1;
  eddy_run run;
  eddy_run_init(&run, &host);
  eddy_status failure = take_pieces(s, &run);
  if (failure) __atomic_store_n(&s->has_failed, true, __ATOMIC_RELAXED);
  __atomic_fetch_add(&s->peak_bytes, run.peak_bytes, __ATOMIC_RELAXED);
  __atomic_fetch_add(&s->caller->work, run.work + EDDY_FUEL - run.fuel, __ATOMIC_RELAXED);
  eddy_status_destroy(failure);
  eddy_run_deinit(&run);
}

eddy_status eddy_run_share(eddy_run *run, const eddy_shared_call *call) {
  int64_t pieces[2];
  memcpy(pieces, call->frame, sizeof pieces);
  sharing s = {run, call, pieces[0], pieces[1], eddy_thread_count(), false, 0};
  eddy_parallel_for(run, s.threads, serve, &s);
  if (run->bytes + s.peak_bytes > run->peak_bytes) run->peak_bytes = run->bytes + s.peak_bytes;
  call->frame[0] = (char)!s.has_failed;
  return run->interruption ? eddy_run_poll(run) : EDDY_OK;
}
