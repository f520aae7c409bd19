/* The code for one element of an array. Each statement goes to the outermost loop that has its
   index, and is written once there.

   A size that may be 1 at run time, or a last stride that may not be, would keep a loop from being
   vectorised. So a nest is first written hoping for the best, and its hopes guard that version. */
#include <string.h>

#include "codegen/emit.h"

struct eddy_memo {
  const eddy_value *value;
  const eddy_term *index;
  eddy_term element;
  struct eddy_memo *next;
};

static bool hope(eddy_generator *g, eddy_term a, eddy_term b) {
  if (!g->hopes) return false;
  const char *condition = eddy_c_text(&g->w, " && %s == %s ", a.text, b.text).text;
  if (!g->hopes->size || !strstr(g->hopes->data, condition))
    eddy_text_append(g->hopes, condition, strlen(condition));
  return true;
}

eddy_term eddy_address(eddy_generator *g, const eddy_place *place, const eddy_term *index) {
  eddy_writer *w = &g->w;
  eddy_term offset = eddy_c_int(w, 0), one = eddy_c_int(w, 1);
  for (int axis = 0; axis < place->type.rank; axis++) {
    eddy_term stride = place->strides[axis];
    bool is_innermost = !index[axis].is_known && index[axis].level == w->depth;
    if (stride.is_likely_one && is_innermost && hope(g, stride, one)) stride = one;
    offset = eddy_c_sum(w, offset, eddy_c_product(w, index[axis], stride));
  }
  eddy_term element = eddy_c_text(w, "%s[%s]", place->value.text, offset.text);
  element.level = offset.level;
  return element;
}

/* Whether runtime/powers.h serves the node. */
static bool has_lane_form(const eddy_node *node) {
  eddy_type type = node->results[0]->type;
  return eddy_is_array(type) && type.rank && eddy_is_float(type) &&
         (node->op == EDDY_OP_POWER || node->op == EDDY_OP_EXP2 || node->op == EDDY_OP_LOG2 ||
          node->op == EDDY_OP_LOG10);
}

eddy_term eddy_emit_formula(eddy_generator *g, const eddy_node *node, const eddy_term *operands) {
  eddy_writer *w = &g->w;
  eddy_type type = node->results[0]->type;
  const char *c_type = eddy_c_type(type), *from = eddy_dtypes[node->operands[0]->type.dtype].suffix;
  const char *a = operands[0].text, *b = operands[node->operand_count > 1].text;
  int level = 0;
  for (int i = 0; i < node->operand_count; i++) level = eddy_c_deeper(level, operands[i].level);
  if (node->op == EDDY_OP_SELECT)
    return eddy_c_let(w, level, 'v', c_type, "%s ? %s : %s", a, b, operands[2].text);
  if (node->op == EDDY_OP_CAST && type.dtype == node->operands[0]->type.dtype) return operands[0];
  if (node->op == EDDY_OP_CAST)
    return eddy_c_let(w, level, 'v', c_type, "eddy_cast_%s_%s(%s)", eddy_dtypes[type.dtype].suffix,
                      from, a);
  const char *form = has_lane_form(node) ? "lane_" : "", *name = eddy_ops[node->op].name;
  return node->operand_count == 1
             ? eddy_c_let(w, level, 'v', c_type, "eddy_%s%s_%s(%s)", form, name, from, a)
             : eddy_c_let(w, level, 'v', c_type, "eddy_%s%s_%s(%s, %s)", form, name, from, a, b);
}

static struct eddy_memo *recall(const eddy_generator *g, const eddy_value *value,
                                const eddy_term *index) {
  for (int depth = g->w.depth; g->w.floor >= 0 && depth >= g->w.floor; depth--) {
    for (struct eddy_memo *memo = g->w.scopes[depth].memo; memo; memo = memo->next) {
      bool same = memo->value == value;
      for (int axis = 0; same && axis < value->type.rank; axis++)
        same = !strcmp(memo->index[axis].text, index[axis].text);
      if (same) return memo;
    }
  }
  return NULL;
}

static eddy_term remember(eddy_generator *g, const eddy_value *value, const eddy_term *index,
                          eddy_term element) {
  eddy_writer *w = &g->w;
  if (w->floor < 0) return element;
  eddy_c_scope *scope = &w->scopes[eddy_c_deeper(element.level, w->floor)];
  struct eddy_memo *memo = EDDY_NEW(w->arena, struct eddy_memo, 1);
  *memo =
      (struct eddy_memo){value, eddy_arena_copy(w->arena, index, value->type.rank * sizeof *index),
                         element, scope->memo};
  scope->memo = memo;
  return element;
}

void eddy_forget_stored(eddy_generator *g) {
  g->w.scopes[g->w.depth].memo = NULL;
  /* What an array was filled with may be the same in every trip, and so be known further out. */
  for (int depth = g->w.floor; depth >= 0 && depth < g->w.depth; depth++) {
    for (struct eddy_memo **link = &g->w.scopes[depth].memo; *link;) {
      if (eddy_is_immutable(&g->plan.aliases, (*link)->value))
        link = &(*link)->next;
      else
        *link = (*link)->next;
    }
  }
}

static eddy_term element_at(eddy_generator *g, const eddy_value *value, const eddy_term *index) {
  const struct eddy_memo *memo = recall(g, value, index);
  if (memo) return memo->element;
  if (eddy_choice_for(&g->plan, value)->is_lazy) return eddy_compute(g, value, index);
  eddy_term address = eddy_address(g, eddy_place_of(g, value), index);
  return remember(
      g, value, index,
      eddy_c_let(&g->w, address.level, 'v', eddy_c_type(value->type), "%s", address.text));
}

eddy_term eddy_element(eddy_generator *g, const eddy_value *value, const eddy_term *sizes,
                       const eddy_term *index) {
  eddy_writer *w = &g->w;
  const eddy_place *place = eddy_place_of(g, value);
  if (eddy_is_scalar(value->type)) return place->value;
  eddy_term own[EDDY_MAX_RANK];
  for (int axis = 0; axis < value->type.rank; axis++) {
    eddy_term size = place->sizes[axis];
    own[axis] = eddy_c_is(size, 1) ? eddy_c_int(w, 0) : index[axis];
    if (size.is_known || eddy_c_same(size, sizes[axis])) continue;
    if (size.is_likely_one && hope(g, size, eddy_c_int(w, 1)))
      own[axis] = eddy_c_int(w, 0);
    else if (!hope(g, size, sizes[axis]))
      own[axis] = eddy_c_product(w, index[axis], eddy_c_text(w, "(int64_t)(%s != 1)", size.text));
  }
  return element_at(g, value, own);
}

void eddy_follow_indices(eddy_generator *g, const eddy_node *node, int first,
                         const eddy_term *sizes, const eddy_term *index, eddy_term *out_index) {
  const eddy_place *source = eddy_place_of(g, node->operands[0]);
  int count = node->operand_count - first, index_rank = node->operands[first]->type.rank;
  for (int axis = 0; axis < count; axis++) {
    eddy_term given = eddy_element(g, node->operands[first + axis], sizes, index);
    out_index[axis] = eddy_positions_behind(&g->plan.aliases, node->operands[first + axis])
                          ? given
                          : eddy_c_let(&g->w, given.level, 'i', "int64_t", "eddy_wrapped(%s, %s)",
                                       given.text, source->sizes[axis].text);
  }
  for (int axis = count; axis < source->type.rank; axis++)
    out_index[axis] = index[index_rank + axis - count];
}

static eddy_term compute_product(eddy_generator *g, const eddy_node *node, const eddy_term *index) {
  eddy_writer *w = &g->w;
  const eddy_place *result = eddy_place_of(g, node->results[0]);
  const char *type = eddy_c_type(result->type), *suffix = eddy_dtypes[result->type.dtype].suffix;
  int last = result->type.rank - 1;
  eddy_term inner = eddy_place_of(g, node->operands[0])->sizes[last], sum = eddy_c_int(w, 0);
  for (int64_t k = 0; k < inner.value; k++) {
    eddy_term factors[2], at[EDDY_MAX_RANK], sizes[EDDY_MAX_RANK];
    for (int i = 0; i < 2; i++) {
      memcpy(at, index, (last + 1) * sizeof *at);
      memcpy(sizes, result->sizes, (last + 1) * sizeof *sizes);
      at[last - i] = eddy_c_int(w, k);
      sizes[last - i] = inner;
      factors[i] = eddy_element(g, node->operands[i], sizes, at);
    }
    int level = eddy_c_deeper(sum.level, eddy_c_deeper(factors[0].level, factors[1].level));
    const char *a = factors[0].text, *b = factors[1].text;
    sum = eddy_is_float(result->type)
              ? eddy_c_let(w, level, 'v', type, "eddy_madd_%s(%s, %s, %s)", suffix, a, b, sum.text)
              : eddy_c_let(w, level, 'v', type, "eddy_add_%s(%s, eddy_multiply_%s(%s, %s))", suffix,
                           sum.text, suffix, a, b);
  }
  return sum;
}

static eddy_term compute(eddy_generator *g, const eddy_node *node, const eddy_term *index) {
  eddy_writer *w = &g->w;
  const eddy_place *place = eddy_place_of(g, node->results[0]);
  const eddy_value *first = node->operands[0];
  eddy_term terms[EDDY_MAX_RANK];
  switch (node->op) {
  case EDDY_OP_FULL:
  case EDDY_OP_COPY: return eddy_element(g, first, place->sizes, index);
  case EDDY_OP_IOTA: return index[0];
  case EDDY_OP_MATMUL: return compute_product(g, node, index);
  case EDDY_OP_GATHER:
    eddy_follow_indices(g, node, 1, place->sizes, index, terms);
    return element_at(g, first, terms);
  default: break;
  }
  if (eddy_has_flag(node, EDDY_EACH)) {
    for (int i = 0; i < node->operand_count; i++)
      terms[i] = eddy_element(g, node->operands[i], place->sizes, index);
    return eddy_emit_formula(g, node, terms);
  }
  for (int axis = 0; axis < first->type.rank; axis++) {
    const eddy_axis_map *map = &place->map[axis];
    terms[axis] = map->offset;
    for (int i = 0; i < map->count; i++)
      terms[axis] =
          eddy_c_sum(w, terms[axis], eddy_c_product(w, index[map->axes[i]], map->steps[i]));
    terms[axis] = eddy_c_short(w, terms[axis]);
  }
  return element_at(g, first, terms);
}

eddy_term eddy_compute(eddy_generator *g, const eddy_value *value, const eddy_term *index) {
  return remember(g, value, index, compute(g, value->node, index));
}
