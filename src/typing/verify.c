/* The verifier. It checks that a module is well formed: scopes, limits and captures here, types in
   the rules. */
#include "typing/rules.h"

static eddy_status broken(eddy_loc loc, const char *what) {
  return eddy_fail(EDDY_TYPE_ERROR, loc, "%s", what);
}

static eddy_status check_uses(eddy_value *const *values, int count, const bool *visible,
                              eddy_loc loc) {
  for (int i = 0; i < count; i++)
    if (!visible[values[i]->id]) return broken(loc, "a value is used where it is not defined");
  return EDDY_OK;
}

static void set_visible(eddy_value *const *values, int count, bool *visible, bool to) {
  for (int i = 0; i < count; i++) visible[values[i]->id] = to;
}

static eddy_status check_block(eddy_block *block, bool *visible, eddy_loc loc) {
  if (block->depth > EDDY_MAX_NESTING) return broken(loc, "blocks are nested too deeply");
  for (int i = 0; i < block->argument_count; i++) {
    eddy_value *argument = block->arguments[i];
    if (!eddy_type_is_valid(argument->type)) return broken(loc, "an argument has no valid type");
    if (block->parent) eddy_set_type(block->module, argument, argument->type);
  }
  set_visible(block->arguments, block->argument_count, visible, true);
  EDDY_EACH_NODE (node, block) {
    EDDY_TRY(check_uses(node->operands, node->operand_count, visible, node->loc));
    for (int i = 0; i < node->block_count; i++)
      EDDY_TRY(check_block(node->blocks[i], visible, node->loc));
    EDDY_TRY(eddy_infer_node(node));
    set_visible(node->results, node->result_count, visible, true);
  }
  EDDY_TRY(check_uses(block->yields, block->yield_count, visible, loc));
  set_visible(block->arguments, block->argument_count, visible, false);
  EDDY_EACH_NODE (node, block) set_visible(node->results, node->result_count, visible, false);
  return EDDY_OK;
}

static eddy_status check_captures(const eddy_module *module) {
  const eddy_block *body = module->body;
  int first = body->argument_count - module->capture_count;
  if (first < 0) return broken(EDDY_NOWHERE, "there are more captures than parameters");
  for (int i = 0; i < module->capture_count; i++) {
    const eddy_capture *capture = &module->captures[i];
    eddy_type type = body->arguments[first + i]->type;
    const eddy_array *array = &capture->value.array;
    if (eddy_is_list(type) ||
        (eddy_is_array(type) && (array->dtype != type.dtype || array->rank != type.rank)))
      return broken(EDDY_NOWHERE, "a capture does not have its parameter's type");
    if (capture->update == -1) continue;
    if (capture->update < 0 || capture->update >= body->yield_count ||
        !eddy_same_type(body->yields[capture->update]->type, type))
      return broken(EDDY_NOWHERE, "a capture is not updated by a result of its type");
  }
  return EDDY_OK;
}

eddy_status eddy_verify_keeping_parameters(eddy_module *module) {
  bool *visible = EDDY_NEW(&module->scratch, bool, module->value_count);
  EDDY_TRY(check_block(module->body, visible, EDDY_NOWHERE));
  EDDY_TRY(check_captures(module));
  return eddy_infer(module);
}

eddy_status eddy_verify(eddy_module *module) {
  for (int i = 0; i < module->body->argument_count; i++)
    eddy_set_type(module, module->body->arguments[i], module->body->arguments[i]->type);
  return eddy_verify_keeping_parameters(module);
}
