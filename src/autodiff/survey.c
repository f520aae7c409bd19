/* One walk over the forward code, and over what follows it, that notes each value and each store.
 */
#include "autodiff/survey.h"
#include "analysis/flow.h"
#include "base/sets.h"

#include <assert.h>

/* A value that every trip, or both arms, pass on unchanged is the value itself. Staging makes many
   such, and each would otherwise hide which array a store goes to. */
static void resolve_unchanged(eddy_node *node) {
  for (int k = 0; k < node->block_count; k++)
    EDDY_EACH_NODE (inner, node->blocks[k]) resolve_unchanged(inner);
  for (int i = 0; node->block_count && i < node->result_count; i++) {
    eddy_value *yielded = eddy_resolve(eddy_yielded_values(node, 0)[i]);
    if (node->op == EDDY_OP_SWITCH) {
      if (yielded == eddy_resolve(eddy_switch_default(node)->yields[i]))
        eddy_replace(node->results[i], yielded);
    } else if (yielded == eddy_loop_carried(node)[i]) {
      eddy_replace(yielded, eddy_loop_firsts(node)[i]);
      eddy_replace(node->results[i], eddy_loop_firsts(node)[i]);
    }
  }
}

const eddy_region *eddy_outermost_loop(const eddy_region *inner, const eddy_region *outer) {
  const eddy_region *found = NULL;
  for (const eddy_region *loop = inner->loop; loop && loop->block->depth > outer->block->depth;
       loop = loop->parent->loop)
    found = loop;
  return found;
}

static eddy_extent *extent_of(eddy_survey *s, eddy_note *array, int axis) {
  eddy_size symbol = -1 - array->value->sizes[axis];
  eddy_extent ***axes = &s->symbols[symbol / EDDY_MAX_RANK];
  if (!*axes) *axes = EDDY_NEW(s->arena, eddy_extent *, EDDY_MAX_RANK);
  eddy_extent **known = &(*axes)[symbol % EDDY_MAX_RANK];
  if (!*known || !eddy_region_contains((*known)->array->region, array->region)) {
    *known = EDDY_NEW(s->arena, eddy_extent, 1);
    **known = (eddy_extent){array, axis, NULL};
  }
  return *known;
}

static eddy_note *add_note(eddy_survey *s, eddy_value *value, eddy_region *region) {
  eddy_note *note = s->by_id[value->id] = EDDY_NEW(s->arena, eddy_note, 1);
  *note = (eddy_note){.value = value, .region = region, .root = note};
  note->group = EDDY_NEW(s->arena, eddy_sharers, 1);
  note->group->at_top = region == s->top;
  note->extents = EDDY_NEW(s->arena, eddy_extent *, value->type.rank);
  for (int axis = 0; eddy_is_array(value->type) && axis < value->type.rank; axis++)
    if (value->sizes[axis] < 0) note->extents[axis] = extent_of(s, note, axis);
  EDDY_PUSH(s->arena, s->notes, s->note_count, note);
  return note;
}

static eddy_step *survey_node(eddy_survey *s, eddy_node *node, eddy_region *region, int position);

/* A view from before the span is followed to its array, since the span may use that too. */
static eddy_note *note_outer(eddy_survey *s, eddy_value *value, bool is_input) {
  if (s->by_id[value->id]) return s->by_id[value->id];
  eddy_region *top = s->top;
  if (!is_input && eddy_is_array(value->type) && value->node &&
      eddy_has_flag(value->node, EDDY_VIEW)) {
    eddy_step *step = survey_node(s, value->node, top, 0);
    EDDY_PUSH(s->arena, top->steps, top->step_count, step);
    return s->by_id[value->id];
  }
  eddy_note *note = add_note(s, value, top);
  note->group->foreign = !is_input;
  return note;
}

static eddy_note *use(eddy_survey *s, eddy_value *value, const eddy_region *region, int position) {
  eddy_note *note = note_outer(s, eddy_resolve(value), false);
  note->uses++;
  for (eddy_note *each = note; each; each = each->base) {
    if (position < each->last_use) continue;
    each->last_use = position;
    each->last_loop = eddy_outermost_loop(region, each->region);
  }
  return note;
}

typedef struct {
  eddy_survey *survey;
  int position;
} escape;

static void record_escape(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)node;
  const escape *at = context;
  if (eddy_is_scalar(from->type) || to->forward) return;
  eddy_sets_unite(at->survey->groups, from->id, to->id);
  for (eddy_note *each = eddy_note_of(at->survey, from); each; each = each->base)
    if (!each->first_escape) each->first_escape = at->position;
}

static eddy_region *survey_block(eddy_survey *s, eddy_step *owner, eddy_block *block) {
  eddy_region *region = EDDY_NEW(s->arena, eddy_region, 1);
  *region = (eddy_region){.block = block, .parent = owner->region, .owner = owner};
  bool is_loop = owner->node->op == EDDY_OP_WHILE;
  region->loop = is_loop ? region : owner->region->loop;
  for (int i = 0; i < block->argument_count; i++)
    add_note(s, block->arguments[i], region)->is_merged = true;
  eddy_visit_entry_flows(owner->node, record_escape, &(escape){s, owner->position});
  EDDY_EACH_NODE (node, block) {
    eddy_step *step = survey_node(s, node, region, ++s->position);
    EDDY_PUSH(s->arena, region->steps, region->step_count, step);
  }
  region->end = ++s->position;
  for (int i = 0; i < block->yield_count; i++) use(s, block->yields[i], region, region->end);
  return region;
}

static void note_write(eddy_survey *s, const eddy_step *step) {
  eddy_note *target = eddy_note_of(s, step->node->operands[0]);
  if (eddy_is_list(target->value->type)) {
    target->group->items_written = true;
    return;
  }
  target->group->stored = true;
  EDDY_PUSH(s->arena, s->stores, s->store_count,
            (eddy_store){step->position, target, step->region, step->node});
  for (; target; target = target->base) target->written = true;
}

static void note_result(eddy_survey *s, eddy_step *step, int index) {
  const eddy_node *node = step->node;
  eddy_note *result = add_note(s, node->results[index], step->region);
  result->step = step;
  result->is_merged = eddy_has_flag(node, EDDY_BLOCKS | EDDY_TAKES);
  if (eddy_is_scalar(result->value->type)) return;
  if (eddy_has_flag(node, EDDY_VIEW | EDDY_TAKES))
    eddy_sets_unite(s->groups, result->value->id, node->operands[0]->id);
  if (eddy_has_flag(node, EDDY_VIEW)) {
    result->base = eddy_note_of(s, node->operands[0]);
    result->root = result->base->root;
  }
}

static eddy_step *survey_node(eddy_survey *s, eddy_node *node, eddy_region *region, int position) {
  eddy_step *step = EDDY_NEW(s->arena, eddy_step, 1);
  *step = (eddy_step){.node = node, .position = position, .region = region};
  bool reads_whole = eddy_has_flag(node, EDDY_EACH | EDDY_FRESH) && node->op != EDDY_OP_GATHER;
  s->holds_gradient |= node->op == EDDY_OP_SCALE && !s->top->end;
  for (int i = 0; i < node->operand_count; i++) {
    eddy_note *operand =
        use(s, node->operands[i] = eddy_resolve(node->operands[i]), region, position);
    operand->read_whole |= reads_whole && operand->region == region;
  }
  if (eddy_has_flag(node, EDDY_HOLDS))
    record_escape(&(escape){s, position}, node, eddy_held_item(node), node->operands[0]);
  if (eddy_has_flag(node, EDDY_WRITES)) note_write(s, step);
  for (int k = 0; k < node->block_count; k++)
    step->inner[k] = survey_block(s, step, node->blocks[k]);
  for (int i = 0; i < node->result_count; i++) note_result(s, step, i);
  for (int k = 0; k < node->block_count; k++)
    eddy_visit_exit_flows(node, k, record_escape, &(escape){s, step->inner[k]->end});
  return step;
}

/* Gives the members of each group one record, with all that was found of any of them. */
static void merge_groups(const eddy_survey *s) {
  for (int i = 0; i < s->note_count; i++) {
    eddy_note *note = s->notes[i];
    eddy_sharers *shared = s->by_id[eddy_sets_find(s->groups, note->value->id)]->group;
    shared->stored |= note->group->stored;
    shared->items_written |= note->group->items_written;
    shared->foreign |= note->group->foreign;
    shared->at_top |= note->group->at_top;
    note->group = shared;
  }
}

static bool lies_in(eddy_span span, const eddy_value *value) {
  if (value->block != span.block || !value->node) return false;
  for (const eddy_node *node = span.after; node; node = node->previous)
    if (node == value->node) return false;
  return true;
}

eddy_survey eddy_survey_span(const eddy_derivative *derivative) {
  eddy_span span = derivative->forward;
  eddy_module *module = span.block->module;
  eddy_node *first = span.after ? span.after->next : span.block->first;
  for (eddy_node *node = first; node; node = node->next) resolve_unchanged(node);
  eddy_resolve_block(span.block);

  eddy_survey survey = {.arena = &module->scratch, .id_count = module->value_count}, *s = &survey;
  s->by_id = EDDY_NEW(s->arena, eddy_note *, s->id_count);
  s->groups = eddy_sets_create(s->arena, s->id_count);
  s->symbols = EDDY_NEW(s->arena, eddy_extent **, s->id_count);
  eddy_region *top = s->top = EDDY_NEW(s->arena, eddy_region, 1);
  top->block = span.block;
  for (int i = 0; i < derivative->input_count; i++) {
    eddy_value *input = eddy_resolve(derivative->inputs[i]);
    if (!lies_in(span, input)) note_outer(s, input, true);
  }

  eddy_node *beyond = span.last ? span.last->next : NULL;
  for (eddy_node *node = first; node != beyond; node = node->next) {
    assert(node);
    eddy_step *step = survey_node(s, node, top, ++s->position);
    EDDY_PUSH(s->arena, top->steps, top->step_count, step);
  }
  top->end = ++s->position;
  for (int i = 0; i < derivative->output_count; i++) use(s, derivative->outputs[i], top, top->end);
  for (int i = 0; i < derivative->input_count; i++)
    note_outer(s, eddy_resolve(derivative->inputs[i]), true)->is_input = true;
  for (eddy_node *node = beyond; node; node = node->next) survey_node(s, node, top, ++s->position);
  merge_groups(s);
  return survey;
}
