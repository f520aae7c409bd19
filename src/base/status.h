/* Error handling by status values: NULL is success, and anything else is destroyed by whoever
   handles it. */
#ifndef EDDY_BASE_STATUS_H
#define EDDY_BASE_STATUS_H

/* id, and the Python exception that it stands for */
#define EDDY_ERRORS(X)                                                                             \
  X(VALUE_ERROR, "ValueError")                                                                     \
  X(TYPE_ERROR, "TypeError")                                                                       \
  X(INDEX_ERROR, "IndexError")                                                                     \
  X(AXIS_ERROR, "AxisError")                                                                       \
  X(LINALG_ERROR, "LinAlgError")                                                                   \
  X(NO_MEMORY, "MemoryError")                                                                      \
  X(SYSTEM_ERROR, "OSError")                                                                       \
  X(CANCELLED, "KeyboardInterrupt")                                                                \
  X(RAISED, "Exception") /* by a check: the message starts with class names and a colon */         \
  X(UNSUPPORTED, "TranslationError")                                                               \
  X(BAD_FORMAT, "FormatError")                                                                     \
  X(INTERNAL_ERROR, "SystemError")                                                                 \
  X(RECURSION_ERROR, "RecursionError")                                                             \
  X(HOST_RAISED, "Exception") /* as RAISED, for an exception that the host holds */

#define EDDY_AS_ENUM(id, ...) EDDY_##id,
typedef enum { EDDY_ERRORS(EDDY_AS_ENUM) EDDY_ERROR_COUNT } eddy_error;
#undef EDDY_AS_ENUM

/* A place in the user's source. `file` is NULL where there is none. */
typedef struct {
  const char *file;
  int line;
} eddy_loc;

typedef struct eddy_failure {
  eddy_error code;
  eddy_loc loc;        /* owns its copy of the file name */
  const char *message; /* without the location */
} * eddy_status;

#define EDDY_OK ((eddy_status)0)
#define EDDY_NOWHERE ((eddy_loc){0, 0})

#define EDDY_TRY(call)                                                                             \
  do {                                                                                             \
    eddy_status try_ = (call);                                                                     \
    if (try_) return try_;                                                                         \
  } while (0)

/* Never returns success: without memory for the message, it gives eddy_no_memory(). */
eddy_status eddy_fail(eddy_error code, eddy_loc loc, const char *format, ...)
    __attribute__((format(printf, 3, 4), returns_nonnull));

/* Needs no allocation. */
eddy_status eddy_no_memory(void) __attribute__((returns_nonnull));

const char *eddy_error_name(eddy_error code);

/* Accepts success. */
void eddy_status_destroy(eddy_status status);

#endif
