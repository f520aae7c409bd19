/* Taping and recomputation. It brings forward values into the reverse code, on demand. A value
   outside the span's blocks is simply used. Any other is computed again if that is cheap, and else
   recorded on a tape: a list of its own, with an item for each run of its block. Tapes are read by
   position and never changed, so the read of one that turns out not to be needed can go, and the
   tape with it. */
#include "autodiff/reverse.h"

/* Recalling recurses along a chain of recomputed values, so every so often one is taped. */
enum { LONGEST_CHAIN = 64 };

/* A pass over elements costs less than writing them to a tape and reading them back. */
static bool is_cheap(const eddy_analysis *a, const eddy_value_info *info) {
  const eddy_node *node = info->primal->node;
  eddy_type type = info->value->type;
  switch (node->op) {
  case EDDY_OP_ITEM:
  case EDDY_OP_GATHER: /* a part of what the trip made is less to keep than the whole */
    return eddy_info_of(a, node->operands[0])->root->region->loop != info->region->loop;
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

static bool can_repeat(const eddy_analysis *a, const eddy_value_info *info) {
  const eddy_node *node = info->primal->node;
  if (node->result_count != 1 || eddy_has_flag(node, EDDY_BLOCKS | EDDY_WRITES) ||
      eddy_is_list(info->value->type) || node->op == EDDY_OP_SAME)
    return false;
  if (info->base && node->op != EDDY_OP_RESHAPE) return true;
  if (info->written || info->group->stored_indirectly) return false;
  for (int i = 0; i < node->operand_count && node->op != EDDY_OP_SIZE; i++) {
    const eddy_value_info *operand = eddy_info_of(a, node->operands[i]);
    if (eddy_is_list(operand->value->type) || eddy_changes_after(a, operand, info->primal))
      return false;
  }
  return true;
}

/* `sole_leaves` counts the tapes that nothing but this value would need. The rules of a sum need
   none of its terms, so with two such it is better to tape the sum. */
static void plan(const eddy_analysis *a, eddy_value_info *info) {
  info->sole_leaves = 1;
  if (!info->primal || info->lost_rule || !can_repeat(a, info)) return;
  const eddy_node *node = info->primal->node;
  int leaves = 0, chain = 0;
  bool invariant = info->region->loop || !node->operand_count;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value_info *operand = eddy_info_of(a, node->operands[i]);
    if (operand->region->loop != info->region->loop) continue;
    invariant &= operand->invariant;
    if (operand->chain > chain) chain = operand->chain;
    if (operand->uses == 1 && operand->value->type.rank >= info->value->type.rank)
      leaves += operand->sole_leaves;
  }
  bool is_sum = node->op == EDDY_OP_ADD || node->op == EDDY_OP_SUBTRACT;
  if (chain == LONGEST_CHAIN || !(invariant || (is_cheap(a, info) && !(is_sum && leaves > 1))))
    return;
  info->recomputed = true;
  info->invariant = invariant;
  info->chain = chain + 1;
  info->sole_leaves = leaves;
}

static void find_users(const eddy_analysis *a, eddy_region *region) {
  for (int i = region->primal_count; i-- > 0;) {
    const eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    for (int k = 0; k < node->block_count; k++) find_users(a, primal->inner[k]);
    const eddy_value_info *result = node->result_count ? eddy_info_of(a, node->results[0]) : NULL;
    if (!primal->active && !(result && result->recomputed && result->users)) continue;
    for (int k = 0; k < node->operand_count; k++) {
      eddy_value_info *operand = eddy_info_of(a, node->operands[k]);
      if (!operand->users) operand->users = region;
      while (!eddy_region_contains(operand->users, region)) operand->users = operand->users->parent;
    }
  }
}

void eddy_plan_recomputation(const eddy_analysis *analysis) {
  for (int i = 0; i < analysis->info_count; i++)
    if (analysis->infos[i]->region != analysis->top) plan(analysis, analysis->infos[i]);
  find_users(analysis, analysis->top);
}

eddy_cursor eddy_before_primal(const eddy_sweep *r, const eddy_primal_op *primal) {
  return (eddy_cursor){primal->region->block, primal->position ? primal->node : r->entry};
}

eddy_cursor eddy_after_primal(const eddy_sweep *r, const eddy_primal_op *primal) {
  return (eddy_cursor){primal->region->block, primal->position ? primal->node->next : r->entry};
}

eddy_value_info *eddy_added_info(const eddy_sweep *r, eddy_value *value, eddy_region *region) {
  eddy_value_info *info = EDDY_NEW(r->analysis.arena, eddy_value_info, 1);
  *info = (eddy_value_info){.value = value, .region = region};
  return info;
}

static eddy_cursor before_outermost(const eddy_sweep *r, const eddy_region *region) {
  while (region->parent != r->analysis.top) region = region->parent;
  return eddy_before_primal(r, region->owner);
}

static void count_by(eddy_builder *b, eddy_value *counter, int change) {
  eddy_add_into(b, counter, eddy_build_int(b, change));
}

/* The runs of a block within a loop are counted up on the way forward, and down on the way back. */
static eddy_value *run_index_of(eddy_sweep *r, eddy_region *region) {
  eddy_builder *b = r->b;
  if (region->run_index) return region->run_index;
  if (!region->loop) return region->run_index = eddy_build_int(b, 0);
  eddy_cursor back = eddy_move(b, before_outermost(r, region));
  eddy_value *runs = EDDY_EMIT(b, FULL, EDDY_OPERANDS(eddy_build_int(b, 0)));
  eddy_move(b, (eddy_cursor){region->block, NULL});
  count_by(b, runs, 1);
  eddy_move(b, (eddy_cursor){r->analysis.top->reverse, NULL});
  eddy_value *left = EDDY_EMIT(b, COPY, EDDY_OPERANDS(runs));
  eddy_move(b, back);
  count_by(b, left, -1);
  return region->run_index = EDDY_EMIT(b, ITEM, EDDY_OPERANDS(left));
}

static eddy_value *from_tape(eddy_sweep *r, const eddy_value_info *info) {
  eddy_builder *b = r->b;
  eddy_cursor back = eddy_move(b, before_outermost(r, info->region));
  eddy_value *tape = EDDY_EMIT(b, LIST_NEW, .type = eddy_list_type(info->value->type));
  eddy_move(b, (eddy_cursor){info->region->block, NULL});
  EDDY_EMIT(b, LIST_APPEND, EDDY_OPERANDS(tape, info->value));
  eddy_move(b, back);
  return EDDY_EMIT(b, LIST_GET, EDDY_OPERANDS(tape, run_index_of(r, info->region)), EDDY_ATTRS(1));
}

static eddy_value *recompute(eddy_sweep *r, const eddy_value_info *info) {
  const eddy_node *node = info->primal->node;
  if (node->op == EDDY_OP_SIZE)
    return eddy_recall_size(r, eddy_operand_info(r, info->primal, 0), (int)eddy_axis_of(node));
  eddy_value **operands = EDDY_NEW(r->analysis.arena, eddy_value *, node->operand_count);
  for (int i = 0; i < node->operand_count; i++)
    operands[i] = eddy_recall(r, eddy_operand_info(r, info->primal, i));
  return eddy_build_with(r->b, node, operands);
}

/* The arm of a switch that is being reversed, if nothing else in the trip needs the value. */
static eddy_region *sole_arm(const eddy_sweep *r, const eddy_value_info *info) {
  eddy_region *arm = info->users;
  if (!arm || info->recomputed || !info->region->loop || (info->primal && info->primal->active))
    return NULL;
  while (arm->loop != info->region->loop) arm = arm->parent;
  return arm != info->region && arm->reverse && eddy_block_contains(arm->reverse, r->b->block)
             ? arm
             : NULL;
}

eddy_value *eddy_recall(eddy_sweep *r, eddy_value_info *info) {
  if (r->b->status) return NULL;
  if (info->region == r->analysis.top) return info->value;
  if (info->recalled) return info->recalled;
  eddy_region *arm = sole_arm(r, info);
  if (arm && !info->in_arm) info->in_arm = eddy_added_info(r, info->value, arm);
  if (arm) return eddy_recall(r, info->in_arm);
  eddy_cursor back = eddy_move(r->b, (eddy_cursor){info->region->reverse, NULL});
  info->recalled = info->recomputed ? recompute(r, info) : from_tape(r, info);
  eddy_move(r->b, back);
  return info->recalled;
}

eddy_value *eddy_recall_at(eddy_sweep *r, eddy_value_info *info, eddy_primal_op *primal) {
  if (!eddy_changes_after(&r->analysis, info, primal)) return eddy_recall(r, info);
  /* One copy serves a whole loop that does not store to the array. */
  for (const eddy_region *loop = primal->region->loop;
       loop && !eddy_region_contains(loop, info->region) &&
       !eddy_stored_between(&r->analysis, info, loop->owner->position, loop->end);
       loop = loop->parent->loop)
    primal = loop->owner;
  if (info->copied_at != primal) {
    bool is_result = info->primal == primal;
    eddy_cursor back =
        eddy_move(r->b, is_result ? eddy_after_primal(r, primal) : eddy_before_primal(r, primal));
    info->copy = eddy_added_info(r, eddy_deep_copy(r->b, info->value), primal->region);
    info->copied_at = primal;
    eddy_move(r->b, back);
  }
  return eddy_recall(r, info->copy);
}

/* A taped size becomes a constant, and its tape goes, once the program's sizes are bound. */
eddy_value *eddy_recall_size(eddy_sweep *r, const eddy_value_info *array, int axis) {
  eddy_builder *b = r->b;
  eddy_extent *extent = array->extents[axis];
  if (!extent) return eddy_build_int(b, array->value->sizes[axis]);
  if (extent->recalled) return extent->recalled;
  eddy_value_info *source = extent->array;
  bool at_hand = source->region == r->analysis.top || source->recalled;
  eddy_cursor back =
      eddy_move(b, (eddy_cursor){at_hand ? source->region->reverse : source->region->block, NULL});
  eddy_value *size =
      eddy_length_of(b, at_hand ? eddy_recall(r, source) : source->value, extent->axis);
  eddy_move(b, back);
  return extent->recalled =
             at_hand ? size : eddy_recall(r, eddy_added_info(r, size, source->region));
}

eddy_value *eddy_shaped_as(eddy_sweep *r, eddy_op op, eddy_value *value,
                           const eddy_value_info *array) {
  eddy_value *sizes[EDDY_MAX_RANK];
  int rank = array->value->type.rank;
  for (int axis = 0; axis < rank; axis++) sizes[axis] = eddy_recall_size(r, array, axis);
  return eddy_shaped(r->b, op, value, sizes, rank);
}
