/* Compiled code, kept on disk between processes.

   The cache is a folder that only its user can enter, under $EDDY_CACHE_DIR, $XDG_CACHE_HOME/eddy
   or ~/.cache/eddy. The entries used longest ago go once it holds over $EDDY_CACHE_BYTES. */
#ifndef EDDY_NATIVE_CACHE_H
#define EDDY_NATIVE_CACHE_H

#include "native/compiler.h"

/* The shared library for `code`: from the cache, or built now. Where there is no compiler,
   what any has built for this processor will do.
   The caller ends it with eddy_library_close. `run` is polled while the compiler works. Trouble
   with the disk or the compiler is an EDDY_SYSTEM_ERROR. Any number of threads and processes may
   call at once. Needs no protection. */
eddy_status eddy_cache_load(const eddy_compiler *compiler, eddy_run *run, const eddy_code *code,
                            void **out_library);

#endif
