/* Enumerates the edges of the value-flow graph. */
#include "analysis/flow.h"

void eddy_visit_entry_flows(const eddy_node *node, eddy_flow_visitor *visit, void *context) {
  for (int i = 0; node->op == EDDY_OP_WHILE && i < node->result_count; i++)
    visit(context, node, eddy_loop_firsts(node)[i], eddy_loop_carried(node)[i]);
}

void eddy_visit_exit_flows(const eddy_node *node, int block, eddy_flow_visitor *visit,
                           void *context) {
  for (int i = 0; i < node->result_count; i++) {
    eddy_value *leaving = eddy_yielded_values(node, block)[i];
    if (node->op == EDDY_OP_WHILE) {
      visit(context, node, leaving, eddy_loop_carried(node)[i]);
      leaving = eddy_loop_carried(node)[i];
    }
    visit(context, node, leaving, node->results[i]);
  }
}

typedef struct {
  eddy_flow_visitor *visit;
  void *context;
} visitor;

static void unless_scalar(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  const visitor *v = context;
  if (!eddy_is_scalar(from->type) && !eddy_is_scalar(to->type))
    v->visit(v->context, node, from, to);
}

static void visit_call_flows(const eddy_node *call, visitor *v) {
  const eddy_node *callee = eddy_callee_of(call);
  if (!callee) return;
  const eddy_block *body = eddy_function_body(callee);
  for (int i = 1; i < call->operand_count; i++)
    unless_scalar(v, call, call->operands[i], body->arguments[i]);
  for (int i = 0; i < call->result_count; i++)
    unless_scalar(v, call, body->yields[i], call->results[i]);
}

void eddy_visit_flows(const eddy_block *block, eddy_flow_visitor *visit, void *context) {
  visitor v = {visit, context};
  EDDY_EACH_NODE (node, block) {
    if (eddy_has_flag(node, EDDY_VIEW | EDDY_TAKES))
      unless_scalar(&v, node, node->operands[0], node->results[0]);
    if (eddy_has_flag(node, EDDY_HOLDS))
      unless_scalar(&v, node, eddy_held_item(node), node->operands[0]);
    if (node->op == EDDY_OP_CALLBACK) { /* the host holds them, as a list would */
      for (int i = 1; i < node->operand_count; i++)
        unless_scalar(&v, node, node->operands[i], node->operands[0]);
      unless_scalar(&v, node, node->operands[0], node->results[0]);
    }
    if (node->op == EDDY_OP_CALL) visit_call_flows(node, &v);
    for (int k = 0; k < node->block_count; k++) {
      eddy_visit_flows(node->blocks[k], visit, context);
      if (k >= eddy_arm_count(node)) continue;
      eddy_visit_entry_flows(node, unless_scalar, &v);
      eddy_visit_exit_flows(node, k, unless_scalar, &v);
    }
  }
}
