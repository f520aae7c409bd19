/* A program's static data: its contract, its sites and its captures. This is the only file of a
   folder that holds users' text, and it holds it only in string literals. */
#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "formats/assemble.h"
#include "formats/encoding.h"
#include "ship/folder.h"

enum {
  MOST_INLINE_BYTES = 16 * 1024, /* of all arrays together, before there is a weights file */
  SMALLEST_WEIGHT = 256,
  LITERAL_WIDTH = 80,
};

typedef struct {
  eddy_folder *folder;
  eddy_text *out, *weights;
  eddy_text weight_rows;
  int weight_count;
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
  eddy_text_printf(out, "%s", count ? eddy_ship_linked(t->folder, "(const eddy_type[]){") : "NULL");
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

/* Stores an array's elements, and gives the expression for their address. */
static const char *place(tables *t, bool of_site, int index, const char *bytes, size_t size) {
  if (t->weights && size >= SMALLEST_WEIGHT) {
    static const char zeros[EDDY_PAYLOAD_ALIGNMENT];
    eddy_text_append(t->weights, zeros, -t->weights->size % sizeof zeros);
    eddy_text_printf(&t->weight_rows, "    {%d, %d, %zuu},\n", of_site, index, t->weights->size);
    eddy_text_append(t->weights, bytes, size);
    t->weight_count++;
    return "NULL";
  }
  const char *name =
      eddy_arena_printf(t->folder->arena, "%s_%d", of_site ? "data" : "capture", index);
  eddy_text_printf(t->out, "static const any_elements %s[] = {", name);
  for (size_t at = 0; at < size || !at; at += 8) {
    uint64_t word = 0;
    if (size) memcpy(&word, bytes + at, size - at < 8 ? size - at : 8);
    eddy_text_printf(t->out, "%s{0x%016" PRIx64 "},", at % 32 ? " " : "\n    ", word);
  }
  eddy_text_printf(t->out, "\n};\n\n");
  return eddy_arena_printf(t->folder->arena, "(char *)%s", name);
}

/* Elements are spelled as bits, so that every value is exact, and read through their own type. */
static void put_element_union(eddy_text *out) {
  eddy_text_printf(out, "typedef union {\n  uint64_t bits;\n");
  for (int dtype = 0; dtype < EDDY_DTYPE_COUNT; dtype++) {
    const eddy_dtype_info *info = &eddy_dtypes[dtype];
    eddy_text_printf(out, "  %s %s[%d];\n", info->c_type, info->suffix, 8 / info->size);
  }
  eddy_text_printf(out, "} any_elements;\n\n");
}

static void put_site(tables *t, int index, eddy_text *rows) {
  const eddy_node *node = t->folder->code.nodes[index];
  eddy_site site = eddy_node_site(node, t->folder->arena);
  const char *op = eddy_ops[node->op].name, *kernel = "NULL";
  if (site.kernel && t->folder->code.calls_kernel[index])
    kernel = eddy_ship_linked(t->folder, "eddy_kernel_%s",
                              eddy_is_scalar_op(node->op) ? "elementwise" : op);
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
      eddy_text_printf(rows, "%s", place(t, true, index, site.text, site.text_size));
    else
      put_string(rows, site.text, site.text_size);
  }
  eddy_text_printf(rows, "},\n");
}

static eddy_type capture_type(const eddy_folder *folder, int index) {
  return folder->contract.parameters[folder->contract.argument_count + index].type;
}

static void put_capture(tables *t, int index, eddy_text *rows) {
  eddy_type type = capture_type(t->folder, index);
  const eddy_slot *value = &t->folder->module->captures[index].value;
  if (!eddy_is_array(type)) {
    uint64_t bits = 0;
    memcpy(&bits, value, eddy_dtypes[type.dtype].size);
    eddy_text_printf(rows, "    {.u64 = 0x%" PRIx64 "},\n", bits);
    return;
  }
  const eddy_array *array = &value->array;
  eddy_text_printf(rows, "    {.array = {.data = %s, .dtype = %d, .rank = %d",
                   place(t, false, index, array->data, eddy_dense_bytes(array)), type.dtype,
                   type.rank);
  for (int axis = 0; axis < type.rank; axis++)
    eddy_text_printf(rows, "%s{%" PRId64 ", %" PRId64 "}", axis ? ", " : ", .dims = {",
                     array->dims[axis].size, array->dims[axis].stride);
  eddy_text_printf(rows, "%s}},\n", type.rank ? "}" : "");
}

static void put_parameter(tables *t, int index, eddy_text *rows) {
  const eddy_parameter *parameter = &t->folder->contract.parameters[index];
  eddy_text_printf(rows, "    {");
  put_name(rows, parameter->label);
  eddy_text_printf(rows, ", ");
  put_type(rows, parameter->type);
  eddy_text_printf(rows, ", %s, ", parameter->written ? "true" : "false");
  put_integers(rows, parameter->sizes, parameter->sizes ? parameter->type.rank : 0);
  eddy_text_printf(rows, ", %d},\n", parameter->update);
}

/* C has no empty arrays, so a table without rows is a null pointer. */
static const char *put_table(tables *t, const char *type, const char *name, const eddy_text *rows) {
  if (!rows->size) return "NULL";
  eddy_text_printf(t->out, "static const %s %s[] = {\n%s};\n\n",
                   eddy_ship_linked(t->folder, "%s", type), name, rows->data);
  return name;
}

static const char *put_rows(tables *t, const char *type, const char *name, int count,
                            void (*put_row)(tables *t, int index, eddy_text *rows)) {
  eddy_text rows = {.arena = t->folder->arena};
  for (int i = 0; i < count; i++) put_row(t, i, &rows);
  return put_table(t, type, name, &rows);
}

static void put_contract(tables *t) {
  const eddy_contract *c = &t->folder->contract;
  const char *parameters = put_rows(t, "eddy_parameter", "parameters",
                                    c->argument_count + c->capture_count, put_parameter);
  eddy_ship_link(t->folder, "static const eddy_contract contract = {\n", t->out);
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

static size_t array_bytes(const eddy_folder *folder) {
  size_t total = 0;
  for (int i = 0; i < folder->code.node_count; i++)
    if (folder->code.nodes[i]->op == EDDY_OP_DATA) total += folder->code.nodes[i]->text_size;
  for (int i = 0; i < folder->contract.capture_count; i++)
    if (eddy_is_array(capture_type(folder, i)))
      total += eddy_dense_bytes(&folder->module->captures[i].value.array);
  return total;
}

void eddy_ship_tables(eddy_folder *folder) {
  eddy_arena *arena = folder->arena;
  folder->has_weights = array_bytes(folder) > MOST_INLINE_BYTES;
  const char *weights_name = eddy_arena_printf(arena, "%s.weights", folder->name);
  tables t = {folder,
              eddy_folder_add(folder, eddy_arena_printf(arena, "%s_tables.c", folder->name), true),
              eddy_folder_add(folder, weights_name, folder->has_weights),
              {.arena = arena},
              0};
  eddy_ship_link(folder,
                 "#include \"call/shipped.h\"\n#include \"runtime/kernels.h\"\n\n"
                 "eddy_entry " EDDY_SHIPPED_ENTRY ";\n\n",
                 t.out);
  put_element_union(t.out);
  put_contract(&t);
  const char *sites = put_rows(&t, "eddy_site", "sites", folder->code.node_count, put_site);
  const char *captures =
      put_rows(&t, "eddy_slot", "captures", folder->contract.capture_count, put_capture);
  const char *weights = put_table(&t, "eddy_weight", "weights", &t.weight_rows);

  eddy_ship_link(folder,
                 "const eddy_shipment eddy_shipped = {\n"
                 "    .entry = " EDDY_SHIPPED_ENTRY ", .contract = &contract,\n",
                 t.out);
  eddy_text_printf(t.out,
                   "    .name = \"%s\", .captures = %s,\n    .sites = %s, .site_count = %d,\n"
                   "    .weights = %s, .weight_count = %d,\n",
                   folder->name, captures, sites, folder->code.node_count, weights, t.weight_count);
  if (t.weights)
    eddy_text_printf(t.out,
                     "    .read_weights = %s, .weights_name = \"%s\",\n"
                     "    .weights_size = %zuu, .weights_checksum = 0x%" PRIx64 ",\n",
                     eddy_ship_linked(folder, "eddy_read_weights"), weights_name, t.weights->size,
                     eddy_checksum(t.weights->data, t.weights->size));
  eddy_text_printf(t.out, "};\n");
}
