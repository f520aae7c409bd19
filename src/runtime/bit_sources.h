/* The two sources of random bits, PCG64 and the Mersenne Twister, behind one interface. Each gives
   words and uniform reals just as NumPy's does. Python's twister is the same as NumPy's. */
#ifndef EDDY_RUNTIME_BIT_SOURCES_H
#define EDDY_RUNTIME_BIT_SOURCES_H

#include "runtime/random.h"

__extension__ typedef unsigned __int128 uint128;

enum {
  STATE_HIGH,
  STATE_LOW,
  INCREMENT_HIGH,
  INCREMENT_LOW = EDDY_RANDOM_INCREMENT_LOW,
  HAS_SPARE,
  SPARE
};
enum { KEY_SIZE = EDDY_TWISTER_STATE_SIZE - 1 };

typedef struct {
  uint64_t *pcg; /* NULL for a twister */
  uint32_t *key, *position;
  /* Only for RandomState's methods: whether a normal draw is left over, and that draw. */
  double *gaussian;
} bit_source;

static inline bit_source source_of(void *state, eddy_dtype layout) {
  uint32_t *words = state;
  if (layout == EDDY_U64) return (bit_source){.pcg = state};
  if (layout == EDDY_U32) return (bit_source){.key = words, .position = words + KEY_SIZE};
  return (bit_source){.key = words + 1, .position = words};
}

/* ---- PCG64 ---- */

static inline uint128 join(uint64_t high, uint64_t low) { return (uint128)high << 64 | low; }

static inline uint64_t pcg_64(uint64_t *state) {
  uint128 next =
      join(state[STATE_HIGH], state[STATE_LOW]) * join(0x2360ed051fc65da4, 0x4385df649fccf645) +
      join(state[INCREMENT_HIGH], state[INCREMENT_LOW]);
  uint64_t high = (uint64_t)(next >> 64), low = (uint64_t)next, turn = high >> 58;
  state[STATE_HIGH] = high;
  state[STATE_LOW] = low;
  return (high ^ low) >> turn | (high ^ low) << (-turn & 63);
}

static inline uint32_t pcg_32(uint64_t *state) {
  if (state[HAS_SPARE]) {
    state[HAS_SPARE] = 0;
    return (uint32_t)state[SPARE];
  }
  uint64_t word = pcg_64(state);
  state[HAS_SPARE] = 1;
  state[SPARE] = word >> 32;
  return (uint32_t)word;
}

/* ---- MT19937 ---- */

/* Replaces a key by the next 624 words of the recurrence. */
void eddy_twist(uint32_t *key);

static inline uint32_t twister_32(const bit_source *source) {
  uint32_t at = *source->position;
  if (at >= KEY_SIZE) {
    eddy_twist(source->key);
    at = 0;
  }
  uint32_t word = source->key[at];
  *source->position = at + 1;
  word ^= word >> 11;
  word ^= word << 7 & 0x9d2c5680;
  word ^= word << 15 & 0xefc60000;
  return word ^ word >> 18;
}

/* ---- Either ---- */

static inline uint32_t next_32(const bit_source *source) {
  return source->pcg ? pcg_32(source->pcg) : twister_32(source);
}

static inline uint64_t next_64(const bit_source *source) {
  if (source->pcg) return pcg_64(source->pcg);
  uint64_t high = twister_32(source);
  return high << 32 | twister_32(source);
}

static inline double uniform_f64(const bit_source *source) {
  uint64_t word = next_64(source);
  /* A twister gives the leading 27 bits of one half and 26 of the other. */
  uint64_t bits = source->pcg ? word >> 11 : word >> 37 << 26 | (uint32_t)word >> 6;
  return (double)bits * 0x1p-53;
}

static inline float uniform_f32(const bit_source *source) {
  return (float)(next_32(source) >> 8) * 0x1p-24F;
}

/* `how` is one of the distributions that seed. All but SEED need a twister. */
void eddy_seed_source(const bit_source *source, eddy_distribution how, uint64_t seed);

#endif
