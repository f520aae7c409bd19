/* What goes into and comes out of a program. libeddy and every program made by `eddy build` share
   these types, so the result of one can be the argument of another. */
#ifndef EDDY_DATA_H
#define EDDY_DATA_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
  EDDY_DTYPE_BOOL, /* a byte that is 0 or 1 */
  EDDY_DTYPE_INT8,
  EDDY_DTYPE_UINT8,
  EDDY_DTYPE_INT16,
  EDDY_DTYPE_UINT16,
  EDDY_DTYPE_INT32,
  EDDY_DTYPE_UINT32,
  EDDY_DTYPE_INT64,
  EDDY_DTYPE_UINT64,
  EDDY_DTYPE_FLOAT32,
  EDDY_DTYPE_FLOAT64,
  EDDY_DTYPE_FLOAT16,
  EDDY_DTYPE_COMPLEX64,
  EDDY_DTYPE_COMPLEX128
} eddy_element_type;

typedef uint16_t eddy_float16; /* the bits of an IEEE binary16 */

/* These are laid out as C's and C++'s own complex types are. */
typedef struct {
  float re, im;
} eddy_complex64;

typedef struct {
  double re, im;
} eddy_complex128;

/* An array, a scalar (rank 0) or a list; leave what you do not use zero. A list of scalars travels
   as a vector. Any other list has `items`, or as an argument may be an array with one more axis. */
typedef struct eddy_tensor {
  eddy_element_type dtype;
  int rank;
  void *data;
  const int64_t *shape;
  const int64_t *strides; /* in elements; NULL for C order, which every result has */
  int64_t length;
  const struct eddy_tensor *items; /* not NULL for a list, even an empty one */
} eddy_tensor;

/* Owns its values, which never point into the arguments or into the program. */
typedef struct {
  int count;
  const eddy_tensor *values;
} eddy_results;

/* A function that can fail returns NULL, or one of these for the caller to free. */
typedef struct {
  const char *kind; /* the exception that Python would raise, such as "IndexError" */
  const char *message;
  const char *file; /* of the program's source, or NULL */
  int line;
} eddy_fault;

/* Any member may be zero. */
typedef struct {
  size_t memory_bytes; /* a run that needs more for its arrays and lists is a MemoryError */
  /* Asked now and then, on the calling thread. Anything but 0 is a KeyboardInterrupt. */
  int (*cancelled)(void *context);
  void *context;
} eddy_limits;

#endif
