/* Gathers consecutive nodes of one shape into one loop nest. Two members may touch the same memory
   only if they do so at the same index, so the order of members within each trip is all that
   counts.
 */
#include "codegen/emit.h"

enum { MOST_NEST_COST = 400 };

typedef struct {
  eddy_access *accesses;
  int count;
} access_list;

static void add_reads(eddy_generator *g, access_list *list, const eddy_value *value, bool in_step);

/* A lazy array is listed too, so that it is looked into only once. */
static void add_operand_reads(eddy_generator *g, access_list *list, const eddy_node *node,
                              bool in_step) {
  const eddy_place *result = eddy_place_of(g, node->results[0]);
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_place *operand = eddy_place_of(g, node->operands[i]);
    if (!eddy_is_array(operand->type)) continue;
    bool same = in_step && eddy_reads_in_step(node, i);
    for (int axis = 0; same && axis < operand->type.rank; axis++)
      same = eddy_c_same(operand->sizes[axis], result->sizes[axis]);
    add_reads(g, list, node->operands[i], same);
  }
}

static void add_reads(eddy_generator *g, access_list *list, const eddy_value *value, bool in_step) {
  if (!eddy_is_array(value->type)) return;
  for (int i = 0; i < list->count; i++)
    if (list->accesses[i].array == value && list->accesses[i].in_step == in_step) return;
  EDDY_PUSH(g->w.arena, list->accesses, list->count, (eddy_access){value, in_step, false});
  if (eddy_choice_for(&g->plan, value)->is_lazy) add_operand_reads(g, list, value->node, in_step);
}

static bool share_memory(const eddy_generator *g, const eddy_value *a, const eddy_value *b) {
  const eddy_aliases *aliases = &g->plan.aliases;
  if (eddy_is_list(a->type) || eddy_is_list(b->type)) return a == b; /* a packed one */
  if (eddy_is_immutable(aliases, a)) return eddy_root_of(a) == eddy_root_of(b);
  return eddy_may_overlap(&g->plan.aliases, a, b);
}

static bool conflicts(const eddy_generator *g, const access_list *list) {
  for (int i = 0; i < list->count; i++) {
    for (int k = 0; k < g->nest.access_count; k++) {
      eddy_access a = list->accesses[i], b = g->nest.accesses[k];
      if ((a.writes || b.writes) && share_memory(g, a.array, b.array) &&
          !(a.in_step && b.in_step && eddy_are_aligned(a.array, b.array)))
        return true;
    }
  }
  return false;
}

static bool have_same_sizes(const eddy_term *a, const eddy_term *b, int rank) {
  for (int axis = 0; axis < rank; axis++)
    if (!eddy_c_same(a[axis], b[axis])) return false;
  return true;
}

static int cost_of(const eddy_generator *g, eddy_member member) {
  const eddy_choice *choice = eddy_choice_for(&g->plan, member.source);
  return 1 + (choice->is_lazy || member.duty == EDDY_COMPUTE ? choice->cost : 0) +
         4 * (member.duty == EDDY_SEARCH);
}

typedef enum { ANY, GATHERS, ALONE } company;

static company company_of(eddy_member member) {
  if (member.duty != EDDY_COMPUTE) return member.duty == EDDY_SCATTER ? ALONE : ANY;
  return eddy_runs_alone(member.node) ? ALONE : eddy_gathers_elements(member.node) ? GATHERS : ANY;
}

static bool can_join(const eddy_generator *g, eddy_member member, const eddy_term *sizes, int rank,
                     int64_t reduced) {
  const eddy_nest *nest = &g->nest;
  return nest->member_count < EDDY_MOST_MEMBERS && company_of(member) != ALONE &&
         company_of(member) == company_of(nest->members[0]) && nest->rank == rank &&
         have_same_sizes(nest->sizes, sizes, rank) &&
         (nest->reduced < 0 || reduced < 0 || nest->reduced == reduced) &&
         nest->cost + cost_of(g, member) <= MOST_NEST_COST;
}

void eddy_make_room(eddy_generator *g, eddy_member member, const eddy_term *sizes, int rank,
                    int64_t reduced, eddy_access written) {
  eddy_nest *nest = &g->nest;
  const eddy_place *source = eddy_place_of(g, member.source);
  access_list list = {0};
  if (member.duty == EDDY_COMPUTE)
    add_operand_reads(g, &list, member.node, true);
  else if (eddy_is_array(source->type))
    add_reads(g, &list, member.source, have_same_sizes(source->sizes, sizes, rank));
  if (member.mask)
    add_reads(g, &list, member.mask,
              have_same_sizes(eddy_place_of(g, member.mask)->sizes, sizes, rank));
  if (written.array) EDDY_PUSH(g->w.arena, list.accesses, list.count, written);

  if (nest->member_count && (!can_join(g, member, sizes, rank, reduced) || conflicts(g, &list)))
    eddy_flush(g);
  if (!nest->member_count) *nest = (eddy_nest){.rank = rank, .sizes = sizes, .reduced = -1};
  if (reduced >= 0) nest->reduced = reduced;
  for (int i = 0; i < list.count; i++)
    EDDY_PUSH(g->w.arena, nest->accesses, nest->access_count, list.accesses[i]);
}

void eddy_add_member(eddy_generator *g, eddy_member member) {
  eddy_nest *nest = &g->nest;
  const eddy_member *last = &nest->members[nest->member_count ? nest->member_count - 1 : 0];
  member.follows = nest->member_count && member.duty == EDDY_REDUCE && last->duty == EDDY_SEARCH &&
                   last->source == member.source && last->node->attrs[0] == member.node->attrs[0];
  nest->members[nest->member_count++] = member;
  nest->cost += cost_of(g, member);
  nest->has_store |= member.node && eddy_has_flag(member.node, EDDY_WRITES);
}

void eddy_copy_into(eddy_generator *g, const eddy_value *source, eddy_place target,
                    eddy_access written) {
  eddy_member member = {EDDY_WRITE, NULL, source, target, .follows = false};
  eddy_make_room(g, member, target.sizes, target.type.rank, -1, written);
  eddy_add_member(g, member);
}

void eddy_flush_for(eddy_generator *g, const eddy_value *array) {
  access_list list = {0};
  add_reads(g, &list, array, false);
  if (conflicts(g, &list)) eddy_flush(g);
}

void eddy_flush(eddy_generator *g) {
  if (!g->nest.member_count) return;
  eddy_nest nest = g->nest;
  g->nest = (eddy_nest){0};
  eddy_emit_nest(g, &nest);
  eddy_release_dead(g, 2 * g->frame->position);
}
