/* Removal of redundant gradient tapes. A tape is a list that one node appends to, and that is
   otherwise only read in range. It goes if nothing reads it, if it holds one value over and over,
   as it does a size that has become known, or if another tape holds the same. One that is
   written under a switch, in no loop, becomes a result of that switch. A cell, which is
   also set in range, goes if nothing reads it. */
#include "passes/stages.h"

enum { MOST_YIELDED = 64 }; /* elements */

typedef struct {
  eddy_node *append;
  int reads, sets;
  eddy_value *yielded; /* its one item, as the result of a switch */
} tape;

typedef struct {
  const int *uses;
  tape *tapes;          /* by list */
  eddy_node **recorded; /* by item: the first append to a tape that stays */
  bool changed;
} analysis;

static bool is_cell_write(const eddy_node *node) {
  return node->op == EDDY_OP_LIST_SET && eddy_is_marked_in_range(node);
}

static void find_tapes(analysis *a, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) find_tapes(a, node->blocks[i]);
    if (node->op == EDDY_OP_LIST_APPEND) a->tapes[node->operands[0]->id].append = node;
    if (is_cell_write(node)) a->tapes[node->operands[0]->id].sets++;
    if (eddy_is_tape_read(node) && a->tapes[node->operands[0]->id].append)
      a->tapes[node->operands[0]->id].reads++;
  }
}

static tape *tape_of(const analysis *a, const eddy_value *list) {
  tape *found = &a->tapes[list->id];
  bool is_tape = eddy_is_op(list, EDDY_OP_LIST_NEW) && a->uses[list->id] == found->reads + 1;
  return is_tape && found->append ? found : NULL;
}

static bool is_steady(const eddy_node *append) {
  const eddy_value *list = append->operands[0], *item = append->operands[1];
  return eddy_is_op(item, EDDY_OP_CONST) || eddy_block_contains(item->block, list->block);
}

static void simplify_append(analysis *a, eddy_node *node, tape *own) {
  eddy_value *list = node->operands[0];
  eddy_node **first = &a->recorded[node->operands[1]->id];
  bool repeats =
      *first && (*first)->block == node->block && (*first)->operands[0]->block == list->block;
  if (repeats) eddy_replace(list, (*first)->operands[0]);
  if (repeats || !own->reads) {
    eddy_node_unlink(node);
    a->changed = true;
  } else if (!is_steady(node)) {
    *first = node;
  }
}

/* The switch beside the list that holds its append, with only switches between; or NULL. */
static eddy_node *switch_around(const eddy_node *append) {
  eddy_node *outermost = NULL;
  for (const eddy_block *block = append->block; block != append->operands[0]->block;
       block = block->parent) {
    outermost = block->owner;
    if (outermost->op != EDDY_OP_SWITCH) return NULL;
  }
  return outermost;
}

static eddy_value *zeros_like(eddy_builder *b, const eddy_value *item) {
  if (eddy_is_scalar(item->type)) return eddy_build_placeholder(b, item->type);
  eddy_value *operands[EDDY_MAX_RANK + 1] = {
      eddy_build_placeholder(b, eddy_scalar_type(item->type.dtype))};
  for (int axis = 0; axis < item->type.rank; axis++)
    operands[axis + 1] = eddy_build_int(b, item->sizes[axis]);
  return EDDY_EMIT(b, FULL, .operands = operands, .operand_count = item->type.rank + 1);
}

/* Makes the item a result of each switch around its append. The other arms give zeros. */
static eddy_value *yield_outwards(const eddy_node *append) {
  eddy_value *item = append->operands[1], *passed = item;
  for (eddy_block *block = append->block; block != append->operands[0]->block;
       block = block->parent) {
    eddy_node *owner = block->owner;
    eddy_builder b = eddy_builder_before(owner);
    b.block = owner->blocks[owner->blocks[0] == block];
    b.before = NULL;
    eddy_block_add_yield(b.block, zeros_like(&b, item));
    eddy_block_add_yield(block, passed);
    passed = eddy_node_add_result(block->module, owner, item->type);
  }
  return passed;
}

/* Outside loops a tape has one item at most, which needs no list unless its zeros would be dear. */
static void read_directly(analysis *a, eddy_node *node, tape *own) {
  const eddy_value *item = own->append->operands[1];
  const eddy_node *around = node->operands[0]->forward ? NULL : switch_around(own->append);
  bool is_small =
      eddy_is_scalar(item->type) ||
      (eddy_is_array(item->type) && (uint64_t)eddy_constant_count(item) <= MOST_YIELDED);
  if (!around || !is_small || eddy_block_contains(around->blocks[0], node->block) ||
      eddy_block_contains(around->blocks[1], node->block))
    return;
  if (!own->yielded) own->yielded = yield_outwards(own->append);
  eddy_replace(node->results[0], own->yielded);
  a->changed = true;
}

static void simplify_read(analysis *a, eddy_node *node, tape *own) {
  eddy_value *item = own->append->operands[1];
  if (!is_steady(own->append)) {
    read_directly(a, node, own);
    return;
  }
  if (eddy_is_op(item, EDDY_OP_CONST)) {
    eddy_builder b = eddy_builder_before(node);
    item = EDDY_EMIT(&b, CONST, EDDY_ATTRS(eddy_constant_word(item->node)), .type = item->type);
  }
  eddy_replace(node->results[0], item);
  a->changed = true;
}

static void simplify_write(analysis *a, eddy_node *node) {
  const eddy_value *list = node->operands[0];
  const tape *found = &a->tapes[list->id];
  if (!eddy_is_op(list, EDDY_OP_LIST_NEW) || !found->append || a->uses[list->id] != found->sets + 1)
    return;
  eddy_node_unlink(node);
  a->changed = true;
}

static void simplify_tapes(analysis *a, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) simplify_tapes(a, node->blocks[i]);
    if (is_cell_write(node)) simplify_write(a, node);
    if (node->op != EDDY_OP_LIST_APPEND && !eddy_is_tape_read(node)) continue;
    tape *own = tape_of(a, node->operands[0]);
    if (own) (eddy_is_tape_read(node) ? simplify_read : simplify_append)(a, node, own);
  }
}

bool eddy_simplify_tapes(eddy_module *module) {
  eddy_arena *arena = &module->scratch;
  analysis a = {eddy_count_uses(module), EDDY_NEW(arena, tape, module->value_count),
                EDDY_NEW(arena, eddy_node *, module->value_count), false};
  find_tapes(&a, module->body);
  simplify_tapes(&a, module->body);
  eddy_resolve_block(module->body);
  return a.changed;
}
