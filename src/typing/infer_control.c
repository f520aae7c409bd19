/* Type rules of loops and switches, whose blocks are inferred already. */
#include "analysis/effects.h"
#include "typing/rules.h"

static bool may_fail_within(const eddy_block *block) {
  EDDY_EACH_NODE (node, block)
    if (node->may_fail) return true;
  return false;
}

eddy_status eddy_infer_while(eddy_node *node) {
  int count = node->result_count;
  EDDY_REQUIRE(node, node->block_count == 1, "one block");
  const eddy_block *body = eddy_loop_body(node);
  EDDY_REQUIRE(node,
               node->operand_count == count + EDDY_LOOP_CONTROLS &&
                   body->argument_count == count + EDDY_BODY_CONTROLS &&
                   body->yield_count == count + EDDY_BODY_CONTROLS,
               "as many first, next and last values as it carries");
  eddy_type going = eddy_loop_goes_on(node)->type;
  EDDY_REQUIRE(node,
               eddy_same_type(eddy_loop_trip(node)->type, eddy_number_type(EDDY_I64)) &&
                   eddy_is_scalar(going) && going.dtype == EDDY_BOOL,
               "a block that takes an int and yields a bool");
  for (int i = 0; i < count; i++) {
    const eddy_value *carried = eddy_loop_carried(node)[i];
    EDDY_REQUIRE(node,
                 eddy_same_type(carried->type, eddy_loop_firsts(node)[i]->type) &&
                     eddy_same_type(carried->type, eddy_loop_nexts(node)[i]->type),
                 "each carried value to keep its type");
    eddy_value *result = eddy_give(node, i, carried->type);
    result->dense = carried->dense;
    for (int axis = 0; axis < eddy_size_count(result->type); axis++)
      if (carried->sizes[axis] != eddy_own_size(carried, axis))
        result->sizes[axis] = carried->sizes[axis];
  }
  node->may_fail = may_fail_within(body);
  return EDDY_OK;
}

eddy_status eddy_infer_switch(eddy_node *node) {
  EDDY_REQUIRE(node, node->block_count == 2, "a case and a default");
  for (int i = 0; i < 2; i++)
    EDDY_REQUIRE(node,
                 !node->blocks[i]->argument_count &&
                     node->blocks[i]->yield_count == node->result_count,
                 "blocks that take nothing and yield its results");
  bool first_fails = eddy_block_always_fails(eddy_switch_case(node));
  bool second_fails = eddy_block_always_fails(eddy_switch_default(node));
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *a = eddy_switch_case(node)->yields[i],
                     *b = eddy_switch_default(node)->yields[i];
    EDDY_REQUIRE(node, eddy_same_type(a->type, b->type), "its blocks to yield the same types");
    eddy_value *result = eddy_give(node, i, a->type);
    if (first_fails) a = b;
    if (second_fails) b = a;
    result->dense = a->dense && b->dense;
    for (int axis = 0; axis < eddy_size_count(result->type); axis++)
      if (a->sizes[axis] == b->sizes[axis]) result->sizes[axis] = a->sizes[axis];
  }
  node->may_fail =
      may_fail_within(eddy_switch_case(node)) || may_fail_within(eddy_switch_default(node));
  return EDDY_OK;
}
