/* The scalar operations, with the instructions that the library is built for. */
#include "scalar_checks.h"

int main(int argc, char **argv) {
  check_scalars(argc, argv);
  return 0;
}
