/* A run's memory and services.

   A released buffer waits for the next request of about its size, so a steady loop neither calls
   malloc nor touches new pages. Idle buffers are given back once keeping them would take the run
   well past the most that it has had in use. */
#ifdef __linux__
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* NOLINT: for madvise */
#endif
#include <sys/mman.h>
#endif

#include "runtime/run.h"

#include <string.h>

#include "base/alloc.h"

enum {
  ALIGNMENT = 64,
  LARGEST_CLASSED = 1 << 18, /* above this, buffers have their own sizes and share a list */
  LARGE = EDDY_SIZE_CLASSES - 1,
  MOST_CANDIDATES = 32,   /* looked at in that list */
  IDLE_ALLOWED = 4 << 20, /* beyond the peak and a quarter of it */
  HUGE_PAGES_FROM = 4 << 20,
  PAGE = 4096,
};

/* Four classes for each doubling. Rounds a small size up to that of its class. */
static int size_class(size_t *bytes) {
  if (*bytes > LARGEST_CLASSED) return LARGE;
  size_t last = *bytes ? *bytes - 1 : 0;
  int shift = last < 256 ? 6 : 61 - __builtin_clzll(last);
  *bytes = ((last >> shift) + 1) << shift;
  return 4 * (shift - 6) + (int)(last >> shift);
}

/* Rounding leaves a quarter of a class's size unused at most, and so does this. */
static eddy_buffer **best_large_fit(eddy_run *run, size_t bytes) {
  eddy_buffer **best = NULL, **link = &run->free_buffers[LARGE];
  for (int i = 0; *link && i < MOST_CANDIDATES; i++, link = &(*link)->next_free) {
    size_t capacity = (*link)->capacity;
    if (capacity < bytes || capacity - bytes > bytes / 4) continue;
    if (!best || capacity < (*best)->capacity) best = link;
  }
  return best;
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
      eddy_free(buffer);
    }
  }
}

static void ask_for_huge_pages(const eddy_buffer *buffer) {
#ifdef MADV_HUGEPAGE
  size_t skipped = -(uintptr_t)buffer->data % PAGE;
  if (buffer->capacity >= HUGE_PAGES_FROM)
    (void)madvise((char *)buffer->data + skipped, buffer->capacity - skipped, MADV_HUGEPAGE);
#else
  (void)buffer;
#endif
}

static eddy_buffer *allocate(eddy_run *run, size_t bytes) {
  size_t used = run->bytes + bytes, limit = run->host.memory_limit;
  size_t peak = used > run->peak_bytes ? used : run->peak_bytes;
  size_t budget = peak + peak / 4 + IDLE_ALLOWED;
  trim_idle(run, (limit && limit < budget ? limit : budget) - used);

  eddy_buffer *buffer = eddy_malloc(sizeof *buffer + ALIGNMENT + bytes);
  if (!buffer) return NULL;
  char *data = (char *)(buffer + 1);
  data += -(uintptr_t)data % ALIGNMENT;
  *buffer = (eddy_buffer){.data = data, .capacity = bytes, .next = run->buffers};
  if (run->buffers) run->buffers->previous = buffer;
  run->buffers = buffer;
  ask_for_huge_pages(buffer);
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

  eddy_buffer **idle = index == LARGE ? best_large_fit(run, bytes) : &run->free_buffers[index];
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

void eddy_buffer_free(eddy_buffer *buffer) { eddy_free(buffer); }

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
  for (eddy_buffer *buffer = run->buffers, *next; buffer; buffer = next) {
    next = buffer->next;
    eddy_free(buffer);
  }
  run->buffers = NULL;
  eddy_status_destroy(run->interruption);
  eddy_status_destroy(run->deferred);
  run->interruption = run->deferred = EDDY_OK;
  memset((void *)run->free_buffers, 0, sizeof run->free_buffers);
  run->bytes = run->idle_bytes = 0;
}
