/* A table from strings to pointers, in an arena. */
#ifndef EDDY_IR_NAMES_H
#define EDDY_IR_NAMES_H

#include "base/arena.h"

/* Set `arena` and leave the rest zero. */
typedef struct {
  eddy_arena *arena;
  struct eddy_name *entries;
  size_t count, capacity;
} eddy_names;

/* Where a name's pointer is kept, NULL at first, until the next call. The table keeps `name`. */
void **eddy_names_at(eddy_names *names, const char *name, size_t size);

#endif
