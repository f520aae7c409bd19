/* The IR's printer. The output depends on the module's structure alone, never on ids or
   addresses. */
#include "ir/print.h"

#include <inttypes.h>
#include <string.h>

#include "ir/access.h"
#include "ir/literal.h"
#include "ir/names.h"

enum {
  MOST_BRIEF_ELEMENTS = 16,
  MOST_SPELLED_ELEMENTS = 256, /* more are written as hexadecimal bytes, which is far faster */
  MOST_PARAMETERS_IN_LINE = 4,
};

static void put(eddy_text *out, const char *string) {
  eddy_text_append(out, string, strlen(string));
}

/* ---- Types ---- */

static int axis_count(const eddy_value *value) {
  return value->type.kind == EDDY_ARRAY ? value->type.rank : 0;
}

/* From 1, the position among the parameters' sizes where a symbol first stands; 0 if it stands
   once. */
static int shared_symbol_number(const eddy_block *body, eddy_size symbol) {
  int ordinal = 0, first = 0;
  for (int i = 0; i < body->argument_count; i++) {
    const eddy_value *parameter = body->arguments[i];
    for (int axis = 0; axis < axis_count(parameter); axis++) {
      ordinal++;
      if (!parameter->sizes || parameter->sizes[axis] != symbol) continue;
      if (first) return first;
      first = ordinal;
    }
  }
  return 0;
}

/* With a `body`, sizes that its parameters share are numbered. */
static void print_type(eddy_type type, const eddy_size *sizes, const eddy_block *body,
                       eddy_text *out) {
  if (!eddy_type_is_valid(type)) {
    put(out, "?");
    return;
  }
  for (int i = 0; i < type.depth; i++) put(out, "list<");
  if (type.kind == EDDY_NUMBER)
    put(out, type.dtype == EDDY_BOOL  ? "bool"
             : type.dtype == EDDY_I64 ? "int"
             : type.dtype == EDDY_F64 ? "float"
                                      : "complex");
  else
    put(out, eddy_dtypes[type.dtype].suffix);
  if (type.kind == EDDY_ARRAY) {
    put(out, "[");
    for (int axis = 0; axis < type.rank; axis++) {
      if (axis) put(out, ", ");
      if (sizes && sizes[axis] >= 0) {
        eddy_text_printf(out, "%" PRId64, sizes[axis]);
        continue;
      }
      int number = sizes && body ? shared_symbol_number(body, sizes[axis]) : 0;
      eddy_text_printf(out, "?%.0d", number);
    }
    put(out, "]");
  }
  for (int i = 0; i < type.depth; i++) put(out, ">");
}

void eddy_print_type(eddy_type type, eddy_text *out_text) {
  print_type(type, NULL, NULL, out_text);
}

/* ---- Values ---- */

/* A complex one is its two parts. */
static void print_scalar(eddy_dtype dtype, const void *element, eddy_text *out) {
  eddy_dtype part = eddy_part_dtype(dtype);
  eddy_print_element(part, element, out);
  if (part == dtype) return;
  put(out, ", ");
  eddy_print_element(part, (const char *)element + eddy_dtypes[part].size, out);
}

static void print_literal(eddy_type type, const void *element, eddy_text *out) {
  bool is_wrapped = type.kind != EDDY_NUMBER || eddy_is_complex(type);
  if (is_wrapped) print_type(type, NULL, NULL, out);
  if (is_wrapped) put(out, "(");
  print_scalar(type.dtype, element, out);
  if (is_wrapped) put(out, ")");
}

static void print_uses(const eddy_printer *p, eddy_value *const *values, int count,
                       eddy_text *out) {
  for (int i = 0; i < count; i++) {
    put(out, i ? ", " : " ");
    const eddy_value *value = values[i] ? eddy_resolve(values[i]) : NULL;
    if (value && eddy_is_op(value, EDDY_OP_CONST) && value->node->attr_count == 1) {
      print_literal(value->type, eddy_constant_bytes(value->node), out);
      continue;
    }
    bool defined = value && value->id < p->module->value_count && p->names[value->id];
    eddy_text_printf(out, "%%%s", defined ? p->names[value->id] : "?");
  }
}

static void print_new_name(eddy_printer *p, const eddy_value *value, eddy_text *out) {
  const char **name = &p->names[value->id];
  if (!*name) *name = eddy_arena_printf(p->arena, "%d", p->numbered++);
  eddy_text_printf(out, "%%%s", *name);
}

static void print_definitions(eddy_printer *p, eddy_value *const *values, int count,
                              eddy_text *out) {
  for (int i = 0; i < count; i++) {
    if (i) put(out, ", ");
    print_new_name(p, values[i], out);
    put(out, ": ");
    print_type(values[i]->type, values[i]->sizes, NULL, out);
  }
}

static void print_elements(const eddy_printer *p, eddy_dtype dtype, const char *bytes, size_t size,
                           eddy_text *out) {
  dtype = eddy_part_dtype(dtype); /* a complex element is spelled as its two parts */
  size_t step = eddy_dtypes[dtype].size, count = size / step;
  if (p->detail == EDDY_TEXT_BRIEF && count > MOST_BRIEF_ELEMENTS) {
    put(out, " {...}");
  } else if (count > MOST_SPELLED_ELEMENTS) {
    put(out, " {bytes ");
    for (size_t i = 0; i < size; i++) {
      const char *digits = "0123456789abcdef";
      eddy_text_append(out, (char[]){digits[(uint8_t)bytes[i] >> 4], digits[bytes[i] & 15]}, 2);
    }
    put(out, "}");
  } else {
    put(out, " {");
    for (size_t i = 0; i < count; i++) {
      if (i) put(out, ", ");
      eddy_print_element(dtype, bytes + i * step, out);
    }
    put(out, "}");
  }
}

/* ---- Lines ---- */

eddy_printer eddy_printer_for(const eddy_module *module, eddy_text_detail detail,
                              eddy_arena *arena) {
  eddy_printer p = {module, detail, arena, EDDY_NEW(arena, const char *, module->value_count), 0};
  eddy_names taken = {.arena = arena};
  for (int i = 0; i < module->body->argument_count; i++) {
    eddy_value *parameter = module->body->arguments[i];
    if (!eddy_is_identifier(parameter->name)) continue;
    void **owner = eddy_names_at(&taken, parameter->name, strlen(parameter->name));
    if (!*owner) p.names[parameter->id] = parameter->name;
    *owner = parameter;
  }
  return p;
}

static void print_capture(const eddy_printer *p, eddy_type type, const eddy_capture *capture,
                          eddy_text *out) {
  put(out, " = ");
  if (eddy_is_array(type)) {
    const eddy_array *array = &capture->value.array;
    put(out, "data");
    for (int axis = 0; axis < array->rank; axis++)
      eddy_text_printf(out, "%s%" PRId64, axis ? ", " : "[", array->dims[axis].size);
    if (array->rank) put(out, "]");
    print_elements(p, array->dtype, array->data, eddy_dense_bytes(array), out);
  } else {
    print_scalar(type.dtype, &capture->value, out);
  }
  if (capture->update >= 0) eddy_text_printf(out, " update %d", capture->update);
}

void eddy_print_parameter(eddy_printer *p, int index, eddy_text *out_text) {
  const eddy_block *body = p->module->body;
  const eddy_value *parameter = body->arguments[index];
  print_new_name(p, parameter, out_text);
  if (parameter->name && p->names[parameter->id] != parameter->name) {
    put(out_text, " ");
    eddy_print_string(parameter->name, strlen(parameter->name), out_text);
  }
  put(out_text, ": ");
  print_type(parameter->type, parameter->sizes, body, out_text);
  if (axis_count(parameter) && parameter->dense) put(out_text, " dense");
  if (eddy_is_scalar(parameter->type) && parameter->sizes && parameter->sizes[0] >= 0)
    eddy_text_printf(out_text, " is %" PRId64, parameter->sizes[0]);
  int capture = index - (body->argument_count - p->module->capture_count);
  if (capture >= 0) print_capture(p, parameter->type, &p->module->captures[capture], out_text);
}

/* Such a loop is written without its limit. */
static bool is_unlimited(const eddy_node *node) {
  if (node->op != EDDY_OP_WHILE || node->operand_count < EDDY_LOOP_CONTROLS ||
      !eddy_loop_limit(node))
    return false;
  const eddy_value *limit = eddy_resolve(eddy_loop_limit(node));
  return limit->type.kind == EDDY_NUMBER && eddy_is_int(limit, INT64_MAX);
}

void eddy_print_node(eddy_printer *p, const eddy_node *node, eddy_text *out_text) {
  print_definitions(p, node->results, node->result_count, out_text);
  eddy_text_printf(out_text, "%s%s", node->result_count ? " = " : "", eddy_ops[node->op].name);
  for (int i = 0; i < node->attr_count; i++) {
    put(out_text, i ? ", " : "[");
    if (eddy_attr_is_op(node->op, i) && eddy_is_scalar_op(node->attrs[i]))
      put(out_text, eddy_ops[node->attrs[i]].name);
    else
      eddy_text_printf(out_text, "%" PRId64, node->attrs[i]);
  }
  if (node->attr_count) put(out_text, "]");
  bool skips = is_unlimited(node);
  print_uses(p, node->operands + skips, node->operand_count - skips, out_text);
  if (node->op == EDDY_OP_DATA) {
    print_elements(p, node->results[0]->type.dtype, node->text, node->text_size, out_text);
  } else if (node->text) {
    put(out_text, " ");
    eddy_print_string(node->text, node->text_size, out_text);
  }
}

void eddy_print_arguments(eddy_printer *p, const eddy_block *block, eddy_text *out_text) {
  if (!block->argument_count) return;
  put(out_text, " do (");
  print_definitions(p, block->arguments, block->argument_count, out_text);
  put(out_text, ")");
}

void eddy_print_yields(eddy_printer *p, const eddy_block *block, eddy_text *out_text) {
  put(out_text, block == p->module->body ? "return" : "yield");
  print_uses(p, block->yields, block->yield_count, out_text);
}

void eddy_print_loc(const eddy_printer *p, eddy_loc loc, eddy_text *out_text) {
  if (!loc.file) {
    put(out_text, "?");
    return;
  }
  const char *slash = p->detail == EDDY_TEXT_BRIEF ? strrchr(loc.file, '/') : NULL;
  const char *file = slash ? slash + 1 : loc.file, *end = file;
  while (eddy_is_word_char(*end)) end++;
  if (*file && !*end)
    put(out_text, file);
  else
    eddy_print_string(file, strlen(file), out_text);
  eddy_text_printf(out_text, ":%d", loc.line);
}

bool eddy_same_loc(eddy_loc a, eddy_loc b) {
  if (!a.file || !b.file) return a.file == b.file;
  return a.line == b.line && !strcmp(a.file, b.file);
}

/* ---- The whole text ---- */

static void indent(int depth, eddy_text *out) { eddy_text_printf(out, "%*s", 2 * depth, ""); }

/* A location holds until the next one, so `loc` is the last that was written. */
static void print_block(eddy_printer *p, const eddy_block *block, int depth, eddy_loc *loc,
                        eddy_text *out) {
  for (const eddy_node *node = block->first; node; node = node->next) {
    if (!eddy_has_line(node)) continue;
    indent(depth, out);
    eddy_print_node(p, node, out);
    if (node->block_count) {
      eddy_print_arguments(p, eddy_loop_body(node), out);
      put(out, " {");
    }
    if (p->detail != EDDY_TEXT_BARE && !eddy_same_loc(*loc, node->loc)) {
      put(out, "  @ ");
      eddy_print_loc(p, *loc = node->loc, out);
    }
    put(out, "\n");
    for (int i = 0; i < node->block_count; i++) {
      print_block(p, node->blocks[i], depth + 1, loc, out);
      indent(depth, out);
      put(out, "}");
      if (i + 1 < node->block_count)
        eddy_text_printf(out, " %s {", eddy_second_block_name(node->op));
      put(out, "\n");
    }
  }
  if (!block->yield_count) return;
  indent(depth, out);
  eddy_print_yields(p, block, out);
  put(out, "\n");
}

/* JSON stands as it is, to the end of the line. */
static void print_interface(const char *text, eddy_text *out) {
  size_t size = strlen(text), at = 0;
  for (size_t length; at < size && (length = eddy_printable_length(text + at, size - at));)
    at += length;
  put(out, "  interface ");
  if (*text == '{' && at == size)
    put(out, text);
  else
    eddy_print_string(text, size, out);
  put(out, "\n");
}

static eddy_status print_module(const eddy_module *module, eddy_text_detail detail,
                                eddy_text *out) {
  eddy_printer p = eddy_printer_for(module, detail, out->arena);
  int count = module->body->argument_count;
  bool tall = count > MOST_PARAMETERS_IN_LINE || module->capture_count;
  put(out, "program(");
  for (int i = 0; i < count; i++) {
    if (i) put(out, tall ? "," : ", ");
    if (tall) put(out, "\n  ");
    eddy_print_parameter(&p, i, out);
  }
  put(out, tall ? "\n)" : ")");
  put(out, module->arguments_overlap ? " {\n" : " disjoint {\n");
  if (module->interface && detail != EDDY_TEXT_BRIEF) {
    print_interface(module->interface, out);
  }
  print_block(&p, module->body, 1, &EDDY_NOWHERE, out);
  put(out, "}\n");
  return EDDY_OK;
}

eddy_status eddy_print(const eddy_module *module, eddy_text_detail detail, eddy_text *out_text) {
  eddy_status status;
  EDDY_PROTECT(status, print_module(module, detail, out_text));
  return status;
}
