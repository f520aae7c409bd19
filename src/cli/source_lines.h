/* The lines of a program's Python files, for pictures. */
#ifndef EDDY_CLI_SOURCE_LINES_H
#define EDDY_CLI_SOURCE_LINES_H

#include "formats/picture.h"

/* A saved program can name any path, so this reads only regular files that end in .py. Needs
   protection, and so does the reader. */
eddy_source_reader eddy_source_lines(eddy_arena *arena);

#endif
