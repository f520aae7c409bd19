/* Exit elimination. It moves the code that follows a conditional exit to where the exit is not
   taken.

   A block can then hand its exit to its caller as a result, and no flag has to guard the rest. */
#include "translate/build.h"
#include "translate/flow.h"

static unsigned followed_by(unsigned first, unsigned second) {
  return first & EDDY_ENDS_NORMALLY ? (first & EDDY_ENDS_BY_EXIT) | second : first;
}

static unsigned ends_of(const eddy_syn *node) {
  switch (node->kind) {
  case EDDY_SYN_Seq: {
    unsigned ends = EDDY_ENDS_NORMALLY;
    for (size_t i = 0; i < node->count; i++) ends = followed_by(ends, ends_of(node->items[i]));
    return ends;
  }
  case EDDY_SYN_Return: return EDDY_ENDS_BY_RETURN;
  case EDDY_SYN_Break: return EDDY_ENDS_BY_BREAK;
  case EDDY_SYN_Continue: return EDDY_ENDS_BY_CONTINUE;
  case EDDY_SYN_Raise: return 0;
  case EDDY_SYN_If: return ends_of(node->If.body) | ends_of(node->If.orelse);
  case EDDY_SYN_Managed:
    return ends_of(node->Managed.body) | EDDY_ENDS_NORMALLY; /* if it suppresses */
  case EDDY_SYN_Guarded: {
    unsigned ends = followed_by(ends_of(node->Guarded.body), ends_of(node->Guarded.orelse));
    for (size_t i = 0; i < node->Guarded.clauses->count; i++)
      ends |= ends_of(node->Guarded.clauses->items[i]->Clause.body);
    return ends;
  }
  case EDDY_SYN_Cleanup:
    return followed_by(ends_of(node->Cleanup.final), ends_of(node->Cleanup.body));
  case EDDY_SYN_Sequel: return followed_by(ends_of(node->Sequel.first), ends_of(node->Sequel.rest));
  case EDDY_SYN_Loop: {
    unsigned body = ends_of(node->Loop.body);
    unsigned by_break = body & EDDY_ENDS_BY_BREAK ? EDDY_ENDS_NORMALLY : 0;
    return (body & EDDY_ENDS_BY_RETURN) | by_break | ends_of(node->Loop.orelse);
  }
  default: return EDDY_ENDS_NORMALLY;
  }
}

/* The only branch of an `if` that can reach the next statement, or NULL. */
static eddy_syn *only_way_on(const eddy_syn *node) {
  if (!IS(node, If)) return NULL;
  if (!(ends_of(node->If.body) & EDDY_ENDS_NORMALLY)) return node->If.orelse;
  return ends_of(node->If.orelse) & EDDY_ENDS_NORMALLY ? NULL : node->If.body;
}

/* Returns the statement that does the work of `block` from index `start` on. */
static eddy_syn *absorb_rest(eddy_tree *tree, const eddy_syn *block, size_t start) {
  eddy_syn *node = block->items[start];
  eddy_syn *rest = only_way_on(node);
  if (!rest) {
    rest = EMPTY(tree);
    node = NODE(tree, Sequel, node, rest);
    node->span = node->Sequel.first->span;
  }
  eddy_syn_extend(tree, rest, block, start + 1);
  return node;
}

static void nest_within(eddy_tree *tree, eddy_syn *node) {
  node->ends = ends_of(node);
  switch (node->kind) {
  case EDDY_SYN_If:
    eddy_nest_exits(tree, node->If.body);
    eddy_nest_exits(tree, node->If.orelse);
    break;
  case EDDY_SYN_Loop:
    eddy_nest_exits(tree, node->Loop.body);
    eddy_nest_exits(tree, node->Loop.orelse);
    break;
  case EDDY_SYN_Managed: eddy_nest_exits(tree, node->Managed.body); break;
  case EDDY_SYN_Guarded:
    eddy_nest_exits(tree, node->Guarded.body);
    eddy_nest_exits(tree, node->Guarded.orelse);
    for (size_t i = 0; i < node->Guarded.clauses->count; i++)
      eddy_nest_exits(tree, node->Guarded.clauses->items[i]->Clause.body);
    break;
  case EDDY_SYN_Cleanup:
    eddy_nest_exits(tree, node->Cleanup.body);
    eddy_nest_exits(tree, node->Cleanup.final);
    break;
  case EDDY_SYN_Sequel:
    nest_within(tree, node->Sequel.first);
    eddy_nest_exits(tree, node->Sequel.rest);
    break;
  default: break;
  }
}

void eddy_nest_exits(eddy_tree *tree, eddy_syn *block) {
  eddy_source_span outer = eddy_tree_enter(tree, tree->at);
  for (size_t i = 0; i < block->count; i++) {
    unsigned ends = ends_of(block->items[i]);
    if (ends != EDDY_ENDS_NORMALLY && i + 1 < block->count) {
      if (ends & EDDY_ENDS_NORMALLY) block->items[i] = absorb_rest(tree, block, i);
      block->count = i + 1;
    }
    nest_within(tree, block->items[i]);
  }
  eddy_tree_leave(tree, outer);
}
