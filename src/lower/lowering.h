/* The state of lowering, and what its files offer one another.

   Nodes are lowered in order. Each computes its sizes and makes its checks where it stands, so
   errors keep their order. Elements are computed later, in loop nests: a node that needs loops
   joins the pending nest if it can, and that is flushed once something needs its results. */
#ifndef EDDY_LOWER_LOWERING_H
#define EDDY_LOWER_LOWERING_H

#include "analysis/affine.h"
#include "ir/inspection.h"
#include "lower/lower.h"
#include "lower/plan.h"

/* Where an axis of a view's operand is: offset + the sum of step * the index on one of its axes. */
typedef struct {
  eddy_expr offset, steps[2];
  int axes[2], count;
} eddy_axis_map;

/* A value of the array IR, as expressions. A lazy array has only `sizes`, and `map` if it is a
   view. */
typedef struct {
  eddy_expr value; /* a scalar, a list, or a pointer to the first element */
  eddy_expr buffer, read_only;
  eddy_expr element; /* while a nest that computes it is built: that of the trip in hand */
  eddy_expr origin;  /* the argument that it is a copy of, or 0 */
  eddy_expr *sizes, *strides;
  eddy_axis_map *map;
  eddy_type type;
  bool is_dense;
  bool is_owner;   /* it holds a reference */
  bool is_pending; /* a scalar that the pending nest has yet to compute */
} eddy_descriptor;

typedef enum {
  EDDY_NEST_WRITE,
  EDDY_NEST_COMPUTE, /* the WRITE of a map's own result */
  EDDY_NEST_SCATTER,
  EDDY_NEST_REDUCE,
  EDDY_NEST_ARGREDUCE,
} eddy_nest_stmt_kind;

/* What a loop nest does for one node, in each trip. */
typedef struct {
  eddy_nest_stmt_kind kind;
  const eddy_node *node;
  const eddy_value *source;
  const eddy_value *mask; /* of a store; may be NULL */
  eddy_descriptor target; /* of a reduction to a scalar: `value` has room for each thread */
  bool borrows;           /* the accumulator of the argreduce before it */
} eddy_nest_stmt;

static inline bool eddy_accumulates(const eddy_nest_stmt *stmt) {
  return stmt->kind == EDDY_NEST_REDUCE || stmt->kind == EDDY_NEST_ARGREDUCE;
}

typedef struct {
  const eddy_value *array;
  bool in_step, writes;
} eddy_access;

/* See stencils.c. A row replaces what rows up to `ahead` before it and `behind` after it read. */
typedef struct {
  const eddy_descriptor *source, *target;
  int64_t ahead, behind;
  bool is_second_pass;
} eddy_ring_buffer;

enum {
  EDDY_MOST_NEST_STMTS = 8,
  EDDY_MOST_ON_STACK = 8192,     /* bytes of one array */
  EDDY_STACK_BUDGET = 128 << 10, /* bytes of one function's arrays */
  EDDY_TOO_FEW_FOR_THREADS = 256,
  EDDY_BAND = 32, /* threads share an innermost axis, or a stencil's rows, in multiples of this */
};

typedef struct {
  int rank, stmt_count, access_count, cost;
  const eddy_expr *sizes;
  int64_t reduced; /* a bit for each axis; -1 if no statement accumulates */
  bool has_store;
  bool reuses; /* a result may lie where an operand does */
  eddy_nest_stmt stmts[EDDY_MOST_NEST_STMTS];
  eddy_access *accesses;
  eddy_ring_buffer ring;
} eddy_nest;

/* The block in hand. */
typedef struct eddy_block_state {
  const eddy_value **owners;
  int owner_count, position;
  /* A failure here may be caught, and so releases the owners of this block and of `unwinds_into`.
   */
  bool unwinds;
  const struct eddy_block_state *unwinds_into;
} eddy_block_state;

/* The nest whose loops are being built. */
typedef struct {
  const eddy_nest *nest; /* NULL outside one */
  int innermost;         /* the id of the newest loop's counter */
  int guard_count;
  enum { EDDY_ANY_ANGLES, EDDY_NEAR_ANGLES, EDDY_FAR_ANGLES } angles; /* of sines and cosines */
  eddy_expr far; /* while the loops only look at those: a variable that is set if one is far */
} eddy_nest_state;

typedef struct {
  eddy_lir *lir;
  eddy_plan plan;
  const eddy_target *target;
  eddy_descriptor *descriptors; /* by value, as are the next three */
  const eddy_evolution *evolutions;
  bool *is_proved; /* where the guards of its loop hold, its check cannot fail */
  struct eddy_memo **elements;
  int memo_epoch; /* elements of an earlier one are forgotten */
  eddy_block_state *block;
  eddy_nest pending;
  eddy_nest_state building;
  int *routines; /* by a function's handle: its number */
  int64_t stack_bytes;
  int64_t work; /* of the loop's trip in hand, as far as it is a constant */
} eddy_lowering;

static inline eddy_descriptor *eddy_descriptor_of(const eddy_lowering *l, const eddy_value *value) {
  return &l->descriptors[value->id];
}

static inline eddy_descriptor *eddy_input(const eddy_lowering *l, const eddy_node *node, int i) {
  return eddy_descriptor_of(l, node->operands[i]);
}

static inline eddy_expr eddy_expr_of(const eddy_lowering *l, const eddy_value *value) {
  return eddy_descriptor_of(l, value)->value;
}

/* ---- lower.c ---- */

void eddy_lower_nodes(eddy_lowering *l, const eddy_block *block);
int eddy_site_for(eddy_lowering *l, const eddy_node *node, bool calls_kernel);
/* Fails unless `holds`. `a` and `b` are for the message, and may be NULL. */
void eddy_ensure(eddy_lowering *l, const eddy_node *node, eddy_expr holds, eddy_problem problem,
                 eddy_expr a, eddy_expr b);
/* The same, but it leaves the pending nest alone, even if that has stores. */
void eddy_ensure_now(eddy_lowering *l, const eddy_node *node, eddy_expr holds, eddy_problem problem,
                     eddy_expr a, eddy_expr b);
/* Passes on the status if it is a failure, after releasing what that leaves behind. */
void eddy_attempt_call(eddy_lowering *l, eddy_expr status);

/* Counts work towards the next poll. */
void eddy_charge(eddy_lowering *l, eddy_expr work);

/* ---- descriptors.c ---- */

/* An array whose sizes are those of `value` where they are constants, and are still to be set. */
eddy_descriptor eddy_new_descriptor(eddy_lowering *l, const eddy_value *value);
/* Gives the value its descriptor, and releases that in due course. */
void eddy_define(eddy_lowering *l, const eddy_value *value, eddy_descriptor descriptor);
void eddy_define_scalar(eddy_lowering *l, const eddy_value *value, eddy_expr scalar);
/* -1 if it overflows. */
eddy_expr eddy_count_of(eddy_lowering *l, const eddy_expr *sizes, int rank);
void eddy_make_dense(eddy_lowering *l, eddy_descriptor *array);
/* A dense array of the constant shape of `like`. */
eddy_descriptor eddy_on_stack(eddy_lowering *l, const eddy_value *like);
void eddy_allocate(eddy_lowering *l, const eddy_node *node, eddy_descriptor *array, bool escapes);
/* Mutable variables for all that is not known about a value. */
eddy_descriptor eddy_declare_descriptor(eddy_lowering *l, const eddy_value *value);
/* `address` is that of a slot or of a list's item, or else an array. */
eddy_descriptor eddy_read_slot(eddy_lowering *l, const eddy_value *value, eddy_expr address);
void eddy_write_slot(eddy_lowering *l, const eddy_descriptor *descriptor, eddy_expr address);
void eddy_retain(eddy_lowering *l, const eddy_descriptor *descriptor);
/* Releases the block's values whose last use is before `when`. */
void eddy_release_dead(eddy_lowering *l, int when);

/* Releases all that a failure at this point abandons, and forgets none of it. */
void eddy_release_abandoned(eddy_lowering *l);

/* ---- shapes.c: sizes and checks ---- */

eddy_descriptor eddy_shape_of_map(eddy_lowering *l, const eddy_node *node);
/* The shape that a gather or scatter selects, once its indices are checked. */
eddy_expr *eddy_check_indices(eddy_lowering *l, const eddy_node *node, int *out_rank);
void eddy_check_fit(eddy_lowering *l, const eddy_node *node, eddy_expr from, eddy_expr to);
void eddy_check_count(eddy_lowering *l, const eddy_node *node, const eddy_descriptor *array);
/* The node's second operand, wrapped and checked. */
eddy_expr eddy_checked_index(eddy_lowering *l, const eddy_node *node, eddy_expr size,
                             eddy_problem problem);

/* ---- views.c ---- */

void eddy_lower_view(eddy_lowering *l, const eddy_node *node);
bool eddy_lower_reshape(eddy_lowering *l, const eddy_node *node);
/* Names a long index, whose tree could double with each view of a view. */
eddy_expr eddy_shortened(eddy_lowering *l, eddy_expr index);

/* ---- elements.c ---- */

/* A scalar op, a cast or a selection, of these operands. */
eddy_expr eddy_formula_of(eddy_lowering *l, const eddy_node *node, const eddy_expr *operands);
/* Whether it is a sine or cosine of so many elements that a look at their range pays. */
bool eddy_has_near_form(const eddy_node *node);
/* An element of an array that is broadcast to `sizes`; or a scalar itself. */
eddy_expr eddy_element(eddy_lowering *l, const eddy_value *value, const eddy_expr *sizes,
                       const eddy_expr *index);
/* The element of a map's result, by its formula. */
eddy_expr eddy_compute(eddy_lowering *l, const eddy_value *value, const eddy_expr *index);
/* An element in memory, to be read or assigned to. */
eddy_expr eddy_in_memory(eddy_lowering *l, const eddy_descriptor *array, const eddy_expr *index);
/* The index into the array of a gather or scatter. */
void eddy_follow_indices(eddy_lowering *l, const eddy_node *node, const eddy_expr *sizes,
                         const eddy_expr *index, eddy_expr *out_index);

/* After a store, elements are read again. */
static inline void eddy_forget_elements(eddy_lowering *l) { l->memo_epoch++; }

/* ---- nests.c ---- */

/* Gets the pending nest ready for a statement over `sizes`. `written` may lack an array. */
void eddy_make_room(eddy_lowering *l, eddy_nest_stmt stmt, const eddy_expr *sizes, int rank,
                    int64_t reduced, eddy_access written);
/* Follows eddy_make_room, once the target has its memory. */
void eddy_add_to_nest(eddy_lowering *l, eddy_nest_stmt stmt);
/* Both of those, to copy `source` to memory that `written` stands for. */
void eddy_copy_into(eddy_lowering *l, const eddy_value *source, eddy_descriptor target,
                    eddy_access written);
/* Copies `source` at once from a copy that was made of it. */
void eddy_copy_from_aside(eddy_lowering *l, const eddy_value *source, eddy_descriptor aside,
                          eddy_descriptor target);
bool eddy_nest_writes(const eddy_lowering *l, const eddy_nest *nest, const eddy_value *array);
/* Flushes if the pending nest has yet to store to what this array reads. */
void eddy_flush_for(eddy_lowering *l, const eddy_value *array);
void eddy_flush(eddy_lowering *l);

/* ---- launch.c, schedule.c, loops.c: from a nest to loops ---- */

/* The order of a nest's loops. Threads share the first, from `begin` to `end`, if those are set. */
typedef struct {
  int axes[EDDY_MAX_RANK], count, kept_count; /* kept axes first; none of size 1 */
  eddy_expr sizes[EDDY_MAX_RANK]; /* by axis; one may stand for all, if they are dense */
  int unrolled_from;              /* in `axes` */
  enum { EDDY_BY_ELEMENT, EDDY_BY_LANES, EDDY_BY_COLUMNS } reduces;
  bool is_plain, is_flat;
  eddy_expr begin, end, part;
  eddy_expr run, fuel; /* set if the loops are long enough to poll */
} eddy_schedule;

void eddy_lower_nest(eddy_lowering *l, const eddy_nest *nest);
/* A plain schedule has no vectors, and is right for any sizes and strides. */
eddy_schedule eddy_schedule_for(eddy_lowering *l, const eddy_nest *nest, bool is_plain);
/* In bytes, among the elements of the nest's statements. */
int eddy_widest_item(const eddy_nest *nest);
/* Among those, and all that it reads from memory. */
int eddy_narrowest_item(const eddy_lowering *l, const eddy_nest *nest);
void eddy_build_loops(eddy_lowering *l, const eddy_nest *nest, const eddy_schedule *s);
/* Opens a loop of the nest in hand, which is a vector loop only where the guards hold. */
eddy_expr eddy_open_nest_loop(eddy_lowering *l, eddy_expr begin, eddy_expr end, int step,
                              bool is_vector);

/* ---- accumulators.c ---- */

/* Variables, or elements of arrays that have one for each lane. What is not needed is NULL. */
typedef struct {
  eddy_expr value, position; /* the second for an argreduce */
  eddy_expr high, low;       /* of a long sum: see runtime/lanes.h */
} eddy_accumulator;

typedef struct {
  eddy_accumulator of[EDDY_MOST_NEST_STMTS];
} eddy_accumulators;

/* Single variables if `lanes` is 0, else arrays for eddy_accumulators_at. A long sum of floats
   gets a wide sum, to which eddy_carry_sums moves it now and then. */
eddy_accumulators eddy_declare_accumulators(eddy_lowering *l, int lanes, bool is_long);
eddy_accumulators eddy_accumulators_at(eddy_lowering *l, const eddy_accumulators *arrays,
                                       eddy_expr lane);
void eddy_start_accumulators(eddy_lowering *l, const eddy_accumulators *all);
void eddy_accumulate(eddy_lowering *l, const eddy_nest_stmt *stmt, const eddy_accumulator *into,
                     eddy_expr element, const eddy_expr *index);
bool eddy_has_float_sums(const eddy_nest *nest);
void eddy_carry_sums(eddy_lowering *l, const eddy_accumulators *all);
/* Combines `count` lanes into single accumulators. */
void eddy_fold_lanes(eddy_lowering *l, const eddy_accumulators *lanes, int count,
                     const eddy_accumulators *into);
void eddy_store_accumulators(eddy_lowering *l, const eddy_accumulators *all, const eddy_expr *index,
                             eddy_expr part);
/* Defines the scalar results, from what `parts` threads have left. */
void eddy_merge_parts(eddy_lowering *l, const eddy_nest *nest, eddy_expr parts);

/* ---- reuse.c ---- */

/* Gives a map that has just made room in the nest the memory of an operand, if one dies there. */
bool eddy_reuse_operand(eddy_lowering *l, const eddy_node *node, eddy_descriptor *array);

/* ---- stencils.c ---- */

/* Flushes with the store following through a ring buffer, if that is possible and pays. */
bool eddy_store_through_ring(eddy_lowering *l, const eddy_node *store);
eddy_expr eddy_row_in_ring(eddy_lowering *l, const eddy_ring_buffer *ring, eddy_expr row);
void eddy_drain_row(eddy_lowering *l, const eddy_ring_buffer *ring, eddy_expr row);
void eddy_skip_inner_row(eddy_lowering *l, const eddy_ring_buffer *ring, eddy_expr row);

/* ---- inspect.c: only for a module that has an inspection ---- */

/* Comes before the node is lowered. */
void eddy_inspect_node(eddy_lowering *l, const eddy_node *node);
/* Stands for eddy_lower_nest. */
void eddy_inspect_nest(eddy_lowering *l, const eddy_nest *nest);
void eddy_inspect_allocation(const eddy_node *node, const eddy_descriptor *array);

/* ---- One node each ---- */

void eddy_lower_map(eddy_lowering *l, const eddy_node *node);    /* sinks.c */
void eddy_lower_sink(eddy_lowering *l, const eddy_node *node);   /* sinks.c */
bool eddy_lower_list(eddy_lowering *l, const eddy_node *node);   /* lists.c; false: not inline */
void eddy_lower_solve(eddy_lowering *l, const eddy_node *node);  /* calls.c */
void eddy_lower_call(eddy_lowering *l, const eddy_node *node);   /* calls.c */
void eddy_lower_kernel(eddy_lowering *l, const eddy_node *node); /* calls.c */
/* Has the node's kernel report the failure. */
void eddy_fail_if(eddy_lowering *l, const eddy_node *node, eddy_expr fails); /* calls.c */
void eddy_lower_arms(eddy_lowering *l, const eddy_node *node); /* control.c: a switch or a try */
void eddy_lower_loop(eddy_lowering *l, const eddy_node *node); /* control.c */
/* routines.c: the first lowers every function within a block, in front of the entry's own code. */
void eddy_lower_functions(eddy_lowering *l, const eddy_block *block);
void eddy_lower_invocation(eddy_lowering *l, const eddy_node *call);

/* ranges.c: opens a versioned block, and marks the checks that its guards prove; if that pays. */
bool eddy_predicate_loop(eddy_lowering *l, const eddy_node *loop);

#endif
