/* Preparation for loop fusion: changes that only help the generated loops.

   Reductions of one array along the same axes move next to each other, to share a pass over it, and
   an elementwise operation moves up to a total of its operand. In `a[1:] -= column * row`, where
   both are parts of `a`, those two are copied, so that their large product need not be. A matrix
   that a loop multiplies by is copied too, to memory that is aligned. */
#include "ir/inspection.h"
#include "passes/stages.h"

enum { WINDOW = 24 }; /* how many nodes are searched */

static bool join_sibling(const eddy_aliases *aliases, eddy_node *node) {
  if (node->may_fail || !eddy_is_immutable(aliases, node->operands[0])) return false;
  eddy_node *earlier = node->previous;
  for (int i = 0; earlier && i < WINDOW; i++, earlier = earlier->previous) {
    if (eddy_reduced_axes(earlier) != eddy_reduced_axes(node) ||
        earlier->operands[0] != node->operands[0])
      continue;
    eddy_node_unlink(node); /* an argreduce goes first, since it finds the extremum as well */
    eddy_node_insert(node, earlier->block, node->op == EDDY_OP_ARGREDUCE ? earlier : earlier->next);
    return true;
  }
  return false;
}

static bool join_reduction(const eddy_aliases *aliases, eddy_node *node) {
  if (node->may_fail || !eddy_is_array(node->results[0]->type)) return false;
  for (int k = 0; k < node->operand_count; k++)
    if (node->operands[k]->id >= aliases->count || !eddy_is_immutable(aliases, node->operands[k]))
      return false;
  eddy_node *earlier = node->previous;
  for (int i = 0; earlier && i < WINDOW; i++, earlier = earlier->previous) {
    bool shares = false;
    for (int k = 0; k < node->operand_count; k++) {
      if (node->operands[k]->node == earlier) return false;
      shares |= earlier->op == EDDY_OP_REDUCE && earlier->operands[0] == node->operands[k];
    }
    if (!shares || !eddy_is_scalar(earlier->results[0]->type)) continue;
    if (earlier == node->previous) return false;
    eddy_node_unlink(node);
    eddy_node_insert(node, earlier->block, earlier->next);
    return true;
  }
  return false;
}

static bool is_stored_to_soon(const eddy_aliases *aliases, const eddy_node *node, int group) {
  for (int i = 0; node && i < WINDOW; i++, node = node->next)
    if (node->op == EDDY_OP_STORE && eddy_group(aliases, node->operands[0]) == group) return true;
  return false;
}

static bool copy_repeated_operands(const eddy_aliases *aliases, eddy_node *node) {
  bool changed = false;
  const eddy_value *result = node->results[0];
  for (int i = 0; i < node->operand_count; i++) {
    eddy_value *operand = node->operands[i];
    bool repeats = false;
    for (int axis = 0; axis < operand->type.rank; axis++)
      repeats |= operand->sizes[axis] == 1 && result->sizes[axis] != 1;
    if (!repeats || !is_stored_to_soon(aliases, node, eddy_group(aliases, operand))) continue;
    eddy_builder b = eddy_builder_before(node);
    node->operands[i] = EDDY_EMIT(&b, COPY, EDDY_OPERANDS(operand));
    changed = true;
  }
  return changed;
}

/* A copy in front of the outermost loop around the node that does not define the matrix; or itself.
 */
static eddy_value *aligned_copy(const eddy_aliases *aliases, const eddy_node *node,
                                eddy_value *matrix) {
  enum {
    LEAST_BYTES = 4 << 10,
    MOST_BYTES = 128 << 10
  }; /* beyond that, it would show in the peak */
  int64_t count = eddy_constant_count(matrix), item_bytes = eddy_dtypes[matrix->type.dtype].size;
  eddy_node *loop = NULL;
  for (const eddy_block *block = node->block; block != matrix->block; block = block->parent)
    if (block->owner->op == EDDY_OP_WHILE) loop = block->owner;
  if (!loop || count < LEAST_BYTES / item_bytes || count > MOST_BYTES / item_bytes ||
      (matrix->node && eddy_has_flag(matrix->node, EDDY_FRESH)) ||
      !eddy_is_immutable(aliases, matrix))
    return matrix;
  for (const eddy_node *copy = loop->previous; copy && copy->op == EDDY_OP_COPY;
       copy = copy->previous)
    if (copy->operands[0] == matrix && copy->results[0]->id >= aliases->count)
      return copy->results[0];
  EDDY_REMARK(loop, HOISTED, "the matrix of %s is first copied to aligned memory",
              eddy_line_of(loop, node));
  eddy_builder b = eddy_builder_before(loop);
  return EDDY_EMIT(&b, COPY, EDDY_OPERANDS(matrix));
}

static bool prepare_block(const eddy_aliases *aliases, eddy_block *block) {
  bool changed = false;
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) changed |= prepare_block(aliases, node->blocks[i]);
    for (int i = 0; node->op == EDDY_OP_MATMUL && i < 2; i++) {
      const eddy_value *given = node->operands[i];
      node->operands[i] = aligned_copy(aliases, node, node->operands[i]);
      changed |= node->operands[i] != given;
    }
    if (eddy_reduced_axes(node)) changed |= join_sibling(aliases, node);
    if (eddy_has_flag(node, EDDY_EACH))
      changed |= copy_repeated_operands(aliases, node) || join_reduction(aliases, node);
  }
  return changed;
}

bool eddy_prepare_fusion(eddy_module *module) {
  eddy_aliases aliases = eddy_find_aliases(module);
  return prepare_block(&aliases, module->body);
}
