/* Batching of products across trips. A loop that multiplies one matrix by the next row or column of
   another on each trip, as in `w @ x[t]`, reads all of the first for every vector. Instead, every
   so many trips multiply it by the vectors of those that follow, and the loop carries that product.
   The trips need not be independent: only the two matrices have to stay as they are. */
#include "analysis/affine.h"
#include "analysis/bounds.h"
#include "ir/inspection.h"
#include "passes/trips.h"
#include "typing/pieces.h"

enum {
  BATCH = 64, /* trips */
  FEWEST_TRIPS = 16,
  LEAST_SIDE = 32,
  LEAST_BYTES = 64 << 10, /* of a matrix that overflows the first level of cache */
};

typedef struct {
  eddy_aliases aliases;
  bool is_eager;
} pass;

typedef struct {
  eddy_node *loop, *product;
  int side;               /* the operand that is the vector, and the result's axis of size 1 */
  const eddy_node *pick;  /* of the vector */
  const eddy_node *slice; /* the part of the matrix that a trip uses; NULL for all */
  eddy_value *matrix;
} match;

static bool may_change(const pass *s, const eddy_block *block, const eddy_value *array) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_CALL ||
        (eddy_has_flag(node, EDDY_WRITES) &&
         eddy_group(&s->aliases, node->operands[0]) == eddy_group(&s->aliases, array)))
      return true;
    for (int k = 0; k < node->block_count; k++)
      if (may_change(s, node->blocks[k], array)) return true;
  }
  return false;
}

static bool is_steady(const pass *s, const eddy_node *loop, const eddy_value *array) {
  const eddy_block *body = eddy_loop_body(loop);
  return array->block != body &&
         (eddy_is_immutable(&s->aliases, array) || !may_change(s, body, array));
}

static bool counts_from_zero_up(const eddy_node *loop, const eddy_value *index) {
  return eddy_counts_trips(loop, index) && eddy_bounds_of(index).least >= 0;
}

/* `a[:, i:]` or `a[:, :i]`. */
static bool is_triangle(const match *m) {
  const eddy_value *start = eddy_slice_start(m->slice), *stop = eddy_slice_stop(m->slice);
  if (eddy_axis_of(m->slice) == m->side || !eddy_is_int(eddy_slice_step(m->slice), 1)) return false;
  if (eddy_is_int(start, 0)) return counts_from_zero_up(m->loop, stop);
  return counts_from_zero_up(m->loop, start) &&
         eddy_evolution_within(m->loop, stop) == EDDY_INVARIANT;
}

static bool is_large(const eddy_value *matrix) {
  return matrix->sizes[0] >= LEAST_SIDE && matrix->sizes[1] >= LEAST_SIDE &&
         eddy_constant_count(matrix) >= LEAST_BYTES / eddy_dtypes[matrix->type.dtype].size;
}

static bool find_match(const pass *s, match *m) {
  const eddy_value *vector = m->product->operands[m->side];
  if (!eddy_is_op(vector, EDDY_OP_EXPAND) || eddy_axis_of(vector->node) != m->side ||
      !eddy_is_op(vector->node->operands[0], EDDY_OP_PICK))
    return false;
  m->pick = vector->node->operands[0]->node;
  m->matrix = m->product->operands[!m->side];
  if (m->matrix->block == m->product->block && eddy_is_op(m->matrix, EDDY_OP_SLICE)) {
    m->slice = m->matrix->node;
    m->matrix = m->slice->operands[0];
  }
  return (s->is_eager || is_large(m->matrix)) && (!m->slice || is_triangle(m)) &&
         counts_from_zero_up(m->loop, m->pick->operands[1]) && is_steady(s, m->loop, m->matrix) &&
         is_steady(s, m->loop, m->pick->operands[0]);
}

static eddy_value *flipped_if(eddy_builder *b, bool flips, eddy_value *matrix) {
  return flips ? EDDY_EMIT(b, TRANSPOSE, EDDY_OPERANDS(matrix), EDDY_ATTRS(1, 0)) : matrix;
}

/* A row for each of the next trips, as far as the loop and the vectors go. */
static eddy_value *build_batch(eddy_builder *b, const match *m, eddy_value *size) {
  eddy_value *left =
      eddy_build_pair(b, EDDY_OP_SUBTRACT, eddy_loop_limit(m->loop), eddy_loop_trip(m->loop));
  eddy_value *first = m->pick->operands[1], *matrix = m->matrix;
  size = eddy_build_pair(b, EDDY_OP_MINIMUM, size, left);
  eddy_value *vectors = eddy_cut(b, m->pick->operands[0], (int)eddy_axis_of(m->pick), first,
                                 eddy_build_pair(b, EDDY_OP_ADD, first, size));
  if (m->slice) {
    eddy_value *start = eddy_slice_start(m->slice), *stop = eddy_slice_stop(m->slice);
    if (eddy_is_int(start, 0)) {
      stop = eddy_build_pair(b, EDDY_OP_MINIMUM, stop, eddy_length_of(b, matrix, !m->side));
      stop = eddy_build_pair(b, EDDY_OP_ADD, stop, size);
    }
    matrix = eddy_cut(b, matrix, !m->side, start, stop);
  }
  vectors = flipped_if(b, eddy_axis_of(m->pick), vectors);
  return EDDY_EMIT(b, MATMUL, EDDY_OPERANDS(vectors, flipped_if(b, m->side, matrix)));
}

/* Gives the argument for it; its next value is the body's last yield. */
static eddy_value *start_carrying(const match *m) {
  eddy_builder b = eddy_builder_before(m->loop);
  eddy_value *width = eddy_length_of(&b, m->matrix, !m->side);
  eddy_value *zero = eddy_build_placeholder(&b, eddy_scalar_type(m->matrix->type.dtype));
  eddy_node_add_operand(b.module, m->loop,
                        EDDY_EMIT(&b, FULL, EDDY_OPERANDS(zero, eddy_build_int(&b, 0), width)));
  eddy_node_add_result(b.module, m->loop, m->matrix->type);
  return eddy_block_add_argument(eddy_loop_body(m->loop), m->matrix->type);
}

static void rewrite(const pass *s, const match *m) {
  EDDY_REMARK(m->product, HOISTED, "one product serves %d trips", BATCH);
  eddy_value *carried = start_carrying(m);
  eddy_builder builder = eddy_builder_before(m->product), *b = &builder;
  eddy_value *size = eddy_build_int(b, s->is_eager ? 3 : BATCH), *zero = eddy_build_int(b, 0);
  eddy_value *place = eddy_build_pair(b, EDDY_OP_REMAINDER, eddy_loop_trip(m->loop), size);
  eddy_value *is_due = eddy_build_pair(b, EDDY_OP_EQUAL, place, zero);
  eddy_move_into_new_block(b);
  eddy_block_add_yield(b->block, build_batch(b, m, size));
  eddy_block *anew = eddy_exit_block(b, m->product), *as_before = eddy_block_create(b->block);
  eddy_block_add_yield(as_before, carried);
  eddy_value *batch = eddy_result(eddy_build_switch(b, is_due, anew, as_before));
  eddy_block_add_yield(b->block, batch);

  eddy_value *row = eddy_pick_at(b, batch, 0, place);
  if (m->slice && eddy_is_int(eddy_slice_start(m->slice), 0))
    row = eddy_cut(b, row, 0, zero, eddy_slice_stop(m->slice));
  else if (m->slice)
    row = eddy_cut(b, row, 0, place, NULL);
  row = eddy_with_axis(b, row, m->side);
  eddy_replace(m->product->results[0], EDDY_EMIT(b, COPY, EDDY_OPERANDS(row)));
  eddy_node_unlink(m->product);
}

static bool batch_products(const pass *s, eddy_node *loop) {
  eddy_block *body = eddy_loop_body(loop);
  if (!eddy_is_counted(loop) || body->depth + 1 >= EDDY_MAX_NESTING ||
      (!s->is_eager && eddy_bounds_of(eddy_loop_limit(loop)).most < FEWEST_TRIPS))
    return false;
  match *matches = NULL;
  int count = 0;
  EDDY_EACH_NODE (node, body) {
    if (node->op != EDDY_OP_MATMUL || node->may_fail || node->results[0]->type.rank != 2 ||
        !eddy_is_float(node->results[0]->type))
      continue;
    match sides[] = {{loop, node, .side = 0}, {loop, node, .side = 1}};
    int side = 0;
    while (side < 2 && !find_match(s, &sides[side])) side++;
    if (side < 2) EDDY_PUSH(&body->module->scratch, matches, count, sides[side]);
  }
  for (int i = 0; i < count; i++) rewrite(s, &matches[i]);
  return count;
}

static bool batch_in(const pass *s, eddy_block *block) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int k = 0; k < node->block_count; k++) changed |= batch_in(s, node->blocks[k]);
    changed |= node->op == EDDY_OP_WHILE && batch_products(s, node);
  }
  return changed;
}

bool eddy_batch_products(eddy_module *module, const eddy_machine *machine) {
  if (!eddy_block_has_op(module->body, EDDY_OP_MATMUL)) return false;
  bool changed = batch_in(&(pass){eddy_find_aliases(module), machine->is_eager}, module->body);
  eddy_resolve_block(module->body);
  return changed;
}
