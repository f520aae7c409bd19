/* Destination passing for collected results. A list that gets one item of a known shape on each
   trip of a counted loop, and is then stacked, becomes an array with a row for each trip. The trips
   no longer depend on one another through it, so threads and lanes can take them. */
#include "passes/trips.h"

enum { MOST_FIXED_TRIPS = 1 << 24 };

typedef struct {
  eddy_aliases aliases;
  const int *uses;
  bool changed;
} pass;

/* Memory is asked for before any trip could fail, so the count must not be fanciful. */
static bool is_modest(const eddy_value *count) {
  int64_t known;
  if (eddy_constant_int(count, &known)) return known <= MOST_FIXED_TRIPS;
  const eddy_node *node = count->node;
  if (node && (node->op == EDDY_OP_CAST || node->op == EDDY_OP_MAXIMUM))
    return is_modest(node->operands[0]) && is_modest(node->operands[node->operand_count - 1]);
  return node && (node->op == EDDY_OP_SIZE || node->op == EDDY_OP_LIST_LENGTH);
}

static bool may_be_independent(const eddy_node *loop) {
  for (int i = 0; i < loop->result_count; i++)
    if (eddy_total_of(loop, i) == EDDY_OP_COUNT) return false;
  return eddy_is_counted(loop) && is_modest(eddy_loop_limit(loop));
}

static bool has_size(const eddy_value *value, eddy_size size, int *out_axis) {
  for (*out_axis = 0; eddy_is_array(value->type) && *out_axis < value->type.rank; ++*out_axis)
    if (value->sizes[*out_axis] == size) return true;
  return false;
}

/* NULL unless an array from outside the loop, which its body uses, has that size. */
static eddy_value *outer_size(eddy_builder *b, const eddy_block *body, eddy_size size) {
  if (size >= 0) return eddy_build_int(b, size);
  int axis;
  EDDY_EACH_NODE (node, body)
    for (int i = 0; i < node->operand_count; i++)
      if (node->operands[i]->block != body && has_size(node->operands[i], size, &axis))
        return eddy_length_of(b, eddy_resolve(node->operands[i]), axis);
  return NULL;
}

static eddy_node *stacking_of(const eddy_node *loop, const eddy_value *list) {
  for (eddy_node *node = loop->next; node; node = node->next)
    if (node->operand_count && node->operands[0] == list)
      return node->op == EDDY_OP_LIST_COPY || node->op == EDDY_OP_LIST_DRAIN ||
                     (node->op == EDDY_OP_LIST_JOIN && eddy_stacks(node) && !eddy_axis_of(node))
                 ? node
                 : NULL;
  return NULL;
}

static void collect(pass *s, eddy_node *loop, eddy_node *append) {
  eddy_value *list = append->operands[0], *item = eddy_held_item(append);
  if (!eddy_is_op(list, EDDY_OP_LIST_NEW) || list->block != loop->block || list->type.depth > 1 ||
      s->uses[list->id] != 2 || !eddy_is_immutable(&s->aliases, item))
    return;
  eddy_node *stacking = stacking_of(loop, list);
  if (!stacking) return;
  eddy_builder builder = eddy_builder_before(loop), *b = &builder;
  eddy_value *sizes[EDDY_MAX_RANK + 1];
  for (int axis = 0; axis < item->type.rank; axis++)
    if (!(sizes[axis + 1] = outer_size(b, append->block, item->sizes[axis]))) return;
  sizes[0] = eddy_build_trip_count(b, loop);
  eddy_value *zero = eddy_build_placeholder(b, eddy_scalar_type(item->type.dtype));
  eddy_value *rows = eddy_shaped(b, EDDY_OP_FULL, zero, sizes, item->type.rank + 1);
  eddy_move(b, (eddy_cursor){append->block, append});
  EDDY_EMIT(b, STORE, EDDY_OPERANDS(eddy_pick_at(b, rows, 0, eddy_loop_trip(loop)), item));
  eddy_move(b, (eddy_cursor){stacking->block, stacking});
  b->loc = stacking->loc;
  if (stacking->op == EDDY_OP_LIST_JOIN)
    eddy_build_check(b, eddy_build_pair(b, EDDY_OP_GREATER, sizes[0], eddy_build_int(b, 0)),
                     "ValueError:need at least one array to stack", NULL);
  eddy_status_destroy(b->status); /* the list is then still there */
  if (b->status) return;
  eddy_replace(stacking->results[0], rows);
  eddy_node_unlink(stacking);
  eddy_node_unlink(append);
  s->changed = true;
}

static void collect_in(pass *s, const eddy_block *block) {
  for (eddy_node *node = block->first; node; node = node->next) {
    for (int k = 0; k < node->block_count; k++) collect_in(s, node->blocks[k]);
    if (node->op != EDDY_OP_WHILE || !may_be_independent(node)) continue;
    EDDY_EACH_NODE (inner, eddy_loop_body(node))
      if (inner->op == EDDY_OP_LIST_APPEND) collect(s, node, inner);
  }
}

bool eddy_collect_in_place(eddy_module *module, const eddy_machine *machine) {
  (void)machine;
  pass s = {eddy_find_aliases(module), eddy_count_uses(module), false};
  collect_in(&s, module->body);
  eddy_resolve_block(module->body);
  return s.changed;
}
