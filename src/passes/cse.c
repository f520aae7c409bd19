/* Common subexpression elimination. It replaces a node with an earlier one that does the same.
   Constants move to the top, so that equal ones are one value. A read of memory counts as the same
   only until its group is written. */
#include <string.h>

#include "passes/stages.h"

typedef struct entry {
  eddy_node *node;
  uint64_t hash;
  int64_t time;
  struct entry *next;
} entry;

typedef struct {
  eddy_module *module;
  eddy_aliases aliases;
  entry **buckets;
  int64_t *written_at;     /* by group */
  int64_t time, loop_time; /* the latter is when the innermost loop or function began */
  int64_t call_time;       /* a call counts as writing every group that is written anywhere */
  bool changed;
} table;

/* Equal symbols are equal sizes, whichever arrays they come from. */
static bool is_size(const eddy_node *node) { return node->op == EDDY_OP_SIZE; }

static uint64_t hash_of(const eddy_node *node) {
  const uint64_t prime = 0x9e3779b97f4a7c15;
  uint64_t hash = node->op * prime;
  if (is_size(node)) return (hash + (uint64_t)node->results[0]->sizes[0]) * prime >> 16;
  for (int i = 0; i < node->operand_count; i++) hash = (hash + node->operands[i]->id) * prime;
  for (int i = 0; i < node->attr_count; i++)
    hash = ((hash ^ hash >> 32) + (uint64_t)node->attrs[i]) * prime;
  return hash ^ hash >> 32;
}

static bool does_the_same(const eddy_node *a, const eddy_node *b) {
  if (a->op != b->op) return false;
  if (is_size(a)) return a->results[0]->sizes[0] == b->results[0]->sizes[0];
  if (a->operand_count != b->operand_count || a->attr_count != b->attr_count) return false;
  for (int i = 0; i < a->operand_count; i++)
    if (a->operands[i] != b->operands[i]) return false;
  for (int i = 0; i < a->attr_count; i++)
    if (a->attrs[i] != b->attrs[i]) return false;
  if (a->op == EDDY_OP_CHECK) return true;
  return eddy_same_type(a->results[0]->type, b->results[0]->type) && a->text_size == b->text_size &&
         (!a->text_size || !memcmp(a->text, b->text, a->text_size));
}

static bool is_still_valid(const table *t, const entry *earlier) {
  const eddy_node *node = earlier->node;
  for (int i = 0; i < node->operand_count; i++) {
    const eddy_value *operand = node->operands[i];
    if (!eddy_reads_memory(node, i) || eddy_is_immutable(&t->aliases, operand)) continue;
    /* Within a loop, a later store comes before the next trip's read. */
    if (earlier->time < t->loop_time || earlier->time < t->call_time ||
        earlier->time < t->written_at[eddy_group(&t->aliases, operand)])
      return false;
  }
  return true;
}

static bool can_merge(const table *t, const eddy_node *node) {
  if (!eddy_is_pure(node)) return false;
  bool allocates = eddy_has_flag(node, EDDY_FRESH) ||
                   (node->op == EDDY_OP_RESHAPE && eddy_reads_memory(node, 0));
  for (int i = 0; allocates && i < node->result_count; i++)
    if (!eddy_is_anonymous(&t->aliases, node->results[i])) return false;
  /* Two of these cost nothing where they fuse, but one that is shared may need memory. */
  return !eddy_has_flag(node, EDDY_GENERATES);
}

/* `block` is the one being walked, which a constant has already left. */
static void merge(table *t, eddy_node *node, const eddy_block *block) {
  uint64_t hash = hash_of(node);
  entry **bucket = &t->buckets[hash % (uint64_t)(t->module->value_count + 1)];
  for (entry **link = bucket; *link;) {
    entry *earlier = *link;
    bool is_valid = is_still_valid(t, earlier);
    /* What is out of date only within this loop may serve again after it. */
    if (!eddy_block_contains(earlier->node->block, block) ||
        (!is_valid && earlier->time >= t->loop_time)) {
      *link = earlier->next;
      continue;
    }
    if (is_valid && earlier->hash == hash && does_the_same(earlier->node, node)) {
      for (int i = 0; i < node->result_count; i++)
        eddy_replace(node->results[i], earlier->node->results[i]);
      eddy_node_unlink(node);
      t->changed = true;
      return;
    }
    link = &earlier->next;
  }
  entry *added = EDDY_NEW(&t->module->scratch, entry, 1);
  *added = (entry){node, hash, t->time, *bucket};
  *bucket = added;
}

static void merge_in_block(table *t, eddy_block *block) {
  eddy_block *top = t->module->body;
  EDDY_EACH_NODE (node, block) {
    t->time++;
    for (int i = 0; i < node->operand_count; i++)
      node->operands[i] = eddy_resolve(node->operands[i]);
    if (node->op == EDDY_OP_CONST && block != top) {
      eddy_node_unlink(node);
      eddy_node_insert(node, top, top->first);
    }
    int64_t outer_loop_time = t->loop_time;
    if (node->op == EDDY_OP_WHILE || node->op == EDDY_OP_FUNCTION) t->loop_time = t->time;
    if (node->op == EDDY_OP_CALL) t->call_time = t->time;
    for (int i = 0; i < node->block_count; i++) merge_in_block(t, node->blocks[i]);
    t->loop_time = outer_loop_time;
    if (eddy_has_flag(node, EDDY_WRITES))
      t->written_at[eddy_group(&t->aliases, node->operands[0])] = t->time;
    else if (can_merge(t, node))
      merge(t, node, block);
  }
}

bool eddy_eliminate_common_subexpressions(eddy_module *module) {
  table t = {.module = module,
             .aliases = eddy_find_aliases(module),
             .buckets = EDDY_NEW(&module->scratch, entry *, module->value_count + 1),
             .written_at = EDDY_NEW(&module->scratch, int64_t, module->value_count)};
  merge_in_block(&t, module->body);
  eddy_resolve_block(module->body);
  return t.changed;
}
