/* What both pictures show: the IR or a summary of it, grouped by source line and nested by block.
   Every string is printable UTF-8 of bounded length. All of this needs protection. */
#ifndef EDDY_FORMATS_OUTLINE_H
#define EDDY_FORMATS_OUTLINE_H

#include "formats/picture.h"

typedef struct {
  struct eddy_section *sections;
  int section_count;
} eddy_outline;

/* How a node with blocks is drawn. */
typedef struct {
  eddy_op op;
  const char *ink, *paper;
  const char *second;     /* the heading of its second block */
  const char *entries[2]; /* the label of the edge into each block */
} eddy_style;

/* Plain nodes of one source line, or one node with its blocks. */
typedef struct eddy_section {
  const char *heading; /* NULL if there is nothing new to say */
  const char **lines;
  int line_count, block_count;
  const eddy_style *style; /* if it has blocks */
  eddy_outline blocks[2];
} eddy_section;

/* The first section lists the parameters. */
eddy_outline eddy_outline_of(const eddy_module *module, const eddy_source_reader *reader,
                             eddy_arena *arena);

/* Appends text so that XML, and so Graphviz's HTML-like labels, take none of it for markup. */
void eddy_append_xml(eddy_text *out_text, const char *text);

#define EDDY_SOURCE_INK "#1a202c"
#define EDDY_CODE_INK "#5a6678"

#endif
