/* Gradients of the three convolutions. Each is a partial derivative of one trilinear form of an
   image, filters and features. So an operand's cotangent is the op that gives that operand from the
   other two, with the result's cotangent in the result's place. */
#include "autodiff/rules.h"

/* By what they give. The operands are the other two, in this order. */
static const eddy_op ops[] = {EDDY_OP_CONVOLUTION_TRANSPOSED, EDDY_OP_CONVOLUTION_FILTERS,
                              EDDY_OP_CONVOLUTION};

void eddy_reverse_convolution(eddy_sweep *r, eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  eddy_value *cotangent = eddy_result_total(r, primal);
  if (!cotangent) return;
  int given = node->op == ops[0] ? 0 : node->op == ops[1] ? 1 : 2;
  int spatial = cotangent->type.rank - 2;
  for (int i = 0; i < 2; i++) {
    eddy_value_info *wanted = eddy_operand_info(r, primal, i);
    if (!eddy_is_active(wanted)) continue;
    int role = i + (i >= given), other_role = 3 - given - role;
    eddy_value *operands[2 * EDDY_MAX_RANK];
    operands[given > other_role] = cotangent;
    operands[given < other_role] = eddy_recall_at(r, eddy_operand_info(r, primal, !i), primal);
    for (int axis = 0; axis < spatial; axis++) {
      operands[2 + axis] = eddy_recall(r, eddy_operand_info(r, primal, 2 + axis));
      operands[2 + spatial + axis] = eddy_recall_size(r, wanted, 2 + axis);
    }
    eddy_spec spec = {ops[role], operands, node->operand_count, node->attrs,
                      .attr_count = node->attr_count};
    eddy_contribute(r, wanted, eddy_result(eddy_build(r->b, &spec)));
  }
}
