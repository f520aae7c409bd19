/* Pictures of a module's nested blocks, under the source lines that they came from. Users' text
   stays text in both. Nothing here needs protection. */
#ifndef EDDY_FORMATS_PICTURE_H
#define EDDY_FORMATS_PICTURE_H

#include "ir/ir.h"

/* `line` gives the text at a location, valid until its next call, or NULL. */
typedef struct {
  const char *(*line)(void *context, eddy_loc loc);
  void *context;
} eddy_source_reader;

/* Both append to `out_text`, whose arena also holds the scratch memory. Where the `reader`,
   which may be NULL, finds no source, they show the IR. Long runs of lines are folded. */
eddy_status eddy_draw_dot(const eddy_module *module, const eddy_source_reader *reader,
                          eddy_text *out_text);
eddy_status eddy_draw_svg(const eddy_module *module, const eddy_source_reader *reader,
                          eddy_text *out_text);

#endif
