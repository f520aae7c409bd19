/* The processor that generated code is compiled for: this one. */
#ifndef EDDY_NATIVE_CPU_H
#define EDDY_NATIVE_CPU_H

#include "native/sha256.h"

/* The width of its widest vector. */
int eddy_cpu_vector_bytes(void);

/* The flags that make a compiler use all of it, separated by spaces. */
const char *eddy_cpu_flags(void);

/* Adds its model and features, so that machines which share a disk keep their code apart. */
void eddy_cpu_identify(eddy_sha256 *hash);

#endif
