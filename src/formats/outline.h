/* What both pictures show: rows of source, or of IR where there is none, nested by block. Every
   string is printable UTF-8 of bounded length. All of this needs protection. */
#ifndef EDDY_FORMATS_OUTLINE_H
#define EDDY_FORMATS_OUTLINE_H

#include "formats/picture.h"

typedef struct {
  struct eddy_row *rows;
  int row_count;
} eddy_outline;

/* How a node with blocks is drawn. */
typedef struct {
  eddy_op op;
  const char *ink, *paper;
  const char *second[2];  /* the heading of its second block: in the IR, and in Python */
  const char *entries[2]; /* the label of the edge into each block */
} eddy_style;

typedef struct eddy_row {
  const char *source;    /* or a heading; may be NULL */
  const char *detail;    /* in a lighter ink; may be NULL */
  const char *operation; /* the main one, by which a folded run is summed up; may be NULL */
  int block_count;
  const eddy_style *style; /* these three if it has blocks */
  const char *second;
  eddy_outline blocks[2];
} eddy_row;

/* The first rows list the parameters. */
eddy_outline eddy_outline_of(const eddy_module *module, const eddy_source_reader *reader,
                             eddy_arena *arena);

/* Shortens long runs of rows, and if need be closes inner blocks, until it is short enough. */
eddy_outline eddy_fold_outline(eddy_outline outline, int most_rows, eddy_arena *arena);

/* Appends text so that XML, and so Graphviz's HTML-like labels, take none of it for markup. */
void eddy_append_xml(eddy_text *out_text, const char *text);

#define EDDY_SOURCE_INK "#1a202c"
#define EDDY_CODE_INK "#6b778a"

#endif
