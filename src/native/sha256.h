/* SHA-256, as FIPS 180-4 defines it. */
#ifndef EDDY_NATIVE_SHA256_H
#define EDDY_NATIVE_SHA256_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint8_t bytes[32];
} eddy_digest;

typedef struct {
  uint32_t state[8];
  uint8_t block[64];
  uint64_t size;
} eddy_sha256;

void eddy_sha256_init(eddy_sha256 *hash);
void eddy_sha256_add(eddy_sha256 *hash, const void *data, size_t size);
/* Nothing may be added afterwards. */
eddy_digest eddy_sha256_finish(eddy_sha256 *hash);

#endif
