/* Transposed convolution by phases. The positions that are alike modulo the strides meet the same
   taps, so each such set is a plain convolution with a stride of 1, and no zero is multiplied. */
#include "runtime/convolution.h"
#include "runtime/kernels.h"

/* Gives the axis of one phase, and narrows `taps` to those that it meets, last first. Returns the
   offset of that last tap. */
static int64_t phase_of(const eddy_window_axis *whole, int64_t phase, eddy_dim *taps,
                        eddy_window_axis *out_axis) {
  int64_t common = (int64_t)eddy_euclid((uint64_t)whole->stride, (uint64_t)whole->dilation);
  int64_t period = whole->stride / common, reach = phase + whole->before, last = whole->taps - 1;
  while (last >= 0 && (reach - last * whole->dilation) % whole->stride) last--;
  int64_t offset = last < 0 ? 0 : last * taps->stride;
  *taps = (eddy_dim){last < 0 ? 0 : last / period + 1, -period * taps->stride};
  *out_axis = (eddy_window_axis){.size = whole->count,
                                 .count = (whole->size - phase - 1) / whole->stride + 1,
                                 .taps = taps->size,
                                 .stride = 1,
                                 .dilation = whole->dilation / common,
                                 .before = (last * whole->dilation - reach) / whole->stride,
                                 .image_step = whole->result_step,
                                 .result_step = whole->image_step * whole->stride};
  return offset;
}

static eddy_status convolve_phase(eddy_run *run, const eddy_site *site,
                                  const eddy_convolution *whole, int64_t number) {
  eddy_convolution c = {whole->dtype,
                        whole->batch,
                        whole->groups,
                        .channels = whole->maps,
                        .maps = whole->channels,
                        .rank = whole->rank,
                        .image = whole->results,
                        .results = whole->image,
                        .image_batch = whole->result_batch,
                        .image_channel = whole->result_map,
                        .result_batch = whole->image_batch,
                        .result_map = whole->image_channel};
  eddy_array filters = {.dtype = (uint8_t)c.dtype, .rank = (uint8_t)(3 + c.rank)}, packed;
  int64_t item_bytes = eddy_item_bytes(&filters), taps = 1, offset = 0;
  for (int i = c.rank - 1; i >= 0; i--) {
    const eddy_window_axis *axis = &whole->axes[i];
    int64_t phases = eddy_least(axis->stride, axis->size), phase = number % phases;
    filters.dims[3 + i].stride = taps;
    offset += phase_of(axis, phase, &filters.dims[3 + i], &c.axes[i]);
    c.results += phase * axis->image_step * item_bytes;
    taps *= axis->taps;
    number /= phases;
  }
  filters.data = whole->filters + (c.channels ? offset : 0) * item_bytes;
  filters.dims[0] = (eddy_dim){c.groups, c.channels * c.maps * taps};
  filters.dims[1] = (eddy_dim){c.maps, taps};
  filters.dims[2] = (eddy_dim){c.channels, c.maps * taps};
  EDDY_TRY(eddy_array_clone(run, site, &filters, &packed));
  c.filters = packed.data;
  EDDY_TRY(eddy_convolve(run, site, c));
  eddy_buffer_release(run, packed.buffer);
  return EDDY_OK;
}

eddy_status eddy_kernel_convolution_transposed(eddy_run *run, const eddy_site *site,
                                               eddy_slot *const *in, eddy_slot *const *out) {
  eddy_array arrays[3];
  eddy_convolution c;
  EDDY_TRY(eddy_convolution_begin(run, site, in, EDDY_IMAGE, arrays, &c));
  int64_t phases = eddy_array_count(&arrays[EDDY_IMAGE]) > 0;
  for (int i = 0; i < c.rank; i++) phases *= eddy_least(c.axes[i].stride, c.axes[i].size);
  for (int64_t number = 0; number < phases; number++)
    EDDY_TRY(convolve_phase(run, site, &c, number));
  eddy_convolution_end(run, arrays, EDDY_IMAGE, out[0]);
  return EDDY_OK;
}
