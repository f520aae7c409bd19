/* Reads whole files, and replaces them atomically by writing beside them and renaming. */
#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT: the name is POSIX's */
#endif

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

enum { FIRST_READ = 4096, MOST_TEMPORARY_NAMES = 10000, MOST_LINKS = 40 };

static eddy_status refusal(const char *action, const char *path, int error) {
  eddy_status status =
      eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot %s %s: %s", action, path, strerror(error));
  errno = error;
  return status;
}

/* Returns an errno. */
static int read_all(int file, const char *magic, char **bytes, size_t *size) {
  struct stat facts;
  if (fstat(file, &facts)) return errno;
  size_t capacity = 0, expected = (size_t)facts.st_size + 1, magic_size = magic ? strlen(magic) : 0;
  for (;;) {
    if (*size == capacity) {
      capacity = !capacity ? FIRST_READ : capacity < expected ? expected : 2 * capacity;
      char *larger = eddy_realloc(*bytes, capacity);
      if (!larger) return ENOMEM;
      *bytes = larger;
    }
    ssize_t count = read(file, *bytes + *size, capacity - *size);
    if (count == 0) return 0;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) *size += (size_t)count;
    if (magic && *size >= magic_size && memcmp(*bytes, magic, magic_size) != 0) return 0;
  }
}

eddy_status eddy_read_file(const char *path, const char *magic, void **out_bytes,
                           size_t *out_size) {
  *out_bytes = NULL;
  *out_size = 0;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return refusal("read", path, errno);
  char *bytes = NULL;
  int error = read_all(file, magic, &bytes, out_size);
  close(file);
  if (!error) {
    *out_bytes = bytes;
    return EDDY_OK;
  }
  eddy_free(bytes);
  return error == ENOMEM ? eddy_no_memory() : refusal("read", path, error);
}

/* Returns an errno. */
static int write_and_close(int file, const char *bytes, size_t size, bool flush) {
  int error = 0;
  for (size_t done = 0; done < size && !error;) {
    ssize_t count = write(file, bytes + done, size - done);
    if (count >= 0)
      done += (size_t)count;
    else if (errno != EINTR)
      error = errno;
  }
  /* Without this a power cut could leave the new name on an empty file. */
  if (flush && !error && fsync(file) && errno != EINVAL) error = errno;
  if (close(file) && !error) error = errno;
  return error;
}

static int folder_size(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? (int)(slash + 1 - path) : 0;
}

/* Not mkstemp, which ignores the umask. The name is short, so it fits wherever the path's does. */
static int create_beside(const char *path, mode_t mode, char out_name[PATH_MAX]) {
  for (int attempt = 0; attempt < MOST_TEMPORARY_NAMES; attempt++) {
    if (snprintf(out_name, PATH_MAX, "%.*s.eddy-%ld-%d.tmp", folder_size(path), path,
                 (long)getpid(), attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      break;
    }
    int file = open(out_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0 || errno != EEXIST) return file;
  }
  return -1;
}

/* Such as /dev/stdout leads to. A new file in its place would be lost to whoever has it open. */
static bool names_a_descriptor(const char *path) {
  return !fnmatch("/dev/fd/*", path, FNM_PATHNAME) || !fnmatch("/proc/*/fd/*", path, FNM_PATHNAME);
}

/* Not realpath, since a link may lead to a file that does not exist yet. Returns an errno. */
static int follow_links(const char *path, char out_target[PATH_MAX]) {
  if (snprintf(out_target, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  for (int links = 0; links < MOST_LINKS; links++) {
    char next[PATH_MAX];
    ssize_t size = names_a_descriptor(out_target) ? 0 : readlink(out_target, next, sizeof next);
    if (size <= 0) return 0;
    int kept = next[0] == '/' ? 0 : folder_size(out_target);
    if (kept + size >= PATH_MAX) return ENAMETOOLONG;
    memcpy(out_target + kept, next, (size_t)size);
    out_target[kept + size] = '\0';
  }
  return ELOOP;
}

typedef struct {
  char target[PATH_MAX];
  char temporary[PATH_MAX]; /* empty if there is none */
} replacement;

/* Does all but the rename. Returns an errno. */
static int prepare(const eddy_file *wanted, replacement *out) {
  out->temporary[0] = '\0';
  int error = follow_links(wanted->path, out->target);
  if (error) return error;
  struct stat old;
  bool exists = !stat(wanted->path, &old);
  if (exists ? access(wanted->path, W_OK) : errno != ENOENT) return errno;
  if (exists && (!S_ISREG(old.st_mode) || names_a_descriptor(out->target))) {
    int file = open(wanted->path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return file < 0 ? errno : write_and_close(file, wanted->bytes, wanted->size, false);
  }
  int file = create_beside(out->target, exists ? 0600 : 0666, out->temporary);
  if (file < 0) {
    out->temporary[0] = '\0';
    return errno;
  }
  if (exists) {
    /* Only root may give a file away, and some file systems have neither owners nor modes. */
    (void)!(fchown(file, old.st_uid, old.st_gid) && fchown(file, (uid_t)-1, old.st_gid));
    (void)fchmod(file, old.st_mode & 0777);
  }
  return write_and_close(file, wanted->bytes, wanted->size, exists);
}

eddy_status eddy_write_files(const eddy_file *files, int count) {
  replacement *replacements = eddy_malloc((size_t)count * sizeof *replacements);
  if (!replacements) return eddy_no_memory();
  int error = 0, prepared = 0;
  const char *path = NULL;
  for (; prepared < count && !error; prepared++) {
    path = files[prepared].path;
    error = prepare(&files[prepared], &replacements[prepared]);
  }
  for (int i = 0; i < prepared; i++) {
    const replacement *each = &replacements[i];
    if (!each->temporary[0]) continue;
    if (!error && rename(each->temporary, each->target)) {
      path = files[i].path;
      error = errno;
    }
    if (error) unlink(each->temporary);
  }
  eddy_free(replacements);
  eddy_status status = error ? refusal("write", path, error) : EDDY_OK;
  errno = error;
  return status;
}

eddy_status eddy_write_file(const char *path, const void *bytes, size_t size) {
  return eddy_write_files(&(eddy_file){path, bytes, size}, 1);
}

eddy_status eddy_make_folder(const char *path) {
  char part[PATH_MAX];
  size_t size = strlen(path);
  if (size >= sizeof part) return refusal("make the folder", path, ENAMETOOLONG);
  for (size_t end = 1; end <= size; end++) {
    if (end < size && path[end] != '/') continue;
    snprintf(part, sizeof part, "%.*s", (int)end, path);
    if (mkdir(part, 0777) && errno != EEXIST) return refusal("make the folder", part, errno);
  }
  struct stat facts;
  if (stat(path, &facts)) return refusal("make the folder", path, errno);
  return S_ISDIR(facts.st_mode) ? EDDY_OK : refusal("make the folder", path, ENOTDIR);
}
