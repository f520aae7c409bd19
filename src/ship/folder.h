/* A shipped folder while it is put together in memory. All of this needs protection. */
#ifndef EDDY_SHIP_FOLDER_H
#define EDDY_SHIP_FOLDER_H

#include "emit/shipped.h"

/* Every file starts with this, which is how a later build knows what it may replace. */
#define EDDY_SHIPPED_MARK "/* Made by `eddy build`, which replaces it: do not edit. */\n"

typedef struct {
  const char *name;
  eddy_text *text; /* NULL for a file that this build does not need, but an earlier one may have */
} eddy_shipped_file;

typedef struct {
  eddy_arena *arena;
  eddy_bundle bundle;
  eddy_shipped_file *files;
  int file_count;
} eddy_folder;

/* Adds a file that holds the mark so far; NULL unless it is `needed`. */
eddy_text *eddy_folder_add(eddy_folder *folder, const char *file_name, bool needed);

/* weights.c: adds NAME.weights, with the arrays of the plan that are too large to print. */
eddy_weights_file eddy_ship_weights(eddy_folder *folder, const eddy_shipping_plan *plan);

/* link.c: adds the runtime's sources, as needed where the printed code refers to them. Call it
   last. */
void eddy_ship_link(eddy_folder *folder);

#endif
