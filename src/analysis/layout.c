/* Layout analysis, by following strides through chains of views. */
#include "analysis/layout.h"

bool eddy_follows_operands(const eddy_node *node) {
  return eddy_has_flag(node, EDDY_EACH | EDDY_KEEPS_ORDER) && node->results[0]->type.rank > 1;
}

/* A vector takes every `step`th element along an axis of an array. */
typedef struct {
  const eddy_value *array;
  int64_t axis, step;
} strided_run;

static strided_run strides_of(const eddy_value *vector) {
  strided_run run = {vector, 0, 1};
  for (const eddy_node *view; (view = run.array->node); run.array = view->operands[0]) {
    int64_t step = 1;
    if (view->op == EDDY_OP_PICK) {
      run.axis += run.axis >= eddy_axis_of(view);
    } else if (view->op == EDDY_OP_TRANSPOSE) {
      run.axis = eddy_source_axis(view, run.axis);
    } else if (view->op == EDDY_OP_SLICE &&
               (eddy_axis_of(view) != run.axis ||
                eddy_constant_int(eddy_slice_step(view), &step)) &&
               !__builtin_mul_overflow(step, run.step, &step)) {
      run.step = step;
    } else {
      break;
    }
  }
  return run;
}

bool eddy_may_reread(const eddy_node *node) {
  if (node->op != EDDY_OP_STORE) return false;
  const eddy_value *target = node->operands[0], *value = node->operands[1];
  if (value->type.rank != 1 || value->sizes[0] == 1 || (target->dense && value->dense))
    return false;
  strided_run to = strides_of(target), from = strides_of(value);
  return to.array != from.array || to.axis != from.axis ||
         (to.step != from.step && (to.step < 0) == (from.step < 0));
}
