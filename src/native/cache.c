/* The disk cache of compiled code. An entry is a shared library named after its key, followed by a
   seal: the digest of the key and the library. It is built under another name and renamed when
   whole, so there are no locks; and the seal is checked before each load, so there is no need to
   sync. */
#define _GNU_SOURCE
#include "native/cache.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/libraries.h"
#include "native/cpu.h"

enum {
  DEFAULT_BYTES = 128 << 20,
  ABANDONED_SECONDS = 3600, /* after which an unfinished entry's process is taken for dead */
  HALF_KEY = sizeof(eddy_digest) / 2,
  KEY_LETTERS = 2 * sizeof(eddy_digest),
  NAME_SIZE = KEY_LETTERS + sizeof ".so",
  FOLDER_SIZE = PATH_MAX - 2 * NAME_SIZE,
};

static eddy_status unusable(const char *folder, const char *reason) {
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                   "the cache %s cannot be used: %s; set EDDY_CACHE_DIR to another folder", folder,
                   reason);
}

/* ---- The folder ---- */

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static bool make_folders(char *path) {
  if (mkdir(path, S_IRWXU) == 0 || errno == EEXIST) return true;
  char *slash = strrchr(path, '/');
  if (errno != ENOENT || !slash || slash == path) return false;
  *slash = '\0';
  bool has_parent = make_folders(path);
  *slash = '/';
  return has_parent && (mkdir(path, S_IRWXU) == 0 || errno == EEXIST);
}

/* What is in the folder will be run, so nobody else may write to it or put another in its place. */
static eddy_status check_private(const char *folder) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/..", folder);
  struct stat own, parent;
  if (lstat(folder, &own) != 0 || stat(path, &parent) != 0)
    return unusable(folder, strerror(errno));
  if (!S_ISDIR(own.st_mode) || own.st_uid != geteuid() || own.st_mode & (S_IWGRP | S_IWOTH) ||
      (parent.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
    return unusable(folder, "other users can change it");
  return EDDY_OK;
}

static eddy_status open_folder(char out_folder[FOLDER_SIZE]) {
  const char *root = setting("EDDY_CACHE_DIR"), *below = "";
  if (!root && (root = setting("XDG_CACHE_HOME"))) below = "/eddy";
  if (!root && (root = setting("HOME"))) below = "/.cache/eddy";
  if (!root) return unusable("~/.cache/eddy", "HOME is not set");
  /* A leading "./" keeps the compiler from reading a relative path as a flag. */
  if (snprintf(out_folder, FOLDER_SIZE, "%s%s%s/native-%lu", root[0] == '/' ? "" : "./", root,
               below, (unsigned long)geteuid()) >= FOLDER_SIZE)
    return unusable(root, strerror(ENAMETOOLONG));
  if (!make_folders(out_folder)) return unusable(out_folder, strerror(errno));
  return check_private(out_folder);
}

/* ---- Its size ---- */

typedef struct {
  char name[NAME_SIZE];
  time_t used;
  off_t size;
} listed_entry;

static int newest_first(const void *a, const void *b) {
  time_t x = ((const listed_entry *)a)->used, y = ((const listed_entry *)b)->used;
  return (x < y) - (x > y);
}

static long long size_limit(void) {
  const char *text = setting("EDDY_CACHE_BYTES");
  if (!text) return DEFAULT_BYTES;
  char *end;
  long long limit = strtoll(text, &end, 10);
  return *end || limit < 0 ? DEFAULT_BYTES : limit;
}

static eddy_status trim_listing(DIR *listing, eddy_arena *arena) {
  int folder = dirfd(listing);
  listed_entry *entries = NULL;
  size_t count = 0;
  for (struct dirent *item; (item = readdir(listing));) {
    const char *name = item->d_name;
    struct stat file;
    if (strspn(name, "0123456789abcdef") != KEY_LETTERS || fstatat(folder, name, &file, 0) != 0)
      continue;
    if (strcmp(name + KEY_LETTERS, ".so") == 0) {
      EDDY_PUSH(arena, entries, count, (listed_entry){.used = file.st_mtime, .size = file.st_size});
      memcpy(entries[count - 1].name, name, NAME_SIZE);
    } else if (time(NULL) - file.st_mtime > ABANDONED_SECONDS) {
      unlinkat(folder, name, 0);
    }
  }
  if (count) qsort(entries, count, sizeof *entries, newest_first);
  long long room = size_limit();
  for (size_t i = 0; i < count; i++)
    if ((room -= entries[i].size) < 0) unlinkat(folder, entries[i].name, 0);
  return EDDY_OK;
}

/* Does what it can: the next build trims again. */
static void trim(const char *folder) {
  DIR *listing = opendir(folder);
  if (!listing) return;
  eddy_arena arena = {0};
  eddy_status status;
  EDDY_PROTECT(status, trim_listing(listing, &arena));
  eddy_status_destroy(status);
  eddy_arena_deinit(&arena);
  closedir(listing);
}

/* ---- Entries ---- */

static bool compute_seal(int file, off_t size, const eddy_digest *key, eddy_digest *out_seal) {
  eddy_sha256 hash;
  eddy_sha256_init(&hash);
  eddy_sha256_add(&hash, key, sizeof *key);
  char block[16384];
  for (off_t done = 0; done < size;) {
    size_t left = (size_t)(size - done);
    ssize_t count = pread(file, block, left < sizeof block ? left : sizeof block, done);
    if (count <= 0) return false;
    eddy_sha256_add(&hash, block, (size_t)count);
    done += count;
  }
  *out_seal = eddy_sha256_finish(&hash);
  return true;
}

static bool add_seal(const char *path, const eddy_digest *key) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  eddy_digest seal;
  off_t size = lseek(file, 0, SEEK_END);
  errno = ENOSPC; /* what a short write means */
  bool sealed = size >= 0 && compute_seal(file, size, key, &seal) &&
                pwrite(file, &seal, sizeof seal, size) == sizeof seal && fchmod(file, S_IRWXU) == 0;
  return close(file) == 0 && sealed;
}

/* NULL if the entry is missing or damaged. */
static void *load_entry(const char *path, const eddy_digest *key) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return NULL;
  eddy_digest seal, expected;
  off_t size = lseek(file, 0, SEEK_END) - (off_t)sizeof seal;
  bool whole = size > 0 && pread(file, &seal, sizeof seal, size) == sizeof seal &&
               compute_seal(file, size, key, &expected) &&
               memcmp(&seal, &expected, sizeof seal) == 0;
  if (whole) futimens(file, NULL); /* marks it as used */
  close(file);
  return whole ? eddy_library_open(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

static eddy_status build_entry(const eddy_compiler *compiler, eddy_run *run, const eddy_code *code,
                               const char *folder, const char *path, const eddy_digest *key,
                               void **out_library) {
  char draft[PATH_MAX + sizeof ".XXXXXX"];
  snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  int file = mkostemp(draft, O_CLOEXEC);
  if (file < 0) return unusable(folder, strerror(errno));
  close(file);

  eddy_status status = eddy_compiler_build(compiler, run, code, draft);
  if (!status && !add_seal(draft, key)) status = unusable(folder, strerror(errno));
  /* Loaded before it is published, when no other process can trim it away. */
  if (!status && !(*out_library = eddy_library_open(draft, RTLD_NOW | RTLD_LOCAL)))
    status = eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                       "what the C compiler %s made cannot be loaded: %s", compiler->words[0],
                       dlerror());
  if (status || rename(draft, path) != 0) unlink(draft);
  trim(folder);
  return status;
}

/* The first half of a key stands for the processor and the code, and the second adds the compiler.
 */
static eddy_digest key_for(const eddy_compiler *compiler, const eddy_code *code) {
  eddy_sha256 hash;
  eddy_sha256_init(&hash);
  eddy_cpu_identify(&hash);
  eddy_sha256_add(&hash, code->whole.data, code->whole.size);
  eddy_sha256 longer = hash;
  eddy_sha256_add(&longer, &compiler->identity, sizeof compiler->identity);
  eddy_digest key = eddy_sha256_finish(&hash), rest = eddy_sha256_finish(&longer);
  memcpy(key.bytes + HALF_KEY, rest.bytes, HALF_KEY);
  return key;
}

static void name_entry(const char *folder, const eddy_digest *key, char out_path[PATH_MAX]) {
  char name[KEY_LETTERS + 1];
  for (size_t i = 0; i < sizeof key->bytes; i++) snprintf(name + 2 * i, 3, "%02x", key->bytes[i]);
  snprintf(out_path, PATH_MAX, "%s/%s.so", folder, name);
}

/* An entry with the same first half. The seal vouches for the key that its name gives. */
static void *load_any_compilers(const char *folder, eddy_digest key) {
  DIR *listing = opendir(folder);
  if (!listing) return NULL;
  void *library = NULL;
  for (struct dirent *item; !library && (item = readdir(listing));) {
    const char *name = item->d_name;
    if (strspn(name, "0123456789abcdef") != KEY_LETTERS) continue;
    eddy_digest found;
    for (size_t i = 0; i < sizeof found.bytes; i++)
      found.bytes[i] = (uint8_t)strtoul((char[]){name[2 * i], name[2 * i + 1], 0}, NULL, 16);
    if (memcmp(found.bytes, key.bytes, HALF_KEY) != 0) continue;
    char path[PATH_MAX];
    name_entry(folder, &found, path);
    library = load_entry(path, &found);
  }
  closedir(listing);
  return library;
}

eddy_status eddy_cache_load(const eddy_compiler *compiler, eddy_run *run, const eddy_code *code,
                            void **out_library) {
  *out_library = NULL;
  char folder[FOLDER_SIZE], path[PATH_MAX];
  eddy_status status = open_folder(folder);
  eddy_digest key = key_for(compiler, code);
  if (!compiler->word_count) {
    if (!status && (*out_library = load_any_compilers(folder, key))) return EDDY_OK;
    eddy_status_destroy(status);
    return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE,
                     "no C compiler was found; install gcc or clang, or set CC");
  }
  EDDY_TRY(status);
  name_entry(folder, &key, path);
  if ((*out_library = load_entry(path, &key))) return EDDY_OK;
  return build_entry(compiler, run, code, folder, path, &key, out_library);
}
