/* Stockham's self-sorting FFT in mixed radix, and Bluestein's convolution for lengths that have a
   large prime factor. */
#include "runtime/fourier.h"

#include <string.h>

#include "runtime/inline.h"
#include "runtime/vectorize.h"

#if defined(EDDY_CLONES) || defined(__AVX__)
enum { WIDTH = 4 };
#else
enum { WIDTH = 2 };
#endif

/* After each part. A vector may reach into it, and it keeps the parts in different cache sets. */
enum { PADDING = 136 };

static int64_t part_room(int64_t length, int lanes) {
  return ((length + 1) * lanes + 7) / 8 * 8 + PADDING;
}

int64_t eddy_fourier_room(int64_t length, int lanes) { return 4 * part_room(length, lanes); }

eddy_fourier_work eddy_fourier_work_in(eddy_run *run, double *room, int64_t length, int lanes) {
  int64_t each = part_room(length, lanes);
  /* Stray subnormal numbers would be slow. */
  for (int part = 0; part < 4; part++)
    memset(room + part * each + length * lanes, 0, WIDTH * sizeof *room);
  return (eddy_fourier_work){run, lanes, .data = {room, room + each},
                             .spare = {room + 2 * each, room + 3 * each}};
}

bool eddy_fourier_spend(eddy_fourier_work *work, int64_t elements) {
  if (!work->stopped && (work->spent += elements) > 16 * (int64_t)EDDY_FUEL) {
    work->spent = 0;
    work->stopped = eddy_run_interrupted(work->run);
  }
  return work->stopped;
}

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double)), aligned(8), may_alias));

typedef struct {
  vector re, im;
} term;

EDDY_INLINE term plus(term a, term b) { return (term){a.re + b.re, a.im + b.im}; }
EDDY_INLINE term minus(term a, term b) { return (term){a.re - b.re, a.im - b.im}; }
EDDY_INLINE term plus_i(term a, term b) { return (term){a.re - b.im, a.im + b.re}; }
EDDY_INLINE term minus_i(term a, term b) { return (term){a.re + b.im, a.im - b.re}; }
EDDY_INLINE term scaled(term a, double by) { return (term){a.re * by, a.im * by}; }

/* One butterfly: it reads terms `gap` apart, and writes them `stride` apart, each turned by
   `turn` more roots than the one before. */
typedef struct {
  eddy_parts from, to;
  int64_t gap, stride, turn;
  const double *roots;
  int spread; /* if not 0, each element of a vector is in a butterfly of its own, of this radix */
} butterfly;

EDDY_INLINE term get(const butterfly *b, int j) {
  return (term){*(vector *)(b->from.re + j * b->gap), *(vector *)(b->from.im + j * b->gap)};
}

EDDY_INLINE void put_apart(const butterfly *b, int k, term x) {
  for (int i = 0; i < WIDTH; i++) {
    int64_t turn = (b->turn + i) * k;
    const double *root = b->roots + 2 * turn;
    b->to.re[i * b->spread + k] = turn ? x.re[i] * root[0] - x.im[i] * root[1] : x.re[i];
    b->to.im[i * b->spread + k] = turn ? x.im[i] * root[0] + x.re[i] * root[1] : x.im[i];
  }
}

EDDY_INLINE void put(const butterfly *b, int k, term x) {
  if (b->spread) {
    put_apart(b, k, x);
    return;
  }
  if (k && b->turn) {
    const double *root = b->roots + 2 * b->turn * k;
    x = plus_i(scaled(x, root[0]), scaled(x, root[1]));
  }
  *(vector *)(b->to.re + k * b->stride) = x.re;
  *(vector *)(b->to.im + k * b->stride) = x.im;
}

EDDY_INLINE void radix_2(const butterfly *b) {
  term first = get(b, 0), second = get(b, 1);
  put(b, 0, plus(first, second));
  put(b, 1, minus(first, second));
}

EDDY_INLINE void radix_4(const butterfly *b) {
  term even_sum = plus(get(b, 0), get(b, 2)), even_gap = minus(get(b, 0), get(b, 2));
  term odd_sum = plus(get(b, 1), get(b, 3)), odd_gap = minus(get(b, 1), get(b, 3));
  put(b, 0, plus(even_sum, odd_sum));
  put(b, 1, minus_i(even_gap, odd_gap));
  put(b, 2, minus(even_sum, odd_sum));
  put(b, 3, plus_i(even_gap, odd_gap));
}

/* Terms j and radix - j meet conjugate roots, so their sum takes the cosine and their difference
   the sine. `own` has the radix's roots, and `room` holds twice `radix` terms. */
EDDY_INLINE void radix_odd(const butterfly *b, int radix, const double (*own)[2], term *room) {
  term *sums = room, *gaps = room + radix / 2, *results = room + radix;
  term first = get(b, 0), total = first;
  EDDY_OFTEN_SHORT for (int j = 1; j <= radix / 2; j++) {
    sums[j] = plus(get(b, j), get(b, radix - j));
    gaps[j] = minus(get(b, j), get(b, radix - j));
    total = plus(total, sums[j]);
  }
  put(b, 0, total);
  EDDY_OFTEN_SHORT for (int k = 1; k <= radix / 2; k++) {
    term even = plus(first, scaled(sums[1], own[k][0])), odd = scaled(gaps[1], own[k][1]);
    int at = k;
    EDDY_OFTEN_SHORT for (int j = 2; j <= radix / 2; j++) {
      at += at + k < radix ? k : k - radix;
      even = plus(even, scaled(sums[j], own[at][0]));
      odd = plus(odd, scaled(gaps[j], own[at][1]));
    }
    put(b, k, plus_i(even, odd));
    results[k] = minus_i(even, odd);
  }
  EDDY_OFTEN_SHORT for (int k = radix / 2; k > 0; k--) put(b, radix - k, results[k]);
}

/* After the passes whose radices multiply to `done`, that many sequences for each lane lie
   interleaved, and vectors run across them. The last vector overlaps the one before it. With fewer
   sequences than a vector holds, it spills into places that are written later. */
EDDY_INLINE void pass(const eddy_fourier_plan *plan, const eddy_fourier_work *work, int64_t done,
                      int radix, double (*own)[2], term *room) {
  int64_t stride = done * work->lanes, count = plan->length / (done * radix);
  int64_t last = stride > WIDTH ? stride - WIDTH : 0;
  eddy_parts from = work->data, to = work->spare;
  butterfly b = {.gap = count * stride, .stride = stride, .roots = plan->roots};
  for (int k = 0; radix % 2 && k < radix; k++)
    memcpy(own[k], b.roots + 2 * count * done * k, sizeof own[k]);
  /* A lone sequence would leave the vectors of a costly butterfly all but empty. */
  if (radix > 7 && stride == 1 && count >= WIDTH) {
    for (int64_t next = 0; next < count; next += WIDTH) {
      int64_t group = eddy_least(next, count - WIDTH);
      butterfly several = {{from.re + group, from.im + group},
                           {to.re + group * radix, to.im + group * radix},
                           count,
                           1,
                           group,
                           b.roots,
                           radix};
      radix_odd(&several, radix, (const double(*)[2])own, room);
    }
    return;
  }
  for (int64_t group = 0; group < count; group++, b.turn += done)
    for (int64_t next = 0; next < stride; next += WIDTH) {
      int64_t in = group * stride + eddy_least(next, last), out = in + group * stride * (radix - 1);
      b.from = (eddy_parts){from.re + in, from.im + in};
      b.to = (eddy_parts){to.re + out, to.im + out};
      if (radix == 2)
        radix_2(&b);
      else if (radix == 4)
        radix_4(&b);
      else
        radix_odd(&b, radix, (const double(*)[2])own, room);
    }
}

/* Small arrays of its own let each constant radix stay in registers. */
#define PASS(radix, most) pass(plan, work, done, radix, (double[most][2]){0}, (term[2 * (most)]){0})

EDDY_HOT static void any_pass(const eddy_fourier_plan *plan, const eddy_fourier_work *work,
                              int64_t done, int radix) {
  double own[EDDY_FOURIER_RADIX][2];
  term room[2 * EDDY_FOURIER_RADIX];
  switch (radix) {
  case 2: pass(plan, work, done, 2, own, room); break;
  case 3: PASS(3, 3); break;
  case 4: pass(plan, work, done, 4, own, room); break;
  case 5: PASS(5, 5); break;
  case 7: PASS(7, 7); break;
  default: pass(plan, work, done, radix | 1, own, room);
  }
}

void eddy_fourier_passes(const eddy_fourier_plan *plan, eddy_fourier_work *work) {
  int64_t done = 1;
  for (const uint8_t *radix = plan->radices; *radix; done *= *radix++) {
    if (eddy_fourier_spend(work, plan->length * work->lanes * (1 + *radix / 4))) return;
    any_pass(plan, work, done, *radix);
    eddy_parts result = work->spare;
    work->spare = work->data;
    work->data = result;
  }
}

EDDY_INLINE void multiply_lanes(eddy_parts x, eddy_parts by, int64_t count, int lanes) {
  EDDY_INDEPENDENT for (int64_t j = 0; j < count; j++) {
    double by_re = by.re[j], by_im = by.im[j];
    EDDY_INDEPENDENT EDDY_ROLLED for (int lane = 0; lane < lanes; lane++) {
      double re = x.re[j * lanes + lane], im = x.im[j * lanes + lane];
      x.re[j * lanes + lane] = re * by_re - im * by_im;
      x.im[j * lanes + lane] = re * by_im + im * by_re;
    }
  }
}

EDDY_HOT static void multiply(const eddy_fourier_work *work, eddy_parts by, int64_t count) {
  if (work->lanes == 1)
    multiply_lanes(work->data, by, count, 1);
  else
    multiply_lanes(work->data, by, count, EDDY_FOURIER_LANES);
}

static void convolve(const eddy_fourier_plan *plan, eddy_fourier_work *work) {
  multiply(work, plan->chirp, plan->size);
  size_t rest = (size_t)((plan->length - plan->size) * work->lanes) * sizeof(double);
  memset(work->data.re + plan->size * work->lanes, 0, rest);
  memset(work->data.im + plan->size * work->lanes, 0, rest);
  eddy_fourier_passes(plan, work);
  multiply(work, plan->filter, plan->length);
  work->data = eddy_parts_exchanged(work->data);
  eddy_fourier_passes(plan, work);
  work->data = eddy_parts_exchanged(work->data);
  multiply(work, plan->chirp, plan->size);
}

void eddy_fourier_transform(const eddy_fourier_plan *plan, eddy_fourier_work *work, bool backward) {
  if (backward) work->data = eddy_parts_exchanged(work->data);
  (plan->length == plan->size ? eddy_fourier_passes : convolve)(plan, work);
  if (backward) work->data = eddy_parts_exchanged(work->data);
}

/* Terms k and size - k, from `first` to before `end`, give those of the even and the odd samples.
 */
EDDY_INLINE void untangle_lanes(const eddy_fourier_plan *plan, eddy_parts x, double sign,
                                int64_t first, int64_t end, int lanes) {
  eddy_parts turns = plan->half_turn;
  int64_t size = plan->size;
  EDDY_INDEPENDENT for (int64_t k = first; k < end; k++) {
    double turn_re = turns.im[k], turn_im = sign * turns.re[k];
    EDDY_INDEPENDENT EDDY_ROLLED for (int lane = 0; lane < lanes; lane++) {
      int64_t low = k * lanes + lane, high = (size - k) * lanes + lane;
      double even_re = x.re[low] + x.re[high], even_im = x.im[low] - x.im[high];
      double gap_re = x.re[low] - x.re[high], gap_im = x.im[low] + x.im[high];
      double odd_re = gap_re * turn_re - gap_im * turn_im;
      double odd_im = gap_re * turn_im + gap_im * turn_re;
      x.re[high] = even_re - odd_re;
      x.im[high] = odd_im - even_im;
      x.re[low] = even_re + odd_re;
      x.im[low] = even_im + odd_im;
    }
  }
}

EDDY_HOT static void untangle(const eddy_fourier_plan *plan, const eddy_fourier_work *work,
                              double sign) {
  if (work->lanes == 1)
    untangle_lanes(plan, work->data, sign, 1, plan->size / 2 + 1, 1);
  else
    untangle_lanes(plan, work->data, sign, 1, plan->size / 2 + 1, EDDY_FOURIER_LANES);
}

void eddy_fourier_untangle(const eddy_fourier_plan *plan, const eddy_fourier_work *work,
                           bool backward) {
  untangle(plan, work, backward ? 1 : -1);
  /* The first and the last term are real. */
  double *re = work->data.re, *im = work->data.im;
  for (int64_t lane = 0, last = plan->size * work->lanes; lane < work->lanes; lane++, last++) {
    double first = re[lane], second = backward ? re[last] : im[lane];
    re[lane] = (backward ? 1 : 2) * (first + second);
    re[last] = 2 * (first - second);
    im[lane] = backward ? first - second : 0;
    im[last] = 0;
  }
}
