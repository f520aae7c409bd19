/* What the type rules share. A rule may assume that its node's operands and attributes match the op
   table in number and kind; it checks all else. It starts with `may_fail` false. */
#ifndef EDDY_TYPING_RULES_H
#define EDDY_TYPING_RULES_H

#include "typing/infer.h"

#define EDDY_AS_RULE(id, name, ...) eddy_status eddy_infer_##name(eddy_node *node);
EDDY_OPS(EDDY_AS_RULE)
EDDY_COMPLEX_OPS(EDDY_AS_RULE)
EDDY_CONTROL_OPS(EDDY_AS_RULE)
#undef EDDY_AS_RULE
eddy_status eddy_infer_elementwise(eddy_node *node);

/* A rule's demand on its node. */
#define EDDY_REQUIRE(node, condition, what)                                                        \
  do {                                                                                             \
    if (!(condition)) return eddy_ill_typed(node, what);                                           \
  } while (0)
eddy_status eddy_ill_typed(const eddy_node *node, const char *what);

/* Fails if the first operand is complex. */
eddy_status eddy_require_real(const eddy_node *node);
/* Checks the attributes that runtime/stored.h describes, if the node has them. */
eddy_status eddy_check_declared_types(const eddy_node *node);

/* Gives result `index` a type, and returns it. Fresh arrays are dense. */
eddy_value *eddy_give(eddy_node *node, int index, eddy_type type);

static inline bool eddy_has_axis(const eddy_value *array, int64_t axis) {
  return axis >= 0 && axis < array->type.rank;
}

/* Whether `op` can combine two values of the dtype into one of it. */
bool eddy_can_combine(int64_t op, eddy_dtype dtype);

/* Broadcasts `count` axes of the arrays among `values` into the first axes of `result`. */
void eddy_broadcast_sizes(eddy_node *node, eddy_value *const *values, int value_count, int count,
                          eddy_value *result);
/* The size that two sizes have if the node's check that they are equal passes. */
eddy_size eddy_equate_sizes(eddy_node *node, eddy_size a, eddy_size b);
/* The value of an int64 operand as a size, if it is certainly not negative; else `otherwise`. */
eddy_size eddy_natural_size(const eddy_value *operand, eddy_size otherwise);

#endif
