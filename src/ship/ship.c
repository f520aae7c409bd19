/* Binds what is known of the parameters, generates the code, and writes the folder. Nothing is
   written until all of it is made, and no file is replaced that `eddy build` did not make. */
#include "ship/ship.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/effects.h"
#include "api/contract.h"
#include "base/files.h"
#include "ir/literal.h"
#include "ir/print.h"
#include "legalize/legalize.h"
#include "native/sources.h"
#include "passes/passes.h"
#include "ship/folder.h"
#include "typing/infer.h"

#define REFUSE(...) eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, __VA_ARGS__)

enum { LONGEST_NAME = 100, VECTOR_BYTES = 32 };

/* ---- Facts ---- */

static eddy_value *parameter_named(eddy_module *module, const char *name) {
  int count = module->body->argument_count - module->capture_count;
  for (int i = 0; i < count; i++) {
    eddy_value *parameter = module->body->arguments[i];
    if (parameter->name && !strcmp(parameter->name, name)) return parameter;
  }
  int32_t index;
  bool numbered = eddy_parse_element(EDDY_I32, name, strlen(name), &index);
  return numbered && index >= 0 && index < count ? module->body->arguments[index] : NULL;
}

static bool bind_sizes(eddy_value *parameter, const char *at) {
  int64_t bytes = eddy_dtypes[parameter->type.dtype].size;
  for (int axis = 0; axis < parameter->type.rank; axis++) {
    if (axis && (!*at || *at++ != ',')) return false;
    size_t length = strcspn(at, ",");
    int64_t size;
    if (length != 1 || *at != '?') {
      if (!eddy_parse_element(EDDY_I64, at, length, &size) || size < 0 ||
          __builtin_mul_overflow(bytes, size ? size : 1, &bytes))
        return false;
      parameter->sizes[axis] = size;
    }
    at += length;
  }
  return !*at;
}

static eddy_status bind_shape(eddy_module *module, const char *shape) {
  const char *signature = eddy_contract_of(module).text, *equals = strrchr(shape, '=');
  eddy_value *parameter =
      equals ? parameter_named(module, eddy_arena_copy(&module->arena, shape, equals - shape))
             : NULL;
  if (parameter && eddy_is_array(parameter->type) && bind_sizes(parameter, equals + 1))
    return EDDY_OK;
  return REFUSE("--shape %s must name an array argument and give a size or ? for each axis, as in "
                "x=4,?; the program is %s",
                shape, signature);
}

/* The contract makes arrays dense and refuses overlap that a store would show. It does not look
   into lists, nor at arrays that are only read, which `same` could tell apart. */
static void bind_layout(eddy_module *module) {
  const eddy_block *body = module->body;
  int first_capture = body->argument_count - module->capture_count;
  module->arguments_overlap = eddy_block_has_op(body, EDDY_OP_SAME);
  for (int i = 0; i < body->argument_count; i++) {
    eddy_value *parameter = body->arguments[i];
    module->arguments_overlap |= eddy_is_list(parameter->type);
    if (!eddy_is_array(parameter->type)) continue;
    const eddy_capture *capture = i < first_capture ? NULL : &module->captures[i - first_capture];
    for (int axis = 0; capture && capture->update < 0 && axis < parameter->type.rank; axis++)
      parameter->sizes[axis] = capture->value.array.dims[axis].size;
  }
  for (int i = 0; i < body->argument_count; i++)
    if (eddy_is_array(body->arguments[i]->type) &&
        (i >= first_capture || !module->arguments_overlap))
      body->arguments[i]->dense = true;
}

static eddy_status specialize(eddy_module *module, const eddy_ship_options *options) {
  for (int i = 0; i < options->shape_count; i++) EDDY_TRY(bind_shape(module, options->shapes[i]));
  bind_layout(module);
  return eddy_infer(module);
}

static eddy_status generate(eddy_module *module, eddy_generated *out_code) {
  EDDY_TRY(eddy_optimize(module, &(eddy_machine){.has_threads = true}));
  eddy_target target = {.entry_name = EDDY_SHIPPED_ENTRY,
                        .vector_bytes = VECTOR_BYTES,
                        .threads = EDDY_MAX_PARTS,
                        .names_lines = true};
  return eddy_generate(module, &target, out_code);
}

eddy_status eddy_ship_code(eddy_module *module, const eddy_ship_options *options,
                           eddy_generated *out_code) {
  eddy_status status;
  EDDY_PROTECT(status, specialize(module, options));
  return status ? status : generate(module, out_code);
}

/* ---- The folder ---- */

eddy_text *eddy_folder_add(eddy_folder *folder, const char *file_name, bool needed) {
  eddy_text *text = needed ? EDDY_NEW(folder->arena, eddy_text, 1) : NULL;
  if (text) {
    text->arena = folder->arena;
    eddy_text_printf(text, EDDY_SHIPPED_MARK);
  }
  EDDY_PUSH(folder->arena, folder->files, folder->file_count, (eddy_shipped_file){file_name, text});
  return text;
}

typedef enum { ABSENT, OURS, FOREIGN } ownership;

static ownership ownership_of(const char *path) {
  FILE *file = fopen(path, "rb");
  if (!file) return ABSENT;
  char start[sizeof EDDY_SHIPPED_MARK] = "";
  size_t size = fread(start, 1, sizeof start - 1, file);
  fclose(file);
  return size && !strcmp(start, EDDY_SHIPPED_MARK) ? OURS : FOREIGN;
}

static eddy_status write_folder(eddy_folder *folder, const char *where) {
  const char **paths = EDDY_NEW(folder->arena, const char *, folder->file_count);
  for (int i = 0; i < folder->file_count; i++) {
    paths[i] = eddy_arena_printf(folder->arena, "%s/%s", where, folder->files[i].name);
    if (folder->files[i].text && ownership_of(paths[i]) == FOREIGN)
      return REFUSE("%s was not made by eddy build; move it, or choose another -o or --name",
                    paths[i]);
  }
  EDDY_TRY(eddy_make_folder(where));
  eddy_file *files = NULL;
  int count = 0;
  for (int i = 0; i < folder->file_count; i++) {
    const eddy_text *text = folder->files[i].text;
    if (text) EDDY_PUSH(folder->arena, files, count, (eddy_file){paths[i], text->data, text->size});
  }
  EDDY_TRY(eddy_write_files(files, count));
  for (int i = 0; i < folder->file_count; i++)
    if (!folder->files[i].text && ownership_of(paths[i]) == OURS && remove(paths[i]))
      return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot remove the outdated %s", paths[i]);
  return EDDY_OK;
}

static const char **argument_names(eddy_module *module, int count) {
  const char **names = EDDY_NEW(&module->arena, const char *, count);
  eddy_printer printer = eddy_printer_for(module, EDDY_TEXT_BRIEF, &module->arena);
  for (int i = 0; i < count; i++) {
    const char *name = printer.names[module->body->arguments[i]->id];
    names[i] = name ? name : eddy_arena_printf(&module->arena, "%d", i);
  }
  return names;
}

static eddy_text *add_file(eddy_folder *folder, const char *ending, bool needed) {
  const char *name = eddy_arena_printf(folder->arena, "%s%s", folder->bundle.name, ending);
  return eddy_folder_add(folder, name, needed);
}

static eddy_status ship(eddy_module *module, const eddy_ship_options *options, const char *where) {
  const char *name = options->name;
  if (!eddy_is_identifier(name) || name[0] == '_' || strlen(name) > LONGEST_NAME ||
      !strcmp(name, "eddy") || !strcmp(name, "eddy_data"))
    return REFUSE("--name must be up to %d letters, digits and underscores, start with a letter, "
                  "and not be eddy's own",
                  LONGEST_NAME);
  eddy_arena *arena = &module->arena;
  EDDY_TRY(specialize(module, options));
  eddy_contract contract = eddy_contract_of(module);
  contract.dense = contract.disjoint;
  const eddy_declaration *declared = eddy_declaration_of(module);
  eddy_generated code;
  EDDY_TRY(generate(module, &code));
  for (int i = 0; i < code.node_count; i++)
    if (code.nodes[i]->op == EDDY_OP_CALLBACK)
      return eddy_fail(EDDY_UNSUPPORTED, code.nodes[i]->loc,
                       "a program with a callback to Python cannot be built; use eddy.overload");

  const eddy_source *shared = eddy_source_named(EDDY_SHARED_HEADER, strlen(EDDY_SHARED_HEADER));
  eddy_folder folder = {.arena = arena,
                        .bundle = {arena, name, shared->text, .referred = {.arena = arena}}};
  eddy_shipping_plan plan = {.contract = contract,
                             .declared = declared,
                             .argument_names = argument_names(module, contract.argument_count),
                             .captures = module->captures,
                             .sites = code.nodes,
                             .calls_kernel = code.calls_kernel,
                             .site_count = code.node_count};
  plan.weights_file = eddy_ship_weights(&folder, &plan);

  eddy_bundle *bundle = &folder.bundle;
  eddy_emit_source(bundle, code.code.data, false, add_file(&folder, "_code.c", true));
  eddy_emit_tables(bundle, &plan, add_file(&folder, "_tables.c", true));
  eddy_emit_header(bundle, &plan, add_file(&folder, ".h", true));
  eddy_emit_functions(bundle, &plan, add_file(&folder, ".c", true));
  eddy_text *main_file = add_file(&folder, "_main.c", options->with_main);
  if (main_file) eddy_emit_main(bundle, main_file);
  eddy_ship_link(&folder);
  return write_folder(&folder, where);
}

eddy_status eddy_ship(eddy_module *module, const eddy_ship_options *options, const char *folder) {
  eddy_status status;
  EDDY_PROTECT(status, ship(module, options, folder));
  return status;
}
