/* Scalar replacement of complex values. A scalar becomes two reals, and an array or a list takes
   its stored form. A new array that is never stored to also keeps its two parts as arrays of their
   own, which fuse with what reads them; they are interleaved only if something needs the memory. */
#include <assert.h>

#include "analysis/flow.h"
#include "analysis/layout.h"
#include "base/sets.h"
#include "legalize/phases.h"

typedef struct {
  eddy_parts split;    /* of a scalar, or of an array that keeps its parts */
  eddy_value *stored;  /* NULL until it is needed; for a real value, what to use instead */
  bool is_written;     /* by alias group */
  bool is_referred_to; /* by something that does more than read its elements */
} value_info;

typedef struct {
  eddy_builder *b;
  value_info *infos; /* for the values from before this phase */
  int *groups;
  eddy_node **replaced; /* they stay until the end, as places to build at */
  int replaced_count;
} splitter;

static value_info *info_of(const splitter *s, const eddy_value *value) {
  return &s->infos[value->id];
}

/* ---- Which arrays may change ---- */

static void unite(void *groups, const eddy_node *node, eddy_value *from, eddy_value *to) {
  (void)node;
  eddy_sets_unite(groups, eddy_resolve(from)->id, eddy_resolve(to)->id);
}

static bool *written(const splitter *s, const eddy_value *value) {
  return &s->infos[eddy_sets_find(s->groups, value->id)].is_written;
}

static bool only_reads(const eddy_node *node, int index) {
  if (eddy_has_flag(node, EDDY_WRITES)) return index > 0 && !eddy_has_flag(node, EDDY_HOLDS);
  return (eddy_has_flag(node, EDDY_FRESH) && node->op != EDDY_OP_ORDER_LIKE) ||
         node->op == EDDY_OP_ITEM || node->op == EDDY_OP_SIZE;
}

static void find_uses(splitter *s, eddy_block *block, eddy_node *first, const eddy_node *end) {
  EDDY_EACH_NODE_UNTIL (node, first, end) {
    for (int i = 0; i < node->operand_count; i++) {
      eddy_value *operand = node->operands[i] = eddy_resolve(node->operands[i]);
      if (only_reads(node, i)) continue;
      info_of(s, operand)->is_referred_to = true;
      /* A span does not show all names of a list, so what one holds may change too. */
      *written(s, operand) |= eddy_has_flag(node, EDDY_WRITES);
    }
    for (int i = 0; i < node->block_count; i++)
      find_uses(s, node->blocks[i], node->blocks[i]->first, NULL);
  }
  for (int i = 0; !end && i < block->yield_count; i++)
    info_of(s, block->yields[i] = eddy_resolve(block->yields[i]))->is_referred_to = true;
}

static splitter splitter_for(eddy_builder *b, eddy_block *block, eddy_node *first,
                             const eddy_node *end) {
  eddy_arena *arena = &b->module->scratch;
  int count = b->module->value_count;
  splitter s = {b, EDDY_NEW(arena, value_info, count), eddy_sets_create(arena, count), 0, 0};
  eddy_visit_flows(block, unite, s.groups);
  find_uses(&s, block, first, end);
  return s;
}

/* ---- The forms of a value ---- */

static eddy_value *interleave(eddy_builder *b, eddy_parts z) {
  eddy_value *halves[] = {z.re, z.im};
  if (b->status) return NULL;
  int rank = z.re->type.rank;
  for (int i = 0; i < 2; i++)
    halves[i] = eddy_is_scalar(halves[i]->type)
                    ? EDDY_EMIT(b, FULL, EDDY_OPERANDS(halves[i], eddy_build_int(b, 1)))
                    : EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(halves[i]), EDDY_ATTRS(rank));
  return EDDY_EMIT(b, CONCAT, .operands = halves, .operand_count = 2, EDDY_ATTRS(rank));
}

static eddy_value *part_of(eddy_builder *b, eddy_value *stored, int which) {
  if (!stored) return NULL;
  return EDDY_EMIT(b, PICK, EDDY_OPERANDS(stored, eddy_build_int(b, which)),
                   EDDY_ATTRS(stored->type.rank - 1));
}

/* A value from before a span gets its forms where it is defined. */
static value_info *known_info(splitter *s, eddy_value *value) {
  value_info *info = info_of(s, value);
  if (info->stored || info->split.re || !eddy_is_complex(value->type)) return info;
  eddy_value *parts[2];
  if (eddy_split_complex(s->b, value, parts) == 1)
    info->stored = parts[0];
  else
    info->split = (eddy_parts){parts[0], parts[1]};
  return info;
}

static eddy_value *stored_form(splitter *s, eddy_value *value) {
  value_info *info = known_info(s, value);
  if (info->stored || !eddy_is_complex(value->type)) return info->stored ? info->stored : value;
  if (eddy_is_scalar(value->type) || s->b->status) return interleave(s->b, info->split);
  eddy_node *node = value->node;
  eddy_value *viewed = node->op == EDDY_OP_EXPAND ? stored_form(s, node->operands[0]) : NULL;
  eddy_builder there = eddy_builder_before(node);
  info->stored = viewed ? eddy_build_with(&there, node, &viewed) : interleave(&there, info->split);
  if (there.status) eddy_builder_fail(s->b, there.status);
  return info->stored;
}

/* With two in place of each complex scalar. */
static eddy_value **stored_forms(splitter *s, eddy_value *const *values, int *count) {
  eddy_value **forms = NULL;
  int made = 0;
  for (int i = 0; i < *count; i++) {
    bool is_pair = eddy_is_complex(values[i]->type) && eddy_is_scalar(values[i]->type);
    eddy_value *first = is_pair ? known_info(s, values[i])->split.re : stored_form(s, values[i]);
    EDDY_PUSH(&s->b->module->arena, forms, made, first);
    if (is_pair) EDDY_PUSH(&s->b->module->arena, forms, made, info_of(s, values[i])->split.im);
  }
  *count = made;
  return forms;
}

static eddy_type part_type(eddy_type type) {
  type.dtype = (uint8_t)eddy_part_dtype(type.dtype);
  return type;
}

static void give_facts(eddy_value *stored, const eddy_value *old) {
  if (!eddy_is_array(stored->type)) return;
  for (int axis = 0; axis < old->type.rank; axis++)
    if (old->sizes[axis] >= 0) stored->sizes[axis] = old->sizes[axis];
  stored->sizes[old->type.rank] = 2;
  stored->dense = old->dense || !old->type.rank;
}

static bool has_room(eddy_builder *b, eddy_type type) {
  if (!eddy_is_complex(type) || type.rank < EDDY_MAX_RANK) return true;
  return eddy_builder_fail(b,
                           eddy_fail(EDDY_UNSUPPORTED, b->loc,
                                     "complex arrays have at most %d axes; merge some with reshape",
                                     EDDY_MAX_RANK - 1));
}

/* ---- Blocks ---- */

/* Replaces the complex ones among a block's arguments, or else a node's results. */
static void redefine(splitter *s, eddy_block *block, eddy_node *node) {
  eddy_value ***values = block ? &block->arguments : &node->results, **old = *values;
  int *count = block ? &block->argument_count : &node->result_count, old_count = *count;
  *values = NULL;
  *count = 0;
  for (int i = 0; i < old_count; i++) {
    if (!eddy_is_complex(old[i]->type)) {
      EDDY_PUSH(&s->b->module->arena, *values, *count, old[i]);
      continue;
    }
    bool is_pair = eddy_is_scalar(old[i]->type);
    eddy_type type = is_pair ? part_type(old[i]->type) : eddy_stored_type(old[i]->type);
    eddy_value *made[2] = {NULL, NULL};
    for (int k = 0; k <= is_pair; k++)
      made[k] = block ? eddy_block_add_argument(block, type)
                      : eddy_node_add_result(s->b->module, node, type);
    give_facts(made[0], old[i]);
    if (is_pair)
      info_of(s, old[i])->split = (eddy_parts){made[0], made[1]};
    else
      info_of(s, old[i])->stored = made[0];
  }
}

static void split_node(splitter *s, eddy_node *node);

static void split_nodes(splitter *s, eddy_block *block) {
  EDDY_EACH_NODE (node, block) split_node(s, node);
  s->b->block = block;
  s->b->before = NULL;
}

static void split_owner(splitter *s, eddy_node *node) {
  node->operands = stored_forms(s, node->operands, &node->operand_count);
  for (int i = 0; i < node->block_count; i++) {
    eddy_block *block = node->blocks[i];
    redefine(s, block, NULL);
    split_nodes(s, block);
    block->yields = stored_forms(s, block->yields, &block->yield_count);
  }
  redefine(s, NULL, node);
  /* A recursive call comes before its function's new results, so the verifier infers it. */
  if (!s->b->status && node->op != EDDY_OP_CALL) s->b->status = eddy_infer_node(node);
}

/* ---- Other nodes ---- */

/* A part as it is now, whatever is stored later. */
static eddy_value *kept_part(splitter *s, eddy_value *part) {
  eddy_value *form = stored_form(s, part);
  bool is_own = part->node && eddy_has_flag(part->node, EDDY_FRESH) && !*written(s, part);
  if (eddy_is_scalar(part->type) || is_own) return form;
  return part->type.rank > 1 ? eddy_ordered_like(s->b, form, form)
                             : EDDY_EMIT(s->b, COPY, EDDY_OPERANDS(form));
}

static eddy_parts split_form(splitter *s, eddy_value *value) {
  const value_info *info = known_info(s, value);
  if (info->split.re) return info->split;
  eddy_value *re = part_of(s->b, info->stored, 0);
  return (eddy_parts){re, part_of(s->b, info->stored, 1)};
}

static void store_parts(splitter *s, const eddy_node *node) {
  eddy_parts target = split_form(s, node->operands[0]), value = split_form(s, node->operands[1]);
  eddy_value *mask = stored_form(s, node->operands[node->op == EDDY_OP_STORE ? 0 : 2]);
  eddy_build_with(s->b, node, (eddy_value *[]){target.re, value.re, mask});
  eddy_build_with(s->b, node, (eddy_value *[]){target.im, value.im, mask});
}

static eddy_value *checked_pairs(eddy_builder *b, eddy_value *x) {
  if (!x || eddy_is_list(x->type) || x->sizes[x->type.rank - 1] == 2) return x;
  eddy_value *size = eddy_length_of(b, x, x->type.rank - 1);
  eddy_build_check(b, EDDY_EMIT(b, EQUAL, EDDY_OPERANDS(size, eddy_build_int(b, 2))),
                   "ValueError:a complex number has two parts, not {}", size);
  return x;
}

static void move(splitter *s, const eddy_node *node, value_info *result) {
  eddy_builder *b = s->b;
  eddy_value **in = EDDY_NEW(&b->module->scratch, eddy_value *, node->operand_count + 2);
  int count = node->operand_count;
  if (node->op == EDDY_OP_SCATTER) {
    for (int i = 0; i < count; i++) in[i] = stored_form(s, node->operands[i]);
    int rank = node->operands[2]->type.rank + node->operands[0]->type.rank - (count - 2);
    while (in[1] && in[1]->type.rank <= rank)
      in[1] = EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(in[1]), EDDY_ATTRS(0));
  } else {
    eddy_value **forms = stored_forms(s, node->operands, &count);
    for (int i = 0; i < count; i++) in[i] = forms[i];
  }
  if (b->status) return;
  eddy_parts made = eddy_move_parts(b, node, in, count);
  if (made.im)
    result->split = made;
  else
    result->stored = made.re;
}

static void replace_node(splitter *s, const eddy_node *node) {
  eddy_builder *b = s->b;
  eddy_value *first = node->operand_count ? node->operands[0] : NULL;
  value_info *result = node->result_count ? info_of(s, node->results[0]) : &(value_info){0};
  eddy_parts split = first ? known_info(s, first)->split : (eddy_parts){0};
  switch (node->op) {
  case EDDY_OP_COMPLEX:
    assert(first);
    if (eddy_is_array(first->type) && *written(s, node->results[0])) {
      result->stored =
          interleave(b, (eddy_parts){stored_form(s, first), stored_form(s, node->operands[1])});
    } else {
      result->split.re = kept_part(s, first);
      result->split.im = kept_part(s, node->operands[1]);
    }
    return;
  case EDDY_OP_REAL:
  case EDDY_OP_IMAG:
    assert(first);
    if (split.re && (eddy_is_scalar(first->type) || !result->is_referred_to))
      result->stored = node->op == EDDY_OP_REAL ? split.re : split.im;
    else
      result->stored = part_of(b, stored_form(s, first), node->op == EDDY_OP_IMAG);
    return;
  case EDDY_OP_AS_PARTS: result->stored = stored_form(s, first); return;
  case EDDY_OP_AS_COMPLEX: result->stored = checked_pairs(b, stored_form(s, first)); return;
  case EDDY_OP_SIZE:
    if (!split.re) break;
    result->stored = eddy_build_with(b, node, &split.re);
    return;
  case EDDY_OP_EXPAND:
    if (!split.re) break;
    result->split.re = eddy_build_with(b, node, &split.re);
    result->split.im = eddy_build_with(b, node, &split.im);
    return;
  case EDDY_OP_STORE:
  case EDDY_OP_STORE_WHERE:
    /* The parts of overlapping vectors are vectors too, and so are stored in NumPy's order. */
    if (node->op == EDDY_OP_STORE && !known_info(s, node->operands[1])->split.re &&
        !eddy_may_reread(node))
      break;
    store_parts(s, node);
    return;
  default: break;
  }
  move(s, node, result);
}

static eddy_parts scalar_parts(eddy_builder *b, eddy_value *vector, eddy_type type) {
  eddy_value *parts[2];
  for (int i = 0; i < 2; i++) {
    eddy_value *part = EDDY_EMIT(b, ITEM, EDDY_OPERANDS(part_of(b, vector, i)));
    parts[i] = EDDY_EMIT(b, CAST, EDDY_OPERANDS(part), .type = part_type(type));
  }
  return (eddy_parts){parts[0], parts[1]};
}

/* The host gives a result in its stored form. */
static void store_result(splitter *s, eddy_node *node) {
  eddy_value *old = node->results[0];
  node->result_count = 0;
  eddy_value *stored = eddy_node_add_result(s->b->module, node, eddy_stored_type(old->type));
  s->b->before = node->next;
  if (eddy_is_scalar(old->type))
    info_of(s, old)->split = scalar_parts(s->b, stored, old->type);
  else
    info_of(s, old)->stored = stored;
}

static void split_node(splitter *s, eddy_node *node) {
  if (s->b->status) return;
  eddy_stand_before(s->b, node);
  bool is_complex = false;
  for (int i = 0; i < node->operand_count + node->result_count; i++)
    is_complex |= eddy_is_complex(eddy_operand_or_result(node, i)->type);
  for (int i = 0; i < node->result_count; i++)
    if (!has_room(s->b, node->results[i]->type)) return;
  if (node->block_count || node->op == EDDY_OP_CALL) {
    split_owner(s, node);
  } else if (is_complex && !eddy_declare_types(node, true)) {
    replace_node(s, node);
    EDDY_PUSH(&s->b->module->scratch, s->replaced, s->replaced_count, node);
  } else {
    for (int i = 0; i < node->operand_count; i++)
      node->operands[i] = stored_form(s, node->operands[i]);
    if (node->result_count && eddy_is_complex(node->results[0]->type)) store_result(s, node);
  }
}

static void remove_replaced(const splitter *s) {
  for (int i = 0; i < s->replaced_count; i++) eddy_node_unlink(s->replaced[i]);
}

/* ---- A module ---- */

/* A scalar parameter stays one parameter, a vector. */
static void store_parameter(splitter *s, eddy_block *body, int index) {
  eddy_builder *b = s->b;
  eddy_value *old = body->arguments[index];
  if (!has_room(b, old->type)) return;
  eddy_value *stored = eddy_block_add_argument(body, eddy_stored_type(old->type));
  body->arguments[index] = body->arguments[--body->argument_count];
  stored->name = old->name;
  give_facts(stored, old);
  for (int axis = 0; axis < old->type.rank; axis++) {
    stored->sizes[axis] = old->sizes[axis];
    for (int i = 0; i < body->argument_count; i++)
      for (int k = 0; k < body->arguments[i]->type.rank; k++)
        if (body->arguments[i]->sizes[k] == eddy_own_size(old, axis))
          body->arguments[i]->sizes[k] = eddy_own_size(stored, axis);
  }
  if (eddy_is_scalar(old->type))
    info_of(s, old)->split = scalar_parts(b, stored, old->type);
  else
    info_of(s, old)->stored = stored;
}

void eddy_store_as_parts(eddy_builder *b) {
  eddy_block *body = b->module->body;
  eddy_node *first = body->first;
  splitter s = splitter_for(b, body, first, NULL);
  *b = (eddy_builder){.module = b->module, .block = body, .before = first};
  for (int i = 0; i < body->argument_count; i++)
    if (eddy_is_complex(body->arguments[i]->type)) store_parameter(&s, body, i);
  EDDY_EACH_NODE_UNTIL (node, first, NULL) split_node(&s, node);
  b->block = body;
  b->before = NULL;
  for (int i = 0; i < body->yield_count && !b->status; i++)
    body->yields[i] = stored_form(&s, body->yields[i]);
  remove_replaced(&s);
}

/* ---- A span ---- */

static bool is_bridge(const eddy_node *node) {
  return node->op == EDDY_OP_REAL || node->op == EDDY_OP_IMAG || node->op == EDDY_OP_AS_PARTS;
}

/* The one such node right behind the value's definition. */
static eddy_value *bridge(eddy_builder *b, eddy_op op, eddy_value *value) {
  eddy_node *next = value->node ? value->node->next : value->block->first;
  for (eddy_node *node = next; node && is_bridge(node); node = node->next)
    if (node->op == op && eddy_resolve(node->operands[0]) == value) return node->results[0];
  eddy_builder there = {b->module, value->block, next, .loc = b->loc};
  eddy_value *made = eddy_result(eddy_build(&there, &(eddy_spec){.op = op, EDDY_OPERANDS(value)}));
  return made ? made : eddy_builder_fail(b, there.status);
}

int eddy_split_complex(eddy_builder *b, eddy_value *value, eddy_value **out_parts) {
  out_parts[0] = value = eddy_resolve(value);
  if (!eddy_is_complex(value->type)) return 1;
  bool is_pair = eddy_is_scalar(value->type);
  for (int i = 0; i <= is_pair; i++) {
    eddy_op op = !is_pair ? EDDY_OP_AS_PARTS : i ? EDDY_OP_IMAG : EDDY_OP_REAL;
    out_parts[i] = eddy_is_op(value, is_pair ? EDDY_OP_COMPLEX : EDDY_OP_AS_COMPLEX)
                       ? eddy_resolve(value->node->operands[i])
                       : bridge(b, op, value);
  }
  return 1 + is_pair;
}

eddy_value *eddy_join_complex(eddy_builder *b, eddy_type type, eddy_value *const *parts) {
  if (!eddy_is_complex(type)) return parts[0];
  if (eddy_is_scalar(type)) return EDDY_EMIT(b, COMPLEX, EDDY_OPERANDS(parts[0], parts[1]));
  return EDDY_EMIT(b, AS_COMPLEX, EDDY_OPERANDS(parts[0]));
}

void eddy_store_span_as_parts(eddy_builder *b, eddy_node *first, eddy_node *end,
                              eddy_value **visible, int visible_count) {
  splitter s = splitter_for(b, end->block, first, end);
  for (int i = 0; i < visible_count; i++)
    info_of(&s, visible[i] = eddy_resolve(visible[i]))->is_referred_to = true;
  EDDY_EACH_NODE_UNTIL (node, first, end) split_node(&s, node);
  b->block = end->block;
  b->before = end->next;
  for (int i = 0; i < visible_count && !b->status; i++) {
    eddy_value *old = visible[i];
    const value_info *info = info_of(&s, old);
    if (old->forward || !(info->stored || info->split.re)) continue;
    eddy_value *parts[] = {info->split.re, info->split.im};
    if (!eddy_is_complex(old->type) || !eddy_is_scalar(old->type)) parts[0] = stored_form(&s, old);
    eddy_replace(old, eddy_join_complex(b, old->type, parts));
  }
  remove_replaced(&s);
}
