/* The switch for dumps of the compiler's stages. EDDY_DEBUG is "all", or the stages to print to
   stderr, separated by commas or spaces. */
#ifndef EDDY_BASE_DEBUG_H
#define EDDY_BASE_DEBUG_H

#include <stdbool.h>

bool eddy_debug_wants(const char *stage);

#endif
