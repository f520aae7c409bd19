/* Reads the list of stages in EDDY_DEBUG. */
#include "base/debug.h"

#include <stdlib.h>
#include <string.h>

static bool is_word(const char *text, size_t size, const char *word) {
  return strlen(word) == size && memcmp(text, word, size) == 0;
}

bool eddy_debug_wants(const char *stage) {
  for (const char *list = getenv("EDDY_DEBUG"); list && *list; list += strspn(list, ", ")) {
    size_t size = strcspn(list, ", ");
    if (is_word(list, size, "all") || is_word(list, size, stage)) return true;
    list += size;
  }
  return false;
}
