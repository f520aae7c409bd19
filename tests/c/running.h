/* Runs IR text on the VM, and describes what came of it. */
#ifndef EDDY_TESTS_RUNNING_H
#define EDDY_TESTS_RUNNING_H

#include "formats/parse.h"
#include "numerics.h"
#include "runtime/format.h"
#include "vm/vm.h"

enum { MOST_RESULTS = 16, OUTCOME_BYTES = 2048 };

/* The results, separated by "; " and on one line, or else the exception's name and message. */
typedef struct {
  char text[OUTCOME_BYTES];
  size_t peak_bytes;
} outcome;

static inline eddy_status show_results(eddy_run *run, const eddy_block *body, eddy_slot *results,
                                       char *text) {
  char *end = text;
  for (int i = 0; i < body->yield_count; i++) {
    eddy_site site = {.in_count = 1,
                      .in_types = &body->yields[i]->type,
                      .text = i ? "; {}" : "{}",
                      .text_size = i ? 4 : 2};
    eddy_list shown;
    EDDY_TRY(eddy_format(run, &site, (eddy_slot *[]){&results[i]}, &shown));
    for (const char *c = shown.items; *c && end < text + OUTCOME_BYTES - 1; c++)
      if (*c != '\n' && (*c != ' ' || end == text || end[-1] != ' ')) *end++ = *c;
    eddy_buffer_release(run, shown.storage);
    eddy_slot_release(run, body->yields[i]->type, &results[i]);
  }
  *end = 0;
  EXPECT(run->bytes == 0, "%zu bytes are still held after %s", run->bytes, text);
  return EDDY_OK;
}

static inline outcome failure_outcome(eddy_status status) {
  outcome result = {.peak_bytes = 0};
  snprintf(result.text, OUTCOME_BYTES, "%s: %s", eddy_error_name(status->code), status->message);
  eddy_status_destroy(status);
  return result;
}

/* The module takes no arguments. `host` may be NULL. */
static inline outcome run_module(eddy_module *module, const eddy_host *host) {
  eddy_vm_program *program;
  eddy_status status = eddy_vm_compile(module, &program);
  if (status) return failure_outcome(status);
  eddy_run run;
  eddy_run_init(&run, host);
  eddy_slot results[MOST_RESULTS];
  status = eddy_vm_run(program, &run, NULL, results);
  outcome result = {.peak_bytes = run.peak_bytes};
  if (!status) status = show_results(&run, module->body, results, result.text);
  eddy_run_deinit(&run);
  return status ? failure_outcome(status) : result;
}

/* `body` is the statements of a program, with `;` for a new line. */
static inline outcome run_text(const char *body, const eddy_host *host) {
  char text[8192];
  int size = snprintf(text, sizeof text, "program() {\n%s\n}", body);
  for (char *c = text; (c = strchr(c, ';'));) *c = '\n';
  eddy_module *module;
  eddy_status status = eddy_parse(text, (size_t)size, &module);
  if (status) return failure_outcome(status);
  outcome result = run_module(module, host);
  eddy_module_destroy(module);
  return result;
}

/* An expected failure, which has a colon, may leave out the end of its message. */
static inline bool outcome_is(const outcome *found, const char *expected) {
  return strncmp(found->text, expected, strchr(expected, ':') ? strlen(expected) : OUTCOME_BYTES) ==
         0;
}

#endif
