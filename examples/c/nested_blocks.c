/* Builds a loop around a switch, whose case reads and writes variables from two blocks up:

     counter, running, trail = 0, True, []
     while running:
         print("the variable is", 7)
         if running:
             counter += 1
             trail.append(counter)
             running = counter < limit
     return counter, trail

   It runs the program with a limit of 10, and saves it if it is given a path. */
#include <eddy.h>
#include <stdio.h>

static eddy_fault *build(eddy_program **out_program) {
  eddy_draft *d = eddy_draft_create();
  eddy_term *limit = eddy_draft_parameter(d, "limit", EDDY_DTYPE_INT64, 0, 0);
  eddy_term *variable = eddy_draft_int(d, 7);
  eddy_term *trail = eddy_draft_list(d, EDDY_DTYPE_INT64, 0, 1);
  eddy_draft_declare(d, "counter", eddy_draft_int(d, 0));
  eddy_draft_declare(d, "running", eddy_draft_bool(d, 1));

  eddy_draft_while(d, "running");
  {
    eddy_draft_print(d, "the variable is {}", &variable, 1);
    eddy_draft_case(d, eddy_draft_get(d, "running"));
    {
      eddy_term *next =
          eddy_draft_binary(d, "add", eddy_draft_get(d, "counter"), eddy_draft_int(d, 1));
      eddy_draft_set(d, "counter", next);
      eddy_draft_binary(d, "list_append", trail, next);
      eddy_draft_set(d, "running", eddy_draft_binary(d, "less", next, limit));
    }
    eddy_draft_end(d);
  }
  eddy_draft_end(d);

  eddy_term *results[] = {eddy_draft_get(d, "counter"), trail};
  return eddy_draft_finish(d, results, 2, out_program);
}

static eddy_fault *run(eddy_program *program, int64_t limit) {
  eddy_tensor argument = {.dtype = EDDY_DTYPE_INT64, .data = &limit};
  eddy_results *results;
  eddy_fault *fault = eddy_program_run(program, &argument, 1, NULL, &results);
  if (fault) return fault;

  const int64_t *counter = results->values[0].data, *trail = results->values[1].data;
  printf("counted to %lld:", (long long)*counter);
  for (int64_t i = 0; i < results->values[1].shape[0]; i++) printf(" %lld", (long long)trail[i]);
  printf("\n");
  eddy_results_free(results);
  return NULL;
}

int main(int argc, char **argv) {
  eddy_program *program;
  eddy_fault *fault = build(&program);
  if (!fault) fault = run(program, 10);
  if (!fault && argc > 1) fault = eddy_program_save(program, argv[1]);
  eddy_program_destroy(program);
  if (!fault) return 0;
  fprintf(stderr, "%s: %s\n", fault->kind, fault->message);
  eddy_fault_free(fault);
  return 1;
}
