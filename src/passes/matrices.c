/* Strength reduction of linear algebra, whose cost lies in memory or in results that nobody reads.

   A large matrix that is computed only to multiply a vector is fused with that product. Two
   products of one large matrix, one from each side, share a pass over it. A decomposition whose
   vectors are not used gives only its values. */
#include "passes/stages.h"

enum {
  LEAST_BYTES = 1 << 20, /* of a matrix that overflows the second level of cache */
  LEAST_ROW = 32,        /* elements */
  WINDOW = 64,           /* how many nodes are searched */
};

typedef struct {
  eddy_aliases aliases;
  const int *uses;
  bool is_eager;
} context;

/* A product of a dense matrix, or of its transpose, and a vector. */
typedef struct {
  eddy_node *node;
  eddy_value *given, *matrix, *vector;
  int summed_axis; /* of `matrix` */
  int unit_axis;   /* of the result */
} matvec;

static bool match_matvec(const context *c, eddy_node *node, matvec *out) {
  if (node->op != EDDY_OP_MATMUL || node->may_fail) return false;
  const eddy_value *result = node->results[0];
  if (result->type.rank != 2 || !eddy_is_float(result->type)) return false;
  int side = result->sizes[1] == 1; /* of the vector */
  const eddy_value *expanded = node->operands[side];
  if (!eddy_is_op(expanded, EDDY_OP_EXPAND) || eddy_axis_of(expanded->node) != side) return false;
  eddy_value *given = node->operands[!side];
  bool flips = eddy_is_op(given, EDDY_OP_TRANSPOSE) && eddy_source_axis(given->node, 0) == 1;
  eddy_value *matrix = flips ? given->node->operands[0] : given;
  *out = (matvec){node, given, matrix, expanded->node->operands[0], side != flips, side};
  if (c->is_eager) return matrix->dense && matrix->sizes[0] > 1 && matrix->sizes[1] > 1;
  return matrix->dense && matrix->sizes[0] >= LEAST_ROW && matrix->sizes[1] >= LEAST_ROW &&
         eddy_constant_count(matrix) >= LEAST_BYTES / eddy_dtypes[result->type.dtype].size;
}

static void replace_product(eddy_builder *b, const matvec *product, eddy_value *vector) {
  eddy_replace(product->node->results[0],
               EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(vector), EDDY_ATTRS(product->unit_axis)));
}

/* As a sum of products, the matrix needs no memory. */
static bool fuse_with_matrix(const context *c, const matvec *product) {
  const eddy_value *matrix = product->matrix;
  const eddy_node *maker = matrix->node;
  if (!maker || maker->block != product->node->block || !eddy_has_flag(maker, EDDY_EACH) ||
      c->uses[matrix->id] != 1 || c->uses[product->given->id] != 1)
    return false;
  eddy_builder b = eddy_builder_before(product->node);
  eddy_value *factors =
      EDDY_EMIT(&b, EXPAND, EDDY_OPERANDS(product->vector), EDDY_ATTRS(!product->summed_axis));
  eddy_value *terms = EDDY_EMIT(&b, MULTIPLY, EDDY_OPERANDS(product->matrix, factors));
  replace_product(&b, product,
                  EDDY_EMIT(&b, REDUCE, EDDY_OPERANDS(terms),
                            EDDY_ATTRS(EDDY_OP_ADD, 1 << product->summed_axis)));
  return true;
}

static bool is_defined_from(const eddy_node *first, const eddy_node *end, const eddy_value *value) {
  for (; first != end; first = first->next)
    if (value->node == first) return true;
  return false;
}

/* Computes the second product where the first is. */
static bool share_pass(const context *c, const matvec *first, const matvec *second) {
  if (first->matrix != second->matrix || first->summed_axis == second->summed_axis) return false;
  const eddy_value *later = second->vector;
  if (!eddy_is_pure_between(first->node, second->node) &&
      !(eddy_is_immutable(&c->aliases, first->matrix) && eddy_is_immutable(&c->aliases, later)))
    return false;
  bool is_chained = first->summed_axis == 1 && eddy_is_op(later, EDDY_OP_PICK) &&
                    later->node->operands[0] == first->node->results[0] &&
                    eddy_axis_of(later->node) == first->unit_axis;
  if (!is_chained && is_defined_from(first->node, second->node, later)) return false;
  const matvec *dots = first->summed_axis ? first : second,
               *sums = first->summed_axis ? second : first;
  eddy_builder b = eddy_builder_before(first->node);
  eddy_value *operands[] = {first->matrix, dots->vector, sums->vector};
  const eddy_node *both = eddy_build(
      &b, &(eddy_spec){EDDY_OP_MATVECS, .operands = operands, .operand_count = 3 - is_chained});
  replace_product(&b, dots, both->results[0]);
  replace_product(&b, sums, both->results[1]);
  return true;
}

static bool rewrite_product(const context *c, eddy_node *node) {
  matvec first, second;
  if (!match_matvec(c, node, &first) || node->results[0]->forward) return false;
  if (fuse_with_matrix(c, &first)) return true;
  eddy_node *later = node->next;
  for (int i = 0; later && i < WINDOW; i++, later = later->next)
    if (match_matvec(c, later, &second) && !later->results[0]->forward &&
        share_pass(c, &first, &second))
      return true;
  return false;
}

static bool drop_vectors(const context *c, eddy_node *node) {
  bool is_svd = node->op == EDDY_OP_SVD;
  if (!is_svd && node->op != EDDY_OP_EIGH) return false;
  int values = is_svd;
  for (int i = 0; i < node->result_count; i++)
    if (i != values && c->uses[node->results[i]->id]) return false;
  node->op = is_svd ? EDDY_OP_SVDVALS : EDDY_OP_EIGVALSH;
  node->results[0] = node->results[values];
  node->result_count = 1;
  if (is_svd) node->attr_count = 0;
  return true;
}

typedef bool rule(const context *c, eddy_node *node);

static bool rewrite_block(const context *c, eddy_block *block, rule *rewrite) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++)
      changed |= rewrite_block(c, node->blocks[i], rewrite);
    changed |= rewrite(c, node);
  }
  return changed;
}

bool eddy_drop_unused_vectors(eddy_module *module) {
  return rewrite_block(&(context){.uses = eddy_count_uses(module)}, module->body, drop_vectors);
}

bool eddy_join_products(eddy_module *module, const eddy_machine *machine) {
  if (!eddy_block_has_op(module->body, EDDY_OP_MATMUL)) return false;
  context c = {eddy_find_aliases(module), eddy_count_uses(module), machine->is_eager};
  bool changed = rewrite_block(&c, module->body, rewrite_product);
  eddy_resolve_block(module->body);
  return changed;
}
