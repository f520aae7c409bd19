/* The reader and writer of .npy files. A file is the magic, a version, the length of a header, the
   header and the elements. The header is a Python dict: {'descr': '<f8', 'fortran_order': False,
   'shape': (2, 3), } */
#include "call/npy.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"

enum { MAGIC_SIZE = 6, PREAMBLE_SIZE = 10, ALIGNMENT = 64, LONGEST_HEADER = 512 };

typedef struct {
  const char *at, *end;
  eddy_npy *npy;
  bool swapped, fortran;
} reader;

static bool accept(reader *r, const char *token) {
  while (r->at < r->end && (*r->at == ' ' || *r->at == '\n' || *r->at == '\t' || *r->at == '\r'))
    r->at++;
  size_t size = strlen(token);
  if (size > (size_t)(r->end - r->at) || memcmp(r->at, token, size) != 0) return false;
  r->at += size;
  return true;
}

static bool read_string(reader *r, char *out_string, size_t capacity) {
  if (!accept(r, "'") && !accept(r, "\"")) return false;
  const char *close = memchr(r->at, r->at[-1], (size_t)(r->end - r->at));
  if (!close || (size_t)(close - r->at) >= capacity) return false;
  snprintf(out_string, capacity, "%.*s", (int)(close - r->at), r->at);
  r->at = close + 1;
  return true;
}

/* These return what is wrong, or NULL. */

static const char *const malformed = "its header is malformed";

static const char *read_dtype(reader *r) {
  char descr[8] = "";
  if (read_string(r, descr, sizeof descr) && strlen(descr) >= 3 && strchr("<>|=", descr[0])) {
    r->swapped = descr[0] == '>';
    for (int dtype = 0; dtype < EDDY_DTYPE_COUNT; dtype++) {
      char wanted[8];
      snprintf(wanted, sizeof wanted, "%c%d", eddy_dtypes[dtype].kind, eddy_dtypes[dtype].size);
      if (strcmp(descr + 1, wanted) != 0) continue;
      r->npy->tensor.dtype = (eddy_element_type)dtype;
      return NULL;
    }
  }
  return "its dtype is not bool, an integer, or a float or complex number of up to 64 bits a part";
}

static const char *read_order(reader *r) {
  r->fortran = accept(r, "True");
  return r->fortran || accept(r, "False") ? NULL : malformed;
}

static const char *read_shape(reader *r) {
  if (!accept(r, "(")) return malformed;
  for (bool more = true; !accept(r, ")"); more = accept(r, ",")) {
    if (r->npy->tensor.rank == EDDY_MAX_RANK) return "it has more axes than eddy allows";
    const char *first = r->at;
    int64_t *size = &r->npy->shape[r->npy->tensor.rank++];
    for (; r->at < r->end && *r->at >= '0' && *r->at <= '9'; r->at++)
      if (__builtin_mul_overflow(*size, 10, size) ||
          __builtin_add_overflow(*size, *r->at - '0', size))
        return "its shape is too large";
    if (!more || r->at == first) return malformed;
    accept(r, "L"); /* as Python 2 wrote them */
  }
  return NULL;
}

static const char *read_header(reader *r) {
  static const struct {
    const char *key, *(*read)(reader *r);
  } fields[] = {{"descr", read_dtype}, {"fortran_order", read_order}, {"shape", read_shape}};
  unsigned seen = 0;
  if (!accept(r, "{")) return malformed;
  for (bool more = true; !accept(r, "}"); more = accept(r, ",")) {
    char key[16];
    if (!more || !read_string(r, key, sizeof key) || !accept(r, ":")) return malformed;
    int i = 0;
    while (i < 3 && strcmp(key, fields[i].key) != 0) i++;
    if (i == 3 || seen >> i & 1) return malformed;
    seen |= 1U << i;
    const char *problem = fields[i].read(r);
    if (problem) return problem;
  }
  return seen == 7 && accept(r, "") && r->at == r->end ? NULL : malformed;
}

/* Sets the strides, and returns the size of the elements, or -1 if that is too large. */
static int64_t lay_out(eddy_npy *npy, bool fortran) {
  int64_t item = eddy_dtypes[npy->tensor.dtype].size, bytes = item;
  bool empty = false;
  for (int i = 0; i < npy->tensor.rank; i++) {
    int axis = fortran ? i : npy->tensor.rank - 1 - i;
    npy->strides[axis] = bytes / item;
    if (!npy->shape[axis])
      empty = true;
    else if (__builtin_mul_overflow(bytes, npy->shape[axis], &bytes))
      return -1;
  }
  return empty ? 0 : bytes;
}

static void normalize(uint8_t *elements, size_t size, eddy_dtype dtype, bool swapped) {
  for (size_t i = 0; dtype == EDDY_BOOL && i < size; i++) elements[i] = elements[i] != 0;
  for (size_t i = 0, item = eddy_dtypes[eddy_part_dtype(dtype)].size; swapped && i < size;
       i += item) {
    for (size_t low = i, high = i + item - 1; low < high; low++, high--) {
      uint8_t byte = elements[low];
      elements[low] = elements[high];
      elements[high] = byte;
    }
  }
}

static const char *read_file(uint8_t *bytes, size_t size, eddy_npy *npy) {
  const char *cut = "it is cut short";
  if (size < MAGIC_SIZE || memcmp(bytes, EDDY_NPY_MAGIC, MAGIC_SIZE) != 0)
    return "it is not a .npy file";
  if (size < PREAMBLE_SIZE + 2) return cut;
  int major = bytes[MAGIC_SIZE];
  if (major < 1 || major > 3 || bytes[MAGIC_SIZE + 1]) return "its format is not 1.0, 2.0 or 3.0";
  size_t start = major == 1 ? PREAMBLE_SIZE : PREAMBLE_SIZE + 2, header_size = 0;
  for (size_t i = start; i > MAGIC_SIZE + 2; i--) header_size = header_size << 8 | bytes[i - 1];
  if (header_size > size - start) return cut;

  reader r = {(char *)bytes + start, (char *)bytes + start + header_size, npy, false, false};
  const char *problem = read_header(&r);
  if (problem) return problem;
  start += header_size;
  int64_t data_size = lay_out(npy, r.fortran);
  if (data_size < 0) return "its shape is too large";
  if ((uint64_t)data_size > size - start) return cut;
  size_t excess = start % sizeof(int64_t);
  npy->tensor.data = bytes + start - excess;
  if (excess) memmove(npy->tensor.data, bytes + start, (size_t)data_size);
  normalize(npy->tensor.data, (size_t)data_size, (eddy_dtype)npy->tensor.dtype, r.swapped);
  return NULL;
}

eddy_status eddy_npy_parse(void *bytes, size_t size, eddy_npy *out_npy) {
  *out_npy = (eddy_npy){.tensor = {.shape = out_npy->shape, .strides = out_npy->strides}};
  const char *problem = read_file(bytes, size, out_npy);
  return problem ? eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE, "%s", problem) : EDDY_OK;
}

eddy_status eddy_npy_format(const eddy_tensor *tensor, void **out_bytes, size_t *out_size) {
  const eddy_dtype_info *dtype = &eddy_dtypes[tensor->dtype];
  char header[LONGEST_HEADER] = EDDY_NPY_MAGIC "\1";
  size_t at = PREAMBLE_SIZE, data_size = dtype->size;
  at += (size_t)snprintf(header + at, sizeof header - at,
                         "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                         dtype->size == 1 ? '|' : '<', dtype->kind, dtype->size);
  for (int axis = 0; axis < tensor->rank; axis++) {
    at += (size_t)snprintf(header + at, sizeof header - at, "%s%lld", axis ? ", " : "",
                           (long long)tensor->shape[axis]);
    data_size *= (size_t)tensor->shape[axis];
  }
  at += (size_t)snprintf(header + at, sizeof header - at, "%s), }", tensor->rank == 1 ? "," : "");
  while ((at + 1) % ALIGNMENT) header[at++] = ' ';
  header[at++] = '\n';
  header[MAGIC_SIZE + 2] = (char)(at - PREAMBLE_SIZE);
  header[MAGIC_SIZE + 3] = (char)((at - PREAMBLE_SIZE) >> 8);

  char *bytes = *out_bytes = eddy_malloc(at + data_size);
  if (!bytes) return eddy_no_memory();
  memcpy(bytes, header, at);
  if (data_size) memcpy(bytes + at, tensor->data, data_size);
  *out_size = at + data_size;
  return EDDY_OK;
}
