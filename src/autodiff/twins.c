/* Adds twins to the forward code. A twin starts as zeros, and goes through every loop, switch and
   list beside its value, so the two share memory with others in the same way.

   The twin of a list holds the twins of its items. Where those have none, it holds their
   cotangents, which are zeros until the reverse code replaces them. */
#include <assert.h>

#include "autodiff/reverse.h"

static void set_twin(const eddy_reverse *r, eddy_note *note, eddy_value *twin) {
  assert(note);
  note->twin = eddy_added_note(r, twin, note->region);
}

static eddy_value *twin_of(eddy_reverse *r, eddy_note *note);

eddy_value *eddy_reshape_is_view(eddy_builder *b, eddy_value *result, eddy_value *operand) {
  eddy_value *back = eddy_shaped_like(b, EDDY_OP_RESHAPE, result, operand);
  return EDDY_EMIT(b, SAME, EDDY_OPERANDS(back, operand));
}

/* Reshapes `other` as the node does, and checks that this is a view only if `own` is. */
static eddy_value *reshape_alike(eddy_builder *b, const eddy_node *node, eddy_value *own,
                                 eddy_value *other) {
  eddy_value *result = eddy_build_again(b, node, other, NULL);
  eddy_value *is_view = eddy_reshape_is_view(b, own, node->operands[0]);
  eddy_build_check(
      b, EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(is_view, eddy_reshape_is_view(b, result, other))),
      "TranslationError:eddy cannot differentiate stores through a reshape of an array from "
      "outside that has gaps; pass a contiguous array",
      NULL);
  return result;
}

static eddy_value *twin_view(eddy_reverse *r, const eddy_note *view) {
  eddy_value *base = twin_of(r, view->base);
  return view->link == EDDY_SHARED ? eddy_build_again(r->b, view->step->node, base, NULL)
                                   : reshape_alike(r->b, view->step->node, view->value, base);
}

/* The same view of the array that an input is a copy of. */
static eddy_value *on_original(eddy_builder *b, const eddy_note *view) {
  if (!view->base) return view->value->node->operands[0];
  return eddy_build_again(b, view->step->node, on_original(b, view->base), NULL);
}

eddy_status eddy_check_reshapes(const eddy_survey *survey) {
  for (int i = 0; i < survey->note_count; i++) {
    const eddy_note *view = survey->notes[i];
    if (!view->base || !view->root->is_input || view->step->node->op != EDDY_OP_RESHAPE ||
        !eddy_meets_a_store(survey, view))
      continue;
    eddy_node *node = view->step->node;
    eddy_builder b = eddy_builder_before(node);
    eddy_value *own = eddy_build_again(&b, node, node->operands[0], NULL);
    reshape_alike(&b, node, own, on_original(&b, view->base));
    if (b.status) return b.status;
  }
  return EDDY_OK;
}

/* Values that neither a block nor a list gives get their twins when they are first asked for. */
static eddy_value *twin_of(eddy_reverse *r, eddy_note *note) {
  if (note->twin) return note->twin->value;
  eddy_builder *b = r->b;
  eddy_value *value = note->value, *twin = note->shadow;
  eddy_cursor back = eddy_move(b, note->step ? eddy_after_step(r, note->step)
                                             : (eddy_cursor){note->region->block, r->entry});
  if (note->link != EDDY_OWN) {
    twin = twin_view(r, note);
  } else if (eddy_is_op(value, EDDY_OP_LIST_NEW) && note->step) {
    twin = EDDY_EMIT(b, LIST_NEW, .type = value->type);
  } else if (!twin) {
    twin = eddy_zeros_like(b, value);
    if (eddy_is_array(value->type) && !note->in_c_order && (!value->dense || note->group->stored))
      twin = EDDY_EMIT(b, ORDER_LIKE, EDDY_OPERANDS(twin, value));
  }
  eddy_move(b, back);
  set_twin(r, note, twin);
  return twin;
}

/* Zeros that take no memory. */
static eddy_value *blank_like(eddy_reverse *r, eddy_value *item) {
  eddy_builder *b = r->b;
  if (eddy_is_scalar(item->type)) return eddy_zeros_like(b, item);
  eddy_cursor back = eddy_move(b, (eddy_cursor){r->survey.top->block, r->entry});
  eddy_value *zero = EDDY_EMIT(b, FULL, EDDY_OPERANDS(eddy_real(b, item->type.dtype, 0)));
  for (int axis = 0; axis < item->type.rank; axis++) zero = eddy_with_axis(b, zero, 0);
  eddy_move(b, back);
  return eddy_shaped_like(b, EDDY_OP_BROADCAST, zero, item);
}

static void mirror_list_op(eddy_reverse *r, eddy_step *step) {
  eddy_builder *b = r->b;
  const eddy_node *node = step->node;
  eddy_note *result = node->result_count ? eddy_result_note(r, step, 0) : NULL;
  bool gives_twin = eddy_has_flag(node, EDDY_TAKES) && eddy_has_twin(result);
  eddy_value *list = twin_of(r, eddy_operand_note(r, step, 0)), *item = NULL, *displaced = NULL;
  if (!gives_twin && !eddy_has_flag(node, EDDY_WRITES)) return;
  eddy_note *last = eddy_operand_note(r, step, node->operand_count - 1);
  if (eddy_has_flag(node, EDDY_HOLDS) && eddy_has_twin(last)) item = twin_of(r, last);

  eddy_cursor back = eddy_move(b, eddy_after_step(r, step));
  if (!item && !result) item = blank_like(r, last->value);
  if (node->op == EDDY_OP_LIST_SET)
    displaced = EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(list, node->operands[1]));
  eddy_value *taken = eddy_build_again(r->b, node, list, item);
  if (gives_twin) set_twin(r, result, taken);
  step->displaced = eddy_added_note(r, displaced ? displaced : taken, step->region);
  eddy_move(b, back);
}

static void mirror_region(eddy_reverse *r, const eddy_region *region);

static void mirror_control(eddy_reverse *r, const eddy_step *step) {
  eddy_node *node = step->node;
  eddy_module *module = r->b->module;
  int count = node->result_count;
  for (int i = 0; i < count && node->op == EDDY_OP_WHILE; i++) {
    eddy_note *carried = eddy_note_of(&r->survey, eddy_loop_carried(node)[i]);
    if (!eddy_has_twin(carried)) continue;
    eddy_node_add_operand(module, node,
                          twin_of(r, eddy_note_of(&r->survey, eddy_loop_firsts(node)[i])));
    set_twin(r, carried, eddy_block_add_argument(eddy_loop_body(node), carried->value->type));
  }
  for (int k = 0; k < node->block_count; k++) mirror_region(r, step->inner[k]);
  for (int i = 0; i < count; i++) {
    eddy_note *result = eddy_result_note(r, step, i);
    if (!eddy_has_twin(result)) continue;
    for (int k = 0; k < node->block_count; k++) {
      const eddy_value *yielded = eddy_yielded_values(node, k)[i];
      eddy_block_add_yield(node->blocks[k], twin_of(r, eddy_note_of(&r->survey, yielded)));
    }
    set_twin(r, result, eddy_node_add_result(module, node, result->value->type));
  }
}

static void mirror_region(eddy_reverse *r, const eddy_region *region) {
  for (int i = 0; i < region->step_count; i++) {
    eddy_step *step = region->steps[i];
    const eddy_node *node = step->node;
    if (!step->active) continue;
    r->b->loc = node->loc;
    if (node->block_count && !step->replayed)
      mirror_control(r, step);
    else if (node->operand_count && eddy_is_list(node->operands[0]->type))
      mirror_list_op(r, step);
    for (int k = 0; k < node->result_count; k++) {
      eddy_note *result = eddy_result_note(r, step, k);
      if (eddy_has_twin(result) && result->link != EDDY_SHARED) twin_of(r, result);
    }
  }
}

void eddy_mirror(eddy_reverse *r) {
  const eddy_survey *s = &r->survey;
  for (int i = 0; i < s->note_count; i++) {
    eddy_note *note = s->notes[i];
    if (note->region == s->top && !note->step && eddy_has_twin(note)) twin_of(r, note);
  }
  mirror_region(r, s->top);
}
