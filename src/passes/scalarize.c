/* Scalar replacement of small arrays. In a loop with independent trips and an inner loop, each
   element of a trip's own arrays becomes a scalar, so that the trips can run in lanes. The new loop
   is built beside the old one, and dropped if the body does anything else with an array. */
#include "analysis/layout.h"
#include "passes/trips.h"

enum { MOST_ELEMENTS = 16, MOST_RANK = 3, MOST_NODES = 600 };

/* The elements of an array and of its views. Only the block that made it may store to it, and only
   until it goes into a loop or out of a block. */
typedef struct {
  eddy_value *elements[MOST_ELEMENTS];
  const eddy_block *writer;
} cells;

typedef struct {
  cells *memory; /* NULL for a view of an array from outside the loop */
  int64_t offset, strides[MOST_RANK];
} view;

typedef struct {
  eddy_builder *b;
  const eddy_aliases *aliases;
  eddy_value **copies; /* by value, as `views` is */
  view *views;
  int budget;
  bool has_failed, has_replaced;
} replacer;

static int count_of(replacer *r, const eddy_value *value) {
  if (eddy_is_scalar(value->type)) return 1;
  int64_t count = eddy_is_array(value->type) ? eddy_constant_count(value) : -1;
  r->has_failed |= count < 1 || count > MOST_ELEMENTS || value->type.rank > MOST_RANK;
  return r->has_failed ? 0 : (int)count;
}

static eddy_value *copy_of(const replacer *r, eddy_value *value) {
  return r->copies[value->id] ? r->copies[value->id] : eddy_resolve(value);
}

static void position_of(const eddy_value *array, int64_t number, int64_t *out_position) {
  for (int axis = MOST_RANK; axis-- > 0;) {
    int64_t size = axis < array->type.rank ? array->sizes[axis] : 1;
    out_position[axis] = number % size;
    number /= size;
  }
}

/* These two broadcast. */
static eddy_value **cell_at(const replacer *r, const eddy_value *array, const int64_t *position) {
  const view *v = &r->views[array->id];
  int64_t at = v->offset;
  for (int axis = 0; axis < array->type.rank; axis++)
    at += array->sizes[axis] == 1 ? 0 : position[axis] * v->strides[axis];
  return &v->memory->elements[at];
}

static eddy_value *outer_element(const replacer *r, eddy_value *array, const int64_t *position) {
  eddy_value *part = copy_of(r, array);
  for (int axis = 0; axis < array->type.rank; axis++)
    part = eddy_pick_at(r->b, part, 0,
                        eddy_build_int(r->b, array->sizes[axis] == 1 ? 0 : position[axis]));
  return part;
}

static eddy_value *load(replacer *r, eddy_value *value, const int64_t *position) {
  r->budget--;
  if (eddy_is_scalar(value->type)) return copy_of(r, value);
  if (!count_of(r, value)) return NULL;
  if (r->views[value->id].memory) return *cell_at(r, value, position);
  return EDDY_EMIT(r->b, ITEM, EDDY_OPERANDS(outer_element(r, value, position)));
}

/* Returns where the elements of a new value go, in C order. */
static eddy_value **define(replacer *r, const eddy_value *value, const eddy_block *writer) {
  if (eddy_is_scalar(value->type)) return &r->copies[value->id];
  view *v = &r->views[value->id];
  v->memory = EDDY_NEW(&r->b->module->scratch, cells, 1);
  v->memory->writer = writer;
  int64_t stride = 1;
  for (int axis = count_of(r, value) ? value->type.rank : 0; axis-- > 0;) {
    v->strides[axis] = stride;
    stride *= value->sizes[axis];
  }
  r->has_replaced = true;
  return v->memory->elements;
}

static eddy_value *as_element(eddy_builder *b, eddy_value *scalar) {
  return scalar ? eddy_as_type(b, scalar, eddy_scalar_type(scalar->type.dtype)) : NULL;
}

/* ---- One element of a result ---- */

static eddy_value *reduced(replacer *r, const eddy_node *node, const int64_t *position) {
  eddy_value *x = node->operands[0], *total = NULL;
  eddy_op op = (eddy_op)eddy_combiner_of(node);
  if (op == EDDY_OP_ADD) total = eddy_build_placeholder(r->b, eddy_scalar_type(x->type.dtype));
  for (int i = 0; i < count_of(r, x); i++) {
    int64_t at[MOST_RANK];
    position_of(x, i, at);
    bool belongs = true;
    for (int axis = 0, kept = 0; axis < x->type.rank; axis++)
      if (!(eddy_reduced_axes(node) >> axis & 1)) belongs &= at[axis] == position[kept++];
    if (belongs) total = total ? eddy_build_pair(r->b, op, total, load(r, x, at)) : load(r, x, at);
  }
  return total;
}

static eddy_value *multiplied(replacer *r, const eddy_node *node, const int64_t *position) {
  eddy_value *x = node->operands[0], *y = node->operands[1];
  r->has_failed |= x->type.rank > 2 || !eddy_is_float(x->type);
  eddy_value *total = eddy_build_placeholder(r->b, eddy_scalar_type(x->type.dtype));
  for (int64_t k = 0; count_of(r, x) && k < x->sizes[1]; k++) {
    eddy_value *left = load(r, x, (int64_t[MOST_RANK]){position[0], k});
    eddy_value *right = load(r, y, (int64_t[MOST_RANK]){k, position[1]});
    total = eddy_build_pair(r->b, EDDY_OP_ADD, total,
                            eddy_build_pair(r->b, EDDY_OP_MULTIPLY, left, right));
  }
  return total;
}

static eddy_value *element_of(replacer *r, const eddy_node *node, int64_t *position) {
  eddy_value *operands[3];
  int i = 0;
  switch (node->op) {
  case EDDY_OP_REDUCE: return reduced(r, node, position);
  case EDDY_OP_MATMUL: return multiplied(r, node, position);
  case EDDY_OP_CONCAT:
    for (int64_t axis = eddy_axis_of(node);
         count_of(r, node->operands[i]) && position[axis] >= node->operands[i]->sizes[axis]; i++)
      position[axis] -= node->operands[i]->sizes[axis];
    /* fall through */
  case EDDY_OP_FULL:
  case EDDY_OP_COPY:
  case EDDY_OP_ITEM: return as_element(r->b, load(r, node->operands[i], position));
  default:
    r->has_failed |= !eddy_has_flag(node, EDDY_EACH);
    if (r->has_failed) return NULL;
    for (; i < node->operand_count; i++) operands[i] = load(r, node->operands[i], position);
    eddy_spec spec = {node->op, operands, node->operand_count,
                      .type = eddy_scalar_type(node->results[0]->type.dtype)};
    return as_element(r->b, eddy_result(eddy_build(r->b, &spec)));
  }
}

/* ---- Views and stores ---- */

static void take_view(replacer *r, const eddy_node *node) {
  const eddy_value *x = node->operands[0], *result = node->results[0];
  view from = r->views[x->id], *to = &r->views[result->id];
  *to = from;
  int64_t axis = node->attr_count ? eddy_axis_of(node) : 0, at = 0, step = 1;
  bool is_known = node->operand_count < 2 || eddy_constant_int(node->operands[1], &at);
  if (node->op == EDDY_OP_SLICE)
    is_known &= eddy_constant_int(eddy_slice_step(node), &step) && step > 0;
  r->has_failed |= !is_known || (node->op != EDDY_OP_PICK && node->op != EDDY_OP_SLICE &&
                                 node->op != EDDY_OP_EXPAND && node->op != EDDY_OP_TRANSPOSE);
  if (!count_of(r, result)) return;
  if (at < 0) at = at < -x->sizes[axis] ? 0 : at + x->sizes[axis];
  to->offset += at ? at * from.strides[axis] : 0;
  for (int own = 0; own < result->type.rank; own++) {
    int64_t source = node->op == EDDY_OP_TRANSPOSE ? eddy_source_axis(node, own)
                     : node->op == EDDY_OP_PICK    ? own + (own >= axis)
                     : node->op == EDDY_OP_EXPAND  ? own - (own > axis)
                                                   : own;
    to->strides[own] =
        result->sizes[own] == 1 ? 0 : from.strides[source] * (own == axis ? step : 1);
  }
}

static void store(replacer *r, const eddy_node *node) {
  eddy_value *target = node->operands[0], *values[MOST_ELEMENTS] = {0};
  const cells *memory = r->views[target->id].memory;
  r->has_failed |= memory && memory->writer != node->block;
  r->has_failed |= eddy_may_reread(node) && eddy_may_overlap(r->aliases, target, node->operands[1]);
  for (int axis = 0; axis < node->operands[1]->type.rank; axis++)
    r->has_failed |= node->operands[1]->sizes[axis] != 1 &&
                     node->operands[1]->sizes[axis] != target->sizes[axis];
  int64_t position[MOST_RANK];
  for (int i = 0; i < count_of(r, target); i++) {
    position_of(target, i, position);
    values[i] = as_element(r->b, load(r, node->operands[1], position));
  }
  for (int i = 0; i < count_of(r, target); i++) {
    position_of(target, i, position);
    if (memory)
      *cell_at(r, target, position) = values[i];
    else
      EDDY_EMIT(r->b, STORE, EDDY_OPERANDS(outer_element(r, target, position), values[i]));
  }
}

/* ---- Blocks ---- */

/* `slots` are where the values go, which says that they have one shape on every path. */
static eddy_values flattened(replacer *r, eddy_value *const *values, eddy_value *const *slots,
                             int count, eddy_values flat) {
  for (int i = 0; i < count && count_of(r, slots[i]); i++) {
    cells *memory = r->views[values[i]->id].memory;
    if (memory) memory->writer = NULL;
    r->has_failed |= !memory && !eddy_is_immutable(r->aliases, values[i]);
    for (int k = 0; k < count_of(r, slots[i]); k++) {
      int64_t position[MOST_RANK];
      position_of(slots[i], k, position);
      eddy_value *element = load(r, values[i], position);
      r->has_failed |= !element;
      EDDY_PUSH(&r->b->module->scratch, flat.items, flat.count, element);
    }
  }
  return flat;
}

static void unflatten(replacer *r, eddy_value *const *values, int count, eddy_value *const *flat) {
  for (int i = 0; i < count && !r->has_failed; i++) {
    eddy_value **elements = define(r, values[i], NULL);
    for (int k = 0; k < count_of(r, values[i]); k++) elements[k] = *flat++;
  }
}

static void replace_node(replacer *r, const eddy_node *node);

static void replace_control(replacer *r, const eddy_node *node) {
  eddy_builder *b = r->b;
  bool is_loop = node->op == EDDY_OP_WHILE;
  int count = node->result_count, controls = node->operand_count - (is_loop ? count : 0);
  eddy_values operands = flattened(r, node->operands, node->operands, controls, (eddy_values){0});
  if (is_loop) operands = flattened(r, eddy_loop_firsts(node), node->results, count, operands);
  eddy_block *blocks[2];
  for (int k = 0; k < node->block_count && !r->has_failed; k++) {
    const eddy_block *block = node->blocks[k];
    eddy_cursor outside = eddy_move_into_new_block(b);
    if (is_loop) {
      eddy_block_add_argument(b->block, eddy_loop_trip(node)->type);
      for (int i = controls; i < operands.count; i++)
        eddy_block_add_argument(b->block, operands.items[i]->type);
      unflatten(r, block->arguments, block->argument_count, b->block->arguments);
    }
    for (const eddy_node *inner = block->first; inner && !r->has_failed; inner = inner->next)
      replace_node(r, inner);
    eddy_values yields = flattened(r, block->yields, block->yields, is_loop, (eddy_values){0});
    yields = flattened(r, eddy_yielded_values(node, k), node->results, count, yields);
    eddy_block_add_yields(b->block, yields.items, yields.count);
    blocks[k] = eddy_move(b, outside).block;
  }
  if (r->has_failed) return;
  b->loc = node->loc;
  const eddy_node *made = eddy_build_control(
      b, &(eddy_spec){node->op, operands.items, .operand_count = operands.count}, blocks);
  if (made) unflatten(r, node->results, count, made->results);
}

static void replace_node(replacer *r, const eddy_node *node) {
  eddy_builder *b = r->b;
  b->loc = node->loc;
  bool has_own = false, has_axes = false;
  for (int i = 0; i < node->operand_count + node->result_count; i++) {
    const eddy_value *value = eddy_operand_or_result(node, i);
    has_own |= r->views[value->id].memory != NULL;
    has_axes |= value->type.rank || (i >= node->operand_count && eddy_is_array(value->type));
    r->has_failed |= eddy_is_list(value->type);
  }
  if (node->op == EDDY_OP_WHILE || node->op == EDDY_OP_SWITCH) {
    replace_control(r, node);
  } else if (node->block_count || eddy_has_flag(node, EDDY_TRANSFERS)) {
    r->has_failed = true;
  } else if (!has_own &&
             (!has_axes || eddy_has_flag(node, EDDY_SHAPE) || eddy_always_views(node))) {
    eddy_node_clone(node, r->copies, b->block, NULL);
  } else if (node->op == EDDY_OP_STORE) {
    store(r, node);
  } else if (node->may_fail || node->result_count != 1) {
    r->has_failed = true;
  } else if (eddy_has_flag(node, EDDY_VIEW)) {
    take_view(r, node);
  } else {
    eddy_value *result = node->results[0], **elements = define(r, result, node->block);
    for (int i = 0; i < count_of(r, result); i++) {
      int64_t position[MOST_RANK];
      position_of(result, i, position);
      elements[i] = element_of(r, node, position);
    }
  }
  r->has_failed |= b->status || --r->budget < 0;
}

static bool scalarize(const eddy_aliases *aliases, eddy_node *loop, int lanes) {
  eddy_independence found;
  int64_t limit;
  const eddy_block *body = eddy_loop_body(loop);
  if ((eddy_constant_int(eddy_loop_limit(loop), &limit) && limit < lanes) ||
      eddy_count_nodes(body) > MOST_NODES || !eddy_block_has_op(body, EDDY_OP_WHILE) ||
      !eddy_find_independence(aliases, loop, &found))
    return false;
  eddy_builder b = eddy_builder_before(loop);
  eddy_arena *arena = &b.module->scratch;
  replacer r = {&b, aliases, EDDY_NEW(arena, eddy_value *, b.module->value_count),
                EDDY_NEW(arena, view, b.module->value_count), .budget = 3 * MOST_NODES};
  eddy_cursor in_front = eddy_move_into_new_block(&b);
  replace_node(&r, loop);
  eddy_status_destroy(b.status);
  if (r.has_failed || !r.has_replaced) return false;
  eddy_splice(&b, eddy_move(&b, in_front).block);
  for (int i = 0; i < loop->result_count; i++)
    eddy_replace(loop->results[i], r.copies[loop->results[i]->id]);
  eddy_node_unlink(loop);
  return true;
}

/* It stops at the first, since the aliases know no new value. */
static bool scalarize_in(const eddy_aliases *aliases, const eddy_block *block, int lanes) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_WHILE && scalarize(aliases, node, lanes)) return true;
    for (int k = 0; k < node->block_count; k++)
      if (scalarize_in(aliases, node->blocks[k], lanes)) return true;
  }
  return false;
}

bool eddy_scalarize_trips(eddy_module *module, const eddy_machine *machine) {
  for (bool changed = false;; changed = true) {
    eddy_aliases aliases = eddy_find_aliases(module);
    if (!scalarize_in(&aliases, module->body, eddy_lanes_of(machine))) return changed;
    eddy_resolve_block(module->body);
  }
}
