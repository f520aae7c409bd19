/* The cache from several threads and processors. tests/engine/test_cache.py has the rest. */
#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "native/cache.h"
#include "native/cpu.h"
#include "numerics.h"

/* These take the place of native/cpu.c. */
static int processor;
int eddy_cpu_vector_bytes(void) { return 16; }
const char *eddy_cpu_flags(void) { return ""; }
void eddy_cpu_identify(eddy_sha256 *hash) { eddy_sha256_add(hash, &processor, sizeof processor); }

static void *load(void *unused) {
  eddy_arena arena = {0};
  eddy_compiler compiler;
  eddy_code code = {.whole.arena = &arena};
  eddy_text_printf(&code.whole, "int answer(void) { return 42; }\n");
  void *library = NULL;
  eddy_status status = eddy_compiler_find(&arena, &compiler);
  eddy_run run;
  eddy_run_init(&run, NULL);
  if (!status) status = eddy_cache_load(&compiler, &run, &code, &library);
  EXPECT(!status, "%s", status->message);
  EXPECT(((int (*)(void))dlsym(library, "answer"))() == 42, "the code runs");
  eddy_arena_deinit(&arena);
  return unused;
}

static int count_entries(const char *folder, bool remove) {
  DIR *listing = opendir(folder);
  EXPECT(listing, "%s", folder);
  int count = 0;
  for (struct dirent *item; (item = readdir(listing));) {
    count += item->d_name[0] != '.';
    if (remove) unlinkat(dirfd(listing), item->d_name, 0);
  }
  closedir(listing);
  return count;
}

int main(void) {
  char root[] = "/tmp/eddy-cache-XXXXXX", folder[64];
  EXPECT(mkdtemp(root), "a temporary folder");
  setenv("EDDY_CACHE_DIR", root, 1);
  snprintf(folder, sizeof folder, "%s/native-%lu", root, (unsigned long)geteuid());

  pthread_t threads[8];
  for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, load, NULL);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
  EXPECT(count_entries(folder, false) == 1, "one entry, and no drafts");

  processor++;
  load(NULL);
  EXPECT(count_entries(folder, true) == 2, "an entry for each processor");
  return rmdir(folder) || rmdir(root);
}
