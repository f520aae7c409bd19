/* The system's C compiler. What goes wrong with it is an EDDY_SYSTEM_ERROR. */
#ifndef EDDY_NATIVE_COMPILER_H
#define EDDY_NATIVE_COMPILER_H

#include "base/arena.h"
#include "native/sha256.h"
#include "runtime/run.h"

typedef struct {
  const char **words; /* the program's path, the other words of $CC, and eddy's flags */
  int word_count;
  eddy_digest identity; /* of the program's file and the words */
} eddy_compiler;

/* C that includes nothing of eddy's. */
typedef struct {
  eddy_text whole;
  eddy_text *units; /* the same in parts, which are compiled side by side; there may be none */
  int unit_count;
  bool is_long; /* so that the compiler's time counts; `whole` must show that too */
} eddy_code;

/* Finds $CC, or else cc, gcc or clang, without running it. Without CC, finding none gives no
   words. The result lives in `arena`. Runs under EDDY_PROTECT. */
eddy_status eddy_compiler_find(eddy_arena *arena, eddy_compiler *out_compiler);

/* Makes the shared library `path`. Scratch files go beside it. It polls `run`, and ends the
 * compiler if that fails. Needs no protection. */
eddy_status eddy_compiler_build(const eddy_compiler *compiler, eddy_run *run, const eddy_code *code,
                                const char *path);

#endif
