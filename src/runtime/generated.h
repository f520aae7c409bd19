/* What generated code is written in. Its entry has `run`, `sites`, `slots`, `at` and `fuel`. */
#ifndef EDDY_RUNTIME_GENERATED_H
#define EDDY_RUNTIME_GENERATED_H

/* Peeling keeps the lanes of a reduction in registers, which a call of memset would undo; commoning
   does that for the cell before in a table. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("peel-loops", "predictive-commoning", "no-tree-loop-distribute-patterns")
#ifdef EDDY_ELEMENT_LOOPS /* unmarked loops are vectorised too, which takes longer to compile */
#pragma GCC optimize("vect-cost-model=dynamic")
#endif
/* Threading moves stores into the arms of selections, and GCC 12 can vectorise those wrongly. */
#pragma GCC optimize("no-thread-jumps")
#endif

#include "runtime/angles.h"
#include "runtime/indexing.h"
#include "runtime/lanes.h"
#include "runtime/run.h"
#include "runtime/scalar.h"
#include "runtime/search.h"

/* As good as never: at the usual one in ten, what a loop carries is kept in memory for the call. */
#define EDDY_RARELY(condition) __builtin_expect_with_probability(!!(condition), 1, 1e-4)
#define EDDY_SIMD _Pragma("omp simd")
#define EDDY_PRAGMA(text) _Pragma(#text)
#define EDDY_SIMD_OR(variable) EDDY_PRAGMA(omp simd reduction(| : variable))
#define EDDY_ALIGNED __attribute__((aligned(64)))
#ifdef EDDY_IN_UNITS
#define EDDY_PRIVATE __attribute__((visibility("hidden")))
#else
#define EDDY_PRIVATE static
#endif
/* These passes find next to nothing in a nest, and a long program has hundreds of nests. */
#if defined(EDDY_LONG_PROGRAM) && __GNUC__ >= 12 && !defined(__clang__)
#define EDDY_THRIFTY                                                                               \
  __attribute__((optimize("no-code-hoisting", "no-crossjumping", "no-cse-follow-jumps", "no-gcse", \
                          "no-ipa-icf", "no-rerun-cse-after-loop", "no-schedule-insns2",           \
                          "no-tree-pre", "no-tree-tail-merge")))
#else
#define EDDY_THRIFTY
#endif
#define EDDY_TASK __attribute__((noinline)) EDDY_THRIFTY EDDY_PRIVATE void

/* For a section that does little but call tasks and kernels, and so gains nothing from more. */
#if defined(__GNUC__) && !defined(__clang__)
#define EDDY_HASTY __attribute__((optimize("O1")))
#else
#define EDDY_HASTY
#endif

#define EDDY_ENSURE(holds, site, problem, a, b)                                                    \
  if (EDDY_RARELY(!(holds))) return run->services->run_fail(sites + (site), EDDY_##problem, a, b)

/* The first `count` slots are the inputs, and the outputs follow. */
#define EDDY_CALL(site, count) EDDY_TRY(sites[site].kernel(run, sites + (site), at, at + (count)))

/* The same where the failure may be caught, as an expression. */
#define EDDY_ATTEMPT(site, count) run->services->run_attempt(run, sites + (site), at, at + (count))

#define EDDY_THROW(failed, handler)                                                                \
  do {                                                                                             \
    run->failure = (failed);                                                                       \
    goto handler;                                                                                  \
  } while (0)

/* One of the program's own functions. It finds its arguments in `frame`, and leaves its results
   there. It shares the entry's slots, which hold nothing across a call. */
#define EDDY_ROUTINE(name)                                                                         \
  EDDY_PRIVATE eddy_status name(eddy_run *run, const eddy_site *sites, eddy_slot *const *at,       \
                                char *frame, int64_t depth)

/* A section of a long function: see loops/split.c. Its cells start with the rest of what that
   function was given. */
typedef struct {
  const eddy_slot *arguments;
  eddy_slot *results;
  char *frame;
  int64_t depth;
} eddy_caller;

#define EDDY_CELLS(bytes, ...)                                                                     \
  char cells[bytes] EDDY_ALIGNED;                                                                  \
  *(eddy_caller *)cells = (eddy_caller) { __VA_ARGS__ }
#define EDDY_SECTION(name)                                                                         \
  __attribute__((noinline)) EDDY_PRIVATE eddy_status name(eddy_run *run, const eddy_site *sites,   \
                                                          eddy_slot *const *at, char *cells)
#define EDDY_BEGIN_SECTION()                                                                       \
  const eddy_slot *arguments = ((eddy_caller *)cells)->arguments;                                  \
  eddy_slot *results = ((eddy_caller *)cells)->results, *slots = at[0];                            \
  char *frame = ((eddy_caller *)cells)->frame;                                                     \
  int64_t depth = ((eddy_caller *)cells)->depth, fuel = run->fuel, unmet = 0;                      \
  if (0)                                                                                           \
  failed_check:                                                                                    \
    return run->services->run_fail(sites + unmet / EDDY_PROBLEM_COUNT,                             \
                                   (eddy_problem)(unmet % EDDY_PROBLEM_COUNT), 0, 0)
/* EDDY_ENSURE for a section, and a message without numbers. One exit for all is quicker to compile.
 */
#define EDDY_REQUIRE(holds, site, problem)                                                         \
  if (!(holds)) {                                                                                  \
    unmet = (site)*EDDY_PROBLEM_COUNT + EDDY_##problem;                                            \
    goto failed_check;                                                                             \
  }
#define EDDY_ENTER(name)                                                                           \
  __extension__({                                                                                  \
    run->fuel = fuel;                                                                              \
    eddy_status outcome = name(run, sites, at, cells);                                             \
    fuel = run->fuel;                                                                              \
    outcome;                                                                                       \
  })

#define EDDY_IS_DEEP()                                                                             \
  (depth >= run->most_depth || (uintptr_t)__builtin_frame_address(0) <= run->stack_end)
#define EDDY_DEEPEN(site) (run->depth = depth, sites[site].kernel(run, sites + (site), at, at))
#define EDDY_INVOKE(name, frame)                                                                   \
  (run->fuel = fuel, name(run, sites, at, (char *)(frame), depth + 1))
#define EDDY_SHARE_CALL(name, frame, bytes)                                                        \
  (run->fuel = fuel,                                                                               \
   run->services->run_share(                                                                       \
       run, &(eddy_shared_call){name, sites, (char *)(frame), bytes, EDDY_SLOTS, depth + 1}))

/* Loops take their work from `fuel`. When that is gone, the host has its say. */
#define EDDY_REFUEL() (run->work += EDDY_FUEL - fuel, fuel = EDDY_FUEL)
#define EDDY_POLL()                                                                                \
  if (EDDY_RARELY(fuel < 0)) {                                                                     \
    EDDY_REFUEL();                                                                                 \
    EDDY_TRY(run->services->run_poll(run));                                                        \
  }

#define EDDY_POLL_WITHIN(handler)                                                                  \
  if (EDDY_RARELY(fuel < 0)) {                                                                     \
    EDDY_REFUEL();                                                                                 \
    if ((run->failure = run->services->run_poll(run))) goto handler;                               \
  }

/* `parts` is 0 if this thread has done all the pieces. */
#define EDDY_SHARE(task, context, parts, is_large, pieces)                                         \
  if (!((parts) = (is_large) ? run->services->parallel_for(run, pieces, task, context) : 0))       \
  task(context, 0, 0, pieces)

/* Within a task, which has fuel of its own. Its caller then finds `run->interruption`. */
#define EDDY_SPEND(run, fuel, elements)                                                            \
  if (EDDY_RARELY(((fuel) -= (elements)) < 0)) {                                                   \
    (fuel) = EDDY_FUEL;                                                                            \
    if ((run)->services->run_interrupted(run)) return;                                             \
  }

/* Whether `a` takes the lead in an argreduce, which wants the first extremum: NaN beats all. */
#define EDDY_ABOVE(a, best) ((int)!((a) <= (best)) & ((best) == (best)))
#define EDDY_BELOW(a, best) ((int)!((a) >= (best)) & ((best) == (best)))

/* For lower/stencils.c: whether only rows of its own band read what this row replaces. */
EDDY_INLINE bool eddy_is_inner_row(int64_t row, int64_t rows, int band, int ahead, int behind) {
  return row % band >= ahead && row % band < band - behind && row < rows - behind;
}

/* Where a row waits: inner rows take turns in the first few rows of their band. */
EDDY_INLINE int64_t eddy_ring_row(int64_t row, int64_t rows, int band, int ahead, int behind) {
  if (!eddy_is_inner_row(row, rows, band, ahead, behind)) return row;
  return row - (row % band - ahead) / (behind + 1) * (behind + 1);
}

EDDY_INLINE void eddy_describe(eddy_array *array, eddy_buffer *buffer, const void *data, int dtype,
                               int rank, bool read_only) {
  array->buffer = buffer;
  array->data = (void *)data;
  array->dtype = (uint8_t)dtype;
  array->rank = (uint8_t)rank;
  array->read_only = read_only;
}

EDDY_INLINE void eddy_list_pack(eddy_list *list, int64_t item_bytes) {
  list->item.kind = EDDY_SCALAR;
  list->item_bytes = item_bytes;
}

EDDY_INLINE bool eddy_has_room(eddy_run *run, eddy_list *list) {
  return !EDDY_RARELY(list->length == list->room) || run->services->list_reserve(run, list, 1);
}

/* Outside vectors each selection of `scale` is two jumps. One test of the product spares them. */
#define EDDY_DEFINE_SINGLE_SCALE(S, T)                                                             \
  EDDY_INLINE T eddy_single_scale_##S(T a, T b) {                                                  \
    T product = a * b;                                                                             \
    if (__builtin_expect(__builtin_islessgreater(product, 0), 1)) return product;                  \
    return a == 0 ? (b == 0 ? 0 : a) : b == 0 ? b : product;                                       \
  }
EDDY_DEFINE_SINGLE_SCALE(f32, float)
EDDY_DEFINE_SINGLE_SCALE(f64, double)

/* The buffer of an array that is about to die, if that alone uses it, and most of it. */
EDDY_INLINE eddy_buffer *eddy_reuse_buffer(eddy_run *run, eddy_buffer *buffer, const void *data,
                                           int64_t count, size_t item_bytes) {
  if (!buffer || buffer->references != 1 || buffer->data != data ||
      buffer->capacity / 2 / item_bytes > (size_t)count)
    return run->services->buffer_create(run, count, item_bytes);
  buffer->references++;
  return buffer;
}

#endif
