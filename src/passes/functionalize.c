/* Functionalization: the removal of mutation. It rewrites a module for a target that has values but
   no memory. Each write gives a new version of its root, a view is taken again from the latest
   version wherever it is read, and loops and switches pass on the roots that they write. */
#include "analysis/layout.h"
#include "legalize/legalize.h"
#include "passes/passes.h"
#include "passes/roots.h"
#include "passes/stages.h"

typedef struct {
  eddy_builder b;
  eddy_value **latest; /* by root; NULL for the root itself */
} rewriter;

/* ---- Small builders. As all builders, they give NULL after a failure. ---- */

static eddy_value *size_of(eddy_builder *b, eddy_value *x, int64_t axis) {
  return EDDY_EMIT(b, SIZE, EDDY_OPERANDS(x), EDDY_ATTRS(axis));
}

/* A FULL, BROADCAST or RESHAPE of x, in the shape of a model. */
static eddy_value *shaped(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *model) {
  eddy_value *operands[EDDY_MAX_RANK + 1] = {x};
  for (int axis = 0; axis < model->type.rank; axis++) operands[axis + 1] = size_of(b, model, axis);
  return eddy_result(eddy_build(b, &(eddy_spec){.op = op,
                                                .operands = operands,
                                                .operand_count = model->type.rank + 1,
                                                .attrs = (int64_t[]){0},
                                                .attr_count = op == EDDY_OP_RESHAPE}));
}

static eddy_value *transposed(eddy_builder *b, eddy_value *x, const int64_t *sources) {
  if (b->status) return NULL;
  return EDDY_EMIT(b, TRANSPOSE, EDDY_OPERANDS(x), .attrs = sources, .attr_count = x->type.rank);
}

/* With `by` axes moved from the front to the back. */
static eddy_value *rotated(eddy_builder *b, eddy_value *x, int by) {
  if (b->status || by % x->type.rank == 0) return x;
  int64_t sources[EDDY_MAX_RANK];
  for (int axis = 0; axis < x->type.rank; axis++) sources[axis] = (axis + by) % x->type.rank;
  return transposed(b, x, sources);
}

/* ---- Reads ---- */

static eddy_value *latest(rewriter *r, eddy_value *value) {
  const eddy_node *view = value->node;
  if (!view || !eddy_always_views(view)) return r->latest[value->id] ? r->latest[value->id] : value;
  eddy_value *base = latest(r, view->operands[0]);
  return base == view->operands[0] ? value : eddy_build_again(&r->b, view, base, NULL);
}

/* ---- Writes ---- */

/* A copy of x with a part replaced: that at `positions` along `axes` axes, from `first` on. */
static eddy_value *replaced(eddy_builder *b, eddy_value *x, int first, int axes,
                            eddy_value *positions, eddy_value *part) {
  eddy_value *copy = EDDY_EMIT(b, COPY, EDDY_OPERANDS(rotated(b, x, first)));
  eddy_value *operands[] = {copy, rotated(b, part, first), positions, positions};
  EDDY_EMIT(b, SCATTER, .operands = operands, .operand_count = 2 + axes, EDDY_ATTRS(-1));
  return b->status ? NULL : rotated(b, copy, x->type.rank - first);
}

/* What the operand of a view becomes if the view's elements become those of `part`. */
static eddy_value *with_part(rewriter *r, const eddy_node *view, eddy_value *part) {
  eddy_builder *b = &r->b;
  eddy_value *const *in = view->operands;
  int64_t sources[EDDY_MAX_RANK];
  switch (view->op) {
  case EDDY_OP_STOP_GRADIENT: return part;
  case EDDY_OP_RESHAPE: return shaped(b, EDDY_OP_RESHAPE, part, in[0]);
  case EDDY_OP_EXPAND:
    return EDDY_EMIT(b, PICK, EDDY_OPERANDS(part, eddy_build_int(b, 0)),
                     EDDY_ATTRS(eddy_axis_of(view)));
  case EDDY_OP_TRANSPOSE:
    for (int i = 0; i < in[0]->type.rank; i++) sources[eddy_source_axis(view, i)] = i;
    return transposed(b, part, sources);
  case EDDY_OP_PICK: {
    int axis = (int)eddy_axis_of(view);
    return replaced(b, latest(r, in[0]), axis, 1,
                    EDDY_EMIT(b, FULL, EDDY_OPERANDS(in[1], eddy_build_int(b, 1))),
                    EDDY_EMIT(b, EXPAND, EDDY_OPERANDS(part), EDDY_ATTRS(axis)));
  }
  case EDDY_OP_SLICE: {
    int axis = (int)eddy_axis_of(view);
    eddy_value *all = EDDY_EMIT(b, IOTA, EDDY_OPERANDS(size_of(b, in[0], axis)));
    eddy_value *some = EDDY_EMIT(b, SLICE, EDDY_OPERANDS(all, in[1], in[2], in[3]), EDDY_ATTRS(0));
    return replaced(b, latest(r, in[0]), axis, 1, some, part);
  }
  case EDDY_OP_DIAGONAL: {
    int axis = in[0]->type.rank - 2;
    return replaced(b, latest(r, in[0]), axis, 2,
                    EDDY_EMIT(b, IOTA, EDDY_OPERANDS(size_of(b, part, axis))), part);
  }
  default:
    return eddy_builder_fail(b, eddy_fail(EDDY_UNSUPPORTED, b->loc,
                                          "this stores into a read-only view; store into a copy"));
  }
}

/* The elements of the target after a store or a scatter. */
static eddy_value *written(rewriter *r, const eddy_node *node) {
  eddy_value *target = node->operands[0], *value = node->operands[1];
  if (node->op == EDDY_OP_STORE)
    return shaped(&r->b, eddy_is_scalar(value->type) ? EDDY_OP_FULL : EDDY_OP_BROADCAST, value,
                  target);
  eddy_value *copy = EDDY_EMIT(&r->b, COPY, EDDY_OPERANDS(latest(r, target)));
  eddy_build_again(&r->b, node, copy, NULL);
  return copy;
}

static eddy_value *count_of(eddy_builder *b, eddy_value *x) {
  eddy_value *count = eddy_build_int(b, 1);
  for (int axis = 0; axis < x->type.rank; axis++)
    count = EDDY_EMIT(b, MULTIPLY, EDDY_OPERANDS(count, size_of(b, x, axis)));
  return count;
}

/* Where each element of a view lies in its root. */
static eddy_value *positions_in_root(eddy_builder *b, eddy_value *x) {
  if (x != eddy_certain_root_of(x))
    return eddy_build_again(b, x->node, positions_in_root(b, x->node->operands[0]), NULL);
  return shaped(b, EDDY_OP_RESHAPE, EDDY_EMIT(b, IOTA, EDDY_OPERANDS(count_of(b, x))), x);
}

/* The first or last element of a vector, as a vector; empty if that is. */
static eddy_value *end_of(eddy_builder *b, eddy_value *vector, bool is_last) {
  eddy_value *start = eddy_build_int(b, -is_last),
             *stop = eddy_build_int(b, is_last ? INT64_MAX : 1);
  return EDDY_EMIT(b, SLICE, EDDY_OPERANDS(vector, start, stop, eddy_build_int(b, 1)),
                   EDDY_ATTRS(0));
}

static eddy_value *of_two(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y) {
  return eddy_result(eddy_build(b, &(eddy_spec){.op = op, EDDY_OPERANDS(x, y)}));
}

/* Which element of `value` each of `target` gets from a store in the order of runtime/store.c. */
static eddy_value *sources_in_order(eddy_builder *b, eddy_value *target, eddy_value *value) {
  eddy_value *positions[] = {positions_in_root(b, target),
                             shaped(b, EDDY_OP_BROADCAST, positions_in_root(b, value), target)};
  eddy_value *descends[2], *lowest[2];
  for (int i = 0; i < 2; i++) {
    eddy_value *first = end_of(b, positions[i], false), *last = end_of(b, positions[i], true);
    descends[i] = of_two(b, EDDY_OP_LESS, last, first);
    lowest[i] = of_two(b, EDDY_OP_MINIMUM, last, first);
  }
  eddy_value *own = EDDY_EMIT(b, IOTA, EDDY_OPERANDS(size_of(b, target, 0)));
  eddy_value *writers = EDDY_EMIT(
      b, FULL, EDDY_OPERANDS(eddy_build_int(b, -1), count_of(b, eddy_certain_root_of(target))));
  EDDY_EMIT(b, SCATTER, EDDY_OPERANDS(writers, own, positions[0]), EDDY_ATTRS(-1));
  eddy_value *writer = of_two(b, EDDY_OP_GATHER, writers, positions[1]);
  eddy_value *in_turn =
      of_two(b, EDDY_OP_EQUAL, of_two(b, EDDY_OP_LESS, lowest[1], lowest[0]), descends[0]);
  eddy_value *conditions[] = {
      of_two(b, EDDY_OP_EQUAL, descends[0], descends[1]),
      of_two(b, EDDY_OP_LESS, eddy_build_int(b, -1), writer),
      of_two(b, EDDY_OP_EQUAL, of_two(b, EDDY_OP_LESS, writer, own), in_turn)};
  for (int i = 0; i < 3; i++)
    writer = EDDY_EMIT(b, SELECT, EDDY_OPERANDS(conditions[i], writer, own));
  /* Steps are unequal, so the distances in a chain grow geometrically: it has fewer than 64 links.
   */
  for (int links = 1; links < 64; links *= 2) writer = of_two(b, EDDY_OP_GATHER, writer, writer);
  return writer;
}

/* `reread` is the value as it was before the rewrite, if the store may reread it; else NULL. */
static void rewrite_store(rewriter *r, eddy_node *node, eddy_value *reread) {
  eddy_value *target = node->operands[0], *contents = written(r, node);
  if (reread && eddy_certain_root_of(reread) == eddy_certain_root_of(target))
    contents = of_two(&r->b, EDDY_OP_GATHER, contents, sources_in_order(&r->b, target, reread));
  for (; target != eddy_certain_root_of(target); target = target->node->operands[0])
    contents = with_part(r, target->node, contents);
  r->latest[target->id] = contents;
  eddy_node_unlink(node);
}

/* ---- Blocks ---- */

typedef struct {
  eddy_value **roots;
  int count;
} root_set;

static void find_outer_roots(const eddy_node *owner, const eddy_block *block, root_set *set) {
  EDDY_EACH_NODE (node, block) {
    for (int k = 0; k < node->block_count; k++) find_outer_roots(owner, node->blocks[k], set);
    if (!eddy_has_flag(node, EDDY_WRITES)) continue;
    eddy_value *root = eddy_certain_root_of(node->operands[0]);
    bool is_wanted = eddy_block_contains(root->block, owner->block);
    for (int i = 0; i < set->count; i++) is_wanted &= set->roots[i] != root;
    if (is_wanted) EDDY_PUSH(&block->module->scratch, set->roots, set->count, root);
  }
}

static void rewrite_block(rewriter *r, eddy_block *block);

static void rewrite_control(rewriter *r, eddy_node *node) {
  eddy_module *module = r->b.module;
  root_set set = {0};
  for (int k = 0; k < node->block_count; k++) find_outer_roots(node, node->blocks[k], &set);
  eddy_value **before = EDDY_NEW(&module->scratch, eddy_value *, set.count);
  for (int i = 0; i < set.count; i++) before[i] = latest(r, set.roots[i]);
  for (int k = 0; k < node->block_count; k++) {
    for (int i = 0; i < set.count; i++) {
      eddy_value *entering = before[i];
      if (node->op == EDDY_OP_WHILE) {
        eddy_node_add_operand(module, node, entering);
        entering = eddy_block_add_argument(node->blocks[k], entering->type);
      }
      r->latest[set.roots[i]->id] = entering;
      eddy_block_add_yield(node->blocks[k], set.roots[i]);
    }
    rewrite_block(r, node->blocks[k]);
  }
  for (int i = 0; i < set.count; i++)
    r->latest[set.roots[i]->id] = eddy_node_add_result(module, node, set.roots[i]->type);
}

static void build_at(rewriter *r, eddy_block *block, eddy_node *before) {
  r->b.block = block;
  r->b.before = before;
  if (before) r->b.loc = before->loc;
}

static void rewrite_block(rewriter *r, eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    if (eddy_always_views(node) || eddy_has_flag(node, EDDY_SHAPE)) continue;
    build_at(r, block, node);
    bool stores = node->op == EDDY_OP_STORE || node->op == EDDY_OP_SCATTER;
    eddy_value *reread = eddy_may_reread(node) ? node->operands[1] : NULL;
    for (int i = stores; i < node->operand_count; i++) {
      eddy_value *operand = latest(r, node->operands[i]);
      if (operand) node->operands[i] = operand;
    }
    if (r->b.status) return;
    if (stores) rewrite_store(r, node, reread);
    if (node->block_count) rewrite_control(r, node);
  }
  build_at(r, block, NULL);
  for (int i = 0; i < block->yield_count && !r->b.status; i++)
    block->yields[i] = latest(r, block->yields[i]);
}

/* Drops the checks and reports, and fails at what has no meaning without memory or a host. */
static eddy_status screen(eddy_block *block) {
  EDDY_EACH_NODE (node, block) {
    const char *lacked = node->op == EDDY_OP_PRINT    ? "cannot print; return the values instead"
                         : node->op == EDDY_OP_SAME   ? "has no identity to test with `is`"
                         : node->op == EDDY_OP_RANDOM ? "cannot draw NumPy's numbers; pass them in"
                         : node->op == EDDY_OP_CALL
                             ? "cannot recurse; write a loop with a list for a stack"
                         : node->op == EDDY_OP_TRY ? "cannot catch an exception; test with `if`"
                         : node->op == EDDY_OP_CALLBACK ? "cannot hold a callback to Python"
                                                        : NULL;
    for (int i = 0; i < node->result_count; i++)
      if (node->results[i]->type.depth > 1) lacked = "has no lists of lists; use arrays as items";
    if (lacked) return eddy_fail(EDDY_UNSUPPORTED, node->loc, "an ONNX model %s", lacked);
    for (int k = 0; k < node->block_count; k++) EDDY_TRY(screen(node->blocks[k]));
    if (node->op == EDDY_OP_CHECK || node->op == EDDY_OP_REPORT) eddy_node_unlink(node);
  }
  return EDDY_OK;
}

static eddy_status sweep(eddy_module *module) {
  EDDY_TRY(eddy_verify(module));
  eddy_remove_dead_code(module);
  return eddy_verify(module);
}

/* Inlines calls, and drops the handlers that only clean up, since a model never fails. */
static void flatten(eddy_block *block) {
  for (eddy_node *node = block->first, *previous = NULL; node;
       node = previous ? previous->next : block->first) {
    if (eddy_defers(node) ||
        (node->op == EDDY_OP_TRY && eddy_block_always_fails(eddy_try_handler(node)))) {
      eddy_dissolve(node, eddy_try_body(node));
    } else if (node->op != EDDY_OP_CALL || eddy_is_recursive(eddy_callee_of(node)) ||
               !eddy_inline_call(node)) {
      for (int i = 0; i < eddy_arm_count(node); i++) flatten(node->blocks[i]);
      previous = node;
    }
  }
}

static eddy_status without_calls(eddy_module *module) {
  flatten(module->body);
  eddy_resolve_block(module->body);
  return EDDY_OK;
}

static eddy_status functionalize(eddy_module *module) {
  EDDY_TRY(screen(module->body));
  EDDY_TRY(sweep(module));
  eddy_aliases aliases = eddy_find_aliases(module);
  EDDY_TRY(eddy_check_roots(module, &aliases));
  rewriter r = {eddy_builder_for(module),
                EDDY_NEW(&module->scratch, eddy_value *, module->value_count)};
  rewrite_block(&r, module->body);
  EDDY_TRY(r.b.status);
  return sweep(module);
}

eddy_status eddy_functionalize(eddy_module *module) {
  module->arguments_overlap = false;
  const eddy_value *emulated = eddy_find_emulated(module);
  if (emulated)
    return eddy_fail(EDDY_UNSUPPORTED, emulated->node ? emulated->node->loc : EDDY_NOWHERE,
                     "eddy does not export %s to ONNX; use float32 or float64",
                     eddy_dtypes[emulated->type.dtype].name);
  eddy_status status;
  EDDY_PROTECT(status, without_calls(module));
  EDDY_TRY(status);
  EDDY_TRY(eddy_optimize_for_export(module));
  EDDY_PROTECT(status, functionalize(module));
  eddy_arena_deinit(&module->scratch);
  return status;
}
