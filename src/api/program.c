/* The public eddy_program: a module, the variants compiled for it, and its state. */
#include "api/program.h"

#include <stdatomic.h>
#include <unistd.h>

#include "api/contract.h"
#include "base/alloc.h"
#include "call/fault.h"
#include "formats/file.h"
#include "formats/parse.h"

const char *eddy_version(void) { return EDDY_VERSION; }

void eddy_fault_free(eddy_fault *fault) { eddy_fault_destroy(fault); }

void eddy_results_free(eddy_results *results) { eddy_results_destroy(results); }

static eddy_port port_of(const char *name, eddy_type type, bool written) {
  return (eddy_port){name, (eddy_element_type)type.dtype, type.rank, type.depth, written};
}

static eddy_signature signature_of(eddy_module *module, const eddy_contract *contract) {
  eddy_port *parameters = EDDY_NEW(&module->arena, eddy_port, contract->argument_count);
  eddy_port *results = EDDY_NEW(&module->arena, eddy_port, contract->result_count);
  for (int i = 0; i < contract->argument_count; i++)
    parameters[i] = port_of(module->body->arguments[i]->name, contract->parameters[i].type,
                            contract->parameters[i].written);
  for (int i = 0; i < contract->result_count; i++)
    results[i] = port_of(NULL, contract->results[i], false);
  return (eddy_signature){contract->argument_count, contract->result_count, parameters, results,
                          contract->text};
}

static eddy_status run_executable(void *executable, eddy_run *run, const eddy_slot *arguments,
                                  eddy_slot *results) {
  return eddy_executable_run(executable, run, arguments, results);
}

static eddy_status prepare(eddy_program *program, const char *engine) {
  eddy_module *module = program->module;
  program->contract = eddy_contract_of(module);
  program->signature = signature_of(module, &program->contract);
  program->keeps_state = eddy_contract_keeps_state(&program->contract);
  eddy_slot *captures = EDDY_NEW(&module->arena, eddy_slot, module->capture_count);
  for (int i = 0; i < module->capture_count; i++) captures[i] = module->captures[i].value;
  EDDY_TRY(eddy_executable_create(module, engine, &program->executable));
  program->callable =
      (eddy_callable){&program->contract, captures, run_executable, program->executable, NULL};
  return eddy_callable_reset(&program->callable);
}

eddy_status eddy_program_take(eddy_module *module, const char *engine, eddy_program **out_program) {
  eddy_program *program = *out_program = eddy_malloc(sizeof *program);
  if (!program) {
    eddy_module_destroy(module);
    return eddy_no_memory();
  }
  *program =
      (eddy_program){.module = module, .turn = PTHREAD_MUTEX_INITIALIZER, .process = getpid()};
  eddy_status status;
  EDDY_PROTECT(status, prepare(*out_program, engine));
  if (status) {
    eddy_program_destroy(*out_program);
    *out_program = NULL;
  }
  return status;
}

static eddy_fault *adopt(eddy_status read, eddy_module *const *module, eddy_program **out_program) {
  *out_program = NULL;
  return eddy_fault_take(read ? read : eddy_program_take(*module, NULL, out_program));
}

eddy_fault *eddy_program_load(const char *path, eddy_program **out_program) {
  eddy_module *module;
  return adopt(eddy_module_load(path, &module), &module, out_program);
}

eddy_fault *eddy_program_from_bytes(const void *bytes, size_t size, eddy_program **out_program) {
  eddy_module *module;
  return adopt(eddy_module_from_bytes(bytes, size, &module), &module, out_program);
}

eddy_fault *eddy_program_from_text(const char *text, size_t size, eddy_program **out_program) {
  eddy_module *module;
  return adopt(eddy_parse(text, size, &module), &module, out_program);
}

void eddy_program_destroy(eddy_program *program) {
  if (!program) return;
  eddy_callable_deinit(&program->callable);
  eddy_executable_destroy(program->executable);
  eddy_module_destroy(program->module);
  pthread_mutex_destroy(&program->turn);
  eddy_free(program);
}

eddy_fault *eddy_program_save(const eddy_program *program, const char *path) {
  return eddy_fault_take(eddy_module_save(program->module, path));
}

const eddy_signature *eddy_program_signature(const eddy_program *program) {
  return &program->signature;
}

/* The child of a fork makes a new mutex, since a thread that it lacks may hold the old one. */
static void take_turn(eddy_program *program) {
  for (pid_t self = getpid(), maker; (maker = program->process) != self;) {
    if (maker == -self || !atomic_compare_exchange_strong(&program->process, &maker, -self))
      continue;
    pthread_mutex_init(&program->turn, NULL);
    program->process = self;
  }
  pthread_mutex_lock(&program->turn);
}

eddy_fault *eddy_program_run(eddy_program *program, const eddy_tensor *arguments,
                             int argument_count, const eddy_limits *limits,
                             eddy_results **out_results) {
  if (program->keeps_state) take_turn(program);
  eddy_status status =
      eddy_call(&program->callable, arguments, argument_count, limits, out_results);
  if (program->keeps_state) pthread_mutex_unlock(&program->turn);
  return eddy_fault_take(status);
}

eddy_fault *eddy_program_reset(eddy_program *program) {
  if (!program->keeps_state) return NULL;
  take_turn(program);
  eddy_status status = eddy_callable_reset(&program->callable);
  pthread_mutex_unlock(&program->turn);
  return eddy_fault_take(status);
}
