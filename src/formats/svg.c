/* A module as SVG: its lines from top to bottom, with a frame around each node that has blocks. It
   has no style sheet, script or id, so any number can share a page. */
#include "formats/outline.h"

enum {
  ROW = 16,
  COLUMN_TENTHS = 73, /* of a monospaced font at 12 pixels */
  MARGIN = 10,
  GAP = 3,
};

typedef struct {
  int depth, top, bottom;
  const eddy_style *style;
} frame;

typedef struct {
  eddy_text rows;
  frame *frames; /* outer ones first, which is the order to paint them in */
  int frame_count, y, width;
} canvas;

static int width_of(const char *text) {
  int columns = 0;
  for (const char *at = text ? text : ""; *at; at++) /* what takes three bytes is mostly wide */
    columns += ((*at & 0xc0) != 0x80) + ((unsigned char)*at >= 0xe0);
  return columns * COLUMN_TENTHS / 10;
}

static void add_text(canvas *c, int x, const char *ink, const char *attributes, const char *text) {
  eddy_text_printf(&c->rows, "<text x=\"%d\" y=\"%d\" fill=\"%s\"%s>", x, c->y - 4, ink,
                   attributes);
  eddy_append_xml(&c->rows, text);
  eddy_text_printf(&c->rows, "</text>\n");
}

/* A detail that goes with source stands at the right. */
static void add_row(canvas *c, int depth, const eddy_style *style, const char *source,
                    const char *detail) {
  int x = MARGIN * (depth + 1);
  int width = 2 * x + width_of(source) + width_of(detail) + (source && detail ? 3 * MARGIN : 0);
  if (width > c->width) c->width = width;
  c->y += ROW;
  if (source)
    add_text(c, x, style ? style->ink : EDDY_SOURCE_INK, style ? " font-weight=\"bold\"" : "",
             source);
  if (detail)
    add_text(c, source ? c->width - x : x, EDDY_CODE_INK, source ? " text-anchor=\"end\"" : "",
             detail);
}

static void add_outline(canvas *c, const eddy_outline *outline, int depth);

static void add_frame(canvas *c, const eddy_row *row, int depth) {
  int index = c->frame_count;
  EDDY_PUSH(c->rows.arena, c->frames, c->frame_count, (frame){depth, c->y + GAP, 0, row->style});
  c->y += 2 * GAP;
  add_row(c, depth, row->style, row->source, row->detail);
  for (int i = 0; i < row->block_count; i++) {
    if (i && row->blocks[i].row_count) add_row(c, depth, row->style, row->second, NULL);
    add_outline(c, &row->blocks[i], depth + 1);
  }
  c->frames[index].bottom = c->y + GAP;
  c->y += 2 * GAP;
}

static void add_outline(canvas *c, const eddy_outline *outline, int depth) {
  for (const eddy_row *row = outline->rows; row < outline->rows + outline->row_count; row++) {
    if (row->block_count)
      add_frame(c, row, depth);
    else
      add_row(c, depth, NULL, row->source, row->detail);
  }
}

static eddy_status draw(const eddy_module *module, const eddy_source_reader *reader,
                        eddy_text *out) {
  eddy_outline outline = eddy_outline_of(module, reader, out->arena);
  canvas c = {0};
  for (int pass = 0; pass < 2; pass++) { /* the first finds the width */
    c = (canvas){.rows = {.arena = out->arena}, .y = GAP, .width = c.width};
    add_outline(&c, &outline, 0);
  }
  eddy_text_printf(out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                   "viewBox=\"0 0 %d %d\" font-family=\"monospace\" font-size=\"12\" "
                   "xml:space=\"preserve\">\n"
                   "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                   c.width, c.y + GAP, c.width, c.y + GAP);
  for (int i = 0; i < c.frame_count; i++) {
    frame f = c.frames[i];
    eddy_text_printf(out,
                     "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\" stroke=\"%s\" "
                     "fill=\"%s\"/>\n",
                     MARGIN * f.depth + MARGIN / 2, f.top, c.width - MARGIN * (2 * f.depth + 1),
                     f.bottom - f.top, f.style->ink, f.style->paper);
  }
  eddy_text_append(out, c.rows.data, c.rows.size);
  eddy_text_printf(out, "</svg>\n");
  return EDDY_OK;
}

eddy_status eddy_draw_svg(const eddy_module *module, const eddy_source_reader *reader,
                          eddy_text *out_text) {
  eddy_status status;
  EDDY_PROTECT(status, draw(module, reader, out_text));
  return status;
}
