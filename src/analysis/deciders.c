/* Backward slicing from a scalar, in which an array stands for its shape. */
#include "analysis/deciders.h"

typedef struct {
  eddy_module *module;
  bool *seen;
  const eddy_value **pending;
  int pending_count;
} worklist;

static void need(worklist *w, const eddy_value *value) {
  if (!w->seen[value->id]) w->pending[w->pending_count++] = value;
  w->seen[value->id] = true;
}

/* True if the size is a constant or a parameter's. */
static bool settle_size(worklist *w, eddy_size size) {
  const eddy_block *body = w->module->body;
  for (int i = 0; size < 0 && i < body->argument_count; i++) {
    const eddy_value *parameter = body->arguments[i];
    for (int axis = 0; eddy_is_array(parameter->type) && axis < parameter->type.rank; axis++) {
      if (size != eddy_own_size(parameter, axis)) continue;
      need(w, parameter);
      return true;
    }
  }
  return size >= 0;
}

static bool settle_sizes(worklist *w, const eddy_value *value) {
  bool settled = true;
  for (int axis = 0; axis < eddy_size_count(value->type); axis++)
    settled &= settle_size(w, value->sizes[axis]);
  return settled;
}

static void need_yields(worklist *w, const eddy_value *result) {
  const eddy_node *node = result->node;
  for (int i = 0; i < node->result_count; i++)
    for (int k = 0; node->results[i] == result && k < node->block_count; k++)
      need(w, node->blocks[k]->yields[i]);
}

static bool follow(worklist *w, const eddy_value *value) {
  const eddy_node *node = value->node;
  if (eddy_is_list(value->type)) return false;
  if (settle_sizes(w, value)) return true;
  if (!node) return value->block == w->module->body;
  if (node->op == EDDY_OP_WHILE || node->op == EDDY_OP_TRY || node->op == EDDY_OP_NONZERO ||
      eddy_has_flag(node, EDDY_TRANSFERS))
    return false;
  if (node->op == EDDY_OP_SWITCH) need_yields(w, value);
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    char letter = eddy_operand_letter(node->op, i);
    if (eddy_is_scalar(value->type)) {
      if (!eddy_is_scalar(operand->type) && node->op != EDDY_OP_SIZE) return false;
    } else if (eddy_is_scalar(operand->type) &&
               (letter == 'e' || letter == 's' || node->op == EDDY_OP_PICK)) {
      continue; /* it has a say in the elements alone */
    }
    need(w, operand);
  }
  return true;
}

bool *eddy_find_deciders(const eddy_value *scalar) {
  eddy_module *module = scalar->block->module;
  worklist w = {module, EDDY_NEW(&module->scratch, bool, module->value_count),
                EDDY_NEW(&module->scratch, const eddy_value *, module->value_count), 0};
  need(&w, scalar);
  while (w.pending_count)
    if (!follow(&w, w.pending[--w.pending_count])) return NULL;
  bool *deciders = EDDY_NEW(&module->scratch, bool, module->body->argument_count + 1);
  for (int i = 0; i < module->body->argument_count; i++)
    deciders[i] = w.seen[module->body->arguments[i]->id];
  return deciders;
}
