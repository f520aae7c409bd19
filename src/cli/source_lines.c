/* Reads lines from a program's Python files. */
#include "cli/source_lines.h"

#include <string.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/files.h"
#include "ir/names.h"

static const char *read_source(const char *path, eddy_arena *arena) {
  const char *dot = strrchr(path, '.');
  struct stat facts;
  if (!dot || strcmp(dot, ".py") != 0 || stat(path, &facts) || !S_ISREG(facts.st_mode)) return "";
  char *text = EDDY_NEW(arena, char, (size_t)facts.st_size + 1);
  void *bytes;
  size_t size;
  eddy_status status = eddy_read_file(path, NULL, &bytes, &size);
  if (!status && size <= (size_t)facts.st_size) memcpy(text, bytes, size);
  eddy_status_destroy(status);
  eddy_free(bytes);
  return text;
}

static const char *line_at(void *context, eddy_loc loc) {
  eddy_names *files = context;
  void **text = eddy_names_at(files, loc.file, strlen(loc.file));
  if (!*text) *text = (void *)read_source(loc.file, files->arena);
  const char *line = *text;
  for (int number = 1; line && number < loc.line; number++)
    if ((line = strchr(line, '\n'))) line++;
  return loc.line > 0 && line && *line ? line : NULL;
}

eddy_source_reader eddy_source_lines(eddy_arena *arena) {
  eddy_names *files = EDDY_NEW(arena, eddy_names, 1);
  files->arena = arena;
  return (eddy_source_reader){line_at, files};
}
