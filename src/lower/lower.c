/* The walk over the array IR: plan its values, then lower each node by its op class. */
#include <stdlib.h>

#include "analysis/effects.h"
#include "lower/lowering.h"

enum { LONG_PROGRAM = 800 }; /* nodes */

int eddy_site_for(eddy_lowering *l, const eddy_node *node, bool calls_kernel) {
  eddy_lir *lir = l->lir;
  int count = lir->site_count;
  if (!count || lir->sites[count - 1] != node) {
    EDDY_PUSH(lir->arena, lir->calls_kernel, count, false);
    EDDY_PUSH(lir->arena, lir->sites, lir->site_count, node);
  }
  lir->calls_kernel[lir->site_count - 1] |= calls_kernel;
  return lir->site_count - 1;
}

/* A store that came before a failure has to be seen. */
static void finish_stores(eddy_lowering *l) {
  if (l->pending.has_store) eddy_flush(l);
}

void eddy_attempt_call(eddy_lowering *l, eddy_expr status) {
  eddy_open_stmt(l->lir, (eddy_stmt){EDDY_STMT_ATTEMPT, .value = status});
  eddy_release_abandoned(l);
  eddy_close(l->lir);
}

void eddy_ensure_now(eddy_lowering *l, const eddy_node *node, eddy_expr holds, eddy_problem problem,
                     eddy_expr a, eddy_expr b) {
  eddy_expr zero = eddy_int(l->lir, 0);
  if (l->block->unwinds) {
    eddy_open_if(l->lir, eddy_not(l->lir, holds))->is_rare = true;
    eddy_attempt_call(l,
                      EDDY_CALL_OF(l->lir, FAILURE, eddy_int(l->lir, eddy_site_for(l, node, false)),
                                   eddy_int(l->lir, problem), a ? a : zero, b ? b : zero));
    EDDY_DO(l->lir, UNREACHABLE, NULL);
    eddy_close(l->lir);
    return;
  }
  eddy_append(l->lir, (eddy_stmt){EDDY_STMT_CHECK, .check = {holds, a ? a : zero, b ? b : zero},
                                  .site = eddy_site_for(l, node, false), .problem = problem});
}

void eddy_ensure(eddy_lowering *l, const eddy_node *node, eddy_expr holds, eddy_problem problem,
                 eddy_expr a, eddy_expr b) {
  if (eddy_is_exactly(holds, 1)) return;
  finish_stores(l);
  eddy_ensure_now(l, node, holds, problem, a, b);
}

void eddy_charge(eddy_lowering *l, eddy_expr work) {
  if (!eddy_is_known(work))
    EDDY_DO(l->lir, CHARGE, work);
  else if (work->value > 0)
    l->work += work->value < EDDY_FUEL ? work->value : EDDY_FUEL;
}

static eddy_expr scalar_of(eddy_lowering *l, const eddy_node *node) {
  const eddy_value *result = node->results[0];
  if (node->op == EDDY_OP_CONST) {
    eddy_expr literal = eddy_literal(l->lir, result->type.dtype, eddy_constant_bytes(node));
    return l->lir->is_long && eddy_is_float(result->type) ? eddy_let(l->lir, literal) : literal;
  }
  if (node->op == EDDY_OP_SIZE) return eddy_input(l, node, 0)->sizes[eddy_axis_of(node)];
  eddy_expr operands[3];
  for (int i = 0; i < node->operand_count; i++) operands[i] = eddy_input(l, node, i)->value;
  return eddy_formula_of(l, node, operands);
}

static void lower_opaque(eddy_lowering *l, const eddy_node *node) {
  if (node->op == EDDY_OP_CONST || node->op == EDDY_OP_SIZE || eddy_has_flag(node, EDDY_EACH)) {
    eddy_define_scalar(l, node->results[0], scalar_of(l, node));
    return;
  }
  if (node->op == EDDY_OP_RESHAPE && eddy_lower_reshape(l, node)) return;
  bool needs_nest = node->op != EDDY_OP_CHECK && node->op != EDDY_OP_LIST_LENGTH;
  for (int i = 0; i < node->operand_count; i++)
    needs_nest |= eddy_is_array(node->operands[i]->type);
  if (needs_nest) eddy_flush(l);
  if (node->op == EDDY_OP_CHECK) {
    finish_stores(l);
    eddy_fail_if(l, node, eddy_not(l->lir, eddy_input(l, node, 0)->value));
  } else if (node->op == EDDY_OP_SWITCH || node->op == EDDY_OP_TRY) {
    eddy_lower_arms(l, node);
  } else if (node->op == EDDY_OP_FUNCTION) {
    eddy_define_scalar(l, node->results[0], eddy_int(l->lir, 0));
  } else if (node->op == EDDY_OP_CALL) {
    eddy_lower_invocation(l, node);
  } else if (node->op == EDDY_OP_WHILE) {
    eddy_lower_loop(l, node);
  } else {
    eddy_lower_call(l, node);
  }
}

static void await_scalars(eddy_lowering *l, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (eddy_descriptor_of(l, values[i])->is_pending) eddy_flush(l);
}

void eddy_lower_nodes(eddy_lowering *l, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_inspection_of(node)) eddy_inspect_node(l, node);
    await_scalars(l, node->operands, node->operand_count);
    switch (eddy_class_of(&l->plan, node)) {
    case EDDY_CLASS_MAP: eddy_lower_map(l, node); break;
    case EDDY_CLASS_VIEW: eddy_lower_view(l, node); break;
    case EDDY_CLASS_SINK: eddy_lower_sink(l, node); break;
    case EDDY_CLASS_OPAQUE: lower_opaque(l, node); break;
    }
    l->block->position++;
    if (!l->pending.stmt_count) eddy_release_dead(l, 2 * l->block->position);
  }
  await_scalars(l, block->yields, block->yield_count);
}

static void lower_body(eddy_lowering *l, const eddy_block *body) {
  eddy_lir *lir = l->lir;
  for (int i = 0; i < body->argument_count; i++) {
    eddy_expr slot = EDDY_CALL_OF(lir, ARGUMENT, eddy_int(lir, i));
    eddy_descriptor parameter = eddy_read_slot(l, body->arguments[i], slot);
    parameter.origin = EDDY_CALL_OF(lir, ARRAY_AT, slot);
    parameter.is_owner = false;
    eddy_define(l, body->arguments[i], parameter);
  }
  eddy_lower_nodes(l, body);
  eddy_flush(l);
  for (int i = 0; i < body->yield_count; i++) {
    const eddy_descriptor *result = eddy_descriptor_of(l, body->yields[i]);
    eddy_retain(l, result);
    eddy_write_slot(l, result, EDDY_CALL_OF(lir, RESULT, eddy_int(lir, i)));
  }
  eddy_release_dead(l, INT32_MAX);
}

void eddy_lower(eddy_module *module, const eddy_target *target, eddy_lir *lir) {
  int values = module->value_count, nodes = eddy_count_nodes(module->body);
  eddy_lowering l = {.lir = lir,
                     .plan = eddy_plan_values(module),
                     .target = target,
                     .descriptors = EDDY_NEW(lir->arena, eddy_descriptor, values),
                     .evolutions = eddy_find_evolutions(module),
                     .is_proved = EDDY_NEW(lir->arena, bool, values),
                     .elements = EDDY_NEW(lir->arena, struct eddy_memo *, values),
                     .routines = EDDY_NEW(lir->arena, int, values),
                     .block = &(eddy_block_state){0}};
  lir->is_eager = getenv("EDDY_EAGER_SECTIONS") != NULL;
  lir->is_long = lir->is_eager || nodes > LONG_PROGRAM;
  eddy_lower_functions(&l, module->body);
  lower_body(&l, module->body);
}
