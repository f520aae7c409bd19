/* Views. Each is first described as a map from its index to its operand's. A lazy view keeps that
   map, and one of memory turns it into a pointer and strides. */
#include "analysis/affine.h"
#include "codegen/emit.h"
#include "runtime/indexing.h"

static eddy_axis_map along(eddy_generator *g, int axis) {
  return (eddy_axis_map){eddy_c_int(&g->w, 0), {eddy_c_int(&g->w, 1)}, {axis}, 1};
}

static void map_slice(eddy_generator *g, const eddy_node *node, eddy_term size, eddy_axis_map *map,
                      eddy_term *out_size) {
  eddy_writer *w = &g->w;
  eddy_term in[3], zero = eddy_c_int(w, 0);
  for (int i = 0; i < 3; i++) in[i] = eddy_place_of(g, node->operands[i + 1])->value;
  map->steps[0] = in[2];
  if (node->may_fail) {
    eddy_emit_ensure(g, node, eddy_c_text(w, "%s != 0", in[2].text), "ZERO_STEP", zero, zero);
  } else if (size.is_known && in[0].is_known && in[1].is_known) {
    eddy_range range = eddy_slice_range(size.value, in[0].value, in[1].value, in[2].value);
    map->offset = eddy_c_int(w, range.first);
    *out_size = eddy_c_int(w, range.count);
    return;
  }
  eddy_term range = eddy_c_let(w, 0, 'v', "eddy_range", "eddy_slice_range(%s, %s, %s, %s)",
                               size.text, in[0].text, in[1].text, in[2].text);
  map->offset = eddy_c_let(w, 0, 'i', "int64_t", "%s.first", range.text);
  *out_size = eddy_c_let(w, 0, 'n', "int64_t", "%s.count", range.text);
  int64_t span;
  out_size->is_likely_one =
      eddy_constant_difference(node->operands[2], node->operands[1], &span) && span == 1;
  if (!in[2].is_known || in[2].value != (int32_t)in[2].value) /* times a stride, it may overflow */
    map->steps[0] = eddy_c_let(w, 0, 'n', "int64_t", "%s > 1 ? %s : 1", out_size->text, in[2].text);
}

static void map_broadcast(eddy_generator *g, const eddy_node *node, const eddy_place *from,
                          eddy_place *view) {
  for (int axis = 0; axis < view->type.rank; axis++)
    view->sizes[axis] = eddy_place_of(g, node->operands[axis + 1])->value;
  eddy_check_count(g, node, view);
  for (int axis = 0; axis < view->type.rank; axis++) {
    eddy_term size = from->sizes[axis];
    if (node->operands[0]->sizes[axis] == node->results[0]->sizes[axis]) continue;
    eddy_check_fit(g, node, size, view->sizes[axis]);
    view->map[axis].steps[0] = size.is_known ? eddy_c_int(&g->w, size.value != 1)
                                             : eddy_c_text(&g->w, "(int64_t)(%s != 1)", size.text);
  }
}

/* Where an axis of the operand ends up, for those that the view leaves alone. */
static int axis_in_view(const eddy_node *node, int axis) {
  int last = node->results[0]->type.rank - 1;
  switch (node->op) {
  case EDDY_OP_PICK: return axis == node->attrs[0] ? -1 : axis - (axis > node->attrs[0]);
  case EDDY_OP_EXPAND: return axis + (axis >= node->attrs[0]);
  case EDDY_OP_DIAGONAL: return axis < last ? axis : last;
  case EDDY_OP_TRANSPOSE:
    while (node->attrs[last] != axis) last--;
    return last;
  default: return axis;
  }
}

static eddy_place map_view(eddy_generator *g, const eddy_node *node, const eddy_place *from) {
  eddy_writer *w = &g->w;
  eddy_place view = eddy_new_place(g, node->results[0]);
  int last = view.type.rank - 1;
  int64_t axis = node->attr_count ? node->attrs[0] : 0;
  view.map = EDDY_NEW(w->arena, eddy_axis_map, from->type.rank);
  for (int i = 0; i < from->type.rank; i++) {
    int to = axis_in_view(node, i);
    if (to < 0) continue;
    view.map[i] = along(g, to);
    view.sizes[to] = from->sizes[i];
  }
  if (node->op == EDDY_OP_PICK) {
    view.map[axis].offset = eddy_checked_index(g, node, from->sizes[axis], "OUT_OF_BOUNDS");
  } else if (node->op == EDDY_OP_SLICE) {
    map_slice(g, node, from->sizes[axis], &view.map[axis], &view.sizes[axis]);
  } else if (node->op == EDDY_OP_BROADCAST) {
    map_broadcast(g, node, from, &view);
  } else if (node->op == EDDY_OP_DIAGONAL) {
    view.sizes[last] = eddy_c_let(w, 0, 'n', "int64_t", "eddy_least(%s, %s)",
                                  from->sizes[last].text, from->sizes[last + 1].text);
  } else if (node->op == EDDY_OP_WINDOW) { /* its sizes are constants */
    view.map[axis].steps[1] = eddy_c_int(w, 1);
    view.map[axis].axes[view.map[axis].count++] = last;
  }
  return view;
}

void eddy_emit_view(eddy_generator *g, const eddy_node *node) {
  eddy_writer *w = &g->w;
  const eddy_place *from = eddy_place_of(g, node->operands[0]);
  eddy_place view = map_view(g, node, from);
  if (!eddy_choice_for(&g->plan, node->results[0])->is_lazy) {
    eddy_term offset = eddy_c_int(w, 0);
    for (int axis = 0; axis < view.type.rank; axis++) view.strides[axis] = offset;
    for (int axis = 0; axis < from->type.rank; axis++) {
      const eddy_axis_map *map = &view.map[axis];
      offset = eddy_c_sum(w, offset, eddy_c_product(w, map->offset, from->strides[axis]));
      for (int i = 0; i < map->count; i++)
        view.strides[map->axes[i]] = eddy_c_sum(
            w, view.strides[map->axes[i]], eddy_c_product(w, map->steps[i], from->strides[axis]));
    }
    for (int axis = 0; axis < view.type.rank; axis++)
      view.strides[axis] = eddy_c_short(w, view.strides[axis]);
    view.value = eddy_c_is(offset, 0)
                     ? from->value
                     : eddy_c_let(w, 0, 'p', eddy_c_pointer_to(w, eddy_c_type(view.type)),
                                  "%s + %s", from->value.text, offset.text);
    view.buffer = from->buffer;
    bool repeats = node->op == EDDY_OP_BROADCAST || node->op == EDDY_OP_WINDOW;
    view.read_only = repeats ? eddy_c_int(w, 1) : from->read_only;
  }
  eddy_define(g, node->results[0], view);
  eddy_place *defined = eddy_place_of(g, node->results[0]);
  if (defined->is_dense) eddy_make_dense(g, defined);
}

/* Only of dense memory, and only to sizes that are given or all that is left. */
bool eddy_emit_reshape(eddy_generator *g, const eddy_node *node) {
  if (!node->operands[0]->dense || node->may_fail) return false;
  const eddy_place *from = eddy_place_of(g, node->operands[0]);
  eddy_place view = eddy_new_place(g, node->results[0]);
  for (int axis = 0; axis < view.type.rank; axis++)
    if (!view.sizes[axis].is_known)
      view.sizes[axis] = eddy_c_let(&g->w, 0, 'n', "int64_t", "%s",
                                    eddy_count_of(g, from->sizes, from->type.rank).text);
  view.value = from->value;
  view.buffer = from->buffer;
  view.read_only = from->read_only;
  eddy_make_dense(g, &view);
  eddy_define(g, node->results[0], view);
  return true;
}
