/* Type rules of loops, switches, tries and functions, whose blocks are inferred already. */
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

/* Also the rule of a try's results. */
eddy_status eddy_infer_switch(eddy_node *node) {
  EDDY_REQUIRE(node, node->block_count == 2, "two blocks");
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

eddy_status eddy_infer_try(eddy_node *node) {
  EDDY_TRY(eddy_infer_switch(node));
  EDDY_REQUIRE(node, eddy_catch_of(node), "a handler that starts with a catch");
  return EDDY_OK;
}

eddy_status eddy_infer_catch(eddy_node *node) {
  const eddy_node *owner = node->block->owner;
  EDDY_REQUIRE(node, node->text, "the names of classes");
  EDDY_REQUIRE(node, (uint64_t)node->attrs[EDDY_ATTR_CATCH_MODE] <= EDDY_CATCH_DEFERS,
               "a known mode");
  EDDY_REQUIRE(node,
               owner ? owner->op == EDDY_OP_TRY && owner->block_count == 2 &&
                           eddy_catch_of(owner) == node
                     : node->block->parent != NULL,
               "to start a handler");
  eddy_give(node, 0, eddy_number_type(EDDY_I64));
  for (int i = 1; i <= 2; i++) eddy_give(node, i, eddy_array_type(EDDY_U8, 1))->dense = true;
  node->may_fail = true;
  return EDDY_OK;
}

eddy_status eddy_infer_raise(eddy_node *node) {
  for (int i = 0; i < 2; i++)
    EDDY_REQUIRE(node, eddy_same_type(node->operands[i]->type, eddy_array_type(EDDY_U8, 1)),
                 "vectors of bytes");
  node->may_fail = true;
  return EDDY_OK;
}

eddy_status eddy_infer_function(eddy_node *node) {
  eddy_type handle = eddy_number_type(EDDY_I64);
  EDDY_REQUIRE(node, node->block_count == 1 && node->result_count == 1, "one block and one result");
  const eddy_block *body = eddy_function_body(node);
  EDDY_REQUIRE(node, body->argument_count && eddy_same_type(body->arguments[0]->type, handle),
               "a block that takes an int first");
  eddy_give(node, 0, handle);
  return EDDY_OK;
}

/* A call within its own function is checked once that is finished, by the verifier. */
eddy_status eddy_infer_call(eddy_node *node) {
  const eddy_value *handle = eddy_resolve(node->operands[0]);
  const eddy_node *callee = eddy_callee_of(node);
  node->may_fail = true;
  for (int i = 0; i < node->result_count; i++) {
    EDDY_REQUIRE(node, eddy_type_is_valid(node->results[i]->type), "valid types");
    eddy_give(node, i, node->results[i]->type);
  }
  if (!handle->node && handle->block->parent && !handle->block->owner) return EDDY_OK;
  EDDY_REQUIRE(node, callee, "a function");
  const eddy_block *body = eddy_function_body(callee);
  bool fits =
      node->operand_count == body->argument_count && node->result_count == body->yield_count;
  for (int i = 0; fits && i < node->operand_count; i++)
    fits = eddy_same_type(node->operands[i]->type, body->arguments[i]->type);
  for (int i = 0; fits && i < node->result_count; i++)
    fits = eddy_same_type(node->results[i]->type, body->yields[i]->type);
  EDDY_REQUIRE(node, fits, "the arguments and results of its function");
  for (int i = 0; handle->node && i < node->result_count; i++)
    eddy_copy_constant_sizes(node->results[i], body->yields[i]->sizes);
  return EDDY_OK;
}
