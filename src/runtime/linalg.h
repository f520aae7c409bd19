/* What the kernels of linear algebra share. Like numpy.linalg, they copy each matrix of a stack to
   dense float64 scratch, work there, and round the results to the dtype of the operands. */
#ifndef EDDY_RUNTIME_LINALG_H
#define EDDY_RUNTIME_LINALG_H

#include "runtime/blas.h"
#include "runtime/stacks.h"

enum { EDDY_LINALG_AREAS = 7 };

typedef struct eddy_linalg {
  eddy_run *run;
  const eddy_site *site;
  const eddy_array *a, *b; /* with one operand, the same */
  eddy_slot *const *out;
  int64_t m, n, columns;   /* a is m by n; `columns` is the kernel's to set */
  int64_t index;           /* of the matrix at hand */
  const eddy_blas *lapack; /* NULL where eddy does the work itself */
  eddy_buffer *areas[EDDY_LINALG_AREAS];
} eddy_linalg;

/* How a matrix lies in scratch. LAPACK and runtime/factor.h want it by columns. */
typedef enum { EDDY_BY_ROWS, EDDY_BY_COLUMNS } eddy_layout;

/* With `square`, fails unless the matrices of a are. */
eddy_status eddy_linalg_init(eddy_linalg *work, eddy_run *run, const eddy_site *site,
                             eddy_slot *const *in, eddy_slot *const *out, bool square);

/* Creates result `which`, with `rank` axes for each matrix. */
eddy_status eddy_linalg_result(const eddy_linalg *work, int which, int rank, int64_t rows,
                               int64_t columns);

/* Calls `step` for each matrix, then frees the scratch. LAPACK is offered to those whose work is at
   least that of a square of side `lapack_from`. */
eddy_status eddy_linalg_each(eddy_linalg *work, int64_t lapack_from,
                             eddy_status (*step)(eddy_linalg *work));

/* Scratch area `which`, with room for rows * columns. It is kept from matrix to matrix. */
eddy_status eddy_linalg_area(eddy_linalg *work, int which, int64_t rows, int64_t columns,
                             double **out_area);

void eddy_linalg_load(const eddy_linalg *work, const eddy_array *stack, eddy_layout layout,
                      double *to);
/* Sets the matrix at hand in result `which`. The rows or columns of `from` are `leading` apart. */
void eddy_linalg_store(const eddy_linalg *work, int which, const double *from, eddy_layout layout,
                       int64_t leading);
/* Sets all results of the matrix at hand. It succeeds. */
eddy_status eddy_linalg_store_nan(const eddy_linalg *work);

/* Zero if all are finite; else NaN if any is, and else infinity. */
double eddy_linalg_worst(int64_t count, const double *x);

#endif
