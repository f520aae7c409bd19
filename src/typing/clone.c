/* Copies of nodes and modules. A copied node starts with no facts but those it gives itself. */
#include <string.h>

#include "typing/pieces.h"
#include "typing/rules.h"

static eddy_value *mapped(eddy_value *value, eddy_value **map) {
  value = eddy_resolve(value);
  return map[value->id] ? map[value->id] : value;
}

static void clone_block(const eddy_block *block, eddy_value **map, eddy_block *copy) {
  for (int i = 0; i < block->argument_count; i++)
    map[block->arguments[i]->id] = eddy_block_add_argument(copy, block->arguments[i]->type);
  EDDY_EACH_NODE (node, block) eddy_node_clone(node, map, copy, NULL);
  for (int i = 0; i < block->yield_count; i++)
    eddy_block_add_yield(copy, mapped(block->yields[i], map));
}

eddy_node *eddy_node_clone(const eddy_node *node, eddy_value **map, eddy_block *block,
                           eddy_node *before) {
  eddy_module *module = block->module;
  eddy_spec spec = {.op = node->op,
                    .attrs = node->attrs,
                    .attr_count = node->attr_count,
                    .text = node->text,
                    .text_size = node->text_size};
  eddy_node *copy =
      eddy_node_create(module, &spec, eddy_module_loc(module, node->loc.file, node->loc.line));
  for (int i = 0; i < node->operand_count; i++)
    eddy_node_add_operand(module, copy, mapped(node->operands[i], map));
  for (int i = 0; i < node->block_count; i++) {
    eddy_block *inner = eddy_block_create(block);
    clone_block(node->blocks[i], map, inner);
    eddy_node_add_block(copy, inner);
  }
  for (int i = 0; i < node->result_count; i++) {
    if (i == copy->result_count) eddy_node_add_result(module, copy, node->results[i]->type);
    eddy_set_type(module, copy->results[i], node->results[i]->type);
    map[node->results[i]->id] = copy->results[i];
  }
  eddy_node_insert(copy, block, before);
  /* A stand-in of the wrong type is for the verifier to report. */
  eddy_status_destroy(eddy_infer_node(copy));
  return copy;
}

eddy_value **eddy_build_inline(eddy_builder *b, const eddy_module *module,
                               eddy_value *const *operands, int operand_count, bool is_whole) {
  const eddy_block *body = module->body;
  if (!eddy_builder_can_use(b, operands, operand_count)) return NULL;
  eddy_value **map = EDDY_NEW(&b->module->scratch, eddy_value *, module->value_count);
  bool fits = operand_count == body->argument_count;
  for (int i = 0; fits && i < operand_count; i++) {
    fits = eddy_same_type(operands[i]->type, body->arguments[i]->type);
    map[body->arguments[i]->id] = operands[i];
  }
  if (!fits)
    return eddy_builder_fail(
        b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "the operands do not fit the module's parameters"));
  EDDY_EACH_NODE (node, body) {
    eddy_node *copy = eddy_node_clone(node, map, b->block, b->before);
    if (is_whole || !eddy_defers(copy)) continue;
    eddy_dissolve(copy, eddy_try_body(copy));
    for (int i = 0; i < node->result_count; i++)
      map[node->results[i]->id] = eddy_resolve(copy->results[i]);
  }
  eddy_value **results = EDDY_NEW(&b->module->arena, eddy_value *, body->yield_count);
  for (int i = 0; i < body->yield_count; i++) results[i] = mapped(body->yields[i], map);
  return results;
}

bool eddy_inline_call(eddy_node *call) {
  const eddy_block *body = eddy_function_body(eddy_callee_of(call));
  if (call->block->depth + eddy_deepest_in(body) - body->depth > EDDY_MAX_NESTING) return false;
  eddy_value **map = EDDY_NEW(&body->module->scratch, eddy_value *, body->module->value_count);
  for (int i = 0; i < call->operand_count; i++)
    map[body->arguments[i]->id] = eddy_resolve(call->operands[i]);
  EDDY_EACH_NODE (node, body) eddy_node_clone(node, map, call->block, call);
  for (int i = 0; i < call->result_count; i++)
    eddy_replace(call->results[i], mapped(body->yields[i], map));
  eddy_node_unlink(call);
  return true;
}

void eddy_dissolve(eddy_node *node, eddy_block *kept) {
  eddy_builder b = eddy_builder_before(node);
  eddy_splice(&b, kept);
  for (int i = 0; i < node->result_count; i++) eddy_replace(node->results[i], kept->yields[i]);
  eddy_node_unlink(node);
}

void eddy_block_silence(eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    /* A custom rule has not run yet, so what it prints is no repetition. */
    int count = eddy_is_custom_rule(node) ? 1 : node->block_count;
    for (int i = 0; i < count; i++) eddy_block_silence(node->blocks[i]);
    if (eddy_ops[node->op].flags & EDDY_OUTPUT) eddy_node_unlink(node);
  }
}

static const char *copy_string(eddy_module *module, const char *text) {
  return text ? eddy_arena_copy(&module->arena, text, strlen(text)) : NULL;
}

static eddy_status clone_module(const eddy_module *module, eddy_module *copy) {
  clone_block(module->body, EDDY_NEW(&copy->scratch, eddy_value *, module->value_count),
              copy->body);
  eddy_arena_deinit(&copy->scratch);
  for (int i = 0; i < module->body->argument_count; i++) {
    const eddy_value *from = module->body->arguments[i];
    eddy_value *to = copy->body->arguments[i];
    to->name = copy_string(copy, from->name);
    to->dense = from->dense;
    eddy_copy_constant_sizes(to, from->sizes);
  }
  for (int i = 0; i < module->capture_count; i++)
    EDDY_PUSH(&copy->arena, copy->captures, copy->capture_count, module->captures[i]);
  copy->interface = copy_string(copy, module->interface);
  copy->arguments_overlap = module->arguments_overlap;
  copy->inspection = module->inspection;
  return eddy_infer(copy);
}

static eddy_status try_clone_module(const eddy_module *module, eddy_module *copy) {
  eddy_status status;
  EDDY_PROTECT(status, clone_module(module, copy));
  return status;
}

eddy_status eddy_module_clone(const eddy_module *module, eddy_module **out_module) {
  *out_module = eddy_module_create();
  if (!*out_module) return eddy_no_memory();
  eddy_status status = try_clone_module(module, *out_module);
  if (status) {
    eddy_module_destroy(*out_module);
    *out_module = NULL;
  }
  return status;
}
