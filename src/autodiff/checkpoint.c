/* Checkpoints. The forward code of one records nothing but what it reads from outside. The reverse
   builds it again from that, and differentiates the copy on the spot. */
#include "autodiff/rules.h"

void eddy_mark_checkpoint(eddy_node *node) {
  node->attrs = eddy_arena_copy(&node->block->module->arena, (int64_t[]){1}, sizeof(int64_t));
  node->attr_count = 1;
}

/* The values that a checkpoint takes from outside, each once. */
typedef struct {
  const eddy_survey *survey;
  const eddy_region *checkpoint;
  eddy_note **notes;
  int count;
} reading;

static void read_values(reading *in, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) {
    eddy_note *note = eddy_note_of(in->survey, values[i]);
    bool is_new = !eddy_region_contains(in->checkpoint, note->region);
    for (int k = 0; is_new && k < in->count; k++) is_new = in->notes[k] != note;
    if (is_new) EDDY_PUSH(in->survey->arena, in->notes, in->count, note);
  }
}

static bool may_lie_outside(const reading *in, const eddy_note *note) {
  if (!note->root->is_merged) return !eddy_region_contains(in->checkpoint, note->root->region);
  for (int i = 0; i < in->count; i++)
    if (in->notes[i]->group == note->group) return true;
  return false;
}

static void read_region(reading *in, const eddy_region *region) {
  for (int i = 0; i < region->step_count; i++) {
    const eddy_step *step = region->steps[i];
    read_values(in, step->node->operands, step->node->operand_count);
    for (int k = 0; k < step->node->block_count; k++) read_region(in, step->inner[k]);
  }
  read_values(in, region->block->yields, region->block->yield_count);
}

static bool has_effects(const reading *in, const eddy_region *region) {
  for (int i = 0; i < region->step_count; i++) {
    const eddy_step *step = region->steps[i];
    const eddy_node *node = step->node;
    if (eddy_has_flag(node, EDDY_OUTPUT) ||
        (eddy_has_flag(node, EDDY_WRITES) &&
         may_lie_outside(in, eddy_note_of(in->survey, node->operands[0]))))
      return true;
    for (int k = 0; k < node->block_count; k++)
      if (has_effects(in, step->inner[k])) return true;
  }
  return false;
}

static reading read_checkpoint(const eddy_survey *survey, const eddy_step *step) {
  reading in = {.survey = survey, .checkpoint = step->inner[0]};
  read_region(&in, in.checkpoint);
  return in;
}

/* A result with a twin counts as a new array, so it has to be one. */
static bool gives_new_arrays(const reading *in, const eddy_node *node) {
  eddy_value *const *yields = eddy_switch_case(node)->yields;
  for (int i = 0; i < node->result_count; i++) {
    if (!eddy_has_twin(eddy_note_of(in->survey, node->results[i]))) continue;
    const eddy_note *made = eddy_note_of(in->survey, yields[i]);
    if (!eddy_is_array(made->value->type) || made->base || made->is_merged ||
        may_lie_outside(in, made))
      return false;
    for (int k = 0; k < node->result_count; k++)
      if (k != i && eddy_note_of(in->survey, yields[k])->root == made) return false;
  }
  return true;
}

static bool can_replay(const eddy_survey *survey, const eddy_step *step) {
  if (!eddy_is_int(eddy_switch_condition(step->node), 1)) return false;
  reading in = read_checkpoint(survey, step);
  for (int i = 0; i < in.count; i++) {
    const eddy_sharers *group = in.notes[i]->group;
    if (eddy_is_list(in.notes[i]->value->type) &&
        (eddy_is_active(in.notes[i]) || group->items_written || group->stored || survey->deferred))
      return false;
  }
  return !has_effects(&in, in.checkpoint) && gives_new_arrays(&in, step->node);
}

void eddy_find_replays(const eddy_survey *survey, const eddy_region *region) {
  for (int i = 0; i < region->step_count; i++) {
    eddy_step *step = region->steps[i];
    const eddy_node *node = step->node;
    if (!step->active) continue;
    step->replayed = eddy_is_checkpoint(node) && can_replay(survey, step);
    for (int k = 0; k < node->block_count && !step->replayed; k++)
      eddy_find_replays(survey, step->inner[k]);
  }
}

void eddy_reverse_replay(eddy_reverse *r, eddy_step *step) {
  eddy_builder *b = r->b;
  eddy_arena *arena = r->survey.arena;
  const eddy_block *block = eddy_switch_case(step->node);
  reading in = read_checkpoint(&r->survey, step);
  eddy_value **map = EDDY_NEW(arena, eddy_value *, r->survey.id_count);
  eddy_value **inputs = EDDY_NEW(arena, eddy_value *, in.count);
  eddy_value **shadows = EDDY_NEW(arena, eddy_value *, in.count);
  eddy_value **outputs = EDDY_NEW(arena, eddy_value *, block->yield_count);
  eddy_value **cotangents = EDDY_NEW(arena, eddy_value *, block->yield_count);
  eddy_derivative inner = {.inputs = inputs, .outputs = outputs, .cotangents = cotangents};
  for (int i = 0; i < in.count; i++) {
    eddy_note *note = in.notes[i];
    map[note->value->id] = eddy_recall_at(r, note, step);
    if (!eddy_is_active(note)) continue;
    if (eddy_is_array(note->value->type)) shadows[inner.input_count] = eddy_shadow(r, note);
    inputs[inner.input_count] = map[note->value->id];
    in.notes[inner.input_count++] = note;
  }
  for (int i = 0; i < block->yield_count; i++) {
    outputs[inner.output_count] = block->yields[i];
    cotangents[inner.output_count] = eddy_total(r, eddy_result_note(r, step, i));
    if (cotangents[inner.output_count]) inner.output_count++;
  }
  if (b->status) return;

  inner.forward = (eddy_span){b->block, b->block->last, NULL};
  EDDY_EACH_NODE (node, block) eddy_node_clone(node, map, b->block, NULL);
  for (int i = 0; i < inner.output_count; i++) outputs[i] = map[outputs[i]->id];
  eddy_value **gradients = EDDY_NEW(arena, eddy_value *, inner.input_count);
  eddy_differentiate_into(b, &inner, shadows, r->ties, gradients);
  for (int i = 0; i < inner.input_count; i++) eddy_contribute(r, in.notes[i], gradients[i]);
}

static void silence(eddy_node *node) {
  for (int k = 0; k < node->block_count; k++) eddy_block_silence(node->blocks[k]);
  if (eddy_has_flag(node, EDDY_OUTPUT)) eddy_node_unlink(node);
}

static eddy_value **mapped(const eddy_survey *s, eddy_value **map, eddy_value *const *values,
                           int count) {
  eddy_value **copies = EDDY_NEW(s->arena, eddy_value *, count);
  for (int i = 0; i < count; i++) copies[i] = map[eddy_resolve(values[i])->id];
  return copies;
}

void eddy_differentiate_a_copy(eddy_reverse *r, const eddy_derivative *derivative,
                               eddy_value **out_gradients) {
  eddy_builder *b = r->b;
  const eddy_survey *s = &r->survey;
  eddy_value **map = EDDY_NEW(s->arena, eddy_value *, s->id_count);
  for (int i = 0; i < s->note_count; i++) {
    eddy_value *value = s->notes[i]->value;
    if (s->notes[i]->region != s->top || s->notes[i]->step) continue;
    eddy_cursor back = eddy_move(b, (eddy_cursor){s->top->block, r->entry});
    eddy_value *kept = eddy_deep_copy(b, value);
    eddy_move(b, back);
    map[value->id] = eddy_deep_copy(b, kept);
  }
  if (b->status) return;
  eddy_derivative again = *derivative;
  again.forward = (eddy_span){b->block, b->block->last, NULL};
  for (int i = 0; i < s->top->step_count; i++)
    silence(eddy_node_clone(s->top->steps[i]->node, map, b->block, NULL));
  again.inputs = mapped(s, map, derivative->inputs, derivative->input_count);
  again.outputs = mapped(s, map, derivative->outputs, derivative->output_count);
  eddy_differentiate_into(b, &again, NULL, r->ties, out_gradients);
}
