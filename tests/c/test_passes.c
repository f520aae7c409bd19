/* Each file of tests/passes holds a program, a line of dashes, and what the passes make of it. */
#include <glob.h>
#include <string.h>

#include "base/alloc.h"
#include "base/files.h"
#include "formats/parse.h"
#include "ir/text.h"
#include "numerics.h"
#include "passes/passes.h"

static const char DIVIDER[] = "\n----\n";

static eddy_status check_file(const char *path, eddy_arena *arena) {
  void *bytes;
  size_t size;
  EDDY_TRY(eddy_read_file(path, NULL, &bytes, &size));
  const char *text = eddy_arena_copy(arena, bytes, size), *divider = strstr(text, DIVIDER);
  eddy_free(bytes);
  eddy_module *module;
  EDDY_TRY(eddy_parse_bound(text, divider ? (size_t)(divider - text) : size, &module));
  eddy_text found = {.arena = arena};
  eddy_status status = eddy_optimize(module, NULL);
  if (!status) status = eddy_print(module, EDDY_TEXT_BARE, &found);
  eddy_module_destroy(module);
  EDDY_TRY(status);
  EXPECT(divider && !strcmp(found.data, divider + strlen(DIVIDER)), "%s gives\n%s", path,
         found.data);
  return EDDY_OK;
}

int main(void) {
  glob_t files;
  eddy_arena arena = {0};
  EXPECT(glob("tests/passes/*.ir", 0, NULL, &files) == 0, "there are no cases");
  for (size_t i = 0; i < files.gl_pathc; i++) {
    eddy_status status = check_file(files.gl_pathv[i], &arena);
    EXPECT(!status, "%s: %s", files.gl_pathv[i], status->message);
    eddy_status_destroy(status);
  }
  globfree(&files);
  eddy_arena_deinit(&arena);
  return 0;
}
