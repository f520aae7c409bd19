#include "analysis/flow.h"

typedef struct {
  eddy_flow_visitor *visit;
  void *context;
} visitor;

static void flow(visitor v, const eddy_node *node, eddy_value *from, eddy_value *to) {
  if (!eddy_is_scalar(from->type) && !eddy_is_scalar(to->type)) v.visit(v.context, node, from, to);
}

void eddy_visit_flows(const eddy_block *block, eddy_flow_visitor *visit, void *context) {
  visitor v = {visit, context};
  EDDY_EACH_NODE (node, block) {
    eddy_value *const *in = node->operands;
    if (eddy_has_flag(node, EDDY_VIEW | EDDY_TAKES)) flow(v, node, in[0], node->results[0]);
    if (eddy_has_flag(node, EDDY_HOLDS)) flow(v, node, in[node->operand_count - 1], in[0]);
    for (int k = 0; k < node->block_count; k++) {
      const eddy_block *inner = node->blocks[k];
      eddy_visit_flows(inner, visit, context);
      for (int i = 0; i < node->result_count; i++) {
        if (node->op == EDDY_OP_SWITCH) {
          flow(v, node, inner->yields[i], node->results[i]);
          continue;
        }
        flow(v, node, in[i + 2], inner->arguments[i + 1]);
        flow(v, node, inner->yields[i + 1], inner->arguments[i + 1]);
        flow(v, node, inner->arguments[i + 1], node->results[i]);
      }
    }
  }
}
