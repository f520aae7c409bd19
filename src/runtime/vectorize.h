/* What hot loops ask of the C compiler. */
#ifndef EDDY_RUNTIME_VECTORIZE_H
#define EDDY_RUNTIME_VECTORIZE_H

#include <stdint.h> /* for __GLIBC__ */

/* At -O2, GCC vectorises only loops that leave no remainder. */
#if __GNUC__ >= 12 && !defined(__clang__)
#define EDDY_VECTORIZED __attribute__((optimize("vect-cost-model=cheap")))
#else
#define EDDY_VECTORIZED
#endif

/* Adds a copy of the function for AVX2 and FMA, which the loader picks if it can. Sanitizers are
   not ready that early, and a shipped program is compiled for its own machine. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__AVX2__) &&           \
    !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(EDDY_STANDALONE)
#define EDDY_CLONES
#define EDDY_HOT                                                                                   \
  EDDY_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define EDDY_HOT EDDY_VECTORIZED
#endif

/* For the hundreds of elementwise loops. A shipped program has its own, and wants these small. */
#ifdef EDDY_STANDALONE
#define EDDY_HOT_IN_LIBRARY
#else
#define EDDY_HOT_IN_LIBRARY EDDY_HOT
#endif

/* Before a loop in which no trip reads what another writes. */
#if defined(__GNUC__) && !defined(__clang__)
#define EDDY_INDEPENDENT _Pragma("GCC ivdep")
#else
#define EDDY_INDEPENDENT
#endif

/* Before a short loop that vectorises well as a loop, and badly once it is unrolled. */
#if defined(__GNUC__) && !defined(__clang__)
#define EDDY_ROLLED _Pragma("GCC unroll 1")
#else
#define EDDY_ROLLED
#endif

#endif
