/* Instruction selection for networks: several nodes become one kernel that has no gradient and no
   ONNX form. The elementwise operations that follow a convolution become its epilogue, with the
   same bits. An int32 product of widened bytes becomes a product of the bytes. */
#include <math.h>

#include "passes/stages.h"

enum {
  WINDOW = 64,         /* how many nodes are searched */
  LEAST_POSITIONS = 8, /* with fewer, an epilogue has no vector to work on */
  MOST_ZERO = 1 << 14, /* a byte less this still fits 16 bits */
};

typedef struct {
  eddy_aliases aliases;
  const int *uses;
} context;

static bool is_immutable(const context *c, const eddy_value *value) {
  return eddy_is_scalar(value->type) ||
         (value->id < c->aliases.count && eddy_is_immutable(&c->aliases, value));
}

/* ---- Epilogues ---- */

typedef struct {
  eddy_value *value; /* what the steps so far give */
  eddy_value *kept;  /* an earlier value that is still to be multiplied by; or NULL */
  int64_t steps[EDDY_MOST_EPILOGUE_STEPS + 1];
  eddy_value *operands[EDDY_MOST_EPILOGUE_STEPS + 1];
  int step_count, operand_count;
} epilogue;

typedef struct {
  eddy_epilogue_op op;
  eddy_value *operand;
  int uses; /* of the value that it continues from */
} step;

static bool is_bound(const eddy_value *value) {
  double known;
  return eddy_is_scalar(value->type) && eddy_constant_double(value, &known) && !isnan(known);
}

static bool is_same_bound(const eddy_value *a, const eddy_value *b) {
  return is_bound(a) && is_bound(b) && eddy_constant_word(a->node) == eddy_constant_word(b->node);
}

/* select(x <= c, c, x), select(x >= c, c, x) or select(x > c, x, c). */
static step match_selection(const context *c, const eddy_node *node, const eddy_value *x) {
  eddy_value *const *in = node->operands;
  const eddy_node *test = in[0]->node;
  if (!test || !eddy_has_flag(test, EDDY_COMPARES) || test->operands[0] != x ||
      c->uses[in[0]->id] != 1)
    return (step){0};
  int own = test->op == EDDY_OP_GREATER ? 1 : 2;
  if (in[own] != x || !is_same_bound(in[3 - own], test->operands[1])) return (step){0};
  switch (test->op) {
  case EDDY_OP_LESS_EQUAL: return (step){EDDY_THEN_AT_LEAST, in[1], 2};
  case EDDY_OP_GREATER_EQUAL: return (step){EDDY_THEN_AT_MOST, in[1], 2};
  case EDDY_OP_GREATER: return (step){EDDY_THEN_ABOVE, in[2], 2};
  default: return (step){0};
  }
}

/* A step of no uses is none. */
static step match_step(const context *c, const epilogue *e, const eddy_node *node) {
  if (node->op == EDDY_OP_SELECT) return match_selection(c, node, e->value);
  if (!eddy_is_scalar_op(node->op) || node->operand_count != 2) return (step){0};
  bool is_first = node->operands[0] == e->value;
  eddy_value *other = node->operands[is_first];
  if (other == e->value || (!is_first && node->operands[1] != e->value)) return (step){0};
  if (other == e->kept) return (step){EDDY_THEN_TIMES_KEPT, NULL, node->op == EDDY_OP_MULTIPLY};
  switch (node->op) {
  case EDDY_OP_ADD: return (step){EDDY_THEN_ADD, other, 1};
  case EDDY_OP_MULTIPLY: return (step){EDDY_THEN_MULTIPLY, other, 1};
  case EDDY_OP_SUBTRACT: return (step){EDDY_THEN_SUBTRACT, other, is_first};
  case EDDY_OP_DIVIDE: return (step){EDDY_THEN_DIVIDE, other, is_first};
  case EDDY_OP_MAXIMUM: return (step){EDDY_THEN_AT_LEAST, other, is_first && is_bound(other)};
  case EDDY_OP_MINIMUM: return (step){EDDY_THEN_AT_MOST, other, is_first && is_bound(other)};
  default: return (step){0};
  }
}

static bool is_among_next(const eddy_node *first, const eddy_node *node) {
  for (int i = 0; first && i <= WINDOW; i++, first = first->next)
    if (first == node) return true;
  return false;
}

/* Moves what computes a small operand in front of the product; false if that cannot be done. */
static bool bring_before(const context *c, const eddy_value *value, eddy_node *product) {
  eddy_node *node = value->node;
  if (!is_immutable(c, value)) return false;
  if (!node || !is_among_next(product, node)) return true;
  bool is_small = eddy_has_flag(node, EDDY_EACH) && !eddy_same_sizes(value, product->results[0]);
  if (node->may_fail || !(is_small || eddy_has_flag(node, EDDY_VIEW) || node->op == EDDY_OP_CONST ||
                          node->op == EDDY_OP_DATA || node->op == EDDY_OP_ITEM))
    return false;
  for (int i = 0; i < node->operand_count; i++)
    if (!bring_before(c, node->operands[i], product)) return false;
  eddy_node_unlink(node);
  eddy_node_insert(node, product->block, product);
  return true;
}

/* The kernel would have to copy what varies along only some of the spatial axes. */
static bool suits_kernel(const eddy_value *operand, const eddy_value *result) {
  bool is_constant = true, is_whole = operand->dense;
  for (int axis = 2; axis < operand->type.rank; axis++) {
    is_constant &= operand->sizes[axis] == 1;
    is_whole &= operand->sizes[axis] == result->sizes[axis];
  }
  return is_constant || is_whole;
}

static bool extend(const context *c, epilogue *e, const eddy_node *node, step next,
                   eddy_node *product) {
  int spare_uses = c->uses[e->value->id] - next.uses;
  if (node->may_fail || !eddy_same_sizes(node->results[0], e->value) ||
      !is_immutable(c, e->value) || spare_uses > !e->kept ||
      e->step_count + spare_uses >= EDDY_MOST_EPILOGUE_STEPS)
    return false;
  if (next.operand &&
      !(suits_kernel(next.operand, e->value) && bring_before(c, next.operand, product)))
    return false;
  if (spare_uses) {
    e->kept = e->value;
    e->steps[e->step_count++] = EDDY_THEN_KEEP;
  }
  if (next.operand)
    e->operands[e->operand_count++] = next.operand;
  else
    e->kept = NULL;
  e->steps[e->step_count++] = next.op;
  e->value = node->results[0];
  return true;
}

/* The longest chain from a product whose last value is the only one that anything else needs. */
static epilogue find_epilogue(const context *c, eddy_node *product) {
  epilogue best = {.value = product->results[0]}, e = best;
  const eddy_node *node = product->next;
  for (int i = 0; node && i < WINDOW; i++, node = node->next) {
    step next = match_step(c, &e, node);
    if (!next.uses) continue;
    if (!extend(c, &e, node, next, product)) break;
    if (!e.kept) best = e;
  }
  return best;
}

static bool fuse_convolution(const context *c, eddy_node *node) {
  const eddy_value *result = node->results[0];
  int64_t positions = 1;
  for (int axis = 2; axis < result->type.rank && positions < LEAST_POSITIONS; axis++)
    positions *=
        (uint64_t)result->sizes[axis] < LEAST_POSITIONS ? result->sizes[axis] : LEAST_POSITIONS;
  if (positions < LEAST_POSITIONS) return false;
  epilogue e = find_epilogue(c, node);
  if (!e.step_count) return false;
  eddy_value *operands[2 * EDDY_MAX_RANK + EDDY_MOST_EPILOGUE_STEPS];
  int64_t attrs[2 * EDDY_MAX_RANK + EDDY_MOST_EPILOGUE_STEPS];
  eddy_spec spec = {EDDY_OP_FUSED_CONVOLUTION, operands, .attrs = attrs};
  for (int i = 0; i < node->operand_count; i++) operands[spec.operand_count++] = node->operands[i];
  for (int i = 0; i < e.operand_count; i++) operands[spec.operand_count++] = e.operands[i];
  for (int i = 0; i < node->attr_count; i++) attrs[spec.attr_count++] = node->attrs[i];
  for (int i = 0; i < e.step_count; i++) attrs[spec.attr_count++] = e.steps[i];
  eddy_builder b = eddy_builder_before(node);
  eddy_value *fused = eddy_result(eddy_build(&b, &spec));
  eddy_status_destroy(b.status);
  if (!fused) return false;
  /* The chain is left without uses. It takes the new result, so that the old node can go. */
  eddy_replace(node->results[0], fused);
  eddy_replace(e.value, fused);
  eddy_node_unlink(node);
  return true;
}

/* ---- Products of bytes ---- */

static bool is_widened_byte(const context *c, const eddy_value *value) {
  if (!eddy_is_op(value, EDDY_OP_CAST)) return false;
  const eddy_value *narrow = value->node->operands[0];
  return (narrow->type.dtype == EDDY_I8 || narrow->type.dtype == EDDY_U8) &&
         is_immutable(c, value) && is_immutable(c, narrow);
}

static bool is_zero_point(const context *c, const eddy_value *value) {
  int64_t known;
  if (eddy_constant_int(value, &known)) return known > -MOST_ZERO && known < MOST_ZERO;
  return is_widened_byte(c, eddy_root_of(value));
}

/* Finds bytes and a zero point, or NULL for none, whose difference is the value. */
static bool split_bytes(const context *c, eddy_builder *b, const eddy_value *value,
                        eddy_value *out_parts[2]) {
  const eddy_node *node = value->node;
  if (!node || !eddy_is_array(value->type) || !is_immutable(c, value)) return false;
  if (is_widened_byte(c, value)) {
    out_parts[0] = node->operands[0];
    out_parts[1] = NULL;
    return true;
  }
  if (node->op == EDDY_OP_SUBTRACT) {
    if (!eddy_same_sizes(value, node->operands[0]) || !is_zero_point(c, node->operands[1]) ||
        !split_bytes(c, b, node->operands[0], out_parts) || out_parts[1])
      return false;
    out_parts[1] = node->operands[1];
    return true;
  }
  if ((node->op != EDDY_OP_EXPAND && node->op != EDDY_OP_TRANSPOSE) ||
      !split_bytes(c, b, node->operands[0], out_parts))
    return false;
  for (int i = 0; i < 2; i++)
    if (b && out_parts[i] && eddy_is_array(out_parts[i]->type))
      out_parts[i] = eddy_build_again(b, node, out_parts[i], NULL);
  return !b || !b->status;
}

static bool narrow_product(const context *c, eddy_node *node) {
  eddy_value *result = node->results[0], *parts[4];
  if (result->type.dtype != EDDY_I32 || !split_bytes(c, NULL, node->operands[0], parts) ||
      !split_bytes(c, NULL, node->operands[1], parts))
    return false;
  eddy_builder b = eddy_builder_before(node);
  bool fits = true;
  for (int i = 0; i < 4 && fits; i += 2) {
    fits = split_bytes(c, &b, node->operands[i / 2], &parts[i]);
    if (!parts[i + 1]) parts[i + 1] = eddy_as_dtype(&b, eddy_build_int(&b, 0), EDDY_I32);
    int inner = result->type.rank - 1 - i / 2;
    fits = fits && !b.status && (!parts[i + 1]->type.rank || parts[i + 1]->sizes[inner] == 1);
  }
  eddy_value *narrow =
      fits ? EDDY_EMIT(&b, BYTE_MATMUL, .operands = parts, .operand_count = 4) : NULL;
  eddy_status_destroy(b.status);
  if (narrow) {
    eddy_replace(result, narrow);
    eddy_node_unlink(node);
  }
  return true;
}

static bool select_in(const context *c, eddy_block *block) {
  bool changed = false;
  /* Nodes move up past the one in hand, so the next is found only afterwards. */
  for (eddy_node *node = block->first, *next; node; node = next) {
    for (int i = 0; i < node->block_count; i++) changed |= select_in(c, node->blocks[i]);
    eddy_node *previous = node->previous;
    bool is_replaced = node->op == EDDY_OP_CONVOLUTION && fuse_convolution(c, node);
    next = !is_replaced ? node->next : previous ? previous->next : block->first;
    changed |= is_replaced || (node->op == EDDY_OP_MATMUL && narrow_product(c, node));
  }
  return changed;
}

bool eddy_select_kernels(eddy_module *module) {
  if (!eddy_block_has_op(module->body, EDDY_OP_CONVOLUTION) &&
      !eddy_block_has_op(module->body, EDDY_OP_MATMUL))
    return false;
  context c = {eddy_find_aliases(module), eddy_count_uses(module)};
  bool changed = select_in(&c, module->body);
  eddy_resolve_block(module->body);
  return changed;
}
