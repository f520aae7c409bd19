/* All that is done with a module that a reader accepted. */
#ifndef EDDY_TESTS_EXERCISE_H
#define EDDY_TESTS_EXERCISE_H

#include <math.h>

#include "api/program.h"
#include "base/alloc.h"
#include "formats/file.h"
#include "formats/parse.h"
#include "formats/picture.h"
#include "fuzz.h"
#include "ir/text.h"
#include "legalize/legalize.h"
#include "passes/stages.h"
#include "runtime/array.h"
#include "ship/ship.h"

enum { MOST_ARGUMENTS = 16, MOST_ELEMENTS = 256 };
/* The first poll comes before the run starts. */
enum { MOST_POLLS = 8, MOST_MEMORY = 1 << 17 };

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

static void fill(void *elements, eddy_dtype dtype, int64_t count, int first) {
#define AS_CASE(id, suffix, type, name, kind)                                                      \
  case EDDY_##id:                                                                                  \
    ((type *)elements)[i] = (type)((i * i + i / 2 + first) % ((kind) == 'b' ? 2 : 3));             \
    break;
  for (int64_t i = 0; i < count; i++) switch (dtype) {
      EDDY_DTYPES(AS_CASE)
    default: break;
    }
#undef AS_CASE
}

static int out_of_steps(void *polls) { return ++*(int *)polls > MOST_POLLS; }

typedef struct {
  eddy_status status;
  eddy_results *results;
  eddy_tensor arguments[MOST_ARGUMENTS];
  int64_t shapes[MOST_ARGUMENTS][EDDY_MAX_RANK + EDDY_MAX_LIST_DEPTH];
  int count;
} outcome;

/* With arguments whose axes have about this size. */
static void run(eddy_callable *callable, int64_t size, outcome *out) {
  const eddy_contract *contract = callable->contract;
  out->count = contract->argument_count < MOST_ARGUMENTS ? contract->argument_count : 0;
  for (int i = 0; i < out->count; i++) {
    eddy_type type = contract->parameters[i].type;
    int64_t elements = 1;
    for (int axis = 0; axis < type.rank + type.depth; axis++)
      elements *= out->shapes[i][axis] = elements * size > MOST_ELEMENTS ? 1 : size;
    out->arguments[i] = (eddy_tensor){.dtype = type.dtype,
                                      .rank = type.rank + type.depth,
                                      .data = malloc(elements * eddy_dtypes[type.dtype].size),
                                      .shape = out->shapes[i]};
    fill(out->arguments[i].data, type.dtype, elements, i + (int)size);
  }
  eddy_limits limits = {MOST_MEMORY, out_of_steps, &(int){0}};
  out->status = eddy_call(callable, out->arguments, out->count, &limits, &out->results);
}

static void outcome_deinit(outcome *o) {
  require_no_bug(o->status);
  eddy_results_destroy(o->results);
  for (int i = 0; i < o->count; i++) free(o->arguments[i].data);
}

static bool hit_a_limit(const outcome *o) {
  return o->status && (o->status->code == EDDY_CANCELLED || o->status->code == EDDY_NO_MEMORY);
}

static bool are_close(double a, double b) {
  return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= 1e-3 * (1 + fabs(a));
}

static void require_alike(const eddy_tensor *a, const eddy_tensor *b, int64_t count) {
  for (; count; count--, a++, b++) {
    require(a->dtype == b->dtype && a->rank == b->rank && a->length == b->length, "the same type");
    require_alike(a->items, b->items, a->length);
    int64_t elements = !a->items, size = eddy_dtypes[a->dtype].size;
    for (int axis = 0; axis < a->rank; axis++) {
      require(a->shape[axis] == b->shape[axis], "the same shape");
      elements *= a->shape[axis];
    }
    for (int64_t i = 0; i < elements; i++) {
      eddy_slot x, y;
      memcpy(&x, (char *)a->data + i * size, size);
      memcpy(&y, (char *)b->data + i * size, size);
      require(!memcmp(&x, &y, size) ||
                  (a->dtype == EDDY_DTYPE_FLOAT32 && are_close(x.f32, y.f32)) ||
                  (a->dtype == EDDY_DTYPE_FLOAT64 && are_close(x.f64, y.f64)),
              "the same elements");
    }
  }
}

/* False if a run hit a limit, after which the two states may differ. */
static bool compare_runs(eddy_callable *optimized, eddy_callable *plain, int64_t size) {
  outcome a, b;
  run(optimized, size, &a);
  run(plain, size, &b);
  bool finished = !hit_a_limit(&a) && !hit_a_limit(&b);
  if (finished) {
    require(!a.status == !b.status, a.status   ? a.status->message
                                    : b.status ? b.status->message
                                               : "");
    if (!a.status) require_alike(a.results->values, b.results->values, a.results->count);
    require(!a.status || a.status->code == b.status->code, "the same error");
    require_alike(a.arguments, b.arguments, a.count);
  }
  outcome_deinit(&a);
  outcome_deinit(&b);
  return finished;
}

static eddy_status run_bytecode(void *bytecode, eddy_run *run, const eddy_slot *arguments,
                                eddy_slot *results) {
  return eddy_vm_run(bytecode, run, arguments, results);
}

/* The one pass that the VM needs. */
static eddy_status lift(eddy_module *module) {
  return eddy_lift_functions(module) ? eddy_verify(module) : EDDY_OK;
}

static void compare_with_plain(eddy_program *program, eddy_module *module) {
  eddy_status lifted;
  eddy_vm_program *bytecode;
  EDDY_PROTECT(lifted, lift(module));
  require_success(lifted);
  require_success(eddy_vm_compile(module, &bytecode));
  eddy_callable plain = {&program->contract, program->callable.captures, run_bytecode, bytecode,
                         NULL};
  require_success(eddy_callable_reset(&plain));
  for (int64_t size = 3; size >= 0 && compare_runs(&program->callable, &plain, size);) size--;
  eddy_callable_deinit(&plain);
}

/* Consumes the module. It runs both as it is and optimised, and the two must agree. To replay a
 * corpus through the C compiler, set EDDY_ENGINE=native. */
static void exercise(eddy_module *module) {
  eddy_module *copy = round_trip(module);
  eddy_program *program;
  bool is_emulated = eddy_find_emulated(copy);
  require_success(eddy_program_take(module, getenv("EDDY_ENGINE") ? NULL : "vm", &program));
  if (is_emulated) { /* the VM cannot run it as it is */
    outcome only;
    run(&program->callable, 3, &only);
    outcome_deinit(&only);
  } else {
    compare_with_plain(program, copy);
  }
  eddy_program_destroy(program);

  eddy_generated code;
  require_no_bug(eddy_ship_code(copy, &(eddy_ship_options){0}, &code));
  eddy_module_destroy(copy);
}

#endif
