/* Finds the operations that the VM fuses into reductions. A fused operation reads its operands
   late, so no store may come between it and a user. Stores and the edges of blocks divide the
   program into regions, and it must share one with all its users. */
#include "vm/fuse.h"

#include "runtime/identity.h"

enum { UNUSED = 0, STORED = -1 };

typedef struct {
  int region;
  int *used_in; /* by value: the region of its users, UNUSED or STORED */
  bool *fused;
} analysis;

static void record_use(analysis *a, const eddy_value *value, bool can_fuse) {
  int *used_in = &a->used_in[value->id];
  *used_in = can_fuse && (*used_in == UNUSED || *used_in == a->region) ? a->region : STORED;
}

/* Whether it fills an array with a scalar where a mask of the same sizes is false. */
static bool is_masking(const eddy_node *node) {
  eddy_value *const *in = node->operands;
  return node->op == EDDY_OP_SELECT && eddy_is_array(in[0]->type) && eddy_is_array(in[1]->type) &&
         eddy_is_scalar(in[2]->type) && eddy_same_sizes(in[0], in[1]);
}

static bool can_fuse_operand(const analysis *a, const eddy_node *node, int index) {
  bool is_cast = eddy_is_op(node->operands[index], EDDY_OP_CAST);
  switch (node->op) {
  case EDDY_OP_SIZE: return is_cast;
  case EDDY_OP_CAST: return is_cast && a->fused[node->results[0]->id];
  case EDDY_OP_SELECT: return is_cast && index == 1 && a->fused[node->results[0]->id];
  case EDDY_OP_REDUCE:
    return eddy_reduce_identity((eddy_scalar_op)eddy_combiner_of(node),
                                node->results[0]->type.dtype, &(eddy_slot){0});
  default: return false;
  }
}

/* Backwards, so that a value's users come first. */
static void visit(analysis *a, const eddy_block *block) {
  a->region++;
  for (int i = 0; i < block->yield_count; i++) record_use(a, block->yields[i], false);
  for (const eddy_node *node = block->last; node; node = node->previous) {
    for (int i = 0; i < node->block_count; i++) visit(a, node->blocks[i]);
    if (eddy_has_flag(node, EDDY_WRITES | EDDY_OUTPUT | EDDY_TRANSFERS)) a->region++;
    if (node->op == EDDY_OP_CAST || is_masking(node))
      a->fused[node->results[0]->id] = a->used_in[node->results[0]->id] == a->region;
    for (int i = 0; i < node->operand_count; i++)
      record_use(a, node->operands[i], can_fuse_operand(a, node, i));
  }
  a->region++;
}

const bool *eddy_vm_fuse(const eddy_module *module, eddy_arena *arena) {
  analysis a = {.used_in = EDDY_NEW(arena, int, module->value_count),
                .fused = EDDY_NEW(arena, bool, module->value_count)};
  visit(&a, module->body);
  return a.fused;
}
