/* A vector type and its multiply-add. A template: the includer defines EDDY_REAL,
   EDDY_VECTOR_BYTES, EDDY_NAMED(name), EDDY_TARGET (attributes), and EDDY_TARGET_HAS_FMA if those
   add FMA. */

typedef EDDY_REAL EDDY_NAMED(vector)
    __attribute__((vector_size(EDDY_VECTOR_BYTES), aligned(sizeof(EDDY_REAL))));
#define EDDY_VECTOR EDDY_NAMED(vector)

/* Subtracting zero changes nothing, not even a zero's sign. */
EDDY_INLINE EDDY_TARGET EDDY_VECTOR EDDY_NAMED(splat)(EDDY_REAL x) { return x - (EDDY_VECTOR){0}; }

/* eddy_madd in each lane. */
EDDY_INLINE EDDY_TARGET EDDY_VECTOR EDDY_NAMED(madd)(EDDY_VECTOR a, EDDY_VECTOR b, EDDY_VECTOR c) {
#if defined(__clang__)
#pragma STDC FP_CONTRACT ON
  return a * b + c;
#elif defined(__x86_64__) && (defined(EDDY_HAS_FMA) || defined(EDDY_TARGET_HAS_FMA))
#if EDDY_VECTOR_BYTES == 16
#define EDDY_FMA(form, T) __builtin_ia32_vfmadd##form((T)a, (T)b, (T)c)
#elif EDDY_VECTOR_BYTES == 32
#define EDDY_FMA(form, T) __builtin_ia32_vfmadd##form##256((T)a, (T)b, (T)c)
#else /* all lanes, in the current rounding mode */
#define EDDY_FMA(form, T) __builtin_ia32_vfmadd##form##512_mask((T)a, (T)b, (T)c, -1, 4)
#endif
  typedef float floats __attribute__((vector_size(EDDY_VECTOR_BYTES)));
  typedef double doubles __attribute__((vector_size(EDDY_VECTOR_BYTES)));
  return sizeof(EDDY_REAL) == 4 ? (EDDY_VECTOR)EDDY_FMA(ps, floats)
                                : (EDDY_VECTOR)EDDY_FMA(pd, doubles);
#undef EDDY_FMA
#elif defined(__aarch64__)
  if (sizeof(EDDY_REAL) == 4)
    __asm__("fmla %0.4s, %1.4s, %2.4s" : "+w"(c) : "w"(a), "w"(b));
  else
    __asm__("fmla %0.2d, %1.2d, %2.2d" : "+w"(c) : "w"(a), "w"(b));
  return c;
#else
  return a * b + c;
#endif
}

#undef EDDY_VECTOR
