/* Copies into a folder the part of the runtime that its code needs, as a linker would pick members
   of an archive, so that a plain `cc *.c` gives a small binary. */
#include <assert.h>
#include <string.h>

#include "ir/literal.h"
#include "native/sources.h"
#include "ship/folder.h"

static bool has_extension(const eddy_source *source, const char *extension) {
  const char *dot = strrchr(source->name, '.');
  return dot && !strcmp(dot, extension);
}

/* In formatted code, an external definition is the first name before `(` or `[` on a line that
   starts with a type. */
static bool defines(const eddy_source *source, const char *name) {
  for (const char *at = source->text; (at = eddy_find_identifier(source->text, at, name)); at++) {
    const char *line = at, *after = at + strlen(name);
    while (line > source->text && line[-1] != '\n') line--;
    if (eddy_is_name_char(*line) && strncmp(line, "static", strlen("static")) != 0 &&
        line + strcspn(line, "([=") == after + (*after == ' '))
      return true;
  }
  return false;
}

static bool resolves(const eddy_source *source, eddy_reference reference) {
  if (reference.is_header) return !strcmp(source->name, reference.name);
  return has_extension(source, ".c") && defines(source, reference.name);
}

static eddy_text *add_file(eddy_folder *folder, const eddy_source *source, bool needed) {
  return eddy_folder_add(folder, eddy_bundled_file_name(&folder->bundle, source->name), needed);
}

void eddy_ship_link(eddy_folder *folder) {
  eddy_bundle *bundle = &folder->bundle;
  bool *is_linked = EDDY_NEW(folder->arena, bool, eddy_source_count);
  /* The runtime pastes these names together, so its text does not show that it needs them. */
#define AS_USE(result, service, parameters) eddy_renamed(bundle, "eddy_" #service);
  EDDY_SERVICES(AS_USE)
#undef AS_USE
  /* Each source that is printed adds its own references to the list. */
  for (int next = 0; next < bundle->reference_count; next++) {
    eddy_reference reference = bundle->references[next];
    assert(!reference.is_header || eddy_source_named(reference.name, strlen(reference.name)));
    for (int i = 0; i < eddy_source_count; i++) {
      const eddy_source *source = &eddy_sources[i];
      if (is_linked[i] || !resolves(source, reference)) continue;
      is_linked[i] = true;
      eddy_emit_source(bundle, source->text, reference.is_header, add_file(folder, source, true));
    }
  }
  for (int i = 0; i < eddy_source_count; i++)
    if (!is_linked[i]) add_file(folder, &eddy_sources[i], false);
}
