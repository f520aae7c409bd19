/* The part of a shipped program that is the same for all: `eddy build` writes only its tables. */
#ifndef EDDY_CALL_SHIPPED_H
#define EDDY_CALL_SHIPPED_H

#include "call/call.h"

/* An array in the weights file: the text of a site, or else the elements of a capture. */
typedef struct {
  bool of_site;
  int index;
  size_t offset;
} eddy_weight;

typedef struct {
  const char *name;
  const eddy_contract *contract;
  eddy_entry *entry;
  eddy_declaration declared; /* zero unless the entry takes or gives emulated types */
  const eddy_site *sites;
  const eddy_slot *captures;
  const eddy_weight *weights;
  int site_count, weight_count;
  /* eddy_read_weights, or NULL so that a program without a file needs no file system. */
  eddy_status (*read_weights)(const char *path, size_t size, uint64_t checksum, void **out_bytes);
  const char *weights_name;
  size_t weights_size;
  uint64_t weights_checksum;
} eddy_shipment;

typedef struct {
  eddy_callable callable;
  const eddy_shipment *shipment;
  eddy_site *sites;
  void *weights;
  eddy_slot captures[];
} eddy_instance;

/* A NULL path is the file's own name, in the working directory. */
eddy_status eddy_instance_create(const eddy_shipment *shipment, const char *weights_path,
                                 eddy_instance **out_instance);
void eddy_instance_destroy(eddy_instance *instance);

/* Reads a file that must have this size and checksum. */
eddy_status eddy_read_weights(const char *path, size_t size, uint64_t checksum, void **out_bytes);

/* The main of `eddy build --main`. `source` is the __FILE__ of a file in the built folder. */
int eddy_shipped_main(const eddy_shipment *shipment, const char *source, int argc, char **argv);

#endif
