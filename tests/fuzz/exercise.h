/* All that is done with a module that a reader accepted. */
#ifndef EDDY_TESTS_EXERCISE_H
#define EDDY_TESTS_EXERCISE_H

#include "api/program.h"
#include "base/alloc.h"
#include "fuzz.h"
#include "ir/file.h"
#include "ir/picture.h"
#include "ir/text.h"
#include "runtime/array.h"
#include "ship/ship.h"

enum { MOST_ARGUMENTS = 16, MOST_ELEMENTS = 256 };
/* The first poll comes before the run starts. */
enum { MOST_POLLS = 1, MOST_MEMORY = 1 << 17, MOST_READ = 1 << 14 };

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

/* A run is cancelled between operations, and the memory cap bounds the time of most. These can
   read a broadcast view of any size, so the linker puts a limit in front of them. */
#define WITH_STEP_LIMIT(name)                                                                      \
  eddy_kernel __real_eddy_kernel_##name;                                                           \
  eddy_status __wrap_eddy_kernel_##name(eddy_run *run, const eddy_site *site,                      \
                                        eddy_slot *const *in, eddy_slot *const *out) {             \
    for (int i = 0; i < site->in_count; i++)                                                       \
      if (eddy_is_array(site->in_types[i]) && eddy_array_count(&in[i]->array) > MOST_READ)         \
        return eddy_fail(EDDY_CANCELLED, site->loc, "too many steps");                             \
    return __real_eddy_kernel_##name(run, site, in, out);                                          \
  }
WITH_STEP_LIMIT(reduce)
WITH_STEP_LIMIT(argreduce)
WITH_STEP_LIMIT(argsort)
WITH_STEP_LIMIT(nonzero)
WITH_STEP_LIMIT(scatter)
WITH_STEP_LIMIT(matmul)

static int out_of_steps(void *polls) { return ++*(int *)polls > MOST_POLLS; }

/* With arguments whose axes have about this size. False if it ran out of steps. */
static bool run(eddy_program *program, int64_t size) {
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
  return polls <= MOST_POLLS;
}

/* Consumes the module. */
static void exercise(eddy_module *module) {
  eddy_module *copy = round_trip(module);
  eddy_generated code;
  require_no_bug(eddy_ship_code(copy, &(eddy_ship_options){0}, &code));
  eddy_module_destroy(copy);

  eddy_program *program;
  require_success(eddy_program_take(module, "vm", &program));
  for (int64_t size = 3; size >= 0 && run(program, size);) size--;
  eddy_program_destroy(program);
}

#endif
