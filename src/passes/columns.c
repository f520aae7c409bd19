/* Layout change for a matrix that never changes, and whose columns an inner loop reads again on
   each trip of an outer one. It is copied by columns in front of those loops, so that each is
   dense. */
#include "analysis/affine.h"
#include "analysis/bounds.h"
#include "ir/inspection.h"
#include "passes/stages.h"

enum {
  LEAST_SIDE = 16,
  MOST_BYTES = 8 << 20, /* beyond that, the copy would show in the peak */
  FEWEST_SWEEPS = 8,
};

typedef struct {
  const eddy_node *loop;
  const eddy_value *matrix;
  eddy_value *by_columns;
} copy;

typedef struct {
  eddy_aliases aliases;
  bool is_eager;
  copy *copies;
  int copy_count;
} pass;

static bool makes_trips(const eddy_node *loop, int64_t fewest) {
  return eddy_is_counted(loop) && eddy_bounds_of(eddy_loop_limit(loop)).least >= fewest;
}

/* The loop around `inner` that sweeps the matrix again and again; or NULL. */
static eddy_node *find_sweeps(const pass *s, const eddy_node *inner, const eddy_value *matrix) {
  eddy_node *outer = inner->block->owner;
  if (!outer || outer->op != EDDY_OP_WHILE || !eddy_block_contains(matrix->block, outer->block))
    return NULL;
  bool pays = matrix->sizes[0] >= LEAST_SIDE && matrix->sizes[1] >= LEAST_SIDE &&
              eddy_constant_count(matrix) <= MOST_BYTES / eddy_dtypes[matrix->type.dtype].size &&
              makes_trips(outer, FEWEST_SWEEPS) &&
              eddy_bounds_of(eddy_loop_limit(inner)).most >= matrix->sizes[1] / 2;
  return pays || s->is_eager ? outer : NULL;
}

static eddy_value *copy_before(pass *s, eddy_node *loop, eddy_value *matrix) {
  for (const copy *each = s->copies; each < s->copies + s->copy_count; each++)
    if (each->loop == loop && each->matrix == matrix) return each->by_columns;
  eddy_builder b = eddy_builder_before(loop);
  eddy_value *rows = EDDY_EMIT(&b, TRANSPOSE, EDDY_OPERANDS(matrix), EDDY_ATTRS(1, 0));
  rows = EDDY_EMIT(&b, COPY, EDDY_OPERANDS(rows));
  copy made = {loop, matrix, EDDY_EMIT(&b, TRANSPOSE, EDDY_OPERANDS(rows), EDDY_ATTRS(1, 0))};
  EDDY_PUSH(&b.module->scratch, s->copies, s->copy_count, made);
  return made.by_columns;
}

static bool read_from_copy(pass *s, const eddy_node *loop, eddy_node *pick) {
  if (pick->op != EDDY_OP_PICK || pick->operands[0]->type.rank != 2 || eddy_axis_of(pick) != 1 ||
      !eddy_counts_trips(loop, pick->operands[1]) ||
      !eddy_is_anonymous(&s->aliases, pick->results[0]))
    return false;
  eddy_value *part = pick->operands[0];
  const eddy_node *slice = eddy_is_op(part, EDDY_OP_SLICE) ? part->node : NULL;
  eddy_value *matrix = slice ? slice->operands[0] : part;
  eddy_node *outer = matrix->dense ? find_sweeps(s, loop, matrix) : NULL;
  if (!outer) return false;
  EDDY_REMARK(pick, HOISTED, "the matrix is copied by columns before %s",
              eddy_line_of(pick, outer));
  eddy_value *copied = copy_before(s, outer, matrix);
  eddy_builder b = eddy_builder_before(pick);
  pick->operands[0] = slice ? eddy_build_again(&b, slice, copied, NULL) : copied;
  return true;
}

static bool copy_in(pass *s, eddy_block *block) {
  bool changed = false, is_loop = block->owner && block->owner->op == EDDY_OP_WHILE;
  EDDY_EACH_NODE (node, block) {
    for (int k = 0; k < node->block_count; k++) changed |= copy_in(s, node->blocks[k]);
    changed |= is_loop && read_from_copy(s, block->owner, node);
  }
  return changed;
}

bool eddy_copy_by_columns(eddy_module *module, const eddy_machine *machine) {
  if (!eddy_block_has_op(module->body, EDDY_OP_WHILE)) return false;
  return copy_in(&(pass){eddy_find_aliases(module), machine->is_eager, NULL, 0}, module->body);
}
