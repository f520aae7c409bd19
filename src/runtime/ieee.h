/* Holds the C compiler to IEEE 754 arithmetic, whatever flags a user gave it. This comes first in
   generated code and in each shipped file. */
#ifndef EDDY_RUNTIME_IEEE_H
#define EDDY_RUNTIME_IEEE_H

#if defined(__FAST_MATH__)
#error "-ffast-math and -Ofast change results; build this code without them"
#elif defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "-ffinite-math-only loses NaN and infinities; build this code without it"
#elif defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "-funsafe-math-optimizations and its parts change results; build this code without them"
#elif __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "x87 arithmetic (-mfpmath=387) rounds twice; build this code with -msse2 -mfpmath=sse"
#elif defined(__GCC_IEC_559) && !__GCC_IEC_559 && defined(__SSE2__) && !defined(__STRICT_ANSI__)
#error "-funsafe-math-optimizations or a flag like it changes results; build this code without it"
#endif

_Static_assert(sizeof 1.0 == sizeof(double), "build this code without -fsingle-precision-constant");

#ifdef __clang__
/* Clang has no macros for the unsafe flags, but rejects this pragma under any of them. */
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma float_control(except, on, push) /* build without -funsafe-math-optimizations or parts */
#pragma float_control(pop)
#pragma clang diagnostic pop
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off")
#endif

#endif
