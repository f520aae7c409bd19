/* Identifies this processor, and the width of its vectors. */
#include "native/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>

int eddy_cpu_vector_bytes(void) {
  return __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx2") ? 32 : 16;
}

const char *eddy_cpu_flags(void) {
  return eddy_cpu_vector_bytes() == 64 ? "-march=native -mprefer-vector-width=512"
                                       : "-march=native";
}

void eddy_cpu_identify(eddy_sha256 *hash) {
  static const unsigned leaves[][2] = {{0, 0}, {1, 0}, {7, 0}, {7, 1}, {13, 1}, {0x80000001, 0}};
  for (size_t i = 0; i < sizeof leaves / sizeof leaves[0]; i++) {
    unsigned r[4] = {0};
    __get_cpuid_count(leaves[i][0], leaves[i][1], &r[0], &r[1], &r[2], &r[3]);
    if (leaves[i][0] == 1 || leaves[i][0] == 13) r[1] = 0; /* differs from core to core */
    eddy_sha256_add(hash, r, sizeof r);
  }
  int usable = eddy_cpu_vector_bytes(); /* the system may have switched some off */
  eddy_sha256_add(hash, &usable, sizeof usable);
}

#else
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#if defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

int eddy_cpu_vector_bytes(void) { return 16; }

const char *eddy_cpu_flags(void) {
#if defined(__aarch64__) || defined(__powerpc64__)
  return "-mcpu=native";
#else
  return "";
#endif
}

void eddy_cpu_identify(eddy_sha256 *hash) {
  struct utsname system;
  if (uname(&system) == 0) eddy_sha256_add(hash, system.machine, strlen(system.machine));
#if defined(__APPLE__)
  char model[128] = {0};
  sysctlbyname("machdep.cpu.brand_string", model, &(size_t){sizeof model}, NULL, 0);
  eddy_sha256_add(hash, model, sizeof model);
#elif defined(__linux__)
  unsigned long features[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
  eddy_sha256_add(hash, features, sizeof features);
#endif
}
#endif
