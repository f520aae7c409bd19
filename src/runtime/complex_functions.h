/* The parts of the C library's complex functions, which NumPy calls too, for runtime/scalar.h. */
#ifndef EDDY_RUNTIME_COMPLEX_FUNCTIONS_H
#define EDDY_RUNTIME_COMPLEX_FUNCTIONS_H

#define EDDY_DEFINE_PART(name, S, T, function, which)                                              \
  static inline T eddy_##name##_##S(T re, T im) {                                                  \
    union {                                                                                        \
      T parts[2];                                                                                  \
      T _Complex whole;                                                                            \
    } z = {{re, im}};                                                                              \
    z.whole = __builtin_##function(z.whole);                                                       \
    return z.parts[which];                                                                         \
  }

#define EDDY_DEFINE_PARTS(name, S, T, F)                                                           \
  EDDY_DEFINE_PART(name##_re, S, T, name##F, 0)                                                    \
  EDDY_DEFINE_PART(name##_im, S, T, name##F, 1)

#define EDDY_DEFINE_COMPLEX_FUNCTIONS(S, T, F)                                                     \
  EDDY_DEFINE_PARTS(clog, S, T, F)                                                                 \
  EDDY_DEFINE_PARTS(csqrt, S, T, F)                                                                \
  EDDY_DEFINE_PARTS(csinh, S, T, F)                                                                \
  EDDY_DEFINE_PARTS(ccosh, S, T, F)                                                                \
  EDDY_DEFINE_PARTS(ctanh, S, T, F)                                                                \
  EDDY_DEFINE_PARTS(casinh, S, T, F)                                                               \
  EDDY_DEFINE_PARTS(cacos, S, T, F)                                                                \
  EDDY_DEFINE_PARTS(catanh, S, T, F)

#endif
