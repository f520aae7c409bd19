/* A run's memory and services.

   A released buffer waits for the next request of about its size, so a steady loop neither calls
   malloc nor touches new pages. Idle buffers are given back once keeping them would take the run
   well past the most that it has had in use. They go to the pool, as all do when the run ends. */
#include "runtime/run.h"

#include <string.h>

#include "base/alloc.h"
#include "runtime/pool.h"

enum {
  LARGEST_CLASSED = 1 << 18, /* above this, buffers have their own sizes and share a list */
  LARGE = EDDY_SIZE_CLASSES - 1,
  IDLE_ALLOWED = 4 << 20, /* beyond the peak and a quarter of it */
};

static int size_class(size_t *bytes) {
  return *bytes > LARGEST_CLASSED ? LARGE : eddy_size_class(bytes);
}

/* The largest capacity that may serve. Rounding leaves a quarter of a class's size unused at most,
   and so does this. */
static size_t most_capacity(const eddy_run *run, size_t bytes) {
  size_t most = bytes > LARGEST_CLASSED ? bytes + bytes / 4 : bytes, limit = run->host.memory_limit;
  return limit && limit - run->bytes < most ? limit - run->bytes : most;
}

static eddy_buffer *take_idle(eddy_run *run, eddy_buffer **link) {
  eddy_buffer *buffer = *link;
  *link = buffer->next_free;
  run->idle_bytes -= buffer->capacity;
  return buffer;
}

static void unlink_buffer(eddy_run *run, eddy_buffer *buffer) {
  *(buffer->previous ? &buffer->previous->next : &run->buffers) = buffer->next;
  if (buffer->next) buffer->next->previous = buffer->previous;
  buffer->previous = buffer->next = NULL;
}

static void trim_idle(eddy_run *run, size_t allowed) {
  for (int index = LARGE; index >= 0 && run->idle_bytes > allowed; index--) {
    while (run->free_buffers[index] && run->idle_bytes > allowed) {
      eddy_buffer *buffer = take_idle(run, &run->free_buffers[index]);
      unlink_buffer(run, buffer);
      if (run->host.memory_limit)
        eddy_free(buffer);
      else
        eddy_pool_give(buffer);
    }
  }
}

static eddy_buffer *allocate(eddy_run *run, size_t bytes) {
  size_t used = run->bytes + bytes, limit = run->host.memory_limit;
  size_t peak = used > run->peak_bytes ? used : run->peak_bytes;
  size_t budget = peak + peak / 4 + IDLE_ALLOWED;
  trim_idle(run, (limit && limit < budget ? limit : budget) - used);

  /* A limit has to hold for the memory itself, so then none may be hidden behind the capacity. */
  eddy_buffer *buffer = eddy_pool_take(bytes, limit ? bytes : most_capacity(run, bytes));
  if (!buffer) return NULL;
  buffer->next = run->buffers;
  if (run->buffers) run->buffers->previous = buffer;
  run->buffers = buffer;
  return buffer;
}

static void touch(eddy_attempt *attempt, eddy_buffer *buffer, int64_t references) {
  if (attempt->count == EDDY_MOST_TOUCHED) return;
  attempt->buffers[attempt->count] = buffer;
  attempt->references[attempt->count++] = references;
}

static void forget(eddy_attempt *attempt, const eddy_buffer *buffer) {
  for (int i = attempt->count; i-- > 0;) {
    if (attempt->buffers[i] != buffer) continue;
    attempt->buffers[i] = attempt->buffers[--attempt->count];
    attempt->references[i] = attempt->references[attempt->count];
  }
}

eddy_buffer *eddy_buffer_create(eddy_run *run, int64_t count, size_t item_bytes) {
  size_t bytes, limit = run->host.memory_limit;
  if (count < 0 || __builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 4)
    return NULL;
  int index = size_class(&bytes);
  if (limit && run->bytes + bytes > limit) return NULL;

  eddy_buffer **idle = &run->free_buffers[index];
  if (index == LARGE) idle = eddy_best_fit(idle, bytes, most_capacity(run, bytes));
  eddy_buffer *buffer = idle && *idle ? take_idle(run, idle) : allocate(run, bytes);
  if (!buffer) return NULL;
  buffer->references = 1;
  if (run->attempt) touch(run->attempt, buffer, 0);
  run->bytes += buffer->capacity;
  if (run->bytes > run->peak_bytes) run->peak_bytes = run->bytes;
  return buffer;
}

void eddy_buffer_destroy(eddy_run *run, eddy_buffer *buffer) {
  if (run->attempt) forget(run->attempt, buffer);
  size_t bytes = buffer->capacity;
  eddy_buffer **idle = &run->free_buffers[size_class(&bytes)];
  buffer->next_free = *idle;
  *idle = buffer;
  run->bytes -= bytes;
  run->idle_bytes += bytes;
}

void eddy_buffer_detach(eddy_run *run, eddy_buffer *buffer) {
  if (!buffer->previous && run->buffers != buffer) return; /* two results may share one */
  unlink_buffer(run, buffer);
  run->bytes -= buffer->capacity;
}

void eddy_buffer_free(eddy_buffer *buffer) {
  if (buffer) buffer->next = NULL;
  eddy_pool_give(buffer);
}

void eddy_list_destroy(eddy_run *run, eddy_list *list) {
  for (int64_t i = 0; !eddy_is_scalar(list->item) && i < list->length; i++) {
    void *item = list->items + i * list->item_bytes;
    if (eddy_is_list(list->item))
      eddy_list_release(run, *(eddy_list **)item);
    else
      eddy_buffer_release(run, *(eddy_buffer **)item);
  }
  eddy_buffer_release(run, list->storage);
  eddy_buffer_destroy(run, list->buffer);
}

bool eddy_list_reserve(eddy_run *run, eddy_list *list, int64_t extra) {
  if (extra <= list->room - list->length) return true;
  if (extra > INT64_MAX - list->length) return false;
  int64_t room = list->length + (extra > list->length ? extra : list->length);
  eddy_buffer *storage = eddy_buffer_create(run, room, (size_t)list->item_bytes);
  if (!storage) return false;
  if (run->attempt) forget(run->attempt, storage); /* the list keeps it, whatever follows */
  if (list->length) memcpy(storage->data, list->items, (size_t)(list->length * list->item_bytes));
  eddy_buffer *outgrown = list->storage;
  list->storage = storage;
  list->items = storage->data;
  list->room = (int64_t)storage->capacity / list->item_bytes;
  eddy_buffer_release(run, outgrown);
  return true;
}

void eddy_attempt_begin(eddy_run *run, eddy_attempt *attempt, const eddy_site *site,
                        eddy_slot *const *in) {
  attempt->count = 0;
  for (int i = 0; i < site->in_count && i < EDDY_MOST_TOUCHED / 2; i++)
    if (eddy_is_array(site->in_types[i]) && in[i]->array.buffer)
      touch(attempt, in[i]->array.buffer, in[i]->array.buffer->references);
  run->attempt = attempt;
}

eddy_status eddy_attempt_end(eddy_run *run, eddy_status status) {
  const eddy_attempt *attempt = run->attempt;
  run->attempt = NULL;
  /* A failed check holds its values on purpose, and the host may hold what it was given. */
  if (!status || status->code == EDDY_RAISED || status->code == EDDY_HOST_RAISED) return status;
  for (int i = 0; i < attempt->count; i++) {
    attempt->buffers[i]->references = attempt->references[i] + 1;
    eddy_buffer_release(run, attempt->buffers[i]);
  }
  return status;
}

eddy_status eddy_run_attempt(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_attempt attempt;
  eddy_attempt_begin(run, &attempt, site, in);
  return eddy_attempt_end(run, site->kernel(run, site, in, out));
}

eddy_status eddy_run_fail(const eddy_site *site, eddy_problem problem, int64_t a, int64_t b) {
#define AS_ROW(id, error, message) {EDDY_##error, message},
  static const struct {
    eddy_error error;
    const char *message;
  } problems[] = {EDDY_PROBLEMS(AS_ROW)};
#undef AS_ROW
  return eddy_fail(problems[problem].error, site ? site->loc : EDDY_NOWHERE,
                   problems[problem].message, (long long)a, (long long)b);
}

eddy_status eddy_run_poll(eddy_run *run) {
  run->fuel = EDDY_FUEL;
  eddy_status kept = __atomic_exchange_n(&run->interruption, EDDY_OK, __ATOMIC_RELAXED);
  return kept || !run->host.poll ? kept : run->host.poll(run->host.context);
}

static const void *this_thread(void) {
  static _Thread_local char marker;
  return &marker;
}

bool eddy_run_interrupted(eddy_run *run) {
  if (run->thread == this_thread() && !run->interruption)
    __atomic_store_n(&run->interruption, eddy_run_poll(run), __ATOMIC_RELAXED);
  return __atomic_load_n(&run->interruption, __ATOMIC_RELAXED);
}

void eddy_run_init(eddy_run *run, const eddy_host *host) {
#define AS_MEMBER(result, name, parameters) .name = eddy_##name,
  static const eddy_services services = {EDDY_SERVICES(AS_MEMBER)};
#undef AS_MEMBER
  *run = (eddy_run){.services = &services, .fuel = EDDY_FUEL, .thread = this_thread()};
  if (host) run->host = *host;
}

void eddy_run_deinit(eddy_run *run) {
  eddy_pool_give(run->buffers);
  run->buffers = NULL;
  eddy_status_destroy(run->interruption);
  eddy_status_destroy(run->deferred);
  run->interruption = run->deferred = EDDY_OK;
  memset((void *)run->free_buffers, 0, sizeof run->free_buffers);
  run->bytes = run->idle_bytes = 0;
}
