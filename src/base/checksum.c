/* The XXH64 checksum. */
#include "base/checksum.h"

#include <string.h>

#define P1 UINT64_C(0x9e3779b185ebca87)
#define P2 UINT64_C(0xc2b2ae3d27d4eb4f)
#define P3 UINT64_C(0x165667b19e3779f9)
#define P4 UINT64_C(0x85ebca77c2b2ae63)
#define P5 UINT64_C(0x27d4eb2f165667c5)

static uint64_t rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static uint64_t load(const uint8_t *at, size_t size) {
  uint64_t word = 0;
  memcpy(&word, at, size);
  return word;
}

static uint64_t absorb(uint64_t lane, uint64_t word) { return rotate(lane + word * P2, 31) * P1; }

static uint64_t hash_stripes(const uint8_t *at, size_t count) {
  uint64_t a = P1 + P2, b = P2, c = 0, d = -P1;
  for (; count; count--, at += 32) {
    a = absorb(a, load(at, 8));
    b = absorb(b, load(at + 8, 8));
    c = absorb(c, load(at + 16, 8));
    d = absorb(d, load(at + 24, 8));
  }
  uint64_t hash = rotate(a, 1) + rotate(b, 7) + rotate(c, 12) + rotate(d, 18);
  const uint64_t lanes[] = {a, b, c, d};
  for (int i = 0; i < 4; i++) hash = (hash ^ absorb(0, lanes[i])) * P1 + P4;
  return hash;
}

uint64_t eddy_checksum(const void *bytes, size_t size) {
  const uint8_t *data = bytes;
  uint64_t hash = (size >= 32 ? hash_stripes(data, size / 32) : P5) + size;
  size_t i = size - size % 32;
  for (; i + 8 <= size; i += 8) hash = rotate(hash ^ absorb(0, load(data + i, 8)), 27) * P1 + P4;
  for (; i + 4 <= size; i += 4) hash = rotate(hash ^ load(data + i, 4) * P1, 23) * P2 + P3;
  for (; i < size; i++) hash = rotate(hash ^ data[i] * P5, 11) * P1;
  hash = (hash ^ hash >> 33) * P2;
  hash = (hash ^ hash >> 29) * P3;
  return hash ^ hash >> 32;
}
