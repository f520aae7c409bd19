/* Finds the compiler, and plans its runs: one for each translation unit, and a link. */
#define _GNU_SOURCE
#include "native/compiler.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "native/cpu.h"
#include "native/jobs.h"

/* These follow the words of $CC, and undo any there that would change a result or a layout. */
static const char exact_flags[] =
#ifdef __x86_64__
    "-mfpmath=sse "
#endif
    "-fno-fast-math -fno-single-precision-constant "
    "-ffp-contract=off -fno-short-enums -fno-pack-struct";

static const char code_flags[] = "-O2 -fopenmp-simd -fno-math-errno -fno-trapping-math -fwrapv "
                                 "-fno-strict-aliasing -fPIC -pipe -w "
                                 "-Werror=implicit-function-declaration";

/* Unrolling 9 to 16 trips takes a third of GCC's time over a long program. No pragma sets this. */
static const char long_flags[] = "--param max-completely-peel-times=8";

/* Generated code has no constructors, and reading the C library's symbols is most of a link. */
#if defined(__linux__) && defined(__GLIBC__)
static const char link_flags[] = "-shared -nostdlib -lm -lgcc";
#else
static const char link_flags[] = "-shared -lm";
#endif

static bool is_program(const char *path) {
  struct stat file;
  return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

static const char *find_program(eddy_arena *arena, const char *name) {
  if (strchr(name, '/')) return is_program(name) ? name : NULL;
  const char *folders = getenv("PATH");
  for (folders = folders ? folders : "/usr/bin:/bin"; *folders; folders += strspn(folders, ":")) {
    int size = (int)strcspn(folders, ":");
    const char *path = eddy_arena_printf(arena, "%.*s/%s", size, folders, name);
    if (size && is_program(path)) return path;
    folders += size;
  }
  return NULL;
}

static void add_words(eddy_arena *arena, eddy_compiler *compiler, const char *text) {
  static const char blanks[] = " \t\n";
  for (size_t size; *(text += strspn(text, blanks)); text += size) {
    size = strcspn(text, blanks);
    EDDY_PUSH(arena, compiler->words, compiler->word_count, eddy_arena_copy(arena, text, size));
  }
}

static eddy_status choose_program(eddy_arena *arena, eddy_compiler *compiler) {
  const char *chosen = getenv("CC");
  if (chosen && strchr(chosen, '/') && is_program(chosen)) /* a path may hold spaces */
    EDDY_PUSH(arena, compiler->words, compiler->word_count, eddy_arena_printf(arena, "%s", chosen));
  else if (chosen)
    add_words(arena, compiler, chosen);
  if (compiler->word_count) {
    if ((compiler->words[0] = find_program(arena, compiler->words[0]))) return EDDY_OK;
    return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                     "no C compiler was found at CC=%s; correct or unset CC", chosen);
  }
  static const char *const usual[] = {"cc", "gcc", "clang"};
  for (size_t i = 0; i < sizeof usual / sizeof usual[0]; i++) {
    const char *path = find_program(arena, usual[i]);
    if (!path) continue;
    EDDY_PUSH(arena, compiler->words, compiler->word_count, path);
    break;
  }
  return EDDY_OK;
}

static bool names_a_cpu(const eddy_compiler *compiler) {
  for (int i = 0; i < compiler->word_count; i++) {
    const char *word = compiler->words[i];
    if (strstr(word, "-march=") == word || strstr(word, "-mcpu=") == word) return true;
  }
  return false;
}

/* An upgrade changes a file's size or time. Any word may name a program, as in "ccache gcc". */
static eddy_digest identify(eddy_arena *arena, const eddy_compiler *compiler) {
  eddy_sha256 hash;
  eddy_sha256_init(&hash);
  eddy_sha256_add(&hash, long_flags, sizeof long_flags);
  eddy_sha256_add(&hash, link_flags, sizeof link_flags);
  for (int i = 0; i < compiler->word_count; i++) {
    const char *word = compiler->words[i];
    eddy_sha256_add(&hash, word, strlen(word) + 1);
    const char *path = word[0] == '-' ? NULL : find_program(arena, word);
    struct stat file;
    if (path && stat(path, &file) == 0)
      eddy_sha256_add(&hash, (int64_t[]){file.st_size, file.st_mtime}, 2 * sizeof(int64_t));
  }
  return eddy_sha256_finish(&hash);
}

eddy_status eddy_compiler_find(eddy_arena *arena, eddy_compiler *out_compiler) {
  *out_compiler = (eddy_compiler){0};
  EDDY_TRY(choose_program(arena, out_compiler));
  if (!out_compiler->word_count) return EDDY_OK;
  if (!names_a_cpu(out_compiler)) add_words(arena, out_compiler, eddy_cpu_flags());
  add_words(arena, out_compiler, exact_flags);
  add_words(arena, out_compiler, code_flags);
  out_compiler->identity = identify(arena, out_compiler);
  return EDDY_OK;
}

/* ---- Building ---- */

typedef struct {
  eddy_job *compiles, link; /* code that is whole is compiled by the job that links it */
  const char **objects;
  int count;
} build_plan;

static eddy_job job_for(eddy_arena *arena, const eddy_compiler *compiler,
                        const char *const *objects, int count, const char *flags,
                        const char *output) {
  eddy_compiler job = {0};
  for (int i = 0; i < compiler->word_count + count; i++)
    EDDY_PUSH(arena, job.words, job.word_count,
              i < compiler->word_count ? compiler->words[i] : objects[i - compiler->word_count]);
  add_words(arena, &job, flags);
  const char *ending[] = {"-o", output, NULL};
  for (int i = 0; i < 3; i++) EDDY_PUSH(arena, job.words, job.word_count, ending[i]);
  return (eddy_job){job.words, NULL};
}

static eddy_status plan_build(eddy_arena *arena, const eddy_compiler *compiler,
                              const eddy_code *code, const char *path, build_plan *out_plan) {
  build_plan plan = {.count = code->unit_count};
  plan.compiles = EDDY_NEW(arena, eddy_job, plan.count);
  plan.objects = EDDY_NEW(arena, const char *, plan.count);
  const char *source = eddy_arena_printf(arena, "%s -x c -", code->is_long ? long_flags : "");
  const char *apart = eddy_arena_printf(arena, "-c %s", source);
  for (int i = 0; i < plan.count; i++) {
    plan.objects[i] = eddy_arena_printf(arena, "%s.%d.o", path, i);
    plan.compiles[i] = job_for(arena, compiler, NULL, 0, apart, plan.objects[i]);
    plan.compiles[i].input = &code->units[i];
  }
  const char *flags = eddy_arena_printf(arena, "%s %s", plan.count ? "" : source, link_flags);
  plan.link = job_for(arena, compiler, plan.objects, plan.count, flags, path);
  plan.link.input = plan.count ? NULL : &code->whole;
  *out_plan = plan;
  return EDDY_OK;
}

static eddy_status carry_out(const build_plan *plan, eddy_run *run, const char *path) {
  eddy_status status =
      plan->count ? eddy_run_jobs(plan->compiles, plan->count, run, path) : EDDY_OK;
  if (!status) status = eddy_run_jobs(&plan->link, 1, run, path);
  for (int i = 0; i < plan->count; i++) unlink(plan->objects[i]);
  return status;
}

eddy_status eddy_compiler_build(const eddy_compiler *compiler, eddy_run *run, const eddy_code *code,
                                const char *path) {
  eddy_arena arena = {0};
  build_plan plan;
  eddy_status status;
  EDDY_PROTECT(status, plan_build(&arena, compiler, code, path, &plan));
  if (!status) status = carry_out(&plan, run, path);
  eddy_arena_deinit(&arena);
  return status;
}
