/* The op table. Enums, names, the verifier, the builder and both engines derive from it.
   The order of its rows means nothing. */
#ifndef EDDY_IR_OPS_H
#define EDDY_IR_OPS_H

#include "runtime/run.h"
#include "runtime/scalar_ops.h"

enum {
  EDDY_EACH = 1 << 0, /* elementwise, with broadcasting */
  EDDY_VIEW =
      1 << 1, /* the result may share the memory of operand 0, whose elements are not read */
  EDDY_FRESH = 1 << 2,  /* array and list results are new; arrays are writable and in C order */
  EDDY_WRITES = 1 << 3, /* changes the elements or items of operand 0 */
  EDDY_HOLDS = 1 << 4,  /* puts its last operand into the list that is operand 0 */
  EDDY_TAKES = 1 << 5,  /* the result is an item of the list that is operand 0 */
  EDDY_SHAPE = 1 << 6,  /* reads no elements or items */
  EDDY_OUTPUT = 1 << 7, /* has an effect outside the program */
  EDDY_TYPED = 1 << 8,  /* the result's type is given, not inferred */
  EDDY_BLOCKS = 1 << 9, /* owns blocks; the engines carry it out themselves */
  EDDY_SPECULATED = 1 << 10, /* on scalars it costs less than a branch around it */

  /* Of scalar ops. */
  EDDY_POLYNOMIAL = 1 << 11,     /* a sum, a difference or a product */
  EDDY_COMPARES = 1 << 12,       /* one of the six comparisons */
  EDDY_BITWISE = 1 << 13,        /* and, or, xor */
  EDDY_REORDERS = 1 << 14,       /* a reduction by it may combine the elements in any order */
  EDDY_TESTS_OVERFLOW = 1 << 15, /* of a polynomial op, so false if both operands fit 32 bits */
  EDDY_HAS_LANE_FORM = 1 << 16,  /* runtime/powers.h has a form of it for vector loops */
  EDDY_REFUSES_BOOLS = 1 << 17,  /* NumPy raises for bools, where other ops take them as int8 */
  EDDY_TAPED = 1 << 18,   /* a gradient saves a scalar result rather than computing it again */
  EDDY_SPECIAL = 1 << 30, /* runtime/scalar.h defines it only on request */

  /* Of the others. */
  EDDY_ON_LISTS = 1 << 19,        /* makes a list, or works on the list that is operand 0 */
  EDDY_STORES = 1 << 20,          /* broadcasts operand 1 into operand 0 */
  EDDY_COMBINES = 1 << 21,        /* its first attribute is the scalar op that combines elements */
  EDDY_GIVES_POSITIONS = 1 << 22, /* the result holds indices that are in range for operand 0 */
  EDDY_GENERATES = 1 << 23,   /* makes an array from scalars alone, for nothing where it is fused */
  EDDY_REPEATS = 1 << 24,     /* a read-only view that may show an element more than once */
  EDDY_KEEPS_ORDER = 1 << 25, /* NumPy lays the result out as the operands are, as for EDDY_EACH */
  EDDY_LINALG = 1 << 26,      /* a routine of numpy.linalg, which takes integers as float64 */
  EDDY_TRANSFERS = 1 << 27,   /* control goes elsewhere, or has just come from there */
};

/* Rough costs of computing one element of a result, in simple operations. */
enum { EDDY_UNIT_COST = 1, EDDY_DIVISION_COST = 4, EDDY_FUNCTION_COST = 20 };

/* Besides the rows of EDDY_SCALAR_OPS, whose array operands share one rank of at least 1:
   id, name, operands, attributes (-1: any number), results, cost, flags.

   Operands are a letter each, and `*` repeats the letter before it, zero or more times:
   a array, s scalar, e either, i int64 scalar, b bool scalar, l list, v anything.
   The rule of an op is eddy_infer_<name>, and its kernel is eddy_kernel_<name>.
   Axes are never negative. Indices wrap around once, as in Python, and are checked. */
#define EDDY_OPS(X)                                                                                \
  /* The attribute holds the scalar's bytes, as an eddy_slot does. */                              \
  X(CONST, const, "", 1, 1, 1, EDDY_TYPED | EDDY_SPECULATED)                                       \
  /* A read-only array in C order: the attributes are its shape, and the text its bytes. */        \
  X(DATA, data, "", -1, 1, 1, EDDY_TYPED)                                                          \
  /* As astype: floats are truncated; what does not fit is wrapped, never a trap. */               \
  X(CAST, cast, "e", 0, 1, 1, EDDY_EACH | EDDY_FRESH | EDDY_TYPED | EDDY_SPECULATED)               \
  /* (bool condition, if true, if false) */                                                        \
  X(SELECT, select, "eee", 0, 1, 1, EDDY_EACH | EDDY_FRESH | EDDY_SPECULATED)                      \
  /* Its operand, as far as anything but a gradient can tell. */                                   \
  X(STOP_GRADIENT, stop_gradient, "e", 0, 1, 0, EDDY_VIEW)                                         \
  /* [axis] */                                                                                     \
  X(SIZE, size, "a", 1, 1, 1, EDDY_SHAPE)                                                          \
  /* Whether two lists are one, or two arrays are the same view of the same memory. With [1],      \
     whether any two arrays' address ranges meet; with [2], whether the first is writeable. */     \
  X(SAME, same, "vv", -1, 1, 1, EDDY_SHAPE)                                                        \
  /* The element of a 0-d array. */                                                                \
  X(ITEM, item, "a", 0, 1, 1, 0)                                                                   \
  /* (x, index) [axis]: drops the axis. */                                                         \
  X(PICK, pick, "ai", 1, 1, 0, EDDY_VIEW)                                                          \
  /* (x, start, stop, step) [axis]: bounds wrap and clamp as in Python. */                         \
  X(SLICE, slice, "aiii", 1, 1, 0, EDDY_VIEW)                                                      \
  /* [axis]: adds an axis of size 1. */                                                            \
  X(EXPAND, expand, "a", 1, 1, 0, EDDY_VIEW)                                                       \
  /* [the source of each axis] */                                                                  \
  X(TRANSPOSE, transpose, "a", -1, 1, 0, EDDY_VIEW)                                                \
  /* (x, a size for each axis): read-only. */                                                      \
  X(BROADCAST, broadcast, "ai*", 0, 1, 0, EDDY_VIEW | EDDY_REPEATS)                                \
  /* The diagonal of the last two axes, as the last axis. */                                       \
  X(DIAGONAL, diagonal, "a", 0, 1, 0, EDDY_VIEW)                                                   \
  /* (x, width) [axis]: sliding windows along a new last axis; read-only. 0 <= width <= size. */   \
  X(WINDOW, window, "ai", 1, 1, 0, EDDY_VIEW | EDDY_REPEATS)                                       \
  /* (x, sizes, of which one may be -1) [dense]: a view where NumPy makes one, else a copy. With   \
     `dense`, as in ravel, only an array in C order is viewed. Unlike other views it may read. */  \
  X(RESHAPE, reshape, "ai*", 1, 1, 0, EDDY_VIEW)                                                   \
  /* (value, sizes) */                                                                             \
  X(FULL, full, "si*", 0, 1, 0, EDDY_FRESH | EDDY_GENERATES)                                       \
  /* (n): int64 0 to n - 1; empty if n is negative. */                                             \
  X(IOTA, iota, "i", 0, 1, 0, EDDY_FRESH | EDDY_GENERATES)                                         \
  X(COPY, copy, "a", 0, 1, 1, EDDY_FRESH)                                                          \
  /* (x, models of the same rank): a new copy of x in the memory order that NumPy gives a ufunc's  \
     result for those operands. The one exception to C order. */                                   \
  X(ORDER_LIKE, order_like, "aa*", 0, 1, 1, EDDY_FRESH | EDDY_KEEPS_ORDER)                         \
  /* (target, scalar or array of its rank): broadcasts; as in NumPy if the two overlap. */         \
  X(STORE, store, "ae", 0, 0, 1, EDDY_WRITES | EDDY_STORES)                                        \
  /* (target, value, bool mask), as store; it touches only where the mask holds. The operands do   \
     not overlap the target. */                                                                    \
  X(STORE_WHERE, store_where, "aea", 0, 0, 1, EDDY_WRITES | EDDY_STORES)                           \
  /* (x, int64 arrays of one rank): indexes the leading axes. The result's axes are those of the   \
     broadcast indices, then the rest of x. */                                                     \
  X(GATHER, gather, "aaa*", 0, 1, 2, EDDY_FRESH)                                                   \
  /* (x, value, indices as in gather) [an eddy_scalar_op that combines old and new, or -1]: stores \
     in order. The value is a scalar or broadcasts to what gather would give, in that rank.        \
     Indices are checked before any store, and operands may overlap x. */                          \
  X(SCATTER, scatter, "aeaa*", 1, 0, 1, EDDY_WRITES | EDDY_COMBINES)                               \
  /* The positions where a bool vector is true. */                                                 \
  X(NONZERO, nonzero, "a", 0, 1, 1, EDDY_FRESH | EDDY_GIVES_POSITIONS)                             \
  /* [eddy_scalar_op, a bit for each axis]: drops those axes; a scalar if none is left. */         \
  X(REDUCE, reduce, "a", 2, 1, 1, EDDY_FRESH | EDDY_COMBINES | EDDY_KEEPS_ORDER)                   \
  /* [maximum or minimum, axis]: the first such position, or that of the first NaN; as reduce. */  \
  X(ARGREDUCE, argreduce, "a", 2, 1, 1, EDDY_FRESH | EDDY_COMBINES | EDDY_GIVES_POSITIONS)         \
  /* [eddy_scalar_op, axis]: as ufunc.accumulate. */                                               \
  X(SCAN, scan, "a", 2, 1, 1, EDDY_FRESH | EDDY_COMBINES | EDDY_KEEPS_ORDER)                       \
  /* [axis] */                                                                                     \
  X(CONCAT, concat, "aa*", 1, 1, 1, EDDY_FRESH | EDDY_KEEPS_ORDER)                                 \
  /* Operands of one rank, at least 2; leading axes broadcast. Any dtype. */                       \
  X(MATMUL, matmul, "aa", 0, 1, 2, EDDY_FRESH)                                                     \
  /* (a, its zero points, b, its zero points): the int32 product of two int8 or uint8 arrays, each \
     less its zero points, in 16 bits. Those are int32: a scalar, or one for each row of a or      \
     column of b. It comes from a pass. */                                                         \
  X(BYTE_MATMUL, byte_matmul, "aeae", 0, 1, 2, EDDY_FRESH)                                         \
  /* The sum of image[n, c, p * stride + k * dilation - before] * filters[m, c, k] *               \
     features[n, m, p], over any number of spatial axes and with zeros around the image, is linear \
     in each array. These give its derivative in one, from the other two in that order:            \
     (array, array, `before` for each spatial axis, the spatial sizes of the result)               \
     [groups, strides, dilations]. They give the features, the image and the filters. */           \
  X(CONVOLUTION, convolution, "aai*", -1, 1, 2, EDDY_FRESH)                                        \
  X(CONVOLUTION_TRANSPOSED, convolution_transposed, "aai*", -1, 1, 2, EDDY_FRESH)                  \
  X(CONVOLUTION_FILTERS, convolution_filters, "aai*", -1, 1, 2, EDDY_FRESH)                        \
  /* A convolution, and then an eddy_epilogue_op for each further attribute, with the further      \
     operands. It comes from a pass. */                                                            \
  X(FUSED_CONVOLUTION, fused_convolution, "aae*", -1, 1, 2, EDDY_FRESH)                            \
  /* (a, x, y), a float matrix and vectors: a @ x and y @ a. Without y, the first result is y. */  \
  X(MATVECS, matvecs, "aaa*", 0, 2, 2, EDDY_FRESH)                                                 \
  /* (values, indices, pointers, x, the rows of the result) [by columns]: a sparse matrix in CSR   \
     or CSC form, times a matrix. Of floats or int64, with indices and pointers of int32 or int64. \
   */                                                                                              \
  X(SPARSE_MATMUL, sparse_matmul, "aaaai", 1, 1, 2, EDDY_FRESH)                                    \
  /* Along the last axis, stable, NaN last. */                                                     \
  X(SORT, sort, "a", 0, 1, 1, EDDY_FRESH)                                                          \
  /* (x, limit): as sort; gives only the first `limit` positions, none if it is negative. */       \
  X(ARGSORT, argsort, "ai", 0, 1, 1, EDDY_FRESH | EDDY_GIVES_POSITIONS)                            \
  /* (sorted vector, array of values) [right] */                                                   \
  X(SEARCHSORTED, searchsorted, "aa", 1, 1, 1, EDDY_FRESH)                                         \
  /* Linear algebra takes float matrices in the last two axes, and fails as numpy.linalg does.     \
     Two operands have one rank, and their leading axes broadcast. */                              \
  X(SOLVE, solve, "aa", 0, 1, 1, EDDY_FRESH | EDDY_LINALG)                                         \
  /* [lower] */                                                                                    \
  X(SOLVE_TRIANGULAR, solve_triangular, "aa", 1, 1, 1, EDDY_FRESH | EDDY_LINALG)                   \
  X(CHOLESKY, cholesky, "a", 0, 1, 1, EDDY_FRESH | EDDY_LINALG)                                    \
  /* Both factors in one matrix; as int32, the row that each row was swapped with; and the row of  \
     the operand that each row of their product is. A singular matrix is no error. */              \
  X(LU, lu, "a", 0, 3, 1, EDDY_FRESH | EDDY_LINALG)                                                \
  /* An array, 0-d for one matrix. */                                                              \
  X(DET, det, "a", 0, 1, 1, EDDY_FRESH | EDDY_LINALG)                                              \
  X(SLOGDET, slogdet, "a", 0, 2, 1, EDDY_FRESH | EDDY_LINALG)                                      \
  /* (x, its pseudo-inverse): a copy of the second, which a gradient takes as a function of the    \
     first. */                                                                                     \
  X(PINV, pinv, "aa", 0, 1, 1, EDDY_FRESH | EDDY_LINALG)                                           \
  /* [complete] */                                                                                 \
  X(QR, qr, "a", 1, 2, 1, EDDY_FRESH | EDDY_LINALG)                                                \
  /* Values and vectors, from the lower triangle. With an attribute, the vectors have the signs    \
     of LAPACK's dsyevr, as in SciPy, and not those of dsyevd. */                                  \
  X(EIGH, eigh, "a", -1, 2, 1, EDDY_FRESH | EDDY_LINALG)                                           \
  /* [full matrices]: u, s, vh. */                                                                 \
  X(SVD, svd, "a", 1, 3, 1, EDDY_FRESH | EDDY_LINALG)                                              \
  /* The values of eigh and of svd. Like matvecs, these come from a pass, and have no gradient. */ \
  X(EIGVALSH, eigvalsh, "a", -1, 1, 1, EDDY_FRESH | EDDY_LINALG)                                   \
  X(SVDVALS, svdvals, "a", 0, 1, 1, EDDY_FRESH | EDDY_LINALG)                                      \
  /* These take float64 alone. A complex array is given as pairs: with a last axis of size 2.      \
     [with vectors]: complex values and vectors of real matrices; without, there are no columns.   \
   */                                                                                              \
  X(EIG, eig, "a", 1, 2, 1, EDDY_FRESH)                                                            \
  /* As the ops without the prefix, for complex matrices. */                                       \
  X(COMPLEX_EIG, complex_eig, "a", 1, 2, 1, EDDY_FRESH)                                            \
  X(COMPLEX_EIGH, complex_eigh, "a", 0, 2, 1, EDDY_FRESH)                                          \
  X(COMPLEX_SLOGDET, complex_slogdet, "a", 0, 2, 1, EDDY_FRESH)                                    \
  X(COMPLEX_QR, complex_qr, "a", 1, 2, 1, EDDY_FRESH)                                              \
  X(COMPLEX_SVD, complex_svd, "a", 1, 3, 1, EDDY_FRESH)                                            \
  /* (floats, n) [axis, eddy_fft_kind, how often to divide by sqrt(n)]: the Fourier transform of   \
     length n. The operand is cut to fit, or padded with zeros. Complex arrays are pairs. */       \
  X(FFT, fft, "ai", 3, 1, 1, EDDY_FRESH)                                                           \
  /* (a state of runtime/random.h, count, parameters) [distribution]: a vector of draws. */        \
  X(RANDOM, random, "ais*", 1, 1, 1, EDDY_WRITES | EDDY_FRESH | EDDY_TYPED)                        \
  X(LIST_NEW, list_new, "", 0, 1, 1, EDDY_FRESH | EDDY_TYPED | EDDY_ON_LISTS)                      \
  X(LIST_LENGTH, list_length, "l", 0, 1, 1, EDDY_ON_LISTS)                                         \
  /* An attribute, if there is one, says that the index is in range, as on a gradient's tape. It   \
     is checked all the same, but a read that is not used may go. */                               \
  X(LIST_GET, list_get, "li", -1, 1, 1, EDDY_TAKES | EDDY_ON_LISTS)                                \
  /* An attribute says as much as it does of list_get. */                                          \
  X(LIST_SET, list_set, "liv", -1, 0, 1, EDDY_WRITES | EDDY_HOLDS | EDDY_ON_LISTS)                 \
  X(LIST_APPEND, list_append, "lv", 0, 0, 1, EDDY_WRITES | EDDY_HOLDS | EDDY_ON_LISTS)             \
  /* The index clamps, as in Python. Constant time at either end. */                               \
  X(LIST_INSERT, list_insert, "liv", 0, 0, 1, EDDY_WRITES | EDDY_HOLDS | EDDY_ON_LISTS)            \
  /* Constant time at either end. */                                                               \
  X(LIST_POP, list_pop, "li", 0, 1, 1, EDDY_WRITES | EDDY_TAKES | EDDY_ON_LISTS)                   \
  /* Appends the elements of an array, in C order, to a list of scalars of its dtype. */           \
  X(LIST_EXTEND, list_extend, "la", 0, 0, 1, EDDY_WRITES | EDDY_ON_LISTS)                          \
  /* A list of scalars as a vector. */                                                             \
  X(LIST_COPY, list_copy, "l", 0, 1, 1, EDDY_FRESH | EDDY_ON_LISTS)                                \
  /* As list_copy, but takes the list's memory and leaves it empty. */                             \
  X(LIST_DRAIN, list_drain, "l", 0, 1, 1, EDDY_WRITES | EDDY_FRESH | EDDY_ON_LISTS)                \
  /* [axis, stack]: concatenates or stacks a list of arrays; ValueError if it is empty. */         \
  X(LIST_JOIN, list_join, "l", 2, 1, 1, EDDY_FRESH | EDDY_ON_LISTS)                                \
  /* (condition, values): raises unless it holds. The text is the names of the exception's class   \
     and bases, separated by spaces, then a colon and a str.format template for the values. */     \
  X(CHECK, check, "bv*", -1, 0, 1, 0)                                                              \
  /* [mode]: starts a handler. The text is names of classes, separated by spaces. It gives the     \
     position of the first that the failure has, and its message and origin as vectors of bytes;   \
     or it fails with that failure. */                                                             \
  X(CATCH, catch, "", 1, 3, 1, EDDY_TRANSFERS)                                                     \
  /* (message, origin): fails as before. */                                                        \
  X(RAISE, raise, "aa", 0, 0, 1, EDDY_TRANSFERS)                                                   \
  /* (function, arguments). Its results are given, and are what the function yields. With an       \
     attribute it is *shared*: the first two arguments are a range, and the one result is true.    \
     Threads may then make a call for each number in the range; if one fails, the result is false. \
   */                                                                                              \
  X(CALL, call, "iv*", -1, 0, 1, EDDY_TRANSFERS)                                                   \
  /* A warning or a line of a log. The text is a heading such as UserWarning, perhaps a space and  \
     a name that the host knows it by, and then a colon and a template as for print. */            \
  X(REPORT, report, "v*", -1, 0, 1, EDDY_OUTPUT)                                                   \
  /* (any array, values) [k]: the k-th result of the host's function that the text names, which is \
     called if k is 0. The host may keep and change the arrays that it is given or gives, and the  \
     program's arguments; operand 0 stands for all of those. */                                    \
  X(CALLBACK, callback, "av*", -1, 1, 1, EDDY_WRITES | EDDY_OUTPUT | EDDY_TYPED)                   \
  /* The text is a str.format template for the values. These four ops may have further attributes, \
     which runtime/stored.h describes. */                                                          \
  X(PRINT, print, "v*", -1, 0, 1, EDDY_OUTPUT)

/* id, name, operands, flags. These have one result, and no kernel: src/legalize removes them. */
#define EDDY_COMPLEX_OPS(X)                                                                        \
  X(REAL, real, "e", EDDY_VIEW)                                                                    \
  X(IMAG, imag, "e", EDDY_VIEW)                                                                    \
  /* (real part, imaginary part), of one type and shape. */                                        \
  X(COMPLEX, complex, "ee", EDDY_FRESH)                                                            \
  /* A complex array or list as it is stored (runtime/stored.h), and the reverse. */               \
  X(AS_PARTS, as_parts, "v", EDDY_VIEW)                                                            \
  X(AS_COMPLEX, as_complex, "v", EDDY_VIEW)

/* id, name, operands, attributes. Results are what the blocks yield. */
#define EDDY_CONTROL_OPS(X)                                                                        \
  /* (most trips, whether to start, first values of what is carried). The block takes (trips done, \
     carried values) and yields (whether to go on, carried values). */                             \
  X(WHILE, while, "ibv*", 0)                                                                       \
  /* (condition): runs the case, block 0, if it holds, and else the default, block 1. Attributes   \
     mark a checkpoint or a custom rule for gradients: see ir/access.h. */                         \
  X(SWITCH, switch, "b", -1)                                                                       \
  /* Runs the body, block 0, and if that fails the handler, block 1, which starts with a `catch`.  \
     An attribute says that a body which fails has changed nothing. */                             \
  X(TRY, try, "", -1)                                                                              \
  /* Runs nothing, and gives a handle for `call`. The block takes (that handle, the arguments),    \
     and sees what is defined before it like any other. The text is a name, for people. */         \
  X(FUNCTION, function, "", 0)

/* An eddy_scalar_op is also an eddy_op. */
#define EDDY_AS_ENUM(id, ...) EDDY_OP_##id,
typedef enum {
  EDDY_SCALAR_OPS(EDDY_AS_ENUM) EDDY_OPS(EDDY_AS_ENUM) EDDY_COMPLEX_OPS(EDDY_AS_ENUM)
      EDDY_CONTROL_OPS(EDDY_AS_ENUM) EDDY_OP_COUNT
} eddy_op;
#undef EDDY_AS_ENUM

typedef struct {
  const char *name, *operands;
  int attr_count, result_count;
  int cost; /* eddy_cost_of refines it for a node */
  unsigned flags;
  unsigned domain; /* of a scalar op: a bit for each dtype */
  bool gives_bool; /* of a scalar op */
  eddy_kernel *kernel;
} eddy_op_info;

extern const eddy_op_info eddy_ops[EDDY_OP_COUNT];

static inline bool eddy_is_scalar_op(int64_t op) { return op >= 0 && op < EDDY_SCALAR_OP_COUNT; }

static inline bool eddy_op_has_flag(eddy_op op, unsigned flags) {
  return eddy_ops[op].flags & flags;
}

static inline int eddy_block_count_of(eddy_op op) {
  return op == EDDY_OP_SWITCH || op == EDDY_OP_TRY ? 2 : eddy_op_has_flag(op, EDDY_BLOCKS);
}

static inline const char *eddy_second_block_name(eddy_op op) {
  return op == EDDY_OP_TRY ? "handler" : "default";
}

/* EDDY_OP_COUNT if there is none of that name. */
eddy_op eddy_op_named(const char *name, size_t size);

/* The letter of an op's operand pattern that stands for operand `index`; 0 if there is none. */
char eddy_operand_letter(eddy_op op, int index);

#endif
