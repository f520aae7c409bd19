/* eddy_cpu_quota, on folders laid out as Linux lays out its control groups. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/quota.h"
#include "numerics.h"

static char root[] = "quota-XXXXXX", made[64][128];
static int made_count;

static void note(const char *path) { snprintf(made[made_count++], sizeof *made, "%s", path); }

static void write_file(const char *name, const char *text) {
  char path[sizeof *made];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
    *slash = 0;
    if (mkdir(path, 0700) == 0) note(path);
  }
  if (access(path, F_OK) != 0) note(path);
  FILE *file = fopen(path, "w");
  EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0, "%s", path);
}

#define EXPECT_QUOTA(cpus) EXPECT(eddy_cpu_quota(root) == (cpus), "%ld", eddy_cpu_quota(root))

static void check_version_2(void) {
  write_file("proc/self/cgroup", "0::/pods/one\n");
  write_file("proc/self/mountinfo", "21 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                    "30 21 0:26 / /c\\040g rw shared:4 - cgroup2 cgroup2 rw\n");
  EXPECT_QUOTA(0);
  write_file("c g/pods/one/cpu.max", "max 100000\n");
  EXPECT_QUOTA(0);
  write_file("c g/pods/one/cpu.max", "250000 100000\n");
  EXPECT_QUOTA(3);
  write_file("c g/pods/cpu.max", "200000 100000\n");
  EXPECT_QUOTA(2);
  write_file("c g/cpu.max", "1000 100000\n");
  EXPECT_QUOTA(1);
  write_file("proc/self/cgroup", "0::/\n");
  EXPECT_QUOTA(1);
  const char *const damaged[] = {"", "100000", "100000 0", "-5 100000", "x y"};
  for (int i = 0; i < (int)COUNT(damaged); i++) {
    write_file("c g/cpu.max", damaged[i]);
    EXPECT_QUOTA(0);
  }
}

/* A container sees only its own part of the hierarchy. */
static void check_version_1(void) {
  write_file("proc/self/cgroup", "broken\n5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n");
  write_file("proc/self/mountinfo",
             "short line\n"
             "40 21 0:30 /docker/abc /set rw - cgroup cgroup rw,cpuset\n"
             "41 21 0:31 /docker/abc /cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
  write_file("set/cpu.cfs_quota_us", "1000\n");
  write_file("set/cpu.cfs_period_us", "50000\n");
  write_file("cpu/cpu.cfs_quota_us", "-1\n");
  write_file("cpu/cpu.cfs_period_us", "50000\n");
  EXPECT_QUOTA(0);
  write_file("cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_QUOTA(4);
  write_file("proc/self/cgroup", "4:cpu,cpuacct:/docker/abcd\n");
  EXPECT_QUOTA(0);
}

int main(void) {
  EXPECT(mkdtemp(root), "a folder");
  note(root);
  EXPECT_QUOTA(0);
  check_version_2();
  check_version_1();
  while (made_count) remove(made[--made_count]);
  return 0;
}
