/* The table of dtypes. */
#include "runtime/value.h"

#define AS_INFO(id, suffix, type, name, kind) {#suffix, #type, name, kind, sizeof(type)},
#define AS_EMULATED(id, suffix, size, c_type, name, kind) {#suffix, c_type, name, kind, size},
const eddy_dtype_info eddy_dtypes[EDDY_DTYPE_COUNT] = {EDDY_DTYPES(AS_INFO)
                                                           EDDY_EMULATED_DTYPES(AS_EMULATED)};
