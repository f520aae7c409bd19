/* Arena allocation, with growable arrays and text on top of it. */
#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

enum { CHUNK_SIZE = 32 * 1024, FIRST_CAPACITY = 4 };

typedef struct eddy_chunk {
  struct eddy_chunk *next;
  max_align_t data[];
} eddy_chunk;

static _Thread_local eddy_rescue *innermost;

void eddy_rescue_push(eddy_rescue *rescue) {
  rescue->outer = innermost;
  innermost = rescue;
}

void eddy_rescue_pop(eddy_rescue *rescue) { innermost = rescue->outer; }

static _Noreturn void give_up(void) {
  if (!innermost) abort(); /* our own bug: an unprotected way in */
  longjmp(innermost->jump, 1);
}

static char *add_chunk(eddy_arena *arena, size_t size) {
  eddy_chunk *chunk = eddy_malloc(sizeof *chunk + size);
  if (!chunk) give_up();
  chunk->next = arena->chunks;
  arena->chunks = chunk;
  return (char *)chunk->data;
}

void *eddy_arena_alloc(eddy_arena *arena, size_t count, size_t size) {
  if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2) give_up();
  size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
  if (size > CHUNK_SIZE / 4) return memset(add_chunk(arena, size), 0, size);
  if (!arena->next || size > (size_t)(arena->end - arena->next)) {
    arena->next = add_chunk(arena, CHUNK_SIZE);
    arena->end = arena->next + CHUNK_SIZE;
  }
  arena->next += size;
  return memset(arena->next - size, 0, size);
}

void *eddy_arena_copy(eddy_arena *arena, const void *data, size_t size) {
  void *copy = eddy_arena_alloc(arena, size + 1, 1);
  return size ? memcpy(copy, data, size) : copy;
}

char *eddy_arena_printf(eddy_arena *arena, const char *format, ...) {
  eddy_text text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  eddy_text_vprintf(&text, format, arguments);
  va_end(arguments);
  return text.data;
}

void eddy_arena_deinit(eddy_arena *arena) {
  for (eddy_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    eddy_free(chunk);
  }
  *arena = (eddy_arena){0};
}

/* The capacity is the count rounded up to a power of two, so it needs no field of its own. */
void *eddy_arena_grow(eddy_arena *arena, void *items, size_t count, size_t size) {
  if (!items) return eddy_arena_alloc(arena, FIRST_CAPACITY, size);
  if (count < FIRST_CAPACITY || (count & (count - 1))) return items;
  return memcpy(eddy_arena_alloc(arena, 2 * count, size), items, count * size);
}

static char *extend(eddy_text *text, size_t size) {
  if (text->size + size >= text->capacity) {
    size_t capacity = 2 * text->size + size + 1;
    char *data = eddy_arena_alloc(text->arena, capacity, 1);
    if (text->size) memcpy(data, text->data, text->size);
    text->data = data;
    text->capacity = capacity;
  }
  text->size += size;
  text->data[text->size] = '\0';
  return text->data + text->size - size;
}

void eddy_text_append(eddy_text *text, const void *data, size_t size) {
  char *end = extend(text, size);
  if (size) memcpy(end, data, size);
}

void eddy_text_vprintf(eddy_text *text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (length < 0) give_up();
  vsnprintf(extend(text, (size_t)length), (size_t)length + 1, format, arguments);
}

void eddy_text_printf(eddy_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  eddy_text_vprintf(text, format, arguments);
  va_end(arguments);
}
