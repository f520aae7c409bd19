/* Lays a module out as the rows that pictures show. With its source, each line has one row, where
   it first runs, however many nodes and inlined copies it has. */
#include "formats/outline.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "ir/access.h"
#include "ir/inspection.h"
#include "ir/literal.h"
#include "ir/names.h"
#include "ir/print.h"
#include "ir/text.h"

enum { MOST_COLUMNS = 100, MOST_NAMED = 6, FEW_CAPTURES = 4, FEW_NODES = 60 };
enum { MOST_ROWS = 90, MOST_PARAMETER_ROWS = 16 };

static const eddy_style styles[] = {
    {EDDY_OP_WHILE, "#2b6cb0", "#ebf4ff", {NULL}, {""}},
    {EDDY_OP_SWITCH, "#b7791f", "#fffaeb", {"default", "else"}, {" yes", " no"}},
    {EDDY_OP_TRY, "#c53030", "#fff5f5", {"handler", "except"}, {"", " if it fails"}},
    {EDDY_OP_FUNCTION, "#2f855a", "#f0fff4", {NULL}, {""}},
};

/* What is known of one line of the source. */
typedef struct {
  eddy_loc loc;
  const char *text; /* without its indentation; NULL if it cannot be had */
  int indent;
  const eddy_node *frame; /* the node whose blocks hold the lines below it; or NULL */
  const eddy_node *main, *last;
  const char *names[MOST_NAMED];
  int name_count;
  bool is_shown;
} line;

typedef struct {
  eddy_printer printer;
  eddy_arena *arena;
  const eddy_source_reader *reader;
  eddy_names by_loc;
  line **lines; /* in the order in which they are met */
  int line_count;
  eddy_loc loc;     /* of the latest heading in the IR */
  bool is_abridged; /* the IR is too long to show its bookkeeping */
} outliner;

static const char *clip(const eddy_text *text) {
  eddy_text shown = {.arena = text->arena};
  size_t at = 0;
  for (int column = 0; at < text->size && column < MOST_COLUMNS; column++) {
    size_t length = eddy_printable_length(text->data + at, text->size - at);
    eddy_text_append(&shown, length ? text->data + at : " ", length ? length : 1);
    at += length ? length : 1;
  }
  eddy_text_printf(&shown, "%s", at < text->size ? "..." : "");
  return shown.data;
}

static eddy_row *add_row(outliner *o, eddy_outline *outline, eddy_row row) {
  EDDY_PUSH(o->arena, outline->rows, outline->row_count, row);
  return &outline->rows[outline->row_count - 1];
}

static void open_frame(eddy_row *row, const eddy_node *node, bool is_python) {
  row->style = styles;
  while (row->style->op != node->op) row->style++;
  row->block_count = node->block_count;
  row->second = row->style->second[is_python];
}

/* All else is bookkeeping: checks, sizes, views, conversions and arithmetic on single numbers. */
static bool is_work(const eddy_node *node) {
  if (node->op == EDDY_OP_CALL || node->op == EDDY_OP_LIST_APPEND ||
      eddy_has_flag(node, EDDY_OUTPUT))
    return true;
  if (node->block_count || node->op == EDDY_OP_CAST || node->op == EDDY_OP_DATA ||
      node->op == EDDY_OP_CHECK ||
      eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE | EDDY_GENERATES | EDDY_TAKES | EDDY_TRANSFERS))
    return false;
  for (int i = 0; i < node->operand_count + node->result_count; i++)
    if (eddy_operand_or_result(node, i)->type.rank) return true;
  return false;
}

static bool has_work(const eddy_node *node) {
  for (int k = 0; k < node->block_count; k++)
    EDDY_EACH_NODE (inner, node->blocks[k])
      if (has_work(inner)) return true;
  return is_work(node);
}

static void append_types(eddy_value *const *values, int count, eddy_text *text) {
  for (int i = 0; i < count; i++) {
    eddy_text_printf(text, "%s", i ? ", " : " -> ");
    eddy_print_type(values[i]->type, text);
  }
}

/* ---- With the source ---- */

static const char *source_at(const eddy_source_reader *reader, eddy_loc loc) {
  return reader && loc.file ? reader->line(reader->context, loc) : NULL;
}

static void **entry_for(outliner *o, eddy_loc loc) {
  const char *key = eddy_arena_printf(o->arena, "%d:%s", loc.line, loc.file);
  return eddy_names_at(&o->by_loc, key, strlen(key));
}

static line *line_of(outliner *o, const eddy_node *node) {
  if (!eddy_has_line(node) || !node->loc.file) return NULL;
  void **known = entry_for(o, node->loc);
  if (*known) return *known;
  line *made = *known = EDDY_NEW(o->arena, line, 1);
  EDDY_PUSH(o->arena, o->lines, o->line_count, made);
  const char *text = source_at(o->reader, made->loc = node->loc);
  if (!text) return made;
  made->indent = (int)strspn(text, " \t");
  text += made->indent;
  made->text = eddy_arena_copy(o->arena, text, strcspn(text, "\r\n"));
  return made;
}

static void add_name(line *own, const char *name) {
  for (int i = 0; i < own->name_count; i++)
    if (!strcmp(own->names[i], name)) return;
  if (own->name_count < MOST_NAMED) own->names[own->name_count++] = name;
}

/* Whether the lines from `first` on are the body of the statement on this one. They are not where a
   switch only skips what follows a `break`, or joins unlike values. */
static bool is_body_of(const outliner *o, const line *own, int first) {
  const line *next = NULL;
  for (line **each = o->lines + first; each < o->lines + o->line_count; each++)
    if (!strcmp((*each)->loc.file, own->loc.file) && (*each)->loc.line > own->loc.line &&
        (!next || (*each)->loc.line < next->loc.line))
      next = *each;
  return next && next->indent > own->indent;
}

static void survey(outliner *o, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    line *own = line_of(o, node);
    int before = o->line_count;
    bool is_taken = own && own->frame;
    for (int k = 0; k < node->block_count; k++) survey(o, node->blocks[k]);
    if (!own) continue;
    if (is_work(node)) {
      add_name(own, eddy_name_of(node));
      if (!own->main || eddy_ops[node->op].cost > eddy_ops[own->main->op].cost) own->main = node;
    }
    if (is_work(node) || (own->main && node->result_count && node->results[0]->type.rank))
      own->last = node;
    bool is_loop = node->op == EDDY_OP_WHILE,
         holds_loop = own->frame && own->frame->op == EDDY_OP_WHILE;
    if (!is_taken && o->line_count > before && (is_loop || !holds_loop) &&
        (is_loop || node->op == EDDY_OP_FUNCTION || is_body_of(o, own, before)))
      own->frame = node;
    else if (is_loop && !own->frame)
      add_name(own, "loop");
  }
}

/* A body such as `break` has no nodes, and joins the line of its `if`. */
static void append_bare_body(outliner *o, const line *own, eddy_text *text) {
  if (own->frame || own->loc.line == INT_MAX) return;
  eddy_loc below = {own->loc.file, own->loc.line + 1};
  const char *body = *entry_for(o, below) ? NULL : source_at(o->reader, below);
  if (!body) return;
  body += strspn(body, " \t");
  eddy_text_printf(text, " %.*s", (int)strcspn(body, "\r\n"), body);
}

static eddy_row row_for(outliner *o, const line *own) {
  eddy_text source = {.arena = o->arena}, detail = {.arena = o->arena};
  if (strcmp(own->loc.file, o->lines[0]->loc.file) != 0)
    eddy_print_loc(&o->printer, own->loc, &source);
  else
    eddy_text_printf(&source, "%3d", own->loc.line);
  eddy_text_printf(&source, "  %s", own->text ? own->text : "");
  bool is_header = source.data[source.size - 1] == ':';
  if (is_header) append_bare_body(o, own, &source);
  for (int i = 0; i < own->name_count; i++)
    eddy_text_printf(&detail, "%s%s", i ? " " : "", own->names[i]);
  if (own->last && !own->frame && !is_header)
    append_types(own->last->results, own->last->result_count, &detail);
  return (eddy_row){.source = clip(&source),
                    .detail = detail.size ? clip(&detail) : NULL,
                    .operation = own->main ? eddy_name_of(own->main) : NULL};
}

/* What a node without a frame holds joins the rows around it. */
static void add_source(outliner *o, const eddy_block *block, eddy_outline *outline) {
  EDDY_EACH_NODE (node, block) {
    line *own = line_of(o, node);
    eddy_row *row = NULL;
    if (own && !own->is_shown && (!own->frame || own->frame == node)) {
      own->is_shown = true;
      row = add_row(o, outline, row_for(o, own));
      if (own->frame) open_frame(row, node, true);
    }
    bool is_frame = row && own->frame;
    for (int k = 0; k < node->block_count; k++)
      add_source(o, node->blocks[k], is_frame ? &row->blocks[k] : outline);
  }
}

/* ---- Without it ---- */

static void add_ir(outliner *o, const eddy_block *block, eddy_outline *outline) {
  EDDY_EACH_NODE (node, block) {
    if (!eddy_has_line(node)) continue;
    eddy_text text = {.arena = o->arena}, arguments = text, loc = text;
    eddy_print_node(&o->printer, node, &text); /* which names its results */
    if (node->block_count) eddy_print_arguments(&o->printer, node->blocks[0], &arguments);
    if (o->is_abridged && !has_work(node)) continue;
    if (node->loc.file && !eddy_same_loc(o->loc, node->loc) && !o->is_abridged) {
      eddy_print_loc(&o->printer, o->loc = node->loc, &loc);
      add_row(o, outline, (eddy_row){.source = clip(&loc)});
    }
    if (!node->block_count) {
      add_row(o, outline, (eddy_row){.detail = clip(&text), .operation = eddy_name_of(node)});
      continue;
    }
    eddy_row *row = add_row(o, outline, (eddy_row){.source = clip(&text)});
    open_frame(row, node, false);
    if (arguments.size) add_row(o, &row->blocks[0], (eddy_row){.detail = clip(&arguments) + 1});
    for (int k = 0; k < node->block_count; k++) add_ir(o, node->blocks[k], &row->blocks[k]);
  }
  if (!block->yield_count || (o->is_abridged && block->parent)) return;
  eddy_text text = {.arena = o->arena};
  eddy_print_yields(&o->printer, block, &text);
  add_row(o, outline, (eddy_row){.detail = clip(&text)});
}

/* ---- The whole ---- */

static void add_parameters(outliner *o, const eddy_module *module, eddy_outline *outline) {
  int count = module->body->argument_count, captures = module->capture_count;
  int64_t elements = 0;
  for (int i = 0; i < count; i++) {
    eddy_text text = {.arena = o->arena};
    eddy_print_parameter(&o->printer, i, &text);
    if (i < count - captures || captures <= FEW_CAPTURES) {
      add_row(o, outline, (eddy_row){.detail = clip(&text)});
      continue;
    }
    const eddy_array *array = &module->captures[i - (count - captures)].value.array;
    elements += eddy_is_array(module->body->arguments[i]->type)
                    ? (int64_t)(eddy_dense_bytes(array) / eddy_dtypes[array->dtype].size)
                    : 1;
  }
  if (captures <= FEW_CAPTURES) return;
  const char *rest = eddy_arena_printf(
      o->arena, "%d captured values, of %" PRId64 " elements in all", captures, elements);
  add_row(o, outline, (eddy_row){.detail = rest});
}

static int count_lines(const eddy_block *block) {
  int count = 0;
  EDDY_EACH_NODE (node, block) {
    count += eddy_has_line(node);
    for (int k = 0; k < node->block_count; k++) count += count_lines(node->blocks[k]);
  }
  return count;
}

eddy_outline eddy_outline_of(const eddy_module *module, const eddy_source_reader *reader,
                             eddy_arena *arena) {
  outliner o = {.printer = eddy_printer_for(module, EDDY_TEXT_BRIEF, arena),
                .arena = arena,
                .reader = reader,
                .by_loc = {.arena = arena},
                .is_abridged = count_lines(module->body) > FEW_NODES};
  survey(&o, module->body);
  bool has_source = o.line_count && o.lines[0]->text;
  eddy_text title = {.arena = arena}, results = title;
  eddy_text_printf(&title, "program");
  if (has_source) {
    const char *file = o.lines[0]->loc.file, *slash = strrchr(file, '/');
    eddy_text_printf(&title, " in %s", slash ? slash + 1 : file);
  }
  eddy_outline outline = {0}, body = {0};
  add_row(&o, &outline, (eddy_row){.source = clip(&title)});
  add_parameters(&o, module, &outline);
  outline = eddy_fold_outline(outline, MOST_PARAMETER_ROWS, arena);
  (has_source ? add_source : add_ir)(&o, module->body, &body);
  body = eddy_fold_outline(body, MOST_ROWS, arena);
  for (int i = 0; i < body.row_count; i++) add_row(&o, &outline, body.rows[i]);
  if (has_source && module->body->yield_count) {
    eddy_text_printf(&results, "return");
    append_types(module->body->yields, module->body->yield_count, &results);
    add_row(&o, &outline, (eddy_row){.detail = clip(&results)});
  }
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
