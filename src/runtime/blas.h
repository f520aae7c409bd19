/* BLAS and LAPACK, where there are any: the system's with EDDY_SYSTEM_BLAS, or else a private copy
   of OpenBLAS that is loaded at the first call that wants it. */
#ifndef EDDY_RUNTIME_BLAS_H
#define EDDY_RUNTIME_BLAS_H

#include "runtime/gemm.h"

/* Name and parameters. Fortran passes everything by address, and the lengths of strings last. */
#define EDDY_BLAS_ROUTINES(X)                                                                      \
  X(sgemm, (const char *, const char *, int *, int *, int *, const float *, const float *, int *,  \
            const float *, int *, const float *, float *, int *, size_t, size_t))                  \
  X(dgemm, (const char *, const char *, int *, int *, int *, const double *, const double *,       \
            int *, const double *, int *, const double *, double *, int *, size_t, size_t))        \
  X(sgemv, (const char *, int *, int *, const float *, const float *, int *, const float *, int *, \
            const float *, float *, int *, size_t))                                                \
  X(dgemv, (const char *, int *, int *, const double *, const double *, int *, const double *,     \
            int *, const double *, double *, int *, size_t))                                       \
  X(ssyrk, (const char *, const char *, int *, int *, const float *, const float *, int *,         \
            const float *, float *, int *, size_t, size_t))                                        \
  X(dsyrk, (const char *, const char *, int *, int *, const double *, const double *, int *,       \
            const double *, double *, int *, size_t, size_t))                                      \
  X(dtrsm, (const char *, const char *, const char *, const char *, int *, int *, const double *,  \
            const double *, int *, double *, int *, size_t, size_t, size_t, size_t))               \
  X(dgesv, (int *, int *, double *, int *, int *, double *, int *, int *))                         \
  X(dgetrf, (int *, int *, double *, int *, int *, int *))                                         \
  X(dpotrf, (const char *, int *, double *, int *, int *, size_t))                                 \
  X(dgeqrf, (int *, int *, double *, int *, double *, double *, int *, int *))                     \
  X(dorgqr, (int *, int *, int *, double *, int *, double *, double *, int *, int *))              \
  X(dsyevd, (const char *, const char *, int *, double *, int *, double *, double *, int *, int *, \
             int *, int *, size_t, size_t))                                                        \
  X(dsyevr, (const char *, const char *, const char *, int *, double *, int *, double *, double *, \
             int *, int *, double *, int *, double *, double *, int *, int *, double *, int *,     \
             int *, int *, int *, size_t, size_t, size_t))                                         \
  X(dgesdd, (const char *, int *, int *, double *, int *, double *, double *, int *, double *,     \
             int *, double *, int *, int *, int *, size_t))                                        \
  X(dgeev, (const char *, const char *, int *, double *, int *, double *, double *, double *,      \
            int *, double *, int *, double *, int *, int *, size_t, size_t))                       \
  /* Complex arrays are untyped here. */                                                           \
  X(zgetrf, (int *, int *, void *, int *, int *, int *))                                           \
  X(zgeqrf, (int *, int *, void *, int *, void *, void *, int *, int *))                           \
  X(zungqr, (int *, int *, int *, void *, int *, void *, void *, int *, int *))                    \
  X(zgeev, (const char *, const char *, int *, void *, int *, void *, void *, int *, void *,       \
            int *, void *, int *, double *, int *, size_t, size_t))                                \
  X(zheevd, (const char *, const char *, int *, void *, int *, double *, void *, int *, double *,  \
             int *, int *, int *, int *, size_t, size_t))                                          \
  X(zgesdd, (const char *, int *, int *, void *, int *, double *, void *, int *, void *, int *,    \
             void *, int *, double *, int *, int *, size_t))

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define EDDY_AS_MEMBER(name, parameters) void(*name) parameters;
typedef struct {
  EDDY_BLAS_ROUTINES(EDDY_AS_MEMBER)
  bool has_own_threads; /* and so must not be called from eddy's */
} eddy_blas;
#undef EDDY_AS_MEMBER

/* Says where the library of the scipy-openblas32 package is. Copies the path and loads nothing.
   It has no effect once the library is loaded. */
void eddy_blas_locate(const char *path);

/* NULL if there is none. Otherwise any thread may call the routines, until the caller's
   eddy_blas_end. With `threaded`, the library itself spreads the work over eddy_thread_count()
   threads, and other callers wait. Calls do not nest. */
const eddy_blas *eddy_blas_begin(bool threaded);
/* Accepts NULL. */
void eddy_blas_end(const eddy_blas *blas, bool threaded);

/* For a float dtype. False if BLAS cannot express the sizes or strides. */
bool eddy_blas_multiply(const eddy_blas *blas, const eddy_product *product);
/* The same where b is the transpose of a. It sets only the upper triangle. */
bool eddy_blas_multiply_upper(const eddy_blas *blas, const eddy_product *product);

#endif
