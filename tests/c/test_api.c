/* The public C API, used as a caller would use it. */
#include <fenv.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "eddy.h"
#include "numerics.h"

static void expect_none(eddy_fault *fault) {
  EXPECT(!fault, "%s: %s", fault->kind, fault->message);
}

static void expect_fault(eddy_fault *fault, const char *kind, const char *words) {
  EXPECT(fault, "%s", words);
  EXPECT(!strcmp(fault->kind, kind) && strstr(fault->message, words), "%s, not %s: %s", words,
         fault->kind, fault->message);
  eddy_fault_free(fault);
}

static eddy_program *from_text(const char *text) {
  eddy_program *program;
  expect_none(eddy_program_from_text(text, strlen(text), &program));
  return program;
}

static eddy_program *load(const char *path) {
  eddy_program *program;
  expect_none(eddy_program_load(path, &program));
  return program;
}

static eddy_results *run(eddy_program *program, const eddy_tensor *arguments, int count) {
  eddy_results *results;
  expect_none(eddy_program_run(program, arguments, count, NULL, &results));
  return results;
}

#define ELEMENTS(type, ...) (int64_t)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define VECTOR(id, type, ...)                                                                      \
  ((eddy_tensor){EDDY_DTYPE_##id, 1, (type[]){__VA_ARGS__},                                        \
                 .shape = (int64_t[]){ELEMENTS(type, __VA_ARGS__)}})
#define SCALAR(id, type, value) ((eddy_tensor){EDDY_DTYPE_##id, .data = (type[]){value}})

static void expect_equal(eddy_tensor found, eddy_tensor wanted) {
  EXPECT(found.dtype == wanted.dtype && found.rank == wanted.rank && !found.items, "the type");
  int64_t count = wanted.rank ? wanted.shape[0] : 1;
  EXPECT(!wanted.rank || found.shape[0] == count, "%lld elements", (long long)count);
  EXPECT(!memcmp(found.data, wanted.data, count * eddy_dtypes[wanted.dtype].size), "the elements");
}

static void test_complex_and_half(void) {
  eddy_program *program = from_text("program(%z: c128[?], %w: complex, %h: f16[?]) {\n"
                                    "  %product = multiply %z, %w\n"
                                    "  store %z, %product\n"
                                    "  %turned = multiply %w, complex(0.0, 1.0)\n"
                                    "  %twice = add %h, %h\n"
                                    "  return %turned, %twice\n}");
  _Alignas(16) double memory[] = {0, 1, 2, 3, 4}; /* the array is aligned only as its parts are */
  eddy_tensor arguments[] = {{EDDY_DTYPE_COMPLEX128, 1, memory + 1, .shape = (int64_t[]){2}},
                             {EDDY_DTYPE_COMPLEX128, .data = &(eddy_complex128){0, 2}},
                             VECTOR(FLOAT16, eddy_float16, 0x3c00, 0x7bff)};
  eddy_results *results = run(program, arguments, 3);
  expect_equal(arguments[0], VECTOR(COMPLEX128, eddy_complex128, {-4, 2}, {-8, 6}));
  expect_equal(results->values[0],
               (eddy_tensor){EDDY_DTYPE_COMPLEX128, .data = &(eddy_complex128){-2, 0}});
  expect_equal(results->values[1], VECTOR(FLOAT16, eddy_float16, 0x4000, 0x7c00));
  eddy_results_free(results);
  eddy_program_destroy(program);
}

static void test_signature(void) {
  eddy_program *program = load("tests/saved/stores.eddy");
  const eddy_signature *s = eddy_program_signature(program);
  EXPECT(!strcmp(s->text, "(x: int32[?], at: int64[?]) -> (int64[?], uint8[?], int32[?])"), "%s",
         s->text);
  EXPECT(s->parameter_count == 2 && s->result_count == 3, "the counts");
  EXPECT(!strcmp(s->parameters[1].name, "at") && s->parameters[1].rank == 1, "at");
  EXPECT(s->parameters[0].written && !s->parameters[1].written, "only x is stored to");
  EXPECT(s->results[1].dtype == EDDY_DTYPE_UINT8, "the second result");
  eddy_program_destroy(program);
}

static void test_wrong_arguments(void) {
  eddy_program *program = load("tests/saved/halve.eddy");
  const int64_t *one = (int64_t[]){1};
  char *bytes = (char *)(double[2]){0};
  const struct {
    eddy_tensor x;
    const char *kind, *words;
  } cases[] = {
      {VECTOR(FLOAT32, float, 1), "TypeError", "must be float64 of rank 1, but is float32"},
      {SCALAR(FLOAT64, double, 1), "TypeError", "(x: float64[?], tol: float64) -> float64[?]"},
      {{99, 1, bytes, .shape = one}, "TypeError", "an unknown dtype"},
      {{.items = &(eddy_tensor){0}}, "TypeError", "is a list"},
      {{EDDY_DTYPE_FLOAT64, 1, .data = bytes}, "ValueError", "no shape"},
      {{EDDY_DTYPE_FLOAT64, 1, .shape = one}, "ValueError", "no data"},
      {{EDDY_DTYPE_FLOAT64, 1, bytes + 1, .shape = one}, "ValueError", "not aligned"},
      {{EDDY_DTYPE_FLOAT64, 1, bytes, .shape = (int64_t[]){-1}}, "ValueError", "negative"},
      {{EDDY_DTYPE_FLOAT64, 1, .shape = (int64_t[]){0}}, "ValueError", "zero-size array"},
  };
  eddy_results *results;
  for (int i = 0; i < COUNT(cases); i++) {
    eddy_tensor arguments[] = {cases[i].x, SCALAR(FLOAT64, double, 1)};
    expect_fault(eddy_program_run(program, arguments, 2, NULL, &results), cases[i].kind,
                 cases[i].words);
    EXPECT(!results, "case %d", i);
  }
  expect_fault(eddy_program_run(program, NULL, 0, NULL, &results), "TypeError", "expected 2");
  eddy_program_destroy(program);
  expect_fault(eddy_program_load("tests/saved/halve.ir", &program), "FormatError", "not an eddy");
  expect_fault(eddy_program_load("tests/saved/none.eddy", &program), "OSError", "none.eddy");
}

static void test_strided_store(void) {
  eddy_program *program = load("tests/saved/stores.eddy");
  eddy_tensor all = VECTOR(INT32, int32_t, 3, 0, 2, 0, 1);
  eddy_tensor backwards = {EDDY_DTYPE_INT32, 1, (int32_t *)all.data + 4, (int64_t[]){3},
                           .strides = (int64_t[]){-2}};
  eddy_results_free(run(program, (eddy_tensor[]){backwards, VECTOR(INT64, int64_t, 1)}, 2));
  expect_equal(all, VECTOR(INT32, int32_t, 12, 0, 1, 0, 1));

  eddy_results *results;
  eddy_fault *fault =
      eddy_program_run(program, (eddy_tensor[]){all, VECTOR(INT64, int64_t, 5)}, 2, NULL, &results);
  eddy_program_destroy(program);
  EXPECT(fault && !strcmp(fault->file, "stores.py") && fault->line == 2, "the source line");
  expect_fault(fault, "IndexError", "index 5");
}

static void test_lists(void) {
  eddy_program *program = from_text("program(%rows: list<i8[?]>, %text: f64[?]) {\n"
                                    "%flat = list_join[0, 0] %rows\n"
                                    "%c: i8[2] = data[2] {7, 8}\n"
                                    "return %flat, %rows, %c, %text }");
  eddy_tensor rows[] = {VECTOR(INT8, int8_t, 1, 2), VECTOR(INT8, int8_t, 3)};
  double many[100] = {1};
  eddy_tensor large = {EDDY_DTYPE_FLOAT64, 1, many, .shape = (int64_t[]){COUNT(many)}};
  eddy_results *results = run(program, (eddy_tensor[]){{.length = 2, .items = rows}, large}, 2);
  eddy_program_destroy(program);
  many[0] = 2;
  expect_equal(results->values[0], VECTOR(INT8, int8_t, 1, 2, 3));
  EXPECT(results->values[1].length == 2, "a list");
  expect_equal(results->values[1].items[1], rows[1]);
  expect_equal(results->values[2], VECTOR(INT8, int8_t, 7, 8));
  EXPECT(*(double *)results->values[3].data == 1, "a result is not the argument");
  eddy_results_free(results);
}

/* Each call of the tracker adds {1, -2} to its total. */
static void *track(void *program) {
  for (int i = 0; i < 50; i++) eddy_results_free(run(program, &VECTOR(FLOAT64, double, 2, 1), 1));
  return NULL;
}

static void *halve(void *program) {
  for (int i = 0; i < 50; i++) {
    eddy_tensor arguments[] = {VECTOR(FLOAT64, double, 8, 4), SCALAR(FLOAT64, double, 1)};
    eddy_results *results = run(program, arguments, 2);
    expect_equal(results->values[0], VECTOR(FLOAT64, double, 6, 3, 1.5));
    eddy_results_free(results);
  }
  return NULL;
}

static void on_eight_threads(void *(*work)(void *), eddy_program *program) {
  pthread_t threads[8];
  for (int i = 0; i < COUNT(threads); i++) pthread_create(&threads[i], NULL, work, program);
  for (int i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
}

static void test_threads_and_state(void) {
  eddy_program *program = load("tests/saved/halve.eddy");
  on_eight_threads(halve, program);
  eddy_program_destroy(program);

  program = load("tests/saved/tracker.eddy");
  on_eight_threads(track, program);
  eddy_results *before = run(program, &VECTOR(FLOAT64, double, 2, 1), 1);
  expect_none(eddy_program_reset(program));
  eddy_results *after = run(program, &VECTOR(FLOAT64, double, 2, 1), 1);
  eddy_program_destroy(program);
  expect_equal(before->values[0], VECTOR(FLOAT64, double, 401, -802));
  expect_equal(before->values[1], SCALAR(INT64, int64_t, 401));
  expect_equal(after->values[0], VECTOR(FLOAT64, double, 1, -2));
  expect_equal(after->values[2], SCALAR(INT64, int64_t, 2));
  eddy_results_free(before);
  eddy_results_free(after);
}

static eddy_program *forked;

/* The program's lock is held while this is asked, as it would be by another thread. */
static int fork_and_run(void *done) {
  if ((*(int *)done)++) return 0;
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    eddy_results_free(run(forked, &VECTOR(FLOAT64, double, 2, 1), 1));
    _exit(0);
  }
  int outcome;
  EXPECT(waitpid(child, &outcome, 0) == child && outcome == 0, "the child runs the program");
  return 0;
}

static void test_fork_during_a_call(void) {
  forked = load("tests/saved/tracker.eddy");
  eddy_limits limits = {.cancelled = fork_and_run, .context = &(int){0}};
  eddy_results *results;
  expect_none(eddy_program_run(forked, &VECTOR(FLOAT64, double, 2, 1), 1, &limits, &results));
  eddy_results_free(results);
  eddy_program_destroy(forked);
}

static void test_rounding_mode_of_the_host(void) {
  eddy_program *program = from_text("program(%a: float, %b: float) {\n"
                                    "%x = add %a, %b\n"
                                    "return %x }");
  eddy_tensor arguments[] = {SCALAR(FLOAT64, double, 1), SCALAR(FLOAT64, double, 1e-30)};
  fesetround(FE_UPWARD);
  eddy_results *results = run(program, arguments, 2);
  EXPECT(fegetround() == FE_UPWARD, "the host gets its mode back");
  fesetround(FE_TONEAREST);
  expect_equal(results->values[0], SCALAR(FLOAT64, double, 1));
  eddy_results_free(results);
  eddy_program_destroy(program);
}

static int third_time(void *asked) { return ++*(int *)asked >= 3; }

static void test_limits(void) {
  eddy_program *program = from_text("program(%n: int, %endless: bool) {\n"
                                    "while 9223372036854775807, %endless do (%i: int) {\n"
                                    "yield true }\n"
                                    "%x = iota %n\n"
                                    "return %x }");
  eddy_tensor arguments[] = {SCALAR(INT64, int64_t, 1 << 20), SCALAR(BOOL, uint8_t, 1)};
  eddy_results *results;
  int asked = 0;
  eddy_limits limits = {.cancelled = third_time, .context = &asked};
  expect_fault(eddy_program_run(program, arguments, 2, &limits, &results), "KeyboardInterrupt",
               "cancelled");
  *(uint8_t *)arguments[1].data = 0;
  limits = (eddy_limits){.memory_bytes = 7 << 20};
  expect_fault(eddy_program_run(program, arguments, 2, &limits, &results), "MemoryError", "");
  limits.memory_bytes = 9 << 20;
  expect_none(eddy_program_run(program, arguments, 2, &limits, &results));
  EXPECT(((int64_t *)results->values[0].data)[1000000] == 1000000, "a run after two failures");
  eddy_results_free(results);
  eddy_program_destroy(program);
}

/* Takes x, and gives the steps of 3n + 1 from its weighted sum down to 1. */
static eddy_fault *build_collatz(eddy_program **out_program) {
  eddy_draft *d = eddy_draft_create();
  eddy_term *x = eddy_draft_parameter(d, "x", EDDY_DTYPE_INT8, 1, 0), *one = eddy_draft_int(d, 1);
  eddy_term *weights = eddy_draft_constant(d, &VECTOR(INT8, int8_t, 1, 2));
  eddy_term *start = eddy_draft_reduce(d, "add", eddy_draft_binary(d, "multiply", x, weights));
  eddy_draft_locate(d, "collatz.c", 7);
  eddy_draft_require(d, eddy_draft_binary(d, "greater", start, one), "{} is too small", &start, 1);
  eddy_term *steps = eddy_draft_list(d, EDDY_DTYPE_FLOAT32, 0, 1);
  eddy_draft_declare(d, "n", start);
  eddy_draft_declare(d, "more", eddy_draft_bool(d, 1));
  eddy_draft_while(d, "more");
  eddy_term *n = eddy_draft_get(d, "n");
  eddy_draft_case(d,
                  eddy_draft_binary(d, "equal", eddy_draft_binary(d, "bitwise_and", n, one), one));
  eddy_term *triple = eddy_draft_binary(d, "multiply", n, eddy_draft_int(d, 3));
  eddy_draft_set(d, "n", eddy_draft_binary(d, "add", triple, one));
  eddy_draft_default(d);
  eddy_draft_set(d, "n", eddy_draft_binary(d, "right_shift", n, one));
  eddy_draft_end(d);
  n = eddy_draft_get(d, "n");
  eddy_draft_binary(d, "list_append", steps, eddy_draft_cast(d, n, EDDY_DTYPE_FLOAT32));
  eddy_draft_set(d, "more", eddy_draft_binary(d, "greater", n, one));
  eddy_draft_end(d);
  return eddy_draft_finish(d, &steps, 1, out_program);
}

static void test_draft(void) {
  eddy_program *program;
  expect_none(build_collatz(&program));
  eddy_results *results = run(program, &VECTOR(INT8, int8_t, 1, 1), 1);
  expect_equal(results->values[0], VECTOR(FLOAT32, float, 10, 5, 16, 8, 4, 2, 1));
  eddy_results_free(results);
  eddy_fault *fault = eddy_program_run(program, &VECTOR(INT8, int8_t, 1, -2), 1, NULL, &results);
  EXPECT(fault && fault->line == 7, "the line");
  expect_fault(fault, "ValueError", "-3 is too small");
  eddy_program_destroy(program);
}

static void test_wrong_drafts(void) {
  static const char *const refusals[] = {
      "no operation \"plus\"", "no variable \"y\"",     "not ended",
      "outside the block",     "x must keep its dtype", "outside the block"};
  for (int i = 0; i < COUNT(refusals); i++) {
    eddy_draft *d = eddy_draft_create(), *other = eddy_draft_create();
    eddy_term *x = eddy_draft_parameter(d, "x", EDDY_DTYPE_BOOL, 0, 0);
    eddy_draft_declare(d, "x", x);
    if (i == 0) eddy_draft_binary(d, "plus", x, x);
    if (i == 1) eddy_draft_get(d, "y");
    if (i == 2 || i == 3) eddy_draft_case(d, x);
    if (i == 3) x = eddy_draft_unary(d, "invert", x);
    if (i == 3) eddy_draft_end(d);
    if (i == 4) eddy_draft_set(d, "x", eddy_draft_float(d, 1));
    if (i == 5) x = eddy_draft_int(other, 1);
    eddy_program *program;
    eddy_fault *fault = eddy_draft_finish(d, &x, 1, &program);
    EXPECT(fault && !program && strstr(fault->message, refusals[i]), "%s, not %s", refusals[i],
           fault ? fault->message : "success");
    eddy_fault_free(fault);
    eddy_draft_destroy(other);
  }
}

static eddy_fault *run_twice(eddy_program *program, const eddy_tensor *argument) {
  eddy_fault *fault = NULL;
  for (int i = 0; i < 2 && !fault; i++) {
    eddy_results *results;
    fault = eddy_program_run(program, argument, 1, NULL, &results);
    eddy_results_free(results);
  }
  return fault ? fault : eddy_program_reset(program);
}

static void test_without_memory(void) {
  for (long count = 0, left = -1; left < 0; count++) {
    eddy_program *built = NULL, *loaded = NULL;
    eddy_fail_allocation_after(count);
    eddy_fault *fault = build_collatz(&built);
    if (!fault) fault = run_twice(built, &VECTOR(INT8, int8_t, 7, 10));
    if (!fault) fault = eddy_program_load("tests/saved/tracker.eddy", &loaded);
    if (!fault) fault = run_twice(loaded, &VECTOR(FLOAT64, double, 2, 1));
    left = eddy_fail_allocation_after(-1);
    if (fault) expect_fault(fault, "MemoryError", "");
    EXPECT(!fault || left < 0, "no failure with enough memory");
    eddy_program_destroy(built);
    eddy_program_destroy(loaded);
  }
}

int main(void) {
  test_limits();
  test_threads_and_state();
  test_strided_store();
  setenv("EDDY_ENGINE", "vm", 1);
  test_limits();
  test_threads_and_state();
  test_fork_during_a_call();
  test_rounding_mode_of_the_host();
  test_complex_and_half();
  test_signature();
  test_wrong_arguments();
  test_lists();
  test_draft();
  test_wrong_drafts();
  test_without_memory();
  return 0;
}
