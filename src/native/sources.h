/* The files of src/base, src/runtime and src/call, and eddy_data.h, which the build embeds as
   text. */
#ifndef EDDY_NATIVE_SOURCES_H
#define EDDY_NATIVE_SOURCES_H

#include "base/arena.h"

typedef struct {
  const char *name; /* as it is included: "runtime/value.h" */
  const char *text; /* followed by a zero byte */
  size_t size;
} eddy_source;

extern const eddy_source eddy_sources[];
extern const int eddy_source_count;

/* NULL if there is none of that name. */
const eddy_source *eddy_source_named(const char *name, size_t size);

/* Appends `code` with each #include "..." line replaced by the file it names, expanded in turn, so
   that the result compiles alone. A file with an include guard appears once, so it must not be
   included under a condition. Runs under EDDY_PROTECT. */
eddy_status eddy_expand_includes(const char *code, eddy_text *out_text);

#endif
