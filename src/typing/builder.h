/* The IR builder: the one way that front ends and passes make IR.

   A failure is sticky: it is kept in `status`, the call returns NULL, and so does every later call,
   whatever its operands. So a sequence of calls needs one test, at its end. */
#ifndef EDDY_TYPING_BUILDER_H
#define EDDY_TYPING_BUILDER_H

#include "ir/access.h"
#include "typing/clone.h"
#include "typing/infer.h"

typedef struct {
  eddy_module *module;
  eddy_block *block; /* where nodes go; set it to move */
  eddy_node *before; /* NULL: at the end */
  eddy_loc loc;      /* from eddy_module_loc */
  eddy_status status;
  struct eddy_scope *scope; /* the innermost block opened with eddy_begin_* */
} eddy_builder;

/* Builds at the end of a module's body. */
eddy_builder eddy_builder_for(eddy_module *module);
/* Builds in front of a node, with its location. */
eddy_builder eddy_builder_before(eddy_node *node);
/* Hands over the failure, if any, and lets the builder go on. */
eddy_status eddy_builder_take_status(eddy_builder *b);
/* Keeps the first failure; returns NULL. */
void *eddy_builder_fail(eddy_builder *b, eddy_status status);
/* Whether the builder has not failed and can see all these values; it fails if it cannot. */
bool eddy_builder_can_use(eddy_builder *b, eddy_value *const *values, int count);

/* ---- Nodes, exactly as the op table describes them (builder.c) ---- */

eddy_node *eddy_build(eddy_builder *b, const eddy_spec *spec);

/* For the fields of a spec: (eddy_spec){EDDY_OP_PICK, EDDY_OPERANDS(x, i), EDDY_ATTRS(0)} */
#define EDDY_COUNTED(field, count, type, ...)                                                      \
  .field = (type[]){__VA_ARGS__}, .count = (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define EDDY_OPERANDS(...) EDDY_COUNTED(operands, operand_count, eddy_value *, __VA_ARGS__)
#define EDDY_ATTRS(...) EDDY_COUNTED(attrs, attr_count, int64_t, __VA_ARGS__)

/* The first result, or NULL if there is none: EDDY_EMIT(b, PICK, EDDY_OPERANDS(x, i),
 * EDDY_ATTRS(0)) */
#define EDDY_EMIT(b, id, ...)                                                                      \
  eddy_result(eddy_build(b, &(eddy_spec){.op = EDDY_OP_##id, __VA_ARGS__}))

/* In the scratch arena, for the caller to change. */
eddy_value **eddy_copy_operands(eddy_builder *b, const eddy_node *node);
/* The node again, on other operands. An EDDY_TYPED one keeps its type. */
eddy_value *eddy_build_with(eddy_builder *b, const eddy_node *node, eddy_value *const *operands);
/* The node again, with another first operand, and another last one unless that is NULL. */
eddy_value *eddy_build_again(eddy_builder *b, const eddy_node *node, eddy_value *first,
                             eddy_value *last);

static inline eddy_value *eddy_result(const eddy_node *node) {
  return node && node->result_count ? node->results[0] : NULL;
}

eddy_value *eddy_build_constant(eddy_builder *b, eddy_type type, const eddy_slot *value);
/* Python's numbers. */
eddy_value *eddy_build_bool(eddy_builder *b, bool value);
eddy_value *eddy_build_int(eddy_builder *b, int64_t value);
eddy_value *eddy_build_float(eddy_builder *b, double value);
/* Any value of a type, for a slot that is not read: zero, an empty array or an empty list. */
eddy_value *eddy_build_placeholder(eddy_builder *b, eddy_type type);
/* `text` is as for EDDY_OP_CHECK; `shown` may be NULL. */
void eddy_build_check(eddy_builder *b, eddy_value *condition, const char *text, eddy_value *shown);

/* Both take finished blocks, made by eddy_block_create(b->block). */
eddy_node *eddy_build_switch(eddy_builder *b, eddy_value *condition, eddy_block *if_true,
                             eddy_block *if_false);
eddy_node *eddy_build_while(eddy_builder *b, eddy_value *const *operands, int operand_count,
                            eddy_block *body);

/* Any op that owns blocks, with as many finished ones as it takes. */
eddy_node *eddy_build_control(eddy_builder *b, const eddy_spec *spec, eddy_block *const *blocks);

/* The first operand is the function. */
eddy_node *eddy_build_invocation(eddy_builder *b, eddy_value *const *operands, int operand_count,
                                 const eddy_type *result_types, int result_count);

/* Copies a module's body, with an operand for each parameter, and gives its results (clone.c).
   A failure that the module defers ends the copy at once, unless that `is_whole` program. */
eddy_value **eddy_build_inline(eddy_builder *b, const eddy_module *module,
                               eddy_value *const *operands, int operand_count, bool is_whole);
/* Removes the prints of a block and of all within it: for code that is run a second time. */
void eddy_block_silence(eddy_block *block);

/* ---- Operations with NumPy's rules, which may take several nodes (apply.c, operators.c,
 * promote.c) ---- */

/* As eddy_build, but first promotes dtypes, aligns ranks, reads 0-d arrays where scalars are wanted
   and wraps scalars where arrays are, and makes indices int64. `store` and `scatter` cast their
   value. `matmul` takes vectors too. Returns the number of results, which go to `out_results`. */
enum { EDDY_MAX_RESULTS = 3 };
int eddy_apply(eddy_builder *b, const eddy_spec *spec, eddy_value **out_results);

/* eddy_apply for at most one result: EDDY_APPLY(b, MULTIPLY, EDDY_OPERANDS(x, y)) */
#define EDDY_APPLY(b, id, ...) eddy_apply_one(b, &(eddy_spec){.op = EDDY_OP_##id, __VA_ARGS__})
eddy_value *eddy_apply_one(eddy_builder *b, const eddy_spec *spec);

/* A scalar op as Python's operator: on Python numbers alone it gives one, and raises on overflow
   and division by zero; otherwise it is eddy_apply. A power of two ints needs an exponent >= 0. */
eddy_value *eddy_apply_operator(eddy_builder *b, eddy_op op, eddy_value *const *operands,
                                int count);

/* The value in another dtype; itself if it has it. A Python number becomes a NumPy scalar, and
   raises if it does not fit. */
eddy_value *eddy_as_dtype(eddy_builder *b, eddy_value *value, eddy_dtype dtype);
/* A scalar or 0-d array as a Python number, as bool(), int() and float() do it. */
eddy_value *eddy_as_number(eddy_builder *b, eddy_value *value, eddy_dtype dtype);

/* NumPy 2's result_type, in which Python numbers are weak. */
eddy_dtype eddy_promote(const eddy_type *types, int count);
/* The dtype in which a reduction or scan with `op` works unless told otherwise. */
eddy_dtype eddy_accumulator_dtype(eddy_op op, eddy_dtype dtype);
/* Whether a Python number certainly fits the dtype. `known` points to an int's value, or is NULL.
 */
bool eddy_number_fits(eddy_type number, const int64_t *known, eddy_dtype dtype);
/* The type that two scalars take where paths join, if there is one: a Python number is promoted
   unless it may not fit. `a_int` and `b_int` point to an int's value if it is known, or are NULL.
 */
bool eddy_join_scalars(eddy_type a, const int64_t *a_int, eddy_type b, const int64_t *b_int,
                       eddy_type *out_type);

/* ---- Named variables and scopes (scopes.c) ----

   A variable keeps its type, and can be read and written from any block within the one that
   declared it. Closing a block turns its writes to outer variables into carried values. */

typedef struct eddy_variable eddy_variable;

/* `name` may be NULL. */
eddy_variable *eddy_declare(eddy_builder *b, const char *name, eddy_value *value);
/* The innermost visible variable of that name, or NULL, which is no failure. */
eddy_variable *eddy_lookup(const eddy_builder *b, const char *name);
eddy_value *eddy_read(eddy_builder *b, eddy_variable *variable);
void eddy_write(eddy_builder *b, eddy_variable *variable, eddy_value *value);

/* Opens a loop that runs while the variable, a bool scalar or an array of one bool, is true. */
void eddy_begin_while(eddy_builder *b, eddy_variable *condition);
/* Opens the case of a switch. eddy_begin_default may follow, in place of its eddy_end; further
   cases nest in the default. */
void eddy_begin_case(eddy_builder *b, eddy_value *condition);
void eddy_begin_default(eddy_builder *b);
/* Closes the innermost loop or switch. */
void eddy_end(eddy_builder *b);

#endif
