/* NumPy's .npz files: zip archives of .npy files, stored or deflated, of any size. Anything wrong
   with one is EDDY_BAD_FORMAT. */
#ifndef EDDY_CALL_NPZ_H
#define EDDY_CALL_NPZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

#define EDDY_NPZ_MAGIC "PK"

/* It borrows the bytes. A copy of it is a cursor of its own. */
typedef struct {
  const uint8_t *bytes;
  uint64_t size, next, left; /* where the directory goes on, and with how many entries */
} eddy_npz;

typedef struct {
  const char *name; /* without .npy, and without a zero byte */
  size_t name_size;
  uint64_t flags, method, checksum, packed_size, size, offset;
} eddy_npz_member;

eddy_status eddy_npz_open(const void *bytes, size_t size, eddy_npz *out_npz);
/* False at the end. */
bool eddy_npz_next(eddy_npz *npz, eddy_npz_member *out_member);
/* Gives the member's `size` bytes, which the caller frees with eddy_free, even after a failure. */
eddy_status eddy_npz_extract(const eddy_npz *npz, const eddy_npz_member *member, void **out_bytes);

#endif
