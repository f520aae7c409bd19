/* Activity analysis. A value is active if it is varied (it depends on an input) and useful (an
   output depends on it). Order is ignored: an array that is ever given a varied element is varied
   throughout. */
#include "analysis/flow.h"
#include "autodiff/rules.h"
#include "base/sets.h"

typedef struct {
  int from, to; /* ids of values */
} edge;

/* The code of a function with a custom rule is the rule's block, which gave these edges. */
typedef struct {
  const eddy_primal_op *primal;
  int first_edge, end;
} custom_rule;

typedef struct {
  eddy_analysis *analysis;
  int *classes; /* union-find, by value: those that are active together */
  edge *edges;
  int edge_count;
  custom_rule *rules;
  int rule_count;
} graph;

static void add_edge(graph *g, const eddy_value *from, const eddy_value *to) {
  EDDY_PUSH(g->analysis->arena, g->edges, g->edge_count, (edge){from->id, to->id});
}

static void depend(graph *g, eddy_value_info *from, eddy_value_info *to) {
  if (eddy_is_float(from->value->type) && eddy_is_float(to->value->type) && !to->value->forward)
    add_edge(g, from->value, to->value);
}

/* Lists, and arrays that go by reference, need a shadow wherever they may go. */
static void flow(graph *g, eddy_value_info *from, eddy_value_info *to) {
  bool lists = eddy_is_list(from->value->type) && eddy_is_list(to->value->type);
  if (!to->value->forward && (lists || eddy_by_reference(from)))
    eddy_sets_unite(g->classes, from->value->id, to->value->id);
  else
    depend(g, from, to);
}

static void link_region(graph *g, const eddy_region *region);

static void link_flow(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)node;
  graph *g = context;
  flow(g, eddy_info_of(g->analysis, from), eddy_info_of(g->analysis, to));
}

static void link_control(graph *g, const eddy_primal_op *primal) {
  eddy_visit_entry_flows(primal->node, link_flow, g);
  for (int k = 0; k < primal->node->block_count; k++) {
    link_region(g, primal->inner[k]);
    eddy_visit_exit_flows(primal->node, k, link_flow, g);
  }
}

/* The nodes of one callback are joined by their first operand. */
static void link_callback(graph *g, const eddy_node *node) {
  for (int i = 1; i < node->operand_count; i++) add_edge(g, node->operands[i], node->operands[0]);
  if (eddy_is_float(node->results[0]->type)) add_edge(g, node->operands[0], node->results[0]);
}

static void link_rule(graph *g, const eddy_primal_op *primal, int first_edge) {
  const eddy_node *node = primal->node;
  EDDY_PUSH(g->analysis->arena, g->rules, g->rule_count,
            (custom_rule){primal, first_edge, g->edge_count});
  int outputs = eddy_rule_is_staged(node) ? eddy_rule_output_count(node) : 0;
  for (int k = 0; k < outputs; k++)
    for (int i = outputs; i < node->result_count; i++)
      add_edge(g, eddy_switch_case(node)->yields[i], node->results[k]);
}

static void link_primal(graph *g, const eddy_primal_op *primal) {
  const eddy_analysis *a = g->analysis;
  const eddy_node *node = primal->node;
  if (node->block_count) link_control(g, primal);
  if (node->block_count || !node->operand_count) return;
  eddy_value_info *first = eddy_info_of(a, node->operands[0]);
  eddy_value_info *result = node->result_count ? eddy_info_of(a, node->results[0]) : NULL;
  if (node->op == EDDY_OP_CALLBACK) {
    link_callback(g, node);
  } else if (eddy_has_flag(node, EDDY_HOLDS)) {
    flow(g, eddy_info_of(a, eddy_held_item(node)), first);
  } else if (!result) {
    if (eddy_has_flag(node, EDDY_WRITES))
      depend(g, eddy_info_of(a, node->operands[1]), eddy_shadow_root(first));
  } else if (eddy_has_flag(node, EDDY_TAKES) || result->link != EDDY_OWN) {
    flow(g, first, result);
  } else {
    for (int i = 0; i < node->operand_count; i++)
      for (int k = 0; k < node->result_count && eddy_passes_gradient(node, i); k++)
        depend(g, eddy_info_of(a, node->operands[i]), eddy_info_of(a, node->results[k]));
  }
}

static void link_region(graph *g, const eddy_region *region) {
  int first_edge = g->edge_count;
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_primal_op *primal = region->primals[i];
    if (eddy_is_custom_rule(primal->node))
      link_rule(g, primal, first_edge);
    else if (!eddy_cancels_out(g->analysis, region, i))
      link_primal(g, primal);
  }
}

static bool *flag_of(const graph *g, bool *flags, int id) {
  return &flags[eddy_sets_find(g->classes, id)];
}

static bool spread(const graph *g, bool *flags, int from, int to) {
  if (!*flag_of(g, flags, from) || *flag_of(g, flags, to)) return false;
  return *flag_of(g, flags, to) = true;
}

/* Edges are in the order of the text, so only loops and stores take further sweeps. */
static void spread_all(const graph *g, bool *varied, bool *useful) {
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = 0; i < g->edge_count; i++) {
      edge ahead = g->edges[i], back = g->edges[g->edge_count - 1 - i];
      changed |= spread(g, varied, ahead.from, ahead.to);
      changed |= spread(g, useful, back.to, back.from);
    }
  }
}

/* Whether the rule's outputs depend on a varied value from outside, other than by its arguments. */
static bool reads_past_arguments(const graph *g, const custom_rule *rule, bool *reached) {
  const eddy_analysis *a = g->analysis;
  const eddy_node *node = rule->primal->node;
  eddy_value *const *yields = eddy_switch_case(node)->yields;
  int start = 0; /* of the function's own code */
  bool reads = false;
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value_info *info = eddy_info_of(a, yields[i]);
    if (i < eddy_rule_output_count(node)) {
      *flag_of(g, reached, yields[i]->id) = true;
      reads |= info->varied && !eddy_region_contains(rule->primal->region, info->root->region);
    } else if (info->primal && info->primal->position > start) {
      start = info->primal->position;
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (int i = rule->end; i-- > rule->first_edge;) {
      const eddy_value_info *from = a->by_id[g->edges[i].from], *to = a->by_id[g->edges[i].to];
      if (!*flag_of(g, reached, to->value->id) || (to->primal && to->primal->position <= start))
        continue;
      reads |= from->varied && !eddy_region_contains(rule->primal->region, from->root->region);
      changed |= spread(g, reached, to->value->id, from->value->id);
    }
  }
  return reads;
}

static bool stores_outside(const eddy_analysis *a, const eddy_region *region,
                           const eddy_region *function) {
  for (int i = 0; i < a->store_count; i++) {
    const eddy_value_info *root = a->stores[i].target->root;
    if (eddy_region_contains(region, a->stores[i].region) &&
        (root->is_merged ? root->group->foreign : !eddy_region_contains(function, root->region)))
      return true;
  }
  return false;
}

static const char *fault_in_rule(const graph *g, const custom_rule *rule) {
  const eddy_analysis *a = g->analysis;
  const eddy_node *node = rule->primal->node;
  eddy_value *const *yields = eddy_switch_case(node)->yields;
  bool is_staged = eddy_rule_is_staged(node), is_varied = false, is_useful = false;
  for (int i = 0; i < node->result_count; i++) {
    const eddy_value_info *info = eddy_info_of(a, yields[i]);
    bool is_output = i < eddy_rule_output_count(node);
    is_varied |= info->varied;
    is_useful |= is_output && (is_staged ? eddy_info_of(a, node->results[i]) : info->root)->useful;
    for (int k = 0; is_staged && k < i; k++)
      if (info->group->stored && (!is_output || info->group == eddy_info_of(a, yields[k])->group))
        return "an argument of a function with a custom rule is stored to, or a result that shares "
               "memory with one or with another result; copy it first";
  }
  if (is_useful && is_varied && stores_outside(a, rule->primal->inner[1], rule->primal->region))
    return "the bwd of a custom rule draws from a generator, or stores to an array, that is older "
           "than the call; use eddy.callback";
  if (is_useful && is_varied && !is_staged)
    return "this call was compiled without its custom rule, since no derivative was being taken; "
           "differentiate the function itself, and not a Program or a pullback made from it";
  if (is_useful && is_varied &&
      reads_past_arguments(g, rule, EDDY_NEW(a->arena, bool, a->id_count)))
    return "a function with a custom rule reads a differentiated value that is no argument of the "
           "rule; pass it as one, or through eddy.stop_gradient";
  return NULL;
}

static bool has_rule(const eddy_region *region) {
  for (int i = 0; i < region->primal_count; i++) {
    const eddy_node *node = region->primals[i]->node;
    if (eddy_is_custom_rule(node) && eddy_rule_is_staged(node)) return true;
  }
  return false;
}

static eddy_status check_primal(const eddy_analysis *a, const eddy_primal_op *primal,
                                bool is_under_rule) {
  const eddy_node *node = primal->node;
  const eddy_value_info *result = node->result_count ? eddy_info_of(a, node->results[0]) : NULL;
  bool stops = node->op == EDDY_OP_STOP_GRADIENT;
  if (result && result->outdated && (stops ? eddy_is_active(result->base) : primal->active))
    return eddy_fail(EDDY_UNSUPPORTED, node->loc,
                     "eddy cannot differentiate a view made by %s while its memory is stored to; "
                     "take a copy of the view",
                     eddy_ops[node->op].name);
  /* Even without a result, since the host may hand the value back later. */
  if (node->op == EDDY_OP_CALLBACK && eddy_info_of(a, node->operands[0])->varied &&
      (primal->active || !is_under_rule))
    return eddy_fail(EDDY_UNSUPPORTED, node->loc,
                     "eddy cannot differentiate through a callback; give it a rule with "
                     "eddy.custom_vjp, pass its arguments through eddy.stop_gradient, or call it "
                     "outside the differentiated function");
  for (int i = 0; primal->active && i < node->operand_count; i++)
    if (eddy_is_active(eddy_info_of(a, node->operands[i]))) EDDY_TRY(eddy_check_rule(node, i));
  return EDDY_OK;
}

static eddy_status mark_primals(const eddy_analysis *a, const eddy_region *region,
                                bool is_under_rule) {
  is_under_rule |= has_rule(region);
  for (int i = 0; i < region->primal_count; i++) {
    eddy_primal_op *primal = region->primals[i];
    const eddy_node *node = primal->node;
    for (int k = 0; k < node->block_count && !eddy_is_custom_rule(node); k++)
      EDDY_TRY(mark_primals(a, primal->inner[k], is_under_rule));
    for (int k = 0; k < node->result_count; k++)
      primal->active |= eddy_is_active(eddy_info_of(a, node->results[k]));
    if (eddy_has_flag(node, EDDY_WRITES))
      primal->active |= eddy_is_active(eddy_shadow_root(eddy_info_of(a, node->operands[0])));
    if (region->owner) region->owner->active |= primal->active;
    EDDY_TRY(check_primal(a, primal, is_under_rule));
  }
  return EDDY_OK;
}

eddy_status eddy_find_activity(eddy_analysis *analysis, const eddy_derivative *derivative) {
  graph g = {.analysis = analysis,
             .classes = eddy_sets_create(analysis->arena, analysis->id_count)};
  bool *varied = EDDY_NEW(analysis->arena, bool, analysis->id_count);
  bool *useful = EDDY_NEW(analysis->arena, bool, analysis->id_count);
  link_region(&g, analysis->top);
  for (int i = 0; i < derivative->input_count; i++)
    *flag_of(&g, varied, eddy_resolve(derivative->inputs[i])->id) = true;
  for (int i = 0; i < derivative->output_count; i++)
    if (eddy_is_float(derivative->outputs[i]->type))
      *flag_of(&g, useful, eddy_resolve(derivative->outputs[i])->id) = true;
  spread_all(&g, varied, useful);
  for (int i = 0; i < analysis->info_count; i++) {
    eddy_value_info *info = analysis->infos[i];
    info->varied = *flag_of(&g, varied, info->value->id);
    info->useful = *flag_of(&g, useful, info->value->id);
  }
  EDDY_TRY(mark_primals(analysis, analysis->top, false));
  for (int i = 0; i < g.rule_count; i++) {
    const char *fault = fault_in_rule(&g, &g.rules[i]);
    if (fault) return eddy_fail(EDDY_UNSUPPORTED, g.rules[i].primal->node->loc, "%s", fault);
  }
  return EDDY_OK;
}
