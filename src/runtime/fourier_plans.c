/* Plans for Fourier transforms: their radices and roots of unity, and a cache of the last few. */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "runtime/array.h"
#include "runtime/fourier.h"

/* ---- Roots of unity ----

   Symmetry takes each into the first eighth of the circle, so those on the axes are exact. There it
   is a coarse root turned by a fine one, which takes about 2 sqrt(n) sines in all. The fine cosine
   is kept less 1, so the turn adds almost no rounding. */
typedef struct {
  int64_t count;
  int shift;
  double *coarse, *fine;
  eddy_buffer *buffer;
} circle;

static bool circle_init(circle *c, eddy_run *run, int64_t count) {
  *c = (circle){.count = count};
  while (count > 64 && count >> 2 * c->shift > 1) c->shift++;
  int64_t fine = (int64_t)1 << c->shift, coarse = (count >> c->shift) + 1;
  c->buffer = eddy_buffer_create(run, coarse + fine, 2 * sizeof(double));
  if (!c->buffer) return false;
  c->coarse = c->buffer->data;
  c->fine = c->coarse + 2 * coarse;
  long double unit = 0.78539816339744830961566084581987572L / (long double)count;
  for (int64_t k = 0; k < coarse; k++) {
    c->coarse[2 * k] = (double)cosl(unit * (long double)(k * fine));
    c->coarse[2 * k + 1] = (double)sinl(unit * (long double)(k * fine));
  }
  for (int64_t k = 0; k < fine; k++) {
    double half = (double)(unit * (long double)k / 2);
    c->fine[2 * k] = -2 * sin(half) * sin(half);
    c->fine[2 * k + 1] = sin(2 * half);
  }
  return true;
}

/* exp(-2 pi i k / count), for 0 <= k < count. */
static inline void root(const circle *c, int64_t k, double *out_re, double *out_im) {
  int64_t at = 8 * k, n = c->count;
  bool below = at > 4 * n;
  if (below) at = 8 * n - at;
  bool left = at > 2 * n;
  if (left) at = 4 * n - at;
  bool steep = at > n;
  if (steep) at = 2 * n - at;
  const double *big = c->coarse + 2 * (at >> c->shift);
  const double *small = c->fine + 2 * (at & (((int64_t)1 << c->shift) - 1));
  double x = big[0] + (big[0] * small[0] - big[1] * small[1]);
  double y = at == n ? x : big[1] + (big[1] * small[0] + big[0] * small[1]);
  *out_re = (left ? -1 : 1) * (steep ? y : x);
  *out_im = (below ? 1 : -1) * (steep ? x : y);
}

/* The first `wanted` roots of a circle of `count`, `step` apart; or those at the squares. */
static eddy_status fill(eddy_run *run, const eddy_site *site, int64_t count, int64_t wanted,
                        bool squares, eddy_parts to, int step) {
  circle c;
  if (!circle_init(&c, run, count)) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  int64_t at = 0;
  EDDY_EACH_SPAN (run, span, wanted) {
    for (int64_t k = span.begin; k < span.end; k++) {
      root(&c, at, &to.re[k * step], &to.im[k * step]);
      at += squares ? 2 * k + 1 : 1;
      if (at >= count) at -= count;
    }
  }
  eddy_buffer_release(run, c.buffer);
  return EDDY_OK;
}

/* ---- Plans ---- */

/* Fours come first, and then the primes downwards, since a pass fills its vectors only after four
   sequences are split off. False if a prime is too large. */
static bool factorise(int64_t length, uint8_t *radices) {
  for (; length % 4 == 0; length /= 4) *radices++ = 4;
  uint8_t *first = radices;
  for (int prime = 2; prime <= EDDY_FOURIER_RADIX; prime++)
    for (; length % prime == 0; length /= prime) {
      memmove(first + 1, first, (size_t)(radices++ - first));
      *first = (uint8_t)prime;
    }
  *radices = 0;
  return length == 1;
}

/* The least multiple of 16 from `least` on that has no prime factor above 5. */
static int64_t smooth_length(int64_t least) {
  int64_t best = INT64_MAX;
  for (int64_t fives = 16; fives < best; fives *= 5)
    for (int64_t threes = fives; threes < best; threes *= 3) {
      int64_t length = threes;
      while (length < least) length *= 2;
      best = eddy_least(best, length);
    }
  return best;
}

static eddy_parts carve(double **next, int64_t count) {
  *next += 2 * count;
  return (eddy_parts){*next - 2 * count, *next - count};
}

static eddy_status set_filter(eddy_run *run, const eddy_fourier_plan *plan, double *room) {
  int64_t length = plan->length;
  eddy_fourier_work work = eddy_fourier_work_in(run, room, length, 1);
  for (int64_t k = 0; k < length; k++) {
    int64_t distance = eddy_least(k, length - k);
    work.data.re[k] = distance < plan->size ? plan->chirp.re[distance] / (double)length : 0;
    work.data.im[k] = distance < plan->size ? -plan->chirp.im[distance] / (double)length : 0;
  }
  eddy_fourier_passes(plan, &work);
  if (work.stopped) return eddy_run_poll(run);
  /* It is symmetric, and the mean of its halves has less of their rounding. */
  for (int64_t k = 0; k < length; k++) {
    plan->filter.re[k] = (work.data.re[k] + work.data.re[k ? length - k : 0]) / 2;
    plan->filter.im[k] = (work.data.im[k] + work.data.im[k ? length - k : 0]) / 2;
  }
  return EDDY_OK;
}

static eddy_status set_tables(eddy_run *run, const eddy_site *site, eddy_fourier_plan *plan,
                              int64_t turns, double *room) {
  double *next = (double *)(plan + 1), *roots = carve(&next, plan->length).re;
  plan->roots = roots;
  EDDY_TRY(fill(run, site, plan->length, plan->length, false, (eddy_parts){roots, roots + 1}, 2));
  if (turns) {
    plan->half_turn = carve(&next, turns);
    EDDY_TRY(fill(run, site, 2 * plan->size, turns, false, plan->half_turn, 1));
  }
  if (plan->length == plan->size) return EDDY_OK;
  plan->chirp = carve(&next, plan->size);
  plan->filter = carve(&next, plan->length);
  EDDY_TRY(fill(run, site, 2 * plan->size, plan->size, true, plan->chirp, 1));
  return set_filter(run, plan, room);
}

static eddy_status create(eddy_run *run, const eddy_site *site, int64_t size, bool with_half_turn,
                          eddy_fourier_plan **out_plan) {
  if (size > (int64_t)1 << 48) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  eddy_fourier_plan shape = {.size = size, .length = size};
  int64_t turns = with_half_turn ? size / 2 + 1 : 0, pairs = turns + size;
  if (!factorise(size, shape.radices)) {
    shape.length = smooth_length(2 * size - 1);
    factorise(shape.length, shape.radices);
    pairs += 2 * shape.length;
  }
  shape.bytes = sizeof shape + (size_t)pairs * 2 * sizeof(double);
  /* The work is about as large as the plan, so asking for it first applies the run's limit. */
  eddy_buffer *room = eddy_buffer_create(run, eddy_fourier_room(shape.length, 1), sizeof(double));
  eddy_fourier_plan *plan = room ? eddy_malloc(shape.bytes) : NULL;
  if (!plan) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  *plan = shape;
  eddy_status status = set_tables(run, site, plan, turns, room->data);
  eddy_buffer_release(run, room);
  if (status) eddy_free(plan);
  *out_plan = status ? NULL : plan;
  return status;
}

/* ---- The cache ----

   A plan leaves its slot while it is in use, by an atomic exchange, so there is no lock to wait for
   or to lose in a fork. Threads that want the same plan at once each make one. */
enum { SLOTS = 16, MOST_BYTES = 128 << 20 };

static struct {
  eddy_fourier_plan *plans[SLOTS];
  int64_t keys[SLOTS]; /* only hints */
  int64_t bytes;       /* of the plans in the slots, and on their way there */
  unsigned next_victim;
} cache;

static int64_t key_of(int64_t size, bool with_half_turn) { return with_half_turn ? -size : size; }

static eddy_fourier_plan *empty_slot(unsigned slot) {
  eddy_fourier_plan *plan = __atomic_exchange_n(&cache.plans[slot], NULL, __ATOMIC_ACQUIRE);
  if (plan) __atomic_sub_fetch(&cache.bytes, (int64_t)plan->bytes, __ATOMIC_RELAXED);
  return plan;
}

eddy_status eddy_fourier_plan_take(eddy_run *run, const eddy_site *site, int64_t size,
                                   bool with_half_turn, eddy_fourier_plan **out_plan) {
  int64_t key = key_of(size, with_half_turn);
  for (unsigned slot = 0; slot < SLOTS; slot++) {
    if (__atomic_load_n(&cache.keys[slot], __ATOMIC_RELAXED) != key) continue;
    eddy_fourier_plan *plan = *out_plan = empty_slot(slot);
    if (plan && key_of(plan->size, plan->half_turn.re) == key) return EDDY_OK;
    eddy_free(plan);
  }
  return create(run, site, size, with_half_turn, out_plan);
}

static bool put_in_free_slot(eddy_fourier_plan *plan) {
  int64_t key = key_of(plan->size, plan->half_turn.re);
  for (unsigned slot = 0; slot < SLOTS; slot++) {
    eddy_fourier_plan *none = NULL;
    if (__atomic_load_n(&cache.plans[slot], __ATOMIC_RELAXED) ||
        !__atomic_compare_exchange_n(&cache.plans[slot], &none, plan, false, __ATOMIC_RELEASE,
                                     __ATOMIC_RELAXED))
      continue;
    __atomic_store_n(&cache.keys[slot], key, __ATOMIC_RELAXED);
    return true;
  }
  return false;
}

void eddy_fourier_plan_give_back(eddy_fourier_plan *plan) {
  int64_t bytes = (int64_t)plan->bytes;
  for (int tries = 0; bytes <= MOST_BYTES && tries <= SLOTS; tries++) {
    bool fits = __atomic_add_fetch(&cache.bytes, bytes, __ATOMIC_RELAXED) <= MOST_BYTES;
    if (fits && put_in_free_slot(plan)) return;
    __atomic_sub_fetch(&cache.bytes, bytes, __ATOMIC_RELAXED);
    eddy_free(empty_slot(__atomic_fetch_add(&cache.next_victim, 1, __ATOMIC_RELAXED) % SLOTS));
  }
  eddy_free(plan);
}

/* For a library that is unloaded. */
__attribute__((destructor)) static void empty_cache(void) {
  for (unsigned slot = 0; slot < SLOTS; slot++) eddy_free(empty_slot(slot));
}
