/* Runs the phases of type legalisation. */
#include "legalize/phases.h"

static const eddy_value *find_among(eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (eddy_is_emulated(values[i]->type)) return values[i];
  return NULL;
}

static const eddy_value *find_within(const eddy_block *block) {
  const eddy_value *found = find_among(block->arguments, block->argument_count);
  for (const eddy_node *node = block->first; node && !found; node = node->next) {
    found = find_among(node->results, node->result_count);
    for (int i = 0; i < node->block_count && !found; i++) found = find_within(node->blocks[i]);
  }
  return found;
}

const eddy_value *eddy_find_emulated(const eddy_module *module) {
  return find_within(module->body);
}

const eddy_declaration *eddy_declaration_of(eddy_module *module) {
  const eddy_block *body = module->body;
  int count = body->argument_count;
  if (!find_among(body->arguments, count) && !find_among(body->yields, body->yield_count))
    return NULL;
  eddy_type *types = EDDY_NEW(&module->arena, eddy_type, count + body->yield_count);
  for (int i = 0; i < count; i++) types[i] = body->arguments[i]->type;
  for (int i = 0; i < body->yield_count; i++) types[count + i] = body->yields[i]->type;
  eddy_declaration *declared = EDDY_NEW(&module->arena, eddy_declaration, 1);
  *declared = (eddy_declaration){types, count, body->yield_count};
  return declared;
}

eddy_status eddy_legalize(eddy_module *module) {
  if (!eddy_find_emulated(module)) return EDDY_OK;
  module->capture_count = 0;
  eddy_builder b = eddy_builder_for(module);
  eddy_expand_arithmetic(&b, module->body->first, NULL);
  if (!b.status) eddy_store_as_parts(&b);
  if (!b.status) eddy_store_halves_as_bits(&b);
  return b.status ? b.status : eddy_verify_keeping_parameters(module);
}

static bool has_complex(eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (eddy_is_complex(values[i]->type)) return true;
  return false;
}

static bool uses_complex(const eddy_node *node, const eddy_node *end) {
  for (; node != end; node = node->next) {
    if (has_complex(node->operands, node->operand_count) ||
        has_complex(node->results, node->result_count))
      return true;
    for (int i = 0; i < node->block_count; i++)
      if (uses_complex(node->blocks[i]->first, NULL)) return true;
  }
  return false;
}

void eddy_legalize_span(eddy_builder *b, eddy_block *block, eddy_node *after, eddy_node *last) {
  if (b->status || last == after || !uses_complex(after ? after->next : block->first, last)) return;
  eddy_value **visible = NULL;
  int count = 0;
  EDDY_EACH_NODE_UNTIL (node, after ? after->next : block->first, last)
    for (int i = 0; i < node->result_count; i++)
      EDDY_PUSH(&b->module->scratch, visible, count, node->results[i]);
  eddy_builder inner = {.module = b->module};
  eddy_expand_arithmetic(&inner, after ? after->next : block->first, last);
  if (!inner.status)
    eddy_store_span_as_parts(&inner, after ? after->next : block->first, last, visible, count);
  b->status = inner.status;
}

eddy_value *eddy_filled_like(eddy_builder *b, eddy_value *scalar, eddy_value *model) {
  if (!model || !eddy_is_array(model->type)) return scalar;
  eddy_value *operands[EDDY_MAX_RANK + 1] = {scalar};
  for (int axis = 0; axis < model->type.rank; axis++)
    operands[axis + 1] = eddy_length_of(b, model, axis);
  return eddy_ordered_like(
      b, EDDY_EMIT(b, FULL, .operands = operands, .operand_count = model->type.rank + 1), model);
}

bool eddy_declare_types(eddy_node *node, bool of_complex) {
  int own = eddy_own_attr_count(node->op), count = node->operand_count + node->result_count;
  for (int i = 0; own >= 0 && i < count; i++) {
    eddy_type type = eddy_operand_or_result(node, i)->type;
    if (!eddy_is_emulated(type) || eddy_is_complex(type) != of_complex) continue;
    if (node->attr_count == own) {
      int64_t *attrs = EDDY_NEW(&node->block->module->arena, int64_t, own + count);
      for (int k = 0; k < own; k++) attrs[k] = node->attrs[k];
      node->attrs = attrs;
      node->attr_count = own + count;
    }
    node->attrs[own + i] = eddy_type_as_attr(type);
  }
  return own >= 0;
}
