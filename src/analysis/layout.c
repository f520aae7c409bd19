#include "analysis/layout.h"

bool eddy_follows_operands(const eddy_node *node) {
  return eddy_has_flag(node, EDDY_EACH | EDDY_KEEPS_ORDER) && node->results[0]->type.rank > 1;
}

/* A vector takes every `step`th element along an axis of an array. */
typedef struct {
  const eddy_value *array;
  int64_t axis, step;
} course;

static course course_of(const eddy_value *vector) {
  course c = {vector, 0, 1};
  for (const eddy_node *view; (view = c.array->node); c.array = view->operands[0]) {
    int64_t step = 1;
    if (view->op == EDDY_OP_PICK) {
      c.axis += c.axis >= view->attrs[0];
    } else if (view->op == EDDY_OP_TRANSPOSE) {
      c.axis = view->attrs[c.axis];
    } else if (view->op == EDDY_OP_SLICE &&
               (view->attrs[0] != c.axis || eddy_constant_int(view->operands[3], &step)) &&
               !__builtin_mul_overflow(step, c.step, &step)) {
      c.step = step;
    } else {
      break;
    }
  }
  return c;
}

bool eddy_may_reread(const eddy_node *node) {
  if (node->op != EDDY_OP_STORE) return false;
  const eddy_value *target = node->operands[0], *value = node->operands[1];
  if (value->type.rank != 1 || value->sizes[0] == 1 || (target->dense && value->dense))
    return false;
  course to = course_of(target), from = course_of(value);
  return to.array != from.array || to.axis != from.axis ||
         (to.step != from.step && (to.step < 0) == (from.step < 0));
}
