/* Reads CPU quotas: /proc/self/cgroup names a group, and mountinfo says where its files are. */
#define _POSIX_C_SOURCE 200809L
#include "base/quota.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PATH_BYTES = 4096 };

static FILE *open_in(const char *folder, const char *name) {
  char path[PATH_BYTES];
  int size = snprintf(path, sizeof path, "%s/%s", folder, name);
  return size > 0 && size < PATH_BYTES ? fopen(path, "re") : NULL;
}

/* The number at this position in a file, or 0. "max" is none. */
static long long number_in(const char *folder, const char *name, int position) {
  char line[64], *rest = line;
  FILE *file = open_in(folder, name);
  if (!file) return 0;
  long long number = 0;
  if (fgets(line, sizeof line, file))
    for (int i = 0; i <= position; i++) number = strtoll(rest, &rest, 10);
  fclose(file);
  return number;
}

static long tighter(long a, long b) { return a && (!b || a < b) ? a : b; }

static long quota_in(const char *folder, bool is_v2) {
  long long time = number_in(folder, is_v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
  long long period = number_in(folder, is_v2 ? "cpu.max" : "cpu.cfs_period_us", is_v2);
  return time > 0 && period > 0 ? (long)((time - 1) / period + 1) : 0;
}

static bool names_cpu(char *list) {
  for (char *rest, *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
    if (strcmp(word, "cpu") == 0) return true;
  return false;
}

/* mountinfo writes a space, for one, as \040. */
static char *unescape(char *text) {
  char *out = text;
  for (const char *in = text; *in; out++) {
    bool is_escape = *in == '\\' && strspn(in + 1, "01234567") >= 3;
    *out = (char)(is_escape ? (in[1] - '0') * 64 + (in[2] - '0') * 8 + (in[3] - '0') : *in);
    in += is_escape ? 4 : 1;
  }
  *out = 0;
  return text;
}

/* A line is "id parent device top mount-point options ... - type source options". */
static long quota_under_mount(const char *root, char *line, const char *group, bool is_v2) {
  enum { MOST_WORDS = 32 };
  char *words[MOST_WORDS], *rest;
  int count = 0;
  while (count < MOST_WORDS && (words[count] = strtok_r(count ? NULL : line, " \n", &rest)))
    count++;
  if (count < 10 || strcmp(words[count - 3], is_v2 ? "cgroup2" : "cgroup") != 0 ||
      (!is_v2 && !names_cpu(words[count - 1])))
    return 0;
  const char *top = unescape(words[3]), *mount_point = unescape(words[4]);
  size_t hidden = strcmp(top, "/") == 0 ? 0 : strlen(top);
  if (strncmp(group, top, hidden) != 0 || (group[hidden] && group[hidden] != '/')) return 0;

  char folder[PATH_BYTES];
  int size = snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, group + hidden);
  if (size < 0 || size >= PATH_BYTES) return 0;
  char *below = folder + strlen(root) + strlen(mount_point);
  long quota = quota_in(folder, is_v2);
  for (char *slash; (slash = strrchr(below, '/'));) {
    *slash = 0;
    quota = tighter(quota, quota_in(folder, is_v2));
  }
  return quota;
}

static long quota_of_group(const char *root, const char *group, bool is_v2) {
  FILE *mounts = open_in(root, "proc/self/mountinfo");
  if (!mounts) return 0;
  long quota = 0;
  for (char line[PATH_BYTES]; fgets(line, sizeof line, mounts);)
    quota = tighter(quota, quota_under_mount(root, line, group, is_v2));
  fclose(mounts);
  return quota;
}

/* A line is "id:controllers:group", and version 2 lists no controllers. */
long eddy_cpu_quota(const char *root) {
  FILE *groups = open_in(root, "proc/self/cgroup");
  if (!groups) return 0;
  long quota = 0;
  for (char line[PATH_BYTES]; fgets(line, sizeof line, groups);) {
    line[strcspn(line, "\n")] = 0;
    char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) continue;
    *group++ = 0;
    bool is_v2 = !*controllers;
    if (is_v2 || names_cpu(controllers)) quota = tighter(quota, quota_of_group(root, group, is_v2));
  }
  fclose(groups);
  return quota;
}
