/* The IR: structured SSA. A module is one block, whose arguments are the program's parameters and
   whose yields are its results. Loops, switches, tries and functions own further blocks, which see
   every value defined before them in their ancestors. Everything lives in the module's arena, so
   whatever allocates here runs under EDDY_PROTECT. */
#ifndef EDDY_IR_IR_H
#define EDDY_IR_IR_H

#include "base/arena.h"
#include "ir/ops.h"

/* How deep blocks may nest. Passes recurse this deep. */
enum { EDDY_MAX_NESTING = 512 };

typedef struct eddy_module eddy_module;
typedef struct eddy_block eddy_block;
typedef struct eddy_node eddy_node;

/* A constant if it is not negative, else a symbol. Equal symbols are equal sizes. */
typedef int64_t eddy_size;

typedef struct eddy_value {
  eddy_type type;
  int id;          /* below the module's value_count, for side tables */
  eddy_node *node; /* NULL for a block's argument */
  eddy_block *block;
  const char *name;           /* of a parameter, for people; may be NULL */
  struct eddy_value *forward; /* set by eddy_replace */

  /* Inferred facts. For a list, they describe its innermost arrays. */
  eddy_size *sizes; /* one for each axis; for a scalar, one: its own value as a size */
  bool dense;       /* certainly in C order, without gaps */
} eddy_value;

struct eddy_node {
  eddy_op op;
  int operand_count, result_count, attr_count, block_count;
  eddy_value **operands, **results;
  int64_t *attrs;
  const char *text; /* followed by a zero byte; NULL if there is none */
  size_t text_size;
  eddy_block *blocks[2];
  eddy_loc loc;
  bool may_fail; /* inferred: it holds a check that is not proved, so it stays even if unused */
  eddy_block *block;
  eddy_node *previous, *next;
};

struct eddy_block {
  eddy_module *module;
  eddy_block *parent;
  eddy_node *owner; /* NULL for the body, and while the block is being built */
  int depth, argument_count, yield_count;
  eddy_value **arguments, **yields;
  eddy_node *first, *last;
};

/* A parameter whose argument the program carries with it: weights, or state between calls. */
typedef struct {
  eddy_slot value; /* a scalar, or an array in C order in the module's arena */
  int update;      /* the result that is its value at the next call, or -1 */
} eddy_capture;

struct eddy_module {
  eddy_arena arena;
  eddy_arena scratch; /* for one pass at a time */
  eddy_block *body;
  int value_count;
  eddy_capture *captures; /* the last parameters, in order */
  int capture_count;
  const char *interface;  /* how Python nests the parameters and results; opaque here; or NULL */
  bool arguments_overlap; /* whether array arguments may share memory; true unless known */
  const char **files;     /* so that a file name is stored once */
  int file_count;
  struct eddy_inspection *inspection; /* usually NULL; clones share it */
  void *contents; /* of the file that it was loaded from, where its captured arrays lie; or NULL */
};

/* What to build. Nothing in it is kept. */
typedef struct {
  eddy_op op;
  eddy_value *const *operands;
  int operand_count;
  const int64_t *attrs;
  int attr_count;
  const char *text;
  size_t text_size;
  eddy_type type; /* of the result, for an EDDY_TYPED op */
} eddy_spec;

/* Safe against erasing the node in hand. */
#define EDDY_EACH_NODE(node, block)                                                                \
  for (eddy_node *node = (block)->first, *after_##node; node && (after_##node = node->next, true); \
       node = after_##node)

static inline eddy_type eddy_number_type(eddy_dtype dtype) {
  return (eddy_type){EDDY_NUMBER, (uint8_t)dtype, 0, 0};
}

static inline eddy_type eddy_scalar_type(eddy_dtype dtype) {
  return (eddy_type){EDDY_SCALAR, (uint8_t)dtype, 0, 0};
}

static inline eddy_type eddy_array_type(eddy_dtype dtype, int rank) {
  return (eddy_type){EDDY_ARRAY, (uint8_t)dtype, (uint8_t)rank, 0};
}

static inline eddy_type eddy_list_type(eddy_type item) {
  item.depth++;
  return item;
}

static inline bool eddy_same_type(eddy_type a, eddy_type b) {
  return a.kind == b.kind && a.dtype == b.dtype && a.rank == b.rank && a.depth == b.depth;
}

static inline bool eddy_is_float(eddy_type type) { return eddy_dtypes[type.dtype].kind == 'f'; }

static inline bool eddy_has_flag(const eddy_node *node, unsigned flags) {
  return eddy_op_has_flag(node->op, flags);
}

bool eddy_type_is_valid(eddy_type type);

/* The symbol that stands for this axis of this value, and claims nothing. */
static inline eddy_size eddy_own_size(const eddy_value *value, int axis) {
  return -1 - ((eddy_size)value->id * EDDY_MAX_RANK + axis);
}

/* How many `sizes` a type has. */
static inline int eddy_size_count(eddy_type type) { return eddy_is_scalar(type) ? 1 : type.rank; }

/* Also forgets the value's facts. */
void eddy_set_type(eddy_module *module, eddy_value *value, eddy_type type);
/* Takes the constants among `sizes`, and the value's own symbols for the rest. */
void eddy_copy_constant_sizes(eddy_value *value, const eddy_size *sizes);

/* NULL without memory. These two need no protection. */
eddy_module *eddy_module_create(void);
void eddy_module_destroy(eddy_module *module);

/* The module's own copy of a location. */
eddy_loc eddy_module_loc(eddy_module *module, const char *file, int line);

eddy_block *eddy_block_create(eddy_block *parent);
eddy_value *eddy_block_add_argument(eddy_block *block, eddy_type type);
void eddy_block_add_yield(eddy_block *block, eddy_value *value);
static inline void eddy_block_add_yields(eddy_block *block, eddy_value *const *values, int count) {
  for (int i = 0; i < count; i++) eddy_block_add_yield(block, values[i]);
}

/* An unchecked node in no block, with the results that the op table gives it. The builder is the
   usual way to make one. */
eddy_node *eddy_node_create(eddy_module *module, const eddy_spec *spec, eddy_loc loc);
void eddy_node_add_operand(eddy_module *module, eddy_node *node, eddy_value *operand);
eddy_value *eddy_node_add_result(eddy_module *module, eddy_node *node, eddy_type type);
void eddy_node_add_block(eddy_node *node, eddy_block *block);
/* At the end of the block if `before` is NULL. */
void eddy_node_insert(eddy_node *node, eddy_block *block, eddy_node *before);
void eddy_node_unlink(eddy_node *node);

/* There are no use lists: a replacement takes effect where eddy_resolve or eddy_resolve_block
 * looks. */
static inline void eddy_replace(eddy_value *value, eddy_value *with) { value->forward = with; }

static inline eddy_value *eddy_resolve(eddy_value *value) {
  while (value->forward) value = value->forward;
  return value;
}

void eddy_resolve_block(eddy_block *block);

/* The depth of the deepest block within this one, or its own. */
int eddy_deepest_in(const eddy_block *block);

/* Whether `inner` is `outer` or lies within it. */
bool eddy_block_contains(const eddy_block *outer, const eddy_block *inner);

static inline bool eddy_is_op(const eddy_value *value, eddy_op op) {
  return value->node && value->node->op == op;
}

/* Whether the value is an integer or bool constant that int64 holds. */
bool eddy_constant_int(const eddy_value *value, int64_t *out_int);
static inline bool eddy_is_int(const eddy_value *value, int64_t wanted) {
  int64_t known;
  return eddy_constant_int(value, &known) && known == wanted;
}
/* Whether the value is a constant of any dtype. */
bool eddy_constant_double(const eddy_value *value, double *out_double);
/* An array's number of elements, or -1 if that is not a constant. */
int64_t eddy_constant_count(const eddy_value *array);
/* Whether two arrays certainly have one shape. */
bool eddy_same_sizes(const eddy_value *a, const eddy_value *b);

/* The bytes of an array in C order. */
size_t eddy_dense_bytes(const eddy_array *array);

/* What a kernel needs to know of a node. It points into the node and `arena`. */
eddy_site eddy_node_site(const eddy_node *node, eddy_arena *arena);

#endif
