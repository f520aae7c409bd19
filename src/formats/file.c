/* The header of a .eddy file, which tells a cut, changed, foreign or newer file from a good one. */
#include "formats/file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/checksum.h"
#include "base/files.h"
#include "formats/encoding.h"

enum { LONGEST_PATH = 4096 };

/* As in PNG, the high bit and the line end show up a transfer that took the file for text. */
static const char magic[] = "\211EDDY\r\n\032";

typedef struct {
  char magic[sizeof magic - 1];
  uint32_t version;
  uint32_t length_check; /* so that a changed length is not taken for a cut file */
  uint64_t length;       /* of the whole file */
  uint64_t checksum;     /* of all after the header */
} header;

_Static_assert(sizeof(header) == EDDY_HEADER_BYTES, "the header has no padding");

static uint32_t check_of(uint64_t length) { return (uint32_t)eddy_checksum(&length, 8); }

static uint64_t checksum_of(const void *file, size_t size) {
  return eddy_checksum((const char *)file + sizeof(header), size - sizeof(header));
}

void eddy_file_seal(void *bytes, size_t size) {
  header h;
  if (size < sizeof h) return;
  memcpy(&h, bytes, sizeof h);
  h.length = size;
  h.length_check = check_of(size);
  h.checksum = checksum_of(bytes, size);
  memcpy(bytes, &h, sizeof h);
}

static eddy_status to_bytes(const eddy_module *module, const char *root, void **out_bytes,
                            size_t *out_size) {
  EDDY_TRY(eddy_encode(module, root, out_bytes, out_size));
  header h = {.version = EDDY_FILE_VERSION};
  memcpy(h.magic, magic, sizeof h.magic);
  memcpy(*out_bytes, &h, sizeof h);
  eddy_file_seal(*out_bytes, *out_size);
  return EDDY_OK;
}

eddy_status eddy_module_to_bytes(const eddy_module *module, void **out_bytes, size_t *out_size) {
  return to_bytes(module, NULL, out_bytes, out_size);
}

#define REFUSE(...) eddy_fail(EDDY_BAD_FORMAT, EDDY_NOWHERE, __VA_ARGS__)

static eddy_status check_header(const void *file, size_t size) {
  header h;
  if (!size) return REFUSE("the file is cut short: it is empty");
  if (memcmp(file, magic, size < sizeof h.magic ? size : sizeof h.magic) != 0)
    return REFUSE("not an eddy file: it starts with the bytes of a foreign format");
  if (size < sizeof h) return REFUSE("the file is cut short: it ends within its header");
  memcpy(&h, file, sizeof h);
  if (h.version > EDDY_FILE_VERSION)
    return REFUSE("the file needs a newer eddy: its format is version %" PRIu32
                  ", and this one reads up to %d",
                  h.version, EDDY_FILE_VERSION);
  if (!h.version || h.length_check != check_of(h.length))
    return REFUSE("the file was changed or damaged: its header is wrong");
  if (size < h.length)
    return REFUSE("the file is cut short: it has %zu of its %" PRIu64 " bytes", size, h.length);
  if (size > h.length)
    return REFUSE("the file was changed or damaged: %" PRIu64 " bytes follow its end",
                  (uint64_t)size - h.length);
  if (h.checksum != checksum_of(file, size))
    return REFUSE("the file was changed or damaged: its checksum does not match");
  return EDDY_OK;
}

eddy_status eddy_module_from_bytes(const void *bytes, size_t size, eddy_module **out_module) {
  *out_module = NULL;
  EDDY_TRY(check_header(bytes, size));
  return eddy_decode(bytes, size, false, out_module);
}

eddy_status eddy_module_save(const eddy_module *module, const char *path) {
  void *bytes;
  size_t size;
  char here[LONGEST_PATH];
  EDDY_TRY(to_bytes(module, getcwd(here, sizeof here) ? here : "", &bytes, &size));
  eddy_status status = eddy_write_file(path, bytes, size);
  int error = errno;
  eddy_free(bytes);
  errno = error;
  return status;
}

/* Takes the bytes. The module keeps them, so that its weights exist only once. */
static eddy_status module_in_place(void *bytes, size_t size, eddy_module **out_module) {
  char *contents = eddy_realloc(bytes, size + EDDY_PAYLOAD_ALIGNMENT);
  if (!contents) {
    eddy_free(bytes);
    return eddy_no_memory();
  }
  char *file = memmove(contents + -(uintptr_t)contents % EDDY_PAYLOAD_ALIGNMENT, contents, size);
  eddy_status status = check_header(file, size);
  if (!status) status = eddy_decode(file, size, true, out_module);
  if (status)
    eddy_free(contents);
  else
    (*out_module)->contents = contents;
  return status;
}

eddy_status eddy_module_load(const char *path, eddy_module **out_module) {
  void *bytes;
  size_t size;
  *out_module = NULL;
  EDDY_TRY(eddy_read_file(path, magic, &bytes, &size));
  eddy_status status = module_in_place(bytes, size, out_module);
  if (!status || status->code != EDDY_BAD_FORMAT) return status;
  eddy_status named = REFUSE("%s: %s", path, status->message);
  eddy_status_destroy(status);
  return named;
}
