/* What the compiler records for `explain` and `profile`: optimisation remarks, and the regions of
   code that a run times. A module has no inspection unless one is asked for, and then nothing here
   costs more than a test. All of it needs protection. */
#ifndef EDDY_IR_INSPECTION_H
#define EDDY_IR_INSPECTION_H

#include "ir/ir.h"

/* id, and the word that people see. A remark is of one or more of these kinds. */
#define EDDY_REMARK_KINDS(X)                                                                       \
  X(FUSED, "fused")                                                                                \
  X(VECTORISED, "vectorised")                                                                      \
  X(THREADED, "threaded")                                                                          \
  X(SCALAR, "scalar")                                                                              \
  X(KERNEL, "kernel")                                                                              \
  X(ALLOCATED, "allocated")                                                                        \
  X(REUSED, "reused")                                                                              \
  X(HOISTED, "hoisted")                                                                            \
  X(TILED, "tiled")                                                                                \
  X(UNROLLED, "unrolled")                                                                          \
  X(IN_ORDER, "in order")                                                                          \
  X(NOT_VECTORISED, "not vectorised")                                                              \
  X(NOT_THREADED, "not threaded")

#define EDDY_AS_ENUM(id, word) EDDY_REMARK_##id,
enum { EDDY_REMARK_KINDS(EDDY_AS_ENUM) EDDY_REMARK_KIND_COUNT };
#undef EDDY_AS_ENUM

#define EDDY_KIND(id) (1U << EDDY_REMARK_##id)

typedef struct {
  unsigned kinds;
  eddy_loc loc;
  const char *text;
} eddy_remark;

/* A line's part in a region. Lines that run as one piece of code divide its time by weight. */
typedef struct {
  int region, weight;
  eddy_loc loc;
} eddy_region_line;

/* It lives in the arena of the module that it was made for, which has to outlive its clones. */
typedef struct eddy_inspection {
  eddy_module *owner;
  bool is_timed; /* the code tells the run's stopwatch of each region that it enters */
  eddy_remark *remarks;
  eddy_remark *rewritten; /* those that put a loop on threads or in lanes */
  eddy_region_line *lines;
  int remark_count, rewritten_count, line_count;
  int region_count;    /* region 0 is what comes before the first */
  const eddy_node *at; /* the node that is being lowered */
} eddy_inspection;

void eddy_module_inspect(eddy_module *module, bool is_timed);

static inline eddy_inspection *eddy_inspection_of(const eddy_node *node) {
  return node->block->module->inspection;
}

/* ---- Remarks. The arguments of these two are evaluated only under an inspection. ---- */

#define EDDY_REMARK(node, kind, ...)                                                               \
  (eddy_inspection_of(node) ? eddy_add_remark(node, EDDY_KIND(kind), __VA_ARGS__) : (void)0)
/* For `return EDDY_MISSED(...)`, where a transformation is given up. */
#define EDDY_MISSED(node, kind, ...) (EDDY_REMARK(node, kind, __VA_ARGS__), false)

void eddy_add_remark(const eddy_node *node, unsigned kinds, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Names the line of `other` for a remark on `node`: "line 7", or "util.py:7". */
const char *eddy_line_of(const eddy_node *node, const eddy_node *other);
/* As NumPy has it where that differs, such as "sum" for a `reduce`. */
const char *eddy_name_of(const eddy_node *node);

/* Whether the node is only the machinery of a loop on threads, or part of one in lanes. */
bool eddy_serves_rewritten_loop(const eddy_node *node);

/* These two do nothing without an inspection. A size that is not known is negative. */
void eddy_remark_allocation(const eddy_node *node, eddy_type type, const eddy_size *sizes);
void eddy_remark_kernel(const eddy_node *node);

/* ---- Regions ---- */

/* Whether control may come to the node from another line. Always false unless runs are timed. */
bool eddy_starts_line(const eddy_node *node);
/* A new region, of this node's line. */
int eddy_add_region(const eddy_node *node, int weight);
/* Adds to the latest region. */
void eddy_add_to_region(const eddy_node *node, int weight);

#endif
