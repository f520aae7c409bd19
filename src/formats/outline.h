/* What both pictures show: the IR or a summary of it, grouped by source line and nested by block.
   Every string is printable UTF-8 of bounded length. All of this needs protection. */
#ifndef EDDY_FORMATS_OUTLINE_H
#define EDDY_FORMATS_OUTLINE_H

#include "formats/picture.h"

typedef struct {
  struct eddy_section *sections;
  int section_count;
} eddy_outline;

/* Plain nodes of one source line, or one node with its blocks. */
typedef struct eddy_section {
  const char *heading; /* NULL if there is nothing new to say */
  const char **lines;
  int line_count, block_count; /* a loop has one block, and a switch two */
  eddy_outline blocks[2];
} eddy_section;

/* The first section lists the parameters. */
eddy_outline eddy_outline_of(const eddy_module *module, const eddy_source_reader *reader,
                             eddy_arena *arena);

/* Appends text so that XML, and so Graphviz's HTML-like labels, take none of it for markup. */
void eddy_append_xml(eddy_text *out_text, const char *text);

#define EDDY_LOOP_INK "#2b6cb0"
#define EDDY_LOOP_PAPER "#ebf4ff"
#define EDDY_SWITCH_INK "#b7791f"
#define EDDY_SWITCH_PAPER "#fffaeb"
#define EDDY_SOURCE_INK "#1a202c"
#define EDDY_CODE_INK "#5a6678"

#endif
