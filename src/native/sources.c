/* Finds embedded files, and expands the lines that include them. */
#include "native/sources.h"

#include <stdbool.h>
#include <string.h>

const eddy_source *eddy_source_named(const char *name, size_t size) {
  for (int i = 0; i < eddy_source_count; i++) {
    const eddy_source *source = &eddy_sources[i];
    if (strlen(source->name) == size && memcmp(source->name, name, size) == 0) return source;
  }
  return NULL;
}

/* A template is included several times on purpose, and has no guard. */
static bool has_guard(const eddy_source *source) {
  const char *directive = source->text[0] == '#' ? source->text : strstr(source->text, "\n#");
  if (!directive) return false;
  directive += *directive == '\n';
  return strncmp(directive, "#ifndef EDDY_", strlen("#ifndef EDDY_")) == 0 &&
         strncmp(directive + strcspn(directive, "\n") - 2, "_H", 2) == 0;
}

static eddy_status expand(const char *code, bool *seen, eddy_text *out_text) {
  static const char opening[] = "#include \"";
  const char *copied = code;
  for (const char *line = code; (line = strstr(line, opening));) {
    const char *start = line, *name = line + strlen(opening);
    line = name + strcspn(name, "\n");
    if (start != code && start[-1] != '\n') continue;

    size_t size = strcspn(name, "\"\n");
    const eddy_source *source = eddy_source_named(name, size);
    if (!source)
      return eddy_fail(EDDY_INTERNAL_ERROR, EDDY_NOWHERE, "%.*s is not embedded", (int)size, name);
    eddy_text_append(out_text, copied, (size_t)(start - copied));
    copied = line;
    if (seen[source - eddy_sources]) continue;
    seen[source - eddy_sources] = has_guard(source);
    EDDY_TRY(expand(source->text, seen, out_text));
  }
  eddy_text_append(out_text, copied, strlen(copied));
  return EDDY_OK;
}

eddy_status eddy_expand_includes(const char *code, eddy_text *out_text) {
  return expand(code, EDDY_NEW(out_text->arena, bool, eddy_source_count), out_text);
}
