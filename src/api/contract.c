/* Derives the contract of a call from a module's parameters and their uses. */
#include "api/contract.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/effects.h"
#include "ir/literal.h"
#include "ir/text.h"
#include "passes/passes.h"

static const char *label_of(const eddy_value *parameter, int index, eddy_arena *arena) {
  if (!parameter->name) return eddy_arena_printf(arena, "%d", index);
  if (eddy_is_identifier(parameter->name)) return parameter->name;
  eddy_text label = {.arena = arena};
  eddy_print_string(parameter->name, strlen(parameter->name), &label);
  return label.data;
}

/* With NumPy's names for dtypes, where the IR has its short ones. */
static void describe_type(eddy_type type, const int64_t *sizes, eddy_text *out) {
  for (int i = 0; i < type.depth; i++) eddy_text_printf(out, "list[");
  if (type.kind == EDDY_NUMBER)
    eddy_print_type(eddy_number_type(type.dtype), out);
  else
    eddy_text_printf(out, "%s", eddy_dtypes[type.dtype].name);
  for (int axis = 0; axis < type.rank; axis++) {
    eddy_text_printf(out, "%s", axis ? ", " : "[");
    if (sizes && sizes[axis] >= 0)
      eddy_text_printf(out, "%" PRId64, sizes[axis]);
    else
      eddy_text_printf(out, "?");
  }
  for (int i = 0; i < type.depth + (type.rank > 0); i++) eddy_text_printf(out, "]");
}

static const char *describe(const eddy_contract *contract, eddy_arena *arena) {
  eddy_text text = {.arena = arena};
  eddy_text_printf(&text, "(");
  for (int i = 0; i < contract->argument_count; i++) {
    const eddy_parameter *parameter = &contract->parameters[i];
    eddy_text_printf(&text, "%s%s: ", i ? ", " : "", parameter->label);
    describe_type(parameter->type, parameter->sizes, &text);
  }
  eddy_text_printf(&text, ") -> %s", contract->result_count == 1 ? "" : "(");
  for (int i = 0; i < contract->result_count; i++) {
    if (i) eddy_text_printf(&text, ", ");
    describe_type(contract->results[i], NULL, &text);
  }
  if (contract->result_count != 1) eddy_text_printf(&text, ")");
  return text.data;
}

static const int64_t *constant_sizes(const eddy_value *parameter, eddy_arena *arena) {
  if (!eddy_is_array(parameter->type)) return NULL;
  int64_t *sizes = EDDY_NEW(arena, int64_t, parameter->type.rank);
  bool any = false;
  for (int axis = 0; axis < parameter->type.rank; axis++) {
    sizes[axis] = parameter->sizes[axis] >= 0 ? parameter->sizes[axis] : -1;
    any |= sizes[axis] >= 0;
  }
  return any ? sizes : NULL;
}

eddy_contract eddy_contract_of(eddy_module *module) {
  eddy_arena *arena = &module->arena;
  const eddy_block *body = module->body;
  int argument_count = body->argument_count - module->capture_count;
  bool *written = EDDY_NEW(arena, bool, body->argument_count);
  bool *is_update = EDDY_NEW(arena, bool, body->yield_count);
  eddy_find_parameter_uses(module, written, NULL);

  eddy_parameter *parameters = EDDY_NEW(arena, eddy_parameter, body->argument_count);
  for (int i = 0; i < body->argument_count; i++) {
    const eddy_value *value = body->arguments[i];
    int update = i < argument_count ? -1 : module->captures[i - argument_count].update;
    parameters[i] = (eddy_parameter){label_of(value, i, arena), value->type, written[i],
                                     constant_sizes(value, arena), update};
    if (update >= 0) is_update[update] = true;
  }
  eddy_type *results = EDDY_NEW(arena, eddy_type, body->yield_count);
  for (int i = 0; i < body->yield_count; i++) results[i] = body->yields[i]->type;
  int result_count = body->yield_count;
  while (result_count && is_update[result_count - 1]) result_count--;

  eddy_contract contract = {.argument_count = argument_count,
                            .capture_count = module->capture_count,
                            .result_count = result_count,
                            .hidden_count = body->yield_count - result_count,
                            .parameters = parameters,
                            .results = results,
                            .disjoint = !module->arguments_overlap};
  contract.text = describe(&contract, arena);
  return contract;
}
