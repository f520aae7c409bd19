/* A shipped folder while it is put together in memory. All of this needs protection. */
#ifndef EDDY_SHIP_FOLDER_H
#define EDDY_SHIP_FOLDER_H

#include "call/call.h"
#include "ir/names.h"
#include "ship/ship.h"

/* Every file starts with this, which is how a later build knows what it may replace. */
#define EDDY_SHIPPED_MARK "/* Made by `eddy build`, which replaces it: do not edit. */\n"

#define EDDY_SHIPPED_ENTRY "eddy_generated_entry"

typedef struct {
  const char *name;
  eddy_text *text; /* NULL for a file that this build does not need, but an earlier one may have */
} eddy_shipped_file;

typedef struct {
  eddy_module *module;
  eddy_arena *arena;
  const char *name;
  eddy_contract contract;
  eddy_generated code;
  eddy_shipped_file *files;
  int file_count;
  bool *bundled;       /* for each embedded source, whether it is in the folder */
  eddy_names searched; /* the symbols whose source has been looked for */
  bool has_weights;    /* set by eddy_ship_tables */
} eddy_folder;

/* Adds a file that holds the mark so far; NULL unless it is `needed`. */
eddy_text *eddy_folder_add(eddy_folder *folder, const char *file_name, bool needed);

/* bundle.c: appends code that is written against eddy's own sources, with their symbols and file
   names turned into this folder's, and adds the sources that it needs. No user's text may be in it.
 */
void eddy_ship_link(eddy_folder *folder, const char *code, eddy_text *out_text);
/* Appends the first lines of a .c file that computes. */
void eddy_ship_prologue(eddy_folder *folder, eddy_text *out_text);
/* The same for a formatted piece, such as one name. */
const char *eddy_ship_linked(eddy_folder *folder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Lists the sources that nothing needed. Call it last. */
void eddy_ship_list_unneeded(eddy_folder *folder);

/* tables.c: adds NAME_tables.c, which defines the eddy_shipment, and the weights. */
void eddy_ship_tables(eddy_folder *folder);

/* interface.c: adds NAME.h, NAME.c and NAME_main.c. */
void eddy_ship_interface(eddy_folder *folder, bool with_main);

#endif
