/* Copies into a folder the part of the runtime that its code needs, as a linker would pick members
   of an archive, so that a plain `cc *.c` gives a small binary.

   The prefix of every name is replaced in the text, which also reaches names that macros paste
   together. Only the types of eddy_data.h stay, since all programs share them. */
#include <assert.h>
#include <string.h>

#include "ir/literal.h"
#include "native/sources.h"
#include "ship/folder.h"

#define PREFIX "eddy_"
#define INCLUDE "#include \""
#define SHARED_HEADER "eddy_data.h"

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

static bool has_extension(const eddy_source *source, const char *extension) {
  const char *dot = strrchr(source->name, '.');
  return dot && !strcmp(dot, extension);
}

static size_t name_size(const char *at) {
  size_t size = 0;
  while (eddy_is_name_char(at[size])) size++;
  return size;
}

/* The next whole occurrence of a name in `text`, from `at` on. */
static const char *find_name(const char *text, const char *at, const char *name) {
  for (; (at = strstr(at, name)); at++)
    if ((at == text || !eddy_is_name_char(at[-1])) && name_size(at) == strlen(name)) return at;
  return NULL;
}

/* In formatted code, an external definition is the first name before `(` or `[` on a line that
   starts with a type. */
static bool defines(const eddy_source *source, const char *name) {
  for (const char *at = source->text; (at = find_name(source->text, at, name)); at++) {
    const char *line = at, *after = at + strlen(name);
    while (line > source->text && line[-1] != '\n') line--;
    if (eddy_is_name_char(*line) && !starts_with(line, "static") &&
        line + strcspn(line, "([=") == after + (*after == ' '))
      return true;
  }
  return false;
}

static const char *file_name_of(eddy_folder *folder, const eddy_source *source) {
  if (!strcmp(source->name, SHARED_HEADER)) return SHARED_HEADER;
  char *name = eddy_arena_printf(folder->arena, "%s_%s", folder->name, source->name);
  for (char *slash; (slash = strchr(name, '/'));) *slash = '_';
  return name;
}

static void link_text(eddy_folder *folder, const char *code, bool is_header, eddy_text *out);

static void bundle(eddy_folder *folder, const eddy_source *source) {
  if (folder->bundled[source - eddy_sources]) return;
  folder->bundled[source - eddy_sources] = true;
  eddy_text *text = eddy_folder_add(folder, file_name_of(folder, source), true);
  if (has_extension(source, ".c")) eddy_ship_prologue(folder, text);
  link_text(folder, source->text, has_extension(source, ".h"), text);
}

static void bundle_definition(eddy_folder *folder, const char *name) {
  for (int i = 0; i < eddy_source_count; i++)
    if (!folder->bundled[i] && has_extension(&eddy_sources[i], ".c") &&
        defines(&eddy_sources[i], name))
      bundle(folder, &eddy_sources[i]);
}

static void link_name(eddy_folder *folder, const char *name, bool is_use, eddy_text *out) {
  const char *shared = eddy_source_named(SHARED_HEADER, strlen(SHARED_HEADER))->text;
  if (find_name(shared, shared, name)) {
    eddy_text_printf(out, "%s", name);
    return;
  }
  eddy_text_printf(out, "%s_rt_%s", folder->name, name + strlen(PREFIX));
  void **searched = is_use ? eddy_names_at(&folder->searched, name, strlen(name)) : NULL;
  if (!searched || *searched) return;
  *searched = folder;
  bundle_definition(folder, name);
}

/* A header only declares the names on lines that are not indented, and so does not need them. */
static void link_text(eddy_folder *folder, const char *code, bool is_header, eddy_text *out) {
  const char *line = code, *comment_end = code;
  for (const char *at = code; *at;) {
    size_t size = name_size(at);
    if (at >= comment_end && starts_with(at, "/*") && strstr(at, "*/"))
      comment_end = strstr(at, "*/");
    if (at == line && starts_with(at, INCLUDE)) {
      const char *name = at + strlen(INCLUDE);
      size = strcspn(name, "\"");
      const eddy_source *source = eddy_source_named(name, size);
      assert(source);
      eddy_text_printf(out, INCLUDE "%s", file_name_of(folder, source));
      bundle(folder, source);
      at = name + size;
    } else if (size && starts_with(at, PREFIX)) {
      bool is_use =
          at >= comment_end && (!is_header || *line == ' ' || starts_with(line, "static"));
      link_name(folder, eddy_arena_copy(folder->arena, at, size), is_use, out);
      at += size;
    } else {
      eddy_text_append(out, at, size ? size : 1);
      if (*at == '\n') line = at + 1;
      at += size ? size : 1;
    }
  }
}

void eddy_ship_link(eddy_folder *folder, const char *code, eddy_text *out_text) {
  link_text(folder, code, false, out_text);
}

void eddy_ship_prologue(eddy_folder *folder, eddy_text *out_text) {
  eddy_ship_link(folder, "#define EDDY_STANDALONE 1\n" EDDY_FIRST_INCLUDE, out_text);
}

const char *eddy_ship_linked(eddy_folder *folder, const char *format, ...) {
  eddy_text code = {.arena = folder->arena}, linked = {.arena = folder->arena};
  va_list arguments;
  va_start(arguments, format);
  eddy_text_vprintf(&code, format, arguments);
  va_end(arguments);
  eddy_ship_link(folder, code.data, &linked);
  return linked.data;
}

void eddy_ship_list_unneeded(eddy_folder *folder) {
  for (int i = 0; i < eddy_source_count; i++)
    if (!folder->bundled[i]) eddy_folder_add(folder, file_name_of(folder, &eddy_sources[i]), false);
}
