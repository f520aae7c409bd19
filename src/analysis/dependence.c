/* Gathers the accesses of a loop's body to outer arrays, and looks for an axis that parts them. */
#include "analysis/dependence.h"

#include "analysis/affine.h"
#include "analysis/bounds.h"
#include "ir/inspection.h"

/* A use of an outer array, through a chain of views. */
typedef struct {
  eddy_value *array;
  eddy_reach reach[EDDY_MAX_RANK]; /* by its axis; `start` is NULL if it is not narrowed */
  int axes[EDDY_MAX_RANK];         /* by the view's axis: the array's, or -1 if it has changed */
  bool writes;
  const eddy_node *user;
} access;

typedef struct {
  const eddy_aliases *aliases;
  const eddy_node *loop;
  eddy_arena *arena;
  access *accesses;
  int access_count;
  eddy_values outer, merged; /* the second are stored to, and may be any of several arrays */
  const eddy_node **callees;
  int callee_count;
} survey;

static void add_once(eddy_arena *arena, eddy_values *set, eddy_value *value) {
  for (int i = 0; i < set->count; i++)
    if (set->items[i] == value) return;
  EDDY_PUSH(arena, set->items, set->count, value);
}

static bool is_outer(const survey *s, const eddy_value *value) {
  const eddy_block *body = eddy_loop_body(s->loop);
  return value->block != body && eddy_block_contains(value->block, body);
}

/* It sees through a flattened index, i * n + j, where an inner loop counts j. */
static eddy_reach reach_of(const survey *s, eddy_value *index) {
  const eddy_value *sum = eddy_plain(index);
  for (int i = 0; i < 2 && eddy_is_op(sum, EDDY_OP_ADD); i++) {
    const eddy_value *term = eddy_plain(sum->node->operands[i]);
    const eddy_node *inner = term->node || is_outer(s, term) ? NULL : term->block->owner;
    if (!inner || inner == s->loop || inner->op != EDDY_OP_WHILE || term != eddy_loop_trip(inner))
      continue;
    eddy_value *limit = eddy_loop_limit(inner), *start = sum->node->operands[!i];
    if (eddy_evolution_within(s->loop, limit) == EDDY_INVARIANT &&
        eddy_evolution_within(s->loop, start) == EDDY_AFFINE)
      return (eddy_reach){start, NULL, limit};
  }
  return (eddy_reach){index, NULL, NULL};
}

/* `array` is NULL if the chain starts within the loop. */
static access access_to(const survey *s, eddy_value *value) {
  access found = {.array = is_outer(s, value) ? value : NULL};
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++) found.axes[axis] = axis;
  const eddy_node *view = value->node;
  if (found.array || !view || !eddy_has_flag(view, EDDY_VIEW)) return found;
  found = access_to(s, view->operands[0]);
  if (view->op == EDDY_OP_PICK) {
    int axis = (int)eddy_axis_of(view);
    if (found.axes[axis] >= 0) found.reach[found.axes[axis]] = reach_of(s, view->operands[1]);
    for (; axis < EDDY_MAX_RANK - 1; axis++) found.axes[axis] = found.axes[axis + 1];
    return found;
  }
  int64_t step;
  if (view->op == EDDY_OP_SLICE && found.axes[eddy_axis_of(view)] >= 0 &&
      eddy_constant_int(eddy_slice_step(view), &step) && step > 0 &&
      eddy_evolution_within(s->loop, eddy_slice_start(view)) != EDDY_IRREGULAR &&
      eddy_evolution_within(s->loop, eddy_slice_start(view)) ==
          eddy_evolution_within(s->loop, eddy_slice_stop(view)))
    found.reach[found.axes[eddy_axis_of(view)]] =
        (eddy_reach){eddy_slice_start(view), eddy_slice_stop(view), NULL};
  for (int axis = 0; axis < EDDY_MAX_RANK; axis++)
    if (view->op != EDDY_OP_SLICE || axis == eddy_axis_of(view)) found.axes[axis] = -1;
  return found;
}

/* Threads may share an outer list only if they count no references to it or to its items. */
static bool note_use(survey *s, const eddy_node *user, eddy_value *value, bool writes) {
  if (eddy_is_scalar(value->type)) return true;
  access found = access_to(s, value);
  if (!found.array) {
    const eddy_node *source = eddy_root_of(value)->node;
    if (writes && !(source && eddy_has_flag(source, EDDY_FRESH)))
      add_once(s->arena, &s->merged, value);
    return true;
  }
  add_once(s->arena, &s->outer, found.array);
  if (eddy_is_list(value->type))
    return (user && (user->op == EDDY_OP_LIST_GET || user->op == EDDY_OP_LIST_LENGTH) &&
            eddy_is_scalar(eddy_item_type(value->type))) ||
           EDDY_MISSED(s->loop, IN_ORDER, "%s %s that all trips share",
                       eddy_line_of(s->loop, user ? user : s->loop),
                       writes ? "changes a list" : "takes arrays or lists from a list");
  found.writes = writes;
  found.user = user;
  EDDY_PUSH(s->arena, s->accesses, s->access_count, found);
  return true;
}

static bool survey_block(survey *s, const eddy_block *block);

static bool survey_callee(survey *s, const eddy_node *callee) {
  const eddy_block *body = eddy_function_body(callee);
  for (int i = 0; i < s->callee_count; i++)
    if (s->callees[i] == callee) return true;
  EDDY_PUSH(s->arena, s->callees, s->callee_count, callee);
  return !eddy_block_contains(body, s->loop->block) && survey_block(s, body);
}

static bool survey_block(survey *s, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_has_flag(node, EDDY_OUTPUT))
      return EDDY_MISSED(s->loop, IN_ORDER, "%s prints, warns or calls Python",
                         eddy_line_of(s->loop, node));
    if (node->op == EDDY_OP_CALL && !survey_callee(s, eddy_callee_of(node))) return false;
    /* A reshape may read. Any other view or size only needs its array to be there. */
    bool only_looks = node->op == EDDY_OP_SIZE ||
                      (eddy_has_flag(node, EDDY_VIEW) && node->op != EDDY_OP_RESHAPE &&
                       eddy_is_array(node->operands[0]->type));
    for (int i = only_looks; i < node->operand_count; i++)
      if (!note_use(s, node, node->operands[i], !i && eddy_has_flag(node, EDDY_WRITES)))
        return false;
    for (int k = 0; k < eddy_arm_count(node); k++)
      if (!survey_block(s, node->blocks[k])) return false;
  }
  for (int i = 0; i < block->yield_count; i++)
    if (!note_use(s, NULL, block->yields[i], false)) return false;
  return true;
}

static bool parts_along(const survey *s, int axis, eddy_owned_array *owned) {
  *owned = (eddy_owned_array){.array = owned->array, .axis = axis};
  bool is_first_store = true;
  for (const access *each = s->accesses; each < s->accesses + s->access_count; each++) {
    if (each->array != owned->array) continue;
    eddy_value *index = each->reach[axis].start;
    eddy_evolution evolution = index ? eddy_evolution_within(s->loop, index) : EDDY_IRREGULAR;
    if (evolution == EDDY_IRREGULAR || (evolution == EDDY_INVARIANT && each->writes)) return false;
    int64_t distance;
    if (evolution == EDDY_AFFINE && owned->own_count &&
        eddy_constant_difference(index, owned->own[0].start, &distance) && distance)
      return false;
    if (evolution == EDDY_AFFINE)
      EDDY_PUSH(s->arena, owned->own, owned->own_count, each->reach[axis]);
    else
      EDDY_PUSH(s->arena, owned->others, owned->other_count, each->reach[axis]);
    owned->is_read |= !each->writes;
    for (int other = 0; each->writes && other < owned->array->type.rank; other++) {
      index = each->reach[other].stop ? NULL : each->reach[other].start;
      if (is_first_store && index && eddy_evolution_within(s->loop, index) == EDDY_INVARIANT)
        owned->fixed[other] = index;
      else if (owned->fixed[other] != index)
        owned->fixed[other] = NULL;
    }
    is_first_store &= !each->writes;
  }
  return true;
}

static bool miss_owner(const survey *s, const eddy_value *array) {
  const access *store = s->accesses;
  while (store->array != array || !store->writes) store++;
  if (store->user->op == EDDY_OP_RANDOM)
    return EDDY_MISSED(s->loop, IN_ORDER, "%s draws from a generator that all trips share",
                       eddy_line_of(s->loop, store->user));
  return EDDY_MISSED(s->loop, IN_ORDER, "%s stores to elements that another trip may use",
                     eddy_line_of(s->loop, store->user));
}

static bool find_owner(const survey *s, eddy_value *array, eddy_owned_array *out) {
  out->array = array;
  int axis = 0;
  while (axis < array->type.rank && !parts_along(s, axis, out)) axis++;
  if (axis == array->type.rank) return miss_owner(s, array);
  for (int i = 0; i < s->outer.count; i++) {
    eddy_value *other = s->outer.items[i];
    if (other != array && eddy_is_array(other->type) && eddy_may_overlap(s->aliases, array, other))
      add_once(s->arena, &out->rivals, other);
  }
  return true;
}

bool eddy_find_independence(const eddy_aliases *aliases, eddy_node *loop, eddy_independence *out) {
  if (!eddy_is_counted(loop))
    return EDDY_MISSED(loop, IN_ORDER, "each trip decides whether there is another");
  for (int i = 0; i < loop->result_count; i++) {
    const eddy_node *source = eddy_loop_nexts(loop)[i]->node;
    if (eddy_total_of(loop, i) == EDDY_OP_COUNT)
      return EDDY_MISSED(loop, IN_ORDER, "%s hands the next trip a value that is no mere total",
                         eddy_line_of(loop, source ? source : loop));
  }
  survey s = {.aliases = aliases, .loop = loop, .arena = &loop->block->module->scratch};
  if (!survey_block(&s, eddy_loop_body(loop))) return false;
  for (int i = 0; i < s.merged.count; i++)
    for (int k = 0; k < s.outer.count; k++)
      if (eddy_group(aliases, s.merged.items[i]) == eddy_group(aliases, s.outer.items[k]))
        return EDDY_MISSED(loop, IN_ORDER, "a trip stores to an array that may be any of several");

  eddy_values written = {0};
  for (int i = 0; i < s.access_count; i++)
    if (s.accesses[i].writes) add_once(s.arena, &written, s.accesses[i].array);
  *out = (eddy_independence){loop, EDDY_NEW(s.arena, eddy_owned_array, written.count),
                             written.count, s.outer};
  for (int i = 0; i < written.count; i++)
    if (!find_owner(&s, written.items[i], &out->arrays[i])) return false;
  return true;
}
