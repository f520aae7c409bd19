/* Decompresses DEFLATE (RFC 1951). */
#ifndef EDDY_CALL_INFLATE_H
#define EDDY_CALL_INFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A byte of a stream gives at most so many. */
enum { EDDY_MOST_INFLATION = 1032 };

/* False unless the stream is sound, and gives exactly `out_size` bytes. */
bool eddy_inflate(const uint8_t *in, size_t in_size, uint8_t *out, size_t out_size);

#endif
