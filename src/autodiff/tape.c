/* Brings forward values into the reverse code, on demand. A value outside the span's blocks is
   simply used. Any other is computed again if that is cheap, and else recorded on a tape: a list of
   its own, with an item for each run of its block. Tapes are read by position and never changed, so
   the read of one that turns out not to be needed can go, and the tape with it. */
#include "autodiff/reverse.h"

/* Recalling recurses along a chain of recomputed values, so every so often one is taped. */
enum { LONGEST_CHAIN = 64 };

/* A pass over elements costs less than writing them to a tape and reading them back. */
static bool is_cheap(const eddy_survey *s, const eddy_note *note) {
  const eddy_node *node = note->step->node;
  eddy_type type = note->value->type;
  switch (node->op) {
  case EDDY_OP_ITEM:
  case EDDY_OP_GATHER: /* a part of what the trip made is less to keep than the whole */
    return eddy_note_of(s, node->operands[0])->root->region->loop != note->region->loop;
  case EDDY_OP_SIZE:
  case EDDY_OP_FULL:
  case EDDY_OP_IOTA:
  case EDDY_OP_COPY:
  case EDDY_OP_CONCAT: return true;
  default:
    if (!eddy_has_flag(node, EDDY_EACH | EDDY_VIEW)) return false;
    if (eddy_is_array(type)) return true;
    return type.dtype != EDDY_BOOL && !eddy_has_flag(node, EDDY_TAPED);
  }
}

static bool can_repeat(const eddy_survey *s, const eddy_note *note) {
  const eddy_node *node = note->step->node;
  if (node->result_count != 1 || eddy_has_flag(node, EDDY_BLOCKS | EDDY_WRITES) ||
      eddy_is_list(note->value->type) || node->op == EDDY_OP_SAME)
    return false;
  if (note->base && node->op != EDDY_OP_RESHAPE) return true;
  if (note->written || note->group->tangled) return false;
  for (int i = 0; i < node->operand_count && node->op != EDDY_OP_SIZE; i++) {
    const eddy_note *operand = eddy_note_of(s, node->operands[i]);
    if (eddy_is_list(operand->value->type) || eddy_changes_after(s, operand, note->step))
      return false;
  }
  return true;
}

/* `sole_leaves` counts the tapes that nothing but this value would need. The rules of a sum need
   none of its terms, so with two such it is better to tape the sum. */
static void plan(const eddy_survey *s, eddy_note *note) {
  note->sole_leaves = 1;
  if (!note->step || !can_repeat(s, note)) return;
  const eddy_node *node = note->step->node;
  int leaves = 0, chain = 0;
  bool invariant = note->region->loop || !node->operand_count;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_note *operand = eddy_note_of(s, node->operands[i]);
    if (operand->region->loop != note->region->loop) continue;
    invariant &= operand->invariant;
    if (operand->chain > chain) chain = operand->chain;
    if (operand->uses == 1 && operand->value->type.rank >= note->value->type.rank)
      leaves += operand->sole_leaves;
  }
  bool is_sum = node->op == EDDY_OP_ADD || node->op == EDDY_OP_SUBTRACT;
  if (chain == LONGEST_CHAIN || !(invariant || (is_cheap(s, note) && !(is_sum && leaves > 1))))
    return;
  note->recomputed = true;
  note->invariant = invariant;
  note->chain = chain + 1;
  note->sole_leaves = leaves;
}

void eddy_plan_recomputation(const eddy_survey *survey) {
  for (int i = 0; i < survey->note_count; i++)
    if (survey->notes[i]->region != survey->top) plan(survey, survey->notes[i]);
}

eddy_cursor eddy_before_step(const eddy_reverse *r, const eddy_step *step) {
  return (eddy_cursor){step->region->block, step->position ? step->node : r->entry};
}

eddy_cursor eddy_after_step(const eddy_reverse *r, const eddy_step *step) {
  return (eddy_cursor){step->region->block, step->position ? step->node->next : r->entry};
}

eddy_note *eddy_added_note(const eddy_reverse *r, eddy_value *value, eddy_region *region) {
  eddy_note *note = EDDY_NEW(r->survey.arena, eddy_note, 1);
  *note = (eddy_note){.value = value, .region = region};
  return note;
}

static eddy_cursor before_outermost(const eddy_reverse *r, const eddy_region *region) {
  while (region->parent != r->survey.top) region = region->parent;
  return eddy_before_step(r, region->owner);
}

static void count_by(eddy_builder *b, eddy_value *counter, int step) {
  eddy_add_into(b, counter, eddy_build_int(b, step));
}

/* The runs of a block within a loop are counted up on the way forward, and down on the way back. */
static eddy_value *turn_of(eddy_reverse *r, eddy_region *region) {
  eddy_builder *b = r->b;
  if (region->turn) return region->turn;
  if (!region->loop) return region->turn = eddy_build_int(b, 0);
  eddy_cursor back = eddy_move(b, before_outermost(r, region));
  eddy_value *runs = EDDY_EMIT(b, FULL, EDDY_OPERANDS(eddy_build_int(b, 0)));
  eddy_move(b, (eddy_cursor){region->block, NULL});
  count_by(b, runs, 1);
  eddy_move(b, (eddy_cursor){r->survey.top->reverse, NULL});
  eddy_value *left = EDDY_EMIT(b, COPY, EDDY_OPERANDS(runs));
  eddy_move(b, back);
  count_by(b, left, -1);
  return region->turn = EDDY_EMIT(b, ITEM, EDDY_OPERANDS(left));
}

static eddy_value *from_tape(eddy_reverse *r, const eddy_note *note) {
  eddy_builder *b = r->b;
  eddy_cursor back = eddy_move(b, before_outermost(r, note->region));
  eddy_value *tape = EDDY_EMIT(b, LIST_NEW, .type = eddy_list_type(note->value->type));
  eddy_move(b, (eddy_cursor){note->region->block, NULL});
  EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(tape, note->value));
  eddy_move(b, back);
  return EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(tape, turn_of(r, note->region)), EDDY_ATTRS(1));
}

static eddy_value *recompute(eddy_reverse *r, const eddy_note *note) {
  const eddy_node *node = note->step->node;
  if (node->op == EDDY_OP_SIZE)
    return eddy_recall_size(r, eddy_operand_note(r, note->step, 0), (int)eddy_axis_of(node));
  eddy_value **operands = EDDY_NEW(r->survey.arena, eddy_value *, node->operand_count);
  for (int i = 0; i < node->operand_count; i++)
    operands[i] = eddy_recall(r, eddy_operand_note(r, note->step, i));
  eddy_spec spec = {node->op,         operands,   node->operand_count, node->attrs,
                    node->attr_count, node->text, node->text_size,     note->value->type};
  return eddy_result(eddy_build(r->b, &spec));
}

eddy_value *eddy_recall(eddy_reverse *r, eddy_note *note) {
  if (r->b->status) return NULL;
  if (note->region == r->survey.top) return note->value;
  if (note->recalled) return note->recalled;
  eddy_cursor back = eddy_move(r->b, (eddy_cursor){note->region->reverse, NULL});
  note->recalled = note->recomputed ? recompute(r, note) : from_tape(r, note);
  eddy_move(r->b, back);
  return note->recalled;
}

eddy_value *eddy_recall_at(eddy_reverse *r, eddy_note *note, eddy_step *step) {
  if (!eddy_changes_after(&r->survey, note, step)) return eddy_recall(r, note);
  /* One copy serves a whole loop that does not store to the array. */
  for (const eddy_region *loop = step->region->loop;
       loop && !eddy_region_contains(loop, note->region) &&
       !eddy_stored_between(&r->survey, note, loop->owner->position, loop->end);
       loop = loop->parent->loop)
    step = loop->owner;
  if (note->copied_at != step) {
    bool is_result = note->step == step;
    eddy_cursor back =
        eddy_move(r->b, is_result ? eddy_after_step(r, step) : eddy_before_step(r, step));
    note->copy = eddy_added_note(r, eddy_deep_copy(r->b, note->value), step->region);
    note->copied_at = step;
    eddy_move(r->b, back);
  }
  return eddy_recall(r, note->copy);
}

/* A taped size becomes a constant, and its tape goes, once the program's sizes are bound. */
eddy_value *eddy_recall_size(eddy_reverse *r, const eddy_note *array, int axis) {
  eddy_builder *b = r->b;
  eddy_extent *extent = array->extents[axis];
  if (!extent) return eddy_build_int(b, array->value->sizes[axis]);
  if (extent->recalled) return extent->recalled;
  eddy_note *source = extent->array;
  bool at_hand = source->region == r->survey.top || source->recalled;
  eddy_cursor back =
      eddy_move(b, (eddy_cursor){at_hand ? source->region->reverse : source->region->block, NULL});
  eddy_value *size =
      eddy_length_of(b, at_hand ? eddy_recall(r, source) : source->value, extent->axis);
  eddy_move(b, back);
  return extent->recalled =
             at_hand ? size : eddy_recall(r, eddy_added_note(r, size, source->region));
}

eddy_value *eddy_shaped_as(eddy_reverse *r, eddy_op op, eddy_value *value, const eddy_note *array) {
  eddy_value *sizes[EDDY_MAX_RANK];
  int rank = array->value->type.rank;
  for (int axis = 0; axis < rank; axis++) sizes[axis] = eddy_recall_size(r, array, axis);
  return eddy_shaped(r->b, op, value, sizes, rank);
}
