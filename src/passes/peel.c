/* Loop peeling. It runs the first trip of an innermost loop apart, where a tagged union has one
   alternative before the loop and another ever after. The loop that is left has no tag, and its
   arrays have known shapes.

   Full unrolling peels every trip of a short loop that only updates large arrays elementwise, as
   Horner's rule does. Its trips then fuse into one pass. */
#include "analysis/costs.h"
#include "ir/inspection.h"
#include "passes/stages.h"

enum { MOST_NODES = 400, MOST_UNROLLED = 256 /* nodes */, LEAST_ELEMENTS = 2048 };

static bool settles_after_first_trip(const eddy_node *loop, const int *uses) {
  bool has_tag = false, has_array = false;
  for (int i = 0; i < loop->result_count; i++) {
    int64_t first, next;
    const eddy_value *carried = eddy_loop_carried(loop)[i];
    if (!uses[carried->id]) continue;
    has_array |= eddy_is_array(carried->type) && eddy_constant_count(carried) < 0;
    has_tag |= eddy_constant_int(eddy_loop_firsts(loop)[i], &first) &&
               eddy_constant_int(eddy_loop_nexts(loop)[i], &next) && first != next;
  }
  return has_tag && has_array;
}

/* Copies a trip to where the builder is, and gives what it yields. */
static eddy_value **copy_trip(eddy_builder *b, const eddy_node *loop, eddy_value *trip,
                              eddy_value *const *carried) {
  const eddy_block *body = eddy_loop_body(loop);
  eddy_arena *scratch = &b->module->scratch;
  eddy_value **map = EDDY_NEW(scratch, eddy_value *, b->module->value_count);
  eddy_value **yields = EDDY_NEW(scratch, eddy_value *, body->yield_count);
  map[eddy_loop_trip(loop)->id] = trip;
  for (int i = 0; i < loop->result_count; i++) map[eddy_loop_carried(loop)[i]->id] = carried[i];
  EDDY_EACH_NODE (node, body) eddy_node_clone(node, map, b->block, b->before);
  for (int i = 0; i < body->yield_count; i++) {
    eddy_value *yield = eddy_resolve(body->yields[i]);
    yields[i] = map[yield->id] ? map[yield->id] : yield;
  }
  return yields;
}

/* `yields` are those of the first trip: whether to go on, and the values to carry. */
static eddy_node *build_later_trips(eddy_builder *b, const eddy_node *loop, eddy_value **yields) {
  const eddy_block *old = eddy_loop_body(loop);
  eddy_block *outer = b->block, *body = eddy_block_create(outer);
  eddy_arena *scratch = &b->module->scratch;
  eddy_value **operands = NULL;
  int count = 0;
  eddy_value *one = eddy_build_int(b, 1), *limit = eddy_loop_limit(loop);
  if (limit->sizes[0] != INT64_MAX) limit = EDDY_EMIT(b, SUBTRACT, EDDY_OPERANDS(limit, one));
  EDDY_PUSH(scratch, operands, count, limit);
  for (int i = 0; i < old->yield_count; i++) EDDY_PUSH(scratch, operands, count, yields[i]);
  eddy_value *later_trip = eddy_block_add_argument(body, eddy_loop_trip(loop)->type);
  for (int i = 0; i < loop->result_count; i++)
    eddy_block_add_argument(body, eddy_loop_carried(loop)[i]->type);
  b->block = body;
  eddy_value *trip = EDDY_EMIT(b, ADD, EDDY_OPERANDS(later_trip, one));
  eddy_value **nexts = copy_trip(b, loop, trip, body->arguments + EDDY_BODY_CONTROLS);
  for (int i = 0; i < old->yield_count; i++) eddy_block_add_yield(body, nexts[i]);
  b->block = outer;
  return eddy_build_while(b, operands, count, body);
}

static bool peel(eddy_node *loop) {
  for (int i = 0; i < loop->operand_count; i++) loop->operands[i] = eddy_resolve(loop->operands[i]);
  eddy_builder b = eddy_builder_before(loop), inner = b;
  eddy_value *zero = eddy_build_int(&b, 0);
  eddy_value *starts = eddy_build_has_trips(&b, loop);
  eddy_block *taken = eddy_block_create(b.block), *skipped = eddy_block_create(b.block);
  inner.block = taken;
  inner.before = NULL;
  const eddy_node *rest =
      build_later_trips(&inner, loop, copy_trip(&inner, loop, zero, eddy_loop_firsts(loop)));
  for (int i = 0; rest && i < loop->result_count; i++) {
    eddy_block_add_yield(taken, rest->results[i]);
    eddy_block_add_yield(skipped, eddy_loop_firsts(loop)[i]);
  }
  const eddy_node *peeled = rest ? eddy_build_switch(&b, starts, taken, skipped) : NULL;
  eddy_status_destroy(inner.status);
  eddy_status_destroy(b.status);
  if (!peeled) return false;
  for (int i = 0; i < loop->result_count; i++) eddy_replace(loop->results[i], peeled->results[i]);
  eddy_node_unlink(loop);
  return true;
}

static bool peel_in_block(eddy_block *block, const int *uses) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_WHILE && !eddy_block_has_op(eddy_loop_body(node), EDDY_OP_WHILE) &&
        eddy_count_nodes(eddy_loop_body(node)) <= MOST_NODES &&
        block->depth < EDDY_MAX_NESTING - MOST_NODES) {
      changed |= settles_after_first_trip(node, uses) && peel(node);
      continue;
    }
    for (int i = 0; i < node->block_count; i++) changed |= peel_in_block(node->blocks[i], uses);
  }
  return changed;
}

bool eddy_peel_first_trips(eddy_module *module) {
  bool changed = peel_in_block(module->body, eddy_count_uses(module));
  eddy_resolve_block(module->body);
  return changed;
}

/* How many trips the loop makes, if it should be unrolled; else 0. */
static int64_t trips_to_unroll(const eddy_node *loop, int64_t least_elements) {
  int64_t trips, nodes = 0;
  if (!eddy_constant_int(eddy_loop_limit(loop), &trips) || trips < 1 || trips > MOST_UNROLLED ||
      !eddy_is_int(eddy_loop_starts(loop), 1) || !eddy_is_int(eddy_loop_goes_on(loop), 1))
    return 0;
  EDDY_EACH_NODE (node, eddy_loop_body(loop)) {
    if (node->op == EDDY_OP_CONST) continue;
    /* Costly work hides the trip to memory, and fused it would be one long chain. */
    if (eddy_has_flag(node, EDDY_EACH) ? eddy_cost_of(node) > EDDY_UNIT_COST
                                       : node->op != EDDY_OP_PICK && node->op != EDDY_OP_ITEM)
      return 0;
    nodes++;
  }
  bool has_large = false;
  for (int i = 0; i < loop->result_count; i++) {
    const eddy_value *next = eddy_loop_nexts(loop)[i];
    has_large |= eddy_is_array(next->type) && eddy_constant_count(next) >= least_elements;
  }
  return has_large && trips * nodes <= MOST_UNROLLED ? trips : 0;
}

static bool unroll_in_block(eddy_block *block, int64_t least_elements) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++)
      changed |= unroll_in_block(node->blocks[i], least_elements);
    int64_t trips = node->op == EDDY_OP_WHILE ? trips_to_unroll(node, least_elements) : 0;
    if (!trips) continue;
    EDDY_REMARK(node, UNROLLED, "its %d trips can then fuse", (int)trips);
    eddy_builder b = eddy_builder_before(node);
    eddy_value **carried = eddy_loop_firsts(node);
    for (int i = 0; i < node->result_count; i++) carried[i] = eddy_resolve(carried[i]);
    for (int64_t trip = 0; trip < trips; trip++)
      carried = copy_trip(&b, node, eddy_build_int(&b, trip), carried) + EDDY_BODY_CONTROLS;
    for (int i = 0; i < node->result_count; i++) eddy_replace(node->results[i], carried[i]);
    eddy_node_unlink(node);
    changed = true;
  }
  return changed;
}

bool eddy_unroll_short_loops(eddy_module *module, const eddy_machine *machine) {
  bool changed = unroll_in_block(module->body, machine->is_eager ? 1 : LEAST_ELEMENTS);
  eddy_resolve_block(module->body);
  return changed;
}
