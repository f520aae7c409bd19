/* Rids a span of calls, and of tries whose body may stop half way. */
#include "autodiff/normalize.h"

#include "analysis/effects.h"

bool eddy_calls(const eddy_node *node, const eddy_node *function) {
  for (int k = 0; k < eddy_arm_count(node); k++)
    EDDY_EACH_NODE (inner, node->blocks[k])
      if (eddy_calls(inner, function)) return true;
  return node->op == EDDY_OP_CALL && eddy_callee_of(node) == function;
}

static eddy_node *first_after(const eddy_block *block, const eddy_node *after) {
  return after ? after->next : block->first;
}

/* A handler that only cleans up leads to no gradient, unless another catches behind it. `function`,
   if any, is about to become a loop. */
static void split_tries(eddy_builder *b, eddy_node *first, bool is_caught,
                        const eddy_node *function) {
  for (eddy_node *node = first; node && !b->status; node = node->next) {
    bool splits = node->op == EDDY_OP_TRY && !eddy_is_atomic(node) &&
                  (is_caught || !eddy_block_always_fails(eddy_try_handler(node)) ||
                   (function && eddy_calls(node, function)));
    for (int k = 0; k < eddy_arm_count(node); k++)
      split_tries(b, node->blocks[k]->first, is_caught || (splits && !k), function);
    if (splits) eddy_split_try(b, node);
  }
}

static void remove_calls(eddy_builder *b, eddy_block *block, const eddy_node *after);

/* Nothing can call the functions of a finished block any more. */
static void remove_calls_within(eddy_builder *b, eddy_block *block) {
  remove_calls(b, block, NULL);
  EDDY_EACH_NODE (node, block)
    if (node->op == EDDY_OP_FUNCTION && !b->status) eddy_node_unlink(node);
}

static void remove_recursion(eddy_builder *b, eddy_node *call) {
  eddy_value **map = EDDY_NEW(&b->module->scratch, eddy_value *, b->module->value_count);
  eddy_node *copy = eddy_node_clone(eddy_callee_of(call), map, call->block, call);
  remove_calls_within(b, eddy_function_body(copy));
  split_tries(b, eddy_function_body(copy)->first, false, copy);
  if (!b->status) eddy_call_by_loop(b, call, copy);
  eddy_node_unlink(copy);
}

/* Calls of a function around the block stay, for whoever is rewriting that. */
static void remove_calls(eddy_builder *b, eddy_block *block, const eddy_node *after) {
  for (eddy_node *node; !b->status && (node = first_after(block, after));) {
    const eddy_node *callee = node->op == EDDY_OP_CALL ? eddy_callee_of(node) : NULL;
    if (node->op == EDDY_OP_CALL && !callee) {
      eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, node->loc,
                                     "a function takes a gradient around a call of itself; take "
                                     "the gradient outside the recursion"));
    } else if (!callee || eddy_block_contains(eddy_function_body(callee), block)) {
      for (int k = 0; k < eddy_arm_count(node); k++) remove_calls_within(b, node->blocks[k]);
      after = node;
    } else if (eddy_is_recursive(callee)) {
      remove_recursion(b, node);
    } else if (!eddy_inline_call(node)) {
      eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, node->loc,
                                     "blocks are nested too deep for a gradient; flatten them"));
    }
  }
}

void eddy_normalize_span(eddy_builder *b, eddy_node_span span) {
  eddy_builder before = *b;
  remove_calls(b, span.block, span.after);
  split_tries(b, first_after(span.block, span.after), false, NULL);
  before.status = b->status;
  *b = before;
  /* Later code may call these, so they go behind the span. */
  const eddy_node *last = span.block->last;
  for (eddy_node *node = first_after(span.block, span.after), *next; node && node != last;
       node = next) {
    next = node->next;
    if (node->op != EDDY_OP_FUNCTION) continue;
    eddy_node_unlink(node);
    eddy_node_insert(node, span.block, NULL);
  }
  eddy_resolve_block(span.block);
}
