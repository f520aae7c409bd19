/* A module for Graphviz: a box for each run of plain nodes, a cluster for each node with blocks,
   and edges for the flow of control. */
#include "formats/outline.h"

typedef struct {
  eddy_text *out;
  int box_count;
} graph;

/* Where control leaves a part of the graph. */
typedef struct {
  int box;
  const char *label;
} exit_edge;

static void add_edge(graph *g, exit_edge from, int to, const char *style) {
  eddy_text_printf(g->out, "n%d -> n%d [label=\"%s\"%s];\n", from.box, to, from.label, style);
}

static void add_cell(graph *g, const char *attributes, const char *ink, const char *text) {
  eddy_text_printf(g->out, "<td %s><font color=\"%s\">", attributes, ink);
  /* Graphviz expands \N and its kin in every kind of label, even if they are spelled as entities.
   */
  for (; *text; text++) eddy_append_xml(g->out, *text == '\\' ? "\\\\" : (char[]){*text, 0});
  eddy_text_printf(g->out, "</font></td>");
}

static int add_box(graph *g, const eddy_row *rows, int count, const char *ink) {
  eddy_text_printf(g->out,
                   "n%d [color=\"%s\", label=<<table border=\"0\" cellspacing=\"0\" "
                   "cellpadding=\"1\">\n",
                   g->box_count, ink);
  for (const eddy_row *row = rows; row < rows + count; row++) {
    const char *first =
        row->source && row->detail ? "align=\"left\"" : "align=\"left\" colspan=\"3\"";
    eddy_text_printf(g->out, "<tr>");
    if (row->source) add_cell(g, first, EDDY_SOURCE_INK, row->source);
    if (row->source && row->detail) eddy_text_printf(g->out, "<td width=\"12\"></td>");
    if (row->detail) add_cell(g, first, EDDY_CODE_INK, row->detail);
    eddy_text_printf(g->out, "</tr>\n");
  }
  eddy_text_printf(g->out, "</table>>];\n");
  return g->box_count++;
}

static exit_edge add_outline(graph *g, const eddy_outline *outline, exit_edge from);

/* An edge is written outside the cluster that it enters, or its tail would be drawn within. */
static exit_edge add_cluster(graph *g, const eddy_row *row, exit_edge from) {
  const eddy_style *style = row->style;
  bool is_loop = style->op == EDDY_OP_WHILE;
  const char *ink = style->ink;
  eddy_text_printf(g->out, "subgraph cluster_%d {\ncolor=\"%s\"; fillcolor=\"%s\";\n", g->box_count,
                   ink, style->paper);
  int head = add_box(g, row, 1, ink);
  exit_edge ends[2] = {0};
  for (int i = 0; i < row->block_count; i++)
    ends[i] = add_outline(g, &row->blocks[i], (exit_edge){head, style->entries[i]});
  int tail = ends[0].box;
  if (is_loop) {
    add_edge(g, (exit_edge){tail, " again"}, head, ", style=dashed, constraint=false");
  } else {
    tail = g->box_count++;
    eddy_text_printf(g->out, "n%d [shape=point, color=\"%s\"];\n", tail, ink);
    for (int i = 0; i < row->block_count; i++) add_edge(g, ends[i], tail, "");
  }
  eddy_text_printf(g->out, "}\n");
  if (style->op == EDDY_OP_FUNCTION) return from; /* control passes a definition by */
  add_edge(g, from, head, "");
  return (exit_edge){tail, is_loop ? " done" : ""};
}

static exit_edge add_outline(graph *g, const eddy_outline *outline, exit_edge from) {
  for (int first = 0, end; first < outline->row_count; first = end) {
    end = first + 1;
    if (outline->rows[first].block_count) {
      from = add_cluster(g, &outline->rows[first], from);
      continue;
    }
    while (end < outline->row_count && !outline->rows[end].block_count) end++;
    int box = add_box(g, &outline->rows[first], end - first, "#a0aec0");
    if (box) add_edge(g, from, box, "");
    from = (exit_edge){box, ""};
  }
  return from;
}

static eddy_status draw(const eddy_module *module, const eddy_source_reader *reader,
                        eddy_text *out) {
  eddy_outline outline = eddy_outline_of(module, reader, out->arena);
  eddy_text_printf(out, "digraph program {\n"
                        "graph [style=\"rounded,filled\", fillcolor=white, ranksep=0.25];\n"
                        "node [shape=box, style=\"rounded,filled\", fillcolor=white, "
                        "fontname=monospace, fontsize=10];\n"
                        "edge [fontname=monospace, fontsize=9, arrowsize=0.7];\n");
  add_outline(&(graph){out, 0}, &outline, (exit_edge){0, ""});
  eddy_text_printf(out, "}\n");
  return EDDY_OK;
}

eddy_status eddy_draw_dot(const eddy_module *module, const eddy_source_reader *reader,
                          eddy_text *out_text) {
  eddy_status status;
  EDDY_PROTECT(status, draw(module, reader, out_text));
  return status;
}
