/* A hash table keyed by strings. */
#include "ir/names.h"

#include <string.h>

#include "base/checksum.h"

typedef struct eddy_name {
  const char *name;
  size_t size;
  void *value;
} entry;

static entry *find(const eddy_names *names, const char *name, size_t size) {
  for (size_t i = eddy_checksum(name, size);; i++) {
    entry *e = &names->entries[i & (names->capacity - 1)];
    if (!e->name || (e->size == size && !memcmp(e->name, name, size))) return e;
  }
}

static void grow(eddy_names *names) {
  eddy_names old = *names;
  names->capacity = old.capacity ? 2 * old.capacity : 16;
  names->entries = EDDY_NEW(names->arena, entry, names->capacity);
  for (size_t i = 0; i < old.capacity; i++)
    if (old.entries[i].name)
      *find(names, old.entries[i].name, old.entries[i].size) = old.entries[i];
}

void **eddy_names_at(eddy_names *names, const char *name, size_t size) {
  if (2 * names->count >= names->capacity) grow(names);
  entry *e = find(names, name, size);
  if (!e->name) {
    *e = (entry){name, size, NULL};
    names->count++;
  }
  return &e->value;
}
