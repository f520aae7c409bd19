/* All that is done with a module that a reader accepted. */
#ifndef EDDY_TESTS_EXERCISE_H
#define EDDY_TESTS_EXERCISE_H

#include "api/program.h"
#include "base/alloc.h"
#include "fuzz.h"
#include "ir/file.h"
#include "ir/picture.h"
#include "ir/text.h"
#include "ship/ship.h"

enum { MOST_ARGUMENTS = 16, MOST_ELEMENTS = 256, MOST_POLLS = 2, MOST_MEMORY = 1 << 18 };

/* Gives the module as it is read back from its text and then from its file. */
static eddy_module *round_trip(const eddy_module *module) {
  eddy_arena arena = {0};
  eddy_text first = {.arena = &arena}, second = {.arena = &arena}, picture = {.arena = &arena};
  eddy_module *parsed, *loaded;
  void *bytes;
  size_t size;
  require_success(eddy_print(module, EDDY_TEXT_EXACT, &first));
  require_success(eddy_parse(first.data, first.size, &parsed));
  require_success(eddy_module_to_bytes(parsed, &bytes, &size));
  require_success(eddy_module_from_bytes(bytes, size, &loaded));
  require_success(eddy_print(loaded, EDDY_TEXT_EXACT, &second));
  require(!strcmp(first.data, second.data), "the same text");
  require_success(eddy_draw_dot(module, NULL, &picture));
  require_success(eddy_draw_svg(module, NULL, &picture));
  eddy_free(bytes);
  eddy_module_destroy(parsed);
  eddy_arena_deinit(&arena);
  return loaded;
}

static void require_no_bug(eddy_status status) {
  if (status) require(status->code != EDDY_INTERNAL_ERROR, status->message);
  eddy_status_destroy(status);
}

static void fill(void *elements, eddy_dtype dtype, int64_t count) {
#define AS_CASE(id, suffix, type, name, kind)                                                      \
  case EDDY_##id: ((type *)elements)[i] = (type)((i * i + 1) % ((kind) == 'b' ? 2 : 3)); break;
  for (int64_t i = 0; i < count; i++) switch (dtype) {
      EDDY_DTYPES(AS_CASE)
    default: break;
    }
#undef AS_CASE
}

static int out_of_steps(void *polls) { return ++*(int *)polls > MOST_POLLS; }

/* With arguments whose axes have about this size. */
static void run(eddy_program *program, int64_t size) {
  const eddy_contract *contract = &program->contract;
  eddy_tensor arguments[MOST_ARGUMENTS];
  int64_t shapes[MOST_ARGUMENTS][EDDY_MAX_RANK + EDDY_MAX_LIST_DEPTH];
  int count = contract->argument_count < MOST_ARGUMENTS ? contract->argument_count : 0, polls = 0;
  for (int i = 0; i < count; i++) {
    eddy_type type = contract->parameters[i].type;
    int64_t elements = 1;
    for (int axis = 0; axis < type.rank + type.depth; axis++)
      elements *= shapes[i][axis] = elements * size > MOST_ELEMENTS ? 1 : size;
    arguments[i] = (eddy_tensor){.dtype = type.dtype,
                                 .rank = type.rank + type.depth,
                                 .data = malloc(elements * eddy_dtypes[type.dtype].size),
                                 .shape = shapes[i]};
    fill(arguments[i].data, type.dtype, elements);
  }
  eddy_results *results;
  eddy_limits limits = {MOST_MEMORY, out_of_steps, &polls};
  require_no_bug(eddy_call(&program->callable, arguments, count, &limits, &results));
  eddy_results_destroy(results);
  for (int i = 0; i < count; i++) free(arguments[i].data);
}

/* Consumes the module. */
static void exercise(eddy_module *module) {
  eddy_module *copy = round_trip(module);
  eddy_generated code;
  require_no_bug(eddy_ship_code(copy, &(eddy_ship_options){0}, &code));
  eddy_module_destroy(copy);

  eddy_program *program;
  require_success(eddy_program_take(module, "vm", &program));
  for (int64_t size = 3; size >= 0; size--) run(program, size);
  eddy_program_destroy(program);
}

#endif
