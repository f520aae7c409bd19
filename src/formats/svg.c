/* A module as SVG: its lines from top to bottom, with a frame around each node that has blocks. It
   has no style sheet, script or id, so any number can share a page. */
#include "formats/outline.h"

enum {
  ROW = 16,
  COLUMN_TENTHS = 73, /* of a monospaced font at 12 pixels */
  MARGIN = 10,
  GAP = 5,
  MOST_ROWS = 2000, /* a notebook stores what it shows */
};

typedef struct {
  int depth, top, bottom;
  const eddy_style *style;
} frame;

typedef struct {
  eddy_text rows;
  frame *frames; /* outer ones first, which is the order to paint them in */
  int frame_count, row_count, y, width;
} canvas;

static void add_row(canvas *c, int depth, const char *ink, bool is_heading, const char *text) {
  if (c->row_count++ >= MOST_ROWS) return;
  int columns = 0, x = MARGIN * (depth + (is_heading ? 1 : 2));
  for (const char *at = text; *at; at++) /* what takes three bytes or more is mostly wide */
    columns += ((*at & 0xc0) != 0x80) + ((unsigned char)*at >= 0xe0);
  int right = x + columns * COLUMN_TENTHS / 10 + MARGIN * (depth + 1);
  if (right > c->width) c->width = right;
  c->y += ROW;
  eddy_text_printf(&c->rows, "<text x=\"%d\" y=\"%d\" fill=\"%s\"%s>", x, c->y - 4, ink,
                   is_heading ? " font-weight=\"bold\"" : "");
  eddy_append_xml(&c->rows, text);
  eddy_text_printf(&c->rows, "</text>\n");
}

static void add_outline(canvas *c, const eddy_outline *outline, int depth);

static void add_lines(canvas *c, const eddy_section *section, int depth, const char *heading_ink) {
  if (section->heading) add_row(c, depth, heading_ink, true, section->heading);
  for (int i = 0; i < section->line_count; i++)
    add_row(c, depth, EDDY_CODE_INK, false, section->lines[i]);
}

static void add_frame(canvas *c, const eddy_section *section, int depth) {
  bool visible = c->row_count < MOST_ROWS;
  const eddy_style *style = section->style;
  int index = c->frame_count;
  if (visible) {
    EDDY_PUSH(c->rows.arena, c->frames, c->frame_count, (frame){depth, c->y + GAP, 0, style});
    c->y += 2 * GAP;
  }
  add_lines(c, section, depth, style->ink);
  for (int i = 0; i < section->block_count; i++) {
    if (i && section->blocks[i].section_count) add_row(c, depth, style->ink, true, style->second);
    add_outline(c, &section->blocks[i], depth);
  }
  if (visible) {
    c->frames[index].bottom = c->y + GAP;
    c->y += 2 * GAP;
  }
}

static void add_outline(canvas *c, const eddy_outline *outline, int depth) {
  for (int i = 0; i < outline->section_count; i++) {
    if (outline->sections[i].block_count)
      add_frame(c, &outline->sections[i], depth + 1);
    else
      add_lines(c, &outline->sections[i], depth, EDDY_SOURCE_INK);
  }
}

static eddy_status draw(const eddy_module *module, const eddy_source_reader *reader,
                        eddy_text *out) {
  eddy_outline outline = eddy_outline_of(module, reader, out->arena);
  canvas c = {.rows = {.arena = out->arena}, .y = GAP};
  add_outline(&c, &outline, 0);
  if (c.row_count > MOST_ROWS) {
    const char *rest = eddy_arena_printf(out->arena, "%d more lines", c.row_count - MOST_ROWS);
    c.row_count = 0;
    add_row(&c, 0, EDDY_SOURCE_INK, true, rest);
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
                     MARGIN * f.depth, f.top, c.width - 2 * MARGIN * f.depth, f.bottom - f.top,
                     f.style->ink, f.style->paper);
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
