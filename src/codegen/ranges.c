/* Checks that an innermost loop over single elements need not make. An index that is linear in the
   trip is in range on every trip if it is on the first and the last, which is tested before the
   loop. If that test fails, a copy of the loop with all its checks runs instead. */
#include "codegen/emit.h"

enum { MOST_NODES = 300 };

typedef struct {
  const eddy_value *value;
  eddy_term ends[2];
  bool varies;
} line;

typedef struct {
  eddy_generator *g;
  const eddy_block *body;
  line *lines;
  int count;
  eddy_text condition;
} proof;

/* Far too many if any does more than scalar work. */
static int count_nodes(const eddy_block *block) {
  int count = 0;
  EDDY_EACH_NODE (node, block) {
    bool is_scalar = node->op != EDDY_OP_WHILE &&
                     (node->op != EDDY_OP_STORE || node->operands[0]->type.rank == 0);
    for (int i = 0; i < node->result_count && node->op != EDDY_OP_PICK; i++)
      is_scalar &= eddy_is_scalar(node->results[i]->type);
    for (int i = 0; i < node->operand_count && node->op != EDDY_OP_PICK; i++)
      is_scalar &= !eddy_is_array(node->operands[i]->type) || !node->operands[i]->type.rank;
    count += is_scalar && !eddy_has_flag(node, EDDY_OUTPUT) ? 1 : MOST_NODES + 1;
    for (int i = 0; i < node->block_count; i++) count += count_nodes(node->blocks[i]);
    if (count > MOST_NODES) break;
  }
  return count;
}

static line add_line(proof *p, line added) {
  for (int end = 0; end <= added.varies; end++)
    if (!added.ends[end].is_known || added.ends[end].value != (int32_t)added.ends[end].value)
      eddy_text_printf(&p->condition, " & eddy_is_modest(%s)", added.ends[end].text);
  EDDY_PUSH(p->g->w.arena, p->lines, p->count, added);
  return added;
}

static bool find_line(proof *p, const eddy_value *value, line *out_line);

/* The line of a sum, a difference or a product of the node's operands. */
static bool combine(proof *p, const eddy_node *node, eddy_op op, line *out_line) {
  line a, b;
  if (!find_line(p, node->operands[0], &a) || !find_line(p, node->operands[1], &b) ||
      (op == EDDY_OP_MULTIPLY && a.varies && b.varies))
    return false;
  *out_line = (line){node->results[0], .varies = a.varies || b.varies};
  for (int end = 0; end < 2; end++)
    out_line->ends[end] = eddy_c_let(&p->g->w, 0, 'n', "int64_t", "eddy_%s_i64(%s, %s)",
                                     eddy_ops[op].name, a.ends[end].text, b.ends[end].text);
  add_line(p, *out_line);
  return true;
}

static bool find_line(proof *p, const eddy_value *value, line *out_line) {
  for (int i = 0; i < p->count; i++) {
    if (p->lines[i].value != value) continue;
    *out_line = p->lines[i];
    return p->lines[i].ends[0].text != NULL;
  }
  const eddy_node *node = value->node;
  if (value->type.dtype != EDDY_I64) return false;
  if (value->block != p->body) {
    eddy_term term = eddy_place_of(p->g, value)->value;
    *out_line = add_line(p, (line){value, {term, term}, false});
    return true;
  }
  if (node && node->op == EDDY_OP_CAST) return find_line(p, node->operands[0], out_line);
  if (node && eddy_has_flag(node, EDDY_POLYNOMIAL) && combine(p, node, node->op, out_line))
    return true;
  EDDY_PUSH(p->g->w.arena, p->lines, p->count, (line){.value = value});
  return false;
}

/* The size of an axis, which a chain of picks leads back to an array from before the loop. */
static bool find_size(const proof *p, const eddy_value *array, int64_t axis, eddy_term *out_size) {
  for (; array->block == p->body; array = array->node->operands[0]) {
    if (!eddy_is_op(array, EDDY_OP_PICK)) return false;
    axis += axis >= array->node->attrs[0];
  }
  *out_size = eddy_place_of(p->g, array)->sizes[axis];
  return true;
}

/* Returns whether the index varies, in which case the size also bounds the number of trips. */
static bool prove_index(proof *p, const eddy_node *pick) {
  line index;
  eddy_term size;
  if (!find_size(p, pick->operands[0], pick->attrs[0], &size) ||
      !find_line(p, pick->operands[1], &index) ||
      (index.ends[0].is_known && index.ends[0].value < 0))
    return false;
  for (int end = 0; end <= index.varies; end++)
    eddy_text_printf(&p->condition, " & eddy_within(%s, %s)", index.ends[end].text, size.text);
  eddy_place_of(p->g, pick->results[0])->is_proved = true;
  return index.varies;
}

const char *eddy_prove_ranges(eddy_generator *g, const eddy_node *loop) {
  enum { MOST_TRIPS = 1 << 24 }; /* without a poll */
  eddy_writer *w = &g->w;
  proof p = {g, loop->blocks[0], .condition = {.arena = w->arena}};
  if (count_nodes(p.body) > MOST_NODES || loop->operands[0]->sizes[0] == INT64_MAX) return NULL;
  eddy_term last = eddy_c_sum(w, eddy_place_of(g, loop->operands[0])->value, eddy_c_int(w, -1));
  eddy_text_printf(&p.condition, "(%s < %d)", last.text, MOST_TRIPS);
  add_line(&p, (line){p.body->arguments[0], {eddy_c_int(w, 0), last}, true});
  bool pays = false;
  EDDY_EACH_NODE (node, p.body) {
    line unused;
    if (node->op == EDDY_OP_PICK && node->may_fail) pays |= prove_index(&p, node);
    if (eddy_has_flag(node, EDDY_TESTS_OVERFLOW))
      eddy_place_of(g, node->results[0])->is_proved =
          find_line(&p, node->operands[0], &unused) && find_line(&p, node->operands[1], &unused);
  }
  if (pays) return p.condition.data;
  EDDY_EACH_NODE (node, p.body)
    if (node->result_count) eddy_place_of(g, node->results[0])->is_proved = false;
  return NULL;
}
