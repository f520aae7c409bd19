/* NumPy's .npy files: formats 1 to 3, either byte order, C or Fortran order. */
#ifndef EDDY_CALL_NPY_H
#define EDDY_CALL_NPY_H

#include "eddy_data.h"
#include "runtime/run.h"

#define EDDY_NPY_MAGIC "\223NUMPY"

/* The tensor points into this struct, and into the bytes that it was read from. */
typedef struct {
  eddy_tensor tensor;
  int64_t shape[EDDY_MAX_RANK], strides[EDDY_MAX_RANK];
} eddy_npy;

/* Rewrites `bytes`, which are aligned as malloc's are, so that the elements are aligned and in this
   machine's order. Anything wrong is EDDY_BAD_FORMAT. */
eddy_status eddy_npy_parse(void *bytes, size_t size, eddy_npy *out_npy);

/* Takes an array in C order. The caller frees *out_bytes with eddy_free. */
eddy_status eddy_npy_format(const eddy_tensor *tensor, void **out_bytes, size_t *out_size);

#endif
