/* Peephole simplification, in one forward sweep. Each node is inferred again first, so constants
   and sizes travel all the way at once. What is replaced stays in place, with its checks, for dead
   code elimination. */
#include <math.h>

#include "analysis/bounds.h"
#include "passes/stages.h"

enum { LOOK_BACK = 16 };

typedef struct {
  eddy_aliases aliases;
  const int *uses;
  bool changed;
} simplifier;

static bool has_same_shape(const eddy_value *a, const eddy_value *b) {
  return eddy_same_type(a->type, b->type) && eddy_same_sizes(a, b);
}

static bool is_known(const simplifier *s, const eddy_value *value) {
  return value->id < s->aliases.count;
}

/* An array in place of a new one that equals it, if nobody could tell. */
static eddy_value *instead_of_new(const simplifier *s, const eddy_value *result, eddy_value *same) {
  bool fits = is_known(s, same) && has_same_shape(result, same) && same->dense &&
              eddy_is_anonymous(&s->aliases, result) && eddy_is_immutable(&s->aliases, same);
  return fits ? same : NULL;
}

/* pow(x, 0.5), which differs from the root at -0 and -inf. */
static eddy_value *half_power(eddy_builder *b, eddy_value *x) {
  eddy_value *size = EDDY_EMIT(b, ABSOLUTE, EDDY_OPERANDS(x));
  eddy_value *root = EDDY_EMIT(b, ABSOLUTE, EDDY_OPERANDS(EDDY_EMIT(b, SQRT, EDDY_OPERANDS(x))));
  return EDDY_EMIT(b, SELECT, EDDY_OPERANDS(EDDY_EMIT(b, ISINF, EDDY_OPERANDS(x)), size, root));
}

static eddy_value *product_of(eddy_builder *b, eddy_value *x, int count) {
  if (count == 1) return x;
  eddy_value *square = EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(x, x));
  return count == 2 ? square
                    : EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(square, count == 3 ? x : square));
}

static eddy_value *reciprocal(eddy_builder *b, eddy_value *x) {
  return EDDY_APPLY(b, DIVIDE, EDDY_OPERANDS(eddy_build_int(b, 1), x));
}

/* Only in ways that stay within 4 ULP, and overflow no sooner than the power does. */
static eddy_value *simplify_power(eddy_builder *b, eddy_value *x, const eddy_value *exponent) {
  double power;
  if (!eddy_constant_double(exponent, &power)) return NULL;
  if (power == 1) return eddy_is_array(x->type) ? EDDY_EMIT(b, COPY, EDDY_OPERANDS(x)) : x;
  if (power == 2 || power == 3 || power == 4) return product_of(b, x, (int)power);
  if (!eddy_is_float(x->type)) return NULL;
  if (power == -1 || power == -2) return product_of(b, reciprocal(b, x), (int)-power);
  /* NumPy's arrays take the plain root too. */
  if (power == 0.5)
    return eddy_is_array(x->type) ? EDDY_EMIT(b, SQRT, EDDY_OPERANDS(x)) : half_power(b, x);
  if (power == -0.5) return reciprocal(b, half_power(b, x));
  if (power != 1.5 && power != -1.5) return NULL;
  eddy_value *size = EDDY_EMIT(b, ABSOLUTE, EDDY_OPERANDS(x)), *root = half_power(b, x);
  return power > 0 ? EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(size, root))
                   : EDDY_EMIT(b, DIVIDE, EDDY_OPERANDS(reciprocal(b, size), root));
}

/* A sort that is read only through [:count] need not order the rest. */
static eddy_value *limit_sort(const simplifier *s, eddy_builder *b, const eddy_node *slice) {
  eddy_value *sorted = slice->operands[0], *count = eddy_slice_stop(slice);
  eddy_node *sort = sorted->node;
  if (!sort || !is_known(s, sorted) || s->uses[sorted->id] != 1 || sort->block != slice->block ||
      eddy_axis_of(slice) != sorted->type.rank - 1 || !eddy_is_int(eddy_slice_start(slice), 0) ||
      !eddy_is_int(eddy_slice_step(slice), 1))
    return NULL;
  bool is_vector_sort = sort->op == EDDY_OP_SORT && sorted->type.rank == 1;
  if (!is_vector_sort && sort->op != EDDY_OP_ARGSORT) return NULL;
  eddy_value *x = sort->operands[0];
  if (!is_vector_sort && !eddy_is_int(sort->operands[1], INT64_MAX) &&
      sort->operands[1]->sizes[0] != x->sizes[x->type.rank - 1])
    return NULL;
  if (!eddy_is_pure_between(sort, slice)) return NULL;
  if (eddy_bounds_of(count).least < 0) { /* a negative end counts from the back */
    eddy_value *size = EDDY_EMIT(b, SIZE, EDDY_OPERANDS(x), EDDY_ATTRS(x->type.rank - 1));
    eddy_value *wraps = EDDY_EMIT(b, LESS, EDDY_OPERANDS(count, eddy_build_int(b, 0)));
    eddy_value *wrapped = EDDY_EMIT(b, ADD, EDDY_OPERANDS(size, count));
    count = EDDY_EMIT(b, SELECT, EDDY_OPERANDS(wraps, wrapped, count));
  }
  eddy_value *order = EDDY_EMIT(b, ARGSORT, EDDY_OPERANDS(x, count));
  return is_vector_sort ? EDDY_EMIT(b, GATHER, EDDY_OPERANDS(x, order)) : order;
}

static eddy_value *simplify_view(const simplifier *s, eddy_builder *b, const eddy_node *node) {
  eddy_value *x = node->operands[0], *result = node->results[0];
  const eddy_node *maker = x->node;
  switch (node->op) {
  case EDDY_OP_STOP_GRADIENT: return x;
  case EDDY_OP_SLICE:
    return has_same_shape(result, x) && eddy_is_int(eddy_slice_step(node), 1)
               ? x
               : limit_sort(s, b, node);
  case EDDY_OP_RESHAPE:
    return has_same_shape(result, x) && (x->dense || !eddy_views_dense_only(node)) ? x : NULL;
  case EDDY_OP_BROADCAST:
    return has_same_shape(result, x) && eddy_is_anonymous(&s->aliases, result) ? x : NULL;
  case EDDY_OP_PICK:
    return maker && maker->op == EDDY_OP_EXPAND && eddy_axis_of(maker) == eddy_axis_of(node)
               ? maker->operands[0]
               : NULL;
  case EDDY_OP_TRANSPOSE: {
    bool undoes = maker && maker->op == EDDY_OP_TRANSPOSE;
    for (int axis = 0; axis < x->type.rank; axis++) {
      int64_t source = eddy_source_axis(node, axis);
      if ((undoes ? eddy_source_axis(maker, source) : source) != axis) return NULL;
    }
    return undoes ? maker->operands[0] : x;
  }
  default: return NULL;
  }
}

static bool is_one(const eddy_value *value) {
  double known;
  return eddy_constant_double(value, &known) && known == 1;
}

static eddy_value *simplify_array(const simplifier *s, eddy_builder *b, const eddy_node *node) {
  eddy_value *const *in = node->operands, *result = node->results[0];
  if (eddy_has_flag(node, EDDY_VIEW)) return simplify_view(s, b, node);
  switch (node->op) {
  case EDDY_OP_COPY:
  case EDDY_OP_CAST: return instead_of_new(s, result, in[0]);
  case EDDY_OP_MULTIPLY:
    return is_one(in[0])   ? instead_of_new(s, result, in[1])
           : is_one(in[1]) ? instead_of_new(s, result, in[0])
                           : NULL;
  case EDDY_OP_WITH_GRADIENT:
    return has_same_shape(result, in[0]) ? EDDY_EMIT(b, COPY, EDDY_OPERANDS(in[0])) : NULL;
  case EDDY_OP_POWER: return simplify_power(b, in[0], in[1]);
  case EDDY_OP_ORDER_LIKE:
    for (int i = 1; i < node->operand_count; i++)
      if (!in[i]->dense) return NULL;
    return EDDY_EMIT(b, COPY, EDDY_OPERANDS(in[0]));
  case EDDY_OP_MATMUL: { /* an outer product is elementwise, and so fuses */
    int last = result->type.rank - 1;
    bool is_outer = in[0]->sizes[last] == 1 && in[1]->sizes[last - 1] == 1;
    eddy_value *product = is_outer ? EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(in[0], in[1])) : NULL;
    if (!product || !eddy_is_float(result->type)) return product;
    return EDDY_APPLY(b, ADD, EDDY_OPERANDS(product, eddy_build_int(b, 0))); /* a sum has no -0 */
  }
  default: return NULL;
  }
}

/* `a[i] += v` ends by storing a view onto itself, which the store before it has shown writable. */
static bool is_idle(const eddy_node *node) {
  if (node->op == EDDY_OP_CHECK) return !node->may_fail;
  if (node->op != EDDY_OP_STORE || node->operands[0] != node->operands[1]) return false;
  const eddy_node *earlier = node->previous;
  for (int i = 0; earlier && i < LOOK_BACK; i++, earlier = earlier->previous)
    if (earlier->op == EDDY_OP_STORE && earlier->operands[0] == node->operands[0]) return true;
  return false;
}

/* The scalar in place of an array that only repeats it, where another operand gives the shape. */
static bool use_scalars(const simplifier *s, eddy_node *node) {
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    if (!eddy_is_op(operand, EDDY_OP_FULL) || !is_known(s, operand) ||
        !eddy_is_immutable(&s->aliases, operand))
      continue;
    for (int k = 0; k < node->operand_count; k++) {
      const eddy_value *other = node->operands[k];
      if (k == i || !eddy_is_array(other->type) || !eddy_same_sizes(other, operand)) continue;
      node->operands[i] = operand->node->operands[0];
      return true;
    }
  }
  return false;
}

/* `scale` differs from a product only where zero meets infinity or NaN. */
static bool is_plain_product(const eddy_node *node) {
  double known;
  for (int i = 0; i < 2; i++)
    if (eddy_constant_double(node->operands[i], &known) && known != 0 && isfinite(known))
      return true;
  return false;
}

static void simplify_result(simplifier *s, eddy_builder *b, const eddy_node *node) {
  eddy_value *result = node->results[0];
  if (!is_known(s, result) || !s->uses[result->id]) return;
  if (node->op == EDDY_OP_STOP_GRADIENT || eddy_is_array(result->type)) {
    eddy_value *simpler = simplify_array(s, b, node);
    if (simpler) eddy_replace(result, simpler);
  } else if (eddy_is_scalar(result->type)) {
    eddy_value *simpler = eddy_fold_scalar(b, node);
    if (!simpler && node->op == EDDY_OP_POWER && eddy_is_float(result->type))
      simpler = simplify_power(b, node->operands[0], node->operands[1]);
    eddy_replace_scalar(b, result, simpler);
  }
  s->changed |= result->forward != NULL;
}

static void simplify_block(simplifier *s, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->operand_count; i++) {
      char letter = eddy_operand_letter(node->op, i);
      eddy_value *operand = eddy_resolve(node->operands[i]);
      node->operands[i] = letter == 'i' || letter == 'b' ? eddy_plain(operand) : operand;
    }
    for (int i = 0; i < node->block_count; i++) simplify_block(s, node->blocks[i]);
    if (eddy_has_flag(node, EDDY_EACH)) s->changed |= use_scalars(s, node);
    if (node->op == EDDY_OP_SCALE && is_plain_product(node)) node->op = EDDY_OP_MULTIPLY;
    eddy_builder b = eddy_builder_before(node);
    if (node->op != EDDY_OP_LIST_NEW) b.status = eddy_infer_node(node);
    if (node->op == EDDY_OP_SWITCH) {
      s->changed |= eddy_simplify_switch(&b, node);
    } else if (node->op == EDDY_OP_TRY) {
      s->changed |= eddy_simplify_try(node, s->uses, s->aliases.count);
    } else if (node->op == EDDY_OP_WHILE) {
      s->changed |= eddy_simplify_loop(node);
    } else if (node->result_count == 1) {
      simplify_result(s, &b, node);
    } else if (is_idle(node)) {
      eddy_node_unlink(node);
    }
    eddy_status_destroy(b.status); /* a rule that failed has replaced nothing */
  }
  for (int i = 0; i < block->yield_count; i++) block->yields[i] = eddy_resolve(block->yields[i]);
}

bool eddy_simplify(eddy_module *module) {
  simplifier s = {eddy_find_aliases(module), eddy_count_uses(module), false};
  simplify_block(&s, module->body);
  eddy_resolve_block(module->body);
  return s.changed;
}
