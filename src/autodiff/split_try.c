/* Exceptions as status values. Each block of a try's body comes to yield an *outcome*: whether it
   has run to its end, and if not, what the `catch` gives. */
#include "analysis/failures.h"
#include "autodiff/normalize.h"

enum { OUTCOME_SIZE = 4 };

typedef struct {
  eddy_builder *b;
  const eddy_node *catch;
  eddy_value *success[OUTCOME_SIZE], *no;
} splitter;

static eddy_value **last_of(eddy_value **values, int count) {
  return values + count - OUTCOME_SIZE;
}

static void move_to(eddy_block *block, eddy_node *node) {
  eddy_node_unlink(node);
  eddy_node_insert(node, block, NULL);
}

/* An operation without effects is only tried, and then done again: its results keep their facts and
   their rules that way. Returns the atomic try, whose last results are the outcome. */
static eddy_node *attempt(const splitter *s, eddy_node *node) {
  eddy_builder *b = s->b;
  if (node->op == EDDY_OP_CALL)
    return eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, node->loc,
                                          "eddy cannot differentiate a function that calls itself "
                                          "within a `try` or a `with`; move the call out of it"));
  eddy_block *block = node->block, *arms[] = {eddy_block_create(block), eddy_block_create(block)};
  bool is_probe =
      node->result_count && !eddy_has_flag(node, EDDY_WRITES | EDDY_OUTPUT | EDDY_BLOCKS);
  int count = is_probe ? 0 : node->result_count;
  eddy_value **map = EDDY_NEW(&b->module->scratch, eddy_value *, b->module->value_count);
  eddy_block_add_yields(arms[0], eddy_node_clone(node, map, arms[0], NULL)->results, count);
  eddy_block_add_yields(arms[0], s->success, OUTCOME_SIZE);

  const eddy_node *catch = eddy_node_clone(s->catch, map, arms[1], NULL);
  eddy_move(b, (eddy_cursor){arms[1], NULL});
  for (int i = 0; i < count; i++) eddy_yield(b, eddy_build_placeholder(b, node->results[i]->type));
  eddy_yield(b, s->no);
  eddy_block_add_yields(arms[1], catch->results, catch->result_count);

  eddy_move(b, (eddy_cursor){block, node});
  eddy_node *try = eddy_build_control(b, &(eddy_spec){EDDY_OP_TRY, EDDY_ATTRS(1)}, arms);
  for (int i = 0; try && i < count; i++) eddy_replace(node->results[i], try->results[i]);
  if (try && !is_probe) eddy_node_unlink(node);
  return try;
}

static void split_block(const splitter *s, eddy_block *block, eddy_node *node,
                        eddy_value *const *fallbacks);

static eddy_node *with_outcome(const splitter *s, eddy_node *node) {
  eddy_builder *b = s->b;
  if (node->op == EDDY_OP_SWITCH) {
    for (int k = 0; k < node->block_count; k++)
      split_block(s, node->blocks[k], node->blocks[k]->first, NULL);
  } else {
    /* A trip that fails passes on what it was given. */
    eddy_block *body = eddy_loop_body(node);
    eddy_value **given = eddy_arena_copy(&b->module->scratch, body->arguments,
                                         (size_t)body->argument_count * sizeof *given);
    given[0] = s->no;
    split_block(s, body, body->first, given);
    if (b->status) return NULL;
    eddy_move(b, (eddy_cursor){body, NULL});
    eddy_value *completed = *last_of(body->yields, body->yield_count);
    body->yields[0] = EDDY_EMIT(b, BITWISE_AND, EDDY_OPERANDS(eddy_loop_goes_on(node), completed));
    for (int i = 0; i < OUTCOME_SIZE; i++) {
      eddy_node_add_operand(b->module, node, s->success[i]);
      eddy_block_add_argument(body, s->success[i]->type);
    }
  }
  for (int i = 0; i < OUTCOME_SIZE; i++) eddy_node_add_result(b->module, node, s->success[i]->type);
  if (!b->status) b->status = eddy_infer_node(node);
  return b->status ? NULL : node;
}

/* From `node` on. After a failure the block yields `fallbacks`, or else placeholders, for what it
   has not made yet. */
static void split_block(const splitter *s, eddy_block *block, eddy_node *node,
                        eddy_value *const *fallbacks) {
  eddy_builder *b = s->b;
  while (node && !eddy_may_be_caught(node, s->catch->text, false)) node = node->next;
  if (!node) {
    eddy_block_add_yields(block, s->success, OUTCOME_SIZE);
    return;
  }
  b->loc = node->loc;
  eddy_node *next = node->next;
  bool is_control = node->op == EDDY_OP_SWITCH || node->op == EDDY_OP_WHILE;
  if (!(node = is_control ? with_outcome(s, node) : attempt(s, node))) return;
  eddy_value **outcome = last_of(node->results, node->result_count);

  eddy_block *rest = eddy_block_create(block), *failed = eddy_block_create(block);
  while (node->next) move_to(rest, node->next);
  if (eddy_deepest_in(rest) >= EDDY_MAX_NESTING - 1) {
    eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, node->loc,
                                   "too much may fail in this `try` for eddy to differentiate it; "
                                   "move what cannot fail out of it"));
    return;
  }
  eddy_move(b, (eddy_cursor){failed, NULL});
  for (int i = 0; i < block->yield_count; i++) {
    eddy_value *yielded = eddy_resolve(block->yields[i]);
    eddy_block_add_yield(rest, yielded);
    if (yielded->block == rest)
      yielded = fallbacks ? fallbacks[i] : eddy_build_placeholder(b, yielded->type);
    eddy_yield(b, yielded);
  }
  eddy_block_add_yields(failed, outcome, OUTCOME_SIZE);
  eddy_resolve_block(rest);
  split_block(s, rest, next, fallbacks);
  eddy_move(b, (eddy_cursor){block, NULL});
  const eddy_node *joined = eddy_build_switch(b, outcome[0], rest, failed);
  block->yield_count = 0;
  if (joined) eddy_block_add_yields(block, joined->results, joined->result_count);
}

void eddy_split_try(eddy_builder *b, eddy_node *try) {
  eddy_block *body = eddy_try_body(try);
  eddy_node *catch = eddy_catch_of(try);
  eddy_move(b, (eddy_cursor){try->block, try});
  b->loc = try->loc;
  splitter s = {b, catch, {eddy_build_bool(b, true)}, eddy_build_bool(b, false)};
  for (int i = 1; i < OUTCOME_SIZE; i++)
    s.success[i] = eddy_build_placeholder(b, catch->results[i - 1]->type);
  eddy_resolve_block(body);
  split_block(&s, body, body->first, NULL);
  if (b->status) return;

  eddy_move(b, (eddy_cursor){try->block, try});
  eddy_splice(b, body);
  eddy_value **outcome = last_of(body->yields, body->yield_count);
  body->yield_count -= OUTCOME_SIZE;
  for (int i = 1; i < OUTCOME_SIZE; i++) eddy_replace(catch->results[i - 1], outcome[i]);
  eddy_node_unlink(catch);
  try->op = EDDY_OP_SWITCH;
  eddy_node_add_operand(b->module, try, outcome[0]);
}
