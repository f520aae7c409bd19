/* Decides how cotangents follow memory. Most arrays are filled, if they are stored to at all,
   before they go into a loop, a switch or a list, and so can be treated as values. The rest go by
   reference, which is always right but keeps a shadow for each array that a trip makes. */
#include <assert.h>
#include <limits.h>

#include "analysis/layout.h"
#include "autodiff/survey.h"

static bool may_be_foreign(const eddy_note *note) {
  const eddy_sharers *group = note->group;
  const eddy_note *root = note->root;
  if (root->is_merged || group->tangled) return group->foreign;
  return !root->step && !root->is_input;
}

static bool may_reach(const eddy_note *target, const eddy_note *note) {
  const eddy_sharers *group = note->group;
  if (target->root == note->root || (group->tangled && group == target->group)) return true;
  return target->value->type.dtype == note->value->type.dtype && may_be_foreign(target) &&
         may_be_foreign(note);
}

bool eddy_stored_between(const eddy_survey *survey, const eddy_note *note, int from, int to) {
  if (!note->group->stored && !may_be_foreign(note)) return false;
  for (int i = survey->store_count; i-- > 0 && survey->stores[i].position > from;)
    if (survey->stores[i].position < to && may_reach(survey->stores[i].target, note)) return true;
  return false;
}

/* The position after which stores may run once the step has read: a loop repeats the earlier ones.
 */
static int horizon(const eddy_survey *survey, const eddy_note *note, const eddy_step *step) {
  const eddy_region *home =
      note->root->is_merged || note->group->tangled ? survey->top : note->root->region;
  const eddy_region *loop = eddy_outermost_loop(step->region, home);
  return loop ? loop->owner->position : step->position - 1;
}

bool eddy_changes_after(const eddy_survey *survey, const eddy_note *note, const eddy_step *step) {
  if (eddy_is_scalar(note->value->type)) return false;
  if (survey->deferred && note->group->at_top) return true;
  return eddy_stored_between(survey, note, horizon(survey, note, step), INT_MAX);
}

static void tangle(const eddy_note *note) {
  eddy_sharers *group = note->group;
  group->tangled = group->by_reference = true;
}

static bool is_in_c_order(const eddy_survey *survey, const eddy_note *note) {
  const eddy_value *value = note->value;
  if (!value->dense) return false;
  if (note->base) return note->base->in_c_order;
  if (value->type.rank < 2 || (value->node && eddy_has_flag(value->node, EDDY_FRESH) &&
                               !eddy_follows_operands(value->node)))
    return true;
  if (note->is_merged || !note->step || !value->node) return false;
  for (int i = 0; i < value->node->operand_count; i++) {
    const eddy_note *operand = eddy_note_of(survey, value->node->operands[i]);
    if (eddy_is_array(operand->value->type) && !operand->in_c_order) return false;
  }
  return true;
}

static bool tangles(const eddy_survey *survey, const eddy_store *store) {
  const eddy_note *root = store->target->root;
  /* Only a twin has the order of its array. */
  if (!root->in_c_order && root->value->type.rank > 1 && eddy_may_reread(store->node) &&
      eddy_note_of(survey, store->node->operands[1])->root == root)
    return true;
  const eddy_region *loop = eddy_outermost_loop(store->region, root->region);
  return root->is_merged ||
         (root->first_escape && root->first_escape <= (loop ? loop->end : store->position));
}

/* As a value, an array that a trip takes over gets a whole cotangent in that trip. That is too much
   if the trip neither makes nor reads a whole one, as with `rest = rest[1:]`. */
static bool is_read_in_part(const eddy_survey *survey, const eddy_note *result) {
  const eddy_node *node = result->step ? result->step->node : NULL;
  if (!node || (node->op != EDDY_OP_PICK && node->op != EDDY_OP_SLICE &&
                node->op != EDDY_OP_DIAGONAL && node->op != EDDY_OP_GATHER))
    return false;
  const eddy_note *root = eddy_note_of(survey, node->operands[0])->root;
  if (!root->is_merged || !root->region->loop || root->read_whole) return false;
  const eddy_node *loop = root->region->loop->owner->node;
  for (int i = 0; i < loop->result_count; i++) {
    const eddy_value *next = eddy_loop_nexts(loop)[i];
    if (eddy_loop_carried(loop)[i] == root->value && next->block == eddy_loop_body(loop) &&
        next->node)
      return !eddy_has_flag(next->node, EDDY_FRESH | EDDY_EACH);
  }
  return true;
}

bool eddy_meets_a_store(const eddy_survey *survey, const eddy_note *view) {
  if (view->written) return true;
  if (view->first_escape && view->group->tangled) return true;
  int until = view->last_loop ? view->last_loop->end : view->last_use;
  return view->group->stored && eddy_stored_between(survey, view, view->step->position, until);
}

static bool keeps_density(const eddy_node *view) {
  switch (view->op) {
  case EDDY_OP_PICK: return eddy_axis_of(view) == 0;
  case EDDY_OP_SLICE: return eddy_axis_of(view) == 0 && eddy_is_int(eddy_slice_step(view), 1);
  default: return view->op == EDDY_OP_EXPAND || view->op == EDDY_OP_RESHAPE;
  }
}

static eddy_link link_of(const eddy_survey *survey, const eddy_note *view) {
  const eddy_sharers *group = view->group;
  eddy_op op = view->step->node->op;
  /* Nothing can be added through a view whose elements overlap. */
  if (eddy_op_has_flag(op, EDDY_REPEATS) || op == EDDY_OP_STOP_GRADIENT || view->is_input)
    return EDDY_OWN;
  if (op != EDDY_OP_RESHAPE) return EDDY_SHARED;
  if (view->base->dense_shadow && (view->base->in_c_order || !group->stored)) return EDDY_SHARED;
  /* A shadow of its own would cost the whole array, so what is most likely a view gets none. */
  bool is_likely_a_view = view->base->value->dense && group->stored;
  return is_likely_a_view || eddy_meets_a_store(survey, view) ? EDDY_UNCERTAIN : EDDY_OWN;
}

/* Returns whether that tangled a group, which may change other links. */
static bool link_views(const eddy_survey *survey) {
  bool changed = false;
  for (int i = 0; i < survey->note_count; i++) {
    eddy_note *note = survey->notes[i];
    if (note->base) note->link = link_of(survey, note);
    assert(note->base || note->link != EDDY_SHARED);
    if (note->link == EDDY_SHARED)
      note->dense_shadow = note->base->dense_shadow && keeps_density(note->step->node);
    else if (note->shadow)
      note->dense_shadow = note->shadow->dense;
    else
      note->dense_shadow = !eddy_by_reference(note) || note->in_c_order ||
                           (note->value->dense && !note->group->stored);
    if (note->link == EDDY_UNCERTAIN && !note->group->tangled) {
      tangle(note);
      changed = true;
    }
  }
  return changed;
}

void eddy_settle_sharing(eddy_survey *survey) {
  for (int i = 0; i < survey->note_count; i++)
    survey->notes[i]->in_c_order = is_in_c_order(survey, survey->notes[i]);
  for (int i = 0; i < survey->store_count; i++)
    if (tangles(survey, &survey->stores[i])) tangle(survey->stores[i].target);
  for (int i = 0; i < survey->note_count; i++) {
    const eddy_note *note = survey->notes[i];
    if (is_read_in_part(survey, note))
      eddy_note_of(survey, note->step->node->operands[0])->group->by_reference = true;
  }
  while (link_views(survey)) continue;
  for (int i = 0; i < survey->note_count; i++) {
    eddy_note *note = survey->notes[i];
    if (!note->base || note->link != EDDY_OWN) continue;
    /* No gradient passes through what is only read from stop_gradient, whenever it is read. */
    note->outdated = note->step->node->op == EDDY_OP_STOP_GRADIENT
                         ? note->written || (note->first_escape && note->group->tangled)
                         : eddy_meets_a_store(survey, note);
  }
}
