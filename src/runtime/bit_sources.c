/* The Mersenne Twister's recurrence, and the ways in which NumPy and Python seed a source. */
#include "runtime/bit_sources.h"

static inline uint32_t twisted(uint32_t own, uint32_t next, uint32_t far) {
  uint32_t joined = (own & 0x80000000) | (next & 0x7fffffff);
  return far ^ joined >> 1 ^ (-(next & 1) & 0x9908b0df);
}

/* Split where an index wraps around, so that the loops vectorise. */
void eddy_twist(uint32_t *key) {
  enum { AHEAD = 397, BEHIND = KEY_SIZE - AHEAD, LAST = KEY_SIZE - 1 };
  for (int i = 0; i < BEHIND; i++) key[i] = twisted(key[i], key[i + 1], key[i + AHEAD]);
  for (int i = BEHIND; i < LAST; i++) key[i] = twisted(key[i], key[i + 1], key[i - BEHIND]);
  key[LAST] = twisted(key[LAST], key[0], key[AHEAD - 1]);
}

/* ---- NumPy's SeedSequence ---- */

typedef struct {
  uint32_t key, multiplier;
} hasher;

static uint32_t hash(hasher *h, uint32_t value) {
  value ^= h->key;
  h->key *= h->multiplier;
  value *= h->key;
  return value ^ value >> 16;
}

static void expand_seed(uint64_t seed, int count, uint32_t *out_words) {
  enum { WORDS = 4 };
  uint32_t pool[WORDS] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
  hasher inward = {0x43b0d7e5, 0x931e8875}, outward = {0x8b51f9dd, 0x58f38ded};
  for (int i = 0; i < WORDS; i++) pool[i] = hash(&inward, pool[i]);
  for (int from = 0; from < WORDS; from++)
    for (int to = 0; to < WORDS; to++) {
      if (to == from) continue;
      uint32_t mixed = 0xca01f9dd * pool[to] - 0x4973f715 * hash(&inward, pool[from]);
      pool[to] = mixed ^ mixed >> 16;
    }
  for (int i = 0; i < count; i++) out_words[i] = hash(&outward, pool[i % WORDS]);
}

static uint128 from_words(const uint32_t *words) {
  return join((uint64_t)words[1] << 32 | words[0], (uint64_t)words[3] << 32 | words[2]);
}

static void seed_pcg(uint64_t *state, uint64_t seed) {
  uint32_t words[8];
  expand_seed(seed, 8, words);
  uint128 increment = from_words(words + 4) << 1 | 1;
  uint128 start = increment + from_words(words);
  state[STATE_HIGH] = (uint64_t)(start >> 64);
  state[STATE_LOW] = (uint64_t)start;
  state[INCREMENT_HIGH] = (uint64_t)(increment >> 64);
  state[INCREMENT_LOW] = (uint64_t)increment;
  state[HAS_SPARE] = state[SPARE] = 0;
  pcg_64(state);
}

/* ---- The twister's own two methods ---- */

static uint32_t scrambled(uint32_t word, uint32_t multiplier) {
  return (word ^ word >> 30) * multiplier;
}

static void seed_by_word(uint32_t *key, uint32_t seed) {
  key[0] = seed;
  for (uint32_t i = 1; i < KEY_SIZE; i++) key[i] = scrambled(key[i - 1], 1812433253) + i;
}

/* Two passes round all words but the first: one adds the seed's words in turn, and one mixes. */
static void seed_by_words(uint32_t *key, uint64_t seed) {
  seed_by_word(key, 19650218);
  uint32_t before = key[0];
  for (uint32_t step = 0; step < 2 * KEY_SIZE - 1; step++) {
    uint32_t at = 1 + step % (KEY_SIZE - 1), half = seed >> 32 ? step % 2 : 0;
    before = key[at] = step < KEY_SIZE ? (key[at] ^ scrambled(before, 1664525)) +
                                             (uint32_t)(seed >> 32 * half) + half
                                       : (key[at] ^ scrambled(before, 1566083941)) - at;
  }
}

void eddy_seed_source(const bit_source *source, eddy_distribution how, uint64_t seed) {
  if (source->pcg) {
    seed_pcg(source->pcg, seed);
    return;
  }
  if (how == EDDY_RANDOM_SEED)
    expand_seed(seed, KEY_SIZE, source->key);
  else if (how == EDDY_RANDOM_SEED_BY_WORD)
    seed_by_word(source->key, (uint32_t)seed);
  else
    seed_by_words(source->key, seed);
  /* Only this bit of the first word is state. It keeps the key from being all zeros. */
  if (how != EDDY_RANDOM_SEED_BY_WORD) source->key[0] = 0x80000000;
  *source->position = KEY_SIZE - (how == EDDY_RANDOM_SEED);
}
