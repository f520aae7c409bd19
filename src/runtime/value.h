/* What a running program holds: scalars, strided views of counted buffers, and counted lists.
   Generated code includes this file, so it needs only the compiler's own headers. */
#ifndef EDDY_RUNTIME_VALUE_H
#define EDDY_RUNTIME_VALUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* id, suffix, C type, NumPy's name, NumPy's kind */
#define EDDY_DTYPES(X)                                                                             \
  X(BOOL, b8, uint8_t, "bool", 'b') /* 0 or 1; a byte, because compilers vectorise those */        \
  X(I8, i8, int8_t, "int8", 'i')                                                                   \
  X(U8, u8, uint8_t, "uint8", 'u')                                                                 \
  X(I16, i16, int16_t, "int16", 'i')                                                               \
  X(U16, u16, uint16_t, "uint16", 'u')                                                             \
  X(I32, i32, int32_t, "int32", 'i')                                                               \
  X(U32, u32, uint32_t, "uint32", 'u')                                                             \
  X(I64, i64, int64_t, "int64", 'i')                                                               \
  X(U64, u64, uint64_t, "uint64", 'u')                                                             \
  X(F32, f32, float, "float32", 'f')                                                               \
  X(F64, f64, double, "float64", 'f')

/* No kernel computes with these: src/legalize emulates them with the others. */
#define EDDY_EMULATED_DTYPES(X)                                                                    \
  X(F16, f16, 2, "eddy_float16", "float16", 'f')                                                   \
  X(C64, c64, 8, "eddy_complex64", "complex64", 'c')                                               \
  X(C128, c128, 16, "eddy_complex128", "complex128", 'c')

#define EDDY_AS_ENUM(id, ...) EDDY_##id,
typedef enum {
  EDDY_DTYPES(EDDY_AS_ENUM) EDDY_EMULATED_DTYPES(EDDY_AS_ENUM) EDDY_DTYPE_COUNT,
  EDDY_MACHINE_DTYPE_COUNT = EDDY_F16
} eddy_dtype;
#undef EDDY_AS_ENUM

typedef struct {
  const char *suffix, *c_type, *name;
  char kind;
  uint8_t size;
} eddy_dtype_info;

extern const eddy_dtype_info eddy_dtypes[EDDY_DTYPE_COUNT];

enum { EDDY_MAX_RANK = 16, EDDY_MAX_LIST_DEPTH = 16 };

typedef enum {
  EDDY_NUMBER, /* Python's bool, int, float or complex, weakly typed */
  EDDY_SCALAR, /* a NumPy scalar */
  EDDY_ARRAY,
} eddy_kind;

/* With a `depth`, a list (of lists...) whose innermost items have the kind, dtype and rank. */
typedef struct {
  uint8_t kind, dtype, rank, depth;
} eddy_type;

static inline bool eddy_is_list(eddy_type type) { return type.depth > 0; }
static inline bool eddy_is_array(eddy_type type) { return !type.depth && type.kind == EDDY_ARRAY; }
static inline bool eddy_is_scalar(eddy_type type) { return !type.depth && type.kind != EDDY_ARRAY; }

static inline bool eddy_is_emulated(eddy_type type) {
  return type.dtype >= EDDY_MACHINE_DTYPE_COUNT;
}
static inline bool eddy_is_complex(eddy_type type) { return type.dtype >= EDDY_C64; }

/* Of the parts of a complex dtype; any other is its own. */
static inline eddy_dtype eddy_part_dtype(eddy_dtype dtype) {
  return dtype == EDDY_C64 ? EDDY_F32 : dtype == EDDY_C128 ? EDDY_F64 : dtype;
}

/* The least complex dtype that holds a float dtype. */
static inline eddy_dtype eddy_complex_dtype(eddy_dtype part) {
  return part == EDDY_F32 || part == EDDY_F16 ? EDDY_C64 : EDDY_C128;
}

static inline eddy_type eddy_item_type(eddy_type list) {
  list.depth--;
  return list;
}

/* Counted memory. It belongs to one run, which frees whatever is left when it ends, so a failing
   kernel cleans nothing up. Counts are not atomic. */
typedef struct eddy_buffer {
  int64_t references;
  void *data; /* aligned to 64 bytes */
  size_t capacity;
  struct eddy_buffer *previous, *next; /* among the run's buffers */
  struct eddy_buffer *next_free;
} eddy_buffer;

typedef struct {
  int64_t size, stride; /* in elements; the stride of an axis of size 0 or 1 means nothing */
} eddy_dim;

/* Only the first `rank` dims exist: eddy_array_bytes says how much to copy. */
typedef struct {
  eddy_buffer *buffer; /* NULL for memory that outlives the use: arguments, constants, the stack */
  void *data;          /* the first element, aligned for the dtype */
  uint8_t dtype, rank;
  bool read_only;
  eddy_dim dims[EDDY_MAX_RANK];
} eddy_array;

static inline size_t eddy_array_bytes(int rank) {
  return offsetof(eddy_array, dims) + (size_t)rank * sizeof(eddy_dim);
}

/* Items are packed, `item_bytes` apart: scalars in their C type, arrays cut to eddy_array_bytes,
   lists as pointers. Each holds a reference. */
typedef struct eddy_list {
  eddy_buffer *buffer; /* holds this struct, and counts its references */
  eddy_buffer *storage;
  char *items;          /* in `storage`; it moves as items come and go at the front */
  int64_t length, room; /* `room` items fit from `items` on */
  int64_t item_bytes;
  eddy_type item;
} eddy_list;

/* One value of any type. A scalar sits in the member of its dtype. */
#define EDDY_AS_MEMBER(id, suffix, type, ...) type suffix;
typedef union {
  EDDY_DTYPES(EDDY_AS_MEMBER)
  uint16_t f16;
  float c64[2];
  double c128[2];
  uint64_t words[2]; /* the bits of any scalar */
  eddy_array array;
  eddy_list *list;
} eddy_slot;
#undef EDDY_AS_MEMBER

#endif
