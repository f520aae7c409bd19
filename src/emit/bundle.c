/* The prefix of every name is replaced in the text, which also reaches names that macros paste
   together. */
#include "emit/bundle.h"

#include <string.h>

#include "emit/c.h"
#include "ir/literal.h"

#define PREFIX "eddy_"
#define INCLUDE "#include \""

static bool starts_with(const char *text, const char *start) {
  return !strncmp(text, start, strlen(start));
}

static size_t name_size(const char *at) {
  size_t size = 0;
  while (eddy_is_name_char(at[size])) size++;
  return size;
}

const char *eddy_find_identifier(const char *text, const char *at, const char *name) {
  for (; (at = strstr(at, name)); at++)
    if ((at == text || !eddy_is_name_char(at[-1])) && name_size(at) == strlen(name)) return at;
  return NULL;
}

const char *eddy_bundled_file_name(const eddy_bundle *bundle, const char *source_name) {
  if (!strcmp(source_name, EDDY_SHARED_HEADER)) return EDDY_SHARED_HEADER;
  char *name = eddy_arena_printf(bundle->arena, "%s_%s", bundle->name, source_name);
  for (char *slash; (slash = strchr(name, '/'));) *slash = '_';
  return name;
}

static void note_reference(eddy_bundle *bundle, const char *name, bool is_header) {
  void **noted = eddy_names_at(&bundle->referred, name, strlen(name));
  if (*noted) return;
  *noted = bundle;
  EDDY_PUSH(bundle->arena, bundle->references, bundle->reference_count,
            (eddy_reference){name, is_header});
}

static void put_name(eddy_bundle *bundle, const char *name, bool is_use, eddy_text *out) {
  if (eddy_find_identifier(bundle->shared_text, bundle->shared_text, name)) {
    eddy_text_printf(out, "%s", name);
    return;
  }
  eddy_text_printf(out, "%s_rt_%s", bundle->name, name + strlen(PREFIX));
  if (is_use) note_reference(bundle, name, false);
}

/* A header only declares the names on lines that are not indented, and so does not need them. */
static void put_code(eddy_bundle *bundle, const char *code, bool is_header, eddy_text *out) {
  const char *line = code, *comment_end = code;
  for (const char *at = code; *at;) {
    size_t size = name_size(at);
    if (at >= comment_end && starts_with(at, "/*") && strstr(at, "*/"))
      comment_end = strstr(at, "*/");
    if (at == line && starts_with(at, INCLUDE)) {
      at += strlen(INCLUDE);
      const char *name = eddy_arena_copy(bundle->arena, at, strcspn(at, "\""));
      eddy_text_printf(out, INCLUDE "%s", eddy_bundled_file_name(bundle, name));
      note_reference(bundle, name, true);
      at += strlen(name);
    } else if (size && starts_with(at, PREFIX)) {
      bool is_use =
          at >= comment_end && (!is_header || *line == ' ' || starts_with(line, "static"));
      put_name(bundle, eddy_arena_copy(bundle->arena, at, size), is_use, out);
      at += size;
    } else {
      eddy_text_append(out, at, size ? size : 1);
      if (*at == '\n') line = at + 1;
      at += size ? size : 1;
    }
  }
}

void eddy_emit_renamed(eddy_bundle *bundle, const char *code, eddy_text *out_text) {
  put_code(bundle, code, false, out_text);
}

void eddy_emit_source(eddy_bundle *bundle, const char *code, bool is_header, eddy_text *out_text) {
  if (!is_header)
    put_code(bundle, "#define EDDY_STANDALONE 1\n" EDDY_FIRST_INCLUDE, false, out_text);
  put_code(bundle, code, is_header, out_text);
}

const char *eddy_renamed(eddy_bundle *bundle, const char *format, ...) {
  eddy_text code = {.arena = bundle->arena}, renamed = {.arena = bundle->arena};
  va_list arguments;
  va_start(arguments, format);
  eddy_text_vprintf(&code, format, arguments);
  va_end(arguments);
  eddy_emit_renamed(bundle, code.data, &renamed);
  return renamed.data;
}
