/* Random number generation. Draws from PCG64 that match NumPy's Generator bit for bit, and leave
   the same state. Every algorithm is therefore fixed, down to which bits of a word it uses and when
   it takes one. */
#include "runtime/random.h"

#include <math.h>

#include "runtime/array.h"
#include "runtime/kernels.h"
#include "runtime/ziggurat_tables.h"

__extension__ typedef unsigned __int128 uint128;

enum {
  STATE_HIGH,
  STATE_LOW,
  INCREMENT_HIGH,
  INCREMENT_LOW = EDDY_RANDOM_INCREMENT_LOW,
  HAS_SPARE,
  SPARE
};

static uint128 join(uint64_t high, uint64_t low) { return (uint128)high << 64 | low; }

static inline uint64_t next_64(uint64_t *state) {
  uint128 next =
      join(state[STATE_HIGH], state[STATE_LOW]) * join(0x2360ed051fc65da4, 0x4385df649fccf645) +
      join(state[INCREMENT_HIGH], state[INCREMENT_LOW]);
  uint64_t high = (uint64_t)(next >> 64), low = (uint64_t)next, turn = high >> 58;
  state[STATE_HIGH] = high;
  state[STATE_LOW] = low;
  return (high ^ low) >> turn | (high ^ low) << (-turn & 63);
}

static inline uint32_t next_32(uint64_t *state) {
  if (state[HAS_SPARE]) {
    state[HAS_SPARE] = 0;
    return (uint32_t)state[SPARE];
  }
  uint64_t word = next_64(state);
  state[HAS_SPARE] = 1;
  state[SPARE] = word >> 32;
  return (uint32_t)word;
}

/* ---- Real numbers ---- */

static inline double uniform_f64(uint64_t *state) {
  return (double)(next_64(state) >> 11) * 0x1p-53;
}
static inline float uniform_f32(uint64_t *state) { return (float)(next_32(state) >> 8) * 0x1p-24F; }

/* Keep a product from being fused into a sum, which would change the last bit. */
static double rounded_f64(volatile double x) { return x; }
static float rounded_f32(volatile float x) { return x; }

/* A height in the wedge between a layer and the one above it. */
static double wedge_f64(uint64_t *state, const eddy_layer_f64 *layer) {
  return rounded_f64((layer[-1].height - layer->height) * uniform_f64(state)) + layer->height;
}

static float wedge_f32(uint64_t *state, const eddy_layer_f32 *layer) {
  return rounded_f32((layer[-1].height - layer->height) * uniform_f32(state)) + layer->height;
}

/* Where the lowest layer of each ziggurat ends and the tail begins. */
static const double normal_tail = 3.6541528853610087963519472518;
static const double normal_tail_inverse = 0.27366123732975827203338247596;
static const double exponential_tail = 7.6971174701310497140446280481;

static double normal_tail_f64(uint64_t *state) {
  for (;;) {
    double x = rounded_f64(-normal_tail_inverse * log1p(-uniform_f64(state)));
    if (-2 * log1p(-uniform_f64(state)) > x * x) return normal_tail + x;
  }
}

static float normal_tail_f32(uint64_t *state) {
  for (;;) {
    float x = rounded_f32(-(float)normal_tail_inverse * log1pf(-uniform_f32(state)));
    if (-2 * log1pf(-uniform_f32(state)) > x * x) return (float)normal_tail + x;
  }
}

/* A branch on a random sign would be mispredicted every other time. */
static const float signs[] = {1, -1};

static inline double normal_f64(uint64_t *state) {
  for (;;) {
    uint64_t word = next_64(state), size = word >> 9 & ((1ULL << 52) - 1);
    const eddy_layer_f64 *layer = &eddy_normal_layers_f64[word & 255];
    double x = (double)size * layer->width * signs[word >> 8 & 1];
    if (size < layer->inner) return x;
    if (layer == eddy_normal_layers_f64) return normal_tail_f64(state) * signs[size >> 8 & 1];
    if (wedge_f64(state, layer) < exp(-0.5 * x * x)) return x;
  }
}

static inline float normal_f32(uint64_t *state) {
  for (;;) {
    uint32_t word = next_32(state), size = word >> 9;
    const eddy_layer_f32 *layer = &eddy_normal_layers_f32[word & 255];
    float x = (float)size * layer->width * signs[word >> 8 & 1];
    if (size < layer->inner) return x;
    if (layer == eddy_normal_layers_f32) return normal_tail_f32(state) * signs[size >> 8 & 1];
    if (wedge_f32(state, layer) < exp(-0.5 * x * x)) return x;
  }
}

static inline double exponential_f64(uint64_t *state) {
  for (;;) {
    uint64_t word = next_64(state), size = word >> 11;
    const eddy_layer_f64 *layer = &eddy_exponential_layers_f64[word >> 3 & 255];
    double x = (double)size * layer->width;
    if (size < layer->inner) return x;
    if (layer == eddy_exponential_layers_f64) return exponential_tail - log1p(-uniform_f64(state));
    if (wedge_f64(state, layer) < exp(-x)) return x;
  }
}

static inline float exponential_f32(uint64_t *state) {
  for (;;) {
    uint32_t word = next_32(state), size = word >> 9;
    const eddy_layer_f32 *layer = &eddy_exponential_layers_f32[word >> 1 & 255];
    float x = (float)size * layer->width;
    if (size < layer->inner) return x;
    if (layer == eddy_exponential_layers_f32)
      return (float)exponential_tail - log1pf(-uniform_f32(state));
    if (wedge_f32(state, layer) < expf(-x)) return x;
  }
}

/* By rejection from a density that is a power near zero and an exponential beyond. */
static double gamma_below_one(uint64_t *state, double shape) {
  for (;;) {
    double u = uniform_f64(state), limit = exponential_f64(state), base = u;
    if (u > 1 - shape) {
      double excess = -log((1 - u) / shape);
      base = 1 - shape + rounded_f64(shape * excess);
      limit += excess;
    }
    double x = pow(base, 1 / shape);
    if (x <= limit) return x;
  }
}

/* Marsaglia and Tsang's method. */
static double gamma_above_one(uint64_t *state, double shape) {
  double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
  for (;;) {
    double x = normal_f64(state), root = 1 + rounded_f64(c * x);
    if (root <= 0) continue;
    double v = rounded_f64(root * root * root), u = uniform_f64(state), square = x * x;
    if (u < 1 - rounded_f64(0.0331 * square * square)) return d * v;
    if (log(u) < rounded_f64(0.5 * square) + rounded_f64(d * (1 - v + log(v)))) return d * v;
  }
}

static double gamma_f64(uint64_t *state, double shape) {
  if (shape <= 0) return shape == 0 ? 0 : NAN;
  if (shape == 1) return exponential_f64(state);
  return shape < 1 ? gamma_below_one(state, shape) : gamma_above_one(state, shape);
}

double eddy_random_real(uint64_t *state, eddy_distribution distribution, eddy_dtype dtype,
                        double shape) {
  bool single = dtype == EDDY_F32;
  switch (distribution) {
  case EDDY_RANDOM_UNIFORM: return single ? uniform_f32(state) : uniform_f64(state);
  case EDDY_RANDOM_NORMAL: return single ? normal_f32(state) : normal_f64(state);
  case EDDY_RANDOM_EXPONENTIAL: return single ? exponential_f32(state) : exponential_f64(state);
  default: return gamma_f64(state, shape);
  }
}

/* ---- Integers ---- */

/* What is left of a 32-bit word that narrow dtypes take their bits from. It lasts for one call. */
typedef struct {
  uint64_t bits;
  int count;
} leftover;

static inline uint64_t next_bits(uint64_t *state, leftover *left, int width) {
  if (width >= 32) return width == 64 ? next_64(state) : next_32(state);
  if (left->count == 0) *left = (leftover){next_32(state), 32};
  uint64_t bits = left->bits & ((1U << width) - 1);
  left->bits >>= width;
  left->count -= width;
  return bits;
}

/* From 0 to `range`, by Lemire's method: the high half of a product, unless the low half shows
   that it is one of the few that would bias the result. */
static inline uint64_t bounded(uint64_t *state, leftover *left, eddy_dtype dtype, uint64_t range) {
  int width = dtype == EDDY_BOOL ? 1 : 8 * eddy_dtypes[dtype].size;
  if (width == 64 && range <= UINT32_MAX) width = 32;
  uint64_t mask = UINT64_MAX >> (64 - width);
  if (range == 0) return 0;
  if (range >= mask) return next_bits(state, left, width);
  for (;;) {
    uint128 product = (uint128)next_bits(state, left, width) * (range + 1);
    uint64_t low = (uint64_t)product & mask;
    if (low > range || low >= (mask - range) % (range + 1)) return (uint64_t)(product >> width);
  }
}

static uint64_t interval(uint64_t *state, uint64_t most) {
  if (most == 0) return 0;
  uint64_t mask = UINT64_MAX >> __builtin_clzll(most);
  for (;;) {
    uint64_t value = (most <= UINT32_MAX ? next_32(state) : next_64(state)) & mask;
    if (value <= most) return value;
  }
}

static inline uint64_t integer(uint64_t *state, leftover *left, eddy_distribution distribution,
                               eddy_dtype dtype, uint64_t offset, uint64_t range) {
  if (distribution == EDDY_RANDOM_INTERVAL) return interval(state, range);
  uint64_t value = offset + bounded(state, left, dtype, range);
  return dtype == EDDY_BOOL ? value & 1 : value;
}

uint64_t eddy_random_integer(uint64_t *state, eddy_distribution distribution, eddy_dtype dtype,
                             uint64_t offset, uint64_t range) {
  return integer(state, &(leftover){0}, distribution, dtype, offset, range);
}

/* ---- Seeding, as SeedSequence does it ---- */

typedef struct {
  uint32_t key, multiplier;
} hasher;

static uint32_t hash(hasher *h, uint32_t value) {
  value ^= h->key;
  h->key *= h->multiplier;
  value *= h->key;
  return value ^ value >> 16;
}

static void set_seed(uint64_t *state, uint64_t seed) {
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
  uint64_t words[WORDS] = {0};
  for (int i = 0; i < 2 * WORDS; i++)
    words[i / 2] |= (uint64_t)hash(&outward, pool[i % WORDS]) << i % 2 * 32;

  uint128 increment = join(words[2], words[3]) << 1 | 1;
  uint128 start = increment + join(words[0], words[1]);
  state[STATE_HIGH] = (uint64_t)(start >> 64);
  state[STATE_LOW] = (uint64_t)start;
  state[INCREMENT_HIGH] = (uint64_t)(increment >> 64);
  state[INCREMENT_LOW] = (uint64_t)increment;
  state[HAS_SPARE] = state[SPARE] = 0;
  next_64(state);
}

/* ---- The operation ---- */

bool eddy_random_accepts(int64_t distribution, eddy_dtype result, const eddy_type *parameters,
                         int count) {
  enum {
    ONLY_I64 = 1 << EDDY_I64,
    ONLY_U64 = 1 << EDDY_U64,
    ONLY_F64 = 1 << EDDY_F64,
    FLOATS = 1 << EDDY_F32 | ONLY_F64,
    BITS = (1 << EDDY_DTYPE_COUNT) - 1 - FLOATS,
  };
#define AS_SIGNATURE(id, name, results, count, parameter) {results, count, EDDY_##parameter},
  static const struct {
    int results, count;
    eddy_dtype parameter;
  } signatures[] = {EDDY_DISTRIBUTIONS(AS_SIGNATURE)};
#undef AS_SIGNATURE

  if (distribution < 0 || distribution >= EDDY_DISTRIBUTION_COUNT) return false;
  if (result >= EDDY_DTYPE_COUNT || !(signatures[distribution].results >> result & 1)) return false;
  for (int i = 0; i < count; i++)
    if (!eddy_is_scalar(parameters[i]) || parameters[i].dtype != signatures[distribution].parameter)
      return false;
  return count == signatures[distribution].count;
}

static void fill_reals(uint64_t *state, eddy_distribution distribution, double shape,
                       eddy_dtype dtype, void *draws, int64_t count) {
  double *doubles = draws;
  float *floats = draws;
  if (dtype == EDDY_F32)
    for (int64_t i = 0; i < count; i++)
      floats[i] = (float)eddy_random_real(state, distribution, EDDY_F32, shape);
  else if (distribution == EDDY_RANDOM_UNIFORM)
    for (int64_t i = 0; i < count; i++) doubles[i] = uniform_f64(state);
  else if (distribution == EDDY_RANDOM_NORMAL)
    for (int64_t i = 0; i < count; i++) doubles[i] = normal_f64(state);
  else
    for (int64_t i = 0; i < count; i++)
      doubles[i] = eddy_random_real(state, distribution, EDDY_F64, shape);
}

static void fill_integers(uint64_t *state, eddy_distribution distribution, uint64_t offset,
                          uint64_t range, leftover *left, eddy_dtype dtype, void *draws,
                          int64_t count) {
  int64_t item_bytes = eddy_dtypes[dtype].size;
  for (int64_t i = 0; i < count; i++) {
    uint64_t value = integer(state, left, distribution, dtype, offset, range);
    switch (item_bytes) {
    case 8: ((uint64_t *)draws)[i] = value; break;
    case 4: ((uint32_t *)draws)[i] = (uint32_t)value; break;
    case 2: ((uint16_t *)draws)[i] = (uint16_t)value; break;
    default: ((uint8_t *)draws)[i] = (uint8_t)value;
    }
  }
}

eddy_status eddy_kernel_random(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  const eddy_array *vector = &in[0]->array;
  eddy_distribution distribution = (eddy_distribution)site->attrs[EDDY_ATTR_DISTRIBUTION];
  if (vector->read_only) return eddy_run_fail(site, EDDY_READ_ONLY, 0, 0);
  if (vector->dims[0].size != EDDY_RANDOM_STATE_SIZE)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc, "a generator's state has %d words, not %lld",
                     EDDY_RANDOM_STATE_SIZE, (long long)vector->dims[0].size);
  uint64_t state[EDDY_RANDOM_STATE_SIZE], *words = vector->data;
  for (int i = 0; i < EDDY_RANDOM_STATE_SIZE; i++) state[i] = words[i * vector->dims[0].stride];
  /* With an even increment the stream may be constant, and a rejection loop would never end. */
  if (distribution != EDDY_RANDOM_SEED && state[INCREMENT_LOW] % 2 == 0)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                     "this is not the state of a PCG64 generator: its increment is even");
  double shape = distribution == EDDY_RANDOM_GAMMA ? in[2]->f64 : 0;
  if (signbit(shape) && !isnan(shape)) return eddy_fail(EDDY_VALUE_ERROR, site->loc, "shape < 0");

  int64_t count = distribution == EDDY_RANDOM_SEED ? 0 : in[1]->i64;
  eddy_array *draws = &out[0]->array;
  EDDY_TRY(eddy_array_create(run, site, site->out_types[0].dtype, 1, &count, draws));
  if (distribution == EDDY_RANDOM_SEED) set_seed(state, in[2]->u64);
  leftover left = {0};
  EDDY_EACH_SPAN (run, span, count) {
    void *to = (char *)draws->data + span.begin * eddy_item_bytes(draws);
    if (distribution == EDDY_RANDOM_INTEGERS)
      fill_integers(state, distribution, in[2]->u64, in[3]->u64, &left, draws->dtype, to,
                    span.size);
    else if (distribution == EDDY_RANDOM_INTERVAL)
      fill_integers(state, distribution, 0, in[2]->u64, &left, draws->dtype, to, span.size);
    else
      fill_reals(state, distribution, shape, draws->dtype, to, span.size);
  }
  for (int i = 0; i < EDDY_RANDOM_STATE_SIZE; i++) words[i * vector->dims[0].stride] = state[i];
  return EDDY_OK;
}
