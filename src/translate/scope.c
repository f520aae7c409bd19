/* Binding, resolution and mangling of names. */
#include "translate/scope.h"

#include <string.h>

#include "translate/build.h"

static bool is_private(const char *chars) {
  size_t length = strlen(chars);
  return strncmp(chars, "__", 2) == 0 && strcmp(chars + length - 2, "__") != 0 &&
         !strchr(chars, '.');
}

void eddy_mangle(eddy_tree *tree, eddy_syn *node, const char *class_name) {
  class_name += strspn(class_name, "_");
  if (!*class_name) return;
  for (size_t i = 0; i < eddy_syn_count(node); i++) {
    eddy_syn **child = &eddy_syn_children(node)[i];
    if (!IS(*child, Text)) {
      eddy_mangle(tree, *child, class_name);
    } else if (!IS(node, keyword) && is_private((*child)->chars)) {
      const char *chars = eddy_arena_printf(&tree->arena, "_%s%s", class_name, (*child)->chars);
      *child = eddy_syn_text(tree, chars);
    }
  }
}

eddy_syn_scope *eddy_scope_create(eddy_tree *tree, eddy_syn_scope *parent, eddy_scope_role role) {
  eddy_syn_scope *scope = eddy_tree_alloc(tree, sizeof *scope);
  *scope = (eddy_syn_scope){.parent = parent,
                            .role = role,
                            .globals = EMPTY(tree),
                            .nonlocals = EMPTY(tree),
                            .outer_reads = EMPTY(tree)};
  if (parent) {
    scope->next = parent->next;
    parent->next = scope;
  }
  return scope;
}

eddy_syn_variable *eddy_scope_declare(eddy_tree *tree, eddy_syn_scope *scope, eddy_syn *name) {
  eddy_syn_variable **link = &scope->variables;
  while (*link && (*link)->name != name) link = &(*link)->next;
  if (!*link) {
    *link = eddy_tree_alloc(tree, sizeof **link);
    **link = (eddy_syn_variable){.owner = scope, .name = name, .index = scope->variable_count++};
  }
  return *link;
}

eddy_syn *eddy_imported_name(eddy_tree *tree, const eddy_syn *alias) {
  if (alias->alias.asname) return alias->alias.asname;
  const char *path = alias->alias.name->chars;
  return eddy_syn_text(tree, eddy_arena_copy(&tree->arena, path, strcspn(path, ".")));
}

static eddy_syn *name_bound_by(eddy_tree *tree, const eddy_syn *node) {
  switch (node->kind) {
  case EDDY_SYN_Name: return IS(node->Name.ctx, Load) || node->generated ? NULL : node->Name.id;
  case EDDY_SYN_FunctionDef: return node->FunctionDef.name;
  case EDDY_SYN_AsyncFunctionDef: return node->AsyncFunctionDef.name;
  case EDDY_SYN_ClassDef: return node->ClassDef.name;
  case EDDY_SYN_ExceptHandler: return node->ExceptHandler.name;
  case EDDY_SYN_MatchMapping: return node->MatchMapping.rest;
  case EDDY_SYN_MatchStar: return node->MatchStar.name;
  case EDDY_SYN_MatchAs: return node->MatchAs.name;
  case EDDY_SYN_alias: return eddy_imported_name(tree, node);
  default: return NULL;
  }
}

/* The child whose bindings belong to an inner scope. A walrus in a comprehension binds outside. */
static const eddy_syn *inner_part(const eddy_syn *node) {
  switch (node->kind) {
  case EDDY_SYN_FunctionDef: return node->FunctionDef.body;
  case EDDY_SYN_AsyncFunctionDef: return node->AsyncFunctionDef.body;
  case EDDY_SYN_ClassDef: return node->ClassDef.body;
  case EDDY_SYN_Lambda: return node->Lambda.body;
  case EDDY_SYN_comprehension: return node->comprehension.target;
  default: return NULL;
  }
}

void eddy_scope_declare_bound(eddy_tree *tree, eddy_syn_scope *scope, eddy_syn *node) {
  if (!node) return;
  /* Python demands that these come before any binding of the name. */
  if (IS(node, Global)) eddy_syn_extend(tree, scope->globals, node->Global.names, 0);
  if (IS(node, Nonlocal)) eddy_syn_extend(tree, scope->nonlocals, node->Nonlocal.names, 0);

  eddy_syn *name = name_bound_by(tree, node);
  if (name && !eddy_syn_contains(scope->globals, name) &&
      !eddy_syn_contains(scope->nonlocals, name))
    eddy_scope_declare(tree, scope, name);
  for (size_t i = 0; i < eddy_syn_count(node); i++) {
    eddy_syn *child = eddy_syn_children(node)[i];
    if (child != inner_part(node)) eddy_scope_declare_bound(tree, scope, child);
  }
}

eddy_syn_variable *eddy_scope_find(const eddy_syn_scope *scope, const eddy_syn *name) {
  for (; scope && !eddy_syn_contains(scope->globals, name); scope = scope->parent) {
    if (eddy_syn_contains(scope->nonlocals, name)) continue;
    for (eddy_syn_variable *variable = scope->variables; variable; variable = variable->next)
      if (variable->name == name) return variable;
  }
  return NULL;
}

void eddy_scope_resolve(eddy_tree *tree, eddy_syn_scope *scope, eddy_syn *node) {
  eddy_syn_variable *variable = node->variable = eddy_scope_find(scope, node->Name.id);
  if (!variable) return;
  bool is_read = IS(node->Name.ctx, Load);
  if (IS(node->Name.ctx, Store)) variable->stores++;
  if (IS(node->Name.ctx, Del)) variable->is_deleted = true;
  for (; scope != variable->owner; scope = scope->parent) {
    variable->is_captured = true;
    if (!is_read) variable->is_volatile = true;
    if (!is_read || scope->role != EDDY_SCOPE_COMPREHENSION)
      variable->escapes = true;
    else if (scope->parent == variable->owner)
      eddy_syn_push(tree, scope->outer_reads, node);
  }
}

bool eddy_set_unite(const eddy_syn_scope *scope, uint64_t *set, const uint64_t *more) {
  uint64_t added = 0;
  for (size_t i = 0; i < eddy_set_words(scope); i++) {
    added |= more[i] & ~set[i];
    set[i] |= more[i];
  }
  return added != 0;
}
