/* Views as affine index maps, from a view's index to its operand's. A lazy view keeps its map, and
   a view of memory turns it into a pointer and strides. */
#include "analysis/affine.h"
#include "lower/lowering.h"
#include "runtime/indexing.h"

eddy_expr eddy_shortened(eddy_lowering *l, eddy_expr index) {
  enum { MOST_WEIGHT = 40 };
  return index->weight <= MOST_WEIGHT ? index : eddy_let(l->lir, index);
}

static void map_slice(eddy_lowering *l, const eddy_node *node, eddy_expr size, eddy_axis_map *map,
                      eddy_expr *out_size) {
  eddy_lir *lir = l->lir;
  eddy_expr start = eddy_expr_of(l, eddy_slice_start(node)),
            stop = eddy_expr_of(l, eddy_slice_stop(node));
  eddy_expr step = map->steps[0] = eddy_expr_of(l, eddy_slice_step(node)), one = eddy_int(lir, 1);
  if (node->may_fail) {
    eddy_ensure(l, node, eddy_operate(lir, EDDY_DIFFERS, step, eddy_int(lir, 0)), EDDY_ZERO_STEP,
                NULL, NULL);
  } else if (eddy_is_known(size) && eddy_is_known(start) && eddy_is_known(stop)) {
    eddy_range range = eddy_slice_range(size->value, start->value, stop->value, step->value);
    map->offset = eddy_int(lir, range.first);
    *out_size = eddy_int(lir, range.count);
    return;
  }
  int64_t span;
  bool is_single = eddy_is_exactly(step, 1) && /* the ends of x[::-1] wrap round to 1 apart */
                   eddy_constant_difference(eddy_slice_stop(node), eddy_slice_start(node), &span) &&
                   span == 1;
  map->offset = eddy_let(lir, EDDY_CALL_OF(lir, SLICE_FIRST, size, start, stop, step));
  eddy_expr count = eddy_let(lir, EDDY_CALL_OF(lir, SLICE_COUNT, size, start, stop, step));
  *out_size = eddy_annotate(lir, count, 0, is_single);
  if (!eddy_is_known(step) || step->value != (int32_t)step->value) /* times a stride may overflow */
    map->steps[0] = eddy_let(
        lir, eddy_select(lir, one->type, eddy_operate(lir, EDDY_IS_BELOW, one, count), step, one));
}

static void map_broadcast(eddy_lowering *l, const eddy_node *node, const eddy_descriptor *from,
                          eddy_descriptor *view) {
  for (int axis = 0; axis < view->type.rank; axis++)
    view->sizes[axis] = eddy_input(l, node, axis + 1)->value;
  eddy_check_count(l, node, view);
  for (int axis = 0; axis < view->type.rank; axis++) {
    if (node->operands[0]->sizes[axis] == node->results[0]->sizes[axis]) continue;
    eddy_check_fit(l, node, from->sizes[axis], view->sizes[axis]);
    view->map[axis].steps[0] = eddy_broadcast_step(l->lir, from->sizes[axis]);
  }
}

/* Its width is a positive constant. */
static void map_window(eddy_lowering *l, const eddy_node *node, eddy_descriptor *view) {
  eddy_lir *lir = l->lir;
  int last = view->type.rank - 1;
  eddy_axis_map *map = &view->map[eddy_axis_of(node)];
  map->steps[1] = eddy_int(lir, 1);
  map->axes[map->count++] = last;
  eddy_expr *size = &view->sizes[eddy_axis_of(node)], width = view->sizes[last];
  eddy_ensure(l, node, eddy_operate(lir, EDDY_IS_AT_MOST, width, *size), EDDY_WIDE_WINDOW, width,
              *size);
  *size = eddy_minus(lir, *size, eddy_int(lir, width->value - 1));
  eddy_check_count(l, node, view);
}

/* Where an axis of the operand ends up, for those that the view leaves alone. */
static int axis_in_view(const eddy_node *node, int axis) {
  int last = node->results[0]->type.rank - 1;
  switch (node->op) {
  case EDDY_OP_PICK: return axis == eddy_axis_of(node) ? -1 : axis - (axis > eddy_axis_of(node));
  case EDDY_OP_EXPAND: return axis + (axis >= eddy_axis_of(node));
  case EDDY_OP_DIAGONAL: return axis < last ? axis : last;
  case EDDY_OP_TRANSPOSE:
    while (eddy_source_axis(node, last) != axis) last--;
    return last;
  default: return axis;
  }
}

static eddy_descriptor map_view(eddy_lowering *l, const eddy_node *node,
                                const eddy_descriptor *from) {
  eddy_lir *lir = l->lir;
  eddy_descriptor view = eddy_new_descriptor(l, node->results[0]);
  int last = view.type.rank - 1;
  view.map = EDDY_NEW(lir->arena, eddy_axis_map, from->type.rank);
  for (int i = 0; i < from->type.rank; i++) {
    int to = axis_in_view(node, i);
    if (to < 0) continue;
    view.map[i] = (eddy_axis_map){eddy_int(lir, 0), {eddy_int(lir, 1)}, {to}, 1};
    view.sizes[to] = from->sizes[i];
  }
  if (node->op == EDDY_OP_PICK) {
    int64_t axis = eddy_axis_of(node);
    view.map[axis].offset = eddy_checked_index(l, node, from->sizes[axis], EDDY_OUT_OF_BOUNDS);
  } else if (node->op == EDDY_OP_SLICE) {
    int64_t axis = eddy_axis_of(node);
    map_slice(l, node, from->sizes[axis], &view.map[axis], &view.sizes[axis]);
  } else if (node->op == EDDY_OP_BROADCAST) {
    map_broadcast(l, node, from, &view);
  } else if (node->op == EDDY_OP_DIAGONAL) {
    view.sizes[last] =
        eddy_let(lir, EDDY_CALL_OF(lir, LEAST, from->sizes[last], from->sizes[last + 1]));
  } else if (node->op == EDDY_OP_WINDOW) {
    map_window(l, node, &view);
  }
  return view;
}

static void apply_to_memory(eddy_lowering *l, const eddy_descriptor *from, eddy_descriptor *view) {
  eddy_lir *lir = l->lir;
  eddy_expr offset = eddy_int(lir, 0), *strides = view->strides;
  for (int axis = 0; axis < view->type.rank; axis++) strides[axis] = offset;
  for (int axis = 0; axis < from->type.rank; axis++) {
    const eddy_axis_map *map = &view->map[axis];
    offset = eddy_plus(lir, offset, eddy_multiply(lir, map->offset, from->strides[axis]));
    for (int i = 0; i < map->count; i++)
      strides[map->axes[i]] = eddy_plus(lir, strides[map->axes[i]],
                                        eddy_multiply(lir, map->steps[i], from->strides[axis]));
  }
  for (int axis = 0; axis < view->type.rank; axis++)
    strides[axis] = eddy_shortened(l, strides[axis]);
  view->value =
      eddy_is_exactly(offset, 0) ? from->value : eddy_let(lir, eddy_plus(lir, from->value, offset));
  view->buffer = from->buffer;
}

void eddy_lower_view(eddy_lowering *l, const eddy_node *node) {
  const eddy_descriptor *from = eddy_input(l, node, 0);
  eddy_descriptor view = map_view(l, node, from);
  if (!eddy_plan_for(&l->plan, node->results[0])->is_lazy) {
    apply_to_memory(l, from, &view);
    bool repeats = node->op == EDDY_OP_BROADCAST || node->op == EDDY_OP_WINDOW;
    view.read_only = repeats ? eddy_int(l->lir, 1) : from->read_only;
  }
  eddy_define(l, node->results[0], view);
}

/* Only of dense memory, and only to sizes that are given or all that is left. */
bool eddy_lower_reshape(eddy_lowering *l, const eddy_node *node) {
  if (!node->operands[0]->dense || node->may_fail) return false;
  const eddy_descriptor *from = eddy_input(l, node, 0);
  eddy_descriptor view = eddy_new_descriptor(l, node->results[0]);
  for (int axis = 0; axis < view.type.rank; axis++)
    if (!view.sizes[axis])
      view.sizes[axis] = eddy_let(l->lir, eddy_count_of(l, from->sizes, from->type.rank));
  view.value = from->value;
  view.buffer = from->buffer;
  view.read_only = from->read_only;
  view.is_dense = true;
  eddy_define(l, node->results[0], view);
  return true;
}
