/* Which handler takes a failure. The runtime and the compiler's analyses share these rules.

   A failure's classes are names separated by spaces, up to a colon or the end. */
#ifndef EDDY_RUNTIME_EXCEPTIONS_H
#define EDDY_RUNTIME_EXCEPTIONS_H

#include <stdbool.h>

/* Ends the message of the OverflowError that Python, with its wider integers, would not raise. */
#define EDDY_TOO_WIDE "does not fit in an integer of 64 bits"

/* False if a handler could hide that eddy has not done as Python would. `failure` is the classes,
   perhaps with a colon and a message. */
bool eddy_is_catchable(const char *failure);

/* The position of the first of a handler's names that is a class of the failure, or -1. Every
   failure is a BaseException, and an Exception unless it names the first or is an interrupt. */
int eddy_first_match(const char *handled, const char *failure);

/* Whether one of the names is exactly this. */
bool eddy_names_class(const char *names, const char *name);

#endif
