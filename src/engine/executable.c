/* Finds the variant that fits a call's arguments, or compiles one. Variants are only ever added, so
   finding one takes no lock. One thread compiles at a time. */
#define _POSIX_C_SOURCE 200809L
#include "engine/executable.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "analysis/effects.h"
#include "base/alloc.h"
#include "engine/profile.h"
#include "passes/passes.h"
#include "runtime/array.h"

struct eddy_executable {
  const eddy_module *module;
  bool native;
  bool compares;      /* the program asks whether two arrays or lists are one */
  bool minds_overlap; /* it compares, or stores to an argument */
  eddy_variant *variants[EDDY_MAX_GENERATIONS + 2 * EDDY_MAX_BINDINGS];
  atomic_int variant_count;
  const eddy_assumptions *widest; /* the latest widening's; for the thread that compiles */
  eddy_profile profile;
  /* The process in which a thread is compiling, or 0. A mutex would stay locked for ever in the
     child of a fork, and could not be waited for with an eye on Ctrl-C. */
  _Atomic pid_t compiling;
  const void *_Atomic compiling_thread;
  bool written[]; /* by parameter; and after those, whether each is scanned */
};

static eddy_status choose_engine(const char *name, bool *out_native) {
  const char *source = name ? "engine" : "EDDY_ENGINE";
  if (!name) name = getenv("EDDY_ENGINE");
  *out_native = !name || !*name || strcmp(name, "native") == 0;
  if (*out_native || strcmp(name, "vm") == 0) return EDDY_OK;
  return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE, "%s is '%s', and must be 'native' or 'vm'",
                   source, name);
}

static eddy_status find_written(eddy_module *module, bool *out_written) {
  eddy_status status;
  EDDY_PROTECT(status, (eddy_find_parameter_uses(module, out_written,
                                                 out_written + module->body->argument_count),
                        EDDY_OK));
  eddy_arena_deinit(&module->scratch);
  return status;
}

eddy_status eddy_executable_create(eddy_module *module, const char *engine,
                                   eddy_executable **out_executable) {
  *out_executable = NULL;
  bool native;
  EDDY_TRY(choose_engine(engine, &native));
  int count = module->body->argument_count;
  eddy_executable *executable = eddy_malloc(sizeof *executable + 2 * (size_t)count * sizeof(bool));
  if (!executable) return eddy_no_memory();
  *executable = (eddy_executable){.module = module,
                                  .native = native,
                                  .compares = eddy_block_has_op(module->body, EDDY_OP_SAME)};
  eddy_status status = find_written(module, executable->written);
  if (status) {
    eddy_free(executable);
    return status;
  }
  executable->minds_overlap = executable->compares || memchr(executable->written, true, count);
  eddy_profile_init(&executable->profile, module);
  *out_executable = executable;
  return EDDY_OK;
}

void eddy_executable_destroy(eddy_executable *executable) {
  if (!executable) return;
  for (int i = 0; i < executable->variant_count; i++) eddy_variant_destroy(executable->variants[i]);
  eddy_free(executable);
}

const bool *eddy_executable_written(const eddy_executable *executable) {
  return executable->written;
}

const bool *eddy_executable_scanned(const eddy_executable *executable) {
  return executable->written + executable->module->body->argument_count;
}

int eddy_executable_compilations(const eddy_executable *executable) {
  return executable->variant_count;
}

static bool may_share(eddy_type a, const eddy_slot *x, eddy_type b, const eddy_slot *y) {
  if (eddy_is_list(a) && eddy_is_list(b) && x->list == y->list) return true;
  if (a.kind != EDDY_ARRAY || b.kind != EDDY_ARRAY) return false;
  /* A list's arrays are not looked at. Empty arrays overlap nothing, yet two may be the same. */
  return eddy_is_list(a) || eddy_is_list(b) || x->array.data == y->array.data ||
         eddy_arrays_overlap(&x->array, &y->array);
}

/* Only overlap that the program could notice counts. */
static bool arguments_overlap(const eddy_executable *executable, const eddy_slot *arguments) {
  if (!executable->minds_overlap) return false;
  const eddy_block *body = executable->module->body;
  for (int i = 0; i < body->argument_count; i++) {
    if (!executable->written[i] && !executable->compares) continue;
    for (int j = 0; j < body->argument_count; j++)
      if (j != i && may_share(body->arguments[i]->type, &arguments[i], body->arguments[j]->type,
                              &arguments[j]))
        return true;
  }
  return false;
}

/* A fused loop would read elements that it has already replaced. */
static bool stores_to_self_overlap(const eddy_executable *executable, const eddy_slot *arguments) {
  const eddy_block *body = executable->module->body;
  for (int i = 0; executable->minds_overlap && i < body->argument_count; i++)
    if (executable->written[i] && eddy_is_array(body->arguments[i]->type) &&
        !arguments[i].array.read_only && eddy_array_overlaps_itself(&arguments[i].array))
      return true;
  return false;
}

/* The variant that assumes the most, of those that fit. */
static const eddy_variant *best_fit(const eddy_executable *executable, const eddy_slot *arguments) {
  if (stores_to_self_overlap(executable, arguments)) return NULL;
  bool overlap = arguments_overlap(executable, arguments);
  const eddy_variant *best = NULL;
  for (int i = 0, count = executable->variant_count; i < count; i++) {
    const eddy_assumptions *each = &executable->variants[i]->assumptions;
    if ((best && each->strength <= best->assumptions.strength) ||
        !eddy_assumptions_hold(each, arguments, overlap))
      continue;
    best = executable->variants[i];
    if (each->is_full) break;
  }
  return best;
}

/* Bytecode gains little from sizes. */
static bool could_be_faster(const eddy_variant *variant) {
  return !variant->assumptions.is_full && !variant->bytecode;
}

static eddy_derivation due_for(eddy_executable *executable, const eddy_variant *variant,
                               const eddy_slot *arguments) {
  if (!could_be_faster(variant)) return EDDY_WIDEN;
  return eddy_profile_due(&executable->profile, &variant->assumptions, arguments);
}

const eddy_variant *eddy_executable_find(eddy_executable *executable, const eddy_slot *arguments) {
  const eddy_variant *variant = best_fit(executable, arguments);
  return variant && due_for(executable, variant, arguments) == EDDY_WIDEN ? variant : NULL;
}

void eddy_executable_count(eddy_executable *executable, const eddy_variant *variant,
                           const eddy_run *run, const eddy_slot *arguments) {
  if (could_be_faster(variant))
    eddy_profile_count(&executable->profile, &variant->assumptions, arguments, run->work);
}

static bool take_turn(eddy_executable *executable) {
  pid_t self = getpid();
  return atomic_exchange(&executable->compiling, self) != self;
}

static const eddy_variant *publish(eddy_executable *executable, eddy_variant *variant) {
  executable->variants[executable->variant_count] = variant;
  executable->variant_count++;
  return variant;
}

/* The call can do without a binding, so only an interruption fails it. */
static eddy_status add_binding(eddy_executable *executable, eddy_run *run,
                               const eddy_occasion *occasion, const eddy_variant **out_variant) {
  eddy_variant *made;
  eddy_status status = eddy_variant_create(executable->module, run, occasion, true, &made);
  if (status && (status->code == EDDY_CANCELLED || status->code == EDDY_HOST_RAISED)) return status;
  eddy_profile_settle(&executable->profile, occasion);
  if (status)
    eddy_status_destroy(status);
  else if (made->bytecode)
    eddy_variant_destroy(made);
  else
    *out_variant = publish(executable, made);
  return EDDY_OK;
}

static eddy_status find_or_add(eddy_executable *executable, eddy_run *run,
                               const eddy_slot *arguments, const eddy_variant **out_variant) {
  eddy_occasion occasion = {executable->widest, EDDY_WIDEN, arguments,
                            arguments_overlap(executable, arguments)};
  if ((*out_variant = best_fit(executable, arguments))) {
    occasion.earlier = &(*out_variant)->assumptions;
    occasion.derivation = due_for(executable, *out_variant, arguments);
    if (occasion.derivation == EDDY_WIDEN) return EDDY_OK;
    return add_binding(executable, run, &occasion, out_variant);
  }
  eddy_variant *made;
  EDDY_TRY(eddy_variant_create(executable->module, run, &occasion, executable->native, &made));
  executable->widest = &made->assumptions;
  *out_variant = publish(executable, made);
  return EDDY_OK;
}

eddy_status eddy_executable_prepare(eddy_executable *executable, eddy_run *run,
                                    const eddy_slot *arguments, const eddy_variant **out_variant) {
  while (!(*out_variant = eddy_executable_find(executable, arguments))) {
    if (stores_to_self_overlap(executable, arguments))
      return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE,
                       "the program stores into an argument whose own elements overlap, so pass a "
                       "copy");
    if (take_turn(executable)) {
      executable->compiling_thread = run->thread;
      eddy_status status = find_or_add(executable, run, arguments, out_variant);
      executable->compiling_thread = NULL;
      executable->compiling = 0;
      return status;
    }
    if ((*out_variant = best_fit(executable, arguments))) break; /* slower, but ready */
    if (executable->compiling_thread == run->thread)             /* it would wait for itself */
      return eddy_fail(EDDY_VALUE_ERROR, EDDY_NOWHERE,
                       "a signal handler or callback called the program that is being compiled; "
                       "call it once beforehand");
    EDDY_TRY(eddy_run_poll(run));
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
  }
  return EDDY_OK;
}

eddy_status eddy_executable_run(eddy_executable *executable, eddy_run *run,
                                const eddy_slot *arguments, eddy_slot *results) {
  static atomic_flag warned = ATOMIC_FLAG_INIT;
  const eddy_variant *variant;
  EDDY_TRY(eddy_executable_prepare(executable, run, arguments, &variant));
  if (variant->warning && !atomic_flag_test_and_set(&warned))
    fprintf(stderr, "warning: %s\n", variant->warning);
  EDDY_TRY(eddy_variant_run(variant, run, arguments, results));
  eddy_executable_count(executable, variant, run, arguments);
  return EDDY_OK;
}
