/* Loop-invariant code motion. It moves what every trip computes alike in front of its loop,
   innermost loops first. Only what cannot fail moves, and what may be large moves under a test that
   the loop has a trip. */
#include "analysis/bounds.h"
#include "ir/inspection.h"
#include "passes/stages.h"

enum { MOST_SPECULATED = 1 << 20 }; /* elements */

typedef struct {
  eddy_aliases aliases;
  const eddy_node **written_in; /* by group: the loop in hand, if that writes it */
  const eddy_node **fixed_in;   /* by value: the loop in hand, if it is the same on every trip */
  const eddy_node **wanted_by;  /* by value: the loop in hand, if a node that moves uses it */
  bool *is_guarded;             /* by value: it has moved, but only as far as its loop's test */
  eddy_node **guarded;          /* pairs: the first node that has, and the loop */
  int guarded_count;
  bool has_call; /* the loop in hand, which may then write any group that is written anywhere */
  bool changed;
} hoisting;

static void record_writes(hoisting *h, const eddy_block *block, const eddy_node *loop) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_has_flag(node, EDDY_WRITES))
      h->written_in[eddy_group(&h->aliases, node->operands[0])] = loop;
    for (int i = 0; i < node->block_count; i++) record_writes(h, node->blocks[i], loop);
  }
}

static bool is_invariant(const hoisting *h, const eddy_node *node, const eddy_node *loop) {
  if (!eddy_is_pure(node) || node->may_fail || node->result_count != 1 ||
      h->is_guarded[node->results[0]->id])
    return false;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    if (operand->block == node->block && h->fixed_in[operand->id] != loop) return false;
    if (eddy_reads_memory(node, i) && !eddy_is_immutable(&h->aliases, operand) &&
        (h->has_call || h->written_in[eddy_group(&h->aliases, operand)] == loop))
      return false;
  }
  bool is_view = eddy_has_flag(node, EDDY_VIEW) && !eddy_reads_memory(node, 0);
  return is_view || eddy_is_anonymous(&h->aliases, node->results[0]);
}

/* An array that is larger than what it is made from is better fused than kept. */
static bool pays_to_move(const hoisting *h, const eddy_node *node, const eddy_node *loop) {
  const eddy_value *result = node->results[0];
  if (eddy_is_scalar(result->type)) return true;
  if (eddy_has_flag(node, EDDY_GENERATES)) return false;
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

static bool is_small(const eddy_value *value) {
  return !eddy_is_array(value->type) || (uint64_t)eddy_constant_count(value) <= MOST_SPECULATED;
}

static bool can_speculate(const eddy_node *node) {
  bool is_cheap = is_small(node->results[0]);
  for (int i = 0; i < node->operand_count; i++)
    is_cheap &= !eddy_reads_memory(node, i) || is_small(node->operands[i]);
  return is_cheap || (eddy_has_flag(node, EDDY_VIEW) && !eddy_reads_memory(node, 0));
}

static void hoist_from(hoisting *h, eddy_node *loop) {
  eddy_block *body = eddy_loop_body(loop);
  record_writes(h, body, loop);
  h->has_call = eddy_block_has_op(body, EDDY_OP_CALL);
  EDDY_EACH_NODE (node, body) {
    if (!is_invariant(h, node, loop)) continue;
    h->fixed_in[node->results[0]->id] = loop;
    if (pays_to_move(h, node, loop)) h->wanted_by[node->results[0]->id] = loop;
  }
  for (const eddy_node *node = body->last; node; node = node->previous) {
    if (node->result_count != 1 || h->wanted_by[node->results[0]->id] != loop) continue;
    for (int i = 0; i < node->operand_count; i++) h->wanted_by[node->operands[i]->id] = loop;
  }
  bool has_trips = eddy_bounds_of(eddy_loop_limit(loop)).least > 0 &&
                   eddy_bounds_of(eddy_loop_starts(loop)).least > 0;
  eddy_node *first_guarded = NULL;
  EDDY_EACH_NODE (node, body) {
    if (node->result_count != 1 || h->wanted_by[node->results[0]->id] != loop) continue;
    if (eddy_has_flag(node, EDDY_FRESH) && eddy_is_array(node->results[0]->type))
      EDDY_REMARK(node, HOISTED, "%s is done before the loop of %s", eddy_name_of(node),
                  eddy_line_of(node, loop));
    eddy_node_unlink(node);
    eddy_node_insert(node, loop->block, loop);
    h->changed = true;
    h->is_guarded[node->results[0]->id] = !has_trips && !can_speculate(node);
    if (!first_guarded && h->is_guarded[node->results[0]->id]) first_guarded = node;
  }
  if (!first_guarded) return;
  EDDY_PUSH(&body->module->scratch, h->guarded, h->guarded_count, first_guarded);
  EDDY_PUSH(&body->module->scratch, h->guarded, h->guarded_count, loop);
}

/* Puts the nodes from `first` to the loop under a test that it has a trip. */
static void guard(eddy_node *first, eddy_node *loop) {
  eddy_module *module = loop->block->module;
  eddy_builder b = eddy_builder_before(first);
  eddy_value *starts = eddy_build_has_trips(&b, loop);
  eddy_block *taken = eddy_block_create(b.block), *skipped = eddy_block_create(b.block);
  eddy_value **map = EDDY_NEW(&module->scratch, eddy_value *, module->value_count);
  for (const eddy_node *node = first; node != loop->next; node = node->next)
    eddy_node_clone(node, map, taken, NULL);
  for (int i = 0; i < loop->result_count; i++) {
    eddy_block_add_yield(taken, taken->last->results[i]);
    eddy_block_add_yield(skipped, eddy_loop_firsts(loop)[i]);
  }
  const eddy_node *guarded = eddy_build_switch(&b, starts, taken, skipped);
  eddy_status_destroy(b.status);
  if (!guarded) return; /* the blocks would nest too deep */
  for (int i = 0; i < loop->result_count; i++) eddy_replace(loop->results[i], guarded->results[i]);
  for (const eddy_node *end = loop->next; guarded->next != end;) eddy_node_unlink(guarded->next);
  eddy_resolve_block(guarded->block);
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
                EDDY_NEW(scratch, const eddy_node *, module->value_count),
                .is_guarded = EDDY_NEW(scratch, bool, module->value_count)};
  hoist_in_block(&h, module->body);
  for (int i = 0; i < h.guarded_count; i += 2) guard(h.guarded[i], h.guarded[i + 1]);
  return h.changed;
}
