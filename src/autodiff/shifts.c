/* Detection of shift invariance. Stable softmax and logsumexp subtract a maximum, which cancels out
   a few nodes later. Its cotangent is then a sum of terms that add up to zero, at the price of two
   passes over the operand and an argreduce. This proves the cancellation, by following what adding
   d to the maximum would do. */
#include "autodiff/analysis.h"

enum { MOST_NODES = 48 };

/* A value would become v + amount * d, or if it `scales`, v * exp(amount * d). */
typedef struct {
  const eddy_value_info *info;
  int64_t amount;
  bool scales;
  uint32_t axes; /* those along which d varies */
} perturbation;

static uint32_t without_axis(uint32_t axes, int64_t axis) {
  uint32_t below = (1U << axis) - 1;
  return (axes & below) | (axes >> 1 & ~below);
}

static bool combine(eddy_op op, perturbation x, perturbation y, perturbation *out) {
  if (x.amount && y.amount && (x.scales != y.scales || x.axes != y.axes)) return false;
  *out = x.amount ? x : y;
  bool is_sum = op == EDDY_OP_ADD || op == EDDY_OP_SUBTRACT;
  if (is_sum && out->scales) return x.amount == y.amount;
  out->amount = x.amount + (op == EDDY_OP_ADD || op == EDDY_OP_MULTIPLY ? y.amount : -y.amount);
  return is_sum != out->scales;
}

/* Gives the perturbation of the result, if it has one of the two forms. */
static bool follow(const eddy_node *node, perturbation x, perturbation y, perturbation *out) {
  *out = x;
  switch (node->op) {
  case EDDY_OP_ADD:
  case EDDY_OP_SUBTRACT:
  case EDDY_OP_MULTIPLY:
  case EDDY_OP_DIVIDE: return combine(node->op, x, y, out);
  case EDDY_OP_NEGATIVE: out->amount = x.scales ? x.amount : -x.amount; return true;
  case EDDY_OP_EXP: out->scales = true; return !x.scales;
  case EDDY_OP_LIBM_LOG:
  case EDDY_OP_LOG: out->scales = false; return x.scales;
  case EDDY_OP_SIZE: out->amount = 0; return true;
  case EDDY_OP_FULL:
  case EDDY_OP_ITEM:
  case EDDY_OP_COPY: return true;
  case EDDY_OP_EXPAND: out->axes += x.axes >> eddy_axis_of(node) << eddy_axis_of(node); return true;
  case EDDY_OP_PICK:
    out->axes = without_axis(x.axes, eddy_axis_of(node));
    return !(x.axes >> eddy_axis_of(node) & 1);
  case EDDY_OP_REDUCE:
    for (int axis = EDDY_MAX_RANK; axis-- > 0;)
      if (eddy_reduced_axes(node) >> axis & 1) out->axes = without_axis(out->axes, axis);
    return eddy_combiner_of(node) == EDDY_OP_ADD && x.scales && !(x.axes & eddy_reduced_axes(node));
  default: return false;
  }
}

bool eddy_cancels_out(const eddy_analysis *analysis, const eddy_region *region, int index) {
  const eddy_node *extreme = region->primals[index]->node;
  if (extreme->op != EDDY_OP_REDUCE || (eddy_combiner_of(extreme) != EDDY_OP_MAXIMUM &&
                                        eddy_combiner_of(extreme) != EDDY_OP_MINIMUM))
    return false;
  const eddy_value_info *start = eddy_info_of(analysis, extreme->results[0]);
  perturbation perturbations[MOST_NODES] = {{start, 1, false, (1U << start->value->type.rank) - 1}};
  int count = 1, unseen_uses = start->uses;
  for (int i = 1; unseen_uses && i < MOST_NODES && index + i < region->primal_count; i++) {
    const eddy_node *node = region->primals[index + i]->node;
    perturbation in[2] = {0}, *out = &perturbations[count];
    for (int k = 0; k < node->operand_count && k < 2; k++)
      for (const perturbation *each = perturbations; each < out; each++)
        if (each->info->value == node->operands[k]) in[k] = *each, unseen_uses--;
    if (!in[0].info && !in[1].info) continue;
    if (!follow(node, in[0], in[1], out)) return false;
    if (!out->amount) continue;
    out->info = eddy_info_of(analysis, node->results[0]);
    unseen_uses += out->info->uses;
    count++;
  }
  return !unseen_uses;
}
