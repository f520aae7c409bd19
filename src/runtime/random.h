/* Random numbers with the streams of NumPy and Python. Generated code may include this. */
#ifndef EDDY_RUNTIME_RANDOM_H
#define EDDY_RUNTIME_RANDOM_H

#include "runtime/value.h"

/* A state is a vector, whose dtype is called its layout:
   - uint64, PCG64: the state and the increment, each high word first, then has_uint32 and uinteger;
   - uint32, MT19937 as NumPy keeps it: 624 words, then the position among them;
   - int32, MT19937 as Python keeps it: the position, then the words. */
enum { EDDY_RANDOM_STATE_SIZE = 6, EDDY_RANDOM_INCREMENT_LOW = 3, EDDY_TWISTER_STATE_SIZE = 625 };

static inline int eddy_random_state_size(eddy_dtype layout) {
  return layout == EDDY_U64 ? EDDY_RANDOM_STATE_SIZE : EDDY_TWISTER_STATE_SIZE;
}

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
  /* (seed): sets the state as PCG64(seed) or MT19937(seed) does, and gives an empty vector. */    \
  X(SEED, seed, ONLY_U64, 1, U64)                                                                  \
  /* (shape) */                                                                                    \
  X(GAMMA, gamma, ONLY_F64, 1, F64)                                                                \
  /* As SEED, for MT19937 only: as RandomState(seed) does, and as Python's Random(seed) does. */   \
  X(SEED_BY_WORD, seed_by_word, ONLY_U64, 1, U64)                                                  \
  X(SEED_BY_WORDS, seed_by_words, ONLY_U64, 1, U64)                                                \
  /* The rest are RandomState's methods. */                                                        \
  X(LEGACY_INTEGERS, legacy_integers, BITS, 2, U64)                                                \
  X(LEGACY_EXPONENTIAL, legacy_exponential, ONLY_F64, 0, F64)                                      \
  /* Two more parameters are has_gauss and gauss. Their new values take the last two places of the \
     result, which the count includes. */                                                          \
  X(LEGACY_NORMAL, legacy_normal, ONLY_F64, 2, F64)                                                \
  X(LEGACY_GAMMA, legacy_gamma, ONLY_F64, 3, F64)

#define EDDY_AS_ENUM(id, ...) EDDY_RANDOM_##id,
typedef enum { EDDY_DISTRIBUTIONS(EDDY_AS_ENUM) EDDY_DISTRIBUTION_COUNT } eddy_distribution;
#undef EDDY_AS_ENUM

/* Whether a draw is simple enough to end even if every bit of the stream is 0. */
static inline bool eddy_random_ends_on_zeros(eddy_distribution distribution) {
  return distribution <= EDDY_RANDOM_EXPONENTIAL || distribution == EDDY_RANDOM_INTERVAL ||
         distribution == EDDY_RANDOM_LEGACY_INTEGERS ||
         distribution == EDDY_RANDOM_LEGACY_EXPONENTIAL;
}

/* Whether there is such a distribution, with such a result and parameters. */
bool eddy_random_accepts(int64_t distribution, eddy_dtype result, const eddy_type *parameters,
                         int count);

#endif
