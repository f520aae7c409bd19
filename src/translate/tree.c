/* Allocation, interning and sequences for the syntax tree. */
#include "translate/tree.h"

#include <string.h>

#define AS_INFO(kind, ...)                                                                         \
  [EDDY_SYN_##kind] = {#kind, #__VA_ARGS__, sizeof(((eddy_syn *)0)->kind) / sizeof(eddy_syn_ref)},
#define LEAF_AS_INFO(kind) [EDDY_SYN_##kind] = {#kind, "", 0},
const eddy_syn_info eddy_syn_infos[EDDY_SYN_KIND_COUNT] = {
    EDDY_PYTHON_NODES(AS_INFO) EDDY_PYTHON_LEAVES(LEAF_AS_INFO) EDDY_OWN_NODES(AS_INFO)};

/* Apart from eddy_tree_run, because a function's own locals are indeterminate after longjmp. */
static eddy_status attempt(eddy_tree *tree, void (*job)(eddy_tree *, void *), void *context) {
  if (setjmp(tree->escape) == 0) job(tree, context);
  return NULL;
}

static bool runs_out_of_memory(eddy_tree *tree, void (*job)(eddy_tree *, void *), void *context) {
  eddy_status status;
  EDDY_PROTECT(status, attempt(tree, job, context));
  return status != NULL;
}

eddy_tree_outcome eddy_tree_run(void (*job)(eddy_tree *tree, void *context), void *context) {
  eddy_tree tree = {0};
  if (runs_out_of_memory(&tree, job, context)) tree.outcome = EDDY_TREE_NO_MEMORY;
  eddy_arena_deinit(&tree.arena);
  return tree.outcome;
}

_Noreturn void eddy_tree_fail(eddy_tree *tree, eddy_tree_outcome outcome) {
  tree->outcome = outcome;
  longjmp(tree->escape, 1);
}

void *eddy_tree_alloc(eddy_tree *tree, size_t size) {
  return eddy_arena_alloc(&tree->arena, 1, size);
}

eddy_source_span eddy_tree_enter(eddy_tree *tree, eddy_source_span span) {
  if (++tree->depth > EDDY_SYN_MAX_DEPTH) eddy_tree_fail(tree, EDDY_TREE_TOO_DEEP);
  eddy_source_span outer = tree->at;
  tree->at = span;
  return outer;
}

void eddy_tree_leave(eddy_tree *tree, eddy_source_span outer) {
  tree->depth--;
  tree->at = outer;
}

eddy_syn *eddy_syn_create(eddy_tree *tree, eddy_syn_kind kind) {
  eddy_syn *node = eddy_tree_alloc(tree, sizeof *node);
  node->kind = kind;
  node->span = tree->at;
  return node;
}

/* The link that holds the text, or the empty one where it would go. */
static eddy_syn **find_text(eddy_tree *tree, const char *chars) {
  uint32_t hash = 0;
  for (const char *c = chars; *c; c++) hash = hash * 31 + (unsigned char)*c;
  eddy_syn **link = &tree->buckets[hash % EDDY_TREE_BUCKETS];
  while (*link && strcmp((*link)->chars, chars) != 0) link = &(*link)->next_in_bucket;
  return link;
}

eddy_syn *eddy_syn_text(eddy_tree *tree, const char *chars) {
  eddy_syn **link = find_text(tree, chars);
  if (!*link) {
    *link = eddy_syn_create(tree, EDDY_SYN_Text);
    (*link)->chars = eddy_arena_copy(&tree->arena, chars, strlen(chars));
  }
  return *link;
}

eddy_syn *eddy_syn_fresh(eddy_tree *tree, const char *stem) {
  eddy_syn *counter = eddy_syn_text(tree, stem);
  const char *chars;
  do {
    chars = eddy_arena_printf(&tree->arena, "%s_%u", stem, counter->next_suffix++);
  } while (*find_text(tree, chars));
  return eddy_syn_text(tree, chars);
}

eddy_syn *eddy_syn_unused(eddy_tree *tree, const char *chars) {
  return *find_text(tree, chars) ? eddy_syn_fresh(tree, chars) : eddy_syn_text(tree, chars);
}

void eddy_syn_push(eddy_tree *tree, eddy_syn *seq, eddy_syn *item) {
  if (seq->count == seq->capacity) {
    seq->capacity = seq->capacity ? 2 * seq->capacity : 4;
    eddy_syn **items = (eddy_syn **)eddy_tree_alloc(tree, seq->capacity * sizeof(eddy_syn_ref));
    for (size_t i = 0; i < seq->count; i++) items[i] = seq->items[i];
    seq->items = items;
  }
  seq->items[seq->count++] = item;
}

void eddy_syn_extend(eddy_tree *tree, eddy_syn *seq, const eddy_syn *more, size_t start) {
  for (size_t i = start; i < more->count; i++) eddy_syn_push(tree, seq, more->items[i]);
}

bool eddy_syn_contains(const eddy_syn *seq, const eddy_syn *item) {
  for (size_t i = 0; i < seq->count; i++)
    if (seq->items[i] == item) return true;
  return false;
}

bool eddy_syn_spells(const eddy_syn *node, const char *chars) {
  if (eddy_syn_is(node, EDDY_SYN_Other)) node = node->Other.name;
  return eddy_syn_is(node, EDDY_SYN_Text) && strcmp(node->chars, chars) == 0;
}
