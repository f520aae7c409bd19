/* IR text and .eddy files: round trips, damage, limits, a lack of memory, and saves that fail. */
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "formats/encoding.h"
#include "formats/file.h"
#include "formats/parse.h"
#include "ir/text.h"
#include "numerics.h"

static eddy_arena arena;

static void expect_success(eddy_status status) { EXPECT(!status, "%s", status->message); }

static eddy_module *parsed(const char *text) {
  eddy_module *module;
  expect_success(eddy_parse(text, strlen(text), &module));
  return module;
}

static eddy_text text_of(const eddy_module *module) {
  eddy_text text = {.arena = &arena};
  expect_success(eddy_print(module, EDDY_TEXT_EXACT, &text));
  return text;
}

static eddy_text bytes_of(const eddy_module *module) {
  void *bytes;
  eddy_text file = {.arena = &arena};
  expect_success(eddy_module_to_bytes(module, &bytes, &file.size));
  file.data = eddy_arena_copy(&arena, bytes, file.size);
  eddy_free(bytes);
  return file;
}

static eddy_text contents_of(const char *path) {
  void *bytes;
  eddy_text file = {.arena = &arena};
  expect_success(eddy_read_file(path, NULL, &bytes, &file.size));
  file.data = eddy_arena_copy(&arena, bytes, file.size);
  eddy_free(bytes);
  return file;
}

static bool same_bytes(eddy_text a, eddy_text b) {
  return a.size == b.size && !memcmp(a.data, b.data, a.size);
}

/* Gives the text as eddy prints it. */
static const char *check_round_trip(const char *source) {
  eddy_module *first = parsed(source), *second = parsed(text_of(first).data), *third;
  eddy_text file = bytes_of(second), text = text_of(first);
  expect_success(eddy_module_from_bytes(file.data, file.size, &third));
  EXPECT(same_bytes(text, text_of(third)), "%s\n%s", text.data, text_of(third).data);
  EXPECT(same_bytes(file, bytes_of(third)), "%s", text.data);
  eddy_module_destroy(first);
  eddy_module_destroy(second);
  eddy_module_destroy(third);
  return text.data;
}

static void expect_bad_text(const char *text, const char *words) {
  eddy_module *module;
  expect_failure(eddy_parse(text, strlen(text), &module), EDDY_BAD_FORMAT, words);
  EXPECT(!module, "%s", text);
}

static void expect_bad_file(const char *bytes, size_t size, const char *words) {
  eddy_module *module;
  expect_failure(eddy_module_from_bytes(bytes, size, &module), EDDY_BAD_FORMAT, words);
  EXPECT(!module, "%s", words);
}

/* Frees the module or the refusal. */
static void settle(eddy_status status, eddy_module *module, eddy_error allowed) {
  EXPECT(status ? status->code == allowed && !module : !!module, "%s", status->message);
  if (module) eddy_module_destroy(module);
  eddy_status_destroy(status);
}

static void check_damage(eddy_text file) {
  enum { MAGIC_END = 8, VERSION_END = 12 };
  for (size_t size = 0; size < file.size; size++) expect_bad_file(file.data, size, "cut short");
  expect_bad_file(file.data, file.size + 1, "1 bytes follow its end");
  for (size_t at = 0; at < file.size; at++) {
    char *bytes = eddy_arena_copy(&arena, file.data, file.size);
    bytes[at] ^= (char)(2 << at % 7);
    expect_bad_file(bytes, file.size,
                    at < MAGIC_END     ? "not an eddy file"
                    : at < VERSION_END ? "needs a newer eddy"
                                       : "changed or damaged");
    eddy_module *module;
    eddy_file_seal(bytes, file.size);
    eddy_status status = eddy_module_from_bytes(bytes, file.size, &module);
    settle(status, module, EDDY_BAD_FORMAT);
  }
}

static void check_without_memory(eddy_text source, eddy_text file) {
  for (long count = 0, left = -1; left < 0; count++) {
    eddy_module *module;
    eddy_fail_allocation_after(count);
    eddy_status status = eddy_parse(source.data, source.size, &module);
    settle(status, module, EDDY_NO_MEMORY);
    status = eddy_module_from_bytes(file.data, file.size, &module);
    settle(status, module, EDDY_NO_MEMORY);
    left = eddy_fail_allocation_after(-1);
  }
}

static void test_samples(void) {
  glob_t paths;
  EXPECT(!glob("tests/saved/*.ir", 0, NULL, &paths), "samples, from the root of the repository");
  for (size_t i = 0; i < paths.gl_pathc; i++) {
    eddy_text source = contents_of(paths.gl_pathv[i]);
    check_round_trip(source.data);
    eddy_module *module = parsed(source.data);
    check_damage(bytes_of(module));
    check_without_memory(source, bytes_of(module));
    eddy_module_destroy(module);
    for (size_t size = 0; size + 1 < source.size; size++)
      expect_failure(eddy_parse(source.data, size, &module), EDDY_BAD_FORMAT, "IR line");
  }
  globfree(&paths);
}

/* Every bit pattern comes back, those of NaNs too. */
static void test_floats(void) {
  for (int trial = 0; trial < 400; trial++) {
    uint64_t bits = random_bits() >> (trial % 4 == 1 ? trial % 64 : 0);
    if (trial % 4 == 2) bits |= 0x7ff000007f800000;
    eddy_text source = {.arena = &arena};
    eddy_text_printf(&source, "program(%%w: %s {bytes ",
                     trial & 4 ? "f64[?] = data[1]" : "f32[?] = data[2]");
    for (int i = 0; i < 8; i++) eddy_text_printf(&source, "%02x", (unsigned)(bits >> 8 * i & 255));
    eddy_text_printf(&source, "}) {}");
    eddy_module *module = parsed(check_round_trip(source.data));
    EXPECT(!memcmp(module->captures[0].value.array.data, &bits, 8), "%s", source.data);
    eddy_module_destroy(module);
  }
}

static void test_strings(void) {
  eddy_text all = {.arena = &arena};
  for (int byte = 1; byte < 256; byte++) eddy_text_printf(&all, "\\x%02x", byte);
  eddy_module *module = parsed(check_round_trip(eddy_arena_printf(
      &arena, "program(%%0 \"%s\": int) {\n interface \"%s\"\n print \"a\\x00b\" @ \"%s\":-1\n}",
      all.data, all.data, all.data)));
  for (int byte = 1; byte < 256; byte++)
    EXPECT(module->interface[byte - 1] == (char)byte, "byte %d", byte);
  EXPECT(!strcmp(module->interface, module->body->arguments[0]->name), "the name");
  EXPECT(!strcmp(module->interface, module->body->first->loc.file), "the file");
  EXPECT(module->body->first->text_size == 3, "the zero byte");
  eddy_module_destroy(module);
}

static void test_mistakes(void) {
  static const char *const cases[][2] = {
      {"", "IR line 1: expected \"program\""},
      {"program() {\n%a = plus 1, 2\n}", "IR line 2: expected an operation, but found \"plus\""},
      {"program() {\n\nreturn %a\n}", "IR line 3: \"%a\" is not defined"},
      {"program(%a: int, %a: int) {}", "defined twice"},
      {"program() {\n%a = add 1, 2.0\n}", "IR line 2"},
      {"program() {\n%a: f32 = add 1, 2\n}", "not f32"},
      {"program() {\nadd 1, 2\n}", "gives 1 values, but 0 are named"},
      {"program() {\nswitch true {\n%a = add 1, 2\n} default {}\nreturn %a\n}",
       "outside its block"},
      {"program() {\nreturn i8(128)\n}", "a value of dtype int8"},
      {"program(%w: f32[?] = data[2] {1.0}) {}", "do not fit the type and the shape"},
      {"program(%w: b8[?] = data[1] {bytes 02}) {}", "do not fit the type and the shape"},
      {"program(%w: f32[?] = data[20] {...}) {}", "leaves out an array's elements"},
      {"program(%n: int = 0 update 0) { return 1.0 }", "not updated by a result of its type"},
      {"program(%n: int = 0, %x: int) {}", "must come last"},
      {"program() { print \"open\n}", "no closing quote"},
      {"program() {}\nprogram() {}", "IR line 2: expected the end of the text"},
  };
  for (int i = 0; i < COUNT(cases); i++) expect_bad_text(cases[i][0], cases[i][1]);
}

#define IDENTITY "%f = function do (%g: int, %k: int) {\nyield %k\n}\n"
#define CATCH "%a, %b, %c = catch[1] \"IndexError\"\n"

static void test_malformed_control(void) {
  static const char *const cases[][2] = {
      {"try {} handler {}", "a handler that starts with a catch"},
      {"try {} handler {\nprint \"x\"\n" CATCH "}", "a handler that starts with a catch"},
      {"try {} handler {\n" CATCH "%d, %e, %h = catch[1] \"x\"\n}", "to start a handler"},
      {"try {\n" CATCH "} handler {\n%d, %e, %h = catch[1] \"x\"\n}", "to start a handler"},
      {CATCH, "to start a handler"},
      {"switch true {} default {\n" CATCH "}", "to start a handler"},
      {"try {} handler {\n%a, %b, %c = catch[1]\n}", "the names of classes"},
      {"try {} handler {\n%a, %b, %c = catch[7] \"x\"\n}", "a known mode"},
      {"try {} handler {\n%a, %b, %c = catch \"x\"\n}", "another number of attributes"},
      {"try {}", "expected \"handler\""},
      {"%r = try {\nyield 1\n} handler {\n" CATCH "yield 1.0\n}", "the same types"},
      {"%r = try {\nyield 1\n} handler {\n" CATCH "}", "yield its results"},
      {"%r = try {\n%v = add %n, 1\nyield %v\n} handler {\n" CATCH "yield %v\n}", "its block"},
      {"raise %n, %n", "cannot take this as operand 0"},
      {"raise %x, %x", "vectors of bytes"},
      {"%f = function do () {}", "expected a name"},
      {"%f = function do (%g: float) {}", "takes an int first"},
      {"function do (%g: int) {}", "gives 1 values"},
      {"call %n", "a function"},
      {"call 0", "a function"},
      {"call", "needs more operands"},
      {IDENTITY "%h = add %f, 0\n%r: int = call %h, 1", "a function"},
      {IDENTITY "%r: int = call %f", "the arguments and results"},
      {IDENTITY "%r: int = call %f, 1.0", "the arguments and results"},
      {IDENTITY "%r: float = call %f, 1", "the arguments and results"},
      {IDENTITY "call %f, 1", "the arguments and results"},
      {IDENTITY "%r = call %f, 1", "results with types"},
      {"%f = function do (%g: int, %k: int) {\ncall %k, 1\n}", "a function"},
      {"%f = function do (%g: int) {\ncall %g, 1\n}", "the arguments and results"},
      {"%f = function do (%g: int) {\ncall %f\n}", "not defined"},
      {"while 2, true do (%i: int) {\ncall %i\nyield true\n}", "a function"},
  };
  for (int i = 0; i < COUNT(cases); i++)
    expect_bad_text(
        eddy_arena_printf(&arena, "program(%%n: int, %%x: f64[?]) {\n%s\n}", cases[i][0]),
        cases[i][1]);
}

static const char *repeated(const char *text, int count) {
  eddy_text all = {.arena = &arena};
  for (int i = 0; i < count; i++) eddy_text_printf(&all, "%s", text);
  return all.data;
}

static const char *nested_blocks(int depth) {
  return eddy_arena_printf(&arena, "program(%%c: bool) {\n%s%s}", repeated("switch %c {\n", depth),
                           repeated("} default {}\n", depth));
}

static const char *nested_lists(int depth) {
  return eddy_arena_printf(&arena, "program(%%x: %sint%s) {}", repeated("list<", depth),
                           repeated(">", depth));
}

static const char *axes(int rank) {
  return eddy_arena_printf(&arena, "program(%%x: f32[%s?]) {}", repeated("?, ", rank - 1));
}

static void test_limits(void) {
  enum { FAR_PAST = 100000 };
  static const struct {
    const char *(*text)(int);
    int most;
    const char *refusal;
  } limits[] = {{nested_blocks, EDDY_MAX_NESTING, "blocks nest at most 512 deep"},
                {nested_lists, EDDY_MAX_LIST_DEPTH, "lists nest at most 16 deep"},
                {axes, EDDY_MAX_RANK, "at most 16 axes"}};
  for (int i = 0; i < COUNT(limits); i++) {
    check_round_trip(limits[i].text(limits[i].most));
    expect_bad_text(limits[i].text(limits[i].most + 1), limits[i].refusal);
    expect_bad_text(limits[i].text(FAR_PAST), limits[i].refusal);
  }

  /* A file that opens the same switch again and again. */
  eddy_module *module = parsed(nested_blocks(3));
  eddy_text small = bytes_of(module), file = {.arena = &arena};
  enum { SWITCH_BYTES = 7 };
  size_t second = EDDY_HEADER_BYTES;
  while (memcmp(small.data + second, "switch", strlen("switch")) != 0) second++;
  second += strlen("switch") + SWITCH_BYTES - 1;
  eddy_text_append(&file, small.data, second);
  for (int i = 0; i < FAR_PAST; i++) eddy_text_append(&file, small.data + second, SWITCH_BYTES);
  eddy_file_seal(file.data, file.size);
  expect_bad_file(file.data, file.size, "blocks nest too deep");
  eddy_module_destroy(module);
}

static void test_newer_operation(void) {
  eddy_module *module = parsed("program(%x: f64) { %y = tanh %x }");
  eddy_text file = bytes_of(module);
  char *name = file.data + EDDY_HEADER_BYTES;
  while (memcmp(name, "tanh", 4) != 0) name++;
  name[0] = 'x';
  eddy_file_seal(file.data, file.size);
  expect_bad_file(file.data, file.size, "needs a newer eddy: it uses the operation \"xanh\"");
  eddy_module_destroy(module);
}

/* Saves in a process that may write only half of the file: that fails, or kills the process. */
static int save_with_little_room(const eddy_module *module, const char *path, bool killed) {
  rlim_t room = bytes_of(module).size / 2;
  pid_t child = fork();
  if (!child) {
    signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, room});
    eddy_status status = eddy_module_save(module, path);
    _exit(status && status->code == EDDY_SYSTEM_ERROR && strstr(status->message, path) ? 0 : 1);
  }
  int outcome = -1;
  waitpid(child, &outcome, 0);
  return outcome;
}

static size_t remove_temporaries(const char *folder) {
  glob_t paths = {0};
  glob(eddy_arena_printf(&arena, "%s/.*.tmp", folder), 0, NULL, &paths);
  size_t count = paths.gl_pathc;
  for (size_t i = 0; i < count; i++) remove(paths.gl_pathv[i]);
  globfree(&paths);
  return count;
}

static void test_failed_saves(void) {
  char folder[] = "/tmp/eddy-test-XXXXXX";
  EXPECT(mkdtemp(folder), "a folder");
  const char *path = eddy_arena_printf(&arena, "%s/f.eddy", folder);
  eddy_module *old = parsed(nested_blocks(1)), *new = parsed(nested_blocks(100));
  expect_success(eddy_module_save(old, path));

  EXPECT(save_with_little_room(new, path, false) == 0, "a failure that names the path");
  EXPECT(same_bytes(contents_of(path), bytes_of(old)) && !remove_temporaries(folder), "no change");
  int outcome = save_with_little_room(new, path, true);
  EXPECT(WIFSIGNALED(outcome) && remove_temporaries(folder) == 1, "a kill in mid-write");
  EXPECT(same_bytes(contents_of(path), bytes_of(old)), "the old file");
  expect_failure(eddy_module_save(new, folder), EDDY_SYSTEM_ERROR, folder);

  expect_success(eddy_module_save(new, path));
  EXPECT(same_bytes(contents_of(path), bytes_of(new)), "the new file");
  EXPECT(!remove(path) && !remove(folder), "nothing else in the folder");
  eddy_module_destroy(old);
  eddy_module_destroy(new);
}

int main(void) {
  test_samples();
  test_floats();
  test_strings();
  test_mistakes();
  test_malformed_control();
  test_limits();
  test_newer_operation();
  test_failed_saves();
  eddy_arena_deinit(&arena);
  return 0;
}
