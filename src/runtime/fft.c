/* The kernel fft. It copies a few lines of the array at a time into the lanes of float64 scratch,
   transforms them there, and scales them on the way out. Threads share the lines. */
#include <math.h>

#include "runtime/array.h"
#include "runtime/fourier.h"
#include "runtime/kernels.h"
#include "runtime/threads.h"

enum {
  AHEAD = 16,              /* terms to prefetch */
  THREADED_FROM = 1 << 15, /* terms in all */
  MOST_IN_LANES = 1 << 14, /* longer lines that are dense go alone, to stay in the cache */
};

/* How the terms of each line lie in an array, in elements. */
typedef struct {
  const eddy_array *array;
  int64_t count, step;
  int64_t pair; /* from a real part to its imaginary part */
  bool is_real;
} side;

typedef struct {
  eddy_run *run;
  const eddy_fourier_plan *plan;
  eddy_fft_kind kind;
  int axis, rank, lanes; /* the rank leaves out the axis of pairs */
  int64_t n, lines;
  double factor;
  side in, out;
  double *room;
} job;

static side side_of(const eddy_array *array, int axis, bool is_real) {
  eddy_dim along = array->dims[axis];
  return (side){array, along.size, along.size > 1 ? along.stride : 0,
                is_real ? 0 : array->dims[array->rank - 1].stride, is_real};
}

/* Neighbours in a real line as the parts of complex terms. */
static side paired(side real) {
  return (side){real.array, real.count / 2, 2 * real.step, real.step, false};
}

typedef struct {
  side lines;
  const int64_t *starts; /* of each lane's line */
  int64_t first;         /* the term to start from */
  double factor;         /* on the way out */
} transfer;

EDDY_INLINE void copy_part(void *array, int64_t at, double *part, double factor, bool is_single,
                           bool stores) {
  if (!stores)
    *part = is_single ? ((float *)array)[at] : ((double *)array)[at];
  else if (is_single)
    ((float *)array)[at] = (float)(*part * factor);
  else
    ((double *)array)[at] = *part * factor;
}

/* The last three arguments are constants. */
EDDY_INLINE void copy_lanes(eddy_parts data, transfer t, int lanes, bool is_single, bool stores) {
  side s = t.lines;
  char *array = s.array->data;
  int64_t starts[EDDY_FOURIER_LANES], bytes = is_single ? sizeof(float) : sizeof(double);
  EDDY_UNROLLED for (int lane = 0; lane < lanes; lane++) starts[lane] = t.starts[lane];
  for (int64_t j = t.first; j < s.count; j++) {
    /* The processor does not foresee lines that run across memory. */
    if (lanes > 1 && j + AHEAD < s.count)
      __builtin_prefetch(array + (starts[lanes - 1] + (j + AHEAD) * s.step) * bytes);
    EDDY_UNROLLED for (int lane = 0; lane < lanes; lane++) copy_part(
        array, starts[lane] + j * s.step, &data.re[j * lanes + lane], t.factor, is_single, stores);
    if (s.is_real) continue;
    EDDY_UNROLLED for (int lane = 0; lane < lanes; lane++)
        copy_part(array, starts[lane] + j * s.step + s.pair, &data.im[j * lanes + lane], t.factor,
                  is_single, stores);
  }
}

EDDY_INLINE void copy(const eddy_fourier_work *work, transfer t, bool stores) {
  bool is_single = t.lines.array->dtype == EDDY_F32;
  if (work->lanes == 1 && is_single)
    copy_lanes(work->data, t, 1, true, stores);
  else if (work->lanes == 1)
    copy_lanes(work->data, t, 1, false, stores);
  else if (is_single)
    copy_lanes(work->data, t, EDDY_FOURIER_LANES, true, stores);
  else
    copy_lanes(work->data, t, EDDY_FOURIER_LANES, false, stores);
}

static void clear(const eddy_fourier_work *work, double *part, int64_t first, int64_t end) {
  if (first < end)
    memset(part + first * work->lanes, 0, (size_t)((end - first) * work->lanes) * sizeof *part);
}

/* Sets terms [first, end), to zero where the line has none. */
static void load(const eddy_fourier_work *work, side s, const int64_t *starts, int64_t first,
                 int64_t end) {
  s.count = eddy_least(s.count, end);
  copy(work, (transfer){s, starts, first, 1}, false);
  clear(work, work->data.re, s.count, end);
  clear(work, work->data.im, s.is_real ? first : s.count, end);
}

static void store(const eddy_fourier_work *work, side s, const int64_t *starts, double factor) {
  copy(work, (transfer){s, starts, 0, factor}, true);
}

/* Completes the transform of a real sequence of odd length from its first half. */
static void mirror(const eddy_fourier_work *work, int64_t n) {
  clear(work, work->data.im, 0, 1);
  for (int64_t k = 1; k <= n / 2; k++)
    for (int lane = 0; lane < work->lanes; lane++) {
      work->data.re[(n - k) * work->lanes + lane] = work->data.re[k * work->lanes + lane];
      work->data.im[(n - k) * work->lanes + lane] = -work->data.im[k * work->lanes + lane];
    }
}

static void transform_lines(const job *j, eddy_fourier_work *work, const int64_t *from,
                            const int64_t *to) {
  const eddy_fourier_plan *plan = j->plan;
  bool is_halved = plan->size != j->n, backward = j->kind & 1;
  if (is_halved && j->in.is_real) {
    side pairs = paired(j->in);
    load(work, pairs, from, 0, plan->size);
    if (j->in.count < j->n && j->in.count % 2) { /* the last sample has no partner */
      pairs.is_real = true;
      pairs.count++;
      load(work, pairs, from, pairs.count - 1, pairs.count);
    }
    eddy_fourier_transform(plan, work, false);
    eddy_fourier_untangle(plan, work, false);
    store(work, j->out, to, j->factor / 2);
    return;
  }
  load(work, j->in, from, 0, j->out.is_real ? j->n / 2 + 1 : j->n);
  if (is_halved)
    eddy_fourier_untangle(plan, work, true);
  else if (j->out.is_real)
    mirror(work, j->n);
  eddy_fourier_transform(plan, work, backward);
  if (j->in.is_real) clear(work, work->data.im, 0, 1);
  store(work, is_halved ? paired(j->out) : j->out, to, j->factor);
}

/* The lines in C order, and where the one at hand starts in each array. */
typedef struct {
  int64_t indices[EDDY_MAX_RANK], from, to;
} cursor;

static void advance(const job *j, cursor *c, int64_t lines) {
  for (int axis = j->rank - 1; axis >= 0 && lines; axis--) {
    int64_t size = j->in.array->dims[axis].size, index = c->indices[axis] + lines;
    if (axis == j->axis) continue;
    lines = index < size ? 0 : index / size;
    int64_t moved = index - lines * size - c->indices[axis];
    c->indices[axis] += moved;
    c->from += moved * j->in.array->dims[axis].stride;
    c->to += moved * j->out.array->dims[axis].stride;
  }
}

static void transform_groups(void *context, int part, int64_t begin, int64_t end) {
  const job *j = context;
  int64_t length = j->plan->length, line = begin * j->lanes;
  double *room = j->room + part * eddy_fourier_room(length, j->lanes);
  eddy_fourier_work work = eddy_fourier_work_in(j->run, room, length, j->lanes);
  cursor at = {0};
  advance(j, &at, line);
  for (; begin < end && !eddy_fourier_spend(&work, 16); begin++) {
    int64_t from[EDDY_FOURIER_LANES], to[EDDY_FOURIER_LANES];
    for (int lane = 0; lane < j->lanes; lane++) { /* spare lanes repeat the last line */
      from[lane] = at.from;
      to[lane] = at.to;
      if (++line < j->lines) advance(j, &at, 1);
    }
    transform_lines(j, &work, from, to);
  }
}

static eddy_status transform_all(job *j, const eddy_site *site) {
  int64_t length = j->plan->length;
  bool is_dense = j->in.step <= 2 && j->out.step <= 2;
  j->lanes = j->lines < EDDY_FOURIER_LANES - 1 || (is_dense && length > MOST_IN_LANES)
                 ? 1
                 : EDDY_FOURIER_LANES;
  int64_t groups = (j->lines + j->lanes - 1) / j->lanes;
  int64_t parts = j->lines * j->n < THREADED_FROM ? 1 : eddy_least(groups, eddy_thread_count());
  eddy_buffer *room =
      eddy_buffer_create(j->run, parts * eddy_fourier_room(length, j->lanes), sizeof(double));
  if (!room) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  j->room = room->data;
  if (parts == 1)
    transform_groups(j, 0, 0, groups);
  else
    eddy_parallel_for(j->run, groups, transform_groups, j);
  eddy_buffer_release(j->run, room);
  if (j->run->interruption) return eddy_run_poll(j->run);
  return eddy_run_spend(j->run, 8 * j->lines * length);
}

eddy_status eddy_kernel_fft(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                            eddy_slot *const *out) {
  const eddy_array *x = &in[0]->array;
  eddy_array *result = &out[0]->array;
  job j = {run, .kind = (eddy_fft_kind)site->attrs[EDDY_ATTR_FFT_KIND],
           .axis = (int)site->attrs[EDDY_ATTR_AXIS], .n = in[1]->i64};
  bool from_real = j.kind == EDDY_FFT_FROM_REAL, to_real = j.kind == EDDY_FFT_TO_REAL;
  j.rank = x->rank - !from_real;
  if (j.n < 1)
    return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                     "Invalid number of FFT data points (%lld) specified", (long long)j.n);
  if (!from_real && x->dims[j.rank].size != 2)
    return eddy_run_fail(site, EDDY_NO_FIT, x->dims[j.rank].size, 2);
  int64_t sizes[EDDY_MAX_RANK];
  for (int axis = 0; axis < j.rank; axis++) sizes[axis] = x->dims[axis].size;
  sizes[j.axis] = from_real ? j.n / 2 + 1 : j.n;
  sizes[j.rank] = 2;
  EDDY_TRY(eddy_array_create(run, site, x->dtype, j.rank + !to_real, sizes, result));
  j.lines = eddy_array_count(result) / (sizes[j.axis] * (to_real ? 1 : 2));
  if (j.lines == 0) return EDDY_OK;

  int64_t norm = site->attrs[EDDY_ATTR_FFT_NORM];
  j.factor = norm ? 1 / (norm == 1 ? sqrt((double)j.n) : (double)j.n) : 1;
  j.in = side_of(x, j.axis, from_real);
  j.out = side_of(result, j.axis, to_real);
  bool is_halved = (from_real || to_real) && j.n % 2 == 0;
  eddy_fourier_plan *plan;
  EDDY_TRY(eddy_fourier_plan_take(run, site, is_halved ? j.n / 2 : j.n, is_halved, &plan));
  j.plan = plan;
  eddy_status status = transform_all(&j, site);
  eddy_fourier_plan_give_back(plan);
  return status;
}
