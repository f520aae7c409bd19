/* The table of intrinsics: what the loop IR asks of the runtime. Each back end spells every row. */
#ifndef EDDY_LOOPS_INTRINSICS_H
#define EDDY_LOOPS_INTRINSICS_H

#include <stdbool.h>

typedef enum { EDDY_PURE, EDDY_READS, EDDY_ACTS } eddy_effect;

/* id, name, operands, result, effect, where it may stand. A result that is a VALUE or a POINTER has
   the dtype that the intrinsic is used for. */
#define EDDY_INTRINSICS(X)                                                                         \
  /* Indices and sizes: runtime/generated.h and indexing.h. */                                     \
  X(LEAST, least, 2, VALUE, PURE, ANYWHERE)                                                        \
  X(CHECKED_PRODUCT, checked_product, 2, VALUE, PURE, ANYWHERE)                                    \
  X(WRAPPED, wrapped, 2, VALUE, PURE, ANYWHERE)                                                    \
  X(MARGINS, margins, 2, VALUE, PURE, ANYWHERE)                                                    \
  X(WITHIN, within, 2, CONDITION, PURE, ANYWHERE)                                                  \
  X(IS_MODEST, is_modest, 1, CONDITION, PURE, ANYWHERE)                                            \
  X(SLICE_FIRST, slice_first, 4, VALUE, PURE, ANYWHERE)                                            \
  X(SLICE_COUNT, slice_count, 4, VALUE, PURE, ANYWHERE)                                            \
  X(IS_INNER_ROW, is_inner_row, 5, CONDITION, PURE, ANYWHERE)                                      \
  X(RING_ROW, ring_row, 5, VALUE, PURE, ANYWHERE)                                                  \
  /* Numbers. CONVERT is C's conversion. */                                                        \
  X(CONVERT, convert, 1, VALUE, PURE, ANYWHERE)                                                    \
  X(MADD, madd, 3, VALUE, PURE, ANYWHERE)                                                          \
  X(SUM_ERROR, sum_error, 2, VALUE, PURE, ANYWHERE)                                                \
  X(COMPENSATED, compensated, 2, VALUE, PURE, ANYWHERE)                                            \
  X(IS_FAR, is_far, 1, CONDITION, PURE, ANYWHERE)                                                  \
  X(MASKED, masked, 3, VALUE, PURE, ANYWHERE)                                                      \
  X(ABOVE, above, 2, CONDITION, PURE, ANYWHERE)                                                    \
  X(BELOW, below, 2, CONDITION, PURE, ANYWHERE)                                                    \
  /* Inline kernels. BISECT moves its last operand, a mutable variable. */                         \
  X(BISECT, bisect, 6, NOTHING, ACTS, ANYWHERE)                                                    \
  X(SMALL_MATMUL, small_matmul, 10, NOTHING, ACTS, ANYWHERE)                                       \
  X(SMALL_SOLVE, small_solve, 4, CONDITION, ACTS, ANYWHERE)                                        \
  X(COPY, copy, 3, NOTHING, ACTS, ANYWHERE) /* (to, from, elements) */                             \
  /* A thread's share of a nest. SPEND (run, mutable fuel, elements) may end the nest. */          \
  X(PART, part, 0, VALUE, PURE, NEST)                                                              \
  X(BEGIN, begin, 0, VALUE, PURE, NEST)                                                            \
  X(END, end, 0, VALUE, PURE, NEST)                                                                \
  X(SPEND, spend, 3, NOTHING, ACTS, NEST)                                                          \
  /* The run, and its fuel. */                                                                     \
  X(RUN, run, 0, RUN, PURE, ENTRY)                                                                 \
  X(CHARGE, charge, 1, NOTHING, ACTS, ENTRY)                                                       \
  X(IS_OUT_OF_FUEL, is_out_of_fuel, 0, CONDITION, READS, ENTRY)                                    \
  X(POLL, poll, 0, NOTHING, ACTS, ENTRY)                                                           \
  X(MARK, mark, 1, NOTHING, ACTS, ENTRY) /* a region, for the stopwatch */                         \
  X(RANDOM_REAL, random_real, 4, VALUE, ACTS, ENTRY)                                               \
  X(RANDOM_INTEGER, random_integer, 6, VALUE, ACTS, ENTRY)                                         \
  /* KERNEL (site, inputs) takes the first slots, fills the next, and may fail. */                 \
  X(ARGUMENT, argument, 1, ADDRESS, PURE, ENTRY)                                                   \
  X(RESULT, result, 1, ADDRESS, PURE, ENTRY)                                                       \
  X(SLOT, slot, 1, ADDRESS, PURE, ENTRY)                                                           \
  X(KERNEL, kernel, 2, NOTHING, ACTS, ENTRY)                                                       \
  X(UNREACHABLE, unreachable, 0, NOTHING, ACTS, ENTRY)                                             \
  /* These give a status, for an `attempt`. FAILURE takes (site, problem, a, b), DEEPEN a site,    \
     INVOKE (a routine's number, its frame), and SHARE the frame's bytes too. */                   \
  X(GUARDED_KERNEL, guarded_kernel, 2, NOTHING, ACTS, ENTRY)                                       \
  X(FAILURE, failure, 4, NOTHING, ACTS, ENTRY)                                                     \
  X(DEEPEN, deepen, 1, NOTHING, ACTS, ENTRY)                                                       \
  X(INVOKE, invoke, 2, NOTHING, ACTS, ENTRY)                                                       \
  X(SHARE, share, 3, NOTHING, ACTS, ENTRY)                                                         \
  /* Calls. RESUME takes back the fuel that a routine has left. */                                 \
  X(IS_DEEP, is_deep, 0, CONDITION, READS, ENTRY)                                                  \
  X(FRAME, frame, 0, ADDRESS, PURE, ENTRY)                                                         \
  X(RESUME, resume, 0, NOTHING, ACTS, ENTRY)                                                       \
  /* What lies at an address. */                                                                   \
  X(ELEMENTS_AT, elements_at, 1, POINTER, PURE, ANYWHERE)                                          \
  X(ARRAY_AT, array_at, 1, ARRAY, PURE, ANYWHERE)                                                  \
  X(LIST_AT, list_at, 1, LIST, READS, ANYWHERE)                                                    \
  X(PUT_LIST, put_list, 2, NOTHING, ACTS, ANYWHERE)                                                \
  /* Arrays and buffers. DATA takes either. */                                                     \
  X(DATA, data, 1, POINTER, READS, ANYWHERE)                                                       \
  X(BUFFER_OF, buffer_of, 1, BUFFER, READS, ANYWHERE)                                              \
  X(IS_READ_ONLY, is_read_only, 1, CONDITION, READS, ANYWHERE)                                     \
  X(SIZE, size, 2, VALUE, READS, ANYWHERE)                                                         \
  X(STRIDE, stride, 2, VALUE, READS, ANYWHERE)                                                     \
  X(DESCRIBE, describe, 6, NOTHING, ACTS, ANYWHERE)                                                \
  X(SET_AXIS, set_axis, 4, NOTHING, ACTS, ANYWHERE)     /* (array, axis, size, stride) */          \
  X(NEW_BUFFER, new_buffer, 1, BUFFER, ACTS, ENTRY)     /* null if it is too large */              \
  X(REUSE_BUFFER, reuse_buffer, 3, BUFFER, ACTS, ENTRY) /* that buffer, or else a new one */       \
  X(RETAIN_BUFFER, retain_buffer, 1, NOTHING, ACTS, ENTRY)                                         \
  X(RELEASE_BUFFER, release_buffer, 1, NOTHING, ACTS, ENTRY)                                       \
  /* Lists. PACK (list, elements) has an empty one hold arrays' elements. */                       \
  X(LENGTH, length, 1, VALUE, READS, ANYWHERE)                                                     \
  X(ITEMS, items, 1, ADDRESS, READS, ANYWHERE)                                                     \
  X(ITEM_BYTES, item_bytes, 1, VALUE, READS, ANYWHERE)                                             \
  X(STORAGE, storage, 1, BUFFER, READS, ANYWHERE)                                                  \
  X(SET_LENGTH, set_length, 2, NOTHING, ACTS, ANYWHERE)                                            \
  X(PACK, pack, 2, NOTHING, ACTS, ANYWHERE)                                                        \
  X(HAS_ROOM, has_room, 1, CONDITION, ACTS, ENTRY)                                                 \
  X(RESERVE, reserve, 2, NOTHING, ACTS, ENTRY)                                                     \
  X(RETAIN_LIST, retain_list, 1, NOTHING, ACTS, ENTRY)                                             \
  X(RELEASE_LIST, release_list, 1, NOTHING, ACTS, ENTRY)

#define EDDY_AS_ENUM(id, ...) EDDY_IN_##id,
typedef enum { EDDY_INTRINSICS(EDDY_AS_ENUM) EDDY_INTRINSIC_COUNT } eddy_intrinsic;
#undef EDDY_AS_ENUM

typedef struct {
  const char *name;
  int operand_count;
  int result; /* an eddy_lir_kind, or EDDY_LIR_CONDITION */
  eddy_effect effect;
  enum { EDDY_ANYWHERE, EDDY_ONLY_IN_NEST, EDDY_ONLY_IN_ENTRY } home;
} eddy_intrinsic_info;

enum { EDDY_LIR_CONDITION = -1 };

extern const eddy_intrinsic_info eddy_intrinsics[EDDY_INTRINSIC_COUNT];

#endif
