/* Text to IR, by recursive descent. Each node goes through the builder as it is read, so that a
   wrong one is reported at its line. Only blocks recurse, and no deeper than EDDY_MAX_NESTING. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "formats/assemble.h"
#include "formats/lexer.h"
#include "formats/parse.h"
#include "ir/literal.h"
#include "ir/names.h"
#include "ir/text.h"

/* A name and what is written after it. */
typedef struct {
  eddy_token name;
  bool typed, dense;
  eddy_type type;
  int64_t *sizes; /* NULL, or for each axis a constant, or -1 less the number of its symbol */
  int size_count;
} definition;

typedef struct {
  eddy_lexer lexer;
  eddy_arena arena;
  eddy_builder builder;
  eddy_names values;
  definition *parameters;
  int parameter_count;
  bool disjoint;
} parser;

static bool failed(const parser *p) { return p->lexer.status; }
static bool at_kind(const parser *p, eddy_token_kind kind) { return p->lexer.token.kind == kind; }
static bool at(const parser *p, const char *word) { return eddy_token_is(p->lexer.token, word); }
static bool accept(parser *p, const char *word) { return eddy_lexer_accept(&p->lexer, word); }
static void expect(parser *p, const char *word) { eddy_lexer_expect(&p->lexer, word); }

static void report_builder(parser *p, long line) {
  eddy_status status = p->builder.status;
  if (status && status->code == EDDY_NO_MEMORY && !failed(p)) {
    p->lexer.status = eddy_no_memory();
    p->lexer.token = (eddy_token){EDDY_TOKEN_END, p->lexer.end, 0, line};
  } else if (status) {
    eddy_lexer_fail(&p->lexer, line, "%s", status->message);
  }
}

/* ---- Types ---- */

static bool accept_dtype(parser *p, eddy_type *out_type) {
  for (eddy_dtype dtype = 0; dtype < EDDY_DTYPE_COUNT; dtype++) {
    if (!accept(p, eddy_dtypes[dtype].suffix)) continue;
    *out_type = eddy_scalar_type(dtype);
    return true;
  }
  if (!accept(p, "complex")) return false;
  *out_type = eddy_number_type(EDDY_C128);
  return true;
}

static void parse_sizes(parser *p, definition *d) {
  while (!failed(p) && !accept(p, "]")) {
    if (d->size_count) expect(p, ",");
    int64_t size = -1;
    if (!accept(p, "?"))
      size = eddy_lexer_integer(&p->lexer, 0, INT64_MAX);
    else if (at_kind(p, EDDY_TOKEN_WORD))
      size -= eddy_lexer_integer(&p->lexer, 1, INT_MAX);
    if (d->size_count == EDDY_MAX_RANK)
      eddy_lexer_fail(&p->lexer, d->name.line, "an array has at most %d axes", EDDY_MAX_RANK);
    else
      EDDY_PUSH(&p->arena, d->sizes, d->size_count, size);
  }
  d->type = eddy_array_type(d->type.dtype, d->size_count);
}

static void parse_type(parser *p, definition *d) {
  int depth = 0;
  for (; accept(p, "list"); depth++) {
    if (depth == EDDY_MAX_LIST_DEPTH)
      eddy_lexer_fail(&p->lexer, d->name.line, "lists nest at most %d deep", EDDY_MAX_LIST_DEPTH);
    expect(p, "<");
  }
  if (accept(p, "bool"))
    d->type = eddy_number_type(EDDY_BOOL);
  else if (accept(p, "int"))
    d->type = eddy_number_type(EDDY_I64);
  else if (accept(p, "float"))
    d->type = eddy_number_type(EDDY_F64);
  else if (!accept_dtype(p, &d->type))
    eddy_lexer_want(&p->lexer, "a type");
  else if (d->type.kind != EDDY_NUMBER && accept(p, "["))
    parse_sizes(p, d);
  for (int i = 0; i < depth; i++) expect(p, ">");
  d->type.depth = (uint8_t)depth;
  d->typed = true;
}

static const char *type_name(parser *p, eddy_type type) {
  eddy_text text = {.arena = &p->arena};
  eddy_print_type(type, &text);
  return text.data;
}

/* ---- Values ---- */

static eddy_token parse_name(parser *p) {
  if (!at_kind(p, EDDY_TOKEN_VALUE)) eddy_lexer_want(&p->lexer, "a name such as %x");
  return eddy_lexer_take(&p->lexer);
}

static bool is_visible(const parser *p, const eddy_value *value) {
  return value && eddy_block_contains(value->block, p->builder.block);
}

static void define(parser *p, const definition *d, eddy_value *value) {
  void **known = eddy_names_at(&p->values, d->name.start, d->name.size);
  if (is_visible(p, *known))
    eddy_lexer_fail(&p->lexer, d->name.line, "%s is defined twice",
                    eddy_lexer_show(&p->lexer, d->name));
  if (d->typed && !eddy_same_type(d->type, value->type))
    eddy_lexer_fail(&p->lexer, d->name.line, "%s has the type %s, not %s",
                    eddy_lexer_show(&p->lexer, d->name), type_name(p, value->type),
                    type_name(p, d->type));
  *known = value;
}

/* NULL after a failure. */
static eddy_value *parse_argument(parser *p, definition *d) {
  expect(p, ":");
  parse_type(p, d);
  if (failed(p)) return NULL;
  eddy_value *value = eddy_block_add_argument(p->builder.block, d->type);
  define(p, d, value);
  return value;
}

static eddy_dtype dtype_of_number(eddy_token word) {
  if (eddy_token_is(word, "true") || eddy_token_is(word, "false")) return EDDY_BOOL;
  if (memchr(word.start, '_', word.size)) return EDDY_I64; /* int_max or int_min */
  for (size_t i = 0; i < word.size; i++)
    if (strchr(".eEn", word.start[i])) return EDDY_F64;
  return EDDY_I64;
}

/* A complex one is its two parts. */
static void parse_scalar(parser *p, eddy_dtype dtype, eddy_slot *out_slot) {
  eddy_dtype part = eddy_part_dtype(dtype);
  eddy_lexer_element(&p->lexer, part, out_slot);
  if (part == dtype) return;
  expect(p, ",");
  eddy_lexer_element(&p->lexer, part, (char *)out_slot + eddy_dtypes[part].size);
}

/* Not inlined, to keep the slot out of the frames that recurse. */
__attribute__((noinline)) static eddy_value *parse_literal(parser *p) {
  eddy_slot slot = {.u64 = 0};
  eddy_type type = eddy_number_type(dtype_of_number(p->lexer.token));
  bool wrapped = accept_dtype(p, &type);
  if (wrapped) expect(p, "(");
  parse_scalar(p, type.dtype, &slot);
  if (wrapped) expect(p, ")");
  return failed(p) ? NULL : eddy_build_constant(&p->builder, type, &slot);
}

static eddy_value *parse_use(parser *p) {
  if (at_kind(p, EDDY_TOKEN_WORD)) return parse_literal(p);
  eddy_token name = parse_name(p);
  eddy_value *value = *eddy_names_at(&p->values, name.start, name.size);
  if (!is_visible(p, value))
    eddy_lexer_fail(&p->lexer, name.line, "%s is %s", eddy_lexer_show(&p->lexer, name),
                    value ? "used outside its block" : "not defined");
  return value;
}

static bool at_condition(parser *p) {
  if (!at_kind(p, EDDY_TOKEN_VALUE)) return at(p, "true") || at(p, "false") || at(p, "b8");
  const eddy_value *value = *eddy_names_at(&p->values, p->lexer.token.start, p->lexer.token.size);
  return value && value->type.dtype == EDDY_BOOL;
}

/* `first`, unless it is NULL, goes in front of those that are written. */
static int parse_uses(parser *p, eddy_value *first, eddy_value ***out_values) {
  int count = 0;
  *out_values = NULL;
  if (first) EDDY_PUSH(&p->arena, *out_values, count, first);
  if (at_kind(p, EDDY_TOKEN_VALUE) || (at_kind(p, EDDY_TOKEN_WORD) && !at(p, "do"))) {
    do EDDY_PUSH(&p->arena, *out_values, count, parse_use(p));
    while (accept(p, ","));
  }
  return count;
}

/* ---- Attributes and payloads ---- */

static void parse_attrs(parser *p, eddy_spec *spec) {
  if (!accept(p, "[")) return;
  int64_t *attrs = NULL;
  while (!failed(p) && !accept(p, "]")) {
    if (spec->attr_count) expect(p, ",");
    int64_t attr = eddy_op_named(p->lexer.token.start, p->lexer.token.size);
    if (eddy_attr_is_op(spec->op, spec->attr_count) && eddy_is_scalar_op(attr))
      eddy_lexer_take(&p->lexer);
    else
      attr = eddy_lexer_integer(&p->lexer, INT64_MIN, INT64_MAX);
    EDDY_PUSH(&p->arena, attrs, spec->attr_count, attr);
  }
  spec->attrs = attrs;
}

static void parse_bytes(parser *p, eddy_text *out_bytes) {
  eddy_token word = eddy_lexer_take(&p->lexer);
  for (size_t i = 0; i < word.size && !failed(p); i += 2) {
    int high = eddy_hex_digit(word.start[i]);
    int low = i + 1 < word.size ? eddy_hex_digit(word.start[i + 1]) : -1;
    if (high < 0 || low < 0)
      eddy_lexer_fail(&p->lexer, word.line, "bytes are pairs of hexadecimal digits");
    else
      eddy_text_append(out_bytes, &(char){(char)(16 * high + low)}, 1);
  }
}

/* Sets the text of a `data` spec that has its type and shape. */
static void parse_elements(parser *p, eddy_spec *spec) {
  long line = p->lexer.token.line;
  eddy_dtype dtype = eddy_part_dtype(spec->type.dtype);
  eddy_text bytes = {.arena = &p->arena};
  expect(p, "{");
  eddy_lexer_skip_lines(&p->lexer);
  if (at(p, "...")) eddy_lexer_fail(&p->lexer, line, "this text leaves out an array's elements");
  if (accept(p, "bytes")) {
    parse_bytes(p, &bytes);
  } else if (!at(p, "}")) {
    do {
      uint64_t element = 0;
      eddy_lexer_skip_lines(&p->lexer);
      eddy_lexer_element(&p->lexer, dtype, &element);
      eddy_text_append(&bytes, &element, eddy_dtypes[dtype].size);
    } while (accept(p, ","));
  }
  eddy_lexer_skip_lines(&p->lexer);
  expect(p, "}");
  if (eddy_shape_bytes(spec->type, spec->attrs, spec->attr_count) != (int64_t)bytes.size ||
      !eddy_elements_are_valid(dtype, bytes.data, bytes.size))
    eddy_lexer_fail(&p->lexer, line, "the elements do not fit the type and the shape");
  spec->text = bytes.data ? bytes.data : "";
  spec->text_size = bytes.size;
}

/* ---- Nodes and blocks ---- */

static void parse_loc(parser *p) {
  if (!accept(p, "@")) return;
  if (accept(p, "?")) {
    p->builder.loc = EDDY_NOWHERE;
    return;
  }
  const char *file;
  if (at_kind(p, EDDY_TOKEN_WORD)) {
    eddy_token word = eddy_lexer_take(&p->lexer);
    file = eddy_arena_copy(&p->arena, word.start, word.size);
  } else {
    file = eddy_lexer_string(&p->lexer, NULL);
  }
  expect(p, ":");
  int line = (int)eddy_lexer_integer(&p->lexer, INT_MIN, INT_MAX);
  p->builder.loc = eddy_module_loc(p->builder.module, file, line);
}

static void parse_statements(parser *p, const char *last_word);

/* The location after the first opening brace is the owner's, and goes to `out_loc`. */
static eddy_block *parse_block(parser *p, eddy_loc *out_loc) {
  eddy_block *outer = p->builder.block;
  if (outer->depth >= EDDY_MAX_NESTING)
    eddy_lexer_fail(&p->lexer, p->lexer.token.line, "blocks nest at most %d deep",
                    EDDY_MAX_NESTING);
  if (failed(p)) return NULL;
  eddy_block *block = p->builder.block = eddy_block_create(outer);
  if (accept(p, "do")) {
    expect(p, "(");
    do parse_argument(p, &(definition){.name = parse_name(p)});
    while (accept(p, ","));
    expect(p, ")");
  }
  expect(p, "{");
  if (out_loc) {
    parse_loc(p);
    *out_loc = p->builder.loc;
  }
  parse_statements(p, "yield");
  p->builder.block = outer;
  return block;
}

static int parse_results(parser *p, definition **out_results) {
  int count = 0;
  if (!at_kind(p, EDDY_TOKEN_VALUE)) return 0;
  do {
    EDDY_PUSH(&p->arena, *out_results, count, (definition){.name = parse_name(p)});
    if (accept(p, ":")) parse_type(p, &(*out_results)[count - 1]);
  } while (accept(p, ","));
  expect(p, "=");
  return count;
}

/* All between the op's name and its blocks. */
static void parse_spec(parser *p, eddy_spec *spec) {
  if (spec->op == EDDY_OP_CONST) {
    int64_t *bits = EDDY_NEW(&p->arena, int64_t, 1);
    eddy_lexer_element(&p->lexer, spec->type.dtype, bits);
    spec->attrs = bits;
    spec->attr_count = 1;
    return;
  }
  parse_attrs(p, spec);
  eddy_value **operands;
  bool is_unlimited = spec->op == EDDY_OP_WHILE && at_condition(p);
  spec->operand_count =
      parse_uses(p, is_unlimited ? eddy_build_int(&p->builder, INT64_MAX) : NULL, &operands);
  spec->operands = operands;
  if (spec->op == EDDY_OP_DATA)
    parse_elements(p, spec);
  else if (at_kind(p, EDDY_TOKEN_STRING))
    spec->text = eddy_lexer_string(&p->lexer, &spec->text_size);
}

static void parse_node(parser *p) {
  long line = p->lexer.token.line;
  definition *results = NULL;
  int result_count = parse_results(p, &results);
  eddy_spec spec = {.op = eddy_op_named(p->lexer.token.start, p->lexer.token.size)};
  if (spec.op == EDDY_OP_COUNT) {
    eddy_lexer_want(&p->lexer, "an operation");
    return;
  }
  eddy_lexer_take(&p->lexer);
  const eddy_op_info *info = &eddy_ops[spec.op];
  if (info->flags & EDDY_TYPED) {
    if (result_count && results[0].typed)
      spec.type = results[0].type;
    else
      eddy_lexer_fail(&p->lexer, line, "%s needs a result with a type", info->name);
  }
  eddy_type *types = EDDY_NEW(&p->arena, eddy_type, result_count);
  for (int i = 0; i < result_count; i++) {
    types[i] = results[i].type;
    if (spec.op == EDDY_OP_CALL && !results[i].typed)
      eddy_lexer_fail(&p->lexer, line, "call needs results with types");
  }
  parse_spec(p, &spec);
  parse_loc(p);

  eddy_loc loc = p->builder.loc;
  eddy_block *blocks[2] = {NULL, NULL};
  for (int i = 0; i < eddy_block_count_of(spec.op); i++) {
    if (i) expect(p, eddy_second_block_name(spec.op));
    blocks[i] = parse_block(p, i ? NULL : &loc);
  }
  if (failed(p)) return;

  eddy_loc latest = p->builder.loc;
  p->builder.loc = loc;
  eddy_node *node = eddy_assemble(&p->builder, &spec, blocks, types, result_count);
  p->builder.loc = latest;
  report_builder(p, line);
  if (node && node->result_count != result_count)
    eddy_lexer_fail(&p->lexer, line, "this %s gives %d values, but %d are named", info->name,
                    node->result_count, result_count);
  for (int i = 0; node && i < result_count && !failed(p); i++)
    define(p, &results[i], node->results[i]);
}

/* Up to and with the closing brace. */
static void parse_statements(parser *p, const char *last_word) {
  eddy_lexer_skip_lines(&p->lexer);
  while (!failed(p) && !at(p, "}") && !at(p, last_word)) {
    parse_node(p);
    if (!at_kind(p, EDDY_TOKEN_NEWLINE) && !at(p, "}"))
      eddy_lexer_want(&p->lexer, "the end of the line");
    eddy_lexer_skip_lines(&p->lexer);
  }
  if (accept(p, last_word)) {
    eddy_value **yields;
    int count = parse_uses(p, NULL, &yields);
    report_builder(p, p->lexer.token.line);
    for (int i = 0; i < count && !failed(p); i++) eddy_block_add_yield(p->builder.block, yields[i]);
    eddy_lexer_skip_lines(&p->lexer);
  }
  expect(p, "}");
}

/* ---- The program ---- */

static void parse_capture(parser *p, const definition *d) {
  eddy_module *module = p->builder.module;
  eddy_capture capture = {.update = -1};
  if (eddy_is_list(d->type)) {
    eddy_lexer_fail(&p->lexer, d->name.line, "a list cannot be captured");
  } else if (eddy_is_array(d->type)) {
    eddy_spec data = {.op = EDDY_OP_DATA, .type = d->type};
    expect(p, "data");
    parse_attrs(p, &data);
    parse_elements(p, &data);
    if (!failed(p)) capture.value.array = eddy_module_array(module, d->type, data.attrs, data.text);
  } else {
    parse_scalar(p, d->type.dtype, &capture.value);
  }
  if (accept(p, "update")) capture.update = (int)eddy_lexer_integer(&p->lexer, 0, INT_MAX);
  EDDY_PUSH(&module->arena, module->captures, module->capture_count, capture);
}

static void parse_parameter(parser *p) {
  eddy_module *module = p->builder.module;
  definition d = {.name = parse_name(p)};
  const char *name = NULL;
  if (at_kind(p, EDDY_TOKEN_STRING))
    name = eddy_arena_printf(&module->arena, "%s", eddy_lexer_string(&p->lexer, NULL));
  else if (!failed(p) && !eddy_is_digit(d.name.start[1]))
    name = eddy_arena_copy(&module->arena, d.name.start + 1, d.name.size - 1);
  eddy_value *parameter = parse_argument(p, &d);
  if (!parameter) return;
  parameter->name = name;
  d.dense = d.type.kind == EDDY_ARRAY && accept(p, "dense");
  if (eddy_is_scalar(d.type) && accept(p, "is"))
    EDDY_PUSH(&p->arena, d.sizes, d.size_count, eddy_lexer_integer(&p->lexer, 0, INT64_MAX));
  if (accept(p, "="))
    parse_capture(p, &d);
  else if (module->capture_count)
    eddy_lexer_fail(&p->lexer, d.name.line, "captured parameters must come last");
  EDDY_PUSH(&p->arena, p->parameters, p->parameter_count, d);
}

static eddy_status parse_program(parser *p, const char *text, size_t size) {
  eddy_module *module = p->builder.module;
  eddy_lexer_init(&p->lexer, text, size, &p->arena);
  eddy_lexer_skip_lines(&p->lexer);
  expect(p, "program");
  expect(p, "(");
  while (!failed(p) && !accept(p, ")")) {
    if (p->parameter_count) expect(p, ",");
    parse_parameter(p);
  }
  p->disjoint = accept(p, "disjoint");
  expect(p, "{");
  eddy_lexer_skip_lines(&p->lexer);
  if (accept(p, "interface")) {
    const char *written =
        at(p, "{") ? eddy_lexer_rest_of_line(&p->lexer) : eddy_lexer_string(&p->lexer, NULL);
    module->interface = eddy_arena_printf(&module->arena, "%s", written);
  }
  parse_statements(p, "return");
  char context[32];
  snprintf(context, sizeof context, "IR line %ld", p->lexer.token.line);
  eddy_lexer_skip_lines(&p->lexer);
  if (!at_kind(p, EDDY_TOKEN_END)) eddy_lexer_want(&p->lexer, "the end of the text");
  return failed(p) ? EDDY_OK : eddy_as_bad_format(eddy_verify(module), context);
}

static eddy_status bind_parameters(parser *p) {
  eddy_module *module = p->builder.module;
  eddy_names symbols = {.arena = &p->arena};
  for (int i = 0; i < p->parameter_count; i++) {
    const definition *d = &p->parameters[i];
    eddy_value *parameter = module->body->arguments[i];
    parameter->dense |= d->dense;
    for (int axis = 0; axis < d->size_count; axis++) {
      eddy_size *size = &parameter->sizes[axis];
      if (d->sizes[axis] >= 0) *size = d->sizes[axis];
      if (d->sizes[axis] >= -1) continue;
      void **first = eddy_names_at(&symbols, (const char *)&d->sizes[axis], sizeof(int64_t));
      if (!*first) *first = size;
      *size = *(eddy_size *)*first;
    }
  }
  module->arguments_overlap = !p->disjoint;
  return eddy_as_bad_format(eddy_infer(module), "the facts of the parameters");
}

static eddy_status parse(parser *p, const char *text, size_t size, bool bound) {
  EDDY_TRY(parse_program(p, text, size));
  if (!failed(p)) return bound ? bind_parameters(p) : EDDY_OK;
  eddy_status status = p->lexer.status;
  p->lexer.status = EDDY_OK;
  return status;
}

/* Apart from the parser's owner, since a jump may undo changes to the locals of this function. */
static eddy_status parse_protected(parser *p, const char *text, size_t size, bool bound) {
  eddy_status status;
  EDDY_PROTECT(status, parse(p, text, size, bound));
  return status;
}

static eddy_status parse_module(const char *text, size_t size, bool bound,
                                eddy_module **out_module) {
  *out_module = NULL;
  eddy_module *module = eddy_module_create();
  if (!module) return eddy_no_memory();
  parser p = {.builder = eddy_builder_for(module), .values = {.arena = &p.arena}};
  eddy_status status = parse_protected(&p, text, size, bound);
  eddy_status_destroy(p.lexer.status);
  eddy_status_destroy(p.builder.status);
  eddy_arena_deinit(&p.arena);
  if (status)
    eddy_module_destroy(module);
  else
    *out_module = module;
  return status;
}

eddy_status eddy_parse(const char *text, size_t size, eddy_module **out_module) {
  return parse_module(text, size, false, out_module);
}

eddy_status eddy_parse_bound(const char *text, size_t size, eddy_module **out_module) {
  return parse_module(text, size, true, out_module);
}
