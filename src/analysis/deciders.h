/* Backward slicing: which parameters a scalar follows from, so that staging can pin them to make it
   a constant. */
#ifndef EDDY_ANALYSIS_DECIDERS_H
#define EDDY_ANALYSIS_DECIDERS_H

#include "ir/access.h"

/* A flag for each parameter, in the module's scratch arena: whether its value (of a scalar) or its
   shape (of an array) has a say. NULL if elements, lists or a loop's trips have one too. */
bool *eddy_find_deciders(const eddy_value *scalar);

#endif
