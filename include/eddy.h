/* libeddy: load, build and run programs from C and C++.

     eddy_program *program;
     eddy_fault *fault = eddy_program_load("model.eddy", &program);
     double x[] = {1, 2, 3};
     int64_t size = 3;
     eddy_tensor argument = {EDDY_DTYPE_FLOAT64, 1, x, &size};
     eddy_results *results;
     if (!fault) fault = eddy_program_run(program, &argument, 1, NULL, &results);

   After a fault, whatever a function would have given is NULL. Nothing keeps a pointer that it was
   passed. Whatever frees or destroys accepts NULL. */
#ifndef EDDY_H
#define EDDY_H

#include "eddy_data.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define EDDY_API __attribute__((visibility("default")))
#else
#define EDDY_API
#endif

/* Such as "1.2.3". */
EDDY_API const char *eddy_version(void);

EDDY_API void eddy_fault_free(eddy_fault *fault);
EDDY_API void eddy_results_free(eddy_results *results);

/* ---- Programs ---- */

typedef struct eddy_program eddy_program;

/* From a .eddy file, from the bytes of one, or from IR text. Bad input is a FormatError. */
EDDY_API eddy_fault *eddy_program_load(const char *path, eddy_program **out_program);
EDDY_API eddy_fault *eddy_program_from_bytes(const void *bytes, size_t size,
                                             eddy_program **out_program);
EDDY_API eddy_fault *eddy_program_from_text(const char *text, size_t size,
                                            eddy_program **out_program);
/* No run may be under way. Results outlive their program. */
EDDY_API void eddy_program_destroy(eddy_program *program);

/* Writes the program with the state that it started from. A failure leaves an old file whole. */
EDDY_API eddy_fault *eddy_program_save(const eddy_program *program, const char *path);

/* A parameter or a result. */
typedef struct {
  const char *name; /* NULL if it has none; lives as long as the program */
  eddy_element_type dtype;
  int rank;    /* 0 for a scalar; of a list, that of its innermost items */
  int depth;   /* 1 for a list, 2 for a list of lists, and so on */
  int written; /* whether the program may store into this argument's elements */
} eddy_port;

typedef struct {
  int parameter_count, result_count;
  const eddy_port *parameters, *results;
  const char *text; /* for people: "(x: float64[?, ?], steps: int) -> float64[?]" */
} eddy_signature;

/* Lives as long as the program. Weights and state are not among the parameters. */
EDDY_API const eddy_signature *eddy_program_signature(const eddy_program *program);

/* Runs on the caller's buffers, which are not copied. `limits` may be NULL. Any number of threads
   may run one program; if it keeps state, they take turns. */
EDDY_API eddy_fault *eddy_program_run(eddy_program *program, const eddy_tensor *arguments,
                                      int argument_count, const eddy_limits *limits,
                                      eddy_results **out_results);

/* Puts back the state that the program started from. */
EDDY_API eddy_fault *eddy_program_reset(eddy_program *program);

/* ---- Building a program ----

   A draft's first fault is kept, later calls do nothing and return NULL, and eddy_draft_finish
   reports it. So does a NULL draft, which stands for a lack of memory. One thread per draft. */

typedef struct eddy_draft eddy_draft;
/* A value. It belongs to its draft, and is usable within the block where it was made. */
typedef struct eddy_term eddy_term;

EDDY_API eddy_draft *eddy_draft_create(void);
/* Ends the draft, whether or not it succeeds. */
EDDY_API eddy_fault *eddy_draft_finish(eddy_draft *draft, eddy_term *const *results, int count,
                                       eddy_program **out_program);
/* For a draft that is not to be finished. */
EDDY_API void eddy_draft_destroy(eddy_draft *draft);

/* The source line that faults name for what is built from here on. */
EDDY_API void eddy_draft_locate(eddy_draft *draft, const char *file, int line);

/* Rank 0 is a scalar. With a `depth` it is a list, as in eddy_port. */
EDDY_API eddy_term *eddy_draft_parameter(eddy_draft *draft, const char *name,
                                         eddy_element_type dtype, int rank, int depth);

/* Like Python's numbers, these take the dtype of what they meet. */
EDDY_API eddy_term *eddy_draft_bool(eddy_draft *draft, int value);
EDDY_API eddy_term *eddy_draft_int(eddy_draft *draft, int64_t value);
EDDY_API eddy_term *eddy_draft_float(eddy_draft *draft, double value);
/* A read-only copy of a scalar or an array. */
EDDY_API eddy_term *eddy_draft_constant(eddy_draft *draft, const eddy_tensor *tensor);
/* An empty list of scalars or arrays, or with a `depth` above 1, of lists. */
EDDY_API eddy_term *eddy_draft_list(eddy_draft *draft, eddy_element_type dtype, int rank,
                                    int depth);

/* An operation by its name in the IR, with NumPy's promotion and broadcasting. Gives its first
   result, or NULL if it has none; eddy_draft_result gives the others. */
EDDY_API eddy_term *eddy_draft_apply(eddy_draft *draft, const char *op, eddy_term *const *operands,
                                     int operand_count, const int64_t *attributes,
                                     int attribute_count);
EDDY_API eddy_term *eddy_draft_result(eddy_draft *draft, eddy_term *first, int index);
EDDY_API eddy_term *eddy_draft_unary(eddy_draft *draft, const char *op, eddy_term *x);
EDDY_API eddy_term *eddy_draft_binary(eddy_draft *draft, const char *op, eddy_term *x,
                                      eddy_term *y);
/* The attribute that stands for an elementwise operation, as "reduce" and "scan" take one. */
EDDY_API int64_t eddy_draft_op(eddy_draft *draft, const char *op);
/* Over all axes: "add" gives the sum, "maximum" the largest. */
EDDY_API eddy_term *eddy_draft_reduce(eddy_draft *draft, const char *op, eddy_term *x);
EDDY_API eddy_term *eddy_draft_cast(eddy_draft *draft, eddy_term *x, eddy_element_type dtype);

/* In `format`, each {} stands for the next value. A print ends its line. */
EDDY_API void eddy_draft_print(eddy_draft *draft, const char *format, eddy_term *const *values,
                               int count);
/* The run ends with a ValueError unless the condition holds. */
EDDY_API void eddy_draft_require(eddy_draft *draft, eddy_term *condition, const char *format,
                                 eddy_term *const *values, int count);

/* A variable keeps its dtype and rank, and is found from every block within the one that declares
   it. A declaration in an inner block hides an outer one. */
EDDY_API void eddy_draft_declare(eddy_draft *draft, const char *name, eddy_term *value);
EDDY_API eddy_term *eddy_draft_get(eddy_draft *draft, const char *name);
EDDY_API void eddy_draft_set(eddy_draft *draft, const char *name, eddy_term *value);

/* Opens a loop that runs while the bool variable is true. */
EDDY_API void eddy_draft_while(eddy_draft *draft, const char *condition);
/* Opens the case of a switch. Its default may follow, and further cases nest in the default. */
EDDY_API void eddy_draft_case(eddy_draft *draft, eddy_term *condition);
EDDY_API void eddy_draft_default(eddy_draft *draft);
/* Closes the innermost loop or switch. */
EDDY_API void eddy_draft_end(eddy_draft *draft);

#ifdef __cplusplus
}
#endif

#endif
