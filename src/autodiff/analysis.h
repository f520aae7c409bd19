/* The analysis of the forward code, made before the transform writes anything: where each value
   lies, what memory it may share, and whether a gradient passes through it. All of it is in the
   module's scratch arena.

   Its alias groups follow the same flows as those of analysis/alias.h, which cannot serve here. The
   module is still being built, an input counts as apart from whatever it was made from, and the
   reverse code must know at which position each store and each escape happens. */
#ifndef EDDY_AUTODIFF_ANALYSIS_H
#define EDDY_AUTODIFF_ANALYSIS_H

#include "autodiff/autodiff.h"

typedef struct eddy_value_info eddy_value_info;
typedef struct eddy_primal_op eddy_primal_op;
typedef struct eddy_region eddy_region;

/* A primal op: a node of the forward code. Positions count up through the text, into blocks and
   out again. */
struct eddy_primal_op {
  eddy_node *node;
  int position; /* 0 for a view that was taken before the span */
  eddy_region *region, *inner[2];
  bool active;                /* it has a reverse */
  bool replayed;              /* a custom rule, or a checkpoint that the reverse runs again */
  eddy_value_info *displaced; /* what it took out of a list's forward shadow */
};

/* The cotangent that a reverse block has gathered for a scalar from outside it, and has yet to
   yield. */
typedef struct {
  eddy_value_info *info;
  eddy_value *cotangent;
} eddy_pending_adjoint;

/* A block of the forward code, or the span itself. */
struct eddy_region {
  eddy_block *block;
  eddy_region *parent;
  eddy_region *loop; /* the innermost loop body that this is, or lies in */
  eddy_primal_op *owner, **primals;
  int primal_count, end; /* `end` is the position of the yields */

  eddy_block *reverse;
  eddy_value *run_index; /* the run of the block being reversed, counted from the span's start */
  eddy_pending_adjoint *pending;
  int pending_count;
};

/* How a view's shadow relates to that of the array that it views. */
typedef enum {
  EDDY_OWN,       /* it is separate, or this is no view */
  EDDY_SHARED,    /* it is the same view of it */
  EDDY_UNCERTAIN, /* a reshape: only the run can tell a view from a copy */
} eddy_link;

/* Arrays and lists that may share memory. A list is in one group with all that it holds. */
typedef struct {
  bool stored, items_written;
  bool foreign;           /* it has a member from before the span, other than an input */
  bool at_top;            /* it has a member outside every block of the span */
  bool stored_indirectly; /* a store may reach a member through a loop, a switch or a list */
  /* Its shadows are made by the forward code, and follow their arrays wherever those go. Otherwise
     each value has a cotangent of its own, as if arrays were passed by value. */
  bool by_reference;
} eddy_alias_group;

/* What is known of one value of the forward code. */
struct eddy_value_info {
  eddy_value *value;
  eddy_region *region;          /* the top one for a value from before the span */
  eddy_primal_op *primal;       /* NULL for a block's argument, and for most values from before */
  eddy_value_info *base, *root; /* what it is a view of, or NULL; and the start of that chain */
  eddy_alias_group *group;      /* its own, until the walk has ended */
  struct eddy_extent **extents; /* by axis; NULL for a constant */
  int uses, last_use;           /* `last_use` counts its views too */
  const eddy_region *last_loop; /* the loop, if any, that repeats that use */
  int first_escape;             /* into a loop, a switch or a list; its views too; 0 for never */
  bool is_input, is_merged;     /* merged: it may be any of several arrays */
  bool written, read_whole;
  bool outdated;   /* a view with a shadow of its own, which a store makes wrong */
  bool in_c_order; /* dense, and stays so once it is given NumPy's order */
  bool dense_shadow;
  eddy_link link;

  bool varied, useful; /* see activity.c */

  /* See limits.c. */
  bool steep;                  /* it is, or is made from, a root */
  bool cubed;                  /* a cube root is made from it */
  const eddy_value_info *kink; /* the x of an abs(x) that it is made from */
  eddy_value *doubt, *inner;

  bool recomputed, invariant;
  bool lost_rule;         /* a later derivative must meet this very value, to refuse it */
  eddy_region *users;     /* the innermost that holds all whose reverse may need it */
  int chain, sole_leaves; /* see tape.c */
  eddy_value *recalled, *cotangent, *shadow, *tangent;
  eddy_value_info *forward_shadow, *copy; /* `copy` is its latest snapshot */
  eddy_value_info *in_arm; /* the same value, as the arm that holds its users tapes it */
  const eddy_primal_op *copied_at;
};

/* A size that is no constant: the outermost array that has it. */
typedef struct eddy_extent {
  eddy_value_info *array;
  int axis;
  eddy_value *recalled;
} eddy_extent;

typedef struct {
  int position;
  eddy_value_info *target;
  const eddy_region *region;
  const eddy_node *node;
} eddy_store;

typedef struct {
  eddy_arena *arena;
  eddy_region *top;
  bool deferred; /* the reverse goes into an inner block, so anything may be stored before it */
  bool holds_gradient;              /* the span has reverse code, so this is a higher derivative */
  eddy_value_info **by_id, **infos; /* `infos` is in the order of definition */
  int id_count, info_count;
  int *groups;            /* union-find, by id */
  eddy_extent ***symbols; /* by the id and axis that a symbol is named after */
  eddy_store *stores;
  int store_count, position;
} eddy_analysis;

/* ---- analysis.c ---- */

/* First resolves what loops and switches pass on unchanged. */
eddy_analysis eddy_analyze_span(const eddy_derivative *derivative);

/* NULL for a value that the transform has added. */
static inline eddy_value_info *eddy_info_of(const eddy_analysis *analysis,
                                            const eddy_value *value) {
  return value->id < analysis->id_count ? analysis->by_id[value->id] : NULL;
}

static inline bool eddy_region_contains(const eddy_region *outer, const eddy_region *inner) {
  return eddy_block_contains(outer->block, inner->block);
}

/* The outermost loop around `inner` that lies within `outer`, or NULL. */
const eddy_region *eddy_outermost_loop(const eddy_region *inner, const eddy_region *outer);

/* The values that a block takes from outside, each once. */
typedef struct {
  const eddy_analysis *analysis;
  const eddy_region *region;
  eddy_value_info **infos;
  int count;
} eddy_reads;

eddy_reads eddy_outer_reads(const eddy_analysis *analysis, const eddy_region *region);

/* ---- sharing.c ---- */

/* Settles which groups go by reference, and the link of each view. */
void eddy_settle_sharing(eddy_analysis *analysis);
/* Then, for forward mode: tangents share memory just as their values do. */
void eddy_share_like_values(const eddy_analysis *analysis);

/* Whether a store strictly between two positions may reach the array's elements. */
bool eddy_stored_between(const eddy_analysis *analysis, const eddy_value_info *info, int from,
                         int to);

/* Whether the elements that a primal op sees may be others by the time that it is reversed. */
bool eddy_changes_after(const eddy_analysis *analysis, const eddy_value_info *info,
                        const eddy_primal_op *primal);
/* Whether the view and its array may differ from a copy of it and that array. */
bool eddy_meets_a_store(const eddy_analysis *analysis, const eddy_value_info *view);

static inline bool eddy_by_reference(const eddy_value_info *info) {
  return info->group->by_reference;
}

/* The array whose shadow holds this one's. */
static inline eddy_value_info *eddy_shadow_root(eddy_value_info *info) {
  while (info->link == EDDY_SHARED) info = info->base;
  return info;
}

/* ---- retake.c ---- */

/* Takes outdated views again where they are read. If it returns true, analyse the span again. */
bool eddy_retake_views(const eddy_analysis *analysis);

/* ---- shifts.c ---- */

/* Whether a primal op of the region is a maximum or minimum whose value nothing depends on in the
   end. */
bool eddy_cancels_out(const eddy_analysis *analysis, const eddy_region *region, int index);

/* ---- activity.c ---- */

/* Finds the values that depend on an input and that an output depends on; refuses what cannot be
   differentiated among them. */
eddy_status eddy_find_activity(eddy_analysis *analysis, const eddy_derivative *derivative);

static inline bool eddy_is_varied(const eddy_value_info *info) { return info->varied; }

/* Accepts NULL. */
static inline bool eddy_is_active(const eddy_value_info *info) {
  return info && info->varied && info->useful;
}

#endif
