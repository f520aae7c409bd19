/* What the libFuzzer targets share. tools/fuzz.sh builds and runs them. */
#ifndef EDDY_TESTS_FUZZ_H
#define EDDY_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "expected: %s\n", what);
  abort();
}

static inline void require_success(eddy_status status) {
  require(!status, status ? status->message : "");
}

/* A reader may refuse its input in one way only. */
static inline int is_refusal(eddy_status status) {
  if (!status) return 0;
  require(status->code == EDDY_BAD_FORMAT, status->message);
  eddy_status_destroy(status);
  return 1;
}

/* One that may be written to, and whose end the sanitizer guards. */
static inline void *copy_of(const void *data, size_t size) {
  void *copy = malloc(size ? size : 1);
  require(copy != NULL, "memory");
  return memcpy(copy, data, size);
}

#endif
