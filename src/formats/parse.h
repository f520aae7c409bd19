/* The parser of the text that ir/text.h prints. Nothing here needs protection. */
#ifndef EDDY_FORMATS_PARSE_H
#define EDDY_FORMATS_PARSE_H

#include "ir/ir.h"

/* Gives a verified module, or NULL and EDDY_BAD_FORMAT with the line and the cause. The sizes in
   the text are only for the reader: all facts are inferred again. */
eddy_status eddy_parse(const char *text, size_t size, eddy_module **out_module);

/* As eddy_parse, but then takes the facts written on the parameters as given, and infers the rest
   from them. For tests of passes and for dumps; whoever runs the module must check those facts. */
eddy_status eddy_parse_bound(const char *text, size_t size, eddy_module **out_module);

#endif
