/* The way through the generator: plan, write each node, and put the entry together. */

#include "codegen/emit.h"

enum { LONG_PROGRAM = 800, HUGE_PROGRAM = 2500 }; /* nodes */

int eddy_site_for(eddy_generator *g, const eddy_node *node, bool calls_kernel) {
  eddy_generated *out = g->out;
  int count = out->node_count;
  if (!count || out->nodes[count - 1] != node) {
    EDDY_PUSH(&g->plan.module->arena, out->calls_kernel, count, false);
    EDDY_PUSH(&g->plan.module->arena, out->nodes, out->node_count, node);
  }
  out->calls_kernel[out->node_count - 1] |= calls_kernel;
  return out->node_count - 1;
}

/* A store that came before a failure has to be seen. */
static void finish_stores(eddy_generator *g) {
  if (g->nest.has_store) eddy_flush(g);
}

void eddy_emit_ensure(eddy_generator *g, const eddy_node *node, eddy_term holds,
                      const char *problem, eddy_term a, eddy_term b) {
  finish_stores(g);
  eddy_c_line(&g->w, "EDDY_ENSURE(%s, %d, %s, %s, %s);", holds.text, eddy_site_for(g, node, false),
              problem, a.text, b.text);
}

void eddy_charge(eddy_generator *g, eddy_term work) {
  if (!work.is_known)
    eddy_c_line(&g->w, "fuel -= %s;", work.text);
  else if (work.value > 0)
    g->work += work.value < EDDY_FUEL ? work.value : EDDY_FUEL;
}

static eddy_term scalar_of(eddy_generator *g, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  if (node->op == EDDY_OP_CONST) {
    eddy_term literal = eddy_c_literal(&g->w, result->type.dtype, node->attrs);
    if (!g->is_long || !eddy_is_float(result->type)) return literal;
    return eddy_c_let(&g->w, 0, 'v', eddy_c_type(result->type), "%s", literal.text);
  }
  if (node->op == EDDY_OP_SIZE) return eddy_place_of(g, node->operands[0])->sizes[node->attrs[0]];
  if (eddy_place_of(g, result)->is_proved) return eddy_c_int(&g->w, 0);
  eddy_term operands[3];
  for (int i = 0; i < node->operand_count; i++)
    operands[i] = eddy_place_of(g, node->operands[i])->value;
  return eddy_emit_formula(g, node, operands);
}

static void emit_other(eddy_generator *g, const eddy_node *node) {
  if (node->op == EDDY_OP_CONST || node->op == EDDY_OP_SIZE || eddy_has_flag(node, EDDY_EACH)) {
    eddy_define(g, node->results[0], (eddy_place){.value = scalar_of(g, node)});
    return;
  }
  if (node->op == EDDY_OP_RESHAPE && eddy_emit_reshape(g, node)) return;
  bool needs_nest = node->op != EDDY_OP_CHECK && node->op != EDDY_OP_LIST_LENGTH;
  for (int i = 0; i < node->operand_count; i++)
    needs_nest |= eddy_is_array(node->operands[i]->type);
  if (needs_nest) eddy_flush(g);
  if (node->block_count && node->loc.file && g->target->names_lines)
    eddy_c_line(&g->w, "/* The %s at line %d of the source */",
                node->op == EDDY_OP_WHILE ? "loop" : "branch", node->loc.line);
  if (node->op == EDDY_OP_CHECK) {
    finish_stores(g);
    eddy_emit_failure(g, node, eddy_c_text(&g->w, "!%s", eddy_c_of(g, node->operands[0])));
  } else if (node->op == EDDY_OP_SWITCH) {
    eddy_emit_switch(g, node);
  } else if (node->op == EDDY_OP_WHILE) {
    eddy_emit_loop(g, node);
  } else {
    eddy_emit_call(g, node);
  }
}

static void await_scalars(eddy_generator *g, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) {
    if (eddy_place_of(g, values[i])->is_pending) eddy_flush(g);
    g->dtypes |= 1U << values[i]->type.dtype;
  }
}

void eddy_emit_nodes(eddy_generator *g, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    await_scalars(g, node->operands, node->operand_count);
    switch (eddy_way_of(&g->plan, node)) {
    case EDDY_WAY_MAP: eddy_emit_map(g, node); break;
    case EDDY_WAY_VIEW: eddy_emit_view(g, node); break;
    case EDDY_WAY_SINK: eddy_emit_sink(g, node); break;
    case EDDY_WAY_OTHER: emit_other(g, node); break;
    }
    g->frame->position++;
    if (!g->nest.member_count) eddy_release_dead(g, 2 * g->frame->position);
  }
  await_scalars(g, block->yields, block->yield_count);
}

static void emit_body(eddy_generator *g, const eddy_block *body) {
  eddy_writer *w = &g->w;
  for (int i = 0; i < body->argument_count; i++) {
    const eddy_value *parameter = body->arguments[i];
    eddy_place place = eddy_declare_place(g, parameter);
    eddy_read_slot(g, &place, eddy_c_text(w, "arguments + %d", i).text);
    if (eddy_is_array(parameter->type) && parameter->dense) eddy_make_dense(g, &place);
    place.origin = eddy_c_text(w, "&arguments[%d].array", i);
    place.is_owner = false;
    eddy_define(g, parameter, place);
  }
  eddy_emit_nodes(g, body);
  eddy_flush(g);
  for (int i = 0; i < body->yield_count; i++) {
    eddy_emit_retain(g, eddy_place_of(g, body->yields[i]));
    eddy_write_slot(g, eddy_place_of(g, body->yields[i]), eddy_c_text(w, "results + %d", i).text);
  }
  eddy_release_dead(g, INT32_MAX);
}

static void assemble(eddy_generator *g, eddy_text *code) {
#define AS_NAME(id, ...) #id,
  static const char *const dtype_names[] = {EDDY_DTYPES(AS_NAME)};
#undef AS_NAME
  eddy_text_printf(code, "/* Generated by eddy. */\n#define EDDY_SOME_DTYPES\n");
  if (g->has_element_loops) eddy_text_printf(code, "#define EDDY_ELEMENT_LOOPS\n");
  for (int dtype = 0; dtype < EDDY_DTYPE_COUNT; dtype++)
    if (g->dtypes >> dtype & 1)
      eddy_text_printf(code, "#define EDDY_WITH_%s\n", dtype_names[dtype]);
  eddy_text_printf(code, "#include \"runtime/generated.h\"\n%s\n",
                   g->uses_matrices ? "#include \"runtime/small_matrices.h\"\n" : "");
  eddy_text_printf(code, "#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n"
                         "#pragma GCC diagnostic ignored \"-Wunused-variable\"\n"
                         "#pragma GCC diagnostic ignored \"-Wunused-but-set-variable\"\n"
                         "#pragma GCC diagnostic ignored \"-Wunknown-pragmas\"\n\n");
  eddy_text_printf(code,
                   "%s%seddy_status %s(eddy_run *run, const eddy_site *sites,\n"
                   "    const eddy_slot *arguments, eddy_slot *results) {\n"
                   "  int64_t fuel = EDDY_FUEL;\n",
                   g->tasks.size ? g->tasks.data : "",
                   eddy_count_nodes(g->plan.module->body) > HUGE_PROGRAM ? "EDDY_HASTY " : "",
                   g->target->entry_name);
  if (g->slot_count)
    eddy_text_printf(code,
                     "  eddy_slot slots[%d], *at[%d];\n"
                     "  for (int i = 0; i < %d; i++) at[i] = slots + i;\n",
                     g->slot_count, g->slot_count, g->slot_count);
  eddy_text_printf(code, "%s  return EDDY_OK;\n}\n", eddy_c_close_apart(&g->w));
}

static eddy_status generate(eddy_module *module, const eddy_target *target,
                            eddy_generated *out_code) {
  eddy_arena *scratch = &module->scratch;
  eddy_frame frame = {0};
  *out_code = (eddy_generated){.code = {.arena = &module->arena}};
  eddy_generator g = {.w = eddy_c_writer(scratch),
                      .plan = {module, eddy_find_aliases(module),
                               EDDY_NEW(scratch, eddy_choice, module->value_count)},
                      .target = target,
                      .out = out_code,
                      .places = EDDY_NEW(scratch, eddy_place, module->value_count),
                      .frame = &frame,
                      .tasks = {.arena = scratch},
                      .is_long = eddy_count_nodes(module->body) > LONG_PROGRAM,
                      .dtypes = 1U << EDDY_I64};
  eddy_plan_lists(&g.plan);
  eddy_plan_fusion(&g.plan);
  eddy_plan_storage(&g.plan);
  eddy_plan_lifetimes(&g.plan);
  emit_body(&g, module->body);
  assemble(&g, &out_code->code);
  eddy_arena_deinit(scratch);
  return EDDY_OK;
}

eddy_status eddy_generate(eddy_module *module, const eddy_target *target,
                          eddy_generated *out_code) {
  eddy_status status;
  EDDY_PROTECT(status, generate(module, target, out_code));
  return status;
}
