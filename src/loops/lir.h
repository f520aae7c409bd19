/* The loop IR: structured imperative code over scalars and pointers, between the array IR and C.

   Expressions are immutable trees, whose constructors fold constants. Statements are lists that
   own further lists. Lowering appends to the open list; a pass rebuilds what it changes in the same
   way. All of it lives in one arena, so it runs under EDDY_PROTECT. */
#ifndef EDDY_LOOPS_LIR_H
#define EDDY_LOOPS_LIR_H

#include "ir/ir.h"
#include "loops/intrinsics.h"

/* ---- Types and variables ---- */

typedef enum {
  EDDY_LIR_NOTHING,
  EDDY_LIR_VALUE,   /* of a dtype; sizes and indices are int64, and conditions bool */
  EDDY_LIR_POINTER, /* to values of a dtype */
  EDDY_LIR_BUFFER,  /* these five are pointers to the runtime's structs */
  EDDY_LIR_LIST,
  EDDY_LIR_ARRAY,
  EDDY_LIR_RUN,
  EDDY_LIR_ADDRESS, /* of a slot, or of an item of a list */
} eddy_lir_kind;

typedef struct {
  uint8_t kind, dtype;
} eddy_lir_type;

static inline eddy_lir_type eddy_value_of(eddy_dtype dtype) {
  return (eddy_lir_type){EDDY_LIR_VALUE, (uint8_t)dtype};
}

static inline eddy_lir_type eddy_pointer_to(eddy_dtype dtype) {
  return (eddy_lir_type){EDDY_LIR_POINTER, (uint8_t)dtype};
}

static inline eddy_lir_type eddy_handle_of(eddy_lir_kind kind) {
  return (eddy_lir_type){(uint8_t)kind, 0};
}

static inline bool eddy_same_lir_type(eddy_lir_type a, eddy_lir_type b) {
  return a.kind == b.kind && a.dtype == b.dtype;
}

typedef const struct eddy_expr_node *eddy_expr;

typedef enum { EDDY_VAR_LET, EDDY_VAR_MUTABLE, EDDY_VAR_COUNTER, EDDY_VAR_MEMORY } eddy_var_role;

typedef struct {
  int id;     /* below the unit's var_count, for side tables */
  int number; /* within its function, for people */
  eddy_lir_type type;
  eddy_var_role role;
  eddy_expr value;  /* of a let */
  int64_t cell;     /* its offset among the cells, if sections share it; else 0 */
  bool is_in_cells; /* it is not the pointer that lies there, but the elements */
} eddy_var;

/* ---- Expressions ---- */

/* C's operators on indices, conditions, pointers and wide sums: id, symbol, operands, whether it
   gives a condition. */
#define EDDY_OPERATORS(X)                                                                          \
  X(PLUS, "+", 2, false)                                                                           \
  X(MINUS, "-", 2, false)                                                                          \
  X(TIMES, "*", 2, false)                                                                          \
  X(OVER, "/", 2, false)                                                                           \
  X(MODULO, "%", 2, false)                                                                         \
  X(BIT_AND, "&", 2, false)                                                                        \
  X(BIT_OR, "|", 2, false)                                                                         \
  X(BIT_NOT, "~", 1, false)                                                                        \
  X(EQUALS, "==", 2, true)                                                                         \
  X(DIFFERS, "!=", 2, true)                                                                        \
  X(IS_BELOW, "<", 2, true)                                                                        \
  X(IS_AT_MOST, "<=", 2, true)                                                                     \
  X(AND, "&&", 2, true)                                                                            \
  X(OR, "||", 2, true)                                                                             \
  X(NOT, "!", 1, true)

#define EDDY_AS_ENUM(id, ...) EDDY_##id,
typedef enum { EDDY_OPERATORS(EDDY_AS_ENUM) } eddy_operator;
#undef EDDY_AS_ENUM

typedef struct {
  const char *symbol;
  int operand_count;
  bool gives_condition;
} eddy_operator_info;

extern const eddy_operator_info eddy_operators[];

/* Which definition of a scalar op is meant. */
typedef enum {
  EDDY_PLAIN_FORM,   /* runtime/scalar.h */
  EDDY_LANE_FORM,    /* runtime/powers.h and angles.h */
  EDDY_RUNNING_FORM, /* runtime/lanes.h: the first operand is an accumulator */
  EDDY_FOLD_FORM,    /* runtime/lanes.h: (lanes, count) */
  EDDY_SINGLE_FORM,  /* runtime/generated.h: for code that is not vectorised */
  EDDY_NEAR_FORM,    /* runtime/angles.h: for an angle that is not far */
} eddy_form;

/* What may change the element that a load reads, within the nest around it. */
typedef enum {
  EDDY_LOAD_VOLATILE, /* anything */
  EDDY_LOAD_IN_STEP,  /* a store in the same trip, so nothing if its index is invariant */
  EDDY_LOAD_CONSTANT, /* nothing */
} eddy_load_kind;

typedef enum {
  EDDY_EXPR_INT,       /* `value`; it stands for any type, and 0 for a null pointer */
  EDDY_EXPR_LITERAL,   /* `value` holds the bytes of a float or a uint64 */
  EDDY_EXPR_VAR,       /* `var` */
  EDDY_EXPR_OPERATOR,  /* `code` is an eddy_operator */
  EDDY_EXPR_SCALAR,    /* `code` is an eddy_op, on `dtype`, and `value` its eddy_form */
  EDDY_EXPR_CAST,      /* as astype, from `dtype` */
  EDDY_EXPR_SELECT,    /* (condition, if true, if false) */
  EDDY_EXPR_LOAD,      /* (pointer, index); `code` is an eddy_load_kind */
  EDDY_EXPR_INTRINSIC, /* `code` is an eddy_intrinsic, for `dtype` */
  EDDY_EXPR_VERSIONED, /* (where the guards of the versioned block hold, where they may not) */
  EDDY_EXPR_TUPLE,     /* the items of a table, or the arguments of a call */
} eddy_expr_kind;

struct eddy_expr_node {
  eddy_expr_kind kind;
  eddy_lir_type type;
  eddy_dtype dtype;
  int code, count;
  int64_t value;
  const eddy_var *var;
  const eddy_expr *operands;
  uint64_t hash;
  int weight; /* its number of nodes */

  /* What lowering knows of a size or a stride. They play no part in equality. */
  eddy_size symbol;   /* 0 if it has none */
  bool is_likely_one; /* the size of x[i : i + 1]; the last stride where a layout is not known */
};

/* ---- Statements ---- */

typedef struct eddy_stmt eddy_stmt;
typedef struct eddy_function eddy_function;

typedef struct {
  eddy_stmt *first, *last;
} eddy_stmts;

typedef enum {
  EDDY_STMT_LET,      /* `var` is `value`: for good, or to begin with if it is mutable */
  EDDY_STMT_ALLOCATE, /* `var` points to `value` elements on the stack */
  EDDY_STMT_TABLE,    /* `var` points to the constants of the tuple `value` */
  EDDY_STMT_ASSIGN,   /* to a mutable variable, or to a load: a store */
  EDDY_STMT_DO,       /* evaluates `value` for its effect */
  EDDY_STMT_CHECK,    /* the entry fails with `problem` at `site` unless it holds */
  EDDY_STMT_IF,
  EDDY_STMT_FOR,    /* `var` counts */
  EDDY_STMT_REPEAT, /* until a break */
  EDDY_STMT_BREAK,
  EDDY_STMT_CONTINUE,
  EDDY_STMT_TRY,     /* an attempt or a poll that fails in `body` goes on in `orelse` */
  EDDY_STMT_ATTEMPT, /* if the status `value` is a failure, `body` cleans up, and it is passed on */
  EDDY_STMT_ROUTINE, /* a function of the user's, numbered `value`; these start the entry */

  /* The passes remove these four. */
  EDDY_STMT_VERSIONED, /* a block that is specialised for where its guards hold */
  EDDY_STMT_GUARD,     /* `value` is one of those, and can be evaluated in front of the block */
  EDDY_STMT_TRIPS,     /* a loop of the user's: as `for`, but it has to let the host poll */
  EDDY_STMT_NEST,      /* loops that neither fail nor leave, and assign to no outer variable */

  EDDY_STMT_CALL,    /* of the function that a nest has become */
  EDDY_STMT_CELLS,   /* `value` bytes, in which the sections of this function share variables */
  EDDY_STMT_SECTION, /* a part of a long function, numbered `value`, that is compiled apart */
} eddy_stmt_kind;

enum { EDDY_STMT_OPERANDS = 5 };

struct eddy_stmt {
  eddy_stmt_kind kind;
  eddy_stmt *next;
  const eddy_var *var;
  union {
    eddy_expr operands[EDDY_STMT_OPERANDS]; /* those that it lacks are NULL */
    eddy_expr value;
    struct {
      eddy_expr target, value;
    } assign;
    struct {
      eddy_expr holds, a, b; /* the last two are for the message */
    } check;
    struct {
      eddy_expr begin, end, step, is_vector;
      eddy_expr gathered; /* a variable that the lanes of a vector loop `|` into; may be NULL */
    } loop;
    struct {
      eddy_expr limit, work, is_brief; /* `work` is one trip's; a brief loop polls at its end */
    } trips;
    struct {
      eddy_expr is_outlined, arguments; /* the first for a nest, the second for a call */
      /* Threads share `pieces` if `is_large` holds, and count themselves in `parts`. Or NULL. */
      eddy_expr pieces, is_large, parts;
    } task;
  };
  eddy_stmts body, orelse;
  const eddy_function *callee;
  int site;
  eddy_problem problem;
  bool is_rare;    /* of an if */
  bool is_aligned; /* of an allocation: to the widest vector */
  int line;        /* of the user's loop or branch; 0 if it is not to be named */
};

/* An eddy_task. Its parameters are the first variables, by number. */
struct eddy_function {
  int number, parameter_count;
  const eddy_var **parameters;
  eddy_stmts body;
  eddy_function *next;
};

/* ---- A whole program, and its builder ---- */

typedef struct {
  eddy_arena *arena;
  eddy_stmts entry;
  eddy_function *functions; /* each before its callers */
  int var_count, slot_count;
  const eddy_node **sites; /* the entry wants the eddy_node_site of each, in this order */
  bool *calls_kernel;      /* for each of them, whether the code calls its kernel */
  int site_count;
  bool has_element_loops; /* the user's own, which the C compiler may vectorise */
  /* To save the C compiler time, a long program's entry is kept simple, and its nests are shared
     even where their constants differ. */
  bool is_long;
  bool is_eager; /* for tests: any program counts as long, and its sections are short */

  eddy_stmts **open; /* the lists being built, the innermost last */
  int depth;
} eddy_lir;

#define EDDY_EACH_STMT(stmt, list)                                                                 \
  for (eddy_stmt *stmt = (list)->first, *after_##stmt; stmt && (after_##stmt = stmt->next, true);  \
       stmt = after_##stmt)

/* ---- expr.c ---- */

eddy_expr eddy_int(eddy_lir *lir, int64_t value);
eddy_expr eddy_literal(eddy_lir *lir, eddy_dtype dtype, const void *value);
eddy_expr eddy_use(eddy_lir *lir, const eddy_var *var);
/* `b` is NULL for an operator of one operand. */
eddy_expr eddy_operate(eddy_lir *lir, eddy_operator code, eddy_expr a, eddy_expr b);
eddy_expr eddy_scalar(eddy_lir *lir, eddy_op op, eddy_form form, eddy_dtype dtype, eddy_expr a,
                      eddy_expr b);
/* With as many operands as the op takes. */
eddy_expr eddy_scalar_of(eddy_lir *lir, eddy_op op, eddy_form form, eddy_dtype dtype,
                         const eddy_expr *operands, int count);
eddy_expr eddy_cast(eddy_lir *lir, eddy_dtype to, eddy_dtype from, eddy_expr a);
eddy_expr eddy_select(eddy_lir *lir, eddy_lir_type type, eddy_expr condition, eddy_expr a,
                      eddy_expr b);
eddy_expr eddy_load(eddy_lir *lir, eddy_expr pointer, eddy_expr index, eddy_load_kind kind);
eddy_expr eddy_intrinsic_of(eddy_lir *lir, eddy_intrinsic intrinsic, eddy_dtype dtype,
                            const eddy_expr *operands);
eddy_expr eddy_versioned(eddy_lir *lir, eddy_expr guarded, eddy_expr general);
eddy_expr eddy_tuple(eddy_lir *lir, const eddy_expr *items, int count);
/* The same node over other operands, folded again. */
eddy_expr eddy_rebuild(eddy_lir *lir, eddy_expr like, const eddy_expr *operands);
eddy_expr eddy_annotate(eddy_lir *lir, eddy_expr size, eddy_size symbol, bool is_likely_one);

/* An intrinsic for a dtype, and one that needs none. */
#define EDDY_TYPED_CALL(lir, id, dtype, ...)                                                       \
  eddy_intrinsic_of(lir, EDDY_IN_##id, dtype, (eddy_expr[]){__VA_ARGS__})
#define EDDY_CALL_OF(lir, id, ...) EDDY_TYPED_CALL(lir, id, EDDY_I64, __VA_ARGS__)

static inline eddy_expr eddy_plus(eddy_lir *lir, eddy_expr a, eddy_expr b) {
  return eddy_operate(lir, EDDY_PLUS, a, b);
}

static inline eddy_expr eddy_minus(eddy_lir *lir, eddy_expr a, eddy_expr b) {
  return eddy_operate(lir, EDDY_MINUS, a, b);
}

static inline eddy_expr eddy_multiply(eddy_lir *lir, eddy_expr a, eddy_expr b) {
  return eddy_operate(lir, EDDY_TIMES, a, b);
}

static inline eddy_expr eddy_not(eddy_lir *lir, eddy_expr a) {
  return eddy_operate(lir, EDDY_NOT, a, NULL);
}

/* How far an index moves along an axis that is broadcast if its size is 1. */
eddy_expr eddy_broadcast_step(eddy_lir *lir, eddy_expr size);

static inline bool eddy_is_known(eddy_expr e) { return e->kind == EDDY_EXPR_INT; }

static inline bool eddy_is_exactly(eddy_expr e, int64_t value) {
  return eddy_is_known(e) && e->value == value;
}

/* Structural equality. */
bool eddy_equal(eddy_expr a, eddy_expr b);
/* Whether two sizes are certainly equal. */
bool eddy_same_size(eddy_expr a, eddy_expr b);
/* The strongest effect within an expression. A load reads, unless it is at least as steady as
   `steady`. */
eddy_effect eddy_effect_of(eddy_expr e, eddy_load_kind steady);

/* ---- builder.c ---- */

/* The entry is open. It must not be moved afterwards. */
void eddy_lir_init(eddy_lir *lir, eddy_arena *arena);

eddy_var *eddy_new_var(eddy_lir *lir, eddy_lir_type type, eddy_var_role role);
void eddy_link_stmt(eddy_stmts *list, eddy_stmt *stmt);
eddy_stmt *eddy_append(eddy_lir *lir, eddy_stmt stmt);

/* These give the use of a new variable. A mutable one starts at 0 if `first` is NULL. */
eddy_expr eddy_let(eddy_lir *lir, eddy_expr value);
eddy_expr eddy_let_as(eddy_lir *lir, eddy_lir_type type, eddy_expr value);
eddy_expr eddy_mutable(eddy_lir *lir, eddy_lir_type type, eddy_expr first);
eddy_expr eddy_stack_array(eddy_lir *lir, eddy_dtype dtype, int64_t count);
eddy_expr eddy_stack_words(eddy_lir *lir, int64_t count); /* aligned for no vector */
eddy_expr eddy_table(eddy_lir *lir, eddy_dtype dtype, const eddy_expr *items, int count);

void eddy_guard(eddy_lir *lir, eddy_expr holds);
void eddy_assign(eddy_lir *lir, eddy_expr target, eddy_expr value);
void eddy_do(eddy_lir *lir, eddy_expr call);
#define EDDY_DO(lir, id, ...) eddy_do(lir, EDDY_CALL_OF(lir, id, __VA_ARGS__))
/* `kind` is BREAK or CONTINUE. */
void eddy_leave_if(eddy_lir *lir, eddy_expr condition, eddy_stmt_kind kind);

/* What is appended until eddy_close goes to the list. */
void eddy_open(eddy_lir *lir, eddy_stmts *list);
static inline void eddy_close_all(eddy_lir *lir, int count) { lir->depth -= count; }
static inline void eddy_close(eddy_lir *lir) { eddy_close_all(lir, 1); }
/* These append a statement and open its body. */
eddy_stmt *eddy_open_stmt(eddy_lir *lir, eddy_stmt stmt);
eddy_stmt *eddy_open_if(eddy_lir *lir, eddy_expr condition);
/* `is_vector` may be NULL. */
eddy_stmt *eddy_open_for(eddy_lir *lir, eddy_expr begin, eddy_expr end, int64_t step,
                         eddy_expr is_vector);
/* Closes the body of an if, and opens its other arm. */
void eddy_open_else(eddy_lir *lir, eddy_stmt *branch);

/* ---- verify.c, print.c ---- */

/* Checks scopes, types, and what may stand where. `is_final`: the passes have run. */
eddy_status eddy_lir_verify(eddy_lir *lir, bool is_final);
void eddy_lir_print(const eddy_lir *lir, eddy_text *out_text);
/* A variable's name, such as p3, which both printers use. */
void eddy_print_var(const eddy_var *var, eddy_text *out_text);
/* Of an INT or a LITERAL, in digits that read back exactly; NULL for NaN and the infinities. */
const char *eddy_digits_of(eddy_arena *arena, eddy_expr constant);

/* ---- pipeline.c ---- */

eddy_status eddy_lir_optimize(eddy_lir *lir);

#endif
