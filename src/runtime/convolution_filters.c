/* The gradient of a convolution in its filters. Each tap's share of a band is a set of dot products
   of feature maps with planes. Threads keep totals of their own, which are added in order. */
#include "runtime/convolution.h"
#include "runtime/gemm.h"
#include "runtime/kernels.h"
#include "runtime/workload.h"

typedef struct {
  eddy_run *run;
  const eddy_convolution *c;
  eddy_bands bands;
  int64_t item_bytes;
  char *scratch; /* each part has a band, a few rows of dot products, and its totals */
  int64_t totals_at, part_bytes;
} plan;

/* The totals are by group, tap, map and channel. */
static void add_bands(void *context, int part, int64_t begin, int64_t end) {
  const plan *p = context;
  const eddy_convolution *c = p->c;
  const eddy_window_axis *y = &c->axes[c->rank - 2], *x = y + 1;
  char *input = p->scratch + part * p->part_bytes,
       *dots = input + p->bands.elements * p->item_bytes;
  for (int64_t index = begin, done = 0; index < end; index++) {
    eddy_band band = eddy_band_at(c, &p->bands, index);
    eddy_fill_band(c, &p->bands, &band, input);
    int64_t first = band.sample * c->result_batch + band.group * c->maps * c->result_map +
                    (band.outer * y->count + band.row) * x->count + band.column;
    for (int64_t tap = 0; tap < p->bands.taps; tap++) {
      const char *met = input + eddy_tap_offset(c, &p->bands, tap) * p->item_bytes;
      for (int64_t map = 0; map < c->maps; map += EDDY_THIN_ROWS) {
        int64_t maps = eddy_least(EDDY_THIN_ROWS, c->maps - map), span = band.height * band.width;
        int64_t total = ((band.group * p->bands.taps + tap) * c->maps + map) * c->channels;
        eddy_gemm(&(eddy_product){c->dtype, maps, span, c->channels,
                                  c->results + (first + map * c->result_map) * p->item_bytes, met,
                                  dots, .a_row = c->result_map, .a_col = 1, .b_row = 1,
                                  .b_col = p->bands.planes * p->bands.plane,
                                  .out_row = c->channels});
        eddy_gemm_add(c->dtype, maps * c->channels, input + p->totals_at + total * p->item_bytes,
                      dots);
        if (eddy_workload_stops(p->run, &done, maps * span * c->channels)) return;
      }
    }
  }
}

static eddy_status correlate(eddy_run *run, const eddy_site *site, const eddy_convolution *c,
                             int64_t count, int64_t features) {
  plan p = {run, c, .item_bytes = eddy_dtypes[c->dtype].size};
  EDDY_TRY(eddy_plan_bands(site, c, true, &p.bands));
  int64_t taps = p.bands.taps, bands = c->batch * c->groups * p.bands.count;
  double work = (double)features * (double)(c->channels * taps);
  int64_t parts = eddy_least(eddy_workload_parts(work), bands);
  p.totals_at = (p.bands.elements + EDDY_THIN_ROWS * c->channels) * p.item_bytes;
  p.part_bytes = (p.totals_at + count * p.item_bytes + 63) / 64 * 64;
  eddy_buffer *scratch = eddy_buffer_create(run, parts, (size_t)p.part_bytes);
  if (!scratch) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  p.scratch = scratch->data;
  char *totals = p.scratch + p.totals_at;
  for (int64_t part = 0; part < parts; part++)
    memset(totals + part * p.part_bytes, 0, (size_t)(count * p.item_bytes));
  EDDY_TRY(eddy_workload_share(run, work, bands, add_bands, &p));
  for (int64_t part = 1; part < parts; part++)
    eddy_gemm_add(c->dtype, count, totals, totals + part * p.part_bytes);
  int64_t pairs = c->maps * c->channels, group_bytes = pairs * taps * p.item_bytes;
  for (int64_t group = 0; group < c->groups; group++)
    eddy_convolution_loops_for(c->dtype)->copy(pairs, taps, c->filters + group * group_bytes, taps,
                                               1, totals + group * group_bytes, 1, pairs);
  eddy_buffer_release(run, scratch);
  return EDDY_OK;
}

eddy_status eddy_kernel_convolution_filters(eddy_run *run, const eddy_site *site,
                                            eddy_slot *const *in, eddy_slot *const *out) {
  eddy_array arrays[3];
  eddy_convolution c;
  EDDY_TRY(eddy_convolution_begin(run, site, in, EDDY_FILTERS, arrays, &c));
  int64_t count = eddy_array_count(&arrays[EDDY_FILTERS]);
  int64_t features = eddy_array_count(&arrays[EDDY_FEATURES]);
  if (count && features)
    EDDY_TRY(correlate(run, site, &c, count, features));
  else
    memset(c.filters, 0, (size_t)(count * eddy_dtypes[c.dtype].size));
  eddy_convolution_end(run, arrays, EDDY_FILTERS, out[0]);
  return EDDY_OK;
}
