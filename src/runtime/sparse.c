/* The product of a sparse matrix, compressed by rows or by columns, with a dense one. Each sum is
   taken in the order of the entries. Nothing about the pointers and indices is taken on trust. */
#include "runtime/vectorize.h"

#include "runtime/array.h"
#include "runtime/kernels.h"

enum { VALUES, INDICES, POINTERS, DENSE, ARRAYS, ROWS = ARRAYS }; /* operands */
enum { THREAD_WORK = 1 << 17 };

typedef struct {
  const void *values, *indices, *pointers, *x;
  void *y;
  uint64_t entries, extent; /* bounds of the pointers, and of the indices */
  int64_t columns;          /* of x and y */
  bool is_broken[EDDY_MAX_PARTS];
} product;

/* Runs `step` for the entries of line i: k is the entry's place, and j its index. Lines are short,
   so two entries share a trip. */
#define EACH_ENTRY(step)                                                                           \
  uint64_t stop = (uint64_t)pointers[i + 1];                                                       \
  if (__builtin_expect(k > stop || stop > p.entries, 0)) goto broken;                              \
  if ((stop - k) & 1) ENTRY(step)                                                                  \
  while (k != stop) {                                                                              \
    ENTRY(step) ENTRY(step)                                                                        \
  }
#define ENTRY(step)                                                                                \
  {                                                                                                \
    uint64_t j = (uint64_t)indices[k];                                                             \
    if (__builtin_expect(j >= p.extent, 0)) goto broken;                                           \
    step;                                                                                          \
    k++;                                                                                           \
  }

#define DEFINE_TASK(name, T, I, line)                                                              \
  EDDY_VECTORIZED static void name##_##T##_##I(void *context, int part, int64_t begin,             \
                                               int64_t end) {                                      \
    const product p = *(product *)context;                                                         \
    const T *values = p.values, *x = p.x;                                                          \
    const I *indices = p.indices, *pointers = p.pointers;                                          \
    T *y = p.y; /* NOLINT(bugprone-macro-parentheses) */                                           \
    uint64_t k = (uint64_t)pointers[begin];                                                        \
    for (int64_t i = begin; i < end; i++) {                                                        \
      line                                                                                         \
    }                                                                                              \
    return;                                                                                        \
  broken:                                                                                          \
    ((product *)context)->is_broken[part] = true;                                                  \
  }

#define DEFINE_TASKS(T, I)                                                                         \
  DEFINE_TASK(gather, T, I, T sum = 0; EACH_ENTRY (sum += values[k] * x[j]) y[i] = sum;)           \
  DEFINE_TASK(scatter, T, I, T factor = x[i]; EACH_ENTRY (y[j] += values[k] * factor))             \
  DEFINE_TASK(gather_rows, T, I, EACH_ENTRY (add_row_##T(p.columns, values[k], x, j, y, i)))       \
  DEFINE_TASK(scatter_rows, T, I, EACH_ENTRY (add_row_##T(p.columns, values[k], x, i, y, j)))

#define DEFINE_DTYPE(T)                                                                            \
  EDDY_VECTORIZED static inline void add_row_##T(int64_t count, T factor, const T x[],             \
                                                 int64_t from, T y[], int64_t to) {                \
    EDDY_INDEPENDENT for (int64_t c = 0; c < count; c++) {                                         \
      y[to * count + c] += factor * x[from * count + c];                                           \
    }                                                                                              \
  }                                                                                                \
  DEFINE_TASKS(T, int32_t)                                                                         \
  DEFINE_TASKS(T, int64_t)

DEFINE_DTYPE(float)
DEFINE_DTYPE(double)
DEFINE_DTYPE(uint64_t) /* for int64 too, which has to wrap */

static eddy_task *task_for(eddy_dtype dtype, eddy_dtype of_indices, bool by_columns, bool is_wide) {
#define TASKS(T, I)                                                                                \
  { gather_##T##_##I, scatter_##T##_##I, gather_rows_##T##_##I, scatter_rows_##T##_##I }
  static eddy_task *const tasks[][2][4] = {{TASKS(float, int32_t), TASKS(float, int64_t)},
                                           {TASKS(double, int32_t), TASKS(double, int64_t)},
                                           {TASKS(uint64_t, int32_t), TASKS(uint64_t, int64_t)}};
  int kind = dtype == EDDY_F32 ? 0 : dtype == EDDY_F64 ? 1 : 2;
  return tasks[kind][of_indices == EDDY_I64][2 * is_wide + by_columns];
}

static eddy_status multiply(eddy_run *run, const eddy_site *site, const eddy_array *in,
                            int64_t rows, eddy_array *result) {
  bool by_columns = site->attrs[EDDY_ATTR_BY_COLUMNS];
  int64_t inner = in[DENSE].dims[0].size, columns = in[DENSE].dims[1].size;
  int64_t entries = in[VALUES].dims[0].size, lines = by_columns ? inner : rows;
  EDDY_TRY(eddy_array_create(run, site, in[DENSE].dtype, 2, (int64_t[]){rows, columns}, result));
  bool is_broken = in[POINTERS].dims[0].size - 1 != lines || in[INDICES].dims[0].size != entries;
  if (!is_broken && eddy_array_count(result)) {
    product p = {in[VALUES].data,
                 in[INDICES].data,
                 in[POINTERS].data,
                 in[DENSE].data,
                 result->data,
                 (uint64_t)entries,
                 (uint64_t)(by_columns ? rows : inner),
                 .columns = columns};
    if (by_columns || columns != 1)
      memset(result->data, 0, (size_t)(eddy_array_count(result) * eddy_item_bytes(result)));
    eddy_task *task = task_for(result->dtype, in[INDICES].dtype, by_columns, columns != 1);
    int parts = 1;
    if (!by_columns && (double)entries * (double)columns >= THREAD_WORK)
      parts = eddy_parallel_for(NULL, lines, task, &p);
    else
      task(&p, 0, 0, lines);
    for (int part = 0; part < parts; part++) is_broken |= p.is_broken[part];
  }
  if (!is_broken) return eddy_run_spend(run, entries + lines);
  return eddy_fail(EDDY_VALUE_ERROR, site->loc,
                   "the indices or pointers of a sparse matrix do not fit its shape and its data");
}

eddy_status eddy_kernel_sparse_matmul(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                      eddy_slot *const *out) {
  eddy_array dense[ARRAYS];
  eddy_status status = EDDY_OK;
  int held = 0;
  while (held < ARRAYS && !(status = eddy_array_dense(run, site, &in[held]->array, &dense[held])))
    held++;
  if (!status) status = multiply(run, site, dense, in[ROWS]->i64, &out[0]->array);
  while (held) eddy_buffer_release(run, dense[--held].buffer);
  return status;
}
