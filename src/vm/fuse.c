/* A fused cast reads its operand late, so no store may come between it and a user. Stores and the
   edges of blocks divide the program into regions, and the cast must share one with all its users.
 */
#include "vm/fuse.h"

#include "runtime/identity.h"

enum { UNUSED = 0, STORED = -1 };

typedef struct {
  int region;
  int *used_in; /* by value: the region of its users, UNUSED or STORED */
  bool *fused;
} analysis;

static void note_uses(analysis *a, eddy_value *const *values, int count, int region) {
  for (int i = 0; i < count; i++) {
    int *used_in = &a->used_in[values[i]->id];
    *used_in = *used_in == UNUSED || *used_in == region ? region : STORED;
  }
}

static bool reads_through_casts(const analysis *a, const eddy_node *node) {
  switch (node->op) {
  case EDDY_OP_SIZE: return true;
  case EDDY_OP_CAST: return a->fused[node->results[0]->id];
  case EDDY_OP_REDUCE:
    return eddy_reduce_identity((eddy_scalar_op)node->attrs[0], node->results[0]->type.dtype,
                                &(eddy_slot){0});
  default: return false;
  }
}

/* Backwards, so that a value's users come first. */
static void visit(analysis *a, const eddy_block *block) {
  a->region++;
  note_uses(a, block->yields, block->yield_count, STORED);
  for (const eddy_node *node = block->last; node; node = node->previous) {
    for (int i = 0; i < node->block_count; i++) visit(a, node->blocks[i]);
    if (eddy_has_flag(node, EDDY_WRITES | EDDY_OUTPUT)) a->region++;
    if (node->op == EDDY_OP_CAST)
      a->fused[node->results[0]->id] = a->used_in[node->results[0]->id] == a->region;
    note_uses(a, node->operands, node->operand_count,
              reads_through_casts(a, node) ? a->region : STORED);
  }
  a->region++;
}

const bool *eddy_vm_fuse_casts(const eddy_module *module, eddy_arena *arena) {
  analysis a = {.used_in = EDDY_NEW(arena, int, module->value_count),
                .fused = EDDY_NEW(arena, bool, module->value_count)};
  visit(&a, module->body);
  return a.fused;
}
