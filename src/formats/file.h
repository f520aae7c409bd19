/* The .eddy file: a module with its captures. The layout is in docs/file-format.md. Nothing here
   needs protection. */
#ifndef EDDY_FORMATS_FILE_H
#define EDDY_FORMATS_FILE_H

#include "ir/ir.h"

enum { EDDY_FILE_VERSION = 1 };

/* The caller frees *out_bytes with eddy_free. */
eddy_status eddy_module_to_bytes(const eddy_module *module, void **out_bytes, size_t *out_size);

/* Gives a verified module that keeps nothing of `bytes`, or NULL and a failure. A file that is cut,
   changed, foreign or newer is EDDY_BAD_FORMAT, and the message says which. */
eddy_status eddy_module_from_bytes(const void *bytes, size_t size, eddy_module **out_module);

/* Replaces the file at once or not at all. The system's refusals are EDDY_SYSTEM_ERROR, with the
   cause in errno. The file holds no absolute path: sources are named from the working directory. */
eddy_status eddy_module_save(const eddy_module *module, const char *path);
eddy_status eddy_module_load(const char *path, eddy_module **out_module);

/* Sets the length and the checksum in a file's header to fit its bytes, so that tests can get a
   changed file past those checks. Does nothing to less than a header. */
void eddy_file_seal(void *bytes, size_t size);

#endif
