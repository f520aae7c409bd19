/* The legality check of eddy_functionalize. A root is an array or list that is no certain view of
   another: a new one, a parameter, an item of a list, or what paths have joined. */
#ifndef EDDY_PASSES_ROOTS_H
#define EDDY_PASSES_ROOTS_H

#include "analysis/alias.h"

/* Fails at a write that the caller could see, or that could be read through another root than its
   own. Runs under EDDY_PROTECT. */
eddy_status eddy_check_roots(eddy_module *module, const eddy_aliases *aliases);

#endif
