/* A program's static data: its contract, its sites and its captures. This is the only file of a
   folder that holds users' text, and it holds it only in string literals. */
#include <inttypes.h>
#include <string.h>

#include "emit/shipped.h"

enum { LITERAL_WIDTH = 80 };

typedef struct {
  eddy_bundle *bundle;
  const eddy_shipping_plan *plan;
  eddy_text *out;
  int next_weight;
} tables;

/* Octal escapes end by themselves, unlike hexadecimal ones, and `?` could start a trigraph. */
static void put_string(eddy_text *out, const char *text, size_t size) {
  eddy_text_printf(out, text ? "\"" : "NULL");
  for (size_t i = 0; text && i < size; i++) {
    unsigned char c = (unsigned char)text[i];
    if (i && i % LITERAL_WIDTH == 0) eddy_text_printf(out, "\"\n     \"");
    bool plain =
        c >= ' ' && c <= '~' && c != '"' && c != '\\' && !(c == '?' && i && text[i - 1] == '?');
    eddy_text_printf(out, plain ? "%c" : "\\%03o", c);
  }
  if (text) eddy_text_printf(out, "\"");
}

static void put_name(eddy_text *out, const char *name) {
  put_string(out, name, name ? strlen(name) : 0);
}

static void put_type(eddy_text *out, eddy_type type) {
  eddy_text_printf(out, "{%d, %d, %d, %d}", type.kind, type.dtype, type.rank, type.depth);
}

static void put_types(tables *t, eddy_text *out, const eddy_type *types, int count) {
  eddy_text_printf(out, "%s", count ? eddy_renamed(t->bundle, "(const eddy_type[]){") : "NULL");
  for (int i = 0; i < count; i++) {
    put_type(out, types[i]);
    eddy_text_printf(out, i + 1 < count ? ", " : "}");
  }
}

static void put_integers(eddy_text *out, const int64_t *integers, int count) {
  eddy_text_printf(out, count ? "(const int64_t[]){" : "NULL");
  for (int i = 0; i < count; i++) {
    if (integers[i] == INT64_MIN)
      eddy_text_printf(out, "INT64_MIN");
    else
      eddy_text_printf(out, "%" PRId64, integers[i]);
    eddy_text_printf(out, i + 1 < count ? ", " : "}");
  }
}

/* Prints an array's elements unless they are a weight, and gives the expression for their address.
 */
static const char *put_elements(tables *t, bool of_site, int index, const char *bytes,
                                size_t size) {
  const eddy_weights_file *file = &t->plan->weights_file;
  const eddy_weight *next = t->next_weight < file->count ? &file->weights[t->next_weight] : NULL;
  if (next && next->of_site == of_site && next->index == index) {
    t->next_weight++;
    return "NULL";
  }
  const char *name =
      eddy_arena_printf(t->bundle->arena, "%s_%d", of_site ? "data" : "capture", index);
  eddy_text_printf(t->out, "static const any_elements %s[] = {", name);
  for (size_t at = 0; at < size || !at; at += 8) {
    uint64_t word = 0;
    if (size) memcpy(&word, bytes + at, size - at < 8 ? size - at : 8);
    eddy_text_printf(t->out, "%s{0x%016" PRIx64 "},", at % 32 ? " " : "\n    ", word);
  }
  eddy_text_printf(t->out, "\n};\n\n");
  return eddy_arena_printf(t->bundle->arena, "(char *)%s", name);
}

/* Elements are spelled as bits, so that every value is exact, and read through their own type. */
static void put_element_union(eddy_text *out) {
  eddy_text_printf(out, "typedef union {\n  uint64_t bits;\n");
  for (int dtype = 0; dtype < EDDY_MACHINE_DTYPE_COUNT; dtype++) {
    const eddy_dtype_info *info = &eddy_dtypes[dtype];
    eddy_text_printf(out, "  %s %s[%d];\n", info->c_type, info->suffix, 8 / info->size);
  }
  eddy_text_printf(out, "} any_elements;\n\n");
}

static void put_site(tables *t, int index, eddy_text *rows) {
  const eddy_node *node = t->plan->sites[index];
  eddy_site site = eddy_node_site(node, t->bundle->arena);
  const char *op = eddy_ops[node->op].name, *kernel = "NULL";
  if (site.kernel && t->plan->calls_kernel[index])
    kernel =
        eddy_renamed(t->bundle, "eddy_kernel_%s", eddy_is_scalar_op(node->op) ? "elementwise" : op);
  eddy_text_printf(rows, "    /* %d: %s */\n    {.kernel = %s, .op = %d, .loc = {", index, op,
                   kernel, site.op);
  put_name(rows, site.loc.file);
  eddy_text_printf(rows, ", %d},\n     .in_count = %d, .in_types = ", site.loc.line, site.in_count);
  put_types(t, rows, site.in_types, site.in_count);
  eddy_text_printf(rows, ",\n     .out_count = %d, .out_types = ", site.out_count);
  put_types(t, rows, site.out_types, site.out_count);
  if (site.attr_count) {
    eddy_text_printf(rows, ",\n     .attr_count = %d, .attrs = ", site.attr_count);
    put_integers(rows, site.attrs, site.attr_count);
  }
  if (site.text || node->op == EDDY_OP_DATA) {
    eddy_text_printf(rows, ",\n     .text_size = %zuu, .text = ", site.text_size);
    if (node->op == EDDY_OP_DATA)
      eddy_text_printf(rows, "%s", put_elements(t, true, index, site.text, site.text_size));
    else
      put_string(rows, site.text, site.text_size);
  }
  eddy_text_printf(rows, "},\n");
}

static void put_capture(tables *t, int index, eddy_text *rows) {
  const eddy_contract *contract = &t->plan->contract;
  eddy_type type = contract->parameters[contract->argument_count + index].type;
  const eddy_slot *value = &t->plan->captures[index].value;
  if (!eddy_is_array(type)) {
    uint64_t bits[2] = {0, 0};
    memcpy(bits, value, eddy_dtypes[type.dtype].size);
    if (type.dtype == EDDY_C128)
      eddy_text_printf(rows, "    {.words = {0x%" PRIx64 ", 0x%" PRIx64 "}},\n", bits[0], bits[1]);
    else
      eddy_text_printf(rows, "    {.u64 = 0x%" PRIx64 "},\n", bits[0]);
    return;
  }
  const eddy_array *array = &value->array;
  eddy_text_printf(rows, "    {.array = {.data = %s, .dtype = %d, .rank = %d",
                   put_elements(t, false, index, array->data, eddy_dense_bytes(array)), type.dtype,
                   type.rank);
  for (int axis = 0; axis < type.rank; axis++)
    eddy_text_printf(rows, "%s{%" PRId64 ", %" PRId64 "}", axis ? ", " : ", .dims = {",
                     array->dims[axis].size, array->dims[axis].stride);
  eddy_text_printf(rows, "%s}},\n", type.rank ? "}" : "");
}

static void put_parameter(tables *t, int index, eddy_text *rows) {
  const eddy_parameter *parameter = &t->plan->contract.parameters[index];
  eddy_text_printf(rows, "    {");
  put_name(rows, parameter->label);
  eddy_text_printf(rows, ", ");
  put_type(rows, parameter->type);
  eddy_text_printf(rows, ", %s, ", parameter->written ? "true" : "false");
  put_integers(rows, parameter->sizes, parameter->sizes ? parameter->type.rank : 0);
  eddy_text_printf(rows, ", %d},\n", parameter->update);
}

static void put_weight(tables *t, int index, eddy_text *rows) {
  const eddy_weight *weight = &t->plan->weights_file.weights[index];
  eddy_text_printf(rows, "    {%d, %d, %zuu},\n", weight->of_site, weight->index, weight->offset);
}

/* C has no empty arrays, so a table without rows is a null pointer. */
static const char *put_table(tables *t, const char *type, const char *name, int count,
                             void (*put_row)(tables *t, int index, eddy_text *rows)) {
  if (!count) return "NULL";
  eddy_text rows = {.arena = t->bundle->arena};
  for (int i = 0; i < count; i++) put_row(t, i, &rows);
  eddy_text_printf(t->out, "static const %s %s[] = {\n%s};\n\n",
                   eddy_renamed(t->bundle, "%s", type), name, rows.data);
  return name;
}

static void put_contract(tables *t) {
  const eddy_contract *c = &t->plan->contract;
  const char *parameters = put_table(t, "eddy_parameter", "parameters",
                                     c->argument_count + c->capture_count, put_parameter);
  eddy_emit_renamed(t->bundle, "static const eddy_contract contract = {\n", t->out);
  eddy_text_printf(t->out,
                   "    .argument_count = %d, .capture_count = %d, .parameters = %s,\n"
                   "    .dense = %d, .disjoint = %d,\n"
                   "    .result_count = %d, .hidden_count = %d, .results = ",
                   c->argument_count, c->capture_count, parameters, c->dense, c->disjoint,
                   c->result_count, c->hidden_count);
  put_types(t, t->out, c->results, c->result_count + c->hidden_count);
  eddy_text_printf(t->out, ",\n    .text = ");
  put_name(t->out, c->text);
  eddy_text_printf(t->out, "};\n\n");
}

void eddy_emit_tables(eddy_bundle *bundle, const eddy_shipping_plan *plan, eddy_text *out_text) {
  tables t = {bundle, plan, out_text, 0};
  const eddy_weights_file *file = &plan->weights_file;
  eddy_emit_renamed(bundle,
                    "#include \"call/shipped.h\"\n#include \"runtime/kernels.h\"\n\n"
                    "eddy_entry " EDDY_SHIPPED_ENTRY ";\n\n",
                    t.out);
  put_element_union(t.out);
  put_contract(&t);
  const char *sites = put_table(&t, "eddy_site", "sites", plan->site_count, put_site);
  const char *captures =
      put_table(&t, "eddy_slot", "captures", plan->contract.capture_count, put_capture);
  const char *weights = put_table(&t, "eddy_weight", "weights", file->count, put_weight);

  eddy_emit_renamed(bundle,
                    "const eddy_shipment eddy_shipped = {\n"
                    "    .entry = " EDDY_SHIPPED_ENTRY ", .contract = &contract,\n",
                    t.out);
  eddy_text_printf(t.out,
                   "    .name = \"%s\", .captures = %s,\n    .sites = %s, .site_count = %d,\n"
                   "    .weights = %s, .weight_count = %d,\n",
                   bundle->name, captures, sites, plan->site_count, weights, file->count);
  if (plan->declared) {
    const eddy_declaration *declared = plan->declared;
    eddy_text_printf(t.out, "    .declared = {");
    put_types(&t, t.out, declared->types, declared->parameter_count + declared->result_count);
    eddy_text_printf(t.out, ", %d, %d},\n", declared->parameter_count, declared->result_count);
  }
  if (file->name)
    eddy_text_printf(t.out,
                     "    .read_weights = %s, .weights_name = \"%s\",\n"
                     "    .weights_size = %zuu, .weights_checksum = 0x%" PRIx64 ",\n",
                     eddy_renamed(bundle, "eddy_read_weights"), file->name, file->size,
                     file->checksum);
  eddy_text_printf(t.out, "};\n");
}
