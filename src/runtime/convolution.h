/* Direct convolution: what its kernels share.

   A *band* is a copy of the input that a block of results needs, small enough for the second level
   of cache. It has the padding written out, and a plane for each phase of the strides. Each tap of
   a filter then meets all the block's results at one fixed offset, so the inner loop is that of a
   matrix product with a table of row offsets, and no window is ever copied. */
#ifndef EDDY_RUNTIME_CONVOLUTION_H
#define EDDY_RUNTIME_CONVOLUTION_H

#include "runtime/array.h"
#include "runtime/attributes.h"

/* Result p meets tap k at position p * stride + k * dilation - before. Steps are in elements. */
typedef struct {
  int64_t size, count, taps; /* of the image, the results and a filter */
  int64_t stride, dilation, before;
  int64_t image_step, result_step;
} eddy_window_axis;

/* One step of an epilogue. Its operand is one number, or has one for each position. */
typedef struct {
  eddy_epilogue_op op;
  const char *operand;
  int64_t batch_bytes, map_bytes;
  bool varies;
} eddy_epilogue_step;

typedef struct {
  eddy_dtype dtype;
  int64_t batch, groups, channels, maps; /* the last two of one group */
  int rank;                              /* at least 2: a signal is an image of one row */
  eddy_window_axis axes[EDDY_MAX_RANK];
  char *image, *filters, *results; /* the filters are dense */
  int64_t image_batch, image_channel, result_batch, result_map;
  const eddy_epilogue_step *steps; /* with any, the results are dense */
  int step_count;
} eddy_convolution;

/* convolution_operands.c: checks the operands of one of the three ops, and makes its result, which
   is the array that `missing` names. Of the others, all but the image become dense, and hold a
   reference. */
enum { EDDY_IMAGE, EDDY_FILTERS, EDDY_FEATURES };
eddy_status eddy_convolution_begin(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                   int missing, eddy_array out_arrays[3],
                                   eddy_convolution *out_convolution);
/* Releases the operands, and hands over the result. */
void eddy_convolution_end(eddy_run *run, const eddy_array arrays[3], int missing, eddy_slot *out);

/* convolution.c: sets the results, of which there is at least one. */
eddy_status eddy_convolve(eddy_run *run, const eddy_site *site, eddy_convolution convolution);

/* ---- Bands (bands.c) ---- */

/* Memory that is wanted soon: planes of rows, of which each tile fetches a few lines of the cache.
   So waiting for memory overlaps with arithmetic. All is in bytes. */
typedef struct {
  uintptr_t start;
  int64_t length, rows, row_step, planes, plane_step;
  int64_t lines; /* for each tile */
  int64_t at, row;
} eddy_lookahead;

enum { EDDY_CACHE_LINE = 64, EDDY_LOOKAHEADS = 3 };

void eddy_look_ahead(eddy_lookahead ahead[EDDY_LOOKAHEADS]);

/* Along one of the last two axes, tap k lies in phase k % period, (k / period) * spacing on. */
typedef struct {
  int64_t period, spacing, halo;
  int64_t block, blocks; /* the results of a band, and how many bands cover them all */
} eddy_band_axis;

typedef struct {
  eddy_band_axis down, across;
  int64_t pitch, plane;       /* elements from row to row, and from plane to plane */
  int64_t outer_taps, planes; /* of one channel; the axes before the last two get a plane a tap */
  int64_t taps, count, elements; /* of a filter's channel; bands in one image; of one band */
} eddy_bands;

typedef struct {
  int64_t sample, group, outer, row, column; /* where it starts */
  int64_t height, width;
} eddy_band;

/* Tiles may read this many elements past what they need. */
enum { EDDY_BAND_SLACK = 64 };

/* With `in_order`, a band's results are consecutive, and so are the elements that a tap meets. */
eddy_status eddy_plan_bands(const eddy_site *site, const eddy_convolution *c, bool in_order,
                            eddy_bands *out_bands);
int64_t eddy_tap_offset(const eddy_convolution *c, const eddy_bands *bands, int64_t tap);
/* They are numbered by sample, group and position. */
eddy_band eddy_band_at(const eddy_convolution *c, const eddy_bands *bands, int64_t index);
void eddy_fill_band(const eddy_convolution *c, const eddy_bands *bands, const eddy_band *band,
                    char *to);
/* What eddy_fill_band will read, if the image's rows are dense. */
eddy_lookahead eddy_band_source(const eddy_convolution *c, const eddy_bands *bands,
                                const eddy_band *band);
/* Copies one result's window, by channel and tap. */
void eddy_fill_window(const eddy_convolution *c, int64_t sample, int64_t group, int64_t position,
                      int64_t taps, char *to);
/* In elements, for a position counted over the first `rank` axes. */
int64_t eddy_result_offset(const eddy_convolution *c, int rank, int64_t position);

/* ---- The inner loops (convolution_loops.c) ---- */

enum { EDDY_TILE_MAPS = 6, EDDY_TILE_DEPTH = 256 };

typedef struct {
  /* sums[r][j] = the sum over k of filters[r][k] * band[offsets[k] + j], for j below `span`, and
     perhaps for EDDY_BAND_SLACK more. `maps` is 1, 4 or 6, and `ahead` may be NULL. */
  void (*multiply)(int maps, int64_t depth, int64_t span, const void *filters, const void *band,
                   const int32_t *offsets, void *sums, int64_t sums_row, eddy_lookahead *ahead);
  /* to = the epilogue of `from`, which it does not overlap. */
  void (*finish)(const eddy_convolution *c, int64_t sample, int64_t map, int64_t position,
                 int64_t count, void *to, const void *from);
  void (*copy)(int64_t rows, int64_t count, void *to, int64_t to_row, int64_t to_step,
               const void *from, int64_t from_row, int64_t from_step);
} eddy_convolution_loops;

/* The fastest for this CPU. */
const eddy_convolution_loops *eddy_convolution_loops_for(eddy_dtype dtype);

#endif
