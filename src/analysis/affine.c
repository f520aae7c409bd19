/* Finds the affine expression of an integer, by a bounded walk over its operands. */
#include "analysis/affine.h"

enum { MOST_DEPTH = 5 };

/* An affine expression: scale * base + offset */
typedef struct {
  const eddy_value *base;
  uint64_t scale, offset;
} affine;

static affine affine_of(const eddy_value *value, int depth) {
  int64_t known;
  if (eddy_constant_int(value, &known)) return (affine){NULL, 0, (uint64_t)known};
  const eddy_node *node = value->node;
  affine itself = {value, 1, 0};
  if (!node || !depth-- || !eddy_has_flag(node, EDDY_EACH) ||
      node->operands[0]->type.dtype != EDDY_I64)
    return itself;
  if (node->op == EDDY_OP_CAST) return affine_of(node->operands[0], depth);
  if (!eddy_has_flag(node, EDDY_POLYNOMIAL)) return itself;
  affine a = affine_of(node->operands[0], depth), b = affine_of(node->operands[1], depth);
  if (a.base && b.base) return itself;
  if (node->op == EDDY_OP_SUBTRACT) b = (affine){b.base, -b.scale, -b.offset};
  const eddy_value *base = a.base ? a.base : b.base;
  return node->op == EDDY_OP_MULTIPLY
             ? (affine){base, a.scale * b.offset + b.scale * a.offset, a.offset * b.offset}
             : (affine){base, a.scale + b.scale, a.offset + b.offset};
}

bool eddy_constant_difference(const eddy_value *a, const eddy_value *b, int64_t *out_difference) {
  affine p = affine_of(a, MOST_DEPTH), q = affine_of(b, MOST_DEPTH);
  *out_difference = (int64_t)(p.offset - q.offset);
  return p.base == q.base && p.scale == q.scale;
}

static eddy_evolution combined(eddy_op op, eddy_evolution a, eddy_evolution b) {
  if (a == EDDY_IRREGULAR || b == EDDY_IRREGULAR ||
      (op == EDDY_OP_MULTIPLY && a == EDDY_AFFINE && b == EDDY_AFFINE))
    return EDDY_IRREGULAR;
  return a == EDDY_AFFINE ? a : b;
}

static eddy_evolution evolve(const eddy_evolution *evolutions, const eddy_node *node) {
  if (node->op != EDDY_OP_CAST && !eddy_has_flag(node, EDDY_POLYNOMIAL)) return EDDY_IRREGULAR;
  eddy_evolution a = eddy_evolution_in(evolutions, node->block, node->operands[0]);
  if (node->op == EDDY_OP_CAST) return a;
  return combined(node->op, a, eddy_evolution_in(evolutions, node->block, node->operands[1]));
}

static eddy_evolution evolution_within(const eddy_node *loop, const eddy_value *value, int depth) {
  const eddy_node *node = value->node;
  if (value->type.dtype != EDDY_I64 || !eddy_is_scalar(value->type)) return EDDY_IRREGULAR;
  if (value == eddy_loop_trip(loop)) return EDDY_AFFINE;
  if (eddy_is_op(value, EDDY_OP_CONST) || eddy_block_contains(value->block, loop->block))
    return EDDY_INVARIANT;
  if (!node || !depth || (node->op != EDDY_OP_CAST && !eddy_has_flag(node, EDDY_POLYNOMIAL)))
    return EDDY_IRREGULAR;
  eddy_evolution a = evolution_within(loop, node->operands[0], depth - 1);
  if (node->op == EDDY_OP_CAST) return a;
  return combined(node->op, a, evolution_within(loop, node->operands[1], depth - 1));
}

eddy_evolution eddy_evolution_within(const eddy_node *loop, const eddy_value *value) {
  return evolution_within(loop, value, 2 * MOST_DEPTH);
}

bool eddy_counts_trips(const eddy_node *loop, const eddy_value *value) {
  if (value == eddy_loop_trip(loop)) return true;
  if (eddy_evolution_within(loop, value) != EDDY_AFFINE) return false;
  const eddy_node *node = value->node;
  if (node->op == EDDY_OP_CAST) return eddy_counts_trips(loop, node->operands[0]);
  int side = eddy_evolution_within(loop, node->operands[1]) == EDDY_AFFINE;
  return (node->op == EDDY_OP_ADD || (node->op == EDDY_OP_SUBTRACT && !side)) &&
         eddy_evolution_within(loop, node->operands[!side]) == EDDY_INVARIANT &&
         eddy_counts_trips(loop, node->operands[side]);
}

static void evolve_in(eddy_evolution *evolutions, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (node->op == EDDY_OP_WHILE) evolutions[eddy_loop_trip(node)->id] = EDDY_AFFINE;
    for (int i = 0; i < node->block_count; i++) evolve_in(evolutions, node->blocks[i]);
    if (node->result_count) evolutions[node->results[0]->id] = evolve(evolutions, node);
  }
}

const eddy_evolution *eddy_find_evolutions(eddy_module *module) {
  eddy_evolution *evolutions = EDDY_NEW(&module->scratch, eddy_evolution, module->value_count);
  evolve_in(evolutions, module->body);
  return evolutions;
}
