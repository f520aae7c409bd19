/* Layout assignment. New arrays are in C order, while NumPy's follow their operands. That shows
   only where a reshape either views or copies, and something is then stored, compared or returned
   twice; and where a store rereads what it has written. There, and only there, results are given
   NumPy's order. This runs first, since it is no optimisation. */
#include "analysis/layout.h"
#include "passes/stages.h"

typedef struct {
  eddy_aliases aliases;
  bool *matters; /* by group */
  int *uses;
  bool changed;
} ordering;

static void mark(ordering *o, const eddy_value *array) {
  bool *matters = &o->matters[eddy_group(&o->aliases, array)];
  o->changed |= !*matters;
  *matters = true;
}

/* The caller could store to one result, and look at another. */
static bool may_leave_twice(const ordering *o, const eddy_value *array) {
  const eddy_block *body = array->block->module->body;
  int count = 0;
  for (int i = 0; i < body->yield_count && o->aliases.returned[array->id]; i++)
    if (eddy_group(&o->aliases, body->yields[i]) == eddy_group(&o->aliases, array))
      count += 1 + eddy_is_list(body->yields[i]->type);
  return count > 1;
}

/* Whether all that uses a reshape just reads it, before anything is stored: as `x[mask]` does. */
static bool is_read_at_once(const ordering *o, const eddy_node *reshape) {
  enum { LOOK_AHEAD = 16 };
  int left = o->uses[reshape->results[0]->id];
  const eddy_node *node = reshape->next;
  for (int i = 0; left && node && eddy_is_pure(node) && i < LOOK_AHEAD; i++, node = node->next)
    left -=
        (node->op == EDDY_OP_GATHER || node->op == EDDY_OP_NONZERO || node->op == EDDY_OP_SIZE) &&
        node->operands[0] == reshape->results[0];
  return !left;
}

static void find_groups(ordering *o, const eddy_block *block) {
  for (const eddy_node *node = block->last; node; node = node->previous) {
    for (int i = 0; i < node->block_count; i++) find_groups(o, node->blocks[i]);
    if (node->op == EDDY_OP_RESHAPE && !is_read_at_once(o, node) &&
        (!eddy_is_immutable(&o->aliases, node->operands[0]) ||
         may_leave_twice(o, node->operands[0]) ||
         o->aliases.compared[eddy_group(&o->aliases, node->operands[0])]))
      mark(o, node->operands[0]);
    if (eddy_may_reread(node) &&
        eddy_group(&o->aliases, node->operands[0]) == eddy_group(&o->aliases, node->operands[1]))
      mark(o, node->operands[0]);
    if (!eddy_follows_operands(node) || !o->matters[eddy_group(&o->aliases, node->results[0])])
      continue;
    for (int i = 0; i < node->operand_count; i++)
      if (eddy_is_array(node->operands[i]->type)) mark(o, node->operands[i]);
  }
}

static void give_order(eddy_node *node) {
  eddy_builder b = eddy_builder_before(node);
  eddy_value **operands = EDDY_NEW(&b.module->scratch, eddy_value *, node->operand_count + 1);
  eddy_value *result = node->results[0];
  operands[0] = eddy_result(eddy_build(&b, &(eddy_spec){.op = node->op,
                                                        .operands = node->operands,
                                                        .operand_count = node->operand_count,
                                                        .attrs = node->attrs,
                                                        .attr_count = node->attr_count,
                                                        .type = result->type}));
  /* A reduction's result has its operand's rank while it is ordered. */
  int64_t dropped = eddy_reduced_axes(node);
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++)
    if (dropped >> axis & 1)
      operands[0] = EDDY_EMIT(&b, EXPAND, EDDY_OPERANDS(operands[0]), EDDY_ATTRS(axis));
  int count = 1;
  for (int i = 0; i < node->operand_count; i++)
    if (eddy_is_array(node->operands[i]->type)) operands[count++] = node->operands[i];
  eddy_value *ordered = EDDY_EMIT(&b, ORDER_LIKE, .operands = operands, .operand_count = count);
  for (int axis = EDDY_MAX_RANK - 1; axis >= 0; axis--)
    if (dropped >> axis & 1)
      ordered =
          EDDY_EMIT(&b, PICK, EDDY_OPERANDS(ordered, eddy_build_int(&b, 0)), EDDY_ATTRS(axis));
  if (ordered) eddy_replace(result, ordered);
  eddy_status_destroy(b.status);
}

/* Whether an array is new each time that the node runs, and nothing else sees it. */
static bool is_made_for(const ordering *o, const eddy_value *array, const eddy_node *node) {
  return array->node && eddy_has_flag(array->node, EDDY_FRESH) && array->block == node->block &&
         o->uses[array->id] == 1;
}

static void settle_orders(ordering *o, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) settle_orders(o, node->blocks[i]);
    if (!eddy_follows_operands(node)) continue;
    bool matters = o->matters[eddy_group(&o->aliases, node->results[0])];
    if (matters == (node->op == EDDY_OP_ORDER_LIKE)) continue;
    if (matters) {
      give_order(node);
    } else if (is_made_for(o, node->operands[0], node)) {
      eddy_replace(node->results[0], node->operands[0]);
    } else {
      node->op = EDDY_OP_COPY;
      node->operand_count = 1;
    }
    o->changed = true;
  }
}

bool eddy_keep_memory_order(eddy_module *module) {
  ordering o = {.aliases = eddy_find_aliases(module),
                .matters = EDDY_NEW(&module->scratch, bool, module->value_count),
                .uses = eddy_count_uses(module)};
  do {
    o.changed = false;
    find_groups(&o, module->body);
  } while (o.changed);
  settle_orders(&o, module->body);
  eddy_resolve_block(module->body);
  return o.changed;
}
