/* What the passes that reorder a loop's trips share. Both speculate: if anything fails, they put
   back what the trips have stored, and the loop runs in order. So the user sees Python's first
   error, and Python's stores before it. */
#ifndef EDDY_PASSES_TRIPS_H
#define EDDY_PASSES_TRIPS_H

#include "analysis/dependence.h"
#include "passes/stages.h"

eddy_value *eddy_build_pair(eddy_builder *b, eddy_op op, eddy_value *x, eddy_value *y);
eddy_value *eddy_build_divided_up(eddy_builder *b, eddy_value *x, eddy_value *y);

/* 0 if the loop does not start. */
eddy_value *eddy_build_trip_count(eddy_builder *b, const eddy_node *loop);
/* An invariant or affine value of the body, as it is on some trip. */
eddy_value *eddy_build_at_trip(eddy_builder *b, const eddy_node *loop, eddy_value *value,
                               eddy_value *trip);
/* Whether `count` trips are independent in this run. */
eddy_value *eddy_build_independence_test(eddy_builder *b, const eddy_independence *found,
                                         eddy_value *count);
/* Whether a failure could leave stores in one of the arrays that anybody would see. */
bool eddy_needs_saving(const eddy_aliases *aliases, const eddy_independence *found, int index);
/* What some trips may store to, and a copy of it: a pair for each array that needs saving. */
eddy_values eddy_build_saving(eddy_builder *b, const eddy_aliases *aliases,
                              const eddy_independence *found, eddy_value *first_trip,
                              eddy_value *count);
/* A read-only array has not changed, and is left alone. */
void eddy_build_restoring(eddy_builder *b, eddy_values saved);
/* Starts a handler that drops failures of these classes. */
void eddy_build_catch(eddy_builder *b, const char *classes);
/* A copy of the loop that makes `count` of its trips. */
eddy_node *eddy_build_some_trips(eddy_builder *b, const eddy_node *loop, eddy_value *first_trip,
                                 eddy_value *count, eddy_value *const *firsts);

/* What leaves the loop's total at this position as it is. */
eddy_value *eddy_build_empty_total(eddy_builder *b, const eddy_node *loop, int position);
/* Such a total with a later part of it. A Python integer fails if it overflows. */
eddy_value *eddy_build_merged(eddy_builder *b, const eddy_node *loop, int position,
                              eddy_value *total, eddy_value *part);

#endif
