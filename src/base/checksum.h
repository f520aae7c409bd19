/* XXH64 with a seed of zero: it finds damage at the speed of memory. It is no signature. */
#ifndef EDDY_BASE_CHECKSUM_H
#define EDDY_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

uint64_t eddy_checksum(const void *bytes, size_t size);

#endif
