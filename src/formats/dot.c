/* A module for Graphviz: a box for each run of plain nodes, a cluster for each loop and switch, and
   edges for the flow of control. */
#include "formats/outline.h"

typedef struct {
  eddy_text *out;
  int box_count;
} graph;

/* Where control leaves a part of the graph. */
typedef struct {
  int box;
  const char *label;
} way_out;

static void add_edge(graph *g, way_out from, int to, const char *style) {
  eddy_text_printf(g->out, "n%d -> n%d [label=\"%s\"%s];\n", from.box, to, from.label, style);
}

static void add_row(graph *g, const char *opening, const char *text, const char *closing) {
  eddy_text_printf(g->out, "<tr><td align=\"left\">%s", opening);
  /* Graphviz expands \N and its kin in every kind of label, even if they are spelled as entities.
   */
  for (; *text; text++) eddy_append_xml(g->out, *text == '\\' ? "\\\\" : (char[]){*text, 0});
  eddy_text_printf(g->out, "%s</td></tr>\n", closing);
}

static int add_box(graph *g, const eddy_step *steps, int count, const char *ink) {
  eddy_text_printf(g->out,
                   "n%d [color=\"%s\", label=<<table border=\"0\" cellspacing=\"0\" "
                   "cellpadding=\"1\">\n",
                   g->box_count, ink);
  for (const eddy_step *step = steps; step < steps + count; step++) {
    if (step->heading) add_row(g, "<b>", step->heading, "</b>");
    for (int i = 0; i < step->line_count; i++)
      add_row(g, "<font color=\"" EDDY_CODE_INK "\">  ", step->lines[i], "</font>");
  }
  eddy_text_printf(g->out, "</table>>];\n");
  return g->box_count++;
}

static way_out add_outline(graph *g, const eddy_outline *outline, way_out from);

/* An edge is written outside the cluster that it enters, or its tail would be drawn within. */
static way_out add_cluster(graph *g, const eddy_step *step, way_out from) {
  bool is_loop = step->block_count == 1;
  const char *ink = is_loop ? EDDY_LOOP_INK : EDDY_SWITCH_INK;
  eddy_text_printf(g->out, "subgraph cluster_%d {\ncolor=\"%s\"; fillcolor=\"%s\";\n", g->box_count,
                   ink, is_loop ? EDDY_LOOP_PAPER : EDDY_SWITCH_PAPER);
  int head = add_box(g, step, 1, ink);
  way_out ends[2] = {0};
  for (int i = 0; i < step->block_count; i++)
    ends[i] = add_outline(g, &step->blocks[i], (way_out){head, is_loop ? "" : i ? " no" : " yes"});
  int tail = ends[0].box;
  if (is_loop) {
    add_edge(g, (way_out){tail, " again"}, head, ", style=dashed, constraint=false");
  } else {
    tail = g->box_count++;
    eddy_text_printf(g->out, "n%d [shape=point, color=\"%s\"];\n", tail, ink);
    for (int i = 0; i < step->block_count; i++) add_edge(g, ends[i], tail, "");
  }
  eddy_text_printf(g->out, "}\n");
  add_edge(g, from, head, "");
  return (way_out){tail, is_loop ? " done" : ""};
}

static way_out add_outline(graph *g, const eddy_outline *outline, way_out from) {
  for (int first = 0, end; first < outline->step_count; first = end) {
    end = first + 1;
    if (outline->steps[first].block_count) {
      from = add_cluster(g, &outline->steps[first], from);
      continue;
    }
    while (end < outline->step_count && !outline->steps[end].block_count) end++;
    int box = add_box(g, &outline->steps[first], end - first, "#a0aec0");
    if (box) add_edge(g, from, box, "");
    from = (way_out){box, ""};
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
  add_outline(&(graph){out, 0}, &outline, (way_out){0, ""});
  eddy_text_printf(out, "}\n");
  return EDDY_OK;
}

eddy_status eddy_draw_dot(const eddy_module *module, const eddy_source_reader *reader,
                          eddy_text *out_text) {
  eddy_status status;
  EDDY_PROTECT(status, draw(module, reader, out_text));
  return status;
}
