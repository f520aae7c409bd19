/* Loop tiling for recurrences along the last axis, such as `y[:, j] = x[:, j] + c * y[:, j - 1]`.

   Each trip touches one element in every row, and its cache lines are gone before the next trip
   comes back to them. Where the rows do not depend on one another, the whole loop runs for a few
   rows at a time instead. Every element is computed as before, and nothing in the loop may fail. */
#include "analysis/bounds.h"
#include "ir/inspection.h"
#include "passes/stages.h"

enum {
  LEAST_LINES = 512, /* of one column, which then overflows the first level of cache */
  LEAST_TRIPS = 8,
  TILE_LINES = 16,
  MOST_NODES = 300,
};

typedef struct {
  const eddy_aliases *aliases;
  bool is_eager;
  eddy_node *loop;
  int64_t rows, height; /* of the arrays, and of a tile */
  int64_t trips;
  bool *is_tiled; /* by value: of the loop's own, those that then have only a tile's rows */
} tiling;

static bool has_rows(const tiling *t, const eddy_value *value) {
  return eddy_is_array(value->type) && value->type.rank && value->sizes[0] == t->rows;
}

static bool is_view_within_rows(const eddy_node *node) {
  return node &&
         (node->op == EDDY_OP_PICK || node->op == EDDY_OP_SLICE || node->op == EDDY_OP_EXPAND) &&
         eddy_axis_of(node) > 0;
}

/* Whether each row of the result, or of a store's target, needs only that row of the operands. */
static bool works_by_rows(const tiling *t, const eddy_node *node) {
  if (node->op == EDDY_OP_STORE || is_view_within_rows(node)) return has_rows(t, node->operands[0]);
  return (eddy_has_flag(node, EDDY_EACH) || node->op == EDDY_OP_COPY) &&
         has_rows(t, node->results[0]);
}

/* The array whose rows hold this one's. */
static const eddy_value *base_of(const eddy_value *value) {
  while (is_view_within_rows(value->node)) value = value->node->operands[0];
  return value;
}

static bool has_separate_rows(const eddy_value *value) {
  while (!value->dense && (eddy_is_op(value, EDDY_OP_PICK) || eddy_is_op(value, EDDY_OP_SLICE)))
    value = value->node->operands[0];
  return value->dense && !eddy_is_op(value, EDDY_OP_BROADCAST);
}

/* A store may still find its target read-only. */
static bool cannot_fail(const eddy_node *node) {
  if (node->op == EDDY_OP_PICK) {
    eddy_bounds index = eddy_certain_bounds_of(node->operands[1]);
    eddy_size size = node->operands[0]->sizes[eddy_axis_of(node)];
    return size > 0 && index.least >= -size && index.most < size;
  }
  if (node->op != EDDY_OP_STORE) return !node->may_fail;
  const eddy_value *target = node->operands[0], *source = node->operands[1];
  for (int axis = 0; axis < source->type.rank; axis++)
    if (source->sizes[axis] != 1 && source->sizes[axis] != target->sizes[axis]) return false;
  return true;
}

/* Whether all that may read or write what a store writes does so in the same row. */
static bool stays_in_its_row(const tiling *t, const eddy_node *store) {
  const eddy_block *body = eddy_loop_body(t->loop);
  const eddy_value *base = base_of(store->operands[0]);
  if (!has_separate_rows(base) || (base->block == body && !t->is_tiled[base->id])) return false;
  EDDY_EACH_NODE (node, body) {
    for (int i = 0; i < node->operand_count && !eddy_has_flag(node, EDDY_VIEW); i++) {
      const eddy_value *array = node->operands[i];
      if (eddy_is_array(array->type) && eddy_may_overlap(t->aliases, array, base) &&
          !(works_by_rows(t, node) && base_of(array) == base))
        return false;
    }
  }
  return true;
}

/* The rest of the loop is repeated for each tile, so it has to be cheap. */
static bool can_repeat(const tiling *t, const eddy_node *node) {
  for (int i = 0; i < node->operand_count; i++)
    if (t->is_tiled[node->operands[i]->id]) return false;
  if (node->op == EDDY_OP_PICK || node->op == EDDY_OP_SLICE || node->op == EDDY_OP_EXPAND)
    return true;
  return node->op == EDDY_OP_CONST || node->op == EDDY_OP_ITEM ||
         (eddy_has_flag(node, EDDY_EACH) && eddy_is_scalar(node->results[0]->type));
}

static bool can_tile(tiling *t, const int *uses) {
  const eddy_node *loop = t->loop;
  for (int i = 0; i < loop->result_count; i++) {
    const eddy_value *carried = eddy_loop_carried(loop)[i];
    if (uses[loop->results[i]->id] || !eddy_is_immutable(t->aliases, carried) ||
        !(eddy_is_scalar(carried->type) || has_rows(t, carried)))
      return false;
    t->is_tiled[carried->id] = has_rows(t, carried);
  }
  EDDY_EACH_NODE (node, eddy_loop_body(loop)) {
    if (!(works_by_rows(t, node) || can_repeat(t, node)) || !cannot_fail(node)) return false;
    if (node->result_count) t->is_tiled[node->results[0]->id] = works_by_rows(t, node);
  }
  EDDY_EACH_NODE (node, eddy_loop_body(loop))
    if (node->op == EDDY_OP_STORE && !stays_in_its_row(t, node)) return false;
  return true;
}

/* Sets the sizes, if the loop walks along the last axis of an array with many rows. */
static bool would_gain(tiling *t) {
  const eddy_block *body = eddy_loop_body(t->loop);
  if (!eddy_constant_int(eddy_loop_limit(t->loop), &t->trips) ||
      t->trips < (t->is_eager ? 2 : LEAST_TRIPS) || !eddy_is_int(eddy_loop_starts(t->loop), 1) ||
      !eddy_is_int(eddy_loop_goes_on(t->loop), 1) || eddy_count_nodes(body) > MOST_NODES ||
      body->depth + 1 >= EDDY_MAX_NESTING)
    return false;
  EDDY_EACH_NODE (node, body) {
    if (node->op != EDDY_OP_PICK || !is_view_within_rows(node) ||
        eddy_axis_of(node) != node->results[0]->type.rank || node->operands[1]->block != body ||
        !has_separate_rows(node->operands[0]))
      continue;
    int64_t lines = eddy_constant_count(node->results[0]);
    if (lines < (t->is_eager ? 1 : LEAST_LINES)) continue;
    t->rows = node->results[0]->sizes[0];
    t->height = 2;
    if (t->is_eager) return t->rows > t->height;
    int64_t most = (TILE_LINES - 1) / (lines / t->rows) + 1;
    /* A height that leaves no remainder saves a copy of the loop. */
    for (t->height = most; t->rows % t->height;) t->height--;
    if (2 * t->height < most) t->height = most;
    return t->rows >= 4 * t->height;
  }
  return false;
}

/* The rows from `first` up to `end`; all, if those are NULL. */
typedef struct {
  eddy_value *first, *end;
} tile;

/* What stands for a value whose rows are wanted. */
static eddy_value *rows_in(const tiling *t, eddy_builder *b, tile part, const eddy_value *original,
                           eddy_value *copy) {
  if (!part.first || !has_rows(t, original) || t->is_tiled[original->id]) return copy;
  return EDDY_EMIT(b, SLICE, EDDY_OPERANDS(copy, part.first, part.end, eddy_build_int(b, 1)),
                   EDDY_ATTRS(0));
}

/* Replaces what is `carried` with the next values. */
static void copy_trip(const tiling *t, eddy_builder *b, tile part, eddy_value *trip,
                      eddy_value **carried) {
  const eddy_node *loop = t->loop;
  eddy_value **map = EDDY_NEW(&b->module->scratch, eddy_value *, b->module->value_count);
  map[eddy_loop_trip(loop)->id] = trip;
  for (int i = 0; i < loop->result_count; i++) map[eddy_loop_carried(loop)[i]->id] = carried[i];
  EDDY_EACH_NODE (node, eddy_loop_body(loop)) {
    eddy_node *copy = eddy_node_clone(node, map, b->block, b->before);
    eddy_builder before = eddy_builder_before(copy);
    for (int i = 0; i < node->operand_count && works_by_rows(t, node); i++)
      copy->operands[i] = rows_in(t, &before, part, node->operands[i], copy->operands[i]);
  }
  for (int i = 0; i < loop->result_count; i++) {
    eddy_value *next = eddy_loop_nexts(loop)[i];
    carried[i] = rows_in(t, b, part, next, map[next->id] ? map[next->id] : next);
  }
}

static eddy_builder open_body(const eddy_builder *b, eddy_type trip) {
  eddy_builder inner = *b;
  inner.block = eddy_block_create(b->block);
  inner.before = NULL;
  eddy_block_add_argument(inner.block, trip);
  return inner;
}

static void close_loop(eddy_builder *b, eddy_builder *inner, int64_t trips, eddy_value **firsts,
                       eddy_value **nexts, int count) {
  eddy_value **operands = EDDY_NEW(&b->module->scratch, eddy_value *, EDDY_LOOP_CONTROLS + count);
  operands[0] = eddy_build_int(b, trips);
  operands[1] = eddy_build_bool(b, true);
  eddy_block_add_yield(inner->block, operands[1]);
  for (int i = 0; i < count; i++) {
    operands[EDDY_LOOP_CONTROLS + i] = firsts[i];
    eddy_block_add_yield(inner->block, nexts[i]);
  }
  eddy_build_while(b, operands, EDDY_LOOP_CONTROLS + count, inner->block);
}

/* The loop for one tile, without the trips that are `done`. */
static void copy_loop(const tiling *t, eddy_builder *b, tile part, int64_t done,
                      eddy_value *const *starts) {
  const eddy_node *loop = t->loop;
  int count = loop->result_count;
  eddy_value **firsts = EDDY_NEW(&b->module->scratch, eddy_value *, count);
  eddy_value **carried = EDDY_NEW(&b->module->scratch, eddy_value *, count);
  eddy_builder inner = open_body(b, eddy_loop_trip(loop)->type);
  for (int i = 0; i < count; i++) {
    firsts[i] =
        eddy_is_scalar(starts[i]->type)
            ? starts[i]
            : EDDY_EMIT(b, SLICE,
                        EDDY_OPERANDS(starts[i], part.first, part.end, eddy_build_int(b, 1)),
                        EDDY_ATTRS(0));
    carried[i] = eddy_block_add_argument(inner.block, starts[i]->type);
  }
  eddy_value *trip = inner.block->arguments[0];
  if (done) trip = EDDY_EMIT(&inner, ADD, EDDY_OPERANDS(trip, eddy_build_int(&inner, done)));
  copy_trip(t, &inner, part, trip, carried);
  close_loop(b, &inner, t->trips - done, firsts, carried, count);
}

/* Whether a store may find its target read-only after another has changed something. */
static bool may_fail_midway(const eddy_block *body) {
  const eddy_value *first = NULL;
  EDDY_EACH_NODE (node, body) {
    if (node->op != EDDY_OP_STORE) continue;
    const eddy_value *base = base_of(node->operands[0]);
    if (!first) first = base;
    if (base != first && !(base->node && eddy_has_flag(base->node, EDDY_FRESH))) return true;
  }
  return false;
}

static void tile_loop(const tiling *t) {
  eddy_node *loop = t->loop;
  eddy_builder b = eddy_builder_before(loop);
  eddy_value **starts = eddy_loop_firsts(loop);
  /* Such a failure comes in the first trip, which then runs for all rows at once. */
  int64_t done = may_fail_midway(eddy_loop_body(loop));
  if (done) copy_trip(t, &b, (tile){0}, eddy_build_int(&b, 0), starts);

  eddy_builder inner = open_body(&b, eddy_loop_trip(loop)->type);
  eddy_value *height = eddy_build_int(&b, t->height);
  eddy_value *first = EDDY_EMIT(&inner, MULTIPLY, EDDY_OPERANDS(inner.block->arguments[0], height));
  copy_loop(t, &inner, (tile){first, EDDY_EMIT(&inner, ADD, EDDY_OPERANDS(first, height))}, done,
            starts);
  close_loop(&b, &inner, t->rows / t->height, NULL, NULL, 0);
  int64_t left = t->rows % t->height;
  if (left)
    copy_loop(t, &b, (tile){eddy_build_int(&b, t->rows - left), eddy_build_int(&b, t->rows)}, done,
              starts);
  eddy_node_unlink(loop);
}

static bool tile_in_block(tiling t, const int *uses, eddy_block *block) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) changed |= tile_in_block(t, uses, node->blocks[i]);
    t.loop = node;
    if (node->op != EDDY_OP_WHILE || eddy_block_has_op(eddy_loop_body(node), EDDY_OP_WHILE) ||
        !would_gain(&t) || !can_tile(&t, uses))
      continue;
    EDDY_REMARK(node, TILED, "it runs for %d rows at a time", (int)t.height);
    tile_loop(&t);
    changed = true;
  }
  return changed;
}

bool eddy_tile_loops(eddy_module *module, const eddy_machine *machine) {
  eddy_aliases aliases = eddy_find_aliases(module);
  tiling t = {&aliases, machine->is_eager,
              .is_tiled = EDDY_NEW(&module->scratch, bool, module->value_count)};
  return tile_in_block(t, eddy_count_uses(module), module->body);
}
