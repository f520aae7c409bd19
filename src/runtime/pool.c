/* A bounded cache of buffers, in free lists by size class.

   Eviction is by two generations. Buffers enter the young one and are evicted from the old one, and
   when that is empty the young one takes its place. So what a steady caller uses stays.

   The lock is only tried, and whoever fails to get it uses malloc and free. Nothing waits, not even
   the child of a fork that came while another thread held it. */
#ifdef __linux__
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* NOLINT: for madvise */
#endif
#include <sys/mman.h>
#endif

#include "runtime/pool.h"

#include <stdlib.h>

#include "base/alloc.h"

enum {
  CLASSES = 232,
  MOST_CANDIDATES = 32, /* looked at in one list */
  TRIES = 2000,         /* of the lock */
  DEFAULT_BOUND = 256 << 20,
  ALIGNMENT = 64,
  HUGE_PAGES_FROM = 4 << 20,
  PAGE = 4096,
};

/* What malloc gave. The elements follow. */
typedef struct {
  eddy_buffer buffer;
  size_t real_capacity;
} block;

typedef struct {
  eddy_buffer *lists[CLASSES];
  size_t bytes;
} generation;

static struct {
  bool is_locked, has_bound;
  size_t bound;
  int young;
  generation generations[2];
} pool;

static bool try_lock(void) {
  for (int i = 0; i < TRIES; i++)
    if (!__atomic_load_n(&pool.is_locked, __ATOMIC_RELAXED) &&
        !__atomic_exchange_n(&pool.is_locked, true, __ATOMIC_ACQUIRE))
      return true;
  return false;
}

static void unlock(void) { __atomic_store_n(&pool.is_locked, false, __ATOMIC_RELEASE); }

static size_t bound(void) {
  if (pool.has_bound) return pool.bound;
  const char *text = getenv("EDDY_POOL_BYTES");
  char *end = NULL;
  long bytes = text ? strtol(text, &end, 10) : 0;
  pool.has_bound = true;
  return pool.bound = text && end != text && !*end && bytes >= 0 ? (size_t)bytes : DEFAULT_BOUND;
}

static int class_of(size_t bytes) { return eddy_size_class(&bytes); }

/* With the header and the padding, which outweigh a tiny buffer. */
static size_t footprint(const eddy_buffer *buffer) {
  return buffer->capacity + sizeof(block) + ALIGNMENT;
}

static eddy_buffer *unlink_from(generation *from, eddy_buffer **link) {
  eddy_buffer *buffer = *link;
  *link = buffer->next_free;
  from->bytes -= footprint(buffer);
  return buffer;
}

eddy_buffer **eddy_best_fit(eddy_buffer **list, size_t least, size_t most) {
  eddy_buffer **best = NULL;
  for (int i = 0; *list && i < MOST_CANDIDATES; i++, list = &(*list)->next_free) {
    size_t capacity = (*list)->capacity;
    if (capacity == least) return list;
    if (capacity > least && capacity <= most && (!best || capacity < (*best)->capacity))
      best = list;
  }
  return best;
}

static eddy_buffer *take_kept(size_t least, size_t most) {
  if (!try_lock()) return NULL;
  eddy_buffer *buffer = NULL;
  for (int index = class_of(least), last = class_of(most); !buffer && index <= last; index++) {
    for (int age = 0; !buffer && age < 2; age++) {
      generation *from = &pool.generations[pool.young ^ age];
      eddy_buffer **link = eddy_best_fit(&from->lists[index], least, most);
      if (link) buffer = unlink_from(from, link);
    }
  }
  unlock();
  return buffer;
}

static void push(eddy_buffer **chain, eddy_buffer *buffer) {
  buffer->next = *chain;
  *chain = buffer;
}

static bool is_over(size_t allowed) {
  return pool.generations[0].bytes + pool.generations[1].bytes > allowed;
}

static void evict(size_t allowed, eddy_buffer **evicted) {
  while (is_over(allowed)) {
    if (!pool.generations[!pool.young].bytes) pool.young = !pool.young;
    generation *old = &pool.generations[!pool.young];
    for (int index = 0; index < CLASSES; index++)
      while (old->lists[index] && is_over(allowed))
        push(evicted, unlink_from(old, &old->lists[index]));
  }
}

static void free_chain(eddy_buffer *chain) {
  for (eddy_buffer *next; chain; chain = next) {
    next = chain->next;
    eddy_free(chain);
  }
}

void eddy_pool_give(eddy_buffer *chain) {
  if (!chain || !try_lock()) {
    free_chain(chain);
    return;
  }
  size_t allowed = bound(), room = allowed;
  eddy_buffer *evicted = NULL;
  for (eddy_buffer *next; chain; chain = next) {
    next = chain->next;
    chain->capacity = ((block *)chain)->real_capacity;
    size_t bytes = footprint(chain);
    if (bytes > room) {
      push(&evicted, chain);
      continue;
    }
    room -= bytes;
    evict(allowed - bytes, &evicted);
    generation *young = &pool.generations[pool.young];
    eddy_buffer **list = &young->lists[class_of(chain->capacity)];
    chain->next_free = *list;
    *list = chain;
    young->bytes += bytes;
  }
  unlock();
  free_chain(evicted);
}

/* Whether there was anything to free. */
static bool empty_pool(bool for_good) {
  if (!try_lock()) return false;
  if (for_good) {
    pool.has_bound = true;
    pool.bound = 0;
  }
  eddy_buffer *evicted = NULL;
  evict(0, &evicted);
  unlock();
  bool had_any = evicted;
  free_chain(evicted);
  return had_any;
}

/* At exit, or when the library is unloaded. A result that is freed later is not kept. */
__attribute__((destructor)) static void close_pool(void) { empty_pool(true); }

static void ask_for_huge_pages(const eddy_buffer *buffer) {
#ifdef MADV_HUGEPAGE
  size_t skipped = -(uintptr_t)buffer->data % PAGE;
  if (buffer->capacity >= HUGE_PAGES_FROM)
    (void)madvise((char *)buffer->data + skipped, buffer->capacity - skipped, MADV_HUGEPAGE);
#else
  (void)buffer;
#endif
}

static eddy_buffer *new_buffer(size_t bytes) {
  block *made = eddy_malloc(sizeof *made + ALIGNMENT + bytes);
  if (!made) return NULL;
  char *data = (char *)(made + 1);
  data += -(uintptr_t)data % ALIGNMENT;
  *made = (block){{.data = data, .capacity = bytes}, bytes};
  ask_for_huge_pages(&made->buffer);
  return &made->buffer;
}

eddy_buffer *eddy_pool_take(size_t bytes, size_t most) {
  eddy_buffer *buffer = take_kept(bytes, most);
  if (buffer) {
    *buffer = (eddy_buffer){.data = buffer->data, .capacity = bytes};
    return buffer;
  }
  buffer = new_buffer(bytes);
  return buffer || !empty_pool(false) ? buffer : new_buffer(bytes);
}
