/* Loop fusion: consecutive nodes of one shape join one nest. Two of its statements may touch the
   same memory only at the same index, so their order within each trip is all that counts. */
#include "lower/lowering.h"

enum { MOST_NEST_COST = 400 };

typedef struct {
  eddy_access *accesses;
  int count;
} access_list;

static void add_reads(eddy_lowering *l, access_list *list, const eddy_value *value, bool in_step);

/* A lazy array is listed too, so that it is looked into only once. */
static void add_operand_reads(eddy_lowering *l, access_list *list, const eddy_node *node,
                              bool in_step) {
  const eddy_descriptor *result = eddy_descriptor_of(l, node->results[0]);
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_descriptor *operand = eddy_input(l, node, i);
    if (!eddy_is_array(operand->type)) continue;
    bool same = in_step && eddy_reads_in_step(node, i);
    for (int axis = 0; same && axis < operand->type.rank; axis++)
      same = eddy_same_size(operand->sizes[axis], result->sizes[axis]);
    add_reads(l, list, node->operands[i], same);
  }
}

static void add_reads(eddy_lowering *l, access_list *list, const eddy_value *value, bool in_step) {
  if (!eddy_is_array(value->type)) return;
  for (int i = 0; i < list->count; i++)
    if (list->accesses[i].array == value && list->accesses[i].in_step == in_step) return;
  EDDY_PUSH(l->lir->arena, list->accesses, list->count, (eddy_access){value, in_step, false});
  if (eddy_plan_for(&l->plan, value)->is_lazy) add_operand_reads(l, list, value->node, in_step);
}

static bool share_memory(const eddy_lowering *l, const eddy_value *a, const eddy_value *b) {
  const eddy_aliases *aliases = &l->plan.aliases;
  if (eddy_is_list(a->type) || eddy_is_list(b->type)) return a == b; /* a packed one */
  if (eddy_is_immutable(aliases, a)) return eddy_root_of(a) == eddy_root_of(b);
  return eddy_may_overlap(&l->plan.aliases, a, b);
}

static bool conflicts(const eddy_lowering *l, const access_list *list) {
  for (int i = 0; i < list->count; i++) {
    for (int k = 0; k < l->pending.access_count; k++) {
      eddy_access a = list->accesses[i], b = l->pending.accesses[k];
      if ((a.writes || b.writes) && share_memory(l, a.array, b.array) &&
          !(a.in_step && b.in_step && eddy_are_aligned(a.array, b.array)))
        return true;
    }
  }
  return false;
}

static bool have_same_sizes(const eddy_expr *a, const eddy_expr *b, int rank) {
  for (int axis = 0; axis < rank; axis++)
    if (!eddy_same_size(a[axis], b[axis])) return false;
  return true;
}

static int cost_of(const eddy_lowering *l, eddy_nest_stmt stmt) {
  const eddy_value_plan *planned = eddy_plan_for(&l->plan, stmt.source);
  return 1 + (planned->is_lazy || stmt.kind == EDDY_NEST_COMPUTE ? planned->cost : 0) +
         4 * (stmt.kind == EDDY_NEST_ARGREDUCE);
}

typedef enum { ANY, GATHERS, ALONE } company;

static company company_of(eddy_nest_stmt stmt) {
  if (stmt.kind != EDDY_NEST_COMPUTE) return stmt.kind == EDDY_NEST_SCATTER ? ALONE : ANY;
  return eddy_runs_alone(stmt.node) ? ALONE : eddy_gathers_elements(stmt.node) ? GATHERS : ANY;
}

static bool can_join(const eddy_lowering *l, eddy_nest_stmt stmt, const eddy_expr *sizes, int rank,
                     int64_t reduced) {
  const eddy_nest *nest = &l->pending;
  return nest->stmt_count < EDDY_MOST_NEST_STMTS && company_of(stmt) != ALONE &&
         company_of(stmt) == company_of(nest->stmts[0]) && nest->rank == rank &&
         have_same_sizes(nest->sizes, sizes, rank) &&
         (nest->reduced < 0 || reduced < 0 || nest->reduced == reduced) &&
         nest->cost + cost_of(l, stmt) <= MOST_NEST_COST;
}

void eddy_make_room(eddy_lowering *l, eddy_nest_stmt stmt, const eddy_expr *sizes, int rank,
                    int64_t reduced, eddy_access written) {
  eddy_nest *nest = &l->pending;
  const eddy_descriptor *source = eddy_descriptor_of(l, stmt.source);
  access_list list = {0};
  if (stmt.kind == EDDY_NEST_COMPUTE)
    add_operand_reads(l, &list, stmt.node, true);
  else if (eddy_is_array(source->type))
    add_reads(l, &list, stmt.source, have_same_sizes(source->sizes, sizes, rank));
  if (stmt.mask)
    add_reads(l, &list, stmt.mask,
              have_same_sizes(eddy_descriptor_of(l, stmt.mask)->sizes, sizes, rank));
  if (written.array) EDDY_PUSH(l->lir->arena, list.accesses, list.count, written);

  if (nest->stmt_count && (!can_join(l, stmt, sizes, rank, reduced) || conflicts(l, &list)))
    eddy_flush(l);
  if (!nest->stmt_count) *nest = (eddy_nest){.rank = rank, .sizes = sizes, .reduced = -1};
  if (reduced >= 0) nest->reduced = reduced;
  for (int i = 0; i < list.count; i++)
    EDDY_PUSH(l->lir->arena, nest->accesses, nest->access_count, list.accesses[i]);
}

void eddy_add_to_nest(eddy_lowering *l, eddy_nest_stmt stmt) {
  eddy_nest *nest = &l->pending;
  const eddy_nest_stmt *last = &nest->stmts[nest->stmt_count ? nest->stmt_count - 1 : 0];
  stmt.borrows = nest->stmt_count && stmt.kind == EDDY_NEST_REDUCE &&
                 last->kind == EDDY_NEST_ARGREDUCE && last->source == stmt.source &&
                 eddy_combiner_of(last->node) == eddy_combiner_of(stmt.node);
  nest->stmts[nest->stmt_count++] = stmt;
  nest->cost += cost_of(l, stmt);
  nest->has_store |= stmt.node && eddy_has_flag(stmt.node, EDDY_WRITES);
}

void eddy_copy_into(eddy_lowering *l, const eddy_value *source, eddy_descriptor target,
                    eddy_access written) {
  eddy_nest_stmt stmt = {EDDY_NEST_WRITE, .source = source, .target = target};
  eddy_make_room(l, stmt, target.sizes, target.type.rank, -1, written);
  eddy_add_to_nest(l, stmt);
}

void eddy_copy_from_aside(eddy_lowering *l, const eddy_value *source, eddy_descriptor aside,
                          eddy_descriptor target) {
  eddy_descriptor *descriptor = eddy_descriptor_of(l, source), original = *descriptor;
  aside.is_owner = original.is_owner;
  *descriptor = aside;
  eddy_copy_into(l, source, target, (eddy_access){0});
  eddy_flush(l);
  *descriptor = original;
}

bool eddy_nest_writes(const eddy_lowering *l, const eddy_nest *nest, const eddy_value *array) {
  for (int i = 0; i < nest->access_count; i++)
    if (nest->accesses[i].writes && share_memory(l, nest->accesses[i].array, array)) return true;
  return false;
}

void eddy_flush_for(eddy_lowering *l, const eddy_value *array) {
  access_list list = {0};
  add_reads(l, &list, array, false);
  if (conflicts(l, &list)) eddy_flush(l);
}

void eddy_flush(eddy_lowering *l) {
  if (!l->pending.stmt_count) return;
  eddy_nest nest = l->pending;
  l->pending = (eddy_nest){0};
  (l->plan.module->inspection ? eddy_inspect_nest : eddy_lower_nest)(l, &nest);
  eddy_release_dead(l, 2 * l->block->position);
}
