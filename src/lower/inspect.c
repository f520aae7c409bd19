/* Lowering under an inspection (ir/inspection.h): says what each nest has become, and divides the
   code into regions for the stopwatch. A nest is one region, and so is a loop over single elements:
   a mark within either would cost more than the work, and would stop vectorisation. */
#include <inttypes.h>
#include <string.h>

#include "ir/inspection.h"
#include "ir/print.h"
#include "lower/lowering.h"

/* ---- Regions ---- */

static bool has_only_elements(const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_WHILE || eddy_has_flag(node, EDDY_TRANSFERS | EDDY_OUTPUT))
      return false;
    for (int i = 0; i < node->operand_count + node->result_count; i++) {
      eddy_type type = eddy_operand_or_result(node, i)->type;
      if (!eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE) && eddy_is_array(type) && type.rank)
        return false;
    }
    for (int k = 0; k < node->block_count; k++)
      if (!has_only_elements(node->blocks[k])) return false;
  }
  return true;
}

static bool is_element_loop(const eddy_node *node) {
  return node && node->op == EDDY_OP_WHILE && has_only_elements(eddy_loop_body(node));
}

static bool is_within_element_loop(const eddy_node *node) {
  const eddy_node *outer = node->block->owner;
  while (outer && outer->op != EDDY_OP_WHILE) outer = outer->block->owner;
  return is_element_loop(outer);
}

static int weight_of(const eddy_node *node) {
  if (!eddy_has_line(node) || eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE)) return 0;
  return node->op == EDDY_OP_MATMUL || eddy_cost_of(node) < 1 ? 1 : eddy_cost_of(node);
}

/* An arm is taken to run half of the time. */
static void add_block_to_region(const eddy_block *block, int scale) {
  EDDY_EACH_NODE (node, block) {
    eddy_add_to_region(node, scale * weight_of(node));
    for (int k = 0; k < node->block_count; k++)
      add_block_to_region(node->blocks[k], (scale + 1) / 2);
  }
}

static void mark(eddy_lir *lir, int region) {
  eddy_expr call = EDDY_CALL_OF(lir, MARK, eddy_int(lir, region));
  eddy_stmt *last = lir->open[lir->depth - 1]->last;
  if (last && last->kind == EDDY_STMT_DO && last->value->code == EDDY_IN_MARK)
    last->value = call;
  else
    eddy_do(lir, call);
}

static void mark_node(eddy_lowering *l, const eddy_node *node) {
  int region = eddy_add_region(node, 1);
  if (is_element_loop(node)) add_block_to_region(eddy_loop_body(node), 8);
  mark(l->lir, region);
}

void eddy_inspect_node(eddy_lowering *l, const eddy_node *node) {
  eddy_inspection *all = eddy_inspection_of(node);
  all->at = node;
  if ((eddy_starts_line(node) || (all->is_timed && node->op == EDDY_OP_WHILE)) &&
      !is_within_element_loop(node))
    mark_node(l, node);
}

/* ---- Nests ---- */

typedef struct {
  const eddy_node **items; /* in the order in which they were made */
  int count;
} node_set;

static int order_of(const eddy_node *node) {
  return node->result_count ? node->results[0]->id : INT32_MAX;
}

static void add_node(eddy_lowering *l, node_set *set, const eddy_node *node) {
  if (!node || !weight_of(node)) return;
  for (int i = 0; i < set->count; i++)
    if (set->items[i] == node) return;
  EDDY_PUSH(l->lir->arena, set->items, set->count, node);
  for (int i = set->count - 1; i && order_of(set->items[i - 1]) > order_of(node); i--) {
    set->items[i] = set->items[i - 1];
    set->items[i - 1] = node;
  }
}

static node_set nodes_of(eddy_lowering *l, const eddy_nest *nest) {
  node_set set = {0};
  for (int i = 0; i < nest->access_count; i++)
    if (eddy_plan_for(&l->plan, nest->accesses[i].array)->is_lazy)
      add_node(l, &set, nest->accesses[i].array->node);
  for (int i = 0; i < nest->stmt_count; i++) add_node(l, &set, nest->stmts[i].node);
  return set;
}

/* What the statements of a nest show. */
typedef struct {
  bool has_vectors, has_guards, has_loops;
  eddy_expr is_large; /* if threads may share it */
} outcome;

static void read_outcome(const eddy_stmt *stmt, outcome *out) {
  for (; stmt; stmt = stmt->next) {
    out->has_loops |= stmt->kind == EDDY_STMT_FOR;
    out->has_vectors |= stmt->kind == EDDY_STMT_FOR && !eddy_is_exactly(stmt->loop.is_vector, 0);
    out->has_guards |= stmt->kind == EDDY_STMT_GUARD;
    if (stmt->kind == EDDY_STMT_NEST && stmt->task.pieces) out->is_large = stmt->task.is_large;
    read_outcome(stmt->body.first, out);
    read_outcome(stmt->orelse.first, out);
  }
}

static void list_operations(node_set nodes, eddy_text *text) {
  for (int i = 0; i < nodes.count; i++) {
    const char *name = eddy_name_of(nodes.items[i]);
    int count = 0, first = i;
    for (int k = nodes.count; k-- > 0;)
      if (!strcmp(eddy_name_of(nodes.items[k]), name)) count++, first = k;
    if (first < i) continue;
    eddy_text_printf(text, "%s%s", i ? ", " : "", name);
    if (count > 1) eddy_text_printf(text, " (%d)", count);
  }
}

static void remark_on(eddy_lowering *l, const eddy_nest *nest, node_set nodes, outcome made) {
  const eddy_node *home = nodes.items[nodes.count - 1];
  eddy_expr count = eddy_count_of(l, nest->sizes, nest->rank);
  if (eddy_is_exactly(count, 0) || eddy_is_exactly(count, 1) || eddy_serves_rewritten_loop(home))
    return;
  eddy_text text = {.arena = l->lir->arena};
  list_operations(nodes, &text);
  eddy_text_printf(&text, made.has_loops ? " in one loop" : " unrolled");
  if (eddy_is_known(count)) eddy_text_printf(&text, " over %" PRId64 " elements", count->value);
  if (made.has_vectors && made.has_guards)
    eddy_text_printf(&text, "; scalar where rows are strided or broadcast");
  if (made.is_large && !eddy_is_known(made.is_large))
    eddy_text_printf(&text, "; on one thread where it is small");
  unsigned kinds = (nodes.count > 1 ? EDDY_KIND(FUSED) : 0) |
                   (made.has_vectors ? EDDY_KIND(VECTORISED) : EDDY_KIND(SCALAR)) |
                   (made.is_large ? EDDY_KIND(THREADED) : 0);
  eddy_add_remark(home, kinds, "%s", text.data);
  for (int i = 0; i < nodes.count; i++)
    if (!eddy_same_loc(nodes.items[i]->loc, home->loc))
      EDDY_REMARK(nodes.items[i], FUSED, "into the loop of %s", eddy_line_of(nodes.items[i], home));
}

void eddy_inspect_nest(eddy_lowering *l, const eddy_nest *nest) {
  const eddy_inspection *all = l->plan.module->inspection;
  node_set nodes = nodes_of(l, nest);
  bool is_region = all->is_timed && nodes.count && !is_within_element_loop(nodes.items[0]);
  if (is_region) {
    int region = eddy_add_region(nodes.items[0], weight_of(nodes.items[0]));
    for (int i = 1; i < nodes.count; i++)
      eddy_add_to_region(nodes.items[i], weight_of(nodes.items[i]));
    mark(l->lir, region);
  }
  const eddy_stmts *list = l->lir->open[l->lir->depth - 1];
  const eddy_stmt *before = list->last;
  eddy_lower_nest(l, nest);
  outcome made = {0};
  read_outcome(before ? before->next : list->first, &made);
  if (nodes.count) remark_on(l, nest, nodes, made);
  if (is_region) mark_node(l, all->at);
}

void eddy_inspect_allocation(const eddy_node *node, const eddy_descriptor *array) {
  eddy_size sizes[EDDY_MAX_RANK];
  for (int axis = 0; axis < array->type.rank; axis++)
    sizes[axis] = eddy_is_known(array->sizes[axis]) ? array->sizes[axis]->value : -1;
  eddy_remark_allocation(node, array->type, sizes);
}
