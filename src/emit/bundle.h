/* Prints code that is written against eddy's own sources as part of a shipped folder, where every
   symbol and file has the program's name in it. All of this needs protection. */
#ifndef EDDY_EMIT_BUNDLE_H
#define EDDY_EMIT_BUNDLE_H

#include <stdbool.h>

#include "ir/names.h"

/* All shipped programs share this header, so it and its types keep their names. */
#define EDDY_SHARED_HEADER "eddy_data.h"

/* What printed code refers to, by the name that it has in eddy's sources. */
typedef struct {
  const char *name;
  bool is_header; /* or else a symbol */
} eddy_reference;

typedef struct {
  eddy_arena *arena;
  const char *name;           /* the program's */
  const char *shared_text;    /* of EDDY_SHARED_HEADER */
  eddy_reference *references; /* of all that is printed so far, each once */
  int reference_count;
  eddy_names referred;
} eddy_bundle;

/* No user's text may be in `code`. */
void eddy_emit_renamed(eddy_bundle *bundle, const char *code, eddy_text *out_text);
/* The same for a whole header, or a whole .c file that computes. */
void eddy_emit_source(eddy_bundle *bundle, const char *code, bool is_header, eddy_text *out_text);
/* The same for a formatted piece, such as one name. */
const char *eddy_renamed(eddy_bundle *bundle, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The name in the folder of a source such as "runtime/value.h". */
const char *eddy_bundled_file_name(const eddy_bundle *bundle, const char *source_name);

/* The next occurrence of a whole identifier in `text`, from `at` on, or NULL. */
const char *eddy_find_identifier(const char *text, const char *at, const char *name);

#endif
