/* The command line of a shipped program, which is that of `eddy run`. */
#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "call/command.h"
#include "call/shipped.h"

enum { LONGEST_PATH = 4096 };

static bool exists_beside(const char *neighbour, const char *name, char *out_path) {
  const char *slash = strrchr(neighbour, '/');
  snprintf(out_path, LONGEST_PATH, "%.*s%s", slash ? (int)(slash + 1 - neighbour) : 0, neighbour,
           name);
  FILE *file = fopen(out_path, "rb");
  if (file) fclose(file);
  return file;
}

int eddy_shipped_main(const eddy_shipment *shipment, const char *source, int argc, char **argv) {
  if (argc < 1) return EDDY_EXIT_USAGE;
  fesetenv(FE_DFL_ENV); /* for reading and showing numbers; linking may have changed it */
  char **words = argv + 1, found[LONGEST_PATH];
  int count = argc - 1;
  if (eddy_take_flag("--help", words, &count) || eddy_take_flag("-h", words, &count)) {
    printf("usage: %s ARG... [--out DIR]%s\nArguments are numbers, arrays such as [1,2], or .npy "
           "and .npz files, for %s\n",
           shipment->name, shipment->read_weights ? " [--weights FILE]" : "",
           shipment->contract->text);
    return 0;
  }
  const char *weights = eddy_take_option("--weights", words, &count),
             *name = shipment->weights_name;
  if (!weights && name &&
      (exists_beside(argv[0], name, found) || exists_beside(source, name, found)))
    weights = found;

  eddy_instance *instance;
  eddy_status status = eddy_instance_create(shipment, weights, &instance);
  if (!status) status = eddy_call_with_words(&instance->callable, words, count);
  eddy_instance_destroy(instance);
  return eddy_report(shipment->name, status);
}
