/* The eddy command: runs, shows and ships saved programs. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "api/program.h"
#include "base/alloc.h"
#include "base/files.h"
#include "call/command.h"
#include "cli/source_lines.h"
#include "formats/assemble.h"
#include "formats/file.h"
#include "formats/parse.h"
#include "ir/literal.h"
#include "ir/text.h"
#include "ship/ship.h"

static const char usage[] =
    "usage: eddy run F.eddy ARG... [--out DIR]\n"
    "       eddy show F.eddy [--c | --dot | --svg | --exact]\n"
    "       eddy build F.eddy -o DIR [--name N] [--shape ARG=4,4]... [--main]\n"
    "       eddy --help | --version\n";

static const char help[] =
    "\n"
    "run    An argument is a number, an array such as [[1,2],[3,4]], F.npy or F.npz:NAME,\n"
    "       perhaps after ARG=. A plain F.npz gives each argument that it has an array for.\n"
    "       The results are printed, or with --out written to DIR as 0.npy, 1.npy and so on.\n"
    "       Arguments that the program changes follow them, or go to DIR/arguments.\n"
    "show   Prints the program's IR.\n"
    "       --c       the C that is generated for it\n"
    "       --dot     a graph for Graphviz, with source lines where their files are found\n"
    "       --svg     a picture of its blocks\n"
    "       --exact   the IR with all of its weights\n"
    "build  Writes a folder of C that `cc -O2 *.c -lm` builds.\n"
    "       --name    starts every file name and symbol; by default the name of F\n"
    "       --shape   fixes an argument's sizes, which makes faster code; ? leaves one free\n"
    "       --main    adds a main that takes the arguments of run\n"
    "\n"
    "A file whose name ends in .ir is read as IR text. EDDY_ENGINE=vm runs without a C compiler.\n";

typedef struct {
  char **words; /* those after the subcommand that have not been taken */
  int count;
  const char *path;
  eddy_module *module;
  eddy_arena arena;
  bool misused;
} command;

static eddy_status misuse(command *c, const char *problem, const char *word) {
  c->misused = true;
  return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "%s%s", problem, word);
}

static eddy_status read_text(const char *path, eddy_module **out_module) {
  void *text;
  size_t size;
  EDDY_TRY(eddy_read_file(path, NULL, &text, &size));
  eddy_status status = eddy_parse(text, size, out_module);
  eddy_free(text);
  return eddy_as_bad_format(status, path);
}

/* Takes the first word as the program. Unless `more` may follow, all options are taken by now. */
static eddy_status load(command *c, bool more) {
  for (int i = 0; i < c->count && (!more || !i); i++)
    if (c->words[i][0] == '-') return misuse(c, "unexpected option ", c->words[i]);
  if (!c->count) return misuse(c, "the program's file is missing", "");
  if (c->count > 1 && !more) return misuse(c, "unexpected argument ", c->words[1]);
  c->path = *c->words++;
  c->count--;
  const char *dot = strrchr(c->path, '.');
  return (dot && !strcasecmp(dot, ".ir") ? read_text : eddy_module_load)(c->path, &c->module);
}

static eddy_status run(command *c) {
  EDDY_TRY(load(c, true));
  eddy_module *module = c->module;
  c->module = NULL;
  eddy_program *program;
  EDDY_TRY(eddy_program_take(module, NULL, &program));
  eddy_status status = eddy_call_with_words(&program->callable, c->words, c->count);
  eddy_program_destroy(program);
  return status;
}

static eddy_status show(command *c) {
  enum { BRIEF, EXACT, CODE, DOT, SVG, FORM_COUNT } form = BRIEF;
  static const char *const flags[] = {NULL, "--exact", "--c", "--dot", "--svg"};
  for (int i = EXACT; i < FORM_COUNT && form == BRIEF; i++)
    if (eddy_take_flag(flags[i], c->words, &c->count)) form = i;
  eddy_source_reader lines = eddy_source_lines(&c->arena);
  EDDY_TRY(load(c, false));

  eddy_text text = {.arena = &c->arena};
  if (form == CODE) {
    eddy_generated generated;
    EDDY_TRY(eddy_ship_code(c->module, &(eddy_ship_options){0}, &generated));
    text = generated.code;
  } else if (form == DOT || form == SVG) {
    EDDY_TRY((form == DOT ? eddy_draw_dot : eddy_draw_svg)(c->module, &lines, &text));
  } else {
    EDDY_TRY(eddy_print(c->module, form == EXACT ? EDDY_TEXT_EXACT : EDDY_TEXT_BRIEF, &text));
  }
  fwrite(text.data, 1, text.size, stdout);
  return EDDY_OK;
}

static const char *name_from_path(const char *path, eddy_arena *arena) {
  const char *slash = strrchr(path, '/'), *stem = slash ? slash + 1 : path,
             *dot = strrchr(stem, '.');
  bool starts_well = eddy_is_name_char(*stem) && !eddy_is_digit(*stem) && *stem != '_';
  char *name = eddy_arena_printf(arena, "%s%.*s", starts_well ? "" : "program_",
                                 (int)(dot ? (size_t)(dot - stem) : strlen(stem)), stem);
  for (char *at = name; *at; at++)
    if (!eddy_is_name_char(*at)) *at = '_';
  return name;
}

static eddy_status build(command *c) {
  eddy_ship_options options = {.with_main = eddy_take_flag("--main", c->words, &c->count)};
  options.name = eddy_take_option("--name", c->words, &c->count);
  const char **shapes = NULL;
  for (const char *shape; (shape = eddy_take_option("--shape", c->words, &c->count));)
    EDDY_PUSH(&c->arena, shapes, options.shape_count, shape);
  options.shapes = shapes;
  const char *folder = eddy_take_option("-o", c->words, &c->count);
  if (!folder || !*folder) return misuse(c, "build needs -o and a folder", "");
  EDDY_TRY(load(c, false));
  if (!options.name) options.name = name_from_path(c->path, &c->arena);
  return eddy_ship(c->module, &options, folder);
}

static eddy_status dispatch(command *c) {
  if (eddy_take_flag("--help", c->words, &c->count) || eddy_take_flag("-h", c->words, &c->count)) {
    printf("%s%s", usage, help);
    return EDDY_OK;
  }
  if (c->count < 1) return misuse(c, "a command is missing", "");
  const char *name = *c->words++;
  c->count--;
  if (!strcmp(name, "run")) return run(c);
  if (!strcmp(name, "show")) return show(c);
  if (!strcmp(name, "build")) return build(c);
  if (strcmp(name, "--version") != 0) return misuse(c, "there is no command ", name);
  printf("eddy %s\n", eddy_version());
  return EDDY_OK;
}

static eddy_status dispatch_protected(command *c) {
  eddy_status status;
  EDDY_PROTECT(status, dispatch(c));
  return status;
}

int main(int argc, char **argv) {
  command c = {.words = argv + 1, .count = argc - 1};
  eddy_status status = dispatch_protected(&c);
  if (c.module) eddy_module_destroy(c.module);
  eddy_arena_deinit(&c.arena);
  if (!c.misused) return eddy_report("eddy", status);
  fprintf(stderr, "eddy: %s\n%s", status->message, usage);
  eddy_status_destroy(status);
  return EDDY_EXIT_USAGE;
}
