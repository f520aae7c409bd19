/* Whole files in and out. The system's refusals are EDDY_SYSTEM_ERROR, and name the path. */
#ifndef EDDY_BASE_FILES_H
#define EDDY_BASE_FILES_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

/* The caller frees *out_bytes with eddy_free. With a `magic`, reading stops as soon as the file is
   seen to start otherwise, so that a huge or endless foreign file costs nothing. */
eddy_status eddy_read_file(const char *path, const char *magic, void **out_bytes, size_t *out_size);

typedef struct {
  const char *path;
  const void *bytes;
  size_t size;
} eddy_file;

/* Replaces files that belong together. Each is written beside its place, and renamed only when all
   are whole, so that a failure or a kill leaves the old ones. Symbolic links are followed, and
   owners and permissions kept. A pipe, a device or an open descriptor is written to directly.
   After an EDDY_SYSTEM_ERROR, errno holds the cause. */
eddy_status eddy_write_files(const eddy_file *files, int count);
eddy_status eddy_write_file(const char *path, const void *bytes, size_t size);

/* Makes a folder and those above it, where they are missing. */
eddy_status eddy_make_folder(const char *path);

#endif
