#ifndef _XOPEN_SOURCE
#define _XOPEN_SOURCE 700 /* NOLINT: the name is POSIX's */
#endif

#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

enum { FIRST_READ = 4096, MOST_TEMPORARY_NAMES = 10000 };

static eddy_status refusal(const char *action, const char *path, int error) {
  return eddy_fail(EDDY_SYSTEM_ERROR, EDDY_NOWHERE, "cannot %s %s: %s", action, path,
                   strerror(error));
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

/* Not mkstemp, which ignores the umask. The name is short, so it fits wherever the path's does. */
static int create_beside(const char *path, mode_t mode, char out_name[PATH_MAX]) {
  const char *slash = strrchr(path, '/');
  int folder_size = slash ? (int)(slash + 1 - path) : 0;
  for (int attempt = 0; attempt < MOST_TEMPORARY_NAMES; attempt++) {
    if (snprintf(out_name, PATH_MAX, "%.*s.eddy-%ld-%d.tmp", folder_size, path, (long)getpid(),
                 attempt) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      break;
    }
    int file = open(out_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file >= 0 || errno != EEXIST) return file;
  }
  return -1;
}

static int replace(const char *path, const struct stat *old, const void *bytes, size_t size) {
  char temporary[PATH_MAX];
  int file = create_beside(path, old ? 0600 : 0666, temporary);
  if (file < 0) return errno;
  if (old) (void)fchmod(file, old->st_mode & 0777); /* some file systems have no modes */
  int error = write_and_close(file, bytes, size, old != NULL);
  if (!error && rename(temporary, path)) error = errno;
  if (error) unlink(temporary);
  return error;
}

eddy_status eddy_write_file(const char *path, const void *bytes, size_t size) {
  struct stat old;
  char target[PATH_MAX];
  int error;
  if (stat(path, &old)) {
    error = errno == ENOENT ? replace(path, NULL, bytes, size) : errno;
  } else if (S_ISREG(old.st_mode)) {
    bool writable = !access(path, W_OK) && realpath(path, target);
    error = writable ? replace(target, &old, bytes, size) : errno;
  } else {
    int file = open(path, O_WRONLY | O_CLOEXEC);
    error = file < 0 ? errno : write_and_close(file, bytes, size, false);
  }
  return error ? refusal("write", path, error) : EDDY_OK;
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
