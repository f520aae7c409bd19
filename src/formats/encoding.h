/* The body of a .eddy file, which follows the header. docs/file-format.md gives the layout. */
#ifndef EDDY_FORMATS_ENCODING_H
#define EDDY_FORMATS_ENCODING_H

#include "ir/ir.h"

enum { EDDY_HEADER_BYTES = 32, EDDY_PAYLOAD_ALIGNMENT = 64 };

/* Gives a whole file, with a header of zeros. The caller frees it with eddy_free. Unless `root`
   is NULL, absolute paths are written relative to that folder, or else without their own. */
eddy_status eddy_encode(const eddy_module *module, const char *root, void **out_file,
                        size_t *out_size);

/* Takes a whole file, ignores its header, and trusts nothing else in it. A module that `borrows`
   leaves its captured arrays in the file, which must then be aligned as they are. */
eddy_status eddy_decode(const void *file, size_t size, bool borrows, eddy_module **out_module);

#endif
