/* Rematerialisation of views. The elements of a broadcast or a window overlap, so it has a shadow
   of its own, and that cannot follow stores to its array. Such a view is taken again in front of
   each node that reads it. */
#include "autodiff/analysis.h"

/* The outdated view that the value is, or certainly views; or NULL. */
static const eddy_value_info *outdated_under(const eddy_value_info *info) {
  const eddy_value_info *found = NULL;
  for (; info->base; info = info->base) {
    eddy_op op = info->primal->node->op;
    if (op == EDDY_OP_RESHAPE || op == EDDY_OP_STOP_GRADIENT) break;
    if (info->outdated) found = info;
  }
  return found;
}

static eddy_value *retaken(const eddy_value_info *view, const eddy_value_info *first,
                           eddy_value **map, eddy_node *reader) {
  map[view->base->value->id] = view == first ? NULL : retaken(view->base, first, map, reader);
  return eddy_node_clone(view->primal->node, map, reader->block, reader)->results[0];
}

static bool retake_in(const eddy_analysis *a, const eddy_region *region, eddy_value **map) {
  bool changed = false;
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_primal_op *primal = region->primals[i];
    eddy_node *node = primal->node;
    for (int k = 0; k < node->block_count; k++) changed |= retake_in(a, primal->inner[k], map);
    if (eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE)) continue;
    for (int k = 0; k < node->operand_count; k++) {
      const eddy_value_info *operand = eddy_info_of(a, node->operands[k]);
      const eddy_value_info *first = outdated_under(operand);
      if (!first) continue;
      node->operands[k] = retaken(operand, first, map, node);
      changed = true;
    }
  }
  return changed;
}

bool eddy_retake_views(const eddy_analysis *analysis) {
  return retake_in(analysis, analysis->top,
                   EDDY_NEW(analysis->arena, eddy_value *, analysis->id_count));
}
