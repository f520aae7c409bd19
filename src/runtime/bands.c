/* Cache blocking for direct convolution: plans the bands of runtime/convolution.h, and fills them.
 */
#include "runtime/convolution.h"

enum {
  BAND_BYTES = 192 << 10,
  LEAST_SPAN = 64,       /* results of a band, however many channels it has */
  MOST_SUM_BYTES = 2048, /* of a map, where the sums of several have to stay in the cache */
  MOST_LONE_BYTES = 8192,
};

static int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
static int64_t tiles_over(int64_t size, int64_t tile) { return (size + tile - 1) / tile; }

/* The first i, from 0 on, for which first + i * step reaches `bound`. */
static int64_t reaching(int64_t first, int64_t step, int64_t bound) {
  return first >= bound ? 0 : step == 1 ? bound - first : tiles_over(bound - first, step);
}

/* Of `count` positions `step` apart, those that lie in the image. */
typedef struct {
  int64_t begin, end;
} range;

static range inside(int64_t first, int64_t step, int64_t count, int64_t size) {
  return (range){eddy_least(reaching(first, step, 0), count),
                 eddy_least(reaching(first, step, size), count)};
}

/* Taps that are a whole number of strides apart share a phase, unless the halo would pass `room`.
 */
static eddy_band_axis phases_of(const eddy_window_axis *axis, int64_t room) {
  int64_t common = (int64_t)eddy_euclid((uint64_t)axis->stride, (uint64_t)axis->dilation);
  eddy_band_axis phases = {eddy_least(axis->stride / common, axis->taps),
                           .spacing = axis->dilation / common};
  phases.halo = (axis->taps - 1) / phases.period * phases.spacing;
  return phases.halo > room ? (eddy_band_axis){.period = axis->taps} : phases;
}

static void cut(eddy_band_axis *axis, int64_t count, int64_t block, int64_t grain) {
  axis->blocks = tiles_over(count, most(block, 1));
  axis->block = eddy_least(tiles_over(tiles_over(count, axis->blocks), grain) * grain, count);
  axis->blocks = tiles_over(count, axis->block);
}

/* Where a band is as wide as the image, the padding behind a row also lies before the next. */
static int64_t shared_padding(const eddy_window_axis *axis, const eddy_band_axis *across) {
  int64_t shared = across->blocks == 1 ? across->halo : 0, length = across->block + across->halo;
  for (int64_t phase = 0; phase < across->period && shared; phase++) {
    range in = inside(phase * axis->dilation - axis->before, axis->stride, length, axis->size);
    shared = eddy_least(shared, eddy_least(in.begin, length - in.end));
  }
  return shared;
}

eddy_status eddy_plan_bands(const eddy_site *site, const eddy_convolution *c, bool in_order,
                            eddy_bands *out_bands) {
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  int64_t item_bytes = eddy_dtypes[c->dtype].size, line = EDDY_CACHE_LINE / item_bytes;
  /* The halo across lies between rows, where tiles compute results that nobody wants. */
  int64_t room = y->count == 1 ? (x->taps - 1) * eddy_least(x->count, LEAST_SPAN)
                 : in_order    ? 0
                               : x->count / (c->maps > 3 ? 3 : 1);
  eddy_bands b = {phases_of(y, (y->taps - 1) * eddy_least(y->count, 4)), phases_of(x, room),
                  .outer_taps = 1, .count = 1};
  for (int i = 0; i < c->rank - 2; i++) {
    b.outer_taps *= c->axes[i].taps;
    b.count *= c->axes[i].count;
  }
  b.taps = b.outer_taps * y->taps * x->taps;
  b.planes = b.outer_taps * b.down.period * b.across.period;

  int64_t budget = BAND_BYTES / item_bytes / (c->channels * b.planes);
  int64_t most_span = (c->maps > 3 ? MOST_SUM_BYTES : MOST_LONE_BYTES) / item_bytes;
  int64_t rows = in_order ? 1 : eddy_least(y->count, 1 + b.down.halo);
  int64_t columns = eddy_least(budget / (rows + b.down.halo) - b.across.halo, most_span / rows);
  cut(&b.across, x->count, most(columns, LEAST_SPAN), line);
  b.pitch = b.across.block + b.across.halo - shared_padding(x, &b.across);
  rows = eddy_least(budget / b.pitch - b.down.halo, most_span / b.pitch);
  rows = most(rows, tiles_over(LEAST_SPAN, b.pitch));
  cut(&b.down, y->count, in_order && b.across.blocks > 1 ? 1 : rows, 1);
  b.count *= b.down.blocks * b.across.blocks;

  /* An odd number of lines, so that the planes fall into different sets of the cache. */
  double plane = (double)(b.down.block + b.down.halo) * (double)b.pitch + (double)b.across.halo;
  if ((plane + 2 * (double)line) * (double)(c->channels * b.planes) > INT32_MAX)
    return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  b.plane = (tiles_over((int64_t)plane, line) | 1) * line;
  b.elements = c->channels * b.planes * b.plane + EDDY_BAND_SLACK;
  *out_bands = b;
  return EDDY_OK;
}

int64_t eddy_tap_offset(const eddy_convolution *c, const eddy_bands *bands, int64_t tap) {
  const eddy_band_axis *down = &bands->down, *across = &bands->across;
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  int64_t column = tap % x->taps, row = tap / x->taps % y->taps, outer = tap / x->taps / y->taps;
  int64_t plane =
      (outer * down->period + row % down->period) * across->period + column % across->period;
  return plane * bands->plane + row / down->period * down->spacing * bands->pitch +
         column / across->period * across->spacing;
}

eddy_band eddy_band_at(const eddy_convolution *c, const eddy_bands *bands, int64_t index) {
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  int64_t image = index / bands->count, within = index % bands->count;
  int64_t strip = within / bands->across.blocks;
  eddy_band band = {image / c->groups, image % c->groups, strip / bands->down.blocks,
                    strip % bands->down.blocks * bands->down.block,
                    .column = within % bands->across.blocks * bands->across.block};
  band.height = eddy_least(bands->down.block, y->count - band.row);
  band.width = eddy_least(bands->across.block, x->count - band.column);
  return band;
}

/* Where a tap meets a result, with both counted over the first `rank` axes; NULL in the padding. */
static const char *meeting(const eddy_convolution *c, int64_t sample, int64_t group, int rank,
                           int64_t position, int64_t tap) {
  int64_t offset = sample * c->image_batch + group * c->channels * c->image_channel;
  for (const eddy_window_axis *axis = c->axes + rank; axis-- > c->axes;) {
    int64_t at =
        position % axis->count * axis->stride + tap % axis->taps * axis->dilation - axis->before;
    if (at < 0 || at >= axis->size) return NULL;
    offset += at * axis->image_step;
    position /= axis->count;
    tap /= axis->taps;
  }
  return c->image + offset * eddy_dtypes[c->dtype].size;
}

/* Fills the plane of one pair of phases, in every channel. */
static void fill_planes(const eddy_convolution *c, const eddy_bands *bands, const char *image,
                        int64_t top, int64_t left, char *to) {
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  const eddy_convolution_loops *loops = eddy_convolution_loops_for(c->dtype);
  int64_t item_bytes = eddy_dtypes[c->dtype].size, height = bands->down.block + bands->down.halo;
  range rows = inside(top, y->stride, height, y->size);
  range columns = inside(left, x->stride, bands->pitch, x->size);
  int64_t row_count = image ? rows.end - rows.begin : 0, count = columns.end - columns.begin;
  int64_t start = rows.begin * bands->pitch + columns.begin;
  int64_t covered = count == bands->pitch && !start ? row_count * count : 0;
  int64_t from = (top + rows.begin * y->stride) * y->image_step +
                 (left + columns.begin * x->stride) * x->image_step;
  for (int64_t channel = 0; channel < c->channels; channel++) {
    char *plane = to + channel * bands->planes * bands->plane * item_bytes;
    memset(plane + covered * item_bytes, 0, (size_t)((bands->plane - covered) * item_bytes));
    if (row_count && count)
      loops->copy(row_count, count, plane + start * item_bytes, bands->pitch, 1,
                  image + (from + channel * c->image_channel) * item_bytes,
                  y->stride * y->image_step, x->stride * x->image_step);
  }
}

void eddy_fill_band(const eddy_convolution *c, const eddy_bands *bands, const eddy_band *band,
                    char *to) {
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  int64_t item_bytes = eddy_dtypes[c->dtype].size;
  memset(to + (bands->elements - EDDY_BAND_SLACK) * item_bytes, 0,
         (size_t)(EDDY_BAND_SLACK * item_bytes));
  for (int64_t tap = 0; tap < bands->outer_taps; tap++) {
    const char *image = meeting(c, band->sample, band->group, c->rank - 2, band->outer, tap);
    for (int64_t i = 0; i < bands->down.period; i++)
      for (int64_t j = 0; j < bands->across.period; j++, to += bands->plane * item_bytes)
        fill_planes(c, bands, image, band->row * y->stride + i * y->dilation - y->before,
                    band->column * x->stride + j * x->dilation - x->before, to);
  }
}

static range covered_by(const eddy_window_axis *axis, int64_t first, int64_t count) {
  int64_t begin = first * axis->stride - axis->before;
  int64_t end = begin + (count - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
  return (range){most(begin, 0), eddy_least(end, axis->size)};
}

eddy_lookahead eddy_band_source(const eddy_convolution *c, const eddy_bands *bands,
                                const eddy_band *band) {
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  const char *image =
      meeting(c, band->sample, band->group, c->rank - 2, band->outer, bands->outer_taps - 1);
  range rows = covered_by(y, band->row, band->height),
        columns = covered_by(x, band->column, band->width);
  if (!image || x->image_step != 1 || rows.begin >= rows.end || columns.begin >= columns.end)
    return (eddy_lookahead){0};
  int64_t item_bytes = eddy_dtypes[c->dtype].size;
  return (eddy_lookahead){
      (uintptr_t)(image + (rows.begin * y->image_step + columns.begin) * item_bytes),
      (columns.end - columns.begin) * item_bytes,
      rows.end - rows.begin,
      y->image_step * item_bytes,
      c->channels,
      .plane_step = c->image_channel * item_bytes};
}

static void fetch(eddy_lookahead *a) {
  for (int64_t lines = a->lines; lines > 0 && a->planes > 0;) {
    uintptr_t row = a->start + (uintptr_t)(a->row * a->row_step);
    int64_t at = a->at, end = eddy_least(a->length, at + lines * EDDY_CACHE_LINE);
    for (; at < end; at += EDDY_CACHE_LINE, lines--)
      __builtin_prefetch((const char *)(row + (uintptr_t)at)); // NOLINT(performance-no-int-to-ptr)
    a->at = at < a->length ? at : 0;
    if (a->at || ++a->row < a->rows) continue;
    a->row = 0;
    a->start += (uintptr_t)a->plane_step;
    a->planes--;
  }
}

void eddy_look_ahead(eddy_lookahead ahead[EDDY_LOOKAHEADS]) {
  for (int i = 0; i < EDDY_LOOKAHEADS; i++) fetch(&ahead[i]);
}

void eddy_fill_window(const eddy_convolution *c, int64_t sample, int64_t group, int64_t position,
                      int64_t taps, char *to) {
  const eddy_window_axis *x = &c->axes[c->rank - 1];
  int64_t item_bytes = eddy_dtypes[c->dtype].size;
  int64_t left = position % x->count * x->stride - x->before;
  range in = inside(left, x->dilation, x->taps, x->size);
  memset(to, 0, (size_t)(c->channels * taps * item_bytes));
  for (int64_t row = 0; in.begin < in.end && row < taps / x->taps; row++) {
    const char *from = meeting(c, sample, group, c->rank - 1, position / x->count, row);
    if (!from) continue;
    eddy_convolution_loops_for(c->dtype)->copy(
        c->channels, in.end - in.begin, to + (row * x->taps + in.begin) * item_bytes, taps, 1,
        from + (left + in.begin * x->dilation) * x->image_step * item_bytes, c->image_channel,
        x->dilation * x->image_step);
  }
}

int64_t eddy_result_offset(const eddy_convolution *c, int rank, int64_t position) {
  int64_t offset = 0;
  for (int i = rank - 1; i >= 0; position /= c->axes[i--].count)
    offset += position % c->axes[i].count * c->axes[i].result_step;
  return offset;
}
