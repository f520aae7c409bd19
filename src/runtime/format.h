/* Fills in the templates of `print` and `check` where there is no Python to do it. */
#ifndef EDDY_RUNTIME_FORMAT_H
#define EDDY_RUNTIME_FORMAT_H

#include "runtime/run.h"

/* Gives a list of bytes that ends in a zero. Scalars read as in Python, with any format but
   grouping; arrays are bracketed rows that are not aligned. A field without a value stays as it is.
   The format U shows a vector of bytes as text.
 */
eddy_status eddy_format(eddy_run *run, const eddy_site *site, eddy_slot *const *values,
                        eddy_list *out_text);

#endif
