/* The scalar operations as generated code has them on most machines: with AVX2 and FMA. Only GCC
   can switch those on within a file, macros included; other compilers repeat test_scalar.c. */
#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC target("avx2,fma")
#include "scalar_checks.h"
#pragma GCC pop_options
#define SUPPORTED (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#else
#include "scalar_checks.h"
#define SUPPORTED 1
#endif

int main(int argc, char **argv) {
  if (SUPPORTED) check_scalars(argc, argv);
  return 0;
}
