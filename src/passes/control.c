/* Control-flow simplification: branch folding, if-conversion of cheap switches, and the removal of
   loops without trips, of tries that nothing can fail in, and of values that are passed along
   unchanged or that only count the trips. */
#include "analysis/failures.h"
#include "passes/stages.h"

enum { MOST_SPECULATED = 4 }; /* nodes of an arm that run whichever way the switch goes */

static void move_out(eddy_block *block, eddy_node *before) {
  EDDY_EACH_NODE (node, block) {
    eddy_node_unlink(node);
    eddy_node_insert(node, before->block, before);
  }
}

static bool is_cheap(const eddy_node *node) {
  return eddy_has_flag(node, EDDY_SPECULATED) && eddy_is_scalar(node->results[0]->type);
}

static bool can_speculate(const eddy_block *arm) {
  int count = 0;
  EDDY_EACH_NODE (node, arm)
    if (!is_cheap(node) || (node->op != EDDY_OP_CONST && ++count > MOST_SPECULATED)) return false;
  return true;
}

bool eddy_simplify_switch(eddy_builder *b, eddy_node *node) {
  int64_t holds;
  if (eddy_constant_int(eddy_switch_condition(node), &holds)) {
    eddy_dissolve(node, holds ? eddy_switch_case(node) : eddy_switch_default(node));
    return true;
  }
  bool changed = false;
  if (can_speculate(eddy_switch_case(node)) && can_speculate(eddy_switch_default(node))) {
    for (int i = 0; i < 2; i++) move_out(node->blocks[i], node);
  }
  for (int i = 0; i < node->result_count; i++) {
    eddy_value *x = eddy_switch_case(node)->yields[i], *y = eddy_switch_default(node)->yields[i];
    if (x->block == eddy_switch_case(node) || y->block == eddy_switch_default(node)) continue;
    if (x == y)
      eddy_replace(node->results[i], x);
    else if (eddy_is_scalar(x->type))
      eddy_replace_scalar(b, node->results[i],
                          EDDY_EMIT(b, SELECT, EDDY_OPERANDS(eddy_switch_condition(node), x, y)));
    changed |= node->results[i]->forward != NULL;
  }
  return changed;
}

bool eddy_simplify_try(eddy_node *node, const int *uses, int known) {
  eddy_node *catch = eddy_catch_of(node);
  bool is_needed = false;
  EDDY_EACH_NODE (inner, eddy_try_body(node))
    is_needed = is_needed || eddy_may_be_caught(inner, catch->text, true);
  if (!is_needed) {
    eddy_dissolve(node, eddy_try_body(node));
    return true;
  }
  const eddy_value *message = catch->results[1], *origin = catch->results[2];
  if (eddy_catch_mode(catch) == EDDY_CATCH_DESCRIBES && origin->id < known && !uses[message->id] &&
      !uses[origin->id])
    catch->attrs[EDDY_ATTR_CATCH_MODE] = EDDY_CATCH_DROPS;
  return false;
}

/* Whether a carried value counts the trips of a loop that only its limit ends. */
static bool counts_to_limit(const eddy_node *loop, int index) {
  const eddy_value *next = eddy_loop_nexts(loop)[index];
  return eddy_is_int(eddy_loop_starts(loop), 1) &&
         eddy_is_int(eddy_resolve(eddy_loop_goes_on(loop)), 1) &&
         eddy_is_int(eddy_loop_firsts(loop)[index], 0) && eddy_is_op(next, EDDY_OP_ADD) &&
         next->node->operands[0] == eddy_loop_trip(loop) && eddy_is_int(next->node->operands[1], 1);
}

bool eddy_simplify_loop(eddy_node *node) {
  int64_t limit;
  bool never = (eddy_constant_int(eddy_loop_limit(node), &limit) && limit <= 0) ||
               eddy_is_int(eddy_loop_starts(node), 0);
  bool changed = never;
  for (int i = 0; i < node->result_count; i++) {
    eddy_value *first = eddy_loop_firsts(node)[i], *carried = eddy_loop_carried(node)[i];
    const eddy_value *next = eddy_loop_nexts(node)[i];
    if (!never && next != carried && next != first) {
      if (!counts_to_limit(node, i)) continue;
      eddy_builder b = eddy_builder_before(node);
      eddy_value *end = eddy_loop_limit(node);
      if (!eddy_same_type(end->type, first->type)) continue;
      eddy_replace(node->results[i], EDDY_EMIT(&b, MAXIMUM, EDDY_OPERANDS(end, first)));
      eddy_replace(carried, eddy_loop_trip(node));
      changed = true;
      continue;
    }
    eddy_replace(carried, first);
    eddy_replace(node->results[i], first);
    changed = true;
  }
  if (never) eddy_node_unlink(node);
  return changed;
}

eddy_value *eddy_build_has_trips(eddy_builder *b, const eddy_node *loop) {
  eddy_value *zero = eddy_build_int(b, 0);
  eddy_value *has_room = EDDY_EMIT(b, GREATER, EDDY_OPERANDS(eddy_loop_limit(loop), zero));
  return EDDY_EMIT(b, BITWISE_AND, EDDY_OPERANDS(has_room, eddy_loop_starts(loop)));
}
