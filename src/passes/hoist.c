/* Moves what every trip computes alike in front of its loop, innermost loops first. Only what
   cannot fail moves, so a loop without trips behaves as before. */
#include "passes/stages.h"

typedef struct {
  eddy_aliases aliases;
  const eddy_node **written_in; /* by group: the loop in hand, if that writes it */
  const eddy_node **fixed_in;   /* by value: the loop in hand, if it is the same on every trip */
  const eddy_node **wanted_by;  /* by value: the loop in hand, if a node that moves uses it */
  bool changed;
} hoisting;

static void note_writes(hoisting *h, const eddy_block *block, const eddy_node *loop) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_has_flag(node, EDDY_WRITES))
      h->written_in[eddy_group(&h->aliases, node->operands[0])] = loop;
    for (int i = 0; i < node->block_count; i++) note_writes(h, node->blocks[i], loop);
  }
}

static bool is_invariant(const hoisting *h, const eddy_node *node, const eddy_node *loop) {
  if (!eddy_is_pure(node) || node->may_fail || node->result_count != 1) return false;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    if (operand->block == node->block && h->fixed_in[operand->id] != loop) return false;
    if (eddy_reads_memory(node, i) && !eddy_is_immutable(&h->aliases, operand) &&
        h->written_in[eddy_group(&h->aliases, operand)] == loop)
      return false;
  }
  bool is_view = eddy_has_flag(node, EDDY_VIEW) && !eddy_reads_memory(node, 0);
  return is_view || eddy_is_anonymous(&h->aliases, node->results[0]);
}

/* An array that is larger than what it is made from is better fused than kept. */
static bool pays_to_move(const hoisting *h, const eddy_node *node, const eddy_node *loop) {
  const eddy_value *result = node->results[0];
  if (eddy_is_scalar(result->type)) return true;
  if (node->op == EDDY_OP_FULL || node->op == EDDY_OP_IOTA) return false;
  if (!eddy_has_flag(node, EDDY_EACH | EDDY_VIEW)) return true;
  bool is_as_large = eddy_has_flag(node, EDDY_VIEW);
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    if (!eddy_is_array(operand->type)) continue;
    if (operand->block == node->block && h->wanted_by[operand->id] != loop) return false;
    bool covers = true;
    for (int axis = 0; !is_as_large && axis < result->type.rank; axis++)
      covers &= operand->sizes[axis] != 1 || result->sizes[axis] == 1;
    is_as_large |= covers;
  }
  return is_as_large;
}

static void hoist_from(hoisting *h, eddy_node *loop) {
  eddy_block *body = loop->blocks[0];
  note_writes(h, body, loop);
  EDDY_EACH_NODE (node, body) {
    if (!is_invariant(h, node, loop)) continue;
    h->fixed_in[node->results[0]->id] = loop;
    if (pays_to_move(h, node, loop)) h->wanted_by[node->results[0]->id] = loop;
  }
  for (const eddy_node *node = body->last; node; node = node->previous) {
    if (node->result_count != 1 || h->wanted_by[node->results[0]->id] != loop) continue;
    for (int i = 0; i < node->operand_count; i++) h->wanted_by[node->operands[i]->id] = loop;
  }
  EDDY_EACH_NODE (node, body) {
    if (node->result_count != 1 || h->wanted_by[node->results[0]->id] != loop) continue;
    eddy_node_unlink(node);
    eddy_node_insert(node, loop->block, loop);
    h->changed = true;
  }
}

static void hoist_in_block(hoisting *h, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) hoist_in_block(h, node->blocks[i]);
    if (node->op == EDDY_OP_WHILE) hoist_from(h, node);
  }
}

bool eddy_hoist_invariants(eddy_module *module) {
  eddy_arena *scratch = &module->scratch;
  hoisting h = {eddy_find_aliases(module),
                EDDY_NEW(scratch, const eddy_node *, module->value_count),
                EDDY_NEW(scratch, const eddy_node *, module->value_count),
                EDDY_NEW(scratch, const eddy_node *, module->value_count), false};
  hoist_in_block(&h, module->body);
  return h.changed;
}
