/* Stable sorting. Elements of every dtype become unsigned keys in the same order, so there is one
   algorithm: a radix sort from the highest bits in which the keys differ. When only a few positions
   are wanted, a selection passes over most elements with one comparison. */
#include "runtime/array.h"
#include "runtime/domains.h"
#include "runtime/kernels.h"
#include "runtime/vectorize.h"

enum {
  BLOCK = 256, /* keys made at once */
  GROUP = 16,  /* keys tested against the threshold at once */
  FEW = 24,    /* entries for which insertion is fastest */
  MOST_SELECTED = 64,
  MOST_DIGIT_BITS = 11,
};

typedef struct {
  uint64_t key;
  int64_t position;
} entry;

typedef struct {
  const char *data;
  int64_t size, step;
  eddy_dtype dtype;
} row;

static const uint64_t TOP_BIT = (uint64_t)1 << 63;

/* The two zeros share a key, and so do all NaNs. */
static inline uint64_t float_key(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  uint64_t key = bits & TOP_BIT ? -bits : bits | TOP_BIT;
  return value != value ? UINT64_MAX : key;
}

EDDY_HOT static void dense_keys(eddy_dtype dtype, const void *data, int64_t count,
                                uint64_t *restrict keys) {
#define INTEGER_KEY(x) ((uint64_t)(x) ^ (dtype == EDDY_U64 ? 0 : TOP_BIT))
#define AS_CASE(id, suffix, type, key)                                                             \
  case EDDY_##id:                                                                                  \
    for (int64_t i = 0; i < count; i++) keys[i] = key(((const type *)data)[i]);                    \
    break;
  switch (dtype) {
    EDDY_FOR_BITS(AS_CASE, INTEGER_KEY)
    EDDY_FOR_FLOAT(AS_CASE, float_key)
  default: break;
  }
}

/* The keys of up to a block of elements; returns how many. */
static int64_t make_keys(const row *x, int64_t begin, uint64_t *keys) {
  uint64_t staged[BLOCK];
  int64_t count = x->size - begin < BLOCK ? x->size - begin : BLOCK;
  int64_t bytes = eddy_dtypes[x->dtype].size;
  const char *data = x->data + begin * x->step;
  if (x->step != bytes) {
    eddy_copy_row((char *)staged, bytes, data, x->step, count, bytes);
    data = (char *)staged;
  }
  dense_keys(x->dtype, data, count, keys);
  return count;
}

/* Puts `item` among `count` sorted entries, after its equals. */
static inline void insert(entry *entries, int64_t count, entry item) {
  for (; count > 0 && entries[count - 1].key > item.key; count--)
    entries[count] = entries[count - 1];
  entries[count] = item;
}

/* Orders the entries by the digit (key - lowest) >> shift. */
__attribute__((noinline)) static eddy_status distribute(eddy_run *run, entry *entries, entry *spare,
                                                        int64_t count, uint64_t lowest, int shift,
                                                        int64_t digits) {
  int64_t next[1 << MOST_DIGIT_BITS];
  memset(next, 0, (size_t)digits * sizeof *next);
  EDDY_EACH_SPAN (run, span, count) {
    for (int64_t i = span.begin; i < span.end; i++) next[(entries[i].key - lowest) >> shift]++;
  }
  for (int64_t digit = 0, start = 0; digit < digits; digit++) {
    int64_t size = next[digit];
    next[digit] = start;
    start += size;
  }
  EDDY_EACH_SPAN (run, span, count) {
    for (int64_t i = span.begin; i < span.end; i++)
      spare[next[(entries[i].key - lowest) >> shift]++] = entries[i];
  }
  EDDY_EACH_SPAN (run, span, count) {
    memcpy(entries + span.begin, spare + span.begin, (size_t)span.size * sizeof *entries);
  }
  return EDDY_OK;
}

/* Gets the first `limit` entries right. Each level uses up at least five bits of the keys. */
static eddy_status sort_entries(eddy_run *run, entry *entries, entry *spare, int64_t count,
                                int64_t limit) {
  if (count <= FEW) {
    for (int64_t i = 1; i < count; i++) insert(entries, i, entries[i]);
    return EDDY_OK;
  }
  uint64_t lowest = UINT64_MAX, highest = 0;
  bool sorted = true;
  EDDY_EACH_SPAN (run, span, count) {
    for (int64_t i = span.begin; i < span.end; i++) {
      uint64_t key = entries[i].key;
      sorted &= key >= highest;
      lowest = key < lowest ? key : lowest;
      highest = key > highest ? key : highest;
    }
  }
  if (sorted) return EDDY_OK;

  int bits = 64 - __builtin_clzll((uint64_t)count);
  if (bits > MOST_DIGIT_BITS) bits = MOST_DIGIT_BITS;
  int shift = 64 - __builtin_clzll(highest - lowest) - bits;
  if (shift < 0) shift = 0;
  EDDY_TRY(distribute(run, entries, spare, count, lowest, shift,
                      (int64_t)((highest - lowest) >> shift) + 1));

  /* Large buckets recurse. Small ones are left to insertion, which never moves an entry far. */
  for (int64_t i = 0; shift && i < count;) {
    uint64_t digit = (entries[i].key - lowest) >> shift;
    if (i >= limit + FEW) break;
    if (i + FEW >= count || (entries[i + FEW].key - lowest) >> shift != digit) {
      insert(entries, i, entries[i]);
      i++;
      continue;
    }
    int64_t end = i + FEW;
    while (end < count && (entries[end].key - lowest) >> shift == digit) end++;
    EDDY_TRY(sort_entries(run, entries + i, spare, end - i, limit - i));
    i = end;
  }
  return EDDY_OK;
}

static eddy_status sort_row(eddy_run *run, const row *x, entry *entries, entry *spare,
                            int64_t limit) {
  uint64_t keys[BLOCK];
  for (int64_t begin = 0; begin < x->size; begin += BLOCK) {
    int64_t count = make_keys(x, begin, keys);
    EDDY_TRY(eddy_run_spend(run, count));
    for (int64_t i = 0; i < count; i++) entries[begin + i] = (entry){keys[i], begin + i};
  }
  return sort_entries(run, entries, spare, x->size, limit);
}

/* Keeps the `limit` least entries in order. */
EDDY_HOT static eddy_status select_row(eddy_run *run, const row *x, entry *best, int64_t limit) {
  uint64_t keys[BLOCK + GROUP];
  for (int64_t begin = 0; begin < x->size; begin += BLOCK) {
    int64_t count = make_keys(x, begin, keys), i = 0;
    EDDY_TRY(eddy_run_spend(run, count));
    for (int j = 0; j < GROUP; j++) keys[count + j] = UINT64_MAX;
    for (; begin + i < limit; i++) insert(best, i, (entry){keys[i], i});
    for (; i < count; i += GROUP) {
      uint64_t threshold = best[limit - 1].key, below = 0;
      EDDY_ROLLED
      for (int j = 0; j < GROUP; j++) below += keys[i + j] < threshold;
      for (int64_t j = i; below && j < i + GROUP; j++)
        if (keys[j] < best[limit - 1].key) insert(best, limit - 1, (entry){keys[j], begin + j});
    }
  }
  return EDDY_OK;
}

/* The first distribution writes everywhere at once, and would fault in every huge page between
   two polls. */
static eddy_status touch_pages(eddy_run *run, entry *entries, int64_t count) {
  EDDY_EACH_SPAN (run, span, count) {
    entries[span.begin].key = 0;
  }
  return EDDY_OK;
}

/* Fills `result` with the first elements of each sorted row, or with their positions. */
static eddy_status sort_rows(eddy_run *run, const eddy_site *site, const eddy_array *x,
                             bool positions, eddy_array *result) {
  if (eddy_array_count(result) == 0) return eddy_array_allocate(run, site, result);
  int last = x->rank - 1;
  row current = {NULL, x->dims[last].size, eddy_array_step(x, last), x->dtype};
  int64_t limit = result->dims[last].size, bytes = eddy_item_bytes(result);
  bool selects = limit <= MOST_SELECTED && limit <= current.size / 8;
  eddy_buffer *workspace = eddy_buffer_create(run, selects ? limit : current.size, sizeof(entry));
  eddy_buffer *spare = selects ? NULL : eddy_buffer_create(run, current.size, sizeof(entry));
  if (!workspace || (!selects && !spare)) return eddy_run_fail(site, EDDY_TOO_LARGE, 0, 0);
  entry *entries = workspace->data;
  if (spare && current.size > EDDY_SPAN) EDDY_TRY(touch_pages(run, spare->data, current.size));

  eddy_array starts;
  eddy_array_borrow(x, &starts);
  starts.rank--;
  const eddy_array *arrays[] = {&starts};
  char *to = NULL;
  eddy_walk walk;
  EDDY_EACH_ROW (&walk, arrays, 1, EDDY_C_ORDER) {
    for (int64_t r = 0; r < walk.length; r++) {
      current.data = walk.data[0] + r * walk.step[0];
      if (selects)
        EDDY_TRY(select_row(run, &current, entries, limit));
      else
        EDDY_TRY(sort_row(run, &current, entries, spare->data, limit));
      /* A vector's result is made once the spare has gone, which keeps the peak lower. */
      if (!last) eddy_buffer_release(run, spare);
      if (!to) {
        EDDY_TRY(eddy_array_allocate(run, site, result));
        to = result->data;
      }
      EDDY_EACH_SPAN (run, span, limit) {
        for (int64_t i = span.begin; i < span.end; i++, to += bytes) {
          const void *element = current.data + entries[i].position * current.step;
          eddy_copy_item(to, positions ? &entries[i].position : element, bytes);
        }
      }
    }
  }
  if (last) eddy_buffer_release(run, spare);
  eddy_buffer_release(run, workspace);
  return EDDY_OK;
}

eddy_status eddy_kernel_sort(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                             eddy_slot *const *out) {
  eddy_array_borrow(&in[0]->array, &out[0]->array);
  return sort_rows(run, site, &in[0]->array, false, &out[0]->array);
}

eddy_status eddy_kernel_argsort(eddy_run *run, const eddy_site *site, eddy_slot *const *in,
                                eddy_slot *const *out) {
  eddy_array *result = &out[0]->array;
  eddy_array_borrow(&in[0]->array, result);
  result->dtype = EDDY_I64;
  int64_t limit = in[1]->i64, *size = &result->dims[result->rank - 1].size;
  if (limit < *size) *size = limit < 0 ? 0 : limit;
  return sort_rows(run, site, &in[0]->array, true, result);
}
