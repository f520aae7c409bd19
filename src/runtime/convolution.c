/* Direct convolution with a fused epilogue. A task fills a band, sweeps it with a few filters at a
   time, and finishes their sums while those are in the first level of cache. Depthwise convolution
   is the case of one filter, whose tiles are wider. Too few results to fill a vector are taken as
   dot products instead. */
#include "runtime/convolution.h"

#include "runtime/gemm.h"
#include "runtime/kernels.h"
#include "runtime/workload.h"

enum {
  SHARED_MAPS = 2 * EDDY_TILE_MAPS, /* what threads divide a band's maps by */
  LEAST_DOT = 32,                   /* terms */
  CACHED_BYTES = 1 << 19,           /* an array of more is fetched ahead */
  ALIGNED = 16,                     /* elements */
};

typedef struct {
  eddy_run *run;
  const eddy_convolution *c;
  const eddy_convolution_loops *loops;
  int64_t item_bytes, depth, positions;
  int64_t shares; /* of the maps of one band */
  bool is_short, fetches_image, fetches_results;
  eddy_bands bands; /* unless it is short */
  const int32_t *offsets;
  char *scratch; /* each part has its input, and then a row of sums for each map of a tile, and one
                    more */
  int64_t input_elements, sums_row, part_bytes;
} plan;

static char *results_of(const plan *p, int64_t sample, int64_t map, int64_t offset) {
  const eddy_convolution *c = p->c;
  return c->results + (sample * c->result_batch + map * c->result_map + offset) * p->item_bytes;
}

/* Moves one map's sums to the results, through the epilogue. `spare` has room for a band. */
static void deliver(const plan *p, const eddy_band *band, int64_t offset, int64_t map,
                    const char *sums, char *spare) {
  const eddy_convolution *c = p->c;
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  int64_t pitch = p->bands.pitch, height = band->height, width = band->width;
  char *to = results_of(p, band->sample, map, offset);
  if (!c->step_count) {
    p->loops->copy(height, width, to, y->result_step, x->result_step, sums, pitch, 1);
    return;
  }
  if (width == x->count && height > 1) {
    if (pitch != width) p->loops->copy(height, width, spare, width, 1, sums, pitch, 1);
    p->loops->finish(c, band->sample, map, offset, height * width, to,
                     pitch != width ? spare : sums);
    return;
  }
  for (int64_t row = 0; row < height; row++)
    p->loops->finish(c, band->sample, map, offset + row * x->count, width,
                     to + row * x->count * p->item_bytes, sums + row * pitch * p->item_bytes);
}

static int tile_maps(int64_t left) {
  return left >= EDDY_TILE_MAPS && left != 8 ? EDDY_TILE_MAPS : left >= 4 ? 4 : 1;
}

/* Spreads a lookahead over the tiles of so many sweeps of a band. */
static eddy_lookahead paced(const plan *p, eddy_lookahead a, int64_t span, int64_t sweeps) {
  int64_t tile_bytes = p->c->maps > 3 ? EDDY_CACHE_LINE : 4 * EDDY_CACHE_LINE;
  int64_t tiles = (span * p->item_bytes / tile_bytes + 1) * (p->depth / (EDDY_TILE_DEPTH + 1) + 1);
  if (a.length == a.row_step) a.length *= a.rows, a.rows = 1;
  a.lines = a.planes * a.rows * (a.length / EDDY_CACHE_LINE + 1) / (tiles * sweeps) + 1;
  return a;
}

/* What some maps will be stored to, and the first operand that their epilogue will stream. */
static void look_at_results(const plan *p, const eddy_band *band, int64_t offset, int64_t map,
                            int maps, int64_t span, eddy_lookahead out_ahead[2]) {
  const eddy_convolution *c = p->c;
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  eddy_lookahead results = {(uintptr_t)results_of(p, band->sample, map, offset),
                            band->width * x->result_step * p->item_bytes,
                            band->height,
                            y->result_step * p->item_bytes,
                            maps,
                            .plane_step = c->result_map * p->item_bytes};
  out_ahead[0] = paced(p, results, span, 1);
  for (int s = 0; s < c->step_count; s++) {
    const eddy_epilogue_step *step = &c->steps[s];
    if (!step->varies) continue;
    out_ahead[1] = out_ahead[0];
    out_ahead[1].start = (uintptr_t)(step->operand + band->sample * step->batch_bytes +
                                     map * step->map_bytes + offset * p->item_bytes);
    out_ahead[1].plane_step = step->map_bytes;
    return;
  }
}

/* Maps are counted within their group. Returns false once the run is interrupted. */
static bool convolve_band(const plan *p, int64_t index, int64_t map, int64_t end, char *input,
                          int64_t *done) {
  const eddy_convolution *c = p->c;
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  eddy_band band = eddy_band_at(c, &p->bands, index);
  eddy_fill_band(c, &p->bands, &band, input);
  int64_t span = (band.height - 1) * p->bands.pitch + band.width, first = band.group * c->maps;
  int64_t offset = eddy_result_offset(c, c->rank - 2, band.outer) + band.row * y->result_step +
                   band.column * x->result_step;
  int64_t row_bytes = p->sums_row * p->item_bytes;
  char *sums = input + p->input_elements * p->item_bytes;
  eddy_lookahead ahead[EDDY_LOOKAHEADS] = {0};
  if (p->fetches_image && index + 1 < c->batch * c->groups * p->bands.count) {
    eddy_band next = eddy_band_at(c, &p->bands, index + 1);
    ahead[0] =
        paced(p, eddy_band_source(c, &p->bands, &next), span, (end - map - 1) / EDDY_TILE_MAPS + 1);
  }
  for (int maps; map < end; map += maps) {
    maps = tile_maps(end - map);
    if (p->fetches_results) look_at_results(p, &band, offset, first + map, maps, span, &ahead[1]);
    p->loops->multiply(maps, p->depth, span, c->filters + (first + map) * p->depth * p->item_bytes,
                       input, p->offsets, sums, p->sums_row,
                       p->fetches_image || p->fetches_results ? ahead : NULL);
    for (int r = 0; r < maps; r++)
      deliver(p, &band, offset, first + map + r, sums + r * row_bytes,
              sums + EDDY_TILE_MAPS * row_bytes);
    if (eddy_workload_stops(p->run, done, maps * p->depth * span)) return false;
  }
  return true;
}

static bool convolve_short(const plan *p, int64_t index, int64_t map, int64_t end, char *windows,
                           int64_t *done) {
  const eddy_convolution *c = p->c;
  int64_t sample = index / c->groups, group = index % c->groups, count = end - map;
  int64_t first = group * c->maps + map, row_bytes = p->sums_row * p->item_bytes;
  char *sums = windows + p->input_elements * p->item_bytes;
  for (int64_t at = 0; at < p->positions; at++)
    eddy_fill_window(c, sample, group, at, p->depth / c->channels,
                     windows + at * p->depth * p->item_bytes);
  eddy_gemm(&(eddy_product){c->dtype, p->positions, p->depth, count, windows,
                            c->filters + first * p->depth * p->item_bytes, sums, .a_row = p->depth,
                            .a_col = 1, .b_row = 1, .b_col = p->depth, .out_row = p->sums_row});
  for (int64_t at = 0; !c->step_count && at < p->positions; at++)
    p->loops->copy(1, count, results_of(p, sample, first, eddy_result_offset(c, c->rank, at)), 0,
                   c->result_map, sums + at * row_bytes, 0, 1);
  for (int64_t r = 0; c->step_count && r < count; r++) {
    char *column = sums + EDDY_TILE_MAPS * row_bytes;
    p->loops->copy(1, p->positions, column, 0, 1, sums + r * p->item_bytes, 0, p->sums_row);
    p->loops->finish(c, sample, first + r, 0, p->positions, results_of(p, sample, first + r, 0),
                     column);
  }
  return !eddy_workload_stops(p->run, done, count * p->depth * p->positions);
}

static void convolve_shares(void *context, int part, int64_t begin, int64_t end) {
  const plan *p = context;
  int64_t done = 0;
  for (int64_t index = begin / p->shares; index * p->shares < end; index++) {
    int64_t first = begin > index * p->shares ? begin - index * p->shares : 0;
    int64_t last = eddy_least((end - index * p->shares) * SHARED_MAPS, p->c->maps);
    if (!(p->is_short ? convolve_short : convolve_band)(p, index, first * SHARED_MAPS, last,
                                                        p->scratch + part * p->part_bytes, &done))
      return;
  }
}

static bool is_pointwise(const eddy_window_axis *axis) {
  return axis->taps == 1 && axis->stride == 1 && !axis->before && axis->size == axis->count;
}

/* Rows that no filter tells apart become one long row. */
static void join_rows(eddy_convolution *c) {
  eddy_window_axis *x = &c->axes[c->rank - 1];
  for (eddy_window_axis *y = x; y-- > c->axes && is_pointwise(x) && is_pointwise(y);) {
    if (y->size == 1) continue;
    if (x->size == 1)
      *x = *y;
    else if (y->image_step == x->size * x->image_step && y->result_step == x->size * x->result_step)
      x->count = x->size *= y->size;
    else
      return;
    y->count = y->size = 1;
  }
}

static int64_t aligned(int64_t elements) { return (elements + ALIGNED - 1) / ALIGNED * ALIGNED; }

eddy_status eddy_convolve(eddy_run *run, const eddy_site *site, eddy_convolution convolution) {
  eddy_convolution *c = &convolution;
  plan p = {run,
            c,
            eddy_convolution_loops_for(c->dtype),
            eddy_dtypes[c->dtype].size,
            c->channels,
            1,
            .shares = (c->maps + SHARED_MAPS - 1) / SHARED_MAPS};
  for (int i = 0; i < c->rank; i++) {
    p.depth *= c->axes[i].taps;
    p.positions *= c->axes[i].count;
  }
  if (!p.depth) { /* the sums are empty, so the bands may hold anything */
    c->channels = 1;
    for (int i = 0; i < c->rank; i++) c->axes[i].size = 0, c->axes[i].taps = 1;
  }
  join_rows(c);
  p.is_short = p.positions <= EDDY_TILE_MAPS && p.depth >= LEAST_DOT;
  if (p.is_short) {
    p.bands.count = 1;
    p.input_elements = aligned(p.positions * p.depth);
    p.sums_row = aligned(c->maps);
  } else {
    EDDY_TRY(eddy_plan_bands(site, c, false, &p.bands));
    p.input_elements = p.bands.elements;
    p.sums_row = aligned(p.bands.down.block * p.bands.pitch + EDDY_BAND_SLACK);
  }
  int64_t images = c->batch * c->groups, offset_count = p.is_short ? 0 : aligned(p.depth);
  double work = (double)(images * c->maps * p.positions) * (double)(p.depth + EDDY_WORK_OF_ELEMENT);
  /* A small band of a depthwise convolution is too little work to pay for looking ahead. */
  bool looks_ahead = c->maps > 3 || p.bands.count > 1;
  double positions = (double)(images * p.positions),
         cached = (double)CACHED_BYTES / (double)p.item_bytes;
  p.fetches_image = looks_ahead && positions * (double)c->channels > cached;
  p.fetches_results = looks_ahead && positions * (double)c->maps > cached;
  p.part_bytes = (p.input_elements + (EDDY_TILE_MAPS + 1) * p.sums_row) * p.item_bytes;
  eddy_buffer *scratch = eddy_buffer_create(run, eddy_workload_parts(work), (size_t)p.part_bytes);
  eddy_buffer *table = eddy_buffer_create(run, offset_count, sizeof(int32_t));
  if (!scratch || !table) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  int32_t *offsets = table->data;
  for (int64_t k = 0; !p.is_short && k < p.depth; k++)
    offsets[k] =
        (int32_t)(k < p.bands.taps ? eddy_tap_offset(c, &p.bands, k)
                                   : offsets[k - p.bands.taps] + p.bands.planes * p.bands.plane);
  p.offsets = offsets;
  p.scratch = scratch->data;
  EDDY_TRY(eddy_workload_share(run, work, images * p.bands.count * p.shares, convolve_shares, &p));
  eddy_buffer_release(run, table);
  eddy_buffer_release(run, scratch);
  return EDDY_OK;
}

/* An array that has a number for each position becomes dense there. */
static eddy_status read_operand(eddy_run *run, const eddy_site *site, const eddy_array *result,
                                const eddy_array *given, eddy_array *out_held,
                                eddy_epilogue_step *step) {
  EDDY_TRY(eddy_array_check_fit(site, given, result));
  eddy_array view;
  eddy_array_borrow(given, &view);
  for (int axis = 2; axis < view.rank; axis++) step->varies |= view.dims[axis].size > 1;
  for (int axis = 2; step->varies && axis < view.rank; axis++)
    if (view.dims[axis].size == 1) view.dims[axis] = (eddy_dim){result->dims[axis].size, 0};
  EDDY_TRY(eddy_array_dense(run, site, &view, out_held));
  step->operand = out_held->data;
  step->batch_bytes = eddy_array_step(out_held, 0);
  step->map_bytes = eddy_array_step(out_held, 1);
  return EDDY_OK;
}

eddy_status eddy_kernel_fused_convolution(eddy_run *run, const eddy_site *site,
                                          eddy_slot *const *in, eddy_slot *const *out) {
  eddy_array arrays[3];
  eddy_convolution c;
  EDDY_TRY(eddy_convolution_begin(run, site, in, EDDY_FEATURES, arrays, &c));
  const eddy_array *result = &arrays[EDDY_FEATURES];
  int spatial = result->rank - 2, operand = 2 + 2 * spatial;
  int first_step = EDDY_ATTR_STRIDES + 2 * spatial;
  eddy_epilogue_step steps[EDDY_MOST_EPILOGUE_STEPS];
  eddy_buffer *held[EDDY_MOST_EPILOGUE_STEPS] = {0};
  c.steps = steps;
  c.step_count = site->attr_count - first_step;
  for (int s = 0; s < c.step_count; s++) {
    static const double unused;
    steps[s] = (eddy_epilogue_step){(eddy_epilogue_op)site->attrs[first_step + s],
                                    .operand = (const char *)&unused};
    if (!eddy_step_has_operand(steps[s].op)) continue;
    steps[s].operand = (const char *)in[operand];
    if (eddy_is_scalar(site->in_types[operand++])) continue;
    eddy_array dense;
    EDDY_TRY(read_operand(run, site, result, &in[operand - 1]->array, &dense, &steps[s]));
    held[s] = dense.buffer;
  }
  if (eddy_array_count(result)) EDDY_TRY(eddy_convolve(run, site, c));
  for (int s = 0; s < c.step_count; s++) eddy_buffer_release(run, held[s]);
  eddy_convolution_end(run, arrays, EDDY_FEATURES, out[0]);
  return EDDY_OK;
}

eddy_status eddy_kernel_convolution(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                    eddy_slot *const *out) {
  return eddy_kernel_fused_convolution(run, site, in, out);
}
