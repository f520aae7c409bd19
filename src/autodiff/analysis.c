/* Use, escape and alias analysis of the forward code, in one walk over it and over what follows
   it. */
#include "autodiff/analysis.h"
#include "analysis/flow.h"
#include "base/sets.h"

#include <assert.h>

/* A value that every trip, or both arms, pass on unchanged is the value itself. Staging makes many
   such, and each would otherwise hide which array a store goes to. */
static void resolve_unchanged(eddy_node *node) {
  for (int k = 0; k < eddy_arm_count(node); k++)
    EDDY_EACH_NODE (inner, node->blocks[k]) resolve_unchanged(inner);
  for (int i = 0; eddy_arm_count(node) && i < node->result_count; i++) {
    eddy_value *yielded = eddy_resolve(eddy_yielded_values(node, 0)[i]);
    if (node->op != EDDY_OP_WHILE) {
      if (yielded == eddy_resolve(eddy_yielded_values(node, 1)[i]))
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

static eddy_extent *extent_of(eddy_analysis *a, eddy_value_info *array, int axis) {
  eddy_size symbol = -1 - array->value->sizes[axis];
  eddy_extent ***axes = &a->symbols[symbol / EDDY_MAX_RANK];
  if (!*axes) *axes = EDDY_NEW(a->arena, eddy_extent *, EDDY_MAX_RANK);
  eddy_extent **known = &(*axes)[symbol % EDDY_MAX_RANK];
  if (!*known || !eddy_region_contains((*known)->array->region, array->region)) {
    *known = EDDY_NEW(a->arena, eddy_extent, 1);
    **known = (eddy_extent){array, axis, NULL};
  }
  return *known;
}

static eddy_value_info *add_info(eddy_analysis *a, eddy_value *value, eddy_region *region) {
  eddy_value_info *info = a->by_id[value->id] = EDDY_NEW(a->arena, eddy_value_info, 1);
  *info = (eddy_value_info){.value = value, .region = region, .root = info};
  info->group = EDDY_NEW(a->arena, eddy_alias_group, 1);
  info->group->at_top = region == a->top;
  info->extents = EDDY_NEW(a->arena, eddy_extent *, value->type.rank);
  for (int axis = 0; eddy_is_array(value->type) && axis < value->type.rank; axis++)
    if (value->sizes[axis] < 0) info->extents[axis] = extent_of(a, info, axis);
  EDDY_PUSH(a->arena, a->infos, a->info_count, info);
  return info;
}

static eddy_primal_op *analyze_node(eddy_analysis *a, eddy_node *node, eddy_region *region,
                                    int position);

/* A view from before the span is followed to its array, since the span may use that too. */
static eddy_value_info *analyze_outer(eddy_analysis *a, eddy_value *value, bool is_input) {
  if (a->by_id[value->id]) return a->by_id[value->id];
  eddy_region *top = a->top;
  if (!is_input && eddy_is_array(value->type) && value->node &&
      eddy_has_flag(value->node, EDDY_VIEW)) {
    eddy_primal_op *primal = analyze_node(a, value->node, top, 0);
    EDDY_PUSH(a->arena, top->primals, top->primal_count, primal);
    return a->by_id[value->id];
  }
  eddy_value_info *info = add_info(a, value, top);
  info->group->foreign = !is_input;
  return info;
}

static eddy_value_info *use(eddy_analysis *a, eddy_value *value, const eddy_region *region,
                            int position) {
  eddy_value_info *info = analyze_outer(a, eddy_resolve(value), false);
  info->uses++;
  for (eddy_value_info *each = info; each; each = each->base) {
    if (position < each->last_use) continue;
    each->last_use = position;
    each->last_loop = eddy_outermost_loop(region, each->region);
  }
  return info;
}

typedef struct {
  eddy_analysis *analysis;
  int position;
} escape;

static void record_escape(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)node;
  const escape *at = context;
  if (eddy_is_scalar(from->type) || to->forward) return;
  eddy_sets_unite(at->analysis->groups, from->id, to->id);
  for (eddy_value_info *each = eddy_info_of(at->analysis, from); each; each = each->base)
    if (!each->first_escape) each->first_escape = at->position;
}

static eddy_region *analyze_block(eddy_analysis *a, eddy_primal_op *owner, eddy_block *block) {
  eddy_region *region = EDDY_NEW(a->arena, eddy_region, 1);
  *region = (eddy_region){.block = block, .parent = owner->region, .owner = owner};
  bool is_loop = owner->node->op == EDDY_OP_WHILE;
  region->loop = is_loop ? region : owner->region->loop;
  for (int i = 0; i < block->argument_count; i++)
    add_info(a, block->arguments[i], region)->is_merged = true;
  eddy_visit_entry_flows(owner->node, record_escape, &(escape){a, owner->position});
  EDDY_EACH_NODE (node, block) {
    eddy_primal_op *primal = analyze_node(a, node, region, ++a->position);
    EDDY_PUSH(a->arena, region->primals, region->primal_count, primal);
  }
  region->end = ++a->position;
  for (int i = 0; i < block->yield_count; i++) use(a, block->yields[i], region, region->end);
  return region;
}

static void record_write(eddy_analysis *a, const eddy_primal_op *primal) {
  eddy_value_info *target = eddy_info_of(a, primal->node->operands[0]);
  if (eddy_is_list(target->value->type)) {
    target->group->items_written = true;
    return;
  }
  target->group->stored = true;
  EDDY_PUSH(a->arena, a->stores, a->store_count,
            (eddy_store){primal->position, target, primal->region, primal->node});
  for (; target; target = target->base) target->written = true;
}

static void record_result(eddy_analysis *a, eddy_primal_op *primal, int index) {
  const eddy_node *node = primal->node;
  eddy_value_info *result = add_info(a, node->results[index], primal->region);
  result->primal = primal;
  result->is_merged = eddy_has_flag(node, EDDY_BLOCKS | EDDY_TAKES);
  if (eddy_is_scalar(result->value->type)) return;
  if (eddy_has_flag(node, EDDY_VIEW | EDDY_TAKES))
    eddy_sets_unite(a->groups, result->value->id, node->operands[0]->id);
  if (eddy_has_flag(node, EDDY_VIEW)) {
    result->base = eddy_info_of(a, node->operands[0]);
    result->root = result->base->root;
  }
}

static eddy_primal_op *analyze_node(eddy_analysis *a, eddy_node *node, eddy_region *region,
                                    int position) {
  eddy_primal_op *primal = EDDY_NEW(a->arena, eddy_primal_op, 1);
  *primal = (eddy_primal_op){.node = node, .position = position, .region = region};
  bool reads_whole = eddy_has_flag(node, EDDY_EACH | EDDY_FRESH) && node->op != EDDY_OP_GATHER;
  a->holds_gradient |= node->op == EDDY_OP_SCALE && !a->top->end;
  for (int i = 0; i < node->operand_count; i++) {
    eddy_value_info *operand =
        use(a, node->operands[i] = eddy_resolve(node->operands[i]), region, position);
    operand->read_whole |= reads_whole && operand->region == region;
  }
  if (eddy_has_flag(node, EDDY_HOLDS))
    record_escape(&(escape){a, position}, node, eddy_held_item(node), node->operands[0]);
  if (eddy_has_flag(node, EDDY_WRITES)) record_write(a, primal);
  for (int k = 0; k < node->block_count; k++)
    primal->inner[k] = analyze_block(a, primal, node->blocks[k]);
  for (int i = 0; i < node->result_count; i++) record_result(a, primal, i);
  for (int i = 0; eddy_is_custom_rule(node) && i < eddy_rule_output_count(node); i++)
    eddy_info_of(a, eddy_switch_case(node)->yields[i])->lost_rule |= !eddy_rule_is_staged(node);
  int arms = eddy_is_custom_rule(node) ? eddy_rule_is_staged(node) : node->block_count;
  for (int k = 0; k < node->block_count && k < arms; k++)
    eddy_visit_exit_flows(node, k, record_escape, &(escape){a, primal->inner[k]->end});
  return primal;
}

/* Gives the members of each group one record, with all that was found of any of them. */
static void merge_groups(const eddy_analysis *a) {
  for (int i = 0; i < a->info_count; i++) {
    eddy_value_info *info = a->infos[i];
    eddy_alias_group *shared = a->by_id[eddy_sets_find(a->groups, info->value->id)]->group;
    shared->stored |= info->group->stored;
    shared->items_written |= info->group->items_written;
    shared->foreign |= info->group->foreign;
    shared->at_top |= info->group->at_top;
    info->group = shared;
  }
}

static bool lies_in(eddy_node_span span, const eddy_value *value) {
  if (value->block != span.block || !value->node) return false;
  for (const eddy_node *node = span.after; node; node = node->previous)
    if (node == value->node) return false;
  return true;
}

eddy_analysis eddy_analyze_span(const eddy_derivative *derivative) {
  eddy_node_span span = derivative->forward;
  eddy_module *module = span.block->module;
  eddy_node *first = span.after ? span.after->next : span.block->first;
  for (eddy_node *node = first; node; node = node->next) resolve_unchanged(node);
  eddy_resolve_block(span.block);

  eddy_analysis analysis = {.arena = &module->scratch, .id_count = module->value_count},
                *a = &analysis;
  a->by_id = EDDY_NEW(a->arena, eddy_value_info *, a->id_count);
  a->groups = eddy_sets_create(a->arena, a->id_count);
  a->symbols = EDDY_NEW(a->arena, eddy_extent **, a->id_count);
  eddy_region *top = a->top = EDDY_NEW(a->arena, eddy_region, 1);
  top->block = span.block;
  for (int i = 0; i < derivative->input_count; i++) {
    eddy_value *input = eddy_resolve(derivative->inputs[i]);
    if (!lies_in(span, input)) analyze_outer(a, input, true);
  }

  eddy_node *beyond = span.last ? span.last->next : NULL;
  for (eddy_node *node = first; node != beyond; node = node->next) {
    assert(node);
    if (node->op == EDDY_OP_FUNCTION) continue;
    eddy_primal_op *primal = analyze_node(a, node, top, ++a->position);
    EDDY_PUSH(a->arena, top->primals, top->primal_count, primal);
  }
  top->end = ++a->position;
  for (int i = 0; i < derivative->output_count; i++) use(a, derivative->outputs[i], top, top->end);
  for (int i = 0; i < derivative->input_count; i++)
    analyze_outer(a, eddy_resolve(derivative->inputs[i]), true)->is_input = true;
  for (eddy_node *node = beyond; node; node = node->next)
    if (node->op != EDDY_OP_FUNCTION) analyze_node(a, node, top, ++a->position);
  merge_groups(a);
  return analysis;
}

static void read_values(eddy_reads *in, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) {
    eddy_value_info *info = eddy_info_of(in->analysis, values[i]);
    bool is_new = !eddy_region_contains(in->region, info->region);
    for (int k = 0; is_new && k < in->count; k++) is_new = in->infos[k] != info;
    if (is_new) EDDY_PUSH(in->analysis->arena, in->infos, in->count, info);
  }
}

static void read_region(eddy_reads *in, const eddy_region *region) {
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_primal_op *primal = region->primals[i];
    read_values(in, primal->node->operands, primal->node->operand_count);
    for (int k = 0; k < primal->node->block_count; k++) read_region(in, primal->inner[k]);
  }
  read_values(in, region->block->yields, region->block->yield_count);
}

eddy_reads eddy_outer_reads(const eddy_analysis *analysis, const eddy_region *region) {
  eddy_reads in = {.analysis = analysis, .region = region};
  read_region(&in, region);
  return in;
}
