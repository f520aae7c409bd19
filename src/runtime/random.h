/* Random numbers with the stream of NumPy's Generator(PCG64). Generated code may include this. */
#ifndef EDDY_RUNTIME_RANDOM_H
#define EDDY_RUNTIME_RANDOM_H

#include "runtime/value.h"

/* The state is a vector of uint64: the state and the increment, each high word first, then
   has_uint32 and uinteger. */
enum { EDDY_RANDOM_STATE_SIZE = 6, EDDY_RANDOM_INCREMENT_LOW = 3 };

/* id, name, the dtypes of the result, how many parameters, and their dtype. Saved programs hold the
   numbers of the rows, so new ones go last. */
#define EDDY_DISTRIBUTIONS(X)                                                                      \
  X(UNIFORM, uniform, FLOATS, 0, F64)                                                              \
  X(NORMAL, normal, FLOATS, 0, F64)                                                                \
  X(EXPONENTIAL, exponential, FLOATS, 0, F64)                                                      \
  /* (offset, range): from offset to offset + range, both included, wrapping around. */            \
  X(INTEGERS, integers, BITS, 2, U64)                                                              \
  /* (most): from 0 to most, included, by the method of shuffle. */                                \
  X(INTERVAL, interval, ONLY_I64, 1, U64)                                                          \
  /* (seed): sets the state as PCG64(seed) does, and gives an empty vector. */                     \
  X(SEED, seed, ONLY_U64, 1, U64)                                                                  \
  /* (shape) */                                                                                    \
  X(GAMMA, gamma, ONLY_F64, 1, F64)

#define EDDY_AS_ENUM(id, ...) EDDY_RANDOM_##id,
typedef enum { EDDY_DISTRIBUTIONS(EDDY_AS_ENUM) EDDY_DISTRIBUTION_COUNT } eddy_distribution;
#undef EDDY_AS_ENUM

/* Whether there is such a distribution, with such a result and parameters. */
bool eddy_random_accepts(int64_t distribution, eddy_dtype result, const eddy_type *parameters,
                         int count);

#endif
