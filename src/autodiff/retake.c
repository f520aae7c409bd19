/* The elements of a broadcast or a window overlap, so it has a shadow of its own, and that cannot
   follow stores to its array. Such a view is taken again in front of each node that reads it. */
#include "autodiff/survey.h"

/* The outdated view that the note is, or certainly views; or NULL. */
static const eddy_note *outdated_under(const eddy_note *note) {
  const eddy_note *found = NULL;
  for (; note->base; note = note->base) {
    eddy_op op = note->step->node->op;
    if (op == EDDY_OP_RESHAPE || op == EDDY_OP_STOP_GRADIENT) break;
    if (note->outdated) found = note;
  }
  return found;
}

static eddy_value *retaken(const eddy_note *view, const eddy_note *first, eddy_value **map,
                           eddy_node *reader) {
  map[view->base->value->id] = view == first ? NULL : retaken(view->base, first, map, reader);
  return eddy_node_clone(view->step->node, map, reader->block, reader)->results[0];
}

static bool retake_in(const eddy_survey *s, const eddy_region *region, eddy_value **map) {
  bool changed = false;
  for (int i = 0; i < region->step_count; i++) {
    const eddy_step *step = region->steps[i];
    eddy_node *node = step->node;
    for (int k = 0; k < node->block_count; k++) changed |= retake_in(s, step->inner[k], map);
    if (eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE)) continue;
    for (int k = 0; k < node->operand_count; k++) {
      const eddy_note *operand = eddy_note_of(s, node->operands[k]);
      const eddy_note *first = outdated_under(operand);
      if (!first) continue;
      node->operands[k] = retaken(operand, first, map, node);
      changed = true;
    }
  }
  return changed;
}

bool eddy_retake_views(const eddy_survey *survey) {
  return retake_in(survey, survey->top, EDDY_NEW(survey->arena, eddy_value *, survey->id_count));
}
