/* The three convolutions against the trilinear form that they are derivatives of, for any geometry,
   with empty axes too. Elements are small integers, so every order of summation is exact. */
#include "numerics.h"

enum { MOST_SPATIAL = 3 };

typedef struct {
  int spatial;
  int64_t attrs[1 + 2 * MOST_SPATIAL], befores[MOST_SPATIAL];
  eddy_array arrays[3]; /* image, filters, features */
} problem;

static int64_t below(int64_t bound) { return (int64_t)(random_bits() % (uint64_t)bound); }
static int64_t size_up_to(int64_t most) { return below(60) ? 1 + below(most) : 0; }

static double at(const eddy_array *array, int64_t index) {
  return array->dtype == EDDY_F32 ? ((float *)array->data)[index] : ((double *)array->data)[index];
}

static problem random_problem(eddy_run *run) {
  static const int64_t longest[] = {700, 30, 5};
  int spatial = 1 + (int)below(MOST_SPATIAL);
  problem p = {spatial, .attrs = {1 + below(2)}};
  int64_t batch = size_up_to(2), channels = size_up_to(4), maps = size_up_to(below(2) ? 9 : 1);
  int64_t sizes[3][2 + MOST_SPATIAL] = {
      {batch, p.attrs[0] * channels}, {p.attrs[0] * maps, channels}, {batch, p.attrs[0] * maps}};
  for (int i = 0; i < spatial; i++) {
    int64_t most = below(3) ? longest[spatial - 1] : 2;
    sizes[0][2 + i] = size_up_to(most);
    sizes[1][2 + i] = size_up_to(3);
    sizes[2][2 + i] = below(2) ? sizes[0][2 + i] : size_up_to(most);
    p.attrs[1 + i] = 1 + below(3);
    p.attrs[1 + spatial + i] = below(8) ? 1 + below(2) : 1 + below(20);
    p.befores[i] = below(5) - 1;
  }
  eddy_dtype dtype = below(2) ? EDDY_F32 : EDDY_F64;
  for (int role = 0; role < 3; role++) {
    eddy_array *array = &p.arrays[role];
    EXPECT(!eddy_array_create(run, NULL, dtype, 2 + spatial, sizes[role], array), "memory");
    for (int64_t i = 0; i < eddy_array_count(array); i++)
      if (dtype == EDDY_F32)
        ((float *)array->data)[i] = (float)(below(7) - 3);
      else
        ((double *)array->data)[i] = (double)(below(7) - 3);
  }
  return p;
}

/* The sum over the spatial axes from `axis` on, for three places in C order. */
static double form_from(const problem *p, int axis, int64_t x, int64_t w, int64_t y) {
  const eddy_array *a = p->arrays;
  if (axis == p->spatial) return at(&a[0], x) * at(&a[1], w) * at(&a[2], y);
  int64_t size = a[0].dims[2 + axis].size, taps = a[1].dims[2 + axis].size,
          count = a[2].dims[2 + axis].size;
  double sum = 0;
  for (int64_t i = 0; i < count; i++)
    for (int64_t k = 0; k < taps; k++) {
      int64_t met = i * p->attrs[1 + axis] + k * p->attrs[1 + p->spatial + axis] - p->befores[axis];
      if (met >= 0 && met < size)
        sum += form_from(p, axis + 1, x * size + met, w * taps + k, y * count + i);
    }
  return sum;
}

static double form(const problem *p) {
  int64_t groups = p->attrs[0], maps = p->arrays[1].dims[0].size;
  int64_t channels = p->arrays[1].dims[1].size;
  double sum = 0;
  for (int64_t n = 0; n < p->arrays[0].dims[0].size; n++)
    for (int64_t m = 0; m < maps; m++)
      for (int64_t c = 0; c < channels; c++)
        sum += form_from(p, 0, (n * groups + m * groups / maps) * channels + c, m * channels + c,
                         n * maps + m);
  return sum;
}

/* The form is linear in each array, so it is that array's inner product with the derivative. */
static double form_by_kernel(eddy_run *run, const problem *p, int missing) {
  static eddy_kernel *const kernels[] = {eddy_kernel_convolution_transposed,
                                         eddy_kernel_convolution_filters, eddy_kernel_convolution};
  const eddy_array *left_out = &p->arrays[missing];
  eddy_slot slots[2 + 2 * MOST_SPATIAL], *in[COUNT(slots)], result;
  for (int i = 0; i < COUNT(slots); i++) in[i] = &slots[i];
  for (int i = 0; i < 2; i++) slots[i].array = p->arrays[i + (i >= missing)];
  for (int i = 0; i < p->spatial; i++) {
    slots[2 + i].i64 = p->befores[i];
    slots[2 + p->spatial + i].i64 = left_out->dims[2 + i].size;
  }
  eddy_site site = {.attr_count = 1 + 2 * p->spatial, .attrs = p->attrs};
  EXPECT(!kernels[missing](run, &site, in, (eddy_slot *[]){&result}), "success");
  EXPECT(eddy_array_count(&result.array) == eddy_array_count(left_out), "the shape");
  double sum = 0;
  for (int64_t i = 0; i < eddy_array_count(left_out); i++)
    sum += at(left_out, i) * at(&result.array, i);
  eddy_buffer_release(run, result.array.buffer);
  return sum;
}

int main(int argc, char **argv) {
  for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 500; left > 0; left--) {
    eddy_run run;
    eddy_run_init(&run, NULL);
    problem p = random_problem(&run);
    size_t bytes = run.bytes;
    double expected = form(&p);
    for (int missing = 0; missing < 3; missing++)
      EXPECT(form_by_kernel(&run, &p, missing) == expected, "kernel %d, %ld to go", missing, left);
    EXPECT(run.bytes == bytes, "no memory to be left in use");
    eddy_run_deinit(&run);
  }
  return 0;
}
