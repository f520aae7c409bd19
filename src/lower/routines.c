/* Functions and their calls. A caller packs the arguments into a frame on its stack, where the
   routine leaves its results. Arguments are borrowed, and each result holds a reference. */
#include "lower/lowering.h"
#include "runtime/array.h"

enum {
  CALL_WORK = 16,
  RECURSIVE_STACK = 1024, /* bytes of arrays in each frame of a recursion */
};

/* Large enough on any target, and a multiple of 8. */
static int64_t bytes_for(const eddy_value *value) {
  return eddy_is_array(value->type) ? (int64_t)eddy_array_bytes(value->type.rank) : 8;
}

static int64_t bytes_for_all(eddy_value *const *values, int count) {
  int64_t bytes = 0;
  for (int i = 0; i < count; i++) bytes += bytes_for(values[i]);
  return bytes;
}

/* The address of the next value in a frame of bytes. */
static eddy_expr next_in(eddy_lir *lir, eddy_expr frame, int64_t *offset, const eddy_value *value) {
  *offset += bytes_for(value);
  return eddy_plus(lir, frame, eddy_int(lir, *offset - bytes_for(value)));
}

static void lower_function(eddy_lowering *l, const eddy_node *function, bool unwinds) {
  eddy_lir *lir = l->lir;
  const eddy_block *body = eddy_function_body(function);
  eddy_block_state state = {.unwinds = unwinds}, *outer = l->block;
  eddy_expr frame = EDDY_CALL_OF(lir, FRAME, NULL);
  int number = l->routines[function->results[0]->id];
  eddy_open_stmt(lir, (eddy_stmt){EDDY_STMT_ROUTINE, .value = eddy_int(lir, number)});
  l->block = &state;
  l->work = CALL_WORK;
  l->stack_bytes = eddy_is_recursive(function) ? EDDY_STACK_BUDGET - RECURSIVE_STACK : 0;
  eddy_define_scalar(l, body->arguments[0], eddy_int(lir, 0));
  int64_t offset = 0;
  for (int i = 1; i < body->argument_count; i++) {
    const eddy_value *argument = body->arguments[i];
    eddy_descriptor given = eddy_read_slot(l, argument, next_in(lir, frame, &offset, argument));
    given.is_owner = false;
    eddy_define(l, argument, given);
  }
  EDDY_DO(lir, POLL, NULL);
  eddy_lower_nodes(l, body);
  eddy_flush(l);
  offset = 0;
  for (int i = 0; i < body->yield_count; i++) {
    const eddy_descriptor *result = eddy_descriptor_of(l, body->yields[i]);
    eddy_retain(l, result);
    eddy_write_slot(l, result, next_in(lir, frame, &offset, body->yields[i]));
  }
  eddy_release_dead(l, INT32_MAX);
  EDDY_DO(lir, CHARGE, eddy_int(lir, l->work));
  eddy_close(lir);
  l->block = outer;
  l->work = l->stack_bytes = 0;
}

typedef struct {
  const eddy_node **functions;
  int count;
} found;

static void find_functions(eddy_lowering *l, const eddy_block *block, found *all) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_FUNCTION) {
      l->routines[node->results[0]->id] = all->count;
      EDDY_PUSH(l->lir->arena, all->functions, all->count, node);
    }
    for (int i = 0; i < node->block_count; i++) find_functions(l, node->blocks[i], all);
  }
}

void eddy_lower_functions(eddy_lowering *l, const eddy_block *block) {
  found all = {0};
  find_functions(l, block, &all);
  if (!all.count) return;
  bool unwinds = eddy_block_has_op(block, EDDY_OP_TRY);
  l->lir->slot_count = 1;
  for (int i = 0; i < all.count; i++) lower_function(l, all.functions[i], unwinds);
}

void eddy_lower_invocation(eddy_lowering *l, const eddy_node *call) {
  eddy_lir *lir = l->lir;
  eddy_open_if(lir, EDDY_CALL_OF(lir, IS_DEEP, NULL))->is_rare = true;
  eddy_attempt_call(l, EDDY_CALL_OF(lir, DEEPEN, eddy_int(lir, eddy_site_for(l, call, true))));
  eddy_close(lir);

  int64_t given = bytes_for_all(call->operands + 1, call->operand_count - 1);
  int64_t taken = bytes_for_all(call->results, call->result_count), offset = 0;
  eddy_expr words = eddy_stack_words(lir, (given > taken ? given : taken) / 8 + 1);
  eddy_expr frame = EDDY_TYPED_CALL(lir, ELEMENTS_AT, EDDY_U8, words);
  for (int i = 1; i < call->operand_count; i++) {
    eddy_descriptor argument = *eddy_input(l, call, i);
    if (eddy_is_shared(call)) argument.buffer = eddy_int(lir, 0); /* threads count no references */
    eddy_write_slot(l, &argument, next_in(lir, frame, &offset, call->operands[i]));
  }
  eddy_expr number = eddy_int(lir, l->routines[eddy_callee_of(call)->results[0]->id]);
  eddy_attempt_call(l, eddy_is_shared(call)
                           ? EDDY_CALL_OF(lir, SHARE, number, words, eddy_int(lir, given))
                           : EDDY_CALL_OF(lir, INVOKE, number, words));
  EDDY_DO(lir, RESUME, NULL);
  offset = 0;
  for (int i = 0; i < call->result_count; i++) {
    const eddy_value *result = call->results[i];
    eddy_define(l, result, eddy_read_slot(l, result, next_in(lir, frame, &offset, result)));
  }
}
