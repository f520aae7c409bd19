/* Makes and frees the statuses that describe failures. */
#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

static const struct eddy_failure no_memory = {EDDY_NO_MEMORY, {NULL, 0}, "out of memory"};

eddy_status eddy_no_memory(void) { return (eddy_status)&no_memory; }

eddy_status eddy_fail(eddy_error code, eddy_loc loc, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0) return eddy_no_memory();

  size_t message_size = (size_t)length + 1, file_size = loc.file ? strlen(loc.file) + 1 : 0;
  eddy_status status = eddy_malloc(sizeof *status + message_size + file_size);
  if (!status) return eddy_no_memory();
  char *message = (char *)(status + 1);
  va_start(arguments, format);
  vsnprintf(message, message_size, format, arguments);
  va_end(arguments);
  if (loc.file) loc.file = memcpy(message + message_size, loc.file, file_size);
  *status = (struct eddy_failure){code, loc, message};
  return status;
}

const char *eddy_error_name(eddy_error code) {
#define AS_NAME(id, name) name,
  static const char *const names[] = {EDDY_ERRORS(AS_NAME)};
#undef AS_NAME
  return names[code];
}

void eddy_status_destroy(eddy_status status) {
  if (status != &no_memory) eddy_free(status);
}
