/* Dependence analysis: whether the trips of a counted loop may run in any order.

   They may if the loop carries only totals, and each trip stores only to memory that it has made,
   or to a part of an outer array that no other trip touches. Some of that only the run can tell:
   passes/trips.c builds those tests. */
#ifndef EDDY_ANALYSIS_DEPENDENCE_H
#define EDDY_ANALYSIS_DEPENDENCE_H

#include "analysis/alias.h"

typedef struct {
  eddy_value **items;
  int count;
} eddy_values;

/* Where an access lies along an axis: at `start`; or from there up to `stop`; or at `start` plus a
   number below `width`. */
typedef struct {
  eddy_value *start, *stop, *width;
} eddy_reach;

/* An outer array that is stored to. Each trip owns a range of `axis`, up to where the next begins.
 */
typedef struct {
  eddy_value *array;
  int axis;
  bool is_read;
  eddy_reach *own;    /* affine; they must start together, and stay in that range */
  eddy_reach *others; /* invariant ones that are read, which no trip may own */
  int own_count, other_count;
  eddy_values rivals;               /* arrays that must not overlap it */
  eddy_value *fixed[EDDY_MAX_RANK]; /* by axis: an invariant index of every store; or NULL */
} eddy_owned_array;

typedef struct {
  eddy_node *loop;
  eddy_owned_array *arrays;
  int array_count;
  eddy_values outer; /* the arrays and lists that the body uses */
} eddy_independence;

/* False if the trips may depend on one another whatever the run finds. In the scratch arena. */
bool eddy_find_independence(const eddy_aliases *aliases, eddy_node *loop, eddy_independence *out);

/* How a loop takes a term into what it carries at this position: by `add`, `maximum` or `minimum`;
   or by a comparison, if the term replaces the total where it compares so with it. EDDY_OP_COUNT if
   that is no total. Parts of a total, taken in order in the same way, give the whole. */
eddy_op eddy_total_of(const eddy_node *loop, int position);

#endif
