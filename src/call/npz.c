/* Reads a zip archive by its central directory, with the Zip64 extensions that NumPy writes. */
#include "call/npz.h"

#include <string.h>

#include "base/alloc.h"
#include "call/inflate.h"

/* The sizes of the records, without their names and comments. */
enum { LOCAL_HEADER = 30, ENTRY = 46, END = 22, LOCATOR = 20, LONG_END = 56 };
enum { LONGEST_COMMENT = 65535, STORED = 0, DEFLATED = 8, ZIP64_FIELD = 1 };

static eddy_status damaged(const char *problem) {
  return eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE, "%s", problem);
}

static bool holds(const eddy_npz *npz, uint64_t at, uint64_t size) {
  return at <= npz->size && size <= npz->size - at;
}

static bool has_record(const eddy_npz *npz, uint64_t at, const char *signature, uint64_t size) {
  return holds(npz, at, size) && !memcmp(npz->bytes + at, signature, 4);
}

static uint64_t number(const eddy_npz *npz, uint64_t at, int size) {
  uint64_t value = 0;
  while (size--) value = value << 8 | npz->bytes[at + (uint64_t)size];
  return value;
}

/* A number that does not fit its place in the entry follows in an extra field. */
static void read_long_numbers(const eddy_npz *npz, uint64_t at, uint64_t end, eddy_npz_member *m) {
  while (at + 4 <= end && number(npz, at, 2) != ZIP64_FIELD) at += 4 + number(npz, at + 2, 2);
  uint64_t *numbers[] = {&m->size, &m->packed_size, &m->offset};
  at += 4;
  for (int i = 0; i < 3 && at + 8 <= end; i++) {
    if (*numbers[i] != UINT32_MAX) continue;
    *numbers[i] = number(npz, at, 8);
    at += 8;
  }
}

bool eddy_npz_next(eddy_npz *npz, eddy_npz_member *out_member) {
  uint64_t at = npz->next;
  if (!npz->left || !has_record(npz, at, "PK\1\2", ENTRY)) return false;
  uint64_t name_size = number(npz, at + 28, 2), extra = at + ENTRY + name_size;
  uint64_t comment = extra + number(npz, at + 30, 2);
  if (!holds(npz, comment, 0)) return false;
  const char *name = (const char *)npz->bytes + at + ENTRY;
  if (name_size >= 4 && !memcmp(name + name_size - 4, ".npy", 4)) name_size -= 4;
  *out_member = (eddy_npz_member){.name = name,
                                  .name_size = (size_t)name_size,
                                  .flags = number(npz, at + 8, 2),
                                  .method = number(npz, at + 10, 2),
                                  .checksum = number(npz, at + 16, 4),
                                  .packed_size = number(npz, at + 20, 4),
                                  .size = number(npz, at + 24, 4),
                                  .offset = number(npz, at + 42, 4)};
  read_long_numbers(npz, extra, comment, out_member);
  npz->next = comment + number(npz, at + 32, 2);
  npz->left--;
  return true;
}

eddy_status eddy_npz_open(const void *bytes, size_t size, eddy_npz *out_npz) {
  eddy_npz npz = {bytes, size, 0, 0};
  if (size < 2 || memcmp(bytes, EDDY_NPZ_MAGIC, 2) != 0) return damaged("it is not a .npz file");
  uint64_t end = size < END ? 0 : size - END;
  while (end && size - end < END + LONGEST_COMMENT && !has_record(&npz, end, "PK\5\6", END)) end--;
  if (!has_record(&npz, end, "PK\5\6", END)) return damaged("it is cut short");
  npz.left = number(&npz, end + 10, 2);
  npz.next = number(&npz, end + 16, 4);
  if (end >= LOCATOR && has_record(&npz, end - LOCATOR, "PK\6\7", LOCATOR)) {
    end = number(&npz, end - LOCATOR + 8, 8);
    if (!has_record(&npz, end, "PK\6\6", LONG_END)) return damaged("its directory is damaged");
    npz.left = number(&npz, end + 32, 8);
    npz.next = number(&npz, end + 48, 8);
  }
  *out_npz = npz;
  for (eddy_npz_member member; eddy_npz_next(&npz, &member);) continue;
  return npz.left ? damaged("its directory is damaged") : EDDY_OK;
}

static uint32_t crc32_of(const uint8_t *bytes, uint64_t size) {
  uint32_t table[256], crc = UINT32_MAX;
  for (uint32_t i = 0; i < 256; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xedb88320U;
  }
  for (uint64_t i = 0; i < size; i++) crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 255];
  return ~crc;
}

eddy_status eddy_npz_extract(const eddy_npz *npz, const eddy_npz_member *member, void **out_bytes) {
  *out_bytes = NULL;
  if (member->flags & 1 || (member->method != STORED && member->method != DEFLATED))
    return damaged("it is encrypted, or compressed otherwise than by NumPy");
  uint64_t at = member->offset, packed = member->packed_size, size = member->size;
  if (!has_record(npz, at, "PK\3\4", LOCAL_HEADER)) return damaged("its directory is damaged");
  at += LOCAL_HEADER + number(npz, at + 26, 2) + number(npz, at + 28, 2);
  if (!holds(npz, at, packed) ||
      (member->method == STORED ? size != packed : size / EDDY_MOST_INFLATION > packed))
    return damaged("its directory is damaged");
  uint8_t *bytes = *out_bytes = size < SIZE_MAX ? eddy_malloc((size_t)size + 1) : NULL;
  if (!bytes) return eddy_no_memory();
  if (member->method == STORED) memcpy(bytes, npz->bytes + at, (size_t)size);
  bool is_whole = member->method == STORED ||
                  eddy_inflate(npz->bytes + at, (size_t)packed, bytes, (size_t)size);
  return is_whole && crc32_of(bytes, size) == member->checksum ? EDDY_OK : damaged("it is damaged");
}
