/* Named accessors for the attributes of nodes, and for the parts of loops and switches. Each takes
   a node of the op that it is meant for, whose attributes and operands have been counted. */
#ifndef EDDY_IR_ACCESS_H
#define EDDY_IR_ACCESS_H

#include "ir/ir.h"
#include "runtime/attributes.h"

/* ---- Attributes ---- */

/* Whether an attribute holds an eddy_scalar_op, which text and files give by name. */
static inline bool eddy_attr_is_op(eddy_op op, int index) {
  return index == EDDY_ATTR_COMBINER && eddy_op_has_flag(op, EDDY_COMBINES);
}

/* Of any op that has one axis. */
static inline int64_t eddy_axis_of(const eddy_node *node) {
  return node->attrs[eddy_has_flag(node, EDDY_COMBINES) ? EDDY_ATTR_COMBINED_AXIS : EDDY_ATTR_AXIS];
}

/* The eddy_op of a reduce, argreduce, scan or scatter; -1 for a scatter that only stores. */
static inline int64_t eddy_combiner_of(const eddy_node *node) {
  return node->attrs[EDDY_ATTR_COMBINER];
}

/* A bit for each axis that a reduce or an argreduce drops; 0 for any other op. */
static inline int64_t eddy_reduced_axes(const eddy_node *node) {
  if (node->op == EDDY_OP_ARGREDUCE) return (int64_t)1 << eddy_axis_of(node);
  return node->op == EDDY_OP_REDUCE ? node->attrs[EDDY_ATTR_REDUCED_AXES] : 0;
}

/* The axis of the operand that becomes this axis of the result. */
static inline int64_t eddy_source_axis(const eddy_node *transpose, int64_t axis) {
  return transpose->attrs[axis];
}

static inline int64_t eddy_data_size(const eddy_node *data, int axis) { return data->attrs[axis]; }

static inline bool eddy_stacks(const eddy_node *list_join) {
  return list_join->attrs[EDDY_ATTR_STACKS];
}

/* An eddy_distribution. */
static inline int64_t eddy_distribution_of(const eddy_node *random) {
  return random->attrs[EDDY_ATTR_DISTRIBUTION];
}

static inline bool eddy_searches_right(const eddy_node *searchsorted) {
  return searchsorted->attrs[EDDY_ATTR_RIGHT];
}

/* Whether it copies all but an array in C order, as ravel does. */
static inline bool eddy_views_dense_only(const eddy_node *reshape) {
  return reshape->attrs[EDDY_ATTR_DENSE_ONLY];
}

static inline bool eddy_is_lower(const eddy_node *solve_triangular) {
  return solve_triangular->attrs[EDDY_ATTR_LOWER];
}

/* Of a qr or an svd. */
static inline bool eddy_gives_full_matrices(const eddy_node *node) {
  return node->attrs[EDDY_ATTR_FULL_MATRICES];
}

/* The scalar's eight bytes, as an eddy_slot holds them. */
static inline const void *eddy_constant_bytes(const eddy_node *constant) {
  return &constant->attrs[EDDY_ATTR_BYTES];
}

/* The same bytes as one word, for making an equal constant. */
static inline int64_t eddy_constant_word(const eddy_node *constant) {
  return constant->attrs[EDDY_ATTR_BYTES];
}

/* These take any node, and ask for a mark that its op may have. */
static inline bool eddy_is_marked_in_range(const eddy_node *node) {
  return (node->op == EDDY_OP_LIST_GET || node->op == EDDY_OP_LIST_SET) && node->attr_count;
}

static inline bool eddy_is_tape_read(const eddy_node *node) {
  return node->op == EDDY_OP_LIST_GET && node->attr_count;
}

static inline bool eddy_is_checkpoint(const eddy_node *node) {
  return node->op == EDDY_OP_SWITCH && node->attr_count == 1;
}

/* A custom rule is a switch whose default never runs. The case yields a function's outputs and then
   its arguments. The default yields a stand-in for the cotangent of each output, and then those of
   the arguments. The attributes are the number of outputs, and whether the default is there. */
static inline bool eddy_is_custom_rule(const eddy_node *node) {
  return node->op == EDDY_OP_SWITCH && node->attr_count == 2 &&
         (uint64_t)node->attrs[0] <= (uint64_t)node->result_count;
}

static inline int eddy_rule_output_count(const eddy_node *rule) { return (int)rule->attrs[0]; }

static inline bool eddy_rule_is_staged(const eddy_node *rule) { return rule->attrs[1]; }

static inline bool eddy_tests_overlap(const eddy_node *node) {
  return node->op == EDDY_OP_SAME && node->attr_count;
}

/* Of an op that hands values to the host, how many attributes precede the declared types, which
   runtime/stored.h describes. -1 for any other op. */
static inline int eddy_own_attr_count(eddy_op op) {
  if (op == EDDY_OP_CALLBACK) return 1;
  return op == EDDY_OP_PRINT || op == EDDY_OP_REPORT || op == EDDY_OP_CHECK ? 0 : -1;
}

/* ---- Operands ---- */

static inline eddy_value *eddy_operand_or_result(const eddy_node *node, int index) {
  int count = node->operand_count;
  return index < count ? node->operands[index] : node->results[index - count];
}

static inline eddy_value *eddy_slice_start(const eddy_node *slice) { return slice->operands[1]; }
static inline eddy_value *eddy_slice_stop(const eddy_node *slice) { return slice->operands[2]; }
static inline eddy_value *eddy_slice_step(const eddy_node *slice) { return slice->operands[3]; }

/* The operand at which the index arrays of a gather or a scatter begin. */
static inline int eddy_first_index(const eddy_node *node) {
  return node->op == EDDY_OP_SCATTER ? 2 : 1;
}

/* The operand at which the parameters of a `random` begin. */
enum { EDDY_FIRST_PARAMETER = 2 };

/* What an EDDY_HOLDS op puts into its list. */
static inline eddy_value *eddy_held_item(const eddy_node *node) {
  return node->operands[node->operand_count - 1];
}

/* ---- Loops. Each of the three arrays has an entry for each result. ---- */

/* How many operands precede the first values, and how many of the block's arguments and yields
   precede the carried and the next values. */
enum { EDDY_LOOP_CONTROLS = 2, EDDY_BODY_CONTROLS = 1 };

static inline eddy_block *eddy_loop_body(const eddy_node *loop) { return loop->blocks[0]; }

/* The most trips. */
static inline eddy_value *eddy_loop_limit(const eddy_node *loop) { return loop->operands[0]; }

static inline void eddy_set_loop_limit(eddy_node *loop, eddy_value *limit) {
  loop->operands[0] = limit;
}

/* Whether to make the first trip. */
static inline eddy_value *eddy_loop_starts(const eddy_node *loop) { return loop->operands[1]; }

/* The number of trips done, as the body sees it. */
static inline eddy_value *eddy_loop_trip(const eddy_node *loop) {
  return eddy_loop_body(loop)->arguments[0];
}

/* Whether to make another trip. */
static inline eddy_value *eddy_loop_goes_on(const eddy_node *loop) {
  return eddy_loop_body(loop)->yields[0];
}

/* Whether, once it starts, its limit alone says how many trips it makes. */
static inline bool eddy_is_counted(const eddy_node *loop) {
  return eddy_is_int(eddy_loop_goes_on(loop), 1) && !eddy_is_int(eddy_loop_limit(loop), INT64_MAX);
}

static inline eddy_value **eddy_loop_firsts(const eddy_node *loop) {
  return loop->operands + EDDY_LOOP_CONTROLS;
}

static inline eddy_value **eddy_loop_carried(const eddy_node *loop) {
  return eddy_loop_body(loop)->arguments + EDDY_BODY_CONTROLS;
}

static inline eddy_value **eddy_loop_nexts(const eddy_node *loop) {
  return eddy_loop_body(loop)->yields + EDDY_BODY_CONTROLS;
}

/* ---- Switches ---- */

static inline eddy_value *eddy_switch_condition(const eddy_node *node) { return node->operands[0]; }

/* The block that runs if the condition holds, and the one that runs if not. */
static inline eddy_block *eddy_switch_case(const eddy_node *node) { return node->blocks[0]; }

static inline eddy_block *eddy_switch_default(const eddy_node *node) { return node->blocks[1]; }

/* ---- Tries ---- */

static inline eddy_block *eddy_try_body(const eddy_node *node) { return node->blocks[0]; }
static inline eddy_block *eddy_try_handler(const eddy_node *node) { return node->blocks[1]; }
static inline bool eddy_is_atomic(const eddy_node *try) { return try->attr_count; }

/* NULL only in a try that is ill formed. */
static inline eddy_node *eddy_catch_of(const eddy_node *try) {
  eddy_node *node = eddy_try_handler(try)->first;
  while (node && node->op == EDDY_OP_CONST) node = node->next;
  return node && node->op == EDDY_OP_CATCH ? node : NULL;
}

static inline int64_t eddy_catch_mode(const eddy_node *catch) {
  return catch->attrs[EDDY_ATTR_CATCH_MODE];
}

/* Whether it is a try whose failure the run ends with, after the rest of the program. */
static inline bool eddy_defers(const eddy_node *node) {
  return node->op == EDDY_OP_TRY && eddy_catch_mode(eddy_catch_of(node)) == EDDY_CATCH_DEFERS;
}

/* ---- Functions. A call's operands match the arguments of the body, the handle first. ---- */

static inline eddy_block *eddy_function_body(const eddy_node *function) {
  return function->blocks[0];
}

/* NULL if the function is still being built, or the call is ill formed. */
static inline eddy_node *eddy_callee_of(const eddy_node *call) {
  const eddy_value *handle = eddy_resolve(call->operands[0]);
  eddy_node *node = handle->node ? handle->node : handle->block->owner;
  bool is_handle = node && node->op == EDDY_OP_FUNCTION &&
                   (handle->node || handle == eddy_function_body(node)->arguments[0]);
  return is_handle ? node : NULL;
}

static inline bool eddy_is_shared(const eddy_node *call) { return call->attr_count; }

static inline void eddy_mark_shared(eddy_node *call) {
  call->attrs = eddy_arena_copy(&call->block->module->arena, (int64_t[]){1}, sizeof(int64_t));
  call->attr_count = 1;
}

/* How many of its blocks give a node's results. A function's gives those of its calls. */
static inline int eddy_arm_count(const eddy_node *node) {
  return node->op == EDDY_OP_FUNCTION ? 0 : node->block_count;
}

/* What block `index` of a loop, a switch or a try yields for the node's results. */
static inline eddy_value **eddy_yielded_values(const eddy_node *node, int index) {
  return node->op == EDDY_OP_WHILE ? eddy_loop_nexts(node) : node->blocks[index]->yields;
}

#endif
