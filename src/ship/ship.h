/* `eddy build`: a module as a folder of C that needs nothing but libc and libm. docs/shipping.md
   describes the folder. Nothing here needs protection. */
#ifndef EDDY_SHIP_SHIP_H
#define EDDY_SHIP_SHIP_H

#include "backend/generate.h"

typedef struct {
  const char *name;          /* starts the name of every file and symbol */
  const char *const *shapes; /* each "ARG=4,?,4", where ARG is a parameter's name or number */
  int shape_count;
  bool with_main;
} eddy_ship_options;

/* Both take a verified module, which they specialise and optimise in place. */
eddy_status eddy_ship(eddy_module *module, const eddy_ship_options *options, const char *folder);
/* Only the generated code, which lives in the module's arena. */
eddy_status eddy_ship_code(eddy_module *module, const eddy_ship_options *options,
                           eddy_generated *out_code);

#endif
