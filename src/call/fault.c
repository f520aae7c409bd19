/* Converts statuses to the faults of the public C API. */
#include "call/fault.h"

#include <string.h>

#include "base/alloc.h"

static const eddy_fault no_memory = {"MemoryError", "out of memory", NULL, 0};

static const char *put(char **at, const char *text, size_t size) {
  char *copy = memcpy(*at, text, size);
  copy[size] = '\0';
  *at += size + 1;
  return copy;
}

eddy_fault *eddy_fault_take(eddy_status status) {
  if (!status) return NULL;
  const char *kind = eddy_error_name(status->code), *message = status->message;
  const char *file = status->loc.file, *colon = strchr(message, ':');
  if (status->code == EDDY_RAISED && colon) {
    kind = message;
    message = colon + 1;
  }
  size_t kind_size = strcspn(kind, " :"), file_size = file ? strlen(file) : 0;
  eddy_fault *fault = eddy_malloc(sizeof *fault + kind_size + strlen(message) + file_size + 3);
  if (fault) {
    char *at = (char *)(fault + 1);
    fault->kind = put(&at, kind, kind_size);
    fault->message = put(&at, message, strlen(message));
    fault->file = file ? put(&at, file, file_size) : NULL;
    fault->line = status->loc.line;
  }
  eddy_status_destroy(status);
  return fault ? fault : (eddy_fault *)&no_memory;
}

void eddy_fault_destroy(eddy_fault *fault) {
  if (fault != &no_memory) eddy_free(fault);
}
