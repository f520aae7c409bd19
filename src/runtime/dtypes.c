/* The table of dtypes. */
#include "runtime/value.h"

#define AS_INFO(id, suffix, type, name, kind) {#suffix, #type, name, kind, sizeof(type)},
const eddy_dtype_info eddy_dtypes[EDDY_DTYPE_COUNT] = {EDDY_DTYPES(AS_INFO)};
