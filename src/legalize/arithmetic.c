/* Expansion of complex arithmetic. Each operation that computes with complex values becomes real
   operations on `real` and `imag` of its operands, and a `complex` of the two results. */
#include <math.h>

#include "legalize/phases.h"

#define OP(id, ...) EDDY_APPLY(b, id, EDDY_OPERANDS(__VA_ARGS__))

static eddy_parts parts_of(eddy_builder *b, eddy_value *z) {
  eddy_value *re = EDDY_EMIT(b, REAL, EDDY_OPERANDS(z));
  return (eddy_parts){re, EDDY_EMIT(b, IMAG, EDDY_OPERANDS(z))};
}

/* The node again for each part, in place of each complex operand. */
static eddy_parts for_each_part(eddy_builder *b, const eddy_node *node) {
  eddy_value **re = EDDY_NEW(&b->module->scratch, eddy_value *, 2 * node->operand_count);
  eddy_value **im = re + node->operand_count;
  for (int i = 0; i < node->operand_count; i++) {
    eddy_value *x = node->operands[i];
    eddy_parts z = eddy_is_complex(x->type) ? parts_of(b, x) : (eddy_parts){x, x};
    re[i] = z.re;
    im[i] = z.im;
  }
  eddy_value *first = eddy_build_with(b, node, re);
  return (eddy_parts){first, eddy_build_with(b, node, im)};
}

static eddy_parts cast(eddy_builder *b, eddy_value *x, eddy_type to) {
  eddy_type part = {to.kind == EDDY_NUMBER ? EDDY_NUMBER : EDDY_SCALAR, eddy_part_dtype(to.dtype),
                    0, 0};
  eddy_parts z = eddy_is_complex(x->type) ? parts_of(b, x) : (eddy_parts){x, NULL};
  eddy_value *re = EDDY_EMIT(b, CAST, EDDY_OPERANDS(z.re), .type = part);
  eddy_value *im = z.im ? EDDY_EMIT(b, CAST, EDDY_OPERANDS(z.im), .type = part)
                        : eddy_filled_like(b, eddy_build_placeholder(b, part), re);
  if (to.dtype == EDDY_BOOL) return (eddy_parts){OP(BITWISE_OR, re, im), NULL};
  return (eddy_parts){re, eddy_is_complex(to) ? im : NULL};
}

static eddy_parts matmul(eddy_builder *b, eddy_parts z, eddy_parts w) {
  eddy_value *re = OP(SUBTRACT, OP(MATMUL, z.re, w.re), OP(MATMUL, z.im, w.im));
  return (eddy_parts){re, OP(ADD, OP(MATMUL, z.re, w.im), OP(MATMUL, z.im, w.re))};
}

/* Where the keys are at their greatest or least along the node's axis. */
static eddy_value *is_extreme(eddy_builder *b, const eddy_node *node, eddy_value *keys) {
  eddy_value *best = EDDY_EMIT(b, REDUCE, EDDY_OPERANDS(keys),
                               EDDY_ATTRS(eddy_combiner_of(node), eddy_reduced_axes(node)));
  if (best && best->type.rank)
    best = EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(best), EDDY_ATTRS(eddy_axis_of(node)));
  return OP(EQUAL, keys, best);
}

/* The first NaN, or else the first of the lexicographic extremes. */
static eddy_value *argreduce(eddy_builder *b, const eddy_node *node, eddy_parts z) {
  double worst = eddy_combiner_of(node) == EDDY_OP_MAXIMUM ? -INFINITY : INFINITY;
  eddy_value *is_nan = OP(BITWISE_OR, OP(ISNAN, z.re), OP(ISNAN, z.im));
  eddy_value *leads = is_extreme(b, node, OP(SELECT, is_nan, eddy_build_float(b, NAN), z.re));
  eddy_value *wins = is_extreme(b, node, OP(SELECT, leads, z.im, eddy_build_float(b, worst)));
  return EDDY_EMIT(b, ARGREDUCE,
                   EDDY_OPERANDS(OP(BITWISE_OR, is_nan, OP(BITWISE_AND, leads, wins))),
                   EDDY_ATTRS(EDDY_OP_MAXIMUM, eddy_axis_of(node)));
}

/* Formulas give NumPy's scalars, and the node may have given Python's. */
static eddy_value *as_kind(eddy_builder *b, eddy_value *x, eddy_type model) {
  if (!x || x->type.kind == model.kind) return x;
  model.dtype = x->type.dtype;
  return EDDY_EMIT(b, CAST, EDDY_OPERANDS(x), .type = model);
}

/* False for an op that only moves values. */
static bool compute(eddy_builder *b, const eddy_node *node, eddy_parts *out) {
  eddy_value *first = node->operands[0], *last = node->operands[node->operand_count - 1];
  if (eddy_is_scalar_op(node->op) || node->op == EDDY_OP_MATMUL) {
    eddy_parts z = parts_of(b, first), w = last == first ? z : parts_of(b, last);
    *out = node->op == EDDY_OP_MATMUL ? matmul(b, z, w) : eddy_complex_formula(b, node, z, w);
    return true;
  }
  switch (node->op) {
  case EDDY_OP_CAST: *out = cast(b, first, node->results[0]->type); return true;
  case EDDY_OP_ARGREDUCE: out->re = argreduce(b, node, parts_of(b, first)); return true;
  case EDDY_OP_STOP_GRADIENT:
    if (eddy_is_array(first->type)) return false;
    break;
  case EDDY_OP_SELECT:
  case EDDY_OP_FULL:
  case EDDY_OP_ITEM:
  case EDDY_OP_REDUCE:
  case EDDY_OP_SCAN: break;
  default: return false;
  }
  *out = for_each_part(b, node);
  return true;
}

static void expand(eddy_builder *b, eddy_node *node) {
  eddy_value *result = node->results[0], *made;
  eddy_parts z = {0};
  eddy_stand_before(b, node);
  if ((node->op == EDDY_OP_REDUCE || node->op == EDDY_OP_SCAN) &&
      eddy_combiner_of(node) != EDDY_OP_ADD) {
    const eddy_node *previous = node->previous;
    made = eddy_fold_in_loop(b, node);
    eddy_expand_arithmetic(b, previous ? previous->next : node->block->first, node);
  } else if (compute(b, node, &z)) {
    made = as_kind(b, z.re, result->type);
    if (eddy_is_complex(result->type))
      made = EDDY_EMIT(b, COMPLEX, EDDY_OPERANDS(made, as_kind(b, z.im, result->type)));
  } else {
    return;
  }
  if (b->status) return;
  eddy_replace(result, made);
  eddy_node_unlink(node);
}

void eddy_expand_arithmetic(eddy_builder *b, eddy_node *first, const eddy_node *end) {
  EDDY_EACH_NODE_UNTIL (node, first, end) {
    if (b->status) return;
    for (int i = 0; i < node->operand_count; i++)
      node->operands[i] = eddy_resolve(node->operands[i]);
    for (int i = 0; i < node->block_count; i++)
      eddy_expand_arithmetic(b, node->blocks[i]->first, NULL);
    if (node->result_count == 1 && node->operand_count &&
        (eddy_is_complex(node->operands[0]->type) || eddy_is_complex(node->results[0]->type)))
      expand(b, node);
  }
}
