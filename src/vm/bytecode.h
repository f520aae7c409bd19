/* The bytecode. Operands are offsets into a frame, where each array or list holds a reference. */
#ifndef EDDY_VM_BYTECODE_H
#define EDDY_VM_BYTECODE_H

#include "runtime/loops.h"
#include "vm/vm.h"

/* A jump adds `jump` to its own position. The fast paths that can fail call their kernel to do so.
 */
#define EDDY_VM_CODES(X)                                                                           \
  X(CALL)          /* enters a function, in a frame on the heap */                                 \
  X(RETURN)        /* hands the results to the caller, or stops */                                 \
  X(JUMP)          /* jumps */                                                                     \
  X(JUMP_UNLESS)   /* jumps unless a */                                                            \
  X(ENTER)         /* out = 0; jumps unless a and out < b */                                       \
  X(REPEAT)        /* out += 1; polls if the fuel is gone; jumps if a and out < b */               \
  X(MOVE)          /* out = a, a scalar or a list */                                               \
  X(MOVE_ARRAY)    /* out = a */                                                                   \
  X(RETAIN_ARRAY)  /* a gains a reference */                                                       \
  X(RETAIN_LIST)   /* likewise */                                                                  \
  X(RELEASE_ARRAY) /* a loses a reference */                                                       \
  X(RELEASE_LIST)  /* likewise */                                                                  \
  X(KERNEL)        /* calls the kernel */                                                          \
  X(HEAVY_KERNEL)  /* likewise, and counts its work towards the next poll */                       \
  X(MAP)           /* out = the loop over arrays, in the memory of a spent operand if it can be */ \
  X(REDUCE)        /* out = the reduction of a; with a loop, of c where the mask b is false */     \
  X(SCALAR)        /* out = the loop over the scalars a, b and c */                                \
  X(SELECT)        /* out = a ? b : c */                                                           \
  X(TO_FLOAT)      /* out = (float64)a, an int64 */                                                \
  X(CHECK)         /* fails unless a */                                                            \
  X(MARK)          /* the stopwatch is in region c */                                              \
  X(SIZE)          /* out = the size of axis c of a */                                             \
  X(PICK)          /* out = the view of a at index b of axis c */                                  \
  X(LOAD)          /* out = the element of the 0-d array a */                                      \
  X(STORE)         /* the element of the 0-d array a = the scalar b */

#define EDDY_AS_ENUM(id) EDDY_VM_##id,
typedef enum { EDDY_VM_CODES(EDDY_AS_ENUM) EDDY_VM_FIRST_INLINE } eddy_vm_code;
#undef EDDY_AS_ENUM

/* out = op(a, b) has a code of its own for the dtypes of Python's numbers. */
#define EDDY_VM_INLINE(op, dtype)                                                                  \
  (EDDY_VM_FIRST_INLINE + 3 * (op) + ((dtype) == EDDY_I64) + 2 * ((dtype) == EDDY_F64))

typedef struct {
  int offset;
  eddy_type type;
} eddy_vm_port;

/* A landing pad: what a failure has to release, and where it goes on. */
typedef struct {
  eddy_vm_port *held;
  int held_count;
  int handler; /* the instruction, counted from the last; -1 to leave the function */
} eddy_vm_pad;

/* What the slower instructions need besides their operands. */
typedef struct {
  eddy_site site;
  int *offsets; /* of the inputs, then the outputs; then of a reduction's mask and filler */
  eddy_loop *loop;
  eddy_loop **casts; /* of a reduction's operand, in order */
  int cast_count;
  unsigned spent; /* a bit for each operand that is released next */
  const eddy_vm_program *callee;
} eddy_vm_call;

typedef struct {
  int code, out, a, b, c, jump;
  const eddy_vm_call *call; /* NULL unless it stands for a node */
  const eddy_vm_pad *pad;   /* NULL where no failure can be caught */
} eddy_vm_instruction;

typedef struct {
  int offset;
  int64_t bits;
} eddy_vm_constant;

struct eddy_vm_program {
  eddy_vm_instruction *code;
  eddy_vm_constant *constants;
  eddy_vm_port *parameters, *results;
  int code_count, constant_count, parameter_count, result_count;
  int frame_bytes;   /* a whole slot may be read at any offset */
  int most_operands; /* of one call */
};

#endif
