/* Arena allocation: memory that is freed all at once, and the growable arrays and text that live in
   it.

   An arena never returns NULL. When memory runs out it jumps to the innermost EDDY_PROTECT, so the
   compiler has no failure paths for it. Code under EDDY_PROTECT must therefore own nothing but
   arena memory, and every way into the compiler is protected. */
#ifndef EDDY_BASE_ARENA_H
#define EDDY_BASE_ARENA_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "base/status.h"

/* All zeros is an empty arena. */
typedef struct {
  struct eddy_chunk *chunks;
  char *next, *end;
} eddy_arena;

/* Zeroed, and aligned for any type. */
void *eddy_arena_alloc(eddy_arena *arena, size_t count, size_t size)
    __attribute__((returns_nonnull));
/* The copy is followed by a zero byte. */
void *eddy_arena_copy(eddy_arena *arena, const void *data, size_t size)
    __attribute__((returns_nonnull));
char *eddy_arena_printf(eddy_arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
/* Frees everything, and leaves the arena empty and usable. */
void eddy_arena_deinit(eddy_arena *arena);

#define EDDY_NEW(arena, type, count) ((type *)eddy_arena_alloc(arena, count, sizeof(type)))

/* Appends to an array that starts as NULL with a count of 0, and grows only this way. */
#define EDDY_PUSH(arena, items, count, ...)                                                        \
  do {                                                                                             \
    (items) = eddy_arena_grow(arena, items, count, sizeof((items)[0]));                            \
    (items)[count] = (__VA_ARGS__);                                                                \
    (count)++;                                                                                     \
  } while (0)
void *eddy_arena_grow(eddy_arena *arena, void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));

/* Set `arena` and leave the rest zero. After the first append, `data` ends in a zero byte. */
typedef struct {
  eddy_arena *arena;
  char *data;
  size_t size, capacity;
} eddy_text;

void eddy_text_append(eddy_text *text, const void *data, size_t size);
void eddy_text_printf(eddy_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void eddy_text_vprintf(eddy_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

typedef struct eddy_rescue {
  jmp_buf jump;
  struct eddy_rescue *outer;
} eddy_rescue;

void eddy_rescue_push(eddy_rescue *rescue);
void eddy_rescue_pop(eddy_rescue *rescue);

/* `status = call`, or eddy_no_memory() if an arena ran out of memory on the way. */
#define EDDY_PROTECT(status, call)                                                                 \
  do {                                                                                             \
    eddy_rescue rescue_;                                                                           \
    eddy_rescue_push(&rescue_);                                                                    \
    if (setjmp(rescue_.jump) == 0)                                                                 \
      (status) = (call);                                                                           \
    else                                                                                           \
      (status) = eddy_no_memory();                                                                 \
    eddy_rescue_pop(&rescue_);                                                                     \
  } while (0)

#endif
