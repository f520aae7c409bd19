/* What the three convolutions do first and last: they check and unpack their operands. */
#include "runtime/convolution.h"

/* With EDDY_MOST_STRIDE, this keeps every position within int64. */
static const int64_t MOST_SIZE = (int64_t)1 << 40;

static eddy_status mismatch(const eddy_site *site, const char *what, int64_t a, int64_t b) {
  return eddy_fail(EDDY_VALUE_ERROR, site->loc, "convolution: the operands have %lld and %lld %s",
                   (long long)a, (long long)b, what);
}

/* Sets the first two sizes of the missing array. */
static eddy_status match_channels(const eddy_site *site, int missing, eddy_array arrays[3]) {
  eddy_dim *image = arrays[EDDY_IMAGE].dims, *filters = arrays[EDDY_FILTERS].dims,
           *features = arrays[EDDY_FEATURES].dims;
  int64_t groups = site->attrs[EDDY_ATTR_GROUPS];
  if (missing == EDDY_FILTERS) {
    filters[0].size = features[1].size;
    filters[1].size = image[1].size / groups;
  } else if (missing == EDDY_FEATURES) {
    features[0].size = image[0].size;
    features[1].size = filters[0].size;
  }
  int64_t channels;
  if (__builtin_mul_overflow(filters[1].size, groups, &channels))
    return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  if (missing == EDDY_IMAGE) {
    image[0].size = features[0].size;
    image[1].size = channels;
  }
  if (image[1].size != channels) return mismatch(site, "channels", image[1].size, channels);
  if (image[0].size != features[0].size)
    return mismatch(site, "samples", image[0].size, features[0].size);
  if (features[1].size != filters[0].size)
    return mismatch(site, "channels", features[1].size, filters[0].size);
  if (filters[0].size % groups == 0) return EDDY_OK;
  return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                   "convolution: %lld filters make no %lld equal groups",
                   (long long)filters[0].size, (long long)groups);
}

static int64_t step_of(eddy_dim dim) { return dim.size > 1 ? dim.stride : 0; }

static eddy_status describe(const eddy_site *site, eddy_slot *const *in, const eddy_array arrays[3],
                            eddy_convolution *c) {
  const eddy_dim *image = arrays[EDDY_IMAGE].dims, *filters = arrays[EDDY_FILTERS].dims,
                 *features = arrays[EDDY_FEATURES].dims;
  int rank = arrays[0].rank - 2;
  int64_t groups = site->attrs[EDDY_ATTR_GROUPS];
  *c = (eddy_convolution){arrays[0].dtype,
                          image[0].size,
                          groups,
                          filters[1].size,
                          filters[0].size / groups,
                          .image = arrays[EDDY_IMAGE].data,
                          .filters = arrays[EDDY_FILTERS].data,
                          .results = arrays[EDDY_FEATURES].data,
                          step_of(image[0]),
                          step_of(image[1]),
                          step_of(features[0]),
                          step_of(features[1])};
  if (rank == 1) c->axes[c->rank++] = (eddy_window_axis){1, 1, 1, 1, .dilation = 1};
  for (int i = 0; i < rank; i++) {
    eddy_window_axis axis = {image[2 + i].size,
                             features[2 + i].size,
                             filters[2 + i].size,
                             site->attrs[EDDY_ATTR_STRIDES + i],
                             site->attrs[EDDY_ATTR_STRIDES + rank + i],
                             in[2 + i]->i64,
                             step_of(image[2 + i]),
                             step_of(features[2 + i])};
    if ((axis.size | axis.count | axis.taps) > MOST_SIZE || axis.before > MOST_SIZE ||
        axis.before < -MOST_SIZE)
      return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
    c->axes[c->rank++] = axis;
  }
  return EDDY_OK;
}

eddy_status eddy_convolution_begin(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                   int missing, eddy_array out_arrays[3],
                                   eddy_convolution *out_convolution) {
  for (int role = 0, operand = 0; role < 3; role++) {
    if (role == missing) continue;
    const eddy_array *given = &in[operand++]->array;
    if (role == EDDY_IMAGE)
      eddy_array_share(given, &out_arrays[role]);
    else
      EDDY_TRY(eddy_array_dense(run, site, given, &out_arrays[role]));
  }
  eddy_array *result = &out_arrays[missing];
  result->dtype = in[0]->array.dtype;
  result->rank = in[0]->array.rank;
  for (int axis = 2; axis < result->rank; axis++)
    result->dims[axis].size = in[result->rank - 2 + axis]->i64;
  EDDY_TRY(match_channels(site, missing, out_arrays));
  EDDY_TRY(eddy_array_allocate(run, site, result));
  return describe(site, in, out_arrays, out_convolution);
}

void eddy_convolution_end(eddy_run *run, const eddy_array arrays[3], int missing, eddy_slot *out) {
  for (int role = 0; role < 3; role++)
    if (role != missing) eddy_buffer_release(run, arrays[role].buffer);
  eddy_array_borrow(&arrays[missing], &out->array);
}
