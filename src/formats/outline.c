/* Groups a module's lines into the sections that pictures show. */
#include "formats/outline.h"

#include <string.h>

#include "ir/access.h"
#include "ir/literal.h"
#include "ir/print.h"
#include "ir/text.h"

enum { MOST_COLUMNS = 100 };

static const eddy_style styles[] = {
    {EDDY_OP_WHILE, "#2b6cb0", "#ebf4ff", NULL, {""}},
    {EDDY_OP_SWITCH, "#b7791f", "#fffaeb", "default", {" yes", " no"}},
    {EDDY_OP_TRY, "#c53030", "#fff5f5", "handler", {"", " if it fails"}},
    {EDDY_OP_FUNCTION, "#2f855a", "#f0fff4", NULL, {""}},
};

static const eddy_style *style_of(const eddy_node *node) {
  for (size_t i = 0; i < sizeof styles / sizeof *styles; i++)
    if (styles[i].op == node->op) return &styles[i];
  return NULL;
}

typedef struct {
  eddy_printer printer;
  const eddy_source_reader *reader;
  eddy_loc loc;   /* of the latest heading */
  bool summarize; /* the source says what happens, so the IR is cut down to names and types */
} outliner;

static const char *clip(const eddy_text *text) {
  eddy_text line = {.arena = text->arena};
  size_t at = 0;
  for (int column = 0; at < text->size && column < MOST_COLUMNS; column++) {
    size_t length = eddy_printable_length(text->data + at, text->size - at);
    eddy_text_append(&line, length ? text->data + at : " ", length ? length : 1);
    at += length ? length : 1;
  }
  eddy_text_printf(&line, "%s", at < text->size ? "..." : "");
  return line.data;
}

static const char *source_at(const eddy_source_reader *reader, eddy_loc loc) {
  return reader && loc.file ? reader->line(reader->context, loc) : NULL;
}

static const char *heading_of(outliner *o, eddy_loc loc) {
  bool repeated = eddy_same_loc(o->loc, loc);
  o->loc = loc;
  if (repeated || !loc.file) return NULL;
  eddy_text text = {.arena = o->printer.arena};
  eddy_print_loc(&o->printer, loc, &text);
  const char *source = source_at(o->reader, loc);
  if (source) {
    source += strspn(source, " \t");
    eddy_text_append(&text, "  ", 2);
    eddy_text_append(&text, source, strcspn(source, "\r\n"));
  }
  return clip(&text);
}

/* A line joins the last section, unless it has a heading or either has blocks. */
static eddy_section *add_line(eddy_outline *outline, const char *heading, int block_count,
                              const eddy_text *line) {
  if (heading || block_count || !outline->section_count ||
      outline->sections[outline->section_count - 1].block_count)
    EDDY_PUSH(line->arena, outline->sections, outline->section_count,
              (eddy_section){.heading = heading, .block_count = block_count});
  eddy_section *section = &outline->sections[outline->section_count - 1];
  EDDY_PUSH(line->arena, section->lines, section->line_count, clip(line));
  return section;
}

static void append_types(eddy_value *const *values, int count, eddy_text *line) {
  for (int i = 0; i < count; i++) {
    eddy_text_printf(line, "%s", i ? ", " : " -> ");
    eddy_print_type(values[i]->type, line);
  }
}

static void append_name(const eddy_node *node, eddy_text *line) {
  const eddy_node *function = node->op == EDDY_OP_CALL ? eddy_callee_of(node) : node;
  eddy_text_printf(line, "%s%s", line->size ? " " : "", eddy_ops[node->op].name);
  if (function->op == EDDY_OP_FUNCTION && function->text)
    eddy_text_printf(line, " %s()", function->text);
}

/* Names the operations of one source line, each once, and gives the last of its nodes. */
static const eddy_node *summarize(const eddy_node *first, eddy_text *line) {
  bool named[EDDY_OP_COUNT] = {false};
  const eddy_node *last = first;
  named[first->op] = true;
  append_name(first, line);
  for (const eddy_node *node = first->next; node && !first->block_count; node = node->next) {
    if (!eddy_has_line(node)) continue;
    if (node->block_count || !eddy_same_loc(node->loc, first->loc)) break;
    if (!named[node->op]) append_name(node, line);
    named[node->op] = true;
    last = node;
  }
  if (last->op == EDDY_OP_FUNCTION)
    append_types(eddy_function_body(last)->yields, eddy_function_body(last)->yield_count, line);
  else if (last->op != EDDY_OP_CATCH)
    append_types(last->results, last->result_count, line);
  return last;
}

static void add_block(outliner *o, const eddy_block *block, eddy_outline *outline) {
  for (const eddy_node *node = block->first; node; node = node->next) {
    if (!eddy_has_line(node)) continue;
    eddy_text line = {.arena = o->printer.arena};
    if (o->summarize)
      node = summarize(node, &line);
    else
      eddy_print_node(&o->printer, node, &line);
    if (node->block_count) o->loc = EDDY_NOWHERE; /* a block always says where it is from */
    eddy_section *section = add_line(outline, heading_of(o, node->loc), node->block_count, &line);
    section->style = style_of(node);
    if (!o->summarize && node->block_count == 1) {
      line.size = 0;
      eddy_print_arguments(&o->printer, node->blocks[0], &line);
      EDDY_PUSH(line.arena, section->lines, section->line_count, clip(&line));
    }
    for (int i = 0; i < node->block_count; i++) add_block(o, node->blocks[i], &section->blocks[i]);
  }
  if (!block->yield_count || (o->summarize && block->parent)) return;
  eddy_text line = {.arena = o->printer.arena};
  if (o->summarize) {
    eddy_text_printf(&line, "return");
    append_types(block->yields, block->yield_count, &line);
  } else {
    eddy_print_yields(&o->printer, block, &line);
  }
  add_line(outline, NULL, 0, &line);
}

static bool has_source(const eddy_block *body, const eddy_source_reader *reader) {
  const eddy_node *node = body->first;
  while (node && !node->loc.file) node = node->next;
  return node && source_at(reader, node->loc);
}

eddy_outline eddy_outline_of(const eddy_module *module, const eddy_source_reader *reader,
                             eddy_arena *arena) {
  outliner o = {eddy_printer_for(module, EDDY_TEXT_BRIEF, arena), reader, EDDY_NOWHERE,
                has_source(module->body, reader)};
  eddy_outline outline = {0};
  EDDY_PUSH(arena, outline.sections, outline.section_count, (eddy_section){.heading = "program"});
  for (int i = 0; i < module->body->argument_count; i++) {
    eddy_text line = {.arena = arena};
    eddy_print_parameter(&o.printer, i, &line);
    add_line(&outline, NULL, 0, &line);
  }
  add_block(&o, module->body, &outline);
  return outline;
}

void eddy_append_xml(eddy_text *out_text, const char *text) {
  for (; *text; text++) {
    if (strchr("<>&\"'", *text))
      eddy_text_printf(out_text, "&#%d;", *text);
    else
      eddy_text_append(out_text, text, 1);
  }
}
