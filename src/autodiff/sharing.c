/* Chooses value or reference semantics for each alias group, and so how cotangents follow memory.
   Most arrays are filled, if they are stored to at all, before they go into a loop, a switch or a
   list, and so can be treated as values. The rest go by reference, which is always right but keeps
   a shadow for each array that a trip makes. */
#include <assert.h>
#include <limits.h>

#include "analysis/layout.h"
#include "autodiff/analysis.h"

static bool may_be_foreign(const eddy_value_info *info) {
  const eddy_alias_group *group = info->group;
  const eddy_value_info *root = info->root;
  if (root->is_merged || group->stored_indirectly) return group->foreign;
  return !root->primal && !root->is_input;
}

static bool may_reach(const eddy_value_info *target, const eddy_value_info *info) {
  const eddy_alias_group *group = info->group;
  if (target->root == info->root || (group->stored_indirectly && group == target->group))
    return true;
  return target->value->type.dtype == info->value->type.dtype && may_be_foreign(target) &&
         may_be_foreign(info);
}

bool eddy_stored_between(const eddy_analysis *analysis, const eddy_value_info *info, int from,
                         int to) {
  if (!info->group->stored && !may_be_foreign(info)) return false;
  for (int i = analysis->store_count; i-- > 0 && analysis->stores[i].position > from;)
    if (analysis->stores[i].position < to && may_reach(analysis->stores[i].target, info))
      return true;
  return false;
}

/* The position after which stores may run once the primal op has read: a loop repeats the earlier
   ones. */
static int horizon(const eddy_analysis *analysis, const eddy_value_info *info,
                   const eddy_primal_op *primal) {
  const eddy_region *home =
      info->root->is_merged || info->group->stored_indirectly ? analysis->top : info->root->region;
  const eddy_region *loop = eddy_outermost_loop(primal->region, home);
  return loop ? loop->owner->position : primal->position - 1;
}

bool eddy_changes_after(const eddy_analysis *analysis, const eddy_value_info *info,
                        const eddy_primal_op *primal) {
  if (eddy_is_scalar(info->value->type)) return false;
  if (analysis->deferred && info->group->at_top) return true;
  return eddy_stored_between(analysis, info, horizon(analysis, info, primal), INT_MAX);
}

static void mark_stored_indirectly(const eddy_value_info *info) {
  eddy_alias_group *group = info->group;
  group->stored_indirectly = group->by_reference = true;
}

static bool is_in_c_order(const eddy_analysis *analysis, const eddy_value_info *info) {
  const eddy_value *value = info->value;
  if (!value->dense) return false;
  if (info->base) return info->base->in_c_order;
  if (value->type.rank < 2 || (value->node && eddy_has_flag(value->node, EDDY_FRESH) &&
                               !eddy_follows_operands(value->node)))
    return true;
  if (info->is_merged || !info->primal || !value->node) return false;
  for (int i = 0; i < value->node->operand_count; i++) {
    const eddy_value_info *operand = eddy_info_of(analysis, value->node->operands[i]);
    if (eddy_is_array(operand->value->type) && !operand->in_c_order) return false;
  }
  return true;
}

static bool is_indirect(const eddy_analysis *analysis, const eddy_store *store) {
  const eddy_value_info *root = store->target->root;
  /* Only a forward shadow has the order of its array. */
  if (!root->in_c_order && root->value->type.rank > 1 && eddy_may_reread(store->node) &&
      eddy_info_of(analysis, store->node->operands[1])->root == root)
    return true;
  const eddy_region *loop = eddy_outermost_loop(store->region, root->region);
  return root->is_merged ||
         (root->first_escape && root->first_escape <= (loop ? loop->end : store->position));
}

/* Whether some trip of the loop makes this array, or all that it may be, anew. `budget` bounds the
   search through switches and carried values, which may go round in a circle. */
static bool is_made_in(const eddy_analysis *analysis, const eddy_region *loop,
                       const eddy_value *value, int *budget) {
  const eddy_value_info *root = eddy_info_of(analysis, value)->root;
  if (--*budget < 0 || root->region->loop != loop) return false;
  value = root->value;
  const eddy_node *node = value->node, *owner = loop->owner->node;
  for (int i = 0; !node && i < owner->result_count; i++)
    if (eddy_loop_carried(owner)[i] == value)
      return is_made_in(analysis, loop, eddy_loop_nexts(owner)[i], budget);
  for (int i = 0; node && node->op == EDDY_OP_SWITCH && i < node->result_count; i++)
    if (node->results[i] == value)
      return is_made_in(analysis, loop, eddy_yielded_values(node, 0)[i], budget) &&
             is_made_in(analysis, loop, eddy_yielded_values(node, 1)[i], budget);
  return node && eddy_has_flag(node, EDDY_FRESH | EDDY_EACH);
}

/* As a value, an array that a trip takes over gets a whole cotangent in that trip. That is too much
   if the trip neither makes nor reads a whole one, as with `rest = rest[1:]`. */
static bool is_read_in_part(const eddy_analysis *analysis, const eddy_value_info *result) {
  const eddy_node *node = result->primal ? result->primal->node : NULL;
  if (!node || (node->op != EDDY_OP_PICK && node->op != EDDY_OP_SLICE &&
                node->op != EDDY_OP_DIAGONAL && node->op != EDDY_OP_GATHER))
    return false;
  const eddy_value_info *root = eddy_info_of(analysis, node->operands[0])->root;
  int budget = 64;
  return root->is_merged && root->region->loop && !root->read_whole &&
         !is_made_in(analysis, root->region->loop, root->value, &budget);
}

bool eddy_meets_a_store(const eddy_analysis *analysis, const eddy_value_info *view) {
  if (view->written) return true;
  if (view->first_escape && view->group->stored_indirectly) return true;
  int until = view->last_loop ? view->last_loop->end : view->last_use;
  return view->group->stored && eddy_stored_between(analysis, view, view->primal->position, until);
}

static bool keeps_density(const eddy_node *view) {
  switch (view->op) {
  case EDDY_OP_PICK: return eddy_axis_of(view) == 0;
  case EDDY_OP_SLICE: return eddy_axis_of(view) == 0 && eddy_is_int(eddy_slice_step(view), 1);
  default: return view->op == EDDY_OP_EXPAND || view->op == EDDY_OP_RESHAPE;
  }
}

static eddy_link link_of(const eddy_analysis *analysis, const eddy_value_info *view) {
  const eddy_alias_group *group = view->group;
  eddy_op op = view->primal->node->op;
  /* Nothing can be added through a view whose elements overlap. */
  if (eddy_op_has_flag(op, EDDY_REPEATS) || op == EDDY_OP_STOP_GRADIENT || view->is_input)
    return EDDY_OWN;
  if (op != EDDY_OP_RESHAPE) return EDDY_SHARED;
  if (view->base->dense_shadow && (view->base->in_c_order || !group->stored)) return EDDY_SHARED;
  /* A shadow of its own would cost the whole array, so what is most likely a view gets none. */
  bool is_likely_a_view = view->base->value->dense && group->stored;
  return is_likely_a_view || eddy_meets_a_store(analysis, view) ? EDDY_UNCERTAIN : EDDY_OWN;
}

/* Returns whether a group turned out to be stored to indirectly, which may change other links. */
static bool link_views(const eddy_analysis *analysis) {
  bool changed = false;
  for (int i = 0; i < analysis->info_count; i++) {
    eddy_value_info *info = analysis->infos[i];
    if (info->base) info->link = link_of(analysis, info);
    assert(info->base || info->link != EDDY_SHARED);
    if (info->link == EDDY_SHARED)
      info->dense_shadow = info->base->dense_shadow && keeps_density(info->primal->node);
    else if (info->shadow)
      info->dense_shadow = info->shadow->dense;
    else
      info->dense_shadow = !eddy_by_reference(info) || info->in_c_order ||
                           (info->value->dense && !info->group->stored);
    if (info->link == EDDY_UNCERTAIN && !info->group->stored_indirectly) {
      mark_stored_indirectly(info);
      changed = true;
    }
  }
  return changed;
}

void eddy_settle_sharing(eddy_analysis *analysis) {
  for (int i = 0; i < analysis->info_count; i++)
    analysis->infos[i]->in_c_order = is_in_c_order(analysis, analysis->infos[i]);
  for (int i = 0; i < analysis->store_count; i++)
    if (is_indirect(analysis, &analysis->stores[i]))
      mark_stored_indirectly(analysis->stores[i].target);
  for (int i = 0; i < analysis->info_count; i++) {
    const eddy_value_info *info = analysis->infos[i];
    if (is_read_in_part(analysis, info))
      eddy_info_of(analysis, info->primal->node->operands[0])->group->by_reference = true;
  }
  while (link_views(analysis)) continue;
  for (int i = 0; i < analysis->info_count; i++) {
    eddy_value_info *info = analysis->infos[i];
    if (!info->base || info->link != EDDY_OWN) continue;
    /* No gradient passes through what is only read from stop_gradient, whenever it is read. */
    info->outdated = info->primal->node->op == EDDY_OP_STOP_GRADIENT
                         ? info->written || (info->first_escape && info->group->stored_indirectly)
                         : eddy_meets_a_store(analysis, info);
  }
}

void eddy_share_like_values(const eddy_analysis *analysis) {
  for (int i = 0; i < analysis->info_count; i++) {
    eddy_value_info *info = analysis->infos[i];
    info->group->by_reference = info->group->stored;
    if (!info->base || info->link != EDDY_OWN || info->is_input ||
        info->primal->node->op == EDDY_OP_STOP_GRADIENT)
      continue;
    info->link = EDDY_SHARED;
    info->outdated = false;
  }
}
