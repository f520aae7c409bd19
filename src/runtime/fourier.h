/* Discrete Fourier transforms of complex float64 sequences, and the plans that hold their tables.

   Real and imaginary parts lie in separate arrays, so that vectors need no shuffles. Several
   sequences may be interleaved as lanes: term j of lane l is at j * lanes + l. Nothing is fused or
   reordered, so the bits depend neither on the lanes nor on the processor. */
#ifndef EDDY_RUNTIME_FOURIER_H
#define EDDY_RUNTIME_FOURIER_H

#include "runtime/run.h"

enum {
  EDDY_FOURIER_LANES = 4,   /* there are this many, or one */
  EDDY_FOURIER_RADIX = 127, /* the largest prime that has a pass of its own */
};

typedef struct {
  double *re, *im;
} eddy_parts;

/* Exchanging the parts before and after a forward transform makes it a backward one. */
static inline eddy_parts eddy_parts_exchanged(eddy_parts x) { return (eddy_parts){x.im, x.re}; }

typedef struct {
  int64_t size;
  int64_t length;       /* of the passes: `size`, or else that of Bluestein's convolution */
  uint8_t radices[64];  /* their product is `length`; a zero ends them */
  const double *roots;  /* exp(-2 pi i k / length), as pairs */
  eddy_parts chirp;     /* for the convolution: exp(-pi i k k / size) */
  eddy_parts filter;    /* the transform of the chirp's conjugate, over `length` */
  eddy_parts half_turn; /* if asked for: exp(-pi i k / size), to k = size / 2 */
  size_t bytes;
} eddy_fourier_plan;

/* What one thread works on. A transform leaves its result in `data`, which it may exchange with
   `spare`. */
typedef struct {
  eddy_run *run;
  int lanes;
  eddy_parts data, spare;
  int64_t spent; /* since the last poll */
  bool stopped;  /* by an interruption, which eddy_run_poll then gives */
} eddy_fourier_work;

/* ---- fourier.c ---- */

/* How many doubles the work needs. Each part has room for length + 1 terms. */
int64_t eddy_fourier_room(int64_t length, int lanes);
eddy_fourier_work eddy_fourier_work_in(eddy_run *run, double *room, int64_t length, int lanes);
/* Counts work, and polls now and then; true once the work is to stop. */
bool eddy_fourier_spend(eddy_fourier_work *work, int64_t elements);

/* The forward transform of `length` terms. */
void eddy_fourier_passes(const eddy_fourier_plan *plan, eddy_fourier_work *work);
/* The transform of `size` terms, without a factor. */
void eddy_fourier_transform(const eddy_fourier_plan *plan, eddy_fourier_work *work, bool backward);
/* A real sequence of 2 * size terms is transformed as `size` complex ones. Forward, this turns
   their transform into twice its first size + 1 terms. Backward, it prepares such terms for theirs.
 */
void eddy_fourier_untangle(const eddy_fourier_plan *plan, const eddy_fourier_work *work,
                           bool backward);

/* ---- fourier_plans.c ---- */

/* A plan from the cache, or a new one. It is the caller's until it is given back. */
eddy_status eddy_fourier_plan_take(eddy_run *run, const eddy_site *site, int64_t size,
                                   bool with_half_turn, eddy_fourier_plan **out_plan);
void eddy_fourier_plan_give_back(eddy_fourier_plan *plan);

#endif
