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
  uint64_t *at_failure;             /* what the handlers around may read, so live at any point */
  bool changed;
} analysis;

static analysis start(eddy_tree *tree, const eddy_syn_scope *scope) {
  /* Outside any loop these are never read, but they spare every use a test. */
  return (analysis){.tree = tree,
                    .scope = scope,
                    .set_size = eddy_set_words(scope) * sizeof(uint64_t),
                    .at_break = eddy_set_create(tree, scope),
                    .at_continue = eddy_set_create(tree, scope),
                    .at_failure = eddy_set_create(tree, scope)};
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

/* What is assigned at any later point, since only `del` can take from that. */
static uint64_t *lasting(const analysis *a, uint64_t *assigned) {
  for (const eddy_syn_variable *variable = a->scope->variables; variable; variable = variable->next)
    if (variable->is_deleted) eddy_set_remove(assigned, variable);
  return assigned;
}

static void assign_through_guarded(analysis *a, eddy_syn *node, uint64_t *assigned) {
  const uint64_t *at_failure = lasting(a, copy(a, assigned));
  assign_through(a, node->Guarded.body, assigned);
  assign_through(a, node->Guarded.orelse, assigned);
  for (size_t i = 0; i < node->Guarded.clauses->count; i++) {
    uint64_t *handled = copy(a, at_failure);
    assign_through(a, node->Guarded.clauses->items[i], handled);
    intersect(a, assigned, handled);
  }
}

/* The final block is analysed last for a failure, since its reads keep what they find then. */
static void assign_through_cleanup(analysis *a, eddy_syn *node, uint64_t *assigned) {
  uint64_t *at_failure = lasting(a, copy(a, assigned));
  assign_through(a, node->Cleanup.body, assigned);
  assign_through(a, node->Cleanup.final, assigned);
  assign_through(a, node->Cleanup.final, at_failure);
}

static void assign_through_loop(analysis *a, eddy_syn *node, uint64_t *assigned) {
  lasting(a, assigned);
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
  case EDDY_SYN_Guarded: assign_through_guarded(a, node, assigned); return;
  case EDDY_SYN_Cleanup: assign_through_cleanup(a, node, assigned); return;
  case EDDY_SYN_Managed: {
    assign_through(a, node->Managed.manager, assigned);
    const uint64_t *suppressed = lasting(a, copy(a, assigned));
    assign_through(a, node->Managed.body, assigned);
    intersect(a, assigned, suppressed);
    return;
  }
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
  eddy_set_unite(a->scope, node->live_after, a->at_failure);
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

/* The body of a `try` or a `with`, after which `live` is, and at whose failure `handled` is. */
static void live_through_protected(analysis *a, eddy_syn *node, eddy_syn *body, uint64_t *live,
                                   const uint64_t *handled) {
  if (!node->live_at_failure) node->live_at_failure = copy(a, a->at_failure);
  eddy_set_unite(a->scope, node->live_at_failure, a->at_failure);
  eddy_set_unite(a->scope, node->live_at_failure, handled);
  analysis inner = *a;
  inner.at_failure = node->live_at_failure;
  eddy_set_unite(a->scope, node->live_after, live);
  eddy_set_unite(a->scope, node->live_after, inner.at_failure);
  eddy_set_unite(a->scope, live, inner.at_failure);
  live_through(&inner, body, live);
  a->changed |= inner.changed;
}

static void live_through_guarded(analysis *a, eddy_syn *node, uint64_t *live) {
  uint64_t *handled = eddy_set_create(a->tree, a->scope);
  for (size_t i = 0; i < node->Guarded.clauses->count; i++) {
    uint64_t *in_clause = copy(a, live);
    live_through(a, node->Guarded.clauses->items[i], in_clause);
    eddy_set_unite(a->scope, handled, in_clause);
  }
  live_through(a, node->Guarded.orelse, live);
  live_through_protected(a, node, node->Guarded.body, live, handled);
}

static void live_through_cleanup(analysis *a, eddy_syn *node, uint64_t *live) {
  uint64_t *handled = copy(a, a->at_failure);
  /* The block is rewritten once, and also runs on the way to a `break` or a `continue`. */
  live_through(a, node->Cleanup.final, handled);
  if (node->ends & EDDY_ENDS_BY_BREAK) eddy_set_unite(a->scope, live, a->at_break);
  if (node->ends & EDDY_ENDS_BY_CONTINUE) eddy_set_unite(a->scope, live, a->at_continue);
  live_through(a, node->Cleanup.final, live);
  live_through_protected(a, node, node->Cleanup.body, live, handled);
}

static void live_before(analysis *a, eddy_syn *node, uint64_t *live) {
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
  case EDDY_SYN_Guarded: live_through_guarded(a, node, live); return;
  case EDDY_SYN_Cleanup: live_through_cleanup(a, node, live); return;
  case EDDY_SYN_Managed:
    live_through_protected(a, node, node->Managed.body, live, copy(a, live));
    live_through(a, node->Managed.manager, live);
    return;
  case EDDY_SYN_Break: memcpy(live, a->at_break, a->set_size); return;
  case EDDY_SYN_Continue: memcpy(live, a->at_continue, a->set_size); return;
  case EDDY_SYN_Return:
  case EDDY_SYN_Raise: memset(live, 0, a->set_size); break;
  default: break;
  }
  for (size_t i = eddy_syn_count(node); i-- > 0;) live_through(a, eddy_syn_children(node)[i], live);
}

static void live_through(analysis *a, eddy_syn *node, uint64_t *live) {
  if (!node) return;
  if (eddy_is_compound(node)) record_live_after(a, node, live);
  live_before(a, node, live);
  eddy_set_unite(a->scope, live, a->at_failure);
}

void eddy_find_live_variables(eddy_tree *tree, const eddy_syn_scope *scope) {
  analysis a = start(tree, scope);
  do {
    a.changed = false;
    live_through(&a, scope->function->Function.body, eddy_set_create(tree, scope));
  } while (a.changed);
}
