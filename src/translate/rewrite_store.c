/* Assignments, deletions and appends.

   Python evaluates the right side of an assignment before its targets, while a call of setitem
   takes it last. A temporary restores the order wherever the difference could be seen. */
#include "translate/build.h"
#include "translate/lower.h"
#include "translate/rewrite.h"

static bool is_display(const eddy_syn *node) { return IS(node, Tuple) || IS(node, List); }

/* Whether Python's own assignment can store to `target`. */
static bool is_plain(const eddy_rewriter *w, const eddy_syn *target) {
  return IS(target, Name) && (target->generated || eddy_scope_local(w->scope, target));
}

static bool are_plain(const eddy_rewriter *w, const eddy_syn *targets) {
  for (size_t i = 0; i < targets->count; i++)
    if (!is_plain(w, targets->items[i])) return false;
  return true;
}

static void record_stores(eddy_rewriter *w, const eddy_syn *targets) {
  for (size_t i = 0; i < targets->count; i++)
    if (targets->items[i]->variable) eddy_record_write(w, targets->items[i]->variable, true);
}

static void write_call(eddy_rewriter *w, eddy_syn *call) {
  eddy_write(w, NODE(w->tree, Expr, call));
}

/* Evaluates a rewritten `value` now, and returns a read of it. */
static eddy_syn *hold(eddy_rewriter *w, const char *stem, eddy_syn *value) {
  eddy_syn *name = eddy_syn_fresh(w->tree, stem);
  eddy_write(w, eddy_build_assign(w->tree, name, value));
  return eddy_build_load(w->tree, name);
}

static eddy_syn *rewrite_once(eddy_rewriter *w, const char *stem, eddy_syn *node) {
  bool is_stable = eddy_is_stable(w, node);
  node = eddy_rewrite_expression(w, node);
  return is_stable ? node : hold(w, stem, node);
}

/* An attribute or a subscript, as the operands and the names of the runtime's accessors. */
typedef struct {
  eddy_syn *object, *key;
  const char *get, *set, *remove;
} lvalue;

static lvalue lvalue_of(eddy_tree *tree, const eddy_syn *target) {
  if (IS(target, Subscript))
    return (lvalue){target->Subscript.value, target->Subscript.slice, "getitem", "setitem",
                    "delitem"};
  return (lvalue){target->Attribute.value, NODE(tree, Constant, target->Attribute.attr), "getattr",
                  "setattr", "delattr"};
}

static void store(eddy_rewriter *w, eddy_syn *target, eddy_syn *value, bool value_is_stable);

static size_t star_index(const eddy_syn *items) {
  size_t i = 0;
  while (i < items->count && !IS(items->items[i], Starred)) i++;
  return i;
}

/* Stores the items of `values`, a tuple of the right length, from left to right. */
static void store_each(eddy_rewriter *w, const eddy_syn *targets, eddy_syn *values) {
  eddy_tree *tree = w->tree;
  eddy_syn *direct = EMPTY(tree);
  eddy_syn *receivers = EMPTY(tree);
  for (size_t i = 0; i < targets->count; i++) {
    eddy_syn *target = targets->items[i];
    eddy_syn_push(tree, direct, IS(target, Starred) ? target->Starred.value : target);
  }
  bool all_plain = are_plain(w, direct);
  for (size_t i = 0; i < direct->count; i++)
    eddy_syn_push(tree, receivers,
                  all_plain ? direct->items[i]
                            : eddy_build_store(tree, eddy_syn_fresh(tree, "value")));
  record_stores(w, receivers);
  eddy_write(
      w, NODE(tree, Assign, values, SEQ(tree, NODE(tree, Tuple, receivers, LEAF(tree, Store)))));
  for (size_t i = 0; !all_plain && i < direct->count; i++)
    store(w, direct->items[i], eddy_build_load(tree, receivers->items[i]->Name.id), true);
}

/* `value` is already rewritten. */
static void store(eddy_rewriter *w, eddy_syn *target, eddy_syn *value, bool value_is_stable) {
  eddy_tree *tree = w->tree;
  if (is_plain(w, target)) {
    eddy_syn *targets = SEQ(tree, target);
    record_stores(w, targets);
    eddy_write(w, NODE(tree, Assign, value, targets));
  } else if (IS(target, Name)) {
    write_call(w, eddy_rewrite_outer_store(w, target, value));
  } else if (is_display(target)) {
    const eddy_syn *targets = target->Tuple.elts;
    eddy_syn *values = RUNTIME(tree, "unpack", value, eddy_build_integer(tree, targets->count));
    size_t star = star_index(targets);
    if (star < targets->count)
      eddy_build_keyword(tree, values, "star", eddy_build_integer(tree, star));
    store_each(w, targets, values);
  } else {
    lvalue at = lvalue_of(tree, target);
    if (!value_is_stable && !(eddy_is_stable(w, at.object) && eddy_is_stable(w, at.key)))
      value = hold(w, "value", value);
    write_call(w, RUNTIME(tree, at.set, eddy_rewrite_expression(w, at.object),
                          eddy_rewrite_expression(w, at.key), value));
  }
}

static bool is_tensor_array(const eddy_syn_variable *variable) {
  return variable && variable->changes_under_tensor && !variable->is_parameter &&
         !variable->is_volatile && variable->stores > 0 &&
         variable->stores == variable->stores_of_empty_list;
}

/* Whether the assignment is like `a, b = x, y`. */
static bool is_pairwise(const eddy_syn *target, const eddy_syn *value) {
  if (!is_display(target) || !IS(value, Tuple)) return false;
  size_t count = target->Tuple.elts->count;
  return value->Tuple.elts->count == count && star_index(target->Tuple.elts) == count &&
         star_index(value->Tuple.elts) == count;
}

static void rewrite_single_assignment(eddy_rewriter *w, eddy_syn *target, eddy_syn *value) {
  eddy_tree *tree = w->tree;
  eddy_syn_variable *variable = eddy_scope_local(w->scope, target);
  bool is_def = variable && IS(value, Function) && value->Function.name == variable->name;
  if (is_tensor_array(variable)) {
    store(w, target, eddy_build_runtime_call(tree, "create_array", EMPTY(tree)), false);
  } else if (is_def || (variable && IS(value, List) && value->List.elts->count == 0)) {
    /* These stay as they were written, so that the rewritten source is easy to follow. */
    if (is_def)
      eddy_rewrite_def(w, value, variable->name);
    else
      store(w, target, value, false);
    store(w, target, RUNTIME(tree, "track", eddy_build_load(tree, variable->name)), false);
  } else if (is_pairwise(target, value)) {
    store_each(w, target->Tuple.elts, eddy_rewrite_expression(w, value));
  } else {
    bool is_stable = eddy_is_stable(w, value);
    store(w, target, eddy_rewrite_expression(w, value), is_stable);
  }
}

static void rewrite_assignment(eddy_rewriter *w, eddy_syn *node) {
  eddy_syn *targets = node->Assign.targets;
  if (targets->count == 1) {
    rewrite_single_assignment(w, targets->items[0], node->Assign.value);
    return;
  }
  eddy_syn *value = eddy_rewrite_expression(w, node->Assign.value);
  if (are_plain(w, targets)) {
    record_stores(w, targets);
    eddy_write(w, NODE(w->tree, Assign, value, targets));
    return;
  }
  value = hold(w, "value", value);
  for (size_t i = 0; i < targets->count; i++) store(w, targets->items[i], value, true);
}

static void rewrite_augmented(eddy_rewriter *w, const eddy_syn *node) {
  eddy_tree *tree = w->tree;
  eddy_syn *target = node->AugAssign.target;
  const char *op = eddy_operator_name(node->AugAssign.op, true);
  if (IS(target, Name)) {
    eddy_syn *old = eddy_rewrite_read(w, target);
    store(w, target, RUNTIME(tree, op, old, eddy_rewrite_expression(w, node->AugAssign.value)),
          false);
    return;
  }
  lvalue at = lvalue_of(tree, target);
  eddy_syn *object = rewrite_once(w, "target", at.object);
  eddy_syn *key = rewrite_once(w, "key", at.key);
  eddy_syn *old = RUNTIME(tree, at.get, object, key);
  write_call(w, RUNTIME(tree, at.set, object, key,
                        RUNTIME(tree, op, old, eddy_rewrite_expression(w, node->AugAssign.value))));
}

static void rewrite_deletion(eddy_rewriter *w, const eddy_syn *target) {
  eddy_tree *tree = w->tree;
  if (IS(target, Seq)) {
    for (size_t i = 0; i < target->count; i++) rewrite_deletion(w, target->items[i]);
  } else if (is_display(target)) {
    rewrite_deletion(w, target->Tuple.elts);
  } else if (is_plain(w, target)) {
    if (target->maybe_unbound) write_call(w, eddy_rewrite_read(w, target));
    eddy_record_write(w, target->variable, true);
    eddy_write(w, eddy_build_assign(tree, target->Name.id, eddy_build_runtime(tree, "UNBOUND")));
  } else if (IS(target, Name)) {
    write_call(w, eddy_build_refusal(tree, "`del` of a global or nonlocal name cannot be compiled",
                                     "assign None to it instead"));
  } else {
    lvalue at = lvalue_of(tree, target);
    write_call(w, RUNTIME(tree, at.remove, eddy_rewrite_expression(w, at.object),
                          eddy_rewrite_expression(w, at.key)));
  }
}

static eddy_syn *rewrite_append(eddy_rewriter *w, const eddy_syn *node) {
  eddy_tree *tree = w->tree;
  bool is_array = is_tensor_array(eddy_scope_local(w->scope, node->Append.list));
  eddy_syn *list = eddy_rewrite_expression(w, node->Append.list);
  eddy_syn *item = eddy_rewrite_expression(w, node->Append.value);
  if (is_array)
    return RUNTIME(tree, "array_write", item, RUNTIME(tree, "array_length", list), list);
  return RUNTIME(tree, "call", RUNTIME(tree, "getattr", list, eddy_build_string(tree, "append")),
                 item);
}

/* What `from` binds is read again through its module, so that it is guarded. */
static void rewrite_import(eddy_rewriter *w, const eddy_syn *node) {
  eddy_tree *tree = w->tree;
  const eddy_syn *statement = node->Imported.statement;
  eddy_write(w, node->Imported.statement);
  for (size_t i = 0; i < node->Imported.targets->count; i++) {
    eddy_syn *target = node->Imported.targets->items[i], *value;
    if (IS(statement, ImportFrom)) {
      const eddy_syn *module = statement->ImportFrom.module;
      const eddy_syn *name = statement->ImportFrom.names->items[i]->alias.name;
      value = RUNTIME(tree, "imported_from", eddy_build_string(tree, module ? module->chars : ""),
                      NODE(tree, Constant, statement->ImportFrom.level),
                      eddy_build_string(tree, name->chars));
    } else {
      value = RUNTIME(tree, "imported", eddy_build_load(tree, target->Name.id));
    }
    store(w, target, value, false);
  }
}

void eddy_rewrite_store(eddy_rewriter *w, eddy_syn *node) {
  if (IS(node, Assign))
    rewrite_assignment(w, node);
  else if (IS(node, AugAssign))
    rewrite_augmented(w, node);
  else if (IS(node, Delete))
    rewrite_deletion(w, node->Delete.targets);
  else if (IS(node, Append))
    write_call(w, rewrite_append(w, node));
  else
    rewrite_import(w, node);
}
