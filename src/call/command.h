/* A call from the command line, for `eddy run` and for the main of a shipped program. */
#ifndef EDDY_CALL_COMMAND_H
#define EDDY_CALL_COMMAND_H

#include "call/call.h"

enum { EDDY_EXIT_FAILURE = 1, EDDY_EXIT_USAGE = 2 };

/* Removes every `option VALUE` and `option=VALUE` from the words, one a call, and gives the value:
   NULL if there is none left, and "" if it is missing. */
const char *eddy_take_option(const char *option, char **words, int *count);
/* Removes a word if it is there. */
bool eddy_take_flag(const char *flag, char **words, int *count);

/* Consumes the status, writes a failure to stderr under the name `who`, and gives an exit code. */
int eddy_report(const char *who, eddy_status status);

/* The words are arguments (call/words.h) and `--out DIR`. Without that, the results are printed. */
eddy_status eddy_call_with_words(eddy_callable *callable, char **words, int count);

/* Prints a result as Python would print its tolist(), with `...` for the middle of a large one. */
void eddy_show_tensor(const eddy_tensor *tensor);

#endif
