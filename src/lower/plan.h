/* What is decided about each value before any node is lowered: whether it has memory, and where. */
#ifndef EDDY_LOWER_PLAN_H
#define EDDY_LOWER_PLAN_H

#include "analysis/alias.h"
#include "analysis/costs.h"
#include "analysis/effects.h"

/* How a node is lowered. */
typedef enum {
  EDDY_CLASS_MAP,    /* each element has a formula, so the result may be lazy */
  EDDY_CLASS_VIEW,   /* arithmetic on indices; lazy if its operand is */
  EDDY_CLASS_SINK,   /* loops that take the elements of its operands, which may be lazy */
  EDDY_CLASS_OPAQUE, /* scalar code, control or a kernel: its arrays lie in memory */
} eddy_op_class;

typedef struct {
  bool is_lazy;    /* no memory: its elements are computed where they are wanted */
  bool is_packed;  /* a list that holds the elements of its arrays, not references to them */
  bool by_value;   /* a carried array or a switch's result that is copied, on the stack */
  bool has_origin; /* by value, but it may be an argument, which a result must then be itself */
  bool escapes;    /* its memory has to be counted */
  int cost;        /* of computing one element, in simple operations */
  int last_use;    /* twice its position in the value's block; one more if within that node */
  const eddy_value *item; /* of a packed list: an array that is put in */
} eddy_value_plan;

typedef struct {
  eddy_module *module;
  eddy_aliases aliases;
  eddy_value_plan *values; /* by value */
} eddy_plan;

static inline eddy_value_plan *eddy_plan_for(const eddy_plan *plan, const eddy_value *value) {
  return &plan->values[value->id];
}

/* In the scratch arena. */
eddy_plan eddy_plan_values(eddy_module *module);

/* classes.c */
eddy_op_class eddy_class_of(const eddy_plan *plan, const eddy_node *node);
/* Whether a map reads this operand at the index of the element that it computes. */
bool eddy_reads_in_step(const eddy_node *node, int index);
/* A map that picks single elements, and so would keep the loop that it joins from being vectorised.
 */
bool eddy_gathers_elements(const eddy_node *node);
/* A costly function of rows too short for vectors. By itself it can run through them as one row. */
bool eddy_runs_alone(const eddy_node *node);

/* fusion.c, storage.c */
void eddy_plan_lists(eddy_plan *plan);
void eddy_plan_fusion(eddy_plan *plan);
void eddy_plan_storage(eddy_plan *plan);
void eddy_plan_lifetimes(eddy_plan *plan);

#endif
