/* Walks a node, its blocks and its callees for what they may raise. */
#include "analysis/failures.h"

#include <string.h>

#include "analysis/effects.h"
#include "runtime/exceptions.h"

typedef struct handler {
  const char *handled;
  const struct handler *outer;
} handler;

typedef struct {
  eddy_failure_visitor *visit;
  void *context;
  const eddy_node **seen; /* functions */
  int seen_count;
} walk;

static bool is_unknown(const char *classes) {
  return !strcmp(classes, EDDY_ANY_CLASS) || !strcmp(classes, EDDY_CAUGHT_CLASS);
}

static void report(const walk *w, const handler *within, const char *classes) {
  for (; within; within = within->outer)
    if (!is_unknown(classes) && eddy_first_match(within->handled, classes) >= 0) return;
  w->visit(w->context, classes);
}

static void walk_node(walk *w, const handler *within, const eddy_node *node);

static void walk_block(walk *w, const handler *within, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) walk_node(w, within, node);
}

/* A callee is walked once, so without regard to the handlers around this call. */
static void walk_call(walk *w, const handler *within, const eddy_node *call) {
  const eddy_node *callee = eddy_callee_of(call);
  report(w, within, "RecursionError");
  report(w, within, "KeyboardInterrupt");
  for (int i = 0; callee && i < w->seen_count; i++)
    if (w->seen[i] == callee) return;
  if (!callee) return;
  EDDY_PUSH(&call->block->module->scratch, w->seen, w->seen_count, callee);
  walk_block(w, NULL, eddy_function_body(callee));
}

static void walk_try(walk *w, const handler *within, const eddy_node *try) {
  handler own = {eddy_catch_of(try)->text, within};
  bool raises_again = eddy_block_has_op(eddy_try_handler(try), EDDY_OP_RAISE);
  walk_block(w, raises_again ? within : &own, eddy_try_body(try));
  walk_block(w, within, eddy_try_handler(try));
}

static void walk_operation(const walk *w, const handler *within, const eddy_node *node) {
  bool stores = eddy_has_flag(node, EDDY_WRITES) && eddy_is_array(node->operands[0]->type);
  bool is_indexed = node->op == EDDY_OP_GATHER || node->op == EDDY_OP_SCATTER;
  bool only_indexes = node->op == EDDY_OP_PICK || node->op == EDDY_OP_LIST_SET ||
                      eddy_has_flag(node, EDDY_TAKES) || node->op == EDDY_OP_GATHER;
  if (node->may_fail && (is_indexed || only_indexes)) report(w, within, "IndexError");
  if (node->may_fail && eddy_has_flag(node, EDDY_LINALG)) report(w, within, "LinAlgError");
  if (stores || (node->may_fail && !only_indexes)) report(w, within, "ValueError");
  if (node->result_count && eddy_is_array(node->results[0]->type) &&
      eddy_has_flag(node, EDDY_FRESH))
    report(w, within, "MemoryError");
}

static void walk_node(walk *w, const handler *within, const eddy_node *node) {
  switch (node->op) {
  case EDDY_OP_FUNCTION:
  case EDDY_OP_CATCH: break;
  case EDDY_OP_CALL: walk_call(w, within, node); break;
  case EDDY_OP_TRY: walk_try(w, within, node); break;
  case EDDY_OP_WHILE: report(w, within, "KeyboardInterrupt"); /* fall through */
  case EDDY_OP_SWITCH:
    for (int i = 0; i < (eddy_is_custom_rule(node) ? 0 : node->block_count); i++)
      walk_block(w, within, node->blocks[i]);
    break;
  case EDDY_OP_RAISE: report(w, within, EDDY_CAUGHT_CLASS); break;
  case EDDY_OP_PRINT: report(w, within, "OSError"); break;
  case EDDY_OP_CHECK:
    if (node->may_fail && node->text && eddy_is_catchable(node->text))
      report(w, within, node->text);
    break;
  default:
    if (eddy_has_flag(node, EDDY_OUTPUT))
      report(w, within, EDDY_ANY_CLASS);
    else if (!eddy_is_marked_in_range(node))
      walk_operation(w, within, node);
  }
}

void eddy_visit_failures(const eddy_node *node, eddy_failure_visitor *visit, void *context) {
  walk_node(&(walk){visit, context, NULL, 0}, NULL, node);
}

typedef struct {
  const char *handled;
  bool with_interrupts, is_caught;
} question;

static void ask(void *context, const char *classes) {
  question *q = context;
  if (!strcmp(classes, "MemoryError"))
    q->is_caught |= eddy_names_class(q->handled, classes);
  else if (q->with_interrupts || strcmp(classes, "KeyboardInterrupt") != 0)
    q->is_caught |= is_unknown(classes) || eddy_first_match(q->handled, classes) >= 0;
}

bool eddy_may_be_caught(const eddy_node *node, const char *handled, bool with_interrupts) {
  question q = {handled, with_interrupts, false};
  eddy_visit_failures(node, ask, &q);
  return q.is_caught;
}
