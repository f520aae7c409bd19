/* Removal of redundant gradient tapes. A tape is a list that one node appends to, and that is
   otherwise only read in range. It goes if nothing reads it, if it holds one value over and over,
   as it does a size that has become known, or if another tape holds the same. A cell, which is
   also set in range, goes if nothing reads it. */
#include "passes/stages.h"

typedef struct {
  eddy_node *append;
  int reads, sets;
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

static const tape *tape_of(const analysis *a, const eddy_value *list) {
  const tape *found = &a->tapes[list->id];
  bool is_tape = eddy_is_op(list, EDDY_OP_LIST_NEW) && a->uses[list->id] == found->reads + 1;
  return is_tape && found->append ? found : NULL;
}

static bool is_steady(const eddy_node *append) {
  const eddy_value *list = append->operands[0], *item = append->operands[1];
  return eddy_is_op(item, EDDY_OP_CONST) || eddy_block_contains(item->block, list->block);
}

static void simplify_append(analysis *a, eddy_node *node, const tape *own) {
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

static void simplify_read(analysis *a, eddy_node *node, const tape *own) {
  eddy_value *item = own->append->operands[1];
  if (!is_steady(own->append)) return;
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
    const tape *own = tape_of(a, node->operands[0]);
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
