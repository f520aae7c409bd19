/* Variation analysis: which values differ between the lanes. Shapes never may. Memory that is
   stored to varies as a whole, with all that may share it. */
#include "batch/variation.h"
#include "analysis/effects.h"

typedef struct {
  eddy_batcher *s;
  bool changed;
} solver;

static bool varies(const eddy_batcher *s, const eddy_value *value) {
  return eddy_variation_of(s, value) != EDDY_SAME_IN_ALL;
}

static bool diverges(const eddy_batcher *s, const eddy_node *node) {
  if (node->op == EDDY_OP_SWITCH) return varies(s, eddy_switch_condition(node));
  return node->op == EDDY_OP_WHILE &&
         (varies(s, eddy_loop_limit(node)) || varies(s, eddy_loop_starts(node)) ||
          varies(s, eddy_loop_goes_on(node)));
}

bool eddy_has_varying_operand(const eddy_batcher *s, const eddy_node *node) {
  for (int i = 0; i < node->operand_count; i++)
    if (varies(s, node->operands[i])) return true;
  return false;
}

bool eddy_goes_by_lane(const eddy_batcher *s, const eddy_node *node) {
  if (node->block_count) return diverges(s, node);
  for (int i = 0; i < node->operand_count; i++)
    if (eddy_variation_of(s, node->operands[i]) == EDDY_PICKED) return true;
  return eddy_has_varying_operand(s, node) && !eddy_has_batch_rule(s, node);
}

static void mark(solver *v, const eddy_value *value, eddy_variation variation) {
  if (variation <= eddy_variation_of(v->s, value)) return;
  v->s->variations[value->id] = (uint8_t)variation;
  v->changed = true;
}

static void mark_sharers(solver *v, const eddy_value *value) {
  const eddy_analysis *a = &v->s->analysis;
  const eddy_alias_group *group = eddy_info_of(a, value)->group;
  if (varies(v->s, value)) return;
  mark(v, value, EDDY_BATCHED);
  for (int i = 0; (group->stored || eddy_is_list(value->type)) && i < a->info_count; i++) {
    const eddy_value *other = a->infos[i]->value;
    if (a->infos[i]->group == group && (group->stored || eddy_is_list(other->type)))
      mark(v, other, EDDY_BATCHED);
  }
}

static void solve_block(solver *v, const eddy_region *region, bool is_divergent);

static void solve_control(solver *v, const eddy_primal_op *primal, bool is_divergent) {
  const eddy_node *node = primal->node;
  bool is_loop = node->op == EDDY_OP_WHILE;
  for (int k = 0; k < node->block_count; k++)
    solve_block(v, primal->inner[k], is_divergent || diverges(v->s, node));
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *other = is_loop ? eddy_loop_firsts(node)[i] : eddy_yielded_values(node, 1)[i];
    if (!diverges(v->s, node) && !varies(v->s, other) &&
        !varies(v->s, eddy_yielded_values(node, 0)[i]))
      continue;
    mark_sharers(v, node->results[i]);
    if (is_loop) mark_sharers(v, eddy_loop_carried(node)[i]);
  }
}

static void solve_block(solver *v, const eddy_region *region, bool is_divergent) {
  const eddy_batcher *s = v->s;
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_node *node = region->primals[i]->node;
    bool is_varying = eddy_has_varying_operand(s, node);
    if (node->block_count) solve_control(v, region->primals[i], is_divergent);
    if (eddy_has_flag(node, EDDY_WRITES) && (is_varying || is_divergent)) {
      mark_sharers(v, node->operands[0]);
      is_varying = true;
    }
    if (node->block_count || !is_varying || node->op == EDDY_OP_SIZE ||
        node->op == EDDY_OP_LIST_LENGTH)
      continue;
    bool is_picked =
        node->op == EDDY_OP_PICK && eddy_is_stored(s, node->operands[0]) &&
        (varies(s, node->operands[1]) || eddy_variation_of(s, node->operands[0]) == EDDY_PICKED);
    for (int k = 0; k < node->result_count; k++) mark_sharers(v, node->results[k]);
    if (is_picked) mark(v, node->results[0], EDDY_PICKED);
  }
}

/* ---- What can be batched. Directions always can, by the way that forward mode builds. ---- */

typedef struct {
  const eddy_batcher *s;
  int ways_to_fail;        /* in some lanes only; one within a loop counts as several */
  const eddy_value *index; /* the latest that may be out of range */
  bool shares_matrix;
} survey;

static void note_failure(survey *v, const eddy_primal_op *primal) {
  v->ways_to_fail += primal->region->loop ? 2 : 1;
}

/* Whether the sizes are those of something from outside the node, and so of every lane. */
static bool has_outer_sizes(const eddy_batcher *s, const eddy_primal_op *primal,
                            const eddy_value *result) {
  for (int axis = 0; axis < result->type.rank; axis++) {
    if (result->sizes[axis] >= 0) continue;
    int64_t id = (-1 - result->sizes[axis]) / EDDY_MAX_RANK;
    const eddy_value_info *source = s->analysis.by_id[id];
    if (source &&
        (source->primal == primal || source->region->block->depth > result->block->depth ||
         (eddy_is_scalar(source->value->type) && varies(s, source->value))))
      return false;
  }
  return true;
}

static bool fits_divergent(survey *v, const eddy_primal_op *primal) {
  const eddy_node *node = primal->node;
  bool raises = false;
  for (int k = 0; k < node->block_count; k++) {
    eddy_reads in = eddy_outer_reads(&v->s->analysis, primal->inner[k]);
    for (int i = 0; i < in.count; i++)
      if (eddy_is_list(in.infos[i]->value->type) && varies(v->s, in.infos[i]->value)) return false;
    raises |= eddy_block_has_op(node->blocks[k], EDDY_OP_CHECK) ||
              eddy_block_has_op(node->blocks[k], EDDY_OP_PICK);
  }
  if (raises) note_failure(v, primal);
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value *result = node->results[i];
    if (eddy_is_list(result->type) || eddy_is_stored(v->s, result) ||
        (v->s->trip && !has_outer_sizes(v->s, primal, result)))
      return false;
  }
  return true;
}

static bool fits_by_lane(survey *v, const eddy_primal_op *primal) {
  const eddy_batcher *s = v->s;
  const eddy_node *node = primal->node;
  if (node->op == EDDY_OP_PICK || node->op == EDDY_OP_GATHER || node->op == EDDY_OP_SCATTER ||
      node->op == EDDY_OP_LIST_GET) {
    const eddy_value *index = node->operands[node->operand_count - 1];
    if (index != v->index) note_failure(v, primal); /* a gradient uses one index twice */
    v->index = index;
  } else if (node->op == EDDY_OP_CHECK || eddy_has_flag(node, EDDY_LINALG)) {
    note_failure(v, primal);
  }
  if (eddy_has_flag(node, EDDY_ON_LISTS))
    return node->op == EDDY_OP_LIST_GET && !varies(s, node->operands[0]) &&
           eddy_is_scalar(node->results[0]->type);
  if (node->op == EDDY_OP_PICK) return true;
  for (int i = 0; i < node->operand_count; i++) /* sizes */
    if (eddy_operand_letter(node->op, i) == 'i' && varies(s, node->operands[i])) return false;
  return !eddy_has_flag(node, EDDY_VIEW) && node->op != EDDY_OP_NONZERO && node->op != EDDY_OP_SIZE;
}

static bool is_matrix(const eddy_value *value) {
  int rank = value->type.rank;
  return value->sizes[rank - 1] != 1 && value->sizes[rank - 2] != 1;
}

static bool is_picked_among(const eddy_batcher *s, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++)
    if (eddy_variation_of(s, values[i]) == EDDY_PICKED) return true;
  return false;
}

static bool fits(survey *v, const eddy_region *region) {
  const eddy_batcher *s = v->s;
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    if (node->block_count && is_picked_among(s, node->operands, node->operand_count)) return false;
    if (eddy_goes_by_lane(s, node)) {
      if (!(node->block_count ? fits_divergent(v, primal) : fits_by_lane(v, primal))) return false;
      continue;
    }
    for (int k = 0; k < node->block_count; k++)
      if (!fits(v, primal->inner[k])) return false;
    for (int k = 0; k < 2 && (node->op == EDDY_OP_MATMUL || node->op == EDDY_OP_SOLVE); k++)
      v->shares_matrix |= varies(s, node->operands[k]) && !varies(s, node->operands[!k]) &&
                          is_matrix(node->operands[!k]);
  }
  return !is_picked_among(s, region->block->yields, region->block->yield_count);
}

/* Trips must do nothing that shows how often, or in which order, they run; nor depend on how a
   batch lies in memory. */
static bool is_contained(const eddy_batcher *s, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_has_flag(node, EDDY_OUTPUT | EDDY_TRANSFERS) || node->op == EDDY_OP_FUNCTION ||
        (eddy_has_flag(node, EDDY_WRITES) &&
         eddy_info_of(&s->analysis, node->operands[0])->group->foreign))
      return false;
    bool sees_layout = node->op == EDDY_OP_RESHAPE && eddy_is_stored(s, node->operands[0]);
    if ((sees_layout || node->op == EDDY_OP_SAME) && eddy_has_varying_operand(s, node))
      return false;
    if (node->op == EDDY_OP_SWITCH && node->attr_count) return false; /* for a later gradient */
    for (int k = 0; k < node->block_count; k++)
      if (!is_contained(s, node->blocks[k])) return false;
  }
  return true;
}

bool eddy_find_variation(eddy_batcher *s, bool *out_shares_matrix) {
  const eddy_analysis *a = &s->analysis;
  if (s->trip && eddy_block_has_op(a->top->block, EDDY_OP_FUNCTION)) return false;
  for (solver v = {s, true}; v.changed;) {
    v.changed = false;
    solve_block(&v, a->top, false);
  }
  for (int i = 0; i < a->info_count; i++) {
    const eddy_value_info *info = a->infos[i];
    bool is_outer = info->region == a->top && (!info->primal || !info->primal->position);
    if (varies(s, info->value) &&
        (info->value->type.rank == EDDY_MAX_RANK || (is_outer && !s->batches[info->value->id])))
      return false;
  }
  survey v = {.s = s};
  bool can = fits(&v, a->top);
  *out_shares_matrix = v.shares_matrix;
  /* Lanes meet each node together, so with several ways to fail a later item's might come first. */
  return can && (!s->trip || (v.ways_to_fail <= 1 && is_contained(s, a->top->block)));
}
