/* Predication of masked work. Work under a mask, `x[m] = f(x[m], y[m])` or `x[m].sum()`, is staged
   as a nonzero, gathers, and a scatter. Where that work is cheap, this does it on every element
   instead, and selects: a vector loop, with no positions and no copies.

   An array is *compact* if it has a row for each position. Either all that uses the positions of
   one mask is rewritten, or none of it. */
#include "analysis/costs.h"
#include "passes/stages.h"
#include "runtime/identity.h"
#include "typing/pieces.h"

enum {
  WIDEST_ROW = 4, /* in elements; copying wider rows is as fast as passing over them */
  SAVING = 8,     /* the cost of an element's gather or scatter, or of finding its position */
};

typedef struct {
  const eddy_value *mask;
  eddy_value *kept; /* the mask as it was at the nonzero */
  int gain;
  bool is_needed; /* something wants the positions themselves, or a compact array as it is */
} mask_info;

typedef struct {
  eddy_aliases aliases;
  mask_info **masks; /* by value: for positions and compact arrays */
  bool changed;
} analysis;

static mask_info *mask_of(const analysis *a, const eddy_value *value) {
  return value->id < a->aliases.count ? a->masks[value->id] : NULL;
}

/* Whether it is a reshape that joins just the first `count` axes of its operand. */
static bool joins_axes(const eddy_value *array, int count) {
  const eddy_value *source = eddy_is_op(array, EDDY_OP_RESHAPE) ? array->node->operands[0] : NULL;
  if (!source || source->type.rank != count + array->type.rank - 1) return false;
  for (int axis = 1; axis < array->type.rank; axis++)
    if (array->sizes[axis] <= 0 || array->sizes[axis] != source->sizes[count + axis - 1])
      return false;
  return true;
}

static bool has_row_for_each(const eddy_value *array, const eddy_value *mask) {
  if (array->sizes[0] == mask->sizes[0]) return true;
  if (!eddy_is_op(mask, EDDY_OP_RESHAPE)) return false;
  const eddy_value *whole = mask->node->operands[0];
  bool fits = joins_axes(array, whole->type.rank);
  for (int axis = 0; fits && axis < whole->type.rank; axis++)
    fits = array->node->operands[0]->sizes[axis] == whole->sizes[axis];
  return fits;
}

static bool has_short_rows(const eddy_value *array) {
  int64_t width = 1;
  for (int axis = 1; axis < array->type.rank; axis++)
    if ((uint64_t)array->sizes[axis] > WIDEST_ROW || (width *= array->sizes[axis]) > WIDEST_ROW)
      return false;
  return true;
}

static bool is_positions(const analysis *a, const eddy_value *value, const mask_info *found) {
  return mask_of(a, value) == found && eddy_is_op(value, EDDY_OP_NONZERO);
}

/* Compact, or the same for every row. */
static bool goes_with(const analysis *a, const eddy_value *value, const mask_info *found) {
  if (mask_of(a, value)) return mask_of(a, value) == found && !is_positions(a, value, found);
  return eddy_is_scalar(value->type) || value->sizes[0] == 1;
}

static bool rows_fit(const eddy_value *from, const eddy_value *to) {
  for (int axis = 1; axis < from->type.rank; axis++)
    if (from->sizes[axis] != 1 && from->sizes[axis] != to->sizes[axis]) return false;
  return true;
}

static bool indexes_by(const analysis *a, const eddy_node *node, const mask_info *found) {
  int first = eddy_first_index(node);
  const eddy_value *array = node->operands[0];
  return node->operand_count == first + 1 && is_positions(a, node->operands[first], found) &&
         !mask_of(a, array) && has_row_for_each(array, found->mask) && has_short_rows(array);
}

static bool drops_rows(const eddy_node *node) {
  return node->op == EDDY_OP_REDUCE && eddy_reduced_axes(node) & 1;
}

static bool can_do_without(const analysis *a, const eddy_node *node, const mask_info *found) {
  eddy_value *const *in = node->operands;
  switch (node->op) {
  case EDDY_OP_SIZE: return true;
  case EDDY_OP_GATHER: return indexes_by(a, node, found);
  case EDDY_OP_SCATTER:
    return indexes_by(a, node, found) && goes_with(a, in[1], found) && rows_fit(in[1], in[0]) &&
           eddy_combiner_of(node) < 0;
  case EDDY_OP_REDUCE:
    return goes_with(a, in[0], found) && !node->may_fail &&
           (!drops_rows(node) || eddy_combiner_of(node) == EDDY_OP_ADD ||
            eddy_combiner_of(node) == EDDY_OP_MULTIPLY);
  case EDDY_OP_CONCAT:
    for (int i = 0; i < node->operand_count; i++)
      if (mask_of(a, in[i]) != found || is_positions(a, in[i], found)) return false;
    return eddy_axis_of(node) > 0 && !node->may_fail;
  case EDDY_OP_EXPAND:
  case EDDY_OP_PICK: return goes_with(a, in[0], found) && eddy_axis_of(node) > 0;
  default: break;
  }
  if (!eddy_has_flag(node, EDDY_EACH)) return false;
  for (int i = 0; i < node->operand_count; i++)
    if (!goes_with(a, in[i], found)) return false;
  return !node->may_fail && eddy_cost_of(node) < EDDY_FUNCTION_COST;
}

static void mark(analysis *a, const eddy_value *value, mask_info *found) {
  a->masks[value->id] = found;
  found->is_needed |= !eddy_is_anonymous(&a->aliases, value) || !has_short_rows(value);
}

static void follow(analysis *a, const eddy_node *node, mask_info *found) {
  if (!can_do_without(a, node, found)) {
    found->is_needed = true;
    return;
  }
  bool moves_rows = node->op == EDDY_OP_GATHER || node->op == EDDY_OP_SCATTER;
  found->gain += moves_rows ? SAVING : -eddy_cost_of(node);
  if (node->result_count && node->op != EDDY_OP_SIZE && !drops_rows(node))
    mark(a, node->results[0], found);
}

static void analyze_block(analysis *a, const eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    const mask_info *last = NULL;
    for (int i = 0; i < node->operand_count; i++) {
      mask_info *found = mask_of(a, node->operands[i]);
      if (found && found != last) follow(a, node, found);
      if (found) last = found;
    }
    if (node->op == EDDY_OP_NONZERO) {
      mask_info *found = EDDY_NEW(&block->module->scratch, mask_info, 1);
      *found = (mask_info){.mask = node->operands[0], .gain = SAVING};
      mark(a, node->results[0], found);
    }
    for (int i = 0; i < node->block_count; i++) analyze_block(a, node->blocks[i]);
  }
  for (int i = 0; i < block->yield_count; i++)
    if (mask_of(a, block->yields[i])) mask_of(a, block->yields[i])->is_needed = true;
}

static eddy_value *selected(eddy_builder *b, const mask_info *found, eddy_value *value,
                            eddy_value *otherwise, int rank) {
  eddy_value *mask = found->kept;
  for (int axis = 1; axis < rank; axis++)
    mask = EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(mask), EDDY_ATTRS(axis));
  return EDDY_EMIT(b, SELECT, EDDY_OPERANDS(mask, value, otherwise));
}

/* The same array, known to be as long as the mask, so that the loops over them can fuse. */
static eddy_value *beside_mask(eddy_builder *b, const mask_info *found, eddy_value *array) {
  if (!array->dense || array->sizes[0] == found->kept->sizes[0]) return array;
  eddy_value *operands[EDDY_MAX_RANK + 1] = {array};
  for (int axis = 0; axis < array->type.rank; axis++)
    operands[axis + 1] = eddy_length_of(b, axis ? array : found->kept, axis);
  return EDDY_EMIT(b, RESHAPE, .operands = operands, .operand_count = array->type.rank + 1,
                   EDDY_ATTRS(0));
}

/* Each gather becomes a copy where it stands, so that later stores do not show in it. */
static void rewrite(eddy_node *node, mask_info *found) {
  eddy_builder b = eddy_builder_before(node);
  eddy_value *first = node->operands[0];
  if (node->op == EDDY_OP_NONZERO) {
    found->kept = EDDY_EMIT(&b, COPY, EDDY_OPERANDS(first));
    eddy_node_unlink(node);
  } else if (node->op == EDDY_OP_GATHER) {
    node->op = EDDY_OP_COPY;
    node->operands[0] = beside_mask(&b, found, first);
    node->operand_count = 1;
  } else if (node->op == EDDY_OP_SCATTER) {
    first = beside_mask(&b, found, first);
    eddy_value *value = selected(&b, found, node->operands[1], first, first->type.rank);
    EDDY_EMIT(&b, STORE, EDDY_OPERANDS(first, value));
    eddy_node_unlink(node);
  } else if (drops_rows(node)) {
    eddy_slot identity = {0};
    eddy_reduce_identity((eddy_scalar_op)eddy_combiner_of(node), first->type.dtype, &identity);
    eddy_value *neutral = eddy_build_constant(&b, eddy_scalar_type(first->type.dtype), &identity);
    node->operands[0] = selected(&b, found, first, neutral, first->type.rank);
  } else if (node->op == EDDY_OP_SIZE && eddy_axis_of(node) == 0) {
    eddy_value *ones =
        EDDY_EMIT(&b, CAST, EDDY_OPERANDS(found->kept), .type = eddy_array_type(EDDY_I64, 1));
    eddy_replace_scalar(&b, node->results[0],
                        EDDY_EMIT(&b, REDUCE, EDDY_OPERANDS(ones), EDDY_ATTRS(EDDY_OP_ADD, 1)));
    eddy_node_unlink(node);
  }
}

static void rewrite_block(analysis *a, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    for (int i = 0; i < node->block_count; i++) rewrite_block(a, node->blocks[i]);
    mask_info *found = node->op == EDDY_OP_NONZERO ? mask_of(a, node->results[0]) : NULL;
    for (int i = 0; !found && i < node->operand_count; i++) found = mask_of(a, node->operands[i]);
    if (!found || found->is_needed || found->gain < 0) continue;
    rewrite(node, found);
    a->changed = true;
  }
}

bool eddy_select_under_masks(eddy_module *module) {
  analysis a = {eddy_find_aliases(module),
                EDDY_NEW(&module->scratch, mask_info *, module->value_count), false};
  analyze_block(&a, module->body);
  rewrite_block(&a, module->body);
  eddy_resolve_block(module->body);
  return a.changed;
}
