/* Storage planning, by escape analysis and liveness. It decides where arrays lie: packed in a list,
   copied by value, on the stack, or in counted memory. Copying is for arrays whose elements never
   change, so that nobody can tell. */
#include "analysis/flow.h"
#include "lower/plan.h"

enum { MOST_BY_VALUE = 512, MOST_COPIED_OUT = 4096 }; /* bytes */

/* 0 unless they are a constant, and can be counted. */
static int64_t bytes_of(const eddy_value *array) {
  int64_t count = eddy_constant_count(array);
  return count > 0 && count < INT32_MAX ? count * eddy_dtypes[array->type.dtype].size : 0;
}

static bool can_be_copied(const eddy_plan *plan, const eddy_value *array) {
  return bytes_of(array) && eddy_is_immutable(&plan->aliases, array) &&
         !plan->aliases.compared[eddy_group(&plan->aliases, array)];
}

/* ---- Lists ---- */

static bool suits_packing(const eddy_plan *plan, const eddy_node *node, eddy_value_plan *list) {
  int64_t index;
  const eddy_value *item = node->operands[node->operand_count - 1];
  switch (node->op) {
  case EDDY_OP_LIST_LENGTH: return true;
  case EDDY_OP_LIST_JOIN: return eddy_axis_of(node) == 0;
  case EDDY_OP_LIST_POP:
  case EDDY_OP_LIST_GET:
    item = node->results[0];
    if (node->op == EDDY_OP_LIST_POP &&
        !(eddy_constant_int(node->operands[1], &index) && index == -1))
      return false;
    if (bytes_of(item) > MOST_COPIED_OUT || plan->aliases.returned[item->id]) return false;
    break;
  case EDDY_OP_LIST_APPEND:
  case EDDY_OP_LIST_SET: break;
  default: return false;
  }
  if (!list->item) list->item = item;
  return can_be_copied(plan, item) && eddy_same_sizes(item, list->item);
}

static void plan_lists_in(eddy_plan *plan, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_LIST_NEW)
      eddy_plan_for(plan, node->results[0])->is_packed =
          eddy_is_array(eddy_item_type(node->results[0]->type));
    for (int i = 0; i < node->operand_count; i++) {
      eddy_value_plan *planned = eddy_plan_for(plan, node->operands[i]);
      planned->is_packed = planned->is_packed && i == 0 && suits_packing(plan, node, planned);
    }
    for (int i = 0; i < node->block_count; i++) plan_lists_in(plan, node->blocks[i]);
  }
  for (int i = 0; i < block->yield_count; i++)
    eddy_plan_for(plan, block->yields[i])->is_packed = false;
}

void eddy_plan_lists(eddy_plan *plan) {
  plan_lists_in(plan, plan->module->body);
  for (int id = 0; id < plan->module->value_count; id++)
    plan->values[id].is_packed &= plan->values[id].item != NULL;
}

/* ---- Arrays that pass through loops and switches ---- */

typedef struct {
  eddy_plan *plan;
  int *results;       /* by group: how many of the program's results it has; a list counts twice */
  bool *has_argument; /* by group */
  bool changed;
} storage;

/* Two results that are one array have to stay one. */
static void propose(storage *s, const eddy_value *value) {
  if (!eddy_is_array(value->type)) return;
  int group = eddy_group(&s->plan->aliases, value);
  bool is_returned = s->plan->aliases.returned[value->id];
  eddy_value_plan *planned = eddy_plan_for(s->plan, value);
  planned->by_value = can_be_copied(s->plan, value) && bytes_of(value) <= MOST_BY_VALUE &&
                      (!is_returned || s->results[group] <= 1);
  planned->has_origin = is_returned && s->has_argument[group];
}

static void propose_in(storage *s, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) propose_in(s, node->blocks[i]);
    for (int i = 0; node->block_count && i < node->result_count; i++) {
      propose(s, node->results[i]);
      if (node->op == EDDY_OP_WHILE) propose(s, eddy_loop_carried(node)[i]);
    }
  }
}

static void set(storage *s, bool *flag, bool value) {
  s->changed |= *flag != value;
  *flag = value;
}

/* A carried array that needs counted memory in every trip gains nothing from being copied. */
static void let_escape(storage *s, const eddy_value *value) {
  const eddy_value *root = eddy_root_of(value);
  eddy_value_plan *planned = eddy_plan_for(s->plan, root);
  set(s, &planned->escapes, true);
  if (!root->node) set(s, &planned->by_value, false);
}

/* Whether the generated code knows which argument a value is, if it is one. */
static bool has_known_origin(const eddy_plan *plan, const eddy_value *value) {
  const eddy_value *root = eddy_root_of(value);
  if (root->node && eddy_has_flag(root->node, EDDY_FRESH)) return true;
  return root == value &&
         (eddy_plan_for(plan, value)->by_value || (!value->node && !value->block->owner));
}

static void follow(void *context, const eddy_node *node, eddy_value *from, eddy_value *to) {
  storage *s = context;
  eddy_value_plan *source = eddy_plan_for(s->plan, from), *target = eddy_plan_for(s->plan, to);
  if (!eddy_is_array(from->type) || eddy_has_flag(node, EDDY_VIEW) || target->is_packed) return;
  if (node->op == EDDY_OP_WHILE && to->node == node) { /* the result is the carried variable */
    if (!source->by_value) set(s, &target->by_value, false);
    return;
  }
  if (node->op == EDDY_OP_CALL && !to->node && !target->escapes) return; /* it is only borrowed */
  if (target->by_value && target->has_origin && !has_known_origin(s->plan, from))
    set(s, &target->by_value, false);
  if (!target->by_value) let_escape(s, from);
}

void eddy_plan_storage(eddy_plan *plan) {
  eddy_module *module = plan->module;
  const eddy_block *body = module->body;
  storage s = {plan, EDDY_NEW(&module->scratch, int, module->value_count),
               EDDY_NEW(&module->scratch, bool, module->value_count), false};
  for (int i = 0; i < body->argument_count; i++) {
    int group = eddy_group(&plan->aliases, body->arguments[i]);
    s.has_argument[group] = true;
    s.results[group] += 2 * eddy_is_list(body->arguments[i]->type);
  }
  for (int i = 0; i < body->yield_count; i++)
    s.results[eddy_group(&plan->aliases, body->yields[i])] +=
        1 + eddy_is_list(body->yields[i]->type);
  propose_in(&s, body);
  for (int i = 0; i < body->yield_count; i++) let_escape(&s, body->yields[i]);
  do {
    s.changed = false;
    eddy_visit_flows(body, follow, &s);
  } while (s.changed);
}

/* ---- Lifetimes ---- */

static void use_at(eddy_plan *plan, const int *positions, const eddy_block *block,
                   const eddy_value *value, int when) {
  eddy_value_plan *planned = eddy_plan_for(plan, value);
  if (value->block != block) when = 2 * positions[value->block->depth] + 1;
  if (when > planned->last_use) planned->last_use = when;
}

/* What a view or a lazy array is made from lives as long as it does. */
static void find_last_uses(eddy_plan *plan, int *positions, const eddy_block *block) {
  int *position = &positions[block->depth];
  *position = 0;
  EDDY_EACH_NODE (node, block) ++*position;
  for (int i = 0; i < block->yield_count; i++)
    use_at(plan, positions, block, block->yields[i], 2 * *position + 1);
  for (const eddy_node *node = block->last; node; node = node->previous) {
    int when = 2 * --*position;
    for (int i = 0; i < node->result_count; i++)
      use_at(plan, positions, block, node->results[i], when + 1);
    for (int i = 0; i < node->block_count; i++) find_last_uses(plan, positions, node->blocks[i]);
    const eddy_value_plan *result =
        node->result_count ? eddy_plan_for(plan, node->results[0]) : NULL;
    if (result && (result->is_lazy || eddy_has_flag(node, EDDY_VIEW))) when = result->last_use;
    for (int i = 0; i < node->operand_count && node->op != EDDY_OP_SIZE; i++)
      use_at(plan, positions, block, node->operands[i], when);
  }
}

void eddy_plan_lifetimes(eddy_plan *plan) {
  find_last_uses(plan, EDDY_NEW(&plan->module->scratch, int, EDDY_MAX_NESTING + 1),
                 plan->module->body);
}
