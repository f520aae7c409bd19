/* Random number generation. Draws that match those of NumPy's Generator and RandomState bit for
   bit, and leave the same state. Every algorithm is therefore fixed, down to which bits of a word
   it uses and when it takes one. */
#include "runtime/random.h"

#include <math.h>

#include "runtime/array.h"
#include "runtime/bit_sources.h"
#include "runtime/kernels.h"
#include "runtime/ziggurat_tables.h"

/* ---- Real numbers ---- */

/* Keep a product from being fused into a sum, which would change the last bit. */
static double rounded_f64(volatile double x) { return x; }
static float rounded_f32(volatile float x) { return x; }

/* A height in the wedge between a layer and the one above it. */
static double wedge_f64(const bit_source *source, const eddy_layer_f64 *layer) {
  return rounded_f64((layer[-1].height - layer->height) * uniform_f64(source)) + layer->height;
}

static float wedge_f32(const bit_source *source, const eddy_layer_f32 *layer) {
  return rounded_f32((layer[-1].height - layer->height) * uniform_f32(source)) + layer->height;
}

/* Where the lowest layer of each ziggurat ends and the tail begins. */
static const double normal_tail = 3.6541528853610087963519472518;
static const double normal_tail_inverse = 0.27366123732975827203338247596;
static const double exponential_tail = 7.6971174701310497140446280481;

static double normal_tail_f64(const bit_source *source) {
  for (;;) {
    double x = rounded_f64(-normal_tail_inverse * log1p(-uniform_f64(source)));
    if (-2 * log1p(-uniform_f64(source)) > x * x) return normal_tail + x;
  }
}

static float normal_tail_f32(const bit_source *source) {
  for (;;) {
    float x = rounded_f32(-(float)normal_tail_inverse * log1pf(-uniform_f32(source)));
    if (-2 * log1pf(-uniform_f32(source)) > x * x) return (float)normal_tail + x;
  }
}

/* A branch on a random sign would be mispredicted every other time. */
static const float signs[] = {1, -1};

static inline double normal_f64(const bit_source *source) {
  for (;;) {
    uint64_t word = next_64(source), size = word >> 9 & ((1ULL << 52) - 1);
    const eddy_layer_f64 *layer = &eddy_normal_layers_f64[word & 255];
    double x = (double)size * layer->width * signs[word >> 8 & 1];
    if (size < layer->inner) return x;
    if (layer == eddy_normal_layers_f64) return normal_tail_f64(source) * signs[size >> 8 & 1];
    if (wedge_f64(source, layer) < exp(-0.5 * x * x)) return x;
  }
}

static inline float normal_f32(const bit_source *source) {
  for (;;) {
    uint32_t word = next_32(source), size = word >> 9;
    const eddy_layer_f32 *layer = &eddy_normal_layers_f32[word & 255];
    float x = (float)size * layer->width * signs[word >> 8 & 1];
    if (size < layer->inner) return x;
    if (layer == eddy_normal_layers_f32) return normal_tail_f32(source) * signs[size >> 8 & 1];
    if (wedge_f32(source, layer) < exp(-0.5 * x * x)) return x;
  }
}

static inline double exponential_f64(const bit_source *source) {
  for (;;) {
    uint64_t word = next_64(source), size = word >> 11;
    const eddy_layer_f64 *layer = &eddy_exponential_layers_f64[word >> 3 & 255];
    double x = (double)size * layer->width;
    if (size < layer->inner) return x;
    if (layer == eddy_exponential_layers_f64) return exponential_tail - log1p(-uniform_f64(source));
    if (wedge_f64(source, layer) < exp(-x)) return x;
  }
}

static inline float exponential_f32(const bit_source *source) {
  for (;;) {
    uint32_t word = next_32(source), size = word >> 9;
    const eddy_layer_f32 *layer = &eddy_exponential_layers_f32[word >> 1 & 255];
    float x = (float)size * layer->width;
    if (size < layer->inner) return x;
    if (layer == eddy_exponential_layers_f32)
      return (float)exponential_tail - log1pf(-uniform_f32(source));
    if (wedge_f32(source, layer) < expf(-x)) return x;
  }
}

/* RandomState's normal: Marsaglia's polar method, which makes two draws at a time. */
static inline double polar_normal(const bit_source *source) {
  double *gaussian = source->gaussian, left_over = gaussian[1];
  if (gaussian[0] != 0) {
    gaussian[0] = gaussian[1] = 0;
    return left_over;
  }
  for (;;) {
    double x = 2 * uniform_f64(source) - 1, y = 2 * uniform_f64(source) - 1;
    double square = rounded_f64(x * x) + rounded_f64(y * y);
    if (square >= 1 || square == 0) continue;
    double stretch = sqrt(-2 * log(square) / square);
    gaussian[0] = 1;
    gaussian[1] = stretch * x;
    return stretch * y;
  }
}

static inline double inverted_exponential(const bit_source *source) {
  return -log(1 - uniform_f64(source));
}

/* The two gammas differ only in the normal and exponential draws that they are made of. */
static double own_normal(const bit_source *source) {
  return source->gaussian ? polar_normal(source) : normal_f64(source);
}

static double own_exponential(const bit_source *source) {
  return source->gaussian ? inverted_exponential(source) : exponential_f64(source);
}

/* By rejection from a density that is a power near zero and an exponential beyond. */
static double gamma_below_one(const bit_source *source, double shape) {
  for (;;) {
    double u = uniform_f64(source), limit = own_exponential(source), base = u;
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
static double gamma_above_one(const bit_source *source, double shape) {
  double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);
  for (;;) {
    double x = own_normal(source), root = 1 + rounded_f64(c * x);
    if (root <= 0) continue;
    double v = rounded_f64(root * root * root), u = uniform_f64(source), square = x * x;
    if (u < 1 - rounded_f64(0.0331 * square * square)) return d * v;
    if (log(u) < rounded_f64(0.5 * square) + rounded_f64(d * (1 - v + log(v)))) return d * v;
  }
}

static double gamma_f64(const bit_source *source, double shape) {
  if (shape <= 0) return shape == 0 ? 0 : NAN;
  if (shape == 1) return own_exponential(source);
  return shape < 1 ? gamma_below_one(source, shape) : gamma_above_one(source, shape);
}

static inline double real(const bit_source *source, eddy_distribution distribution,
                          eddy_dtype dtype, double shape) {
  bool single = dtype == EDDY_F32;
  switch (distribution) {
  case EDDY_RANDOM_UNIFORM: return single ? uniform_f32(source) : uniform_f64(source);
  case EDDY_RANDOM_NORMAL: return single ? normal_f32(source) : normal_f64(source);
  case EDDY_RANDOM_EXPONENTIAL: return single ? exponential_f32(source) : exponential_f64(source);
  case EDDY_RANDOM_LEGACY_EXPONENTIAL: return inverted_exponential(source);
  default: return gamma_f64(source, shape);
  }
}

double eddy_random_real(void *state, eddy_dtype layout, eddy_distribution distribution,
                        eddy_dtype dtype, double shape) {
  bit_source source = source_of(state, layout);
  return real(&source, distribution, dtype, shape);
}

/* ---- Integers ---- */

/* What is left of a 32-bit word that narrow dtypes take their bits from. It lasts for one call. */
typedef struct {
  uint64_t bits;
  int count;
} leftover;

static inline uint64_t next_bits(const bit_source *source, leftover *left, int width) {
  if (width >= 32) return width == 64 ? next_64(source) : next_32(source);
  if (left->count == 0) *left = (leftover){next_32(source), 32};
  uint64_t bits = left->bits & ((1U << width) - 1);
  left->bits >>= width;
  left->count -= width;
  return bits;
}

/* From 0 to `range`, by Lemire's method: the high half of a product, unless the low half shows
   that it is one of the few that would bias the result. */
static inline uint64_t by_product(const bit_source *source, leftover *left, int width,
                                  uint64_t range) {
  uint64_t mask = UINT64_MAX >> (64 - width);
  if (range >= mask) return next_bits(source, left, width);
  for (;;) {
    uint128 product = (uint128)next_bits(source, left, width) * (range + 1);
    uint64_t low = (uint64_t)product & mask;
    if (low > range || low >= (mask - range) % (range + 1)) return (uint64_t)(product >> width);
  }
}

/* Likewise, by drawing as many bits as `range` has until they fit. */
static inline uint64_t by_mask(const bit_source *source, leftover *left, int width,
                               uint64_t range) {
  uint64_t mask = UINT64_MAX >> __builtin_clzll(range);
  for (;;) {
    uint64_t value = next_bits(source, left, width) & mask;
    if (value <= range) return value;
  }
}

static inline uint64_t integer(const bit_source *source, leftover *left,
                               eddy_distribution distribution, eddy_dtype dtype, uint64_t offset,
                               uint64_t range) {
  int width = dtype == EDDY_BOOL ? 1 : 8 * eddy_dtypes[dtype].size;
  if (width == 64 && range <= UINT32_MAX) width = 32;
  uint64_t value = offset;
  if (range)
    value += distribution == EDDY_RANDOM_INTEGERS ? by_product(source, left, width, range)
                                                  : by_mask(source, left, width, range);
  return dtype == EDDY_BOOL ? value & 1 : value;
}

uint64_t eddy_random_integer(void *state, eddy_dtype layout, eddy_distribution distribution,
                             eddy_dtype dtype, uint64_t offset, uint64_t range) {
  bit_source source = source_of(state, layout);
  return integer(&source, &(leftover){0}, distribution, dtype, offset, range);
}

/* ---- The operation ---- */

bool eddy_random_accepts(int64_t distribution, eddy_dtype result, const eddy_type *parameters,
                         int count) {
  enum {
    ONLY_I64 = 1 << EDDY_I64,
    ONLY_U64 = 1 << EDDY_U64,
    ONLY_F64 = 1 << EDDY_F64,
    FLOATS = 1 << EDDY_F32 | ONLY_F64,
    BITS = (1 << EDDY_MACHINE_DTYPE_COUNT) - 1 - FLOATS,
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

static void fill_reals(const bit_source *source, eddy_distribution distribution, double shape,
                       eddy_dtype dtype, void *draws, int64_t count) {
  double *doubles = draws;
  float *floats = draws;
  if (dtype == EDDY_F32)
    for (int64_t i = 0; i < count; i++)
      floats[i] = (float)real(source, distribution, EDDY_F32, shape);
  else if (distribution == EDDY_RANDOM_UNIFORM)
    for (int64_t i = 0; i < count; i++) doubles[i] = uniform_f64(source);
  else if (distribution == EDDY_RANDOM_NORMAL)
    for (int64_t i = 0; i < count; i++) doubles[i] = normal_f64(source);
  else if (distribution == EDDY_RANDOM_LEGACY_NORMAL)
    for (int64_t i = 0; i < count; i++) doubles[i] = polar_normal(source);
  else
    for (int64_t i = 0; i < count; i++) doubles[i] = real(source, distribution, EDDY_F64, shape);
}

static void fill_integers(const bit_source *source, eddy_distribution distribution, uint64_t offset,
                          uint64_t range, leftover *left, eddy_dtype dtype, void *draws,
                          int64_t count) {
  int64_t item_bytes = eddy_dtypes[dtype].size;
  for (int64_t i = 0; i < count; i++) {
    uint64_t value = integer(source, left, distribution, dtype, offset, range);
    switch (item_bytes) {
    case 8: ((uint64_t *)draws)[i] = value; break;
    case 4: ((uint32_t *)draws)[i] = (uint32_t)value; break;
    case 2: ((uint16_t *)draws)[i] = (uint16_t)value; break;
    default: ((uint8_t *)draws)[i] = (uint8_t)value;
    }
  }
}

static bool seeds(eddy_distribution distribution) {
  return distribution == EDDY_RANDOM_SEED || distribution == EDDY_RANDOM_SEED_BY_WORD ||
         distribution == EDDY_RANDOM_SEED_BY_WORDS;
}

/* Why a rejection loop might never end on a state, whose stream may be constant; or NULL. */
static const char *why_stuck(const bit_source *source, eddy_distribution distribution) {
  if (source->pcg)
    return source->pcg[INCREMENT_LOW] % 2 ? NULL : "a PCG64 generator: its increment is even";
  if (eddy_random_ends_on_zeros(distribution) || source->key[0] >> 31) return NULL;
  for (int i = 1; i < KEY_SIZE; i++)
    if (source->key[i]) return NULL;
  return "an MT19937 generator: its key is all zeros";
}

static eddy_status draw(eddy_run *run, const eddy_site *site, bit_source source,
                        eddy_slot *const *in, eddy_array *draws) {
  eddy_distribution distribution = (eddy_distribution)site->attrs[EDDY_ATTR_DISTRIBUTION];
  const char *fault = seeds(distribution) ? NULL : why_stuck(&source, distribution);
  if (fault) return eddy_fail(EDDY_VALUE_ERROR, site->loc, "this is not the state of %s", fault);
  bool is_gamma = distribution == EDDY_RANDOM_GAMMA || distribution == EDDY_RANDOM_LEGACY_GAMMA;
  double shape = is_gamma ? in[2]->f64 : 0;
  if (signbit(shape) && !isnan(shape)) return eddy_fail(EDDY_VALUE_ERROR, site->loc, "shape < 0");

  int64_t count = seeds(distribution) ? 0 : in[1]->i64;
  bool has_gaussian =
      distribution == EDDY_RANDOM_LEGACY_NORMAL || distribution == EDDY_RANDOM_LEGACY_GAMMA;
  if (has_gaussian && count < 2)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc, "negative dimensions are not allowed");
  EDDY_TRY(eddy_array_create(run, site, site->out_types[0].dtype, 1, &count, draws));
  if (seeds(distribution)) eddy_seed_source(&source, distribution, in[2]->u64);
  if (has_gaussian) {
    count -= 2;
    source.gaussian = (double *)draws->data + count;
    for (int i = 0; i < 2; i++) source.gaussian[i] = in[2 + is_gamma + i]->f64;
  }
  leftover left = {0};
  EDDY_EACH_SPAN (run, span, count) {
    void *to = (char *)draws->data + span.begin * eddy_item_bytes(draws);
    if (distribution == EDDY_RANDOM_INTEGERS || distribution == EDDY_RANDOM_LEGACY_INTEGERS)
      fill_integers(&source, distribution, in[2]->u64, in[3]->u64, &left, draws->dtype, to,
                    span.size);
    else if (distribution == EDDY_RANDOM_INTERVAL)
      fill_integers(&source, distribution, 0, in[2]->u64, &left, draws->dtype, to, span.size);
    else
      fill_reals(&source, distribution, shape, draws->dtype, to, span.size);
  }
  return EDDY_OK;
}

eddy_status eddy_kernel_random(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                               eddy_slot *const *out) {
  const eddy_array *vector = &in[0]->array;
  int size = eddy_random_state_size(vector->dtype);
  int64_t stride = vector->dims[0].stride;
  if (vector->read_only) return eddy_run_fail(site, EDDY_READ_ONLY, 0, 0);
  if (vector->dims[0].size != size)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc, "a generator's state has %d words, not %lld",
                     size, (long long)vector->dims[0].size);
  if (stride == 1)
    return draw(run, site, source_of(vector->data, vector->dtype), in, &out[0]->array);
  if (vector->dtype != EDDY_U64)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc, "the words of an MT19937 state must be adjacent");
  uint64_t state[EDDY_RANDOM_STATE_SIZE], *words = vector->data;
  for (int i = 0; i < size; i++) state[i] = words[i * stride];
  EDDY_TRY(draw(run, site, source_of(state, EDDY_U64), in, &out[0]->array));
  for (int i = 0; i < size; i++) words[i * stride] = state[i];
  return EDDY_OK;
}
