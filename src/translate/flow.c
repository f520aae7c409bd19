/* Dataflow analyses: definite assignment, forwards, and liveness, backwards.

   Both rely on the fields of a node being in order of evaluation. */
#include "translate/flow.h"

#include <string.h>

#include "translate/build.h"

typedef struct {
  eddy_tree *tree;
  const eddy_syn_scope *scope;
  size_t set_size;
  uint64_t *at_break, *at_continue; /* of the innermost loop */
  bool changed;
} analysis;

static analysis start(eddy_tree *tree, const eddy_syn_scope *scope) {
  /* Outside any loop these are never read, but they spare every use a test. */
  return (analysis){.tree = tree,
                    .scope = scope,
                    .set_size = eddy_set_words(scope) * sizeof(uint64_t),
                    .at_break = eddy_set_create(tree, scope),
                    .at_continue = eddy_set_create(tree, scope)};
}

static uint64_t *copy(const analysis *a, const uint64_t *set) {
  return memcpy(eddy_set_create(a->tree, a->scope), set, a->set_size);
}

static void intersect(const analysis *a, uint64_t *set, const uint64_t *other) {
  for (size_t i = 0; i < eddy_set_words(a->scope); i++) set[i] &= other[i];
}

static bool is_endless(const eddy_syn *loop) {
  const eddy_syn *test = loop->Loop.test;
  return IS(test, Constant) && IS(test->Constant.value, Literal) && test->Constant.value->number;
}

/* Where control cannot be, everything counts as assigned: that is neutral when paths join. */
static uint64_t *unreachable(const analysis *a, uint64_t *assigned) {
  return memset(assigned, 0xff, a->set_size);
}

static void assign_through(analysis *a, eddy_syn *node, uint64_t *assigned);

static void assign_through_loop(analysis *a, eddy_syn *node, uint64_t *assigned) {
  /* Only `del` can make a later trip start with less than the first. */
  for (const eddy_syn_variable *variable = a->scope->variables; variable; variable = variable->next)
    if (variable->is_deleted) eddy_set_remove(assigned, variable);
  assign_through(a, node->Loop.test, assigned);

  analysis inner = *a;
  inner.at_break = unreachable(a, copy(a, assigned));
  assign_through(&inner, node->Loop.body, copy(a, assigned));
  assign_through(a, node->Loop.orelse, assigned);
  if (is_endless(node)) unreachable(a, assigned);
  intersect(a, assigned, inner.at_break);
}

static void assign_through(analysis *a, eddy_syn *node, uint64_t *assigned) {
  if (!node) return;
  const eddy_syn_variable *variable = eddy_scope_local(a->scope, node);
  switch (node->kind) {
  case EDDY_SYN_Name:
    if (!variable) return;
    /* Set in a store too, for the read that an augmented assignment makes. */
    node->maybe_unbound = !eddy_set_has(assigned, variable);
    if (IS(node->Name.ctx, Store)) eddy_set_add(assigned, variable);
    if (IS(node->Name.ctx, Del)) eddy_set_remove(assigned, variable);
    return;
  case EDDY_SYN_Function: assign_through(a, node->Function.args, assigned); return;
  case EDDY_SYN_Thunk: assign_through(a, node->Thunk.value, copy(a, assigned)); return;
  case EDDY_SYN_Loop: assign_through_loop(a, node, assigned); return;
  case EDDY_SYN_If: {
    assign_through(a, node->If.test, assigned);
    uint64_t *otherwise = copy(a, assigned);
    assign_through(a, node->If.body, assigned);
    assign_through(a, node->If.orelse, otherwise);
    intersect(a, assigned, otherwise);
    return;
  }
  default: break;
  }
  for (size_t i = 0; i < eddy_syn_count(node); i++)
    assign_through(a, eddy_syn_children(node)[i], assigned);
  if (IS(node, Break)) intersect(a, a->at_break, assigned);
  if (IS(node, Break) || IS(node, Continue) || IS(node, Return) || IS(node, Raise))
    unreachable(a, assigned);
}

void eddy_find_unbound_reads(eddy_tree *tree, const eddy_syn_scope *scope) {
  analysis a = start(tree, scope);
  uint64_t *assigned = eddy_set_create(tree, scope);
  for (const eddy_syn_variable *variable = scope->variables; variable; variable = variable->next)
    if (variable->is_parameter) eddy_set_add(assigned, variable);
  assign_through(&a, scope->function->Function.body, assigned);
}

/* Turns the set that is live after `node` into the one that is live before it. */
static void live_through(analysis *a, eddy_syn *node, uint64_t *live);

static void record_live_after(const analysis *a, eddy_syn *node, const uint64_t *live) {
  if (!node->live_after) node->live_after = eddy_set_create(a->tree, a->scope);
  if (node->ends & EDDY_ENDS_NORMALLY) eddy_set_unite(a->scope, node->live_after, live);
  if (node->ends & EDDY_ENDS_BY_BREAK) eddy_set_unite(a->scope, node->live_after, a->at_break);
  if (node->ends & EDDY_ENDS_BY_CONTINUE)
    eddy_set_unite(a->scope, node->live_after, a->at_continue);
}

/* One step towards the fixed point. The whole function is repeated until no head grows, because
   settling each loop on its own would cost 2^depth. */
static void live_through_loop(analysis *a, eddy_syn *node, uint64_t *live) {
  if (!node->live_at_head) node->live_at_head = eddy_set_create(a->tree, a->scope);
  analysis inner = *a;
  inner.at_break = copy(a, live);
  inner.at_continue = node->live_at_head;
  uint64_t *in_body = copy(a, node->live_at_head);
  live_through(&inner, node->Loop.body, in_body);

  live_through(a, node->Loop.orelse, live);
  if (is_endless(node)) memset(live, 0, a->set_size);
  eddy_set_unite(a->scope, live, in_body);
  /* A walrus in the test hands its value to the body without being live at the head. */
  eddy_set_unite(a->scope, node->live_after, live);
  live_through(a, node->Loop.test, live);
  eddy_set_unite(a->scope, node->live_after, live);
  if (eddy_set_unite(a->scope, node->live_at_head, live) || inner.changed) a->changed = true;
}

static void live_through(analysis *a, eddy_syn *node, uint64_t *live) {
  if (!node) return;
  if (IS(node, If) || IS(node, Loop) || IS(node, Sequel)) record_live_after(a, node, live);
  const eddy_syn_variable *variable = eddy_scope_local(a->scope, node);
  switch (node->kind) {
  case EDDY_SYN_Name:
    if (variable && IS(node->Name.ctx, Store))
      eddy_set_remove(live, variable);
    else if (variable)
      eddy_set_add(live, variable);
    return;
  case EDDY_SYN_AugAssign:
    variable = eddy_scope_local(a->scope, node->AugAssign.target);
    if (!variable) break;
    live_through(a, node->AugAssign.value, live);
    eddy_set_add(live, variable);
    return;
  case EDDY_SYN_Function:
    live_through(a, node->scope->outer_reads, live);
    live_through(a, node->Function.args, live);
    return;
  case EDDY_SYN_Thunk: {
    const uint64_t *skipped = copy(a, live);
    live_through(a, node->Thunk.value, live);
    eddy_set_unite(a->scope, live, skipped);
    return;
  }
  case EDDY_SYN_If: {
    uint64_t *otherwise = copy(a, live);
    live_through(a, node->If.body, live);
    live_through(a, node->If.orelse, otherwise);
    eddy_set_unite(a->scope, live, otherwise);
    live_through(a, node->If.test, live);
    return;
  }
  case EDDY_SYN_Loop: live_through_loop(a, node, live); return;
  case EDDY_SYN_Break: memcpy(live, a->at_break, a->set_size); return;
  case EDDY_SYN_Continue: memcpy(live, a->at_continue, a->set_size); return;
  case EDDY_SYN_Return:
  case EDDY_SYN_Raise: memset(live, 0, a->set_size); break;
  default: break;
  }
  for (size_t i = eddy_syn_count(node); i-- > 0;) live_through(a, eddy_syn_children(node)[i], live);
}

void eddy_find_live_variables(eddy_tree *tree, const eddy_syn_scope *scope) {
  analysis a = start(tree, scope);
  do {
    a.changed = false;
    live_through(&a, scope->function->Function.body, eddy_set_create(tree, scope));
  } while (a.changed);
}
