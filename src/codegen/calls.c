/* What the runtime does for generated code: kernels, and inline code where a call would cost most.
 */
#include <inttypes.h>

#include "codegen/emit.h"
#include "runtime/random.h"

enum {
  MOST_INLINE_PRODUCT = 1 << 19, /* multiply-adds; above this, threads and BLAS pay */
  MOST_LITERAL = 64,             /* elements */
  KERNEL_WORK = 16,
};

static const char *slot_at(eddy_generator *g, int index) {
  if (index >= g->slot_count) g->slot_count = index + 1;
  return eddy_c_text(&g->w, "slots + %d", index).text;
}

static void call_kernel(eddy_generator *g, const eddy_node *node) {
  for (int i = 0; i < node->operand_count; i++)
    eddy_write_slot(g, eddy_place_of(g, node->operands[i]), slot_at(g, i));
  slot_at(g, node->operand_count + node->result_count);
  eddy_c_line(&g->w, "EDDY_CALL(%d, %d); /* %s */", eddy_site_for(g, node, true),
              node->operand_count, eddy_ops[node->op].name);
}

void eddy_emit_failure(eddy_generator *g, const eddy_node *node, eddy_term fails) {
  eddy_c_open(&g->w, "if (EDDY_RARELY(%s))", fails.text);
  call_kernel(g, node);
  eddy_c_line(&g->w, "__builtin_trap();");
  eddy_c_close(&g->w);
}

void eddy_emit_kernel(eddy_generator *g, const eddy_node *node) {
  call_kernel(g, node);
  eddy_charge(g, eddy_c_int(&g->w, KERNEL_WORK));
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_place *operand = eddy_place_of(g, node->operands[i]);
    if (eddy_is_array(operand->type))
      eddy_charge(g, eddy_count_of(g, operand->sizes, operand->type.rank));
  }
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *result = node->results[i];
    eddy_place place = eddy_declare_place(g, result);
    eddy_read_slot(g, &place, slot_at(g, node->operand_count + i));
    if (eddy_is_array(result->type) && result->dense) eddy_make_dense(g, &place);
    if (eddy_is_array(result->type))
      eddy_charge(g, eddy_count_of(g, place.sizes, result->type.rank));
    eddy_define(g, result, place);
  }
}

/* Allocates a node's result, with the sizes of `model`, or its own constant ones if that is NULL.
 */
static eddy_place new_result(eddy_generator *g, const eddy_node *node, const eddy_place *model) {
  eddy_place place = eddy_new_place(g, node->results[0]);
  for (int axis = 0; model && axis < place.type.rank; axis++)
    place.sizes[axis] = model->sizes[axis];
  eddy_allocate(g, node, &place, eddy_choice_for(&g->plan, node->results[0])->escapes);
  eddy_define(g, node->results[0], place);
  return place;
}

static bool emit_product(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_value *result = node->results[0];
  const eddy_place *a = eddy_place_of(g, node->operands[0]),
                   *b = eddy_place_of(g, node->operands[1]);
  if (result->type.rank != 2 || node->may_fail || !eddy_is_float(result->type)) return false;
  eddy_term sizes[] = {a->sizes[0], a->sizes[1], b->sizes[1]}, work = eddy_count_of(g, sizes, 3);
  if (!work.is_known || work.value <= 0 || work.value > MOST_INLINE_PRODUCT) return false;
  eddy_term strides[4];
  for (int i = 0; i < 4; i++) {
    const eddy_place *matrix = i < 2 ? a : b;
    strides[i] = eddy_c_is(matrix->sizes[i % 2], 1) ? eddy_c_int(w, 1) : matrix->strides[i % 2];
    if (!strides[i].is_known) return false;
  }
  eddy_place out = new_result(g, node, NULL);
  int first_variable = w->variable_count;
  eddy_c_open_apart(w, 1);
  eddy_c_line(w, "eddy_small_matmul_%s(%s, %s, %s, %s, %s, %s, %s, %s, %s, %s);",
              eddy_dtypes[result->type.dtype].suffix, sizes[0].text, sizes[1].text, sizes[2].text,
              a->value.text, strides[0].text, strides[1].text, b->value.text, strides[2].text,
              strides[3].text, out.value.text);
  eddy_term context;
  const char *task = eddy_emit_task(g, eddy_c_close_apart(w), first_variable, &context);
  eddy_c_line(w, "%s(&%s, 0, 0, 0);", task, context.text);
  eddy_charge(g, work);
  g->uses_matrices = true;
  return true;
}

void eddy_emit_solve(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  eddy_place a = eddy_new_place(g, node->operands[0]);
  eddy_make_dense(g, &a);
  a.value = eddy_c_array(w, eddy_c_type(a.type), eddy_constant_count(node->operands[0]));
  eddy_place x = new_result(g, node, NULL);
  eddy_copy_into(g, node->operands[0], a, (eddy_access){0});
  eddy_copy_into(g, node->operands[1], x, (eddy_access){0});
  eddy_flush(g);
  eddy_term solves =
      eddy_c_text(w, "eddy_small_solve_%s(%s, %s, %s, %s)", eddy_dtypes[a.type.dtype].suffix,
                  x.sizes[0].text, x.sizes[1].text, a.value.text, x.value.text);
  eddy_emit_ensure(g, node, solves, "SINGULAR", eddy_c_int(w, 0), eddy_c_int(w, 0));
  g->uses_matrices = true;
}

/* One draw needs no array, and no kernel unless that has a fault to report. */
static bool emit_draw(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_value *result = node->results[0];
  const eddy_place *state = eddy_place_of(g, node->operands[0]);
  int distribution = (int)node->attrs[0];
  if (result->sizes[0] != 1 || !state->is_dense || distribution > EDDY_RANDOM_INTERVAL)
    return false;
  eddy_emit_failure(g, node,
                    eddy_c_text(w, "%s || %s != %d || !(%s[%d] & 1)", state->read_only.text,
                                state->sizes[0].text, EDDY_RANDOM_STATE_SIZE, state->value.text,
                                EDDY_RANDOM_INCREMENT_LOW));
  eddy_place draw = new_result(g, node, NULL);
  bool is_real = eddy_is_float(result->type);
  const char *last = eddy_c_of(g, node->operands[node->operand_count - 1]);
  const char *offset = distribution == EDDY_RANDOM_INTEGERS ? eddy_c_of(g, node->operands[2]) : "0";
  eddy_c_line(w, "%s[0] = (%s)run->services->random_%s(%s, %d, %d, %s);", draw.value.text,
              eddy_c_type(result->type), is_real ? "real" : "integer", state->value.text,
              distribution, result->type.dtype,
              is_real ? "0" : eddy_c_text(w, "%s, %s", offset, last).text);
  return true;
}

/* A few numbers are best seen by the C compiler. */
static bool emit_literal(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_value *result = node->results[0];
  int64_t count = eddy_constant_count(result);
  if (!count || count > MOST_LITERAL || eddy_choice_for(&g->plan, result)->escapes) return false;
  eddy_dtype dtype = result->type.dtype;
  eddy_text items = {.arena = w->arena};
  for (int64_t i = 0; i < count; i++)
    eddy_text_printf(&items, "%s%s", i ? ", " : "",
                     eddy_c_literal(w, dtype, node->text + i * eddy_dtypes[dtype].size).text);
  const char *type = eddy_c_type(result->type), *pointer = eddy_c_pointer_to(w, type);
  eddy_term table = eddy_c_name(w, 'a', pointer);
  eddy_c_line(w, "static const %s %s[] = {%s};", type, table.text, items.data);
  eddy_place place = eddy_new_place(g, result);
  place.value = eddy_c_let(w, 0, 'p', pointer, "(void *)%s", table.text);
  place.read_only = eddy_c_int(w, 1);
  eddy_make_dense(g, &place);
  eddy_define(g, result, place);
  return true;
}

static bool emit_running_total(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_place *source = eddy_place_of(g, node->operands[0]);
  if (source->type.rank != 1) return false;
  eddy_place totals = new_result(g, node, source);
  const char *type = eddy_c_type(source->type);
  eddy_c_open(w, "if (%s > 0)", source->sizes[0].text);
  eddy_term total = eddy_c_let(w, 0, 'v', type, "%s[0]", source->value.text);
  eddy_c_line(w, "%s[0] = %s;", totals.value.text, total.text);
  eddy_term index = eddy_c_loop(w, false, eddy_c_int(w, 1), source->sizes[0], 1);
  eddy_c_line(w, "%s[%s] = %s = eddy_%s_%s(%s, %s);", totals.value.text, index.text, total.text,
              eddy_ops[node->attrs[0]].name, eddy_dtypes[source->type.dtype].suffix, total.text,
              eddy_address(g, source, &index).text);
  eddy_c_close(w);
  eddy_c_close(w);
  eddy_charge(g, source->sizes[0]);
  return true;
}

static bool emit_one_search(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_place *sorted = eddy_place_of(g, node->operands[0]),
                   *wanted = eddy_place_of(g, node->operands[1]);
  if (wanted->type.rank) return false;
  eddy_place position = new_result(g, node, wanted);
  eddy_term passed = eddy_c_variable(w, 'i', "int64_t"), size = eddy_c_name(w, 'n', "int64_t");
  eddy_c_line(w, "for (int64_t %s = %s; %s > 0; %s /= 2)", size.text, sorted->sizes[0].text,
              size.text, size.text);
  eddy_c_line(w, "  EDDY_BISECT(%s, %s, %s, *%s, %d, %s);", sorted->value.text,
              sorted->strides[0].text, size.text, wanted->value.text, node->attrs[0] != 0,
              passed.text);
  eddy_c_line(w, "*%s = %s;", position.value.text, passed.text);
  return true;
}

static bool emit_inline(eddy_generator *g, const eddy_node *node) {
  switch (node->op) {
  case EDDY_OP_MATMUL: return emit_product(g, node);
  case EDDY_OP_RANDOM: return emit_draw(g, node);
  case EDDY_OP_DATA: return emit_literal(g, node);
  case EDDY_OP_SCAN: return emit_running_total(g, node);
  case EDDY_OP_SEARCHSORTED: return emit_one_search(g, node);
  default: return eddy_has_flag(node, EDDY_ON_LISTS) && eddy_emit_list(g, node);
  }
}

void eddy_emit_call(eddy_generator *g, const eddy_node *node) {
  if (!emit_inline(g, node)) eddy_emit_kernel(g, node);
}
