/* The state of the generator, and what its files offer one another.

   Nodes are written in order. Each computes its sizes and makes its checks where it stands, so
   errors keep their order. Elements are computed later, in loop nests: a node that needs loops
   joins the nest that is being gathered if it can, and the nest is written once something needs its
   results. */
#ifndef EDDY_CODEGEN_EMIT_H
#define EDDY_CODEGEN_EMIT_H

#include "codegen/generate.h"
#include "codegen/plan.h"
#include "codegen/writer.h"

/* Where an axis of a view's operand is: offset + the sum of step * the index on one of its axes. */
typedef struct {
  eddy_term offset, steps[2];
  int axes[2], count;
} eddy_axis_map;

/* A value in C. A lazy array has only `sizes`, and `map` if it is a view. */
typedef struct {
  eddy_term value; /* a scalar, a list, or a pointer to the first element */
  eddy_term buffer, read_only, origin;
  eddy_term *sizes, *strides;
  eddy_axis_map *map;
  eddy_type type;
  bool is_dense;
  bool is_owner;   /* it holds a reference */
  bool is_pending; /* a scalar that the nest has yet to compute */
  bool is_proved;  /* within the loop in hand, its check cannot fail */
} eddy_place;

typedef enum { EDDY_WRITE, EDDY_COMPUTE, EDDY_SCATTER, EDDY_REDUCE, EDDY_SEARCH } eddy_duty;

/* One job of a loop nest. COMPUTE is WRITE of a map's own result. */
typedef struct {
  eddy_duty duty;
  const eddy_node *node;
  const eddy_value *source;
  eddy_place
      target;   /* for a reduction to a scalar, `value` is an array with room for each thread */
  bool follows; /* its total is that of the search before it */
  const eddy_value *mask; /* of a store; may be NULL */
} eddy_member;

typedef struct {
  const eddy_value *array;
  bool in_step, writes;
} eddy_access;

/* See stencils.c. A row replaces what rows up to `ahead` before it and `behind` after it read. */
typedef struct {
  const eddy_place *source, *target;
  int64_t ahead, behind;
  bool is_second_pass;
} eddy_trail;

enum {
  EDDY_MOST_MEMBERS = 8,
  EDDY_TOO_FEW_FOR_THREADS = 256,
  EDDY_BAND = 32, /* threads share an innermost axis, or a stencil's rows, in multiples of this */
};

typedef struct {
  int rank, member_count, access_count, cost;
  const eddy_term *sizes;
  int64_t reduced; /* a bit for each axis */
  bool has_store;
  eddy_member members[EDDY_MOST_MEMBERS];
  eddy_access *accesses;
  eddy_trail trail;
} eddy_nest;

/* The block in hand. */
typedef struct {
  const eddy_value **owners;
  int owner_count, position;
} eddy_frame;

typedef struct {
  eddy_writer w;
  eddy_plan plan;
  const eddy_target *target;
  eddy_generated *out;
  eddy_place *places; /* by value */
  eddy_frame *frame;
  eddy_nest nest;
  eddy_text *hopes; /* what the nest in hand takes for granted; NULL if it may take nothing */
  eddy_text tasks;  /* the functions in front of the entry */
  struct eddy_task_text *known_tasks;
  int slot_count;
  int64_t stack_bytes;
  int64_t work; /* of the loop's trip in hand, as far as it is a constant */
  unsigned dtypes;
  /* In a long program the entry is kept simple and nests are shared, even where their floats
     differ, because the C compiler's time grows faster than a function does. */
  bool is_long;
  bool uses_matrices;
  bool has_element_loops; /* the user's own, without checks */
} eddy_generator;

static inline eddy_place *eddy_place_of(const eddy_generator *g, const eddy_value *value) {
  return &g->places[value->id];
}

static inline const char *eddy_c_of(const eddy_generator *g, const eddy_value *value) {
  return eddy_place_of(g, value)->value.text;
}

static inline const char *eddy_c_type(eddy_type type) { return eddy_dtypes[type.dtype].c_type; }

/* ---- generate.c ---- */

void eddy_emit_nodes(eddy_generator *g, const eddy_block *block);
int eddy_site_for(eddy_generator *g, const eddy_node *node, bool calls_kernel);
/* Fails with one of EDDY_PROBLEMS unless `holds`. */
void eddy_emit_ensure(eddy_generator *g, const eddy_node *node, eddy_term holds,
                      const char *problem, eddy_term a, eddy_term b);
/* Counts work towards the next poll. */
void eddy_charge(eddy_generator *g, eddy_term work);

/* ---- places.c ---- */

/* An array whose sizes are those of `value` where they are constants, and are still to be set. */
eddy_place eddy_new_place(eddy_generator *g, const eddy_value *value);
/* Gives the value its place, and releases that in due course. */
void eddy_define(eddy_generator *g, const eddy_value *value, eddy_place place);
eddy_term eddy_count_of(eddy_generator *g, const eddy_term *sizes, int rank);
void eddy_make_dense(eddy_generator *g, eddy_place *place);
void eddy_allocate(eddy_generator *g, const eddy_node *node, eddy_place *place, bool escapes);
/* Variables for all that is not known about a value. Dense strides wait for eddy_make_dense. */
eddy_place eddy_declare_place(eddy_generator *g, const eddy_value *value);
/* Both take a C expression of type eddy_slot *, or for a list's item its address. */
void eddy_read_slot(eddy_generator *g, const eddy_place *variables, const char *slot);
void eddy_write_slot(eddy_generator *g, const eddy_place *place, const char *slot);
void eddy_emit_retain(eddy_generator *g, const eddy_place *place);
/* Releases the block's values whose last use is before `when`. */
void eddy_release_dead(eddy_generator *g, int when);

/* ---- shapes.c: sizes and checks ---- */

eddy_place eddy_shape_of_map(eddy_generator *g, const eddy_node *node);
/* The shape that a gather or scatter selects, once its indices, from operand `first`, are checked.
 */
eddy_term *eddy_check_indices(eddy_generator *g, const eddy_node *node, int first, int *out_rank);
void eddy_check_equal(eddy_generator *g, const eddy_node *node, eddy_term a, eddy_term b,
                      const char *problem);
void eddy_check_fit(eddy_generator *g, const eddy_node *node, eddy_term from, eddy_term to);
void eddy_check_count(eddy_generator *g, const eddy_node *node, const eddy_place *place);
/* An index that is wrapped and checked. */
eddy_term eddy_checked_index(eddy_generator *g, const eddy_node *node, eddy_term size,
                             const char *problem);

/* ---- views.c ---- */

void eddy_emit_view(eddy_generator *g, const eddy_node *node);
bool eddy_emit_reshape(eddy_generator *g, const eddy_node *node);

/* ---- elements.c ---- */

/* A scalar op, a cast or a selection, of these operands. */
eddy_term eddy_emit_formula(eddy_generator *g, const eddy_node *node, const eddy_term *operands);
/* An element of an array that is broadcast to `sizes`; or a scalar itself. */
eddy_term eddy_element(eddy_generator *g, const eddy_value *value, const eddy_term *sizes,
                       const eddy_term *index);
/* The element of a map's result, by its formula. */
eddy_term eddy_compute(eddy_generator *g, const eddy_value *value, const eddy_term *index);
/* An element in memory, as an lvalue. */
eddy_term eddy_address(eddy_generator *g, const eddy_place *place, const eddy_term *index);
/* The index into the array of a gather or scatter. */
void eddy_follow_indices(eddy_generator *g, const eddy_node *node, int first,
                         const eddy_term *sizes, const eddy_term *index, eddy_term *out_index);
/* After a store in a nest, elements that it may have changed are read again. */
void eddy_forget_stored(eddy_generator *g);

/* ---- nests.c ---- */

/* Gets the nest ready for a member over `sizes`. `written` is the array that it writes, if any. */
void eddy_make_room(eddy_generator *g, eddy_member member, const eddy_term *sizes, int rank,
                    int64_t reduced, eddy_access written);
/* Follows eddy_make_room, once the target has its memory. */
void eddy_add_member(eddy_generator *g, eddy_member member);
/* Both of those, to copy `source` to a place that `written` stands for. */
void eddy_copy_into(eddy_generator *g, const eddy_value *source, eddy_place target,
                    eddy_access written);
/* Writes the nest if it has yet to store to what this array reads. */
void eddy_flush_for(eddy_generator *g, const eddy_value *array);
void eddy_flush(eddy_generator *g);

/* ---- launch.c, schedule.c, loops.c, reductions.c, tasks.c: the text of a nest ---- */

/* The order of a nest's loops. The threads share the first, from `begin` to `end`, if they are set.
 */
typedef struct {
  int axes[EDDY_MAX_RANK], count, kept_count; /* kept axes first; none of size 1 */
  eddy_term sizes[EDDY_MAX_RANK]; /* by axis; one may stand for all, if they are dense */
  int unrolled_from;              /* in `axes` */
  enum { EDDY_BY_ELEMENT, EDDY_BY_LANES, EDDY_BY_COLUMNS } reduces;
  bool is_vector;
  eddy_term begin, end, part;
  eddy_term run, fuel; /* set if the loops are long enough to poll */
} eddy_schedule;

/* Where each member of a nest keeps its total and, for a search, the position of that. */
typedef struct {
  eddy_term totals[EDDY_MOST_MEMBERS], positions[EDDY_MOST_MEMBERS];
  eddy_term highs[EDDY_MOST_MEMBERS], lows[EDDY_MOST_MEMBERS]; /* of a long sum: see lanes.h */
} eddy_totals;

void eddy_emit_nest(eddy_generator *g, const eddy_nest *nest);
eddy_schedule eddy_schedule_for(eddy_generator *g, const eddy_nest *nest);
/* In bytes, among the members' elements. */
int eddy_widest_item(const eddy_nest *nest);
/* Among those, and all that it reads from memory. */
int eddy_narrowest_item(const eddy_generator *g, const eddy_nest *nest);
void eddy_emit_loops(eddy_generator *g, const eddy_nest *nest, eddy_schedule *s);
/* Single variables if `lanes` is 0, else arrays that eddy_totals_at indexes. */
eddy_totals eddy_declare_totals(eddy_generator *g, const eddy_nest *nest, int lanes);
eddy_totals eddy_totals_at(eddy_generator *g, const eddy_nest *nest, const eddy_totals *arrays,
                           eddy_term lane);
void eddy_start_totals(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals);
void eddy_accumulate(eddy_generator *g, const eddy_member *member, eddy_term total,
                     eddy_term position, eddy_term element, eddy_term index);
/* Gives each sum of floats a wide sum, to which eddy_carry_sums moves the total now and then. */
bool eddy_has_float_sums(const eddy_nest *nest);
void eddy_declare_wide_sums(eddy_generator *g, const eddy_nest *nest, int lanes, eddy_totals *totals);
void eddy_carry_sums(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals);
/* Moves the wide sums back into the totals. */
void eddy_settle_sums(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals);
/* Combines `count` lanes into single totals. */
void eddy_fold_lanes(eddy_generator *g, const eddy_nest *nest, const eddy_totals *lanes, int count,
                     const eddy_totals *totals);
void eddy_store_totals(eddy_generator *g, const eddy_nest *nest, const eddy_totals *totals,
                       const eddy_term *index, eddy_term part);
/* Defines the scalar results, from what `parts` threads have left. */
void eddy_finish_totals(eddy_generator *g, const eddy_nest *nest, eddy_term parts);

/* Makes a function of `body`, an eddy_task, and declares its context: the variables that it uses
   from before `first_variable`. Returns its name, which equal bodies share. */
const char *eddy_emit_task(eddy_generator *g, const char *body, int first_variable,
                           eddy_term *out_context);

/* ---- stencils.c ---- */

/* Writes the nest with the store trailing it, if that is possible and pays. */
bool eddy_trail_store(eddy_generator *g, const eddy_node *store);
eddy_term eddy_waiting_row(eddy_generator *g, const eddy_trail *trail, eddy_term row);
void eddy_copy_trailing_row(eddy_generator *g, const eddy_trail *trail, eddy_term row);
void eddy_skip_inner_row(eddy_generator *g, const eddy_trail *trail, eddy_term row);

/* ---- One node each ---- */

void eddy_emit_map(eddy_generator *g, const eddy_node *node);    /* sinks.c */
void eddy_emit_sink(eddy_generator *g, const eddy_node *node);   /* sinks.c */
bool eddy_emit_list(eddy_generator *g, const eddy_node *node);   /* lists.c; false: not inline */
void eddy_emit_solve(eddy_generator *g, const eddy_node *node);  /* calls.c */
void eddy_emit_call(eddy_generator *g, const eddy_node *node);   /* calls.c */
void eddy_emit_kernel(eddy_generator *g, const eddy_node *node); /* calls.c */
void eddy_emit_failure(eddy_generator *g, const eddy_node *node, eddy_term fails); /* calls.c */
void eddy_emit_switch(eddy_generator *g, const eddy_node *node);                   /* control.c */
void eddy_emit_loop(eddy_generator *g, const eddy_node *node);                     /* control.c */
/* ranges.c: marks the checks that hold on every trip if the returned condition does; or NULL. */
const char *eddy_prove_ranges(eddy_generator *g, const eddy_node *loop);

#endif
