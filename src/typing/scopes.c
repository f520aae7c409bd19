/* SSA construction from named variables. Each open scope has a link for every outer variable that
   was touched within it. A loop's link takes a block argument at once, since a later write may
   change what an earlier read sees; those that turn out not to change are left for the
   simplifier. */
#include <string.h>

#include "typing/builder.h"

typedef struct eddy_scope eddy_scope;

struct eddy_variable {
  const char *name;
  eddy_value *value; /* as the scope `seen_in` has it now */
  eddy_scope *home, *seen_in;
  eddy_block *block;
  eddy_variable *declared_before;
};

typedef struct {
  eddy_variable *variable;
  eddy_value *outside;    /* before the scope opened */
  eddy_value *after_case; /* once a switch has gone on to its default */
} link;

struct eddy_scope {
  eddy_scope *outer; /* NULL for the top scope, which never closes */
  int depth;
  eddy_loc loc;
  eddy_block *block, *case_block;
  eddy_value *condition;
  eddy_variable *loop_condition, *declared;
  link *links;
  int link_count;
};

static eddy_scope *innermost(eddy_builder *b) {
  if (!b->scope) b->scope = EDDY_NEW(&b->module->arena, eddy_scope, 1);
  return b->scope;
}

static void *misuse(eddy_builder *b, const char *what) {
  return eddy_builder_fail(b, eddy_fail(EDDY_VALUE_ERROR, b->loc, "%s", what));
}

eddy_variable *eddy_declare(eddy_builder *b, const char *name, eddy_value *value) {
  if (!eddy_builder_can_use(b, &value, 1)) return NULL;
  eddy_arena *arena = &b->module->arena;
  eddy_scope *scope = innermost(b);
  eddy_variable *variable = EDDY_NEW(arena, eddy_variable, 1);
  *variable = (eddy_variable){name ? eddy_arena_copy(arena, name, strlen(name)) : NULL,
                              value,
                              scope,
                              scope,
                              b->block,
                              scope->declared};
  return scope->declared = variable;
}

eddy_variable *eddy_lookup(const eddy_builder *b, const char *name) {
  for (const eddy_scope *scope = b->scope; scope; scope = scope->outer)
    for (eddy_variable *variable = scope->declared; variable; variable = variable->declared_before)
      if (variable->name && strcmp(variable->name, name) == 0) return variable;
  return NULL;
}

/* Links the variable into `scope`, and into every scope between that and its home. */
static void bring_into(eddy_scope *scope, eddy_variable *variable) {
  if (variable->seen_in == scope) return;
  bring_into(scope->outer, variable);
  EDDY_PUSH(&scope->block->module->arena, scope->links, scope->link_count,
            (link){variable, variable->value, variable->value});
  if (scope->loop_condition)
    variable->value = eddy_block_add_argument(scope->block, variable->value->type);
  variable->seen_in = scope;
}

eddy_value *eddy_read(eddy_builder *b, eddy_variable *variable) {
  if (b->status) return NULL;
  eddy_scope *scope = innermost(b);
  while (variable && scope->depth > variable->home->depth) scope = scope->outer;
  if (!variable || scope != variable->home || !eddy_block_contains(variable->block, b->block))
    return misuse(b, "a variable is used outside the block that declared it");
  bring_into(b->scope, variable);
  return variable->value;
}

void eddy_write(eddy_builder *b, eddy_variable *variable, eddy_value *value) {
  const eddy_value *old = eddy_read(b, variable);
  if (!old || !eddy_builder_can_use(b, &value, 1)) return;
  if (eddy_same_type(old->type, value->type))
    variable->value = value;
  else
    eddy_builder_fail(b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "%s must keep its dtype and rank",
                                   variable->name ? variable->name : "a variable"));
}

static eddy_value *as_condition(eddy_builder *b, eddy_value *value) {
  if (!eddy_builder_can_use(b, &value, 1)) return NULL;
  if (value->type.dtype != EDDY_BOOL || eddy_is_list(value->type))
    return eddy_builder_fail(b, eddy_fail(EDDY_TYPE_ERROR, b->loc, "a condition must be a bool"));
  if (eddy_is_scalar(value->type)) return value;
  value = EDDY_EMIT(b, RESHAPE, EDDY_OPERANDS(value), EDDY_ATTRS(0));
  return EDDY_EMIT(b, ITEM, EDDY_OPERANDS(value));
}

static eddy_scope *open_scope(eddy_builder *b, eddy_value *condition) {
  condition = as_condition(b, condition);
  if (!condition) return NULL;
  if (b->block->depth >= EDDY_MAX_NESTING) return misuse(b, "blocks are nested too deeply");
  eddy_scope *outer = innermost(b), *scope = EDDY_NEW(&b->module->arena, eddy_scope, 1);
  b->block = eddy_block_create(b->block);
  *scope = (eddy_scope){outer, outer->depth + 1, b->loc, b->block, .condition = condition};
  return b->scope = scope;
}

void eddy_begin_while(eddy_builder *b, eddy_variable *condition) {
  eddy_scope *scope = open_scope(b, eddy_read(b, condition));
  if (!scope) return;
  scope->loop_condition = condition;
  eddy_block_add_argument(scope->block, eddy_number_type(EDDY_I64));
}

void eddy_begin_case(eddy_builder *b, eddy_value *condition) { open_scope(b, condition); }

void eddy_begin_default(eddy_builder *b) {
  if (b->status) return;
  eddy_scope *scope = innermost(b);
  if (!scope->outer || scope->loop_condition || scope->case_block) {
    misuse(b, "a default must follow a case");
    return;
  }
  for (int i = 0; i < scope->link_count; i++) {
    link *l = &scope->links[i];
    l->after_case = l->variable->value;
    l->variable->value = l->outside;
  }
  scope->case_block = scope->block;
  scope->declared = NULL;
  b->block = scope->block = eddy_block_create(scope->block->parent);
}

static eddy_node *close_loop(eddy_builder *b, const eddy_scope *scope) {
  eddy_value *going = as_condition(b, eddy_read(b, scope->loop_condition));
  if (!going) return NULL;
  eddy_value **operands =
      EDDY_NEW(&b->module->arena, eddy_value *, scope->link_count + EDDY_LOOP_CONTROLS);
  eddy_block_add_yield(scope->block, going);
  for (int i = 0; i < scope->link_count; i++) {
    operands[EDDY_LOOP_CONTROLS + i] = scope->links[i].outside;
    eddy_block_add_yield(scope->block, scope->links[i].variable->value);
  }
  b->block = scope->block->parent;
  operands[0] = eddy_build_int(b, INT64_MAX);
  operands[1] = scope->condition;
  return eddy_build_while(b, operands, scope->link_count + EDDY_LOOP_CONTROLS, scope->block);
}

static eddy_node *close_switch(eddy_builder *b, const eddy_scope *scope) {
  if (!scope->case_block) eddy_begin_default(b);
  for (int i = 0; i < scope->link_count; i++) {
    eddy_block_add_yield(scope->case_block, scope->links[i].after_case);
    eddy_block_add_yield(scope->block, scope->links[i].variable->value);
  }
  b->block = scope->block->parent;
  return eddy_build_switch(b, scope->condition, scope->case_block, scope->block);
}

void eddy_end(eddy_builder *b) {
  if (b->status) return;
  eddy_scope *scope = innermost(b);
  if (!scope->outer) {
    misuse(b, "there is no block to end");
    return;
  }
  b->loc = scope->loc;
  const eddy_node *node = scope->loop_condition ? close_loop(b, scope) : close_switch(b, scope);
  for (int i = 0; i < scope->link_count; i++) {
    const link *l = &scope->links[i];
    l->variable->value = node ? node->results[i] : l->outside;
    l->variable->seen_in = scope->outer;
  }
  b->block = scope->block->parent;
  b->scope = scope->outer;
}
