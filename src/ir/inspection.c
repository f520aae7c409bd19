/* Keeps optimisation remarks and timed regions, and words the remarks that both engines make. */
#include "ir/inspection.h"

#include <inttypes.h>
#include <string.h>

#include "ir/access.h"
#include "ir/print.h"

void eddy_module_inspect(eddy_module *module, bool is_timed) {
  module->inspection = EDDY_NEW(&module->arena, eddy_inspection, 1);
  *module->inspection = (eddy_inspection){.owner = module, .is_timed = is_timed, .region_count = 1};
}

static eddy_arena *arena_of(const eddy_node *node) {
  return &eddy_inspection_of(node)->owner->arena;
}

static eddy_loc kept_loc(const eddy_node *node) {
  return eddy_module_loc(eddy_inspection_of(node)->owner, node->loc.file, node->loc.line);
}

/* ---- Remarks ---- */

void eddy_add_remark(const eddy_node *node, unsigned kinds, const char *format, ...) {
  eddy_inspection *all = eddy_inspection_of(node);
  eddy_text text = {.arena = arena_of(node)};
  va_list arguments;
  va_start(arguments, format);
  eddy_text_vprintf(&text, format, arguments);
  va_end(arguments);
  eddy_remark remark = {kinds, kept_loc(node), text.data};
  EDDY_PUSH(text.arena, all->remarks, all->remark_count, remark);
  if (node->op == EDDY_OP_WHILE && kinds & (EDDY_KIND(THREADED) | EDDY_KIND(VECTORISED)))
    EDDY_PUSH(text.arena, all->rewritten, all->rewritten_count, remark);
}

const char *eddy_line_of(const eddy_node *node, const eddy_node *other) {
  eddy_loc loc = other->loc;
  if (!loc.file) return "another line";
  if (eddy_same_loc(node->loc, loc)) return "this line";
  if (node->loc.file && !strcmp(node->loc.file, loc.file))
    return eddy_arena_printf(arena_of(node), "line %d", loc.line);
  const char *slash = strrchr(loc.file, '/');
  return eddy_arena_printf(arena_of(node), "%s:%d", slash ? slash + 1 : loc.file, loc.line);
}

const char *eddy_name_of(const eddy_node *node) {
  static const struct {
    eddy_op op, combiner;
    const char *name;
  } names[] = {
      {EDDY_OP_REDUCE, EDDY_OP_ADD, "sum"},
      {EDDY_OP_REDUCE, EDDY_OP_MULTIPLY, "prod"},
      {EDDY_OP_REDUCE, EDDY_OP_MAXIMUM, "max"},
      {EDDY_OP_REDUCE, EDDY_OP_MINIMUM, "min"},
      {EDDY_OP_ARGREDUCE, EDDY_OP_MAXIMUM, "argmax"},
      {EDDY_OP_ARGREDUCE, EDDY_OP_MINIMUM, "argmin"},
      {EDDY_OP_SCAN, EDDY_OP_ADD, "cumsum"},
      {EDDY_OP_SCAN, EDDY_OP_MULTIPLY, "cumprod"},
  };
  if (node->op == EDDY_OP_REDUCE && node->results[0]->type.dtype == EDDY_BOOL) {
    eddy_op by = (eddy_op)eddy_combiner_of(node);
    if (by == EDDY_OP_MULTIPLY || by == EDDY_OP_MINIMUM || by == EDDY_OP_BITWISE_AND) return "all";
    if (by == EDDY_OP_ADD || by == EDDY_OP_MAXIMUM || by == EDDY_OP_BITWISE_OR) return "any";
  }
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (names[i].op == node->op && names[i].combiner == (eddy_op)eddy_combiner_of(node))
      return names[i].name;
  return node->op == EDDY_OP_SELECT ? "where" : eddy_ops[node->op].name;
}

static bool is_rewritten(const eddy_node *node, unsigned kinds) {
  const eddy_inspection *all = eddy_inspection_of(node);
  for (int i = 0; i < all->rewritten_count; i++)
    if (all->rewritten[i].kinds & kinds && eddy_same_loc(all->rewritten[i].loc, node->loc))
      return true;
  return false;
}

bool eddy_serves_rewritten_loop(const eddy_node *node) {
  for (const eddy_node *outer = node->block->owner; outer; outer = outer->block->owner)
    if (outer->op == EDDY_OP_WHILE && is_rewritten(outer, EDDY_KIND(VECTORISED))) return true;
  return is_rewritten(node, ~0U);
}

static bool is_in_loop(const eddy_node *node) {
  const eddy_node *outer = node->block->owner;
  while (outer && outer->op != EDDY_OP_WHILE) outer = outer->block->owner;
  return outer;
}

void eddy_remark_allocation(const eddy_node *node, eddy_type type, const eddy_size *sizes) {
  if (!eddy_inspection_of(node) || eddy_serves_rewritten_loop(node)) return;
  eddy_text text = {.arena = arena_of(node)};
  double bytes = eddy_dtypes[type.dtype].size;
  eddy_text_printf(&text, "%s[", eddy_dtypes[type.dtype].name);
  for (int axis = 0; axis < type.rank; axis++) {
    eddy_text_printf(&text, "%s", axis ? ", " : "");
    if (sizes[axis] < 0)
      eddy_text_printf(&text, "?");
    else
      eddy_text_printf(&text, "%" PRId64, sizes[axis]);
    bytes *= sizes[axis] < 0 ? 0 : (double)sizes[axis];
  }
  eddy_text_printf(&text, "]");
  if (bytes >= 1e4)
    eddy_text_printf(&text, bytes < 1e7 ? ", %.0f kB" : ", %.0f MB",
                     bytes / (bytes < 1e7 ? 1e3 : 1e6));
  EDDY_REMARK(node, ALLOCATED, "%s%s", text.data, is_in_loop(node) ? ", on each trip" : "");
}

void eddy_remark_kernel(const eddy_node *node) {
  if (!eddy_inspection_of(node) || eddy_has_flag(node, EDDY_VIEW | EDDY_SHAPE | EDDY_TRANSFERS) ||
      node->op == EDDY_OP_DATA || node->op == EDDY_OP_CHECK || eddy_serves_rewritten_loop(node))
    return;
  bool is_work = eddy_has_flag(node, EDDY_OUTPUT);
  for (int i = 0; i < node->operand_count + node->result_count; i++) {
    eddy_type type = eddy_operand_or_result(node, i)->type;
    is_work |= eddy_is_array(type) && type.rank;
  }
  if (!is_work) return;
  EDDY_REMARK(node, KERNEL, "%s", eddy_name_of(node));
  for (int i = 0; i < node->result_count && eddy_has_flag(node, EDDY_FRESH); i++)
    if (eddy_is_array(node->results[i]->type))
      eddy_remark_allocation(node, node->results[i]->type, node->results[i]->sizes);
}

/* ---- Regions ---- */

bool eddy_starts_line(const eddy_node *node) {
  const eddy_inspection *all = eddy_inspection_of(node);
  if (!all || !all->is_timed || !eddy_has_line(node)) return false;
  const eddy_node *before = node->previous;
  while (before && !eddy_has_line(before)) before = before->previous;
  return !before || before->block_count || before->op == EDDY_OP_CALL ||
         !eddy_same_loc(before->loc, node->loc);
}

int eddy_add_region(const eddy_node *node, int weight) {
  int region = eddy_inspection_of(node)->region_count++;
  eddy_add_to_region(node, weight);
  return region;
}

void eddy_add_to_region(const eddy_node *node, int weight) {
  eddy_inspection *all = eddy_inspection_of(node);
  EDDY_PUSH(arena_of(node), all->lines, all->line_count,
            (eddy_region_line){all->region_count - 1, weight, kept_loc(node)});
}
